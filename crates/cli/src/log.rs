//! All printing: results to standard output, everything else to standard error.

use std::fmt::{Debug, Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use mcmc_fit::{Error, Notice, Result, SourceError, Warning};
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber, span};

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
    tracing::subscriber::set_global_default(Events).expect("this is the only subscriber");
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
pub fn usage(error: &clap::Error) -> ! {
    if std::env::args_os().all(|argument| is_inert(&argument.to_string_lossy())) {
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

fn draw(diagnostic: &dyn Diagnostic, mut theme: GraphicalTheme) -> String {
    let mut text = String::new();
    theme.characters.error = "error:".into();
    theme.characters.advice = "note:".into();
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    handler.render_report(&mut text, diagnostic).expect("a string takes any text");
    text.trim().to_owned()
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

/// Passes on a model's `print` statements, notes on it and its data, and warnings. With `--verbose`, it
/// passes on the other events too.
struct Events;

const PRINT: &str = "stan::print";
const DATA: &str = "data";
const MODEL: &str = "model";

/// Prints the notes on places in a model that an event carries.
struct Notes;

impl Visit for Notes {
    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}

    fn record_error(&mut self, _: &Field, value: &(dyn std::error::Error + 'static)) {
        if let Some(located) = value.downcast_ref::<SourceError>() {
            note(located);
        }
    }
}

impl Subscriber for Events {
    fn enabled(&self, metadata: &Metadata) -> bool {
        let Options { quiet, verbose, .. } = options();
        let is_wanted = matches!(metadata.target(), PRINT | DATA | MODEL)
            || verbose && *metadata.level() <= Level::DEBUG;
        metadata.is_event() && (*metadata.level() <= Level::WARN || is_wanted && !quiet)
    }

    fn event(&self, event: &Event) {
        if event.metadata().target() == MODEL {
            return event.record(&mut Notes);
        }
        let (mut words, mut code) = (String::new(), None);
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let written = match field.name() {
                "message" => write!(words, "{value:?}"),
                "code" => return code = Some(format!("{value:?}").replace('"', "")),
                name => write!(words, " {name}={value:?}"),
            };
            written.ok();
        });
        match (event.metadata().target(), *event.metadata().level()) {
            (PRINT, _) => info("print", words, Value::Null),
            (DATA, Level::INFO) => info("note", format!("note: {words}"), Value::Null),
            (_, Level::WARN | Level::ERROR) => warning(code.as_deref().unwrap_or("model"), &words),
            _ => info("trace", words, Value::Null),
        }
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
