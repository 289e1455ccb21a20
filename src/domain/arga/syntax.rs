//! HySynth's S-expression syntax for ARGA rules, with the abstraction in a preceding comment.

use itertools::Itertools;

use super::language::Abstraction;
use crate::guide::{ConcreteSyntax, Proposal, SExprSyntax, UntypedNode, UntypedTerm};
use crate::problem::{Function, Node, Term, ensure_stack};
use crate::theory::{Op, Value};

const ABSTRACTION_PREFIX: &str = ";; abstraction:";
/// The placeholder for an abstraction that a program does not specify.
const UNSPECIFIED_ABSTRACTION: &str = "an unnamed abstraction";

/// The concrete syntax of ARGA programs, parsed leniently.
#[derive(Clone, Copy, Debug)]
pub struct RuleSyntax;

impl ConcreteSyntax for RuleSyntax {
    fn parse_proposals(&self, text: &str) -> Vec<Proposal> {
        // A model may respond with a JSON object that contains the program in a string.
        let text = text.replace("\\n", "\n").replace('"', " ");
        let mut proposals = Vec::new();
        for (index, part) in text.split(ABSTRACTION_PREFIX).enumerate() {
            let (name, part) = part
                .trim_start()
                .split_once(char::is_whitespace)
                .filter(|_| index > 0)
                .unwrap_or((UNSPECIFIED_ABSTRACTION, part));
            let programs = SExprSyntax::default()
                .parse_proposals(part)
                .into_iter()
                .map(|proposal| proposal.body);
            for program in programs.filter(|program| matches!(program.head(), Some("do" | "rule")))
            {
                let body = UntypedTerm::from_call(
                    "run",
                    [
                        UntypedTerm::from_name(name),
                        lower_term(&program),
                        UntypedTerm::from_param(0),
                        UntypedTerm::from_param(1),
                    ],
                );
                proposals.push(Proposal { function: None, body });
            }
        }
        proposals
    }

    fn format_term(&self, term: &Term, function: &Function, holes: &[String]) -> String {
        let write = |term: &Term| ensure_stack(|| self.format_term(term, function, holes));
        let joined = |keyword, term, separator| {
            flatten_sequence(keyword, term).into_iter().map(write).join(separator)
        };
        match (term.node(), term.as_op().map(Op::name), term.operands()) {
            (Node::Hole(index), ..) => holes.get(*index).map_or("?", String::as_str).into(),
            (Node::Param(index), ..) => function.params[*index].name.to_string(),
            (Node::Literal(value), ..) if value.as_keyword() == Some("noop") => "(noop)".into(),
            (Node::Literal(value), ..) => value.to_string(),
            (_, Some("run"), [abstraction, rules, ..]) => {
                format!(
                    "{ABSTRACTION_PREFIX} {}\n(do {})",
                    write(abstraction),
                    joined("do", rules, "\n    ")
                )
            }
            (_, Some("number"), [number]) => write(number),
            (_, Some("rule"), [filter, transforms]) => {
                let is_other =
                    |part: &Term| part.as_literal().and_then(Value::as_keyword) == Some("other");
                let variables = if term.collect_subterms().iter().any(is_other) {
                    "this other"
                } else {
                    "this"
                };
                let filter = Some(write(filter))
                    .filter(|test| test != "always")
                    .map_or(String::new(), |test| format!(" {test}"));
                format!(
                    "(rule (vars ({variables})) (filter{filter}) (apply {}))",
                    joined("apply", transforms, " ")
                )
            }
            (_, name, operands) => {
                format!("({} {})", name.unwrap_or("?"), operands.iter().map(write).join(" "))
            }
        }
    }

    fn get_prompt_description(&self) -> &'static str {
        "a line `;; abstraction: NAME` and then `(do RULE ...)`, where each rule is \
         `(rule (vars (this other)) (filter TEST) (apply TRANSFORM ...))` and numbers are written bare"
    }
}

/// The operands of the nested `keyword` nodes in `term`, in order.
fn flatten_sequence<'a>(keyword: &str, term: &'a Term) -> Vec<&'a Term> {
    let (mut items, mut pending) = (Vec::new(), vec![term]);
    while let Some(next) = pending.pop() {
        match next.as_op() {
            Some(op) if op.name() == keyword => pending.extend(next.operands().iter().rev()),
            _ => items.push(next),
        }
    }
    items
}

/// Lowers `surface_term` to the grammar's form: lists become binary nodes, `vars` and `filter` are
/// removed, and integers are wrapped in `number`.
fn lower_term(surface_term: &UntypedTerm) -> UntypedTerm {
    let parts = surface_term.operands().iter().filter(|part| part.head() != Some("vars"));
    let parts: Vec<UntypedTerm> = parts.map(|part| ensure_stack(|| lower_term(part))).collect();
    match (surface_term.node(), surface_term.head()) {
        (UntypedNode::Literal(Value::Int(_)), _) => {
            UntypedTerm::from_call("number", [surface_term.clone()])
        }
        (UntypedNode::Literal(value), _) => UntypedTerm::from_name(&value.to_string()),
        (_, Some("do")) if parts.is_empty() => {
            UntypedTerm::from_call("rule", ["always", "noop"].map(UntypedTerm::from_name))
        }
        (_, Some("filter")) if parts.is_empty() => UntypedTerm::from_name("always"),
        (_, Some(keyword @ ("do" | "apply" | "and" | "or" | "filter"))) => {
            let keyword = if keyword == "filter" { "and" } else { keyword };
            parts
                .into_iter()
                .rev()
                .reduce(|rest, first| UntypedTerm::from_call(keyword, [first, rest]))
                .unwrap_or_else(|| surface_term.clone())
        }
        (node, _) => UntypedTerm::new(node.clone(), parts),
    }
}

/// `program` itself or, if it specifies no abstraction, one copy for each abstraction.
pub fn expand_abstractions(program: &UntypedTerm) -> Vec<UntypedTerm> {
    match program.operands() {
        [abstraction, rest @ ..] if abstraction.head() == Some(UNSPECIFIED_ABSTRACTION) => {
            let with_abstraction = |name| {
                UntypedTerm::from_call(
                    "run",
                    [UntypedTerm::from_name(name)].into_iter().chain(rest.iter().cloned()),
                )
            };
            Abstraction::NAMES.map(with_abstraction).into()
        }
        _ => vec![program.clone()],
    }
}
