//! The functions and operators by name.

mod arrays;
mod elementwise;
mod probability;

use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome, check_size};
use probability::Aspect;

use super::array::describe;
use super::{Arity, Array, Distribution, demand};

/// When a function's results are whole numbers.
#[derive(Clone, Copy)]
enum Whole {
    Never,
    Always,
    /// If the arguments at these places are, as far as there are such.
    If(usize, usize),
}

const IF_ALL: Whole = Whole::If(0, usize::MAX);

#[derive(Clone, Copy)]
enum Body {
    /// Of scalars. Arrays of equal sizes are taken element by element.
    Elementwise(fn(&[Expr]) -> Expr),
    /// The sizes of the result, which checks those of the arguments, and its elements.
    Arrays(fn(&[Array]) -> Outcome<Vec<usize>>, fn(&mut Context, &[Array]) -> Outcome<Vec<Expr>>),
}

struct Entry {
    /// JAGS's name, and then the others.
    names: &'static [&'static str],
    arity: Arity,
    whole: Whole,
    body: Body,
}

#[derive(Clone, Copy)]
enum Found {
    Entry(&'static Entry),
    Of(Distribution, Aspect),
}

/// A function that was found in the library.
#[derive(Clone, Copy)]
pub struct Function(Found);

fn entries() -> impl Iterator<Item = &'static Entry> {
    elementwise::TABLE.iter().chain(arrays::TABLE)
}

/// The function with this name or alias, or the operator with this symbol.
pub fn function(name: &str) -> Option<Function> {
    let entry = entries().find(|entry| entry.names.contains(&name)).map(Found::Entry);
    let of_distribution = || probability::find(name).map(|(of, aspect)| Found::Of(of, aspect));
    entry.or_else(of_distribution).map(Function)
}

/// The inverse of a function that may stand on the left of `<-`.
pub fn link(name: &str) -> Option<Function> {
    function(match name {
        "log" => "exp",
        "logit" => "ilogit",
        "probit" => "phi",
        "cloglog" => "icloglog",
        _ => return None,
    })
}

/// Every name, alias and symbol, but for those that follow from a distribution's.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    entries().flat_map(|entry| entry.names).copied()
}

impl Function {
    /// JAGS's name for it. A density, a distribution function or a quantile has its distribution's.
    pub fn name(self) -> &'static str {
        match self.0 {
            Found::Entry(entry) => entry.names[0],
            Found::Of(distribution, _) => distribution.name(),
        }
    }

    pub(super) fn arity(self) -> Arity {
        match self.0 {
            Found::Entry(entry) => entry.arity,
            Found::Of(distribution, _) => {
                let Arity(least, most) = distribution.arity();
                Arity(least + 1, most.saturating_add(1))
            }
        }
    }

    /// Says what is wrong with this number of arguments.
    pub fn check_arity(self, count: usize) -> Result<(), String> {
        match self.0 {
            _ if self.arity().admits(count) => Ok(()),
            Found::Entry(entry) => entry.arity.check(self.name(), count),
            Found::Of(distribution, aspect) => {
                self.arity().check(&aspect.name(distribution), count)
            }
        }
    }

    /// Whether its results are whole numbers, given which of its arguments hold only such.
    pub fn is_discrete(self, arguments: &[bool]) -> bool {
        match self.0 {
            Found::Of(distribution, aspect) => {
                aspect == Aspect::Quantile && distribution.is_discrete()
            }
            Found::Entry(entry) => match entry.whole {
                Whole::If(first, last) => {
                    arguments.iter().take(last.saturating_add(1)).skip(first).all(|&is| is)
                }
                whole => matches!(whole, Whole::Always),
            },
        }
    }

    /// Whether the elements of its argument do not matter.
    pub fn reads_only_sizes(self) -> bool {
        matches!(self.name(), "length" | "dim")
    }

    /// Its value, if it is a function of so many scalars that applies element by element.
    pub fn on_scalars(self, x: &[Expr]) -> Option<Expr> {
        match self.0 {
            _ if !self.arity().admits(x.len()) => None,
            Found::Entry(Entry { body: Body::Elementwise(body), .. }) => Some(body(x)),
            Found::Entry(_) => None,
            Found::Of(distribution, aspect) => aspect.on_scalars(distribution, x),
        }
    }

    /// The sizes of its result, if the arguments have the right number and sizes. Only `:` and the
    /// counts of `rep` need values. No size is 1, but for the single row that `t` makes of a vector.
    pub fn dims(self, x: &[Array]) -> Outcome<Vec<usize>> {
        self.check_arity(x.len()).map_err(Halt::Invalid)?;
        let dims = match self.0 {
            Found::Entry(Entry { body: Body::Arrays(dims, _), .. }) => dims(x),
            Found::Of(distribution, _) if distribution.univariate().is_none() => {
                probability::law(distribution, x).dims().map(|_| Vec::new())
            }
            _ => conforming(x),
        };
        let dims = dims.map_err(|halt| self.blame(halt))?;
        check_size(&dims).map(|_| dims)
    }

    /// Its value. Outside its domain that is NaN, or for a function of a matrix a rejection.
    pub fn call(self, context: &mut Context, x: &[Array]) -> Outcome<Array> {
        let dims = self.dims(x)?;
        let elements = match self.0 {
            Found::Entry(Entry { body: Body::Arrays(_, body), .. }) => {
                context.conditions_before_call = context.conditions.len();
                body(context, x).map_err(|halt| self.blame(halt))?
            }
            Found::Of(distribution, _) if distribution.univariate().is_none() => {
                vec![probability::log_density(distribution, x).map_err(|halt| self.blame(halt))?]
            }
            _ => {
                let mut scalars = Vec::with_capacity(x.len());
                let element = |place: usize| {
                    scalars.clear();
                    scalars.extend(
                        x.iter().map(|x| x.as_scalar().unwrap_or_else(|| x.elements[place])),
                    );
                    self.on_scalars(&scalars).expect("its arguments were counted")
                };
                (0..dims.iter().product()).map(element).collect()
            }
        };
        Ok(Array::new(dims, elements))
    }

    fn blame(self, halt: Halt) -> Halt {
        halt.concerning(&format!("`{}`", self.name()))
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// The sizes that all the arguments have, apart from scalars.
fn conforming(x: &[Array]) -> Outcome<Vec<usize>> {
    let mut arrays = x.iter().filter(|x| x.elements.len() != 1).map(Array::long_dims);
    let first = arrays.next().unwrap_or_default();
    let other = arrays.find(|other| *other != first);
    demand(other.is_none(), || {
        let other = describe(&other.unwrap_or_default());
        format!(
            "the sizes must match, but one argument is {} and another {other}",
            describe(&first)
        )
    })?;
    Ok(first)
}
