//! Checks the declarations of variables.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::scope::Origin;
use super::{Checked, Checker};
use crate::ir::{Constraint, Declaration, Expression, SizedType, Statement, StatementKind};
use crate::syntax::ast::{self, Block};

impl<'a> Checker<'a> {
    pub(super) fn declaration(
        &mut self,
        written: &ast::SizedType<'a>,
        declarator: &ast::Declarator<'a>,
        span: Span,
        statements: &mut Vec<Statement>,
    ) -> Checked<()> {
        let name = declarator.name;
        let sized = self.array_type(&declarator.sizes, written, 0, span)?;
        let ty = sized.unsized_type();
        self.limit_type(&ty, span)?;
        if self.frame.depth == 0 && ty.has_ints() {
            self.has_integer_parameters |= self.block == Block::Parameters;
            if self.block == Block::TransformedParameters && !self.has_integer_parameters {
                let message = format!("the transformed parameter `{}` holds ints", name.text);
                let help =
                    "move it to `transformed data` or `generated quantities`, or into braces";
                return Err(Problem::new(span, message).with_help(help));
            }
        }
        let varies = !matches!(
            self.block,
            Block::Data | Block::TransformedData | Block::GeneratedQuantities
        );
        let is_stored = self.declares_stored();
        let origin = if is_stored { Origin::Stored } else { Origin::Declared };
        let slot = self.frame.declare(name, ty.clone(), origin(self.block), varies)?;
        let declaration = Declaration { name: name.text.to_owned(), slot, sized, span };
        statements.push(Statement { kind: StatementKind::Declare(Box::new(declaration)), span });
        if let Some(value) = &declarator.value {
            let value = self.expect(value, &ty, &format!("the value of `{}`", name.text))?;
            let kind = StatementKind::Assign { slot, path: Vec::new(), value, is_stored };
            statements.push(Statement { kind, span });
        }
        Ok(())
    }

    /// Whether a variable that is declared here is stored with each draw.
    fn declares_stored(&self) -> bool {
        self.frame.depth == 0 && self.block >= Block::Parameters
    }

    /// `element` inside arrays of these sizes, all inside `outer` further array dimensions.
    fn array_type(
        &mut self,
        sizes: &[ast::Expression<'a>],
        element: &ast::SizedType<'a>,
        outer: usize,
        span: Span,
    ) -> Checked<SizedType> {
        self.spend(1, span)?;
        let sizes = self.sizes(sizes)?;
        let dimensions = outer + sizes.len();
        let element = match element {
            ast::SizedType::Array(sizes, element) => {
                self.array_type(sizes, element, dimensions, span)?
            }
            ast::SizedType::Tuple(members) => {
                let members = members.iter().map(|member| self.array_type(&[], member, 0, span));
                SizedType::Tuple(members.collect::<Checked<_>>()?)
            }
            ast::SizedType::Element { ty, sizes, constraint } => {
                let constraint = Box::new(self.constraint(constraint, ty, dimensions, span)?);
                let mut sizes = self.sizes(sizes)?;
                if sizes.len() < ty.rank() {
                    sizes.extend_from_within(..);
                }
                SizedType::Element { ty: ty.clone(), sizes, constraint }
            }
        };
        let wrap = |element, size| SizedType::Array(Box::new(size), Box::new(element));
        Ok(sizes.into_iter().rev().fold(element, wrap))
    }

    fn sizes(&mut self, sizes: &[ast::Expression<'a>]) -> Checked<Vec<Expression>> {
        self.frame.in_fixed_size = self.declares_stored();
        let sizes = sizes.iter().map(|size| self.expect(size, &Type::Int, "a size")).collect();
        self.frame.in_fixed_size = false;
        sizes
    }

    fn constraint(
        &mut self,
        constraint: &ast::Constraint<'a>,
        element: &Type,
        dimensions: usize,
        span: Span,
    ) -> Checked<Constraint> {
        let is_local = self.frame.depth > 0;
        let mut bound = |bound: &Option<ast::Expression<'a>>| {
            bound.as_ref().map(|bound| self.bound(bound, element, dimensions)).transpose()
        };
        Ok(match constraint {
            ast::Constraint::None => Constraint::None,
            _ if is_local => {
                let help =
                    "declare it as a plain `int`, `real`, `vector`, `row_vector` or `matrix`";
                let problem = Problem::new(span, "a local variable cannot have a constraint");
                return Err(problem.with_help(help));
            }
            _ if element.is_complex() => {
                return Err(Problem::new(span, "a complex variable cannot have a constraint"));
            }
            ast::Constraint::Bounds([lower, upper]) => {
                Constraint::Bounds { lower: bound(lower)?, upper: bound(upper)? }
            }
            ast::Constraint::Affine(_) if *element == Type::Int => {
                return Err(Problem::new(span, "an int cannot have an offset or a multiplier"));
            }
            ast::Constraint::Affine([offset, multiplier]) => {
                Constraint::Affine { offset: bound(offset)?, multiplier: bound(multiplier)? }
            }
            ast::Constraint::Structure(structure) => Constraint::Structure(*structure),
        })
    }

    fn bound(&mut self, bound: &ast::Expression<'a>, element: &Type, dimensions: usize) -> Checked {
        let bound = self.expression(bound)?;
        let scalar = if *element == Type::Int { Type::Int } else { Type::Real };
        let (inner, depth) = bound.ty.innermost();
        let fits_elements = depth <= dimensions && inner.promotions_to(element).is_some();
        if fits_elements || bound.ty.promotions_to(&scalar).is_some() {
            return Ok(bound);
        }
        let whole = element.clone().array(dimensions);
        let or_whole = if whole == scalar { String::new() } else { format!(" or `{whole}`") };
        let message = format!("this constraint must be `{scalar}`{or_whole}, not `{}`", bound.ty);
        Err(Problem::new(bound.span, message))
    }
}
