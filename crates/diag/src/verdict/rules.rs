//! What went wrong in a run, and what to do about it.

use super::findings::{Findings, Judged, NEVER_MOVED};
use super::total::Total;
use crate::blame::{Steps, divergence_advice, energy_advice, slowest_to_mix};
use crate::digits::significant;
use crate::sums::mean;
use crate::words::{chains, count, grouped, label, list};
use crate::{
    Degeneracy, Ebfmi, ReadError, Setting, Shortfall, Source, Warning, frozen_chains,
    outlying_chains, read_column,
};

/// The warnings, and the notes.
pub(super) fn apply(run: &Findings, source: &dyn Source) -> Result<[Vec<Warning>; 2], ReadError> {
    let (mut spoilt, mut unassigned) = (Vec::new(), Vec::new());
    for row in run.rows.iter().filter(|row| row.summary.degeneracy == Some(Degeneracy::NotFinite)) {
        let is_derived = !row.is_parameter && row.summary.name != "lp__";
        let is_empty = run.padding.binary_search(&row.column).is_ok()
            || is_derived && read_column(source, row.column)?.iter().all(|x| x.is_nan());
        if is_empty { &mut unassigned } else { &mut spoilt }.push(row);
    }
    let found = [
        frozen(run),
        too_short(run),
        disagreement(run, source)?,
        divergences(run, source)?,
        run.sticky.as_ref().map(|message| Warning::new("sticky_integers", message)),
        low_ess(run),
        tree_depth(run),
        low_ebfmi(run, source)?,
        low_acceptance(run),
        not_finite(&spoilt),
        unreliable_derived(run),
    ];
    let notes = [no_value(&unassigned), slow_energy(run)];
    Ok([found.into_iter().flatten().collect(), notes.into_iter().flatten().collect()])
}

/// The sampler's own warnings with their settings, but for those that repeat one of `found`.
pub(super) fn adopt(notices: &[Warning], found: &[Warning]) -> Vec<Warning> {
    let is_new = |notice: &&Warning| {
        notice.code != NEVER_MOVED && found.iter().all(|warning| warning.code != notice.code)
    };
    let adopt = |notice: &Warning| {
        notice.clone().advising(match notice.code.as_str() {
            "short_warmup" => Some(Setting::Warmup),
            "other_mode" => Some(Setting::Init),
            _ => None,
        })
    };
    notices.iter().filter(is_new).map(adopt).collect()
}

const SUM_OUT: &str = "An integer that cannot move alone is best summed out of the model.";

type Failure<'a> = (&'a Judged, Shortfall);

/// The parameters whose shortfall is of some `kind`, the worst first, if there are any.
fn failing(run: &Findings, kind: fn(Shortfall) -> bool) -> Option<Vec<Failure<'_>>> {
    let failures = run.failures(|row| row.is_parameter && row.shortfall.is_some_and(kind));
    (!failures.is_empty()).then_some(failures)
}

fn with_shortfalls(failures: &[Failure]) -> String {
    list(failures, 3, |(row, shortfall)| format!("{} ({shortfall})", label(&row.summary.name)))
}

/// "every chain", or the chains at `indices` by their numbers.
fn name_chains(run: &Findings, indices: &[usize]) -> String {
    if indices.len() == run.chain_ids.len() && indices.len() > 1 {
        return "every chain".into();
    }
    chains(&indices.iter().map(|&index| run.chain_ids[index]).collect::<Vec<_>>())
}

fn chains_where<T>(statistic: &[T], condition: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..statistic.len()).filter(|&chain| condition(&statistic[chain])).collect()
}

/// "3 of 4,000 transitions (0.075%)".
fn share(total: Total) -> String {
    let (events, all) = (grouped(total.sum as u64), count(total.count as usize, "transition"));
    format!("{events} of {all} ({}%)", significant(100.0 * total.mean(), 2))
}

fn frozen(run: &Findings) -> Option<Warning> {
    let mut advice = "Try other starting values, and check that the model allows a move from them.";
    let what = if run.never_moved() {
        "No parameter ever moved".into()
    } else {
        let failures = failing(run, |shortfall| shortfall == Shortfall::Frozen)?;
        if failures.iter().all(|(row, _)| row.summary.integer) {
            advice = SUM_OUT;
        }
        let names = list(&failures, 3, |(row, _)| label(&row.summary.name));
        format!("The chains are frozen, at different values, in {names}")
    };
    let message = format!(
        "{what}. These draws show only where the chains started: do not use them. {advice}"
    );
    Some(
        Warning::new("frozen_chains", message)
            .advising((advice != SUM_OUT).then_some(Setting::Init)),
    )
}

