//! Every estimate and diagnostic of a variable at once.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use ndarray::{ArrayView2, ArrayView3};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::nested;
use crate::source::{Column, ReadError, Source, map_array, map_columns};
use crate::stay::{LONG_STAY, mean_stay};
use crate::sums::{all, mapped};
use crate::variable::{Degeneracy, Tables, Variable, is_frozen};

/// The estimates and diagnostics of one scalar. An undefined value is NaN, and `null` in JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The scalar's name, such as `beta[1]`.
    pub name: String,
    /// The mean of all draws.
    pub mean: f64,
    /// Their standard deviation.
    pub sd: f64,
    /// The 5% quantile.
    pub q5: f64,
    /// The median.
    pub q50: f64,
    /// The 95% quantile.
    pub q95: f64,
    /// See [`mcse_mean`](crate::mcse_mean).
    pub mcse_mean: f64,
    /// See [`mcse_sd`](crate::mcse_sd).
    pub mcse_sd: f64,
    /// See [`ess_bulk`](crate::ess_bulk).
    pub ess_bulk: f64,
    /// See [`ess_tail`](crate::ess_tail).
    pub ess_tail: f64,
    /// See [`ess_mean`](crate::ess_mean).
    pub ess_mean: f64,
    /// See [`rhat`](crate::rhat).
    pub rhat: f64,
    /// See [`rhat_basic`](crate::rhat_basic).
    pub rhat_basic: f64,
    /// See [`rhat_nested`](crate::rhat_nested). Present when the chains form superchains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rhat_nested: Option<f64>,
    /// Why R-hat or ESS is undefined.
    #[serde(rename = "undefined", skip_serializing_if = "Option::is_none")]
    pub degeneracy: Option<Degeneracy>,
    /// Whether every draw is a whole number.
    #[serde(skip)]
    pub integer: bool,
    /// How many chains never move.
    #[serde(skip)]
    pub frozen_chains: usize,
    /// Whether some of those chains differ in their value.
    #[serde(skip)]
    pub frozen_apart: bool,
    /// For an integer that stays long when it leaves its median, how many such stays the draws have
    /// room for. Otherwise infinite.
    #[serde(skip)]
    pub room_for_stays: f64,
}

impl Summary {
    /// Summarises `draws`, which has one row for each chain. For many variables, [`summarize`]
    /// is faster.
    pub fn new(
        name: impl Into<String>,
        draws: ArrayView2<f64>,
        superchains: Option<usize>,
    ) -> Self {
        Self::with_tables(name.into(), draws, superchains, &Tables::default())
    }

    fn with_tables(
        name: String,
        draws: ArrayView2<f64>,
        superchains: Option<usize>,
        tables: &Tables,
    ) -> Self {
        let variable = Variable::new(draws, tables);
        let (scaled, degeneracy) = (&variable.scaled, variable.degeneracy);
        let frozen: Vec<f64> = scaled.iter().filter(|x| is_frozen(x)).map(|x| x[0]).collect();
        let integer = variable.chains.iter().all(|chain| all(chain, is_integer));
        let q50 = variable.quantile(0.5);
        let stay =
            integer.then(|| mean_stay(&variable.chains, q50)).filter(|&stay| stay >= LONG_STAY);
        Self {
            name,
            mean: variable.mean(),
            sd: variable.sd(),
            q5: variable.quantile(0.05),
            q50,
            q95: variable.quantile(0.95),
            mcse_mean: variable.mcse_mean(),
            mcse_sd: variable.mcse_sd(),
            ess_bulk: variable.ess_bulk(),
            ess_tail: variable.ess_tail(),
            ess_mean: variable.ess_mean(),
            rhat: variable.rhat(),
            rhat_basic: variable.rhat_basic(),
            rhat_nested: superchains.map(|count| nested::of_scaled(scaled, degeneracy, count)),
            degeneracy,
            integer,
            frozen_chains: frozen.len(),
            frozen_apart: frozen.iter().any(|&x| x != frozen[0]),
            room_for_stays: stay.map_or(f64::INFINITY, |stay| draws.len() as f64 / stay),
        }
    }

    /// The R-hat by which the variable is judged: nested where that is defined, else split.
    pub fn judged_rhat(&self) -> f64 {
        self.rhat_nested.filter(|rhat| !rhat.is_nan()).unwrap_or(self.rhat)
    }
}

/// Every field of a [`Summary`] by position, for `#[serde(with)]` in a format that keeps all bits.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Summary")]
pub struct WholeSummary {
    name: String,
    mean: f64,
    sd: f64,
    q5: f64,
    q50: f64,
    q95: f64,
    mcse_mean: f64,
    mcse_sd: f64,
    ess_bulk: f64,
    ess_tail: f64,
    ess_mean: f64,
    rhat: f64,
    rhat_basic: f64,
    rhat_nested: Option<f64>,
    degeneracy: Option<Degeneracy>,
    integer: bool,
    frozen_chains: usize,
    frozen_apart: bool,
    room_for_stays: f64,
}

/// Whether `x` is a whole number of 32 bits.
#[inline(always)]
fn is_integer(x: f64) -> bool {
    (x == x.trunc()) & (x >= f64::from(i32::MIN)) & (x <= f64::from(i32::MAX))
}

/// Summarises variables of one shape. Copies are summarised once: a model's fitted values repeat
/// wherever the rows of its data do, and a symmetric matrix has most elements twice.
#[derive(Default)]
struct Summarizer {
    superchains: Option<usize>,
    tables: Tables,
    /// By the bits of the first draw, and a hash of all.
    known: Mutex<HashMap<[u64; 2], Summary>>,
}

impl Summarizer {
    fn summary(&self, column: &Column, draws: ArrayView2<f64>) -> Summary {
        let (name, known) =
            (column.name.clone(), || self.known.lock().unwrap_or_else(PoisonError::into_inner));
        let key = draws.as_slice().zip(draws.first()).map(|(all, first)| {
            [first.to_bits(), XxHash64::oneshot(0, mapped(all, f64::to_le_bytes).as_flattened())]
        });
        if let Some(copy) = key.and_then(|key| known().get(&key).cloned()) {
            return Summary { name, ..copy };
        }
        let summary = Summary::with_tables(String::new(), draws, self.superchains, &self.tables);
        known().extend(key.map(|key| (key, summary.clone())));
        Summary { name, ..summary }
    }
}

/// Summarises the `columns` of `source`, in parallel on the current rayon pool.
pub fn summarize(
    source: &dyn Source,
    columns: &[usize],
    superchains: Option<usize>,
) -> Result<Vec<Summary>, ReadError> {
    let summarizer = Summarizer { superchains, ..Summarizer::default() };
    map_columns(source, columns, |column, draws| summarizer.summary(column, draws))
}

/// The same for `draws` that are in memory, as `columns` by chains by draws.
pub fn summarize_array(
    columns: &[&Column],
    draws: ArrayView3<f64>,
    superchains: Option<usize>,
) -> Vec<Summary> {
    let summarizer = Summarizer { superchains, ..Summarizer::default() };
    map_array(columns, draws, |column, draws| summarizer.summary(column, draws))
}

/// Whether a column only fills a gap in a ragged array: it is an element, and always NaN.
pub fn is_padding(column: &Column, draws: ArrayView2<f64>) -> bool {
    column.name.ends_with(']') && !draws.is_empty() && draws.iter().all(|x| x.is_nan())
}
