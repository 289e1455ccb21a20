//! Tests the built-in SMT solver against z3, on seeded random formulas.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Binding, Evaluator, Node, Term};
use crate::runtime::{Context, WorkBudget};
use crate::smt::builtin::Solver;
use crate::smt::{Satisfiability, Z3};
use crate::theory::{Bits, Op, Rational, RealOp, Sort};

const VARIABLE_COUNT: usize = 3;
const QUERY_BUDGET: u64 = 100_000_000;
const WORD_ORDERS: &[Op] = &[
    Op::Eq,
    Op::Eq,
    Op::BvUlt,
    Op::BvUle,
    Op::BvUgt,
    Op::BvUge,
    Op::BvSlt,
    Op::BvSle,
    Op::BvSgt,
    Op::BvSge,
];
const NUMBER_ORDERS: &[Op] = &[Op::Eq, Op::Eq, Op::Distinct, Op::Lt, Op::Le, Op::Gt, Op::Ge];

/// Generates formulas over variables of one sort.
struct FormulaGenerator {
    sort: Sort,
    /// The operators that apply to any operands, and those whose second operand is a constant.
    operators: Vec<Op>,
    constant_operators: Vec<Op>,
    rng: Xoshiro256PlusPlus,
}

impl FormulaGenerator {
    fn new(sort: Sort, operators: &[Op], constant_operators: &[Op]) -> FormulaGenerator {
        let (operators, constant_operators) = (operators.to_vec(), constant_operators.to_vec());
        FormulaGenerator {
            sort,
            operators,
            constant_operators,
            rng: Xoshiro256PlusPlus::seed_from_u64(7),
        }
    }

    fn generate_constant(&mut self, allows_zero: bool) -> Term {
        let number = *[0_i64, 1, -1, 2, 3, -3, 5, 8][usize::from(!allows_zero)..]
            .choose(&mut self.rng)
            .unwrap();
        match self.sort {
            Sort::BitVec(width) => {
                let sign_bit =
                    u64::from(allows_zero && self.rng.random_bool(0.2)) << (width - 1).min(63);
                Term::literal(Bits::new(number as u64 ^ sign_bit, width))
            }
            Sort::Real => Term::literal(
                Rational::new(number.into(), self.rng.random_range(1..3_i64).into()).unwrap(),
            ),
            _ => Term::literal(number),
        }
    }

    fn generate_term(&mut self, depth: u32) -> Term {
        match self.rng.random_range(0..if depth == 0 { 3 } else { 9 }) {
            0 => self.generate_constant(true),
            1 | 2 => {
                Term::leaf(Node::Variable(self.rng.random_range(0..VARIABLE_COUNT)), self.sort)
            }
            3 => Term::op(
                Op::Ite,
                [
                    self.generate_atom(depth - 1),
                    self.generate_term(depth - 1),
                    self.generate_term(0),
                ],
            ),
            4 | 5 => {
                let op = *self.constant_operators.choose(&mut self.rng).unwrap();
                Term::op(op, [self.generate_term(depth - 1), self.generate_constant(false)])
            }
            _ => {
                let op = *self.operators.choose(&mut self.rng).unwrap();
                let operands = [self.generate_term(depth - 1), self.generate_term(depth - 1)];
                let term = Term::try_op(op, operands.clone())
                    .unwrap_or_else(|| Term::op(op, [operands[0].clone()]));
                match (term.sort(), self.sort) {
                    (Sort::BitVec(actual), Sort::BitVec(expected)) if actual < expected => {
                        Term::op(Op::SignExtend(expected - actual), [term])
                    }
                    (Sort::BitVec(actual), Sort::BitVec(expected)) if actual > expected => {
                        Term::op(Op::Extract(expected, 1), [term])
                    }
                    _ => term,
                }
            }
        }
    }

    fn generate_atom(&mut self, depth: u32) -> Term {
        let orders = if self.sort.width().is_some() { WORD_ORDERS } else { NUMBER_ORDERS };
        Term::op(
            *orders.choose(&mut self.rng).unwrap(),
            [self.generate_term(depth), self.generate_term(depth)],
        )
    }

