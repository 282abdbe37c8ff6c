//! The diagnostics of one variable, composed from splitting, ranking and folding.

use std::cell::OnceCell;
use std::fmt;
use std::sync::OnceLock;

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::chains::{Centered, Chains};
use crate::estimators::{self, SHORTEST_FOR_ESS};
use crate::fft::Fft;
use crate::order::Order;
use crate::ranks::{NormalScores, sorted_quantile};
use crate::sums::{all, extent, mean, squares_about};

/// Split R-hat after rank normalisation: the greater of the draws' and of their distances from the
/// median, so that chains must agree in both location and scale.
pub fn rhat(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).rhat()
}

/// Split R-hat of the draws as they are.
pub fn rhat_basic(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).rhat_basic()
}

/// The effective sample size after rank normalisation, which suits the centre of any distribution.
pub fn ess_bulk(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).ess_bulk()
}

/// The lesser effective sample size of the 5% and 95% quantiles. It is undefined when no draw lies
/// above one of them, as for a label.
pub fn ess_tail(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).ess_tail()
}

/// The effective sample size of the mean.
pub fn ess_mean(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).ess_mean()
}

/// The Monte Carlo standard error of the mean.
pub fn mcse_mean(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).mcse_mean()
}

/// The Monte Carlo standard error of the standard deviation.
pub fn mcse_sd(draws: ArrayView2<f64>) -> f64 {
    Variable::new(draws, &Tables::default()).mcse_sd()
}

/// Why a variable's R-hat or ESS is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Degeneracy {
    /// A draw is NaN or infinite.
    NotFinite,
    /// All draws are equal but for rounding, as on the diagonal of a correlation matrix.
    Constant,
    /// No chain moves, and they are not all at one value.
    Frozen,
    /// Chains have under 8 draws. Split R-hat needs only 4, and nested R-hat 1.
    TooShort,
}

impl Degeneracy {
    /// The relative range that rounding can give to a sum of products that is exactly constant.
    const ROUNDING: f64 = 64.0 * f64::EPSILON;

    pub(crate) fn of(chains: &Chains) -> Option<Self> {
        let (low, high) = extent(&chains.values);
        let too_short = chains.length < 2 * SHORTEST_FOR_ESS;
        if !all(&chains.values, f64::is_finite) {
            Some(Self::NotFinite)
        } else if chains.values.len() < 2 {
            Some(Self::TooShort)
        } else if high - low <= Self::ROUNDING * high.abs() {
            Some(Self::Constant)
        } else if chains.length >= SHORTEST_FOR_ESS && chains.iter().all(is_frozen) {
            Some(Self::Frozen)
        } else {
            too_short.then_some(Self::TooShort)
        }
    }

    /// Whether even R-hat, which short chains can have, is undefined.
    pub(crate) fn is_total(self) -> bool {
        self != Self::TooShort
    }
}

impl fmt::Display for Degeneracy {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotFinite => "not finite",
            Self::Constant => "constant",
            Self::Frozen => "frozen",
            Self::TooShort => "too few draws",
        })
    }
}

pub(crate) fn is_frozen(chain: &[f64]) -> bool {
    chain.len() > 1 && chain.iter().all(|&x| x == chain[0])
}

/// What variables with the same numbers of chains and draws can share.
#[derive(Default)]
pub(crate) struct Tables {
    normal_scores: OnceLock<NormalScores>,
    fft: OnceLock<Fft>,
}

/// One variable's draws, with the intermediate results that several diagnostics need.
pub(crate) struct Variable<'a> {
    /// The draws in multiples of `unit`.
    pub scaled: Chains,
    unit: f64,
    /// Their mean, and the sum of their squared distances from it.
    center: f64,
    squares: f64,
    pub degeneracy: Option<Degeneracy>,
    tables: &'a Tables,
    order: OnceCell<Order>,
    /// All draws in order, if splitting leaves some out.
    sorted: OnceCell<Vec<f64>>,
    centered: OnceCell<Centered>,
    normalized: OnceCell<Centered>,
    ess_mean: OnceCell<f64>,
    pub chains: Chains,
}

