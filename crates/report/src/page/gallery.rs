//! Which plots a report has room for.

use std::collections::HashSet;

use mcmc_diag::words::stem;
use mcmc_diag::{Source, Summary, flagged_rank, read_named};
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::checks::Plots;
use crate::plot::{self, Series};
use crate::{Assessment, Checks, Error, Row};

/// A variable's plots take 50 kB at most, and a pair's 70 kB.
const MOST_VARIABLES: usize = 100;
const MOST_PAIRED: usize = 5;

/// How many values are plotted at once, on however many threads: 32 MiB, and about ten times as
/// much in working copies.
const BATCH_VALUES: usize = 1 << 22;

/// One plot as an SVG document.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Figure {
    /// A name such as `beta_1-trace.svg`, which is safe as a file's and unique in its report.
    pub file_name: String,
    /// The document.
    pub svg: String,
}

pub(super) struct Gallery<'a> {
    pub variables: Vec<(&'a Row, Vec<Figure>)>,
    pub pairs: Vec<Figure>,
    pub checks: Plots<'a>,
}

impl<'a> Gallery<'a> {
    pub fn draw(
        source: &dyn Source,
        run: &'a Assessment,
        checks: Option<&'a Checks>,
    ) -> Result<Self, Error> {
        let divergent = read_named(source, "divergent__")?;
        let divergent = divergent.as_ref().map(|flags| flags.view());
        let mut names = FileNames::default();
        let (mut variables, mut candidates) = (Vec::new(), Vec::new());
        let size = (run.chain_ids().len() * run.draws()).max(1);
        for batch in run.leading_rows(MOST_VARIABLES).chunks((BATCH_VALUES / size).max(1)) {
            let columns: Vec<usize> = batch.iter().map(|row| row.column).collect();
            let (draws, warmup) = (source.read(&columns)?, source.read_warmup(&columns)?);
            let draw = |(index, &row): (usize, &&'a Row)| {
                let [draws, warmup] = [&draws, &warmup].map(|all| all.index_axis(Axis(0), index));
                let series = Series::new(&row.summary, draws, run.chain_ids());
                let plots = [
                    ("trace", plot::trace(&series, warmup, divergent)),
                    ("density", plot::density(&series)),
                    ("autocorrelation", plot::autocorrelation(&series)),
                    ("ranks", plot::rank(&series)),
                ];
                (row, plots, can_be_paired(&row.summary).then(|| suspicion(draws, divergent)))
            };
            let drawn: Vec<_> = batch.par_iter().enumerate().map(draw).collect();
            for (row, plots, suspicion) in drawn {
                let figures = plots.map(|(kind, svg)| names.figure(&row.summary.name, kind, svg));
                variables.push((row, figures.into()));
                candidates.extend(suspicion.map(|suspicion| (row, suspicion)));
            }
        }
        let pairs = pairs(source, &choose_paired(candidates), divergent, &mut names)?;
        let checks = checks.map(|checks| Plots::draw(checks, run, &mut names)).unwrap_or_default();
        Ok(Self { variables, pairs, checks })
    }
}

fn can_be_paired(summary: &Summary) -> bool {
    summary.degeneracy.is_none() && !summary.integer && !summary.name.ends_with("__")
}

/// How far from the middle of a variable's ranks the divergent draws gather, from 0 to 0.5.
fn suspicion(draws: ArrayView2<f64>, divergent: Option<ArrayView2<f64>>) -> f64 {
    divergent
        .filter(|flags| flags.sum() > 0.0)
        .map_or(0.0, |flags| flagged_rank(draws, flags).abs())
}

/// The most suspect parameters, with one element of each variable before a second of any, since a
/// funnel lies between a scale and the effects that it governs. Derived variables count only when
/// parameters are few.
fn choose_paired(mut candidates: Vec<(&Row, f64)>) -> Vec<&Row> {
    if candidates.iter().filter(|pair| pair.0.is_parameter).count() >= MOST_PAIRED {
        candidates.retain(|pair| pair.0.is_parameter);
    }
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.worst_first(b.0)));
    let mut seen = HashSet::new();
    let (mut chosen, repeats): (Vec<&Row>, Vec<&Row>) =
        candidates.iter().map(|pair| pair.0).partition(|row| seen.insert(stem(&row.summary.name)));
    chosen.extend(repeats);
    chosen.truncate(MOST_PAIRED);
    chosen
}

fn pairs(
    source: &dyn Source,
    rows: &[&Row],
    divergent: Option<ArrayView2<f64>>,
    file_names: &mut FileNames,
) -> Result<Vec<Figure>, Error> {
    if rows.len() < 2 {
        return Ok(Vec::new());
    }
    let draws = source.read(&rows.iter().map(|row| row.column).collect::<Vec<_>>())?;
    let sides = (0..rows.len()).flat_map(|y| (y + 1..rows.len()).map(move |x| [x, y]));
    let draw = |sides: [usize; 2]| {
        let names = sides.map(|side| rows[side].summary.name.as_str());
        let svg = plot::pair(names, sides.map(|side| draws.index_axis(Axis(0), side)), divergent);
        file_names.figure(&names.join(" "), "pairs", svg)
    };
    Ok(sides.map(draw).collect())
}

/// The names given so far, in lower case because some file systems ignore case.
#[derive(Default)]
pub(super) struct FileNames(HashSet<String>);

impl FileNames {
    pub fn figure(&mut self, variable: &str, kind: &str, svg: String) -> Figure {
        let words = variable.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let mut base = words.collect::<Vec<_>>().join("_");
        base.truncate(80);
        if base.is_empty() {
            base.push_str("variable");
        }
        let mut file_name = format!("{base}-{kind}.svg");
        if !self.0.insert(file_name.to_lowercase()) {
            file_name = format!("{base}-{kind}-{}.svg", self.0.len());
            self.0.insert(file_name.to_lowercase());
        }
        Figure { file_name, svg }
    }
}
