//! The joint density in the coordinates in which a proposal is fitted: its own, or whitened ones.

use mcmc_core::internal::{Transport, Whitener, Whitening};
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_numerics::linear::Matrix;
use mcmc_stan::factor::Joint;

/// The draws from which a whitening learns its quadratics.
const LESSON: usize = 512;

/// Points, with the log density at each, and its gradients if they were asked for.
pub struct Evaluated {
    pub points: Matrix,
    pub log_densities: Vec<f64>,
    pub gradients: Matrix,
}

pub struct Space<'a> {
    joint: &'a Joint,
    whitening: Option<(&'a dyn Whitener, Whitening)>,
    simd: SimdLevel,
}

/// The draws that a proposal may learn from, and those that judge it.
pub struct Fold<'a> {
    pub space: Space<'a>,
    pub training: Evaluated,
    pub held_out: Evaluated,
}

impl<'a> Fold<'a> {
    /// `None` if the `whitener` finds no block, or too few draws have a density and a gradient.
    pub fn new(
        joint: &'a Joint,
        whitener: Option<&'a dyn Whitener>,
        [training, held_out]: [&Matrix; 2],
        simd: SimdLevel,
    ) -> Option<Self> {
        let whitening = match whitener {
            Some(whitener) => Some((whitener, whitener.fit(&thinned(training, LESSON), simd)?)),
            None => None,
        };
        let space = Space { joint, whitening, simd };
        if space.whitening.is_some() && space.transport().is_none() {
            return None;
        }
        let all = space.evaluate(space.entered(training), true);
        let usable: Vec<usize> =
            (0..training.height()).filter(|&at| all.log_densities[at].is_finite()).collect();
        let held_out = space.evaluate(space.entered(held_out), false);
        (2 * usable.len() > training.height()).then(|| {
            let training = Evaluated {
                points: selected(&all.points, &usable),
                log_densities: usable.iter().map(|&at| all.log_densities[at]).collect(),
                gradients: selected(&all.gradients, &usable),
            };
            Self { space, training, held_out }
        })
    }
}

impl Space<'_> {
    fn transport(&self) -> Option<Box<dyn Transport + '_>> {
        let (whitener, whitening) = self.whitening.as_ref()?;
        whitener.transport(whitening, self.simd).ok()
    }

    /// Roughly how many operations the density takes at one point.
    pub fn cost(&self) -> usize {
        let whitening = self.whitening.as_ref().map_or(0, |(_, whitening)| whitening.cost);
        (self.joint.log_density.tape().cost() + whitening) / 2
    }

    /// The model's points in these coordinates.
    fn entered(&self, own: &Matrix) -> Matrix {
        let Some(mut transport) = self.transport() else { return own.clone() };
        let mut entered = Matrix::zeros(0, own.width());
        for (mut point, count) in groups(own) {
            transport.inverse(&mut point);
            (0..count).for_each(|lane| entered.push(point.iter().map(|x| x[lane])));
        }
        entered
    }

    pub fn evaluate(&self, points: Matrix, with_gradients: bool) -> Evaluated {
        let dim = points.width();
        let compiled = if with_gradients { &self.joint.gradient } else { &self.joint.log_density };
        let (mut machine, mut transport) = (compiled.tape().machine(self.simd), self.transport());
        let dropped = transport.as_ref().map_or(0.0, |transport| transport.dropped());
        let (mut own, mut outputs) =
            (vec![Lanes::ZERO; dim], vec![Lanes::ZERO; compiled.outputs()]);
        let (mut log_densities, mut gradients) = (Vec::new(), Matrix::zeros(0, dim));
        for (point, count) in groups(&points) {
            let log_jacobian = transport.as_mut().map(|one| one.forward(&point, &mut own));
            let own = if log_jacobian.is_some() { &own } else { &point };
            machine.run(own, &mut outputs, Mask::first(count));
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