fn too_short(run: &Findings) -> Option<Warning> {
    run.rows.iter().find(|row| row.shortfall == Some(Shortfall::TooShort))?;
    let draws = count(run.draws, "draw");
    let message = format!("With {draws} in each chain, ESS is undefined; it needs 8. Draw more.");
    Some(Warning::new("too_few_draws", message))
}

fn disagreement(run: &Findings, source: &dyn Source) -> Result<Option<Warning>, ReadError> {
    let Some(failures) = failing(run, |shortfall| matches!(shortfall, Shortfall::Rhat(_))) else {
        return Ok(None);
    };
    let mut advice = "No chain stands apart, so more draws may be enough. If R-hat does not fall, \
        reparameterise, and check that the posterior is proper."
        .to_owned();
    let mut settings = Vec::new();
    for (row, _) in failures.iter().take(3) {
        let draws = read_column(source, row.column)?;
        let (stuck, apart) = (frozen_chains(draws.view()), outlying_chains(draws.view()));
        let name = label(&row.summary.name);
        if !stuck.is_empty() && !row.summary.integer {
            settings = vec![Setting::Warmup, Setting::Init];
            let who = name_chains(run, &stuck);
            advice = format!(
                "{name} never moves in {who}: try a longer warm-up, or other starting values."
            );
            break;
        } else if !stuck.is_empty() {
            advice = format!("{name} never moves in {}. {SUM_OUT}", name_chains(run, &stuck));
            break;
        } else if !apart.is_empty() {
            advice = format!(
                "In {name}, the rest differ from {}. Look at the trace: a chain that is stuck, as \
                 in a funnel, calls for reparameterising, and one in another mode for a constraint \
                 or a firmer prior. More draws seldom cure either.",
                name_chains(run, &apart)
            );
            break;
        }
    }
    let message = format!("The chains disagree on {}. {advice}", with_shortfalls(&failures));
    Ok(Some(Warning::new("chains_disagree", message).advising(settings)))
}

fn divergences(run: &Findings, source: &dyn Source) -> Result<Option<Warning>, ReadError> {
    let totals = &run.statistics.divergences;
    let affected = chains_where(totals, |total| total.sum > 0.0);
    if affected.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "{} diverged, in {}. The sampler may be missing a region of high curvature, which biases \
         the estimates. {}",
        share(totals.iter().copied().sum()),
        name_chains(run, &affected),
        divergence_advice(source, run.statistics.steps)?,
    );
    Ok(Some(Warning::new("divergences", message).advising(run.statistics.steps.remedy())))
}

fn low_ess(run: &Findings) -> Option<Warning> {
    let failures = failing(run, |s| matches!(s, Shortfall::BulkEss(_) | Shortfall::TailEss(_)))?;
    let (bulk, tail) = (run.criteria.min_ess_bulk, run.criteria.min_ess_tail);
    let needed =
        |(row, _): &Failure| (bulk / row.summary.ess_bulk).max(tail / row.summary.ess_tail);
    // A factor holds for draws and for iterations, which differ in a thinned run.
    let factor = failures.iter().map(needed).fold(1.0, f64::max);
    let message = format!(
        "There are too few effective draws of {}; the aim is {bulk} in the bulk and {tail} in the \
         tails. Chains about {} times as long should reach it.",
        with_shortfalls(&failures),
        significant(1.1 * factor, 2),
    );
    Some(Warning::new("low_ess", message))
}

fn tree_depth(run: &Findings) -> Option<Warning> {
    let total: Total = run.statistics.full_trees.iter().copied().sum();
    (total.sum > 0.0).then(|| {
        let message = format!(
            "{} reached the greatest tree depth. This costs time but does not bias the estimates.{} \
             Allow deeper trees, or look for heavy tails and for parameters that the data cannot \
             tell apart.",
            share(total),
            slowest(run),
        );
        Warning::new("max_tree_depth", message).advising([Setting::MaxDepth])
    })
}

