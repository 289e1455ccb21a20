//! Checks each argument for infeasibility on known cases, against brute force, and on problems with
//! a planted solution.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Problem, Term};
use crate::runtime::{Context, WorkBudget};
use crate::syntax::parse;
use crate::theory::Value;
use crate::unrealizability::{Argument, ProofStatus, Prover};
use crate::verify::Verifier;

const Z3_ARGUMENTS: &[Argument] =
    &[Argument::UnreadParams, Argument::SemilinearSets, Argument::HornClauses(2)];

/// Multiplies the number of seeds by `UNREALIZABILITY_SCALE`.
fn scale_seed_count(count: u64) -> u64 {
    count * std::env::var("UNREALIZABILITY_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

/// A problem over `x` and `y` of `sort`, in SyGuS version 1.
fn build_problem(sort: &str, grammar: &str, constraints: &str) -> Problem {
    let text = format!(
        "(set-logic ALL)(synth-fun f ((x {sort}) (y {sort})) {sort} ({grammar}))
         (declare-var x {sort})(declare-var y {sort}){constraints}(check-synth)"
    );
    parse(&text).unwrap_or_else(|error| panic!("{error}: {text}")).remove(0).problem
}

fn prove_infeasible(problem: &Problem, arguments: &[Argument]) -> Option<String> {
    let context = Context::default();
    let verifier = Verifier::new(problem, &context);
    let points = (0..16).map(|row| verifier.lock_points().get_point(row)).collect_vec();
    let mut prover =
        Prover::new(&problem.functions, verifier.formula().unwrap().clone(), arguments);
    loop {
        match prover.run_step(|| points.clone(), &mut WorkBudget::new(&context)) {
            ProofStatus::Pending => {}
            ProofStatus::Proved(reason) => return Some(reason),
            ProofStatus::Exhausted => return None,
        }
    }
}

#[test]
fn each_argument_says_what_the_grammar_lacks() {
    use Argument::{HornClauses, Pieces, SemilinearSets, UnreadParams, Values};
    let sums = "(Start Int (x y 0 1 (+ Start Start)))";
    let conditionals =
        "(Start Int (x y 2 (+ Start Start) (ite B Start Start))) (B Bool ((<= Start Start)))";
    let one_conditional = "(Start Int ((ite B S S))) (S Int (x y 0 1 (+ S S))) (B Bool ((<= S S)))";
    let small_tests =
        "(Start Int (L (ite B Start Start))) (L Int (x y 1)) (B Bool ((<= (+ L L) L)))";
    let (byte, even_bytes) =
        ("(_ BitVec 8)", "(Start (_ BitVec 8) (x #x04 (bvadd Start Start) (bvor Start Start)))");
    for (argument, sort, grammar, constraint, expected) in [
        (Values, "Int", "(Start Int (x 6 (- Start Start)))", "(= (f 4 0) 7)", "is a multiple of 2"),
        (Values, "Int", sums, "(< (f x y) x)", "is at least 0"),
        (Values, "Int", "(Start Int (1 (* Start 4) (+ Start 3)))", "(= (f 0 0) 6)", "1 modulo 3"),
        (Values, byte, even_bytes, "(= (f #x08 #x00) #x02)", "matches #b??????00"),
        (
            Values,
            "String",
            "(Start String (x (str.++ Start Start)))",
            "(= (f \"ab\" \"\") \"aba\")",
            "has a length",
        ),
        (
            Pieces,
            "Int",
            conditionals,
            "(= (f x y) (- x y))",
            "must be x - y on an unbounded region",
        ),
        (Pieces, "Int", conditionals, "(= (f x y) (+ x 1))", "for that constant"),
        (Pieces, "Int", sums, "(= (f x y) (ite (< x y) y x))", "lacks conditionals"),
        (
            Pieces,
            "Int",
            one_conditional,
            "(= (f x y) (ite (< x y) y (ite (< x 0) 0 x)))",
            "each of 3",
        ),
        (Pieces, "Int", small_tests, "(= (f x y) (ite (< x 9) x y))", "where x passes 8"),
        (
            UnreadParams,
            "Int",
            "(Start Int (x (Constant Int) (* Start Start)))",
            "(>= (f x y) y)",
            "`y` of `f`",
        ),
        (
            SemilinearSets,
            "Int",
            "(Start Int (3 5 (+ Start Start)))",
            "(= (f 0 0) 7)",
            "no such sum",
        ),
        (
            SemilinearSets,
            "Int",
            "(Start Int (x 1 (- Start Start)))",
            "(and (= (f 0 0) 0) (= (f 2 0) 1))",
            "no such sum",
        ),
        (
            HornClauses(2),
            "Int",
            "(Start Int (x (+ Start 1) (abs Start)))",
            "(and (= (f 1 0) 5) (= (f 2 0) 3))",
            "an invariant",
        ),
    ] {
        let problem = build_problem(sort, grammar, &format!("(constraint {constraint})"));
        let reason = prove_infeasible(&problem, &[argument]).unwrap_or_default();
        assert!(reason.contains(expected), "{constraint}: {reason}");
    }
}

/// A theory's operators, each with the sorts of its operands: `B` is Boolean, `V` the theory's sort,
/// and `C` a literal of that sort.
struct Theory {
    sort: &'static str,
    literals: &'static [&'static str],
    operators: &'static [(&'static str, &'static str)],
    predicates: &'static [(&'static str, &'static str)],
}

const COMPARISONS: &[(&str, &str)] = &[
    ("<=", "VV"),
    ("<", "VV"),
    (">=", "VV"),
    (">", "VV"),
    ("=", "VV"),
    ("not", "B"),
    ("and", "BB"),
    ("or", "BB"),
];

#[rustfmt::skip]
const THEORIES: [Theory; 5] = [
    Theory { sort: "Int", literals: &["0", "1", "2", "7"], operators: &[("+", "VV"), ("ite", "BVV")], predicates: COMPARISONS },
    Theory {
        sort: "Int", literals: &["0", "1", "3", "6", "(- 2)"], predicates: COMPARISONS,
        operators: &[("+", "VV"), ("-", "VV"), ("-", "V"), ("*", "CV"), ("ite", "BVV")],
    },
    Theory {
        sort: "Int", literals: &["2", "3", "4", "(- 5)", "4611686018427387904"], predicates: COMPARISONS,
        operators: &[("+", "VV"), ("-", "VV"), ("*", "VV"), ("abs", "V"), ("div", "VC"), ("mod", "VC"), ("ite", "BVV")],
    },
    Theory {
        sort: "(_ BitVec 8)", literals: &["#x00", "#x01", "#x04", "#x0c", "#xf0"], predicates: &[("=", "VV"), ("bvult", "VV")],
        operators: &[
            ("bvadd", "VV"), ("bvsub", "VV"), ("bvmul", "VV"), ("bvand", "VV"), ("bvor", "VV"), ("bvxor", "VV"),
            ("bvshl", "VV"), ("bvlshr", "VV"), ("bvshl", "VC"), ("bvlshr", "VC"), ("bvnot", "V"), ("bvneg", "V"), ("ite", "BVV"),
        ],
    },
    Theory {
        sort: "String", literals: &["\"\"", "\"a\"", "\"ab\"", "\"abab\""], predicates: &[("=", "VV")],
        operators: &[("str.++", "VV"), ("str.replace", "VVV"), ("ite", "BVV")],
    },
];

/// Generates a term and a grammar that barely derives it: a nonterminal for each subterm.
struct Generator<'a> {
    theory: &'a Theory,
    rng: Xoshiro256PlusPlus,
    /// The sort and the rules of each nonterminal.
    nonterminals: Vec<(&'static str, Vec<String>)>,
}

impl Generator<'_> {
    /// Returns the term and its nonterminal. Each nonterminal gets `extra_rule_count` more rules on
    /// average, which are recursive if `is_recursive`.
    fn generate_term(
        &mut self,
        kind: char,
        depth: u32,
        extra_rule_count: f64,
        is_recursive: bool,
    ) -> (String, String) {
        let theory = self.theory;
        let choose_leaf = |rng: &mut Xoshiro256PlusPlus| match kind == 'C' || rng.random_bool(0.4) {
            true => theory.literals.choose(rng).unwrap().to_string(),
            false => ["x", "y"].choose(rng).unwrap().to_string(),
        };
        let (term, mut rules) =
            if kind == 'C' || kind == 'V' && (depth == 0 || self.rng.random_bool(0.15)) {
                let leaf = choose_leaf(&mut self.rng);
                (leaf.clone(), vec![leaf])
            } else {
                let operators = if kind == 'B' { theory.predicates } else { theory.operators };
                let allowed = operators
                    .iter()
                    .filter(|operator| depth > 0 || !operator.1.contains('B'))
                    .collect_vec();
                let (name, kinds) = **allowed.choose(&mut self.rng).unwrap();
                let operands = kinds.chars().map(|operand_kind| {
                    self.generate_term(
                        operand_kind,
                        depth.saturating_sub(1),
                        extra_rule_count,
                        is_recursive,
                    )
                });
                let (terms, nonterminals): (Vec<_>, Vec<_>) = operands.unzip();
                (
                    format!("({name} {})", terms.join(" ")),
                    vec![format!("({name} {})", nonterminals.join(" "))],
                )
            };
        let name = format!("N{}", self.nonterminals.len());
        if kind == 'V' && self.rng.random_bool(extra_rule_count) {
            let (operator, leaf) = (theory.operators[0].0, choose_leaf(&mut self.rng));
            rules.push(if is_recursive && self.rng.random() {
                format!("({operator} {name} {leaf})")
            } else {
                leaf
            });
        }
        self.nonterminals.push((if kind == 'B' { "Bool" } else { theory.sort }, rules));
        (term, name)
    }
}

