use std::fs;

use super::*;

fn open(texts: &[&str]) -> Result<Draws> {
    let folder = tempfile::tempdir().unwrap();
    let write = |(index, text): (usize, &&str)| {
        let path = folder.path().join(format!("{index}.csv"));
        fs::write(&path, text).unwrap();
        path
    };
    Draws::open(&texts.iter().enumerate().map(write).collect::<Vec<_>>())
}

fn column(draws: &Draws, name: &str) -> Vec<f64> {
    let index = draws.columns().iter().position(|column| column.name == name).unwrap();
    draws.read(&[index]).unwrap().into_iter().collect()
}

fn complaint(texts: &[&str]) -> String {
    open(texts).err().expect("a refusal").to_string()
}

fn stan_csv(id: u32, seed: u32, last_row: &str) -> String {
    format!(
        "# stan_version_major = 2\n# method = sample (Default)\n#     num_warmup = 2\n\
         #     save_warmup = true\n# id = {id}\n#   seed = {seed}\n\
         lp__,divergent__,S.1.2\n-9,0,90\n-8,1,80\n# Adaptation terminated\n# Step size = 1\n\
         -1,0,{id}.25\n-2,0,{id}.5\n{last_row}"
    )
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let forms = [
        "chain,draw,x\n1,1,0.5\n1,2,1.5\n2,1,2.5\n2,2,-3.5\n",
        "\u{feff}Chain,Draw,x\r\n1,1,0.5\r\n\r\n1,2,1.5\r\n2,1,2.5\r\n2,2,-3.5\r\n,,\r\n",
        "```\rchain,note,x\r1,ok,0.5\r1,,1.5\r2,odd,2.5\r2,ok,-3.5\r```\r",
        "chain,x,note\n1,0.5,\"a remark\nof two lines\"\n1,1.5,\n2,2.5,\n2,-3.5,\n",
        "My draws\n\nchain;draw;x\n1;1;0,5\n1;2;1,5\n2;1;2,5\n2;2;-3,5",
        "x\t.chain\t.iteration\t.draw\n-3.5\t2\t2\t4\n0.5\t1\t1\t1\n2.5\t2\t1\t3\n1.5\t1\t2\t2\n",
        ",chain,draw,\"('posterior', 'x')\"\n0,0,0,0.5\n1,0,1,1.5\n2,1,0,2.5\n3,1,1,-3.5\n",
        "\"chain\" \"draw\" \"x\"\n\"1\" 1 1 0.5\n\"2\" 1 2 1.5\n\"3\" 2 1 2.5\n\"4\" 2 2 -3.5\n",
    ];
    for text in forms {
        let draws = open(&[text]).unwrap();
        assert_eq!(draws.columns(), [Column::named("x")], "{text}");
        assert_eq!(column(&draws, "x"), [0.5, 1.5, 2.5, -3.5], "{text}");
    }
}

#[test]
fn an_ambiguous_or_broken_table_is_refused_with_the_cause() {
    let cases = [
        ("chain,draw,x\n1,1,0,5\n", "line 2, column 1: the rows have one cell more"),
        ("chain;x;y\n1;1.234;1,5\n", "may mean 1.234 or 1234"),
        ("chain,draw,x\n1,1,2\n1,1,3\n", "chain 1 has draw 1 twice"),
        (
            "chain,draw,x\n1,1,two\n1,2,3\n",
            "`x`: expected a number, found the text \"two\" on line 2",
        ),
        ("x,chain\n1,1\n#DIV/0!,1\n", "the text \"#DIV/0!\" on line 3"),
        ("draw,b\n1,2\n1,3\n", "for several chains, a column `chain`"),
    ];
    for (text, cause) in cases {
        assert!(complaint(&[text]).contains(cause), "{}", complaint(&[text]));
    }
}

