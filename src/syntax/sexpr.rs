//! S-expressions: nom parsers over logos tokens.

use std::ops::Range;

use logos::Logos;
use nom::branch::alt;
use nom::{IResult, Parser};

use super::SyntaxError;
use super::limits::{MAX_LITERAL_BYTES, MAX_NESTING};
use super::token::Token;
use crate::problem::ensure_stack;

/// An S-expression and the bytes of the source that it covers.
#[derive(Clone, Debug)]
pub struct SExpr<'a> {
    /// The byte range in the source.
    pub span: Range<usize>,
    /// The kind and contents.
    pub kind: SExprKind<'a>,
}

/// The kinds of S-expression.
#[derive(Clone, Debug)]
pub enum SExprKind<'a> {
    /// A symbol, keyword or number.
    Atom(&'a str),
    /// A symbol between bars, without them.
    QuotedSymbol(&'a str),
    /// A string literal without its outer quotes, escapes undecoded.
    StringLiteral(&'a str),
    /// A parenthesised list.
    List(Vec<SExpr<'a>>),
}

impl<'a> SExpr<'a> {
    /// The text, if this is an unquoted atom.
    pub fn as_atom(&self) -> Option<&'a str> {
        if let SExprKind::Atom(atom) = self.kind { Some(atom) } else { None }
    }

    /// The name, if this is an atom or a quoted symbol.
    pub fn as_symbol(&self) -> Option<&'a str> {
        if let SExprKind::Atom(name) | SExprKind::QuotedSymbol(name) = self.kind {
            Some(name)
        } else {
            None
        }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[SExpr<'a>]> {
        if let SExprKind::List(items) = &self.kind { Some(items) } else { None }
    }

    /// The first item's name and the other items, if this is a list that starts with a symbol.
    pub fn as_application(&self) -> Option<(&'a str, &[SExpr<'a>])> {
        let (head, rest) = self.as_list()?.split_first()?;
        Some((head.as_symbol()?, rest))
    }

    /// Creates an error with this expression's span.
    pub fn make_error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.span.clone(), message)
    }
}

impl Drop for SExpr<'_> {
    fn drop(&mut self) {
        if let SExprKind::List(items) = &mut self.kind
            && self.span.len() > 1 << 10
        {
            ensure_stack(|| items.clear());
        }
    }
}

/// Why no further S-expression could be read.
#[derive(Clone, Debug)]
pub enum ParseError {
    /// The input ends inside an expression, so more input could complete it.
    Truncated(SyntaxError),
    /// The text is malformed or over a limit.
    Malformed(SyntaxError),
}

impl From<ParseError> for SyntaxError {
    fn from(
        (ParseError::Truncated(error) | ParseError::Malformed(error)): ParseError,
    ) -> SyntaxError {
        error
    }
}

/// Iterates over the top-level S-expressions of a text, holding the tokens of only one at a time.
pub struct SExprParser<'a> {
    lexer: logos::Lexer<'a, Token>,
    tokens: Vec<SpannedToken<'a>>,
}

#[derive(Clone, Debug)]
struct SpannedToken<'a> {
    token: Token,
    start: usize,
    text: &'a str,
}

impl<'a> SExprParser<'a> {
    /// Reads `source` from the byte `offset` on.
    pub fn new(source: &'a str, offset: usize) -> SExprParser<'a> {
        let mut lexer = Token::lexer(source);
        lexer.bump(offset);
        SExprParser { lexer, tokens: Vec::new() }
    }

    /// Lexes up to the end of the next balanced expression. At the end of the input, `self.tokens`
    /// is left empty.
    fn lex_balanced_expression(&mut self) -> Result<(), ParseError> {
        self.tokens.clear();
        let mut depth = 0;
        while let Some(token) = self.lexer.next() {
            let (span, text) = (self.lexer.span(), self.lexer.slice());
            let malformed = |message: String| {
                Err(ParseError::Malformed(SyntaxError::new(span.clone(), message)))
            };
            match token {
                Err(()) => {
                    let token_kind =
                        if text.starts_with('"') { "string literal" } else { "quoted symbol" };
                    return Err(ParseError::Truncated(SyntaxError::new(
                        span,
                        format!("this {token_kind} is never closed"),
                    )));
                }
                Ok(Token::RightParen) if depth == 0 => return malformed("unmatched `)`".into()),
                Ok(Token::LeftParen) if depth == MAX_NESTING => {
                    return malformed(format!(
                        "parentheses nest deeper than the limit of {MAX_NESTING}"
                    ));
                }
                Ok(_) if text.len() > MAX_LITERAL_BYTES => {
                    return malformed(format!(
                        "this is longer than the limit of {MAX_LITERAL_BYTES} bytes for one token"
                    ));
                }
                Ok(token) => {
                    depth = depth + usize::from(token == Token::LeftParen)
                        - usize::from(token == Token::RightParen);
                    self.tokens.push(SpannedToken { token, start: span.start, text });
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
        self.tokens.first().map_or(Ok(()), |open_paren| {
            Err(ParseError::Truncated(SyntaxError::new(
                open_paren.start..open_paren.start + 1,
                "the input ends before this `(` is closed",
            )))
        })
    }
}

impl<'a> Iterator for SExprParser<'a> {
    type Item = Result<SExpr<'a>, ParseError>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.lex_balanced_expression() {
            Ok(()) => parse_expression(&self.tokens).ok().map(|(_, parsed)| Ok(parsed)),
            Err(error) => Some(Err(error)),
        }
    }
}

type ParseResult<'t, 'a, T> = IResult<&'t [SpannedToken<'a>], T, ()>;

fn parse_expression<'t, 'a>(tokens: &'t [SpannedToken<'a>]) -> ParseResult<'t, 'a, SExpr<'a>> {
    alt((parse_atom, parse_list)).parse(tokens)
}

fn parse_atom<'t, 'a>(tokens: &'t [SpannedToken<'a>]) -> ParseResult<'t, 'a, SExpr<'a>> {
    let (&SpannedToken { token, start, text }, rest) =
        tokens.split_first().ok_or(nom::Err::Error(()))?;
    let kind = match token {
        Token::Atom => SExprKind::Atom(text),
        Token::QuotedSymbol => SExprKind::QuotedSymbol(&text[1..text.len() - 1]),
        Token::StringLiteral => SExprKind::StringLiteral(&text[1..text.len() - 1]),
        Token::LeftParen | Token::RightParen => return Err(nom::Err::Error(())),
    };
    Ok((rest, SExpr { span: start..start + text.len(), kind }))
}

fn parse_list<'t, 'a>(tokens: &'t [SpannedToken<'a>]) -> ParseResult<'t, 'a, SExpr<'a>> {
    let (mut rest, start) = expect_token(Token::LeftParen).parse(tokens)?;
    let mut items = Vec::new();
    while let Ok((after, item)) = ensure_stack(|| parse_expression(rest)) {
        items.push(item);
        rest = after;
    }
    let (rest, end) = expect_token(Token::RightParen).parse(rest)?;
    Ok((rest, SExpr { span: start..end + 1, kind: SExprKind::List(items) }))
}

fn expect_token<'t, 'a: 't>(
    expected: Token,
) -> impl Fn(&'t [SpannedToken<'a>]) -> ParseResult<'t, 'a, usize> {
    move |tokens| match tokens.split_first() {
        Some((first, rest)) if first.token == expected => Ok((rest, first.start)),
        _ => Err(nom::Err::Error(())),
    }
}
