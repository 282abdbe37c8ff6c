//! The checked program that the interpreter runs.
//!
//! It is much smaller than the language. Names are slots, overloads are resolved, promotions are
//! explicit and operators are library calls. Compound assignment, `~`, truncation, loops over
//! containers, unpacking, `profile`, `reduce_sum` and `map_rect` are spelled out with what is here.

use mcmc_compile::source::{SourceError, SourceMap};
use mcmc_model::constraint::Structure;
use mcmc_model::factor::Addend;
use mcmc_model::library::Function;
use mcmc_model::quadrature::Rule;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

/// A variable's place in its frame. The program has one frame, and each function call has its own.
/// No two variables of a frame share a slot.
pub type Slot = usize;

/// A Stan program that has been parsed and type-checked.
#[derive(Clone)]
pub struct Program {
    /// The text that spans point into.
    pub(crate) sources: SourceMap,
    /// Remarks for the user, such as the use of old syntax.
    pub(crate) notes: Vec<SourceError>,
    /// The size of the program's frame.
    pub(crate) slots: usize,
    /// How deep statements, expressions and calls can nest in a run; `usize::MAX` if functions may
    /// recurse.
    pub(crate) depth: usize,
    /// The user's functions.
    pub(crate) functions: Vec<UserFunction>,
    /// The `data` block.
    pub(crate) data: Vec<Declaration>,
    /// The `transformed data` block.
    pub(crate) transformed_data: Vec<Statement>,
    /// The `parameters` block. Unlike in Stan, it may declare ints.
    pub(crate) parameters: Vec<Declaration>,
    /// The `transformed parameters` block.
    pub(crate) transformed_parameters: Vec<Statement>,
    /// The `model` block.
    pub(crate) model: Vec<Statement>,
    /// The `generated quantities` block.
    pub(crate) generated_quantities: Vec<Statement>,
}

/// The variables that a block declares at its top level, whose constraints hold at its end.
pub fn block_variables(block: &[Statement]) -> impl Iterator<Item = &Declaration> {
    block.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Declare(declaration) => Some(&**declaration),
        _ => None,
    })
}

/// A function from the `functions` block. Its arguments fill the first slots of its frame.
#[derive(Clone)]
pub struct UserFunction {
    /// The name, which overloads share.
    pub name: String,
    /// The size of its frame.
    pub slots: usize,
    /// Unless the function is `void`, every path ends in `Return`, `Reject` or `FatalError`.
    pub body: Vec<Statement>,
}

/// A variable with its sizes and constraint.
#[derive(Clone)]
pub struct Declaration {
    /// The variable's name.
    pub name: String,
    /// Where it is kept.
    pub slot: Slot,
    /// Its type.
    pub sized: SizedType,
    /// The declaration in the source.
    pub span: Span,
}

/// A declared type. Sizes are `int` expressions.
#[derive(Clone)]
pub enum SizedType {
    /// A scalar, vector or matrix.
    Element {
        /// `Int`, `Real`, `Vector`, `RowVector`, `Matrix` or `Complex`.
        ty: Type,
        /// None for a scalar, one for a vector, and always two for a matrix.
        sizes: Vec<Expression>,
        /// Always `None` for a local variable.
        constraint: Box<Constraint>,
    },
    /// One array dimension: its size and its elements.
    Array(Box<Expression>, Box<SizedType>),
    /// A tuple.
    Tuple(Vec<SizedType>),
}

impl SizedType {
    /// The type without sizes and constraints.
    pub fn unsized_type(&self) -> Type {
        match self {
            SizedType::Element { ty, .. } => ty.clone(),
            SizedType::Array(_, element) => element.unsized_type().array(1),
            SizedType::Tuple(members) => {
                Type::Tuple(members.iter().map(SizedType::unsized_type).collect())
            }
        }
    }
}

/// What a declaration demands of its values.
///
/// A bound, offset or multiplier is a scalar, or has the element's type inside none, some or all of
/// the innermost array dimensions. It may hold ints.
#[derive(Clone)]
pub enum Constraint {
    /// Any value.
    None,
    /// `<lower=..., upper=...>`
    Bounds {
        /// The least value.
        lower: Option<Expression>,
        /// The greatest value.
        upper: Option<Expression>,
    },
    /// `<offset=..., multiplier=...>`
    Affine {
        /// Zero if absent.
        offset: Option<Expression>,
        /// One if absent.
        multiplier: Option<Expression>,
    },
    /// A constrained vector or matrix type.
    Structure(Structure),
}

/// A statement and its place in the source.
#[derive(Clone)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// Where it is.
    pub span: Span,
}

