//! What a function's name says: its role, its present spelling, or that it is not supported.

use mcmc_compile::source::Problem;
use mcmc_data::hints::near_names;
use mcmc_model::span::Span;

/// What the suffix of its name allows a function to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// `_lpdf` or `_lpmf`
    Density,
    /// `_lupdf` or `_lupmf`
    Unnormalised,
    /// `_cdf`, `_lcdf` or `_lccdf`
    Cumulative,
    Rng,
    Lp,
    Jacobian,
}

impl Role {
    pub fn of(name: &str) -> Role {
        match name.rsplit_once('_').map_or("", |(_, suffix)| suffix) {
            "lpdf" | "lpmf" => Role::Density,
            "lupdf" | "lupmf" => Role::Unnormalised,
            "cdf" | "lcdf" | "lccdf" => Role::Cumulative,
            "rng" => Role::Rng,
            "lp" => Role::Lp,
            "jacobian" => Role::Jacobian,
            _ => Role::Plain,
        }
    }

    /// Whether calls have `|` after the first argument.
    pub fn takes_bar(self) -> bool {
        matches!(self, Role::Density | Role::Unnormalised | Role::Cumulative)
    }
}

/// The function that a call of `name` runs: `X_lpdf` for `X_lupdf`, and `X_lpmf` for `X_lupmf`.
pub(super) fn definition(name: &str) -> String {
    match name.rsplit_once('_') {
        Some((family, "lupdf")) => format!("{family}_lpdf"),
        Some((family, "lupmf")) => format!("{family}_lpmf"),
        _ => name.to_owned(),
    }
}

/// What a function that Stan has removed may be called today.
pub(super) fn present_names(old: &str) -> Vec<String> {
    let renamed = match old {
        "fabs" => "abs",
        "multiply_log" => "lmultiply",
        "binomial_coefficient_log" => "lchoose",
        "cov_exp_quad" => "gp_exp_quad_cov",
        _ => {
            let suffixes =
                [("_cdf_log", "lcdf"), ("_ccdf_log", "lccdf"), ("_log", "lpdf"), ("_log", "lpmf")];
            let rename = |(was, is)| Some(format!("{}_{is}", old.strip_suffix(was)?));
            return suffixes.into_iter().filter_map(rename).collect();
        }
    };
    vec![renamed.to_owned()]
}

/// The refusal of a function or distribution that Stan has and this compiler lacks.
pub(super) fn unsupported(name: &str, span: Span) -> Option<Problem> {
    let is_laplace = name == "generate_laplace_options"
        || ["laplace_marginal", "laplace_latent"].iter().any(|prefix| name.starts_with(prefix));
    is_laplace
        .then(|| Problem::new(span, format!("`{name}`: Laplace approximations are not supported")))
}

/// Adds to `problem` the candidates that `name` may be a slip for.
pub(super) fn suggest<'a>(
    problem: Problem,
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Problem {
    match &near_names(name, candidates)[..] {
        [] => problem,
        near => problem.with_help(format!("did you mean `{}`?", near.join("` or `"))),
    }
}
