use crate::{Data, Program};

fn complete(declarations: &str, files: &[(&str, &str)]) -> Result<Data, String> {
    let program = Program::parse(&format!("data {{ {declarations} }}"), "m.stan").unwrap();
    let mut data = Data::new();
    files.iter().for_each(|(name, text)| data.merge(Data::parse(text, name).unwrap()));
    data.completed(&super::declared(&program.data)).map_err(|error| error.to_string())
}

fn values<'a>(data: &'a Data, name: &str) -> &'a [f64] {
    data.get(name).unwrap().1
}

#[test]
fn sizes_are_inferred_from_any_format() {
    let files =
        [("a.csv", "y\n5\n6\n"), ("b.json", r#"{"X": [[1, 2, 3], [4, 5, 6]], "e": [], "one": 4}"#)];
    let model = "int N; int K; int E; int F; int G; int J; vector[N] y; matrix[N, K] X; \
        matrix[E, F] e; array[G] int<upper=J> one;";
    let data = complete(model, &files).unwrap();
    assert_eq!(["N", "K", "E", "G"].map(|name| values(&data, name)[0]), [2.0, 3.0, 0.0, 1.0]);
    assert!(!data.contains("F") && !data.contains("J"), "the data does not fix these");
}

#[test]
fn a_size_that_is_given_is_kept() {
    let data = complete("int N; int K; vector[N] y;", &[("a.csv", "y\n5\n6\n"), ("b.R", "N <- 3")]);
    assert_eq!(values(&data.unwrap(), "N"), [3.0]);
}

#[test]
fn inference_reports_the_variable_at_fault() {
    let model = "int N; vector[N] x; vector[N] y;";
    let error = |files: &[(&str, &str)]| complete(model, files).unwrap_err();
    assert_eq!(
        error(&[("a.csv", "x\n5\n6\n"), ("b.json", r#"{"y": [1, 2, 3]}"#)]),
        "b.json: `y`: expected size `N`, which `x` shows to be 2, found 3"
    );
    assert!(error(&[("a.csv", "x,y\nNA,1\n2,2\n")]).contains("`x[1]`"));
    assert!(error(&[("a.csv", "u,v\n1,1\n")]).contains("needs `x`"));
}

#[test]
fn empty_cells_at_the_foot_do_not_shrink_an_inferred_size() {
    let data = complete("int N; vector[N] y;", &[("a.csv", "x,y\n1,5\n2,\n")]).unwrap();
    assert_eq!(values(&data, "N"), [2.0]);
}

#[test]
fn a_header_may_differ_in_case_and_punctuation() {
    let model = "int N; vector[N] y; vector[N] log_dose; real scale;";
    let data = complete(model, &[("a.csv", "Y,Log Dose,n,SCALE\n1,2,9,3\n4,5,9,3\n")]).unwrap();
    assert_eq!(values(&data, "y"), [1.0, 4.0]);
    assert_eq!(values(&data, "log_dose"), [2.0, 5.0]);
    assert_eq!(values(&data, "scale"), [3.0, 3.0]);
    assert_eq!(values(&data, "N"), [2.0], "the rows fix the size, whatever the column `n` holds");
}

#[test]
fn letter_case_is_not_guessed_where_it_matters() {
    let lacks = |model, file, name| !complete(model, &[file]).unwrap().contains(name);
    assert!(lacks("vector[1] x; vector[1] X;", ("a.csv", "x\n1\n"), "X"));
    assert!(lacks("vector[1] ab;", ("a.csv", "Ab,AB\n1,2\n"), "ab"));
    assert!(lacks("vector[1] ab; vector[1] Ab;", ("a.csv", "AB\n1\n"), "ab"));
    assert!(lacks("vector[1] x;", ("a.json", r#"{"X": [1]}"#), "x"));
}

#[test]
fn numbered_columns_make_a_matrix() {
    let model = "int N; int K; matrix[N, K] X;";
    for header in ["X.2,X.1", "x2,x1", "X[2],X[1]", "X_1,X_0"] {
        let data = complete(model, &[("a.csv", &format!("{header}\n1,2\n3,4\n5,6\n"))]).unwrap();
        assert_eq!(data.get("X").unwrap(), (&[3, 2][..], &[2.0, 1.0, 4.0, 3.0, 6.0, 5.0][..]));
        assert_eq!([values(&data, "N"), values(&data, "K")], [[3.0], [2.0]]);
    }
    assert!(complete(model, &[("a.csv", "X1,X3\n1,2\n")]).unwrap_err().contains("needs `X`"));
    assert!(complete(model, &[("a.csv", "X1,X2\n1,NA\n")]).unwrap_err().contains("`X[1, 2]`"));
    let both = complete(model, &[("a.csv", "X,X1,X2\n1,5,6\n")]).unwrap_err();
    assert!(both.contains("both it and the columns `X1` to `X2`"), "{both}");
}
