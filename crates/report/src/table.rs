//! The summary table, whose cells the terminal and the page share.

use mcmc_diag::Degeneracy;
use mcmc_diag::digits::{self, last_place, magnitude, plain, significant, to_place};
use mcmc_diag::words::{grouped, label};

use crate::order::Entry;
use crate::{Interval, Row};

/// The quantiles that are shown, in ascending order, each after its probability.
fn quantiles(row: &Row) -> Vec<(f64, f64)> {
    let summary = &row.summary;
    let usual = [Interval { probability: 0.9, lower: summary.q5, upper: summary.q95 }];
    let intervals = if row.intervals.is_empty() { &usual } else { &row.intervals[..] };
    let lower = intervals.iter().rev().map(|one| (Interval::tails(one.probability)[0], one.lower));
    let upper = intervals.iter().map(|one| (Interval::tails(one.probability)[1], one.upper));
    lower.chain([(0.5, summary.q50)]).chain(upper).collect()
}

/// The headings of the columns of numbers.
pub(crate) fn headings(rows: &[&Row]) -> Vec<String> {
    let rhat = if rows.iter().any(|row| row.is_nested()) { "rhat_nested" } else { "rhat" };
    let percent = |(probability, _): (f64, f64)| format!("{}%", (1e10 * probability).round() / 1e8);
    let quantiles = rows.iter().take(1).flat_map(|row| quantiles(row)).map(percent);
    let [before, after] = [["mean", "mcse", "sd"], ["ess_bulk", "ess_tail", rhat]];
    before.map(String::from).into_iter().chain(quantiles).chain(after.map(String::from)).collect()
}

/// A variable's name, and the labels that its indices stand for.
pub(crate) fn name(row: &Row) -> String {
    let name = &row.summary.name;
    row.label.as_ref().map_or_else(|| label(name), |text| label(&format!("{name} {text}")))
}

/// One variable's numbers, in the order of [`headings`].
pub(crate) fn cells(row: &Row) -> Vec<String> {
    let summary = &row.summary;
    let constant = summary.degeneracy == Some(Degeneracy::Constant);
    let place = last_place(summary).filter(|_| !constant);
    let estimate = |x: f64| place.map_or_else(|| plain(x), |place| to_place(x, place));
    // Heavy tails blur the mean far more than the quantiles, which must still differ in print.
    let gap = (summary.q50 - summary.q5).min(summary.q95 - summary.q50);
    let quantile = |x: f64| match place {
        _ if summary.integer => to_place(x, 0),
        Some(place) if gap > 0.0 && gap.is_finite() => to_place(x, place.min(magnitude(gap) - 1)),
        _ => estimate(x),
    };
    let moments = [
        estimate(summary.mean),
        significant(summary.mcse_mean, 2),
        estimate(if constant { 0.0 } else { summary.sd }),
    ];
    let diagnostics = [
        digits::ess(summary.ess_bulk),
        digits::ess(summary.ess_tail),
        digits::rhat(summary.judged_rhat()),
    ];
    let quantiles = quantiles(row).into_iter().map(|(_, x)| quantile(x));
    moments.into_iter().chain(quantiles).chain(diagnostics).collect()
}

/// Why a variable falls short, has no diagnostics or passes despite them; otherwise empty.
pub(crate) fn remark(row: &Row) -> String {
    match (row.summary.degeneracy, row.shortfall) {
        (Some(degeneracy), _) => degeneracy.to_string(),
        (None, Some(shortfall)) => shortfall.to_string(),
        (None, None) if row.is_steady => "judged by MCSE".into(),
        (None, None) => String::new(),
    }
}

/// The row's own remark, and how many it stands for.
fn remark_on(Entry { row, stands_for }: &Entry<'_>) -> String {
    let mut parts = vec![remark(row)];
    if !stands_for.is_empty() {
        parts.push(format!("worst of {}", grouped(stands_for.len() as u64)));
    }
    if let short @ 2.. = stands_for.iter().filter(|row| row.shortfall.is_some()).count() {
        parts.push(format!("{} fall short", grouped(short as u64)));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("; ")
}

/// Lays out `entries`, of `total` rows, with the decimal points of a column under one another.
pub(crate) fn text(entries: &[Entry<'_>], total: usize) -> String {
    let rows = &entries.iter().map(|entry| entry.row).collect::<Vec<_>>();
    let names = rows.iter().map(|row| name(row));
    let mut lines: Vec<String> = std::iter::once("variable".into()).chain(names).collect();
    let width = lines.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    lines.iter_mut().for_each(|line| *line = format!("{line:width$}"));

    let cells: Vec<_> = rows.iter().map(|row| cells(row)).collect();
    for (index, heading) in headings(rows).into_iter().enumerate() {
        let parts = cells
            .iter()
            .map(|row| &row[index])
            .map(|cell| cell.split_at(cell.find(['.', 'e']).unwrap_or(cell.len())));
        let (whole, fraction) =
            parts.clone().fold((0, 0), |(w, f), part| (part.0.len().max(w), part.1.len().max(f)));
        let width = heading.len().max(whole + fraction);
        lines[0] += &format!("  {heading:>width$}");
        for (line, (left, right)) in lines[1..].iter_mut().zip(parts) {
            *line += &format!("  {left:>0$}{right:fraction$}", width - fraction);
        }
    }
    for (line, entry) in lines[1..].iter_mut().zip(entries) {
        *line += if entry.row.shortfall.is_some() { "  ! " } else { "  " };
        *line += &remark_on(entry);
    }
    if total > rows.len() {
        let (shown, total) = (rows.len(), grouped(total as u64));
        lines.push(format!("{shown} of {total} rows; others can be chosen by name."));
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
