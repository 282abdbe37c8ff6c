use super::remarks;
use crate::Data;

fn sets(file: &str, text: &str) -> Vec<Data> {
    let all = Data::parse_starts(text, file).unwrap();
    all.iter().map(|set| set.for_parameters(&["S", "sigma"])).collect()
}

#[test]
fn starting_values_read_alike_in_every_format() {
    for (file, text, count) in [
        ("i.json", r#"{"S": [[1, 2], [3, 4]]}"#, 1),
        ("i.json", r#"[{"S[2,1]": 3, "S[1, 1]": 1, "S[1][2]": [2], "S.2.2": 4}, {}]"#, 2),
        ("i.R", "S <- structure(c(1, 3, 2, 4), dim = c(2, 2))", 1),
        ("i.R", "init <- list(`S[1,1]` = 1, S.1.2 = 2, S.2.1 = 3, S.2.2 = 4)", 1),
        ("i.txt", "list(list(S = structure(c(1, 3, 2, 4), .Dim = c(2, 2))), list(sigma = 1))", 2),
        ("i.csv", "s[1,1],S[2,1],S[1,2],S[2,2]\n1,3,2,4\n0,0,0,0\n", 2),
    ] {
        let sets = sets(file, text);
        assert_eq!(sets[0].get("S"), Some((&[2, 2][..], &[1.0, 2.0, 3.0, 4.0][..])), "{text}");
        let order = "note: i.txt: arrays without `.Data =` are filled by columns, as in R\n";
        let said = if file == "i.txt" { order } else { "" };
        assert_eq!((sets.len(), &*remarks(&sets[0])), (count, said), "{text}");
    }
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let found = remarks(&sets("i.json", r#"{"sigam": 2, "c[1]": 1, "c[2]": 1}"#)[0]);
    assert!(
        found.starts_with("unknown_start: i.json: no parameter is called `c` or `sigam`"),
        "{found}"
    );
    assert!(found.contains("did you mean `sigma`?"), "{found}");
}

#[test]
fn elements_must_fill_their_array_once() {
    for (text, cause) in [
        (r#"{"S[2]": 1}"#, "`S[1]`: expected a value"),
        (r#"{"S[1,2]": 1, "S[1,1]": 1, "S[2,1]": 1}"#, "`S[2, 2]`: expected a value"),
        (r#"{"S[0]": 1, "S[1]": 1}"#, "counted from 1"),
        (r#"{"S[1]": 1, "S.1": 2}"#, "expected one value, found two"),
        (r#"{"S[1]": 1, "S": [2, 2]}"#, "a second, which differs"),
        (r#"{"S[1]": null}"#, "a missing value"),
    ] {
        let error =
            sets("i.json", text)[0].entry("S").unwrap().reals(&[2]).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