/// The theory for `seed`, a term of it, and a grammar that derives the term.
fn generate_grammar(seed: u64, is_recursive: bool) -> (&'static Theory, String, String) {
    let theory = &THEORIES[seed as usize % THEORIES.len()];
    let mut generator = Generator {
        theory,
        rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        nonterminals: Vec::new(),
    };
    let (term, start) = generator.generate_term(
        'V',
        2 + seed as u32 % 2,
        [0.0, 0.2, 0.6][seed as usize % 3],
        is_recursive,
    );
    let groups = generator.nonterminals.iter().enumerate();
    let mut groups =
        groups.map(|(index, (sort, rules))| format!("(N{index} {sort} ({}))", rules.join(" ")));
    (theory, term, format!("(Start {} ({start})) {}", theory.sort, groups.join(" ")))
}

/// Constraints that `term` satisfies, in a form that depends on `seed`.
fn build_planted_constraints(theory: &Theory, term: &str, seed: u64) -> String {
    let constraints = match (theory.sort, seed / 5 % 4) {
        ("Int", 0) => vec!["(<= (f x y) (g x y))".into(), "(< (g x y) (+ (f x y) 1))".into()],
        ("Int", 1) => {
            vec!["(=> (< x (+ y 3)) (or (= (f x y) (g x y)) (= (f x y) (+ x 50))))".into()]
        }
        (_, 2) => theory
            .literals
            .iter()
            .tuple_windows()
            .map(|(a, b)| format!("(= (f {a} {b}) (g {a} {b}))"))
            .collect(),
        _ => vec!["(= (f x y) (g x y))".to_owned()],
    };
    let (sort, constraints) = (
        theory.sort,
        constraints.iter().map(|constraint| format!("(constraint {constraint})")).join(""),
    );
    format!("(define-fun g ((x {sort}) (y {sort})) {sort} {term}){constraints}")
}

