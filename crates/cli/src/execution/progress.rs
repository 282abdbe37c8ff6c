//! Progress: a bar on a terminal, and elsewhere a line now and then.

use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use mcmc_fit::Stage::{Compiling, Reading};
use mcmc_fit::progress::{activity, health, position};
use mcmc_fit::{Activity, Progress};
use serde_json::json;

use super::stage::Stage;
use crate::log;

/// Lines for people come at doubling intervals between these, so a long job's log stays short.
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(300);
const JSON_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Display {
    last_line: Duration,
}

impl Display {
    /// `progress` is the engine's, once it has any.
    pub fn show(&mut self, stage: Stage, progress: Option<&Progress>, elapsed: Duration) {
        let (phase, words) = name(stage, progress);
        let counted = progress.filter(|progress| progress.activity != Activity::Starting);
        let (position, health) = match counted {
            Some(progress) => (position(progress), health(progress)),
            None => (words.into(), format!("{:#} so far", HumanDuration(elapsed))),
        };
        let (iterations, expected) =
            counted.map_or((0, None), |so_far| (so_far.iterations, so_far.expected));
        let interval = match log::is_json() {
            true => JSON_INTERVAL,
            false => self.last_line.clamp(FIRST_LINE, LONGEST_SILENCE),
        };
        if log::is_live() {
            let bar = log::BAR.get_or_init(new_bar);
            if bar.is_finished() {
                bar.reset();
            }
            bar.set_length(expected.unwrap_or(u64::MAX));
            bar.set_prefix(position);
            bar.set_message(health);
            bar.set_position(iterations);
        } else if elapsed >= self.last_line + interval {
            self.last_line = elapsed;
            let details = json!({
                "phase": phase,
                "iterations": iterations,
                "expected": expected,
                "draws_per_second": counted.map_or(0.0, |so_far| so_far.draws_per_second),
                "worst_rhat": counted.and_then(|so_far| so_far.worst_rhat),
                "lowest_ess": counted.and_then(|so_far| so_far.lowest_ess),
                "divergences": counted.map_or(0, |so_far| so_far.divergences),
                "elapsed": elapsed.as_secs_f64(),
                "remaining": counted.and_then(|so_far| so_far.remaining).map(|time| time.as_secs_f64()),
            });
            log::info("progress", format!("{position}, {health}"), details);
        }
    }

    pub fn clear(&self) {
        if let Some(bar) = log::BAR.get() {
            bar.finish_and_clear();
        }
    }
}

/// What is going on, for machines and for people.
fn name(stage: Stage, progress: Option<&Progress>) -> (&'static str, &'static str) {
    match stage {
        Stage::Run(Reading) => ("reading", "reading the inputs"),
        Stage::Run(Compiling) => ("compiling", "compiling the model with its data"),
        Stage::Summary => ("summary", "computing the summary"),
        Stage::Run(_) => activity(progress),
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {prefix}\n{wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(u64::MAX).with_style(style)
}
