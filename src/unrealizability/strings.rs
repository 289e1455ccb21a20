//! Proves tasks infeasible from the inputs that a grammar cannot distinguish.
//!
//! A grammar cannot read a parameter that it never references. Nor can it distinguish, or produce,
//! characters that are in none of its literals: renaming those in the inputs renames them in the
//! result. So examples whose inputs are equal up to such a renaming must have outputs that are
//! equal up to it.

use foldhash::{HashMap, HashSet};

use crate::problem::{Example, Function, Head, Node, RuleBody, Term};
use crate::theory::text::MAX_CHAR;
use crate::theory::{Char, Op, Sort, Text, Value};

/// The parameters and characters that the grammar can observe.
#[derive(Default)]
struct ObservableInputs {
    params: HashSet<usize>,
    literal_chars: HashSet<Char>,
    /// Some rule can produce or recognise any character.
    observes_all_chars: bool,
}

/// Returns the reason why no term of the grammar satisfies `examples`, if one of these arguments
/// proves it.
pub fn prove_infeasible(function: &Function, examples: &[Example]) -> Option<String> {
    let observable = ObservableInputs::from_function(function)?;
    let has_text = function.params.iter().any(|param| param.sort == Sort::String)
        || function.sort == Sort::String;
    if observable.params.len() == function.params.len()
        && (observable.observes_all_chars || !has_text)
    {
        return None;
    }
    let mut outputs: HashMap<Vec<Value>, Value> = HashMap::default();
    for example in examples {
        match observable.canonicalize_example(example) {
            Err(code) => {
                return Some(format!(
                    "an output needs {}, which is neither in its inputs nor in the grammar",
                    Text::from(&[code][..])
                ));
            }
            Ok((inputs, output)) => {
                if outputs.insert(inputs, output.clone()).is_some_and(|other| other != output) {
                    return Some(
                        "two examples need different outputs, but the grammar cannot tell their inputs apart".into(),
                    );
                }
            }
        }
    }
    None
}

/// Whether the root of `term` commutes with every renaming of characters. Only built-in operators
/// on built-in sorts are known to.
fn preserves_renaming(term: &Term) -> bool {
    let is_preserving = match term.node() {
        Node::Apply(Head::Op(Op::StrToCode | Op::StrFromCode | Op::StrLt | Op::StrLe)) => false,
        Node::Apply(Head::Op(op)) => Op::NON_INDEXED.contains(op),
        Node::Apply(_) => false,
        _ => true,
    };
    is_preserving && is_built_in(term.sort())
}

fn is_built_in(sort: Sort) -> bool {
    matches!(sort, Sort::Bool | Sort::Int | Sort::String | Sort::BitVec(_))
}

impl ObservableInputs {
    fn from_function(function: &Function) -> Option<ObservableInputs> {
        let observes_all_chars = !function.params.iter().all(|param| is_built_in(param.sort));
        let mut observable = ObservableInputs { observes_all_chars, ..ObservableInputs::default() };
        for (_, rule) in function.grammar.rules() {
            if let RuleBody::AnyConstant(sort) = rule.body {
                observable.observes_all_chars |= sort == Sort::String || !is_built_in(sort);
                continue;
            }
            for subterm in rule.expanded_template.as_ref()?.collect_subterms() {
                match (subterm.node(), subterm.as_op()) {
                    (Node::Param(index), _) => _ = observable.params.insert(*index),
                    (Node::Literal(Value::Text(text)), _) => {
                        observable.literal_chars.extend(text.iter())
                    }
                    (_, Some(Op::StrToInt | Op::StrFromInt | Op::StrIsDigit)) => {
                        observable.literal_chars.extend(('0'..='9').map(Char::from))
                    }
                    _ if !preserves_renaming(&subterm) => observable.observes_all_chars = true,
                    _ => {}
                }
            }
        }
        Some(observable)
    }

    /// Returns the observable inputs and the output of `example`, with non-literal characters
    /// numbered in order of appearance. The error is an output character that occurs in neither the
    /// inputs nor the literals.
    fn canonicalize_example(&self, example: &Example) -> Result<(Vec<Value>, Value), Char> {
        let mut numbers: HashMap<Char, Char> = HashMap::default();
        let mut rename = |value: &Value, is_input: bool| {
            let Some(text) = value.as_text().filter(|_| !self.observes_all_chars) else {
                return Ok(value.clone());
            };
            let renamed = text.iter().map(|&code| match MAX_CHAR + 1 + numbers.len() as Char {
                _ if self.literal_chars.contains(&code) => Ok(code),
                fresh if is_input => Ok(*numbers.entry(code).or_insert(fresh)),
                _ => numbers.get(&code).copied().ok_or(code),
            });
            Ok(Value::Text(renamed.collect::<Result<Vec<Char>, Char>>()?[..].into()))
        };
        let observable_inputs =
            example.inputs.iter().enumerate().filter(|(index, _)| self.params.contains(index));
        let inputs =
            observable_inputs.map(|(_, input)| rename(input, true)).collect::<Result<_, Char>>()?;
        Ok((inputs, rename(&example.output, false)?))
    }
}
