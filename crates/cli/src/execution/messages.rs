//! What the user is told before and after a run.

use std::path::Path;
use std::time::Duration;

use mcmc_fit::Stage::{Compiling, Reading, Sampling};
use mcmc_fit::{Outcome, Plan, Status};
use serde_json::json;

use super::stage::Stage;
use crate::log;

const NAMED_SHORTFALLS: usize = 5;

pub fn start(verb: &str, folder: &Path, seed: u64, plan: &Plan) {
    let (chains, output) = (plan.chains.end - plan.chains.start, folder.display().to_string());
    let noun = if chains == 1 { "chain" } else { "chains" };
    let details = json!({
        "output": output,
        "seed": seed.to_string(),
        "chains": chains,
        "threads": plan.threads,
        "ranks": plan.ranks,
    });
    log::info("start", format!("{verb} {chains} {noun} with seed {seed} into {output}"), details);
    plan.notices.iter().for_each(log::notice);
}

pub fn generated(status: Status, elapsed: Duration) {
    let seconds = elapsed.as_secs_f64();
    let message = match status {
        Status::Stopped => "Stopped; repeat the command with --overwrite to begin again.".into(),
        _ => format!("Finished in {seconds:.3} s."),
    };
    log::info("end", message, json!({"status": status, "elapsed": seconds}));
}

pub fn finished_already(folder: &Path) {
    log::info("note", format!("{} has finished already.", folder.display()), json!({}));
}

/// The run's notices are left to the summary, if one follows.
pub fn end(folder: &Path, outcome: &Outcome, elapsed: Duration, with_notices: bool) {
    let (status, Outcome { warmup, iterations, .. }) = (Status::from(outcome.status), outcome);
    let (kernel, seconds) = (&outcome.tuning.kernel, elapsed.as_secs_f64());
    let length = format!("{warmup} warm-up and {iterations} sampling iterations a chain");
    let message = match status {
        Status::Stopped => {
            format!("Stopped after {length}; `{}` goes on.", command("resume", folder))
        }
        _ => format!("Finished {length} with {kernel} in {seconds:.3} s."),
    };
    let details =
        json!({"status": status, "warmup": warmup, "iterations": iterations, "elapsed": seconds});
    log::info("end", message, details);
    if with_notices {
        outcome.notices.iter().for_each(log::notice);
    }
    if status == Status::NotConverged {
        log::warning("max_draws", &shortfalls(folder, outcome));
    }
}

/// For a process that stops without waiting for its work. `run` is what can be resumed, if anything.
pub fn left(stage: Stage, run: Option<&Path>, elapsed: Duration) {
    let when = match stage {
        Stage::Run(Reading) => "while reading the inputs",
        Stage::Run(Compiling) => "while compiling",
        Stage::Run(Sampling { .. }) => "in the middle of a long step",
        Stage::Summary => "before the summary",
    };
    let sequel = match run {
        Some(folder) => format!("`{}` goes on", command("resume", folder)),
        None => "nothing was written".into(),
    };
    let details = json!({"status": Status::Stopped, "elapsed": elapsed.as_secs_f64()});
    log::info("end", format!("Stopped {when}; {sequel}."), details);
}

fn shortfalls(folder: &Path, Outcome { shortfalls, iterations, .. }: &Outcome) -> String {
    let (worst, rest) = shortfalls.split_at(shortfalls.len().min(NAMED_SHORTFALLS));
    let mut names: Vec<_> = worst.iter().map(|(name, how)| format!("{name} ({how})")).collect();
    names.extend((!rest.is_empty()).then(|| format!("and {} more", rest.len())));
    format!(
        "The run gave up after {iterations} iterations. Short of the target: {}. If the chains \
         agree, go on with `{} --max-draws {}`; if not, look for several modes, or reparameterise.",
        names.join(", "),
        command("resume", folder),
        iterations.saturating_mul(4),
    )
}

pub fn failure_help(folder: &Path) -> String {
    let resume = command("resume", folder);
    format!("once the cause is mended, `{resume}` continues from the last checkpoint")
}

pub fn summary_help(folder: &Path) -> String {
    format!("the draws are saved; try `{}`", command("summary", folder))
}

/// A command that can be pasted into a shell, whatever the folder is called.
fn command(name: &str, folder: &Path) -> String {
    format!("mcmc-engine {name} {}", quoted(&folder.to_string_lossy(), cfg!(windows)))
}

fn quoted(word: &str, is_windows: bool) -> String {
    let plain = if is_windows { r"/._-\:" } else { "/._-" };
    if word.chars().all(|character| character.is_alphanumeric() || plain.contains(character)) {
        word.into()
    } else if !is_windows {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else if word.contains(['$', '`', '%', '“', '”', '„']) {
        // No quotes keep these from both shells, so PowerShell's are used.
        let doubled = |text: String, quote: char| text.replace(quote, &format!("{quote}{quote}"));
        format!("'{}'", "'‘’‚‛".chars().fold(word.into(), doubled))
    } else {
        // A backslash at the end would escape the quote.
        format!("\"{}\"", word.trim_end_matches('\\'))
    }
}

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn a_folder_is_quoted_for_the_shells_of_its_system() {
        assert_eq!(quoted("runs/a-1", false), "runs/a-1");
        assert_eq!(quoted(r"it's\a", false), r"'it'\''s\a'");
        assert_eq!(quoted(r"C:\runs\a-1", true), r"C:\runs\a-1");
        assert_eq!(quoted(r"C:\my runs\it's\", true), r#""C:\my runs\it's""#);
        assert_eq!(quoted("it's $(a)", true), "'it''s $(a)'");
    }
}
