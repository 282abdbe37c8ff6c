//! Square roots of the inverses of sparse precision matrices, on numbers or on expressions.

use std::ops::{Add, Mul, Neg};

use mcmc_graph::Expr;
use mcmc_numerics::lanes::Lanes;
use serde::{Deserialize, Serialize};

use crate::policy;

/// Lists of numbers, one after another.
#[derive(Default)]
struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    /// From the list that each item goes to. Items keep their order.
    fn gather(count: usize, items: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        items.clone().for_each(|(list, _)| starts[list as usize + 1] += 1);
        (0..count).for_each(|list| starts[list + 1] += starts[list]);
        let (mut next, mut sorted) = (starts.clone(), vec![0; starts[count]]);
        for (list, item) in items {
            sorted[next[list as usize]] = item;
            next[list as usize] += 1;
        }
        Self { starts, items: sorted }
    }

    #[inline(always)]
    fn span(&self, list: usize) -> std::ops::Range<usize> {
        self.starts[list]..self.starts[list + 1]
    }

    #[inline(always)]
    fn of(&self, list: usize) -> &[u32] {
        &self.items[self.span(list)]
    }
}

/// Where the triangular factor has entries, in an order of elimination that keeps them few.
pub struct Pattern {
    /// The turn of each state.
    turns: Vec<u32>,
    /// The earlier turns that each row has entries for, in order.
    rows: Lists,
    /// The later turns of each column, and the places of those entries among the rows'.
    columns: Lists,
    places: Vec<u32>,
}

impl Pattern {
    /// For a matrix with entries at these sorted `pairs` of a state and an earlier one, unless the
    /// factor has more than `most`.
    pub fn new(size: usize, pairs: &[[u32; 2]], most: usize) -> Option<Self> {
        if pairs.len() > most {
            return None;
        }
        let lower = Lists::gather(size, pairs.iter().map(|&[a, b]| (a, b)));
        let turns = minimum_degree(&lower)?;
        let turned = pairs.iter().map(|pair| pair.map(|state| turns[state as usize]));
        let given = Lists::gather(size, turned.map(|[a, b]| (a.max(b), a.min(b))));

        // A row has entries on the paths from its given ones up the elimination tree.
        let (mut parents, mut seen) = (vec![u32::MAX; size], vec![u32::MAX; size]);
        let mut rows = Lists { starts: vec![0], items: Vec::new() };
        for row in 0..size as u32 {
            seen[row as usize] = row;
            for &start in given.of(row as usize) {
                let mut column = start as usize;
                while seen[column] != row {
                    rows.items.push(column as u32);
                    (seen[column], parents[column]) = (row, parents[column].min(row));
                    column = parents[column] as usize;
                }
            }
            rows.items[rows.starts[row as usize]..].sort_unstable();
            rows.starts.push(rows.items.len());
            if rows.items.len() > most {
                return None;
            }
        }
        let entries = (0..size).flat_map(|row| rows.of(row).iter().map(move |&x| (x, row as u32)));
        let columns = Lists::gather(size, entries);
        let places = Lists::gather(size, rows.items.iter().copied().zip(0..u32::MAX)).items;
        Some(Self { turns, rows, columns, places })
    }

    /// The number of states.
    pub fn size(&self) -> usize {
        self.turns.len()
    }

    /// Those below the diagonal.
    pub fn entries(&self) -> usize {
        self.rows.items.len()
    }

    /// The products that a factorisation takes.
    pub fn products(&self) -> usize {
        (0..self.size()).map(|column| self.columns.of(column).len().pow(2) / 2).sum()
    }

    /// The vector operations of a factorisation on lanes with so many sides, and its derivative.
    pub fn cost(&self, sides: usize) -> usize {
        let [product, entry, state] = policy::ELIMINATION_COST;
        product * self.products() + (1 + sides) * (entry * self.entries() + state * self.size())
    }

    /// The later turns that a column has entries for, in order.
    pub fn column(&self, turn: usize) -> &[u32] {
        self.columns.of(turn)
    }

    /// Where a state stands in vectors.
    #[inline]
    pub fn turn(&self, state: u32) -> usize {
        self.turns[state as usize] as usize
    }

    /// Where the entry for two states stands in a matrix: the diagonal first, then row by row.
    pub fn place(&self, a: u32, b: u32) -> usize {
        let (row, column) = (self.turn(a).max(self.turn(b)), self.turn(a).min(self.turn(b)));
        let before = self.rows.of(row).partition_point(|&x| (x as usize) < column);
        if a == b { row } else { self.size() + self.rows.starts[row] + before }
    }
}

