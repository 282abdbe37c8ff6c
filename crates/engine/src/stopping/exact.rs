//! The exact diagnostics, a few columns at a time, with the work shared among the ranks.

use mcmc_diag::{Degeneracy, Shortfall, Summary, batch_columns, is_padding, summarize_array};
use ndarray::{Array3, ArrayView2, Axis, concatenate, s};
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::rule::Rule;
use crate::ranks::{pack, unpack};
use crate::{Error, Ranks};

/// In a wide model each batch costs a pass over the rows. So the likeliest failure is tried alone,
/// then this many other guesses, and then the rest in their own order.
pub(super) const GUESSES: usize = 24;

/// What every rank learns about one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Finding {
    pub column: usize,
    pub shortfall: Option<Shortfall>,
    pub rhat: f64,
    pub ess: f64,
    pub finite: bool,
    pub constant: bool,
}

type Examined = (Vec<Finding>, Vec<Summary>);

impl Rule<'_> {
    /// Judges the columns in `order`, and with `hasty` only until one falls short. Also returns the
    /// summaries that this rank computed. Both come in the order of the columns, unless the check is
    /// interrupted.
    pub(super) fn examine(
        &self,
        mut order: &[usize],
        evidence: &Evidence<'_>,
        hasty: bool,
    ) -> Result<Option<Examined>, Error> {
        let draws = evidence.draws() as usize;
        let most = batch_columns(draws * self.plan.settings.chains as usize).max(2);
        let (mut findings, mut summaries) = (Vec::<Finding>::new(), Vec::new());
        let passes = |found: &Finding| found.shortfall.is_none();
        while !order.is_empty() && (!hasty || findings.iter().all(passes)) {
            if evidence.ranks.share(Ok(evidence.interrupt.is_raised()))?.contains(&true) {
                return Ok(None);
            }
            let size = match (hasty, self.is_wide(), findings.len()) {
                (true, true, 0) => 1,
                (true, true, 1) => GUESSES.min(most),
                (true, false, examined) => (4 * examined).clamp(2, most),
                _ => most,
            };
            let batch;
            (batch, order) = order.split_at(size.min(order.len()));

            let local = evidence.ranks.agree(self.read(batch, draws, evidence))?;
            let (columns, values) = deal(batch, local, evidence.ranks);
            let named = Vec::from_iter(columns.iter().map(|&column| &self.columns[column]));
            let superchains = self.plan.superchains;
            let own =
                evidence.workers.install(|| summarize_array(&named, values.view(), superchains));

            let found = (columns.iter().zip(&own).zip(values.outer_iter()))
                .map(|((&column, summary), draws)| self.judge(column, summary, draws));
            findings.extend(evidence.ranks.share(Ok(Vec::from_iter(found)))?.into_iter().flatten());
            summaries.extend(columns.iter().copied().zip(own));
            // The first guesses are read apart, and so more slowly than the rest will be.
            if size == most {
                (evidence.tell)(findings.len() as f64 / self.judged.len() as f64);
            }
        }
        findings.sort_by_key(|found| found.column);
        summaries.sort_by_key(|(column, _)| *column);
        Ok(Some((findings, summaries.into_iter().map(|(_, summary)| summary).collect())))
    }

    fn read(
        &self,
        columns: &[usize],
        draws: usize,
        evidence: &Evidence<'_>,
    ) -> Result<Array3<f64>, Error> {
        let chains = &self.plan.local_chains;
        let shape = (columns.len(), (chains.end - chains.start) as usize, draws);
        if chains.is_empty() || draws == 0 {
            return Ok(Array3::zeros(shape));
        }
        let read = evidence.read;
        let values = evidence.workers.install(|| read(columns))?;
        if values.dim() != shape {
            let message =
                format!("the sink returned {:?} draws instead of {shape:?}", values.dim());
            return Err(Error::Sink(message.into()));
        }
        Ok(values)
    }

    fn judge(&self, column: usize, summary: &Summary, draws: ArrayView2<f64>) -> Finding {
        let is_padding = is_padding(&self.columns[column], draws);
        Finding {
            column,
            shortfall: self.criteria.shortfall(summary),
            rhat: summary.judged_rhat(),
            ess: summary.ess_bulk,
            finite: is_padding || summary.degeneracy != Some(Degeneracy::NotFinite),
            constant: is_padding || summary.degeneracy == Some(Degeneracy::Constant),
        }
    }
}

/// Trades this rank's chains of all `columns` for all chains of its share of them.
fn deal<'c>(
    columns: &'c [usize],
    local: Array3<f64>,
    ranks: &dyn Ranks,
) -> (&'c [usize], Array3<f64>) {
    let count = ranks.count();
    if count == 1 {
        return (columns, local);
    }
    let share_of = |rank: usize| rank * columns.len() / count..(rank + 1) * columns.len() / count;
    let part_for = |rank| {
        let part = local.slice(s![share_of(rank), .., ..]);
        pack(&(part.dim(), Vec::from_iter(part.iter().copied())))
    };
    let open = |bytes: Vec<u8>| {
        let (shape, values): ((usize, usize, usize), _) = unpack(&bytes);
        Array3::from_shape_vec(shape, values).expect("a part has the shape that it came with")
    };
    let parts: Vec<_> =
        ranks.exchange((0..count).map(part_for).collect()).into_iter().map(open).collect();
    let views: Vec<_> = parts.iter().map(|part| part.view()).collect();
    let whole = concatenate(Axis(1), &views).expect("all chains are equally long");
    (&columns[share_of(ranks.rank())], whole)
}
