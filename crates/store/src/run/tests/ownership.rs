//! A run removes and replaces only its own files.

use super::*;

fn put(root: &Path, name: &str) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), "mine").unwrap();
}

#[test]
fn a_lock_file_does_not_make_a_folder_a_run() {
    for name in [
        "inputs/data.csv",
        "draws/notes.txt",
        "warmup",
        "checkpoint",
        "checkpoint.previous/weights",
        "checkpoint.partial",
        "run.json",
        "run.json.partial",
    ] {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("run.lock"), "").unwrap();
        put(root.path(), name);
        for overwrite in [false, true] {
            assert_refused(root.path(), "in the way", || write(root.path(), &short(), overwrite));
        }
    }
}

#[test]
fn overwriting_keeps_the_users_files_wherever_it_fails() {
    let mine = [
        "inputs/2-extra.csv",
        "inputs/more/data.csv",
        "draws/part-1-1.parquet",
        "warmup/notes.txt",
        "draws2.partial",
        "inputs.1.partial/a",
    ];
    for steps in 0.. {
        let root = tempfile::tempdir().unwrap();
        sample(root.path(), 50, false).unwrap();
        mine.iter().for_each(|name| put(root.path(), name));
        let overwrite = || write(root.path(), &short(), true);
        let is_whole = faults::failing_after(root.path(), steps, overwrite).is_ok();
        overwrite().unwrap();
        let left = files(root.path());
        assert!(mine.iter().all(|name| left[&root.path().join(name)] == b"mine"));
        // The manifest, lock, checkpoint, model and one part.
        assert_eq!(left.len(), mine.len() + 5, "after a fault at step {steps}: {:?}", left.keys());
        if is_whole {
            return assert!(steps > 10);
        }
    }
}

#[test]
fn an_input_that_the_user_has_edited_is_not_replaced() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), &short(), false).unwrap();
    put(root.path(), "inputs/1-m.stan");
    assert_refused(root.path(), "1-m.stan is in the way", || write(root.path(), &short(), true));
}

#[test]
#[cfg(unix)]
fn no_link_leads_a_writer_out_of_the_run() {
    let drafts = ["run.json.partial", "checkpoint.partial", "draws.0.partial", "inputs.partial"];
    let replaced = ["run.json", "checkpoint", "draws/part-000000-0000.parquet", "inputs/1-m.stan"];
    let refused = ["draws", "warmup", "inputs", "run.lock"];
    let names = drafts.iter().chain(&replaced).chain(&refused);
    for (name, overwrite) in names.flat_map(|name| [(name, false), (name, true)]) {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        sample(root.path(), 50, false).unwrap();
        let (link, target) = (root.path().join(name), outside.path().join("target"));
        if link.exists() {
            fs::rename(&link, &target).unwrap();
        } else {
            put(outside.path(), "target");
        }
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let before = files(outside.path());
        let result = match overwrite {
            true => write(root.path(), &short(), true),
            false => sample(root.path(), 250, false),
        };
        match refused.contains(name) {
            true => assert!(matches!(result, Err(Error::Link { .. })), "{name}"),
            false => drop(result.expect(name)),
        }
        assert!(files(outside.path()) == before, "{name}");
    }
}
