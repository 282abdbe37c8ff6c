//! All printing: results to standard output, everything else to standard error.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use mcmc_fit::{Error, Listener, Message, MessageKind, Notice, Result, Warning, draw};
use miette::{Diagnostic, GraphicalTheme};
use serde::Serialize;
use serde_json::{Value, json};

use crate::terminal::{escape, is_inert};

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Logging")]
#[group(id = "logging")]
pub struct Options {
    /// Print only warnings and errors to standard error
    #[arg(long, short, global = true)]
    quiet: bool,

    /// Also print the engine's steps
    #[arg(long, short, global = true, conflicts_with = "quiet")]
    verbose: bool,

    /// The form of standard error; `json` is one object a line
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

static OPTIONS: OnceLock<Options> = OnceLock::new();

/// The progress bar, which makes way for each line.
pub static BAR: OnceLock<ProgressBar> = OnceLock::new();

pub fn start(options: Options) {
    OPTIONS.get_or_init(|| options);
    let down_to = match options {
        Options { quiet: true, .. } => MessageKind::Warning,
        Options { verbose: true, .. } => MessageKind::Trace,
        _ => MessageKind::Print,
    };
    tracing::subscriber::set_global_default(Listener { down_to, tell })
        .expect("this is the only subscriber");
}

fn options() -> Options {
    OPTIONS.get().copied().unwrap_or_default()
}

/// Whether progress is shown as a bar, and not in lines.
pub fn is_live() -> bool {
    let Options { quiet, log_format, .. } = options();
    !quiet && log_format == Format::Text && io::stderr().is_terminal()
}

pub fn is_json() -> bool {
    options().log_format == Format::Json
}

/// Prints a result. A reader that has gone, such as `head`, is no error.
pub fn output(text: impl Display) -> Result {
    let text = format!("{}\n", escape(text.to_string().trim_end()));
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn output_json(value: &impl Serialize) -> Result {
    output(serde_json::to_string_pretty(value).map_err(Error::failed)?)
}

/// Ends the process with what the parser of arguments has to say, which may quote them.
pub fn usage(error: &clap::Error, arguments: &[OsString]) -> ! {
    if arguments.iter().all(|argument| is_inert(&argument.to_string_lossy())) {
        error.exit();
    }
    write!(io::stderr(), "{}", escape(&error.render().to_string())).ok();
    std::process::exit(error.exit_code())
}

/// Reports on the work. Machines also get the entries of the object `details`.
pub fn info(event: &str, message: impl Display, details: Value) {
    if !options().quiet {
        let message = message.to_string();
        line("info", event, &message, &escape(&message), details);
    }
}

pub fn warning(code: &str, message: &str) {
    line(
        "warning",
        "warning",
        message,
        &format!("warning: {}", escape(message)),
        json!({"code": code}),
    );
}

/// Something that happened without casting doubt on the result.
pub fn remark(code: &str, message: &str) {
    info("note", format!("note: {message}"), json!({"code": code}));
}

pub fn warnings(all: &[Warning]) {
    all.iter().for_each(|one| warning(&one.code, &one.message));
}

/// Prints notes, under the name of their model if there are several.
pub fn remarks(model: Option<&str>, notes: &[Warning]) {
    let prefix = model.map_or(String::new(), |name| format!("{name}: "));
    notes.iter().for_each(|note| remark(&note.code, &format!("{prefix}{note}")));
}

pub fn notice(notice: &Notice) {
    let say = if notice.is_note { remark } else { warning };
    say(&notice.code, &notice.message);
}

/// A remark on a place in a model.
fn note(note: &dyn Diagnostic) {
    if !options().quiet {
        line("info", "note", &note.to_string(), &render("note", note), Value::Null);
    }
}

pub fn error(error: &dyn Diagnostic, help: Option<String>) {
    let mut text = render("error", error);
    if let (Some(help), None) = (&help, error.help()) {
        text = format!("{text}\n  help: {}", escape(help));
    }
    line("error", "error", &error.to_string(), &text, json!({"help": help}));
}

fn render(label: &str, diagnostic: &dyn Diagnostic) -> String {
    if diagnostic.source_code().is_none() {
        let help = diagnostic.help().map(|help| format!("\n  help: {help}"));
        return escape(&format!("{label}: {diagnostic}{}", help.unwrap_or_default())).into();
    }
    // Colours are control characters too, so only a text that has none of its own gets them.
    let plain = draw(diagnostic, GraphicalTheme::none());
    match io::stderr().is_terminal() && is_inert(&plain) {
        true => draw(diagnostic, GraphicalTheme::default()),
        false => escape(&plain).into(),
    }
}

/// `text` is for people, and has been escaped.
fn line(level: &str, event: &str, message: &str, text: &str, mut details: Value) {
    let line = if is_json() {
        for (key, value) in [("level", level), ("event", event), ("message", message)] {
            details[key] = value.into();
        }
        format!("{}\n", escape(&details.to_string()))
    } else {
        format!("{text}\n")
    };
    // A log that cannot be written is no reason to end a run.
    let write = || drop(io::stderr().write_all(line.as_bytes()));
    BAR.get().map_or_else(write, |bar| bar.suspend(write));
}

fn tell(Message { kind, code, text, place, .. }: Message) {
    match (kind, place) {
        (_, Some(place)) => note(&place),
        (MessageKind::Warning, _) => warning(&code, &text),
        (MessageKind::Note, _) => info("note", format!("note: {text}"), Value::Null),
        (MessageKind::Print, _) => info("print", text, Value::Null),
        (MessageKind::Trace, _) => info("trace", text, Value::Null),
    }
}
