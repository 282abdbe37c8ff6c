//! `loo` on runs and on other samplers' files. The library's tests check its values.

use crate::support::{Folder, MODEL};

fn with_log_lik() -> Folder {
    let folder = Folder::new();
    folder.sample("plain", "--draws 200");
    let more =
        "vector[N] log_lik; for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1); int above";
    folder.write("m.stan", &MODEL.replace("int above", more));
    folder.sample("run", "--draws 200");
    folder
}

#[test]
fn every_source_gives_the_same_estimate() {
    let folder = with_log_lik();
    folder.exits(0, "export run --format stan-csv --output chains");
    folder.write("table.csv", &folder.draws("run"));
    let loo = |path: &str| folder.json(&format!("loo {path} --no-moment-matching --json"));
    let run = loo("run");
    assert_eq!(run["pareto_k"].as_array().unwrap().len(), 4);
    for path in ["plain", "chains", "table.csv", "run --threads 1"] {
        let other = loo(path);
        for key in ["elpd_loo", "se", "p_loo"] {
            let difference = run[key].as_f64().unwrap() - other[key].as_f64().unwrap();
            assert!(difference.abs() < 1e-9, "{path}: {key}");
        }
    }
    assert_eq!(loo("plain --burn-in 50")["draws"], 16 * 150);
    let both = loo("run plain");
    assert!((both["models"][1]["stacking_weight"].as_f64().unwrap() - 0.5).abs() < 0.01, "{both}");
    assert!(folder.exits(0, "loo run plain").stdout.contains("elpd_diff"));
}

#[test]
fn draws_that_cannot_serve_are_refused() {
    let folder = Folder::new();
    folder.write("bare.csv", &folder.sample("run", "--draws 50"));
    folder.refuses("loo bare.csv", "no `log_lik`");
    folder.sample("partial", "--draws 50 --keep next");
    folder.refuses("loo partial", "`mu`");
    let table = |name, rows: &str| folder.write(name, &format!("log_lik.1,log_lik.2\n{rows}"));
    table("a.csv", &"-1,-2\n-2,-inf\n".repeat(20));
    folder.refuses("loo a.csv", "`log_lik.2` is not finite");
    table("a.csv", &"-1,-2\n-2,-3\n".repeat(20));
    table("b.csv", &"-2,-2\n-1,-3\n".repeat(20));
    folder.refuses("loo a.csv b.csv", "one more chain");
}
