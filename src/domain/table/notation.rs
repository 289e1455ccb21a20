//! The concrete syntax of table programs: method calls on columns, `+`, and `if`.
//!
//! ```text
//! short = if name.contains(" ") then name.left(1) + ". " + name.match(Word, -1) else name
//! ```

use std::ops::Range;

use itertools::Itertools;
use logos::Logos;

use super::language::cell::{NUMBER, PATTERN, decode_text};
use super::language::{SIGNATURE, compile_method};
use crate::guide::{ConcreteSyntax, Proposal, UntypedNode, UntypedTerm};
use crate::problem::{Function, Node, Term, ensure_stack};
use crate::syntax::SyntaxError;
use crate::theory::{Op, Sort, Value};

/// The maximum nesting depth of a program.
const MAX_DEPTH: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Token<'a> {
    #[token("if")]
    If,
    #[token("then")]
    Then,
    #[token("else")]
    Else,
    #[token("not")]
    Not,
    #[regex(r"[A-Za-z_][A-Za-z_0-9]*")]
    #[regex(r"\[[^\[\]\n]+\]", |lexer| lexer.slice().trim_matches(['[', ']']))]
    Name(&'a str),
    #[regex(r"-?[0-9]+(\.[0-9]+)?")]
    Numeral(&'a str),
    /// A string in JSON's syntax, with its quotes.
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    Text(&'a str),
    #[regex(r"[().,+=`]", |lexer| lexer.slice().chars().next())]
    Punctuation(char),
    Other,
}

/// A program as it is written.
pub struct Statement {
    /// The column that is assigned, if one is named.
    pub output_name: Option<String>,
    pub body: UntypedTerm,
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    position: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Parser<'a> {
        let tokens =
            Token::lexer(text).spanned().map(|(token, span)| (token.unwrap_or(Token::Other), span));
        Parser { text, tokens: tokens.collect(), position: 0 }
    }

    fn peek_token(&self, offset: usize) -> Option<Token<'a>> {
        self.tokens.get(self.position + offset).map(|(token, _)| *token)
    }

    fn accept_token(&mut self, token: Token<'_>) -> bool {
        let is_next = self.peek_token(0) == Some(token);
        self.position += usize::from(is_next);
        is_next
    }

    fn expect_token(&mut self, token: Token<'_>, expected: &str) -> Result<(), SyntaxError> {
        if self.accept_token(token) { Ok(()) } else { Err(self.make_error(expected)) }
    }

    fn make_error(&self, expected: &str) -> SyntaxError {
        let end = self.text.trim_end().len();
        let span = self.tokens.get(self.position).map_or(end..end + 1, |(_, span)| span.clone());
        SyntaxError::new(span, format!("expected {expected}"))
    }

    /// Whether the next token starts a line or touches a backtick, or there is none.
    fn is_at_boundary(&self) -> bool {
        let (previous, next) =
            (self.tokens.get(self.position.wrapping_sub(1)), self.tokens.get(self.position));
        previous.zip(next).is_none_or(|(previous, next)| {
            self.text[previous.1.end..next.1.start].contains('\n')
                || [previous.0, next.0].contains(&Token::Punctuation('`'))
        })
    }

    fn parse_statement(&mut self) -> Result<Statement, SyntaxError> {
        let output_name = match (self.peek_token(0), self.peek_token(1)) {
            (Some(Token::Name(name)), Some(Token::Punctuation('='))) => Some(name.to_owned()),
            _ => None,
        };
        self.position += 2 * usize::from(output_name.is_some());
        Ok(Statement { output_name, body: self.parse_expression(0)? })
    }

    fn parse_expression(&mut self, depth: usize) -> Result<UntypedTerm, SyntaxError> {
        if depth > MAX_DEPTH {
            return Err(self.make_error(&format!("at most {MAX_DEPTH} levels of nesting")));
        }
        let parse_operand = |parser: &mut Self| ensure_stack(|| parser.parse_expression(depth + 1));
        if self.accept_token(Token::Not) {
            return Ok(UntypedTerm::from_call(Op::Not.name(), [parse_operand(self)?]));
        }
        if self.accept_token(Token::If) {
            let condition = parse_operand(self)?;
            self.expect_token(Token::Then, "`then`")?;
            let then = parse_operand(self)?;
            self.expect_token(Token::Else, "`else`")?;
            return Ok(UntypedTerm::from_call(
                Op::Ite.name(),
                [condition, then, parse_operand(self)?],
            ));
        }
        let mut result = self.parse_call_chain(depth)?;
        while self.accept_token(Token::Punctuation('+')) {
            result = UntypedTerm::from_call(
                Op::StrConcat.name(),
                [result, self.parse_call_chain(depth)?],
            );
        }
        Ok(result)
    }

    fn parse_call_chain(&mut self, depth: usize) -> Result<UntypedTerm, SyntaxError> {
        let mut receiver = if self.accept_token(Token::Punctuation('(')) {
            let inner = self.parse_expression(depth + 1)?;
            self.expect_token(Token::Punctuation(')'), "`)`")?;
            inner
        } else {
            self.parse_leaf()?
        };
        while self.accept_token(Token::Punctuation('.')) {
            let Some(Token::Name(name)) = self.peek_token(0) else {
                return Err(self.make_error("the name of a method"));
            };
            self.position += 1;
            self.expect_token(Token::Punctuation('('), "`(`")?;
            let mut operands = vec![receiver];
            while !self.accept_token(Token::Punctuation(')')) {
                if operands.len() > 1 {
                    self.expect_token(Token::Punctuation(','), "`,` or `)`")?;
                }
                operands.push(self.parse_expression(depth + 1)?);
            }
            receiver = UntypedTerm::from_call(name, operands);
        }
        Ok(receiver)
    }

    fn parse_leaf(&mut self) -> Result<UntypedTerm, SyntaxError> {
        let leaf = match self.peek_token(0) {
            Some(Token::Name(name)) => Some(UntypedTerm::from_name(name)),
            Some(Token::Numeral(digits)) => Some(
                digits
                    .parse::<i64>()
                    .map_or_else(|_| UntypedTerm::from_name(digits), UntypedTerm::from_literal),
            ),
            Some(Token::Text(json)) => serde_json::from_str::<String>(json)
                .ok()
                .map(|text| UntypedTerm::from_literal(&text[..])),
            _ => None,
        };
        let leaf =
            leaf.ok_or_else(|| self.make_error("a column, a number or a text in double quotes"))?;
        self.position += 1;
        Ok(leaf)
    }
}

