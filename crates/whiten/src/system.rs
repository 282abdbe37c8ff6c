//! The precision and the mean of the block's normal, as sums of *slots*: a number times a factor.
//!
//! Rows that share their factors share slots, so the work at each gradient does not grow with the
//! data. The factors are found once, and the numbers whenever something has been learnt.

use mcmc_graph::Expr;
use rustc_hash::FxHashMap;

use crate::forms::{Entry, Products};
use crate::learning::{Lesson, Questions};
use crate::policy;
use crate::rows::{Rows, Term};
use crate::sparse::{Factor, Number, Pattern};
use crate::ties::{Structure, Ties};

/// What a slot adds to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Precision(u32, u32),
    /// The precision times the mean.
    Pull(u32),
    /// The weight of a wide row, and its coefficient for a state.
    Weight(u32),
    Coefficient(u32, u32),
}

/// What one row adds to one slot.
struct Share {
    target: Target,
    factors: [Expr; 3],
    number: f64,
    is_learnt: bool,
}

pub struct Slot {
    place: usize,
    pub factor: Expr,
    pub is_learnt: bool,
}

pub struct System {
    pub ties: Ties,
    pub pattern: Pattern,
    pub slots: Vec<Slot>,
    /// The slot of each share, in the order in which they come.
    destinations: Vec<u32>,
    wide_rows: usize,
    is_indefinite: bool,
}

/// Visits all shares, always in the same order. Without a lesson their numbers mean nothing.
fn shares(
    rows: &Rows,
    ties: &Ties,
    (questions, lesson): (&Questions, Option<&Lesson>),
    mut visit: impl FnMut(Share),
) {
    let (mut grouped, mut wide) = (Vec::new(), 0);
    for row in rows.iter() {
        let (weight, [curvature, slope], is_learnt) = match row.term {
            Term::Normal { number, factor } => (factor, [number, 0.0], false),
            Term::Learnt(at) => (Expr::ONE, lesson.map_or([0.0; 2], |x| x.quadratic(at)), true),
        };
        let mut add = |target, factors, number, is_learnt| {
            visit(Share { target, factors, number, is_learnt });
        };
        let is_wide = ties.is_wide(&row);
        if is_wide {
            add(Target::Weight(wide), [weight, Expr::ONE, Expr::ONE], curvature, is_learnt);
            for &Entry { state, factor, number } in row.entries {
                add(
                    Target::Coefficient(wide, state),
                    [factor, Expr::ONE, Expr::ONE],
                    number,
                    false,
                );
            }
            wide += 1;
        }
        ties.group(rows, &row, &mut grouped);
        let is_cut = grouped.first().map(|x| x.0) != grouped.last().map(|x| x.0);
        // Neighbours in a prior draw together as its scale shrinks, so their deviations from the
        // parameter's level are taken as known in units of that scale.
        let unit = questions.unit(weight).filter(|_| is_cut && !row.has_data());
        let typical = |members: &[(usize, Entry)]| {
            let Some(lesson) = lesson.filter(|_| is_cut) else { return [0.0; 2] };
            members.iter().fold([0.0; 2], |[whole, deviation], (_, entry)| {
                let [value, level] = lesson.typical(questions, entry);
                let shrinks = unit.is_some() && ties.is_single(rows.parameter(entry));
                let apart = if shrinks { value - level } else { 0.0 };
                [whole + entry.number * (value - apart), deviation + entry.number * apart]
            })
        };
        let all = typical(&grouped);
        for group in grouped.chunk_by(|a, b| a.0 == b.0) {
            let own = typical(group);
            for (count, (_, a)) in group.iter().enumerate() {
                for (other, (_, b)) in group[..=count].iter().enumerate().filter(|_| !is_wide) {
                    let target = Target::Precision(a.state.max(b.state), a.state.min(b.state));
                    let times = if a.state == b.state && other != count { 2.0 } else { 1.0 };
                    let number = times * curvature * a.number * b.number;
                    add(target, [weight, a.factor, b.factor], number, is_learnt);
                }
                let (pull, force) = (Target::Pull(a.state), -curvature * a.number);
                for offset in row.offsets {
                    add(pull, [weight, a.factor, offset.factor], force * offset.number, is_learnt);
                }
                if is_learnt || is_cut {
                    let number = slope * a.number + force * (all[0] - own[0]);
                    add(pull, [weight, a.factor, Expr::ONE], number, true);
                }
                if let Some(unit) = unit {
                    let root = lesson.map_or(0.0, |x| x.factor(questions, weight).abs().sqrt());
                    add(pull, [unit, a.factor, Expr::ONE], force * (all[1] - own[1]) * root, true);
                }
            }
        }
    }
}

