//! Integrals over one variable, with derivatives by Leibniz's rule.
//!
//! The integrand's derivatives are integrated on the same nodes, and are held to the tolerance
//! too. Each lane refines for itself.

mod double_exponential;
mod integrand;
mod kronrod;

use std::sync::Arc;

use mcmc_graph::{Expr, Graph, Routine, Runner, gradient};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};

use self::integrand::{Integrand, Interval};
use crate::callback::{
    Callback, Derived, Failures, Recording, Repeatable, Traced, non_negative, wanted,
};
use crate::context::{Context, Halt, Outcome};
use crate::span::Located;

/// A way to place the nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Ever closer to the limits, where the integrand may be singular.
    DoubleExponential,
    /// In whichever part has the greatest error.
    GaussKronrod,
}

/// How closely to integrate.
#[derive(Clone, Copy)]
pub(crate) struct Controls {
    pub rule: Rule,
    /// As a share of the integral of the absolute value.
    pub relative: f64,
    pub absolute: f64,
    /// How often the distance between nodes may be halved.
    pub halvings: u32,
}

/// The integral of a function of `x` and of `xc`, the distance from `x` to the nearer limit. The
/// `controls` are the relative and the absolute tolerance, and the most halvings.
pub fn integrate(
    context: &mut Context,
    rule: Rule,
    integrand: &Callback,
    [lower, upper]: [Expr; 2],
    controls: [Expr; 3],
) -> Located {
    let here = |halt: Halt| halt.at(integrand.span);
    let controls = check(context, rule, controls).map_err(here)?;
    let disorder = || format!("the lower limit is {lower}, but must be at most the upper, {upper}");
    context.require(lower.le(upper), disorder).map_err(here)?;

    let mut recording = Recording::new(integrand.clone(), &Expr::ZERO.into())?;
    let parameters = recording.system.parameters.len();
    let integrands = [alone, with_derivatives].map(|formula| recording.derive(formula));
    let inputs = [&[context.running, lower, upper], &recording.system.parameters[..]].concat();
    let failure = || {
        format!(
            "the integral from {lower} to {upper} did not reach the relative tolerance {:e}: the \
             integrand rejected or was not finite, is not smooth enough, or diverges",
            controls.relative
        )
    };
    let integral = Arc::new(Integral { controls, parameters, integrands });
    Ok(recording.solve(context, integral, inputs, failure)?[0].into())
}

fn check(context: &mut Context, rule: Rule, controls: [Expr; 3]) -> Outcome<Controls> {
    Ok(Controls {
        rule,
        relative: non_negative(context, "the relative tolerance", controls[0])?,
        absolute: non_negative(context, "the absolute tolerance", controls[1])?,
        halvings: non_negative(context, "the limit on refinements", controls[2])? as u32,
    })
}

fn alone(traced: &Traced) -> Vec<Expr> {
    traced.results.clone()
}

fn with_derivatives(traced: &Traced) -> Vec<Expr> {
    [alone(traced), gradient(traced.results[0], &traced.parameters)].concat()
}

/// Its inputs are whether it is wanted, the limits and the parameters. Its outputs are the
/// integral, and then its derivatives by the parameters and by the limits.
pub(crate) struct Integral {
    controls: Controls,
    parameters: usize,
    /// Alone, and with derivatives.
    integrands: [Derived; 2],
}

impl Integral {
    /// Compiles an integrand of the library, once for all its uses.
    pub fn of<const P: usize>(
        controls: Controls,
        integrand: impl FnOnce(Expr, [Expr; P]) -> Expr,
    ) -> Arc<Self> {
        Graph::new().record(|| {
            let mut traced = Traced::undefined(P, 1);
            traced.results[0] =
                integrand(traced.time, std::array::from_fn(|p| traced.parameters[p]));
            let integrands = [alone, with_derivatives].map(|formula| Derived::of(&traced, formula));
            Arc::new(Integral { controls, parameters: P, integrands })
        })
    }

