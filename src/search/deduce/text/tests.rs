//! Checks each string and integer deduction rule against forward evaluation: a term is planted, and
//! the deducer must reproduce its outputs from a bank that contains little more than the leaves.

use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::problem::{Function, InputTable, Term};
use crate::runtime::{Context, WorkBudget};
use crate::search::Goal;
use crate::search::bank::{Bank, CostModel};
use crate::search::deduce::Deducer;
use crate::search::deduce::text::StringDeducer;
use crate::syntax;
use crate::syntax::sexpr::SExprParser;
use crate::theory::Value;

const RULES: &str = r#"
  (S String (s "" " " "," "-" (str.++ S S) (str.replace S S S) (str.at S N) (str.substr S N N) (str.from_int N)))
  (N Int (k 0 1 2 (+ N N) (- N N) (str.len S) (str.to_int S) (str.indexof S S N)))
  (B Bool ((= N N) (str.prefixof S S)))"#;

fn parse_planted_term(sort: &str, body: &str) -> (Function, Term) {
    let start = &sort[..1].replace('I', "N");
    let source = format!(
        "(synth-fun f ((s String) (k Int)) {sort} ((Start {sort} ({start})) {RULES})) (check-synth)"
    );
    let query = syntax::parse(&source).unwrap().remove(0);
    let text = format!("((s String) (k Int)) {sort} {body}");
    let parts: Vec<_> = SExprParser::new(&text, 0).map(Result::unwrap).collect();
    let function = query.problem.functions[0].clone();
    let term = query.parse_body(&function, &parts[0], &parts[1], &parts[2]).unwrap();
    (function, term)
}

/// Generates a line such as `407,kq wem,xa-pl-ut,zzr b`, and an integer.
fn generate_inputs(rng: &mut Xoshiro256PlusPlus) -> Vec<Value> {
    let mut line = rng.random_range(1..5000).to_string();
    for separator in ", ,--, ".chars() {
        line.push(separator);
        let len = rng.random_range(2..7);
        line.extend((0..len).map(|_| rng.random_range('a'..='z')));
    }
    vec![line.as_str().into(), rng.random_range(0..40).into()]
}

#[track_caller]
fn assert_deduced(sort: &str, body: &str) {
    let (function, planted) = parse_planted_term(sort, body);
    for seed in 0..5 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let rows: Vec<Vec<Value>> = (0..8).map(|_| generate_inputs(&mut rng)).collect();
        let outputs: Vec<Value> = rows.iter().map(|row| planted.evaluate(row).unwrap()).collect();
        let mut table = InputTable::new(&function.params, rows.iter().map(Vec::as_slice));
        let expected_outputs =
            outputs.iter().map(|output| table.interner.encode(function.sort, output)).collect();
        let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
        let mut budget = WorkBudget::new(&Context::default());
        while bank.completed_cost() < 3 {
            budget.run_with_limit(1, |budget| bank.enumerate_terms(budget));
        }

        let goal = Goal::exact(function.grammar.start(), expected_outputs);
        let found = budget.run_with_limit(30_000_000, |budget| {
            StringDeducer::new(&bank).solve_goal(&mut bank, &goal, u32::MAX, budget)
        });
        let found = function
            .grammar
            .build_term(&found.unwrap_or_else(|| panic!("nothing found with seed {seed}")));
        assert_eq!(
            rows.iter().map(|row| found.evaluate(row).unwrap()).collect::<Vec<_>>(),
            outputs
        );
        assert!(function.grammar.derive_term(&found).is_ok());
        assert!(
            found.size() <= planted.size() + 2,
            "{} nodes for {} with seed {seed}",
            found.size(),
            planted.size()
        );
    }
}

#[test]
fn deduces_character_after_delimiter() {
    assert_deduced("String", r#"(str.at s (+ (str.indexof s "-" 0) 2))"#);
}

#[test]
fn deduces_suffix() {
    assert_deduced(
        "String",
        r#"(str.substr s (+ (str.indexof s "-" (+ (str.indexof s "-" 0) 1)) 1) (str.len s))"#,
    );
}

#[test]
fn deduces_substring_between_delimiters() {
    assert_deduced(
        "String",
        r#"(str.substr s (str.indexof s " " 0) (- (str.indexof s "-" 0) (str.indexof s " " 0)))"#,
    );
}

#[test]
fn deduces_concatenation() {
    assert_deduced(
        "String",
        r#"(str.++ (str.at s (- (str.len s) 1)) (str.++ "-" (str.substr s 0 (str.indexof s " " 0))))"#,
    );
}

#[test]
fn deduces_nested_replacements() {
    assert_deduced(
        "String",
        r#"(str.replace (str.replace (str.replace (str.replace s "," "") "," "") "-" " ") "-" " ")"#,
    );
}

#[test]
fn deduces_replacement_in_substring() {
    assert_deduced(
        "String",
        r#"(str.replace (str.substr s (str.indexof s " " 0) (str.len s)) "-" "")"#,
    );
}

#[test]
fn deduces_sum_converted_to_string() {
    assert_deduced(
        "String",
        r#"(str.from_int (+ (+ k 2) (str.to_int (str.substr s 0 (str.indexof s "," 0)))))"#,
    );
}

#[test]
fn deduces_integer_parsed_from_string() {
    assert_deduced("Int", r#"(str.to_int (str.++ (str.at s 0) (str.from_int k)))"#);
}

#[test]
fn deduces_sum_of_three_terms() {
    assert_deduced("Int", r#"(- (+ (- (str.len s) 2) (str.indexof s "-" 0)) k)"#);
}

#[test]
fn deduces_threshold_without_comparison_operator() {
    assert_deduced(
        "Bool",
        r#"(str.prefixof (str.from_int (- k (+ (+ (+ 2 2) (+ 2 2)) (+ (+ 2 2) (+ 2 2))))) "")"#,
    );
}

#[test]
fn deduces_with_empty_bank() {
    let (function, _) = parse_planted_term("String", "s");
    let mut table = InputTable::new(&function.params, [&["ab".into(), 0.into()][..]]);
    let goal = Goal::exact(
        function.grammar.start(),
        vec![table.interner.encode(function.sort, &"-, ".into())],
    );
    let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
    let mut budget = WorkBudget::new(&Context::default());
    let found = budget.run_with_limit(1_000_000, |budget| {
        StringDeducer::new(&bank).solve_goal(&mut bank, &goal, u32::MAX, budget)
    });
    assert_eq!(bank.evaluate_derivation(&found.unwrap()), Some(goal.expected));
}
