use proptest::prelude::*;

use super::{assert_shapes_are_filled, remarks, seeded};
use crate::Data;

fn read(text: &str, rows: usize) -> Result<Vec<f64>, String> {
    super::read("d.csv", text, "y", &[rows])
}

#[test]
fn a_table_as_people_save_it_reads_like_a_clean_one() {
    for text in [
        "x,y\n1,1.5\n2,-20\n3,0.25\n",
        "\u{feff}x,y\r\n1,1.5\r\n2,-20\r\n3,0.25",
        "x,y\r1,1.5\r2,-20\r3,0.25\r",
        "x;y\n1,5;1,5\n2,5;-20\n3,5;0,25\n",
        "x\ty\n1\t1,5\n2\t\u{2212}20\n3\t2,5E-1\n",
        "x|y\n1|1.5\n2|-20\n3|.25\n",
        "  x    y\n  1  1.5\n  2  -20\n  3 0.25\n",
        "x , y\n1 , 1.5\n2 , -20\n3 , 0.25\n",
        "\"x\",\"y\"\n\"1\",\"1,5\"\n\"2\",\"-20\"\n\"3\",\"0,25\"\n",
        "\"\",\"y\"\n\"1\",1.5\n\"2\",-20\n\"3\",0.25\n",
        ",y\n0,1.5\n1,-20\n2,0.25\n",
        "\"y\" \"x\"\n\"4\" 1.5 0\n\"9\" -20 0\n\"2\" 0.25 0\n",
        "y,x\n1,1.5,0\n2,-20,0\n3,0.25,0\n",
        "y\tx\nAnn\t1.5\t0\nBo\t-20\t0\nCy\t0.25\t0\n",
        "\n\nx,y\n\n1,1.5\n,\n2,-20\n \n3,0.25\n,\n,\n",
        "Yields, by plot, in spring\nx,y\n1,1.5\n2,-20\n3,0.25\n",
        "Yields, 2024\n\nx,y\n1,1.5\n2,-20\n3,0.25\n",
        "Yields;;\nYear;2024;\n;;\nplot;y;\nA, north;1,5;\nB;-20;\nC;0,25;\n",
        "sep=;\nx;y\n1;1.5\n2;-20\n3;0.25\n",
        "# made by hand\nx,y\n1,1.5\n# checked twice\n2,-20\n3,0.25\n",
        "x,y\n#1,1.5\n#2,-20\n#3,0.25\n",
        "y,x\n1.5,1,\n-20,2,\n0.25,3,\n",
        "y,1990,1991\n1.5,1,1\n-20,2,2\n0.25,3,3\n",
        "note,y\n\"a, \"\"b\"\"\nc\",1.5\nNA,-20\n,0.25\n",
        "y\n1.5\n-20\n0.25\n\n",
        "Yields\ny\n1,5\n-20\n0,25\n",
        "\"y\" \"x\" \"notes\"\n\"1\" 1.5 0.1 \"\"\n\"2\" -20 0.2 \"\"\n\"3\" 0.25 0.3 \"\"\n",
        "\"y\",\"x\",\"notes\"\n\"1\",1.5,0.1,\n\"2\",-20,0.2,\n\"3\",0.25,0.3,\n",
        "\"gap\" \"y\"\n\"1\"  1.5\n\"2\"  -20\n\"3\" 7 0.25\n",
        "y\tx\n3\t1.5\t0\n12\t-20\t0\n7\t0.25\t0\n",
        "\"id\",\"y\"\n\"# 1\",1.5\n\"# 2\",-20\n\"4\",0.25\n",
        "id,y\n# 1,1.5\nA,-20\n#b,0.25\n",
        "\"a\" \"y\"\n\"1\" \"say \\\"hi there\\\" now\" 1.5\n\"2\" \"b\" -20\n\"3\" \"c\" 0.25\n",
        "\"at\" \"y\"\n\"1\" 2020-01-01 10:00:00 1.5\n\"2\" NA -20\n\"3\" 2020-01-03 10:00:00 0.25\n",
        "\"k\" \"y\" \"at\"\n1 1.5 2020-01-01 10:00:00\n2 -20 2020-01-02 10:00:00\n3 0.25 2020-01-03 10:00:00\n",
        "path,y\n\"C:\\a\\\",1.5\n\"C:\\b\\\",-20\n\"c\",0.25\n",
        "# x y\n1 1.5\n2 -20\n3 0.25\n",
        "#,name,y\n1,a,1.5\n2,b,-20\n3,c,0.25\n",
        "# a comment,\"with a quote\nx,y\n1,1.5\n2,-20\n3,0.25\n",
        "| x | y |\n|--:|--:|\n| 1 | 1.5 |\n| 2 | -20 |\n| 3 | 0.25 |\n",
        "S[1,2],y\n1,1.5\n2,-20\n3,0.25\n",
        "\"age[20,30)\",\"y\"\n1,1.5\n2,-20\n3,0.25\n",
        "\"x\", \"y\"\n1, 1.5\n2, -20\n3, 0.25\n",
    ] {
        assert_eq!(read(text, 3), Ok(vec![1.5, -20.0, 0.25]), "{text}");
    }
}

