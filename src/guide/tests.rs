//! Tests proposal parsing, repair and mining, the heuristic's signals, and the guided searches.

use pretty_assertions::assert_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::guide::proposals::{Completions, MAX_COMPLETIONS};
use crate::guide::{
    ConcreteSyntax, ContextTrie, GuidanceModel, Heuristic, Proposal, SExprSyntax, Settings,
};
use crate::problem::{Problem, RuleId};
use crate::search::Outcome;
use crate::search::config::{Guidance, Search};
use crate::solve::{Control, Options, solve};
use crate::syntax;
use crate::syntax::Printer;

const INITIALS: &str =
    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proposals/initials.sl"));
const PROPOSALS: &str =
    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proposals/initials.txt"));

fn parse_problem(source: &str) -> Problem {
    syntax::parse(source).unwrap().remove(0).problem
}

fn build_model(problem: &Problem, text: &str, settings: Settings) -> GuidanceModel {
    let function = &problem.functions[0];
    GuidanceModel::new(
        function,
        &Proposal::select_bodies(&SExprSyntax::default().parse_proposals(text), function),
        settings,
    )
}

fn explain_proposals(source: &str, text: &str) -> String {
    let problem = parse_problem(source);
    build_model(&problem, text, Settings::default()).explain_proposals(
        &problem.functions[0],
        &SExprSyntax::default(),
        None,
    )
}

/// Returns the repaired proposals in `text` that are not a single hole.
fn repair_proposals(source: &str, text: &str) -> Vec<String> {
    let explanation = explain_proposals(source, text);
    let lines = explanation.lines().take_while(|line| !line.starts_with("fragments"));
    lines
        .filter_map(|line| line.strip_prefix("    1x "))
        .filter(|sketch| !sketch.starts_with('?'))
        .map(Into::into)
        .collect()
}

fn run_solver(source: &str, text: &str, guidance: Guidance, seed: u64) -> (Outcome, &'static str) {
    let guidance =
        Guidance { proposals: SExprSyntax::default().parse_proposals(text).into(), ..guidance };
    let options = Options {
        guidance,
        seed,
        threads: Some(1),
        max_programs: Some(300_000),
        ..Options::default()
    };
    let control = Control::default();
    let outcome = solve(&parse_problem(source), &options, &control);
    (outcome, *control.stats.strategy.lock().unwrap())
}

#[test]
fn programs_are_extracted_from_surrounding_text() {
    let texts = [
        "Sure (I hope)! Use `(str.at name 0)`; it's \"simple.",
        "```lisp\r\n(str.at name 0)\r\n```\r\nThat's all.",
        "```smt2\n(str.at name 0",
        "; not (str.len name)\n(str.at name 0)))",
        "(define-fun initials ((s String)) String (str.at s 0))",
        "(\n(define-fun other (s String) String (str.at s 0))\n)",
        "(define (initials s) (let* ((i 0) (j i)) (str.at s j)))",
        "(define-fun head ((a Int) (b String)) String (str.at b a))\n(define-fun initials ((s String)) String (head 0 s))",
        "(let ((i Int 0) (name name)) (str.at name i))",
        "(str.at name 0 1)",
        "(Str.At name 0)",
    ];
    for text in texts {
        assert_eq!(repair_proposals(INITIALS, text), ["(str.at name 0)"], "{text}");
    }
}

#[test]
fn parser_recovers_after_malformed_term() {
    let text = "(str.at name (+ 0\n(str.at name \"\n(str.at\n  name 1)\nname";
    assert_eq!(
        repair_proposals(INITIALS, text),
        ["(str.at name (+ 0 ?I))", "(str.at name ?I)", "(str.at name 1)", "name"]
    );
}

#[test]
fn repair_inserts_typed_holes_with_reasons() {
    let expected = r#"proposals for initials: 1 read, 1 distinct
    1x (str.++ (str.++ ?S (str.at name ?I)) (str.substr name ?I ?I))
         ?S: no rule of the grammar matches `upper`
         ?I: no rule of the grammar matches `7`
         ?I: `"."` belongs to another nonterminal
         ?I: an operand is missing
fragments: 0 mined, * where the solution uses one
"#;
    assert_eq!(
        explain_proposals(
            INITIALS,
            r#"(str.++ (upper name) (str.at name 7) (str.substr name "."))"#
        ),
        expected
    );
}

