//! A log density as functions of rows, which are affine in the latent states.

use mcmc_graph::{Expr, Op, ancestors};
use rustc_hash::FxHashSet;

use crate::choice::Choice;
use crate::degrees::{Degree, Degrees, Part, Sum, place};
use crate::forms::{Entry, Forms, OFFSET, State};
use crate::policy;

/// What stands for the log density's dependence on a row.
#[derive(Clone, Copy)]
pub enum Term {
    /// Its own: `-number * factor * row² / 2`.
    Normal { number: f64, factor: Expr },
    /// The quadratic that is learnt for this predictor.
    Learnt(u32),
}

pub struct Row<'a> {
    pub term: Term,
    /// By state.
    pub entries: &'a [Entry],
    pub offsets: &'a [Entry],
}

impl Row<'_> {
    /// Whether it looks like an observation rather than a prior.
    pub fn has_data(&self) -> bool {
        matches!(self.term, Term::Learnt(_)) || self.offsets.iter().any(|x| x.factor.is_constant())
    }
}

/// States are numbered by their positions.
#[derive(Default)]
pub struct Rows {
    pub states: Vec<State>,
    /// Each latent coordinate in states.
    pub coordinates: Vec<Vec<Entry>>,
    /// See [`Forms::pivots`].
    pub pivots: Vec<(f64, Expr)>,
    /// The sum of the terms that are not normal.
    pub remainder: Expr,
    /// The affine nodes through which that depends on the block, and then the anchored states.
    pub predictors: Vec<Expr>,
    /// The slope of the remainder in each of the former.
    pub slopes: Vec<Expr>,
    /// Whether some normal terms are of unknown sign.
    pub is_indefinite: bool,
    terms: Vec<(Term, usize)>,
    entries: Vec<Entry>,
}

/// A log density, opened as far as it is a sum.
#[derive(Default)]
struct Terms {
    /// Products of two affine nodes.
    quadratic: Vec<(f64, Expr, [Expr; 2])>,
    others: Vec<Expr>,
    /// The affine operands within the others.
    arguments: Vec<Expr>,
    /// The free ones, and their weights.
    shapes: Vec<Expr>,
}

impl Terms {
    fn of(log_density: Expr, degrees: &Degrees) -> Self {
        let (mut terms, mut sum, mut operands) = (Self::default(), Sum::default(), Vec::new());
        let (mut weights, mut is_argument) = (degrees.table(None), degrees.table(false));
        weights[place(log_density)] = Some((1.0, Expr::ONE));
        for &node in degrees.nodes.iter().rev().filter(|&&node| degrees.of(node) != Degree::Free) {
            let (weight, is_inner) = (weights[place(node)], is_argument[place(node)]);
            let is_affine = degrees.of(node) == Degree::Affine;
            operands.clear();
            // What another term has as its argument is learnt with it, as both parts of `yη - eᶯ`.
            if let Some((number, factor)) = weight.filter(|_| !is_affine && !is_inner)
                && degrees.open(node, &mut sum)
            {
                for part in sum.parts.iter().filter(|x| degrees.of(x.operand) != Degree::Free) {
                    let more = (number * part.number, factor * part.factor);
                    let weight = &mut weights[place(part.operand)];
                    *weight = Some(weight.map_or(more, |before| added(before, more)));
                }
                for &[a, b] in &sum.products {
                    if degrees.of(a).max(degrees.of(b)) == Degree::Affine {
                        terms.quadratic.push((number, factor, [a, b]));
                    } else {
                        terms.others.push(number * (factor * (a * b)));
                        terms.shapes.push(factor);
                        operands.extend([a, b]);
                    }
                }
            } else if let Some((number, factor)) =
                weight.filter(|weight| weight.0 < 0.0 && !is_inner)
                && node.op() == Some(Op::Abs)
                && let [row] = node.operands()[..]
                && degrees.of(row) == Degree::Affine
            {
                // A Laplace term has no curvature to learn, and a width that follows its weight.
                let number = -policy::LAPLACE_PRECISION * number * number / 2.0;
                terms.quadratic.push((number, factor.square(), [row, row]));
            } else {
                terms.others.extend(weight.map(|(number, factor)| number * (factor * node)));
                terms.shapes.extend(weight.map(|weight| weight.1));
                if is_affine && is_inner {
                    terms.arguments.push(node);
                } else if !is_affine && (is_inner || weight.is_some()) {
                    node.open(&mut operands);
                }
            }
            for &operand in operands.iter().filter(|operand| !operand.is_constant()) {
                let is_new = !std::mem::replace(&mut is_argument[place(operand)], true);
                terms
                    .shapes
                    .extend((is_new && degrees.of(operand) == Degree::Free).then_some(operand));
            }
        }
        terms.quadratic.reverse();
        terms.arguments.reverse();
        terms
    }
}

