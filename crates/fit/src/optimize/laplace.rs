//! Draws from the normal that has the density's curvature at its mode, in unconstrained coordinates.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use mcmc_core::algorithm::{DrawLayout, Notice, Statistic};
use mcmc_core::lanes::{LANES, Lanes};
use mcmc_core::random::{Purpose, Stream};
use mcmc_numerics::linear::{Dense, cholesky, dot};
use mcmc_store::{Derivation, Input, Manifest, Settings};
use rayon::prelude::*;

use super::surface::Landscape;
use crate::derive::{Feed, Supply};
use crate::kernel::Compiled;
use crate::{Error, Fit, Request, Result};

/// The Hessian is dense, and three copies of it then take 600 MB.
const MOST_COORDINATES: usize = 5000;
/// The step of the differences that find each coordinate's scale, relative to its size...
const FIRST_STEP: f64 = 1e-6;
/// ...and that of those which are used, relative to that scale.
const STEP: f64 = 1e-3;
/// If the two curvatures differ by more than this factor, they are of a kink or of noise.
const AGREEMENT: f64 = 2.0;
/// The draws are independent, so chains only fill the lanes. Short ones would upset R-hat.
const SHORTEST_CHAIN: u64 = 250;

pub fn check_size(dim: usize) -> Result {
    let message =
        format!("`laplace` takes at most {MOST_COORDINATES} parameters, and there are {dim}");
    if dim > MOST_COORDINATES { Err(Error::bad_input(message).naming(["laplace"])) } else { Ok(()) }
}

pub struct Normal {
    seed: u64,
    mode: Vec<f64>,
    /// The Cholesky factor of the precision.
    factor: Dense,
}

impl Normal {
    /// `None` unless the density curves down in every direction.
    pub fn at(landscape: &Landscape<'_>, mode: Vec<f64>) -> Result<Option<Self>> {
        let dim = mode.len();
        let steps: Vec<f64> = mode.iter().map(|x| FIRST_STEP * x.abs().max(1.0)).collect();
        let rough = curvatures(landscape, &mode, &steps, |at, column| column[at])?;
        if !rough.iter().all(|&curvature| curvature > 0.0 && curvature.is_finite()) {
            return Ok(None);
        }
        let steps: Vec<f64> = rough.iter().map(|curvature| STEP / curvature.sqrt()).collect();
        let columns = curvatures(landscape, &mode, &steps, |_, column| column)?;
        let agrees =
            |at: usize| (1.0 / AGREEMENT..AGREEMENT).contains(&(columns[at][at] / rough[at]));
        if !(0..dim).all(agrees) {
            return Ok(None);
        }
        let mean =
            |i: usize, j: usize| if i < j { 0.0 } else { columns[j][i].midpoint(columns[i][j]) };
        let precision = Dense::from_fn(dim, dim, mean);
        drop(columns);
        let factor = cholesky(landscape.simd, &precision);
        let is_definite =
            (0..dim).map(|at| factor.column(at)[at]).all(|x| x > 0.0 && x.is_finite());
        Ok(is_definite.then_some(Self { seed: landscape.seed, mode, factor }))
    }

    /// A draw, and its log density up to a constant.
    fn point(&self, stream: &mut Stream) -> (Vec<f64>, f64) {
        let mut point = vec![0.0; self.mode.len()];
        stream.fill_normal(&mut point);
        let log_density = -0.5 * dot(&point, &point);
        for at in (0..point.len()).rev() {
            let column = self.factor.column(at);
            point[at] = (point[at] - dot(&column[at + 1..], &point[at + 1..])) / column[at];
        }
        point.iter_mut().zip(&self.mode).for_each(|(x, mode)| *x += mode);
        (point, log_density)
    }

    /// Makes `count` draws, where the `request` stores them.
    pub fn draw(
        &self,
        request: &Request<'_>,
        model: &Compiled<'_>,
        count: u64,
        inputs: Arc<[Input]>,
        started: Instant,
    ) -> Result<Fit> {
        let (target, seed, simd) = (model.target(), self.seed, request.execution.simd);
        let fits = |chains: &u64| count.is_multiple_of(*chains) && count / chains >= SHORTEST_CHAIN;
        let mut settings = Settings::default();
        settings.chains = (2..=2 * LANES as u64).rev().find(fits).unwrap_or(1);
        (settings.kernel, settings.draws) = ("laplace".into(), Some(count / settings.chains));
        (settings.keep, settings.set) = (request.options.kept(), request.assignments.clone());
        let mut manifest = Manifest::new(seed, settings);
        let (method, from) = ("laplace".into(), Vec::new());
        manifest.derived = Some(Derivation { method, seed, from, is_posterior: false });
        (manifest.labels, manifest.input_notices) =
            (model.labels().to_vec(), model.input_notices());
        let caution = "These draws are from a normal approximation at the mode. No diagnostic here \
                       tells how near that is to the posterior.";
        manifest.notices.push(Notice::new("approximation", caution));

        let feed = |chains: Range<usize>| -> Feed<'_> {
            let mut evaluator = target.evaluator(simd);
            let mut noise = Stream::group(seed, chains.start as u64, Purpose::Kernel);
            let mut position = vec![Lanes::ZERO; self.mode.len()];
            Box::new(move |row| {
                for lane in row.active.iter() {
                    let (point, log_density) = self.point(&mut noise[lane]);
                    position.iter_mut().zip(point).for_each(|(lanes, x)| lanes[lane] = x);
                    row.statistics[1][lane] = log_density;
                }
                row.statistics[0] = evaluator.log_density(&position, row.active)?;
                evaluator.outputs(&position, row.active, &mut row.streams, &mut row.outputs)
            })
        };
        let statistics = ["lp__", "log_q__"].map(Statistic::real).into();
        let supply =
            Supply { layout: DrawLayout::for_target(target, statistics), seed, feed: &feed };
        request.derive(&supply, manifest, inputs, &mut (), started)
    }
}

/// What `keep` takes from each column of the negative Hessian, by central differences.
fn curvatures<T: Send>(
    landscape: &Landscape<'_>,
    mode: &[f64],
    steps: &[f64],
    keep: impl Fn(usize, Vec<f64>) -> T + Sync,
) -> Result<Vec<T>> {
    let coordinates = Vec::from_iter(0..mode.len());
    let shifted = |at: usize, sign: f64| {
        let mut point = mode.to_vec();
        point[at] += sign * steps[at];
        point
    };
    let groups = coordinates.par_chunks(LANES / 2).map_init(
        || landscape.surface(),
        |surface, group| {
            let points = group.iter().flat_map(|&at| [shifted(at, -1.0), shifted(at, 1.0)]);
            let sites = surface.sites(points.collect())?;
            let columns = group.iter().zip(sites.as_chunks().0).map(|(&at, [below, above])| {
                let is_finite = below.is_finite() && above.is_finite();
                let width =
                    if is_finite { above.position[at] - below.position[at] } else { f64::NAN };
                let slopes = below.gradient.iter().zip(&above.gradient);
                keep(at, slopes.map(|(below, above)| (below - above) / width).collect())
            });
            Ok(columns.collect::<Vec<T>>())
        },
    );
    Ok(groups.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}
