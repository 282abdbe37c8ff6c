//! The mode of a density, from many starts at once.

mod estimates;
mod laplace;
mod nature;
mod surface;

use std::fmt;
use std::time::Instant;

pub use estimates::Estimates;
use mcmc_core::internal::Starts;
use mcmc_diag::digits::plain;
use mcmc_diag::words::{count, list};
use rayon::ThreadPoolBuilder;
use serde::Serialize;

use self::nature::{Nature, Summit};
use self::surface::{Landscape, Surface};
use crate::job::random_seed;
use crate::kernel::Compiled;
use crate::options::Optimization;
use crate::{Error, ErrorKind, Fit, Request, Result, Warning};

/// The variables that a message names.
const NAMED: usize = 6;

/// What a search for the mode has found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finding {
    /// A mode inside the constraints.
    Mode,
    /// A mode with some parameters on a bound of their constraints.
    OnBound,
    /// One of many points that are equally high and joined.
    NotUnique,
    /// The density rises for ever, or towards parameters that are infinite.
    NoFiniteMode,
    /// Every start ran out of iterations.
    NotConverged,
}

/// The result of [`Request::optimize`].
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Optimum {
    /// What kind of point it is.
    pub status: Finding,
    /// The log density there, up to a constant, if there is a mode.
    pub lp: Option<f64>,
    /// Every variable there. There are none without a mode.
    pub values: Estimates,
    /// Whether the density included the Jacobian.
    pub jacobian: bool,
    /// The seed, in decimal digits, since many readers of JSON would round a number.
    pub seed: String,
    /// The starts that were made.
    pub starts: usize,
    /// Those that ended at this mode.
    pub reached_by: usize,
    /// The gradients of all starts together.
    pub gradients: u64,
    /// Where other starts ended, from the highest down.
    pub other_modes: Vec<OtherMode>,
    /// What the user should hear about.
    pub warnings: Vec<Warning>,
    /// The draws from the normal approximation, if they were asked for and it exists.
    #[serde(skip)]
    pub laplace: Option<Fit>,
    #[serde(skip)]
    shortfall: Option<String>,
}

/// A mode that is no higher than the best.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OtherMode {
    /// The log density there.
    pub lp: f64,
    /// The starts that ended there.
    pub reached_by: usize,
    /// The parameters there.
    pub values: Estimates,
}

impl Optimum {
    /// An error if there is no mode, or no normal approximation though one was asked for.
    pub fn ending(&self) -> Result {
        self.shortfall.as_ref().map_or(Ok(()), |why| Err(Error::new(ErrorKind::NotConverged, why)))
    }

    fn fall_short(&mut self, code: &str, message: String) {
        self.warnings.push(Warning::new(code, &message));
        self.shortfall.get_or_insert(message);
    }
}

impl fmt::Display for Optimum {
    /// The closing line.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reached_by, starts, .. } = *self;
        let jacobian = if self.jacobian { "with" } else { "without" };
        match self.lp {
            Some(lp) => write!(
                formatter,
                "Log density {}, {jacobian} the Jacobian; reached from {reached_by} of {}.",
                plain(lp),
                count(starts, "start")
            ),
            None if self.status == Finding::NoFiniteMode => formatter.write_str("No finite mode."),
            None => formatter.write_str("No mode was found."),
        }
    }
}

