//! What a generated run takes over from the runs that made its draws, so that it is judged alike.

use mcmc_diag::Source;
use mcmc_store::{Manifest, Settings, Status};

use crate::Draws;
use crate::assess::superchains_of;
use crate::job::random_seed;

/// The `seed` serves for the chains of draws that have none of their own.
pub fn inherited(draws: &Draws, seed: Option<u64>) -> Manifest {
    let (runs, ids) = (draws.manifests(), draws.chain_ids());
    let mut manifest = match runs.first() {
        Some(first) => {
            let mut manifest = Manifest::new(first.seed, first.settings.clone());
            manifest.kernel.clone_from(&first.kernel);
            manifest.tuning.clone_from(&first.tuning);
            manifest.labels.clone_from(&first.labels);
            manifest.derived.clone_from(&first.derived);
            manifest
        }
        None => {
            let mut settings = Settings::default();
            settings.kernel = "unknown".into();
            Manifest::new(seed.unwrap_or_else(random_seed), settings)
        }
    };
    match draws.max_depth() {
        Some(depth) => manifest.tuning.insert("max_depth".into(), depth.into()),
        None => manifest.tuning.remove("max_depth"),
    };
    let of_runs = runs.iter().flat_map(|run| run.notices.iter().cloned());
    manifest.notices = of_runs.chain(draws.notices()).collect();
    manifest.sticky_values = runs.iter().flat_map(|run| run.sticky_values.clone()).collect();
    if runs.iter().map(|run| run.settings.chains).sum::<u64>() == ids.len() as u64 {
        manifest.superchains = superchains_of(&runs);
        // The totals count the transitions that were thinned away too.
        if let ([run], 0) = (&runs[..], draws.selection.burn_in)
            && !matches!(run.status, Status::Running | Status::Failed)
        {
            manifest.totals.clone_from(&run.totals);
        }
    }
    let settings = &mut manifest.settings;
    let are_consecutive = ids.array_windows().all(|[one, next]| one + 1 == *next);
    settings.first_chain = if are_consecutive { ids[0].max(1) as u64 } else { 1 };
    (settings.chains, settings.draws) = (ids.len() as u64, Some(draws.draws() as u64));
    (settings.thin, settings.auto_thin, settings.max_draws) = (1, false, None);
    (settings.warmup, settings.save_warmup, settings.superchains) = (None, false, None);
    manifest
}
