//! Checks expressions other than calls.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::{Checked, Checker};
use crate::ir::{Access, Expression, ExpressionKind, Index, Slot};
use crate::syntax::ast::{self, Operator};

/// The most array dimensions and tuple members in one type. Loops over nested literals could
/// otherwise double a type at each level.
const MAX_TYPE_PARTS: usize = 500;

impl Expression {
    pub(super) fn int(value: i32, span: Span) -> Expression {
        Expression { kind: ExpressionKind::Int(value), ty: Type::Int, span }
    }

    pub(super) fn real(value: f64, span: Span) -> Expression {
        Expression { kind: ExpressionKind::Real(value), ty: Type::Real, span }
    }

    pub(super) fn variable(slot: Slot, ty: Type, span: Span) -> Expression {
        Expression { kind: ExpressionKind::Variable(slot), ty, span }
    }

    /// `self ? then : otherwise`
    pub(super) fn choose(self, then: Expression, otherwise: Expression, span: Span) -> Checked {
        let Some(ty) = then.ty.join(&otherwise.ty) else {
            let message = format!("one arm of `?:` is `{}`, the other `{}`", then.ty, otherwise.ty);
            return Err(Problem::new(span, message));
        };
        let operands = [self, then.promoted(&ty), otherwise.promoted(&ty)];
        Ok(Expression { kind: ExpressionKind::Conditional(Box::new(operands)), ty, span })
    }

    /// This value as one of type `ty`, to which its own must promote.
    pub(super) fn promoted(self, ty: &Type) -> Expression {
        match self.kind {
            _ if self.ty == *ty => self,
            ExpressionKind::Int(value) if *ty == Type::Real => {
                Expression::real(value.into(), self.span)
            }
            _ => Expression {
                span: self.span,
                ty: ty.clone(),
                kind: ExpressionKind::Promote(Box::new(self)),
            },
        }
    }

    /// As [`Expression::promoted`], or an error that calls this value `what`.
    pub(super) fn converted(self, ty: &Type, what: &str) -> Checked {
        if self.ty.promotions_to(ty).is_some() {
            return Ok(self.promoted(ty));
        }
        let problem = Problem::new(self.span, format!("{what} must be `{ty}`, not `{}`", self.ty));
        Err(match (&self.ty, ty) {
            (Type::Vector, Type::RowVector) | (Type::RowVector, Type::Vector) => {
                problem.with_help("transpose it with `'`")
            }
            (Type::Array(item), Type::Vector) if item.is_scalar() => {
                problem.with_help("convert it with `to_vector`")
            }
            (from, to) if from.is_complex() && from.real_part() == *to => {
                problem.with_help("take `get_real`, `get_imag` or `abs` of it")
            }
            _ => problem,
        })
    }

    pub(super) fn indexed(self, indices: Vec<Index>, span: Span) -> Checked {
        let Some(ty) = indexed_type(&self.ty, &indices) else {
            let (ty, rank, count) = (&self.ty, self.ty.rank(), indices.len());
            let message = match rank {
                0 => format!("`{ty}` cannot be indexed"),
                _ => format!("too many indices: `{ty}` takes {rank}, and this has {count}"),
            };
            return Err(Problem::new(span, message));
        };
        let kind = match self.kind {
            ExpressionKind::Part(whole, Access::Index(mut first)) if all_single(&first) => {
                first.extend(indices);
                ExpressionKind::Part(whole, Access::Index(first))
            }
            _ => ExpressionKind::Part(Box::new(self), Access::Index(indices)),
        };
        Ok(Expression { kind, ty, span })
    }

    /// `self[index]`
    pub(super) fn at(&self, index: &Expression) -> Checked {
        self.clone().indexed(vec![Index::Single(index.clone())], self.span)
    }

    /// A member of a tuple, counted from 1.
    pub(super) fn member(self, number: usize, span: Span) -> Checked {
        let members = if let Type::Tuple(members) = &self.ty { &members[..] } else { &[] };
        let Some(ty) = members.get(number.wrapping_sub(1)).cloned() else {
            return Err(Problem::new(span, format!("`{}` has no member `.{number}`", self.ty)));
        };
        let kind = ExpressionKind::Part(Box::new(self), Access::Member(number - 1));
        Ok(Expression { kind, ty, span })
    }
}

pub(super) fn all_single(indices: &[Index]) -> bool {
    indices.iter().all(|index| matches!(index, Index::Single(_)))
}

