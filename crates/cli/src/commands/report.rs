//! `report`: diagnostics and plots as one HTML file.

use std::path::{Path, PathBuf};

use clap::Args;
use mcmc_report::{Figure, Page};
use mcmc_store::{Error, Outputs};
use serde_json::json;

use crate::assess::{self, Selection};
use crate::failure::Result;
use crate::{log, outputs};

/// How the command knows its own pages and plots.
const PAGE_MARK: &str = r#"<meta name="generator" content="mcmc-engine">"#;
const PLOT_MARK: &str = "<!-- A plot of mcmc-engine report -->\n";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,

    /// The HTML file
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,

    /// Also save each plot in this folder, as SVG
    #[arg(long, value_name = "DIR")]
    svg: Option<PathBuf>,

    /// Replace files that are there; an earlier report's page is replaced anyway
    #[arg(long)]
    overwrite: bool,
}

pub fn run(Arguments { selection, output, svg, overwrite }: Arguments) -> Result {
    if !Outputs::opening(&output).contains(PAGE_MARK) {
        Outputs::new(overwrite).claim(&output)?;
    }
    let draws = selection.open_verified()?;
    let assessment = selection.assess(&draws)?;
    let mut page = Page::new(&draws, &assessment).title(selection.paths[0].display().to_string());
    if let Some(run) = draws.runs().next() {
        if let Some(model) = run.model() {
            let name = Path::new(&model.name).file_name().unwrap_or_default();
            page = page.title(name.to_string_lossy()).model(model.text);
        }
        let manifest = run.manifest();
        page = page.fact("Kernel", &manifest.kernel);
        if selection.paths.len() == 1 {
            page = page.fact("Seed", manifest.seed).fact("Thinning", manifest.settings.thin);
            let warmup = manifest.iterations.get("warmup").copied().unwrap_or(0);
            page = page.fact("Warm-up", warmup).fact("Version", &manifest.engine_version);
        }
    }
    let html = page.html()?;
    let figures = svg.map(|folder| page.figures().map(|figures| (folder, figures))).transpose()?;
    outputs::publish(overwrite, |outputs| {
        if let Some((folder, figures)) = figures {
            write_plots(&folder, &figures, outputs)?;
        }
        let failed = |cause| Error::Write { path: output.clone(), cause };
        Ok(outputs.write_named(&output, |file| file.write_all(html.as_bytes()).map_err(failed))?)
    })?;
    let output = output.display().to_string();
    log::info("end", format!("Wrote {output}"), json!({"output": output}));
    assess::warn(&assessment);
    log::output(assessment.verdict_line())
}

/// The plots take the place of all of an earlier report's, which may be of another run.
fn write_plots(folder: &Path, figures: &[Figure], outputs: &mut Outputs) -> Result {
    let paths: Vec<_> = figures.iter().map(|figure| folder.join(&figure.file_name)).collect();
    paths.iter().try_for_each(|path| outputs.claim(path))?;
    for other in Outputs::others_in(folder, "svg", &paths)? {
        if Outputs::opening(&other).starts_with(PLOT_MARK) {
            outputs.retire(other)?;
        }
    }
    for (path, figure) in paths.iter().zip(figures) {
        outputs.write_text(path, &format!("{PLOT_MARK}{}", figure.svg))?;
    }
    Ok(())
}