/// Parses `text`, which is exactly one program.
pub fn parse_program(text: &str) -> Result<Statement, SyntaxError> {
    let mut parser = Parser::new(text);
    let statement = parser.parse_statement()?;
    if parser.peek_token(0).is_some() {
        Err(parser.make_error("the end of the program"))
    } else {
        Ok(statement)
    }
}

/// Resolves the names in `untyped` and checks that it has `sort`. `find_column` gives the parameter
/// index of a column's name. An error is the offending name and the cause.
pub fn resolve_term(
    untyped: &UntypedTerm,
    sort: Sort,
    find_column: &dyn Fn(&str) -> Option<usize>,
) -> Result<Term, (String, String)> {
    let name = untyped.head().unwrap_or_default();
    let error = |cause: String| (name.to_owned(), cause);
    let build_literal = |value: Value| Term::leaf(Node::Literal(value), sort);
    let term = match (untyped.node(), untyped.operands()) {
        (UntypedNode::Literal(value @ Value::Int(_)), _) if sort == NUMBER => {
            build_literal(value.as_int().map(ToString::to_string).unwrap_or_default()[..].into())
        }
        (UntypedNode::Literal(value), _) if sort == PATTERN && value.sort() != Sort::Int => {
            build_literal(value.clone())
        }
        (UntypedNode::Literal(value @ Value::Text(_)), _) if sort == NUMBER => {
            build_literal(value.clone())
        }
        (UntypedNode::Literal(value), _) => Term::literal(value.clone()),
        (UntypedNode::Param(index), _) => Term::leaf(Node::Param(*index), Sort::String),
        (_, []) => match ((SIGNATURE.parse_constant)(name), find_column(name)) {
            (Some((value, constant_sort)), _) if constant_sort == sort => build_literal(value),
            (_, Some(index)) => Term::leaf(Node::Param(index), Sort::String),
            _ if sort == PATTERN => return Err(error(format!("unknown token class `{name}`"))),
            _ => return Err(error(format!("unknown column `{name}`"))),
        },
        (_, operands) => {
            let (op, operand_sorts) = match Op::from_name(name, operands.len()) {
                Some(op @ Op::Ite) => (op, &[Sort::Bool, sort, sort][..]),
                Some(op @ Op::StrConcat) => (op, &[Sort::String; 2][..]),
                Some(op @ Op::Not) => (op, &[Sort::Bool][..]),
                _ => (SIGNATURE
                    .find_primitive(name, operands.len())
                    .map(|primitive| (Op::Primitive(primitive), primitive.operands)))
                .ok_or_else(|| error(format!("unknown method `{name}`")))?,
            };
            if operands.len() != operand_sorts.len() {
                return Err(error(format!(
                    "`{name}` takes {} argument(s)",
                    operand_sorts.len() - 1
                )));
            }
            let resolve =
                |(operand, &sort)| ensure_stack(|| resolve_term(operand, sort, find_column));
            let operands: Vec<Term> =
                operands.iter().zip(operand_sorts).map(resolve).try_collect()?;
            let arguments = operands[1..]
                .iter()
                .map(|argument| argument.as_literal().cloned())
                .collect::<Option<Vec<_>>>();
            if let (Op::Primitive(primitive), Some(arguments)) = (op, arguments)
                && compile_method(primitive, &arguments).is_none()
            {
                return Err(error(format!("an argument of `{name}` is malformed or out of range")));
            }
            Term::op(op, operands)
        }
    };
    if term.sort() != sort {
        return Err(error(format!("expected a value of sort {sort}, not {}", term.sort())));
    }
    Ok(term)
}

