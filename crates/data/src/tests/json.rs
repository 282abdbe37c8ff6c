use miette::Diagnostic;
use proptest::prelude::*;

use super::seeded;
use crate::{Data, DataError};

fn reals(value: &str, shape: &[usize]) -> Result<Vec<f64>, String> {
    let read = || {
        let data = Data::from_json(&format!("{{\"y\": {value}}}"), "d.json")?;
        Ok(data.entry("y")?.reals(shape)?.to_vec())
    };
    read().map_err(|error: DataError| error.to_string())
}

fn refusal(text: &str) -> String {
    Data::from_json(text, "d.json").unwrap_err().to_string()
}

#[test]
fn non_finite_values_are_read_as_python_and_r_write_them() {
    let text = r#"[NaN, "NaN", Infinity, "Inf", "+inf", -Infinity, "-Inf", "-Infinity"]"#;
    let values = reals(text, &[8]).unwrap();
    assert!(values[..2].iter().all(|x| x.is_nan()));
    assert_eq!(values[2..5], [f64::INFINITY; 3]);
    assert_eq!(values[5..], [f64::NEG_INFINITY; 3]);
}

#[test]
fn unusable_values_are_named_with_their_position() {
    for (value, message) in [
        ("[[1, 2], [null, 4]]", "`y[2, 1]`: expected a number, found a missing value (null)"),
        ("[[1, NA], [3, 4]]", "`y[1, 2]`: expected a number, found a missing value (NA)"),
        (r#"[[1, 2], [3, "NA"]]"#, "`y[2, 2]`: expected a number, found a missing value (\"NA\")"),
        (r#"[["1,5", 2], [3, 4]]"#, "`y[1, 1]`: expected a number, found the text \"1,5\""),
        ("[[1, 2], [3]]", "`y[2]`: expected 2 values like the rows before it, found 1"),
        ("[[1, 2], 3]", "`y[2]`: expected an array like those before it, found a number"),
        ("[1, [2, 3]]", "`y[2]`: expected a single value like those before it, found an array"),
        ("[1, 2, 3, 4]", "`y`: expected an array of 2 by 2 numbers, found an array of 4 numbers"),
    ] {
        assert_eq!(reals(value, &[2, 2]), Err(format!("d.json: {message}")));
    }
}

#[test]
fn unused_labels_do_no_harm() {
    let data = Data::from_json(r#"{"about": {"by": ["a\"]", null]}, "N": 3}"#, "d.json").unwrap();
    assert_eq!(data.entry("N").unwrap().integers(&[]).unwrap(), [3.0]);
}

#[test]
fn integers_may_be_written_as_reals() {
    let text = r#"{"a": [1e5, 10.0, true], "b": [1, 10.5], "c": 3e9}"#;
    let data = Data::from_json(text, "d.json").unwrap();
    let read = |name, shape: &[usize]| data.entry(name)?.integers(shape);
    assert_eq!(read("a", &[3]).unwrap(), [1e5, 10.0, 1.0]);
    let error = read("b", &[2]).unwrap_err().to_string();
    assert_eq!(error, "d.json: `b[2]`: expected an integer, found 10.5");
    assert!(read("c", &[]).unwrap_err().to_string().contains("to 2147483647"));
}

#[test]
fn empty_and_single_values_fit_any_such_shape() {
    assert_eq!(reals("[]", &[0, 3]), Ok(vec![]));
    assert_eq!(reals("[[], []]", &[2, 0]), Ok(vec![]));
    assert_eq!(reals("2", &[1]), Ok(vec![2.0]));
    assert_eq!(reals("[2]", &[]), Ok(vec![2.0]));
    assert!(reals("[]", &[1]).is_err() && reals("2", &[2]).is_err());
}

#[test]
fn a_single_row_or_column_and_a_vector_serve_for_each_other() {
    for (value, shape) in [("[1, 2]", &[2, 1][..]), ("[1, 2]", &[1, 2]), ("[[1], [2]]", &[2])] {
        assert_eq!(reals(value, shape), Ok(vec![1.0, 2.0]));
    }
    assert!(reals("[[1], [2]]", &[1, 2]).is_err());
    assert!(reals("[[1, 2], [3, 4]]", &[2, 1, 2]).is_err());
}

#[test]
fn byte_order_mark_and_crlf_change_nothing() {
    let data = Data::from_json("\u{feff}{\r\n\"y\": [1,\r\n2.5]\r\n}\r\n", "d.json").unwrap();
    assert_eq!(data.get("y"), Some((&[2][..], &[1.0, 2.5][..])));
}

#[test]
fn tuples_are_objects_with_numbered_keys() {
    let text = r#"{"t": [{"2": [1, 2], "1": 0.5}, {"1": 7, "2": [3, null]}]}"#;
    let data = Data::from_json(text, "d.json").unwrap();
    let tuples = data.entry("t").unwrap().tuples(&[2], 2).unwrap();
    assert_eq!(tuples[0][0].reals(&[]).unwrap(), [0.5]);
    assert!(tuples[1][1].reals(&[2]).unwrap_err().to_string().contains("`t[2].2[2]`"));
    assert!(data.entry("t").unwrap().tuples(&[2], 3).is_err());
}

#[test]
fn syntax_errors_give_the_place() {
    assert_eq!(
        refusal("{\"N\": 2,\n \"y\": [1 2]}"),
        "d.json, line 2, column 10: in `y`, expected `,` or `]`, found `2`"
    );
    assert!(refusal("{'N': 2}").contains("a name in double quotes"));
    assert!(refusal("{\"y\": [1, 2").contains("found the end of the text"));
    assert!(refusal("{\"y\": 1.2.3}").contains("found `1.2.3`"));
    assert!(refusal("{} 1").contains("expected the end"));
    assert!(refusal(&format!("{{\"y\": {}", "[".repeat(1 << 20))).contains("nested over 64 deep"));
}

#[test]
fn merged_files_must_agree_on_what_is_used() {
    let mut data = Data::from_json(r#"{"N": 2, "K": 1}"#, "a.json").unwrap();
    data.merge(Data::from_json(r#"{"N": 2, "K": 3}"#, "b.json").unwrap());
    assert_eq!(data.entry("N").unwrap().reals(&[]).unwrap(), [2.0]);
    let error = data.entry("K").unwrap().reals(&[]).unwrap_err().to_string();
    assert!(error.contains("a.json") && error.contains("b.json"), "{error}");
    data.set("K", "5").unwrap();
    assert_eq!(data.entry("K").unwrap().reals(&[]).unwrap(), [5.0]);
}

#[test]
fn a_missing_variable_brings_near_names() {
    let data = Data::from_json(r#"{"n": 1, "x": 2, "sigam": 3}"#, "d.json").unwrap();
    let help = |name| data.entry(name).err().unwrap().help().map(|help| help.to_string());
    assert_eq!(help("N").unwrap(), "the data has a similar name: `n`");
    assert_eq!(help("sigma").unwrap(), "the data has a similar name: `sigam`");
    assert_eq!(help("y").unwrap(), "the data has `n`, `sigam`, `x`");
}

#[test]
fn initial_values_are_one_object_or_several() {
    let count = |text| Data::parse_starts(text, "i.json").map(|list| list.len()).ok();
    assert_eq!([count("{}"), count("[{}, {\"a\": 1}]"), count("[]")], [Some(1), Some(2), None]);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn numbers_are_rounded_correctly(text in "-?(0|[0-9]{1,10})(\\.0{0,3}[0-9]{1,20})?(|||e-?[0-9]{1,3})") {
        let expected: f64 = text.parse().unwrap();
        prop_assert_eq!(reals(&format!("[{text}, 12345678]"), &[2]).unwrap()[0].to_bits(), expected.to_bits());
    }

    #[test]
    fn any_text_is_refused_or_fills_its_shape(
        text in r#"(\[|\[|\]|\],|,|1|1,|\[\]|\{"1":|\}|null|"|é){0,14}"#
    ) {
        let mut data = Data::new();
        if data.set("y", &text).is_ok() && let Some((shape, values)) = data.get("y") {
            prop_assert_eq!(shape.iter().product::<usize>(), values.len());
        }
    }
}
