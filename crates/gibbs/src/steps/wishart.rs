//! Exact draws of a positive definite matrix X with the density `exp(-tr(S X) / 2)`, times a power of
//! each pivot of its Cholesky factorisation. Equal powers make a determinant, and so a Wishart.
//!
//! By Bartlett's decomposition the factor of X is C A, where C Cᵀ = S⁻¹, and A has normal numbers
//! below a diagonal of chi variables.

use std::ops::Range;

use mcmc_core::lanes::Lanes;
use mcmc_core::target::Fault;
use mcmc_graph::{Expr, Machine, Tape};
use mcmc_model::linear::{
    cholesky, diagonal, from_triangle, gram, lower_triangle, solve_lower, succeeded, triangle,
};
use mcmc_model::value::Matrix;

use super::{Chains, Options, Runner, Step, improper};
use crate::joint::{Joint, Unknown};
use crate::structure::Part;

pub struct WishartDraw {
    name: String,
    places: Range<usize>,
    size: usize,
    /// The degrees of freedom of each chi variable, then the triangle of S.
    parameters: Tape,
    /// From the triangles of S and A: that of X, then whether X is positive definite in spite of rounding.
    draw: Tape,
}

impl WishartDraw {
    /// The step for a matrix of this `size`, if these parts of its conditional have the form.
    pub fn recognise(
        joint: &Joint,
        unknown: &Unknown,
        size: usize,
        parts: &[Part],
    ) -> Option<Self> {
        let values = unknown.values();
        // The graph writes the logarithm of a root as half that of its square.
        let logarithm = |pivot: Expr| mcmc_graph::terms(pivot.log()).1.first().copied();
        let factor = cholesky(&from_triangle(size, &values));
        let logarithms: Vec<_> = diagonal(&factor).map(logarithm).collect::<Option<_>>()?;
        // These come from the Jacobian of the factorisation.
        let mut freedoms: Vec<Expr> = (0..size).map(|i| ((size - i + 1) as f64).into()).collect();
        let mut slopes = vec![Expr::ZERO; values.len()];
        for part in parts {
            let (base, 2) = part.as_power()? else { return None };
            if let Some(place) = base.as_input() {
                *slopes.get_mut(place.checked_sub(unknown.places.start)?)? += part.coefficient;
            } else {
                let row = logarithms.iter().position(|&(_, known)| known == base)?;
                freedoms[row] += part.coefficient / logarithms[row].0;
            }
        }
        let slopes = from_triangle(size, &slopes);
        let rate =
            Matrix::from_fn(size, size, |i, j| if i == j { -2.0 } else { -1.0 } * slopes[(i, j)]);
        Some(Self {
            name: joint.names[unknown.parameter].clone(),
            places: unknown.places.clone(),
            size,
            parameters: Tape::in_order_of_use(&[freedoms, triangle(&rate)].concat()),
            draw: Tape::compile(&draw(size, values.len())),
        })
    }
}

fn draw(size: usize, count: usize) -> Vec<Expr> {
    let inputs: Vec<Expr> = (0..2 * count).map(Expr::input).collect();
    let (rate, noise) =
        (from_triangle(size, &inputs[..count]), from_triangle(size, &inputs[count..]));
    // C⁻¹ is the lower-triangular M with Mᵀ M = S: a Cholesky factor from the last row upwards.
    let flipped = |a: &Matrix| Matrix::from_fn(size, size, |i, j| a[(size - 1 - j, size - 1 - i)]);
    let matrix = gram(&solve_lower(&flipped(&cholesky(&flipped(&rate))), &lower_triangle(&noise)));
    let is_finite = Expr::sum(diagonal(&matrix)).is_finite();
    [triangle(&matrix), vec![succeeded(&cholesky(&matrix)).and(is_finite)]].concat()
}

impl Step for WishartDraw {
    fn runner(&self, Options { simd, .. }: Options) -> Box<dyn Runner + '_> {
        Box::new(Running {
            step: self,
            parameters: self.parameters.machine(simd),
            draw: self.draw.machine(simd),
            numbers: vec![Lanes::ZERO; self.size + 2 * self.places.len()],
        })
    }

    fn cost(&self) -> usize {
        self.parameters.cost() + self.draw.cost()
    }
}

struct Running<'a> {
    step: &'a WishartDraw,
    parameters: Machine<'a>,
    draw: Machine<'a>,
    /// The outputs of the first tape, then the triangle of A.
    numbers: Vec<Lanes>,
}

impl Runner for Running<'_> {
    fn update(&mut self, chains: &mut Chains) -> Result<(), Fault> {
        let WishartDraw { name, places, size, .. } = self.step;
        let (parameters, noise) = self.numbers.split_at_mut(size + places.len());
        self.parameters.run(&chains.state, parameters, chains.active);
        for lane in chains.active.iter() {
            let stream = &mut chains.streams[lane];
            for (row, freedom) in parameters[..*size].iter().enumerate() {
                let (first, pivot) = (row * (row + 1) / 2, row * (row + 3) / 2);
                if freedom[lane] <= 0.0 || parameters[size + pivot][lane] <= 0.0 {
                    return Err(improper(name, lane));
                }
                stream.fill_normal(noise[first..pivot].iter_mut().map(|x| &mut x[lane]));
                noise[pivot][lane] = (2.0 * stream.gamma(0.5 * freedom[lane])).sqrt();
            }
        }
        self.draw.run(&self.numbers[*size..], &mut [], chains.active);
        // Refusing what rounding has spoilt keeps the target, among the matrices that are sound.
        let is_sound = self.draw.output(places.len());
        for (output, value) in chains.state[places.clone()].iter_mut().enumerate() {
            let drawn = self.draw.output(output);
            for lane in chains.active.iter().filter(|&lane| is_sound[lane] == 1.0) {
                value[lane] = drawn[lane];
            }
        }
        Ok(())
    }
}
