//! The parser's position in the tokens, and the steps that all its rules share.

use mcmc_compile::source::{MAX_NESTING, Problem, SourceMap};
use mcmc_model::span::Span;

use super::OldSyntax;
use super::ast::Name;
use super::declarations::is_type_keyword;
use super::lexer::Kind;

pub(super) type Parsed<T> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// Whether this `{` starts an array even at the start of a statement, as in `{a, b} ~ ...`.
    pub opens_array: bool,
}

pub(super) struct Parser<'a, 'p> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    pub old_syntax: &'p mut OldSyntax,
    pub increments_jacobian: bool,
}

impl<'a, 'p> Parser<'a, 'p> {
    pub fn new(
        tokens: &[(Kind, Span)],
        sources: &'a SourceMap,
        old_syntax: &'p mut OldSyntax,
    ) -> Self {
        let token = |&(kind, span): &(Kind, Span)| {
            let text = if kind == Kind::End { "" } else { sources.text(span) };
            Token { kind, span, text, opens_array: false }
        };
        let mut tokens: Vec<Token> = tokens.iter().map(token).collect();
        mark_arrays(&mut tokens);
        Parser { tokens, position: 0, depth: 0, old_syntax, increments_jacobian: false }
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position]
    }

    /// The token after the next one.
    pub fn second(&self) -> Token<'a> {
        self.tokens[(self.position + 1).min(self.tokens.len() - 1)]
    }

    /// The span of the token that was taken last.
    pub fn previous(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            return Ok(());
        }
        let problem = self.unexpected(&format!("`{text}`"));
        // The next token is usually on the next line, away from the mistake.
        Err(if text == ";" { Problem { span: self.previous(), ..problem } } else { problem })
    }

    pub fn unexpected(&self, expected: &str) -> Problem {
        let Token { kind, text, span, .. } = self.peek();
        let found =
            if kind == Kind::End { "the end of the file".into() } else { format!("`{text}`") };
        Problem::new(span, format!("expected {expected}, found {found}"))
    }

    /// The name of a new variable or function.
    pub fn new_name(&mut self) -> Parsed<Name<'a>> {
        let Token { kind, text, span, .. } = self.peek();
        if kind != Kind::Name {
            return Err(self.unexpected("a name"));
        }
        if is_reserved(text) || text.ends_with("__") {
            return Err(Problem::new(span, format!("`{text}` is reserved and cannot be a name")));
        }
        self.advance();
        Ok(Name { text, span })
    }

    /// Items between commas, and then `close`.
    pub fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.eat(close) {
            if !self.eat(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Like `list`, but there may be no items.
    pub fn optional_list<T>(
        &mut self,
        close: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if self.eat(close) { Ok(Vec::new()) } else { self.list(close, item) }
    }

    /// Runs a rule some levels deeper.
    pub fn nested<T>(
        &mut self,
        levels: usize,
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.check_height(levels, self.peek().span)?;
        self.depth += levels;
        let result = rule(self);
        self.depth -= levels;
        result
    }

    /// Refuses a tree of this height at the present depth, if later stages could not recurse on it.
    pub fn check_height(&self, height: usize, span: Span) -> Parsed<()> {
        if self.depth + height <= MAX_NESTING {
            return Ok(());
        }
        Err(Problem::new(span, format!("this nests deeper than the limit of {MAX_NESTING} levels"))
            .with_help("split it into several statements"))
    }
}

/// Finds the braces that hold no statement and are followed by `~`, an index or a power.
fn mark_arrays(tokens: &mut [Token]) {
    let (mut open, mut last_statement) = (Vec::new(), 0);
    for at in 0..tokens.len() {
        match tokens[at].text {
            "{" => open.push(at),
            ";" => last_statement = at,
            "}" if let Some(start) = open.pop() => {
                if start + 1 == at {
                    last_statement = at;
                }
                tokens[start].opens_array =
                    last_statement < start && matches!(tokens[at + 1].text, "~" | "[" | ".^" | "^");
            }
            _ => {}
        }
    }
}

pub(super) fn is_reserved(word: &str) -> bool {
    matches!(word, "for" | "in" | "while" | "if" | "else" | "break" | "continue" | "return")
        || matches!(word, "void" | "target" | "print" | "reject" | "fatal_error")
        || matches!(word, "functions" | "data" | "transformed" | "parameters" | "model")
        || is_type_keyword(word)
}
