//! The text that R's `dump`, `dput` and `stan_rdump` write, and WinBUGS's lists. Nothing in it is run.

pub(crate) mod object;

use std::borrow::Cow;
use std::sync::Arc;

use logos::Logos;

use self::object::{ATTRIBUTES, Class, Object};
use crate::hints::abridged;
use crate::{Data, DataError, MAX_DEPTH, Remark};

/// The most numbers that `a:b` and `numeric(n)` may stand for in one file.
const MAX_IMPLIED: usize = 50_000_000;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n;]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[Li]?")]
    Number,
    #[regex(r"0x[0-9a-f.]+(p[+-]?[0-9]+)?")]
    Hexadecimal,
    #[regex(r"([a-zA-Z[^\x00-\x7f]]|\.[a-zA-Z_.])[a-zA-Z0-9_.[^\x00-\x7f]]*")]
    Word,
    #[regex(r#""([^"\\]|\\.)*"|'([^'\\]|\\.)*'|`[^`]*`"#)]
    Quoted,
    #[regex("<-|[-+=(),:]")]
    Symbol,
}

/// Whether the text starts as a dump does: with an assignment or a list.
pub(super) fn is_dump(text: &str) -> bool {
    let reader = Reader::new(text, "");
    matches!((reader.text_of(0), reader.text_of(1)), (_, "<-") | ("list" | "structure", "("))
        || reader.text_of(1) == "=" && reader.text_of(0) != "sep"
}

pub(super) fn read(text: &str, origin: &str) -> Result<Data, DataError> {
    let (all, remarks) = assignments(text, origin)?;
    Ok(variables(all, &origin.into(), &remarks))
}

/// The members of a lone list of lists, or WinBUGS's lists for each chain, or else the one set of
/// variables.
pub(super) fn sets(text: &str, origin: &str) -> Result<Vec<Data>, DataError> {
    let ((mut all, remarks), origin) = (assignments(text, origin)?, origin.into());
    let is_list =
        |object: &Object| matches!(object.class, Class::List) && !object.members.is_empty();
    let each = match &mut all[..] {
        [(_, lone)] if is_list(lone) && lone.members.iter().all(|(_, set)| is_list(set)) => {
            std::mem::take(&mut lone.members)
        }
        [(None, first), (None, second), ..] if first.shares_a_name_with(second) => all,
        _ => return Ok(vec![variables(all, &origin, &remarks)]),
    };
    Ok(each.into_iter().map(|set| variables(vec![set], &origin, &remarks)).collect())
}

/// What to say of an array that R and WinBUGS would fill differently. It `is_assigned` unless it is in a
/// list without a name, and `is_like_bugs` if its values are called `.Data`.
fn order_of_arrays(origin: &str, is_assigned: bool, is_like_bugs: bool) -> Option<Remark> {
    Some(match (is_assigned, is_like_bugs) {
        (false, true) => Remark::note(format!(
            "{origin}: arrays with `.Data =` are filled by rows, as in WinBUGS"
        )),
        (false, false) => Remark::note(format!(
            "{origin}: arrays without `.Data =` are filled by columns, as in R"
        )),
        (true, true) => Remark::warning(
            "array_order",
            format!(
                "{origin}: arrays are filled by columns, as in R and JAGS. If they come from \
                 WinBUGS, which fills them by rows, put them in a `list(...)` that is not \
                 assigned to a name; if not, remove `.Data =`"
            ),
        ),
        (true, false) => return None,
    })
}

type Assignment<'a> = (Option<Cow<'a, str>>, Object<'a>);

fn variables(assignments: Vec<Assignment>, origin: &Arc<str>, remarks: &[Remark]) -> Data {
    let mut data = Data { remarks: remarks.to_vec(), ..Data::new() };
    for (name, object) in assignments {
        object.add_to(&mut data, origin, name.as_deref());
    }
    data
}

fn assignments<'a>(
    text: &'a str,
    origin: &str,
) -> Result<(Vec<Assignment<'a>>, Vec<Remark>), DataError> {
    let (mut reader, mut all) = (Reader::new(text, origin), Vec::new());
    while !reader.text_of(0).is_empty() {
        reader.variable = reader.label(&["<-", "="]);
        if reader.variable.is_none() && !matches!(reader.text_of(0), "list" | "structure") {
            return Err(reader.unexpected("an assignment such as `N <- 3`"));
        }
        let object = reader.value()?;
        if reader.variable.is_none() && !matches!(object.class, Class::List | Class::Frame(_)) {
            return Err(reader.error("the value above has no name; write `X <-` before it".into()));
        }
        all.push((reader.variable.take(), object));
    }
    Ok((all, reader.remarks))
}

/// A name or a text without its quotes. R's escapes are those of JSON, bar a few rare ones.
fn unquoted(token: &str) -> Cow<'_, str> {
    match token.strip_prefix(['"', '\'', '`']) {
        Some(rest) if rest.contains('\\') => {
            serde_json::from_str(token).map_or(rest[..rest.len() - 1].into(), Cow::Owned)
        }
        Some(rest) => rest[..rest.len() - 1].into(),
        None => token.into(),
    }
}

