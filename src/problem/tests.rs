//! Deep and exponentially shared input, through the library and on a test thread's small stack.

use pretty_assertions::assert_eq;

use crate::search::Outcome;
use crate::solve::{Control, Options, solve};
use crate::syntax;
use crate::syntax::limits;

const SUM_GRAMMAR: &str = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x (+ 1 N)))))";

fn solve_to_definition(commands: &str) -> String {
    let query = syntax::parse(&format!("{commands} (check-synth)")).unwrap().remove(0);
    match solve(&query.problem, &Options::default(), &Control::default()) {
        Outcome::Solved(bodies) => {
            query.dialect.format_definition(&query.problem.functions[0], &bodies[0])
        }
        failure => panic!("{failure:?}"),
    }
}

#[test]
fn nesting_beyond_limit_is_rejected() {
    let error = syntax::parse(&"(".repeat(1_000_000)).unwrap_err();
    assert_eq!(
        (error.span.start, &*error.message),
        (limits::MAX_NESTING, "parentheses nest deeper than the limit of 50000")
    );
}

#[test]
fn nesting_up_to_limit_is_accepted() {
    let depth = limits::MAX_NESTING - 2;
    let one = format!("{}1{}", "(- 3 ".repeat(depth), ")".repeat(depth));
    assert_eq!(
        solve_to_definition(&format!("{SUM_GRAMMAR} (constraint (= (f 0) {one}))")),
        "(define-fun f ((x Int)) Int (+ 1 x))"
    );
}

#[test]
fn nested_lets_share_subterms() {
    let one = format!(
        "(let ((a 1)) {}a{})",
        "(let ((a (- (+ a a) a))) ".repeat(10_000),
        ")".repeat(10_000)
    );
    assert_eq!(
        solve_to_definition(&format!("{SUM_GRAMMAR} (constraint (= (f 0) {one}))")),
        "(define-fun f ((x Int)) Int (+ 1 x))"
    );
}

#[test]
fn macros_that_call_each_other_twice_are_not_expanded_as_a_tree() {
    let macros: String = (1..=200)
        .map(|index| {
            format!("(define-fun m{index} ((x Int)) Int (- (m{0} x) (- (m{0} x) x)))", index - 1)
        })
        .collect();
    let function = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (1 (m200 x) (+ N N)))))";
    let commands = format!(
        "(define-fun m0 ((x Int)) Int x) {macros} {function} (constraint (= (f 7) (m200 14)))"
    );
    assert_eq!(
        solve_to_definition(&commands),
        "(define-fun f ((x Int)) Int (+ (m200 x) (m200 x)))"
    );
}

#[test]
fn solution_of_depth_3000_is_found() {
    let expected =
        format!("(define-fun f ((x Int)) Int {}x{})", "(+ 1 ".repeat(3000), ")".repeat(3000));
    assert!(solve_to_definition(&format!("{SUM_GRAMMAR} (constraint (= (f 0) 3000))")) == expected);
}
