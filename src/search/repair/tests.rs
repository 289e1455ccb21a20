//! Tests semantic repair and ranking by the solutions' values on inputs that no example has.

use pretty_assertions::assert_eq;

use crate::guide::{ConcreteSyntax, Proposal, SExprSyntax, check_proposals};
use crate::problem::{Problem, Term};
use crate::search::Outcome;
use crate::search::config::Guidance;
use crate::solve::{Control, Options, solve};
use crate::syntax;
use crate::theory::Value;

/// Pairs of an input and its output.
type Rows<'a> = &'a [(&'a str, &'a str)];

/// Formats a problem whose grammar has `literals`, and no connective, ordering or product.
fn format_problem(literals: &str, examples: Rows<'_>) -> String {
    let constraints = examples
        .iter()
        .map(|(input, output)| format!("(constraint (= (f {input:?}) {output:?}))\n"));
    format!(
        "(set-logic SLIA)
        (synth-fun f ((s String)) String ((S String) (I Int) (B Bool))
          ((S String (s {literals} (str.++ S S) (str.replace S S S) (str.at S I) (str.from_int I)
             (str.substr S I I) (ite B S S)))
           (I Int (0 1 (- 1) (+ I I) (- I I) (str.len S) (str.to_int S) (str.indexof S S I) (ite B I I)))
           (B Bool ((= I I) (str.prefixof S S) (str.contains S S)))))
        {}(check-synth)",
        constraints.collect::<String>()
    )
}

fn parse_problem(source: &str) -> Problem {
    syntax::parse(source).unwrap().remove(0).problem
}

/// Returns the solution of `source` and the strategy that found it.
fn solve_with_proposals(source: &str, proposals: &str) -> (Vec<Term>, &'static str) {
    let proposals = SExprSyntax::default().parse_proposals(proposals).into();
    let guidance = Guidance { proposals, ..Guidance::default() };
    let options = Options {
        guidance,
        threads: Some(1),
        max_programs: Some(20_000_000),
        ..Options::default()
    };
    let control = Control::default();
    match solve(&parse_problem(source), &options, &control) {
        Outcome::Solved(bodies) => (bodies, *control.stats.strategy.lock().unwrap()),
        unsolved => panic!("{unsolved:?} on {source}"),
    }
}

fn assert_outputs(body: &Term, tests: Rows<'_>, label: &str) {
    for &(input, output) in tests {
        assert_eq!(body.evaluate(&[input.into()]), Some(output.into()), "{label} on {input:?}");
    }
}

fn assert_generalizes(literals: &str, proposals: &str, examples: Rows<'_>, tests: Rows<'_>) {
    let (bodies, _) = solve_with_proposals(&format_problem(literals, examples), proposals);
    assert_outputs(&bodies[0], tests, &format!("{examples:?} with {proposals:?}"));
}

#[test]
fn familiar_operators_and_python_have_their_usual_meaning() {
    let problem = parse_problem(&format_problem("", &[]));
    let cases = [
        ("(substring s 1 3)", "ed"),
        ("(str.upper (nth (split s \"-\") 1))", "GREEN"),
        ("(concat (left s 1) (max 2 (length s) 5))", "r14"),
        ("s.split('-')[-1] + s[-2:] + s[:1]", "blueuer"),
        ("s.replace('-', '')", "redgreenblue"),
        ("lambda t: str(t.count('e')) if 'x' not in t else t", "4"),
        (
            "```python\ndef f(t):\n    i = t.rfind('-')\n    if i < 0:\n        return t\n    return t[:i]\n```",
            "red-green",
        ),
    ];
    for (text, expected) in cases {
        let function = &problem.functions[0];
        let bodies =
            Proposal::select_bodies(&SExprSyntax::default().parse_proposals(text), function);
        assert_outputs(
            &check_proposals(function, &[], &bodies)[0].body,
            &[("red-green-blue", expected)],
            text,
        );
    }
}

#[test]
fn proposal_outside_the_grammar_keeps_its_behavior() {
    assert_generalizes(
        r#""-" " ""#,
        r#"(str.replace_all (str.substr s 2 (str.len s)) "-" " - ")"#,
        &[("a:b-c", "b - c")],
        &[("q:left-right", "left - right")],
    );
    assert_generalizes(
        r#""," """#,
        r#"(str.replace_all s "," "")"#,
        &[("1,200", "1200"), ("35", "35")],
        &[("7,654,321", "7654321")],
    );
    assert_generalizes(
        r#""low" "high""#,
        r#"(let ((n (str.to_int s))) (ite (or (< n 18) (not (<= n 64))) "low" "high"))"#,
        &[("5", "low"), ("40", "high")],
        &[("17", "low"), ("18", "high"), ("64", "high"), ("65", "low")],
    );
    assert_generalizes(
        "",
        "(str.from_int (* 50 (div (str.to_int s) 50)))",
        &[("1234", "1200"), ("612", "600")],
        &[("1299", "1250"), ("49", "0"), ("98765", "98750")],
    );
    assert_generalizes(
        r#""/""#,
        "s.split('/')[-1]",
        &[("a/b", "b"), ("c/d/e", "e")],
        &[("usr/local/lib/x", "x")],
    );
}

#[test]
fn majority_of_correct_proposals_wins() {
    let [first, last] = ["(str.at s 0)", "(str.at s (- (str.len s) 1))"];
    let proposals = format!("{first} {last} (str.substr s (+ (str.len s) -1) 1)");
    assert_generalizes("", &proposals, &[("121", "1"), ("4004", "4")], &[("789", "9")]);
}

