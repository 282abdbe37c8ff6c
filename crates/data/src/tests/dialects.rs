//! Random tables, written in random dialects and read back.

use proptest::prelude::*;
use proptest::sample::select;

use super::seeded;
use crate::Data;
use crate::table::{Options, Table};

const LABELS: [&str; 10] = [
    "a",
    "New York",
    "O'Hare",
    "b,c",
    "say \"hi\" now",
    "Zürich",
    "x;y",
    "# 1",
    "two\nlines",
    "2020-01-31",
];

#[derive(Clone, Debug)]
enum Value {
    Number(f64),
    Label(&'static str),
    Missing,
}

/// Columns of equal length, of which one at least is numbers.
fn columns() -> impl Strategy<Value = Vec<Vec<Value>>> {
    let number = || {
        let short = (-30_000..30_000, select(&[1.0, 10.0, 100.0, 1000.0][..]));
        prop_oneof![3 => short.prop_map(|(x, by)| f64::from(x) / by), 1 => -1e3..1e3]
            .prop_map(Value::Number)
    };
    (1..8_usize).prop_flat_map(move |rows| {
        let of = |cell: BoxedStrategy<Value>| prop::collection::vec(cell, rows);
        let label = select(&LABELS[..]).prop_map(Value::Label);
        let other = prop_oneof![
            of(number().boxed()),
            of((1..9).prop_map(|x| Value::Number(f64::from(x))).boxed()),
            of(prop_oneof![number(), Just(Value::Missing)].boxed()),
            of(label.boxed()),
            of(Just(Value::Missing).boxed()),
        ];
        (of(number().boxed()), prop::collection::vec(other, 0..4), any::<usize>()).prop_map(
            |(numbers, mut columns, place)| {
                columns.insert(place % (columns.len() + 1), numbers);
                columns
            },
        )
    })
}

prop_compose! {
    fn dialect()(
        (delimiter, mark) in select(&[(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", "."), (" ", "."), (" ", ",")][..]),
        quotes_text: bool,
        escapes: bool,
        missing in select(&["", "NA"][..]),
        row_names in select(&[RowNames::None, RowNames::WithCorner, RowNames::Bare][..]),
        title in select(&["", "", "Plots\n", "# saved on 2024-01-31, \"by hand\n", "\u{feff}"][..]),
        line_end in select(&["\n", "\r\n"][..]),
    ) -> Dialect {
        let escape = if escapes && quotes_text { "\\\"" } else { "\"\"" };
        Dialect { delimiter, mark, quotes_text, escape, missing, row_names, title, line_end }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum RowNames {
    None,
    WithCorner,
    Bare,
}

#[derive(Debug)]
struct Dialect {
    delimiter: &'static str,
    mark: &'static str,
    quotes_text: bool,
    escape: &'static str,
    missing: &'static str,
    row_names: RowNames,
    title: &'static str,
    line_end: &'static str,
}

impl Dialect {
    fn text(&self, text: &str) -> String {
        let is_bare =
            !self.quotes_text && !text.contains(self.delimiter) && !text.contains(['"', '\n']);
        if is_bare { text.into() } else { format!("\"{}\"", text.replace('"', self.escape)) }
    }

    fn write(&self, columns: &[Vec<Value>]) -> String {
        let corner = (self.row_names == RowNames::WithCorner).then(|| self.text(""));
        let names = (0..columns.len()).map(|column| self.text(&format!("v{column}")));
        let mut lines = vec![corner.into_iter().chain(names).collect::<Vec<_>>()];
        for row in 0..columns[0].len() {
            let name =
                (self.row_names != RowNames::None).then(|| self.text(&(3 * row + 2).to_string()));
            let cells = columns.iter().map(|column| match column[row] {
                Value::Number(number) => number.to_string().replace('.', self.mark),
                Value::Label(label) => self.text(label),
                Value::Missing => self.missing.into(),
            });
            lines.push(name.into_iter().chain(cells).collect());
        }
        let lines = lines.iter().map(|cells| cells.join(self.delimiter) + self.line_end);
        self.title.to_owned() + &lines.collect::<String>()
    }

    /// Whether this refusal tells of a true ambiguity.
    fn excuses(&self, text: &str, error: &str) -> bool {
        let has_bare_names = self.row_names == RowNames::Bare && !self.quotes_text;
        error.contains("may be a comment") && text.contains("\n# 1") && text.contains("two\nlines")
            || error.contains("which may mean") && (self.mark == "," || self.delimiter == ";")
            || error.contains("one cell more than the header")
                && (has_bare_names || self.mark == "," && !self.quotes_text)
    }
}

/// Checks that each column has its values, or is refused for one that is missing.
fn compare(
    data: &Data,
    columns: &[Vec<Value>],
    excuses: impl Fn(&str) -> bool,
) -> Result<(), String> {
    for (column, name) in columns.iter().zip((0..).map(|column| format!("v{column}"))) {
        let has_gap = column.iter().any(|value| matches!(value, Value::Missing));
        let found: Result<Vec<Value>, _> =
            data.entry(&name).and_then(|entry| match entry.content.labels() {
                Some(labels) => {
                    let known = |&code: &usize| {
                        LABELS.into_iter().find(|&label| label == labels.levels()[code])
                    };
                    Ok(labels
                        .codes
                        .iter()
                        .map(|code| known(code).map_or(Value::Missing, Value::Label))
                        .collect())
                }
                None => {
                    Ok(entry.reals(&[column.len()])?.iter().copied().map(Value::Number).collect())
                }
            });
        match found.map_err(|error| error.to_string()) {
            Ok(found) if format!("{found:?}") == format!("{column:?}") => {}
            Err(error) if has_gap && (error.contains("missing") || error.contains("empty")) => {}
            Err(error) if excuses(&error) => {}
            other => return Err(format!("{name}: {other:?}")),
        }
    }
    Ok(())
}

/// The same columns as JSON rows, JSON columns and an R data frame.
fn frames(columns: &[Vec<Value>]) -> [String; 3] {
    let cell = |value: &Value, missing: &str| match value {
        Value::Number(number) => number.to_string(),
        Value::Label(label) => format!("{label:?}"),
        Value::Missing => missing.into(),
    };
    let list = |count: usize, item: &dyn Fn(usize) -> String| {
        (0..count).map(item).collect::<Vec<_>>().join(",")
    };
    let (rows, width) = (columns[0].len(), columns.len());
    let record = |row| {
        format!(
            "{{{}}}",
            list(width, &|at| format!("\"v{at}\":{}", cell(&columns[at][row], "null")))
        )
    };
    let keyed = |at: usize| {
        format!(
            "\"v{at}\":{{{}}}",
            list(rows, &|row| format!("\"{}\":{}", rows - row, cell(&columns[at][row], "null")))
        )
    };
    let vector =
        |at: usize| format!("v{at} = c({})", list(rows, &|row| cell(&columns[at][row], "NA")));
    [
        format!("[{}]", list(rows, &record)),
        format!("{{{}}}", list(width, &keyed)),
        format!(
            "structure(list({}), class = \"data.frame\", row.names = c(NA, -{rows}L))",
            list(width, &vector)
        ),
    ]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_table_is_read_back_or_is_truly_ambiguous(columns in columns(), dialect in dialect()) {
        let text = dialect.write(&columns);
        let outcome = match Data::parse(&text, "d.csv") {
            Ok(data) => compare(&data, &columns, |error| dialect.excuses(&text, error)),
            Err(error) if dialect.excuses(&text, &error.to_string()) => Ok(()),
            Err(error) => Err(error.to_string()),
        };
        prop_assert_eq!(outcome, Ok(()), "\n{}", text);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_frame_is_read_back_from_json_and_r(columns in columns()) {
        for text in frames(&columns) {
            prop_assert_eq!(compare(&Data::parse(&text, "d").unwrap(), &columns, |_| false), Ok(()), "{}", text);
        }
    }

    #[test]
    fn threads_change_nothing(columns in columns(), dialect in dialect()) {
        let text = dialect.write(&columns);
        let read = |is_parallel| {
            let table = Table::parse(&text, "d.csv", Options { is_parallel, ..Options::default() });
            format!("{:?}", table.map(|table| (table.lines.clone(), table.remarks.clone(), table.into_series())))
        };
        prop_assert_eq!(read(true), read(false));
    }
}
