//! Parses S-expressions in model output, tolerating prose, definitions, `let`s and unbalanced
//! parentheses.

use foldhash::HashMap;
use logos::Logos;

use super::{ConcreteSyntax, Proposal, UntypedNode, UntypedTerm, python};
use crate::problem::{Function, Term, ensure_stack};
use crate::syntax::sexpr::{SExpr, SExprKind};
use crate::syntax::token::Token;
use crate::syntax::{Dialect, Printer, parse_literal};

/// The maximum number of nodes produced by inlining helper functions in one text.
const MAX_INLINED_NODES: u32 = 20 * UntypedTerm::MAX_SIZE;

/// The concrete syntax of SyGuS, parsed leniently.
#[derive(Clone, Copy, Debug, Default)]
pub struct SExprSyntax(pub Dialect);

impl ConcreteSyntax for SExprSyntax {
    fn parse_proposals(&self, text: &str) -> Vec<Proposal> {
        let mut parser = ProposalParser::default();
        for (part_index, part) in text.split("```").enumerate() {
            // The rest of an opening fence's line names the language.
            let tag =
                part.split_once('\n').filter(|(tag, _)| part_index % 2 == 1 && !tag.contains('('));
            let code = tag.map_or(part, |(_, code)| code);
            if let Some(proposal) = python::parse_program(code) {
                parser.proposals.push(proposal);
                continue;
            }
            for expression in extract_expressions(code) {
                parser.parse_top_level(&expression);
            }
        }
        parser.proposals
    }

    fn format_term(&self, term: &Term, function: &Function, holes: &[String]) -> String {
        Printer { holes, ..Printer::for_body(self.0, &function.params) }.format_term(term)
    }

    fn get_prompt_description(&self) -> &'static str {
        "an SMT-LIB `define-fun`"
    }
}

/// Extracts the lists in `text`, and the atoms that are alone on a line.
fn extract_expressions(mut text: &str) -> Vec<SExpr<'_>> {
    let mut expressions = Vec::new();
    // After an unclosed list, a parenthesis in the first column starts a new term.
    let mut is_unbalanced = false;
    let mut is_line_start = true;
    while !text.is_empty() {
        let delimiter_offset = text.find(['(', '\n']).unwrap_or(text.len());
        let (before, rest) = text.split_at(delimiter_offset);
        if !rest.starts_with('(') {
            expressions.extend(parse_standalone_atom(before).filter(|_| is_line_start));
            (text, is_line_start) = (rest.get(1..).unwrap_or_default(), true);
        } else if before.trim_start().starts_with(';') {
            text = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else {
            let (list, len, is_closed) = parse_list(rest, is_unbalanced);
            if is_closed || std::mem::replace(&mut is_unbalanced, true) {
                expressions.extend(list);
                (text, is_line_start) = (&rest[len..], false);
            }
        }
    }
    expressions
}

fn parse_standalone_atom(line: &str) -> Option<SExpr<'_>> {
    let mut lexer = Token::lexer(line.trim().trim_matches('`'));
    let atom = parse_atom(lexer.next()?.ok()?, lexer.slice());
    atom.filter(|_| lexer.next().is_none())
}

fn parse_atom(token: Token, text: &str) -> Option<SExpr<'_>> {
    let kind = match token {
        Token::Atom => SExprKind::Atom(text),
        Token::QuotedSymbol => SExprKind::QuotedSymbol(&text[1..text.len() - 1]),
        Token::StringLiteral => SExprKind::StringLiteral(&text[1..text.len() - 1]),
        Token::LeftParen | Token::RightParen => return None,
    };
    Some(SExpr { span: 0..text.len(), kind })
}

