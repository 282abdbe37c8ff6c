//! From the text of a model to its syntax tree.
//!
//! The parser is recursive descent, with precedence climbing for operators. It also reads the
//! syntax that Stan has removed, and records where.

pub(crate) mod ast;
mod blocks;
mod declarations;
mod expressions;
mod lexer;
mod parser;
mod statements;

pub(crate) use blocks::parse;
pub(crate) use lexer::tokenize;

use mcmc_compile::source::Problem;
use mcmc_model::span::Span;

/// The uses of syntax that Stan has removed, which together make one note.
#[derive(Default)]
pub(crate) struct OldSyntax {
    first: Option<Span>,
    kinds: Vec<&'static str>,
}

impl OldSyntax {
    pub fn record(&mut self, span: Span, kind: &'static str) {
        if self.first.is_none_or(|first| span.start < first.start) {
            self.first = Some(span);
        }
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
    }

    pub fn note(&self) -> Option<Problem> {
        let kinds = self.kinds.join(", ");
        let message = format!("Stan has removed this syntax, but it runs here: {kinds}");
        Some(Problem::new(self.first?, message))
    }
}
