//! The bank's pruned, batched enumeration against brute force.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::problem::{Grammar, InputTable, NonterminalId, Term};
use crate::runtime::{Context, WorkBudget, Workers};
use crate::search::bank::{Bank, CostModel, EnumerationStatus};
use crate::syntax;
use crate::theory::{Bits, Value};

const MAX_SIZE: u32 = 6;

/// Lists every term of `nonterminal` with exactly `size` nodes, except those with a `Constant`.
pub fn list_terms(grammar: &Grammar, nonterminal: NonterminalId, size: u32) -> Vec<Term> {
    let mut terms = Vec::new();
    for (_, rule) in grammar.rules_of(nonterminal).filter(|(_, rule)| rule.size <= size) {
        let partitions = rule.operands.iter().map(|_| 1..size).multi_cartesian_product();
        for sizes in partitions.filter(|sizes| rule.size + sizes.iter().sum::<u32>() == size) {
            let choices = rule
                .operands
                .iter()
                .zip(sizes)
                .map(|(&operand, size)| list_terms(grammar, operand, size));
            let operands = choices.multi_cartesian_product();
            terms.extend(
                operands.filter_map(|operands| Some(rule.template()?.substitute_holes(&operands))),
            );
        }
    }
    terms
}

#[track_caller]
fn assert_bank_matches_brute_force(synth_fun: &str, inputs: &[Value]) {
    let function = syntax::parse(&format!("{synth_fun} (check-synth)"))
        .unwrap()
        .remove(0)
        .problem
        .functions
        .remove(0);
    let (grammar, start) = (&function.grammar, function.grammar.start());
    let compute_outputs =
        |term: &Term| inputs.chunks(1).map(|row| term.evaluate(row)).collect::<Vec<_>>();
    let mut expected = HashMap::new();
    for term in (1..=MAX_SIZE).flat_map(|size| list_terms(grammar, start, size)) {
        expected.entry(compute_outputs(&term)).or_insert(term.size());
    }

    let mut bank = Bank::new(
        CostModel::by_size(grammar.clone()),
        InputTable::new(&function.params, inputs.chunks(1)),
        &[],
    );
    let mut budget = WorkBudget::new(&Context::default());
    while bank.completed_cost() < MAX_SIZE {
        budget.run_with_limit(1, |budget| bank.enumerate_terms(budget));
    }
    let bank_terms = (0..bank.term_table(start).len())
        .map(|id| grammar.build_term(&bank.build_derivation(start, id)));
    let actual: HashMap<_, _> = bank_terms
        .filter(|term| term.size() <= MAX_SIZE)
        .map(|term| (compute_outputs(&term), term.size()))
        .collect();
    assert_eq!(actual, expected);
}

#[test]
fn integer_bank_with_mixed_nonterminals_matches_brute_force() {
    let rules = "((N Int (x 1 (+ N N) (* K N) (- N (abs K)) (ite B N K))) (K Int (3 (+ K x))) (B Bool ((= N K))))";
    let inputs = [0, 3, -7, 1 << 61].map(Value::from);
    assert_bank_matches_brute_force(&format!("(synth-fun f ((x Int)) Int {rules})"), &inputs);
}

#[test]
fn bit_vector_bank_matches_brute_force() {
    let rules =
        "((W (BitVec 5) (x #b00001 (bvnot W) (bvadd W W) (bvand W W) (bvashr W W) (bvsmod W W))))";
    let inputs = [0, 5, 16, 31, 22].map(|word| Bits::new(word, 5).into());
    assert_bank_matches_brute_force(
        &format!("(synth-fun f ((x (BitVec 5))) (BitVec 5) {rules})"),
        &inputs,
    );
}

#[test]
fn string_bank_matches_brute_force() {
    let rules = r#"((S String (x "" "a" (str.++ S S) (str.replace S S S) (str.substr S N N) (str.from_int N)))
                    (N Int (0 1 (str.len S) (str.indexof S S N))))"#;
    let inputs = ["", "banana", "a1"].map(Value::from);
    assert_bank_matches_brute_force(&format!("(synth-fun f ((x String)) String {rules})"), &inputs);
}

#[test]
fn full_bank_keeps_enumerating_without_storing_terms() {
    let source = r#"(synth-fun f ((x String)) String ((S String (x "a" "b" "c" (str.++ S S))))) (check-synth)"#;
    let function = syntax::parse(source).unwrap().remove(0).problem.functions.remove(0);
    let mut table = InputTable::new(&function.params, [&["-".into()][..]]);
    let target = table.interner.encode(function.sort, &"cba-cbac".into());
    let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
    bank.set_target_outputs(vec![target]);

    let status = bank.enumerate_terms(&mut WorkBudget::new(&Context {
        bank_bytes: 100_000,
        ..Context::default()
    }));
    let EnumerationStatus::TargetFound(id) = status else { panic!("{status:?}") };
    let actual = function.grammar.build_term(&bank.build_derivation(function.grammar.start(), id));
    assert_eq!(actual.evaluate(&["-".into()]), Some("cba-cbac".into()));
    assert!(!bank.is_lossless() && bank.memory_bytes() < 300_000, "{} bytes", bank.memory_bytes());
}

#[test]
fn parallel_enumeration_builds_the_same_bank_as_one_thread() {
    let cases: [(&str, [Value; 3]); 3] = [
        (
            r#"((x String)) String ((S String) (I Int))
               ((S String (x "-" (str.++ S S) (str.substr S I I) (str.at (str.++ S S) I)))
                (I Int (0 1 (+ I I) (str.len S))))"#,
            ["ab-cd".into(), "e".into(), "12-3".into()],
        ),
        (
            "((x Int)) Int ((I Int)) ((I Int (x 1 7 (+ I I) (* I I) (div I I) (- I I))))",
            [0.into(), (-5).into(), i64::MAX.into()],
        ),
        (
            "((x (_ BitVec 32))) (_ BitVec 32) ((V (_ BitVec 32)))
             ((V (_ BitVec 32) (x #x00000003 (bvadd V V) (bvmul V V) (bvlshr V V) (bvnot V))))",
            [7, 0x1234_5678, 0xffff_0001].map(|word| Bits::new(word, 32).into()),
        ),
    ];
    for ((signature, inputs), bank_bytes) in cases.iter().cartesian_product([1 << 28, 1 << 24]) {
        let query =
            syntax::parse(&format!("(synth-fun f {signature}) (check-synth)")).unwrap().remove(0);
        let function = &query.problem.functions[0];
        let enumerate = |thread_count: usize| {
            let table = InputTable::new(&function.params, inputs.chunks(1));
            let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
            let workers = Some(Arc::new(Workers::new(thread_count, 1)));
            let mut budget = WorkBudget::new(&Context { bank_bytes, ..Context::default() })
                .with_workers(workers);
            budget.run_with_limit(40_000_000, |budget| bank.enumerate_terms(budget));
            let (start, table) =
                (function.grammar.start(), bank.term_table(function.grammar.start()));
            let terms = table.iter().step_by(97).map(|(id, outputs)| {
                let values =
                    outputs.iter().map(|&lane| bank.interner().decode(function.sort, lane));
                (
                    function.grammar.build_term(&bank.build_derivation(start, id)),
                    values.collect_vec(),
                )
            });
            (budget.work_done(), table.len(), terms.collect_vec())
        };
        let (sequential, parallel) = (enumerate(1), enumerate(3));
        assert_eq!((sequential.0, sequential.1), (parallel.0, parallel.1), "{signature}");
        assert!(sequential.1 > 1000 && sequential.2 == parallel.2, "{signature}");
    }
}
