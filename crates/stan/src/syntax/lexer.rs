//! Splits a model into tokens, with those of included files spliced in.

use std::io;
use std::sync::Arc;

use logos::{Lexer, Logos};
use mcmc_compile::source::{MAX_SOURCE_BYTES, Problem, SourceMap};
use mcmc_model::span::Span;

use super::OldSyntax;

const MAX_INCLUDES: usize = 1000;
const MAX_INCLUDE_DEPTH: usize = 50;

/// Gives the text of the file that an `#include` names.
pub(crate) type Loader<'a> = dyn FnMut(&str) -> io::Result<String> + 'a;

/// Keywords are names, because several of today's are variables in older models.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{a0}\u{feff}]+")]
#[logos(subpattern digits = "[0-9]+(_[0-9]+)*")]
#[logos(subpattern exponent = "[eE][+-]?(?&digits)")]
pub(crate) enum Kind {
    #[regex("[a-zA-Z][a-zA-Z0-9_]*")]
    Name,
    #[regex("(?&digits)")]
    Int,
    /// Also the `.1` that selects from a tuple.
    #[regex(r"((?&digits)\.(?&digits)?|\.(?&digits))(?&exponent)?")]
    #[regex("(?&digits)(?&exponent)")]
    Real,
    #[regex(r#""[^"\r\n]*""#)]
    Text,
    #[regex(r"[(){}\[\],;:?~'^%\\|]|[-+*/<>=!]=?|\.[*/]=?|\.\^|%/%|&&|\|\|")]
    Symbol,
    #[token("//", rest_of_line)]
    #[token("/*", rest_of_comment)]
    Comment,
    /// `#include`, or a comment in the old style.
    #[token("#", rest_of_line)]
    Hash,
    End,
}

fn rest_of_line(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len()));
}

fn rest_of_comment(lexer: &mut Lexer<Kind>) -> bool {
    lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some()
}

/// The tokens of a model, the last of which is `End`. Each file that is read joins `sources`.
pub(crate) fn tokenize(
    name: &str,
    text: &str,
    loader: &mut Loader,
    sources: &mut SourceMap,
    old_syntax: &mut OldSyntax,
) -> Result<Vec<(Kind, Span)>, Problem> {
    let mut splicer =
        Splicer { loader, sources, old_syntax, tokens: Vec::new(), open: Vec::new(), includes: 0 };
    splicer.file(name, text)?;
    let end = splicer.tokens.last().map_or(Span::default(), |&(_, span)| span);
    splicer.tokens.push((Kind::End, end));
    Ok(splicer.tokens)
}

struct Splicer<'a, 'b> {
    loader: &'a mut Loader<'b>,
    sources: &'a mut SourceMap,
    old_syntax: &'a mut OldSyntax,
    tokens: Vec<(Kind, Span)>,
    /// The files that are being read, outermost first.
    open: Vec<String>,
    includes: usize,
}

impl Splicer<'_, '_> {
    fn file(&mut self, name: &str, text: &str) -> Result<(), Problem> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if self.sources.end() as usize + text.len() > MAX_SOURCE_BYTES {
            let start = self.sources.add(name, Arc::from(""));
            let message = format!("the model is over the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
            return Err(Problem::new(Span { start, end: start }, message));
        }
        let start = self.sources.add(name, Arc::from(text));
        self.open.push(name.to_owned());
        for (kind, bytes) in Kind::lexer(text).spanned() {
            let span = Span { start: start + bytes.start as u32, end: start + bytes.end as u32 };
            match kind {
                Ok(Kind::Comment) => {}
                Ok(Kind::Hash) => match included_name(&text[bytes]) {
                    Some(name) => self.include(name, span)?,
                    None => self.old_syntax.record(span, "`#` comments"),
                },
                Ok(kind) => self.tokens.push((kind, span)),
                Err(()) => return Err(unreadable(&text[bytes.start..], span)),
            }
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, name: &str, span: Span) -> Result<(), Problem> {
        self.includes += 1;
        if self.open.iter().any(|open| open == name) {
            return Err(Problem::new(span, format!("`{name}` includes itself")));
        }
        if self.includes > MAX_INCLUDES || self.open.len() > MAX_INCLUDE_DEPTH {
            let message = format!(
                "the model is over the limit of {MAX_INCLUDES} includes, nested {MAX_INCLUDE_DEPTH} deep"
            );
            return Err(Problem::new(span, message));
        }
        let text = (self.loader)(name)
            .map_err(|error| Problem::new(span, format!("cannot include `{name}`: {error}")))?;
        self.file(name, &text)
    }
}

/// The file in `#include file`, `#include "file"` or `#include <file>`.
fn included_name(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("#include").filter(|rest| rest.starts_with([' ', '\t', '"', '<']));
    let rest = rest?.trim_start();
    match rest.strip_prefix(['"', '<', '\'']) {
        Some(quoted) => quoted.split(['"', '>', '\'']).next(),
        None => rest.split_whitespace().next(),
    }
}

fn unreadable(rest: &str, span: Span) -> Problem {
    if rest.starts_with("/*") {
        return Problem::new(span, "this comment has no closing `*/`");
    }
    match rest.chars().next().unwrap_or_default() {
        '"' => Problem::new(span, "this string has no closing `\"` on its line"),
        '\0' | char::REPLACEMENT_CHARACTER => Problem::new(span, "this is not UTF-8 text")
            .with_help("save the model with the UTF-8 encoding"),
        '.' => Problem::new(span, "unexpected `.`").with_help("a name cannot contain a dot"),
        c if c.is_ascii_graphic() => Problem::new(span, format!("unexpected `{c}`")),
        c => Problem::new(span, format!("unexpected character U+{:04X}", u32::from(c)))
            .with_help("outside comments and strings, a model is plain ASCII"),
    }
}
