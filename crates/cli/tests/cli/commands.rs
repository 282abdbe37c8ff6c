//! Options, printed results and exit statuses.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, MODEL, assert_posterior, sample_line};

#[test]
fn sampling_runs_until_converged_and_describes_the_run() {
    let folder = Folder::new();
    let summary = folder.json("sample m.stan --data d.json --seed 1 --json");
    assert_posterior(&summary);
    assert_eq!((&summary["output"], &summary["warnings"]), (&json!("m-run-1"), &json!([])));
    let manifest = folder.manifest("m-run-1").unwrap();
    assert_eq!((&manifest["status"], &manifest["seed"]), (&json!("done"), &json!("1")));
    assert_eq!(manifest["variables"][2]["block"], "generated_quantities");
    assert!(manifest["evaluations"]["sampling"]["gradient"].as_u64().unwrap() >= 1000);
    assert_eq!(folder.json("summary m-run-1 --json")["variables"], summary["variables"]);

    let table = folder.exits(0, "summary m-run-1 --vars next --plot mu").stdout;
    assert!(table.contains("next") && !table.contains("above"), "{table}");
    folder.exits(0, "report m-run-1 --output out/r.html --svg plots");
    assert!(fs::read_to_string(folder.path("out/r.html")).unwrap().contains("normal_rng"));
    assert!(fs::read_dir(folder.path("plots")).unwrap().count() > 3);
    assert_eq!(
        folder.json("sample m.stan --data d.json --draws 1 --no-summary --json")["output"],
        "m-run-2"
    );
}

#[test]
fn a_missed_target_keeps_the_draws_and_resumes_with_the_same_status() {
    let folder = Folder::new();
    let line = sample_line("run", "--kernel mh --max-draws 30 --no-summary");
    assert!(folder.exits(3, &line).stderr.contains("mu ("));
    assert_eq!(folder.draws("run").lines().count(), 1 + 16 * 30);
    let before = folder.files();
    folder.exits(3, "resume run");
    assert!(folder.files() == before);
    assert_posterior(&folder.json("resume run --max-draws 100000 --json"));
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let folder = Folder::new();
    folder.sample("run", "--draws 10 --warmup 10");
    folder.write("typo.stan", &MODEL.replace("normal(mu", "normal(nu"));
    let never = "parameters { real x; } model { x ~ uniform(50, 60); x ~ uniform(70, 80); }";
    folder.write("never.stan", never);
    let before = folder.files();
    let again = |options| sample_line("run", &format!("--warmup 10 {options}"));
    let cases = [
        ("sample typo.stan --data d.json".into(), "`nu`"),
        ("sample m.stan".into(), "`N`"),
        ("sample m.stan --data absent.json".into(), "absent.json"),
        ("sample never.stan --output run --overwrite".into(), "--init"),
        ("sample m.stan --data d.json --first-chain 3".into(), "--seed"),
        (sample_line("new", "--set N=5"), "`y`"),
        (sample_line("new", "--set N"), "NAME=VALUE"),
        (sample_line("new", "--keep nu"), "`nu`"),
        (sample_line("new", "--vars nu"), "`nu`"),
        (sample_line("new", "--chains 0"), "from 1 up"),
        (sample_line("new", "--chains 1e12"), "chains"),
        (sample_line("new", "--kernel mh --max-depth 3"), "--max-depth"),
        (sample_line("new", "--metric round"), "round"),
        (sample_line("d.json", ""), "in the way"),
        (again(""), "--overwrite"),
        (again("--overwrite --target-accept 2"), "accept"),
        (again("--resume --thin 2"), "--thin was 1 and is now 2"),
        (again("--resume --data d.json"), "input files"),
        ("resume run --draws 5".into(), "10 iterations"),
        ("resume .".into(), "not a run directory"),
        ("summary run run".into(), "same chain"),
        ("summary run --vars nu".into(), "`nu`"),
        ("summary run --burn-in 10".into(), "leaves none"),
        ("report run --output d.json".into(), "exists"),
        ("export run --output d.json".into(), "--overwrite"),
        ("log-density m.stan --data d.json --at d.json".into(), "array of points"),
    ];
    for (line, cause) in cases {
        let output = folder.exits(2, &line);
        assert!(
            output.stderr.contains(cause) && output.stdout.is_empty(),
            "{line}\n{}",
            output.stderr
        );
        assert!(folder.files() == before, "{line}");
    }
}

