use std::sync::{Arc, Mutex};

use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Fault, LaneTarget, Variable};
use mcmc_stan::{Data, Model, Program};
use miette::Diagnostic;
use proptest::test_runner::{Config, RngSeed};
use tracing::{Event, Metadata, Subscriber, field, span};

/// A point for each lane, on both sides of the small integers that tests branch at.
pub const POINTS: [f64; LANES] = [-2.5, -1.25, -0.5, 0.25, 0.75, 1.5, 2.25, 3.5];

/// A statement that changes nothing, but puts a block that can read `x` on the slow path.
pub const INTERPRETED: &str = "{ vector[x > 0] unused; }";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn describe(error: impl Diagnostic) -> String {
    error.help().map_or_else(|| error.to_string(), |help| format!("{error} [{help}]"))
}

pub fn try_compile(text: &str) -> Result<Model, String> {
    let program = Program::parse(text, "m.stan").map_err(describe)?;
    Model::compile(&program, &Data::new(), 1).map_err(describe)
}

#[track_caller]
pub fn compile(text: &str) -> Model {
    try_compile(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Checks that the model is refused, with `cause` in the message or its advice.
#[track_caller]
pub fn assert_refused(text: &str, cause: &str) {
    let shown = &text[..text.floor_char_boundary(300)];
    let error = try_compile(text).err().unwrap_or_else(|| panic!("accepted: {shown}"));
    assert!(error.contains(cause), "{shown}\ngave: {error}\nwanted: {cause}");
}

/// The log density and its derivative at each of `points`, for a model of one coordinate.
pub fn density(model: &Model, points: [f64; LANES]) -> Result<(Lanes, Lanes), Fault> {
    let mut slope = [Lanes::ZERO];
    let mut evaluator = model.evaluator(SimdLevel::detect());
    Ok((evaluator.gradient(&[Lanes(points)], Mask::ALL, &mut slope)?, slope[0]))
}

/// What is stored with a draw at each of [`POINTS`].
pub fn outputs(model: &Model) -> Result<Vec<Lanes>, Fault> {
    let mut out = vec![Lanes::ZERO; model.variables().iter().map(Variable::len).sum()];
    let (position, mut streams) =
        (vec![Lanes(POINTS); model.dim()], Stream::group(1, 0, Purpose::Output));
    model.evaluator(SimdLevel::detect()).outputs(&position, Mask::ALL, &mut streams, &mut out)?;
    Ok(out)
}

pub fn is_close(found: f64, expected: f64) -> bool {
    found == expected
        || (found - expected).abs() <= 1e-11 * (1.0 + expected.abs()) && expected.is_finite()
}

/// Checks the log density and its derivative against `expected`, which gives both.
#[track_caller]
pub fn assert_density(text: &str, expected: impl Fn(f64) -> (f64, f64)) {
    let (values, slopes) = density(&compile(text), POINTS).unwrap();
    for (lane, x) in POINTS.into_iter().enumerate() {
        let (found, (value, slope)) = ((values[lane], slopes[lane]), expected(x));
        let agrees = match value {
            f64::NEG_INFINITY => !found.0.is_finite(),
            _ => is_close(found.0, value) && is_close(found.1, slope),
        };
        assert!(agrees, "{text}\nat {x}: {found:?}, not {:?}", (value, slope));
    }
}

/// A model of one parameter `x`.
pub fn model_of_x(functions: &str, body: &str) -> String {
    format!("functions {{ {functions} }} parameters {{ real x; }} model {{ {body} }}")
}

/// The lines that `job` prints.
pub fn printed(job: impl FnOnce()) -> Vec<String> {
    let lines = Arc::default();
    tracing::subscriber::with_default(Printer(Arc::clone(&lines)), job);
    std::mem::take(&mut lines.lock().unwrap())
}

/// What these statements print as `transformed data`, with a space between lines.
#[track_caller]
pub fn run(functions: &str, statements: &str) -> String {
    let text = format!("functions {{ {functions} }} transformed data {{ {statements} }}");
    printed(|| drop(compile(&text))).join(" ")
}

struct Printer(Arc<Mutex<Vec<String>>>);

impl Subscriber for Printer {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target() == "stan::print"
    }

    fn event(&self, event: &Event) {
        event.record(&mut |_: &field::Field, line: &dyn std::fmt::Debug| {
            self.0.lock().unwrap().push(format!("{line:?}"));
        });
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