#[test]
fn near_miss_is_repaired_by_two_edits() {
    assert_generalizes(
        r#""<" ">" "=""#,
        r#"(let ((i (str.indexof s "<" 0)) (j (str.indexof s ">" 0)))
             (str.++ (str.substr s j (str.len s)) "=" (str.substr s 0 (+ i 1))))"#,
        &[("alpha<1>first", "first=alpha"), ("pi<22>second one", "second one=pi")],
        &[("k<333>v", "v=k")],
    );
}

#[test]
fn one_example_is_explained_by_its_input() {
    assert_generalizes(
        r#""@" "." "example""#,
        "",
        &[("jo@example.org", "example")],
        &[("maria@mail.net", "mail")],
    );
    let source =
        "(set-logic LIA) (synth-fun f ((x Int)) Int ((N Int)) ((N Int (x (Constant Int) (+ N N)))))
        (constraint (= (f 21) 42)) (check-synth)";
    assert_eq!(solve_with_proposals(source, "").0[0].evaluate(&[5.into()]), Some(Value::from(10)));
}

#[test]
fn delimiters_are_preferred_to_fixed_offsets() {
    assert_generalizes(
        r#""[" "]""#,
        "",
        &[("id [alpha] ok", "alpha"), ("no [gamma] ok", "gamma")],
        &[("number [pi] failed", "pi")],
    );
}

#[test]
fn numbers_are_rounded_binned_and_padded() {
    assert_generalizes(
        r#"".""#,
        "",
        &[("3.14159", "3.14"), ("27.1882", "27.19"), ("0.5", "0.50")],
        &[("9.996", "10.00"), ("4", "4.00"), ("120.034", "120.03")],
    );
    assert_generalizes(
        r#""-""#,
        "",
        &[("37", "30-39"), ("82", "80-89"), ("115", "110-119"), ("64", "60-69")],
        &[("9", "0-9"), ("250", "250-259")],
    );
    assert_generalizes(
        "",
        "",
        &[("42", "000042"), ("1999", "001999"), ("731", "000731")],
        &[("5", "000005"), ("1234567", "1234567")],
    );
}

#[test]
fn logical_proposals_are_reconstructed_and_edited() {
    let source = "(set-logic LIA)
        (synth-fun f ((x Int) (y Int)) Int ((N Int) (B Bool))
          ((N Int (x y 1 (+ N N) (- N N) (ite B N N))) (B Bool ((<= N N)))))
        (synth-fun g ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
        (declare-var x Int) (declare-var y Int)
        (constraint (= (+ (f x y) (g x)) (+ (ite (< x y) y x) (* 6 x) 39)))
        (constraint (= (g (+ x 1)) (+ (g x) 6)))
        (constraint (= (g 0) 37))
        (check-synth)";
    for constant in [37, 38] {
        let proposals = format!(
            "(define-fun f ((a Int) (b Int)) Int (+ (max a b) 2)) (define-fun g ((a Int)) Int (+ (* 6 a) {constant}))"
        );
        let (bodies, strategy) = solve_with_proposals(source, &proposals);
        assert_eq!((bodies[1].evaluate(&[10.into()]), strategy), (Some(97.into()), "proposals"));
    }
}

#[test]
fn missing_bit_vector_operators_are_expanded() {
    let references = [
        "(bvudiv x y)",
        "(bvurem x y)",
        "(bvmul x (bvmul y y))",
        "(ite (bvsgt x y) (bvshl x y) (ite (or (= x y) (bvule x #x5)) (bvneg y) (bvlshr y x)))",
    ];
    for reference in references {
        let source = format!(
            "(set-logic BV) (synth-fun f ((x (_ BitVec 4)) (y (_ BitVec 4))) (_ BitVec 4) ((N (_ BitVec 4)))
              ((N (_ BitVec 4) (x y #x1 (bvneg N) (bvnot N) (bvadd N N) (bvsub N N) (bvand N N) (bvor N N)
                (bvshl N N) (bvlshr N N)))))
            (declare-var x (_ BitVec 4)) (declare-var y (_ BitVec 4))
            (constraint (= (f x y) {reference})) (check-synth)"
        );
        assert_eq!(solve_with_proposals(&source, reference).1, "proposals", "{reference}");
    }
}

#[test]
fn proposals_may_use_reals_datatypes_and_quantifiers() {
    let cases = [
        ("(synth-fun f ((x Real)) Real) (constraint (= (f 2.0) 5.0))", "(+ (* x 3) (- 1))"),
        (
            "(declare-datatype L ((nil) (cons (head Int) (tail L)))) (synth-fun f ((x L)) L)
             (constraint (= (f (cons 1 nil)) (cons 1 (cons 1 nil))))",
            "(ite ((_ is cons) x) (cons (head x) x) nil)",
        ),
        (
            "(synth-fun f ((a (Array Int Int)) (n Int)) Bool) (declare-var a (Array Int Int)) (declare-var n Int)
             (constraint (f a 0))
             (constraint (=> (f a n) (f (store a n 7) (+ n 1))))
             (constraint (=> (and (f a n) (> n 9)) (= (select a 4) 7)))",
            "(forall ((n1 Int)) (=> (and (<= 0 n1) (< n1 n)) (= (select a n1) 7)))",
        ),
    ];
    for (commands, proposal) in cases {
        let source = format!("(set-logic ALL) {commands} (check-synth)");
        let function = &parse_problem(&source).functions[0];
        let bodies =
            Proposal::select_bodies(&SExprSyntax::default().parse_proposals(proposal), function);
        let typed = check_proposals(function, &[], &bodies);
        assert_eq!(
            Vec::from_iter(typed.iter().map(|typed| typed.is_complete)),
            [true],
            "{proposal}"
        );
        assert_eq!(solve_with_proposals(&source, proposal).1, "proposals", "{proposal}");
    }
}
