//! Indices, which may be ranges, vectors, or unknown.

use mcmc_graph::Expr;
use mcmc_model::context::{Halt, check_size};
use mcmc_model::span::{Span, Stop};

use super::{Evaluated, Evaluator, Memory, Operand, Reading, Stall, invalid};
use crate::library::Array;
use crate::syntax::{Expression, ExpressionKind, Reference};
use crate::table::{Element, describe};

/// JAGS takes a number for a whole one if it is as near as this.
const ROUNDING: f64 = 1.5e-8;

/// The indices along one dimension, or the values of a counter.
pub enum Selector {
    One(Expr),
    /// The first, and how many there are.
    Range(i32, usize),
    List(Vec<Expr>),
}

impl Selector {
    pub fn len(&self) -> usize {
        match self {
            Selector::One(_) => 1,
            Selector::Range(_, count) => *count,
            Selector::List(list) => list.len(),
        }
    }

    pub fn get(&self, at: usize) -> Expr {
        match self {
            Selector::One(index) => *index,
            Selector::Range(first, _) => (f64::from(*first) + at as f64).into(),
            Selector::List(list) => list[at],
        }
    }
}

/// The value of something that shapes the model, such as "the end of a range".
pub fn whole_number(x: Expr, role: &str, span: Span) -> Result<i32, Box<Stop>> {
    let Some(x) = x.as_constant() else {
        return invalid(span, format!("{role} must follow from the data, and not from unknowns"));
    };
    nearest_integer(x).map_or_else(
        || invalid(span, format!("{role} must be a 32-bit whole number, but is {}", Expr::from(x))),
        Ok,
    )
}

#[inline]
fn nearest_integer(x: f64) -> Option<i32> {
    let nearest = (x + 0.5f64.copysign(x)) as i32;
    ((x - f64::from(nearest)).abs() <= ROUNDING).then_some(nearest)
}

/// What a reference selects.
struct Selection<'a> {
    reference: &'a Reference,
    dims: Vec<usize>,
    selectors: Vec<Selector>,
}

impl Selection<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.selectors.iter().map(Selector::len).collect()
    }

    /// The indices of the element with this number, the first fastest.
    fn indices(&self, mut number: usize, indices: &mut Vec<Expr>) {
        indices.clear();
        for selector in &self.selectors {
            indices.push(selector.get(number % selector.len()));
            number /= selector.len();
        }
    }
}