#[test]
fn planted_problems_are_never_refuted() {
    for seed in 0..scale_seed_count(600) {
        let (theory, term, grammar) = generate_grammar(seed, true);
        let problem =
            build_problem(theory.sort, &grammar, &build_planted_constraints(theory, &term, seed));
        assert_eq!(prove_infeasible(&problem, Argument::FAST), None, "{term} in {grammar}");
        if seed % 37 == 0 {
            assert_eq!(prove_infeasible(&problem, Z3_ARGUMENTS), None, "{term} in {grammar}");
        }
    }
}

/// Every term of the finite grammar of `problem`; `None` if there are too many.
fn enumerate_terms(problem: &Problem) -> Option<Vec<Term>> {
    use crate::problem::{Grammar, NonterminalId};
    fn expand_nonterminal(grammar: &Grammar, nonterminal: NonterminalId) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        for (_, rule) in grammar.rules_of(nonterminal) {
            let operands: Option<Vec<_>> =
                rule.operands.iter().map(|&operand| expand_nonterminal(grammar, operand)).collect();
            let tuples = operands?.into_iter().multi_cartesian_product().take(301);
            terms.extend(
                tuples.map(|operands| rule.template().unwrap().substitute_holes(&operands)),
            );
        }
        (terms.len() <= 300).then_some(terms)
    }
    expand_nonterminal(&problem.functions[0].grammar, problem.functions[0].grammar.start())
}

#[test]
fn refuted_examples_have_no_solution_by_brute_force() {
    let mut refuted_counts = [0, 0];
    for seed in 0..scale_seed_count(150) {
        let (theory, _, grammar) = generate_grammar(seed, false);
        let Some(terms) = enumerate_terms(&build_problem(theory.sort, &grammar, "")) else {
            continue;
        };
        let literals =
            format!("(constraint (= (f {} {}) x))", theory.literals[1], theory.literals[3]);
        let call =
            build_problem(theory.sort, &grammar, &literals).constraints[0].operands()[0].clone();
        let arguments: Vec<Value> =
            call.operands().iter().map(|operand| operand.evaluate(&[]).unwrap()).collect();
        let derivable: BTreeSet<String> =
            terms.iter().map(|term| term.evaluate(&arguments).unwrap().to_string()).collect();
        let outputs =
            derivable.iter().map(|value| &value[..]).take(8).chain(theory.literals.iter().copied());
        for output in outputs {
            let problem = build_problem(
                theory.sort,
                &grammar,
                &literals.replace(" x)", &format!(" {output})")),
            );
            let argument_lists = [Argument::FAST, if seed % 21 == 0 { Z3_ARGUMENTS } else { &[] }];
            for (arguments, count) in argument_lists.into_iter().zip(&mut refuted_counts) {
                let is_refuted = prove_infeasible(&problem, arguments).is_some();
                assert!(!is_refuted || !derivable.contains(output), "{output} from {grammar}");
                *count += usize::from(is_refuted);
            }
        }
    }
    assert!(refuted_counts[0] > 100 && refuted_counts[1] > 3, "{refuted_counts:?}");
}
