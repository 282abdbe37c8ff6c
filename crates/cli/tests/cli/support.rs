use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcmc-engine");

/// The posterior of `mu` is normal, with mean 2 and variance 1/4.
pub const MODEL: &str = "
data { int N; vector[N] y; }
parameters { real mu; }
model { y ~ normal(mu, 1); }
generated quantities { real next = normal_rng(mu, 1); int above = mu > 2; }
";

/// A working directory that holds `m.stan` and `d.json`.
pub struct Folder(TempDir);

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.stan", MODEL);
        folder.write("d.json", r#"{"N": 4, "y": [0.5, 1.5, 2.5, 3.5]}"#);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// The binary with the words of `line` as arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Output {
        Self::finish(status, line, self.command(line))
    }

    /// The same under the shell's `ulimit` with the option `limit`.
    #[cfg(unix)]
    #[track_caller]
    pub fn exits_under(&self, limit: &str, status: i32, line: &str) -> Output {
        let (mut shell, script) = (Command::new("sh"), format!("ulimit {limit}; exec \"$@\""));
        shell.current_dir(self.0.path()).args(["-c", &script, "sh", BINARY]);
        shell.args(line.split_whitespace());
        Self::finish(status, line, shell)
    }

    /// Checks that a command is refused with the `complaint`, and changes no file.
    #[track_caller]
    pub fn refuses(&self, line: &str, complaint: &str) {
        let before = self.files();
        let Output { stdout, stderr } = self.exits(2, line);
        assert!(stdout.is_empty() && stderr.contains(complaint), "{line}\n{stderr}");
        assert!(self.files() == before, "{line}");
    }

    #[track_caller]
    fn finish(status: i32, line: &str, mut command: Command) -> Output {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}\n{stderr}");
        Output { stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.exits(0, line).stdout).unwrap()
    }

    /// Samples `m.stan` with seed 1 into `run`, and returns its draws.
    #[track_caller]
    pub fn sample(&self, run: &str, options: &str) -> String {
        self.exits(0, &format!("{} --no-summary", sample_line(run, options)));
        self.draws(run)
    }

    /// The run as CSV, which has every bit of it.
    #[track_caller]
    pub fn draws(&self, run: &str) -> String {
        self.exits(0, &format!("export {run}")).stdout
    }

    pub fn manifest(&self, run: &str) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.path(run).join("run.json")).ok()?).unwrap()
    }

    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_under(self.0.path())
    }
}

pub fn sample_line(run: &str, options: &str) -> String {
    format!("sample m.stan --data d.json --seed 1 --output {run} {options}")
}

/// The contents of every file, and an empty entry for every folder.
pub fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files_under(&path));
        }
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}

/// Checks a summary's mean of `mu` against the exact one, within its Monte Carlo error.
#[track_caller]
pub fn assert_posterior(summary: &Value) {
    let variables = summary["variables"].as_array().unwrap();
    let mu = variables.iter().find(|variable| variable["name"] == "mu").unwrap();
    let [mean, sd, mcse_mean, mcse_sd] =
        ["mean", "sd", "mcse_mean", "mcse_sd"].map(|key| mu[key].as_f64().unwrap());
    assert!(mcse_mean < 0.1 && (mean - 2.0).abs() < 4.0 * mcse_mean, "{mu}");
    assert!((sd - 0.5).abs() < 4.0 * mcse_sd, "{mu}");
}
