//! The report: one HTML file that needs no network.

mod checks;
mod gallery;

use std::cell::OnceCell;

use mcmc_diag::digits::{significant, to_place};
use mcmc_diag::words::count;
use mcmc_diag::{Source, Total};
use minijinja::{Environment, Value, context};

pub use self::gallery::Figure;
use self::gallery::Gallery;
use crate::{Assessment, Checks, Error, Verdict, Warning, table};

/// With the gallery's own limit, these keep the page under 10 MB.
const MOST_ROWS: usize = 2000;
const MOST_CHAINS: usize = 1024;
const MOST_MODEL_BYTES: usize = 100_000;

/// A report on a run, as a page or as separate figures.
#[must_use]
pub struct Page<'a> {
    source: &'a dyn Source,
    assessment: &'a Assessment,
    title: String,
    model: String,
    facts: Vec<(String, String)>,
    checks: Option<&'a Checks>,
    gallery: OnceCell<Gallery<'a>>,
}

impl<'a> Page<'a> {
    /// A report on `source`, from which `assessment` was made.
    pub fn new(source: &'a dyn Source, assessment: &'a Assessment) -> Self {
        let (model, facts, checks, gallery) = Default::default();
        Self { source, assessment, title: "MCMC report".into(), model, facts, checks, gallery }
    }

    /// Names the run.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Includes the model's text.
    pub fn model(self, text: impl Into<String>) -> Self {
        Self { model: text.into(), ..self }
    }

    /// Includes the checks of the model against its data.
    pub fn checks(self, checks: &'a Checks) -> Self {
        Self { checks: Some(checks), ..self }
    }

    /// Lists a fact about the run, such as its seed, under the title.
    pub fn fact(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.facts.push((name.into(), value.to_string()));
        self
    }

    /// The page's plots as SVG files.
    pub fn figures(&self) -> Result<Vec<Figure>, Error> {
        let Gallery { variables, pairs, checks } = self.gallery()?;
        let own = variables.iter().flat_map(|(_, figures)| figures);
        Ok(own.chain(pairs).chain(checks.figures()).cloned().collect())
    }

    /// The plots, which are drawn once, in parallel on the current rayon pool.
    fn gallery(&self) -> Result<&Gallery<'a>, Error> {
        if let Some(gallery) = self.gallery.get() {
            return Ok(gallery);
        }
        let gallery = Gallery::draw(self.source, self.assessment, self.checks)?;
        Ok(self.gallery.get_or_init(|| gallery))
    }

    /// The page.
    pub fn html(&self) -> Result<String, Error> {
        let run = self.assessment;
        let gallery = self.gallery()?;
        let rows = run.leading_rows(MOST_ROWS);
        let model = &self.model[..self.model.floor_char_boundary(MOST_MODEL_BYTES)];
        let (chain_headings, chain_rows) = chain_table(run);
        let page = context! {
            title => self.title.as_str(),
            facts => values(&self.facts, |(name, value)| {
                context! { name => name.as_str(), value => value.as_str() }
            }),
            verdict => run.verdict_line(),
            mood => match run.verdict() {
                Verdict::Converged => "good",
                Verdict::Doubtful => "doubtful",
                Verdict::NotConverged => "bad",
            },
            warnings => values(run.warnings(), remark),
            doubts => values(&self.checks.map(Checks::warnings).unwrap_or_default(), remark),
            checks => self.checks.map_or(Value::UNDEFINED, |checks| gallery.checks.context(checks)),
            notes => values(run.notes(), remark),
            headings => values(table::headings(&rows), Value::from),
            rows => values(&rows, |row| context! {
                name => table::name(row),
                column => row.column,
                plotted => gallery.variables.iter().any(|(drawn, _)| drawn.column == row.column),
                cells => values(table::cells(row), Value::from),
                remark => table::remark(row),
                short => row.shortfall.is_some(),
            }),
            rows_left_out => left_out(run.rows().len() - rows.len(), "variable"),
            variables => values(&gallery.variables, |(row, figures)| context! {
                name => table::name(row),
                column => row.column,
                remark => table::remark(row),
                figures => values(figures, figure),
            }),
            plots_left_out => left_out(run.rows().len() - gallery.variables.len(), "variable"),
            has_divergences => run.divergences() > 0,
            pairs => values(&gallery.pairs, figure),
            chain_headings => values(chain_headings, Value::from),
            chain_rows => values(chain_rows, |cells| values(cells, Value::from)),
            chains_left_out => left_out(run.chain_ids().len().saturating_sub(MOST_CHAINS), "chain"),
            model => model,
            model_is_cut => model.len() < self.model.len(),
        };
        // The name's ending turns on escaping for everything but the figures.
        let html =
            Environment::new().render_named_str("page.html", include_str!("page.html"), page);
        Ok(html.expect("the template is fixed, and valid for any values"))
    }
}

fn values<T>(items: impl IntoIterator<Item = T>, convert: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(convert).collect::<Vec<_>>().into()
}

fn remark(warning: &Warning) -> Value {
    context! { code => warning.code.as_str(), message => warning.message.as_str() }
}

fn figure(figure: &Figure) -> Value {
    context! { file_name => figure.file_name.as_str(), svg => Value::from_safe_string(figure.svg.clone()) }
}

fn left_out(number: usize, noun: &str) -> String {
    if number == 0 { String::new() } else { count(number, noun) }
}

/// The headings and rows of the statistics that the sampler has.
fn chain_table(run: &Assessment) -> (Vec<&'static str>, Vec<Vec<String>>) {
    let means = |totals: &[Total], show: fn(f64) -> String| -> Vec<String> {
        totals.iter().map(|total| show(total.mean())).collect()
    };
    let sums = |totals: &[Total]| totals.iter().map(|total| to_place(total.sum, 0)).collect();
    let sampler = run.statistics();
    let mut columns = vec![
        ("chain", run.chain_ids().iter().map(usize::to_string).collect()),
        ("mean lp__", means(&sampler.log_density, |x| to_place(x, -1))),
        ("acceptance", means(&sampler.acceptance, |x| to_place(x, -2))),
        ("step size", means(&sampler.step_size, |x| significant(x, 3))),
        ("leapfrog steps", means(&sampler.leapfrogs, |x| to_place(x, -1))),
        ("divergences", sums(&sampler.divergences)),
        ("at greatest depth", sums(&sampler.full_trees)),
        ("E-BFMI", sampler.ebfmi.by_chain().iter().map(|&x| to_place(x, -2)).collect()),
    ];
    columns.retain(|(_, cells)| !cells.is_empty());
    let chains = if columns.len() > 1 { run.chain_ids().len().min(MOST_CHAINS) } else { 0 };
    let row = |chain: usize| columns.iter().map(|(_, cells)| cells[chain].clone()).collect();
    (columns.iter().map(|column| column.0).collect(), (0..chains).map(row).collect())
}
