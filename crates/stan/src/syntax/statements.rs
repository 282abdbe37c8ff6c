//! Parses statements.

use super::ast::{Call, Expression, ExpressionKind, Name, Printable, Statement, StatementKind};
use super::declarations::is_type_keyword;
use super::expressions::binary_operator;
use super::lexer::Kind;
use super::parser::{Parsed, Parser};

impl<'a> Parser<'a, '_> {
    pub fn statement(&mut self) -> Parsed<Statement<'a>> {
        let start = self.peek().span;
        let kind = self.nested(1, Self::statement_kind)?;
        Ok(Statement { kind, span: start.to(self.previous()) })
    }

    fn body(&mut self) -> Parsed<Box<Statement<'a>>> {
        self.statement().map(Box::new)
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind<'a>> {
        if self.at("profile") && self.second().text == "(" {
            self.advance();
            self.advance();
            self.list(")", Self::printable)?;
            return self.braced(Self::statement).map(StatementKind::Block);
        }
        if self.at("{") && !self.peek().opens_array {
            self.braced(Self::statement).map(StatementKind::Block)
        } else if self.eat(";") {
            Ok(StatementKind::Block(Vec::new()))
        } else if self.eat("if") {
            let (condition, then) = (self.parenthesised()?, self.body()?);
            let otherwise = self.eat("else").then(|| self.body()).transpose()?;
            Ok(StatementKind::If(condition, then, otherwise))
        } else if self.eat("while") {
            Ok(StatementKind::While(self.parenthesised()?, self.body()?))
        } else if self.eat("for") {
            self.for_loop()
        } else {
            let first = self.peek();
            let kind = self.simple_statement()?;
            if matches!(first.text, "print" | "reject") && !self.at(";") {
                let span = first.span.to(self.previous());
                self.old_syntax.record(span, "`print` or `reject` without `;`");
            } else {
                self.expect(";")?;
            }
            Ok(kind)
        }
    }

    fn parenthesised(&mut self) -> Parsed<Expression<'a>> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    fn for_loop(&mut self) -> Parsed<StatementKind<'a>> {
        self.expect("(")?;
        let variable = self.new_name()?;
        self.expect("in")?;
        let first = self.expression()?;
        let upper = self.eat(":").then(|| self.expression()).transpose()?;
        self.expect(")")?;
        let body = self.body()?;
        Ok(match upper {
            Some(upper) => StatementKind::For { variable, lower: first, upper, body },
            None => StatementKind::ForEach { variable, container: first, body },
        })
    }

    /// A statement that ends in a semicolon, without it.
    fn simple_statement(&mut self) -> Parsed<StatementKind<'a>> {
        let first = self.peek();
        if is_type_keyword(first.text) {
            self.declaration()
        } else if self.eat("break") {
            Ok(StatementKind::Break)
        } else if self.eat("continue") {
            Ok(StatementKind::Continue)
        } else if self.eat("return") {
            Ok(StatementKind::Return(self.expression_unless(&[";"])?))
        } else if self.eat("print") {
            self.message().map(StatementKind::Print)
        } else if self.eat("reject") {
            self.message().map(StatementKind::Reject)
        } else if self.eat("fatal_error") {
            self.message().map(StatementKind::FatalError)
        } else if self.second().text != "(" && self.eat("target") {
            self.expect("+=")?;
            self.expression().map(StatementKind::Increment)
        } else if self.eat("increment_log_prob") {
            self.old_syntax.record(first.span, "`increment_log_prob`");
            self.parenthesised().map(StatementKind::Increment)
        } else {
            self.increments_jacobian |= first.text == "jacobian" && self.second().text == "+=";
            self.expression_statement()
        }
    }

    fn message(&mut self) -> Parsed<Vec<Printable<'a>>> {
        self.expect("(")?;
        self.list(")", Self::printable)
    }

    fn printable(&mut self) -> Parsed<Printable<'a>> {
        if self.peek().kind == Kind::Text {
            return Ok(Printable::Text(self.advance().text.trim_matches('"')));
        }
        self.expression().map(Printable::Value)
    }

    /// Takes the old assignment `<-`, which is two tokens because `a<-1` can be a comparison.
    pub fn eat_arrow(&mut self) -> bool {
        let (first, second) = (self.peek(), self.second());
        let found = first.text == "<" && second.text == "-" && first.span.end == second.span.start;
        if found {
            self.old_syntax.record(first.span.to(second.span), "`<-`");
            self.advance();
            self.advance();
        }
        found
    }

    /// An assignment, a `~` statement or a call.
    fn expression_statement(&mut self) -> Parsed<StatementKind<'a>> {
        let first = self.peek();
        let target = self.operand()?;
        let operator = match self.peek().text {
            symbol @ ("+=" | "-=" | "*=" | "/=" | ".*=" | "./=") => {
                binary_operator(symbol.trim_end_matches('=')).map(|(operator, _)| operator)
            }
            _ => None,
        };
        if operator.is_some() {
            self.advance();
        }
        if operator.is_some() || self.eat("=") || self.eat_arrow() {
            return Ok(StatementKind::Assign { target, operator, value: self.expression()? });
        }
        let expression = self.expression_from(target)?;
        if self.eat("~") {
            return self.tilde(expression);
        }
        match *expression.kind {
            ExpressionKind::Call(call) => Ok(StatementKind::Call(call)),
            ExpressionKind::Variable(_) if self.peek().kind == Kind::Name => {
                let help = format!("`{}` is not the name of a type", first.text);
                Err(self.unexpected("`=` or `~`").with_help(help))
            }
            _ => Err(self.unexpected("`=` or `~`")),
        }
    }

    fn tilde(&mut self, outcome: Expression<'a>) -> Parsed<StatementKind<'a>> {
        if self.peek().kind != Kind::Name {
            return Err(self.unexpected("the name of a distribution"));
        }
        let token = self.advance();
        self.expect("(")?;
        let mut arguments = self.optional_list(")", Self::expression)?;
        arguments.insert(0, outcome);
        let mut truncation = [None, None];
        if self.second().text == "[" && self.eat("T") {
            self.advance();
            for (bound, close) in truncation.iter_mut().zip([",", "]"]) {
                *bound = self.expression_unless(&[close])?;
                self.expect(close)?;
            }
        }
        let name = Name { text: token.text, span: token.span };
        Ok(StatementKind::Tilde { call: Call { name, arguments, has_bar: true }, truncation })
    }
}
