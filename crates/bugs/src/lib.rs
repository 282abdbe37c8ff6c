//! A compiler from BUGS models, as JAGS, WinBUGS and OpenBUGS spell them, to targets on SIMD lanes.
//!
//! A [`Program`] is a parsed model. With its data it is unrolled into a network of nodes, which
//! compiles like any other language's program.
//!
//! ```
//! use mcmc_compile::Model;
//! use mcmc_core::target::LaneTarget;
//!
//! let text = "model { for (i in 1:3) { y[i] ~ dnorm(mu, 1) }  mu ~ dnorm(0, 0.01) }";
//! let data = mcmc_data::Data::parse("y <- c(1.5, NA, 0.5)", "data.R")?;
//! let model = Model::compile(&mcmc_bugs::Program::parse(text, "model.bug")?, &data, 1)?;
//! let names: Vec<String> = model.variables().into_iter().map(|one| one.name).collect();
//! assert_eq!((model.dim(), names), (1, vec!["mu".into(), "y".into(), "deviance".into()]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod evaluate;
mod given;
mod join;
pub mod library;
mod network;
mod plan;
mod program;
mod run;
mod starts;
mod survey;
mod syntax;
mod table;

pub use program::Program;
