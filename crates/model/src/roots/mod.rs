//! Roots of algebraic systems, with derivatives by the implicit function theorem.

mod dogleg;

use std::sync::Arc;

use mcmc_graph::{Expr, Routine, Runner, gradient};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use mcmc_numerics::simd::dispatch;

use self::dogleg::{Controls, Dogleg};
use crate::callback::{
    Callback, Derived, Failures, Recording, Repeatable, Traced, non_negative, positive, wanted,
};
use crate::context::{Context, Halt, Outcome, check_size};
use crate::linear::lane_lu::Lu;
use crate::span::Located;
use crate::value::Value;

/// The vector near `guess` at which `system` is zero. The `controls` are a tolerance for the last
/// step, which is only checked, one for the function, and the most steps.
pub fn solve(
    context: &mut Context,
    system: &Callback,
    guess: &Value,
    controls: [Expr; 3],
) -> Located {
    let here = |halt: Halt| halt.at(system.span);
    let (controls, start) = (check(context, controls).map_err(here)?, guess.scalars());
    if start.is_empty() {
        return Ok(guess.clone());
    }
    let size = start.len();
    check_size(&[size, size, size_of::<Lanes>() / size_of::<f64>()]).map_err(here)?;

    let timeless = system.adapted(|function, context, mut arguments| {
        arguments.remove(0);
        function(context, arguments)
    });
    let mut recording = Recording::new(timeless, guess)?;
    let equations = Equations {
        size,
        parameters: recording.system.parameters.len(),
        linearised: recording.derive(linearised),
        pulled_back: recording.derive(pulled_back),
    };
    let inputs = [&[context.running], &recording.system.parameters[..], &start].concat();
    let failure = || {
        format!(
            "the algebraic solver found no point at which the system is within {:e} of zero, in up \
             to {} steps from the guess: it may have no root, or need a better guess",
            controls.tolerance, controls.max_steps
        )
    };
    let root = Arc::new(Root { equations: Arc::new(equations), controls });
    Ok(Value::vector(recording.solve(context, root, inputs, failure)?))
}

fn check(context: &mut Context, [step, function, steps]: [Expr; 3]) -> Outcome<Controls> {
    non_negative(context, "the tolerance for a step", step)?;
    Ok(Controls {
        tolerance: non_negative(context, "the function tolerance", function)?,
        max_steps: positive(context, "max_num_steps", steps)? as u64,
    })
}

/// The residuals, and then their Jacobian row by row.
fn linearised(traced: &Traced) -> Vec<Expr> {
    let rows = traced.results.iter().flat_map(|&residual| gradient(residual, &traced.states));
    traced.results.iter().copied().chain(rows).collect()
}

/// The derivatives by the parameters of a weighted sum of residuals. The weights follow the point.
fn pulled_back(traced: &Traced) -> Vec<Expr> {
    let weights = (1 + traced.parameters.len() + traced.states.len()..).map(Expr::input);
    gradient(Expr::dot(traced.results.iter().copied().zip(weights)), &traced.parameters)
}

struct Equations {
    size: usize,
    parameters: usize,
    linearised: Derived,
    pulled_back: Derived,
}

/// Its inputs are a point at the guess, with whether the root is wanted in place of the time.
struct Root {
    equations: Arc<Equations>,
    controls: Controls,
}

impl Routine for Root {
    fn outputs(&self) -> usize {
        self.equations.size
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let mut system = self.equations.linearised.evaluator(simd);
        let mut solver = Dogleg::new(self.equations.size, self.controls, simd);
        Box::new(move |inputs, outputs, lanes| {
            solver.solve(&mut system, inputs, outputs, wanted(inputs, lanes));
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        let known = [&inputs[..=self.equations.parameters], outputs, output_adjoints].concat();
        let of_parameters = Expr::call(Arc::new(PullBack(self.equations.clone())), &known);
        [vec![Expr::ZERO], of_parameters, vec![Expr::ZERO; outputs.len()]].concat()
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("an algebraic solver")
    }

    fn cost(&self) -> usize {
        const STEPS: usize = 8;
        STEPS * (self.equations.linearised.cost() + self.equations.size.pow(3))
    }
}

impl Repeatable for Root {
    fn repeat(&self, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> (Lanes, Failures) {
        let (mut system, mut first) = (self.equations.linearised.evaluator(simd), [Lanes::ZERO]);
        system.failures = Some(Box::default());
        let mut solver = Dogleg::new(self.equations.size, self.controls, simd);
        solver.solve(&mut system, inputs, &mut first, lanes);
        (first[0], *system.failures.unwrap_or_default())
    }
}

/// From the point at the root and the root's adjoint `a`, the parameters' adjoint `-aᵀ J⁻¹ ∂f/∂p`.
struct PullBack(Arc<Equations>);

impl Routine for PullBack {
    fn outputs(&self) -> usize {
        self.0.parameters
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        let Equations { size, ref linearised, ref pulled_back, .. } = *self.0;
        let (mut linearised, mut pulled_back) =
            (linearised.evaluator(simd), pulled_back.evaluator(simd));
        let (mut results, mut point) = (vec![Lanes::ZERO; size * (1 + size)], Vec::new());
        let mut transposed = Lu::new(size);
        Box::new(move |inputs, outputs, lanes| {
            let last = inputs.len() - size - 1;
            let solved = lanes & Mask::from_fn(|lane| !inputs[last][lane].is_nan());
            linearised.run(inputs, &mut results, solved);
            for (place, element) in transposed.elements.iter_mut().enumerate() {
                *element = results[size * (1 + place % size) + place / size].map(|x| -x);
            }
            inputs.clone_into(&mut point);
            dispatch!(simd.level(), simd => {
                transposed.factor(simd);
                transposed.solve(simd, &mut point[last + 1..]);
            });
            pulled_back.run(&point, outputs, solved);
            for output in outputs {
                (!solved).iter().for_each(|lane| output[lane] = f64::NAN);
            }
        })
    }

    fn adjoints(&self, inputs: &[Expr], _: &[Expr], _: &[Expr]) -> Vec<Expr> {
        vec![Expr::NAN; inputs.len()]
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("an algebraic solver")
    }
}
