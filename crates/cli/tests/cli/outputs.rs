//! Exports, pages and plots appear whole, and replace nothing unasked.

use std::fs;

use crate::support::{Folder, files_under};

const STAN: &str = "--format stan-csv --output stan";

fn with_runs() -> Folder {
    let folder = Folder::new();
    folder.sample("large", "--chains 16 --warmup 20 --draws 50");
    folder.sample("small", "--chains 4 --warmup 20 --draws 50 --keep mu");
    folder
}

#[test]
fn an_export_takes_the_place_of_a_whole_earlier_one_and_of_nothing_else() {
    let folder = with_runs();
    folder.exits(0, &format!("export large {STAN}"));
    folder.write("stan/m_17.csv", "a,b\n");
    folder.refuses(&format!("export small {STAN}"), "--overwrite");
    folder.exits(0, &format!("export small {STAN} --overwrite"));
    assert_eq!(files_under(&folder.path("stan")).len(), 2 * 4 + 1);

    fs::copy(folder.path("stan/m_1.csv"), folder.path("stan/m_9.csv")).unwrap();
    folder.refuses(&format!("export small {STAN} --overwrite"), "m_9.csv holds other chains");

    fs::create_dir(folder.path("mine")).unwrap();
    folder.write("mine/m_3_config.json", "{}");
    folder.refuses("export small --format stan-csv --output mine", "m_3_config.json exists");
}

#[test]
fn a_report_replaces_only_its_own_page_unasked_and_mixes_no_plots() {
    let folder = with_runs();
    folder.write("index.html", "<p>Mine");
    folder.refuses("report large --output index.html --svg plots", "--overwrite");
    folder.exits(0, "report large --svg plots");
    folder.write("plots/mine.svg", "<svg/>");
    folder.exits(0, "report small");
    folder.refuses("report small --svg plots", "--overwrite");
    let has = |name: &str| {
        let files = files_under(&folder.path("plots"));
        files.keys().any(|path| path.file_name().unwrap().to_str().unwrap().starts_with(name))
    };
    assert!(has("next"));
    folder.exits(0, "report small --svg plots --overwrite");
    assert!(has("mu") && has("mine") && !has("next"));
}

#[test]
fn no_output_replaces_a_file_of_a_run() {
    let folder = with_runs();
    let part = "draws/part-000000-0000.parquet";
    for file in ["run.json", "checkpoint", part, "inputs/../run.json", "Run.JSON", "Draws/a.csv"] {
        for command in ["export", "report"] {
            let line = format!("{command} small --output large/{file} --overwrite");
            folder.refuses(&line, "is a file of a run");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_disk_that_fills_leaves_the_old_files() {
    let folder = with_runs();
    for options in ["export --output all.csv", &format!("export {STAN}"), "report --svg plots"] {
        folder.exits(0, &format!("{options} small"));
        let before = folder.files();
        let output = folder.exits_under("-f 2", 1, &format!("{options} large --overwrite"));
        assert!(output.stderr.contains("cannot write") && folder.files() == before, "{options}");
    }
}

#[test]
fn an_interrupted_export_leaves_the_old_file() {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let folder = with_runs();
    folder.write("all.csv", "old");
    let (before, path, stop) =
        (folder.files(), folder.path("all.csv"), Arc::new(AtomicBool::new(false)));
    let run = mcmc_store::StoredRun::open(&folder.path("small")).unwrap();
    let written = mcmc_store::Outputs::new(true).stop_when(stop.clone()).write(&path, |file| {
        run.exporter().write_csv(&mut *file, &path)?;
        assert_eq!(fs::read(&path).unwrap(), b"old");
        stop.store(true, Ordering::SeqCst);
        run.exporter().write_csv(file, &path)
    });
    assert!(written.is_err() && folder.files() == before);
}

#[test]
#[cfg(unix)]
fn only_a_link_that_the_user_names_outside_a_run_is_followed() {
    let folder = with_runs();
    folder.write("target", "mine");
    fs::create_dir(folder.path("stan")).unwrap();
    for link in ["small/draws.csv", "stan/m_1.csv", "named.csv"] {
        std::os::unix::fs::symlink(folder.path("target"), folder.path(link)).unwrap();
    }
    let target = || fs::read_to_string(folder.path("target")).unwrap();
    folder.exits(0, "export small --output small/draws.csv --overwrite");
    folder.exits(0, &format!("export small {STAN} --overwrite"));
    assert_eq!(target(), "mine");
    folder.exits(0, "export small --output named.csv --overwrite");
    assert_eq!(target(), folder.draws("small"));
    assert_eq!(folder.exits(0, "export small --output /dev/stdout").stdout, target());
}
