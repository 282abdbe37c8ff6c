//! Draws handed to the caller as they are made.

use std::ffi::c_void;

use mcmc_fit::ndarray::s;
use mcmc_fit::{Batch, Phase, Plan, Sink, SinkError};

use crate::boundary::Context;

/// Takes one kept draw after warm-up: `count` values, in the order of `mcmc_run_name`. `chain` and
/// `draw` count from 0, and each chain's draws come in order. After a crash, the draws since the
/// last checkpoint come again. A return value other than 0 ends the run.
pub type DrawFn = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        chain: i64,
        draw: i64,
        values: *const f64,
        count: i64,
    ) -> i32,
>;

/// Hands each batch to the caller draw by draw, without the sampler's statistics.
pub(crate) struct Forward {
    on_draw: DrawFn,
    context: Context,
    statistics: usize,
    values: Vec<f64>,
}

impl Forward {
    /// # Safety
    /// `on_draw` may be called with `context` for as long as the sink lives.
    pub unsafe fn new(on_draw: DrawFn, context: *mut c_void) -> Self {
        Self { on_draw, context: Context(context), statistics: 0, values: Vec::new() }
    }
}

impl Sink for Forward {
    fn begin(&mut self, plan: &Plan, _marks: &[Vec<u8>]) -> Result<(), SinkError> {
        self.statistics = plan.statistics.len();
        Ok(())
    }

    fn draws(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        let (Some(on_draw), Phase::Sampling) = (self.on_draw, batch.phase) else { return Ok(()) };
        let values = &mut self.values;
        for (lane, chain) in batch.chains.clone().enumerate() {
            for row in 0..batch.draws() {
                values.clear();
                values.extend(batch.values.slice(s![self.statistics.., lane, row]));
                let (draw, count) = (batch.first_draw as i64 + row as i64, values.len() as i64);
                // SAFETY: `values` has `count` values.
                match unsafe { on_draw(self.context.0, chain as i64, draw, values.as_ptr(), count) }
                {
                    0 => {}
                    status => return Err(format!("on_draw returned {status}").into()),
                }
            }
        }
        Ok(())
    }
}