impl<'a> Variable<'a> {
    pub fn new(draws: ArrayView2<f64>, tables: &'a Tables) -> Self {
        let chains = Chains::new(draws);
        let (scaled, unit) = chains.rescaled();
        let center = mean(&scaled.values);
        Self {
            squares: squares_about(&scaled.values, center),
            center,
            scaled,
            unit,
            degeneracy: Degeneracy::of(&chains),
            tables,
            order: OnceCell::new(),
            sorted: OnceCell::new(),
            centered: OnceCell::new(),
            normalized: OnceCell::new(),
            ess_mean: OnceCell::new(),
            chains,
        }
    }

    pub fn mean(&self) -> f64 {
        self.center * self.unit
    }

    pub fn sd(&self) -> f64 {
        let count = self.scaled.values.len();
        if count < 2 { f64::NAN } else { (self.squares / (count - 1) as f64).sqrt() * self.unit }
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        if self.chains.length.is_multiple_of(2) {
            return self.order().quantile(probability);
        }
        let sorted = self.sorted.get_or_init(|| {
            let mut all: Vec<f64> = self.order().values().to_vec();
            all.extend(self.chains.middles());
            all.sort_by(f64::total_cmp);
            all
        });
        sorted_quantile(sorted, probability)
    }

    pub fn rhat(&self) -> f64 {
        self.if_defined(|| {
            let folded = self.normalize(&self.order().fold(self.quantile(0.5)));
            // Two equally frequent values fold into a constant, whose NaN `max` ignores.
            estimators::rhat(self.normalized()).max(estimators::rhat(&folded))
        })
    }

    pub fn rhat_basic(&self) -> f64 {
        self.if_defined(|| estimators::rhat(self.centered()))
    }

    pub fn ess_bulk(&self) -> f64 {
        self.if_defined(|| self.ess(self.normalized()))
    }

    pub fn ess_tail(&self) -> f64 {
        let ess_of_quantile = |probability| {
            let quantile = self.quantile(probability);
            self.ess(&self.chains.map(|x| f64::from(x <= quantile)).split().center())
        };
        self.if_defined(|| {
            let (lower, upper) = (ess_of_quantile(0.05), ess_of_quantile(0.95));
            if lower.is_nan() || upper.is_nan() { f64::NAN } else { lower.min(upper) }
        })
    }

    pub fn ess_mean(&self) -> f64 {
        *self.ess_mean.get_or_init(|| self.if_defined(|| self.ess(self.centered())))
    }

    pub fn mcse_mean(&self) -> f64 {
        self.sd() / self.ess_mean().sqrt()
    }

    /// The variance's error, carried to its square root by the delta method.
    pub fn mcse_sd(&self) -> f64 {
        self.if_defined(|| {
            let center = self.center;
            let squares = self.scaled.map(|x| (x - center) * (x - center));
            let size = squares.values.len() as f64;
            let mean_square = self.squares / size;
            let spread = squares_about(&squares.values, mean_square) / size;
            let squared_error = spread / self.ess(&squares.split().center());
            (squared_error / mean_square / 4.0).sqrt() * self.unit
        })
    }

    fn if_defined(&self, diagnostic: impl FnOnce() -> f64) -> f64 {
        let undefined = self.chains.length < 4 || self.degeneracy.is_some_and(Degeneracy::is_total);
        if undefined { f64::NAN } else { diagnostic() }
    }

    fn ess(&self, split: &Centered) -> f64 {
        estimators::ess(split, &self.tables.fft)
    }

    fn order(&self) -> &Order {
        self.order.get_or_init(|| match self.chains.length % 2 {
            0 => Order::new(&self.chains.values),
            _ => Order::new(&self.chains.clone().split().values),
        })
    }

    fn centered(&self) -> &Centered {
        self.centered.get_or_init(|| self.scaled.clone().split().center())
    }

    fn normalized(&self) -> &Centered {
        self.normalized.get_or_init(|| self.normalize(self.order()))
    }

    /// The split chains with normal scores in place of the values in `order`.
    fn normalize(&self, order: &Order) -> Centered {
        let size = order.values().len();
        let table = self.tables.normal_scores.get_or_init(|| NormalScores::new(size));
        let values = order.scores(|doubled| table.of_doubled_rank(doubled));
        Chains { values, length: self.chains.length / 2 }.center()
    }
}
