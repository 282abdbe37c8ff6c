//! The real branches of Lambert's W, the inverse of w eʷ (Corless et al. 1996).

use std::f64::consts::E;

use libm::{fma, log, log1p};

use super::horner;

/// What rounding dropped from `E`.
const E_TAIL: f64 = 1.4456468917292502e-16;

/// The principal branch, for x ≥ -1/e.
pub fn lambert_w0(x: f64) -> f64 {
    if x.abs() < 1e-17 || x == f64::INFINITY {
        x
    } else if x < -0.25 {
        near_branch_point(x, 1.0)
    } else {
        let rough = log1p(x);
        refine(x, rough * (1.0 - log1p(rough) / (2.0 + rough)))
    }
}

/// The lower branch, for -1/e ≤ x ≤ 0.
pub fn lambert_wm1(x: f64) -> f64 {
    if x == 0.0 {
        f64::NEG_INFINITY
    } else if x < -0.25 {
        near_branch_point(x, -1.0)
    } else {
        refine(x, log(-x) - log(-log(-x)))
    }
}

fn near_branch_point(x: f64, sign: f64) -> f64 {
    if x == -1.0 / E {
        return -1.0;
    }
    let p = sign * (2.0 * (fma(E, x, 1.0) + E_TAIL * x)).sqrt();
    let w = horner(p, &[-1.0, 1.0, -1.0 / 3.0, 11.0 / 72.0, -43.0 / 540.0, 769.0 / 17280.0]);
    if p.abs() < 5e-3 { w } else { refine(x, w) }
}

/// Newton's method on w + log(w / x) = 0.
fn refine(x: f64, start: f64) -> f64 {
    (0..5).fold(start, |w, _| w - w * (w - log(x / w)) / (1.0 + w))
}