fn added(a: (f64, Expr), b: (f64, Expr)) -> (f64, Expr) {
    if a.1 == b.1 { (a.0 + b.0, a.1) } else { (1.0, a.0 * a.1 + b.0 * b.1) }
}

/// The one part of `node` that is not free, if there is only one.
fn only_part(node: Expr, degrees: &Degrees, sum: &mut Sum) -> Option<Part> {
    degrees.open(node, sum).then_some(())?;
    let mut parts = sum.parts.iter().filter(|part| degrees.of(part.operand) != Degree::Free);
    parts.next().filter(|_| parts.next().is_none()).copied()
}

/// Which nodes depend on a parameter that shapes the terms, as a dispersion does.
fn shaping(shapes: &[Expr], degrees: &Degrees) -> Vec<bool> {
    let (mut is_shaping, mut operands) = (degrees.table(false), Vec::new());
    let inputs = ancestors(shapes).into_iter().filter(|node| node.as_input().is_some());
    inputs.for_each(|input| is_shaping[place(input)] = true);
    for &node in degrees.nodes.iter().filter(|&&node| degrees.of(node) == Degree::Free) {
        node.open(&mut operands);
        is_shaping[place(node)] |=
            operands.iter().filter_map(|x| x.index()).any(|at| is_shaping[at]);
    }
    is_shaping
}

/// The node that the quadratic for an `argument` is learnt in: a shifted multiple of it.
///
/// That is the innermost shared one, so that terms which reach one linear predictor in several ways,
/// as past two cut points, are learnt together. A shift by a shaping parameter is left out too,
/// since it does not move the peak: the negative binomial's `η - log φ` has it at one η for any φ.
fn predictor(argument: Expr, degrees: &Degrees, is_shaping: &[bool], sum: &mut Sum) -> Expr {
    let (mut best, mut node) = (argument, argument);
    for _ in 0..policy::MOST_SHIFTS {
        let Some(part) = only_part(node, degrees, sum).filter(|x| x.factor == Expr::ONE) else {
            break;
        };
        let mut shifts = sum.parts.iter().filter_map(|part| part.operand.index());
        // Rewrites see through a negation, so that cannot stand for an independent variable.
        let is_negation = best == node && node.op() == Some(Op::Neg);
        node = part.operand;
        if is_negation || degrees.is_shared(node) || shifts.any(|at| is_shaping[at]) {
            best = node;
        }
    }
    best
}