    fn generate_formula(&mut self) -> Term {
        match [Op::Or, Op::Xor, Op::Implies, Op::Eq].get(self.rng.random_range(0..10)) {
            Some(&op) => Term::op(op, [self.generate_atom(2), self.generate_atom(1)]),
            None => self.generate_atom(2),
        }
    }

    /// Runs `solver_count` incremental solvers through a few checks each. A model must satisfy the
    /// formulas when evaluated, and z3 must find no model of a refuted formula's core.
    fn assert_agreement_with_z3(mut self, solver_count: usize) {
        let variables = vec![Binding { name: "x".into(), sort: self.sort }; VARIABLE_COUNT];
        let context = Context::default();
        let mut z3 = Z3::start(&context, "(set-option :timeout 2000)");
        let mut verdicts = Vec::new();
        for _ in 0..solver_count {
            let formulas = (0..10).map(|_| self.generate_formula()).collect_vec();
            let mut solver = Solver::new(&variables, &Term::op(Op::And, formulas.clone()));
            for (asserted_count, assumed) in (1..).zip(formulas[3..].windows(5)) {
                let asserted = solver.encode_formula(&formulas[asserted_count - 1]);
                solver.add_clause([asserted]);
                let assumptions =
                    assumed.iter().map(|formula| solver.encode_formula(formula)).collect_vec();
                let verdict = WorkBudget::new(&context)
                    .run_with_limit(QUERY_BUDGET, |budget| solver.check_sat(&assumptions, budget));
                let relevant = assumed
                    .iter()
                    .zip(assumptions)
                    .filter(|&(_, bit)| verdict != Some(false) || solver.is_in_core(bit));
                let conjuncts =
                    relevant.map(|(formula, _)| formula).chain(&formulas[..asserted_count]);
                let formula = Term::op(Op::And, conjuncts.cloned().chain([Term::literal(true)]));
                match verdict {
                    Some(true) if solver.is_exact() => {
                        let model = solver.extract_model(&variables).unwrap();
                        let value =
                            Evaluator { variables: &model, bodies: &[] }.evaluate(&formula, &[]);
                        assert_eq!(
                            value,
                            Some(true.into()),
                            "{model:?} is no model of {formula:?}"
                        );
                    }
                    Some(false) => {
                        let expected = z3.check_sat(&variables, &formula);
                        assert!(
                            !matches!(expected, Satisfiability::Sat(_)),
                            "{expected:?} satisfies {formula:?}"
                        );
                    }
                    _ => {}
                }
                verdicts.push(verdict);
            }
        }
        let counts = verdicts.iter().counts();
        let get_percentage = |verdict| 100 * counts.get(&verdict).unwrap_or(&0) / verdicts.len();
        assert!(
            get_percentage(Some(true)) >= 15
                && get_percentage(Some(false)) >= 15
                && get_percentage(None) <= 5,
            "{counts:?}"
        );
    }
}

#[test]
fn integer_arithmetic_agrees_with_z3() {
    let operators = [Op::Add, Op::Add, Op::Sub, Op::Neg, Op::Abs];
    FormulaGenerator::new(Sort::Int, &operators, &[Op::Mul, Op::Mul, Op::Div, Op::Mod])
        .assert_agreement_with_z3(150);
}

#[test]
fn real_arithmetic_agrees_with_z3() {
    FormulaGenerator::new(
        Sort::Real,
        &[Op::Add, Op::Sub, Op::Neg],
        &[Op::Mul, Op::Real(RealOp::Div)],
    )
    .assert_agreement_with_z3(60);
}

#[test]
fn integer_products_agree_with_z3() {
    FormulaGenerator::new(Sort::Int, &[Op::Add, Op::Sub, Op::Mul], &[Op::Add])
        .assert_agreement_with_z3(30);
}