fn indexed_type(ty: &Type, indices: &[Index]) -> Option<Type> {
    use Index::Single;
    Some(match (ty, indices) {
        (_, []) => ty.clone(),
        (Type::Complex(part), _) => indexed_type(part, indices)?.complex(),
        (Type::Array(element), [Single(_), rest @ ..]) => indexed_type(element, rest)?,
        (Type::Array(element), [_, rest @ ..]) => indexed_type(element, rest)?.array(1),
        (Type::Vector | Type::RowVector, [Single(_)]) => Type::Real,
        (Type::Vector | Type::RowVector, [_]) => ty.clone(),
        (Type::Matrix, [Single(_), Single(_)]) => Type::Real,
        (Type::Matrix, [Single(_)] | [Single(_), _]) => Type::RowVector,
        (Type::Matrix, [_, Single(_)]) => Type::Vector,
        (Type::Matrix, [_] | [_, _]) => Type::Matrix,
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn expression(&mut self, expression: &ast::Expression<'a>) -> Checked {
        self.deeper(|checker| checker.by_kind(expression))
    }

    fn by_kind(&mut self, expression: &ast::Expression<'a>) -> Checked {
        use ast::ExpressionKind as Kind;
        let span = expression.span;
        self.spend(1, span)?;
        let checked = match &*expression.kind {
            Kind::Int(value) => Expression::int(*value, span),
            Kind::Real(value) => Expression::real(*value, span),
            Kind::Imaginary(value) => {
                let parts = [0.0, *value].map(|part| Expression::real(part, span));
                self.library_call("to_complex", parts.into(), span)?
            }
            Kind::Variable(name) => {
                let variable = self.variable(name, span)?;
                return Ok(Expression::variable(variable.slot, variable.ty.clone(), span));
            }
            Kind::Call(call) => self.call(call, span)?,
            Kind::Unary(operator, operand) => {
                let operand = self.expression(operand)?;
                self.operation(*operator, vec![operand], span)?
            }
            Kind::Binary(operator, operands) => self.binary(*operator, operands, span)?,
            Kind::Conditional(operands) => self.conditional(operands, span)?,
            Kind::Index(whole, indices) => {
                let whole = self.expression(whole)?;
                let indices = indices.iter().map(|index| self.index(index));
                whole.indexed(indices.collect::<Checked<_>>()?, span)?
            }
            Kind::Member(tuple, number) => self.expression(tuple)?.member(*number, span)?,
            Kind::Array(items) => array(self.expressions(items)?, span)?,
            Kind::Row(items) => row(self.expressions(items)?, span)?,
            Kind::Tuple(members) => {
                let members = self.expressions(members)?;
                let ty = Type::Tuple(members.iter().map(|member| member.ty.clone()).collect());
                Expression { kind: ExpressionKind::Tuple(members), ty, span }
            }
        };
        self.limit_type(&checked.ty, span)?;
        Ok(checked)
    }

    pub(super) fn expressions(&mut self, all: &[ast::Expression<'a>]) -> Checked<Vec<Expression>> {
        all.iter().map(|expression| self.expression(expression)).collect()
    }

    /// An expression that must have type `ty`, and that an error calls `what`.
    pub(super) fn expect(
        &mut self,
        expression: &ast::Expression<'a>,
        ty: &Type,
        what: &str,
    ) -> Checked {
        self.expression(expression)?.converted(ty, what)
    }

    pub(super) fn limit_type(&self, ty: &Type, span: Span) -> Checked<()> {
        if ty.fits_in(MAX_TYPE_PARTS).is_some() {
            return Ok(());
        }
        let message =
            format!("this type is over the limit of {MAX_TYPE_PARTS} dimensions and members");
        Err(Problem::new(span, message))
    }

    pub(super) fn condition(&mut self, condition: &ast::Expression<'a>) -> Checked {
        let condition = self.expression(condition)?;
        let span = condition.span;
        if condition.ty == Type::Real {
            self.old_syntax.record(span, "a real as a condition");
            return self.library_call(
                "logical_neq",
                vec![condition, Expression::real(0.0, span)],
                span,
            );
        }
        condition.converted(&Type::Int, "a condition")
    }

    pub(super) fn conditional(
        &mut self,
        operands: &[ast::Expression<'a>; 3],
        span: Span,
    ) -> Checked {
        let condition = self.condition(&operands[0])?;
        condition.choose(self.expression(&operands[1])?, self.expression(&operands[2])?, span)
    }

    fn binary(
        &mut self,
        operator: Operator,
        operands: &[ast::Expression<'a>; 2],
        span: Span,
    ) -> Checked {
        let logical = match operator.symbol {
            "&&" => ExpressionKind::And,
            "||" => ExpressionKind::Or,
            _ => {
                let operands = self.expressions(operands)?;
                return self.operation(operator, operands, span);
            }
        };
        let operands = [self.condition(&operands[0])?, self.condition(&operands[1])?];
        Ok(Expression { kind: logical(Box::new(operands)), ty: Type::Int, span })
    }

    pub(super) fn operation(
        &mut self,
        operator: Operator,
        operands: Vec<Expression>,
        span: Span,
    ) -> Checked {
        match (operator.function, &operands[0].kind) {
            ("minus", &ExpressionKind::Int(value)) => return Ok(Expression::int(-value, span)),
            ("minus", &ExpressionKind::Real(value)) => return Ok(Expression::real(-value, span)),
            _ => {}
        }
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty.clone()).collect();
        self.library_call(operator.function, operands, span)
            .map_err(|_| bad_operands(operator.symbol, &types, span))
    }

    fn index(&mut self, index: &ast::Index<'a>) -> Checked<Index> {
        let mut end = |end: &Option<ast::Expression<'a>>| {
            end.as_ref().map(|end| self.expect(end, &Type::Int, "the end of a range")).transpose()
        };
        let index = match index {
            ast::Index::Range([lower, upper]) => return Ok(Index::Range(end(lower)?, end(upper)?)),
            ast::Index::Value(index) => self.expression(index)?,
        };
        match index.ty.innermost() {
            (Type::Int, 0) => Ok(Index::Single(index)),
            (Type::Int, 1) => Ok(Index::Multiple(index)),
            _ => {
                let message =
                    format!("an index must be `int` or `array[] int`, not `{}`", index.ty);
                Err(Problem::new(index.span, message))
            }
        }
    }
}

fn bad_operands(symbol: &str, types: &[Type], span: Span) -> Problem {
    let names: Vec<String> = types.iter().map(Type::to_string).collect();
    let problem =
        Problem::new(span, format!("`{symbol}` does not take `{}`", names.join("` and `")));
    let help = match (symbol, types) {
        ("*", [Type::Vector, Type::Vector] | [Type::RowVector, Type::RowVector]) => {
            "use `.*` for the elementwise product, or `dot_product`"
        }
        ("/", [_, Type::Vector | Type::RowVector]) => "use `./` for the elementwise quotient",
        ("^", _) => "use `.^` for the elementwise power",
        ("%" | "%/%", _) => "it takes ints; for reals there are `fmod` and `/`",
        ("<" | "<=" | ">" | ">=" | "==" | "!=" | "!", _)
            if types.iter().any(|ty| ty.rank() > 0) =>
        {
            "it takes scalars; use a loop"
        }
        (_, [Type::Vector, Type::RowVector] | [Type::RowVector, Type::Vector]) => {
            "transpose one of them with `'`"
        }
        _ if types.iter().any(|ty| matches!(ty, Type::Array(_))) => {
            "arrays have no arithmetic; convert with `to_vector` or `to_matrix`"
        }
        _ => return problem,
    };
    problem.with_help(help)
}

fn array(items: Vec<Expression>, span: Span) -> Checked {
    let ty = items.iter().try_fold(items[0].ty.clone(), |ty, item| {
        ty.join(&item.ty).ok_or_else(|| {
            let message = format!("this element is `{}`, but those before it are `{ty}`", item.ty);
            Problem::new(item.span, message)
        })
    })?;
    let items = items.into_iter().map(|item| item.promoted(&ty)).collect();
    Ok(Expression { kind: ExpressionKind::Array(items), ty: ty.array(1), span })
}

fn row(items: Vec<Expression>, span: Span) -> Checked {
    let (mut element, mut ty, what) = match items.first() {
        Some(first) if first.ty.rank() > 0 => (Type::RowVector, Type::Matrix, "a row of a matrix"),
        _ => (Type::Real, Type::RowVector, "an element of a row vector"),
    };
    if items.iter().any(|item| item.ty.is_complex()) {
        (element, ty) = (element.complex(), ty.complex());
    }
    let items = items.into_iter().map(|item| item.converted(&element, what));
    Ok(Expression { kind: ExpressionKind::Row(items.collect::<Checked<_>>()?), ty, span })
}
