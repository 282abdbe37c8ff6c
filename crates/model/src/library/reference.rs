//! Calls with exact values, from the fixtures that `scripts/reference` writes, and ways to make them.

use mcmc_graph::{Expr, Graph, Tape, gradient, optimise};
use mcmc_numerics::lanes::{Lanes, Mask, SimdLevel};
use serde_json::Value as Json;

use crate::context::{Context, Outcome};
use crate::formulas::Formulas;
use crate::value::{Matrix, Value};

pub const SCALAR: &str = include_str!("../../tests/fixtures/scalar.txt");
pub const CONTINUOUS: &str = include_str!("../../tests/fixtures/continuous.txt");
pub const DISCRETE: &str = include_str!("../../tests/fixtures/discrete.txt");
pub const EXTREME: &str = include_str!("../../tests/fixtures/extreme.txt");

/// Two tiles of a loop, and a row left over.
const ROWS: usize = 33;

pub struct Case {
    pub name: &'static str,
    pub arguments: Vec<Value>,
    pub value: f64,
    /// In each real among the arguments; empty where there is none to compare.
    pub gradient: Vec<f64>,
}

pub fn cases(fixture: &'static str) -> Vec<Case> {
    let (mut name, mut cases) = ("", Vec::new());
    for line in fixture.lines().skip(1) {
        let [arguments, value, gradient] = line.split('|').collect::<Vec<_>>()[..] else {
            name = line;
            continue;
        };
        let number = |text: &str| text.trim().parse::<f64>().unwrap();
        let gradient = gradient.split_whitespace().map(number).collect();
        cases.push(Case { name, arguments: values(arguments), value: number(value), gradient });
    }
    cases
}

/// Arguments from a JSON list in the fixtures' notation.
pub fn values(list: &str) -> Vec<Value> {
    serde_json::from_str::<Vec<Json>>(list).unwrap().iter().map(value).collect()
}

fn value(json: &Json) -> Value {
    let items = |list: &Json| list.as_array().unwrap().iter().map(value).collect::<Vec<_>>();
    let scalars = |list: &Json| Value::array(items(list)).scalars();
    match json {
        Json::Number(n) if n.is_f64() => Value::Real(n.as_f64().unwrap().into()),
        Json::Number(n) => Value::Int(n.as_f64().unwrap().into()),
        Json::String(text) => Value::Real(text.parse::<f64>().unwrap().into()),
        Json::Array(list) if list.first().is_some_and(Json::is_i64) => Value::array(items(json)),
        Json::Array(_) => Value::vector(scalars(json)),
        _ if let Some(row) = json.get("row") => Value::row_vector(scalars(row)),
        _ if let Some(array) = json.get("array") => Value::array(items(array)),
        _ => {
            let (cols, elements) = (items(&json["columns"]).len(), scalars(&json["columns"]));
            Matrix::new(elements.len() / cols, cols, elements).into()
        }
    }
}

pub fn call(name: &str, context: &mut Context, arguments: &[Value]) -> Outcome {
    super::find(name).unwrap_or_else(|| panic!("{name} is missing")).call(context, arguments)
}

/// The result of a call on constants.
pub fn folded(name: &str, arguments: &[Value]) -> Outcome<f64> {
    Ok(call(name, &mut Context::default(), arguments)?.scalar().as_constant().unwrap())
}

/// Which scalars of a call are inputs of the graph.
#[derive(Clone, Copy, Debug)]
pub enum Inputs {
    Reals,
    RealsAndInts,
    /// Those of the argument at this place.
    Only(usize),
}

/// Records a call and runs it on lanes. Returns its value, or NaN if a condition fails, and the
/// gradient in the reals among its inputs.
pub fn recorded(
    name: &str,
    mut context: Context,
    arguments: &[Value],
    inputs: Inputs,
) -> Outcome<(f64, Vec<f64>)> {
    Graph::new().record(|| {
        let (mut point, mut reals) = (Vec::new(), Vec::new());
        let mut lift = |(place, argument): (usize, &Value)| {
            let is_int = holds_ints(argument);
            let varies = match inputs {
                Inputs::Reals => !is_int,
                Inputs::RealsAndInts => true,
                Inputs::Only(only) => place == only,
            };
            argument.map_keeping_type(&mut |x| {
                if !varies {
                    return x;
                }
                let input = Expr::input(point.len());
                point.push(Lanes::splat(x.as_constant().unwrap()));
                reals.extend((!is_int).then_some(input));
                input
            })
        };
        let arguments: Vec<Value> = arguments.iter().enumerate().map(&mut lift).collect();
        let result = call(name, &mut context, &arguments)?.scalar();
        let valid = context.conditions.iter().copied().fold(Expr::ONE, Expr::and);
        let outputs = [vec![valid.select(result, f64::NAN)], gradient(result, &reals)].concat();
        Ok(run(&outputs, &point))
    })
}

/// The first of `outputs`, and the others.
fn run(outputs: &[Expr], point: &[Lanes]) -> (f64, Vec<f64>) {
    let mut found = vec![Lanes::ZERO; outputs.len()];
    Tape::compile(outputs).machine(SimdLevel::detect()).run(point, &mut found, Mask::lane(0));
    (found[0][0], found[1..].iter().map(|slope| slope[0]).collect())
}