fn low_ebfmi(run: &Findings, source: &dyn Source) -> Result<Option<Warning>, ReadError> {
    let affected = run.statistics.ebfmi.low_chains();
    if affected.is_empty() || run.statistics.ebfmi.is_outlasted() {
        return Ok(None);
    }
    let message = format!(
        "E-BFMI is below {} in {}, down to {:.2}. The sampler is slow to cross the posterior's \
         levels of energy and may miss its tails. {}",
        Ebfmi::LOW,
        name_chains(run, &affected),
        run.statistics.ebfmi.by_chain().iter().copied().fold(Ebfmi::LOW, f64::min),
        energy_advice(source)?,
    );
    Ok(Some(Warning::new("low_ebfmi", message)))
}

/// The least of many chains' estimates is low by chance, so the note goes by their mean.
fn slow_energy(run: &Findings) -> Option<Warning> {
    let ebfmi = &run.statistics.ebfmi;
    let usual = mean(ebfmi.by_chain());
    (ebfmi.is_outlasted() && usual < Ebfmi::LOW).then(|| {
        let message = format!(
            "E-BFMI is {usual:.2}: the sampler is slow to cross the posterior's levels of energy, \
             but has crossed them often enough. Reparameterising funnels and heavy tails would \
             save time."
        );
        Warning::new("slow_energy", message)
    })
}

fn slowest(run: &Findings) -> String {
    slowest_to_mix(run.rows.iter().filter(|row| row.is_parameter).map(|row| &row.summary))
}

fn low_acceptance(run: &Findings) -> Option<Warning> {
    // Hamiltonian kernels aim at 0.65 or more, and random walks at 0.234 or more.
    let is_hamiltonian = run.statistics.leapfrogs.iter().any(|total| total.sum > 0.0);
    let (shorter, setting) = match run.statistics.steps {
        Steps::Given => (" with a smaller step size", Setting::StepSize),
        Steps::Tuned(_) => (" or a higher target acceptance", Setting::TargetAccept),
    };
    let (low, or_else) = if is_hamiltonian { (0.4, shorter) } else { (0.05, "") };
    let totals = &run.statistics.acceptance;
    // Stan CSV has zeros for a statistic that the sampler lacks. True zeros show as frozen chains.
    totals.iter().find(|total| total.sum > 0.0)?;
    let affected = chains_where(totals, |total| total.count >= 50 && total.mean() < low);
    (!affected.is_empty()).then(|| {
        let message = format!(
            "The acceptance rate is below {low} in {}, down to {:.3}: the steps are too long for \
             where the chain went.{} Try a longer warm-up{or_else}.",
            name_chains(run, &affected),
            totals.iter().map(Total::mean).fold(low, f64::min),
            slowest(run),
        );
        Warning::new("low_acceptance", message)
            .advising([Setting::Warmup])
            .advising(is_hamiltonian.then_some(setting))
    })
}

fn not_finite(rows: &[&Judged]) -> Option<Warning> {
    (!rows.is_empty()).then(|| {
        let message = format!(
            "Some draws of {} are NaN or infinite, so there are no diagnostics for them. Look for \
             an overflow, an argument outside its domain or a branch that assigns nothing.",
            list(rows, 3, |row| label(&row.summary.name))
        );
        Warning::new("not_finite", message)
    })
}

/// A quantity that the model switches off says nothing against the draws of the others.
fn no_value(rows: &[&Judged]) -> Option<Warning> {
    (!rows.is_empty()).then(|| {
        let names = list(rows, 3, |row| label(&row.summary.name));
        let message =
            format!("Every draw of {names} is NaN, as when a variable is never assigned.");
        Warning::new("no_value", message)
    })
}

/// Said only when the parameters pass, since otherwise it follows from their failure.
fn unreliable_derived(run: &Findings) -> Option<Warning> {
    let failures = run.failures(|row| row.shortfall != Some(Shortfall::TooShort));
    (!failures.is_empty() && failing(run, |_| true).is_none()).then(|| {
        let message = format!(
            "The parameters pass, but what is computed from them does not: {}. Draw more before \
             relying on it.",
            with_shortfalls(&failures)
        );
        Warning::new("unreliable_derived", message)
    })
}
