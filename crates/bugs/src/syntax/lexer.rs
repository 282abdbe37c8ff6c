//! Splits a model into tokens, and tells BUGS from Stan by them.

use logos::{Lexer, Logos};
use mcmc_compile::source::Problem;
use mcmc_model::span::Span;

/// Keywords are names, since `T`, `data` and `mean` also serve as variables.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{1a}\u{a0}\u{feff}]+")]
pub enum Kind {
    #[regex("[a-zA-Z][a-zA-Z0-9._]*")]
    Name,
    #[regex(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"[(){}\[\],;:~^+*/-]|[<>=!]=?|<-|\*\*|&&|\|\||%[*/]?%")]
    Symbol,
    #[token("#", rest_of_line)]
    #[token("//", rest_of_line)]
    #[token("/*", rest_of_comment)]
    // R2WinBUGS writes this before `I(,)`, so that R can read the model.
    #[token("%_%")]
    Comment,
    End,
}

fn rest_of_line(lexer: &mut Lexer<Kind>) {
    lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len()));
}

fn rest_of_comment(lexer: &mut Lexer<Kind>) -> bool {
    lexer.remainder().find("*/").map(|end| lexer.bump(end + 2)).is_some()
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

fn scan(text: &str) -> impl Iterator<Item = Result<Token<'_>, Span>> {
    let all = Kind::lexer(text).spanned().filter(|(kind, _)| *kind != Ok(Kind::Comment));
    all.map(|(kind, bytes)| {
        let span = Span { start: bytes.start as u32, end: bytes.end as u32 };
        kind.map(|kind| Token { kind, text: &text[bytes], span }).map_err(|()| span)
    })
}

/// The tokens of a model, the last of which is `End`.
pub fn tokenize(text: &str) -> Result<Vec<Token<'_>>, Problem> {
    let stray = |span: Span| {
        let rest = &text[text.floor_char_boundary(span.start as usize)..];
        let message = match rest.chars().next().unwrap_or_default() {
            '/' => "this comment has no end".into(),
            '&' | '|' => "the logical operators are `&&` and `||`".into(),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => "this dash must be a plain minus sign".into(),
            other => format!("`{}` has no meaning in BUGS", other.escape_debug()),
        };
        Problem::new(span, message)
    };
    let mut tokens = scan(text).collect::<Result<Vec<_>, _>>().map_err(stray)?;
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, text: "", span: Span { start: end, end } });
    Ok(tokens)
}

/// Whether a model is written in BUGS rather than in Stan, if its text shows.
pub fn is_bugs(text: &str) -> Option<bool> {
    let (mut before, mut last, mut seems_bugs) = ("", "", false);
    for Token { kind, text: next, .. } in scan(text).flatten() {
        match (before, last, next) {
            (_, "functions" | "parameters" | "quantities", "{")
            | ("transformed", "data", "{")
            | ("target", "+", "=") => return Some(false),
            (_, "real" | "int", _) if kind == Kind::Name && next != "in" && !seems_bugs => {
                return Some(false);
            }
            ("~", name, "(") => seems_bugs |= crate::library::distribution(name).is_some(),
            ("", "", "var") | (_, _, "<-") => seems_bugs = true,
            _ => {}
        }
        (before, last) = (last, next);
    }
    seems_bugs.then_some(true)
}
