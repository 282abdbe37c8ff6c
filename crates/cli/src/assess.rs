//! The diagnostics that `sample`, `resume`, `summary` and `report` share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use mcmc_diag::{Setting, Source};
use mcmc_report::{Assessment, RunFacts, View};
use mcmc_store::{Draws, Manifest, Status};

use crate::failure::{Failure, Result};
use crate::{log, values};

/// Without `--vars`, a longer table shows only the worst variables.
const TABLE_ROWS: usize = 50;

#[derive(Args, Default)]
pub struct Selection {
    /// Run directories, Stan CSV files, or tables of one chain or with a `chain` column
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// The variables to show, such as mu,beta[2],theta*
    #[arg(long, value_name = "NAME,...")]
    pub vars: Vec<String>,

    /// Drop the first N draws of each chain
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::count)]
    pub burn_in: u64,

    /// Judge by nested R-hat, over K groups of consecutive chains [default: as the run had them]
    #[arg(long, value_name = "K", value_parser = values::positive_count)]
    pub superchains: Option<u64>,

    /// The bulk ESS that the verdict asks for [default: the run's target, or 400]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    pub target_ess: Option<f64>,

    /// The threads to use [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = values::positive_count)]
    pub threads: Option<u64>,
}

impl Selection {
    pub fn open(&self) -> Result<Draws> {
        if let Some(threads) = self.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads as usize);
            pool.build_global().map_err(Failure::failed)?;
        }
        let draws = Draws::open(&self.paths)?;
        if self.burn_in > 0 && self.burn_in >= draws.draws() as u64 {
            let message = format!(
                "--burn-in {} leaves none of the {} draws of each chain",
                self.burn_in,
                draws.draws()
            );
            return Err(Failure::refused(message));
        }
        Ok(draws.burn_in(self.burn_in as usize))
    }

    /// Without `--vars` it also checks what no diagnostic reads, such as saved warm-up.
    pub fn open_verified(&self) -> Result<Draws> {
        let draws = self.open()?;
        if self.vars.is_empty() {
            draws.runs().try_for_each(mcmc_store::Run::verify)?;
        }
        Ok(draws)
    }

    pub fn assess(&self, draws: &Draws) -> Result<Assessment> {
        let runs: Vec<&Manifest> = draws.runs().map(|run| run.manifest()).collect();
        let chains = draws.chain_ids().len() as u64;
        let stored_chains: u64 = runs.iter().map(|run| run.settings.chains).sum();
        let are_whole_runs = stored_chains == chains && runs.len() == self.paths.len();
        let superchains = match self.superchains {
            Some(count) if count < 2 || count > chains => {
                let message =
                    format!("--superchains {count} is not between 2 and the {chains} chains");
                return Err(Failure::refused(message));
            }
            Some(count) => Some(count as usize),
            None if are_whole_runs => superchains_of(&runs),
            None => None,
        };
        let mut settings = RunFacts::default().superchains(superchains);
        let mut view = View::default().variables(values::names(&self.vars));
        let aimed_at =
            |run: &&Manifest| run.settings.draws.is_none().then_some(run.settings.target_ess);
        settings = settings.target_ess(self.target_ess.or_else(|| runs.first().and_then(aimed_at)));
        if let Some(depth) = draws.max_depth() {
            settings = settings.max_depth(depth);
        }
        settings = runs.iter().fold(settings, |all, run| all.sticky_values(&run.sticky_values));
        settings =
            settings.given_step_size(runs.iter().any(|run| run.settings.step_size.is_some()));
        for coding in runs.first().into_iter().flat_map(|run| &run.labels) {
            let labels: Arc<[String]> = coding.labels.as_slice().into();
            for (variable, dimensions) in &coding.dimensions {
                view = view.labels(variable, dimensions, &labels);
            }
            if coding.dimensions.is_empty() {
                let indices = coding.indices.join("`, `");
                settings = settings.note("labels", format!("In `{indices}`, {}.", coding.legend()));
            }
        }
        let mut seen = BTreeSet::new();
        let of_runs = runs.iter().flat_map(|run| run.input_notices.iter().chain(&run.notices));
        for notice in of_runs.chain(draws.notices()) {
            if seen.insert(&notice.message) {
                let add = if notice.is_note { RunFacts::note } else { RunFacts::notice };
                settings = add(settings, &notice.code, &notice.message);
            }
        }
        // Totals cover thinned transitions too, but only the whole of a run that has come to rest.
        let is_at_rest = |run: &&Manifest| !matches!(run.status, Status::Running | Status::Failed);
        if are_whole_runs && self.burn_in == 0 && runs.iter().all(is_at_rest) {
            for name in runs[0]
                .totals
                .keys()
                .filter(|&name| runs.iter().all(|run| run.totals.contains_key(name)))
            {
                let tallies = runs.iter().flat_map(|run| run.totals[name].by_chain());
                let totals: Vec<_> = tallies.map(|tally| (tally.count, tally.sum)).collect();
                if totals.len() as u64 == chains {
                    settings = settings.totals(name, totals);
                }
            }
        }
        Ok(Assessment::with_view(draws, &settings, &view)?)
    }

    /// Prints the table, the notes, the warnings and the verdict.
    pub fn print(&self, assessment: &Assessment) -> Result {
        log::output(assessment.table(if self.vars.is_empty() { TABLE_ROWS } else { usize::MAX }))?;
        if self.vars.is_empty() && assessment.summaries().count() > TABLE_ROWS {
            log::output("See --vars.")?;
        }
        warn(assessment);
        log::output(format!("\n{}", assessment.verdict_line()))
    }
}

/// The superchains of runs side by side, if each run has some and all are of one size.
fn superchains_of(runs: &[&Manifest]) -> Option<usize> {
    if let [run] = runs {
        return run.superchains;
    }
    let size = runs.first()?.settings.chains / runs[0].superchains?.max(1) as u64;
    let count = |run: &&Manifest| {
        run.superchains.filter(|&count| count as u64 * size == run.settings.chains)
    };
    runs.iter().map(count).sum()
}

pub fn warn(assessment: &Assessment) {
    for note in assessment.notes() {
        log::remark(&note.code, &note.message);
    }
    for warning in assessment.warnings() {
        let flag = |setting: Setting| format!("--{}", setting.name().replace('_', "-"));
        log::warning(&warning.code, &warning.with_help(flag));
    }
}
