//! Tests weight minimization and enumeration of multiple solutions.

use std::ops::ControlFlow;

use pretty_assertions::assert_eq;

use crate::search::Outcome;
use crate::solve::{Control, Options, minimize, solutions};
use crate::syntax;
use crate::syntax::Printer;

fn build_doubling_query(productions: &str) -> syntax::Query {
    let constraints = "(constraint (= (f 3) 6)) (constraint (= (f 10) 20)) (check-synth)";
    syntax::parse(&format!(
        "(synth-fun f ((x Int)) Int ((N Int)) ((N Int ({productions})))) {constraints}"
    ))
    .unwrap()
    .remove(0)
}

fn format_body(query: &syntax::Query, body: &crate::problem::Term) -> String {
    Printer::for_body(query.dialect, &query.problem.functions[0].params).format_term(body)
}

fn find_minimal_solution(query: &syntax::Query) -> String {
    let outcome = minimize(&query.problem, &Options::default(), &Control::default(), |_| {
        ControlFlow::Continue(())
    });
    let Outcome::Solved(bodies) = outcome else { panic!("{outcome:?}") };
    format_body(query, &bodies[0])
}

fn find_solutions(query: &syntax::Query, count: usize) -> Vec<String> {
    let mut solution_texts = Vec::new();
    solutions(&query.problem, &Options::default(), &Control::default(), count, |bodies| {
        solution_texts.push(format_body(query, &bodies[0]));
        ControlFlow::Continue(())
    });
    solution_texts
}

#[test]
fn minimization_terminates_with_optimality_proof() {
    assert_eq!(find_minimal_solution(&build_doubling_query("x 1 (+ N N) (- N N)")), "(+ x x)");
}

#[test]
fn minimization_uses_weights_instead_of_size() {
    let query = build_doubling_query("x 0 (! (+ N N) :weight 9) (- N N)");
    assert_eq!(find_minimal_solution(&query), "(- x (- 0 x))");
}

#[test]
fn solutions_are_sorted_by_weight() {
    let query = build_doubling_query("x (! 2 :weight 3) (! (+ N N) :weight 4) (* N N)");
    assert_eq!(find_solutions(&query, 2), ["(* x 2)", "(+ x x)"]);
}

#[test]
fn finite_grammar_yields_all_solutions() {
    assert_eq!(
        find_solutions(&build_doubling_query("(* 2 x) (- (* 3 x) x) (+ x 3)"), 10),
        ["(* 2 x)", "(- (* 3 x) x)"]
    );
}

#[test]
fn many_solutions_are_distinct_and_in_order() {
    let solution_texts = find_solutions(&build_doubling_query("x 0 1 (+ N N) (- N N)"), 40);
    assert_eq!(solution_texts.iter().collect::<std::collections::HashSet<_>>().len(), 40);
    assert!(
        solution_texts.is_sorted_by_key(|solution| solution.split(' ').count()),
        "{solution_texts:#?}"
    );
}
