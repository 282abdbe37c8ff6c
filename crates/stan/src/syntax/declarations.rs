//! Parses types and the declarations of variables.

use mcmc_compile::source::Problem;
use mcmc_model::constraint::Structure;
use mcmc_model::types::Type;

use super::ast::{Constraint, Declarator, Expression, SizedType, StatementKind};
use super::parser::{Parsed, Parser};

const MAX_DIMENSIONS: usize = 32;
const OLD_ARRAYS: &str = "array brackets after the name or type";

/// A constrained type's values, and how many sizes it is declared with, at least and at most.
fn structure(word: &str) -> Option<(Structure, Type, [usize; 2])> {
    let vector = |structure| Some((structure, Type::Vector, [1, 1]));
    let matrix = |structure, sizes| Some((structure, Type::Matrix, sizes));
    match word {
        "ordered" => vector(Structure::Ordered),
        "positive_ordered" => vector(Structure::PositiveOrdered),
        "simplex" => vector(Structure::Simplex),
        "unit_vector" => vector(Structure::UnitVector),
        "sum_to_zero_vector" => vector(Structure::SumToZeroVector),
        "sum_to_zero_matrix" => matrix(Structure::SumToZeroMatrix, [2, 2]),
        "row_stochastic_matrix" => matrix(Structure::RowStochasticMatrix, [2, 2]),
        "column_stochastic_matrix" => matrix(Structure::ColumnStochasticMatrix, [2, 2]),
        "cholesky_factor_corr" => matrix(Structure::CholeskyFactorCorr, [1, 1]),
        "cholesky_factor_cov" => matrix(Structure::CholeskyFactorCov, [1, 2]),
        "corr_matrix" => matrix(Structure::CorrMatrix, [1, 1]),
        "cov_matrix" => matrix(Structure::CovMatrix, [1, 1]),
        _ => None,
    }
}

pub(super) fn is_type_keyword(word: &str) -> bool {
    matches!(word, "array" | "tuple")
        || Type::from_keyword(word).is_some()
        || structure(word).is_some()
}

impl<'a> Parser<'a, '_> {
    pub fn declaration(&mut self) -> Parsed<StatementKind<'a>> {
        let sized = self.sized_type()?;
        let mut declarators = vec![self.declarator()?];
        while self.eat(",") {
            declarators.push(self.declarator()?);
        }
        Ok(StatementKind::Declare(sized, declarators))
    }

    fn declarator(&mut self) -> Parsed<Declarator<'a>> {
        let name = self.new_name()?;
        let mut sizes = Vec::new();
        if self.at("[") {
            sizes = self.sizes([1, MAX_DIMENSIONS], "an array")?;
            self.old_syntax.record(name.span.to(self.previous()), OLD_ARRAYS);
        }
        let assigned = self.eat("=") || self.eat_arrow();
        Ok(Declarator { name, sizes, value: assigned.then(|| self.expression()).transpose()? })
    }

    fn sized_type(&mut self) -> Parsed<SizedType<'a>> {
        if self.eat("array") {
            let sizes = self.sizes([1, MAX_DIMENSIONS], "an array")?;
            return Ok(SizedType::Array(sizes, Box::new(self.sized_element()?)));
        }
        self.sized_element()
    }

    fn sized_element(&mut self) -> Parsed<SizedType<'a>> {
        if self.eat("tuple") {
            return Ok(SizedType::Tuple(self.tuple_members(Self::sized_type)?));
        }
        let word = self.peek().text;
        let (constraint, ty, counts) = match structure(word) {
            Some((structure, ty, counts)) => {
                self.advance();
                (Constraint::Structure(structure), ty, counts)
            }
            None => {
                let ty = self.basic_type()?;
                (self.constraint()?, ty.clone(), [ty.rank(); 2])
            }
        };
        let sizes = if ty.rank() == 0 { Vec::new() } else { self.sizes(counts, word)? };
        Ok(SizedType::Element { ty, sizes, constraint: Box::new(constraint) })
    }

    fn basic_type(&mut self) -> Parsed<Type> {
        let token = self.peek();
        let Some(ty) = Type::from_keyword(token.text) else {
            let expected = "`int`, `real`, `complex`, `vector`, `row_vector`, `matrix` or `tuple`";
            return Err(self.unexpected(expected));
        };
        self.advance();
        Ok(ty)
    }

    fn tuple_members<T>(&mut self, member: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        // A member is up to `MAX_DIMENSIONS` levels of array deeper than its tuple.
        self.nested(MAX_DIMENSIONS, |parser| {
            let first = member(parser)?;
            parser.expect(",")?;
            Ok(std::iter::once(first).chain(parser.optional_list(")", member)?).collect())
        })
    }

    fn sizes(&mut self, [least, most]: [usize; 2], of: &str) -> Parsed<Vec<Expression<'a>>> {
        let start = self.peek().span;
        if !self.eat("[") {
            return Err(self.unexpected(&format!("the size of {of} in brackets")));
        }
        let sizes = self.list("]", Self::expression)?;
        if (least..=most).contains(&sizes.len()) {
            return Ok(sizes);
        }
        let count = if least == most { least.to_string() } else { format!("{least} to {most}") };
        let message = format!("the number of sizes of {of} is {count}, not {}", sizes.len());
        Err(Problem::new(start.to(self.previous()), message))
    }

    fn constraint(&mut self) -> Parsed<Constraint<'a>> {
        if !self.eat("<") {
            return Ok(Constraint::None);
        }
        match self.peek().text {
            "lower" | "upper" => self.named_pair(["lower", "upper"]).map(Constraint::Bounds),
            "offset" | "multiplier" => {
                self.named_pair(["offset", "multiplier"]).map(Constraint::Affine)
            }
            _ => Err(self.unexpected("`lower`, `upper`, `offset` or `multiplier`")),
        }
    }

    /// One or both of `keys[0]=...` and `keys[1]=...`, in either order, and then `>`.
    fn named_pair(&mut self, keys: [&str; 2]) -> Parsed<[Option<Expression<'a>>; 2]> {
        let mut values = [None, None];
        let first = usize::from(self.at(keys[1]));
        for which in [first, 1 - first] {
            if which == first || self.eat(",") {
                self.expect(keys[which])?;
                self.expect("=")?;
                values[which] = Some(self.arithmetic()?);
            }
        }
        self.expect(">")?;
        Ok(values)
    }

    /// The type of a function's argument or result.
    pub fn unsized_type(&mut self) -> Parsed<Type> {
        let start = self.peek().span;
        let mut dimensions = if self.eat("array") { self.dimensions()? } else { 0 };
        let element = if self.eat("tuple") {
            Type::Tuple(self.tuple_members(Self::unsized_type)?.into())
        } else {
            self.basic_type()?
        };
        if dimensions == 0 && self.at("[") {
            dimensions = self.dimensions()?;
            self.old_syntax.record(start.to(self.previous()), OLD_ARRAYS);
        }
        Ok(element.array(dimensions))
    }

    /// The number of dimensions in `[,,]`.
    fn dimensions(&mut self) -> Parsed<usize> {
        self.expect("[")?;
        let mut dimensions = 1;
        while dimensions < MAX_DIMENSIONS && self.eat(",") {
            dimensions += 1;
        }
        let help = format!(
            "a function's types have no sizes, and an array has at most {MAX_DIMENSIONS} dimensions"
        );
        self.expect("]").map_err(|problem| problem.with_help(help))?;
        Ok(dimensions)
    }
}