/// The turn of each state under the approximate minimum degree ordering.
fn minimum_degree(lower: &Lists) -> Option<Vec<u32>> {
    let size = lower.starts.len() - 1;
    // The library wants the diagonal to be present.
    let starts: Vec<usize> = lower.starts.iter().enumerate().map(|(row, at)| at + row).collect();
    let with_diagonal = |row: usize| lower.of(row).iter().map(|&x| x as usize).chain([row]);
    let items: Vec<usize> = (0..size).flat_map(with_diagonal).collect();
    let (_, turns, _) = amd::order(size, &starts, &items, &amd::Control::default()).ok()?;
    Some(turns.into_iter().map(|turn| turn as u32).collect())
}

/// What a factor with entries of type `C` acts on.
pub trait Element<C>: Copy {
    const ZERO: Self;

    /// This plus the sum of the products.
    fn plus(self, pairs: impl Iterator<Item = (C, Self)>) -> Self;

    fn times(self, factor: C) -> Self;
}

/// What a factor's entries are.
pub trait Number:
    Element<Self> + From<f64> + Add<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    fn sqrt(self) -> Self;
    fn recip(self) -> Self;
    fn abs(self) -> Self;
}

macro_rules! numbers {
    ($($Type:ty),*) => {$(
        impl Number for $Type {
            fn sqrt(self) -> Self { self.sqrt() }
            fn recip(self) -> Self { self.recip() }
            fn abs(self) -> Self { self.abs() }
        }
    )*};
}

numbers!(f64, Expr);

impl Element<f64> for f64 {
    const ZERO: Self = 0.0;

    fn plus(self, pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
        pairs.fold(self, |sum, (a, b)| sum + a * b)
    }

    fn times(self, factor: f64) -> f64 {
        self * factor
    }
}

impl Element<Expr> for Expr {
    const ZERO: Self = Expr::ZERO;

    fn plus(self, pairs: impl Iterator<Item = (Expr, Expr)>) -> Expr {
        let mut pairs = pairs.peekable();
        if pairs.peek().is_none() { self } else { Expr::offset_dot(self, pairs) }
    }

    fn times(self, factor: Expr) -> Expr {
        Expr::dot([(factor, self)])
    }
}

impl Element<f64> for Lanes {
    const ZERO: Self = Lanes::ZERO;

    #[inline(always)]
    fn plus(mut self, pairs: impl Iterator<Item = (f64, Lanes)>) -> Lanes {
        for (factor, term) in pairs {
            self.0.iter_mut().zip(term.0).for_each(|(sum, term)| *sum += factor * term);
        }
        self
    }

    #[inline(always)]
    fn times(self, factor: f64) -> Lanes {
        Lanes(self.0.map(|value| value * factor))
    }
}

/// `I + shrink v vᵀ`, whose inverse is `I + stretch v vᵀ`.
#[derive(Serialize, Deserialize)]
pub struct Update<C> {
    pub direction: Vec<C>,
    pub shrink: C,
    pub stretch: C,
    pub determinant: C,
}

impl<C: Number> Update<C> {
    /// The root of the inverse of `I + weight v vᵀ`, for a `v` of this squared `length`.
    pub fn new(weight: C, length: C, direction: Vec<C>) -> Self {
        let (one, weight) = (C::from(1.0), weight.abs());
        let determinant = (one + weight * length).sqrt().recip();
        let stretch = weight * determinant * (one + determinant).recip();
        Self { direction, shrink: -(stretch * determinant), stretch, determinant }
    }
}

impl<C: Copy> Update<C> {
    #[inline(always)]
    fn apply<V: Element<C>>(&self, amount: C, x: &mut [V]) {
        let along =
            V::ZERO.plus(self.direction.iter().copied().zip(x.iter().copied())).times(amount);
        for (x, &v) in x.iter_mut().zip(&self.direction) {
            *x = x.plus([(v, along)].into_iter());
        }
    }
}

/// The `G` with `G Gᵀ = P⁻¹`, where `P` is `L D Lᵀ` plus a few outer products.
///
/// It is `L⁻ᵀ D^(-1/2)` times one update for each of those. Vectors are in the order of turns.
#[derive(Serialize, Deserialize)]
pub struct Factor<C> {
    /// The entries of `-L`, row by row.
    lower: Vec<C>,
    /// `D^(-1/2)`, and its inverse.
    scales: Vec<C>,
    roots: Vec<C>,
    updates: Vec<Update<C>>,
}

impl Factor<f64> {
    /// That of the map which it applies.
    pub(crate) fn log_determinant(&self) -> f64 {
        let of_updates = self.updates.iter().map(|update| update.determinant);
        self.scales.iter().copied().chain(of_updates).map(libm::log).sum()
    }
}

impl<C: Number> Factor<C> {
    /// Factorises a `matrix` that is laid out as [`Pattern::place`] says. Any scales give a valid
    /// change of variables, so one that `may_be_indefinite` gets those of its pivots' magnitudes.
    pub fn new(pattern: &Pattern, matrix: &[C], ridge: f64, may_be_indefinite: bool) -> Self {
        Self::with_scales(pattern, matrix, ridge, |pivot, _| {
            let root = if may_be_indefinite { pivot.abs() } else { pivot }.sqrt();
            [root.recip(), root]
        })
    }