/// Parses the list at the start of `text`. Returns it, its length in bytes, and whether it was
/// closed.
fn parse_list(text: &str, ends_at_first_column: bool) -> (Option<SExpr<'_>>, usize, bool) {
    fn close_list<'a>(open_lists: &mut Vec<Vec<SExpr<'a>>>, end: usize) -> Option<SExpr<'a>> {
        let list = SExpr { span: 0..end, kind: SExprKind::List(open_lists.pop()?) };
        let Some(outer) = open_lists.last_mut() else { return Some(list) };
        outer.push(list);
        None
    }
    let mut lexer = Token::lexer(text);
    let mut open_lists: Vec<Vec<SExpr<'_>>> = Vec::new();
    let mut end = text.len();
    while let Some(token) = lexer.next() {
        let (span, slice) = (lexer.span(), lexer.slice());
        let first_column_offset = match token {
            Ok(Token::LeftParen) => text[..span.start].ends_with('\n').then_some(0),
            _ => slice.find("\n("),
        };
        if let Some(offset) = first_column_offset.filter(|_| ends_at_first_column) {
            end = span.start + offset;
            break;
        }
        match token {
            Ok(Token::LeftParen) if open_lists.len() >= UntypedTerm::MAX_SIZE as usize => {
                return (None, text.len(), true);
            }
            Ok(Token::LeftParen) => open_lists.push(Vec::new()),
            Ok(Token::RightParen) => {
                if let Some(list) = close_list(&mut open_lists, span.end) {
                    return (Some(list), span.end, true);
                }
            }
            Ok(token) => open_lists
                .last_mut()
                .into_iter()
                .for_each(|items| items.extend(parse_atom(token, slice))),
            Err(()) => {}
        }
    }
    ((0..open_lists.len()).find_map(|_| close_list(&mut open_lists, end)), end, false)
}

#[derive(Default)]
struct ProposalParser<'a> {
    proposals: Vec<Proposal>,
    /// The functions defined so far, with their numbers of parameters.
    helpers: HashMap<&'a str, (usize, UntypedTerm)>,
    inlined_nodes: u32,
    bound_variable_count: u32,
    /// The innermost binding of each name is last.
    locals: HashMap<&'a str, Vec<UntypedTerm>>,
}

impl<'a> ProposalParser<'a> {
    fn parse_top_level(&mut self, expr: &SExpr<'a>) {
        match (expr.as_application(), expr.as_list()) {
            (
                Some((
                    "define-fun" | "define-fun-rec" | "defun" | "define",
                    [name, params, .., body],
                )),
                _,
            ) if name.as_symbol().is_some() => {
                self.parse_definition(name.as_symbol(), params.as_list().unwrap_or_default(), body);
            }
            (Some(("define", [signature, .., body])), _) => {
                let (name, params) = signature.as_application().unzip();
                self.parse_definition(name, params.unwrap_or_default(), body);
            }
            (Some(("lambda", [params, .., body])), _) => {
                self.parse_definition(None, params.as_list().unwrap_or_default(), body)
            }
            (None, Some(items))
                if items
                    .first()
                    .and_then(SExpr::as_application)
                    .is_some_and(|(head, _)| head != "_") =>
            {
                items.iter().for_each(|item| ensure_stack(|| self.parse_top_level(item)));
            }
            _ => {
                let body = self.parse_term(expr);
                self.proposals.push(Proposal { function: None, body });
            }
        }
    }

