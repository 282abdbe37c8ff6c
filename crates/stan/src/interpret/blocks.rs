//! Declarations, and the blocks of a program.

use mcmc_model::constraint::Transform;
use mcmc_model::context::check_size;
use mcmc_model::span::Located;
use mcmc_model::types::Type;
use mcmc_model::value::Shape;

use super::{ELEMENTS_IN_A_STEP, Interpreter, Local};
use crate::ir::{Constraint, Declaration, Expression, SizedType, Statement, block_variables};

impl Interpreter<'_> {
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