#[test]
fn macros_match_by_name_or_expansion_and_constants_by_sort() {
    let source = "(define-fun twice ((a Int)) Int (+ a a)) (define-fun same ((a Int)) Int a)
        (synth-fun f ((x Int)) Int ((N Int) (C Int)) ((N Int (x (twice N) (same N) (* C N))) (C Int ((Constant Int)))))
        (check-synth)";
    let text = "(twice x) (* -41 (+ x x)) (* x x) (+ x 1)";
    assert_eq!(repair_proposals(source, text), ["(twice x)", "(* (- 41) (twice x))", "(* ?C x)"]);
}

#[test]
fn signals_match_paper_definitions() {
    let problem = parse_problem(INITIALS);
    let text = r#"(str.++ (str.at name 1) ".") (str.++ (str.at name 0) 0) (str.++ name ".") (str.++ true ".")"#;
    let guide = build_model(&problem, text, Settings { sigma: 1.0, ..Settings::default() });
    let (grammar, printer) =
        (&guide.grammar, Printer::for_body(Default::default(), &problem.functions[0].params));
    let text = |rule: RuleId| printer.format_rule(grammar, &grammar[rule]);
    let rule = |rule_text: &str| {
        grammar.rules().map(|(id, _)| id).find(|&id| text(id) == rule_text).unwrap()
    };
    let fragments: Vec<_> = guide
        .fragments
        .iter()
        .map(|fragment| (text(fragment.rule), fragment.occurrences))
        .collect();
    assert_eq!(fragments, [(r#"(str.++ S ".")"#.into(), 3), ("(str.at name I)".into(), 2)]);

    let contexts = guide.build_contexts();
    let prefix = |context: crate::guide::ContextId, rule_text: &str| {
        contexts.signals()[context.0]
            .iter()
            .find(|(id, _)| *id == rule(rule_text))
            .map_or(0.0, |(_, frequency)| *frequency)
    };
    let [left, right] =
        [0, 1].map(|index| contexts.get_child(ContextTrie::ROOT, rule("(str.++ S S)"), index));
    assert_eq!(
        [prefix(ContextTrie::ROOT, "(str.++ S S)"), prefix(ContextTrie::ROOT, "(str.at S I)")],
        [1.0, 0.0]
    );
    assert_eq!(
        [prefix(left, "(str.at S I)"), prefix(right, "(str.at S I)"), prefix(right, "\".\"")],
        [0.5, 0.0, 0.75]
    );
    let parent =
        |index: usize| guide.get_parent_signal(rule("(str.at S I)"), rule("(str.++ S S)"), index);
    assert_eq!([parent(0), parent(1)], [1.0, 0.0]);

    let score = |guide: &GuidanceModel, rule_text: &str| {
        let index =
            grammar[grammar.start()].rules.iter().position(|&id| id == rule(rule_text)).unwrap();
        guide.compute_scores(grammar.start(), None)[index]
    };
    let scores = [r#"(str.++ S ".")"#, "(str.at name I)", "(str.substr S I I)"]
        .map(|rule| score(&guide, rule));
    assert_eq!(scores, [1.75, 1.5, 1.0]);
    assert!(
        guide.get_size_signal(4) == 1.0
            && guide.get_size_signal(3) == guide.get_size_signal(5)
            && guide.get_size_signal(8) < 0.01
    );

    let static_settings =
        Settings { heuristic: Heuristic::Static, fragments: false, ..Settings::default() };
    let static_model =
        self::build_model(&problem, "(str.++ name (str.++ name name))", static_settings);
    assert_eq!(
        ["name", "(str.++ S S)", "(str.at S I)"].map(|rule| score(&static_model, rule)),
        [4.0, 3.0, 1.0]
    );
}

#[test]
fn files_parse_as_json_or_text_with_error_positions() {
    let completions = |source: &str| Completions::parse(source).map(|replies| replies.completions);
    assert_eq!(completions("\u{feff}{\"completions\": [\"x\"],\r\n\"model\": 1}").unwrap(), ["x"]);
    assert_eq!(completions("(f x)").unwrap(), ["(f x)"]);
    let source = "{\n\"completions\": [\"x\",\n  3]}";
    assert_eq!(completions(source).unwrap_err().get_position(source), (3, 3));
    let many = serde_json::json!({ "completions": vec![""; MAX_COMPLETIONS + 1] }).to_string();
    assert_eq!(
        completions(&many).unwrap_err().message,
        "the proposals are over the limit of 10000 replies"
    );
}

#[test]
fn huge_and_random_proposals_are_handled() {
    let doubling = "(let ((name (str.++ name name))) ".repeat(500) + "name";
    let wide = format!("(str.++ {})", "name ".repeat(1_900));
    for text in
        ["(".repeat(1 << 20), "(str.++ name ".repeat(900), "(a\n".repeat(20_000), doubling, wide]
    {
        assert!(matches!(
            run_solver(INITIALS, &text, Guidance::default(), 0).0,
            Outcome::Solved(_)
        ));
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let tokens = [
        "(", "(", ")", "\"", "|", "\n", " ", ";", "`", "```", "é", "let ", "define ", "str.at ",
        "name ", "_ ", "f(", "[", ".", "def ", ":", "if ",
    ];
    for _ in 0..1_000 {
        let text: String = (0..30).map(|_| tokens[rng.random_range(..tokens.len())]).collect();
        assert!(explain_proposals(INITIALS, &text).contains("fragments"));
    }
}

#[test]
fn approximate_proposals_solve_what_unguided_backends_cannot() {
    let unguided = Settings { heuristic: Heuristic::None, fragments: false, ..Settings::default() };
    let proposals =
        [PROPOSALS, "(str.substr name (+ 1 (str.indexof name \" \" 0)) 5)\n"].concat().repeat(2);
    for (search, name) in [(Search::Genetic, "genetic"), (Search::Beam, "beam")] {
        let (outcome, strategy) =
            run_solver(INITIALS, &proposals, Guidance { search, ..Guidance::default() }, 3);
        assert_eq!((matches!(outcome, Outcome::Solved(_)), strategy), (true, name));
        assert_eq!(
            run_solver(INITIALS, &proposals, Guidance { search, ..Guidance::default() }, 3).0,
            outcome
        );
    }
    for search in [Search::Beam, Search::Bfs, Search::Proposals] {
        let (outcome, _) = run_solver(
            INITIALS,
            &proposals,
            Guidance { search, settings: unguided, ..Guidance::default() },
            3,
        );
        assert!(matches!(outcome, Outcome::Failed(_)), "{search:?}");
    }
}

#[test]
fn misleading_proposals_exclude_no_rule_and_every_search_unifies() {
    let constraints = [(1, 5), (7, 2), (3, 4), (9, 8), (0, 6), (6, 1)].map(|(x, y): (i32, i32)| {
        format!("(constraint (= (f {x} {y}) {}))", if x < y { y + 1 } else { x })
    });
    let source = format!(
        "(synth-fun f ((x Int) (y Int)) Int ((N Int) (B Bool))
           ((N Int (x y (Constant Int) (+ N N) (* N N) (ite B N N))) (B Bool ((< N N))))) {} (check-synth)",
        constraints.concat()
    );
    let misleading = "(* x (* x x)) (* x (* x x)) (ite (< x x) ? ?) (ite (< x x) ? ?)";
    for search in [Search::Auto, Search::Genetic, Search::Beam, Search::Bfs] {
        let (outcome, _) =
            run_solver(&source, misleading, Guidance { search, ..Guidance::default() }, 0);
        assert!(matches!(outcome, Outcome::Solved(_)), "{search:?}: {outcome:?}");
    }
}

#[test]
fn default_search_repairs_hole_or_incorrect_subterm() {
    let body = |subterm: &str| {
        format!("(- (* (* (+ x y) (+ x {subterm})) (* (- x y) (+ y 1))) (* (* x x) (* y (+ y y))))")
    };
    let value = |x: i64, y: i64| (x + y) * (x + x * y) * (x - y) * (y + 1) - x * x * y * (y + y);
    let constraints = [(2, 3), (11, 4), (5, 9), (13, 7), (8, 2)].map(|(x, y)| {
        format!("(constraint (= (f {x} {y}) {}))", crate::theory::Value::from(value(x, y)))
    });
    let source = format!(
        "(synth-fun f ((x Int) (y Int)) Int ((N Int)) ((N Int (x y 1 (+ N N) (- N N) (* N N))))) {} (check-synth)",
        constraints.concat()
    );
    for (subterm, expected) in
        [("(* x y)", "proposals"), ("(product x y)", "guided"), ("(- y 1)", "guided")]
    {
        assert_eq!(
            run_solver(&source, &body(subterm), Guidance::default(), 0).1,
            expected,
            "{subterm}"
        );
    }
}
