//! The density and the tails, averaged over a uniform start and a uniform non-decision time.
//!
//! All are integrals of the density, which is positive, so a far tail keeps its digits. Each
//! integrand is divided by about its greatest value, so that it does not underflow.

use std::sync::{Arc, LazyLock, OnceLock};

use mcmc_graph::Expr;

use super::process::Process;
use crate::library::branch;
use crate::quadrature::{Controls, Integral, Rule};

/// The tolerance bounds the error of a rule of half the degree. The result has over ten digits.
const OVER_TIME: Controls =
    Controls { rule: Rule::GaussKronrod, relative: 1e-7, absolute: 0.0, halvings: 40 };
/// Looser, so that the inner integral's error is not taken for roughness.
const OVER_START: Controls = Controls { relative: 1e-6, ..OVER_TIME };

/// So far from the peak in the logarithm of the time, the density is zero and its formula overflows.
const BEYOND: f64 = 100.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Density,
    Below,
    Above,
}

/// The logarithm of a `form` at `y`, given the parameters in Stan's order.
pub fn averaged(form: Form, y: Expr, parameters: [Expr; 7]) -> Expr {
    let [separation, delay, start, drift, deviation, start_range, delay_range] = parameters;
    let (process, time) = (Process::new([separation, start, drift, deviation]), y - delay);
    if start_range.is(0.0) {
        return over_time(form, process, time, delay_range);
    }
    static INTEGRALS: [[OnceLock<Arc<Integral>>; 2]; 3] =
        [const { [const { OnceLock::new() }; 2] }; 3];
    let delay_varies = !delay_range.is(0.0);
    let integral = INTEGRALS[form as usize][usize::from(delay_varies)].get_or_init(|| {
        Integral::of(OVER_START, |s, [a, start, drift, deviation, range, time, delays, shift]| {
            let process = Process::new([a, start + range * (s - 0.5), drift, deviation]);
            let delays = if delay_varies { delays } else { Expr::ZERO };
            (over_time(form, process, time, delays) - shift).exp()
        })
    });
    let [low, high] = [-0.5, 0.5].map(|end| {
        over_time(form, Process { start: start + end * start_range, ..process }, time, delay_range)
    });
    let shift = low.max(high).shift();
    let inputs = [process.parameters(), [start_range, time, delay_range, shift]].concat();
    integral.between([Expr::ZERO, Expr::ONE], &inputs).log() + shift
}

/// The density in the logarithm of the time's ratio to a `centre`, but for a factor of `centre`.
static TAIL: LazyLock<Arc<Integral>> = LazyLock::new(|| {
    Integral::of(OVER_TIME, |x, [a, start, drift, deviation, centre, shift]| {
        let density = Process::new([a, start, drift, deviation]).log_density(centre * x.exp());
        x.abs().lt(BEYOND).select((density + x - shift).exp(), 0.0)
    })
});

/// The density at a share of a `span` before a `time`, with a weight that is linear in the share.
static WINDOW: LazyLock<Arc<Integral>> = LazyLock::new(|| {
    Integral::of(OVER_TIME, |s, [a, start, drift, deviation, time, span, shift, level, slope]| {
        let density = Process::new([a, start, drift, deviation]).log_density(time - span * s);
        (density - shift).exp() * (level + slope * s)
    })
});

/// For one start, and a further delay that is uniform from 0 to `range`.
fn over_time(form: Form, process: Process, time: Expr, range: Expr) -> Expr {
    if form == Form::Density && range.is(0.0) {
        return process.log_density(time);
    }
    // The delays that leave time for a decision, and their share of all.
    let fits = if range.is(0.0) { Expr::ONE } else { range.lt(time) };
    let (span, share) = (fits.select(range, time), branch(fits, || Expr::ONE, || time / range));
    let centre = match form {
        Form::Density => process.mode().min(time).max(time - span),
        Form::Below => process.mode().min(time),
        Form::Above => process.mode().max(time - span),
    };
    let (centre, shift) = (centre.shift(), process.log_density(centre).shift());
    let window = |level: f64, slope: Expr| {
        let inputs =
            [&process.parameters()[..], &[time, span, shift, level.into(), slope]].concat();
        WINDOW.between([Expr::ZERO, Expr::ONE], &inputs)
    };
    let tail = |limits: [Expr; 2]| {
        centre * TAIL.between(limits, &[&process.parameters()[..], &[centre, shift]].concat())
    };
    let partly =
        |level, slope| if range.is(0.0) { Expr::ZERO } else { span * window(level, slope) };
    let total = match form {
        Form::Density => share * window(1.0, Expr::ZERO),
        Form::Below => {
            let surely = || tail([Expr::NEG_INFINITY, ((time - span) / centre).log()]);
            branch(fits, surely, || Expr::ZERO) + partly(0.0, share)
        }
        Form::Above => tail([(time / centre).log(), Expr::INFINITY]) + partly(1.0, -share),
    };
    total.log() + shift
}