/// The mean of a call over many rows and its gradient, as the optimiser leaves them. Each row has
/// inputs of its own for the argument at `place`, and shares the other reals.
fn optimised(case: &Case, place: usize, formulas: Formulas) -> Outcome<(f64, Vec<f64>)> {
    Graph::new().record(|| {
        let mut context = Context { formulas, is_term: true, ..Context::default() };
        let mut point = Vec::new();
        let mut lift = |argument: &Value| match holds_ints(argument) {
            true => argument.clone(),
            false => argument.map_keeping_type(&mut |x| {
                point.push(Lanes::splat(x.as_constant().unwrap()));
                Expr::input(point.len() - 1)
            }),
        };
        let mut arguments: Vec<Value> = case.arguments.iter().map(&mut lift).collect();
        let (mut terms, mut reals) = (Vec::new(), Vec::<Vec<Expr>>::new());
        for _ in 0..ROWS {
            arguments[place] = lift(&case.arguments[place]);
            terms.push(call(case.name, &mut context, &arguments)?.scalar());
            let own = arguments.iter().filter(|x| !holds_ints(x)).flat_map(Value::scalars);
            reals.push(own.collect());
        }
        let sum = optimise(Expr::sum(terms), &[context.conditions, context.limits].concat());
        let slope = |real: usize| {
            let mut copies: Vec<Expr> = reals.iter().map(|row| row[real]).collect();
            copies.dedup();
            Expr::sum(gradient(sum, &copies))
        };
        let totals = [sum].into_iter().chain((0..reals[0].len()).map(slope));
        Ok(run(&totals.map(|total| total / ROWS as f64).collect::<Vec<_>>(), &point))
    })
}

pub fn holds_ints(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(holds_ints),
        _ => matches!(value, Value::Int(_)),
    }
}

/// Whether `found` is within a relative `tolerance` of `exact`, or the same infinity or NaN.
pub fn close(found: f64, exact: f64, tolerance: f64) -> bool {
    let near = exact.is_finite() && (found - exact).abs() <= tolerance * exact.abs() + 1e-305;
    near || found == exact || found.is_nan() && exact.is_nan()
}

impl Case {
    pub fn describe(&self) -> String {
        format!("{}{}", self.name, Value::tuple(self.arguments.clone()))
    }

    /// Whether each partial derivative has eight digits, or an error that another one dwarfs.
    /// They are weighed by a relative change in their arguments, as for a positive parameter.
    fn has_gradient(&self, found: &[f64]) -> bool {
        let reals = self.arguments.iter().filter(|x| !holds_ints(x)).flat_map(Value::scalars);
        let size = |x: Expr| if x.is(0.0) { 1.0 } else { x.as_constant().unwrap().abs() };
        let sizes: Vec<f64> = reals.map(size).collect();
        let effects = self.gradient.iter().zip(&sizes).map(|(slope, size)| (slope * size).abs());
        let noise = 1e-13 * effects.fold(self.value.abs(), f64::max);
        self.gradient.iter().zip(found).zip(sizes).all(|((&exact, &found), size)| {
            close(found, exact, 1e-8) || (found - exact).abs() * size <= noise
        })
    }

    /// What is wrong with the value, on constants and on lanes, or with the gradient.
    fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        match folded(self.name, &self.arguments) {
            Ok(value) if close(value, self.value, 1e-10) => {}
            found => faults.push(format!("on constants {found:?}")),
        }
        for inputs in [Inputs::Reals, Inputs::RealsAndInts] {
            match recorded(self.name, Context::default(), &self.arguments, inputs) {
                Ok((value, slopes))
                    if close(value, self.value, 1e-10) && self.has_gradient(&slopes) => {}
                found => faults.push(format!("on {inputs:?} {found:?}")),
            }
        }
        for place in (0..self.arguments.len()).filter(|&at| !holds_ints(&self.arguments[at])) {
            let found = match optimised(self, place, Formulas::Quick) {
                Ok((value, _)) if !value.is_finite() => optimised(self, place, Formulas::Careful),
                found => found,
            };
            match found {
                Ok((value, _)) if !(self.value.is_finite() || value.is_finite()) => {}
                Ok((value, slopes))
                    if close(value, self.value, 1e-10) && self.has_gradient(&slopes) => {}
                found => faults.push(format!("in a loop over argument {place} {found:?}")),
            }
        }
        faults
    }
}

/// Checks every case, and that each of `names` has one.
pub fn assert_exact<'a>(cases: &[Case], names: impl Iterator<Item = &'a str>) {
    let missing: Vec<_> =
        names.filter(|name| cases.iter().all(|case| case.name != *name)).collect();
    assert!(missing.is_empty(), "no reference values for {missing:?}");
    let report = |case: &Case| {
        let fault = case.faults().into_iter().next()?;
        Some(format!("{} is {:?} {:?}, but {fault}", case.describe(), case.value, case.gradient))
    };
    let wrong: Vec<String> = cases.iter().filter_map(report).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
