//! A request in, a fit out: everything that can be done with a model or a run.
//!
//! A [`Request`] names a model, its data, the [`Options`] and where the draws go. Sampling it gives
//! a [`Fit`], which is summarised, reported and exported. The command and the other languages only
//! convert their arguments to these.
//!
//! ```
//! use mcmc_fit::{Request, Values};
//!
//! let model = "data { int N; array[N] int y; } parameters { real<lower=0, upper=1> p; }
//!              model { y ~ bernoulli(p); }";
//! let data = Values::new().scalar("N", 6).vector("y", [1, 0, 1, 1, 0, 1]);
//! let fit = Request::text(model).data(data).set("seed", "1")?.sample()?; // Until converged.
//! let summary = fit.summary()?;
//! println!("{}\n{}", summary.table(50), summary.verdict_line());
//! let p = summary.summaries().find(|row| row.name == "p").unwrap();
//! assert!((p.mean - 5.0 / 8.0).abs() < 4.0 * p.mcse_mean);
//! # Ok::<(), mcmc_fit::Error>(())
//! ```
//!
//! What the user should hear on the way is a `tracing` event, which a [`Listener`] or a [`Task`]
//! turns into a [`Message`].

mod assess;
mod beginning;
mod checks;
mod content;
mod continuity;
mod density;
mod derive;
mod dic;
mod draws;
mod each;
mod error;
mod evidence;
mod export;
mod fingerprint;
mod fit;
mod fitted;
mod generate;
mod inspect;
mod job;
mod kernel;
mod loo;
pub mod markov;
mod message;
mod modes;
mod observer;
mod optimize;
pub mod options;
mod packing;
pub mod progress;
pub mod ranks;
mod report;
mod request;
mod sampling;
mod shaped;
mod sources;
mod summing;
mod task;

pub use density::Density;
pub use dic::{Dic, DicCompared, DicComparison};
pub use draws::Draws;
pub use error::{Error, ErrorKind, Result};
pub use evidence::{Compared, Comparison, Evidence, Method};
pub use export::Export;
pub use fit::Fit;
pub use inspect::{Check, Evaluation, Parameter, Points};
pub use loo::{Loo, LooCompared, LooComparison, Pointwise, Terms};
pub use mcmc_compile::SourceError;
pub use mcmc_core::algorithm::{Adapt, Notice};
pub use mcmc_core::lanes::{self, SimdLevel};
pub use mcmc_core::{random, target};
pub use mcmc_data::Values;
pub use mcmc_diag::{Column, Influence, Role, Sensitivity, Setting, Source, Summary};
pub use mcmc_engine::{
    Activity, Batch, Bytes, Callback, Discard, Handle, Outcome, Phase, Plan, Progress, Sink,
    SinkError,
};
pub use mcmc_report::{
    Assessment, Checks, Interval, OutcomeCheck, ParameterCheck, Replicates, Row, Verdict, Warning,
};
pub use mcmc_store::{Manifest, Outputs, Status};
pub use message::{Listener, Message, MessageKind, draw};
pub use ndarray;
pub use observer::{Abandoned, Observer, Stage, Start};
pub use optimize::{Estimates, Finding, Optimum, OtherMode};
pub use options::{Chains, Execution, Init, Kernel, Length, Optimization, Options, Selection};
pub use report::Report;
pub use request::{Existing, Request, Storage};
pub use shaped::{Axis, Shaped};
pub use task::{Around, Task};
