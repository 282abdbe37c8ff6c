//! Declarations, and the blocks of a program.

use std::ops::Range;

use mcmc_graph::Expr;
use mcmc_model::constraint::Transform;
use mcmc_model::context::{Context, Halt, Outcome, check_size};
use mcmc_model::factor::{Addend, Origin};
use mcmc_model::span::Located;
use mcmc_model::types::Type;
use mcmc_model::value::{Shape, Value};

use super::{ELEMENTS_IN_A_STEP, Interpreter, Local};
use crate::ir::{Constraint, Declaration, Expression, SizedType, Statement, block_variables};

/// Kernels keep dozens of vectors of this length for each chain.
const MAX_PARAMETERS: usize = 10_000_000;
/// Sixteen vectors of lanes: less than the graph and one group of chains take under any kernel.
const LEAST_BYTES_FOR_PARAMETER: u64 = 1024;

/// Makes a parameter's value and log Jacobian from as many coordinates as it asks for.
pub type Binder = fn(
    &mut Context,
    &Shape,
    &Transform,
    &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)>;

/// The [`Binder`] for Stan's unconstrained coordinates.
pub fn unconstrained(
    context: &mut Context,
    shape: &Shape,
    transform: &Transform,
    take: &mut dyn FnMut(usize) -> Vec<Expr>,
) -> Outcome<(Value, Expr)> {
    transform.constrain(context, shape, &take(transform.free_size(shape)))
}

/// A parameter as it was bound.
pub struct Parameter<'a> {
    pub declaration: &'a Declaration,
    pub shape: Shape,
    pub transform: Transform,
    pub coordinates: Range<usize>,
}

impl<'a> Interpreter<'a> {
    /// The declared sizes.
    pub fn shape(&mut self, declaration: &Declaration) -> Located<Shape> {
        let shape = self.sized_shape(&declaration.sized)?;
        check_size(&[shape.room()]).map_err(|halt| halt.at(declaration.span))?;
        Ok(shape)
    }

    /// Fills a variable with an undefined value of its declared sizes.
    pub(super) fn declare(&mut self, declaration: &Declaration) -> Located<()> {
        let shape = self.shape(declaration)?;
        let (room, place) = (shape.room(), self.frame.base + declaration.slot);
        self.count_work(room / ELEMENTS_IN_A_STEP, declaration.span)?;
        self.frame.held -= std::mem::take(&mut self.locals[place].room);
        self.hold(room, declaration.span)?;
        self.locals[place] = Local { room, ..Local::new(shape.undefined(), self.context.running) };
        Ok(())
    }

    fn sized_shape(&mut self, sized: &SizedType) -> Located<Shape> {
        Ok(match sized {
            SizedType::Element { ty, sizes, .. } => self.element_shape(ty, sizes)?,
            SizedType::Array(size, element) => {
                Shape::Array(self.size(size)?, Box::new(self.sized_shape(element)?))
            }
            SizedType::Tuple(members) => Shape::Tuple(
                members.iter().map(|member| self.sized_shape(member)).collect::<Located<_>>()?,
            ),
        })
    }

    fn element_shape(&mut self, ty: &Type, sizes: &[Expression]) -> Located<Shape> {
        Ok(match ty {
            Type::Int => Shape::Int,
            Type::Vector => Shape::Vector(self.size(&sizes[0])?),
            Type::RowVector => Shape::RowVector(self.size(&sizes[0])?),
            Type::Matrix => Shape::Matrix(self.size(&sizes[0])?, self.size(&sizes[1])?),
            Type::Complex(part) => Shape::Complex(Box::new(self.element_shape(part, sizes)?)),
            _ => Shape::Real,
        })
    }

    fn size(&mut self, size: &Expression) -> Located<usize> {
        let value = self.evaluate(size)?;
        self.context.size(&value).map_err(|halt| halt.at(size.span))
    }

    /// The declared constraint.
    pub fn transform(&mut self, sized: &SizedType) -> Located<Transform> {
        let mut optional =
            |x: &Option<Expression>| x.as_ref().map(|x| self.evaluate(x)).transpose();
        Ok(match sized {
            SizedType::Element { constraint, .. } => match &**constraint {
                Constraint::None => Transform::None,
                Constraint::Bounds { lower, upper } => {
                    Transform::Bounds { lower: optional(lower)?, upper: optional(upper)? }
                }
                Constraint::Affine { offset, multiplier } => Transform::Affine {
                    offset: optional(offset)?,
                    multiplier: optional(multiplier)?,
                },
                Constraint::Structure(structure) => Transform::Structure(*structure),
            },
            SizedType::Array(_, element) => self.transform(element)?,
            SizedType::Tuple(members) => Transform::Tuple(
                members.iter().map(|member| self.transform(member)).collect::<Located<_>>()?,
            ),
        })
    }

    /// Gives the parameters their values, and adds their log Jacobians to the log density.
    pub fn bind_parameters(
        &mut self,
        binder: Binder,
        coordinate: impl Fn(usize) -> Expr,
    ) -> Located<Vec<Parameter<'a>>> {
        let (mut parameters, mut next) = (Vec::new(), 0);
        for declaration in &self.program.parameters {
            let (shape, transform) =
                (self.shape(declaration)?, self.transform(&declaration.sized)?);
            check_parameters(next + shape.count(), self.program.memory_cap)
                .map_err(|halt| halt.at(declaration.span))?;
            let first = next;
            let mut take = |count: usize| {
                next += count;
                (next - count..next).map(&coordinate).collect()
            };
            let (value, jacobian) = binder(&mut self.context, &shape, &transform, &mut take)
                .map_err(|halt| concerning(halt, declaration))?;
            self.add_term(jacobian, Addend::Jacobian, Origin::default(), declaration.span)?;
            if let Some(ledger) = &mut self.context.ledger {
                ledger.declare(&value);
            }
            if declaration.sized.unsized_type().is_integral() {
                self.context.note_bounds(&value, &transform);
            }
            self.set(declaration.slot, value);
            parameters.push(Parameter { declaration, shape, transform, coordinates: first..next });
        }
        Ok(parameters)
    }

    /// Runs a block, and then checks the constraints of the variables that it declares.
    pub fn run_block(&mut self, block: &[Statement]) -> Located<()> {
        self.run(block)?;
        block_variables(block).try_for_each(|declaration| {
            let transform = self.transform(&declaration.sized)?;
            let value = &self.locals[declaration.slot].value;
            let checked = transform.check(&mut self.context, &declaration.name, value);
            checked.map_err(|halt| halt.at(declaration.span))
        })?;
        block.last().map_or(Ok(()), |last| self.check_limits(last.span))
    }
}

fn check_parameters(count: usize, memory_cap: Option<u64>) -> Outcome<()> {
    let needed = count as u64 * LEAST_BYTES_FOR_PARAMETER;
    Err(Halt::Limit(match memory_cap {
        _ if count > MAX_PARAMETERS => {
            format!("a model may have at most {MAX_PARAMETERS} parameters")
        }
        Some(cap) if needed > cap => {
            let [needed, cap] = [needed, cap].map(|bytes| bytes / 1_000_000);
            format!(
                "{count} parameters need {needed} MB of memory or more, and this process may have {cap} MB"
            )
        }
        _ => return Ok(()),
    }))
}

fn concerning(halt: Halt, declaration: &Declaration) -> Box<mcmc_model::span::Stop> {
    halt.concerning(&format!("`{}`", declaration.name)).at(declaration.span)
}
