//! `markov`, on chains whose properties are known by hand.

use serde_json::{Value, json};

use crate::support::Folder;

fn with_matrix(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.csv", text);
    folder
}

#[track_caller]
fn assert_close(found: &Value, expected: &[f64]) {
    let found: Vec<f64> = serde_json::from_value(found.clone()).unwrap();
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
}

#[test]
fn the_weather_example_is_analysed() {
    let folder = with_matrix(include_str!("../../../../examples/models/weather.csv"));
    let found = folder.json("markov p.csv --steps 2 --json");
    assert_eq!(found["states"], json!(["sun", "cloud", "rain"]));
    assert_eq!(
        json!([found["irreducible"], found["period"], found["reversible"]]),
        json!([true, 1, false])
    );
    assert_close(&found["stationary"][0], &[21.0 / 46.0, 13.0 / 46.0, 12.0 / 46.0]);
    assert_close(&found["n_step"]["matrix"][0], &[0.57, 0.25, 0.18]);
    // The other eigenvalues have a sum of 0.6 and a product of 0.06.
    assert_close(&json!([found["spectral_gap"]]), &[0.7 - 0.03f64.sqrt()]);
    assert!(folder.exits(0, "markov p.csv").stdout.contains("sun      0.456522"));
}

#[test]
fn each_closed_class_has_a_stationary_distribution() {
    let found = with_matrix("1,0,0,0\n1/2,0,1/2,0\n0,0,0,1\n0,0,1,0\n").json("markov p.csv --json");
    assert_eq!(json!([found["irreducible"], found["period"]]), json!([false, null]));
    assert_eq!(found["stationary"], json!([[1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.5, 0.5]]));
    assert_eq!(found["classes"][1], json!({"states": ["2"], "recurrent": false, "period": null}));
    assert_eq!(found["classes"][2], json!({"states": ["3", "4"], "recurrent": true, "period": 2}));
}

#[test]
fn a_path_starts_where_it_is_told() {
    let folder = with_matrix("a,b,c\n0,1,0\n0,0,1\n1,0,0\n");
    for start in ["b", "B", "2"] {
        let found = folder.json(&format!("markov p.csv --simulate 3 --start {start} --json"));
        assert_eq!(found["path"]["states"], json!(["b", "c", "a", "b"]));
    }
    assert!(folder.exits(2, "markov p.csv --simulate 3 --start d").stderr.contains("no state `d`"));
}

#[test]
fn a_matrix_that_is_not_stochastic_is_refused_with_the_row_and_the_reason() {
    for (text, reason) in [
        ("0.5,0.5\n0.7,0.2\n", "row 2 sums to 0.9, not 1"),
        ("0.5,0.5\n-0.2,1.2\n", "row 2, column 1 is -0.2"),
        ("0.9,0.5\n0.1,0.5\n", "transpose"),
        ("0.5,0.5\n1\n", "row 2 has 1 entries"),
        ("n/a,0.5\n0.5,0.5\n", "line 1: cell 1 is `n/a`"),
        ("", "the file is empty"),
    ] {
        let stderr = with_matrix(text).exits(2, "markov p.csv").stderr;
        assert!(stderr.contains(reason), "{stderr}");
    }
}
