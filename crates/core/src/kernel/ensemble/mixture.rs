//! A mixture of heavy-tailed ellipsoids: its density and its draws.

use mcmc_numerics::linear::{Dense, Matrix, dot, qr};
use serde::{Deserialize, Serialize};

use super::policy::{linear, mixture as policy};
use crate::lanes::SimdLevel;
use crate::random::Stream;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Component {
    pub log_weight: f64,
    pub centre: Vec<f64>,
    /// The lower Cholesky factor of its scale matrix, and the log determinant of that factor.
    pub factor: Matrix,
    pub log_volume: f64,
}

impl Component {
    pub fn new(centre: Vec<f64>, entry: impl Fn(usize, usize) -> f64) -> Self {
        let (dim, entry) = (centre.len(), &entry);
        let row = |i| (0..dim).map(move |j| if j <= i { entry(i, j) } else { 0.0 });
        let factor = Matrix::from_rows(dim, (0..dim).map(row));
        let log_volume = (0..dim).map(|i| libm::log(factor.row(i)[i])).sum();
        Self { log_weight: 0.0, centre, factor, log_volume }
    }

    pub fn unit(centre: Vec<f64>) -> Self {
        Self::new(centre, |i, j| f64::from(i == j))
    }

    /// The one whose scale matrix is the sum of the squares of the rows of `axes`.
    pub fn from_axes(centre: Vec<f64>, axes: &Matrix) -> Self {
        let rows = Dense::from_fn(axes.height(), axes.width(), |i, j| axes.row(i)[j]);
        let [_, upper] = qr(SimdLevel::detect(), rows, axes.width());
        Self::new(centre, |i, j| upper[(j, i)])
    }

    /// Writes `point` in standard coordinates, and returns its squared distance from the centre.
    pub fn standardise(&self, point: &[f64], standard: &mut [f64]) -> f64 {
        for (i, row) in self.factor.rows().enumerate() {
            standard[i] = (point[i] - self.centre[i] - dot(&row[..i], &standard[..i])) / row[i];
        }
        dot(standard, standard)
    }

    /// Adds `size` times the step that is `standard` in standard coordinates.
    pub fn displace(&self, point: &mut [f64], size: f64, standard: &[f64]) {
        for (i, row) in self.factor.rows().enumerate() {
            point[i] += size * dot(&row[..=i], &standard[..=i]);
        }
    }
}

/// A spherical Student's t, with its share of a component.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Student {
    freedom: f64,
    power: f64,
    log_peak: f64,
}

impl Student {
    fn new(freedom: f64, dim: usize, share: f64) -> Self {
        let power = (freedom + dim as f64) / 2.0;
        let log_peak = libm::lgamma(power) - libm::lgamma(freedom / 2.0) + libm::log(share)
            - dim as f64 / 2.0 * libm::log(freedom);
        Self { freedom, power, log_peak }
    }

    fn log_density(&self, square: f64) -> f64 {
        self.log_peak - self.power * libm::log(1.0 + square / self.freedom)
    }
}

/// Each component is a nearly normal body and a heavy tail, with one centre and scale.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mixture {
    pub components: Vec<Component>,
    body: Student,
    tail: Student,
}

impl Mixture {
    /// The weights of the `components`, of which there must be one, need not add up to 1.
    pub fn new(mut components: Vec<Component>) -> Self {
        let dim = components[0].centre.len();
        let total = normalise(&mut Vec::from_iter(components.iter().map(|one| one.log_weight)));
        components.iter_mut().for_each(|one| one.log_weight -= total);
        let body = Student::new(linear(policy::BODY, dim), dim, 1.0 - policy::TAIL_SHARE);
        Self { components, body, tail: Student::new(policy::TAIL, dim, policy::TAIL_SHARE) }
    }

    /// This, with a `share` given to `other`.
    pub fn blended(&self, other: &Self, share: f64) -> Self {
        let parts = [(self, 1.0 - share), (other, share)].into_iter().flat_map(|(part, share)| {
            let scaled = move |one: Component| Component {
                log_weight: one.log_weight + libm::log(share),
                ..one
            };
            part.components.iter().cloned().map(scaled)
        });
        Self::new(parts.collect())
    }

    fn log_term(&self, component: &Component, square: f64) -> f64 {
        let (body, tail) = (self.body.log_density(square), self.tail.log_density(square));
        let shape = body.max(tail) + libm::log(1.0 + libm::exp(-(body - tail).abs()));
        component.log_weight - component.log_volume + shape
    }

    /// The log density, up to a constant of the dimension. `shares` gets each component's part in it.
    pub fn log_density(&self, point: &[f64], shares: &mut Vec<f64>, scratch: &mut [f64]) -> f64 {
        shares.clear();
        let term = |one: &Component| self.log_term(one, one.standardise(point, scratch));
        shares.extend(self.components.iter().map(term));
        normalise(shares)
    }

    pub fn draw(&self, stream: &mut Stream, point: &mut [f64], scratch: &mut [f64]) {
        let weights = self.components.iter().map(|one| libm::exp(one.log_weight));
        let component = &self.components[choose(weights, stream)];
        let shape = if stream.uniform() < policy::TAIL_SHARE { self.tail } else { self.body };
        let size = (shape.freedom / (2.0 * stream.gamma(shape.freedom / 2.0))).sqrt();
        stream.fill_normal(&mut *scratch);
        point.copy_from_slice(&component.centre);
        component.displace(point, size, scratch);
    }

    /// The weight that a body's fit gives to a point at this squared distance.
    pub fn pull(&self, square: f64) -> f64 {
        2.0 * self.body.power / (self.body.freedom + square)
    }

    pub fn heaviest(&self) -> &Component {
        let heavier = |a: &'_ Component, b: &'_ Component| b.log_weight > a.log_weight;
        self.components.iter().fold(&self.components[0], |a, b| if heavier(a, b) { b } else { a })
    }

    /// This, with its weights raised to a `power`.
    pub fn levelled(&self, power: f64) -> Self {
        let level = |one: Component| Component { log_weight: power * one.log_weight, ..one };
        Self::new(self.components.iter().cloned().map(level).collect())
    }
}

/// Turns logarithms into shares, and returns the logarithm of their sum.
fn normalise(terms: &mut [f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::MIN, f64::max);
    terms.iter_mut().for_each(|term| *term = libm::exp(*term - largest));
    let total: f64 = terms.iter().sum();
    terms.iter_mut().for_each(|term| *term /= total);
    largest + libm::log(total)
}

/// An index, by `shares` that add up to 1.
pub(super) fn choose(shares: impl ExactSizeIterator<Item = f64>, stream: &mut Stream) -> usize {
    let (last, mut left) = (shares.len() - 1, stream.uniform());
    let passed = shares.take(last).take_while(|share| {
        left -= share;
        left > 0.0
    });
    passed.count()
}
