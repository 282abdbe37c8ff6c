//! Progress: a bar on a terminal, and elsewhere a line now and then.

use std::time::Duration;

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use mcmc_fit::Stage::{Compiling, Reading};
use mcmc_fit::{Activity, Phase, Progress};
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
            Some(progress) => (position(words, progress), health(progress)),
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
    match (stage, progress.map(|progress| (progress.activity, progress.phase))) {
        (Stage::Run(Reading), _) => ("reading", "reading the inputs"),
        (Stage::Run(Compiling), _) => ("compiling", "compiling the model with its data"),
        (Stage::Summary, _) => ("summary", "computing the summary"),
        (_, None | Some((Activity::Starting, _))) => ("starting", "starting the chains"),
        (_, Some((Activity::Checking, _))) => ("checking", "checking convergence at"),
        (_, Some((_, Phase::Warmup))) => ("warmup", "warm-up"),
        (_, Some((_, Phase::Sampling))) => ("sampling", "sampling"),
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {prefix}\n{wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(u64::MAX).with_style(style)
}

fn position(phase: &str, progress: &Progress) -> String {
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
