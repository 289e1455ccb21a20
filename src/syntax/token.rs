//! The tokens of SMT-LIB text.

use logos::Logos;

/// A kind of token. Its text is the lexer's slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\f\u{feff}\u{a0}]+")]
#[logos(skip(r";[^\r\n]*", allow_greedy = true))]
pub enum Token {
    /// `(`
    #[token("(")]
    LeftParen,
    /// `)`
    #[token(")")]
    RightParen,
    /// A string literal, with its quotes.
    #[regex(r#""([^"]|"")*""#)]
    StringLiteral,
    /// A symbol between bars, with the bars.
    #[regex(r"\|[^|]*\|")]
    QuotedSymbol,
    /// A symbol, keyword or number.
    #[regex(r#"[^ \t\r\n\f\u{feff}\u{a0}()";|]+"#)]
    Atom,
}
