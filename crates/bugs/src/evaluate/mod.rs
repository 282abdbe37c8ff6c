//! Computes the right-hand side of a relation, on constants or on nodes of a graph.

mod indices;

pub use indices::{Selector, whole_number};
use mcmc_core::work;
use mcmc_graph::{Expr, Graph};
use mcmc_model::context::{Context, Halt, check_size};
use mcmc_model::span::{Span, Stop};
use rustc_hash::FxHashMap;

use crate::library::{Array, Function, Law, Limits};
use crate::syntax::{Expression, ExpressionKind, Stochastic, Tree};
use crate::table::{Element, describe};

/// The most numbers that a run may read and compute.
const MAX_WORK: usize = 400_000_000;
/// The steps between two looks at the limits, and for an interrupt.
const STEPS_BETWEEN_CHECKS: usize = 1 << 14;
/// A value that takes fewer steps is computed again, and not looked up.
const LEAST_SHARED_STEPS: usize = 16;

/// Why an expression has no value.
pub enum Stall {
    Stopped(Box<Stop>),
    /// It needs something that is not there yet, of which the [`Memory`] has taken note.
    Waits,
}

impl From<Box<Stop>> for Stall {
    fn from(stop: Box<Stop>) -> Stall {
        Stall::Stopped(stop)
    }
}

pub type Evaluated<T> = Result<T, Stall>;

pub fn invalid<T, E: From<Box<Stop>>>(span: Span, message: impl Into<String>) -> Result<T, E> {
    Err(Halt::Invalid(message.into()).at(span).into())
}

/// What is found at an element.
pub enum Reading {
    Value(Expr),
    /// It has a definition, which has not been computed.
    Later,
    Undefined,
}

/// Where the variables are kept. One that traces dependences also hears of shared values.
pub trait Memory {
    /// The sizes of a variable that is named at `span`.
    fn dims(&mut self, variable: usize, span: Span) -> Evaluated<&[usize]>;

    fn read(&mut self, element: Element) -> Reading;

    /// The mistake of reading an undefined element at `span`.
    fn undefined(&mut self, element: Element, span: Span) -> Box<Stop>;

    /// How much has been read so far.
    fn bookmark(&self) -> usize {
        0
    }

    /// A number that stands for all that was read since a bookmark.
    fn bundle(&mut self, _bookmark: usize) -> u32 {
        0
    }

    fn read_again(&mut self, _bundle: u32) {}
}

/// A value. Most are single numbers, which need no allocation.
#[derive(Clone)]
pub enum Operand {
    Scalar(Expr),
    Array(Array),
}

impl From<Array> for Operand {
    fn from(array: Array) -> Operand {
        array.as_scalar().map_or(Operand::Array(array), Operand::Scalar)
    }
}

impl Operand {
    pub fn into_array(self) -> Array {
        match self {
            Operand::Scalar(x) => Array::scalar(x),
            Operand::Array(array) => array,
        }
    }

    pub fn dims(&self) -> &[usize] {
        if let Operand::Array(array) = self { &array.dims } else { &[] }
    }

    pub fn elements(&self) -> &[Expr] {
        match self {
            Operand::Scalar(x) => std::slice::from_ref(x),
            Operand::Array(array) => &array.elements,
        }
    }
}

pub struct Evaluator<'a, M> {
    pub tree: &'a Tree,
    pub memory: M,
    pub context: Context,
    /// The values of the counters, from the outermost loop on.
    pub counters: Vec<i32>,
    /// Values by the number of their expression and the counters that it reads.
    shared: FxHashMap<Vec<i32>, (Operand, u32)>,
    is_costly: Vec<bool>,
    steps: usize,
    next_check: usize,
}

impl<'a, M: Memory> Evaluator<'a, M> {
    pub fn new(tree: &'a Tree, memory: M, context: Context) -> Self {
        let (counters, shared, is_costly) = Default::default();
        let empty =
            Self { tree, memory, context, counters, shared, is_costly, steps: 0, next_check: 0 };
        Self { is_costly: vec![false; tree.shared], ..empty }
    }

    pub fn set_counters(&mut self, counters: &[i32]) {
        self.counters.clear();
        self.counters.extend_from_slice(counters);
    }

