//! The workspace in which one group of chains runs a [`Plan`].

use mcmc_core::internal::Transport;
use mcmc_graph::Machine;
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::math::fma;
use mcmc_numerics::simd::{dispatch, f64x8};

use crate::elimination::Elimination;
use crate::fixed::{Direction, Fixed};
use crate::plan::{Plan, UNIT};

pub struct Workspace<'a> {
    plan: &'a Plan,
    simd: SimdLevel,
    /// The place and the number of each of the plan's sums.
    sums: Vec<(u32, f64)>,
    fixed: Option<Fixed<'a>>,
    factor_machine: Machine<'a>,
    update_machine: Machine<'a>,
    state_machine: Option<Machine<'a>>,
    elimination: Elimination<'a>,
    factors: Vec<Lanes>,
    factor_slopes: Vec<Lanes>,
    /// By turn: the states before and after their factor is applied, and the derivatives by those.
    standard: Vec<Lanes>,
    states: Vec<Lanes>,
    slopes: Vec<Lanes>,
}

/// `sum += multiple * term`
fn add_multiple(simd: SimdLevel, sum: &mut [Lanes], multiple: Lanes, term: &[Lanes]) {
    dispatch!(simd.level(), simd => for (sum, term) in sum.iter_mut().zip(term) {
        *sum = fma(multiple.load(simd), term.load(simd), sum.load(simd)).into();
    });
}

fn inner_product(simd: SimdLevel, a: &[Lanes], b: &[Lanes]) -> Lanes {
    dispatch!(simd.level(), simd => {
        let mut sum = f64x8::splat(simd, 0.0);
        for (a, b) in a.iter().zip(b) {
            sum = fma(a.load(simd), b.load(simd), sum);
        }
        sum.into()
    })
}

impl<'a> Workspace<'a> {
    /// `numbers` are those of the slots.
    pub fn new(plan: &'a Plan, numbers: &[f64], fixed: Option<Fixed<'a>>, simd: SimdLevel) -> Self {
        let (size, factors) = (plan.latent.len(), vec![Lanes::ZERO; plan.factor_count]);
        Self {
            plan,
            simd,
            sums: plan
                .sums
                .all
                .iter()
                .map(|x| (x.to, x.number * numbers[x.from as usize]))
                .collect(),
            fixed,
            factor_machine: plan.factors.machine(simd),
            update_machine: plan.updates.forward.machine(simd),
            state_machine: None,
            elimination: Elimination::new(&plan.layout, plan.layout.sides - 1, simd),
            factor_slopes: factors.clone(),
            factors,
            standard: vec![Lanes::ZERO; size],
            states: vec![Lanes::splat(1.0); size + 1],
            slopes: vec![Lanes::ZERO; size + 1],
        }
    }

    /// Factorises the precision at the θ of `point`, and returns the log Jacobian so far.
    fn factorise(&mut self, point: &[Lanes]) -> Lanes {
        let Self { plan, sums, factors, factor_machine: machine, elimination, .. } = self;
        machine.load(0, point);
        machine.run_early();
        machine.read(0, factors);
        let values = &mut elimination.values[..];
        values.fill(Lanes::ZERO);
        dispatch!(self.simd.level(), simd => for (factor, run) in &plan.sums.runs {
            let factor = factors[*factor].load(simd);
            for &(to, number) in &sums[run.clone()] {
                let sum = &mut values[to as usize];
                *sum = fma(factor, number, sum.load(simd)).into();
            }
        });
        let (exchanges, scales) = (machine.output(factors.len()), elimination.factorise());
        Lanes::from_fn(|lane| exchanges[lane] + scales[lane])
    }

    fn vector(&self, number: usize) -> &[Lanes] {
        &self.elimination.values[self.plan.layout.vector(number)]
    }

    /// Each wide row's vector with each vector, in the order of the inputs of [`Plan::updates`].
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let sides = self.plan.layout.sides;
        (1..sides).flat_map(move |row| (0..=sides).map(move |other| (row, other)))
    }

    fn update_inputs(&self) -> Vec<Lanes> {
        let layout = &self.plan.layout;
        let weights = self.elimination.values[layout.vector(layout.sides).end..].iter().copied();
        let product = |(a, b)| inner_product(self.simd, self.vector(a), self.vector(b));
        weights.chain(self.pairs().map(product)).collect()
    }

    /// Sets the standard states to the last vector plus `multiples` of the sides.
    fn combine(&mut self, multiples: impl Fn(usize) -> Lanes) {
        let (layout, values) = (&self.plan.layout, &self.elimination.values);
        self.standard.copy_from_slice(&values[layout.vector(layout.sides)]);
        for side in 0..layout.sides {
            add_multiple(
                self.simd,
                &mut self.standard,
                multiples(side),
                &values[layout.vector(side)],
            );
        }
    }

    /// The multiples of the sides, and the log determinant that wide rows add.
    fn update(&mut self) -> (Vec<Lanes>, Lanes) {
        let mut multiples = vec![Lanes::splat(1.0); self.plan.layout.sides];
        self.update_machine.load(0, &self.update_inputs());
        self.update_machine.run_early();
        self.update_machine.read(0, &mut multiples[1..]);
        let log_determinant = self.update_machine.output(multiples.len() - 1);
        (multiples, log_determinant)
    }

    /// Sets the adjoints of the vectors and the weights, from those of the standard states.
    fn pull_back_updates(&mut self) {
        let (layout, simd, size) = (&self.plan.layout, self.simd, self.standard.len());
        let (wide, slopes) = (layout.sides - 1, &self.slopes[..size]);
        let by_multiple = |row| inner_product(simd, self.vector(row), slopes);
        let (by_multiples, pairs) = (Vec::from_iter((1..=wide).map(by_multiple)), self.pairs());
        let (machine, Elimination { values, adjoints, .. }) =
            (&mut self.update_machine, &mut self.elimination);
        adjoints[0].copy_from_slice(slopes);
        adjoints[layout.sides].copy_from_slice(slopes);
        for (row, adjoints) in adjoints[1..=wide].iter_mut().enumerate() {
            adjoints.fill(Lanes::ZERO);
            add_multiple(simd, adjoints, machine.output(row), slopes);
        }
        machine.load(wide * (wide + 3), &by_multiples);
        machine.run_late();
        machine.read(wide + 1, &mut values[layout.vector(layout.sides).end..]);
        for ((a, b), output) in pairs.zip(2 * wide + 1..) {
            for (to, from) in [(a, b), (b, a)] {
                add_multiple(
                    simd,
                    &mut adjoints[to],
                    machine.output(output),
                    &values[layout.vector(from)],
                );
            }
        }
    }
}