struct Reader<'a> {
    lexer: logos::Lexer<'a, Token>,
    /// The next two tokens with their text and offset. At the end the text is empty.
    ahead: [(Option<Token>, &'a str, usize); 2],
    origin: Arc<str>,
    variable: Option<Cow<'a, str>>,
    depth: usize,
    implied: usize,
    remarks: Vec<Remark>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: &str) -> Self {
        let (lexer, ahead, origin) = (Token::lexer(text), [(None, "", 0); 2], origin.into());
        let mut reader = Reader {
            lexer,
            ahead,
            origin,
            variable: None,
            depth: 0,
            implied: 0,
            remarks: Vec::new(),
        };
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
    fn label(&mut self, signs: &[&str]) -> Option<Cow<'a, str>> {
        let is_name = matches!(self.ahead[0].0, Some(Token::Word | Token::Quoted));
        (is_name && signs.contains(&self.text_of(1))).then(|| {
            let name = self.advance();
            self.advance();
            unquoted(name)
        })
    }

    fn value(&mut self) -> Result<Object<'a>, DataError> {
        match self.ahead[0].0 {
            Some(Token::Quoted) => {
                let text = unquoted(self.advance());
                let found = format!("the text {:?}", abridged(&text));
                Ok(Object { texts: vec![(0, text)], ..Object::flawed(found) })
            }
            Some(Token::Word) if self.text_of(1) == "(" => self.call(),
            Some(Token::Word) if self.text_of(0) == "NULL" => {
                self.advance();
                Ok(Object::vector(Vec::new()))
            }
            Some(Token::Word) if self.text_of(0) == "NA" || self.text_of(0).starts_with("NA_") => {
                self.advance();
                Ok(Object { gap: Some(0), ..Object::number(f64::NAN) })
            }
            _ => {
                let first = self.number()?;
                if matches!(self.text_of(0), "+" | "-") && self.text_of(1).ends_with('i') {
                    self.advance();
                    self.advance();
                    return Ok(Object::flawed("a complex number".into()));
                }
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
        if self.ahead[0].0 == Some(Token::Hexadecimal) {
            let problem =
                "numbers in hexadecimal are not read; `dump` them with its default `control`";
            return Err(self.error(problem.into()));
        }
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
        let mut object = Object::default();
        match function {
            "c" => {
                self.arguments(|reader, _| reader.value().map(|part| object.extend(part)))?;
                object.shape = Some(vec![object.numbers.len()]);
            }
            "integer" | "double" | "numeric" | "logical" => {
                let mut size = 0.0;
                self.arguments(|reader, _| reader.number().map(|number| size = number))?;
                object = Object::vector(vec![0.0; self.imply(size)?]);
            }
            "list" => {
                object = Object { class: Class::List, ..Object::flawed("a list".into()) };
                self.arguments(|reader, name| {
                    reader.value().map(|value| object.members.push((name, value)))
                })?;
            }
            "as.integer" | "as.numeric" | "as.double" => {
                self.arguments(|reader, _| reader.value().map(|part| object.extend(part)))?;
                let is_integer = function == "as.integer";
                object.numbers.iter_mut().filter(|_| is_integer).for_each(|x| *x = x.trunc());
                object.shape = Some(vec![object.numbers.len()]);
            }
            "structure" => return self.structure(),
            _ => {
                self.arguments(|reader, _| reader.pass_over())?;
                let function = abridged(function);
                let found =
                    format!("a call of `{function}`; R code is not run, so `dump` its result");
                object = Object::flawed(found);
            }
        }
        Ok(object)
    }

    /// Calls `read` at the value of each argument, with its name.
    fn arguments(
        &mut self,
        mut read: impl FnMut(&mut Self, Option<Cow<'a, str>>) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("values are nested over {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        self.advance();
        let mut more = !self.eat(")");
        while more {
            let name = self.label(&["="]);
            read(self, name)?;
            more = self.eat(",");
            if !more && !self.eat(")") {
                return Err(self.unexpected("`,` or `)`"));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Moves past an argument that may be anything, such as a formula or `<pointer: 0x5f>`.
    fn pass_over(&mut self) -> Result<(), DataError> {
        let mut depth = 0_usize;
        loop {
            match self.text_of(0) {
                "," | ")" if depth == 0 => return Ok(()),
                "" => return Err(self.unexpected("`)`")),
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            self.advance();
        }
    }

    /// An object with attributes.
    fn structure(&mut self) -> Result<Object<'a>, DataError> {
        let (mut object, mut is_like_bugs) = (None::<Object>, false);
        self.arguments(|reader, name| {
            match (&mut object, name.as_deref()) {
                (None, name) => {
                    is_like_bugs = name == Some(".Data");
                    object = Some(reader.value()?);
                }
                (Some(object), Some(name)) if ATTRIBUTES.contains(&name) => {
                    object.set(name, reader.value()?).map_err(|problem| reader.error(problem))?;
                }
                _ => reader.pass_over()?,
            }
            Ok(())
        })?;
        let mut object = object.ok_or_else(|| self.error("`structure` needs a value".into()))?;
        // R never writes `.Data =`. WinBUGS demands it, within a list that has no name.
        if object.shape.iter().flatten().filter(|&&size| size > 1).count() > 1 {
            object.is_by_rows = is_like_bugs && self.variable.is_none();
            let remark = order_of_arrays(&self.origin, self.variable.is_some(), is_like_bugs);
            self.remarks.extend(remark.filter(|remark| !self.remarks.contains(remark)));
        }
        Ok(object)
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
            self.variable.as_deref(),
            &problem,
        )
    }
}
