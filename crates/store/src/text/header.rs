//! The column names of Stan, R's posterior, ArviZ and pandas, brought to one form.

use mcmc_diag::{Column, Role};

const CHAIN_NAMES: [&str; 3] = ["chain__", ".chain", "chain"];
/// In order of preference. Where a table has several, the others are dropped.
const DRAW_NAMES: [&str; 7] =
    ["iter__", "draw__", ".iteration", ".draw", "draw", "iteration", "iter"];

/// ArviZ's names for the statistics that warnings are drawn from.
const ARVIZ_STATISTICS: [(&str, &str); 7] = [
    ("lp", "lp__"),
    ("acceptance_rate", "accept_stat__"),
    ("step_size", "stepsize__"),
    ("tree_depth", "treedepth__"),
    ("n_steps", "n_leapfrog__"),
    ("diverging", "divergent__"),
    ("energy", "energy__"),
];

/// What each cell of a row means.
pub(super) struct Header {
    pub names: Vec<String>,
    pub chain: Option<usize>,
    pub draw: Option<usize>,
    /// The cells that hold values, and their columns.
    pub cells: Vec<usize>,
    pub columns: Vec<Column>,
}

impl Header {
    /// Reads a row as the header, if it names a chain or `lp__` or stands below Stan's comments.
    pub fn parse<'a>(cells: impl Iterator<Item = &'a str>, is_stan: bool) -> Option<Self> {
        let names = rejoin_indices(cells);
        let position = |wanted: &&str| {
            let exact = names.iter().position(|name| name == wanted);
            exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(wanted)))
        };
        let chain = CHAIN_NAMES.iter().find_map(position).filter(|_| !is_stan);
        let has_lp = position(&"lp__").is_some();
        let is_header =
            if names.len() < 2 { is_stan && has_lp } else { is_stan || has_lp || chain.is_some() };
        if !is_header {
            return None;
        }
        let draw = chain.and(DRAW_NAMES.iter().find_map(position));
        let holds_values = |&cell: &usize| {
            let name = names[cell].as_str();
            let is_row_name = name.is_empty() || name.starts_with("Unnamed: ");
            // A model may have a variable called `draw`, but none with a dot or final underscores.
            let is_spare_key = DRAW_NAMES[..4].contains(&name);
            !is_row_name && !is_spare_key && ![chain, draw].contains(&Some(cell))
        };
        let cells: Vec<usize> = (0..names.len()).filter(holds_values).collect();
        let column = |&cell: &usize| match (chain, &names[cell]) {
            (_, name) if name.ends_with("__") => Column::named(name.to_ascii_lowercase()),
            (None, name) => Column::named(bracketed(name)),
            (_, name) => arviz_column(name).unwrap_or_else(|| Column::named(name)),
        };
        let columns = cells.iter().map(column).collect();
        Some(Self { names, chain, draw, cells, columns })
    }

    /// Allows for R's `write.table`, whose rows begin with a name that the header does not have.
    pub fn add_row_name(&mut self) {
        self.names.insert(0, String::new());
        let cells = self.cells.iter_mut().chain(&mut self.chain).chain(&mut self.draw);
        cells.for_each(|cell| *cell += 1);
    }
}

/// Mends names such as `Sigma[1,2]` that were written without quotes, and drops empty last cells.
fn rejoin_indices<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let mut open = false;
    for cell in cells {
        match names.last_mut() {
            Some(name) if open => name.extend([",", cell]),
            _ => names.push(cell.to_owned()),
        }
        open = (open || cell.contains('[')) && !cell.contains(']');
    }
    while names.pop_if(|name| name.is_empty()).is_some() {}
    names
}

/// Turns Stan's `Sigma.1.2` into `Sigma[1,2]`, and a tuple's `t.3:1` into `t[3].1`.
fn bracketed(name: &str) -> String {
    let member = |member: &str| match member.split_once('.') {
        Some((name, indices)) if indices.starts_with(|first: char| first.is_ascii_digit()) => {
            format!("{name}[{}]", indices.replace('.', ","))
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
        ("sample_stats", Some(name)) => match ARVIZ_STATISTICS.iter().find(|pair| pair.0 == name) {
            Some((_, stan_name)) => Column::named(*stan_name),
            None => Column::new(name, Role::Statistic),
        },
        (name, _) if name.contains('[') => Column::named(name),
        (group, name) => Column::new(format!("{group}.{}", name?), Role::Derived),
    })
}
