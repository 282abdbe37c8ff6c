//! Draws from full conditional distributions (Geman and Geman 1984).

use super::Move;
use super::update::{Context, Update};
use crate::random::Stream;
use crate::target::Failure;

/// The order in which [`Move::gibbs_sweep`] visits sites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scan {
    /// Each site once, from first to last.
    Systematic,
    /// As many sites as there are, each chosen uniformly. This scan is reversible.
    Random,
}

impl<'a, S> Move<'a, S> {
    /// Redraws one variable or a block from its distribution given the rest of the state.
    pub fn gibbs(
        name: impl Into<String>,
        draw: impl FnMut(&mut S, &mut Stream) + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::single(name, Conditional(draw))
    }

    /// Redraws the sites `0..sites` one at a time, each from its distribution given the rest.
    pub fn gibbs_sweep(
        name: impl Into<String>,
        sites: usize,
        scan: Scan,
        mut draw: impl FnMut(&mut S, usize, &mut Stream) + Clone + Send + Sync + 'a,
    ) -> Self {
        Self::gibbs(name, move |state, stream| {
            for turn in 0..sites {
                let site = if scan == Scan::Random { stream.below(sites) } else { turn };
                draw(state, site, stream);
            }
        })
    }
}

#[derive(Clone)]
struct Conditional<F>(F);

impl<'a, S, F: FnMut(&mut S, &mut Stream) + Clone + Send + Sync + 'a> Update<'a, S>
    for Conditional<F>
{
    fn apply(&mut self, state: &mut S, context: &mut Context<'_>) -> Result<f64, Failure> {
        (self.0)(state, context.stream);
        context.note_change();
        Ok(1.0)
    }
}
