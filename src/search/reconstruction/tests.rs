//! Reconstruction of terms in a grammar, and the rewrites and decision procedures that prove them.

use itertools::Itertools;
use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Evaluator, Problem};
use crate::runtime::{Context, WorkBudget};
use crate::search::reconstruction::Reconstructors;
use crate::smt::{POLL_INTERVAL, Satisfiability};
use crate::syntax::parse;
use crate::theory::Value;
use crate::verify;
use crate::verify::{PointSet, Verifier};

fn parse_problem(text: &str) -> Problem {
    parse(&format!("(set-logic ALL){text}(check-synth)")).unwrap().remove(0).problem
}

/// Reconstructs `reference`, a term over `x` and `y`, from `rules`, verifies the result and returns
/// its size.
fn reconstruct_reference(sort: &str, rules: &str, reference: &str) -> u32 {
    let problem = parse_problem(&format!(
        "(define-fun reference ((x {sort}) (y {sort})) {sort} {reference})
         (synth-fun f ((x {sort}) (y {sort})) {sort} ((S {sort})) ((S {sort} (x y {rules}))))
         (declare-var x {sort}) (declare-var y {sort})
         (constraint (= (f x y) (reference x y)))"
    ));
    let context = Context::default();
    let body = Reconstructors::new(&problem.functions)
        .reconstruct_body(0, &problem.macros[0].body, &mut WorkBudget::new(&context))
        .unwrap_or_else(|| panic!("{reference} is not reconstructed from {rules}"));
    verify::check(&problem, std::slice::from_ref(&body), false, &context).unwrap();
    body.size()
}

#[test]
fn constants_are_built_from_those_of_the_grammar() {
    assert_eq!(reconstruct_reference("Int", "1 100 (+ S S)", "301"), 7);
    assert_eq!(reconstruct_reference("Int", "1 100 (+ S S) (- S S)", "99"), 3);
    assert!(reconstruct_reference("Int", "1 10 (+ S S) (* S S)", "1000001") <= 13);
    assert!(
        reconstruct_reference("(_ BitVec 16)", "#x0001 (bvadd S S) (bvshl S S)", "#x0410") <= 21
    );
}

#[test]
fn missing_operators_are_emulated() {
    let word = "(_ BitVec 16)";
    assert_eq!(reconstruct_reference(word, "(bvor S S) (bvsub S S)", "(bvand x (bvnot y))"), 5);
    assert_eq!(reconstruct_reference(word, "(bvnand S S)", "(bvor x y)"), 7);
    assert_eq!(reconstruct_reference("Int", "0 (- S S)", "(+ x y)"), 5);
}

/// Generates a term of `sort` from the templates of its sort in `rules`, where `?T` stands for a term
/// of the sort `T`. The first `leaf_count` templates have no such operand.
fn generate_term(
    rules: &[(char, usize, &[&str])],
    sort: char,
    depth: u32,
    rng: &mut Xoshiro256PlusPlus,
) -> String {
    let &(_, leaf_count, templates) = rules.iter().find(|(name, ..)| *name == sort).unwrap();
    let is_leaf = leaf_count > 0 && (depth == 0 || rng.random_bool(0.15));
    let choices = if is_leaf { &templates[..leaf_count] } else { &templates[leaf_count..] };
    let mut pieces = choices.choose(rng).unwrap().split('?');
    let prefix = pieces.next().unwrap().to_string();
    pieces.fold(prefix, |text, piece| {
        let operand_sort = piece.chars().next().unwrap();
        text + &generate_term(rules, operand_sort, depth.saturating_sub(1), rng) + &piece[1..]
    })
}

