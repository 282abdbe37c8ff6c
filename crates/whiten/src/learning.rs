//! What the block's normal takes from draws: a quadratic for each predictor, and typical values.

use mcmc_graph::{Expr, Tape};
use mcmc_numerics::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::linear::{Matrix, median};
use mcmc_numerics::random::{Purpose, Stream};
use rustc_hash::FxHashMap;

use crate::forms::Entry;
use crate::policy;
use crate::rows::{Rows, Term};
use crate::ties::Ties;

/// The values that cut rows and a fixed factor need, each with its number.
#[derive(Default)]
pub struct Questions {
    /// Of a state times a factor.
    atoms: FxHashMap<(u32, Expr), usize>,
    /// The same with the number of its kind, which is its parameter and its factor.
    atom_values: Vec<(Expr, usize)>,
    kinds: usize,
    factors: FxHashMap<Expr, usize>,
    factor_values: Vec<Expr>,
    /// The weights of priors that may be cut, each over its own root.
    units: FxHashMap<Expr, Expr>,
}

impl Questions {
    pub fn new(rows: &Rows, ties: &Ties) -> Self {
        let (mut questions, mut kinds) = (Self::default(), FxHashMap::default());
        for row in rows.iter().filter(|row| !ties.is_whole() && row.entries.len() > 1) {
            for entry in row.entries {
                questions.atoms.entry((entry.state, entry.factor)).or_insert_with(|| {
                    let next = kinds.len();
                    let kind = *kinds.entry((rows.parameter(entry), entry.factor)).or_insert(next);
                    let value = entry.factor * rows.states[entry.state as usize].value;
                    questions.atom_values.push((value, kind));
                    questions.atom_values.len() - 1
                });
            }
            if let Term::Normal { factor, .. } = row.term
                && !(factor.is_constant() || row.has_data())
            {
                questions.units.entry(factor).or_insert_with(|| factor / factor.abs().sqrt());
                questions.ask_for(factor);
            }
        }
        Self { kinds: kinds.len(), ..questions }
    }

    /// Asks for a factor's value at typical θ.
    pub fn ask_for(&mut self, factor: Expr) {
        self.factors.entry(factor).or_insert_with(|| {
            self.factor_values.push(factor);
            self.factor_values.len() - 1
        });
    }

    pub fn unit(&self, weight: Expr) -> Option<Expr> {
        self.units.get(&weight).copied()
    }
}

/// The answers.
pub struct Lesson {
    /// For each predictor η, the `w` and `b` of `b η - w η² / 2`.
    quadratics: Vec<[f64; 2]>,
    /// The mean of each atom, and of all atoms of its kind.
    atoms: Vec<[f64; 2]>,
    factors: Vec<f64>,
}

impl Lesson {
    pub fn quadratic(&self, predictor: u32) -> [f64; 2] {
        self.quadratics[predictor as usize]
    }

    pub fn typical(&self, questions: &Questions, entry: &Entry) -> [f64; 2] {
        self.atoms[questions.atoms[&(entry.state, entry.factor)]]
    }

    pub fn factor(&self, questions: &Questions, factor: Expr) -> f64 {
        self.factors[questions.factors[&factor]]
    }
}

/// Sums over the draws at which one predictor has a finite slope and curvature.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    /// The first value, from which the others are measured.
    origin: f64,
    value: f64,
    square: f64,
    slope: f64,
    product: f64,
    curvature: f64,
    magnitude: f64,
}

impl Moments {
    fn add(&mut self, value: f64, slope: f64, curvature: f64) {
        if !(value + slope + curvature).is_finite() {
            return;
        }
        self.origin = if self.count == 0.0 { value } else { self.origin };
        let value = value - self.origin;
        self.count += 1.0;
        self.value += value;
        self.square += value * value;
        self.slope += slope;
        self.product += slope * value;
        self.curvature += curvature;
        self.magnitude += curvature.abs();
    }

    fn quadratic(&self, is_anchor: bool) -> [f64; 2] {
        let mean = |sum: f64| sum / self.count.max(1.0);
        let variance = (mean(self.square) - mean(self.value) * mean(self.value)).max(0.0);
        let curvature = if is_anchor {
            policy::ANCHOR / (variance + policy::ANCHOR)
        } else if self.magnitude > 0.0 {
            mean(self.curvature).max(policy::LEAST_CURVATURE * mean(self.magnitude))
        } else {
            // A kink shows only in how the slope differs from draw to draw.
            let covariance = mean(self.product) - mean(self.slope) * mean(self.value);
            if variance > 0.0 { (-covariance / variance).max(0.0) } else { 0.0 }
        };
        [curvature, mean(self.slope) + curvature * (self.origin + mean(self.value))]
    }
}

/// The tapes that answer the questions.
pub struct Teacher {
    dim: usize,
    /// The predictors, and then the atoms.
    values: Tape,
    factors: Tape,
    /// Of the coordinates, and then the predictors that are none.
    slopes: Tape,
    /// The input of that tape for each predictor that has a slope.
    inputs: Vec<usize>,
    predictors: usize,
}

