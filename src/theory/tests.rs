//! Checks every SMT-LIB operator against z3 on edge cases, both on single values and in the batch
//! kernels.

use itertools::Itertools;
use num_bigint::BigUint;
use pretty_assertions::assert_eq;

use crate::problem::{Binding, Node, Term};
use crate::runtime::Context;
use crate::smt::{Satisfiability, Z3};
use crate::theory::{Bits, NaryAttribute, Op, Sort, Value};
use crate::verify::PointSet;

fn list_edge_values(sort: Sort) -> Vec<Value> {
    match sort {
        Sort::Bool => vec![false.into(), true.into()],
        Sort::Int => {
            let big = ["4611686018427387904", "-9223372036854775808", "100000000000000000000"];
            let big = big.map(|digits| Value::Int(digits.parse().unwrap()));
            [-7, -1, 0, 1, 2, 4, 97].map(Value::from).into_iter().chain(big).collect()
        }
        Sort::String => ["", "a", "ab", "abab", "007", "-1", "\"\\u"].map(Value::from).to_vec(),
        Sort::BitVec(width) => {
            let (one, sign) = (BigUint::from(1_u8), BigUint::from(1_u8) << (width - 1));
            let small = [0, 1, 3, width - 1, width].map(BigUint::from);
            let large = [&sign - &one, &sign + &one, &sign + &sign - &one, sign];
            small
                .into_iter()
                .chain(large)
                .map(|big| Bits::from_big(big, width).into())
                .unique()
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Each operator with each tuple of `sorts` that it takes.
fn list_signatures(sorts: &[Sort]) -> Vec<(Op, Vec<Sort>)> {
    let indexed = [0, 1, 7, 65].into_iter().flat_map(|n| {
        [
            Op::ZeroExtend(n),
            Op::SignExtend(n),
            Op::RotateLeft(n),
            Op::RotateRight(n),
            Op::Extract(n, n / 2),
        ]
    });
    let ops = Op::NON_INDEXED.iter().copied().chain(indexed).chain([Op::Repeat(1), Op::Repeat(3)]);
    let tuples =
        (1..=3).flat_map(|arity| vec![sorts.to_vec(); arity].into_iter().multi_cartesian_product());
    let is_usual = |op: Op, tuple: &[Sort]| {
        op.nary_attribute() == NaryAttribute::Fixed
            || tuple.len() == 2
            || (tuple.len() == 3 && tuple[0] == Sort::Bool)
    };
    ops.cartesian_product(tuples.collect_vec())
        .filter(|(op, tuple)| is_usual(*op, tuple) && op.result_sort(tuple).is_some())
        .collect()
}

fn assert_agrees_with_z3(sorts: &[Sort]) {
    let mut z3 = Z3::start(&Context::default(), "");
    for (op, tuple) in list_signatures(sorts) {
        let variables = tuple.iter().map(|&sort| Binding { name: "x".into(), sort }).collect_vec();
        let term = Term::op(
            op,
            tuple.iter().enumerate().map(|(index, &sort)| Term::leaf(Node::Variable(index), sort)),
        );
        let cases = tuple
            .iter()
            .map(|&sort| list_edge_values(sort))
            .multi_cartesian_product()
            .collect_vec();
        let mut points = PointSet::new(&variables, 0);
        cases.iter().for_each(|case| points.push(case));
        let outputs = points.evaluate_term(&term).unwrap();

        let mut mismatches = vec![Term::literal(false)];
        for (case, lane) in cases.iter().zip(outputs) {
            let value = op.apply(case);
            assert_eq!(
                points.decode_lane(term.sort(), lane),
                value,
                "the kernel of {op} on {case:?}"
            );
            assert_eq!(
                value.is_none(),
                matches!(op, Op::Div | Op::Mod) && case[1] == 0.into(),
                "{op} on {case:?}"
            );
            let applied = Term::op(op, case.iter().cloned().map(Term::literal));
            mismatches
                .extend(value.map(|value| Term::op(Op::Distinct, [applied, Term::literal(value)])));
        }
        // Older versions of z3 read this operator but cannot evaluate it.
        if op != Op::StrReplaceAll {
            assert_eq!(
                z3.check_sat(&[], &Term::op(Op::Or, mismatches)),
                Satisfiability::Unsat,
                "{op} on {tuple:?}"
            );
        }
    }
}

#[test]
fn boolean_integer_and_string_operators_match_z3() {
    assert_agrees_with_z3(&[Sort::Bool, Sort::Int, Sort::String]);
}

#[test]
fn bit_vector_operators_match_z3() {
    for width in [1, 8, 32, 64, 65, 128] {
        assert_agrees_with_z3(&[Sort::Bool, Sort::BitVec(width)]);
    }
}

#[test]
fn replace_all_handles_edge_cases() {
    for [input, old, new, result] in
        [["abab", "ab", "c", "cc"], ["ab", "", "c", "ab"], ["aaa", "aa", "a", "aa"]]
    {
        assert_eq!(
            Op::StrReplaceAll.apply(&[input, old, new].map(Value::from)),
            Some(result.into())
        );
    }
}
