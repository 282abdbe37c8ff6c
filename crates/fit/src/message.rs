//! What the user should hear on the way, read from `tracing` events.

use std::fmt::{Debug, Write};

use mcmc_compile::SourceError;
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme};
use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Metadata, Subscriber, span};

/// What a [`Message`] is, from the most pressing to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageKind {
    /// A reason for doubt.
    Warning,
    /// A remark on the model or its data.
    Note,
    /// The output of a model's `print`.
    Print,
    /// A step of the engine.
    Trace,
}

impl MessageKind {
    fn of(event: &Metadata<'_>) -> Option<Self> {
        match (event.target(), *event.level()) {
            ("stan::print", _) => Some(Self::Print),
            (_, Level::WARN | Level::ERROR) => Some(Self::Warning),
            ("data" | "model", _) => Some(Self::Note),
            (_, Level::TRACE) => None,
            _ => Some(Self::Trace),
        }
    }
}

/// Something to tell the user.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// What it is.
    pub kind: MessageKind,
    /// A stable name for programs, such as `unused_data`.
    pub code: String,
    /// It in plain text, with the lines of the model if it concerns some.
    pub text: String,
    /// That place in the model.
    #[serde(skip)]
    pub place: Option<SourceError>,
}

impl Visit for Message {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let written = match field.name() {
            "message" => write!(self.text, "{value:?}"),
            "code" => return self.code = format!("{value:?}").replace('"', ""),
            name => write!(self.text, " {name}={value:?}"),
        };
        written.ok();
    }

    fn record_error(&mut self, field: &Field, value: &(dyn std::error::Error + 'static)) {
        match value.downcast_ref::<SourceError>() {
            Some(place) => {
                self.text = draw(place, GraphicalTheme::none());
                self.place = Some(place.clone());
            }
            None => self.record_debug(field, &format_args!("{value}")),
        }
    }
}

/// A `tracing` subscriber that passes messages to a function.
pub struct Listener<F> {
    /// The least pressing kind that is passed on.
    pub down_to: MessageKind,
    /// Called on the thread that has something to say.
    pub tell: F,
}

impl<F: Fn(Message) + 'static> Subscriber for Listener<F> {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && MessageKind::of(metadata).is_some_and(|kind| kind <= self.down_to)
    }

    fn event(&self, event: &Event<'_>) {
        let Some(kind) = MessageKind::of(event.metadata()) else { return };
        let mut message = Message { kind, code: "model".into(), text: String::new(), place: None };
        event.record(&mut message);
        (self.tell)(message);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}

/// A mistake or a note, with the lines of its source.
pub fn draw(diagnostic: &dyn Diagnostic, mut theme: GraphicalTheme) -> String {
    let mut text = String::new();
    theme.characters.error = "error:".into();
    theme.characters.advice = "note:".into();
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    handler.render_report(&mut text, diagnostic).expect("a string takes any text");
    text.trim().to_owned()
}
