//! The summaries that a run keeps are never stale, and hide no damage to what is shown.

use std::fs;

use crate::support::{Folder, sample_line};

const CACHE: &str = "run/summary.cache";
const PART: &str = "run/draws/part-000000-0000.parquet";

/// Checks that `summary` says the same with the file as without it.
#[track_caller]
fn assert_fresh(folder: &Folder, options: &str) {
    let line = format!("summary run --json {options}");
    let with = folder.json(&line);
    fs::rename(folder.path(CACHE), folder.path("aside")).unwrap();
    assert_eq!(with, folder.json(&line));
    fs::rename(folder.path("aside"), folder.path(CACHE)).unwrap();
}

#[test]
fn they_serve_only_the_draws_that_they_were_made_of() {
    let folder = Folder::new();
    let closing = folder.json(&sample_line("run", "--json"));
    assert_eq!(closing["variables"], folder.json("summary run --json")["variables"]);
    for options in ["", "--vars next", "--burn-in 9", "--superchains 4", "--target-ess 1e6"] {
        assert_fresh(&folder, options);
    }
    folder.exits(0, "resume run --draws 999 --no-summary");
    assert_fresh(&folder, "");

    folder.exits(0, "sample m.stan --data d.json --seed 2 --draws 999 --output other");
    let mut bytes = fs::read(folder.path("other/summary.cache")).unwrap();
    fs::write(folder.path(CACHE), &bytes).unwrap();
    assert_fresh(&folder, "");
    bytes[60] ^= 1;
    fs::write(folder.path("other/summary.cache"), &bytes).unwrap();
    let summary = folder.json("summary other --json");
    fs::remove_file(folder.path("other/summary.cache")).unwrap();
    assert_eq!(summary, folder.json("summary other --json"));
}

#[test]
fn a_named_variable_is_read_again_and_no_other() {
    let folder = Folder::new();
    folder.exits(0, &sample_line("run", "--chains 8 --draws 256"));
    let csv = folder.draws("run");
    let mut rows = csv.lines().map(|line| line.split(','));
    let place = rows.next().unwrap().position(|name| name == "next").unwrap();
    let value: f64 = rows.nth(1000).unwrap().nth(place).unwrap().parse().unwrap();
    let mut bytes = fs::read(folder.path(PART)).unwrap();
    let at = bytes.windows(8).position(|bytes| bytes == value.to_le_bytes()).unwrap();
    bytes[at] ^= 1;
    fs::write(folder.path(PART), bytes).unwrap();

    folder.exits(0, "summary run --vars mu");
    assert!(folder.exits(1, "summary run --vars next").stderr.contains(PART));
    folder.refuses("summary run", PART);
}

#[test]
fn a_users_file_of_that_name_is_left_alone() {
    let folder = Folder::new();
    folder.exits(0, &sample_line("run", ""));
    folder.sample("run", "--overwrite");
    assert!(!folder.path(CACHE).exists());
    folder.write(CACHE, "my own notes");
    folder.exits(0, &sample_line("run", "--overwrite"));
    assert_eq!(fs::read_to_string(folder.path(CACHE)).unwrap(), "my own notes");
}
