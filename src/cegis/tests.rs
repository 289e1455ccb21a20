//! Tests the verifier on logical constraints, planted problems, and the handling of z3 failures.

use itertools::Itertools;
use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::problem::{Node, Problem, Term};
use crate::runtime::Context;
use crate::search::Outcome;
use crate::solve::{Control, Options, solve};
use crate::syntax::sexpr::SExprParser;
use crate::syntax::{Query, parse};
use crate::theory::{Bits, Sort, Value};
use crate::verify::{Rejection, check};

fn parse_query(text: &str) -> Query {
    parse(&format!("{text}(check-synth)")).unwrap().remove(0)
}

/// Returns the verifier's result on `body` for the only function, and the number of z3 queries.
fn verify_body(text: &str, body: &str, with_z3: bool) -> (Result<(), Rejection>, u64) {
    let query = parse_query(text);
    let function = &query.problem.functions[0];
    let definition =
        format!("{} {} {body}", query.dialect.format_params(&function.params), function.sort);
    let parts: Vec<_> = SExprParser::new(&definition, 0).map(Result::unwrap).collect();
    let body = query.parse_body(function, &parts[0], &parts[1], &parts[2]).unwrap();
    let context = Context::default();
    (
        check(&query.problem, &[body], with_z3, &context),
        context.stats.z3_queries.load(std::sync::atomic::Ordering::Relaxed),
    )
}

fn find_counterexample(text: &str, body: &str) -> (usize, Vec<Value>) {
    match verify_body(text, body, false).0 {
        Err(Rejection::Wrong { constraint, point }) => (constraint, point),
        other => panic!("expected a counterexample, got {other:?}"),
    }
}

const DOUBLE: &str =
    "(synth-fun f ((x Int)) Int)(declare-var n Int)(constraint true)(constraint (= (f n) (+ n n)))";

#[test]
fn correct_linear_solution_takes_no_z3_query_and_may_use_let() {
    assert!(matches!(verify_body(DOUBLE, "(let ((y (+ x 1))) (- (+ y y) 2))", false), (Ok(()), 0)));
}

#[test]
fn solution_refuted_by_sample_points_takes_no_query() {
    assert!(matches!(
        verify_body(DOUBLE, "x", false),
        (Err(Rejection::Wrong { constraint: 1, .. }), 0)
    ));
}