impl System {
    pub fn new(rows: &Rows, Structure { ties, pattern }: Structure, questions: &Questions) -> Self {
        let (size, matrix) = (pattern.size(), pattern.size() + pattern.entries());
        let place = |target| match target {
            Target::Precision(a, b) => pattern.place(a, b),
            Target::Pull(state) => matrix + pattern.turn(state),
            Target::Weight(row) => matrix + size + row as usize * (size + 1),
            Target::Coefficient(row, state) => {
                matrix + size + row as usize * (size + 1) + 1 + pattern.turn(state)
            }
        };
        let (mut slots, mut destinations) = (Vec::<Slot>::new(), Vec::new());
        let (mut products, mut known) = (Products::default(), FxHashMap::default());
        shares(rows, &ties, (questions, None), |Share { target, factors, is_learnt, .. }| {
            let pair = products.of(factors[1], factors[2]);
            let factor = products.of(factors[0], pair);
            let slot = *known.entry((target, factor)).or_insert_with(|| {
                slots.push(Slot { place: place(target), factor, is_learnt });
                slots.len() as u32 - 1
            });
            slots[slot as usize].is_learnt |= is_learnt;
            destinations.push(slot);
        });
        let wide_rows = rows.iter().filter(|row| ties.is_wide(row)).count();
        Self { ties, pattern, slots, destinations, wide_rows, is_indefinite: rows.is_indefinite }
    }

    /// The number of each slot. Those that are learnt need a lesson.
    pub fn numbers(&self, rows: &Rows, questions: &Questions, lesson: Option<&Lesson>) -> Vec<f64> {
        let (mut numbers, mut destinations) =
            (vec![0.0; self.slots.len()], self.destinations.iter());
        shares(rows, &self.ties, (questions, lesson), |share| {
            numbers[*destinations.next().expect("shares come as before") as usize] += share.number;
        });
        numbers
    }

    /// The factor and the pull, given each slot's number and factor.
    pub fn solve<C: Number>(&self, slots: impl Iterator<Item = (C, C)>) -> (Factor<C>, Vec<C>) {
        let (size, matrix) = (self.pattern.size(), self.pattern.size() + self.pattern.entries());
        let mut terms: Vec<_> = self.slots.iter().map(|slot| slot.place).zip(slots).collect();
        terms.sort_by_key(|term| term.0);
        let mut sums = vec![C::ZERO; matrix + size + self.wide_rows * (size + 1)];
        for terms in terms.chunk_by(|a, b| a.0 == b.0) {
            sums[terms[0].0] = C::ZERO.plus(terms.iter().map(|term| term.1));
        }
        let ridge = if self.wide_rows > 0 { policy::WIDE_RIDGE } else { policy::RIDGE };
        let mut factor = Factor::new(&self.pattern, &sums[..matrix], ridge, self.is_indefinite);
        for row in sums[matrix + size..].chunks_exact(size + 1) {
            factor.update(&self.pattern, row[0], row[1..].to_vec());
        }
        (factor, sums[matrix..matrix + size].to_vec())
    }
}
