//! Tables, plots and HTML reports of MCMC draws.
//!
//! An [`Assessment`] shows whether to trust a run, by the rules of `mcmc-diag`.
//! It reads a few columns at a time from a
//! [`Source`](mcmc_diag::Source), so the run need not fit in memory. A [`Page`] adds the plots.
//!
//! ```
//! use mcmc_diag::{Column, InMemory};
//! use mcmc_report::{Assessment, Page, RunFacts, Verdict};
//! use ndarray::Array3;
//!
//! let drifting = Array3::from_shape_fn((1, 4, 100), |(_, _, draw)| draw as f64 / 10.0);
//! let source = InMemory::new(vec![Column::named("x")], drifting);
//! let assessment = Assessment::new(&source, &RunFacts::default())?;
//! assert_eq!(assessment.verdict(), Verdict::NotConverged);
//! assert!(Page::new(&source, &assessment).html()?.contains("<svg"));
//! # Ok::<(), mcmc_report::Error>(())
//! ```

mod assessment;
mod checks;
mod order;
mod page;
mod plot;
mod row;
mod selection;
mod table;
mod terminal;
mod view;

pub use assessment::Assessment;
pub use checks::{Checks, OutcomeCheck, ParameterCheck, Replicates, Statistic};
pub use mcmc_diag::{RunFacts, Verdict, Warning};
pub use page::{Figure, Page};
pub use row::{Interval, Row};
pub use terminal::terminal_plot;
pub use view::View;

/// Why draws could not be assessed or plotted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The draws could not be read.
    #[error(transparent)]
    Read(#[from] mcmc_diag::ReadError),
    /// A name that was asked for matches no column.
    #[error("no variable is called `{name}`; the draws hold {known}")]
    UnknownVariable {
        /// The name or pattern asked for.
        name: String,
        /// Some of the names that there are, the nearest first.
        known: String,
    },
}
