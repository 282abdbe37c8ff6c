//! Missing values, and the formats of WinBUGS.

use miette::Diagnostic;
use proptest::prelude::*;

use super::{remarks, seeded};
use crate::Data;

/// The shape and the values of `y`, as a BUGS model gets them.
fn shown(data: &Data) -> String {
    match data.entry("y").and_then(|entry| entry.with_gaps()) {
        Ok((shape, values)) => format!("{shape:?} {values:?}").replace(".0", ""),
        Err(error) => error.to_string(),
    }
}

fn read(file: &str, text: &str) -> String {
    Data::parse(text, file).map_or_else(|error| error.to_string(), |data| shown(&data))
}

const VECTORS: [(&str, &str); 9] = [
    ("d.R", "y <- c(1, NA, NA_integer_, 4L, NA)"),
    ("d.R", "y <- as.integer(c(1.5, NA, NA, 4, NA))"),
    (
        "d.R",
        r#"y <- structure(c(1L, NA, NA, 4L, NA), levels = c("a", "b", "c", "d"), class = "factor")"#,
    ),
    ("d.json", r#"{"y": [1, null, "NA", 4, null]}"#),
    ("d.json", r#"[{"y": 1}, {"x": 0}, {}, {"y": 4}, {}]"#),
    ("d.json", r#"{"y": {"0": 1, "1": null, "2": null, "3": 4, "4": null}}"#),
    ("d.csv", "x,y\n0,1\n0,NA\n0,\n0,4\n0,\n"),
    ("d.txt", "list(y = c(1, NA, NA, 4, NA))"),
    ("d.txt", "y[]\n1\nNA\nNA\n4\nNA\nEND\n"),
];

#[test]
fn a_missing_value_keeps_its_place_in_every_format() {
    for (file, text) in VECTORS {
        assert_eq!(read(file, text), "[5] [1, NaN, NaN, 4, NaN]", "{text}");
    }
    assert_eq!(read("d.csv", "x,y\n0,1\n0,2\n0,\n"), "[3] [1, 2, NaN]");
    assert_eq!(read("d.csv", "x,y\n0,7\n0,\n0,\n"), "[1] [7]");
    assert_eq!(read("d.R", "y <- NA"), "[] [NaN]");
}

#[test]
fn a_stan_model_is_told_how_to_code_one() {
    for (file, text) in VECTORS {
        let error = Data::parse(text, file).unwrap().entry("y").unwrap().reals(&[5]).unwrap_err();
        assert!(
            error.to_string().contains("`y[2]`: expected a number, found a missing"),
            "{error}"
        );
        assert!(error.help().unwrap().to_string().contains("declare the others as parameters"));
    }
}

#[test]
fn winbugs_fills_rows_first_and_r_columns() {
    for (file, text, said) in [
        ("d.R", "y <- structure(c(1, 4, NA, 5, 3, 6), .Dim = as.integer(c(2, 3)))", ""),
        ("d.R", "y <- structure(.Data = c(1, 4, NA, 5, 3, 6), .Dim = c(2, 3))", "array_order"),
        ("d.R", "list(y = structure(c(1, 4, NA, 5, 3, 6), .Dim = 2:3))", "by columns"),
        (
            "d.R",
            "d <- list(y = structure(.Data = c(1, 4, NA, 5, 3, 6), .Dim = 2:3))",
            "array_order",
        ),
        (
            "d.txt",
            "list(N=2, y= structure(\r\n.Data= c(1.0E+00, NA, 3,\r\n4, 5, 6), .Dim=c(2, 3)))",
            "by rows",
        ),
        ("d.txt", "# trials\ny[,1]\tn[] y[, 3] y[,2] # arms\n1 9 3 NA # one\n\n4 9 6 5\nEND", ""),
        (
            "d.txt",
            "list(N = 2) # size\ry[,1] y[,2]\ry[,3]\r1 NA 3\r4 5 6\rEND\rn[]\r9\rlist(K = 3)",
            "found `list(K`",
        ),
        (
            "d.txt",
            "list(N = 2)\r\ny[,1] y[,2] y[,3]\r\n1 NA 3\r\n4 5 6\r\nEND\r\nlist(K = 3)\r\n",
            "",
        ),
        ("d.json", r#"{"y": [[1, null, 3], [4, 5, 6]]}"#, ""),
        ("d.json", r#"[{"y": [1, null, 3]}, {"y": [4, 5, 6]}]"#, ""),
    ] {
        match Data::parse(text, file) {
            Ok(data) => {
                assert_eq!(shown(&data), "[2, 3] [1, NaN, 3, 4, 5, 6]", "{text}");
                assert!(
                    remarks(&data).contains(said) && said.is_empty() == data.remarks().is_empty()
                );
                let error = data.entry("y").unwrap().reals(&[2, 3]).unwrap_err().to_string();
                assert!(error.contains("`y[1, 2]`"), "{error}");
            }
            Err(error) => assert!(!said.is_empty() && error.to_string().contains(said), "{error}"),
        }
    }
    assert_eq!(read("d.txt", "y[,1,2] y[,2,1]\n1 2\nEND"), "[1, 2, 2] [NaN, 1, 2, NaN]");
}

#[test]
fn refusals_name_the_cause() {
    for (file, text, cause) in [
        ("d.txt", "y[] n[]\n1 2\n3\n4 5 6\nEND", "line 3, column 1: this row has 1 values for 2"),
        ("d.txt", "y[] n[]\n1 2,5\nEND", "line 2, column 3: expected a number, `NA` or `END`"),
        ("d.txt", "y[,1] y[,1]\n1 2\nEND", "two columns with the same indices"),
        ("d.txt", "y[] y[,1]\n1 2\nEND", "the same number of indices"),
        ("d.txt", "y[,4000000000]\n1\nEND", "far beyond"),
        ("d.txt", "y[]\nEND", "no rows"),
        ("d.txt", "x[]\n1\nEND\nlist(y = 1/2)", "line 4, column 11"),
        ("d.csv", "y\n1\n\n3\n", "may be a missing value"),
        ("d.csv", "x,y\n0,NA\n0,1\n0,five\n", "`y[3]`: expected a number, found the text"),
        ("d.json", r#"{"y": [[1, 2], null]}"#, "`y[2]`: expected a value like those before it"),
        (
            "d.R",
            r#"y <- structure(c(1L, NA), levels = c("10", "20"), class = "factor")"#,
            "other than its codes",
        ),
    ] {
        assert!(read(file, text).contains(cause), "{text}: {}", read(file, text));
    }
}

#[test]
fn starting_values_may_be_partial() {
    for (file, text, count) in [
        ("i.R", "y <- c(NA, 2)\n\".RNG.name\" <- \"base::Super-Duper\"\n.RNG.seed <- 3", 1),
        ("i.txt", "# chain 1\nlist(y = c(NA, 2))\n# chain 2\nlist(y = c(0, 0))", 2),
        ("i.txt", "list(y = c(NA, 2))\nlist(tau.y = 1)", 1),
        ("i.json", r#"{"y[2]": 2, "tau.y[1]": 1}"#, 1),
        ("i.csv", "y[1],y[2]\nNA,2\n0,0\n", 2),
    ] {
        let sets = Data::parse_starts(text, file).unwrap();
        let first = sets[0].for_parameters(&["y", "tau.y"]);
        assert_eq!(
            (sets.len(), shown(&first), remarks(&first)),
            (count, "[2] [NaN, 2]".into(), "".into())
        );
        assert!(first.entry("y").unwrap().reals(&[2]).unwrap_err().help().is_none());
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_rectangular_text_is_refused_or_fills_its_shape(
        text in r"(y\[\]|y\[,1\]|y\[,3\]|\]| |\n|\n|\r|1|1 2\n|NA|END|#|é|list\(a=1\)){0,12}"
    ) {
        if let Ok(data) = Data::parse(&format!("y[,2] {text}"), "d.txt")
            && let Ok((shape, values)) = data.entry("y").and_then(|y| y.with_gaps())
        {
            prop_assert_eq!(shape.iter().product::<usize>(), values.len());
        }
    }
}