impl Request<'_> {
    /// Finds the mode. Of the options, only `seed`, `init`, `keep` and `prior_only` apply, and the storage
    /// is that of the draws from the normal approximation.
    ///
    /// ```
    /// use mcmc_fit::{Optimization, Request};
    ///
    /// let model = "parameters { real<lower=0, upper=1> p; } model { 3 ~ binomial(10, p); }";
    /// let optimum = Request::text(model).set("seed", "1")?.optimize(&Optimization::default())?;
    /// optimum.ending()?;
    /// assert!((optimum.values.get("p").unwrap()[[]] - 0.3).abs() < 1e-6);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn optimize(mut self, how: &Optimization) -> Result<Optimum> {
        let started = Instant::now();
        self.options.allow_only(&["seed", "init", "keep", "prior_only"], "optimize")?;
        if how.starts == 0 || how.starts > surface::MOST_STARTS || how.laplace == Some(0) {
            let most = surface::MOST_STARTS;
            let message = format!("`starts` must be from 1 to {most}, and `laplace` at least 1");
            return Err(Error::bad_input(message).naming(["starts", "laplace"]));
        }
        let seed = self.options.seed.unwrap_or_else(random_seed);
        let mut sources = self.read()?;
        sources.aim.omits_jacobian = !how.jacobian;
        let model = Compiled::whole(&sources, &self.assignments, seed, "be optimised")?;
        let target = model.target();
        if !target.has_gradient() {
            return Err(Error::bad_input("a target without a gradient cannot be optimised"));
        }
        let kept = estimates::Kept::new(target.variables(), self.options.kept())?;
        if how.laplace.is_some() {
            laplace::check_size(target.dim())?;
        }
        let mut starts = Starts { points: model.starts(&sources.starts())?, ..Starts::default() };
        starts.radius = self.options.radius().unwrap_or(starts.radius);

        let landscape = Landscape {
            target,
            seed,
            simd: self.execution.simd,
            most_trials: how.max_iterations,
            handle: &self.handle,
            deadline: self.execution.max_time.and_then(|limit| started.checked_add(limit)),
            gradients: 0.into(),
        };
        let threads = self.execution.threads.unwrap_or(0) as usize;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::failed)?;
        let has_init = !sources.starts().is_empty() || self.options.init.is_some();
        let (mut optimum, mode) = pool.install(|| {
            let ends = landscape.climb_from(&starts, how.starts, has_init)?;
            let mut surface = landscape.surface();
            let summits = nature::survey(&mut surface, ends)?;
            conclude(&mut surface, summits, &kept, how)
        })?;
        if let (Some(draws), Some(mode)) = (how.laplace, mode) {
            let is_regular = optimum.status == Finding::Mode;
            let normal = is_regular.then(|| pool.install(|| laplace::Normal::at(&landscape, mode)));
            match normal.transpose()?.flatten() {
                Some(normal) => {
                    let inputs = sources.inputs.clone();
                    optimum.laplace = Some(normal.draw(&self, &model, draws, inputs, started)?);
                }
                None => optimum.fall_short("no_laplace", no_laplace(optimum.status, how.jacobian)),
            }
        }
        Ok(optimum)
    }
}

fn no_laplace(status: Finding, has_jacobian: bool) -> String {
    let help = match status {
        Finding::OnBound if !has_jacobian => {
            " With the Jacobian the mode may lie inside the bounds."
        }
        _ => "",
    };
    format!(
        "There is no normal approximation, since the density does not curve down in every \
         direction at the mode.{help}"
    )
}

fn named(scalars: &[String]) -> String {
    match scalars {
        [] => "some parameters".into(),
        _ => list(scalars, NAMED, |name| format!("`{name}`")),
    }
}

