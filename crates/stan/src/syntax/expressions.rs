//! Parses expressions by precedence climbing.

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;

use super::ast::{Call, Expression, ExpressionKind, Index, Name, Operator};
use super::lexer::Kind;
use super::parser::{Parsed, Parser, Token, is_reserved};

const SUM: u8 = 4;
/// Powers associate to the right, and bind tighter than prefix operators.
const POWER: u8 = 7;

const BINARY_OPERATORS: [(&str, &str, u8); 19] = [
    ("+", "add", SUM),
    ("-", "subtract", SUM),
    ("*", "multiply", 5),
    ("/", "divide", 5),
    ("%", "modulus", 5),
    (".*", "elt_multiply", 5),
    ("./", "elt_divide", 5),
    ("%/%", "int_divide", 6),
    ("\\", "left_divide", 6),
    ("^", "pow", POWER),
    (".^", "elt_pow", POWER),
    ("<", "logical_lt", 3),
    ("<=", "logical_lte", 3),
    (">", "logical_gt", 3),
    (">=", "logical_gte", 3),
    ("==", "logical_eq", 2),
    ("!=", "logical_neq", 2),
    ("&&", "logical_and", 1),
    ("||", "logical_or", 0),
];

/// The operator with this symbol and its precedence; higher binds tighter.
pub(super) fn binary_operator(symbol: &str) -> Option<(Operator, u8)> {
    let &(symbol, function, precedence) = BINARY_OPERATORS.iter().find(|row| row.0 == symbol)?;
    Some((Operator { symbol, function }, precedence))
}

impl<'a> Parser<'a, '_> {
    pub fn expression(&mut self) -> Parsed<Expression<'a>> {
        let first = self.operand()?;
        self.expression_from(first)
    }

    /// An expression, or nothing if one of `ends` is next.
    pub fn expression_unless(&mut self, ends: &[&str]) -> Parsed<Option<Expression<'a>>> {
        (!ends.contains(&self.peek().text)).then(|| self.expression()).transpose()
    }

    /// The rest of an expression whose first operand has been read.
    pub fn expression_from(&mut self, first: Expression<'a>) -> Parsed<Expression<'a>> {
        let condition = self.binary_from(first, 0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(1, Self::expression)?;
        self.expect(":")?;
        let otherwise = self.nested(1, Self::expression)?;
        self.node(condition.span, ExpressionKind::Conditional([condition, then, otherwise]))
    }

    /// An expression without comparisons, which a `>` therefore ends.
    pub fn arithmetic(&mut self) -> Parsed<Expression<'a>> {
        self.binary(SUM)
    }

    /// A node that reaches from `start` to the last token taken.
    fn node(&self, start: Span, kind: ExpressionKind<'a>) -> Parsed<Expression<'a>> {
        let expression = Expression::new(kind, start.to(self.previous()));
        self.check_height(expression.height, self.previous())?;
        Ok(expression)
    }

    fn binary(&mut self, least: u8) -> Parsed<Expression<'a>> {
        self.nested(1, |parser| {
            let first = parser.operand()?;
            parser.binary_from(first, least)
        })
    }

    fn binary_from(&mut self, mut left: Expression<'a>, least: u8) -> Parsed<Expression<'a>> {
        while let Some((operator, precedence)) = binary_operator(self.peek().text)
            && precedence >= least
        {
            self.advance();
            let right = self.binary((precedence + 1).min(POWER))?;
            left = self.node(left.span, ExpressionKind::Binary(operator, [left, right]))?;
        }
        Ok(left)
    }

    /// A primary expression with its prefix and postfix operators.
    pub fn operand(&mut self) -> Parsed<Expression<'a>> {
        let start = self.peek().span;
        let operator = match self.peek().text {
            "-" => Operator { symbol: "-", function: "minus" },
            "+" => Operator { symbol: "+", function: "plus" },
            "!" => Operator { symbol: "!", function: "logical_negation" },
            _ => return self.nested(1, Self::postfix),
        };
        self.advance();
        let operand = self.binary(POWER)?;
        self.node(start, ExpressionKind::Unary(operator, operand))
    }

    fn postfix(&mut self) -> Parsed<Expression<'a>> {
        let mut value = self.primary()?;
        loop {
            let (start, next) = (value.span, self.peek());
            let kind = if self.eat("[") {
                ExpressionKind::Index(value, self.list("]", Self::index)?)
            } else if self.eat("'") {
                ExpressionKind::Unary(Operator { symbol: "'", function: "transpose" }, value)
            } else if let Some(Ok(member)) = next.text.strip_prefix('.').map(str::parse) {
                self.advance();
                ExpressionKind::Member(value, member)
            } else {
                return Ok(value);
            };
            value = self.node(start, kind)?;
        }
    }

    fn index(&mut self) -> Parsed<Index<'a>> {
        let first = self.expression_unless(&[":", ",", "]"])?;
        if self.eat(":") {
            return Ok(Index::Range([first, self.expression_unless(&[",", "]"])?]));
        }
        Ok(first.map_or(Index::Range([None, None]), Index::Value))
    }

    fn primary(&mut self) -> Parsed<Expression<'a>> {
        let token = self.peek();
        let is_call = self.second().text == "(";
        let kind = if matches!(token.kind, Kind::Int | Kind::Real) {
            self.advance();
            self.number(token)?
        } else if token.kind == Kind::Name
            && (!is_reserved(token.text) || token.text == "target" && is_call)
        {
            self.advance();
            if is_call { self.call(token)? } else { ExpressionKind::Variable(token.text) }
        } else if self.eat("{") {
            ExpressionKind::Array(self.list("}", Self::expression)?)
        } else if self.eat("[") {
            ExpressionKind::Row(self.optional_list("]", Self::expression)?)
        } else if self.eat("(") {
            let first = self.expression()?;
            if !self.eat(",") {
                self.expect(")")?;
                return Ok(Expression { span: token.span.to(self.previous()), ..first });
            }
            let rest = self.optional_list(")", Self::expression)?;
            ExpressionKind::Tuple(std::iter::once(first).chain(rest).collect())
        } else {
            return Err(self.unexpected("an expression"));
        };
        self.node(token.span, kind)
    }

    fn number(&mut self, token: Token) -> Parsed<ExpressionKind<'a>> {
        let is_imaginary = self.peek().span.start == token.span.end && self.eat("i");
        let digits = token.text.replace('_', "");
        let too_large = |ty| Problem::new(token.span, format!("this is too large for {ty}"));
        if token.kind == Kind::Int && !is_imaginary {
            let help = "an int is at most 2147483647; add `.0` to make this a real";
            let value = digits.parse().map_err(|_| too_large("an int").with_help(help))?;
            return Ok(ExpressionKind::Int(value));
        }
        let value = digits.parse().ok().filter(|value: &f64| value.is_finite());
        let kind = if is_imaginary { ExpressionKind::Imaginary } else { ExpressionKind::Real };
        value.map(kind).ok_or_else(|| too_large("a real"))
    }

    fn call(&mut self, name: Token<'a>) -> Parsed<ExpressionKind<'a>> {
        self.expect("(")?;
        let mut arguments = Vec::from_iter(self.expression_unless(&[")"])?);
        let has_bar = self.eat("|");
        if has_bar {
            arguments.extend(self.optional_list(")", Self::expression)?);
        } else if self.eat(",") {
            arguments.extend(self.list(")", Self::expression)?);
        } else if !self.eat(")") {
            return Err(self.unexpected("`,` or `)`"));
        }
        let name = Name { text: name.text, span: name.span };
        Ok(ExpressionKind::Call(Call { name, arguments, has_bar }))
    }
}
