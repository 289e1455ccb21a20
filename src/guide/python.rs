//! Parses the Python-like code that models write in place of S-expressions: a `def`, a `lambda` or
//! one expression.

use foldhash::HashMap;
use logos::Logos;

use super::{Proposal, UntypedNode, UntypedTerm};
use crate::problem::ensure_stack;
use crate::theory::Value;

/// The maximum number of lines of a function.
const MAX_LINES: usize = 200;
/// The maximum number of operands and statements parsed for one function.
const MAX_STEPS: u32 = 10 * UntypedTerm::MAX_SIZE;
/// Binary operators by increasing precedence. `not` binds between the second and the third level.
const PRECEDENCE: [&[&str]; 9] = [
    &["or", "||"],
    &["and", "&&"],
    &["==", "!=", "<", "<=", ">", ">=", "in"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "//", "%"],
];

#[derive(Clone, Copy, Logos)]
#[logos(skip r"[ \t\r]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Token {
    #[regex(r#""([^"\\]|\\.)*"|'([^'\\]|\\.)*'"#)]
    #[regex(r"[A-Za-z0-9_]+")]
    #[regex(r"==|!=|<=|>=|<<|>>|//|&&|\|\||->|[-+*/%<>=&|^~!()\[\],.:;]")]
    Any,
}

/// The indentation and the tokens of a line.
type Line<'a> = (usize, Vec<&'a str>);

/// Parses `code` if all of it is one function or one expression with a call or an index.
pub(super) fn parse_program(code: &str) -> Option<Proposal> {
    let lines = code.lines().map(|line| {
        let tokens =
            Token::lexer(line).spanned().map(|(token, span)| token.ok().map(|_| &line[span]));
        Some((line.len() - line.trim_start().len(), tokens.collect::<Option<Vec<_>>>()?))
    });
    let is_code =
        code.trim_start().starts_with(|first: char| first.is_alphabetic() || "\"'".contains(first));
    let mut lines: Vec<Line<'_>> =
        lines.take_while(|_| is_code).take(MAX_LINES + 1).collect::<Option<_>>()?;
    (lines.len() <= MAX_LINES).then_some(())?;
    lines.retain(|(_, tokens)| !tokens.is_empty());
    let mut parser = Parser::default();
    let ((_, header), rest) = lines.split_first()?;
    let (function, body) = match header[..] {
        ["def", name, "(", ref params @ ..] => {
            parser.bind_params(params.split(|token| *token == ")").next()?);
            (Some(name.into()), parser.parse_block(&Vec::from_iter(rest))?)
        }
        ["lambda", ref tokens @ ..] => {
            let (params, body) = tokens.split_at(tokens.iter().position(|token| *token == ":")?);
            parser.bind_params(params);
            (None, parser.parse_complete(&body[1..])?)
        }
        _ if !code.contains(['(', '[']) => return None,
        _ => (None, parser.parse_block(&Vec::from_iter(&lines))?),
    };
    Some(Proposal { function, body })
}

#[derive(Default)]
struct Parser<'a> {
    /// The unread tokens of the current expression, in reverse order.
    tokens: Vec<&'a str>,
    variables: HashMap<&'a str, UntypedTerm>,
    step_count: u32,
}