#[test]
fn a_cap_beside_a_fixed_length_does_not_bind_later() {
    let folder = Folder::new();
    folder.sample("run", "--draws 10 --max-draws 5");
    assert_eq!(folder.json("resume run --target-ess 500 --json")["status"], "done");
}

#[test]
fn overwriting_replaces_the_run_and_spares_other_files() {
    let folder = Folder::new();
    folder.sample("run", "--draws 20 --warmup 10 --save-warmup");
    folder.write("run/notes.txt", "mine");
    let draws = folder
        .sample("run", "--draws 3 --warmup 10 --chains 2 --kernel gibbs --keep above --overwrite");
    assert_eq!(
        (draws.lines().next(), draws.lines().count()),
        (Some("chain__,draw__,lp__,above"), 7)
    );
    assert!(folder.path("run/notes.txt").exists() && !folder.path("run/warmup").exists());
}

#[test]
fn chains_cycle_through_the_starting_values() {
    let folder = Folder::new();
    folder.write("init.json", r#"[{"mu": -50}, {"mu": 50}]"#);
    let options =
        "--init init.json --chains 3 --warmup 0 --draws 1 --step-size 1e-9 --max-depth 1 --keep mu";
    let draws = folder.sample("run", options);
    let mu = |row: &str| row.rsplit(',').next().unwrap().parse::<f64>().unwrap().round();
    assert_eq!(draws.lines().skip(1).map(mu).collect::<Vec<_>>(), [-50.0, 50.0, -50.0]);
}

#[test]
fn the_log_is_json_or_silent_on_request() {
    let folder = Folder::new();
    folder.write(
        "m.stan",
        &MODEL.replace("parameters", r#"transformed data { print("N=", N); } parameters"#),
    );
    let log = folder
        .exits(0, &sample_line("a", "--draws 50 --threads 1 --no-summary --log-format json"))
        .stderr;
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&lines[0]["message"], &lines[1]["seed"]), (&json!("N=4"), &json!("1")));
    assert_eq!(lines.last().unwrap()["status"], "done");
    assert_eq!(folder.exits(0, &sample_line("b", "--draws 50 --no-summary --quiet")).stderr, "");
    let error = folder.exits(2, "check absent.stan --log-format json").stderr;
    assert_eq!(serde_json::from_str::<Value>(&error).unwrap()["level"], "error");
}

#[test]
fn check_lists_parameters_and_log_density_differentiates() {
    let folder = Folder::new();
    let checked = folder.json("check m.stan --set N=1 --set y=[2] --kernel mh --json");
    assert_eq!(
        checked["parameters"],
        json!([{"name": "mu", "shape": [], "integer": false, "kernel": "mh"}])
    );
    folder.write("at.json", &json!((0..11).map(|mu| [mu]).collect::<Vec<_>>()).to_string());
    let answers = folder.json("log-density m.stan --data d.json --at at.json");
    for mu in 0..11 {
        let number = |value: &Value| value.as_f64().unwrap();
        let (distance, drop) =
            (mu as f64 - 2.0, number(&answers[2]["lp"]) - number(&answers[mu]["lp"]));
        assert!((number(&answers[mu]["grad"][0]) + 4.0 * distance).abs() < 1e-9);
        assert!((drop - 2.0 * distance * distance).abs() < 1e-9);
    }
}

#[test]
#[cfg(not(feature = "mpi"))]
fn without_mpi_a_rank_refuses_to_run_a_copy_of_the_job() {
    let folder = Folder::new();
    let output =
        folder.command(&sample_line("run", "")).env("OMPI_COMM_WORLD_SIZE", "4").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("built without MPI"));
}

#[test]
fn runs_side_by_side_keep_their_superchains() {
    let folder = Folder::new();
    for (run, first, superchains) in [("a", 1, 2), ("b", 9, 2), ("c", 17, 4)] {
        folder.sample(
            run,
            &format!("--chains 8 --first-chain {first} --superchains {superchains} --draws 10"),
        );
    }
    let nested = |line| folder.json(line)["variables"][1]["rhat_nested"].as_f64();
    assert_eq!(
        nested("summary a b --json"),
        Some(nested("summary a b --superchains 4 --json").unwrap())
    );
    assert_eq!(nested("summary a c --json"), None);
}
