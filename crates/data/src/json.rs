//! Stan's JSON data format.
//!
//! A general JSON parser will not do: Python writes bare `NaN` and `Infinity`, and a tree of
//! values would cost more than sampling a small model. Numbers go straight into one flat vector.

use std::sync::Arc;

use super::{Content, Data, DataError, Flaw, MAX_DEPTH, decimal};
use crate::hints::abridged;

/// A file that holds one object.
pub(super) fn object(text: &str, origin: &str) -> Result<Data, DataError> {
    Reader::whole(text, origin, Reader::variables)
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
    Reader::whole(text, origin, Reader::content)
}

struct Reader<'a> {
    text: &'a str,
    origin: Arc<str>,
    at: usize,
    depth: usize,
    /// The variable being read, for messages.
    variable: Option<String>,
}

/// A rectangular array under construction.
#[derive(Default)]
struct Array {
    /// The size at each depth, known once the first array at that depth has closed.
    sizes: Vec<Option<usize>>,
    /// Where the reader is, counted from 1.
    position: Vec<usize>,
    values: Vec<f64>,
    tuples: Vec<Vec<Content>>,
    flaw: Option<Flaw>,
}

impl Array {
    #[cold]
    fn spoil(&mut self, expected: &str, found: &str) {
        if self.flaw.is_none() {
            let position = self.position.clone();
            self.flaw = Some(Flaw { position, expected: expected.into(), found: found.into() });
        }
    }

    #[inline]
    fn push_number(&mut self, number: f64) {
        if self.position.len() < self.sizes.len() {
            self.spoil("an array like those before it", "a number");
        } else if !self.tuples.is_empty() {
            self.spoil("a tuple like those before it", "a number");
        }
        self.values.push(number);
    }

    fn push_tuple(&mut self, slots: Vec<Content>) {
        if self.position.len() < self.sizes.len() || !self.values.is_empty() {
            self.spoil("a value like those before it", "an object");
        }
        self.tuples.push(slots);
    }

    fn open(&mut self) {
        if self.position.len() == self.sizes.len() {
            if !self.values.is_empty() || !self.tuples.is_empty() {
                self.spoil("a single value like those before it", "an array");
            }
            self.sizes.push(None);
        }
        self.position.push(0);
    }

    fn close(&mut self) {
        let length = self.position.pop().expect("an array is open");
        let first = *self.sizes[self.position.len()].get_or_insert(length);
        if first != length && self.flaw.is_none() {
            self.spoil(&format!("{first} values like the rows before it"), &length.to_string());
        }
    }

    fn finish(self) -> Content {
        let shape = self.sizes.into_iter().flatten().collect();
        match self.flaw {
            Some(flaw) => Content::Flawed(flaw),
            None if self.tuples.is_empty() => Content::Numbers { shape, values: self.values },
            None => Content::Tuples { shape, items: self.tuples },
        }
    }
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
        if !self.eat(b'{') {
            return Err(self.unexpected("a JSON object such as {\"N\": 3}"));
        }
        let mut data = Data::new();
        let mut more = !self.eat(b'}');
        while more {
            let name = self.key()?;
            self.variable = Some(name.clone());
            let content = self.content()?;
            data.add(name, &self.origin, content);
            more = self.continues(b'}')?;
            self.variable = None;
        }
        Ok(data)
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
                self.at += 1;
                self.depth += 1;
                if opening == b'[' { self.rows(array) } else { self.tuple(array) }?;
                self.depth -= 1;
            }
            Some(b'"') => match self.string()? {
                text if text == "NA" => array.spoil("a number", "a missing value (\"NA\")"),
                text => match text.parse::<f64>() {
                    Ok(number) if !number.is_finite() => array.push_number(number),
                    _ => array.spoil("a number", &format!("the text {:?}", abridged(&text))),
                },
            },
            _ => {
                let word = self.word();
                match (word.parse(), word) {
                    (Ok(number), _) => array.push_number(number),
                    (_, "true") => array.push_number(1.0),
                    (_, "false") => array.push_number(0.0),
                    (_, "null" | "NA") => {
                        array.spoil("a number", &format!("a missing value ({word})"));
                    }
                    _ => return Err(self.unexpected("a number or an array")),
                }
                self.at += word.len();
            }
        }
        Ok(())
    }

    fn rows(&mut self, array: &mut Array) -> Result<(), DataError> {
        let depth = array.position.len();
        array.open();
        let mut more = !self.eat(b']');
        while more {
            array.position[depth] += 1;
            self.element(array)?;
            more = self.continues(b']')?;
        }
        array.close();
        Ok(())
    }

    /// An object whose keys are the slot numbers, in any order.
    fn tuple(&mut self, array: &mut Array) -> Result<(), DataError> {
        let mut slots = Vec::new();
        let mut more = !self.eat(b'}');
        while more {
            slots.push((self.key()?.parse::<usize>().ok(), self.content()?));
            more = self.continues(b'}')?;
        }
        slots.sort_by_key(|&(slot, _)| slot);
        if !slots.iter().zip(1..).all(|((slot, _), wanted)| *slot == Some(wanted)) {
            let expected = "numbers, or a tuple with the keys \"1\", \"2\" and so on";
            array.spoil(expected, "an object with other keys");
        }
        array.push_tuple(slots.into_iter().map(|(_, content)| content).collect());
        Ok(())
    }

    fn key(&mut self) -> Result<String, DataError> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a name in double quotes"));
        }
        let key = self.string()?;
        if self.eat(b':') { Ok(key) } else { Err(self.unexpected("`:`")) }
    }

    fn string(&mut self) -> Result<String, DataError> {
        let mut strings = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let Some(Ok(string)) = strings.next() else {
            return Err(self.error("this string is not closed, or has a bad escape".into()));
        };
        self.at += strings.byte_offset();
        Ok(string)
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
