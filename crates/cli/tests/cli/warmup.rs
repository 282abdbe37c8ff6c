//! Warm-up on models that are hard to start.

use crate::support::Folder;

/// Where `theta` is beyond ±1 the shocks explode, and the density falls by orders of magnitude.
const MOVING_AVERAGE: &str = "
    transformed data { vector[200] y = to_vector(normal_rng(rep_vector(0, 200), 0.2)); }
    parameters { real mu; real phi; real theta; real<lower=0> sigma; }
    model {
      real shock = 0;
      for (t in 2:200) {
        shock = y[t] - mu - phi * y[t - 1] - theta * shock;
        shock ~ normal(0, sigma);
      }
    }";

#[test]
fn a_majority_of_chains_on_a_cliff_does_not_freeze_the_rest() {
    let folder = Folder::new();
    folder.write("shocks.stan", MOVING_AVERAGE);
    folder
        .write("starts.json", r#"[{"theta": 0}, {"theta": 1.9}, {"theta": -1.9}, {"theta": 1.8}]"#);
    let summary = folder.json("sample shocks.stan --init starts.json --seed 1 --draws 200 --json");
    let variables = summary["variables"].as_array().unwrap();
    let sigma = variables.iter().find(|variable| variable["name"] == "sigma").unwrap();
    let [mean, sd] = ["mean", "sd"].map(|key| sigma[key].as_f64().unwrap());
    // The data were drawn with 0.2, and frozen chains have no ESS.
    assert!(sigma["ess_bulk"].as_f64() > Some(100.0) && (mean - 0.2).abs() < 4.0 * sd, "{sigma}");
}
