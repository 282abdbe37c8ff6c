//! One scalar as it is shown.

use std::ops::Deref;

use mcmc_diag::{Judged, Summary};
use serde::{Serialize, Serializer};

/// A scalar's estimates and how it was judged, with its label and the intervals that were asked for.
/// It serialises as one of the summary's `variables`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// Its summary and its shortfall, whose fields a row also has as its own.
    pub judged: Judged,
    /// The labels that its indices stand for.
    pub label: Option<String>,
    /// One for each of [`View::intervals`](crate::View::intervals), the narrowest first.
    pub intervals: Vec<Interval>,
}

/// A central interval, which leaves as much mass below it as above.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Interval {
    /// The mass within it.
    pub probability: f64,
    /// The quantile at which it begins.
    pub lower: f64,
    /// The quantile at which it ends.
    pub upper: f64,
}

impl Interval {
    /// The probabilities of the ends of an interval with this mass.
    pub(crate) fn tails(probability: f64) -> [f64; 2] {
        [(1.0 - probability) / 2.0, (1.0 + probability) / 2.0]
    }
}

impl Deref for Row {
    type Target = Judged;

    fn deref(&self) -> &Judged {
        &self.judged
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            summary: &'a Summary,
            #[serde(skip_serializing_if = "Option::is_none")]
            label: Option<&'a str>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            intervals: &'a [Interval],
        }
        let (summary, label) = (&self.summary, self.label.as_deref());
        Json { summary, label, intervals: &self.intervals }.serialize(serializer)
    }
}
