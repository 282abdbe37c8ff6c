use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use mcmc_diag::Source;
use tempfile::TempDir;

use crate::Draws;

const INDEX: &str = "a 1 2\nS[1,2] 3 4\n";
const CHAINS: [&str; 2] = ["11  1\n12  2\n11  5\n12  NA\n", "11  3\n12  4\n11  -inf\n12  8e-1\n"];
const BOTH: &str = "[1, 2] a S[1,2] [1.0, 2.0, 3.0, 4.0, 5.0, NaN, -inf, 0.8] []";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn set([index, first, second]: [&str; 3]) -> TempDir {
    folder(&[(index, INDEX), (first, CHAINS[0]), (second, CHAINS[1])])
}

/// The chains, names, values and warnings, or the refusal.
fn read(folder: &TempDir, names: &[&str]) -> String {
    let paths = Vec::from_iter(names.iter().map(|name| folder.path().join(name)));
    let shown = |draws: Draws| {
        let names = Vec::from_iter(draws.columns().iter().map(|column| &*column.name));
        let values = Vec::from_iter(draws.read(&Vec::from_iter(0..names.len())).unwrap());
        let codes = Vec::from_iter(draws.notices().iter().map(|notice| &notice.code));
        format!("{:?} {} {values:?} {codes:?}", draws.chain_ids(), names.join(" "))
    };
    Draws::open(&paths).map_or_else(|error| error.to_string(), shown)
}

#[test]
fn every_programs_files_are_found_from_any_of_them() {
    for names in [
        ["CODAindex.txt", "CODAchain1.txt", "CODAchain2.txt"],
        ["rats2CODAindex.txt", "rats2CODAchain1.txt", "rats2CODAchain2.txt"],
        ["codaIndex.txt", "coda1.txt", "coda2.txt"],
        ["line.ind", "line.out", "line2.out"],
    ] {
        let folder = set(names);
        for other in ["data.csv", "inits1.txt", "CODAindex0.txt", "CODAchain0.txt", "line.txt"] {
            fs::write(folder.path().join(other), "pD 1 1\n").unwrap();
        }
        for paths in [&[""], &names[..1], &names[1..], &names] {
            assert_eq!(read(&folder, paths), BOTH, "{paths:?}");
        }
        for paths in [&[names[2]][..], &[names[2], names[0]]] {
            assert_eq!(read(&folder, paths), "[2] a S[1,2] [3.0, 4.0, -inf, 0.8] []");
        }
    }
}

#[test]
fn they_read_the_same_however_they_were_saved() {
    let folder = folder(&[
        ("cIndex.txt", "\u{feff}\r\n\"a\"\t1\t2\r\nS[1,2]\t3\t4e+00\r\n\r\n"),
        ("c1.txt", &CHAINS[0].replace("  ", "\t").replace('\n', "\r\n")),
        ("c2.txt", CHAINS[1].replace('\n', " \r ").trim_end()),
    ]);
    assert_eq!(read(&folder, &[""]), BOTH);
}

#[test]
fn only_the_iterations_that_all_variables_share_are_draws() {
    let chain = "1 10\n2 20\n3 30\n4 40\n5 50\n3 3\n5 5\n7 7\n";
    let folder = folder(&[("j.ind", "a 1 5\nb 6 8"), ("j.out", chain)]);
    assert_eq!(read(&folder, &[""]), r#"[1] a b [30.0, 50.0, 3.0, 5.0] ["unequal_monitors"]"#);
}

#[test]
fn runs_in_one_folder_are_not_mixed() {
    let folder = set(["runIndex.txt", "run1.txt", "run2.txt"]);
    fs::write(folder.path().join("run1Index.txt"), INDEX).unwrap();
    fs::write(folder.path().join("run11.txt"), CHAINS[1]).unwrap();
    assert!(read(&folder, &[""]).contains("both run1Index.txt and runIndex.txt; name one"));
    assert_eq!(read(&folder, &["runIndex.txt"]), BOTH);
    let second = File::options().write(true).open(folder.path().join("run2.txt")).unwrap();
    second.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    assert!(read(&folder, &["runIndex.txt"]).ends_with(r#"["stale_chain"]"#));
}

#[test]
fn refusals_name_the_cause() {
    for (index, chain, cause) in [
        (INDEX, "1 1\n2 2\n1 3\n", "it has 3 lines, and"),
        (INDEX, "1 1\n2 2\n3 3\n4 4\n", "at no iteration"),
        (INDEX, "1 1\n1 2\n1 3\n1 4\n", "the iterations of `a` do not rise"),
        (INDEX, "1 1\n\n2 2,5\n", "line 3: expected an iteration and a number"),
        ("a 1 2\nb 4 3\n", "", "line 2: expected a name"),
        ("a 1 2\nb 2 3\n", "", "`a` and `b` overlap"),
        ("a 1 2\na 3 4\n", "", "`a` twice"),
        ("a 1 1e18\n", "1 1\n", "it has 1 lines"),
    ] {
        let found = read(&folder(&[("CODAindex.txt", index), ("CODAchain1.txt", chain)]), &[""]);
        assert!(found.contains(cause), "{found}");
    }
    for (file, cause) in
        [(("CODAindex.txt", INDEX), "no chain is beside"), (("chain1.txt", CHAINS[0]), "no index")]
    {
        assert!(read(&folder(&[file]), &[file.0]).contains(cause));
    }
}
