//! A statistic added up over transitions.

use ndarray::ArrayView1;

/// The sum of a statistic over some transitions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total {
    /// How many transitions.
    pub count: u64,
    /// The sum over them.
    pub sum: f64,
}

impl Total {
    pub(super) fn of(values: ArrayView1<f64>) -> Self {
        values.iter().filter(|x| !x.is_nan()).map(|&sum| Self { count: 1, sum }).sum()
    }

    /// The mean for a transition.
    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }
}

impl std::iter::Sum for Total {
    fn sum<I: Iterator<Item = Self>>(totals: I) -> Self {
        totals.fold(Self::default(), |a, b| Self { count: a.count + b.count, sum: a.sum + b.sum })
    }
}
