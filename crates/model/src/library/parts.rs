//! The families and formulas from which another language states its own, in its own parameters.

pub use super::scalar::formulas::{
    lbeta, lchoose, log_diff_exp, log_factorial, log_inv_cloglog, log_inv_logit,
    log_rising_factorial, log1m_exp, logit, only_if, phi, trunc,
};
pub use super::scalar::special::{
    acos, acosh, asin, asinh, atan, atanh, cosh, inv_log_phi, inv_phi, log_urn_weights,
    noncentral_chi_square_lpdf, noncentral_chi_square_tail, noncentral_t_lcdf, noncentral_t_lpdf,
    sinh, tan,
};
pub use super::univariate::bounded::{BETA, UNIFORM};
pub use super::univariate::counts::{NEG_BINOMIAL, POISSON};
pub use super::univariate::domain::Domain;
pub use super::univariate::family::Family;
pub use super::univariate::positive::{CHI_SQUARE, EXPONENTIAL, GAMMA, LOGNORMAL, PARETO, WEIBULL};
pub use super::univariate::sampling::{categorical, chi_square, poisson};
pub use super::univariate::side::Side;
pub use super::univariate::terms::{Terms, terms, within};
pub use super::univariate::trials::{BERNOULLI, BETA_BINOMIAL, BINOMIAL};
pub use super::univariate::unbounded::{LAPLACE, LOGISTIC, NORMAL, STUDENT_T};

/// Beyond a lower bound with less mass than this above it, the log CDF is about to underflow.
pub const LEAST_UPPER_TAIL: f64 = 1e-200;
