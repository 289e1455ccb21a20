//! Python-like calls with assignments, the concrete syntax of DeepCoder and ARC programs.

use foldhash::HashMap;
use itertools::Itertools;
use logos::Logos;

use crate::guide::{ConcreteSyntax, Proposal, UntypedNode, UntypedTerm};
use crate::problem::{Function, Node, Term, ensure_stack};
use crate::theory::domain_value::DomainValue;
use crate::theory::{Op, Signature, Value};

/// The call syntax of a domain's programs, parsed leniently.
#[derive(Clone, Copy, Debug)]
pub struct CallSyntax {
    /// The operators and constants.
    pub signature: &'static Signature,
    /// Lists the constants that are printed by name.
    pub list_named_constants: fn() -> Vec<(&'static str, Value)>,
    /// The names of the first parameter.
    pub input_names: &'static [&'static str],
    /// Whether a program that calls an unknown function also yields its unused variables as
    /// proposals, since the missing call may have been what used them.
    pub keeps_unused_variables: bool,
    /// Describes the syntax to a model.
    pub prompt_description: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Logos)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Token<'a> {
    #[regex(r"[A-Za-z_][A-Za-z_0-9]*")]
    Name(&'a str),
    #[regex(r"-?[0-9]+", |lexer| lexer.slice().parse().ok())]
    Number(i64),
    #[regex(r"[(),=:]", |lexer| lexer.slice().chars().next())]
    Punctuation(char),
    #[regex(r"[\n;`]")]
    Separator,
    #[token("```")]
    CodeFence,
    Other,
}

fn tokenize_text(text: &str) -> Vec<Token<'_>> {
    Token::lexer(text).map(|token| token.unwrap_or(Token::Other)).collect()
}

impl CallSyntax {
    /// Parses `text` as one expression.
    pub fn parse_expression(&self, text: &str) -> Option<UntypedTerm> {
        let tokens = tokenize_text(text);
        CallParser::new(*self, &tokens).parse_complete_expression(&tokens)
    }
}

impl ConcreteSyntax for CallSyntax {
    fn parse_proposals(&self, text: &str) -> Vec<Proposal> {
        let tokens = tokenize_text(text);
        let mut parser = CallParser::new(*self, &tokens);
        while !parser.remaining_tokens.is_empty() {
            parser.parse_statement();
        }
        parser.end_program();
        parser.programs.into_iter().map(|body| Proposal { function: None, body }).collect()
    }

    fn format_term(&self, term: &Term, function: &Function, holes: &[String]) -> String {
        let operands = get_printed_operands(term)
            .into_iter()
            .map(|operand| ensure_stack(|| self.format_term(operand, function, holes)));
        match term.node() {
            Node::Hole(index) => holes.get(*index).map_or("?", String::as_str).into(),
            _ => format_node(self, term, function, operands.collect()),
        }
    }

    fn get_prompt_description(&self) -> &'static str {
        self.prompt_description
    }
}

/// The operands of `term` that are printed. A conditional's comparison of its condition with `true`
/// is implicit.
fn get_printed_operands(term: &Term) -> Vec<&Term> {
    match (term.as_op(), term.operands()) {
        (Some(Op::Ite), [condition, then, otherwise]) => {
            match (condition.as_op(), condition.operands()) {
                (Some(Op::Eq), [inner_condition, compared_term])
                    if compared_term.as_literal() == Some(&Value::Bool(true)) =>
                {
                    vec![inner_condition, then, otherwise]
                }
                _ => vec![condition, then, otherwise],
            }
        }
        (_, operands) => operands.iter().collect(),
    }
}

/// Formats the root node of `term`, given the text of its `operands`.
fn format_node(
    syntax: &CallSyntax,
    term: &Term,
    function: &Function,
    mut operands: Vec<String>,
) -> String {
    let head = match (term.node(), term.as_op()) {
        (Node::Param(index), _) => return function.params[*index].name.to_string(),
        (Node::Literal(value), _) => {
            let name = (syntax.list_named_constants)()
                .into_iter()
                .find(|(_, constant)| {
                    syntax.signature.sorts.contains(&term.sort()) && constant == value
                })
                .map(|(name, _)| name.into());
            return name
                .or(value.as_int().map(ToString::to_string))
                .unwrap_or_else(|| value.to_string());
        }
        (_, Some(Op::Ite)) => "branch".into(),
        (_, Some(Op::Eq)) => "equality".into(),
        (_, Some(op)) if op.name() == "call" => operands.remove(0),
        (_, op) => op.map_or("?", Op::name).into(),
    };
    format!("{head}({})", operands.join(", "))
}

