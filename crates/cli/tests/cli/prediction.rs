//! `generate` and `optimize`.

use serde_json::json;

use crate::support::{Folder, MODEL, assert_posterior};

/// A model of a matrix, whose one output tells all its elements apart.
const MATRIX: &str = "parameters { matrix[2, 2] B; real<lower=0> s; }
    generated quantities { real code = s * (1000 * B[1, 1] + 100 * B[2, 1] + 10 * B[1, 2] + B[2, 2]); }";

/// With a prior, so that it has an evidence.
fn proper() -> String {
    MODEL.replace("model {", "model { mu ~ normal(2, 100);")
}

#[test]
fn a_generated_run_repeats_its_source_and_opens_everywhere() {
    let folder = Folder::new();
    folder.write("m.stan", &proper());
    let draws = folder.sample("run", "--draws 300 --thin 2");
    let summary = folder.json("generate run --output new --threads 1 --json");
    assert_posterior(&summary);
    assert_eq!((&summary["output"], &summary["status"]), (&json!("new"), &json!("done")));
    assert_eq!(summary["variables"], folder.json("summary run --json")["variables"]);
    assert!(folder.draws("new") == draws);
    assert_eq!(
        folder.manifest("new").unwrap()["totals"],
        folder.manifest("run").unwrap()["totals"]
    );
    folder.exits(0, "report new");
    folder.exits(0, "export new --format stan-csv --output csv");
    assert_eq!(folder.json("evidence new --json"), folder.json("evidence run --json"));

    folder.refuses("resume new --draws 1000", "its draws come from `generate`");
    folder.refuses("sample m.stan --data d.json --output new --resume", "come from `generate`");
    folder.refuses("generate run --output new", "--overwrite");
    folder
        .refuses("generate run --output ./run --overwrite", "holds the draws that are to be read");

    // Stan's files have neither model nor data, but the same chains.
    folder.refuses("generate csv --output third", "--model");
    folder.exits(0, "generate csv --model m.stan --data d.json --seed 1 --output third");
    assert_eq!(folder.json("summary third --json")["variables"], summary["variables"]);
}

#[test]
fn a_new_block_keeps_the_posterior_and_new_data_do_not() {
    let folder = Folder::new();
    folder.write("m.stan", &proper());
    folder.sample("run", "--draws 300");
    folder.write("block.stan", &proper().replace("int above", "real twice = 2 * mu; int above"));
    folder.exits(0, "generate run --model block.stan --output block");
    let evidence =
        |run: &str| folder.json(&format!("evidence {run} --json"))["log_evidence"].clone();
    assert_eq!(evidence("block"), evidence("run"));
    folder.exits(0, "generate run --set y=[1,2,3,9] --output data");
    folder.refuses("evidence data", "are not known to be");
    folder.exits(0, "report data");
}

#[test]
fn parameters_that_do_not_match_are_refused_by_name() {
    let folder = Folder::new();
    folder.sample("kept", "--draws 10 --keep next");
    folder.refuses("generate kept --output new", "lack the model's parameter `mu`");
    folder.refuses("generate kept --output new", "--keep");
    folder.sample("run", "--draws 10");
    for (declaration, complaint) in [
        ("real mu; real nu;", "lack the model's parameter `nu`"),
        ("vector[2] mu;", "`mu` has the sizes [2] in the model, but is a scalar"),
        ("int mu;", "must be an integer"),
        ("real<upper=-9> mu;", "`mu`"),
    ] {
        folder.write("other.stan", &format!("parameters {{ {declaration} }}"));
        folder.refuses("generate run --model other.stan --output new", complaint);
    }
}

#[test]
fn other_samplers_spellings_are_matched() {
    let folder = Folder::new();
    folder.write("matrix.stan", MATRIX);
    for header in [
        r#"s,"B[1,1]","B[1,2]","B[2,1]","B[2,2]""#,
        r#"s,"B[0, 0]","B[0, 1]","B[1, 0]","B[1, 1]""#,
        "s,B.1.1,B.1.2,B.2.1,B.2.2",
        "s,B.1.1.,B.1.2.,B.2.1.,B.2.2.",
    ] {
        folder.write("t.csv", &format!("chain,{header}\n0,1,1,3,2,4\n1,2,1,3,2,4\n"));
        folder.exits(0, "generate t.csv --model matrix.stan --keep code -o new --overwrite");
        assert_eq!(
            folder.draws("new").replace(".0", ""),
            "chain__,draw__,code\n1,1,1234\n2,1,2468\n"
        );
    }
    folder.write("t.csv", "s,B.1.1,B.1.2,B.2.1,B.2.2\n1,1,3,2,4\n-1,1,3,2,4\n");
    let failure = folder.exits(1, "generate t.csv --model matrix.stan -o bad").stderr;
    assert!(failure.contains("draw 2") && failure.contains("`s`"), "{failure}");
}

#[test]
fn a_mode_is_printed_with_values_by_variable() {
    let folder = Folder::new();
    let model = "parameters { matrix[2, 3] B; } generated quantities { int n = 7; }";
    let centre = "model { to_vector(B) ~ normal([1, 4, 2, 5, 3, 6], 1); } generated";
    folder.write("b.stan", &model.replace("generated", centre));
    let found = folder.json("optimize b.stan --seed 1 --json");
    assert_eq!((&found["status"], &found["warnings"]), (&json!("mode"), &json!([])));
    assert!((found["values"]["B"][1][0].as_f64().unwrap() - 4.0).abs() < 1e-6, "{found}");
    assert!(found["lp"].as_f64().unwrap().abs() < 1e-9 && found["values"]["n"] == 7, "{found}");
    assert_eq!(found, folder.json("optimize b.stan --seed 1 --json --threads 1 --simd baseline"));
    assert!(folder.exits(0, "optimize b.stan --seed 1").stdout.contains("B[2,3]"));

    folder.write("up.stan", "parameters { real a; } model { target += a; }");
    assert!(folder.exits(3, "optimize up.stan --seed 1").stderr.contains("no finite mode"));
    folder.write("int.stan", "parameters { int<lower=0, upper=1> k; }");
    folder.refuses("optimize int.stan", "integer parameters");
}

#[test]
fn the_normal_approximation_is_a_run() {
    let folder = Folder::new();
    let found = folder.json("optimize m.stan --data d.json --seed 1 --laplace 1000 --json");
    assert_posterior(&found["laplace"]);
    assert_eq!(found["output"], "m-run-1");
    assert_eq!(folder.draws("m-run-1").lines().count(), 1001);
    assert_ne!(folder.json("summary m-run-1 --json")["verdict"], "converged");
    folder.refuses("resume m-run-1", "its draws come from `laplace`");
    folder.exits(0, "generate m-run-1 --output new");
    assert_ne!(folder.json("summary new --json")["verdict"], "converged");
}
