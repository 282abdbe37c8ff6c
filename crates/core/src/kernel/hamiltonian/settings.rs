//! What the user has asked of a gradient-based sampler.

use crate::algorithm::{AlgorithmError, DrawLayout, Statistic};
use crate::kernel::limits::Limits;
use crate::kernel::metric::MetricKind;
use crate::kernel::start::Starts;
use crate::target::LaneTarget;

/// What ends a trajectory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    NoUTurn,
    Fixed,
    Either,
}

#[derive(Clone)]
pub(super) struct HamiltonianSettings<'t> {
    pub target: &'t dyn LaneTarget,
    pub ending: Ending,
    pub starts: Starts,
    pub limits: Limits,
    pub step_size: Option<f64>,
    pub metric: MetricKind,
    pub whitens: bool,
}

impl HamiltonianSettings<'_> {
    pub fn check(&self) -> Result<(), AlgorithmError> {
        const LARGEST_DENSE: usize = 2000;
        let dim = self.target.dim();
        let problem = if !self.target.has_gradient() {
            "NUTS and HMC need a gradient; without one, use Metropolis or slice sampling".into()
        } else if let Some(size) = self.step_size.filter(|&size| !(size > 0.0 && size.is_finite()))
        {
            format!("the step size must be positive and finite, but is {size}")
        } else if self.metric == MetricKind::Dense && dim > LARGEST_DENSE {
            format!(
                "a dense metric serves up to {LARGEST_DENSE} coordinates, not {dim}; use low-rank"
            )
        } else {
            return self.limits.check().and_then(|()| self.starts.check(dim));
        };
        Err(AlgorithmError::Settings(problem))
    }

    /// A given step size, like the unit metric, speaks of the target's own coordinates.
    pub fn may_whiten(&self) -> bool {
        self.whitens
            && self.target.lanes_per_group() > 1
            && self.step_size.is_none()
            && self.metric != MetricKind::Unit
    }

    /// Jumps need a metric and a step size for each mode.
    pub fn may_jump(&self) -> bool {
        self.ending == Ending::Either && self.step_size.is_none() && self.metric != MetricKind::Unit
    }

    pub fn layout(&self) -> DrawLayout {
        let statistics = vec![
            Statistic::real("lp__"),
            Statistic::real("accept_stat__"),
            Statistic::real("stepsize__"),
            Statistic::integer("treedepth__"),
            Statistic::integer("n_leapfrog__"),
            Statistic::integer("divergent__"),
            Statistic::real("energy__"),
            Statistic::tallied("max_depth_reached__"),
        ];
        let mut layout = DrawLayout::for_target(self.target, statistics);
        layout.max_draws = 10_000;
        layout.has_cheap_iterations = false;
        layout
    }
}