#[test]
fn unique_counterexample_is_found() {
    assert_eq!(
        find_counterexample(DOUBLE, "(ite (= x (- 987654321)) 0 (* 2 x))"),
        (1, vec![Value::from(-987_654_321)])
    );
    let text = "(synth-fun f ((s String)) Bool)(declare-var t String)(constraint (f t))";
    assert_eq!(
        find_counterexample(text, r#"(distinct s "q""\u{7}")"#),
        (0, vec![Value::from("q\"\u{7}")])
    );
}

#[test]
fn small_domains_are_decided_without_z3() {
    let bit_vector_problem =
        "(synth-fun f ((x (_ BitVec 16))) Bool)(declare-var w (_ BitVec 16))(constraint (f w))";
    assert!(matches!(
        verify_body(bit_vector_problem, "(bvule (bvand x #x0ff0) x)", false),
        (Ok(()), 0)
    ));
    assert_eq!(
        find_counterexample(bit_vector_problem, "(distinct x #xbeef)"),
        (0, vec![Bits::new(0xbeef, 16).into()])
    );

    let names = (0..20).map(|index| format!("b{index}")).collect_vec();
    let circuit = format!(
        "(synth-fun f ({}) Bool){}(constraint (f {}))",
        names.iter().map(|name| format!("({name} Bool)")).join(""),
        names.iter().map(|name| format!("(declare-var {name} Bool)")).join(""),
        names.join(" ")
    );
    let row = (0..20).map(|index| index % 3 != 1).collect_vec();
    let literals =
        names.iter().zip(&row).map(|(name, truth)| format!("(xor {name} {truth})")).join(" ");
    assert_eq!(
        find_counterexample(&circuit, &format!("(or {literals})")),
        (0, row.into_iter().map(Value::from).collect())
    );
    assert!(matches!(verify_body(&circuit, &format!("(or {literals} b0)"), false), (Ok(()), 0)));
}

#[test]
fn solution_must_hold_for_any_division_by_zero_result() {
    let text = "(synth-fun f ((x Int)) Int)(declare-var n Int)(constraint (= (f n) 0))";
    assert_eq!(find_counterexample(text, "(div 0 x)"), (0, vec![0.into()]));
    assert!(verify_body(text, "(- (div 1 x) (div 1 x))", false).0.is_ok());
}

#[test]
fn points_violating_assumptions_are_ignored() {
    let text =
        "(synth-fun f ((x Int)) Int)(declare-var n Int)(constraint (> (f n) 3))(assume (> n 2))";
    assert!(verify_body(text, "(+ x 1)", false).0.is_ok());
    assert_eq!(find_counterexample(text, "x"), (0, vec![3.into()]));
}

#[test]
fn examples_use_z3_only_on_request() {
    let text = "(synth-fun f ((x Int)) Int)(constraint (= (f 2) 4))";
    assert!(matches!(verify_body(text, "(+ x 2)", false), (Ok(()), 0)));
    assert!(matches!(verify_body(text, "(+ x 2)", true), (Ok(()), 1)));
}

#[test]
fn unbound_local_is_rejected() {
    let problem = parse_query("(synth-fun f ((x Int)) Int)").problem;
    let verdict = check(
        &problem,
        &[Term::leaf(Node::Local("y".into()), Sort::Int)],
        false,
        &Context::default(),
    );
    assert!(matches!(verdict, Err(Rejection::OutsideGrammar(0, _))), "{verdict:?}");
}

fn solve_problem(problem: &Problem) -> Outcome {
    let options = Options {
        threads: Some(1),
        timeout: Some(std::time::Duration::from_secs(30)),
        ..Options::default()
    };
    solve(problem, &options, &Control::default())
}

fn generate_linear_term(rng: &mut Xoshiro256PlusPlus) -> String {
    let [a, b, c] = [4, 4, 30]
        .map(|max_magnitude| Value::from(rng.random_range(-max_magnitude..=max_magnitude)));
    format!("(+ (* {a} x) (* {b} y) {c})")
}

#[test]
fn planted_piecewise_linear_functions_are_reconstructed_in_restricted_grammar() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    for _ in 0..12 {
        let [p, q, a, b, c] = [(); 5].map(|()| generate_linear_term(&mut rng));
        let text = format!(
            "(synth-fun f ((x Int) (y Int)) Int ((N Int) (B Bool))
               ((N Int (x y 1 (+ N N) (- N N) (ite B N N))) (B Bool ((> N N)))))
             (declare-var x Int)(declare-var y Int)
             (constraint (ite (<= {p} 0) (= (f x y) {a}) (ite (= {q} 0) (>= (f x y) {b}) (< (f x y) {c}))))"
        );
        let found = solve_problem(&parse_query(&text).problem);
        assert!(matches!(found, Outcome::Solved(_)), "{text}: {found:?}");
    }
}

#[test]
fn planted_loop_has_invariant_iff_postcondition_holds() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(7);
    for error in [0, 1].repeat(5) {
        let [start, step] = [(); 2].map(|()| rng.random_range(1..40));
        let text = format!(
            "(synth-inv inv ((i Int) (s Int) (n Int)))
             (define-fun pre ((i Int) (s Int) (n Int)) Bool (and (= i 0) (= s {start}) (>= n 0)))
             (define-fun step ((i Int) (s Int) (n Int) (j Int) (t Int) (m Int)) Bool
               (and (< i n) (= j (+ i 1)) (= t (+ s {step})) (= m n)))
             (define-fun post ((i Int) (s Int) (n Int)) Bool (=> (>= i n) (= s (+ {start} (* {} n)))))
             (inv-constraint inv pre step post)",
            step + error
        );
        match (error, solve_problem(&parse_query(&text).problem)) {
            (0, Outcome::Solved(_)) | (1, Outcome::Infeasible(_)) => {}
            (_, other) => panic!("{text}: {other:?}"),
        }
    }
}