/// Formats `body` as an ARC program in Hodel's style: one call per line, with common subexpressions
/// shared.
pub fn format_assignments(syntax: &CallSyntax, body: &Term, function: &Function) -> String {
    fn bind_subterm(
        syntax: &CallSyntax,
        term: &Term,
        function: &Function,
        calls: &mut Vec<String>,
    ) -> String {
        let operands = get_printed_operands(term)
            .into_iter()
            .map(|operand| ensure_stack(|| bind_subterm(syntax, operand, function, calls)));
        let text = format_node(syntax, term, function, operands.collect());
        if term.operands().is_empty() {
            return text;
        }
        let existing_index = calls.iter().position(|call| *call == text);
        calls.extend(existing_index.is_none().then_some(text));
        format!("x{}", existing_index.map_or(calls.len(), |index| index + 1))
    }
    let mut calls = Vec::new();
    let leaf = bind_subterm(syntax, body, function, &mut calls);
    let result = calls.pop().unwrap_or(leaf);
    (1..).zip(calls).map(|(number, call)| format!("x{number} = {call}\n")).join("")
        + &format!("O = {result}\n")
}

struct CallParser<'a> {
    syntax: CallSyntax,
    remaining_tokens: &'a [Token<'a>],
    variables: HashMap<&'a str, UntypedTerm>,
    /// The value last assigned, which is the result unless there is a `return` statement.
    last_assigned: Option<UntypedTerm>,
    programs: Vec<UntypedTerm>,
}

