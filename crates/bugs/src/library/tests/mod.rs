mod draws;
mod forms;
mod values;

use mcmc_graph::{Expr, Graph, Tape, gradient};
use mcmc_model::context::{Context, Outcome};
use mcmc_model::factor::Origin;
use mcmc_model::span::Span;
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};

use super::{Array, Law, Limits, distribution, function};

const JAGS: &str = include_str!("../../../tests/fixtures/jags.txt");

/// A call of a function, or with limits an observation, whose value is its deviance.
#[derive(Clone)]
struct Case {
    line: &'static str,
    name: &'static str,
    limits: Option<Limits>,
    arguments: Vec<Array>,
    value: Vec<f64>,
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// From a line such as `sum | 2: 1 4 = 5` or `~ dnorm 0 NaN | 1: 2 | 1: 0 | 1: 1 = 4.45`.
fn case(line: &'static str) -> Case {
    let (call, value) = line.rsplit_once(" = ").unwrap_or((line, ""));
    let mut parts = call.split(" | ");
    let head: Vec<&str> = parts.next().unwrap().split(' ').collect();
    let limit = |at: usize| Some(numbers(head[at])[0]).filter(|x| !x.is_nan()).map(Expr::constant);
    let limits =
        (head[0] == "~").then(|| Limits { lower: limit(2), upper: limit(3), renormalises: true });
    let array = |text: &str| {
        let (dims, elements) = text.split_once(':').unwrap_or(("1", text));
        let dims = numbers(dims).into_iter().map(|size| size as usize).collect();
        Array::new(dims, numbers(elements).into_iter().map(Expr::constant).collect())
    };
    let name = head[usize::from(limits.is_some())];
    Case { line, name, limits, arguments: parts.map(array).collect(), value: numbers(value) }
}

fn stored() -> impl Iterator<Item = Case> {
    JAGS.lines().skip(1).map(case)
}

impl Case {
    fn law(&self) -> Law<'_> {
        let (distribution, limits) = (distribution(self.name).unwrap(), self.limits.unwrap());
        Law { distribution, arguments: &self.arguments[1..], limits }
    }

    fn evaluate(&self, context: &mut Context) -> Outcome<Vec<Expr>> {
        if self.limits.is_none() {
            return Ok(function(self.name).unwrap().call(context, &self.arguments)?.elements);
        }
        let (origin, span) = (Origin::default(), Span::default());
        let found = self.law().log_density(context, &self.arguments[0], origin, span)?;
        Ok(vec![-2.0 * (found.density + found.truncation.unwrap_or_default())])
    }

    fn on_data(&self) -> Outcome<Vec<f64>> {
        self.evaluate(&mut Context::default()).map(|all| all.into_iter().map(number).collect())
    }
}

fn number(x: Expr) -> f64 {
    x.as_constant().unwrap()
}

/// What `make` builds from inputs, at a point, and then the gradient of the first of those. All are
/// NaN where a condition fails.
fn on_lanes(point: &[f64], make: impl FnOnce(&mut Context, &[Expr]) -> Vec<Expr>) -> Vec<f64> {
    Graph::new().record(|| {
        let (mut context, inputs) =
            (Context::default(), Vec::from_iter((0..point.len()).map(Expr::input)));
        let mut outputs = make(&mut context, &inputs);
        outputs.extend(gradient(outputs[0], &inputs));
        let holds = context.conditions.iter().copied().fold(Expr::ONE, Expr::and);
        outputs.iter_mut().for_each(|x| *x = holds.select(*x, f64::NAN));
        let (point, mut found) = (
            Vec::from_iter(point.iter().copied().map(Lanes::splat)),
            vec![Lanes::ZERO; outputs.len()],
        );
        Tape::compile(&outputs).machine(SimdLevel::detect()).run(&point, &mut found, Mask::lane(0));
        found.iter().map(|lanes| lanes[0]).collect()
    })
}

fn close(found: f64, exact: f64, tolerance: f64) -> bool {
    found == exact || (found - exact).abs() <= tolerance * exact.abs().max(1e-3)
}