#[test]
fn a_mark_before_three_digits_is_settled_by_other_numbers() {
    for (text, expected) in [
        ("x,y\n1,1.234\n2,5", [1.234, 5.0]),
        ("x;y\n1;1,234\n2;0,5", [1.234, 0.5]),
        ("x;y\n1,5;1,234\n2;5", [1.234, 5.0]),
        ("x;y\n1;1.234\n2;2.000,5", [1234.0, 2000.5]),
        ("x,y\n1,\"1,234\"\n2,\"1,234,567\"", [1234.0, 1234567.0]),
        ("x;y\n1;1 234\n2;-2\u{a0}000,5", [1234.0, -2000.5]),
        ("y\n\"1\" 100,5\n\"2\" 200,5", [100.5, 200.5]),
        ("x,y\n1,TRUE\n2,-Inf", [1.0, f64::NEG_INFINITY]),
    ] {
        assert_eq!(read(text, 2).unwrap(), expected, "{text}");
    }
}

#[test]
fn what_is_ambiguous_or_wrong_is_refused_with_the_cause() {
    for (text, cause) in [
        ("x,y\n1,2\n2,NA\n", "`y[2]`: expected a number, found a missing value (NA) on line 3"),
        ("x,y\n\n1,\n2,3\n", "`y[1]`: expected a number, found an empty cell on line 3"),
        ("x,y\n1,2\n2,\n", "`y[2]`: expected a number, found an empty cell"),
        ("x,y\r\n1,2\r\n2,5%\r\n", "`y[2]`: expected a number, found the text \"5%\" on line 3"),
        ("y\n1\n\n2\n", "a missing value in a single column: nothing on line 3"),
        ("y\n1\n\"\"\n2\n", "an empty cell on line 3"),
        ("x,y\n1,\"1,234\"\n2,5\n", "1,234, which may mean 1.234 or 1234"),
        ("x;y\n0,5;1.234\n2;5\n", "1.234, which may mean 1.234 or 1234"),
        ("y\n1,5\n2,25\n", "may be decimal or may follow a row name"),
        ("x,y\n7,1,5\n4,2,5\n", "line 2, column 1: the rows have one cell more than the header"),
        (
            "x,y,z\n1,2,3\n4,5\n6,7,8\n",
            "line 3, column 1: this row has 2 cells, but the header has 3",
        ),
        ("name,y\nAnn,1,5\nBo,2,5\n", "if commas are decimal"),
        ("id,y\n1,1,5\n2,2,5\n", "if commas are decimal"),
        ("x y\n1 2\n\"", "`y`: expected an array of 2 numbers"),
        ("x,y,z\n1,2\n4,5\n", "this row has 2 cells, but the header has 3"),
        ("1,2\n3,4\n", "expected a header"),
        ("y x notes\n1 10.5 0.1 \n2 20.5 0.2 \n", "may start with a row name"),
        ("y,x,notes\n1,10.5,0.1,\n2,20.5,0.2,\n", "may start with a row name"),
        ("      y notes\n0  10.5\n1  20.5\n", "no name stands above the first cell"),
        ("y x name\n1 2.5 Ann Lee\n2 3.5 Bo Yu\n", "hold text with a space"),
        ("s,x,y,note\na,1,2,\nb,c,3,4,\nd,5,6,\n", "line 3, column 1: this row has 5 cells"),
        ("x,s,y\n# 1,\"two\nlines\",0\na,a,0\na,a,0\n", "put quotes around the label"),
        ("x,y\n1,2\n#2,9\n3,4\n", "line 3, column 1: this row starts with `#`"),
        ("x,y\na,2\n# checked,2024\nb,4\n", "may be a comment"),
        ("y,x\n1,2\n#N/A,4\n", "a missing value (#N/A) on line 3"),
        ("y\n\n1\n2\n", "nothing on line 2"),
        ("y,x\nkg,cm\n1,2\n3,4\n", "stands above the row taken for the header"),
        ("name,a,b\nx,1,2\ny,3,4\n", "is the label of a row"),
        ("a,2\nb,4\n", "expected a header"),
        ("y,y\n1,2\n3,4\n", "a second, which differs from the first"),
        ("x,y\n1,2\nx,y\n3,4\n", "the text \"y\" on line 3"),
        ("y,z\n1,1\n2,2\n\nx,y,z\n1,2,3\n3,4,5\n5,6,7\n", "a file must hold one table"),
        ("plot,y\nA,2\nTotal,2\n", "looks like a total"),
        ("y,note\n1,ok\n2,\"tall\n3,ok\n", "a closing `\"` may be missing"),
        ("x,y\n", "there are no rows under the header"),
        ("", "the file is empty"),
    ] {
        let error = read(text, 2).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn whatever_is_skipped_or_assumed_is_told() {
    for (text, told) in [
        (
            "y,x\n1.5,1\n,\n2.5,2\n,\n",
            "skipped_rows: d.csv: skipped 2 rows with no values or with a comment, the first on line 3",
        ),
        ("y,x\n1.5,1\n# later\n2.5,2\n", "skipped_rows: d.csv: skipped 1 row"),
        ("y\n1.5\n2.5\n\n", "skipped_rows: d.csv: skipped 1 row"),
        ("y\tx\n1\t2\n--\t--\n3\t4\n", "skipped_rows"),
        ("y,,x\n1.5,7,1\n", "unnamed_column: d.csv: column 2 has values"),
        ("y,x,,\n1.5,1,,7\n", "unnamed_column"),
        ("Yields\ny,x\n1.5,1\n", "note: d.csv: skipped 1 line above the header"),
        ("y\tx\n4\t1.5\t1\n", "taken for a row name"),
    ] {
        let found = remarks(&Data::parse(text, "d.csv").unwrap());
        assert!(found.contains(told), "{text}{found}");
    }
    assert_eq!(remarks(&Data::parse("# note\n,y\n0,1.5\n\n1,2\n\n", "d.csv").unwrap()), "");
}

#[test]
fn a_table_may_hold_scalars_and_shorter_columns() {
    let read = |name, shape: &[usize]| {
        super::read("d.csv", "y,K,s,u\n1,4,7,8\n2,4,,9\n3,4,,\n", name, shape)
    };
    assert_eq!(read("K", &[]), Ok(vec![4.0]));
    assert_eq!(read("s", &[]), Ok(vec![7.0]));
    assert_eq!(read("u", &[2]), Ok(vec![8.0, 9.0]));
    assert!(read("y", &[]).unwrap_err().contains("expected a single number"));
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_text_is_refused_or_fills_its_shape(text in r#"(y|x|1|2,5|1\.234|,|;| |\t|\n|\n|\r|"|#|NA|é|\u{feff}){0,24}"#) {
        if let Ok(data) = Data::parse(&text, "d.csv") {
            assert_shapes_are_filled(&data);
        }
    }

    #[test]
    fn a_saved_table_is_never_misread(
        rows in prop::collection::vec((-2000..2000, 0..4_u32), 1..6),
        others in 0..3_usize,
        (delimiter, mark) in prop::sample::select(&[(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", "."), (" ", ",")][..]),
        title in prop::sample::select(&["", "Plots\n", "Plots, by year\n\n", "Plot 7; 2024\n"][..]),
        row_names: bool,
    ) {
        let values: Vec<f64> = rows.iter().map(|&(x, places)| f64::from(x) / f64::from(10_i32.pow(places))).collect();
        let mut text = format!("{title}{}\n", ["y", "a", "b"][..=others].join(delimiter));
        for (value, row) in values.iter().zip(1..) {
            let name = if row_names { format!("\"{row}\"{delimiter}") } else { String::new() };
            let cells = [value.to_string().replace('.', mark), "12".into(), "label".into()];
            text += &format!("{name}{}\n", cells[..=others].join(delimiter));
        }
        match read(&text, values.len()) {
            Ok(found) => prop_assert_eq!(found, values, "{}", text),
            Err(error) => prop_assert!(error.contains("which may mean") || error.contains("may be decimal"), "{text}{error}"),
        }
    }
}