    /// The same with a `rule` that turns a pivot and its entry on the diagonal into a scale and its
    /// inverse. A scale of zero leaves that state out.
    pub fn with_scales(
        pattern: &Pattern,
        matrix: &[C],
        ridge: f64,
        rule: impl Fn(C, C) -> [C; 2],
    ) -> Self {
        let (size, rows) = (pattern.size(), &pattern.rows);
        let (diagonal, given) = matrix.split_at(size);
        let mut factor =
            Self { lower: Vec::new(), scales: Vec::new(), roots: Vec::new(), updates: Vec::new() };
        // The current row of `L D`, and `-1 / D`.
        let (mut scaled, mut reciprocals) = (vec![None; size], Vec::<C>::new());
        for (row, &entry) in diagonal.iter().enumerate() {
            let reduced = |value: C, other: usize, scaled: &[Option<C>], lower: &[C]| {
                let entries = rows.of(other).iter().zip(&lower[rows.span(other)]);
                value.plus(entries.filter_map(|(&column, &x)| Some((x, scaled[column as usize]?))))
            };
            for (&column, &value) in rows.of(row).iter().zip(&given[rows.span(row)]) {
                let value = reduced(value, column as usize, &scaled, &factor.lower);
                scaled[column as usize] = Some(value);
                factor.lower.push(value.times(reciprocals[column as usize]));
            }
            let is_alone = rows.of(row).is_empty();
            let entry = if is_alone { entry } else { entry.times(C::from(1.0 + ridge)) };
            let pivot = reduced(entry, row, &scaled, &factor.lower);
            let [scale, root] = rule(pivot, entry);
            rows.of(row).iter().for_each(|&column| scaled[column as usize] = None);
            reciprocals.push(-(scale * scale));
            factor.roots.push(root);
            factor.scales.push(scale);
        }
        factor
    }

    /// Adds `weight` times the outer product of `row` to the precision.
    pub fn update(&mut self, pattern: &Pattern, weight: C, mut row: Vec<C>) {
        self.apply_transposed(pattern, &mut row);
        let length = C::ZERO.plus(row.iter().map(|&v| (v, v)));
        self.updates.push(Update::new(weight, length, row));
    }

    #[inline(always)]
    fn row<V: Copy>(&self, pattern: &Pattern, at: usize, x: &[V]) -> impl Iterator<Item = (C, V)> {
        let entries = self.lower[pattern.rows.span(at)].iter().zip(pattern.rows.of(at));
        entries.map(|(&entry, &column)| (entry, x[column as usize]))
    }

    #[inline(always)]
    fn column<V: Copy>(
        &self,
        pattern: &Pattern,
        at: usize,
        x: &[V],
    ) -> impl Iterator<Item = (C, V)> {
        let entries = pattern.places[pattern.columns.span(at)].iter().zip(pattern.columns.of(at));
        entries.map(|(&place, &row)| (self.lower[place as usize], x[row as usize]))
    }

    /// `x = G x`
    #[inline(always)]
    pub fn apply<V: Element<C>>(&self, pattern: &Pattern, x: &mut [V]) {
        for update in self.updates.iter().rev() {
            update.apply(update.shrink, x);
        }
        for at in (0..x.len()).rev() {
            x[at] = x[at].times(self.scales[at]).plus(self.column(pattern, at, x));
        }
    }

    /// `x = Gᵀ x`
    #[inline(always)]
    pub fn apply_transposed<V: Element<C>>(&self, pattern: &Pattern, x: &mut [V]) {
        for at in 0..x.len() {
            x[at] = x[at].plus(self.row(pattern, at, x));
        }
        for (x, &scale) in x.iter_mut().zip(&self.scales) {
            *x = x.times(scale);
        }
        for update in &self.updates {
            update.apply(update.shrink, x);
        }
    }

    /// `x = G⁻¹ x`
    #[inline(always)]
    pub fn undo<V: Element<C>>(&self, pattern: &Pattern, x: &mut [V]) {
        for at in 0..x.len() {
            let later = self.column(pattern, at, x).map(|(entry, x)| (-entry, x));
            x[at] = x[at].plus(later).times(self.roots[at]);
        }
        for update in &self.updates {
            update.apply(update.stretch, x);
        }
    }

    /// `x = G⁻ᵀ x`
    #[inline(always)]
    pub fn undo_transposed<V: Element<C>>(&self, pattern: &Pattern, x: &mut [V]) {
        for update in self.updates.iter().rev() {
            update.apply(update.stretch, x);
        }
        for (x, &root) in x.iter_mut().zip(&self.roots) {
            *x = x.times(root);
        }
        for at in (0..x.len()).rev() {
            x[at] = x[at].plus(self.row(pattern, at, x).map(|(entry, x)| (-entry, x)));
        }
    }
}
