//! Makes a skewed or heavy-tailed coordinate about normal, by the sinh-arcsinh map of Jones and
//! Pewsey (2009): `y = sinh(tail * asinh((x - centre) / scale) - skew)`.

use mcmc_numerics::linear::{Matrix, mean, median};
use rayon::prelude::*;

use super::space::thinned;

/// The draws that a map is fitted to.
const DRAWS: usize = 500;
/// The Jarque-Bera statistic past which a coordinate is not normal. It is far beyond chance, since
/// draws are correlated and each needless map adds noise.
const NOT_NORMAL: f64 = 20.0;
/// The search halves its steps in the skew and the logarithm of the tail, from this size.
const FIRST_STEP: f64 = 0.4;
const HALVINGS: usize = 4;
/// The median absolute deviation of a standard normal.
const NORMAL_DEVIATION: f64 = 0.6745;

#[derive(Clone, Copy)]
pub struct Warp {
    pub coordinate: usize,
    centre: f64,
    scale: f64,
    tail: f64,
    skew: f64,
}

impl Warp {
    /// A map for each column that needs one.
    pub fn fit_all(points: &Matrix) -> Vec<Self> {
        let columns = thinned(points, DRAWS).transposed();
        let fit = |at: usize| Self::fit(at, columns.row(at));
        (0..columns.height()).into_par_iter().filter_map(fit).collect()
    }

    fn fit(coordinate: usize, values: &[f64]) -> Option<Self> {
        let average = mean(values.iter().copied());
        let moment = |power| mean(values.iter().map(|x| (0..power).map(|_| x - average).product()));
        let [second, third, fourth] = [2, 3, 4].map(moment);
        let excess = fourth / (second * second) - 3.0;
        let oddness = third * third / (second * second * second) + excess * excess / 4.0;
        let centre = median(values.iter().copied());
        let scale = median(values.iter().map(|x| (x - centre).abs())) / NORMAL_DEVIATION;
        if !(values.len() as f64 / 6.0 * oddness > NOT_NORMAL && scale > 0.0) {
            return None;
        }
        let angles: Vec<f64> = values.iter().map(|x| libm::asinh((x - centre) / scale)).collect();
        // The log likelihood under the best normal for the images.
        let merit = |[log_tail, skew]: [f64; 2]| {
            let tail = libm::exp(log_tail);
            let images: Vec<f64> = angles.iter().map(|x| libm::sinh(tail * x - skew)).collect();
            let middle = mean(images.iter().copied());
            let variance = mean(images.iter().map(|y| (y - middle) * (y - middle)));
            log_tail + 0.5 * (mean(images.iter().map(|y| libm::log1p(y * y))) - libm::log(variance))
        };
        let (mut best, mut step) = (([0.0; 2], merit([0.0; 2])), FIRST_STEP);
        for _ in 0..HALVINGS {
            for axis in [1, 0, 1, 0] {
                for sign in [-1.0, 1.0] {
                    let mut trial = best.0;
                    trial[axis] += sign * step;
                    let found = merit(trial);
                    if found > best.1 {
                        best = (trial, found);
                        break;
                    }
                }
            }
            step /= 2.0;
        }
        Some(Self { coordinate, centre, scale, tail: libm::exp(best.0[0]), skew: best.0[1] })
    }

    /// The image of `x`, and the map's slope there.
    pub fn apply(&self, x: f64) -> (f64, f64) {
        let u = (x - self.centre) / self.scale;
        let y = libm::sinh(self.tail * libm::asinh(u) - self.skew);
        (y, self.tail / self.scale * ((1.0 + y * y) / (1.0 + u * u)).sqrt())
    }

    /// The derivative of the image's log density, from that of `x`'s.
    pub fn gradient(&self, x: f64, gradient: f64) -> f64 {
        let (u, (y, slope)) = ((x - self.centre) / self.scale, self.apply(x));
        (gradient + u / (self.scale * (1.0 + u * u))) / slope - y / (1.0 + y * y)
    }

    pub fn undo(&self, y: f64) -> f64 {
        self.centre + self.scale * libm::sinh((libm::asinh(y) + self.skew) / self.tail)
    }
}