/// Resolves the text-valued `body`, and locates an error in `text`, from which it was parsed.
pub fn resolve_body(
    body: &UntypedTerm,
    text: &str,
    find_column: &dyn Fn(&str) -> Option<usize>,
) -> Result<Term, SyntaxError> {
    resolve_term(body, Sort::String, find_column).map_err(|(name, cause)| {
        let occurrence =
            Parser::new(text).tokens.into_iter().rfind(|(token, _)| *token == Token::Name(&name));
        SyntaxError::new(occurrence.map_or(0..1, |(_, span)| span), cause)
    })
}

/// Whether `name` can be written as the name of a column.
pub fn is_valid_name(name: &str) -> bool {
    !name.contains(['[', ']']) && !name.contains(char::is_control)
}

/// Formats the name of a column, in brackets unless it is an identifier.
fn format_name(name: &str) -> String {
    match Token::lexer(name).next() {
        Some(Ok(Token::Name(identifier))) if identifier == name => name.into(),
        _ => format!("[{name}]"),
    }
}

/// Formats `text` as a literal.
pub fn quote_text(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Formats the program that assigns `body` to the output column, with a line for each branch.
pub fn format_program(output_name: &str, body: &Term, function: &Function) -> String {
    let format = |term| TableSyntax.format_term(term, function, &[]);
    let (mut text, mut rest, mut prefix) = (format_name(output_name) + " =", body, "\n    ");
    while let (Some(Op::Ite), [condition, then, otherwise]) = (rest.as_op(), rest.operands()) {
        text += &format!("{prefix}if {} then {}", format(condition), format(then));
        (rest, prefix) = (otherwise, "\n    else ");
    }
    format!("{text}{}{}\n", if rest == body { " " } else { prefix }, format(rest))
}

/// The concrete syntax of table programs.
#[derive(Debug)]
pub struct TableSyntax;

impl ConcreteSyntax for TableSyntax {
    fn parse_proposals(&self, text: &str) -> Vec<Proposal> {
        let (mut parser, mut proposals) = (Parser::new(text), Vec::new());
        while parser.peek_token(0).is_some() {
            let start = parser.position;
            if let Ok(Statement { output_name, body }) = parser.parse_statement()
                && parser.is_at_boundary()
                && (output_name.is_some() || body.size() > 1)
            {
                proposals.push(Proposal { function: None, body });
            }
            while parser.position == start || !parser.is_at_boundary() {
                parser.position += 1;
            }
        }
        proposals
    }

    fn format_term(&self, term: &Term, function: &Function, holes: &[String]) -> String {
        let format = |operand: &Term| ensure_stack(|| self.format_term(operand, function, holes));
        let format_enclosed = |operand: &Term, enclosed_ops: &[Op]| match operand.as_op() {
            Some(op) if enclosed_ops.contains(&op) => format!("({})", format(operand)),
            _ => format(operand),
        };
        match (term.node(), term.as_op(), term.operands()) {
            (Node::Param(index), ..) => format_name(&function.params[*index].name),
            (Node::Hole(index), ..) => holes.get(*index).map_or("?", String::as_str).into(),
            (Node::Literal(value), ..) => match (decode_text(value), value.as_int()) {
                (Some(digits), _) if term.sort() == NUMBER => digits,
                (Some(text), _) => quote_text(&text),
                (_, Some(int)) => int.to_string(),
                _ => value.to_string(),
            },
            (_, Some(Op::Ite), [condition, then, otherwise]) => {
                format!("if {} then {} else {}", format(condition), format(then), format(otherwise))
            }
            (_, Some(Op::Not), [operand]) => format!("not {}", format(operand)),
            (_, Some(Op::StrConcat), operands) => {
                operands.iter().map(|operand| format_enclosed(operand, &[Op::Ite])).join(" + ")
            }
            (_, Some(op), [receiver, arguments @ ..]) => {
                let receiver = format_enclosed(receiver, &[Op::Ite, Op::Not, Op::StrConcat]);
                format!("{receiver}.{}({})", op.name(), arguments.iter().map(format).join(", "))
            }
            _ => "?".into(),
        }
    }

    fn get_prompt_description(&self) -> &'static str {
        "one expression of method calls on the columns, with `+` to concatenate and `if C then A \
         else B`, such as `x1.match(Word, -1).upper() + \", \" + \
         x2.date(\"M/D/Y\").format_date(\"%b %Y\")`. A pattern `p` is a text or one of Word, \
         Letters, Digits, Number, Alphanumerics, Capitalized, Uppercase, Spaces and Symbol. An \
         index `i` counts from 1, or from the end if it is negative. Texts have match(p, i), \
         split(p, i), before(p, i), after(p, i), left(n), right(n), drop_left(n), drop_right(n), \
         trim(), upper(), lower(), proper(), replace(p, text), join(p, separator), pad_left(n, \
         fill), pad_right(n, fill), equals(text), contains(p), starts_with(p), ends_with(p), \
         length(), number() and date(layout). Numbers have plus(n), minus(n), times(n), \
         divided_by(n), round(step), round_down(step), round_up(step), at_least(n), text() and \
         format_number(\"#,##0.00\"). Dates have add_time(\"1d\"), round_time_down(\"15m\") and \
         format_date(strftime_format)"
    }
}
