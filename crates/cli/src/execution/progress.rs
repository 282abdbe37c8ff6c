//! Progress: a bar on a terminal, and elsewhere a line now and then.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use mcmc_engine::{Batch, Phase, Progress, Sink, SinkError};
use serde_json::json;

use crate::log;

/// Lines for people come at doubling intervals between these, so a long job's log stays short.
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const JSON_INTERVAL: Duration = Duration::from_secs(1);

pub struct Display {
    last_line: Duration,
    /// Whether Ctrl-C was pressed, until the user has had an answer.
    interrupted: Option<Arc<AtomicBool>>,
}

impl Display {
    pub fn new(interrupted: Arc<AtomicBool>) -> Self {
        Self { last_line: Duration::ZERO, interrupted: Some(interrupted) }
    }
}

impl Sink for Display {
    fn draws(&mut self, _: &Batch) -> Result<(), SinkError> {
        Ok(())
    }

    fn progress(&mut self, progress: &Progress) {
        if self.interrupted.take_if(|flag| flag.load(Ordering::SeqCst)).is_some() {
            let message = "Saving the run after this iteration; a second Ctrl-C exits at once.";
            log::info("note", message, json!({}));
        }
        let interval = match log::is_json() {
            true => JSON_INTERVAL,
            false => self.last_line.clamp(FIRST_LINE, LONGEST_SILENCE),
        };
        if log::is_live() {
            let bar = log::BAR.get_or_init(new_bar);
            bar.set_length(progress.expected.unwrap_or(u64::MAX));
            bar.set_prefix(position(progress));
            bar.set_message(health(progress));
            bar.set_position(progress.iterations);
        } else if progress.elapsed >= self.last_line + interval {
            self.last_line = progress.elapsed;
            let details = json!({
                "phase": if progress.phase == Phase::Warmup { "warmup" } else { "sampling" },
                "iterations": progress.iterations,
                "expected": progress.expected,
                "draws_per_second": progress.draws_per_second,
                "worst_rhat": progress.worst_rhat,
                "lowest_ess": progress.lowest_ess,
                "divergences": progress.divergences,
                "elapsed": progress.elapsed.as_secs_f64(),
                "remaining": progress.remaining.map(|time| time.as_secs_f64()),
            });
            log::info("progress", format!("{}, {}", position(progress), health(progress)), details);
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        if let Some(bar) = log::BAR.get() {
            bar.finish_and_clear();
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {prefix}\n{wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(u64::MAX).with_style(style)
}

fn position(progress: &Progress) -> String {
    let phase = if progress.phase == Phase::Warmup { "warm-up" } else { "sampling" };
    let expected = progress.expected.map(|expected| format!("/{expected}")).unwrap_or_default();
    let left = progress.remaining.map(|time| format!(", {:#} left", HumanDuration(time)));
    format!("{phase} {}{expected}{}", progress.iterations, left.unwrap_or_default())
}

fn health(progress: &Progress) -> String {
    let facts = [
        Some(match progress.draws_per_second {
            rate if rate < 10.0 => format!("{rate:.2} draws/s"),
            rate => format!("{} draws/s", HumanCount(rate as u64)),
        }),
        progress.worst_rhat.map(|rhat| format!("R-hat {rhat:.3}")),
        progress.lowest_ess.map(|ess| format!("ESS {ess:.0}")),
        Some(format!("{} divergent", progress.divergences)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
