//! The change of variables as tapes, and the workspace that runs them.

use mcmc_core::internal::Transport;
use mcmc_graph::{Expr, Machine, Tape, gradient};
use mcmc_numerics::lanes::{Lanes, SimdLevel};

use crate::fixed::{Direction, Fixed};
use crate::forms::{Entry, OFFSET};
use crate::policy;
use crate::rows::Rows;
use crate::system::System;

/// Their inputs are a point, a gradient, and the numbers of the learnt slots.
pub struct Tapes {
    dim: usize,
    /// Early the model's point and the log Jacobian, and late the whitened gradient.
    forward: Tape,
    inverse: Tape,
}

impl Tapes {
    /// `numbers` are those of the slots that are not learnt, and `coordinates` those of the states.
    pub fn new(
        rows: &Rows,
        system: &System,
        numbers: &[f64],
        coordinates: &[usize],
        dim: usize,
    ) -> Self {
        let mut learnt = (2 * dim..).map(Expr::input);
        let slots = system.slots.iter().zip(numbers).map(|(slot, &number)| {
            let input = slot.is_learnt.then(|| learnt.next()).flatten();
            (input.unwrap_or(number.into()), slot.factor)
        });
        let (factor, mut mean) = system.solve(slots);
        let pattern = &system.pattern;
        factor.apply_transposed(pattern, &mut mean);
        let inputs: Vec<Expr> = (0..dim).map(Expr::input).collect();
        let turns = || (0..).map(|state| pattern.turn(state)).zip(coordinates);
        let turns = || turns().take(coordinates.len());

        let mut states = mean.clone();
        turns().for_each(|(turn, &coordinate)| states[turn] += inputs[coordinate]);
        factor.apply(pattern, &mut states);
        let term = |entry: &Entry| {
            let state =
                if entry.state == OFFSET { Expr::ONE } else { states[pattern.turn(entry.state)] };
            (entry.number * entry.factor, state)
        };
        let mut point = inputs.clone();
        for (form, &coordinate) in rows.coordinates.iter().zip(coordinates) {
            point[coordinate] = Expr::dot(form.iter().map(term));
        }
        let pivots = rows.pivots.iter().map(|pivot| pivot.abs().recip());
        let log_jacobian = log_product(factor.determinants().chain(pivots));
        let slopes = (dim..2 * dim).map(Expr::input);
        let pulled =
            gradient(Expr::offset_dot(log_jacobian, slopes.zip(point.iter().copied())), &inputs);
        let is_resolved = factor.squared_size(&states).lt(policy::RESOLUTION * policy::RESOLUTION);
        point.push(is_resolved.select(log_jacobian, Expr::NAN));

        let mut white = inputs;
        turns().zip(&rows.states).for_each(|((turn, _), state)| states[turn] = state.value);
        factor.undo(pattern, &mut states);
        turns().for_each(|(turn, &coordinate)| white[coordinate] = states[turn] - mean[turn]);
        Self { dim, forward: Tape::in_two_stages(&point, &pulled), inverse: Tape::compile(&white) }
    }

    pub fn cost(&self) -> usize {
        self.forward.cost()
    }

    pub fn transport<'a>(
        &'a self,
        learnt: &[f64],
        fixed: Option<Fixed<'a>>,
        simd: SimdLevel,
    ) -> Workspace<'a> {
        let learnt: Vec<Lanes> = learnt.iter().copied().map(Lanes::splat).collect();
        let mut forward = self.forward.machine(simd);
        forward.load(2 * self.dim, &learnt);
        Workspace { tapes: self, simd, learnt, forward, fixed }
    }
}

/// Up to a constant, and with few logarithms.
fn log_product(scales: impl Iterator<Item = Expr>) -> Expr {
    let mut scales: Vec<Expr> = scales.filter(|scale| !scale.is_constant()).collect();
    scales.sort_by_key(|scale| scale.index());
    let (mut terms, mut singles) = (Vec::new(), Vec::new());
    for twins in scales.chunk_by(|a, b| a == b) {
        match twins {
            [only] => singles.push(*only),
            _ => terms.push(((twins.len() as f64).into(), twins[0].log())),
        }
    }
    let products = singles.chunks(policy::SCALES_PER_LOGARITHM);
    terms.extend(products.map(|some| (Expr::ONE, some.iter().copied().product::<Expr>().log())));
    Expr::dot(terms)
}

pub struct Workspace<'a> {
    tapes: &'a Tapes,
    simd: SimdLevel,
    learnt: Vec<Lanes>,
    forward: Machine<'a>,
    fixed: Option<Fixed<'a>>,
}

impl Transport for Workspace<'_> {
    fn forward(&mut self, white: &[Lanes], own: &mut [Lanes]) -> Lanes {
        if let Some(fixed) = &mut self.fixed {
            own.copy_from_slice(white);
            fixed.apply(Direction::Forward, own);
            self.forward.load(0, own);
        } else {
            self.forward.load(0, white);
        }
        self.forward.run_early();
        self.forward.read(0, own);
        self.forward.output(self.tapes.dim)
    }

    fn pull_back(&mut self, gradient: &mut [Lanes]) {
        self.forward.load(self.tapes.dim, gradient);
        self.forward.run_late();
        self.forward.read(self.tapes.dim + 1, gradient);
        if let Some(fixed) = &mut self.fixed {
            fixed.apply(Direction::Transposed, gradient);
        }
    }

    fn inverse(&mut self, point: &mut [Lanes]) {
        // It runs only at meetings, so its memory is not kept.
        let mut machine = self.tapes.inverse.machine(self.simd);
        machine.load(0, point);
        machine.load(2 * self.tapes.dim, &self.learnt);
        machine.run_late();
        machine.read(0, point);
        if let Some(fixed) = &mut self.fixed {
            fixed.apply(Direction::Inverse, point);
        }
    }
}
