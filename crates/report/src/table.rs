//! The summary table, whose cells the terminal and the page share.

use std::ops::Deref;

use mcmc_diag::digits::{self, last_place, magnitude, plain, significant, to_place};
use mcmc_diag::words::{count, label};
use mcmc_diag::{Degeneracy, Judged};

/// A variable that is shown.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub judged: Judged,
    /// The labels that its indices stand for.
    pub label: Option<String>,
}

impl Deref for Row {
    type Target = Judged;

    fn deref(&self) -> &Judged {
        &self.judged
    }
}

/// The headings of the columns of numbers.
pub(crate) fn headings(rows: &[&Row]) -> [&'static str; 9] {
    let rhat = if rows.iter().any(|row| row.is_nested()) { "rhat_nested" } else { "rhat" };
    ["mean", "mcse", "sd", "5%", "50%", "95%", "ess_bulk", "ess_tail", rhat]
}

/// A variable's name, and the labels that its indices stand for.
pub(crate) fn name(row: &Row) -> String {
    let name = &row.summary.name;
    row.label.as_ref().map_or_else(|| label(name), |text| label(&format!("{name} {text}")))
}

/// One variable's numbers, in the order of [`headings`].
pub(crate) fn cells(row: &Row) -> [String; 9] {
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
    [
        estimate(summary.mean),
        significant(summary.mcse_mean, 2),
        estimate(if constant { 0.0 } else { summary.sd }),
        quantile(summary.q5),
        quantile(summary.q50),
        quantile(summary.q95),
        digits::ess(summary.ess_bulk),
        digits::ess(summary.ess_tail),
        digits::rhat(summary.judged_rhat()),
    ]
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

/// Lays out `rows`, of `total` variables, with the decimal points of a column under one another.
pub(crate) fn text(rows: &[&Row], total: usize) -> String {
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
    for (line, row) in lines[1..].iter_mut().zip(rows) {
        *line += if row.shortfall.is_some() { "  ! " } else { "  " };
        *line += &remark(row);
    }
    if total > rows.len() {
        let (shown, total) = (rows.len(), count(total, "variable"));
        lines.push(format!("The worst {shown} of {total}; others can be chosen by name."));
    }
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}
