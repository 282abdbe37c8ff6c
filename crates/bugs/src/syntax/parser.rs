//! The parser's state, and the blocks of a model.

use std::sync::Arc;

use mcmc_compile::source::{MAX_NESTING, Problem};
use mcmc_model::span::Span;
use rustc_hash::FxHashMap;

use super::lexer::{Kind, Token, tokenize};
use super::{Loop, Tree};

pub type Parsed<T> = Result<T, Problem>;

/// How tightly `:` binds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ranges {
    /// Before arithmetic, as in JAGS 4 and R.
    Tight,
    /// After it, as in WinBUGS and OpenBUGS.
    Loose,
}

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
    variables: FxHashMap<&'a str, usize>,
    pub ranges: Ranges,
    /// The loops around the current place, and the names of their counters.
    pub loops: Vec<(&'a str, Arc<Loop>)>,
    pub tree: Tree,
}

pub fn parse(text: &str, ranges: Ranges) -> Parsed<Tree> {
    let (tokens, variables, tree) = (tokenize(text)?, FxHashMap::default(), Tree::default());
    let mut parser =
        Parser { tokens, next: 0, depth: 0, variables, ranges, loops: Vec::new(), tree };
    parser.blocks()?;
    Ok(parser.tree)
}

impl<'a> Parser<'a> {
    fn blocks(&mut self) -> Parsed<()> {
        while self.eat("var") {
            self.declarations()?;
        }
        if self.eat("data") {
            self.tree.data = self.block()?;
        }
        self.expect("model")?;
        // The graphical editor of WinBUGS writes `model;`.
        self.eat(";");
        if self.peek().text != "{" {
            let help =
                "the relations stand within `model { }`, without a name, `function()` or `const`";
            return Err(self.unexpected("`{`").with_help(help));
        }
        self.tree.model = self.block()?;
        self.eat(";");
        let Token { kind, text, span } = self.peek();
        if kind == Kind::End {
            return Ok(());
        }
        let help = match text {
            "data" if self.peek_at(1).text == "{" => "the `data` block comes before the model",
            "}" => "there may be a `}` too many",
            _ => "data and starting values go in files of their own",
        };
        Err(Problem::new(span, "nothing may follow the model").with_help(help))
    }

    fn declarations(&mut self) -> Parsed<()> {
        loop {
            let declared = self.reference()?;
            if declared.indices.iter().any(Option::is_none) {
                return Err(Problem::new(declared.span, "a declaration needs each of its sizes"));
            }
            self.tree.declarations.push(declared);
            if !self.eat(",") {
                self.eat(";");
                return Ok(());
            }
        }
    }

    pub fn variable(&mut self, name: &'a str) -> usize {
        *self.variables.entry(name).or_insert_with(|| {
            self.tree.names.push(name.into());
            self.tree.names.len() - 1
        })
    }

    pub fn peek(&self) -> Token<'a> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    /// The span from `start` to the last token that was taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self, wanted: &str) -> Parsed<Token<'a>> {
        if self.peek().kind == Kind::Name {
            Ok(self.advance())
        } else {
            Err(self.unexpected(wanted))
        }
    }

    pub fn unexpected(&self, wanted: &str) -> Problem {
        let Token { kind, text, span } = self.peek();
        let found = match kind {
            Kind::End => "the end of the file".into(),
            _ => mcmc_data::hints::listed([text]),
        };
        Problem::new(span, format!("expected {wanted}, found {found}"))
    }

    /// Parses something that may hold its like, unless that is nested too deeply.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(self.peek().span));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }
}

pub fn too_deep(span: Span) -> Problem {
    Problem::new(span, format!("this is nested more than {MAX_NESTING} levels deep"))
}
