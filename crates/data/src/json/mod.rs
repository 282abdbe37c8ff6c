//! Stan's JSON data format.
//!
//! A general JSON parser will not do: Python writes bare `NaN` and `Infinity`, and a tree of
//! values would cost more than sampling a small model. Numbers go straight into one flat vector.

mod array;
mod frame;

use std::borrow::Cow;
use std::sync::Arc;

use self::array::Array;
use crate::content::Content;
use crate::hints::abridged;
use crate::{Data, DataError, MAX_DEPTH, decimal};

/// A file of data.
pub(super) fn file(text: &str, origin: &str) -> Result<Data, DataError> {
    Reader::whole(text, origin, Reader::file)
}

/// A file that holds one object or an array of them.
pub(super) fn objects(text: &str, origin: &str) -> Result<Vec<Data>, DataError> {
    Reader::whole(text, origin, |reader| {
        if !reader.eat(b'[') {
            return Ok(vec![reader.variables()?]);
        }
        let mut list = vec![reader.variables()?];
        while reader.continues(b']')? {
            list.push(reader.variables()?);
        }
        Ok(list)
    })
}

/// The value of one variable.
pub(super) fn value(text: &str, origin: &str) -> Result<Content, DataError> {
    Reader::whole(text, origin, Reader::values)
}

struct Reader<'a> {
    text: &'a str,
    origin: Arc<str>,
    at: usize,
    depth: usize,
    /// The variable being read, for messages.
    variable: Option<String>,
}

