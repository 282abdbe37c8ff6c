//! From text to relations whose names are resolved.

mod expressions;
mod lexer;
mod parser;
mod relations;
mod tree;

pub use lexer::is_bugs;
pub use parser::{Ranges, parse};
pub use tree::{
    Expression, ExpressionKind, Limiting, Loop, Reference, Relation, Rule, Stochastic, Tree,
};
