//! The files that BUGS users have and want: data, starts, CODA and DIC.

use std::f64::consts::TAU;
use std::fs;

use libm::log;
use serde_json::Value;

use super::{FILES, assert_means, folder_with, row, sample};
use crate::support::files_under;

/// `m` is normal with mean 2 and variance 1/4. `r[1]` is padding.
const MODEL: &str = "model {
    for (i in 1:4) { y[i] ~ dnorm(m, 1) }
    m ~ dnorm(1, 1); r[2] ~ dbern(0.5) }";
const DATA: &str = "y <- c(1, 2, NA, 4)";
const CODA: &str = "--format coda --output coda";

#[track_caller]
fn assert_dic(found: &Value, exact: f64) {
    let [dic, mcse] = ["dic", "mcse"].map(|key| found[key].as_f64().unwrap());
    assert!((dic - exact).abs() < 4.5 * mcse && mcse < 0.1, "{exact} but {found}");
}

#[test]
fn dic_is_that_of_the_conjugate_posterior_from_any_source() {
    // The deviance is 3 log(2 pi) + 14/3 + 3 (m - 7/3)^2.
    let (bias, variance) = (1.0 / 9.0, 0.25);
    let mean = 3.0 * log(TAU) + 14.0 / 3.0 + 3.0 * (bias + variance);
    let exact = mean + 9.0 * variance * (variance + 2.0 * bias);
    let folder = folder_with(MODEL, DATA);
    let notes = sample(&folder, "--draws 2000")["notes"].to_string();
    let found = folder.json("dic run --json");
    assert_dic(&found, exact);
    assert!(notes.contains(folder.exits(0, "dic run").stdout.trim()), "{notes}");
    folder.exits(0, &format!("export run {CODA}"));
    assert_eq!(folder.json("dic coda --json")["dic"], found["dic"]);

    let stan = "parameters { real m; } model { m ~ normal(1, 1); [1, 2, 4] ~ normal(m, 1); }";
    let declared = "generated quantities { array[2] real log_lik =
        {normal_lpdf([1, 2] | m, 1), normal_lpdf(4 | m, 1)}; }";
    for (run, generated) in [("factors", ""), ("declared", declared)] {
        folder.write("m.stan", &format!("{stan} {generated}"));
        folder.exits(0, &format!("sample m.stan --seed 1 --draws 2000 --output {run}"));
    }
    let all = folder.json("dic run factors declared --json");
    let models = all["models"].as_array().unwrap();
    models.iter().for_each(|model| assert_dic(model, exact));
    assert!(models.iter().any(|model| model["dic_diff"] == 0.0));
}

#[test]
fn dic_needs_the_deviance_of_a_posterior() {
    for (options, cause) in [("--keep m", "`deviance` in --keep"), ("--prior-only", "prior alone")]
    {
        let folder = folder_with(MODEL, DATA);
        assert!(!sample(&folder, options)["notes"].to_string().contains("DIC"));
        folder.refuses("dic run", cause);
    }
}

#[test]
fn coda_files_hold_the_run_and_replace_only_a_whole_set_when_asked() {
    let folder = folder_with(MODEL, DATA);
    let summary = sample(&folder, "--chains 11 --warmup 50 --draws 30 --thin 3 --keep m,r");
    folder.exits(0, &format!("export run {CODA}"));
    let text = |name: &str| fs::read_to_string(folder.path("coda").join(name)).unwrap();
    assert_eq!(text("CODAindex.txt"), "m 1 10\nr[2] 11 20\n");
    let chain = text("CODAchain11.txt");
    let iterations = chain.lines().map(|line| line.split(' ').next().unwrap().parse().ok());
    assert!(iterations.eq((51..81).step_by(3).cycle().take(20).map(Some)), "{chain}");
    let again = folder.json("summary coda --json");
    for name in ["m", "r[2]"] {
        assert_eq!(row(&again, name), row(&summary, name));
    }

    folder.exits(0, &format!("sample {FILES} --chains 2 --draws 5 --output small"));
    folder.write("coda/notes1.txt", "mine");
    folder.refuses(&format!("export small {CODA}"), "--overwrite");
    fs::remove_file(folder.path("coda/CODAindex.txt")).unwrap();
    folder.refuses(&format!("export small {CODA}"), "--overwrite");
    folder.exits(0, &format!("export small {CODA} --overwrite"));
    assert_eq!(files_under(&folder.path("coda")).len(), 4);
}

#[test]
fn winbugs_data_may_come_in_several_files() {
    let model = "model { for (i in 1:N) { for (j in 1:3) { y[i, j] ~ dnorm(x[i, j], t[i]) } } }";
    let folder = folder_with(model, "t <- c(100, 100)");
    folder.write(
        "list.txt",
        "list(N = 2, x = structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)))",
    );
    folder.write("rows.txt", "y[,1] y[,2] y[,3]\r\n1 NA 3\r\nNA 5 6\r\nEND\r\n");
    let more = "--data list.txt --data rows.txt";
    assert_means(&sample(&folder, more), &[("y[1,2]", 2.0), ("y[2,1]", 4.0)]);
    assert!(folder.exits(0, &format!("check {FILES} {more}")).stderr.contains("filled by rows"));
}

#[test]
fn a_matrix_with_gaps_gives_its_sizes_also_from_numbered_columns() {
    let model = "model { for (i in 1:N) { for (j in 1:J) { y[i, j] ~ dnorm(m, 1) } }
        m ~ dnorm(1, 1) }";
    for (file, text) in
        [("d.csv", "y.1,y.2\n1,NA\n2,4\n"), ("d.json", r#"{"y": [[1, null], [2, 4]]}"#)]
    {
        let folder = folder_with(model, "");
        folder.write(file, text);
        let summary = folder.json(&format!("sample m.bug --data {file} --seed 1 --json"));
        assert_means(&summary, &[("m", 2.0), ("y[1,2]", 2.0), ("y[2,2]", 4.0)]);
    }
}

#[test]
fn each_chain_may_have_its_own_file_of_starts() {
    let folder = folder_with(MODEL, DATA);
    folder.write(
        "a.R",
        "`.RNG.name` <- \"base::Wichmann-Hill\"\n`.RNG.state` <- c(1L, 2L)\n`m` <-\n3",
    );
    folder.write("b.txt", "list(m = 5)");
    let options = "--chains 2 --warmup 0 --draws 1 --step-size 1e-9 --kernel hmc";
    let summary = sample(&folder, &format!("{options} --init a.R,b.txt"));
    assert!((row(&summary, "m")["mean"].as_f64().unwrap() - 4.0).abs() < 1e-3);
    folder.refuses(&format!("sample {FILES} --init a.R,c.R"), "cannot read c.R");
}
