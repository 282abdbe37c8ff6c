//! A seed fixes the draws.

use std::fs;

use mcmc_core::lanes::SimdLevel;

use crate::support::{Folder, MODEL};

#[test]
fn threads_and_simd_levels_change_no_bit() {
    let folder = Folder::new();
    for kernel in ["auto", "mh", "gibbs", "tempering"] {
        let options = format!("--kernel {kernel} --chains 19 --warmup 30 --draws 10 --overwrite");
        let expected = folder.sample("run", &format!("{options} --threads 1"));
        assert_eq!(expected.lines().count(), 1 + 19 * 10);
        for (level, threads) in SimdLevel::available().into_iter().zip([2, 5].into_iter().cycle()) {
            let draws =
                folder.sample("run", &format!("{options} --threads {threads} --simd {level}"));
            assert!(draws == expected, "{kernel} on {threads} threads with {level}");
        }
    }
}

#[test]
fn a_job_array_gives_the_chains_and_the_summary_of_one_run() {
    let folder = Folder::new();
    let options = "--adapt independent --warmup 30 --draws 10";
    let whole = folder.sample("whole", &format!("{options} --chains 19"));
    let mut rows = Vec::new();
    for (first, chains) in [(1, 3), (4, 5), (9, 11)] {
        let options = format!("{options} --first-chain {first} --chains {chains}");
        rows.extend(
            folder.sample(&format!("job{first}"), &options).lines().skip(1).map(String::from),
        );
    }
    assert!(whole.lines().skip(1).eq(&rows));
    let combined = folder.json("summary job1 job4 job9 --json");
    assert_eq!(combined["variables"], folder.json("summary whole --json")["variables"]);
    folder.sample("other", &format!("{options} --first-chain 20 --set y=[1,1,1,1]"));
    assert!(folder.exits(2, "summary whole other").stderr.contains("models or data differ"));
}

#[test]
fn a_run_is_extended_from_its_own_copies_of_the_inputs() {
    let folder = Folder::new();
    folder.write("m.stan", &MODEL.replace("y ~ normal(mu, 1);", "\n#include part.stan\n"));
    folder.write("part.stan", "y ~ normal(mu, 1);");
    let expected = folder.sample("whole", "--warmup 30 --thin 4 --draws 250 --chains 3");
    assert_eq!(expected.lines().count(), 1 + 3 * 63);
    folder.sample("run", "--warmup 30 --thin 4 --draws 101 --chains 3 --resume");
    for name in ["m.stan", "part.stan", "d.json"] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    fs::rename(folder.path("run"), folder.path("moved")).unwrap();
    folder.exits(0, "resume moved --draws 250");
    assert!(folder.draws("moved") == expected);
}

#[test]
fn include_paths_are_searched_in_order_and_the_run_keeps_what_they_gave() {
    let folder = Folder::new();
    folder.write("m.stan", MODEL);
    let expected = folder.sample("whole", "--warmup 30 --draws 40");
    folder.write("m.stan", &MODEL.replace("y ~ normal(mu, 1);", "\n#include part.stan\n"));
    folder.write("part.stan", "not this one");
    for (name, text) in [("a", "y ~ normal(mu, 1);"), ("b", "nor this")] {
        fs::create_dir(folder.path(name)).unwrap();
        folder.write(&format!("{name}/part.stan"), text);
    }
    folder.sample("run", "--warmup 30 --draws 20 --include-path a --include-path b");
    fs::remove_dir_all(folder.path("a")).unwrap();
    folder.exits(0, "resume run --draws 40");
    assert!(folder.draws("run") == expected);
    assert!(folder.exits(2, "check m.stan --include-path a").stderr.contains("not a folder"));
}
