//! Expressions, by the precedence of their operators.

use mcmc_compile::source::{MAX_NESTING, Problem};
use mcmc_data::hints::near_names;
use mcmc_model::span::Span;

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser, Ranges, too_deep};
use super::{Expression, ExpressionKind, Reference};
use crate::library;

const MAX_DIMENSIONS: usize = 32;

/// How tightly the prefix operators bind, on the scale of [`Parser::precedence`].
const NOT: u8 = 3;
const MINUS: u8 = 10;

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expression> {
        self.binary(0)
    }

    fn precedence(&self, symbol: &str) -> Option<u8> {
        Some(match symbol {
            "||" => 1,
            "&&" => 2,
            "<" | "<=" | ">" | ">=" | "==" | "!=" => 4,
            ":" if self.ranges == Ranges::Loose => 5,
            "+" | "-" => 6,
            "*" | "/" => 7,
            "%*%" | "%%" | "%/%" => 8,
            ":" => 9,
            "^" | "**" => 11,
            _ => return None,
        })
    }

    /// An expression whose operators bind more tightly than `least`.
    fn binary(&mut self, least: u8) -> Parsed<Expression> {
        self.nested(|parser| {
            let start = parser.peek().span;
            let mut left = parser.operand()?;
            while let Some(own) = parser.precedence(parser.peek().text).filter(|&own| own > least) {
                let symbol = parser.advance().text.replace("**", "^");
                let right = parser.binary(own - u8::from(symbol == "^"))?;
                let span = parser.since(start);
                // A range in parentheses ends before the closing one.
                let is_bare_range = |side: &Expression| {
                    matches!(side.kind, ExpressionKind::Range(_))
                        && (side.span.start == span.start || side.span.end == span.end)
                };
                if is_bare_range(&left) || is_bare_range(&right) {
                    parser.tree.doubtful_range.get_or_insert(span);
                }
                let kind = match &*symbol {
                    ":" => ExpressionKind::Range([left, right].into()),
                    _ => operation(&symbol, vec![left, right]),
                };
                left = parser.build(kind, span)?;
            }
            Ok(left)
        })
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let token = self.peek();
        let kind = match (token.kind, token.text) {
            (Kind::Number, digits) => {
                self.advance();
                ExpressionKind::Number(digits.parse().expect("the lexer found a number"))
            }
            (Kind::Name, _) => self.named()?,
            (_, "(") => {
                self.advance();
                let inner = self.expression()?;
                return self.expect(")").map(|()| inner);
            }
            (_, "+") => {
                self.advance();
                return self.binary(MINUS);
            }
            (_, symbol @ ("-" | "!")) => {
                self.advance();
                operation(symbol, vec![self.binary(if symbol == "-" { MINUS } else { NOT })?])
            }
            _ => return Err(self.unexpected("a value")),
        };
        self.build(kind, self.since(token.span))
    }

    fn named(&mut self) -> Parsed<ExpressionKind> {
        let (name, next) = (self.peek(), self.peek_at(1).text);
        if next == "(" {
            self.advance();
            let function = library::function(name.text)
                .ok_or_else(|| unknown(name, "function", library::function_names()))?;
            let arguments = self.arguments(Self::expression)?;
            let at_name = |message| Problem::new(self.since(name.span), message);
            function.check_arity(arguments.len()).map_err(at_name)?;
            return Ok(ExpressionKind::Call(function, arguments));
        }
        match self.loops.iter().rposition(|(counter, _)| *counter == name.text) {
            Some(depth) if next != "[" => {
                self.advance();
                Ok(ExpressionKind::Counter(depth))
            }
            _ => self.reference().map(ExpressionKind::Reference),
        }
    }

    pub fn arguments(
        &mut self,
        argument: fn(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Vec<Expression>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            arguments.push(argument(self)?);
        }
        Ok(arguments)
    }

    pub fn reference(&mut self) -> Parsed<Reference> {
        let name = self.name("the name of a variable")?;
        let (variable, mut indices) = (self.variable(name.text), Vec::new());
        let mut goes_on = self.eat("[");
        while goes_on {
            let is_empty = matches!(self.peek().text, "," | "]");
            indices.push((!is_empty).then(|| self.expression()).transpose()?);
            goes_on = self.eat(",");
            if !goes_on && !self.eat("]") {
                return Err(self.unexpected("`,` or `]`"));
            }
        }
        let span = self.since(name.span);
        if indices.len() > MAX_DIMENSIONS {
            let message = format!("a variable may have at most {MAX_DIMENSIONS} dimensions");
            return Err(Problem::new(span, message));
        }
        Ok(Reference { variable, indices, span })
    }

    pub fn build(&mut self, mut kind: ExpressionKind, span: Span) -> Parsed<Expression> {
        let (mut counters, mut parts) = (0, Vec::new());
        match &mut kind {
            ExpressionKind::Number(_) => {}
            ExpressionKind::Counter(depth) => counters = 1 << *depth,
            ExpressionKind::Reference(whole) => parts.extend(whole.indices.iter_mut().flatten()),
            ExpressionKind::Range(ends) => parts.extend(ends.iter_mut()),
            ExpressionKind::Call(_, arguments) => parts.extend(arguments),
        }
        counters = parts.iter().fold(counters, |all, part| all | part.counters);
        let height = 1 + parts.iter().map(|part| part.height).max().unwrap_or(0);
        if height > MAX_NESTING {
            return Err(too_deep(span));
        }
        parts.into_iter().for_each(|part| self.share(part, counters));
        self.tree.height = self.tree.height.max(height);
        Ok(Expression { kind, span, counters, height, shared: None })
    }

    /// Lets the turns of loops share `part`, if it reads fewer than the counters `around` it.
    pub fn share(&mut self, part: &mut Expression, around: u64) {
        let may_be_costly =
            matches!(part.kind, ExpressionKind::Reference(_) | ExpressionKind::Call(..));
        if may_be_costly && part.counters != around {
            part.shared = Some(self.tree.shared);
            self.tree.shared += 1;
        }
    }
}

fn operation(symbol: &str, operands: Vec<Expression>) -> ExpressionKind {
    ExpressionKind::Call(
        library::function(symbol).expect("the library has each operator"),
        operands,
    )
}

/// The refusal of a name that the library lacks.
pub fn unknown<'a>(name: Token, noun: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    let Token { text, span, .. } = name;
    if let Some(reason) = library::refusal(text) {
        return Problem::new(span, format!("`{text}` is not supported: {reason}"));
    }
    let problem = Problem::new(span, format!("there is no {noun} `{text}`"));
    match near_names(text, known).first() {
        Some(near) => problem.with_help(format!("did you mean `{near}`?")),
        None => problem,
    }
}
