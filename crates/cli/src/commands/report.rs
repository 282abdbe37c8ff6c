//! `report`: diagnostics and plots as one HTML file.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use mcmc_report::Page;
use serde_json::json;

use crate::assess::{self, Selection};
use crate::failure::{Failure, Result};
use crate::log;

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
}

pub fn run(Arguments { selection, output, svg }: Arguments) -> Result {
    let is_page = output.extension().is_some_and(|ending| ending == "html" || ending == "htm");
    if output.is_file() && !is_page {
        let message = format!("{} exists, and only an .html file is replaced", output.display());
        return Err(Failure::refused(message));
    }
    let draws = selection.open()?;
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
    fs::create_dir_all(output.parent().unwrap_or(&output))
        .and_then(|()| fs::write(&output, html))
        .map_err(Failure::writing(&output))?;
    if let Some(folder) = svg {
        fs::create_dir_all(&folder).map_err(Failure::writing(&folder))?;
        for figure in page.figures()? {
            let path = folder.join(figure.file_name);
            fs::write(&path, figure.svg).map_err(Failure::writing(&path))?;
        }
    }
    let output = output.display().to_string();
    log::info("end", format!("Wrote {output}"), json!({"output": output}));
    assess::warn(&assessment);
    log::output(assessment.verdict_line())
}
