//! Diagnostics and plots as one HTML page.

use std::path::Path;

use mcmc_diag::words::{label, list};
use mcmc_report::{Assessment, Checks, Figure, Page};
use mcmc_store::{InputKind, Outputs};

use crate::{Draws, Result};

/// How a report knows the pages and plots of an earlier one.
const PAGE_MARK: &str = r#"<meta name="generator" content="mcmc-engine">"#;
const PLOT_MARK: &str = "<!-- A plot of mcmc-engine report -->\n";

/// How many runs, and how many files and values of the data, a page names.
const NAMED: usize = 6;

/// A page with the diagnostics and plots of a fit.
pub struct Report {
    summary: Assessment,
    checks: Option<Checks>,
    html: String,
    figures: Vec<Figure>,
}

impl Draws {
    /// The summary with plots and the [checks](Self::checks) of the model, as a page.
    pub fn report(&self) -> Result<Report> {
        self.on_pool(|| {
            let summary = self.summary()?;
            // Other samplers' files hold no model to check.
            let checks = self.model().map(|_| self.checks(&summary));
            let page = checks.iter().fold(self.page(&summary), Page::checks);
            let (html, figures) = (page.html()?, page.figures()?);
            Ok(Report { summary, checks, html, figures })
        })
    }

    /// The trace and autocorrelation of one variable, in characters.
    pub fn plot(&self, name: &str, width: usize) -> Result<String> {
        Ok(self.on_pool(|| mcmc_report::terminal_plot(self, name, width))?)
    }

    fn page<'a>(&'a self, summary: &'a Assessment) -> Page<'a> {
        let mut page = Page::new(self, summary);
        if let Some(model) = self.model() {
            page = page.title(file_name(&model.name)).model(model.text);
        } else if let Some(path) = self.paths.first() {
            page = page.title(path.display().to_string());
        }
        if !self.paths.is_empty() {
            page = page.fact("Run", list(&self.paths, NAMED, |path| path.display().to_string()));
        }
        if let Some(manifest) = self.manifests().first() {
            // A run in memory has no files, and its manifest lists none.
            let files = manifest.inputs.iter().filter(|input| input.kind == InputKind::Data);
            let values = manifest.settings.set.iter().map(|value| label(value));
            let data: Vec<_> = files.map(|file| file_name(&file.name)).chain(values).collect();
            if !data.is_empty() {
                page = page.fact("Data", list(&data, NAMED, String::clone));
            }
            page = page.fact("Kernel", &manifest.kernel);
            if self.paths.len() <= 1 {
                page = page.fact("Seed", manifest.seed).fact("Thinning", manifest.thin());
                let warmup = manifest.iterations.get("warmup").copied().unwrap_or(0);
                page = page.fact("Warm-up", warmup).fact("Version", &manifest.engine_version);
            }
        }
        page
    }
}

/// A page is passed on, and its reader has no use for the writer's folders.
fn file_name(path: &str) -> String {
    Path::new(path).file_name().unwrap_or_default().to_string_lossy().into()
}

impl Report {
    /// The estimates, warnings and verdict that it shows.
    pub fn summary(&self) -> &Assessment {
        &self.summary
    }

    /// The checks of the model that it shows, with their own warnings, if the draws came with one.
    pub fn checks(&self) -> Option<&Checks> {
        self.checks.as_ref()
    }

    /// The page, which needs no other file.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// Refuses a file that the page may not replace. An earlier report's page is always replaced.
    pub fn claim(file: &Path, outputs: &Outputs) -> Result {
        if Outputs::opening(file).contains(PAGE_MARK) { Ok(()) } else { Ok(outputs.claim(file)?) }
    }

    /// Writes the page, which takes its name when the `outputs` are published.
    pub fn write(&self, file: &Path, outputs: &mut Outputs) -> Result {
        Self::claim(file, outputs)?;
        let failed = |cause| mcmc_store::Error::Write { path: file.into(), cause };
        Ok(outputs.write_named(file, |out| out.write_all(self.html.as_bytes()).map_err(failed))?)
    }

    /// Writes each plot as SVG, in place of all of an earlier report's, which may be of another run.
    pub fn write_plots(&self, folder: &Path, outputs: &mut Outputs) -> Result {
        let paths: Vec<_> = self.figures.iter().map(|one| folder.join(&one.file_name)).collect();
        paths.iter().try_for_each(|path| outputs.claim(path))?;
        for other in Outputs::others_in(folder, "svg", &paths)? {
            if Outputs::opening(&other).starts_with(PLOT_MARK) {
                outputs.retire(other)?;
            }
        }
        for (path, figure) in paths.iter().zip(&self.figures) {
            outputs.write_text(path, &format!("{PLOT_MARK}{}", figure.svg))?;
        }
        Ok(())
    }
}
