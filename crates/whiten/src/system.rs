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
use crate::sparse::{Factor, Pattern};
use crate::ties::{Structure, Ties};

/// What a slot adds to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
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
}

pub struct Slot {
    pub target: Target,
    pub factor: Expr,
}

pub struct System {
    pub ties: Ties,
    pub pattern: Pattern,
    pub slots: Vec<Slot>,
    /// The slot of each share, in the order in which they come.
    destinations: Vec<u32>,
    pub wide_rows: usize,
    /// Whether any number depends on a lesson.
    pub is_learnt: bool,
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
        let mut add = |target, factors, number| visit(Share { target, factors, number });
        let is_wide = ties.is_wide(&row);
        if is_wide {
            add(Target::Weight(wide), [weight, Expr::ONE, Expr::ONE], curvature);
            for &Entry { state, factor, number } in row.entries {
                add(Target::Coefficient(wide, state), [factor, Expr::ONE, Expr::ONE], number);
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
                    add(target, [weight, a.factor, b.factor], number);
                }
                let (pull, force) = (Target::Pull(a.state), -curvature * a.number);
                for offset in row.offsets {
                    add(pull, [weight, a.factor, offset.factor], force * offset.number);
                }
                if is_learnt || is_cut {
                    let number = slope * a.number + force * (all[0] - own[0]);
                    add(pull, [weight, a.factor, Expr::ONE], number);
                }
                if let Some(unit) = unit {
                    let root = lesson.map_or(0.0, |x| x.factor(questions, weight).abs().sqrt());
                    add(pull, [unit, a.factor, Expr::ONE], force * (all[1] - own[1]) * root);
                }
            }
        }
    }
}

impl System {
    pub fn new(rows: &Rows, Structure { ties, pattern }: Structure, questions: &Questions) -> Self {
        let (mut slots, mut destinations) = (Vec::<Slot>::new(), Vec::new());
        let (mut products, mut known) = (Products::default(), FxHashMap::default());
        shares(rows, &ties, (questions, None), |Share { target, factors, .. }| {
            let pair = products.of(factors[1], factors[2]);
            let factor = products.of(factors[0], pair);
            let slot = *known.entry((target, factor)).or_insert_with(|| {
                slots.push(Slot { target, factor });
                slots.len() as u32 - 1
            });
            destinations.push(slot);
        });
        let wide_rows = rows.iter().filter(|row| ties.is_wide(row)).count();
        let is_learnt = !(ties.is_whole() && rows.predictors.is_empty());
        Self {
            ties,
            pattern,
            slots,
            destinations,
            wide_rows,
            is_learnt,
            is_indefinite: rows.is_indefinite,
        }
    }

    /// The number of each slot.
    pub fn numbers(&self, rows: &Rows, questions: &Questions, lesson: &Lesson) -> Vec<f64> {
        let (mut numbers, mut destinations) =
            (vec![0.0; self.slots.len()], self.destinations.iter());
        shares(rows, &self.ties, (questions, Some(lesson)), |share| {
            numbers[*destinations.next().expect("shares come as before") as usize] += share.number;
        });
        numbers
    }

    /// The share that is added to each entry of the diagonal.
    pub fn ridge(&self) -> f64 {
        if self.wide_rows > 0 { policy::WIDE_RIDGE } else { policy::RIDGE }
    }

    /// The factor of the precision, given the value of each slot.
    pub fn factorise(&self, values: impl Iterator<Item = f64>) -> Factor<f64> {
        let pattern = &self.pattern;
        let mut matrix = vec![0.0; pattern.size() + pattern.entries()];
        let mut wide = vec![(0.0, vec![0.0; pattern.size()]); self.wide_rows];
        for (slot, value) in self.slots.iter().zip(values) {
            match slot.target {
                Target::Precision(a, b) => matrix[pattern.place(a, b)] += value,
                Target::Weight(row) => wide[row as usize].0 += value,
                Target::Coefficient(row, state) => {
                    wide[row as usize].1[pattern.turn(state)] += value
                }
                Target::Pull(_) => {}
            }
        }
        let mut factor = Factor::new(pattern, &matrix, self.ridge(), self.is_indefinite);
        wide.into_iter().for_each(|(weight, row)| factor.update(pattern, weight, row));
        factor
    }
}
