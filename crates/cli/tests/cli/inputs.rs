//! What the commands make of data, starting values and other samplers' draws.

use serde_json::{Value, json};

use crate::support::Folder;

#[test]
fn a_value_that_is_set_in_vain_is_refused() {
    let stderr = |set| Folder::new().exits(2, &format!("check m.stan --data d.json {set}")).stderr;
    assert!(stderr("--set n=3").contains("did you mean `N`?"));
    assert!(stderr("--set y[1]=3").contains("it declares `N`, `y`"));
    assert!(stderr("--set N=3 --set N=4").contains("two values"));
}

#[test]
fn a_skipped_row_is_counted_in_a_warning() {
    let folder = Folder::new();
    folder.write("d.csv", "y,x\n1.5,1.0\n,\n2.5,2.0\n");
    let stderr = folder.exits(0, "check m.stan --data d.csv --quiet").stderr;
    assert!(stderr.starts_with("warning: d.csv: skipped 1 row"), "{stderr}");
}

#[test]
fn starting_values_may_be_flat_or_a_dump() {
    let folder = Folder::new();
    folder.write("m.stan", "parameters { vector[2] b; real<lower=0> sigma; } model { b ~ normal(0, 1); sigma ~ exponential(1); }");
    folder.write("nested.json", r#"{"b": [100, 50]}"#);
    folder.write(
        "flat.json",
        r#"[{"b[1]": 100, "b[2]": 50, "sigam": 2}, {"b.1": 100, "b.2": 50, "sigam": 2}]"#,
    );
    folder.write("dump.R", "b <- c(100, 50)");
    for kernel in ["mh", "gibbs"] {
        let run = |init: &str| {
            let options =
                format!("--kernel {kernel} --warmup 0 --draws 2 --no-summary --init {init}");
            let stderr = folder
                .exits(0, &format!("sample m.stan --seed 1 -o run --overwrite {options}"))
                .stderr;
            (folder.draws("run"), stderr.matches("did you mean `sigma`?").count())
        };
        let (nested, _) = run("nested.json");
        assert_eq!([run("flat.json"), run("dump.R")], [(nested.clone(), 1), (nested.clone(), 0)]);
        assert!(kernel == "gibbs" || run("0").0 != nested);
    }
}

#[test]
fn labels_are_kept_with_the_run_and_shown() {
    let folder = Folder::new();
    folder.write(
        "m.stan",
        "data { int N; int J; array[N] int<lower=1, upper=J> town; vector[N] y; }
         parameters { matrix[1, J] a; } model { y ~ normal(a[1, town], 0.1); }",
    );
    folder.write("d.csv", "town,y\nYork,30\nBath,10\nLeeds,20\nYork,30\n");
    let stderr = folder.exits(0, "sample m.stan --data d.csv --seed 1 --draws 100 -o run").stderr;
    assert!(stderr.contains("alphabetical order: 1 = `Bath`, 2 = `Leeds`, 3 = `York`"), "{stderr}");
    folder.exits(0, "resume run --draws 200");
    assert!(folder.exits(0, "summary run").stdout.contains("a[1,2] Leeds"));
    let summary = folder.json("summary run --vars a --json");
    let shown = |one: &Value| json!([one["label"], one["mean"].as_f64().unwrap().round()]);
    let shown: Vec<Value> = summary["variables"].as_array().unwrap().iter().map(shown).collect();
    assert_eq!(json!(shown), json!([["Bath", 10.0], ["Leeds", 20.0], ["York", 30.0]]));
}

#[test]
fn warnings_on_the_inputs_stay_with_the_run() {
    let folder = Folder::new();
    folder.write("d.csv", "y,x\n1.5,1.0\n,\n2.5,2.0\n");
    folder.write("start.json", r#"{"nu": 1}"#);
    for kernel in ["auto", "gibbs"] {
        let options = format!("--init start.json --seed 1 --draws 50 --kernel {kernel}");
        folder.exits(0, &format!("sample m.stan --data d.csv {options} -o {kernel}"));
        let resumed = folder.json(&format!("resume {kernel} --draws 60 --json"));
        for summary in [resumed, folder.json(&format!("summary {kernel} --json"))] {
            let notes = summary["notes"].as_array().unwrap();
            let count = |code| notes.iter().filter(|note| note["code"] == code).count();
            assert_eq!(["skipped_rows", "unknown_start"].map(count), [1, 1], "{summary}");
        }
    }
}