/// A value that is no array and no object.
enum Scalar<'a> {
    Number(f64),
    /// With its spelling.
    Missing(&'a str),
    Text(Cow<'a, str>),
}

impl<'a> Reader<'a> {
    fn whole<T>(
        text: &'a str,
        origin: &str,
        read: impl FnOnce(&mut Self) -> Result<T, DataError>,
    ) -> Result<T, DataError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut reader = Self { text, origin: origin.into(), at: 0, depth: 0, variable: None };
        let result = read(&mut reader)?;
        match reader.peek() {
            None => Ok(result),
            Some(_) => Err(reader.unexpected("the end of the text")),
        }
    }

    fn variables(&mut self) -> Result<Data, DataError> {
        let mut data = Data::new();
        self.members(|reader, name| {
            reader.variable = Some(name.to_string());
            let content = reader.content()?;
            data.add(name.into_owned(), &reader.origin, content);
            Ok(())
        })?;
        self.variable = None;
        Ok(data)
    }

    /// Calls `read` at each value of an object, with its key.
    fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        if !self.eat(b'{') {
            return Err(self.unexpected("a JSON object such as {\"N\": 3}"));
        }
        let mut more = !self.eat(b'}');
        while more {
            let key = self.key()?;
            read(self, key)?;
            more = self.continues(b'}')?;
        }
        Ok(())
    }

    /// Calls `read` at each value of an array.
    #[inline]
    fn items(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<(), DataError>,
    ) -> Result<(), DataError> {
        if !self.eat(b'[') {
            return Err(self.unexpected("an array"));
        }
        let mut more = !self.eat(b']');
        while more {
            read(self)?;
            more = self.continues(b']')?;
        }
        Ok(())
    }

    fn content(&mut self) -> Result<Content, DataError> {
        let mut array = Array::default();
        self.element(&mut array)?;
        Ok(array.finish())
    }

    #[inline(always)]
    fn element(&mut self, array: &mut Array) -> Result<(), DataError> {
        self.peek();
        let rest = &self.text[self.at..];
        let is_whole_word =
            |length: usize| !rest.as_bytes().get(length).is_some_and(|&byte| in_word(byte));
        let Some(number) = decimal::leading(rest).filter(|number| is_whole_word(number.length))
        else {
            return self.other_element(array);
        };
        self.at += number.length;
        array.push_number(number.value);
        Ok(())
    }

    fn other_element(&mut self, array: &mut Array) -> Result<(), DataError> {
        match self.peek() {
            Some(opening @ (b'[' | b'{')) => {
                if self.depth == MAX_DEPTH {
                    return Err(self.error(format!("values are nested over {MAX_DEPTH} deep")));
                }
                self.depth += 1;
                if opening == b'[' { self.rows(array) } else { self.tuple(array) }?;
                self.depth -= 1;
            }
            _ => match self.scalar()? {
                Scalar::Number(number) => array.push_number(number),
                Scalar::Missing(mark) => array.push_missing(mark),
                Scalar::Text(text) => {
                    array.spoil("a number", &format!("the text {:?}", abridged(&text)))
                }
            },
        }
        Ok(())
    }

    fn scalar(&mut self) -> Result<Scalar<'a>, DataError> {
        if self.peek() == Some(b'"') {
            let text = self.string()?;
            return Ok(match text.parse::<f64>() {
                _ if text == "NA" => Scalar::Missing("\"NA\""),
                Ok(number) if !number.is_finite() && !text.contains(char::is_numeric) => {
                    Scalar::Number(number)
                }
                _ => Scalar::Text(text),
            });
        }
        let word = self.word();
        let scalar = match (word.parse(), word) {
            (Ok(number), _) => Scalar::Number(number),
            (_, "true") => Scalar::Number(1.0),
            (_, "false") => Scalar::Number(0.0),
            (_, "null" | "NA") => Scalar::Missing(word),
            _ => return Err(self.unexpected("a number or an array")),
        };
        self.at += word.len();
        Ok(scalar)
    }

    fn rows(&mut self, array: &mut Array) -> Result<(), DataError> {
        let depth = array.position.len();
        array.open();
        self.items(|reader| {
            array.position[depth] += 1;
            reader.element(array)
        })?;
        array.close();
        Ok(())
    }

    /// An object whose keys are the slot numbers, in any order.
    fn tuple(&mut self, array: &mut Array) -> Result<(), DataError> {
        let mut slots = Vec::new();
        self.members(|reader, key| {
            reader.content().map(|content| slots.push((key.parse::<usize>().ok(), content)))
        })?;
        slots.sort_by_key(|&(slot, _)| slot);
        if !slots.iter().zip(1..).all(|((slot, _), wanted)| *slot == Some(wanted)) {
            let expected = "numbers, or a tuple with the keys \"1\", \"2\" and so on";
            array.spoil(expected, "an object with other keys");
        }
        array.push_tuple(slots.into_iter().map(|(_, content)| content).collect());
        Ok(())
    }

    fn key(&mut self) -> Result<Cow<'a, str>, DataError> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a name in double quotes"));
        }
        let key = self.string()?;
        if self.eat(b':') { Ok(key) } else { Err(self.unexpected("`:`")) }
    }

    fn string(&mut self) -> Result<Cow<'a, str>, DataError> {
        // Keys repeat in every row of a data frame, and hardly any has an escape.
        let rest = &self.text[self.at + 1..];
        let length =
            rest.bytes().take_while(|&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count();
        if rest[length..].starts_with('"') {
            self.at += length + 2;
            return Ok(rest[..length].into());
        }
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let Some(Ok(string)) = strings.next() else {
            return Err(self.error("this string is not closed, or has a bad escape".into()));
        };
        self.at += strings.byte_offset();
        Ok(Cow::Owned(string))
    }

    /// The number or keyword that starts here.
    fn word(&self) -> &'a str {
        let rest = &self.text[self.at..];
        &rest[..rest.bytes().take_while(|&byte| in_word(byte)).count()]
    }

    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while bytes.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        Some(bytes[self.at])
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Whether a comma follows, as opposed to `closing`.
    #[inline]
    fn continues(&mut self, closing: u8) -> Result<bool, DataError> {
        if self.eat(b',') {
            Ok(true)
        } else if self.eat(closing) {
            Ok(false)
        } else {
            Err(self.unexpected(if closing == b']' { "`,` or `]`" } else { "`,` or `}`" }))
        }
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> DataError {
        let found = match (self.word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the text".into(),
            ("", Some(other)) if other.is_ascii_graphic() => format!("`{other}`"),
            ("", Some(other)) => format!("{other:?}"),
            (word, _) => format!("`{}`", abridged(word)),
        };
        self.error(format!("expected {expected}, found {found}"))
    }

    fn error(&self, problem: String) -> DataError {
        DataError::syntax(&self.origin, self.text, self.at, self.variable.as_deref(), &problem)
    }
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-')
}
