//! Signals, time limits and full disks lose nothing.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{BINARY, Folder, sample_line};

/// Three groups of chains share a thread.
const OPTIONS: &str = "--kernel mh --chains 19 --warmup 300 --save-warmup --threads 1";

/// Starts a run that never ends by itself, and waits until its manifest `is_ready`.
fn start(folder: &Folder, is_ready: impl Fn(&Value) -> bool) -> Child {
    let line = sample_line("run", &format!("{OPTIONS} --draws 1e9 --checkpoint-every 0.02"));
    start_line(folder, &line, "run", is_ready)
}

fn start_line(folder: &Folder, line: &str, run: &str, is_ready: impl Fn(&Value) -> bool) -> Child {
    let mut command = folder.command(line);
    // SAFETY: `signal` may be called between fork and exec. Tests that run under `nohup` would
    // otherwise pass on an ignored SIGHUP, and the run would fill the disk.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        });
    }
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while !folder.manifest(run).is_some_and(|manifest| is_ready(&manifest)) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

fn send(signal: &str, child: &Child) {
    Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap();
}

fn is_sampling(manifest: &Value) -> bool {
    manifest["iterations"]["sampling"].as_u64() > Some(0)
}

/// Resumes to a little past the longest chain, and compares with a run that was never stopped.
fn assert_resumes(folder: &Folder) {
    let draw = |row: &str| row.split(',').nth(1)?.parse::<u64>().ok();
    let length = folder.draws("run").lines().filter_map(draw).max().unwrap_or(0) + 20;
    folder.exits(0, &format!("resume run --draws {length} --threads 2 --no-summary"));
    let expected = folder.sample("whole", &format!("{OPTIONS} --draws {length}"));
    assert!(folder.draws("run") == expected);
}

#[test]
fn a_signal_saves_the_run_in_sampling() {
    for signal in ["INT", "TERM", "USR1", "HUP"] {
        let folder = Folder::new();
        let mut child = start(&folder, is_sampling);
        send(signal, &child);
        assert_eq!(child.wait().unwrap().code(), Some(75));
        assert_eq!(folder.manifest("run").unwrap()["status"], "stopped");
        assert!(folder.path("run/checkpoint").exists());
        assert_resumes(&folder);
    }
}

#[test]
fn ctrl_c_in_an_endless_warm_up_loses_nothing() {
    let folder = Folder::new();
    let options = "--kernel mh --chains 19 --warmup 1e9 --save-warmup --thin 20 --threads 1 \
        --resume --checkpoint-every 0.02";
    let made = |manifest: &Value| manifest["iterations"]["warmup"].as_u64().unwrap_or(0);
    let interrupt_after = |run: &str, iterations: u64| {
        let is_ready = |manifest: &Value| made(manifest) > iterations;
        let mut child = start_line(&folder, &sample_line(run, options), run, is_ready);
        send("INT", &child);
        assert_eq!(child.wait().unwrap().code(), Some(75));
        made(&folder.manifest(run).unwrap())
    };
    let rows_of_last_chain = |run: &str| {
        folder.exits(0, &format!("export {run} --format stan-csv --output {run}-csv"));
        let text = std::fs::read_to_string(folder.path(&format!("{run}-csv/m_19.csv"))).unwrap();
        text.lines().filter(|line| !line.starts_with('#')).map(String::from).collect::<Vec<_>>()
    };
    let first_stop = interrupt_after("broken", 0);
    let second_stop = interrupt_after("broken", first_stop + 100);
    interrupt_after("whole", second_stop);
    let broken = rows_of_last_chain("broken");
    assert_eq!(broken.len() as u64, 1 + second_stop.div_ceil(20));
    assert!(rows_of_last_chain("whole").starts_with(&broken));
}

#[test]
fn a_second_ctrl_c_ends_a_process_that_is_stuck() {
    let folder = Folder::new();
    Command::new("mkfifo").arg(folder.path("pipe.json")).status().unwrap();
    let mut child = folder.command("sample m.stan --data pipe.json --output run").spawn().unwrap();
    // This returns once the program is reading its data, which never come.
    let _pipe = std::fs::File::create(folder.path("pipe.json")).unwrap();
    // Signals that arrive together count as one.
    while child.try_wait().unwrap().is_none() {
        send("INT", &child);
    }
    assert_eq!(child.wait().unwrap().code(), Some(75));
}

#[test]
fn a_running_job_can_be_read_but_not_written_and_a_killed_one_holds_no_lock() {
    let folder = Folder::new();
    let mut child = start(&folder, is_sampling);
    // A frozen process keeps its lock, and makes no more draws for the test to compare.
    send("STOP", &child);
    let outputs = ["resume run", "summary run"].map(|line| folder.command(line).output().unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    for (output, (status, words)) in
        outputs.iter().zip([(2, "another process"), (0, "still running")])
    {
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && stderr.contains(words), "{stderr}");
    }
    assert_resumes(&folder);
}

