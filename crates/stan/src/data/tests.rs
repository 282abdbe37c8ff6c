use crate::{Data, Program};

fn complete(declarations: &str, files: &[(&str, &str)]) -> Result<Data, String> {
    let program = Program::parse(&format!("data {{ {declarations} }}"), "m.stan").unwrap();
    let mut data = Data::new();
    files.iter().for_each(|(name, text)| data.merge(Data::parse(text, name).unwrap()));
    data.completed(&super::declared(&program, &program.data)).map_err(|error| error.to_string())
}

fn values<'a>(data: &'a Data, name: &str) -> &'a [f64] {
    data.get(name).unwrap().1
}

/// A missing value leaves the sizes known, and is refused when its variable is read.
fn refusal(declarations: &str, table: &str, name: &str, shape: &[usize]) -> String {
    let data = complete(declarations, &[("a.csv", table)]).unwrap();
    data.entry(name).unwrap().reals(shape).unwrap_err().to_string()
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
    assert!(refusal(model, "x,y\nNA,1\n2,2\n", "x", &[2]).contains("`x[1]`"));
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
    assert!(complete(model, &[("a.csv", "X1,X3\n1,2\n")]).unwrap_err().contains("without gaps"));
    assert!(refusal(model, "X1,X2\n1,NA\n", "X", &[1, 2]).contains("`X[1, 2]`"));
    let both = complete(model, &[("a.csv", "X,X1,X2\n1,5,6\n")]).unwrap_err();
    assert!(both.contains("both it and the columns `X1` to `X2`"), "{both}");
}

fn remarks(data: &Data) -> String {
    data.remarks()
        .iter()
        .map(|one| format!("{}: {}\n", one.code.unwrap_or("note"), one.message))
        .collect()
}

