//! A model as a flat list of relations, each of which knows the loops around it.

use std::sync::Arc;

use mcmc_compile::source::SourceMap;
use mcmc_model::span::Span;

use crate::library::{Distribution, Function};

#[derive(Default)]
pub struct Tree {
    pub sources: SourceMap,
    /// The names of the variables. Elsewhere a variable is its place here.
    pub names: Vec<Arc<str>>,
    /// The variables of the `var` statement, with their sizes as indices.
    pub declarations: Vec<Reference>,
    pub data: Vec<Relation>,
    pub model: Vec<Relation>,
    /// The number of expressions that may be [shared](Expression::shared).
    pub shared: usize,
    /// The height of the highest expression.
    pub height: usize,
    /// The first range that WinBUGS and JAGS would read differently, such as `1:N-1`.
    pub doubtful_range: Option<Span>,
}

pub struct Relation {
    /// The outermost first.
    pub loops: Vec<Arc<Loop>>,
    pub target: Reference,
    pub rule: Rule,
    pub span: Span,
}

pub struct Loop {
    pub values: Expression,
}

pub enum Rule {
    /// A link on the left has become its inverse on the right.
    Deterministic(Expression),
    Stochastic(Stochastic),
}

pub struct Stochastic {
    pub distribution: Distribution,
    pub arguments: Vec<Expression>,
    /// The lower and the upper one.
    pub limits: [Option<Expression>; 2],
    pub limiting: Limiting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limiting {
    /// `T(,)`: the density is divided by its mass within the limits.
    Truncation,
    /// `I(,)` or `C(,)`: the value is known to lie within them.
    Censoring,
}

/// A variable, or a part of one.
pub struct Reference {
    pub variable: usize,
    /// Empty for a bare name. An index that is left out means the whole dimension.
    pub indices: Vec<Option<Expression>>,
    pub span: Span,
}

pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
    /// A bit for each loop whose counter it reads, by depth.
    pub counters: u64,
    pub height: usize,
    /// A number of its own, if it reads fewer counters than what surrounds it. Several turns of the
    /// loops can then share its value, as they do that of `mean(x[])`.
    pub shared: Option<usize>,
}

pub enum ExpressionKind {
    Number(f64),
    /// The counter of the loop at this depth.
    Counter(usize),
    Reference(Reference),
    Range(Box<[Expression; 2]>),
    Call(Function, Vec<Expression>),
}

impl Relation {
    pub fn stochastic(&self) -> Option<&Stochastic> {
        if let Rule::Stochastic(stochastic) = &self.rule { Some(stochastic) } else { None }
    }
}