    /// Counts work that is about to be done.
    #[inline]
    pub fn spend(&mut self, steps: usize, span: Span) -> Result<(), Box<Stop>> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps < self.next_check { Ok(()) } else { self.check_limits(span) }
    }

    #[cold]
    fn check_limits(&mut self, span: Span) -> Result<(), Box<Stop>> {
        work::poll();
        let message = if self.steps > MAX_WORK {
            format!("the model takes over {MAX_WORK} steps to unroll")
        } else if Graph::is_full() {
            format!("unrolled, the model has over {} operands", Graph::MAX_OPERANDS)
        } else {
            self.next_check = self.steps + STEPS_BETWEEN_CHECKS;
            return Ok(());
        };
        Err(Halt::Limit(message).at(span))
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Evaluated<Operand> {
        let Some(number) = expression.shared else { return self.compute(expression) };
        let key = |counters: &[i32]| -> Vec<i32> {
            let own = (0..counters.len()).filter(|depth| expression.counters >> depth & 1 == 1);
            own.map(|depth| counters[depth]).chain([number as i32]).collect()
        };
        if self.is_costly[number]
            && let Some((value, bundle)) = self.shared.get(&key(&self.counters))
        {
            self.memory.read_again(*bundle);
            let value = value.clone();
            self.spend(value.elements().len(), expression.span)?;
            return Ok(value);
        }
        let (steps, bookmark) = (self.steps, self.memory.bookmark());
        let value = self.compute(expression)?;
        if self.steps - steps >= LEAST_SHARED_STEPS {
            self.is_costly[number] = true;
            self.shared.insert(key(&self.counters), (value.clone(), self.memory.bundle(bookmark)));
        }
        Ok(value)
    }

    fn compute(&mut self, expression: &Expression) -> Evaluated<Operand> {
        let span = expression.span;
        self.spend(1, span)?;
        match &expression.kind {
            &ExpressionKind::Number(x) => Ok(Operand::Scalar(x.into())),
            &ExpressionKind::Counter(at) => {
                Ok(Operand::Scalar(f64::from(self.counters[at]).into()))
            }
            ExpressionKind::Reference(reference) => self.read(reference),
            ExpressionKind::Range(ends) => {
                let range = self.range(ends)?;
                check_size(&[range.len()]).map_err(|halt| halt.at(span))?;
                self.spend(range.len(), span)?;
                Ok(Array::vector((0..range.len()).map(|at| range.get(at)).collect::<Vec<_>>())
                    .into())
            }
            ExpressionKind::Call(function, arguments) => self.call(*function, arguments, span),
        }
    }

    fn call(&mut self, function: Function, given: &[Expression], span: Span) -> Evaluated<Operand> {
        let operands = match given {
            [only] if function.reads_only_sizes() => return self.sizes(function, only),
            [only] => match self.evaluate(only)? {
                Operand::Scalar(x) if let Some(y) = function.on_scalars(&[x]) => {
                    return Ok(Operand::Scalar(y));
                }
                operand => vec![operand.into_array()],
            },
            [first, second] => match (self.evaluate(first)?, self.evaluate(second)?) {
                (Operand::Scalar(a), Operand::Scalar(b))
                    if let Some(y) = function.on_scalars(&[a, b]) =>
                {
                    return Ok(Operand::Scalar(y));
                }
                (first, second) => vec![first.into_array(), second.into_array()],
            },
            _ => self.arrays(given)?,
        };
        self.context.conditions_before_call = self.context.conditions.len();
        let result = function.call(&mut self.context, &operands).map_err(|halt| halt.at(span))?;
        self.spend(result.elements.len(), span)?;
        Ok(result.into())
    }

    /// `length` or `dim`, which may be asked of a variable that has gaps.
    fn sizes(&mut self, function: Function, argument: &Expression) -> Evaluated<Operand> {
        let mut dims = match &argument.kind {
            ExpressionKind::Reference(reference) => self.dims_of(reference)?,
            _ => self.evaluate(argument)?.dims().to_vec(),
        };
        if function.name() == "length" || dims.is_empty() {
            dims = vec![dims.iter().copied().fold(1, usize::saturating_mul)];
        }
        Ok(Array::vector(Vec::from_iter(dims.iter().map(|&size| Expr::from(size as f64)))).into())
    }

    pub fn arrays(&mut self, expressions: &[Expression]) -> Evaluated<Vec<Array>> {
        // All that is lacking is noted at once, so that a long list is not read over and over.
        let mut arrays = Vec::with_capacity(expressions.len());
        for expression in expressions {
            match self.evaluate(expression) {
                Ok(operand) => arrays.push(operand.into_array()),
                Err(Stall::Waits) => {}
                Err(stopped) => return Err(stopped),
            }
        }
        if arrays.len() == expressions.len() { Ok(arrays) } else { Err(Stall::Waits) }
    }

    /// The value of something that must be one number, such as "a limit".
    pub fn scalar(&mut self, expression: &Expression, role: &str) -> Evaluated<Expr> {
        match self.evaluate(expression)? {
            Operand::Scalar(x) => Ok(x),
            Operand::Array(array) => {
                let found = describe(&array.dims);
                invalid(expression.span, format!("{role} must be one number, but this is {found}"))
            }
        }
    }

    /// The lower (0) or upper (1) limit of a relation.
    pub fn limit(&mut self, stochastic: &Stochastic, side: usize) -> Evaluated<Option<Expr>> {
        stochastic.limits[side].as_ref().map(|limit| self.scalar(limit, "a limit")).transpose()
    }
}

/// The distribution of a relation, with its arguments and limits worked out.
pub fn law<'a>(
    stochastic: &Stochastic,
    arguments: &'a [Array],
    [lower, upper]: [Option<Expr>; 2],
    renormalises: bool,
) -> Law<'a> {
    let limits = Limits { lower, upper, renormalises };
    Law { distribution: stochastic.distribution, arguments, limits }
}