impl Teacher {
    pub fn new(rows: &Rows, questions: &Questions, dim: usize) -> Self {
        let mut leaves: Vec<Expr> = (0..dim).map(Expr::input).collect();
        let input = |&node: &Expr| {
            node.as_input().unwrap_or_else(|| {
                leaves.push(node);
                leaves.len() - 1
            })
        };
        let inputs = rows.predictors[..rows.slopes.len()].iter().map(input).collect();
        let atoms = questions.atom_values.iter().map(|atom| atom.0);
        Self {
            dim,
            values: Tape::compile(
                &rows.predictors.iter().copied().chain(atoms).collect::<Vec<_>>(),
            ),
            factors: Tape::compile(&questions.factor_values),
            slopes: Tape::between(&leaves, &rows.slopes),
            inputs,
            predictors: rows.predictors.len(),
        }
    }

    pub fn teach(&self, questions: &Questions, points: &Matrix, simd: SimdLevel) -> Lesson {
        let spacing = points.height().div_ceil(policy::LEARNING_DRAWS).max(1);
        let points: Vec<&[f64]> = points.rows().rev().step_by(spacing).collect();
        let (mut values, mut slopes) = (self.values.machine(simd), self.slopes.machine(simd));
        let mut moments = vec![Moments::default(); self.predictors + questions.atom_values.len()];
        let mut leaves = vec![Lanes::ZERO; self.dim + self.inputs.len()];
        let (mut before, mut signs) = (vec![Lanes::ZERO; self.inputs.len()], Vec::new());
        // Where a term has several predictors, their cross derivatives cancel under random signs.
        let mut stream = Stream::new(0, 0, Purpose::Probe);
        for points in points.chunks(LANES) {
            for (i, leaf) in leaves[..self.dim].iter_mut().enumerate() {
                *leaf = Lanes::from_fn(|lane| points[lane % points.len()][i]);
            }
            values.run(&leaves, &mut [], Mask::ALL);
            self.inputs
                .iter()
                .enumerate()
                .for_each(|(at, &input)| leaves[input] = values.output(at));
            slopes.run(&leaves, &mut before, Mask::ALL);
            signs.clear();
            signs.extend(self.inputs.iter().map(|_| Mask(stream.below(1 << LANES) as u8)));
            let step =
                |at: usize, lane| policy::PROBE * if signs[at].contains(lane) { 1.0 } else { -1.0 };
            for (at, &input) in self.inputs.iter().enumerate() {
                leaves[input] = Lanes::from_fn(|lane| leaves[input][lane] + step(at, lane));
            }
            slopes.run(&leaves, &mut [], Mask::ALL);
            for (at, moments) in moments.iter_mut().enumerate() {
                let (value, probed) =
                    (values.output(at), before.get(at).map(|&x| (x, slopes.output(at))));
                for lane in 0..points.len() {
                    let (slope, curvature) = probed.map_or((0.0, 0.0), |(before, after)| {
                        (before[lane], (before[lane] - after[lane]) / step(at, lane))
                    });
                    moments.add(value[lane], slope, curvature);
                }
            }
        }
        let (predictors, atoms) = moments.split_at(self.predictors);
        let quadratic = |(at, one): (usize, &Moments)| one.quadratic(at >= self.inputs.len());
        Lesson {
            quadratics: predictors.iter().enumerate().map(quadratic).collect(),
            atoms: with_levels(questions, atoms),
            factors: self.typical_factors(questions, &points, simd),
        }
    }

    /// At the median of each coordinate. Means would be ruled by the draws in a funnel's neck.
    fn typical_factors(
        &self,
        questions: &Questions,
        points: &[&[f64]],
        simd: SimdLevel,
    ) -> Vec<f64> {
        let mut factors = vec![Lanes::ZERO; questions.factor_values.len()];
        if !factors.is_empty() {
            let middle = |i: usize| Lanes::splat(median(points.iter().map(|point| point[i])));
            let centre: Vec<Lanes> = (0..self.dim).map(middle).collect();
            self.factors.machine(simd).run(&centre, &mut factors, Mask::ALL);
        }
        factors.iter().map(|factor| factor[0]).collect()
    }
}

fn with_levels(questions: &Questions, atoms: &[Moments]) -> Vec<[f64; 2]> {
    let means = || {
        let kinds = questions.atom_values.iter().map(|atom| atom.1);
        atoms.iter().map(|atom| atom.origin + atom.value / atom.count.max(1.0)).zip(kinds)
    };
    let mut levels = vec![(0.0, 0.0); questions.kinds];
    means().for_each(|(mean, kind)| levels[kind] = (levels[kind].0 + mean, levels[kind].1 + 1.0));
    means().map(|(mean, kind)| [mean, levels[kind].0 / levels[kind].1]).collect()
}
