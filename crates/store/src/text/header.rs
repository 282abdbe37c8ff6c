//! The column names of Stan, R's posterior, ArviZ, Turing and pandas, brought to one form.

use mcmc_diag::{Column, Role};

use crate::export::names::split_complex;

const CHAIN_NAMES: [&str; 5] = ["chain__", ".chain", "chain", "chain_id", "chain id"];
/// In order of preference. Where a table has several, the others are dropped.
const DRAW_NAMES: [&str; 7] =
    ["iter__", "draw__", ".iteration", ".draw", "draw", "iteration", "iter"];

/// Stan's name for each statistic that warnings are drawn from, and those of ArviZ, Turing,
/// NumPyro and nutpie.
const STATISTICS: [(&str, &[&str]); 7] = [
    ("lp__", &["lp"]),
    ("accept_stat__", &["acceptance_rate", "accept_prob", "mean_tree_accept"]),
    ("stepsize__", &["step_size"]),
    ("treedepth__", &["tree_depth"]),
    ("n_leapfrog__", &["n_steps", "num_steps"]),
    ("divergent__", &["diverging", "numerical_error"]),
    ("energy__", &["energy", "hamiltonian_energy"]),
];

/// Their other statistics.
const OTHER_STATISTICS: [&str; 25] = [
    "accepted",
    "energy_error",
    "hamiltonian_energy_error",
    "index_in_trajectory",
    "is_accept",
    "is_adapt",
    "largest_eigval",
    "log_density",
    "logjoint",
    "loglikelihood",
    "logp",
    "logprior",
    "max_energy_error",
    "max_hamiltonian_energy_error",
    "maxdepth_reached",
    "mean_accept_prob",
    "nom_step_size",
    "perf_counter_diff",
    "perf_counter_start",
    "potential_energy",
    "process_time_diff",
    "reached_max_treedepth",
    "smallest_eigval",
    "step_size_bar",
    "tuning",
];

/// What each column of a table means.
pub(super) struct Header {
    pub chain: Option<usize>,
    pub draw: Option<usize>,
    /// `None` for those that only number the rows.
    pub columns: Vec<Option<Column>>,
    /// The bare names that are taken for statistics.
    pub statistics: Vec<String>,
}

impl Header {
    pub fn parse<'a>(names: impl Iterator<Item = &'a str>, is_stan: bool) -> Self {
        let names: Vec<&str> = names.collect();
        let position = |wanted: &&str| {
            let exact = names.iter().position(|name| name == wanted);
            exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let chain = CHAIN_NAMES.iter().find_map(position).filter(|_| !is_stan);
        let is_like_stan = is_stan || position(&"lp__").is_some();
        let draw =
            DRAW_NAMES.iter().find_map(position).filter(|_| chain.is_some() || !is_like_stan);
        // One such name may be a parameter's, but hardly two, unless Stan's own are there.
        let mut statistics: Vec<&str> = names
            .iter()
            .copied()
            .filter(|name| !name.ends_with("__") && statistic(name).is_some())
            .collect();
        let has_divergences = statistics
            .iter()
            .any(|name| statistic(name).is_some_and(|column| column.name == "divergent__"));
        if is_like_stan || statistics.len() < 2 && !has_divergences {
            statistics.clear();
        }
        let column = |(cell, &name): (usize, &&str)| {
            // A model may have a variable called `draw`, but none with a dot or final underscores.
            if DRAW_NAMES[..4].contains(&name) || [chain, draw].contains(&Some(cell)) {
                return None;
            }
            Some(match chain {
                _ if name.ends_with("__") => Column::named(name.to_ascii_lowercase()),
                _ if statistics.contains(&name) => statistic(name)?,
                None if is_like_stan => Column::named(bracketed(name)),
                _ => arviz_column(name).unwrap_or_else(|| Column::named(name)),
            })
        };
        let columns = names.iter().enumerate().map(column).collect();
        Self {
            chain,
            draw,
            columns,
            statistics: statistics.into_iter().map(str::to_owned).collect(),
        }
    }
}

fn statistic(name: &str) -> Option<Column> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    let is_among = |names: &[&str]| names.iter().any(|other| letters(other).eq(letters(name)));
    match STATISTICS.iter().find(|(_, names)| is_among(names)) {
        Some((stan_name, _)) => Some(Column::named(*stan_name)),
        None => is_among(&OTHER_STATISTICS).then(|| Column::new(name, Role::Statistic)),
    }
}

/// Turns Stan's `Sigma.1.2` into `Sigma[1,2]`, a tuple's `t.3:1` into `t[3].1`, and a complex
/// number's `z.2.real` into `z.real[2]`.
fn bracketed(name: &str) -> String {
    let member = |member: &str| match member.split_once('.') {
        Some((name, indices)) if indices.starts_with(|first: char| first.is_ascii_digit()) => {
            let (indices, part) = split_complex(indices);
            format!("{name}{part}[{}]", indices.replace('.', ","))
        }
        _ => member.to_owned(),
    };
    name.split(':').map(member).collect::<Vec<_>>().join(".")
}

/// Reads the tuples of ArviZ's `to_dataframe`, such as `('posterior', 'theta[0]', 'Choate')`.
fn arviz_column(name: &str) -> Option<Column> {
    let mut texts = name.strip_prefix("('")?.strip_suffix(')')?.split('\'').step_by(2);
    Some(match (texts.next()?, texts.next()) {
        ("posterior", Some(name)) => Column::named(name),
        ("sample_stats", Some(name)) => {
            statistic(name).unwrap_or_else(|| Column::new(name, Role::Statistic))
        }
        (name, _) if name.contains('[') => Column::named(name),
        (group, name) => Column::new(format!("{group}.{}", name?), Role::Derived),
    })
}
