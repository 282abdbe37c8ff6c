//! Parsers of option values.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

/// A whole number from 0, also as `1e5`, `100_000` or `100000.0`.
pub fn count(text: &str) -> Result<u64, String> {
    let text = text.replace('_', "");
    let exact = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
    let written_as_real = || text.parse().ok().filter(exact).map(|number| number as u64);
    text.parse().ok().or_else(written_as_real).ok_or("expected a whole number from 0 up".into())
}

/// A whole number from 1.
pub fn positive_count(text: &str) -> Result<u64, String> {
    count(text).ok().filter(|&count| count > 0).ok_or("expected a whole number from 1 up".into())
}

/// A finite number above 0.
pub fn positive(text: &str) -> Result<f64, String> {
    let is_positive = |number: &f64| *number > 0.0 && number.is_finite();
    text.parse().ok().filter(is_positive).ok_or("expected a number above 0".into())
}

/// Seconds, or a time with a unit such as `90m`, or `H:MM:SS` as batch schedulers write it.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let with_unit = |(unit, size): (&str, f64)| Some(number(text.strip_suffix(unit)?)? * size);
    let seconds = match text.split(':').map(number).collect::<Vec<_>>()[..] {
        [Some(hours), Some(minutes), Some(seconds)] => {
            Some(3600.0 * hours + 60.0 * minutes + seconds)
        }
        _ => [("", 1.0), ("s", 1.0), ("m", 60.0), ("h", 3600.0)].into_iter().find_map(with_unit),
    };
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .ok_or("expected seconds, such as 0.5 or 3600, or a time such as 90m, 2h or 1:30:00".into())
}

/// Splits lists of names at the commas that are not within an index, as in `Sigma[1,2]`.
pub fn names(lists: &[String]) -> Vec<String> {
    let mut in_index = false;
    let mut is_separator = |character| {
        in_index = character == '[' || in_index && character != ']';
        character == ',' && !in_index
    };
    let joined = lists.join(",");
    let names = joined.split(&mut is_separator).map(str::trim).filter(|name| !name.is_empty());
    names.map(String::from).collect()
}

/// A list with a name in it. An empty one is usually a shell variable that was never set.
pub fn some_names(text: &str) -> Result<String, String> {
    let list = [text.to_owned()];
    if names(&list).is_empty() { Err("expected at least one name".into()) } else { Ok(text.into()) }
}

/// The masses of intervals in lists such as `50,95`. Each may also be written `95%` or `0.95`.
pub fn masses(lists: &[String]) -> Result<Vec<f64>, String> {
    let mass = |text: &String| {
        let number: f64 = text.trim_end_matches('%').trim().parse().ok()?;
        let mass = if text.ends_with('%') || number > 1.0 { number / 100.0 } else { number };
        (mass > 0.0 && mass < 1.0).then_some(mass)
    };
    let all: Option<_> = names(lists).iter().map(mass).collect();
    all.ok_or("expected percentages between 0 and 100, such as 95 or 50,89".into())
}

/// A list of [`masses`].
pub fn some_masses(text: &str) -> Result<String, String> {
    masses(&[text.into()]).map(|_| text.into())
}

pub(crate) fn text(text: &str) -> Result<String, String> {
    Ok(text.into())
}

pub(crate) fn flag(text: &str) -> Result<bool, String> {
    one_of(&[("true", true), ("false", false), ("1", true), ("0", false)])(text)
}

pub(crate) fn parsed<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

/// A parser of one of these names, in any letter case.
pub(crate) fn one_of<T: Copy>(all: &'static [(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let found = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names = || all.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        found.map(|(_, value)| *value).ok_or_else(|| format!("expected one of {}", names()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_read_as_people_write_them() {
        for text in ["100000", "1e5", "100_000", "100000.0"] {
            assert_eq!(count(text), Ok(100_000));
        }
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        assert!(["-1", "2.5", "1e30", "nan", ""].iter().all(|text| count(text).is_err()));
    }

    #[test]
    fn times_may_have_a_unit_or_be_written_as_on_a_clock() {
        for text in ["5400", "5400s", "90m", "1.5h", "1:30:00"] {
            assert_eq!(seconds(text), Ok(Duration::from_secs(5400)));
        }
        // Two fields are minutes and seconds to Slurm, and hours and minutes to many people.
        assert!(
            ["1:30", "-1", "1:-5:00", "inf", "m", ""].iter().all(|text| seconds(text).is_err())
        );
    }

    #[test]
    fn an_interval_is_a_percentage_or_a_probability() {
        assert_eq!(masses(&["50, 95%".into(), "0.89".into()]), Ok(vec![0.5, 0.95, 0.89]));
        assert!(["0", "1", "100", "-5", "0,95", "wide"].iter().all(|x| some_masses(x).is_err()));
    }

    #[test]
    fn names_keep_the_commas_of_their_indices() {
        let lists = ["mu, Sigma[1,2],".to_owned(), "tau".to_owned()];
        assert_eq!(names(&lists), ["mu", "Sigma[1,2]", "tau"]);
    }
}
