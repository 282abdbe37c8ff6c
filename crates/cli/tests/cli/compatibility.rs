//! Runs that earlier versions wrote must always open and resume. Never make these fixtures anew.

use std::fs;
use std::path::Path;

use crate::support::{Folder, assert_posterior, files_under};

/// Each has three chains of ten draws, and this `mu` in its last row.
const FIXTURES: [(&str, &str); 6] = [
    ("format-1-auto", "2.0075852976572506"),
    ("format-1-mh", "2.4487925325103115"),
    ("format-1-gibbs", "2.1354712623626924"),
    ("format-1-state-2-auto", "1.5898192702301408"),
    ("format-1-state-2-mh", "1.6390806995929248"),
    ("format-1-state-2-gibbs", "2.2991006291075684"),
];

#[test]
fn a_run_of_format_1_keeps_its_draws_and_gains_valid_ones() {
    for (name, last_mu) in FIXTURES {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
        let folder = Folder::new();
        for (path, bytes) in files_under(&fixture).into_iter().filter(|(path, _)| path.is_file()) {
            let copy = folder.path("run").join(path.strip_prefix(&fixture).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, bytes).unwrap();
        }
        let before = folder.draws("run");
        assert_eq!((before.lines().count(), before.rsplit(',').nth(2)), (31, Some(last_mu)));

        assert_posterior(&folder.json("resume run --draws 1000 --json"));
        let after = folder.draws("run");
        assert_eq!(after.lines().count(), 3001, "{name}");
        assert!(before.lines().all(|row| after.lines().any(|kept| kept == row)), "{name}");
    }
}