impl<M: Memory> Evaluator<'_, M> {
    /// As in JAGS, a range that runs backwards is empty.
    pub(super) fn range(&mut self, ends: &[Expression; 2]) -> Evaluated<Selector> {
        const ROLE: &str = "the end of a range";
        let first = whole_number(self.scalar(&ends[0], ROLE)?, ROLE, ends[0].span)?;
        let last = whole_number(self.scalar(&ends[1], ROLE)?, ROLE, ends[1].span)?;
        Ok(Selector::Range(first, (i64::from(last) - i64::from(first) + 1).max(0) as usize))
    }

    pub fn selector(&mut self, index: &Expression) -> Evaluated<Selector> {
        if let ExpressionKind::Range(ends) = &index.kind {
            return self.range(ends);
        }
        Ok(match self.evaluate(index)? {
            Operand::Scalar(x) => Selector::One(x),
            Operand::Array(array) => Selector::List(array.elements),
        })
    }

    fn select<'r>(&mut self, reference: &'r Reference) -> Evaluated<Selection<'r>> {
        let Reference { variable, indices, span } = reference;
        let mut dims = self.memory.dims(*variable, *span)?.to_vec();
        if !indices.is_empty() && indices.len() != dims.len() {
            // R does not tell a number from an array of one.
            if dims.iter().any(|&size| size != 1) {
                let (name, found) = (&self.tree.names[*variable], describe(&dims));
                let noun = if dims.len() == 1 { "index" } else { "indices" };
                let message = format!("`{name}` is {found}, so it takes {} {noun}", dims.len());
                return invalid(*span, message);
            }
            dims = vec![1; indices.len()];
        }
        let selector = |(at, &size): (usize, &usize)| match indices.get(at) {
            Some(Some(index)) => self.selector(index),
            _ => Ok(Selector::Range(1, size)),
        };
        let selectors = dims.iter().enumerate().map(selector).collect::<Evaluated<_>>()?;
        Ok(Selection { reference, dims, selectors })
    }

    pub(super) fn dims_of(&mut self, reference: &Reference) -> Evaluated<Vec<usize>> {
        let mut dims = self.select(reference)?.lengths();
        dims.retain(|&size| size != 1 || reference.indices.is_empty());
        Ok(dims)
    }

    /// The number of elements, which counts as work.
    fn count(&mut self, selection: &Selection) -> Evaluated<usize> {
        let (span, mut count) = (selection.reference.span, 1);
        for (dimension, selector) in selection.selectors.iter().enumerate() {
            // A range far beyond the variable is a wrong index, and no large value.
            if let Selector::Range(_, length @ 1..) = selector {
                self.place(selection, dimension, selector.get(length - 1))?;
            }
            count = check_size(&[count, selector.len()]).map_err(|halt| halt.at(span))?;
        }
        self.spend(count, span)?;
        Ok(count)
    }

    /// Appends the offsets of the elements on the left of a relation, and returns their sizes.
    pub fn locate(&mut self, target: &Reference, offsets: &mut Vec<u32>) -> Evaluated<Vec<usize>> {
        let (selection, mut indices) = (self.select(target)?, Vec::new());
        for number in 0..self.count(&selection)? {
            selection.indices(number, &mut indices);
            let mut offset = 0;
            for (dimension, &index) in indices.iter().enumerate().rev() {
                whole_number(index, "an index on the left", target.span)?;
                offset = offset * selection.dims[dimension]
                    + self.place(&selection, dimension, index)?;
            }
            offsets.push(offset as u32);
        }
        Ok(selection.lengths())
    }

    /// The place, from 0, of a constant index.
    fn place(&self, selection: &Selection, dimension: usize, index: Expr) -> Evaluated<usize> {
        let size = selection.dims[dimension];
        if let Some(index @ 1..) = index.as_constant().and_then(nearest_integer)
            && index as usize <= size
        {
            return Ok(index as usize - 1);
        }
        let Reference { variable, span, .. } = *selection.reference;
        let which = match selection.dims.len() {
            1 => "the index".into(),
            _ => format!("index {}", dimension + 1),
        };
        let name = &self.tree.names[variable];
        let message =
            format!("{which} of `{name}` is {index}, but must be a whole number from 1 to {size}");
        Err(Halt::Reject(message).at(span).into())
    }

    pub(super) fn read(&mut self, reference: &Reference) -> Evaluated<Operand> {
        if let Some(offset) = self.plain_offset(reference)? {
            let element = Element { variable: reference.variable, offset };
            return match self.memory.read(element) {
                Reading::Value(x) => Ok(Operand::Scalar(x)),
                Reading::Later => Err(Stall::Waits),
                Reading::Undefined => Err(self.memory.undefined(element, reference.span).into()),
            };
        }
        let (selection, mut indices, mut waits) = (self.select(reference)?, Vec::new(), false);
        let count = self.count(&selection)?;
        let mut elements = Vec::with_capacity(count);
        // All that is lacking is noted at once, so that a long slice is not read over and over.
        for number in 0..count {
            selection.indices(number, &mut indices);
            match self.choose(&selection, &indices, (0, 0, 1), &mut waits)? {
                Ok(x) => elements.push(x),
                Err(element) => return Err(self.memory.undefined(element, reference.span).into()),
            }
        }
        let mut dims = selection.lengths();
        dims.retain(|&size| size != 1);
        if waits { Err(Stall::Waits) } else { Ok(Array::new(dims, elements).into()) }
    }

    /// The quick way to the element of most references, whose indices are counters or numbers.
    #[inline]
    fn plain_offset(&mut self, reference: &Reference) -> Evaluated<Option<usize>> {
        let dims = self.memory.dims(reference.variable, reference.span)?;
        if dims.len() != reference.indices.len() {
            return Ok(None);
        }
        let mut offset = 0;
        for (index, &size) in reference.indices.iter().zip(dims).rev() {
            let index = match index.as_ref().map(|index| &index.kind) {
                Some(&ExpressionKind::Counter(depth)) => self.counters[depth],
                Some(&ExpressionKind::Number(x)) => nearest_integer(x).unwrap_or(0),
                _ => 0,
            };
            if index < 1 || index as usize > size {
                return Ok(None);
            }
            offset = offset * size + index as usize - 1;
        }
        Ok(Some(offset))
    }

    /// The value at `indices` from a dimension on, or else an undefined element among those that
    /// they name. An unknown index picks among all that it may name, and one defined will do.
    fn choose(
        &mut self,
        selection: &Selection,
        indices: &[Expr],
        (dimension, offset, stride): (usize, usize, usize),
        waits: &mut bool,
    ) -> Evaluated<Result<Expr, Element>> {
        let Some(&index) = indices.get(dimension) else {
            let element = Element { variable: selection.reference.variable, offset };
            return Ok(match self.memory.read(element) {
                Reading::Value(x) => Ok(x),
                Reading::Undefined => Err(element),
                Reading::Later => {
                    *waits = true;
                    Ok(Expr::NAN)
                }
            });
        };
        let size = selection.dims[dimension];
        let next = |place: usize| (dimension + 1, offset + place * stride, stride * size);
        if index.is_constant() || size == 0 {
            let place = self.place(selection, dimension, index)?;
            return self.choose(selection, indices, next(place), waits);
        }
        let places = self.possible_places(index, size);
        self.spend(places.len(), selection.reference.span)?;
        let (mut options, mut gaps) = (Vec::with_capacity(places.len()), Vec::new());
        for place in places.clone() {
            let option = self.choose(selection, indices, next(place), waits)?;
            gaps.extend(option.err());
            options.push(option.unwrap_or(Expr::NAN));
        }
        if gaps.len() == options.len() {
            return Ok(Err(gaps[0]));
        }
        Ok(Ok((index - places.start as f64).pick(&options)))
    }

    /// The places that an unknown index may name. The lanes in which it names none are rejected.
    fn possible_places(&mut self, index: Expr, size: usize) -> std::ops::Range<usize> {
        let end = size as f64;
        let (least, most) = self.context.range(index).unwrap_or((0.0, end + 1.0));
        if least < 1.0 || most > end {
            self.context.record_condition(index.ge(1.0).and(index.le(end)));
        }
        least.clamp(1.0, end) as usize - 1..most.max(least).clamp(1.0, end) as usize
    }
}