#[test]
fn stan_files_give_up_their_warm_up_and_an_unfinished_row() {
    let draws = open(&[&stan_csv(1, 5, "-3,0,1.75\n"), &stan_csv(2, 5, "-3,0,2.7")]).unwrap();
    assert_eq!(column(&draws, "S[1,2]"), [1.25, 1.5, 2.25, 2.5]);
    let codes: Vec<_> = draws.notices().iter().map(|notice| notice.code.as_str()).collect();
    assert_eq!(codes, ["cut_off", "unequal_chains"]);
    let draws = draws.burn_in(1);
    assert_eq!(column(&draws, "S[1,2]"), [1.5, 2.5]);
    let warmup: Vec<f64> = draws.read_warmup(&[2]).unwrap().into_iter().collect();
    assert_eq!(warmup, [90.0, 80.0, 1.25, 90.0, 80.0, 2.25]);
}

#[test]
fn chains_of_one_number_are_distinct_only_if_their_seeds_are() {
    assert_eq!(open(&[&stan_csv(1, 5, ""), &stan_csv(1, 6, "")]).unwrap().chain_ids(), [1, 2]);
    assert!(complaint(&[&stan_csv(1, 5, ""), &stan_csv(1, 5, "")]).contains("the same chain 1"));
    let of_one_process = |last_row| format!("# num_chains = 2\n{}", stan_csv(1, 5, last_row));
    let files = [of_one_process("-3,0,7\n"), of_one_process("-3,0,8\n")];
    assert_eq!(open(&[&files[0], &files[1]]).unwrap().chain_ids(), [1, 2]);
}

#[test]
fn a_file_without_a_chain_column_is_one_chain() {
    let draws = open(&["a\n1\n2\n", "a\n3\n4\n"]).unwrap();
    assert_eq!((draws.chain_ids(), column(&draws, "a")), (&[1, 2][..], vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn names_keep_their_commas_and_brackets() {
    for header in ["chain,\"age[20,30)\",\"S[1,2]\",b", "chain,age[20,30),S[1,2],b"] {
        let draws = open(&[&format!("{header}\n1,0.5,1,2\n1,0.6,2,3\n")]).unwrap();
        assert_eq!(draws.columns(), ["age[20,30)", "S[1,2]", "b"].map(Column::named));
    }
}

#[test]
fn other_samplers_statistics_are_no_parameters() {
    let parameters = |header: &str| {
        let draws = open(&[&format!("chain,{header}\n1,1,2,3,0\n")]).unwrap();
        let all = draws.columns().iter().filter(|column| column.role == Role::Parameter);
        let has_divergences = draws.columns().contains(&Column::named("divergent__"));
        (all.map(|column| column.name.clone()).collect::<Vec<_>>().join(" "), has_divergences)
    };
    assert_eq!(parameters("a,nom_step_size,step_size,numerical_error"), ("a".into(), true));
    assert_eq!(parameters("a,energy,perf_counter_diff,diverging"), ("a".into(), true));
    assert_eq!(parameters("a,b,c,step_size"), ("a b c step_size".into(), false));
    assert_eq!(parameters("lp__,a,energy,step_size"), ("a energy step_size".into(), false));
}

#[test]
fn a_skipped_or_unfinished_row_is_told() {
    let draws = open(&["chain,a,b\n1,1,2\n,,\n1,2,3\n1,3"]).unwrap();
    let codes: Vec<_> = draws.notices().iter().map(|notice| notice.code.as_str()).collect();
    assert_eq!((codes, column(&draws, "a")), (vec!["skipped_rows", "cut_off"], vec![1.0, 2.0]));
}

#[test]
fn files_are_matched_by_the_names_of_their_columns() {
    let draws = open(&["chain,a,b\n1,1,2\n", "chain,b,energy__,a\n2,4,0,3\n"]).unwrap();
    assert_eq!((column(&draws, "a"), column(&draws, "b")), (vec![1.0, 3.0], vec![2.0, 4.0]));
    assert!(
        complaint(&["chain,a\n1,1\n", "chain,a,b\n2,1,2\n"]).contains("only one of them has `b`")
    );
}
