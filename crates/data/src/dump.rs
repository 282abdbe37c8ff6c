//! The text that R's `dump`, `dput` and `stan_rdump` write. Nothing in it is run.

use std::sync::Arc;

use logos::Logos;

use super::entry::position;
use super::{Content, Data, DataError, Flaw, MAX_DEPTH};
use crate::hints::abridged;

/// The most numbers that `a:b` and `numeric(n)` may stand for in one file.
const MAX_IMPLIED: usize = 50_000_000;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n;]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?")]
    Number,
    #[regex(r"([a-zA-Z[^\x00-\x7f]]|\.[a-zA-Z_.])[a-zA-Z0-9_.[^\x00-\x7f]]*")]
    Word,
    #[regex(r#""([^"\\]|\\.)*"|'([^'\\]|\\.)*'|`[^`]*`"#)]
    Quoted,
    #[regex("<-|[-+=(),:]")]
    Symbol,
}

/// An R object, whose first index runs fastest.
#[derive(Default)]
struct Object<'a> {
    numbers: Vec<f64>,
    /// `None` for a bare number.
    shape: Option<Vec<usize>>,
    /// The offset of the first element that is no number, and what it is.
    flaw: Option<(usize, String)>,
    /// The named members of a list or a data frame.
    members: Vec<(&'a str, Object<'a>)>,
}

impl Object<'_> {
    fn number(number: f64) -> Self {
        Object { numbers: vec![number], ..Object::default() }
    }

    fn vector(numbers: Vec<f64>) -> Self {
        Object { shape: Some(vec![numbers.len()]), numbers, ..Object::default() }
    }

    fn flawed(found: String) -> Self {
        Object { flaw: Some((0, found)), ..Object::number(f64::NAN) }
    }

    fn into_content(self) -> Content {
        let shape = self.shape.unwrap_or_default();
        if let Some((offset, found)) = self.flaw {
            let mut position = position(&Vec::from_iter(shape.into_iter().rev()), offset);
            position.reverse();
            return Content::Flawed(Flaw { position, expected: "a number".into(), found });
        }
        Content::Numbers { values: last_index_fastest(self.numbers, &shape), shape }
    }
}

fn last_index_fastest(numbers: Vec<f64>, shape: &[usize]) -> Vec<f64> {
    if shape.len() < 2 || numbers.is_empty() {
        return numbers;
    }
    let (mut offsets, mut stride) = (vec![0], 1);
    for &size in shape {
        offsets =
            offsets.iter().flat_map(|base| (0..size).map(move |i| base + i * stride)).collect();
        stride *= size;
    }
    offsets.into_iter().map(|offset| numbers[offset]).collect()
}

/// Whether the text starts as a dump does: with an assignment or a list.
pub(super) fn is_dump(text: &str) -> bool {
    let reader = Reader::new(text, "");
    matches!((reader.text_of(0), reader.text_of(1)), (_, "<-") | ("list" | "structure", "("))
        || reader.text_of(1) == "=" && reader.text_of(0) != "sep"
}

pub(super) fn read(text: &str, origin: &str) -> Result<Data, DataError> {
    let (mut reader, mut data) = (Reader::new(text, origin), Data::new());
    while !reader.text_of(0).is_empty() {
        reader.variable = reader.label(&["<-", "="]);
        if reader.variable.is_none() && !matches!(reader.text_of(0), "list" | "structure") {
            return Err(reader.unexpected("an assignment such as `N <- 3`"));
        }
        let mut object = reader.value()?;
        for (name, member) in std::mem::take(&mut object.members) {
            data.add(name.to_owned(), &reader.origin, member.into_content());
        }
        if let Some(name) = reader.variable {
            data.add(name.to_owned(), &reader.origin, object.into_content());
        }
    }
    Ok(data)
}