#[test]
fn a_matrix_of_inferred_width_leaves_out_no_numbers() {
    let model = "int N; int K; matrix[N, K] X;";
    let design = "\"(Intercept)\",\"x1\",\"x2\",\"age\",\"x1:x2\",\"town\"\n1,0.5,3,NA,1.5,\"a\"\n";
    let error = complete(model, &[("a.csv", design)]).unwrap_err();
    assert!(error.contains("leave out `(Intercept)`, `age`, `x1:x2`;"), "{error}");
    assert!(complete(model, &[("a.csv", "x,z\n1,2\n")]).unwrap_err().contains("leave out `z`"));
    let stated = complete(model, &[("a.csv", design), ("k.json", r#"{"K": 2}"#)]).unwrap();
    assert!(
        remarks(&stated).contains("does not use `(Intercept)`, `age`, `town`, `x1:x2` in a.csv")
    );
}

#[test]
fn a_file_that_is_not_used_brings_a_warning() {
    let data = complete("real a;", &[("a.R", "a <- 1"), ("b.R", "d <- list(b = 1)")]).unwrap();
    assert_eq!(remarks(&data), "unused_data: the model uses nothing of b.R, which has `b`\n");
}

const GROUPED: &str = "int N; int J; array[N] int<lower=1, upper=J> g;";

#[test]
fn labels_are_coded_alike_from_every_format() {
    for file in [
        ("a.csv", "g,y\nsouth,1\nNorth,2\neast,3\nsouth,4\n"),
        ("a.csv", "g\nsouth\nNorth\neast\nsouth\n"),
        ("a.json", r#"{"g": ["south", "North", "east", "south"]}"#),
        ("a.json", r#"[{"g": "south"}, {"g": "North"}, {"g": "east"}, {"g": "south"}]"#),
        ("a.R", r#"g <- c("south", "North", "east", "south")"#),
    ] {
        let data = complete(GROUPED, &[file]).unwrap();
        assert_eq!(
            (values(&data, "g"), values(&data, "J")),
            (&[3.0, 2.0, 1.0, 3.0][..], &[3.0][..])
        );
        assert!(
            remarks(&data).contains("alphabetical order: 1 = `east`, 2 = `North`, 3 = `south`")
        );
    }
    let mut data = Data::new();
    data.set_labels("g", ["10", "9", "10"].map(Some));
    let program = Program::parse(&format!("data {{ {GROUPED} }}"), "m.stan").unwrap();
    let data = data.completed(&super::declared(&program, &program.data)).unwrap();
    assert_eq!(values(&data, "g"), [2.0, 1.0, 2.0]);
}

#[test]
fn indices_of_one_bound_share_their_codes() {
    let model = "int N; int T; array[N] int<lower=1, upper=T> home, away;";
    let factor = |levels| format!("structure(1:2, levels = c({levels}), class = \"factor\")");
    let dump = format!("home <- {}\naway <- {}", factor("'b', 'c'"), factor("'a', 'b'"));
    for file in [("a.csv", "home,away\nb,a\nc,b\n"), ("a.R", &dump)] {
        let data = complete(model, &[file]).unwrap();
        assert_eq!([values(&data, "home"), values(&data, "away")], [[2.0, 3.0], [1.0, 2.0]]);
    }
}

#[test]
fn data_by_group_gives_the_order_or_brings_a_warning() {
    let (model, rows) = (format!("{GROUPED} vector[J] u;"), ("a.csv", "g\nb\na\nb\n"));
    let keyed = complete(&model, &[rows, ("u.csv", "name,u\nc,7\nb,8\na,9\n")]).unwrap();
    assert_eq!(values(&keyed, "g"), [2.0, 3.0, 2.0]);
    let bare = complete(&model, &[rows, ("u.R", "u <- c(8, 9)")]).unwrap();
    assert!(remarks(&bare).contains("labels: `u` must follow the codes of `g`"));
    let error = complete(&model, &[rows, ("u.R", "u <- c(7, 8, 9)")]).unwrap_err();
    assert!(error.contains("expected 3 different labels, as `J` says, found 2"), "{error}");
}

#[test]
fn a_factor_keeps_the_order_of_its_levels() {
    let factor = |levels| format!("g <- structure(2:1, levels = c({levels}), class = \"factor\")");
    let data = complete(GROUPED, &[("a.R", &factor("'low', 'high', 'top'"))]).unwrap();
    assert_eq!((values(&data, "g"), values(&data, "J")), (&[2.0, 1.0][..], &[3.0][..]));
    let as_reals = |levels| complete("int N; vector[N] g;", &[("a.R", &factor(levels))]);
    assert_eq!(values(&as_reals("'f', 'm'").unwrap(), "g"), [2.0, 1.0]);
    assert!(as_reals("'0.5', '2'").unwrap_err().contains("levels are numbers"));
}

#[test]
fn text_that_may_be_no_label_is_not_coded() {
    for (model, text, cause) in [
        ("int N; array[N] int<lower=0, upper=1> g;", "g\nyes\nno\n", "only for an index"),
        ("int N; array[N] int<lower=1> g;", "g,y\n12 kg,1\n5 kg,2\n", "the text \"12 kg\""),
        (GROUPED, "g,y\n1,1\nl,2\n", "`g[2]`: expected a number, found the text \"l\""),
        (GROUPED, "g,y\nYork,1\nyork.,2\n", "\"York\" and \"york.\""),
        (GROUPED, "g,y\nYork,1\n\u{ff39}ork,2\n", "labels that differ plainly"),
        (GROUPED, "g,y\n,1\n,2\n", "`g[1]`: expected a number, found an empty cell"),
        (GROUPED, "g,y\na,1\nNA,2\n", "`g[2]`: expected a label, found a missing value"),
        (GROUPED, "g,y\na,1\n,2\n", "`g[2]`: expected a label, found an empty cell"),
        (GROUPED, "g,y\nZ\u{fffd}rich,1\n", "save the file as UTF-8"),
    ] {
        let error = complete(model, &[("a.csv", text)]).unwrap_err();
        assert!(error.contains(cause), "{text}{error}");
    }
}
