//! Data frames in JSON.

use crate::Data;

fn read(text: &str, shape: &[usize]) -> Result<Vec<f64>, String> {
    super::read("d.json", text, "y", shape)
}

#[test]
fn every_layout_of_jsonlite_and_pandas_reads_like_a_table() {
    for text in [
        r#"[{"y":1.5,"s":"a","m":1,"_row":"p"},{"y":-2,"s":"b","_row":"q"}]"#,
        "{\"y\":1.5,\"s\":\"a\"}\n{\"s\":null,\"y\":-2}\n",
        r#"{"y":{"0":1.5,"1":-2},"s":{"0":"a","1":null}}"#,
        r#"{"y":{"2":1.5,"1":-2}}"#,
        r#"{"x":{"p":0,"q":0},"y":{"q":-2,"p":1.5}}"#,
        r#"{"7":{"y":1.5},"3":{"y":-2}}"#,
        r#"{"p":{"y":1.5,"s":"a"},"q":{"y":-2,"s":"b"}}"#,
        r#"{"data":[["a",1.5],["b",-2]],"columns":["s","y"],"index":[0,1]}"#,
        r#"{"schema":{"fields":[{"name":"y"}]},"data":[{"index":0,"y":1.5},{"index":1,"y":-2}]}"#,
        r#"{"K":3,"y":{"0":1.5,"1":-2}}"#,
    ] {
        assert_eq!(read(text, &[2]), Ok(vec![1.5, -2.0]), "{text}");
    }
    assert_eq!(read(r#"[{"y":[1,2]},{"y":[3,4]}]"#, &[2, 2]), Ok(vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn keys_that_were_sorted_as_text_keep_their_rows_in_order() {
    let members = [0, 1, 10, 2, 3, 4, 5, 6, 7, 8, 9].map(|row| format!("\"{row}\":{row}"));
    let found = read(&format!("{{\"y\":{{{}}}}}", members.join(",")), &[11]);
    assert_eq!(found, Ok((0..11).map(f64::from).collect()));
}

#[test]
fn an_object_is_a_tuple_if_the_model_says_so() {
    let data = Data::from_json(r#"{"a":{"1":0,"x":0},"t":{"2":5,"1":4}}"#, "d.json").unwrap();
    let slots = data.entry("t").unwrap().tuples(&[], 2).unwrap().remove(0);
    assert_eq!([slots[0].reals(&[]).unwrap(), slots[1].reals(&[]).unwrap()], [[4.0], [5.0]]);
}

#[test]
fn refusals_name_the_cause() {
    for (text, cause) in [
        (r#"[{"y":1},{"x":2}]"#, "`y[2]`: expected a number, found a missing value"),
        (r#"[{},{"y":2}]"#, "`y[1]`: expected a number, found a missing value"),
        (r#"{"y":{"0":1,"1":null}}"#, "`y[2]`: expected a number, found a missing value (null)"),
        (r#"[{"y":1,"y":2},{"y":3}]"#, "this name twice"),
        (r#"[{"y":1,"y":2},{"x":3}]"#, "this name twice"),
        (r#"{"x":{"0":1,"1":2},"y":{"0":1,"5":2}}"#, "each key of `x`"),
        (r#"{"p":{"y":1},"q":{"y":2}}"#, "is the label of a row"),
        ("[[1,2],[3,4]]", "no names for its columns"),
        (r#"{"columns":["x","y"],"data":[[1,2],[3]]}"#, "1 values for 2 columns"),
    ] {
        let error = read(text, &[2]).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
