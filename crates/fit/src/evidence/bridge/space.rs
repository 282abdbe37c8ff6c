//! The joint density in the coordinates in which a proposal is fitted: its own, or whitened ones.

use mcmc_core::internal::{Transport, Whitener, Whitening};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use mcmc_numerics::linear::Matrix;

use crate::evidence::posterior::{Integrand, Posterior};

/// The draws from which a whitening learns its quadratics.
const LESSON: usize = 512;

/// Points, with the log density at each, and its gradients if they were asked for.
pub struct Evaluated {
    pub points: Matrix,
    pub log_densities: Vec<f64>,
    pub gradients: Matrix,
}

impl Evaluated {
    /// Some of the points. They must have gradients.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            points: selected(&self.points, rows),
            log_densities: rows.iter().map(|&at| self.log_densities[at]).collect(),
            gradients: selected(&self.gradients, rows),
        }
    }
}

pub struct Space<'a> {
    posterior: &'a Posterior<'a>,
    whitening: Option<(&'a dyn Whitener, Whitening)>,
    simd: SimdLevel,
}

/// Writes the log density at some lanes of a point, and then the gradient if there is room.
type Machine<'a> = Box<dyn FnMut(&[Lanes], &mut [Lanes], Mask) + 'a>;

impl<'a> Space<'a> {
    /// Each that there is, where a whitening learns from these `rows` of the draws.
    pub fn all(
        posterior: &'a Posterior<'a>,
        rows: &[usize],
        simd: SimdLevel,
    ) -> impl Iterator<Item = Self> {
        let whitened = || {
            let Integrand::Stan(stan) = &posterior.integrand else { return None };
            let whitener = stan.model.whitener()?;
            let lesson = thinned(&selected(&posterior.points, rows), LESSON);
            let whitening = Some((whitener, whitener.fit(&lesson, simd)?));
            Some(Self { posterior, whitening, simd }).filter(|space| space.transport().is_some())
        };
        whitened().into_iter().chain([Self { posterior, whitening: None, simd }])
    }

    fn transport(&self) -> Option<Box<dyn Transport + '_>> {
        let (whitener, whitening) = self.whitening.as_ref()?;
        whitener.transport(whitening, self.simd).ok()
    }

    pub fn has_gradient(&self) -> bool {
        match &self.posterior.integrand {
            Integrand::Stan(_) => true,
            Integrand::Given(given) => given.target.has_gradient(),
        }
    }

    /// Roughly how many operations the density takes at one point, if that is known.
    pub fn cost(&self) -> Option<usize> {
        let Integrand::Stan(stan) = &self.posterior.integrand else { return None };
        let whitening = self.whitening.as_ref().map_or(0, |(_, whitening)| whitening.cost);
        Some((stan.joint.log_density.tape().cost() + whitening) / 2)
    }

    /// Some `rows` of the draws. Gradients that the density does not have are zero.
    pub fn draws(&self, rows: &[usize], with_gradients: bool) -> Evaluated {
        let points = self.entered(selected(&self.posterior.points, rows));
        match &self.posterior.integrand {
            Integrand::Given(given) if !(with_gradients && self.has_gradient()) => Evaluated {
                log_densities: rows.iter().map(|&at| given.log_densities[at]).collect(),
                gradients: Matrix::zeros(rows.len(), points.width()),
                points,
            },
            _ => self.evaluate(points, with_gradients),
        }
    }

    fn machine(&self, with_gradients: bool) -> Machine<'a> {
        match &self.posterior.integrand {
            Integrand::Stan(stan) => {
                let joint = &stan.joint;
                let compiled = if with_gradients { &joint.gradient } else { &joint.log_density };
                let mut machine = compiled.tape().machine(self.simd);
                Box::new(move |point, outputs, lanes| {
                    machine.run(point, outputs, lanes);
                })
            }
            Integrand::Given(given) => {
                let mut evaluator = given.target.evaluator(self.simd);
                Box::new(move |point, out, lanes| {
                    given.evaluate(&mut *evaluator, point, lanes, out)
                })
            }
        }
    }

    /// The model's points in these coordinates.
    fn entered(&self, own: Matrix) -> Matrix {
        let Some(mut transport) = self.transport() else { return own };
        let mut entered = Matrix::zeros(0, own.width());
        for (mut point, count) in groups(&own) {
            transport.inverse(&mut point);
            (0..count).for_each(|lane| entered.push(point.iter().map(|x| x[lane])));
        }
        entered
    }

    pub fn evaluate(&self, points: Matrix, with_gradients: bool) -> Evaluated {
        let dim = points.width();
        let (mut machine, mut transport) = (self.machine(with_gradients), self.transport());
        let dropped = transport.as_ref().map_or(0.0, |transport| transport.dropped());
        let (mut own, mut outputs) =
            (vec![Lanes::ZERO; dim], vec![Lanes::ZERO; 1 + dim * usize::from(with_gradients)]);
        let (mut log_densities, mut gradients) = (Vec::new(), Matrix::zeros(0, dim));
        for (point, count) in groups(&points) {
            let log_jacobian = transport.as_mut().map(|one| one.forward(&point, &mut own));
            let own = if log_jacobian.is_some() { &own } else { &point };
            machine(own, &mut outputs, Mask::first(count));
            let (value, gradient) = outputs.split_at_mut(1);
            if with_gradients {
                transport.iter_mut().for_each(|transport| transport.pull_back(gradient));
                (0..count).for_each(|lane| gradients.push(gradient.iter().map(|x| x[lane])));
            }
            let log_jacobian = log_jacobian.unwrap_or(Lanes::ZERO);
            log_densities.extend((0..count).map(|at| value[0][at] + log_jacobian[at] + dropped));
        }
        Evaluated { points, log_densities, gradients }
    }
}

/// The rows in lanes, with the number of lanes that each group fills.
fn groups(points: &Matrix) -> impl Iterator<Item = (Vec<Lanes>, usize)> {
    (0..points.height()).step_by(LANES).map(move |first| {
        let count = LANES.min(points.height() - first);
        let rows: [&[f64]; LANES] = std::array::from_fn(|lane| points.row(first + lane % count));
        ((0..points.width()).map(|at| Lanes::from_fn(|lane| rows[lane][at])).collect(), count)
    })
}

pub fn selected(matrix: &Matrix, rows: &[usize]) -> Matrix {
    Matrix::from_rows(matrix.width(), rows.iter().map(|&at| matrix.row(at).iter().copied()))
}

/// Evenly spaced rows, and no more than `most`.
pub fn thinned(matrix: &Matrix, most: usize) -> Matrix {
    let rows = (0..matrix.height()).step_by(matrix.height().div_ceil(most));
    selected(matrix, &rows.collect::<Vec<_>>())
}
