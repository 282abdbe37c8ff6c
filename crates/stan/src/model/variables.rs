//! The names, shapes and order of the stored variables.
//!
//! Each member of a tuple is a variable of its own, such as `pair.2`, inside any array dimensions.
//! So are the parts of complex numbers, `z.real` and `z.imag`.

use std::collections::BTreeMap;

use mcmc_core::target::{Block, Variable};
use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::span::Located;
use mcmc_model::value::{Shape, Value};
use rustc_hash::FxHashMap;

use super::instance::Instance;
use crate::Program;
use crate::interpret::Interpreter;
use crate::ir::{Declaration, SizedType, block_variables};

const MAX_STORED: usize = 50_000_000;

pub fn declarations(program: &Program) -> impl Iterator<Item = (Block, &Declaration)> {
    let within = |block| move |declaration| (block, declaration);
    (program.parameters.iter().map(within(Block::Parameters)))
        .chain(
            block_variables(&program.transformed_parameters)
                .map(within(Block::TransformedParameters)),
        )
        .chain(
            block_variables(&program.generated_quantities).map(within(Block::GeneratedQuantities)),
        )
}

/// The stored variables. Their sizes depend on the data alone.
pub fn declared(instance: &Instance) -> Located<Vec<Variable>> {
    let (mut interpreter, mut variables, mut scalars) = (instance.interpreter(), Vec::new(), 0);
    for (block, declaration) in declarations(&instance.program) {
        let whole = Variable { block, ..Variable::scalar(&declaration.name) };
        let shape = interpreter.shape(declaration)?;
        scalars += shape.count();
        if scalars > MAX_STORED {
            let message = format!("a draw may hold at most {MAX_STORED} numbers");
            return Err(Halt::Limit(message).at(declaration.span));
        }
        describe(whole, &shape, &mut variables);
    }
    Ok(variables)
}

fn describe(mut variable: Variable, shape: &Shape, variables: &mut Vec<Variable>) {
    match *shape {
        Shape::Int => variable.integer = true,
        Shape::Real => {}
        Shape::Vector(size) | Shape::RowVector(size) => variable.shape.push(size),
        Shape::Matrix(rows, cols) => variable.shape.extend([rows, cols]),
        Shape::Array(size, ref element) => {
            variable.shape.push(size);
            return describe(variable, element, variables);
        }
        Shape::Complex(ref shape) => {
            return ["real", "imag"].iter().for_each(|part| {
                let name = format!("{}.{part}", variable.name);
                describe(Variable { name, ..variable.clone() }, shape, variables);
            });
        }
        Shape::Tuple(ref members) => {
            return members.iter().zip(1..).for_each(|(member, number): (_, usize)| {
                let name = format!("{}.{number}", variable.name);
                describe(Variable { name, ..variable.clone() }, member, variables);
            });
        }
    }
    variables.push(variable);
}

/// The scalars of the variables in a finished run, first index fastest.
pub fn scalars(program: &Program, run: &Interpreter<'_>, with_generated: bool) -> Vec<Expr> {
    let mut scalars = Vec::new();
    for (block, declaration) in declarations(program) {
        if with_generated || block != Block::GeneratedQuantities {
            flatten(run.get(declaration.slot), &mut scalars);
        }
    }
    scalars
}

/// The same for the parameters alone.
pub fn parameter_scalars(program: &Program, run: &Interpreter<'_>) -> Vec<Expr> {
    let mut scalars = Vec::new();
    program.parameters.iter().for_each(|one| flatten(run.get(one.slot), &mut scalars));
    scalars
}

/// A value of this shape, whose scalars `scalar` makes from their places in the order of storage.
pub fn from_stored(shape: &Shape, scalar: impl Fn(usize) -> Expr) -> Value {
    let (mut numbers, mut stored) = (0_u32.., Vec::new());
    let number = &mut |_| numbers.next().map_or(Expr::NAN, |at| f64::from(at).into());
    let numbered = shape.undefined().map_keeping_type(number);
    flatten(&numbered, &mut stored);
    let places: FxHashMap<Expr, usize> = stored.into_iter().zip(0..).collect();
    numbered.map_keeping_type(&mut |number| scalar(places[&number]))
}

/// Appends the scalars of a value, in the order of storage.
pub fn flatten(value: &Value, scalars: &mut Vec<Expr>) {
    match value {
        Value::Tuple(members) => members.iter().for_each(|member| flatten(member, scalars)),
        Value::Complex(parts) => parts.iter().for_each(|part| flatten(part, scalars)),
        Value::Array(items) => {
            let mut by_item = Vec::new();
            items.iter().for_each(|item| flatten(item, &mut by_item));
            let each = by_item.len().checked_div(items.len()).unwrap_or(0);
            (0..each).for_each(|inner| scalars.extend(by_item[inner..].iter().step_by(each)));
        }
        _ => scalars.extend(value.elements()),
    }
}

impl Program {
    /// For each stored member of a tuple, such as `pair.2`, the dimensions of the array around each
    /// tuple that it lies in, from the outermost on.
    pub fn tuple_nesting(&self) -> BTreeMap<String, Vec<usize>> {
        let mut nesting = BTreeMap::new();
        for (_, Declaration { name, sized, .. }) in declarations(self) {
            nest(name.clone(), sized, &[], &mut nesting);
        }
        nesting
    }
}

fn nest(
    name: String,
    mut sized: &SizedType,
    outer: &[usize],
    nesting: &mut BTreeMap<String, Vec<usize>>,
) {
    let mut dimensions = 0;
    while let SizedType::Array(_, element) = sized {
        (sized, dimensions) = (element, dimensions + 1);
    }
    if let SizedType::Tuple(members) = sized {
        let levels = [outer, &[dimensions]].concat();
        for (member, number) in members.iter().zip(1_usize..) {
            nest(format!("{name}.{number}"), member, &levels, nesting);
        }
    } else if !outer.is_empty() {
        nesting.insert(name, outer.to_vec());
    }
}
