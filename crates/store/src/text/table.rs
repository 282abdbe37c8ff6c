//! Draws in a text file: one chain, or many in a table with a chain column.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use mcmc_core::algorithm::Notice;
use mcmc_data::hints::listed;
use mcmc_data::table::{self, Options, Series};
use mcmc_diag::Column;

use super::header::Header;
use super::stan_comments::StanComments;
use crate::{Error, Result};

/// The draws of one text file, held in memory.
pub(crate) struct Table {
    pub columns: Vec<Column>,
    /// For each column, its value in every row of the file.
    pub values: Vec<Vec<f64>>,
    /// Each chain's rows in the order of their draws, by the chain's number.
    pub chains: BTreeMap<u32, Vec<usize>>,
    /// How many of each chain's first rows are warm-up.
    pub warmup: usize,
    pub max_depth: Option<u32>,
    pub seed: Option<u64>,
    /// What was left out or assumed.
    pub notices: Vec<Notice>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        let text =
            mcmc_data::text::read(path, isize::MAX as usize).map_err(Error::reading(path))?;
        let refuse = |reason: String| Error::Table { path: path.to_owned(), reason };
        if text.starts_with("PAR1") {
            return Err(refuse(
                "this is a Parquet file; give the run directory that holds it".into(),
            ));
        }
        let (text, origin) = (mcmc_data::text::with_line_feeds(&text), path.display().to_string());
        let comments = StanComments::parse(&text);
        if let Some(method) = comments.other_method() {
            return Err(refuse(format!("Stan's `{method}` method makes no Markov chain")));
        }
        let mut options = Options::default();
        options.is_stan = comments.are_present();
        (options.may_be_unfinished, options.is_parallel) = (true, true);
        let mut table = table::Table::parse(&text, &origin, options)?;
        let (lines, mut notices) = (std::mem::take(&mut table.lines), notices(&table, &origin));
        let series = table.into_series()?;
        let header = Header::parse(series.iter().map(|(name, _)| &**name), options.is_stan);
        let chains = chains(&series, &header, &lines, comments.chain()).map_err(refuse)?;

        let (mut columns, mut values, mut words) = (Vec::new(), Vec::new(), Vec::new());
        for (column, (_, numbers)) in header.columns.into_iter().zip(series) {
            match (column, numbers) {
                (Some(column), Some(numbers)) => {
                    columns.push(column);
                    values.push(numbers);
                }
                (column, _) => words.extend(column.map(|column| column.name)),
            }
        }
        let mut seen = HashSet::new();
        if let Some(column) = columns.iter().find(|column| !seen.insert(&column.name)) {
            return Err(refuse(format!("two columns are called `{}`", column.name)));
        } else if columns.is_empty() {
            return Err(refuse("no column holds the numbers of a variable".into()));
        }
        if !words.is_empty() {
            let words = listed(words.iter().map(|name| &**name));
            let message = format!("{origin} has only words under {words}, which is left out.");
            notices.push(Notice::new("text_columns", message));
        }
        if !header.statistics.is_empty() {
            let names = listed(header.statistics.iter().map(|name| &**name));
            let message = format!("The columns {names} are taken for the sampler's statistics.");
            notices.push(Notice::note("statistics", message));
        }
        let before = |marker: usize| lines.partition_point(|&line| line < marker);
        Ok(Self {
            columns,
            values,
            chains,
            warmup: comments.end_of_warmup.map_or(comments.saved_warmup(), before),
            max_depth: comments.number(&["max_depth", "max_treedepth"]),
            seed: comments.seed(),
            notices,
        })
    }
}

fn notices(table: &table::Table, origin: &str) -> Vec<Notice> {
    let notice = |remark: &mcmc_data::Remark| match remark.code {
        Some(code) => Notice::new(code, format!("{}.", remark.message)),
        None => Notice::note("layout", format!("{}.", remark.message)),
    };
    let cut_off =
        Notice::new("cut_off", format!("{origin} ends in mid-row; that row is left out."));
    table.remarks.iter().map(notice).chain(table.is_cut_off.then_some(cut_off)).collect()
}

/// The rows of each chain. A file without a chain column is the one chain `own`.
fn chains(
    series: &[Series],
    header: &Header,
    lines: &[usize],
    own: u32,
) -> std::result::Result<BTreeMap<u32, Vec<usize>>, String> {
    let keys = |column: usize| {
        let (name, values) = &series[column];
        let key = |(row, line): (usize, &usize)| match values.as_ref().map(|values| values[row]) {
            Some(number) if number == f64::from(number as u32) => Ok(number as u32),
            _ => Err(format!("line {line}: `{name}` is not a whole number from 0 up")),
        };
        lines.iter().enumerate().map(key).collect::<std::result::Result<Vec<u32>, _>>()
    };
    let mut chains = BTreeMap::<u32, Vec<usize>>::new();
    match header.chain.map(keys).transpose()? {
        Some(numbers) => numbers
            .into_iter()
            .zip(0..)
            .for_each(|(chain, row)| chains.entry(chain).or_default().push(row)),
        None => chains.extend([(own, (0..lines.len()).collect())]),
    }
    let Some(draws) = header.draw.map(keys).transpose()? else { return Ok(chains) };
    for (chain, rows) in &mut chains {
        rows.sort_by_key(|&row| draws[row]);
        if let Some(pair) = rows.windows(2).find(|pair| draws[pair[0]] == draws[pair[1]]) {
            return Err(format!(
                "chain {chain} has draw {} twice; a table needs one row for each draw, one column \
                 for each variable and, for several chains, a column `chain`",
                draws[pair[0]]
            ));
        }
    }
    Ok(chains)
}
