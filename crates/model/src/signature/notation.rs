//! Reads the notation that the parent module describes.

use super::{Outcome, Parameter, Pattern, Signature};
use crate::types::Type;

/// The signatures in `text`, or `None` if it is malformed.
pub fn parse(text: &'static str) -> Option<Vec<Signature>> {
    text.split(';').map(str::trim).filter(|text| !text.is_empty()).map(signature).collect()
}

fn signature(text: &'static str) -> Option<Signature> {
    let (arguments, result) = text.split_once("->")?;
    let mut reader = Reader(arguments);
    let parameters = reader.list(|reader| {
        let data_only = reader.eat("data ");
        Some(Parameter { data_only, pattern: reader.choice()? })
    })?;
    reader.finish()?;

    let mut reader = Reader(result);
    let result = if reader.eat("each ") {
        Outcome::Each(reader.choice()?.instantiate(&Vec::new())?)
    } else if reader.eat("draws ") {
        Outcome::Draws(reader.choice()?.instantiate(&Vec::new())?)
    } else {
        let pattern = reader.choice()?;
        let variables = arguments.chars().filter(char::is_ascii_uppercase);
        pattern.instantiate(&variables.map(|name| (name, Type::Real)).collect())?;
        Outcome::Plain(pattern)
    };
    reader.finish()?;
    Some(Signature { text: arguments.trim_end(), parameters, result, is_lifted: false })
}

/// The text that is left to read.
struct Reader(&'static str);

impl Reader {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.trim_start().strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn finish(self) -> Option<()> {
        self.0.trim().is_empty().then_some(())
    }

    fn list<T>(&mut self, item: impl Fn(&mut Reader) -> Option<T>) -> Option<Vec<T>> {
        self.eat("(").then_some(())?;
        let mut items = Vec::new();
        while !self.eat(")") {
            (items.is_empty() || self.eat(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn choice(&mut self) -> Option<Pattern> {
        let first = self.array()?;
        if !self.eat("|") {
            return Some(first);
        }
        Some(Pattern::OneOf(vec![first, self.choice()?]))
    }

    fn array(&mut self) -> Option<Pattern> {
        let mut pattern = self.element()?;
        while self.eat("[") {
            pattern = array_of(pattern);
            while self.eat(",") {
                pattern = array_of(pattern);
            }
            self.eat("]").then_some(())?;
        }
        Some(pattern)
    }

    fn element(&mut self) -> Option<Pattern> {
        let text = self.0.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphabetic() && c != '_').unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        self.0 = rest;
        Some(match word {
            "ints" => Reader("int|int[]").choice()?,
            "reals" => Reader("real|vector|real[]|row_vector").choice()?,
            "vectors" => Reader("vector|row_vector|vector[]|row_vector[]").choice()?,
            "integers" => Pattern::Integers,
            "numbers" => Pattern::Numbers,
            "complexes" => Pattern::Complexes,
            "any" => Pattern::Any,
            "tuple" => Pattern::Tuple(self.list(Reader::choice)?),
            _ => match word.as_bytes() {
                &[letter @ b'A'..=b'Z'] => {
                    let limit = if self.eat(":") { self.choice()? } else { Pattern::Any };
                    Pattern::Variable(char::from(letter), Box::new(limit))
                }
                _ => Pattern::Exact(Type::from_keyword(word)?),
            },
        })
    }
}

fn array_of(element: Pattern) -> Pattern {
    Pattern::Array(Box::new(element))
}