struct Reader<'a> {
    lexer: logos::Lexer<'a, Token>,
    /// The next two tokens with their text and offset. At the end the text is empty.
    ahead: [(Option<Token>, &'a str, usize); 2],
    origin: Arc<str>,
    variable: Option<&'a str>,
    depth: usize,
    implied: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: &str) -> Self {
        let (lexer, ahead, origin) = (Token::lexer(text), [(None, "", 0); 2], origin.into());
        let mut reader = Reader { lexer, ahead, origin, variable: None, depth: 0, implied: 0 };
        reader.advance();
        reader.advance();
        reader
    }

    fn text_of(&self, token: usize) -> &'a str {
        self.ahead[token].1
    }

    fn advance(&mut self) -> &'a str {
        let next = match self.lexer.next() {
            Some(token) => (token.ok(), self.lexer.slice(), self.lexer.span().start),
            None => (None, "", self.lexer.source().len()),
        };
        let taken = self.text_of(0);
        self.ahead = [self.ahead[1], next];
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        (self.text_of(0) == text).then(|| self.advance()).is_some()
    }

    /// A name with one of `signs` after it.
    fn label(&mut self, signs: &[&str]) -> Option<&'a str> {
        let is_name = matches!(self.ahead[0].0, Some(Token::Word | Token::Quoted));
        (is_name && signs.contains(&self.text_of(1))).then(|| {
            let name = self.advance();
            self.advance();
            name.trim_matches(['"', '\'', '`'])
        })
    }

    fn value(&mut self) -> Result<Object<'a>, DataError> {
        match self.ahead[0].0 {
            Some(Token::Quoted) => {
                let text = abridged(self.advance().trim_matches(['"', '\'', '`']));
                Ok(Object::flawed(format!("the text {text:?}")))
            }
            Some(Token::Word) if self.text_of(1) == "(" => self.call(),
            Some(Token::Word) if self.text_of(0) == "NULL" => {
                self.advance();
                Ok(Object::vector(Vec::new()))
            }
            Some(Token::Word) if self.text_of(0) == "NA" || self.text_of(0).starts_with("NA_") => {
                self.advance();
                Ok(Object::flawed("a missing value (NA)".into()))
            }
            _ => {
                let first = self.number()?;
                if !self.eat(":") {
                    return Ok(Object::number(first));
                }
                let distance = self.number()? - first;
                let count = self.imply(distance.abs().floor() + 1.0)?;
                Ok(Object::vector(
                    (0..count).map(|i| first + (i as f64).copysign(distance)).collect(),
                ))
            }
        }
    }

    fn number(&mut self) -> Result<f64, DataError> {
        let negative = !self.eat("+") && self.eat("-");
        let magnitude = match self.text_of(0) {
            "TRUE" | "T" => Ok(1.0),
            "FALSE" | "F" => Ok(0.0),
            text => text.trim_end_matches('L').parse::<f64>(),
        };
        let magnitude = magnitude.map_err(|_| self.unexpected("a number or `c(...)`"))?;
        self.advance();
        Ok(if negative { -magnitude } else { magnitude })
    }

    fn imply(&mut self, count: f64) -> Result<usize, DataError> {
        if !(0.0..=(MAX_IMPLIED - self.implied) as f64).contains(&count) {
            return Err(
                self.error(format!("ranges may stand for 0 to {MAX_IMPLIED} numbers in all"))
            );
        }
        self.implied += count as usize;
        Ok(count as usize)
    }

    fn call(&mut self) -> Result<Object<'a>, DataError> {
        let function = self.advance();
        if function == "c" {
            let mut all = Object::default();
            self.arguments(|_, part| {
                let flaw = part.flaw.map(|(offset, found)| (all.numbers.len() + offset, found));
                all.flaw = all.flaw.take().or(flaw);
                all.numbers.extend(part.numbers);
            })?;
            return Ok(Object { flaw: all.flaw, ..Object::vector(all.numbers) });
        }
        let mut arguments = Vec::new();
        self.arguments(|name, value| arguments.push((name, value)))?;
        Ok(match (function, &arguments[..]) {
            ("integer" | "double" | "numeric" | "logical", []) => Object::vector(Vec::new()),
            ("integer" | "double" | "numeric" | "logical", [(_, size)])
                if size.numbers.len() == 1 =>
            {
                Object::vector(vec![0.0; self.imply(size.numbers[0])?])
            }
            ("structure", [_, ..]) => self.structure(arguments)?,
            ("list", _) => {
                let members =
                    arguments.into_iter().filter_map(|(name, value)| Some((name?, value)));
                Object { members: members.collect(), ..Object::flawed("a list".into()) }
            }
            _ => Object::flawed(format!(
                "a call of `{}`; R code is not run, so `dump` its result",
                abridged(function)
            )),
        })
    }

    fn arguments(
        &mut self,
        mut take: impl FnMut(Option<&'a str>, Object<'a>),
    ) -> Result<(), DataError> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("values are nested over {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        self.advance();
        let mut more = !self.eat(")");
        while more {
            take(self.label(&["="]), self.value()?);
            more = self.eat(",");
            if !more && !self.eat(")") {
                return Err(self.unexpected("`,` or `)`"));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// An object with attributes, of which only the dimensions matter.
    fn structure(
        &self,
        mut arguments: Vec<(Option<&str>, Object<'a>)>,
    ) -> Result<Object<'a>, DataError> {
        let (label, object) = arguments.remove(0);
        let dimensions = arguments.iter().find(|(name, _)| matches!(name, Some("dim" | ".Dim")));
        let Some((_, Object { numbers: sizes, .. })) = dimensions else { return Ok(object) };
        if sizes.len() > 1 && label == Some(".Data") && self.variable.is_none() {
            let found =
                "an array in the style of BUGS, which fills rows first where R fills columns first";
            return Ok(Object::flawed(format!("{found}; give it as JSON")));
        }
        let is_size = |size: &f64| (0.0..=i32::MAX.into()).contains(size) && size.fract() == 0.0;
        let count = object.numbers.len();
        if sizes.len() <= MAX_DEPTH
            && sizes.iter().all(is_size)
            && sizes.iter().product::<f64>() == count as f64
        {
            return Ok(Object {
                shape: Some(sizes.iter().map(|&size| size as usize).collect()),
                ..object
            });
        }
        if object.flaw.is_some() {
            return Ok(object);
        }
        Err(self.error(format!(
            "{count} values do not fill the dimensions {:?}",
            &sizes[..sizes.len().min(8)]
        )))
    }

    fn unexpected(&self, expected: &str) -> DataError {
        self.error(match self.text_of(0) {
            "" => format!("expected {expected}, found the end of the text"),
            found => format!("expected {expected}, found `{}`", abridged(found).escape_debug()),
        })
    }

    fn error(&self, problem: String) -> DataError {
        DataError::syntax(
            &self.origin,
            self.lexer.source(),
            self.ahead[0].2,
            self.variable,
            &problem,
        )
    }
}
