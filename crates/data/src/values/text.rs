//! Values from memory as a file that reads back alike.

use std::fmt::Write;

use serde_json::json;

use super::{Item, Values, from_one};
use crate::dump::object::last_index_fastest;

impl Values {
    /// JSON has no factors and no tables, and cannot tell the label `"NA"` from a missing value.
    fn suits_json(&self) -> bool {
        let is_numeric = |item: &Item| matches!(item, Item::Numbers { .. });
        self.table.is_none() && self.items.values().all(|item| is_numeric(item))
    }

    /// How the name of a file with their [text](Self::text) ends.
    pub fn extension(&self) -> &'static str {
        if self.suits_json() { "json" } else { "R" }
    }

    /// Stan's JSON if they are only numbers, and otherwise an R dump.
    pub fn text(&self) -> String {
        if self.suits_json() { self.json() } else { self.dump() }
    }

    /// One JSON object, in which a factor is its codes.
    pub fn json(&self) -> String {
        let mut text = String::from("{");
        join(&mut text, ",\n", &self.items, |text, (name, item)| {
            text.extend([&json!(name).to_string(), ": "]);
            match &**item {
                Item::Numbers { shape, bits, has_gaps } => nest(text, shape, bits, *has_gaps),
                Item::Labels(labels) => *text += &json!(labels).to_string(),
                Item::Factor { codes, .. } => {
                    *text += &json!(Vec::from_iter(codes.iter().map(from_one))).to_string();
                }
            }
        });
        text + "}"
    }

    fn dump(&self) -> String {
        let mut text = String::from("structure(list(");
        join(&mut text, ",\n", &self.items, |text, (name, item)| {
            text.extend([&json!(name).to_string(), " = "]);
            item.dump(text);
        });
        text.push(')');
        if let Some(names) = &self.table {
            text += ",\nclass = \"data.frame\", row.names = ";
            let rows = self.count() / self.items.len().max(1);
            match names.is_empty() {
                true => text += &format!("c(NA, -{rows}L)"),
                false => texts(&mut text, names.iter().map(Some)),
            }
        }
        text + ")\n"
    }
}

impl Item {
    fn dump(&self, text: &mut String) {
        match self {
            Self::Numbers { shape, bits, has_gaps } => {
                let values = Vec::from_iter(bits.iter().copied().map(f64::from_bits));
                match shape[..] {
                    [] => r_number(text, values[0], *has_gaps),
                    [_] => numbers(text, values, *has_gaps),
                    _ => {
                        let reversed = Vec::from_iter(shape.iter().copied().rev());
                        *text += "structure(";
                        numbers(text, last_index_fastest(values, &reversed), *has_gaps);
                        *text += ", dim = ";
                        numbers(text, shape.iter().map(|&size| size as f64), false);
                        text.push(')');
                    }
                }
            }
            Self::Labels(labels) => texts(text, labels.iter().map(Option::as_ref)),
            Self::Factor { levels, codes } => {
                *text += "structure(as.integer(";
                numbers(text, codes.iter().map(from_one), true);
                *text += "), class = \"factor\", levels = ";
                texts(text, levels.iter().map(Some));
                text.push(')');
            }
        }
    }
}

fn join<T>(
    text: &mut String,
    separator: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut String, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        text.extend((index > 0).then_some(separator));
        write(text, item);
    }
}

fn nest(text: &mut String, shape: &[usize], bits: &[u64], has_gaps: bool) {
    let Some((&rows, inner)) = shape.split_first() else {
        let written = match f64::from_bits(bits[0]) {
            value if value.is_finite() => write!(text, "{value:?}"),
            value if value.is_nan() && has_gaps => write!(text, "null"),
            // Stan's JSON has what is not finite in quotes.
            value => write!(text, "\"{value:?}\""),
        };
        return written.expect("a string takes any text");
    };
    let width = bits.len() / rows.max(1);
    text.push('[');
    join(text, ",", 0..rows, |text, row| {
        nest(text, inner, &bits[row * width..][..width], has_gaps)
    });
    text.push(']');
}

fn r_number(text: &mut String, value: f64, has_gaps: bool) {
    match value {
        f64::INFINITY => *text += "Inf",
        f64::NEG_INFINITY => *text += "-Inf",
        _ if value.is_nan() && has_gaps => *text += "NA",
        _ => write!(text, "{value:?}").expect("a string takes any text"),
    }
}

fn numbers(text: &mut String, values: impl IntoIterator<Item = f64>, has_gaps: bool) {
    *text += "c(";
    join(text, ",", values, |text, value| r_number(text, value, has_gaps));
    text.push(')');
}

fn texts<'a>(text: &mut String, labels: impl Iterator<Item = Option<&'a String>>) {
    *text += "c(";
    join(text, ",", labels, |text, label| match label {
        Some(label) => *text += &json!(label).to_string(),
        None => *text += "NA",
    });
    text.push(')');
}
