//! The syntax tree, which borrows its names from the source.

use mcmc_model::constraint::Structure;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

/// The blocks that hold variables and statements, in the order in which they must come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Block {
    Functions,
    Data,
    TransformedData,
    Parameters,
    TransformedParameters,
    Model,
    GeneratedQuantities,
}

impl Block {
    pub const ALL: [Block; 7] = [
        Block::Functions,
        Block::Data,
        Block::TransformedData,
        Block::Parameters,
        Block::TransformedParameters,
        Block::Model,
        Block::GeneratedQuantities,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Block::Functions => "functions",
            Block::Data => "data",
            Block::TransformedData => "transformed data",
            Block::Parameters => "parameters",
            Block::TransformedParameters => "transformed parameters",
            Block::Model => "model",
            Block::GeneratedQuantities => "generated quantities",
        }
    }
}

#[derive(Default)]
pub(crate) struct Program<'a> {
    pub functions: Vec<Function<'a>>,
    pub blocks: Vec<(Block, Vec<Statement<'a>>)>,
    /// Without any `jacobian +=`, a name that ends in `_jacobian` is ordinary, as it once was.
    pub increments_jacobian: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

pub(crate) struct Function<'a> {
    pub name: Name<'a>,
    /// `None` for `void`.
    pub result: Option<Type>,
    pub parameters: Vec<Parameter<'a>>,
    /// `None` in a forward declaration.
    pub body: Option<Statement<'a>>,
}

pub(crate) struct Parameter<'a> {
    pub name: Name<'a>,
    pub ty: Type,
    pub data_only: bool,
}

pub(crate) enum SizedType<'a> {
    Element { ty: Type, sizes: Vec<Expression<'a>>, constraint: Box<Constraint<'a>> },
    Array(Vec<Expression<'a>>, Box<SizedType<'a>>),
    Tuple(Vec<SizedType<'a>>),
}

pub(crate) enum Constraint<'a> {
    None,
    /// The lower and the upper bound.
    Bounds([Option<Expression<'a>>; 2]),
    /// The offset and the multiplier.
    Affine([Option<Expression<'a>>; 2]),
    Structure(Structure),
}

/// One variable of a declaration.
pub(crate) struct Declarator<'a> {
    pub name: Name<'a>,
    /// Array sizes in the old style, after the name.
    pub sizes: Vec<Expression<'a>>,
    pub value: Option<Expression<'a>>,
}

pub(crate) struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub span: Span,
}

pub(crate) enum StatementKind<'a> {
    Declare(SizedType<'a>, Vec<Declarator<'a>>),
    /// `target = value`, with the operator of a compound assignment.
    Assign {
        target: Expression<'a>,
        operator: Option<Operator>,
        value: Expression<'a>,
    },
    Increment(Expression<'a>),
    /// `outcome ~ distribution(...)`, with the outcome as the first argument.
    Tilde {
        call: Call<'a>,
        truncation: [Option<Expression<'a>>; 2],
    },
    Call(Call<'a>),
    If(Expression<'a>, Box<Statement<'a>>, Option<Box<Statement<'a>>>),
    For {
        variable: Name<'a>,
        lower: Expression<'a>,
        upper: Expression<'a>,
        body: Box<Statement<'a>>,
    },
    ForEach {
        variable: Name<'a>,
        container: Expression<'a>,
        body: Box<Statement<'a>>,
    },
    While(Expression<'a>, Box<Statement<'a>>),
    Block(Vec<Statement<'a>>),
    Break,
    Continue,
    Return(Option<Expression<'a>>),
    Print(Vec<Printable<'a>>),
    Reject(Vec<Printable<'a>>),
    FatalError(Vec<Printable<'a>>),
}

pub(crate) enum Printable<'a> {
    Text(&'a str),
    Value(Expression<'a>),
}

pub(crate) struct Expression<'a> {
    pub kind: Box<ExpressionKind<'a>>,
    pub span: Span,
    /// The length of the longest path to a leaf.
    pub height: usize,
}

pub(crate) enum ExpressionKind<'a> {
    Int(i32),
    Real(f64),
    Imaginary(f64),
    Variable(&'a str),
    Call(Call<'a>),
    Unary(Operator, Expression<'a>),
    Binary(Operator, [Expression<'a>; 2]),
    Conditional([Expression<'a>; 3]),
    Index(Expression<'a>, Vec<Index<'a>>),
    /// A member of a tuple, counted from 1.
    Member(Expression<'a>, usize),
    Array(Vec<Expression<'a>>),
    Row(Vec<Expression<'a>>),
    Tuple(Vec<Expression<'a>>),
}

pub(crate) struct Call<'a> {
    pub name: Name<'a>,
    pub arguments: Vec<Expression<'a>>,
    /// Whether `|` follows the first argument.
    pub has_bar: bool,
}

/// An operator and the library function that it calls.
#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub symbol: &'static str,
    pub function: &'static str,
}

pub(crate) enum Index<'a> {
    /// An int or an array of ints.
    Value(Expression<'a>),
    Range([Option<Expression<'a>>; 2]),
}

impl<'a> Expression<'a> {
    pub fn new(kind: ExpressionKind<'a>, span: Span) -> Expression<'a> {
        use ExpressionKind as Kind;
        let tallest = |all: &[Expression]| all.iter().map(|one| one.height).max().unwrap_or(0);
        let below = match &kind {
            Kind::Int(_) | Kind::Real(_) | Kind::Imaginary(_) | Kind::Variable(_) => 0,
            Kind::Call(call) => tallest(&call.arguments),
            Kind::Unary(_, operand) | Kind::Member(operand, _) => operand.height,
            Kind::Binary(_, operands) => tallest(operands),
            Kind::Conditional(operands) => tallest(operands),
            Kind::Array(items) | Kind::Row(items) | Kind::Tuple(items) => tallest(items),
            Kind::Index(base, indices) => {
                indices.iter().fold(base.height, |height, index| match index {
                    Index::Value(value) => height.max(value.height),
                    Index::Range(ends) => {
                        ends.iter().flatten().map(|end| end.height).fold(height, usize::max)
                    }
                })
            }
        };
        Expression { kind: Box::new(kind), span, height: below + 1 }
    }
}