impl<'a> CallParser<'a> {
    fn new(syntax: CallSyntax, remaining_tokens: &'a [Token<'a>]) -> CallParser<'a> {
        let (variables, last_assigned, programs) = Default::default();
        CallParser { syntax, remaining_tokens, variables, last_assigned, programs }
    }

    fn end_program(&mut self) {
        if let Some(program) = self.last_assigned.take() {
            let used = collect_subterms(&program);
            let is_unknown =
                |name| name != "lambda" && self.syntax.signature.find_primitive(name, 1).is_none();
            if self.syntax.keeps_unused_variables
                && used.iter().filter_map(|term| term.head()).any(is_unknown)
            {
                let variables =
                    self.variables.iter().sorted_by_key(|&(name, _)| name).map(|(_, value)| value);
                self.programs.extend(variables.filter(|value| !used.contains(value)).cloned());
            }
            self.programs.push(program);
        }
        self.variables.clear();
    }

    /// Parses one line, or skips it if it is not a statement.
    fn parse_statement(&mut self) {
        use Token::{CodeFence, Name, Punctuation, Separator};
        let line = self.remaining_tokens;
        match *line {
            [CodeFence, ..] => self.end_program(),
            [Name("def"), Name(_), ref signature @ ..] => {
                self.end_program();
                let signature = signature
                    .iter()
                    .take_while(|token| !matches!(token, Punctuation(')') | Separator));
                let names = signature.tuple_windows().filter_map(|pair| {
                    if let (Punctuation('(' | ','), Name(name)) = pair { Some(*name) } else { None }
                });
                self.variables.extend(names.zip((0..).map(UntypedTerm::from_param)));
            }
            [Name("return"), ref rest @ ..] => {
                self.last_assigned =
                    self.parse_complete_expression(rest).or(self.last_assigned.take());
                self.end_program();
            }
            [Name(name), Punctuation('='), ref rest @ ..] => {
                if name == "x1" && self.variables.contains_key("O") {
                    self.end_program();
                }
                if let Some(value) = self.parse_complete_expression(rest) {
                    self.variables.insert(name, value.clone());
                    self.last_assigned = Some(value);
                }
            }
            [Name(name), Punctuation('('), ..]
                if self.syntax.signature.find_primitive(name, 1).is_none() => {}
            [Name(name), ..]
                if !name.starts_with("_arg_") && line.get(1) != Some(&Punctuation('(')) => {}
            _ => {
                if let Some(value) = self.parse_complete_expression(line) {
                    self.last_assigned = None;
                    self.programs.push(value);
                }
            }
        }
        let end =
            self.remaining_tokens.iter().position(|token| matches!(token, Separator | CodeFence));
        let is_at_fence = end.is_some_and(|end| {
            self.remaining_tokens[end] == CodeFence
                && self.remaining_tokens.len() - end < line.len()
        });
        self.remaining_tokens = &self.remaining_tokens
            [end.map_or(self.remaining_tokens.len(), |end| end + usize::from(!is_at_fence))..];
    }

    /// Parses the expression at the start of `tokens`; `None` if other tokens follow it on its
    /// line.
    fn parse_complete_expression(&mut self, tokens: &'a [Token<'a>]) -> Option<UntypedTerm> {
        self.remaining_tokens = tokens;
        self.parse_expression(0).filter(|_| {
            matches!(self.remaining_tokens, [] | [Token::Separator | Token::CodeFence, ..])
        })
    }

    fn parse_expression(&mut self, depth: u32) -> Option<UntypedTerm> {
        if let [
            Token::Name("lambda"),
            Token::Name(parameter),
            Token::Punctuation(':'),
            ref rest @ ..,
        ] = *self.remaining_tokens
            && depth < UntypedTerm::MAX_SIZE
        {
            self.remaining_tokens = rest;
            let variable = UntypedTerm::from_name(parameter);
            let shadowed = self.variables.insert(parameter, variable.clone());
            let body = ensure_stack(|| self.parse_expression(depth + 1));
            self.variables.remove(parameter);
            self.variables.extend(shadowed.map(|value| (parameter, value)));
            return Some(UntypedTerm::from_call("lambda", [variable, body?]));
        }
        let mut value =
            match *self.remaining_tokens.first().filter(|_| depth < UntypedTerm::MAX_SIZE)? {
                Token::Punctuation('(') => match &self.parse_arguments(depth)?[..] {
                    [only] => only.clone(),
                    pair => to_point_constant(&self.syntax, pair)
                        .unwrap_or_else(|| UntypedTerm::from_call("astuple", pair.iter().cloned())),
                },
                Token::Number(number) => {
                    self.remaining_tokens = &self.remaining_tokens[1..];
                    UntypedTerm::from_literal(number)
                }
                Token::Name(name) => {
                    self.remaining_tokens = &self.remaining_tokens[1..];
                    match (self.variables.get(name), self.remaining_tokens.first()) {
                        (Some(value), _) => value.clone(),
                        (None, Some(Token::Punctuation('('))) => {
                            UntypedTerm::from_call(name, self.parse_arguments(depth)?)
                        }
                        (None, _) => self.resolve_leaf(name),
                    }
                }
                _ => return None,
            };
        while self.remaining_tokens.first() == Some(&Token::Punctuation('(')) {
            value = UntypedTerm::from_call(
                "call",
                [value].into_iter().chain(self.parse_arguments(depth)?),
            );
        }
        Some(value)
    }

    fn resolve_leaf(&self, name: &str) -> UntypedTerm {
        match name {
            _ if self.syntax.input_names.contains(&name) => UntypedTerm::from_param(0),
            "True" | "False" => UntypedTerm::from_literal(name == "True"),
            _ => (self.syntax.signature.parse_constant)(name).map_or_else(
                || UntypedTerm::from_name(name),
                |(value, _)| UntypedTerm::from_literal(value),
            ),
        }
    }

    /// Parses a parenthesized argument list, which may span lines.
    fn parse_arguments(&mut self, depth: u32) -> Option<Vec<UntypedTerm>> {
        let mut arguments = Vec::new();
        self.remaining_tokens = &self.remaining_tokens[1..];
        loop {
            match self.remaining_tokens.first()? {
                Token::Punctuation(')') => break,
                Token::Punctuation(',') | Token::Separator => {
                    self.remaining_tokens = &self.remaining_tokens[1..]
                }
                _ => arguments.push(ensure_stack(|| self.parse_expression(depth + 1))?),
            }
        }
        self.remaining_tokens = &self.remaining_tokens[1..];
        Some(arguments)
    }
}

fn collect_subterms(term: &UntypedTerm) -> foldhash::HashSet<&UntypedTerm> {
    let (mut subterms, mut pending) = (foldhash::HashSet::default(), vec![term]);
    while let Some(term) = pending.pop() {
        if subterms.insert(term) {
            pending.extend(term.operands());
        }
    }
    subterms
}

fn to_point_constant(syntax: &CallSyntax, pair: &[UntypedTerm]) -> Option<UntypedTerm> {
    let number = |term: &UntypedTerm| match term.node() {
        UntypedNode::Literal(value) => i16::try_from(value.as_small_int()?).ok(),
        _ => None,
    };
    let [row, column] = pair else { return None };
    let point = Value::from(DomainValue::Point(number(row)?.into(), number(column)?.into()));
    (syntax.list_named_constants)()
        .into_iter()
        .any(|(_, named)| named == point)
        .then(|| UntypedTerm::from_literal(point))
}
