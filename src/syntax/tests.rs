//! Conversion between the versions of the format.

use pretty_assertions::assert_eq;

use crate::bench::planted;
use crate::syntax::{Version, convert_version, parse};

#[test]
fn syntax_differences_convert_both_ways_and_preserve_comments() {
    for (version_1_text, version_2_text) in [
        ("(declare-var x (BitVec 8)) ; kept", "(declare-var x (_ BitVec 8)) ; kept"),
        ("(define-sort Word (BitVec 8))", "(define-sort Word () (_ BitVec 8))"),
        (
            "(constraint (let ((a Int -3)) (= a (str.to.int \"\"))))",
            "(constraint (let ((a (- 3))) (= a (str.to_int \"\"))))",
        ),
        (
            "(synth-fun f () String\n  ((Start String ((int.to.str N))) (N Int ((Constant Int)))))",
            "(synth-fun f () String\n  ((Start String) (N Int))\n  ((Start String ((str.from_int N))) (N Int ((Constant Int)))))",
        ),
        (
            "(synth-inv i ()) (define-fun p () Bool true) (inv-constraint i p p p)",
            "(synth-fun i () Bool) (define-fun p () Bool true) (inv-constraint i p p p)",
        ),
    ] {
        assert_eq!(convert_version(version_1_text, Version::Two).unwrap(), version_2_text);
        assert_eq!(convert_version(version_2_text, Version::One).unwrap(), version_1_text);
        assert_eq!(convert_version(version_2_text, Version::Two).unwrap(), version_2_text);
    }
}

#[test]
fn version_specific_syntax_is_rewritten() {
    for (version, from, to) in [
        (Version::Two, "\u{feff}(set-logic PBE_SLIA)(set-options ((a \"b\")))", "(set-logic SLIA)"),
        (Version::Two, "(declare-primed-var x Int)", "(declare-var x Int) (declare-var x! Int)"),
        (
            Version::Two,
            "(define-fun c () String \"é\") (constraint (= (c) c))",
            "(define-fun c () String \"\\u{e9}\") (constraint (= c c))",
        ),
        (
            Version::Two,
            "(synth-fun f ((x Int)) Int ((A Int ((InputVariable Int))) (Start Int (A))))",
            "(synth-fun f ((x Int)) Int ((Start Int) (A Int)) ((Start Int (A)) (A Int ((Variable Int)))))",
        ),
        (
            Version::One,
            "(synth-fun f () Int ((A Int) (Start Int)) ((A Int (Start)) (Start Int (1 (- A)))))",
            "(synth-fun f () Int ((Start Int (Start0)) (Start0 Int (1 (- Start)))))",
        ),
    ] {
        assert_eq!(convert_version(from, version).unwrap(), to);
    }
}

#[test]
fn inexpressible_constructs_are_rejected() {
    let grammar = "(synth-fun f () Int ((Start Int (0 (let ((z Int Start)) z)))))";
    assert_eq!(
        convert_version(grammar, Version::Two).unwrap_err().message,
        "version 2 has no `let` in grammars"
    );
    assert_eq!(
        convert_version("(assume true)", Version::One).unwrap_err().message,
        "version 1 has no `assume`"
    );
}

#[test]
fn random_problems_round_trip() {
    let parse_rules_and_constraints = |text: &str| {
        let problem = parse(text).unwrap().remove(0).problem;
        let rules: Vec<_> =
            problem.functions[0].grammar.rules().map(|(_, rule)| rule.clone()).collect();
        (rules, problem.constraints)
    };
    for seed in 0..300 {
        let text = planted::generate_problem(seed).text;
        // Version 2 has no `let` in grammars, and version 1 has no datatypes or `declare-sort`.
        if ["(let ", "(declare-datatype", "(declare-sort"]
            .iter()
            .any(|syntax| text.contains(syntax))
        {
            continue;
        }
        let version_1_text = convert_version(&text, Version::One).unwrap();
        assert!(parse(&version_1_text).unwrap()[0].dialect.version_1);
        assert_eq!(
            parse_rules_and_constraints(&version_1_text),
            parse_rules_and_constraints(&text)
        );
        assert_eq!(
            parse_rules_and_constraints(&convert_version(&version_1_text, Version::Two).unwrap()),
            parse_rules_and_constraints(&text)
        );
    }
}

#[test]
fn text_after_exit_stays_ignored() {
    for version in [Version::One, Version::Two] {
        assert_eq!(
            convert_version("(exit) (check-synth) junk)", version).unwrap(),
            "(exit) (check-synth) junk)"
        );
    }
}

#[test]
fn token_boundaries_are_preserved() {
    assert_eq!(
        convert_version("(constraint (<(- 3)(- 2)))", Version::One).unwrap(),
        "(constraint (< -3 -2))"
    );
    assert_eq!(convert_version("(set-logic CHC_)", Version::Two).unwrap(), "(set-logic CHC_)");
}
