//! Builds the prompts.

use itertools::Itertools;

use crate::guide::ConcreteSyntax;
use crate::problem::{
    Example, Function, Grammar, Node, Problem, Rule, RuleBody, SortDefinition, Specification, Term,
};
use crate::syntax::{Dialect, Printer, quote_symbol};
use crate::theory::{Sort, Value};

/// A prompt lists at most this many examples or constraints, and at most this many bytes of them.
const MAX_LIST_ITEMS: usize = 32;
const MAX_LIST_BYTES: usize = 32 << 10;
/// A constraint or definition with more nodes is omitted.
const MAX_TERM_SIZE: u32 = 5_000;

/// Builds the initial prompt for `problem`: the grammar, the constraints and the reply format.
pub fn build_prompt(problem: &Problem, syntax: &dyn ConcreteSyntax) -> String {
    let mut sections =
        vec!["Find a program in a small language that meets the demands below.".to_owned()];
    sections.extend(format_list(
        "These datatypes are declared:",
        problem.sorts.iter().filter_map(describe_datatype),
    ));
    let macros =
        problem.macros.iter().map(|defined| ("define-fun", &**defined, Some(defined.body.clone())));
    let recursive = problem.recursive_groups.iter().flat_map(|group| {
        group.definitions.iter().enumerate().map(move |(index, defined)| {
            let params = defined
                .params
                .iter()
                .enumerate()
                .map(|(index, param)| Term::leaf(Node::Param(index), param.sort));
            ("define-fun-rec", defined, group.build_call(index, params).unfold_call())
        })
    });
    let definitions = macros.chain(recursive).filter_map(|(keyword, defined, body)| {
        let printer =
            Printer { params: &defined.params, problem: Some(problem), ..Printer::default() };
        let body = printer.format_term(&body.filter(|body| body.size() <= MAX_TERM_SIZE)?);
        let (name, params) =
            (quote_symbol(&defined.name), Dialect::default().format_params(&defined.params));
        Some(format!("({keyword} {name} {params} {} {body})", defined.body.sort()))
    });
    sections.extend(format_list("These functions are already defined:", definitions));
    sections.extend(problem.functions.iter().map(|function| describe_function(function, syntax)));
    if let Specification::Examples(examples) = problem.classify_specification() {
        for (function, examples) in problem.functions.iter().zip(examples) {
            let sampled_examples =
                examples.iter().step_by(examples.len().div_ceil(MAX_LIST_ITEMS).max(1));
            let heading = format!("`{}` must give these results:", function.name);
            sections.extend(format_list(
                &heading,
                sampled_examples.map(|example| format_example(function, example, syntax)),
            ));
        }
    } else {
        let printer = Printer { problem: Some(problem), ..Printer::default() };
        let text = |term: &Term| (term.size() <= MAX_TERM_SIZE).then(|| printer.format_term(term));
        let variables = problem
            .variables
            .iter()
            .map(|variable| format!("{}: {}", quote_symbol(&variable.name), variable.sort));
        sections
            .extend(format_list("The demands hold for all values of these variables:", variables));
        sections
            .extend(format_list("You may assume:", problem.assumptions.iter().filter_map(text)));
        sections.extend(format_list(
            "These must be true:",
            problem.constraints.iter().filter_map(text),
        ));
    }
    sections.push(format!(
        "Write each function as {}, in one code block and with no explanation. Prefer a short, general program. \
         If you are not sure, give your best attempt: a near miss is useful too.",
        syntax.get_prompt_description()
    ));
    sections.join("\n\n")
}

/// Builds the prompt that follows an incorrect reply and lists its `errors`.
pub(super) fn build_revision_prompt(errors: &[String]) -> String {
    let errors =
        format_list("That is not right yet:", errors.iter().map(|error| format!("- {error}")));
    errors.unwrap_or_default() + "\n\nReply with a corrected program, in the same form."
}

fn format_list(heading: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let mut bytes = 0;
    let is_within_limit = |line: &String| {
        bytes += line.len();
        bytes <= MAX_LIST_BYTES
    };
    let lines = lines.take(MAX_LIST_ITEMS).take_while(is_within_limit).join("\n");
    (!lines.is_empty()).then(|| format!("{heading}\n{lines}"))
}

/// Lists the constructors of `definition`, if it declares a datatype.
fn describe_datatype(definition: &SortDefinition) -> Option<String> {
    let constructors = definition.sort.constructors().iter().map(|constructor| {
        let fields = constructor
            .fields
            .iter()
            .map(|(name, sort)| format!(" ({} {sort})", quote_symbol(name)));
        format!("({}{})", quote_symbol(constructor.name), fields.format(""))
    });
    matches!(definition.sort, Sort::Datatype(datatype) if *datatype.name == *definition.name)
        .then(|| format!("{} = {}", definition.sort, constructors.format(" | ")))
}

fn describe_function(function: &Function, syntax: &dyn ConcreteSyntax) -> String {
    let params =
        function.params.iter().map(|param| format!("{}: {}", param.name, param.sort)).join(", ");
    let signature = format!("`{}` takes ({params}) and returns {}.", function.name, function.sort);
    if !function.restricted {
        return signature;
    }
    let grammar: &Grammar = &function.grammar;
    let production = |(_, rule): (_, &Rule)| {
        let holes: Vec<String> =
            rule.operands.iter().map(|&operand| grammar[operand].name.to_string()).collect();
        match &rule.body {
            RuleBody::Template(template) => syntax.format_term(template, function, &holes),
            RuleBody::AnyConstant(sort) => format!("any {sort} constant"),
        }
    };
    let used = grammar.nonterminals().filter(|(_, nonterminal)| !nonterminal.rules.is_empty());
    let rules = used.map(|(id, nonterminal)| {
        format!("{} ::= {}", nonterminal.name, grammar.rules_of(id).map(production).join(" | "))
    });
    format!(
        "{signature} Its body must derive from {} in this grammar, and no other operator or constant exists:\n{}",
        grammar[grammar.start()].name,
        rules.format("\n")
    )
}

pub(super) fn format_value(
    function: &Function,
    value: &Value,
    sort: Sort,
    syntax: &dyn ConcreteSyntax,
) -> String {
    syntax.format_term(&Term::leaf(Node::Literal(value.clone()), sort), function, &[])
}

pub(super) fn format_example(
    function: &Function,
    example: &Example,
    syntax: &dyn ConcreteSyntax,
) -> String {
    let inputs = function.params.iter().zip(&example.inputs);
    let inputs = inputs.map(|(param, value)| {
        format!("{} = {}", param.name, format_value(function, value, param.sort, syntax))
    });
    format!(
        "{} -> {}",
        inputs.format(", "),
        format_value(function, &example.output, function.sort, syntax)
    )
}
