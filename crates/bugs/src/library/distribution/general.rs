//! A distribution with a vector or a matrix among its parameters.

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Outcome};
use mcmc_model::library::parts::Terms;
use mcmc_model::value::Value;

use super::Support;
use super::scalar::LINE;
use crate::library::array::long;
use crate::library::{Array, demand};

/// The kind of a parameter or an outcome. All vectors and square matrices have one size.
#[derive(Clone, Copy, PartialEq)]
pub enum Rank {
    Number,
    Vector,
    Square,
    /// A vector of a length of its own.
    List,
}

type Sampler = fn(&mut Context, &[Array]) -> Outcome<Vec<Expr>>;
type Conversion = fn(&mut Context, &[Array]) -> Outcome<Vec<Value>>;

/// A definition. Its functions get arguments of the right sizes.
pub struct General {
    pub outcome: Rank,
    pub parameters: &'static [(&'static str, Rank)],
    pub is_discrete: bool,
    pub support: fn(&[Array]) -> Support,
    /// It checks the parameters, and what bounds cannot say of the outcome.
    pub density: fn(&mut Context, &Array, &[Array]) -> Outcome<Terms>,
    pub draw: Option<Sampler>,
    pub typical: Sampler,
    /// The same distribution in the library of `mcmc-model`, whose names factors go by.
    pub factor: Option<(&'static str, Conversion)>,
}

impl General {
    /// The base for a definition.
    pub const BLANK: General = General {
        outcome: Rank::Vector,
        parameters: &[],
        is_discrete: false,
        support: |_| Support::Between(LINE.0, LINE.1),
        density: |_, _, _| Ok(Terms::default()),
        draw: None,
        typical: |_, x| Ok(x[0].elements.clone()),
        factor: None,
    };

    /// The sizes of the outcome, if those of the arguments agree.
    pub fn dims(&self, arguments: &[Array]) -> Outcome<Vec<usize>> {
        let mut first = None;
        for (&(name, rank), argument) in self.parameters.iter().zip(arguments) {
            let size = match rank {
                Rank::Number => {
                    argument.expect(argument.elements.len() == 1, name, "a scalar").map(|()| None)
                }
                Rank::Vector => argument.length(name).map(Some),
                Rank::Square => argument.side(name).map(Some),
                Rank::List => argument.length(name).map(|_| None),
            };
            let Some(size) = size? else { continue };
            let (other, wanted) = *first.get_or_insert((name, size));
            demand(size == wanted, || {
                format!("{other} has size {wanted}, but {name} has size {size}")
            })?;
        }
        let size = first.map_or(1, |(_, size)| size);
        Ok(match self.outcome {
            Rank::Number => Vec::new(),
            Rank::Vector | Rank::List => long(&[size]),
            Rank::Square => long(&[size, size]),
        })
    }

    /// An outcome as the library of `mcmc-model` has it.
    pub fn value(&self, outcome: &Array) -> Value {
        match (self.outcome, self.is_discrete) {
            (Rank::Number, true) => Value::Int(outcome.first()),
            (Rank::Number, false) => outcome.first().into(),
            (Rank::Square, _) => outcome.to_square().into(),
            (_, true) => Value::array(outcome.elements.iter().copied().map(Value::Int)),
            (_, false) => outcome.to_vector(),
        }
    }
}

/// An entry of a table.
pub const fn general(names: &'static [&'static str], general: General) -> super::Entry {
    super::Entry { names, kind: super::Kind::General(general) }
}