const STRING_RULES: &[(char, usize, &[&str])] = &[
    (
        'S',
        5,
        &[
            "s",
            "s",
            "\"\"",
            "\"a\"",
            "\"ab\"",
            "(str.++ ?S ?S)",
            "(str.at ?S ?N)",
            "(str.substr ?S ?N ?N)",
            "(str.replace ?S ?S ?S)",
            "(ite ?B ?S ?S)",
            "(str.replace (str.at \"a\" ?N) \"a\" ?S)",
            "(str.replace \"\" (str.substr \"a\" 0 ?N) ?S)",
        ],
    ),
    ('N', 4, &["0", "1", "2", "(- 1)", "(str.len ?S)", "(str.indexof ?S ?S ?N)", "(- ?N ?N)"]),
    (
        'B',
        0,
        &[
            "(= ?S ?S)",
            "(< ?N ?N)",
            "(= ?N ?N)",
            "(str.prefixof ?S ?S)",
            "(str.suffixof ?S ?S)",
            "(str.contains ?S ?S)",
        ],
    ),
];

#[test]
fn bounded_strings_are_decided_as_by_brute_force() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(5);
    let texts = (0..=3)
        .flat_map(|length| std::iter::repeat_n("abxyz".chars(), length).multi_cartesian_product());
    let points =
        texts.map(|characters| [Value::from(String::from_iter(characters).as_str())]).collect_vec();
    let (mut valid_count, context) = (0, Context::default());
    for _ in 0..300 {
        let formula = generate_term(STRING_RULES, 'B', 2, &mut rng);
        let problem = parse_problem(&format!(
            "(declare-var s String) (constraint (or (> (str.len s) 3) {formula}))"
        ));
        let holds_at = |point: &[Value; 1]| {
            Evaluator { variables: point, bodies: &[] }.evaluate(&problem.constraints[0], &[])
                == Some(true.into())
        };
        let verifier = Verifier::new(&problem, &context);
        let mut query = verifier.start_query(&[], false);
        let verdict = std::iter::repeat_with(|| verifier.poll_query(&mut query, POLL_INTERVAL))
            .flatten()
            .next();
        let is_valid = points.iter().all(holds_at);
        assert_eq!(verdict == Some(Satisfiability::Unsat), is_valid, "{formula}: {verdict:?}");
        valid_count += usize::from(is_valid);
    }
    assert!(valid_count > 30, "only {valid_count} formulas are valid");
    assert_eq!(context.stats.z3_queries.load(std::sync::atomic::Ordering::Relaxed), 0);
}

const REAL_RULES: &[(char, usize, &[&str])] = &[
    (
        'R',
        5,
        &[
            "x",
            "y",
            "0.0",
            "1.0",
            "0.5",
            "(+ ?R ?R)",
            "(- ?R ?R)",
            "(- ?R)",
            "(* ?R ?R)",
            "(/ ?R 4.0)",
            "(ite ?B ?R ?R)",
        ],
    ),
    (
        'B',
        0,
        &["(< ?R ?R)", "(not (<= ?R ?R))", "(not (> ?R ?R))", "(>= ?R ?R)", "(distinct ?R ?R)"],
    ),
];

#[test]
fn normal_forms_preserve_values() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(6);
    let theories = [(REAL_RULES, "((x Real) (y Real))"), (STRING_RULES, "((s String))")];
    let (mut budget, mut changed_count) = (WorkBudget::new(&Context::default()), 0);
    for ((rules, params), _) in theories.into_iter().cartesian_product(0..300) {
        let formula = generate_term(rules, 'B', 3, &mut rng);
        let problem = parse_problem(&format!(
            "(define-fun g {params} Bool {formula}) (synth-fun f {params} Bool)"
        ));
        let original = &problem.macros[0].body;
        let normal = Reconstructors::new(&problem.functions)
            .simplify_bodies(vec![original.clone()], &mut budget)
            .remove(0);
        changed_count += usize::from(normal != *original);
        let mut points = PointSet::new(&problem.functions[0].params, 0);
        points.add_random_points(24, &["a".into(), "ab".into()]);
        for point in (0..points.len()).map(|row| points.get_point(row)) {
            assert_eq!(
                normal.evaluate(&point),
                original.evaluate(&point),
                "{formula} at {point:?}"
            );
        }
    }
    assert!(changed_count > 300, "only {changed_count} formulas are simplified");
}