/// The result, and the coordinates of its mode. The `summits` come from the highest down.
fn conclude(
    surface: &mut Surface<'_>,
    summits: Vec<Summit>,
    kept: &estimates::Kept,
    how: &Optimization,
) -> Result<(Optimum, Option<Vec<f64>>)> {
    let mut optimum = Optimum {
        status: Finding::NotConverged,
        lp: None,
        values: Estimates::default(),
        jacobian: how.jacobian,
        seed: surface.landscape.seed.to_string(),
        starts: how.starts as usize,
        reached_by: 0,
        gradients: surface.landscape.gradients(),
        other_modes: Vec::new(),
        warnings: Vec::new(),
        laplace: None,
        shortfall: None,
    };
    let (finite, others): (Vec<_>, Vec<_>) = summits.into_iter().partition(Summit::is_finite);
    let top = finite.first().map_or(f64::NEG_INFINITY, Summit::height);
    let higher = others.iter().filter(|one| !surface::is_level(top, one.height()));
    let escape = higher.clone().find(|one| !matches!(one.nature, Nature::Unfinished));
    let runaway = escape.map(|one| match &one.nature {
        Nature::Receding(scalars) => format!(
            "keeps rising as {} to infinity, as it does when a predictor separates the outcomes",
            moving(scalars)
        ),
        Nature::Unbounded { collapsed, .. } if !collapsed.is_empty() => format!(
            "grows without limit as {} to a bound, as it does in a centred hierarchy",
            moving(collapsed)
        ),
        Nature::Unbounded { infinite, .. } => {
            format!("grows without limit as {} to infinity", moving(infinite))
        }
        _ => unreachable!("the rest are finite or unfinished"),
    });
    let unfinished = format!("after {} iterations", how.max_iterations);
    let Some(best) = finite.first() else {
        let (code, message) = match runaway {
            Some(runaway) => {
                optimum.status = Finding::NoFiniteMode;
                let help = "Give it a stronger prior, or sample the model.";
                (
                    "no_finite_mode",
                    format!("There is no finite mode: the density {runaway}. {help}"),
                )
            }
            None => ("not_converged", format!("The density was still rising {unfinished}.")),
        };
        optimum.fall_short(code, message);
        return Ok((optimum, None));
    };

    let mut warn = |code, message| optimum.warnings.push(Warning::new(code, message));
    if let Some(runaway) = runaway {
        warn("local_mode", format!("This mode is only local: elsewhere the density {runaway}."));
    } else if let Some(one) = higher.clone().next() {
        let above = plain(one.height() - top);
        warn(
            "local_mode",
            format!("A start that was still rising {unfinished} is {above} higher."),
        );
    }
    let Nature::Finite { on_bound, loose, is_confirmed } = &best.nature else {
        unreachable!("the highest finite summit has been examined")
    };
    let mut status = Finding::Mode;
    if !on_bound.is_empty() {
        status = Finding::OnBound;
        warn("mode_on_bound", format!("The mode lies on a bound of {}.", named(on_bound)));
    }
    if !loose.is_empty() {
        status = Finding::NotUnique;
        let message = "The mode is not unique: the density is as high at other values of";
        warn("mode_not_unique", format!("{message} {}.", named(loose)));
    }
    if !is_confirmed {
        let message = "No second climb ended at quite this height, so the mode may be imprecise. \
                       The density may have a kink or an edge there.";
        warn("imprecise_mode", message.into());
    }
    // On a ridge that bends, every start seems to have a summit of its own.
    let is_apart = |one: &&Summit| loose.is_empty() || !surface::is_level(one.height(), top);
    let others: Vec<&Summit> = finite[1..].iter().filter(is_apart).collect();
    if let Some(next) = others.first() {
        let height = match surface::is_level(next.height(), top) {
            true => "as high".into(),
            false => format!("lower by {}", plain(top - next.height())),
        };
        let found = count(others.len(), "other mode");
        warn("other_modes", format!("The starts met {found}. The next is {height}."));
    }
    for other in others {
        let values = kept.parameters(&surface.outputs(other.position())?);
        let (lp, reached_by) = (other.height(), other.starts);
        optimum.other_modes.push(OtherMode { lp, reached_by, values });
    }
    optimum.values = kept.estimates(&surface.outputs(best.position())?);
    (optimum.status, optimum.lp, optimum.reached_by) = (status, Some(top), best.starts);
    Ok((optimum, Some(best.position().to_vec())))
}

fn moving(scalars: &[String]) -> String {
    format!("{} {}", named(scalars), if scalars.len() == 1 { "goes" } else { "go" })
}