impl<'a> Parser<'a> {
    fn bind_params(&mut self, tokens: &[&'a str]) {
        let names = tokens.split(|token| *token == ",").filter_map(|param| param.first());
        self.variables
            .extend(names.enumerate().map(|(index, &name)| (name, UntypedTerm::from_param(index))));
    }

    /// Returns the value that executing `lines` returns.
    fn parse_block(&mut self, lines: &[&Line<'a>]) -> Option<UntypedTerm> {
        let ((indent, tokens), rest) = lines.split_first()?;
        self.step_count += lines.len() as u32;
        match tokens[..] {
            [name, "=", ref value @ ..] => {
                let value = self.parse_complete(value)?;
                self.variables.insert(name, value);
                self.parse_block(rest)
            }
            ["else", ":"] => self.parse_block(rest),
            ["if" | "elif", ref condition @ .., ":"] => {
                let (condition, variables) =
                    (self.parse_complete(condition)?, self.variables.clone());
                let (body, after) =
                    rest.split_at(rest.iter().take_while(|(inner, _)| inner > indent).count());
                let is_alternative = |(inner, tokens): &&&Line<'_>| {
                    inner > indent || inner == indent && matches!(tokens[0], "elif" | "else")
                };
                let continuation = &after[after.iter().take_while(is_alternative).count()..];
                let then = self.parse_block(&[body, continuation].concat())?;
                self.variables = variables;
                Some(UntypedTerm::from_call("ite", [condition, then, self.parse_block(after)?]))
            }
            ["return", ref value @ ..] => self.parse_complete(value),
            _ => self.parse_complete(tokens).filter(|_| rest.is_empty()),
        }
    }

    fn parse_complete(&mut self, tokens: &[&'a str]) -> Option<UntypedTerm> {
        self.tokens = tokens.strip_suffix(&[";"]).unwrap_or(tokens).iter().rev().copied().collect();
        self.parse_expression().filter(|_| self.tokens.is_empty())
    }

    fn accept_token(&mut self, expected: &str) -> bool {
        self.tokens.pop_if(|token| *token == expected).is_some()
    }

    fn parse_expression(&mut self) -> Option<UntypedTerm> {
        let value = self.parse_binary(0)?;
        if !self.accept_token("if") {
            return Some(value);
        }
        let condition = self.parse_binary(0).filter(|_| self.accept_token("else"))?;
        Some(UntypedTerm::from_call(
            "ite",
            [condition, value, ensure_stack(|| self.parse_expression())?],
        ))
    }

    fn parse_binary(&mut self, level: usize) -> Option<UntypedTerm> {
        let Some(operators) = PRECEDENCE.get(level) else {
            return ensure_stack(|| self.parse_postfix());
        };
        if level == 2 && self.accept_token("not") {
            return Some(UntypedTerm::from_call(
                "not",
                [ensure_stack(|| self.parse_binary(level))?],
            ));
        }
        let mut left = self.parse_binary(level + 1)?;
        while let is_negated = (level == 2 && self.accept_token("not"))
            && let Some(operator) = self.tokens.pop_if(|token| operators.contains(token))
        {
            left = UntypedTerm::from_call(operator, [left, self.parse_binary(level + 1)?]);
            if is_negated {
                left = UntypedTerm::from_call("not", [left]);
            }
        }
        Some(left)
    }

    fn parse_postfix(&mut self) -> Option<UntypedTerm> {
        let mut term = self.parse_atom()?;
        loop {
            term = if self.accept_token(".") {
                let (name, mut operands) = (self.tokens.pop()?, vec![term]);
                // A namespace, as in `str.len(s)`, is not a receiver.
                operands.retain(|receiver| {
                    !matches!(receiver.head(), Some("str" | "Math" | "math")) || receiver.size() > 1
                });
                if self.accept_token("(") {
                    operands.extend(self.parse_arguments()?);
                }
                // With a prefix, the name cannot be taken for an SMT-LIB operator.
                UntypedTerm::from_call(&format!("string.{name}"), operands)
            } else if self.accept_token("[") {
                self.parse_subscript(term).filter(|_| self.accept_token("]"))?
            } else {
                return Some(term);
            };
        }
    }

    fn parse_subscript(&mut self, sequence: UntypedTerm) -> Option<UntypedTerm> {
        let start = match self.tokens.last() {
            Some(&":") => UntypedTerm::from_literal(0),
            _ => self.parse_expression()?,
        };
        Some(match (self.accept_token(":"), self.tokens.last()) {
            (false, _) => UntypedTerm::from_call("getitem", [sequence, start]),
            (true, Some(&"]")) => UntypedTerm::from_call("slice", [sequence, start]),
            (true, _) => {
                UntypedTerm::from_call("slice", [sequence, start, self.parse_expression()?])
            }
        })
    }

    fn parse_arguments(&mut self) -> Option<Vec<UntypedTerm>> {
        let mut arguments = Vec::new();
        while !self.accept_token(")") {
            (arguments.is_empty() || self.accept_token(",")).then_some(())?;
            arguments.push(self.parse_expression()?);
        }
        Some(arguments)
    }

    fn parse_atom(&mut self) -> Option<UntypedTerm> {
        self.step_count += 1;
        let token = self.tokens.pop().filter(|_| self.step_count < MAX_STEPS)?;
        Some(match token {
            "(" => self.parse_expression().filter(|_| self.accept_token(")"))?,
            "-" | "~" | "!" => {
                let operand = ensure_stack(|| self.parse_postfix())?;
                match operand.node() {
                    UntypedNode::Literal(Value::Int(int)) if token == "-" => {
                        UntypedTerm::from_literal(Value::Int(int.negate()))
                    }
                    _ => UntypedTerm::from_call(token, [operand]),
                }
            }
            "True" | "true" | "False" | "false" => UntypedTerm::from_literal(token.len() == 4),
            _ if token.starts_with(['"', '\'']) => {
                UntypedTerm::from_literal(&*unescape_string(&token[1..token.len() - 1]))
            }
            _ if let Some(digits) = token.strip_prefix("0x") => {
                UntypedTerm::from_literal(u64::from_str_radix(digits, 16).ok()? as i64)
            }
            _ if let Ok(number) = token.parse::<i64>() => UntypedTerm::from_literal(number),
            _ if !token.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
                return None;
            }
            _ if self.accept_token("(") => UntypedTerm::from_call(token, self.parse_arguments()?),
            _ => {
                self.variables.get(token).cloned().unwrap_or_else(|| UntypedTerm::from_name(token))
            }
        })
    }
}

fn unescape_string(raw: &str) -> String {
    let parts = raw
        .split("\\\\")
        .map(|part| part.replace("\\n", "\n").replace("\\t", "\t").replace('\\', ""));
    parts.collect::<Vec<_>>().join("\\")
}
