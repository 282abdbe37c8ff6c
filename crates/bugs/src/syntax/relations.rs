//! Loops, and the relations within them.

use std::sync::Arc;

use mcmc_compile::source::Problem;

use super::expressions::unknown;
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use super::{Expression, ExpressionKind, Limiting, Loop, Relation, Rule, Stochastic};
use crate::library;

/// One for each bit of [`Expression::counters`].
const MAX_LOOPS: usize = u64::BITS as usize;

impl Parser<'_> {
    pub fn block(&mut self) -> Parsed<Vec<Relation>> {
        let mut relations = Vec::new();
        self.braces(&mut relations)?;
        Ok(relations)
    }

    fn braces(&mut self, relations: &mut Vec<Relation>) -> Parsed<()> {
        let open = self.peek().span;
        self.expect("{")?;
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return Err(Problem::new(open, "this `{` is never closed"));
            }
            self.statement(relations)?;
        }
        Ok(())
    }

    fn statement(&mut self, relations: &mut Vec<Relation>) -> Parsed<()> {
        match (self.peek().text, self.peek_at(1).text) {
            (";", _) => _ = self.advance(),
            ("{", _) => self.nested(|parser| parser.braces(relations))?,
            ("for", "(") => self.for_loop(relations)?,
            (word @ ("if" | "while"), "(") => {
                let refusal = Problem::new(self.peek().span, format!("BUGS has no `{word}`"));
                return Err(refusal.with_help("choose between values with `ifelse` or an index"));
            }
            _ => relations.push(self.relation()?),
        }
        Ok(())
    }

    fn for_loop(&mut self, relations: &mut Vec<Relation>) -> Parsed<()> {
        let start = self.advance().span;
        if self.loops.len() == MAX_LOOPS {
            return Err(Problem::new(start, format!("at most {MAX_LOOPS} loops may be nested")));
        }
        self.expect("(")?;
        let counter = self.name("the name of a counter")?.text;
        self.expect("in")?;
        let values = self.whole_expression()?;
        self.expect(")")?;
        self.loops.push((counter, Arc::new(Loop { values })));
        self.statement(relations)?;
        self.loops.pop();
        Ok(())
    }

    fn relation(&mut self) -> Parsed<Relation> {
        let first = self.peek();
        let link = if first.kind == Kind::Name && self.peek_at(1).text == "(" {
            let refusal = || {
                Problem::new(first.span, format!("`{}` cannot stand on the left", first.text))
                    .with_help("the links are `log`, `logit`, `probit` and `cloglog`")
            };
            let inverse = library::link(first.text).ok_or_else(refusal)?;
            self.advance();
            self.advance();
            Some(inverse)
        } else {
            None
        };
        let name = self.peek();
        if self.loops.iter().any(|(counter, _)| *counter == name.text) {
            let message = format!("`{}` is the counter of a loop here", name.text);
            return Err(Problem::new(name.span, message));
        }
        let target = self.reference()?;
        if link.is_some() {
            self.expect(")")?;
        }
        let rule = if self.eat("<-") || self.eat("=") {
            let mut value = self.expression()?;
            if let Some(inverse) = link {
                let span = self.since(first.span);
                value = self.build(ExpressionKind::Call(inverse, vec![value]), span)?;
            }
            Rule::Deterministic(self.within_loops(value))
        } else if link.is_some() {
            return Err(self.unexpected("`<-` after a link"));
        } else if self.eat("~") {
            Rule::Stochastic(self.stochastic()?)
        } else {
            return Err(self.unexpected("`<-` or `~`"));
        };
        let loops = self.loops.iter().map(|(_, one)| Arc::clone(one)).collect();
        Ok(Relation { loops, target, rule, span: self.since(first.span) })
    }

    fn stochastic(&mut self) -> Parsed<Stochastic> {
        let name = self.name("a distribution")?;
        let distribution = library::distribution(name.text)
            .ok_or_else(|| unknown(name, "distribution", library::distribution_names()))?;
        let arguments = self.arguments(Self::whole_expression)?;
        let at_name = |message| Problem::new(self.since(name.span), message);
        distribution.check_arity(arguments.len()).map_err(at_name)?;
        let mut stochastic = Stochastic {
            distribution,
            arguments,
            limits: [None, None],
            limiting: Limiting::Truncation,
        };
        let letter = self.peek();
        stochastic.limiting = match (letter.text, self.peek_at(1).text) {
            ("T", "(") => Limiting::Truncation,
            ("I" | "C", "(") => Limiting::Censoring,
            _ => return Ok(stochastic),
        };
        self.advance();
        self.advance();
        stochastic.limits = [self.limit(",")?, self.limit(")")?];
        let has_limits = stochastic.limits.iter().any(Option::is_some);
        if has_limits && letter.text == "T" && !distribution.can_be_truncated() {
            let message = format!("`{}` cannot be truncated", name.text);
            return Err(Problem::new(self.since(letter.span), message));
        }
        Ok(stochastic)
    }

    fn limit(&mut self, end: &str) -> Parsed<Option<Expression>> {
        let limit = (self.peek().text != end).then(|| self.whole_expression()).transpose()?;
        self.expect(end).map(|()| limit)
    }

    /// An expression that is no part of another.
    fn whole_expression(&mut self) -> Parsed<Expression> {
        self.expression().map(|expression| self.within_loops(expression))
    }

    fn within_loops(&mut self, mut expression: Expression) -> Expression {
        let all = u64::MAX.checked_shr((MAX_LOOPS - self.loops.len()) as u32).unwrap_or(0);
        self.share(&mut expression, all);
        expression
    }
}
