//! Numbers with no more digits than their Monte Carlo error supports.

use crate::Summary;

/// What stands for an undefined value.
pub const UNDEFINED: &str = "-";

/// The power of ten of the first significant digit.
pub fn magnitude(x: f64) -> i32 {
    libm::log10(x.abs()).floor() as i32
}

/// The power of ten of the last digit worth showing of a variable's estimates: that of the MCSE's
/// first digit, or of the standard deviation's second if that is finer.
pub fn last_place(summary: &Summary) -> Option<i32> {
    let usable = |x: f64| (x > 0.0 && x.is_finite()).then(|| magnitude(x));
    let of_sd = usable(summary.sd)? - 1;
    Some(usable(summary.mcse_mean).map_or(of_sd - 1, |of_error| of_error.min(of_sd)))
}

/// `x` down to the digit for ten to the power `place`, with an exponent if that is shorter by far.
pub fn to_place(x: f64, place: i32) -> String {
    if x.is_nan() {
        return UNDEFINED.into();
    }
    if x.is_infinite() {
        return x.to_string();
    }
    let first = if x == 0.0 { place } else { magnitude(x) };
    // A double holds no more digits than this.
    let place = place.max(first - 15);
    if first.max(place) < -4 || place > 3 {
        return match usize::try_from(first - place) {
            Ok(decimals) if x != 0.0 => format!("{x:.decimals$e}"),
            _ => "0".into(),
        };
    }
    let text = match usize::try_from(-place) {
        Ok(decimals) => format!("{x:.decimals$}"),
        Err(_) => {
            let unit = libm::exp10(place.into());
            format!("{:.0}", (x / unit).round() * unit)
        }
    };
    let is_zero = !text.contains(|c| ('1'..='9').contains(&c));
    if is_zero { text.trim_start_matches('-').into() } else { text }
}

/// `x` to some significant digits.
pub fn significant(x: f64, digits: i32) -> String {
    // Rounding may carry into a new first digit.
    let x = rounded(x, digits);
    to_place(x, if x == 0.0 || !x.is_finite() { 0 } else { magnitude(x) + 1 - digits })
}

fn rounded(x: f64, digits: i32) -> f64 {
    format!("{x:.*e}", digits as usize - 1).parse().unwrap_or(x)
}

/// `x` to at most six significant digits, for a value that has no error.
pub fn plain(x: f64) -> String {
    match rounded(x, 6) {
        x if x.is_nan() => UNDEFINED.into(),
        x if x == 0.0 || (1e-4..1e9).contains(&x.abs()) => x.to_string(),
        x => format!("{x:e}"),
    }
}

/// R-hat rounded up, so that a miss never reads as a pass.
pub fn rhat(rhat: f64) -> String {
    if rhat < 100.0 { to_place((rhat * 1e3).ceil() / 1e3, -3) } else { significant(rhat, 2) }
}

/// ESS rounded down, for the same reason.
pub fn ess(ess: f64) -> String {
    to_place(ess.floor(), 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_end_at_their_place() {
        let cases = [
            (4.4149, -2, "4.41"),
            (-0.004, -2, "0.00"),
            (25_876.0, 2, "25900"),
            (-3.0, 1, "0"),
            (1.234_56e-12, -14, "1.23e-12"),
            (3e-16, -14, "0"),
            (1.000_000_123, -8, "1.00000012"),
            (6.022e23, 21, "6.02e23"),
            (f64::NEG_INFINITY, 0, "-inf"),
            (f64::NAN, 0, "-"),
        ];
        for (x, place, expected) in cases {
            assert_eq!(to_place(x, place), expected);
        }
        assert_eq!(significant(0.099_999, 3), "0.100");
        assert_eq!([rhat(1.0101), ess(399.9), plain(0.999_999_999_9)], ["1.011", "399", "1"]);
    }
}