/// The kinds of statement. Conditions are `int`s, true unless zero.
#[derive(Clone)]
pub enum StatementKind {
    /// Fills a slot with an undefined value of the declared sizes. An initial value is a separate
    /// `Assign`.
    Declare(Box<Declaration>),
    /// Puts a value of any size in a slot.
    Let(Slot, Expression),
    /// Overwrites a variable or a part of it with a value of the same type, and of the same sizes.
    Assign {
        /// The variable.
        slot: Slot,
        /// The way to the part. Only the last step has indices other than `Single`.
        path: Vec<Access>,
        /// The new value.
        value: Expression,
        /// Whether the variable is stored with each draw, which fixes its sizes even if it is empty.
        is_stored: bool,
    },
    /// `target +=` and `jacobian +=`: adds every scalar in the value to the log density.
    Increment(Expression, Addend),
    /// Calls a `void` function.
    Call(UserCall),
    /// A condition, what runs if it holds, and what runs otherwise.
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// A loop over `lower..=upper`, whose bounds the body leaves alone.
    For {
        /// The loop variable, which the body does not assign.
        slot: Slot,
        /// Its first value.
        lower: Box<Expression>,
        /// Its last value.
        upper: Box<Expression>,
        /// The body.
        body: Vec<Statement>,
    },
    /// A condition and a body.
    While(Expression, Vec<Statement>),
    /// Statements in braces.
    Block(Vec<Statement>),
    /// `break`
    Break,
    /// `continue`
    Continue,
    /// `return`
    Return(Option<Expression>),
    /// `print`
    Print(Vec<Printable>),
    /// `reject`
    Reject(Vec<Printable>),
    /// `fatal_error`
    FatalError(Vec<Printable>),
}

/// One step from a value to a part of it.
#[derive(Clone)]
pub enum Access {
    /// Indices for successive dimensions: those of arrays, then rows, then columns.
    Index(Vec<Index>),
    /// A member of a tuple, counted from 0.
    Member(usize),
}

/// A selection along one dimension, counted from 1.
#[derive(Clone)]
pub enum Index {
    /// An `int`, which removes the dimension.
    Single(Expression),
    /// An `array[] int`.
    Multiple(Expression),
    /// `lower:upper`, both included; empty if `upper < lower`. An absent end is the dimension's.
    Range(Option<Expression>, Option<Expression>),
}

/// A piece of a message.
#[derive(Clone)]
pub enum Printable {
    /// A string literal.
    Text(String),
    /// A value.
    Value(Expression),
}

/// An expression with its type and its place in the source.
#[derive(Clone)]
pub struct Expression {
    /// What it computes.
    pub kind: ExpressionKind,
    /// The type of its value.
    pub ty: Type,
    /// Where it is.
    pub span: Span,
}

/// The kinds of expression.
#[derive(Clone)]
pub enum ExpressionKind {
    /// An integer literal.
    Int(i32),
    /// A real literal.
    Real(f64),
    /// A variable of the current frame.
    Variable(Slot),
    /// Turns ints into reals, and either into complex numbers, as this expression's type says.
    Promote(Box<Expression>),
    /// A library function or an operator. It may be given ints where its signature has reals.
    Library {
        /// The function. For `X_lupdf` and `X_lupmf` this is `X_lpdf` or `X_lpmf`.
        function: Function,
        /// The arguments.
        arguments: Vec<Expression>,
        /// Whether constant terms may be dropped, as after `~` or in `X_lupdf`.
        unnormalised: bool,
    },
    /// A user's function that returns a value.
    Call(UserCall),
    /// `&&` on ints, which skips its right side if the left is zero.
    And(Box<[Expression; 2]>),
    /// `||` on ints, which skips its right side unless the left is zero.
    Or(Box<[Expression; 2]>),
    /// `condition ? a : b`, where both arms have this expression's type.
    Conditional(Box<[Expression; 3]>),
    /// A part of a value. `a[i][j]` arrives as `a[i, j]`.
    Part(Box<Expression>, Access),
    /// `{a, b}`, with at least one element, all of one type.
    Array(Vec<Expression>),
    /// `[a, b]`: a row vector of scalars, or a matrix of row vectors, as this expression's type says.
    Row(Vec<Expression>),
    /// `(a, b)`
    Tuple(Vec<Expression>),
    /// `target()`
    Target,
    /// The solution of equations, or an integral.
    Solve(Box<Solve>),
}

/// A call of a user's function, with arguments of exactly the declared types.
#[derive(Clone)]
pub struct UserCall {
    /// An index into [`Program::functions`].
    pub function: usize,
    /// The arguments.
    pub arguments: Vec<Expression>,
    /// False for a call of `X_lpdf` or `X_lpmf`, inside which no constant term may be dropped.
    pub unnormalised: bool,
}

/// A call of a numerical method on a user's function.
#[derive(Clone)]
pub struct Solve {
    /// The method.
    pub solver: Solver,
    /// An index into [`Program::functions`], called with the solver's values and `arguments`.
    pub function: usize,
    /// What the [`Solver`] names.
    pub operands: Vec<Expression>,
    /// Two tolerances and a limit on the work, as data of type `real`.
    pub controls: [Expression; 3],
    /// The function's further arguments, of exactly the declared types.
    pub arguments: Vec<Expression>,
}

impl Solve {
    /// The call, with the type of its result.
    pub fn giving(self, ty: Type, span: Span) -> Expression {
        Expression { kind: ExpressionKind::Solve(Box::new(self)), ty, span }
    }
}

/// A numerical method, and the operands that it takes.
#[derive(Clone, Copy)]
pub enum Solver {
    /// The initial state, the initial time and the times.
    Ode {
        /// Whether a solver for stiff systems was asked for.
        stiff: bool,
    },
    /// Those of an ODE, and the state's initial derivative.
    Dae,
    /// The guess.
    Root,
    /// The limits.
    Integral(Rule),
}
