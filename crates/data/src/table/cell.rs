//! What one cell of a table holds.

use crate::decimal;

/// What R, pandas, Julia, databases, spreadsheets and people write for a missing value.
const MISSING: [&str; 14] = [
    "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaT", "NULL", "null", "None", "missing", ".", "-",
    "?",
];

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell {
    Empty,
    /// `NA` and its kin.
    Missing,
    Text,
    /// A number, and the decimal mark that it proves its writer to use.
    Number(f64, Option<Mark>),
    /// `1,234` or `1.234`: this value if the mark is decimal, or else a thousand times more.
    Doubtful(f64, Mark),
}

impl Cell {
    #[inline]
    pub fn read(text: &str) -> Cell {
        match decimal::leading(text) {
            Some(number) if number.length == text.len() && number.places != 3 => {
                Cell::Number(number.value, (number.places > 0).then_some(Mark::Point))
            }
            _ if text.is_empty() => Cell::Empty,
            _ => Cell::read_slowly(text),
        }
    }

    fn read_slowly(text: &str) -> Cell {
        let unsigned = text.trim_start_matches(['-', '+']);
        if let Ok(value) = text.parse() {
            return match unsigned.contains('.') {
                true if is_grouped(unsigned, '.') => Cell::Doubtful(value, Mark::Point),
                has_point => Cell::Number(value, has_point.then_some(Mark::Point)),
            };
        }
        match text {
            "TRUE" | "True" | "true" => Cell::Number(1.0, None),
            "FALSE" | "False" | "false" => Cell::Number(0.0, None),
            _ if MISSING.contains(&text) => Cell::Missing,
            _ => match text.strip_prefix(['-', '\u{2212}']) {
                Some(unsigned) => formatted(-1.0, unsigned),
                None => formatted(1.0, text.strip_prefix('+').unwrap_or(text)),
            }
            .unwrap_or(Cell::Text),
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Cell::Number(..) | Cell::Doubtful(..))
    }
}

/// A number with a decimal comma, separators of thousands or a typographic minus.
fn formatted(sign: f64, text: &str) -> Option<Cell> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == ',' || c == '.')
        || text.ends_with(',')
    {
        return None;
    }
    let read = |mark: char, separators: [char; 5]| {
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        let is_valid = match whole.chars().find(|c| separators.contains(c)) {
            Some(separator) => is_grouped(whole, separator),
            None => whole.bytes().all(|byte| byte.is_ascii_digit()),
        };
        let digits = is_valid.then(|| format!("{}.{fraction}", whole.replace(separators, "")))?;
        Some(sign * digits.parse::<f64>().ok()?)
    };
    let with_point = read('.', [',', ' ', '\u{a0}', '\u{202f}', '\'']);
    let with_comma = read(',', ['.', ' ', '\u{a0}', '\u{202f}', '\'']);
    Some(match (with_point, with_comma) {
        (Some(value), Some(same)) if value == same => Cell::Number(value, None),
        (Some(value), Some(_)) if text.contains('.') => Cell::Doubtful(value, Mark::Point),
        (Some(_), Some(value)) => Cell::Doubtful(value, Mark::Comma),
        (Some(value), None) => Cell::Number(value, Some(Mark::Point)),
        (None, value) => Cell::Number(value?, Some(Mark::Comma)),
    })
}

/// Whether `text` is a whole number with `separator` between its thousands.
fn is_grouped(text: &str, separator: char) -> bool {
    let Some((first, rest)) = text.split_once(separator) else { return false };
    let all_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && all_digits(first)
        && rest.split(separator).all(|group| group.len() == 3 && all_digits(group))
}
