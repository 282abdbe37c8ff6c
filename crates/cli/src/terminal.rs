//! Keeps text from models, data and file names from acting on the terminal.

use std::borrow::Cow;
use std::io::{self, Write};

/// Control characters, and those that reverse the direction of what follows.
fn is_active(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn is_inert(text: &str) -> bool {
    !text.contains(is_active)
}

/// Spells such characters as JSON does, so JSON keeps its meaning.
pub fn escape(text: &str) -> Cow<'_, str> {
    if is_inert(text) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match is_active(character) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            false => escaped.push(character),
        }
    }
    escaped.into()
}

/// Escapes all that is written through it.
pub struct Escaping<W>(pub W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(escape(&String::from_utf8_lossy(bytes)).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