    /// The integral, or NaN where it fails.
    pub fn between(self: &Arc<Self>, limits: [Expr; 2], parameters: &[Expr]) -> Expr {
        Expr::call(self.clone(), &[&[Expr::ONE], &limits[..], parameters].concat())[0]
    }

    fn integrand(&self, simd: SimdLevel, has_derivatives: bool) -> Integrand<'_> {
        let evaluator = self.integrands[usize::from(has_derivatives)].evaluator(simd);
        let results = 1 + if has_derivatives { self.parameters } else { 0 };
        Integrand::new(evaluator, self.controls, [self.parameters, results], simd)
    }

    fn run(&self, integrand: &mut Integrand, inputs: &[Lanes], outputs: &mut [Lanes], lanes: Mask) {
        let (lower, upper) = (inputs[1], inputs[2]);
        let is_valid = |lane: usize| {
            lower[lane] < upper[lane] || lower[lane] == upper[lane] && lower[lane].is_finite()
        };
        let mut sound = wanted(inputs, lanes) & Mask::from_fn(is_valid);
        integrand.begin(&inputs[3..]);
        outputs.fill(Lanes::ZERO);
        let (totals, by_limits) = outputs.split_at_mut(outputs.len().min(1 + self.parameters));

        // As in Stan, zero splits the range. So no part is infinite at both ends.
        let middle = Lanes::from_fn(|lane| lower[lane].max(upper[lane].min(0.0)));
        for part in [Interval::new(lower, middle), Interval::new(middle, upper)] {
            let lanes = sound & part.is_wide();
            if lanes.any() {
                let converged = match self.controls.rule {
                    Rule::DoubleExponential => {
                        double_exponential::add(integrand, &part, totals, lanes)
                    }
                    Rule::GaussKronrod => kronrod::add(integrand, &part, totals, lanes),
                };
                sound &= converged | !lanes;
            }
        }
        for (slope, (limit, sign)) in by_limits.iter_mut().zip([(lower, -1.0), (upper, 1.0)]) {
            let finite = sound & Mask::from_fn(|lane| limit[lane].is_finite());
            if finite.any() {
                let value = integrand.at_limit(limit, finite);
                finite.iter().for_each(|lane| slope[lane] = sign * value[lane]);
            }
        }
        for output in outputs {
            (!sound).iter().for_each(|lane| output[lane] = f64::NAN);
        }
    }
}

impl Routine for Integral {
    fn outputs(&self) -> usize {
        3 + self.parameters
    }

    fn runner(&self, simd: SimdLevel) -> Runner<'_> {
        // A tape always asks for the same outputs.
        let mut integrand = None;
        Box::new(move |inputs, outputs, lanes| {
            let integrand =
                integrand.get_or_insert_with(|| self.integrand(simd, outputs.len() > 1));
            self.run(integrand, inputs, outputs, lanes);
        })
    }

    fn adjoints(&self, inputs: &[Expr], outputs: &[Expr], output_adjoints: &[Expr]) -> Vec<Expr> {
        if output_adjoints[1..].iter().any(|adjoint| !adjoint.is(0.0)) {
            return vec![Expr::NAN; inputs.len()];
        }
        let (by_parameters, by_limits) = outputs[1..].split_at(self.parameters);
        let slopes = by_limits.iter().chain(by_parameters).map(|&slope| output_adjoints[0] * slope);
        [Expr::ZERO].into_iter().chain(slopes).collect()
    }

    fn first_order_only(&self) -> Option<&'static str> {
        Some("a numerical integral")
    }

    fn cost(&self) -> usize {
        const NODES: usize = 100;
        NODES * self.integrands[1].cost()
    }
}

impl Repeatable for Integral {
    fn repeat(&self, simd: SimdLevel, inputs: &[Lanes], lanes: Mask) -> (Lanes, Failures) {
        let (mut integrand, mut value) = (self.integrand(simd, false), [Lanes::ZERO]);
        integrand.evaluator.failures = Some(Box::default());
        self.run(&mut integrand, inputs, &mut value, lanes);
        (value[0], *integrand.evaluator.failures.unwrap_or_default())
    }
}
