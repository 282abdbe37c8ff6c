//! The summary of draws, in the light of all that their runs recorded.

use std::collections::BTreeSet;
use std::sync::Arc;

use mcmc_diag::{Role, Source};
use mcmc_engine::Plan;
use mcmc_report::{Assessment, RunFacts, View};
use mcmc_store::{Manifest, Status, StoredRun};

use crate::options::values;
use crate::{Draws, Error, Result, Selection};

impl Selection {
    /// Refuses variables that the run of this plan will not have.
    pub fn check(&self, plan: &Plan) -> Result {
        if self.vars.is_empty() {
            return Ok(());
        }
        Ok(View::default().variables(values::names(&self.vars)).check(&plan.columns())?)
    }
}

impl Draws {
    /// The places of the columns that the selection names, or else of all but the statistics.
    pub fn selected_columns(&self) -> Result<Vec<usize>> {
        let (all, names) = (self.columns(), values::names(&self.selection.vars));
        if names.is_empty() {
            return Ok((0..all.len()).filter(|&at| all[at].role != Role::Statistic).collect());
        }
        Ok(View::default().variables(names).chosen(all)?.into_iter().collect())
    }

    /// The estimates, warnings and verdict.
    pub fn summary(&self) -> Result<Assessment> {
        let (runs, selection) = (self.manifests(), &self.selection);
        let chains = self.chain_ids().len() as u64;
        let stored_chains: u64 = runs.iter().map(|run| run.settings.chains).sum();
        let are_whole_runs = stored_chains == chains && runs.len() == self.paths.len().max(1);
        let superchains = match selection.superchains {
            Some(count) if count < 2 || count > chains => {
                let message =
                    format!("`superchains` {count} is not between 2 and the {chains} chains");
                return Err(Error::bad_input(message).naming(["superchains"]));
            }
            Some(count) => Some(count as usize),
            None if are_whole_runs => superchains_of(&runs),
            None => None,
        };
        let mut facts = RunFacts::default().superchains(superchains);
        let masses = values::masses(&selection.interval).map_err(Error::bad_input)?;
        let mut view = View::default().variables(values::names(&selection.vars)).intervals(masses);
        let aimed_at =
            |run: &&Manifest| run.settings.draws.is_none().then_some(run.settings.target_ess);
        facts = facts.target_ess(selection.target_ess.or_else(|| runs.first().and_then(aimed_at)));
        if let Some(depth) = self.max_depth() {
            facts = facts.max_depth(depth);
        }
        facts = runs.iter().fold(facts, |all, run| all.sticky_values(&run.sticky_values));
        facts = facts.given_step_size(runs.iter().any(|run| run.settings.is_given("step_size")));
        for coding in runs.first().into_iter().flat_map(|run| &run.labels) {
            let labels: Arc<[String]> = coding.labels.as_slice().into();
            for (variable, dimensions) in &coding.dimensions {
                view = view.labels(variable, dimensions, &labels);
            }
            if coding.dimensions.is_empty() {
                let indices = coding.indices.join("`, `");
                facts = facts.note("labels", format!("In `{indices}`, {}.", coding.legend()));
            }
        }
        if self.is_prior_only() {
            facts = facts
                .note("prior_only", "The likelihood was left out: these draws are of the prior.");
        }
        let (mut seen, own) = (BTreeSet::new(), self.notices());
        let of_runs = runs.iter().flat_map(|run| run.input_notices.iter().chain(&run.notices));
        for notice in of_runs.chain(&own) {
            if seen.insert(&notice.message) {
                let add = if notice.is_note { RunFacts::note } else { RunFacts::notice };
                facts = add(facts, &notice.code, &notice.message);
            }
        }
        if let Some(shares) = self.mode_shares()? {
            facts = facts.note("mode_shares", shares);
        }
        if let Some(dic) = self.dic_at_hand()? {
            facts = facts.note("dic", dic.to_string());
        }
        // Totals cover thinned transitions too, but only the whole of a run that has come to rest.
        let is_at_rest = |run: &&Manifest| !matches!(run.status, Status::Running | Status::Failed);
        if are_whole_runs && selection.burn_in == 0 && runs.iter().all(is_at_rest) {
            for name in runs[0]
                .totals
                .keys()
                .filter(|&name| runs.iter().all(|run| run.totals.contains_key(name)))
            {
                let tallies = runs.iter().flat_map(|run| run.totals[name].by_chain());
                let totals: Vec<_> = tallies.map(|tally| (tally.count, tally.sum)).collect();
                if totals.len() as u64 == chains {
                    facts = facts.totals(name, totals);
                }
            }
        }
        let is_as_run = are_whole_runs
            && selection.burn_in == 0
            && superchains == superchains_of(&runs)
            && runs.iter().all(|run| run.is_finished());
        let checked = self.checked.as_ref().filter(|_| is_as_run);
        let run = self.whole_run().filter(|_| is_as_run);
        if let Some(checked) = checked {
            facts = facts.summaries(checked);
        } else if let Some(mut stored) = run.and_then(StoredRun::summaries) {
            // What is asked for by name is read again, so that damage to it shows.
            let chosen = view.chosen(self.columns())?;
            let names: BTreeSet<_> = chosen.iter().map(|&at| &self.columns()[at].name).collect();
            stored.retain(|summary| !names.contains(&summary.name));
            facts = facts.summaries(&stored);
        }
        let assessment = self.on_pool(|| Assessment::with_view(self, &facts, &view))?;
        // Only the process that made a run writes to it.
        if let Some(Err(error)) =
            run.filter(|_| checked.is_some()).map(|run| run.store_summaries(assessment.measured()))
        {
            tracing::debug!(%error, "the summary was not stored");
        }
        Ok(assessment)
    }
}

/// The superchains of runs side by side, if each run has some and all are of one size.
pub(crate) fn superchains_of(runs: &[&Manifest]) -> Option<usize> {
    if let [run] = runs {
        return run.superchains;
    }
    let size = runs.first()?.settings.chains / runs[0].superchains?.max(1) as u64;
    let count = |run: &&Manifest| {
        run.superchains.filter(|&count| count as u64 * size == run.settings.chains)
    };
    runs.iter().map(count).sum()
}
