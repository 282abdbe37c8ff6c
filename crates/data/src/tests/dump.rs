use proptest::prelude::*;

use super::{assert_shapes_are_filled, seeded};
use crate::Data;

fn read(text: &str, shape: &[usize]) -> Result<Vec<f64>, String> {
    super::read("d.R", text, "y", shape)
}

#[test]
fn a_matrix_is_column_major_and_its_names_are_ignored() {
    for text in [
        "y <-\nstructure(1:6, dim = 2:3, dimnames = list(c(\"a\", \"b\"), c(\"u\", \n\"v)\", \"w\")))",
        "\"y\" <- structure(c(1, 2, 3, 4, 5, 6), .Dimnames = list(NULL, NULL), .Dim = c(2L, 3L))",
        "\u{feff}`y` = structure(.Data = c(1:4, 5L, 6e0), .Dim = c(2, 3));\r\n",
    ] {
        assert_eq!(read(text, &[2, 3]), Ok(vec![1.0, 3.0, 5.0, 2.0, 4.0, 6.0]), "{text}");
    }
    let cube = read("y <- structure(1:12, .Dim = c(2, 3, 2))", &[2, 3, 2]).unwrap();
    assert_eq!(cube, [1, 7, 3, 9, 5, 11, 2, 8, 4, 10, 6, 12].map(f64::from));
}

#[test]
fn vectors_are_read_in_each_form_that_r_writes() {
    for (value, expected) in [
        ("c(a = 1.5, `b c` = -2e-1)", &[1.5, -0.2][..]),
        ("1:-1", &[1.0, 0.0, -1.0]),
        ("-2:-1", &[-2.0, -1.0]),
        ("c(TRUE, FALSE, Inf, -Inf, .5)", &[1.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 0.5]),
        ("integer(0)", &[]),
        ("c()", &[]),
        ("double(2)", &[0.0, 0.0]),
        ("7L", &[7.0]),
        ("structure(c(2, 1), class = \"Date\")", &[2.0, 1.0]),
    ] {
        assert_eq!(read(&format!("y <- {value} # end"), &[expected.len()]).unwrap(), expected);
    }
    assert!(read("y <- NaN", &[]).unwrap()[0].is_nan());
    assert_eq!(read("y <- structure(integer(0), .Dim = c(0, 3))", &[0, 3]), Ok(vec![]));
}

#[test]
fn members_of_lists_and_data_frames_are_variables() {
    for text in [
        "list(N = 2L, y = c(3, 4))",
        "structure(list(2L, c(3, 4)), .Names = c(\"N\", \"y\"))",
        "y <- structure(list(y = 3:4, z = c(1+2i, 0-1i), r = as.raw(c(0x01, 0xff))), row.names = 1:2)",
        "dt <- structure(list(y = 3:4), row.names = c(NA, -2L), class = c(\"data.table\", \n\"data.frame\"), .internal.selfref = <pointer: 0x55bd15430c00>)",
        "t <- structure(list(y = 3:4), spec = structure(list(cols = list(y = structure(list(), class = \"collector\"))), class = \"col_spec\"), problems = <pointer: (nil)>, terms = y ~ log(x))",
        "stan_data <- list(N = 2L, y = c(3, 4))",
        "d <- structure(list(y = 3:4, s = c(\"a\", NA)), class = \"data.frame\", row.names = c(NA, -2L))",
    ] {
        assert_eq!(read(text, &[2]), Ok(vec![3.0, 4.0]), "{text}");
    }
}

#[test]
fn refusals_name_the_cause() {
    for (text, cause) in [
        (
            "y <- structure(c(1, 2, NA, 4), dim = c(2, 2))",
            "`y[1, 2]`: expected a number, found a missing",
        ),
        ("y <- c(1, NA_real_)", "`y[2]`: expected a number, found a missing value (NA)"),
        ("y <- c(\"a\", \"b\")", "`y[1]`: expected a number, found the text \"a\""),
        ("y <- matrix(1:4, 2, byrow = TRUE)", "a call of `matrix`"),
        ("y <- structure(1:5, dim = c(2, 2))", "5 values do not fill the dimensions"),
        ("y <- c(1,\n 1/2)", "line 2, column 3: in `y`, expected `,` or `)`, found `/`"),
        ("y <- structure(c(1.4821969375237396e-314, 0), class = \"integer64\")", "an integer64"),
        ("structure(1:4, dim = c(2L, 2L))", "has no name"),
        ("y <- c(0x1.8p+0, 2)", "hexadecimal"),
        ("y <- 5 - 1", "expected an assignment"),
        ("y <- c(1, 2", "found the end of the text"),
        ("y <- 1:2000000000", "ranges may stand for"),
        ("y <- 1:NaN", "ranges may stand for"),
        (&format!("y <- {}", "c(".repeat(1 << 16)), "nested over 64 deep"),
    ] {
        let error = read(text, &[2, 2]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_refused_or_fills_its_shape(
        text in r#"(c\(|structure\(|list\(a=|,dim=|\)|\)|,|0|1|2|1:2|NA|integer\(|-|"|é|\nx<-){0,12}"#
    ) {
        if let Ok(data) = Data::parse(&format!("y <- {text}"), "d.R") {
            assert_shapes_are_filled(&data);
        }
    }
}
