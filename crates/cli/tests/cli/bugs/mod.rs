//! Models in BUGS.

mod commands;
mod files;
mod kernels;
mod mistakes;
mod posteriors;
mod states;

use serde_json::Value;

use crate::support::Folder;

const FILES: &str = "m.bug --data d.R";

/// The `data` are an R dump.
fn folder_with(model: &str, data: &str) -> Folder {
    let folder = Folder::new();
    folder.write("m.bug", model);
    folder.write("d.R", data);
    folder
}

/// Samples into `run`, and returns the summary.
#[track_caller]
fn sample(folder: &Folder, options: &str) -> Value {
    folder.json(&format!("sample {FILES} --output run --seed 1 --json {options}"))
}

#[track_caller]
fn row<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let mut rows = summary["variables"].as_array().unwrap().iter();
    rows.find(|row| row["name"] == name).unwrap_or_else(|| panic!("no {name} in {summary}"))
}

#[track_caller]
fn assert_means(summary: &Value, exact: &[(&str, f64)]) {
    for &(name, exact) in exact {
        let row = row(summary, name);
        let [mean, error] = ["mean", "mcse_mean"].map(|key| row[key].as_f64().unwrap_or(0.0));
        assert!((mean - exact).abs() <= 4.5 * error + 1e-12, "{exact} but {row}");
    }
    assert_eq!(summary["verdict"], "converged", "{}", summary["warnings"]);
}

#[track_caller]
fn assert_evidence(folder: &Folder, exact: f64) {
    let found = folder.json("evidence run --seed 1 --json");
    let [estimate, error] = ["log_evidence", "mcse"].map(|key| found[key].as_f64().unwrap());
    assert!((estimate - exact).abs() < 4.5 * error && error < 0.05, "{exact} but {found}");
}
