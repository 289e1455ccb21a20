//! Describes the errors in a reply, as feedback for the model.

use itertools::Itertools;

use super::prompt::{format_example, format_value};
use crate::guide::{ConcreteSyntax, GuidanceModel, Proposal, Settings};
use crate::problem::{Example, Function, Problem, Specification, Term};
use crate::runtime::Context;
use crate::verify::{self, Rejection};

/// The maximum number of failed examples that are reported for one function.
const MAX_REPORTED_MISMATCHES: usize = 5;

/// Returns the errors in `reply`; `None` if it solves `problem` or cannot be refuted.
pub(super) fn find_errors(
    problem: &Problem,
    syntax: &dyn ConcreteSyntax,
    reply: &str,
) -> Option<Vec<String>> {
    let proposals = syntax.parse_proposals(reply);
    let bodies = problem.functions.iter().map(|function| extract_body(function, &proposals));
    let bodies: Vec<Term> = match bodies.collect() {
        Ok(bodies) => bodies,
        Err(errors) => return Some(errors),
    };
    if let Specification::Examples(examples) = problem.classify_specification() {
        let mismatches = problem.functions.iter().zip(&bodies).zip(&examples).flat_map(
            |((function, body), examples)| {
                let describe_mismatch = move |example: &Example| {
                    let actual = body
                        .evaluate(&example.inputs)
                        .map(|value| format_value(function, &value, function.sort, syntax));
                    let expected = format_example(function, example, syntax);
                    format!(
                        "{expected} is required, but your program gives {}",
                        actual.as_deref().unwrap_or("no value")
                    )
                };
                examples
                    .iter()
                    .filter(move |example| !example.is_satisfied_by(body))
                    .take(MAX_REPORTED_MISMATCHES)
                    .map(describe_mismatch)
            },
        );
        return Some(mismatches.collect_vec()).filter(|mismatches| !mismatches.is_empty());
    }
    let Err(Rejection::Wrong { constraint, point }) =
        verify::check(problem, &bodies, false, &Context::default())
    else {
        return None;
    };
    let values = problem
        .variables
        .iter()
        .zip(&point)
        .map(|(variable, value)| format!(", {} = {value}", variable.name));
    Some(vec![format!("demand number {} is false{}", constraint + 1, values.format(""))])
}

/// Returns the largest program for `function` in `proposals` if it is in the grammar, and otherwise
/// the errors.
fn extract_body(function: &Function, proposals: &[Proposal]) -> Result<Term, Vec<String>> {
    let settings = Settings { fragments: false, ..Settings::default() };
    let guide =
        GuidanceModel::new(function, &Proposal::select_bodies(proposals, function), settings);
    let Some(repaired) =
        guide.proposals.iter().max_by_key(|proposal| guide.sketches.get_size(proposal.sketch))
    else {
        return Err(vec![format!("the reply has no program for `{}`", function.name)]);
    };
    match guide.sketches.build_derivation(&guide.base_grammar, repaired.sketch, &mut |_| None) {
        Some(derivation) => Ok(guide.base_grammar.build_term(&derivation)),
        None => Err(repaired.holes.iter().map(|hole| guide.describe_hole(hole)).unique().collect()),
    }
}
