//! Random problems generated from a known solution, for differential testing of solvers.
//!
//! A grammar is sampled first, then a term of it, and the constraints are derived from that term.
//! All three are built as text, so the reader and the printer are under test too.

mod grammar;
mod languages;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use self::grammar::RandomFunction;
use self::languages::Language;
use crate::problem::{Node, Term};
use crate::syntax::{Dialect, Printer, parse};

const MAX_RULES_APPLIED: usize = 4;
const MAX_EXAMPLE_COUNT: usize = 10;

/// A problem and one of its solutions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlantedProblem {
    /// The problem: in SyGuS version 1 if a grammar has a `let`, and otherwise in 2.1.
    pub text: String,
    /// The solution, as one `define-fun` per function.
    pub solution: String,
}

/// Generates the problem for `seed`. It is the same on every machine.
pub fn generate_problem(seed: u64) -> PlantedProblem {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    let language = &Language::sample(seed, rng);
    let allows_let =
        language.sorts.iter().all(|&sort| "IVB".contains(sort)) && rng.random_bool(0.15);
    let names = if rng.random_bool(0.2) { &["f", "g"][..] } else { &["f"] };
    let functions = names
        .iter()
        .map(|name| RandomFunction::sample(name, language, allows_let, rng))
        .collect_vec();
    let sample_body = |function: &RandomFunction| {
        let rule_count = rng.random_range(1..=MAX_RULES_APPLIED / functions.len());
        function.sample_term(0, rule_count, language, rng)
    };
    let bodies = functions.iter().map(sample_body).collect_vec();
    let define_functions = |prefix: &str| {
        let define_function = |(function, body): (&RandomFunction, &String)| {
            let signature = function.format_signature(language);
            format!("(define-fun {prefix}{} {signature} {body})", function.name)
        };
        functions.iter().zip(&bodies).map(define_function).join("\n")
    };
    let (solution, references) = (define_functions(""), define_functions("reference_"));

    let mut lines = solution.lines().map(|line| format!("; planted: {line}")).collect_vec();
    lines.push(language.format_preamble());
    lines.extend(functions.iter().flat_map(|function| function.macros.iter().cloned()));
    let is_version_1 = functions.iter().any(|function| function.has_let);
    lines.extend(
        functions.iter().map(|function| function.format_declaration(language, is_version_1)),
    );
    let declarations = lines.join("\n");
    let constraints = match language.is_logical {
        true => format!("{references}\n{}", sample_constraints(&functions, language, rng)),
        false => {
            sample_examples(&functions, &format!("{declarations}\n{references}"), language, rng)
        }
    };
    PlantedProblem { text: format!("{declarations}\n{constraints}\n(check-synth)\n"), solution }
}

/// Relates each function to its reference on declared variables. A later function's argument is
/// sometimes a call of the first, which links the two.
fn sample_constraints(
    functions: &[RandomFunction],
    language: &Language,
    rng: &mut Xoshiro256PlusPlus,
) -> String {
    let (mut lines, mut first_call) = (Vec::new(), None::<(char, String)>);
    for function in functions {
        // The first function's variables are named like its parameters.
        let prefix = if first_call.is_some() { function.name } else { "" };
        let variables = function
            .params
            .iter()
            .map(|(name, sort)| (format!("{prefix}{name}"), *sort))
            .collect_vec();
        let mut arguments = variables.iter().map(|(name, sort)| match &first_call {
            Some((call_sort, call)) if call_sort == sort && rng.random_bool(0.5) => call,
            _ => name,
        });
        let application = format!("{} {}", function.name, arguments.join(" "));
        let relation = match function.sort() {
            'I' | 'R' if rng.random_bool(0.3) => ">=",
            'V' if rng.random_bool(0.3) => "bvule",
            'B' if rng.random_bool(0.3) => "=>",
            _ => "=",
        };
        let formula = format!("({relation} ({application}) (reference_{application}))");
        let bindings =
            variables.iter().map(|(name, sort)| format!("{name} {}", language.format_sort(*sort)));
        if functions.len() == 1 && rng.random_bool(0.2) {
            lines.push(format!("(constraint (forall (({})) {formula}))", bindings.format(") (")));
        } else {
            lines.extend(bindings.map(|binding| format!("(declare-var {binding})")));
            lines.push(format!("(constraint {formula})"));
        }
        first_call.get_or_insert((function.sort(), format!("({application})")));
    }
    lines.join("\n")
}

/// Evaluates the references, which `definitions` defines, on random inputs. An input on which a
/// reference is undefined gives no example.
fn sample_examples(
    functions: &[RandomFunction],
    definitions: &str,
    language: &Language,
    rng: &mut Xoshiro256PlusPlus,
) -> String {
    let mut applications = Vec::new();
    for function in functions {
        for _ in 0..rng.random_range(1..=MAX_EXAMPLE_COUNT) {
            let arguments =
                function.params.iter().map(|param| language.sample_value(param.1, 4, rng));
            applications.push(format!("{} {}", function.name, arguments.format(" ")));
        }
    }
    let probes =
        applications.iter().map(|call| format!("(constraint (= (reference_{call}) ({call})))"));
    let text = format!("{definitions}\n{}\n(check-synth)", probes.format("\n"));
    let query = parse(&text)
        .unwrap_or_else(|error| panic!("{error} in a planted problem:\n{text}"))
        .remove(0);
    let printer = Printer::for_body(Dialect::default(), &[]);
    let examples =
        applications.iter().zip(&query.problem.constraints).filter_map(|(call, probe)| {
            let reference = &probe.operands()[0];
            let output = Term::leaf(Node::Literal(reference.evaluate(&[])?), reference.sort());
            Some(format!("(constraint (= ({call}) {}))", printer.format_term(&output)))
        });
    examples.format("\n").to_string()
}
