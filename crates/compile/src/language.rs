//! What a modelling language supplies: a checked program, that program with its data, and runs of it.
//!
//! A run computes on constants, and records a graph on anything else. It first declares its
//! parameters and is given their values. Then it is asked for some [`Stage`]s, in their order.

use std::sync::Arc;

use mcmc_core::target::{Block, Variable};
use mcmc_data::{Coding, Data, Remark};
use mcmc_graph::Expr;
use mcmc_model::constraint::Transform;
use mcmc_model::context::{Context, Halt};
use mcmc_model::factor::{Addend, Origin};
use mcmc_model::span::{Located, Span};
use mcmc_model::value::{Shape, Value};

use crate::source::SourceMap;
use crate::{Aim, ModelError};

/// A program that has passed every check that needs no data.
pub trait Checked: Send + Sync {
    /// Checks the data, and computes what follows from them alone, with random numbers from `seed`.
    /// The compiler sees to the `aim`, unless the language does better.
    fn join(&self, data: &Data, seed: u64, aim: Aim) -> Result<Box<dyn Joined>, ModelError>;
}

/// A program with its data in place.
pub trait Joined: Send + Sync {
    /// The text that spans point into.
    fn sources(&self) -> &SourceMap;

    /// What is stored with each draw, block after block.
    fn variables(&self) -> Located<Vec<Variable>>;

    /// The name and place of the first parameter that is an integer, or holds one.
    fn integer_parameter(&self) -> Option<(&str, Span)>;

    /// Whether a stop at this place is one of a parameter's constraint.
    fn declares_parameter(&self, span: Span) -> bool;

    /// Where [`Stage::Generated`] begins, unless it does nothing.
    fn generated_span(&self) -> Option<Span>;

    /// Whether a run fits well inside the stack that any thread has.
    fn is_shallow(&self) -> bool;

    /// The labels in the data that were coded as indices.
    fn labels(&self) -> &[Coding];

    /// What was said of the data.
    fn remarks(&self) -> &[Remark];

    /// The user's starting values by parameter, with remarks on those that are not used.
    fn gather_starts(&self, values: &Data) -> Data;

    /// A parameter's value among the gathered `starts`, if it has one there. Among numbers that
    /// are at most bounded, one that is not constant has none.
    fn starting_value(
        &self,
        starts: &Data,
        parameter: &Declaration,
    ) -> Result<Option<Value>, ModelError>;

    /// A run that has done nothing yet.
    fn start(&self, context: Context, manner: Manner) -> Box<dyn Run + '_>;
}

/// One run of a program.
pub trait Run {
    /// What the run has collected so far.
    fn state(&mut self) -> (&mut Context, &mut Journal);

    /// The parameter with this number, if there are so many. All earlier ones have their values.
    fn declare(&mut self, number: usize) -> Located<Option<Declaration>>;

    /// Gives the parameter that was just declared its value.
    fn assign(&mut self, number: usize, value: Value);

    /// Runs a stage. [`Stage::Transformed`] comes before either of the others.
    fn run(&mut self, stage: Stage) -> Located<()>;

    /// A run that starts with this one's values, and none of its terms or conditions.
    fn continued(&self) -> Box<dyn Run + '_>;

    /// The scalars of a block's variables, first index fastest. Those of [`Block::Parameters`] may
    /// be asked for before any stage.
    fn scalars(&mut self, block: Block) -> Located<Vec<Expr>>;
}

/// A part of a program that follows its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// What is computed from the parameters, and stored with them.
    Transformed,
    /// The terms of the log density.
    Density,
    /// What is computed for each kept draw, perhaps at random.
    Generated,
}

/// A parameter, before it has a value.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// Its place among the declarations.
    pub number: usize,
    /// The name of its variable.
    pub name: Arc<str>,
    /// Its place in the source.
    pub span: Span,
    /// Its type and sizes.
    pub shape: Shape,
    /// Its constraint, which may depend on earlier parameters.
    pub transform: Transform,
    /// Where each of its scalars stands among those of [`Block::Parameters`], if they do not simply
    /// follow those of the declaration before.
    pub places: Option<Arc<[usize]>>,
    /// Whether the language vouches that its density has mass 1, whatever its bounds leave out.
    pub has_whole_prior: bool,
}

impl Declaration {
    /// The lower and the upper bound of each scalar in turn, without end. An absent one is infinite.
    pub fn bounds(&self) -> impl Iterator<Item = [Expr; 2]> {
        let (lower, upper) = match &self.transform {
            Transform::Bounds { lower, upper } => (lower.as_ref(), upper.as_ref()),
            _ => (None, None),
        };
        let each = |bound: Option<&Value>, absent| {
            bound.map_or(vec![absent], Value::scalars).into_iter().cycle()
        };
        each(lower, Expr::NEG_INFINITY).zip(each(upper, Expr::INFINITY)).map(<[Expr; 2]>::from)
    }
}

/// What a run is made for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    /// Whether densities may drop constants. On a run over constants they would drop everything.
    pub drops_constants: bool,
    /// Whether a loop that parameters end may be recorded as one operation.
    pub records_loops: bool,
    /// Whether the log density leaves out every log Jacobian.
    pub omits_jacobian: bool,
    /// Whether a term that is not finite stops the run, so that its statement can be named.
    pub demands_finite_terms: bool,
    /// Whether the program's messages are printed. Otherwise they only add to `printing`.
    pub prints: bool,
}

/// What a run notes beside its [`Context`].
#[derive(Default)]
pub struct Journal {
    /// What the run is made for.
    pub manner: Manner,
    /// The lanes that reach a message.
    pub printing: Expr,
    /// The lanes that reach a mistake which ends the run.
    pub fatal: Expr,
    /// If wanted, each scalar that is assigned or added to the log density, with its statement.
    pub trail: Option<Vec<(Expr, Span)>>,
}

impl Journal {
    /// An empty one.
    pub fn new(manner: Manner) -> Self {
        Self { manner, ..Self::default() }
    }

    /// Adds to the log density what the statement at `span` computed from `origin`.
    pub fn add_term(
        &mut self,
        context: &mut Context,
        term: Expr,
        addend: Addend,
        origin: Origin,
        span: Span,
    ) -> Located<()> {
        if self.manner.omits_jacobian && addend == Addend::Jacobian {
            return Ok(());
        }
        if self.manner.demands_finite_terms && term.is_finite().is(0.0) {
            return Err(Halt::Reject(format!("this adds {term} to the log density")).at(span));
        }
        context.add_to_target(term);
        if let Some(ledger) = &mut context.ledger {
            ledger.add(term, context.running, addend, origin, span);
        }
        if let Some(trail) = &mut self.trail {
            trail.extend(context.terms.last().map(|&term| (term, span)));
        }
        Ok(())
    }
}
