//! Default runs against exact posteriors: right, or else flagged, and not flagged without cause.

use serde_json::Value;

use crate::support::Folder;

const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/exact");
/// A miss by more standard errors has a chance of 7 in a million.
const MOST_ERRORS: f64 = 4.5;
/// A rare event may rightly never be drawn.
const RARE: f64 = 0.01;

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{MODELS}/{name}")).unwrap()
}

fn sample(folder: &Folder, options: &str) -> Value {
    let output = folder.command(&format!("sample m.stan --data d.json --json {options}")).output();
    serde_json::from_slice(&output.unwrap().stdout).unwrap()
}

fn folder_of(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write("m.stan", &read(&format!("{name}.stan")));
    folder.write("d.json", &read(&format!("{name}.json")));
    folder
}

fn is_right(summary: &Value, truth: &Value) -> bool {
    let rows = summary["variables"].as_array().unwrap();
    truth["values"].as_object().unwrap().iter().all(|(name, moments)| {
        let row = rows.iter().find(|row| row["name"] == **name).unwrap();
        moments.as_object().unwrap().iter().all(|(moment, exact)| {
            let (key, slack) = if moment == "chance" { ("mean", RARE) } else { (&**moment, 0.0) };
            let error = row[format!("mcse_{key}")].as_f64().unwrap_or(0.0);
            (row[key].as_f64().unwrap() - exact.as_f64().unwrap()).abs()
                <= MOST_ERRORS * error + slack
        })
    })
}

/// Calls `check` with whether each run of a `kind` of posterior is right, and whether it is clean.
fn for_each_run(kind: &str, check: fn(bool, bool) -> bool) {
    let truths: Value = serde_json::from_str(&read("truth.json")).unwrap();
    for (name, truth) in truths.as_object().unwrap().iter().filter(|(_, one)| one["kind"] == kind) {
        let folder = folder_of(name);
        for seed in 1..=3 {
            let summary = sample(&folder, &format!("--seed {seed}"));
            let (right, clean) = (is_right(&summary, truth), summary["verdict"] == "converged");
            assert!(
                check(right, clean),
                "{name}, seed {seed}, right: {right}, {}",
                summary["warnings"]
            );
        }
    }
}

#[test]
fn plain_posteriors_are_right_and_clean() {
    for_each_run("plain", |right, clean| right && clean);
}

#[test]
fn funnels_are_right_and_clean() {
    for_each_run("funnel", |right, clean| right && clean);
}

#[test]
fn what_is_whitened_is_told_and_can_be_turned_off() {
    let (folder, line) = (folder_of("eight_schools_centred"), "mu, theta (9 coordinates)");
    assert!(folder.exits(0, "check m.stan --data d.json").stdout.contains(line));
    for (run, option, expected) in [("on", "", line), ("off", "--no-whitening", "none")] {
        folder.sample(run, &format!("--draws 5 {option}"));
        let told = &folder.manifest(run).unwrap()["tuning"]["whitening"];
        assert!(told.as_str().unwrap().starts_with(expected), "{told}");
    }
}

#[test]
fn a_missed_mode_is_never_clean() {
    for_each_run("modes", |right, clean| right || !clean);
}

#[test]
fn the_aliases_of_a_period_are_weighed() {
    let folder = folder_of("../../../../examples/models/period_aliases");
    // By quadrature over the frequency and the noise, with the amplitudes integrated exactly.
    let truth = serde_json::json!({ "values": {
        "alias[1]": { "mean": 0.7381 }, "alias[2]": { "mean": 0.0810 }, "alias[3]": { "mean": 0.1809 },
    }});
    for seed in 1..=3 {
        let summary = sample(&folder, &format!("--seed {seed}"));
        assert!(is_right(&summary, &truth) && summary["verdict"] == "converged", "{summary}");
    }
}

#[test]
fn a_chain_that_only_lagged_casts_no_doubt() {
    let folder = folder_of("lagging");
    for seed in 1..=6 {
        assert_eq!(sample(&folder, &format!("--seed {seed}"))["verdict"], "converged", "{seed}");
    }
    folder.write("m.stan", "parameters { corr_matrix[30] R; } model { R ~ lkj_corr(2); }");
    folder.write("d.json", "{}");
    assert_eq!(sample(&folder, "--seed 1")["verdict"], "converged");
}