/// Generates a formula over the arrays `a` and `b`, the integers `i` and `j`, and `bound`.
fn generate_array_formula(rng: &mut Xoshiro256PlusPlus, bound: &[&str]) -> String {
    let indices = [&["i", "j", "0", "(+ i 1)"], bound, bound].concat();
    let [first, second, third] = [(); 3].map(|()| *indices.choose(rng).unwrap());
    let arrays =
        ["a".into(), "b".into(), format!("(store a {third} 1)"), "(ite (< i j) a b)".into()];
    let [left, right]: [&String; 2] = [(); 2].map(|()| arrays.choose(rng).unwrap());
    let formula = match rng.random_range(0..7) {
        0 | 1 if bound.len() < 2 => {
            let (name, quantifier) =
                (["k", "l"][bound.len()], ["forall", "exists"].choose(rng).unwrap());
            format!(
                "({quantifier} (({name} Int)) {})",
                generate_array_formula(rng, &[bound, &[name]].concat())
            )
        }
        2 => format!("(= {left} {right})"),
        3 => format!("(or (< {first} {second}) (= (select {left} {first}) 1))"),
        4 => format!("(= (select {left} {first}) (select {right} {second}))"),
        _ => format!("(< (select {left} {first}) (select {right} {second}))"),
    };
    if rng.random_bool(0.4) { format!("(not {formula})") } else { formula }
}

#[test]
fn refutations_over_arrays_and_quantifiers_agree_with_z3() {
    let (context, mut rng) = (Context::default(), Xoshiro256PlusPlus::seed_from_u64(7));
    let mut z3 = Z3::start(&context, "(set-option :timeout 500)");
    let mut refutation_count = 0;
    for _ in 0..200 {
        let formula = (0..4).map(|_| generate_array_formula(&mut rng, &[])).join(" ");
        let text = format!(
            "(set-logic ALL)(synth-fun f () Int)(declare-var a (Array Int Int))\
             (declare-var b (Array Int Int))(declare-var i Int)(declare-var j Int)\
             (constraint (xor false (and {formula})))(check-synth)"
        );
        let problem = crate::syntax::parse(&text).unwrap().remove(0).problem;
        let formula = problem.constraints[0].expand_macros().unwrap();
        let mut solver = Solver::from_formula(&problem.variables, &formula);
        if WorkBudget::new(&context)
            .run_with_limit(QUERY_BUDGET, |budget| solver.check_sat(&[], budget))
            == Some(false)
        {
            refutation_count += 1;
            assert!(
                !matches!(z3.check_sat(&problem.variables, &formula), Satisfiability::Sat(_)),
                "{text}"
            );
        }
    }
    assert!((40..180).contains(&refutation_count), "{refutation_count} refutations");
}

#[test]
fn modular_arithmetic_agrees_with_z3() {
    let operators = [Op::BvAdd, Op::BvAdd, Op::BvSub, Op::BvNeg, Op::BvNot];
    for (width, constant_operators) in
        [(9, &[Op::BvMul, Op::BvUrem, Op::BvUdiv][..]), (32, &[Op::BvAdd]), (64, &[Op::BvSub])]
    {
        FormulaGenerator::new(Sort::BitVec(width), &operators, constant_operators)
            .assert_agreement_with_z3(30);
    }
}

#[test]
fn bit_blasting_agrees_with_z3() {
    let operators = [
        Op::BvNot,
        Op::BvNeg,
        Op::BvAnd,
        Op::BvOr,
        Op::BvXor,
        Op::BvNand,
        Op::BvNor,
        Op::BvXnor,
        Op::BvAdd,
        Op::BvSub,
        Op::BvMul,
        Op::BvUdiv,
        Op::BvUrem,
        Op::BvSdiv,
        Op::BvSrem,
        Op::BvSmod,
        Op::BvShl,
        Op::BvLshr,
        Op::BvAshr,
        Op::BvComp,
        Op::Concat,
        Op::Extract(2, 1),
        Op::ZeroExtend(2),
        Op::SignExtend(2),
        Op::Repeat(2),
        Op::RotateLeft(7),
        Op::RotateRight(1),
    ];
    for width in [3, 4, 6] {
        FormulaGenerator::new(Sort::BitVec(width), &operators, &[Op::BvMul, Op::BvAshr])
            .assert_agreement_with_z3(40);
    }
}
