//! Deduction for bit-vectors and Booleans, against forward evaluation and brute force.

use std::collections::BTreeSet;

use itertools::Itertools;
use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::known_bits::is_invertible;
use crate::problem::{
    Derivation, Example, Function, Grammar, InputTable, NonterminalId, Problem, Term,
};
use crate::runtime::{Context, WorkBudget};
use crate::search::bank::{Bank, CostModel};
use crate::search::deduce::Deducer;
use crate::search::deduce::bits::{BitDeducer, BoolLayout, EscalatingDeducer, KnownBits};
use crate::search::{Goal, Outcome};
use crate::solve::{Control, Options};
use crate::theory::{Bits, Op, Value};
use crate::{solve, syntax};

const MIXED_RULES: &str = "x y z (bvnot S) (bvneg S) (bvand S S) (bvor S S) (bvxor S S) (bvadd S S) (bvsub S S) (bvmul S S)";
const MACROS: &str = "
    (define-fun andn ((a (_ BitVec 32)) (b (_ BitVec 32))) (_ BitVec 32) (bvand (bvnot b) a))
    (define-fun rsub ((a (_ BitVec 32)) (b (_ BitVec 32))) (_ BitVec 32) (bvsub b a))
    (define-fun half-sum ((a (_ BitVec 32)) (b (_ BitVec 32))) (_ BitVec 32) (bvlshr (bvadd a b) #x00000001))
    (define-fun mix ((a (_ BitVec 32))) (_ BitVec 32) (bvmul #x9e3779b9 ((_ rotate_left 5) a)))";

fn parse_function(source: &str) -> Function {
    syntax::parse(&format!("(set-logic BV) {source} (check-synth)"))
        .unwrap()
        .remove(0)
        .problem
        .functions
        .remove(0)
}

/// A function of three 32-bit words with the rules `top`, over a nonterminal `S` with the rules
/// `inner`.
fn build_word_function(top: &str, inner: &str) -> Function {
    let word = "(_ BitVec 32)";
    let result = if top.contains("bvult") { "Bool" } else { word };
    parse_function(&format!(
        "{MACROS} (synth-fun f ((x {word}) (y {word}) (z {word})) {result} ((T {result}) (S {word}))
            ((T {result} ({top})) (S {word} ({inner}))))"
    ))
}

fn generate_inputs(count: usize, rng: &mut Random) -> Vec<Box<[Value]>> {
    (0..count).map(|_| (0..3).map(|_| Bits::new(rng.random(), 32).into()).collect()).collect()
}

/// A random derivation of about `size` nodes.
fn generate_derivation(
    grammar: &Grammar,
    nonterminal: NonterminalId,
    size: u32,
    rng: &mut Random,
) -> Derivation {
    let rules = grammar.rules_of(nonterminal).collect_vec();
    let suitable = rules
        .iter()
        .filter(|(_, rule)| rule.operands.is_empty() == (size <= 1))
        .copied()
        .collect_vec();
    let &(id, rule) = suitable.choose(rng).or(rules.first()).unwrap();
    let operand_size = size.saturating_sub(1) / rule.operands.len().max(1) as u32;
    grammar.apply_rule(
        id,
        rule.operands
            .iter()
            .map(|&operand| generate_derivation(grammar, operand, operand_size, rng)),
    )
}

fn build_bank(max_cost: u32, function: &Function, inputs: &[Box<[Value]>]) -> Bank {
    let table = InputTable::new(&function.params, inputs.iter().map(|row| &row[..]));
    let mut bank = Bank::new(CostModel::by_size(function.grammar.clone()), table, &[]);
    while bank.completed_cost() < max_cost {
        WorkBudget::new(&Context::default())
            .run_with_limit(1, |budget| bank.enumerate_terms(budget));
    }
    bank
}

fn run_deducer(
    deducer: &mut dyn Deducer,
    bank: &mut Bank,
    outputs: &[u64],
    work: u64,
) -> Option<Derivation> {
    let goal = Goal::exact(bank.grammar().start(), outputs.to_vec());
    bank.set_target_outputs(outputs.to_vec());
    WorkBudget::new(&Context::default())
        .run_with_limit(work, |budget| deducer.solve_goal(bank, &goal, u32::MAX, budget))
}

fn solve_examples(function: &Function, examples: &[Example]) -> Outcome {
    let options =
        Options { threads: Some(1), max_programs: Some(20_000_000), ..Options::default() };
    solve::solve(&Problem::from_examples(function.clone(), examples), &options, &Control::default())
}

#[test]
fn known_bits_inversion_is_sound_and_exact_for_invertible_operators() {
    use Op::*;
    let mut rng = Random::seed_from_u64(1);
    for width in [1, 4, 7, 32, 60, 64] {
        let extra = (64 - width).min(3);
        let unary = [BvNot, BvNeg, RotateLeft(3), RotateRight(9), Extract(width - 1, width / 2)];
        let unary =
            unary.into_iter().chain([ZeroExtend(extra), SignExtend(extra)]).map(|op| (op, 1));
        let binary = [BvAnd, BvOr, BvXor, BvAdd, BvSub, BvMul, BvShl, BvLshr, BvAshr, BvUdiv]
            .map(|op| (op, 2));
        for ((op, arity), hole_index, _) in itertools::iproduct!(unary.chain(binary), 0..2, 0..200)
        {
            let mut word = || {
                (rng.random::<u64>() >> rng.random_range(0..64)).rotate_left(rng.random_range(0..3))
            };
            let [operand, other, random_bits] =
                [word(), word(), word()].map(|word| Bits::new(word, width).to_u64().unwrap());
            let hole_index = hole_index % arity;
            let forward = |operand: u64| {
                let mut operands = vec![Value::from(Bits::new(other, width)); arity];
                operands[hole_index] = Bits::new(operand, width).into();
                op.apply(&operands).unwrap().as_bits().unwrap().clone()
            };
            let (result, all) =
                (forward(operand).to_u64().unwrap(), u64::MAX >> (64 - forward(operand).width()));
            for mask in [all, all & rng.random::<u64>()] {
                let expected = KnownBits::new(result, mask);
                let deduced = expected.infer_operand(op, width, hole_index, other);
                assert!(
                    deduced.is_some_and(|known_bits| known_bits.matches(operand)),
                    "{op} {width} {operand:x} {other:x} {mask:x}"
                );
                if is_invertible(op, hole_index)
                    && (mask == all || !matches!(op, BvNeg | BvAdd | BvSub | BvMul))
                {
                    let KnownBits { value, mask } = deduced.unwrap();
                    let actual = forward(value | random_bits & !mask).to_u64().unwrap();
                    assert!(
                        expected.matches(actual),
                        "{op} {width} {operand:x} {other:x} {random_bits:x}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_rule_kind_is_inverted_for_terms_outside_bank() {
    let operators = [
        "bvand", "bvor", "bvxor", "bvnand", "bvnor", "bvxnor", "bvadd", "bvsub", "bvmul", "bvurem",
    ];
    let binary_rules = operators
        .into_iter()
        .chain(["andn", "rsub", "half-sum", "bvult"])
        .map(|name| format!("({name} S S)"));
    let unary_rules =
        ["(mix S)", "(bvneg S)", "(bvashr S #x00000003)", "(bvsub x S)", "(not (bvult S S))"];
    let mut rng = Random::seed_from_u64(2);
    for top in binary_rules.chain(unary_rules.map(String::from)) {
        let function = build_word_function(&top, MIXED_RULES);
        let grammar = &function.grammar;
        let mut bank = build_bank(4, &function, &generate_inputs(70, &mut rng));
        let mut deducer = BitDeducer::new(&bank, BoolLayout::Rows);
        for _ in 0..8 {
            let planted = generate_derivation(grammar, grammar.start(), 7, &mut rng);
            let outputs = bank.evaluate_derivation(&planted).unwrap();
            let found = run_deducer(&mut deducer, &mut bank, &outputs, 20_000_000);
            assert!(
                found.and_then(|found| bank.evaluate_derivation(&found)) == Some(outputs),
                "{top}: failed to deduce {planted:?}"
            );
        }
    }
}

#[test]
fn planted_programs_are_recovered_and_generalise() {
    let (function, mut rng) = (build_word_function("S", MIXED_RULES), Random::seed_from_u64(3));
    let grammar = &function.grammar;
    for _ in 0..30 {
        let planted =
            grammar.build_term(&generate_derivation(grammar, grammar.start(), 14, &mut rng));
        let example =
            |inputs: Box<[Value]>| Example { output: planted.evaluate(&inputs).unwrap(), inputs };
        let examples = generate_inputs(60, &mut rng).into_iter().map(example).collect_vec();
        let Outcome::Solved(bodies) = solve_examples(&function, &examples[..20]) else {
            panic!("unsolved: {planted:?}")
        };
        assert!(examples.iter().all(|example| example.is_satisfied_by(&bodies[0])), "{planted:?}");
    }
}

#[test]
fn linear_coefficients_are_deduced() {
    let function = build_word_function(
        "S",
        "x y (Constant (_ BitVec 32)) (bvand S S) (bvadd S S) (bvmul S S)",
    );
    let mut rng = Random::seed_from_u64(4);
    let mut bank = build_bank(1, &function, &generate_inputs(16, &mut rng));
    let [a, b, c, d] = [(); 4].map(|()| rng.random::<u32>() << rng.random_range(0..3));
    let columns = &bank.table().columns;
    let polynomial = |(&x, &y): (&u64, &u64)| {
        let terms = [(a, x | y), (b, x ^ y), (c, x * y), (d, 1)];
        terms
            .iter()
            .fold(0_u32, |sum, &(coefficient, term)| {
                sum.wrapping_add(coefficient.wrapping_mul(term as u32))
            })
            .into()
    };
    let outputs: Vec<u64> = columns[0].iter().zip(&columns[1]).map(polynomial).collect();
    let found =
        run_deducer(&mut BitDeducer::new(&bank, BoolLayout::Rows), &mut bank, &outputs, 100_000)
            .unwrap();
    assert_eq!(bank.evaluate_derivation(&found), Some(outputs));
    assert!(found.size() <= 21, "{}", found.size());
}

#[test]
fn cover_satisfies_outputs_of_large_term() {
    let (function, mut rng) = (build_word_function("S", MIXED_RULES), Random::seed_from_u64(5));
    let mut bank = build_bank(5, &function, &generate_inputs(6, &mut rng));
    let planted = generate_derivation(&function.grammar, function.grammar.start(), 200, &mut rng);
    let outputs = bank.evaluate_derivation(&planted).unwrap();
    let found = run_deducer(&mut EscalatingDeducer::new(&bank, 0), &mut bank, &outputs, 20_000_000)
        .unwrap();
    assert_eq!(bank.evaluate_derivation(&found), Some(outputs));
}

#[test]
fn layered_circuit_feasibility_matches_brute_force() {
    const VARIABLES: [(&str, u8); 3] = [("a", 0xaa), ("b", 0xcc), ("c", 0xf0)];
    let mut rng = Random::seed_from_u64(6);
    let mut verdicts = BTreeSet::new();
    for _ in 0..150 {
        let mut tables: BTreeSet<u8> = VARIABLES[..2].iter().map(|&(_, table)| table).collect();
        let mut layers = vec!["(L3 Bool (a b))".to_owned()];
        for depth in (0..3).rev() {
            let &(leaf, table) = VARIABLES.choose(&mut rng).unwrap();
            let (below, mut rules) =
                (std::mem::replace(&mut tables, [table].into()), leaf.to_owned());
            for gate in ["not", "and", "or", "xor"].into_iter().filter(|_| rng.random_bool(0.6)) {
                let operand = format!(" L{}", depth + 1);
                rules += &format!(" ({gate}{})", operand.repeat(if gate == "not" { 1 } else { 2 }));
                tables.extend(below.iter().cartesian_product(&below).map(|(a, b)| match gate {
                    "not" => !a,
                    "and" => a & b,
                    "or" => a | b,
                    _ => a ^ b,
                }));
            }
            layers.insert(0, format!("(L{depth} Bool ({rules}))"));
        }
        let declared =
            "((a Bool) (b Bool) (c Bool)) Bool ((L0 Bool) (L1 Bool) (L2 Bool) (L3 Bool))";
        let function = parse_function(&format!("(synth-fun f {declared} ({}))", layers.join(" ")));
        let expected: u8 = rng.random();
        let bit = |table: u8, row: u8| Value::from(table >> row & 1 == 1);
        let example = |row| Example {
            inputs: VARIABLES.map(|variable| bit(variable.1, row)).into(),
            output: bit(expected, row),
        };
        let is_solved = match solve_examples(&function, &(0..8).map(example).collect_vec()) {
            Outcome::<Vec<Term>>::Failed(reason) => panic!("{reason}"),
            outcome => matches!(outcome, Outcome::Solved(_)),
        };
        assert_eq!(is_solved, tables.contains(&expected), "{expected:x} from {layers:?}");
        verdicts.insert(is_solved);
    }
    assert_eq!(verdicts.len(), 2);
}
