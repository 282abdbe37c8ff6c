//! A damaged run is refused by every command, and none shortens a run.

use std::fs;

use crate::compatibility::stored;
use crate::support::Folder;

const PART: &str = "run/draws/part-000000-0000.parquet";

fn spoil(folder: &Folder, name: &str, change: impl FnOnce(&mut [u8])) {
    let mut bytes = fs::read(folder.path(name)).unwrap();
    change(&mut bytes);
    fs::write(folder.path(name), bytes).unwrap();
}

fn assert_all_refuse(folder: &Folder, part: &str) {
    for line in [
        "summary run",
        "report run",
        "export run",
        "export run --output draws.csv",
        "export run --format stan-csv --output stan",
        "resume run --no-summary",
        "resume run --draws 900",
    ] {
        folder.refuses(line, part);
    }
}

#[test]
fn a_part_with_zeroed_bytes_is_named() {
    for part in [PART, "run/warmup/part-000000-0000.parquet"] {
        let folder = Folder::new();
        folder.sample("run", "--chains 4 --warmup 200 --draws 200 --save-warmup");
        spoil(&folder, part, |bytes| bytes[20_000..24_096].fill(0));
        assert_all_refuse(&folder, part);
    }
}

#[test]
fn another_runs_part_is_named_whichever_version_wrote_either() {
    let (new, other) = (Folder::new(), Folder::new());
    for folder in [&new, &other] {
        folder.sample("run", "--kernel nuts --chains 3 --warmup 20 --draws 10");
    }
    let [old, other_old] = ["release-0.1-nuts"; 2].map(stored);
    for (from, to) in [(&other, &new), (&other_old, &new), (&other, &old)] {
        fs::copy(from.path(PART), to.path(PART)).unwrap();
        assert_all_refuse(to, PART);
    }
}

#[test]
fn what_is_added_to_a_run_of_format_1_has_checksums() {
    let folder = stored("release-0.1-nuts");
    folder.exits(0, "resume run --draws 300 --no-summary");
    spoil(&folder, PART, |bytes| bytes[30_000] ^= 1);
    assert_all_refuse(&folder, PART);
}

#[test]
fn a_flipped_bit_in_either_checkpoint_is_reported() {
    for name in ["run/checkpoint", "run/checkpoint.previous"] {
        let folder = Folder::new();
        let whole = folder.sample("whole", "--chains 2 --warmup 20 --draws 30");
        folder.sample("run", "--chains 2 --warmup 20 --draws 10");
        folder.exits(0, "resume run --draws 20 --no-summary");
        spoil(&folder, name, |bytes| bytes[200] ^= 4);
        assert!(folder.exits(0, "resume run --draws 30 --no-summary").stderr.contains("damaged"));
        assert_eq!(folder.draws("run"), whole);
    }
}

#[test]
fn a_finished_run_without_its_checkpoint_is_not_cut_short() {
    let new = Folder::new();
    new.sample("run", "--chains 2 --warmup 20 --draws 100");
    for folder in [new, stored("release-0.1-mh")] {
        spoil(&folder, "run/checkpoint", |bytes| bytes[200] ^= 1);
        folder.refuses("resume run --draws 5", "would be lost");
        folder.refuses("resume run --target-ess 5", "would be lost");
        fs::remove_file(folder.path("run/checkpoint")).unwrap();
        folder.refuses("resume run --draws 5", "checkpoints are gone");
        folder.exits(0, "resume run");
    }
}

#[test]
fn a_finished_run_of_another_version_is_not_drawn_anew() {
    let folder = stored("release-0.1-mh");
    spoil(&folder, "run/checkpoint", |bytes| bytes[200] ^= 1);
    folder.refuses("resume run --draws 500", "draws differently");
}

#[test]
fn a_run_of_format_1_whose_manifest_lists_too_few_chains_opens_whole() {
    let folder = stored("release-0.1-mh");
    let manifest = fs::read_to_string(folder.path("run/run.json")).unwrap();
    folder.write("run/run.json", &manifest.replace("\"chains\": 3", "\"chains\": 2"));
    assert_eq!(folder.json("summary run --json")["chains"], 3);
}
