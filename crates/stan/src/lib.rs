//! A compiler from Stan models to targets on SIMD lanes.
//!
//! A [`Program`] is a checked model, and [`Data`] holds the values for its `data` block. Together
//! they compile to a [`Model`], or to a [`GibbsModel`] if parameters are to be updated one by one.
//!
//! ```
//! use mcmc_core::target::LaneTarget;
//! use mcmc_stan::{Data, Model, Program};
//!
//! let text = "data { int N; } parameters { simplex[N] p; } model { p ~ dirichlet(rep_vector(2, N)); }";
//! let data = Data::from_json(r#"{"N": 4}"#, "data.json")?;
//! let model = Model::compile(&Program::parse(text, "model.stan")?, &data, 1)?;
//! assert_eq!((model.dim(), model.variables()[0].len()), (3, 4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The log density as factors:
//!
//! ```
//! use mcmc_stan::factor::Role;
//! use mcmc_stan::{Data, Model, Program};
//!
//! let text = "data { array[3] int y; } parameters { real a; }
//!             model { a ~ normal(0, 1); y ~ poisson_log(a); }";
//! let data = Data::from_json(r#"{"y": [0, 1, 0]}"#, "data.json")?;
//! let model = Model::compile(&Program::parse(text, "model.stan")?, &data, 1)?;
//! let mut factors = model.factors()?;
//! assert_eq!(factors.pointwise()?.at(&[0.0]), [-1.0; 3]);
//! assert_eq!(factors.log_density(&[Role::Likelihood]).at(&[0.0]), [-3.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An update for each parameter:
//!
//! ```
//! use mcmc_stan::gibbs::{Method, Update};
//! use mcmc_stan::{Data, GibbsModel, Program};
//!
//! let text = "parameters { int<lower=0, upper=9> n; real<lower=0, upper=1> p; }
//!             model { n ~ binomial(9, p); }";
//! let program = Program::parse(text, "model.stan")?;
//! let model = GibbsModel::compile(&program, &Data::default(), 1, Method::Gibbs)?;
//! assert_eq!(model.updates("p"), [Update::Beta]);
//! let sampler = model.sampler(&[])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod check;
mod data;
mod interpret;
mod ir;
mod join;
mod origins;
mod program;
mod syntax;
mod variables;

pub use ir::Program;
pub use mcmc_compile::{GibbsModel, Model, ModelError, SourceError};
pub use mcmc_data::{Data, DataError};
pub use mcmc_gibbs as gibbs;
pub use mcmc_model::factor;