    fn parse_definition(&mut self, name: Option<&'a str>, params: &[SExpr<'a>], body: &SExpr<'a>) {
        let is_sort = |name: &&str| matches!(*name, "Bool" | "Int" | "String" | "_" | "BitVec");
        let names = params
            .iter()
            .filter_map(|param| param.as_symbol().or(param.as_application().map(|(name, _)| name)));
        let names: Vec<&str> = names.filter(|name| !is_sort(name)).collect();
        self.locals = names
            .iter()
            .enumerate()
            .map(|(index, &name)| (name, vec![UntypedTerm::from_param(index)]))
            .collect();
        let body = self.parse_term(body);
        self.locals.clear();
        self.helpers.extend(name.map(|name| (name, (names.len(), body.clone()))));
        self.proposals.push(Proposal { function: name.map(Into::into), body });
    }

    fn parse_term(&mut self, expr: &SExpr<'a>) -> UntypedTerm {
        if let Ok(Some(value)) = parse_literal(expr) {
            return UntypedTerm::from_literal(value);
        }
        match (expr.as_symbol(), expr.as_list().unwrap_or_default()) {
            (Some(name), _) => self
                .locals
                .get(name)
                .and_then(|bound| bound.last().cloned())
                .unwrap_or_else(|| self.build_call(name, vec![])),
            (_, [only]) => ensure_stack(|| self.parse_term(only)),
            (_, [head, bindings, .., body]) if matches!(head.as_atom(), Some("let" | "let*")) => {
                ensure_stack(|| {
                    self.parse_let(
                        bindings.as_list().unwrap_or_default(),
                        body,
                        head.as_atom() == Some("let*"),
                    )
                })
            }
            (_, [head, variables, body])
                if let Some(kind @ ("forall" | "exists")) = head.as_atom() =>
            {
                ensure_stack(|| {
                    self.parse_quantifier(kind, variables.as_list().unwrap_or_default(), body)
                })
            }
            (_, [head, operands @ ..]) => {
                let operands = operands
                    .iter()
                    .map(|operand| ensure_stack(|| self.parse_term(operand)))
                    .collect();
                match (head.as_symbol(), head.as_list()) {
                    (Some("if"), _) => self.build_call("ite", operands),
                    (Some(name), _) => self.build_call(name, operands),
                    (_, indexed) => {
                        let words: Vec<&str> =
                            indexed.unwrap_or_default().iter().filter_map(SExpr::as_atom).collect();
                        UntypedTerm::from_call(&format!("({})", words.join(" ")), operands)
                    }
                }
            }
            (_, []) => UntypedTerm::from_name("()"),
        }
    }

    /// Returns `kind` applied to each variable, with its sort as an operand, and then to `body`. A
    /// variable gets a fresh name, so that a substituted `let` cannot be captured.
    fn parse_quantifier(
        &mut self,
        kind: &str,
        variables: &[SExpr<'a>],
        body: &SExpr<'a>,
    ) -> UntypedTerm {
        let declarations = || variables.iter().filter_map(SExpr::as_application);
        let mut operands = Vec::new();
        for (name, sort) in declarations() {
            self.bound_variable_count += 1;
            let fresh_name = format!("{name}!{}|proposal", self.bound_variable_count);
            let sort = sort.iter().filter_map(SExpr::as_symbol).map(UntypedTerm::from_name);
            operands.push(UntypedTerm::from_call(&fresh_name, sort));
            self.locals.entry(name).or_default().push(UntypedTerm::from_name(&fresh_name));
        }
        operands.push(self.parse_term(body));
        declarations().for_each(|(name, _)| drop(self.locals.entry(name).or_default().pop()));
        UntypedTerm::from_call(kind, operands)
    }

    fn build_call(&mut self, name: &str, operands: Vec<UntypedTerm>) -> UntypedTerm {
        match self.helpers.get(name) {
            Some((arity, body))
                if *arity == operands.len() && self.inlined_nodes < MAX_INLINED_NODES =>
            {
                self.inlined_nodes += body.size();
                body.substitute_params(&operands)
            }
            _ => UntypedTerm::with_max_size(
                UntypedNode::Name(name.into()),
                operands,
                UntypedTerm::MAX_SHARED_SIZE,
            ),
        }
    }

    /// Models often refer to an earlier binding of a parallel `let`, so a name not yet in scope is
    /// bound immediately.
    fn parse_let(
        &mut self,
        bindings: &[SExpr<'a>],
        body: &SExpr<'a>,
        is_sequential: bool,
    ) -> UntypedTerm {
        let pairs = || {
            bindings.iter().filter_map(|binding| {
                binding.as_application().and_then(|(name, rest)| Some((name, rest.last()?)))
            })
        };
        let mut deferred = Vec::new();
        for (name, value) in pairs() {
            let value = self.parse_term(value);
            let bound = self.locals.entry(name).or_default();
            if is_sequential || bound.is_empty() {
                bound.push(value)
            } else {
                deferred.push((name, value))
            }
        }
        deferred
            .into_iter()
            .for_each(|(name, value)| self.locals.entry(name).or_default().push(value));
        let body = self.parse_term(body);
        pairs().for_each(|(name, _)| drop(self.locals.entry(name).or_default().pop()));
        body
    }
}
