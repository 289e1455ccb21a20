//! Checks the registered theories: each operator against z3 on edge cases, the text and the models of
//! values, and the evaluation of quantifiers and recursive definitions.

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::problem::{Binding, Evaluator, Node, Term};
use crate::runtime::Context;
use crate::smt::{Satisfiability, Z3};
use crate::syntax::{CommandParser, Version, convert_version};
use crate::theory::{Op, Sort, Value};
use crate::verify::PointSet;

const DECLARATIONS: &str = "
    (declare-datatypes ((List 1)) ((par (T) ((nil) (cons (head T) (tail (List T)))))))
    (declare-datatype Color ((red) (green) (blue)))
    (define-fun-rec length ((items (List Int))) Int
      (match items ((nil 0) ((cons first rest) (+ 1 (length rest))))))
    (define-fun-rec diverge ((n Int)) Int (+ 1 (diverge n)))";

/// The name of each sort in signatures, its text, and its edge values separated by commas.
#[rustfmt::skip]
const EDGE_VALUES: &[(&str, &str, &str)] = &[
    ("I", "Int", "(- 1), 0, 1, 2, 3, 260"),
    ("R", "Real", "0.0, 1.0, (- 2.5), (/ 1 3), 0.001, 100000000000000000000.5"),
    ("S", "String", r#""", "a", "abab", "Z{@[`""#),
    ("B", "(_ BitVec 4)", "#x0, #x1, #x4, #x7, #x8, #xc, #xf"),
    ("Bit", "(_ BitVec 1)", "#b0, #b1"),
    ("A", "(Array Int Int)", "((as const (Array Int Int)) 0), (store ((as const (Array Int Int)) 1) 2 0)"),
    ("Set", "(Set Int)", "(as set.empty (Set Int)), (set.singleton 1), (set.insert 3 1 (set.singleton 0))"),
    ("Seq", "(Seq Int)", "(as seq.empty (Seq Int)), (seq.unit 1), (seq.++ (seq.unit 1) (seq.unit 2) (seq.unit 1))"),
    ("L", "(List Int)", "(as nil (List Int)), (cons 1 (as nil (List Int))), (cons 2 (cons 3 (as nil (List Int))))"),
    ("T", "(Tuple Int Color)", "(tuple 0 red), (tuple 1 blue)"),
    ("E", "RegLan", r#"re.none, re.allchar, (str.to_re ""), (str.to_re "ab"), (re.* (re.range "a" "b"))"#),
    ("M", "RoundingMode", "RNE, RNA, RTP, RTN, RTZ"),
    ("F", "(_ FloatingPoint 4 4)", "(_ +zero 4 4), (_ -zero 4 4), (_ -oo 4 4), (_ NaN 4 4), (fp #b0 #x0 #b001), \
        (fp #b1 #x7 #b100), (fp #b0 #x8 #b010), (fp #b0 #xe #b111)"),
    ("G", "Float32", "(_ +zero 8 24), (_ +oo 8 24), (fp #b1 #x00 #b00000000000000000000011), \
        ((_ to_fp 8 24) RNE 0.1), ((_ to_fp 8 24) RNE (- 3.0)), (fp #b0 #xfe #b11111111111111111111111)"),
];

/// Parses `text` as a term over variables `x0`, `x1` and so on of `sorts`.
fn parse_term(text: &str, sorts: &[&str]) -> Term {
    let variables = sorts
        .iter()
        .enumerate()
        .map(|(index, sort)| format!("(declare-var x{index} {sort})"))
        .join("");
    let source =
        format!("{DECLARATIONS}{variables}(constraint (let ((t {text})) (= t t)))(check-synth)");
    // Every term must refer to the same declarations of the datatypes.
    thread_local!(static PARSER: CommandParser = {
        let mut parser = CommandParser::default();
        parser.parse_remaining(DECLARATIONS).unwrap();
        parser
    });
    let queries = PARSER.with(CommandParser::clone).parse_remaining(&source);
    let query = queries.unwrap_or_else(|error| panic!("{text}: {error}")).remove(0);
    query.problem.constraints[0].operands()[0].expand_macros().unwrap()
}

fn evaluate_text(text: &str) -> Option<Value> {
    parse_term(text, &[]).evaluate(&[])
}

fn list_edge_values(name: &str) -> (&'static str, Vec<Value>) {
    let (_, sort, values) = EDGE_VALUES.iter().find(|entry| entry.0 == name).unwrap();
    (sort, values.split(',').map(|text| evaluate_text(text).unwrap()).collect())
}

/// Checks each of `terms` on every tuple of edge values of the sorts in `signature`.
fn assert_agrees_with_z3(signature: &str, terms: &[String]) {
    let mut z3 = Z3::start(&Context::default(), "");
    let (sorts, domains): (Vec<&str>, Vec<Vec<Value>>) =
        signature.split(' ').map(list_edge_values).unzip();
    let variables = domains
        .iter()
        .map(|values| Binding { name: "x".into(), sort: values[0].sort() })
        .collect_vec();
    let cases = domains.into_iter().multi_cartesian_product().collect_vec();
    let mut points = PointSet::new(&variables, 0);
    cases.iter().for_each(|case| points.push(case));
    for text in terms {
        let term = parse_term(text, &sorts);
        let lanes = points.evaluate_term(&term);
        let mut mismatches = Vec::new();
        for (row, case) in cases.iter().enumerate() {
            let value = Evaluator { variables: case, bodies: &[] }.evaluate(&term, &[]);
            if let Some(lanes) = &lanes {
                assert_eq!(
                    points.decode_lane(term.sort(), lanes[row]),
                    value,
                    "the kernel of {text} on {case:?}"
                );
            }
            let applied = term.rewrite_subterms(|subterm| match subterm.node() {
                Node::Variable(index) => Some(Term::literal(case[*index].clone())),
                _ => None,
            });
            mismatches
                .extend(value.map(|value| Term::op(Op::Distinct, [applied, Term::literal(value)])));
        }
        assert!(mismatches.len() * 4 >= cases.len(), "{text} is mostly unspecified");
        if z3.check_sat(&[], &Term::op(Op::Or, mismatches.clone())) != Satisfiability::Unsat {
            let mismatch = mismatches
                .into_iter()
                .map(|case| (z3.check_sat(&[], &case), case))
                .find(|case| case.0 != Satisfiability::Unsat);
            let mismatch =
                mismatch.map(|(verdict, term)| (verdict, crate::smt::script::format_term(&term)));
            assert_eq!(mismatch, None, "{text}");
        }
    }
}

/// Checks each of the comma-separated `operators` applied to operands of `signature`.
fn assert_operators_agree(signature: &str, operators: &str) {
    let operands = (0..signature.split(' ').count()).map(|index| format!("x{index}")).join(" ");
    assert_agrees_with_z3(
        signature,
        &operators.split(',').map(|op| format!("({op} {operands})")).collect_vec(),
    );
}

#[test]
fn real_operators_match_z3() {
    assert_operators_agree("R R", "+, -, *, /, /_total, <, <=, >, >=, =");
    assert_operators_agree("R", "-, abs, to_int, is_int");
    assert_operators_agree("I R", "+, /, <");
    assert_operators_agree("I", "to_real");
}

#[test]
fn extension_operators_match_z3() {
    assert_operators_agree("I I", "div_total, mod_total");
    assert_operators_agree("I", "(_ divisible 3), (_ int_to_bv 8), (_ int2bv 1)");
    assert_agrees_with_z3("I", &["(^ x0 3)".into(), "(^ 2 (mod x0 4))".into()]);
    assert_operators_agree("B", "ubv_to_int, bv2nat, sbv_to_int, bvredor, bvredand, bvnego");
    assert_operators_agree("B B", "bvuaddo, bvsaddo, bvusubo, bvssubo, bvumulo, bvsmulo, bvsdivo");
    assert_operators_agree("Bit B B", "bvite");
    assert_operators_agree("S", "str.to_lower, str.to_upper, str.rev");
    assert_operators_agree("S I S", "str.update");
}

#[test]
fn array_and_datatype_operators_match_z3() {
    assert_operators_agree("A I", "select");
    assert_operators_agree("A I I", "store");
    assert_operators_agree("L", "head, tail, (_ is nil), is-cons, length");
    assert_operators_agree("L I", "(_ update head)");
    assert_operators_agree("I L", "cons");
    assert_operators_agree("T", "(_ tuple.select 0), (_ tuple.select 1)");
    assert_operators_agree("T I", "(_ tuple.update 0)");
}

#[test]
fn set_and_sequence_operators_match_z3() {
    assert_operators_agree("Set Set", "set.union, set.inter, set.minus, set.subset, =");
    assert_operators_agree("I Set", "set.member, set.insert");
    assert_operators_agree("Set", "set.is_empty, set.is_singleton");
    assert_operators_agree("Seq", "seq.len, seq.rev");
    assert_operators_agree("Seq Seq", "seq.++, seq.contains, seq.prefixof, seq.suffixof");
    assert_operators_agree("Seq I", "seq.at");
    assert_operators_agree("Seq I I", "seq.extract");
    assert_operators_agree("Seq I Seq", "seq.update");
    assert_operators_agree("Seq Seq I", "seq.indexof");
    assert_operators_agree("Seq Seq Seq", "seq.replace, seq.replace_all");
}

#[test]
fn regular_expressions_match_z3() {
    let to_memberships = |regexes: &str| {
        regexes.split(',').map(|regex| format!("(str.in_re x0 {regex})")).collect_vec()
    };
    let unary = "x1, (re.* x1), (re.+ x1), (re.opt x1), (re.comp x1), ((_ re.^ 2) x1), ((_ re.loop 1 3) x1), ((_ re.loop 2 1) x1)";
    assert_agrees_with_z3("S E", &to_memberships(unary));
    assert_agrees_with_z3(
        "S E E",
        &to_memberships("(re.++ x1 x2), (re.union x1 x2), (re.inter x1 x2), (re.diff x1 x2)"),
    );
}

#[test]
fn floating_point_operators_match_z3() {
    for sort in ["F", "G"] {
        assert_operators_agree(&format!("M {sort} {sort}"), "fp.add, fp.sub, fp.mul, fp.div");
        assert_operators_agree(
            &format!("{sort} {sort}"),
            "fp.min, fp.max, fp.leq, fp.lt, fp.geq, fp.gt, fp.eq, =",
        );
        assert_operators_agree(
            &format!("M {sort}"),
            "fp.sqrt, fp.roundToIntegral, (_ to_fp 5 3), (_ fp.to_sbv 4), (_ fp.to_ubv 4)",
        );
        assert_operators_agree(
            sort,
            "fp.abs, fp.neg, fp.to_real, fp.isNormal, fp.isSubnormal, fp.isZero, fp.isInfinite, fp.isNaN, fp.isNegative, fp.isPositive",
        );
    }
    assert_operators_agree("M G G G", "fp.fma");
    assert_operators_agree("M R", "(_ to_fp 8 24)");
    assert_operators_agree("M B", "(_ to_fp 8 24), (_ to_fp_unsigned 4 4)");
}

/// z3 lacks these operators, or cannot evaluate them in every version.
#[test]
fn terms_evaluate_to_their_standard_values() {
    #[rustfmt::skip]
    let cases = [
        (r#"(str.replace_re "abab" (re.+ (re.range "a" "b")) "-")"#, Some(r#""-bab""#)),
        (r#"(str.replace_re "ab" (re.* (str.to_re "b")) "-")"#, Some(r#""-ab""#)),
        (r#"(str.replace_re_all "abab" (re.* (str.to_re "b")) "-")"#, Some(r#""a-a-""#)),
        (r#"(str.indexof_re "abab" (str.to_re "a") 1)"#, Some("2")),
        ("(= (re.* re.allchar) re.all)", None),
        ("(set.card (set.insert 1 2 1 (set.singleton 2)))", Some("2")),
        ("(seq.nth (seq.unit 4) 0)", Some("4")),
        ("(seq.nth (seq.unit 4) 1)", None),
        ("(fp.to_real (fp.rem ((_ to_fp 8 24) RNE 7.0) ((_ to_fp 8 24) RNE 2.0)))", Some("(- 1.0)")),
        ("(= (store (store ((as const (Array Bool Int)) 0) true 1) false 1) ((as const (Array Bool Int)) 1))", Some("true")),
        ("(head (as nil (List Int)))", None),
        ("(diverge 0)", None),
        ("(@ (lambda ((a Int) (b Int)) (- a b)) 5 3)", Some("2")),
        ("(forall ((c Color)) (exists ((d Color)) (distinct c d)))", Some("true")),
        ("(forall ((i Int) (j Int)) (=> (and (<= 0 i) (< i j) (< j 9)) (< (* i i) (* j j))))", Some("true")),
        ("(exists ((i Int)) (and (< 3 i) (< i 4)))", Some("false")),
        ("(forall ((i Int)) (< i 5))", Some("false")),
        ("(forall ((i Int)) (<= 0 (* i i)))", None),
        ("(set.choose (set.singleton 6))", Some("6")),
    ];
    for (text, expected) in cases {
        assert_eq!(
            evaluate_text(text).map(|value| value.to_string()).as_deref(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn sampled_values_survive_printing_and_z3_models() {
    let mut z3 = Z3::start(&Context::default(), "");
    let sorts = EDGE_VALUES.iter().map(|entry| entry.1).filter(|&sort| sort != "RegLan");
    for text in sorts.chain(["(Array Color (Set Int))", "(List (Array Bool Real))"]) {
        let variable = parse_term("x0", &[text]);
        let variables = [Binding { name: "x".into(), sort: variable.sort() }];
        let mut points = PointSet::new(&variables, 1);
        points.add_random_points(8, &[]);
        for value in (0..points.len()).map(|row| points.get_point(row).remove(0)) {
            let printed = value.to_string();
            assert_eq!(evaluate_text(&printed).map(|value| value.to_string()), Some(printed));
            if value.sort() != Sort::String {
                let equation = Term::op(Op::Eq, [variable.clone(), Term::literal(value.clone())]);
                assert_eq!(
                    z3.check_sat(&variables, &equation),
                    Satisfiability::Sat(vec![value]),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn irrational_models_are_approximated() {
    let formula = parse_term("(and (= (* x0 x0) 2.0) (> x0 0.0))", &["Real"]);
    let variables = [Binding { name: "x".into(), sort: Sort::Real }];
    let Satisfiability::Sat(point) =
        Z3::start(&Context::default(), "").check_sat(&variables, &formula)
    else {
        panic!("no model")
    };
    assert!(point[0].to_string().starts_with("1.41421"), "{}", point[0]);
}

#[test]
fn conversion_keeps_the_theories() {
    let version_1 = r#"(set-info :sygus-version "1.0")(define-const limit Int -2)
(synth-fun f ((a (Array Int (BitVec 8))) (s String)) Bool ((Start Bool ((str.in.re s (str.to.re "\n"))))))
(constraint (forall ((b (Array Int (BitVec 8)))) (f b "\x0a")))"#;
    let version_2 = r#"(define-fun limit () Int (- 2))
(synth-fun f ((a (Array Int (_ BitVec 8))) (s String)) Bool ((Start Bool)) ((Start Bool ((str.in_re s (str.to_re "\u{a}"))))))
(constraint (forall ((b (Array Int (_ BitVec 8)))) (f b "\u{a}")))"#;
    assert_eq!(convert_version(version_1, Version::Two).unwrap(), version_2);
}