impl Rows {
    /// Gives up if the rows are far larger than the graph.
    pub fn new(log_density: Expr, choice: &Choice) -> Option<Self> {
        let mut is_latent = vec![false; choice.dim];
        choice.latent.iter().for_each(|one| is_latent[one.coordinates.clone()].fill(true));
        let degrees = Degrees::new(log_density, |input| is_latent.get(input) == Some(&true));
        let inputs: Vec<Expr> =
            (0..choice.dim).filter(|&i| is_latent[i]).map(Expr::input).collect();
        if inputs.iter().any(|&input| degrees.users(input) == 0) {
            return None;
        }
        let terms = Terms::of(log_density, &degrees);
        let mut forms = Forms::new(&degrees, choice)?;
        let mut rows = Self { remainder: Expr::sum(terms.others), ..Self::default() };
        let (mut form, mut sum) = (Vec::new(), Sum::default());

        for (mut number, mut factor, [mut a, b]) in terms.quadratic {
            if a != b {
                rows.add_product(-2.0 * number, factor, [a, b], &mut forms)?;
                continue;
            }
            rows.is_indefinite |= number > 0.0 || factor != Expr::ONE;
            // A scale of the whole row goes into its weight, where rows share it.
            while let Some(part) = only_part(a, &degrees, &mut sum)
                && sum.parts.len() == 1
                && !degrees.is_shared(a)
            {
                number *= part.number * part.number;
                (factor, a) = (factor * part.factor.square(), part.operand);
            }
            forms.expand(a, &mut form)?;
            rows.push(Term::Normal { number: -2.0 * number, factor }, &form);
        }

        let mut seen = FxHashSet::default();
        let is_shaping = shaping(&terms.shapes, &degrees);
        let arguments =
            terms.arguments.iter().map(|&x| predictor(x, &degrees, &is_shaping, &mut sum));
        let candidates: Vec<Expr> =
            arguments.chain(inputs.iter().copied()).filter(|&node| seen.insert(node)).collect();
        let slopes = mcmc_graph::gradient(rows.remainder, &candidates);
        for (node, slope) in candidates.into_iter().zip(slopes).filter(|pair| !pair.1.is(0.0)) {
            forms.expand(node, &mut form)?;
            // The row may stand in a branch that is not taken, and must not spoil the whole block.
            for entry in form.iter_mut().filter(|entry| entry.factor.may_fail()) {
                entry.factor = entry.factor.is_finite().select(entry.factor, 0.0);
            }
            rows.push(Term::Learnt(rows.predictors.len() as u32), &form);
            rows.predictors.push(node);
            rows.slopes.push(slope);
        }

        for input in inputs {
            forms.expand(input, &mut form)?;
            rows.coordinates.push(form.clone());
        }
        let all = rows.entries.iter_mut().chain(rows.coordinates.iter_mut().flatten());
        all.filter(|entry| entry.state != OFFSET)
            .for_each(|entry| entry.state = forms.states[entry.state as usize].position);
        (rows.states, rows.pivots) = (forms.final_states(), forms.pivots);
        rows.anchor();
        Some(rows)
    }

    fn push(&mut self, term: Term, form: &[Entry]) {
        self.entries.extend_from_slice(form);
        self.terms.push((term, self.entries.len()));
    }

    /// A product of two rows, as in a quadratic form, by `4xy = (x + y)² - (x - y)²` for each pair
    /// of their entries.
    fn add_product(
        &mut self,
        number: f64,
        factor: Expr,
        sides: [Expr; 2],
        forms: &mut Forms<'_>,
    ) -> Option<()> {
        let (mut left, mut right) = (Vec::new(), Vec::new());
        forms.expand(sides[0], &mut left)?;
        self.is_indefinite = true;
        for a in left {
            // Spelling it out each time counts the rows against the limit.
            forms.expand(sides[1], &mut right)?;
            for b in right.iter().filter(|b| a.state.min(b.state) != OFFSET) {
                let (number, factor) =
                    (number * a.number * b.number, factor * (a.factor * b.factor));
                let unit = |state, number| Entry { state, factor: Expr::ONE, number };
                let (low, high) = (a.state.min(b.state), a.state.max(b.state));
                if low == high {
                    self.push(Term::Normal { number, factor }, &[unit(low, 1.0)]);
                    continue;
                }
                for sign in [1.0, -1.0] {
                    let term = Term::Normal { number: sign * number / 4.0, factor };
                    self.push(term, &[unit(low, 1.0), unit(high, sign)]);
                }
            }
        }
        Some(())
    }

    /// Gives a learnt row to each state that no normal term holds, so that its precision is positive.
    fn anchor(&mut self) {
        let mut is_held = vec![false; self.states.len()];
        for row in self.iter().filter(|row| matches!(row.term, Term::Normal { .. })) {
            row.entries.iter().for_each(|entry| is_held[entry.state as usize] = true);
        }
        for state in (0..is_held.len()).filter(|&state| !is_held[state]) {
            let entry = Entry { state: state as u32, factor: Expr::ONE, number: 1.0 };
            self.push(Term::Learnt(self.predictors.len() as u32), &[entry]);
            self.predictors.push(self.states[state].value);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.terms.iter().scan(0, |start, &(term, end)| {
            let form = &self.entries[std::mem::replace(start, end)..end];
            let (entries, offsets) = form.split_at(form.partition_point(|x| x.state != OFFSET));
            Some(Row { term, entries, offsets })
        })
    }

    /// The entries of all rows.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn parameter(&self, entry: &Entry) -> usize {
        self.states[entry.state as usize].parameter as usize
    }
}
