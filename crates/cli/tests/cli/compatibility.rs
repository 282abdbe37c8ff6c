//! Runs that earlier versions wrote must always open and resume. Never make these fixtures anew.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use mcmc_diag::Source;
use mcmc_store::Draws;

use crate::support::{Folder, assert_posterior, files_under};

/// Each has three chains of ten draws, and this `mu` in its last row.
const FIXTURES: [(&str, f64); 9] = [
    ("format-1-auto", 2.0075852976572506),
    ("format-1-mh", 2.4487925325103115),
    ("format-1-gibbs", 2.1354712623626924),
    ("format-1-state-2-auto", 1.5898192702301408),
    ("format-1-state-2-mh", 1.6390806995929248),
    ("format-1-state-2-gibbs", 2.2991006291075684),
    ("release-0.1-nuts", 2.025848933576259),
    ("release-0.1-mh", 2.0976033036822677),
    ("release-0.1-gibbs", 1.8864226188354056),
];

/// A folder with a copy of the fixture as `run`.
pub fn stored(name: &str) -> Folder {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    let folder = Folder::new();
    for (path, bytes) in files_under(&fixture).into_iter().filter(|(path, _)| path.is_file()) {
        let copy = folder.path("run").join(path.strip_prefix(&fixture).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, bytes).unwrap();
    }
    folder
}

/// One column of the run as chains by draws, in warm-up and after.
fn column(folder: &Folder, name: &str) -> [Vec<Vec<f64>>; 2] {
    let draws = Draws::open(&[folder.path("run")]).unwrap();
    let place = [draws.columns().iter().position(|column| column.name == name).expect(name)];
    [draws.read_warmup(&place), draws.read(&place)]
        .map(|values| values.unwrap().rows().into_iter().map(|chain| chain.to_vec()).collect())
}

/// Summarises and exports the run, and then extends it to `draws` with its rows unchanged.
fn extend(folder: &Folder, draws: usize) -> serde_json::Value {
    folder.json("summary run --json");
    folder.exits(0, "export run --format stan-csv --output stan");
    let before = folder.draws("run");
    let summary = folder.json(&format!("resume run --draws {draws} --json"));
    let after = folder.draws("run");
    let rows: HashSet<_> = after.lines().collect();
    assert!(before.lines().all(|row| rows.contains(row)));
    summary
}

#[test]
fn a_run_of_format_1_keeps_its_draws_and_gains_valid_ones() {
    for (name, last_mu) in FIXTURES {
        let folder = stored(name);
        let [_, before] = column(&folder, "mu");
        assert_eq!((before.concat().len(), before[2][9]), (30, last_mu), "{name}");
        assert_posterior(&extend(&folder, 1000));
        assert_eq!(folder.draws("run").lines().count(), 3001, "{name}");

        // `next - mu` is the generator's own normal variate, which a reused stream would repeat.
        let [mu, next] = ["mu", "next"].map(|name| column(&folder, name)[1].clone());
        for (mu, next) in mu.iter().zip(&next) {
            let noise: Vec<f64> = mu.iter().zip(next).map(|(mu, next)| next - mu).collect();
            let (old, new) = noise.split_at(10);
            assert!(old.iter().all(|old| new.iter().all(|new| (old - new).abs() > 1e-12)));
        }
    }
}

#[test]
fn a_list_column_of_format_1_is_read_and_extended() {
    let folder = stored("release-0.1-hmc-list");
    assert_eq!(column(&folder, "mu")[1][2][1], 1.7618826360901512);
    extend(&folder, 20);
    let [above, last] = ["above", "wide[1001]"].map(|name| column(&folder, name)[1].concat());
    assert_eq!(above.len(), 60);
    assert_eq!(last, Vec::from_iter(above.iter().map(|above| above + 1000.0)));
}

#[test]
fn a_run_of_format_1_that_was_stopped_in_warmup_finishes() {
    let folder = stored("release-0.1-hmc-in-warmup");
    let [before, _] = column(&folder, "mu");
    assert_eq!((before[2].len(), before[2][11]), (12, 1.925729791400685));
    assert_posterior(&extend(&folder, 5000));
    let [warmup, draws] = column(&folder, "mu");
    assert!(warmup.iter().zip(&before).all(|(after, before)| after.starts_with(before)));
    assert_eq!(draws.concat().len(), 1500);
    assert!(warmup[0].len() >= 600, "the warm-up that led to the draws is saved");
}

#[test]
fn a_run_whose_posterior_has_been_corrected_is_not_extended() {
    for name in
        ["release-0.1-misread-table", "release-0.1-misread-gibbs", "release-0.1-wrong-density"]
    {
        let folder = stored(name);
        folder.json("summary run --json");
        folder.refuses("resume run --draws 100", "two posteriors");
    }
}

#[test]
fn constraints_and_a_loose_solver_do_not_pass_for_another_posterior() {
    let folder = stored("release-0.1-constraints");
    for draws in [15, 20] {
        let stderr = folder.exits(0, &format!("resume run --draws {draws} --no-summary")).stderr;
        assert!(!stderr.contains("same posterior"), "{stderr}");
    }
}
