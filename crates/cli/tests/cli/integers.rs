//! The example models with integer parameters, each against a sum over all its integers.

use libm::{exp, lgamma, log};
use serde_json::Value;

use crate::support::Folder;

/// A folder whose model and data are the example's, and those data.
fn example(name: &str) -> (Folder, Value) {
    let read = |ending| {
        let path = format!("{}/../../examples/models/{name}.{ending}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(path).unwrap()
    };
    let folder = Folder::new();
    folder.write("m.stan", &read("stan"));
    folder.write("d.json", &read("json"));
    (folder, serde_json::from_str(&read("json")).unwrap())
}

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

/// Samples, and compares the means of `names` with `cases`: each a log weight, and the means
/// given that case.
#[track_caller]
fn assert_means<const N: usize>(
    folder: &Folder,
    kernel: &str,
    names: [&str; N],
    cases: &[(f64, [f64; N])],
) {
    let options = format!("--kernel {kernel} --chains 8 --draws 1500 --warmup 200 --json");
    let summary = folder.json(&crate::support::sample_line(kernel, &options));
    let total: f64 = cases.iter().map(|case| exp(case.0)).sum();
    for (place, name) in names.into_iter().enumerate() {
        let exact =
            cases.iter().map(|(weight, means)| exp(*weight) * means[place]).sum::<f64>() / total;
        let found =
            summary["variables"].as_array().unwrap().iter().find(|of| of["name"] == name).unwrap();
        let [mean, error, size] =
            ["mean", "mcse_mean", "ess_mean"].map(|key| found[key].as_f64().unwrap());
        assert!(size > 200.0 && (mean - exact).abs() < 4.5 * error, "{exact} but {found}");
    }
}

/// A regression whose coefficients are normal around zero with the variance of its noise, which
/// is inverse gamma. Returns the log marginal likelihood and the coefficients' means.
fn regression(rows: &[(Vec<f64>, f64)], width: usize, shape: f64, scale: f64) -> (f64, Vec<f64>) {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let unit = |i| (0..width).map(|j| f64::from(i == j)).collect::<Vec<f64>>();
    let (mut means, mut covariance) = (vec![0.0; width], (0..width).map(unit).collect::<Vec<_>>());
    let (mut squares, mut log_determinant) = (0.0, 0.0);
    for (x, y) in rows {
        let gain: Vec<f64> = covariance.iter().map(|row| dot(row, x)).collect();
        let (surprise, spread) = (y - dot(&means, x), 1.0 + dot(&gain, x));
        for ((mean, row), own) in means.iter_mut().zip(&mut covariance).zip(&gain) {
            *mean += own * surprise / spread;
            row.iter_mut().zip(&gain).for_each(|(entry, other)| *entry -= own * other / spread);
        }
        squares += surprise * surprise / spread;
        log_determinant += log(spread);
    }
    let shape = shape + rows.len() as f64 / 2.0;
    (lgamma(shape) - shape * log(scale + squares / 2.0) - log_determinant / 2.0, means)
}

#[test]
fn a_change_point() {
    let (folder, data) = example("change_point");
    let count = numbers(&data["count"]);
    let posterior = |part: &[f64]| (2.0 + part.iter().sum::<f64>(), 1.0 + part.len() as f64);
    let case = |last: usize| {
        let [(a, b), (c, d)] = [posterior(&count[..last]), posterior(&count[last..])];
        (lgamma(a) - a * log(b) + lgamma(c) - c * log(d), [last as f64, a / b, c / d])
    };
    let cases: Vec<_> = (1..count.len()).map(case).collect();
    for kernel in ["auto", "mh"] {
        assert_means(&folder, kernel, ["last_early", "early", "late"], &cases);
    }
}

#[test]
fn a_labelled_mixture() {
    let (folder, data) = example("labelled_mixture");
    let (y, centres) = (numbers(&data["y"]), numbers(&data["prior_mean"]));
    let case = |labels: usize| {
        let [(first, m), (second, n)] = [0, 1].map(|label| {
            let own = (0..y.len()).filter(|i| labels >> i & 1 == label);
            let rows: Vec<_> = own.map(|i| (vec![1.0], y[i] - centres[label])).collect();
            (regression(&rows, 1, 4.0, 3.0), rows.len() as f64)
        });
        let means = [centres[0] + first.1[0], centres[1] + second.1[0], (m + 1.0) / (m + n + 2.0)];
        (first.0 + second.0 + lgamma(m + 1.0) + lgamma(n + 1.0), means)
    };
    let cases: Vec<_> = (0..1 << y.len()).map(case).collect();
    for kernel in ["auto", "gibbs"] {
        assert_means(&folder, kernel, ["mu[1]", "mu[2]", "weight[1]"], &cases);
    }
}

#[test]
fn spike_and_slab_selection() {
    let (folder, data) = example("spike_and_slab");
    let case = |included: usize| {
        let is_in = |k: usize| (included >> k & 1) as f64;
        let masked = |row| numbers(row).iter().enumerate().map(|(k, x)| x * is_in(k)).collect();
        let rows: Vec<_> =
            data["x"].as_array().unwrap().iter().map(masked).zip(numbers(&data["y"])).collect();
        let ((evidence, means), size) =
            (regression(&rows, 5, 2.0, 1.0), f64::from(included.count_ones()));
        (
            evidence + lgamma(size + 1.0) + lgamma(6.0 - size),
            [is_in(1), is_in(3), means[0], (size + 1.0) / 7.0],
        )
    };
    let cases: Vec<_> = (0..32).map(case).collect();
    assert_means(&folder, "gibbs", ["included[2]", "included[4]", "beta[1]", "share"], &cases);
}

#[test]
fn check_lists_the_updates_and_nuts_is_refused_without_a_sum() {
    let (folder, _) = example("labelled_mixture");
    let found = folder.json("check m.stan --data d.json --json");
    assert_eq!(found["parameters"][3]["kernel"], "summed out, then drawn exactly");
    let found = folder.json("check m.stan --data d.json --kernel gibbs --json");
    let updates: Vec<_> =
        found["parameters"].as_array().unwrap().iter().map(|of| &of["kernel"]).collect();
    assert_eq!(
        updates,
        ["exact Dirichlet", "exact normal, block of 2", "exact inverse gamma", "exact enumeration"]
    );
    folder.write(
        "m.stan",
        "parameters { array[99] int<lower=0, upper=1> z; } model { 3 ~ poisson(max(z)); }",
    );
    let refusal = folder.exits(2, "check m.stan --kernel nuts").stderr;
    assert!(
        refusal.contains("integer parameters") && refusal.contains("--kernel auto"),
        "{refusal}"
    );
}
