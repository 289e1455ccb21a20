//! Builds terms from SMT-LIB text in which the letters `a`, `b`, ... stand for given terms.

use logos::{Lexer, Logos};

use crate::problem::Term;
use crate::syntax::token::Token;
use crate::theory::Op;

/// Instantiates `template` with `arguments`; `None` if the result is ill-sorted or an argument is
/// missing.
pub fn try_instantiate(template: &str, arguments: &[&Term]) -> Option<Term> {
    let mut lexer = Token::lexer(template);
    let first = lexer.next()?.ok()?;
    parse_term(first, &mut lexer, arguments)
}

/// Instantiates `template` with `arguments`.
///
/// # Panics
/// If the result is ill-sorted.
pub fn instantiate(template: &str, arguments: &[&Term]) -> Term {
    try_instantiate(template, arguments).unwrap_or_else(|| panic!("ill-sorted template {template}"))
}

fn parse_term(token: Token, lexer: &mut Lexer<'_, Token>, arguments: &[&Term]) -> Option<Term> {
    match (token, lexer.slice()) {
        (Token::StringLiteral, text) => Some(Term::literal(text.trim_matches('"'))),
        (Token::Atom, name) => match name.as_bytes() {
            &[letter @ b'a'..=b'z'] => arguments.get(usize::from(letter - b'a')).copied().cloned(),
            b"true" | b"false" => Some(Term::literal(name == "true")),
            _ => name.parse::<i64>().ok().map(Term::literal),
        },
        (Token::LeftParen, _) => {
            lexer.next()?.ok()?;
            let (name, mut operands) = (lexer.slice(), Vec::new());
            while let token = lexer.next()?.ok()?
                && token != Token::RightParen
            {
                operands.push(parse_term(token, lexer, arguments)?);
            }
            let op = Op::from_name(name, operands.len());
            Term::try_op(op.or_else(|| super::extensions::find_operator(name))?, operands)
        }
        _ => None,
    }
}
