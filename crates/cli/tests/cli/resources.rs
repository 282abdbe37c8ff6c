//! Too little memory or disk, and folders that cannot be read.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, sample_line};

#[test]
fn too_little_memory_is_foretold_and_is_an_error_with_a_size() {
    let folder = Folder::new();
    folder.write("m.stan", "parameters { vector[20000] x; } model { x ~ std_normal(); }");
    let line = "sample m.stan --chains 4096 --threads 1 --output run";
    let stderr = folder.exits_under("-v 600000", 1, line).stderr;
    assert!(stderr.contains("need 10.5 GB of memory or more, and this process may have 614.4 MB"));
    assert!(stderr.contains("error: out of memory: the system refused another"), "{stderr}");
    assert!(!folder.path("run").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_that_cannot_fit_is_refused_before_it_is_compiled() {
    let folder = Folder::new();
    folder.write("m.stan", "parameters { vector[9000000] x; } model { x ~ std_normal(); }");
    let stderr = folder.exits_under("-v 6000000", 2, "sample m.stan --output run").stderr;
    assert!(stderr.contains("9000000 parameters need 9216 MB"), "{stderr}");
    assert!(!folder.path("run").exists());
}

#[test]
fn too_little_disk_is_foretold() {
    let folder = Folder::new();
    let warns = |run, draws| {
        let options = format!("--kernel gibbs --draws {draws} --max-time 0");
        folder.exits(75, &sample_line(run, &options)).stderr
    };
    assert!(warns("huge", "1e15").contains("The draws need 576.0 PB of disk"));
    assert!(!warns("small", "1e4").contains("disk"));
}

/// The superuser reads any folder, so the engine's own tests cover the error too.
#[test]
fn a_run_is_saved_under_a_parent_that_cannot_be_listed() {
    let folder = Folder::new();
    fs::create_dir(folder.path("home")).unwrap();
    let set = |mode| fs::set_permissions(folder.path("home"), Permissions::from_mode(mode));
    set(0o311).unwrap();
    folder.exits(75, &sample_line("home/run", "--draws 1000 --max-time 0"));
    folder.exits(0, "resume home/run --no-summary");
    set(0o700).unwrap();
}

#[test]
fn an_empty_list_to_keep_is_refused() {
    let folder = Folder::new();
    for keep in ["--keep=", "--keep=,"] {
        folder.refuses(&sample_line("run", keep), "at least one name");
    }
}
