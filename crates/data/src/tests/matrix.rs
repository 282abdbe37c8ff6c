use crate::Matrix;

fn read(text: &str) -> Result<(String, Vec<Vec<f64>>), String> {
    let matrix = Matrix::parse(text, "p.csv").map_err(|error| error.to_string())?;
    Ok((matrix.labels.join(" "), matrix.rows))
}

#[test]
fn a_matrix_reads_the_same_however_it_was_saved() {
    for (text, labels) in [
        ("0.75,0.25\n0.5,0.5\n", "1 2"),
        ("0,75 0,25\n0,5 0,5\n", "1 2"),
        ("3/4;25%\n0,5;1/2\n", "1 2"),
        ("sun,rain\n0.75,0.25\n0.5,0.5\n", "sun rain"),
        (",Rain,Sun\nsun,0.25,0.75\nrain,0.5,0.5\n", "sun rain"),
        ("from,to rain,to sun\nfrom sun,0.25,0.75\nfrom rain,0.5,0.5\n", "from sun from rain"),
        ("\"no.rain\" \"sun\"\n\"sun\" 0.25 0.75\n\"no rain\" 0.5 0.5\n", "sun no rain"),
        ("Weather, 2024\n,sun,rain\nsun,0.75,0.25\n,,\nrain,0.5,0.5\n", "sun rain"),
        ("\"\",\"V1\",\"V2\"\n\"sun\",0.75,0.25\n\"rain\",0.5,0.5\n", "sun rain"),
        (",sun,rain\n0,0.75,0.25\n1,0.5,0.5\n", "sun rain"),
        ("\"\",\"2\",\"5\"\n\"2\",0.75,0.25\n\"5\",0.5,0.5\n", "2 5"),
        ("state,5,2\n2,0.25,0.75\n5,0.5,0.5\n", "2 5"),
        (",1,0\n0,0.25,0.75\n1,0.5,0.5\n", "0 1"),
        ("\"2\" \"5\"\n\"2\" 0.75 0.25\n\"5\" 0.5 0.5\n", "2 5"),
        (",X5,X2\n2,0.25,0.75\n5,0.5,0.5\n", "2 5"),
        (",state 2,state 1\ns1,0.25,0.75\ns2,0.5,0.5\n", "s1 s2"),
        (",a,1\n1,0.25,0.75\na,0.5,0.5\n", "1 a"),
        ("10,20\n0.75,0.25\n0.5,0.5\n", "10 20"),
        (",TRUE,FALSE\nFALSE,0.25,0.75\nTRUE,0.5,0.5\n", "FALSE TRUE"),
        ("| | a | b |\n|---|---|---|\n| a | 0.75 | 0.25 |\n| b | 0.5 | 0.5 |\n", "a b"),
    ] {
        assert_eq!(
            read(text),
            Ok((labels.into(), vec![vec![0.75, 0.25], vec![0.5, 0.5]])),
            "{text}"
        );
    }
    assert_eq!(read("0,1\n1,0\n").unwrap().1, [[0.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn names_that_do_not_match_are_refused() {
    for (text, cause) in [
        (",wet,sun\nsun,0.1,0.9\nrain,0.5,0.5\n", "the row `rain` has no column"),
        ("a,a\n0.1,0.9\n0.5,0.5\n", "two states are called `a`"),
        ("a,b\n0.1,x\n0.5,0.5\n", "line 2: cell 2 is `x`"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