impl Transport for Workspace<'_> {
    fn forward(&mut self, white: &[Lanes], own: &mut [Lanes]) -> Lanes {
        let (plan, layout) = (self.plan, &self.plan.layout);
        let log_jacobian = self.factorise(white);
        own.copy_from_slice(white);
        self.fixed.iter_mut().for_each(|fixed| fixed.apply(Direction::Forward, own));
        let last = &mut self.elimination.values[layout.vector(layout.sides)];
        for (z, &coordinate) in last.iter_mut().zip(&plan.latent) {
            *z = std::mem::replace(&mut own[coordinate as usize], Lanes::ZERO);
        }
        let (multiples, of_updates) = self.update();
        self.combine(|side| multiples[side]);
        let resolved = self.elimination.colour(&self.standard, &mut self.states);
        dispatch!(self.simd.level(), simd => for (factor, run) in &plan.coordinates.runs {
            let factor = self.factors[*factor].load(simd);
            for addend in &plan.coordinates.all[run.clone()] {
                let (sum, state) = (&mut own[addend.to as usize], self.states[addend.from as usize]);
                *sum = fma(factor * addend.number, state.load(simd), sum.load(simd)).into();
            }
        });
        Lanes::from_fn(|lane| {
            if resolved.contains(lane) { log_jacobian[lane] + of_updates[lane] } else { f64::NAN }
        })
    }

    fn dropped(&self) -> f64 {
        self.plan.dropped + self.fixed.as_ref().map_or(0.0, Fixed::log_determinant)
    }

    fn pull_back(&mut self, gradient: &mut [Lanes]) {
        let (plan, layout) = (self.plan, &self.plan.layout);
        let Self { factors, factor_slopes, states, slopes, .. } = self;
        slopes.fill(Lanes::ZERO);
        factor_slopes.fill(Lanes::ZERO);
        dispatch!(self.simd.level(), simd => for (factor, run) in &plan.coordinates.runs {
            let mut sum = f64x8::splat(simd, 0.0);
            for addend in &plan.coordinates.all[run.clone()] {
                let slope = gradient[addend.to as usize].load(simd) * addend.number;
                let by_state = &mut slopes[addend.from as usize];
                *by_state = fma(slope, factors[*factor].load(simd), by_state.load(simd)).into();
                sum = fma(slope, states[addend.from as usize].load(simd), sum);
            }
            factor_slopes[*factor] = sum.into();
        });
        self.elimination.pull_back_states(&mut self.slopes);
        self.pull_back_updates();
        self.elimination.pull_back_matrix([&self.standard, &self.states, &self.slopes]);

        let Self { sums, factor_slopes, factor_machine: machine, elimination, .. } = self;
        let adjoints = &elimination.values[..];
        dispatch!(self.simd.level(), simd => {
            for (factor, run) in plan.sums.runs.iter().filter(|run| run.0 != UNIT) {
                let mut sum = factor_slopes[*factor].load(simd);
                for &(to, number) in &sums[run.clone()] {
                    sum += adjoints[to as usize].load(simd) * number;
                }
                factor_slopes[*factor] = sum.into();
            }
            for (&coordinate, &slope) in plan.latent.iter().zip(&elimination.adjoints[layout.sides]) {
                gradient[coordinate as usize] = slope;
            }
        });
        machine.load(plan.dim, factor_slopes);
        machine.run_late();
        for (&coordinate, output) in plan.others.iter().zip(plan.factor_count + 1..) {
            let Some(slope) = gradient.get_mut(coordinate as usize) else { break };
            let more = machine.output(output);
            *slope = Lanes::from_fn(|lane| slope[lane] + more[lane]);
        }
        self.fixed.iter_mut().for_each(|fixed| fixed.apply(Direction::Transposed, gradient));
    }

    fn magnification(&self) -> Lanes {
        self.elimination.magnification(&self.states)
    }

    fn inverse(&mut self, point: &mut [Lanes]) {
        let (plan, layout, simd) = (self.plan, &self.plan.layout, self.simd);
        self.factorise(point);
        let machine = self.state_machine.get_or_insert_with(|| plan.states.machine(simd));
        machine.run(point, &mut self.states[..plan.latent.len()], Mask::ALL);
        self.elimination.whiten(&self.states, &mut self.standard);
        self.elimination.values[layout.vector(layout.sides)].copy_from_slice(&self.standard);
        let mut multiples = vec![Lanes::splat(-1.0); layout.sides];
        plan.updates.inverse.machine(simd).run(
            &self.update_inputs(),
            &mut multiples[1..],
            Mask::ALL,
        );
        self.combine(|side| multiples[side]);
        plan.latent.iter().zip(&self.standard).for_each(|(&at, &z)| point[at as usize] = z);
        self.fixed.iter_mut().for_each(|fixed| fixed.apply(Direction::Inverse, point));
    }
}
