//! The names, shapes and order of the stored variables.
//!
//! Each member of a tuple is a variable of its own, such as `pair.2`, inside any array dimensions.
//! So are the parts of complex numbers, `z.real` and `z.imag`.

use std::collections::BTreeMap;

use mcmc_compile::storage::MAX_STORED;
use mcmc_core::target::{Block, Variable};
use mcmc_model::context::Halt;
use mcmc_model::span::Located;
use mcmc_model::value::Shape;

use crate::Program;
use crate::interpret::Interpreter;
use crate::ir::{Declaration, SizedType, block_variables};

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
pub fn declared(mut interpreter: Interpreter<'_>) -> Located<Vec<Variable>> {
    let (mut variables, mut scalars) = (Vec::new(), 0);
    for (block, declaration) in declarations(interpreter.program) {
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