#[test]
fn one_line_starts_and_continues_a_job_with_a_time_limit() {
    let folder = Folder::new();
    let line = sample_line("run", &format!("{OPTIONS} --draws 1e9 --resume --max-time 0.02"));
    folder.exits(75, &line);
    folder.exits(75, &line);
    assert_resumes(&folder);
}

#[test]
fn a_disk_that_fills_ends_the_run_and_spares_its_checkpoint() {
    // The longer run fails while sampling, and the shorter one on its last flush.
    for draws in ["1e9", "40"] {
        let folder = Folder::new();
        folder.sample("run", &format!("{OPTIONS} --draws 2"));
        let checkpoint = std::fs::read(folder.path("run/checkpoint")).unwrap();
        let script = format!("ulimit -f 20; exec \"$0\" resume run --draws {draws}");
        let output = Command::new("sh")
            .args(["-c", &script, BINARY])
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && stderr.contains("cannot write"), "{stderr}");
        assert_eq!(folder.manifest("run").unwrap()["status"], "failed");
        assert_eq!(std::fs::read(folder.path("run/checkpoint")).unwrap(), checkpoint);
        assert_resumes(&folder);
    }
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let folder = Folder::new();
    let line = sample_line("run", &format!("{OPTIONS} --draws 1e9 --checkpoint-every 0.02"));
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("trap '' HUP; exec \"$0\" {line}"), BINARY]);
    let mut child = shell.current_dir(folder.path("")).stderr(Stdio::null()).spawn().unwrap();
    let made = || folder.manifest("run").and_then(|run| run["iterations"]["sampling"].as_u64());
    // Each of these waits spans a checkpoint that would have been the last.
    for _ in 0..4 {
        let before = made();
        while made() <= before {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(1));
        }
        send("HUP", &child);
    }
    send("TERM", &child);
    assert_eq!(child.wait().unwrap().code(), Some(75));
}

/// Runs `line`, sends SIGTERM once the progress shows `phase`, and returns the last message.
fn stop_in(folder: &Folder, line: &str, phase: &str) -> String {
    let mut command = folder.command(&format!("{line} --log-format json"));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert!(events.any(|event| event["phase"] == phase), "{line} never showed {phase}");
    send("TERM", &child);
    let end = events.find(|event| event["event"] == "end");
    assert_eq!(child.wait().unwrap().code(), Some(75));
    end.unwrap()["message"].to_string()
}

/// A solution that takes billions of steps, unless `k` is 0.
fn stiff(block: &str) -> String {
    format!(
        "functions {{
           vector f(real t, vector y, real k) {{ return -k * (y - cos(t)); }}
           real slow(real k) {{ return ode_rk45_tol(f, [0]', 0, {{10.0}}, 1e-6, 1e-6, 2000000000, 1e9 * k)[1, 1]; }}
         }}
         {block}"
    )
}

#[test]
fn an_evaluation_that_does_not_end_is_stopped_in_any_phase() {
    let cases = [
        ("compiling", "transformed data { real c = slow(1); } parameters { real x; }", ""),
        ("starting", "parameters { real x; } model { x ~ normal(slow(exp(x)), 1); }", "--init 0"),
        (
            "warmup",
            "parameters { real x; } model { x ~ normal(9 + slow(x > 4), 1); }",
            "--kernel mh",
        ),
        (
            "warmup",
            "parameters { real x; } model { x ~ normal(9 + slow(x > 4), 1); }",
            "--kernel gibbs",
        ),
    ];
    std::thread::scope(|scope| {
        for (phase, block, options) in cases {
            scope.spawn(move || {
                let folder = Folder::new();
                folder.write("m.stan", &stiff(block));
                let line = sample_line("run", &format!("{options} --threads 1"));
                assert!(stop_in(&folder, &line, phase).contains("resume run"));
                assert_eq!(folder.manifest("run").unwrap()["status"], "stopped", "{phase}");
                folder.exits(75, "resume run --max-time 0");
            });
        }
    });
}

#[test]
fn a_run_stopped_while_compiling_replaces_none_and_resumes_to_the_same_draws() {
    let folder = Folder::new();
    let whole = folder.sample("whole", "--init 0.5 --draws 20");
    folder.write(
        "slow.stan",
        &stiff("transformed data { real c = slow(1); } parameters { real x; }"),
    );
    let before = folder.files();
    let stderr =
        folder.exits(75, "sample slow.stan --output whole --overwrite --max-time 0").stderr;
    assert!(stderr.contains("nothing was written") && folder.files() == before, "{stderr}");

    // A model that compiles for just long enough would make this a timed test.
    let manifest = mcmc_store::Manifest::read(&folder.path("whole")).unwrap();
    let inputs = mcmc_store::RunDirectory::open(&folder.path("whole")).unwrap().inputs().clone();
    let run =
        mcmc_store::RunDirectory::create(&folder.path("run"), 1, manifest.settings, inputs, false);
    assert!(run.unwrap().postpone().unwrap());
    assert!(folder.exits(0, "summary run").stdout.contains("Doubtful"));
    folder.exits(0, &sample_line("run", "--init 0.5 --draws 20 --resume"));
    assert_eq!(folder.draws("run"), whole);
}
