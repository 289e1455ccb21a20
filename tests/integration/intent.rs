//! Tests semantic repair and ranking by the solutions' values on inputs that no example has.

use crate::common::TestDirectory;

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

#[test]
fn minimize_still_returns_the_smallest_solution() {
    let source = format_problem(r#""@" "." "example""#, &[("jo@example.org", "example")]);
    let directory = TestDirectory::with_files(&[("f.sl", &source)]);
    assert!(directory.capture_stdout("f.sl --minimize").contains(r#"String "example")"#));
}

#[test]
fn explain_shows_rewrites_and_an_ambiguous_input() {
    let source = format_problem("", &[("4812", "48"), ("9035", "90")]);
    let directory = TestDirectory::with_files(&[
        ("f.sl", &source),
        ("p.txt", "(str.substr s 0 2)\n(str.substr s 0 (- (str.len s) 2))"),
    ]);
    let (_, _, stderr) = directory.run_program("f.sl --proposals p.txt --explain");
    assert!(
        stderr.contains("    2\n      -> (+ 1 1)\n      built from the grammar's literals"),
        "{stderr}"
    );
    assert!(stderr.contains("the examples are ambiguous on (f \""), "{stderr}");
}

#[test]
fn proposal_without_a_grammar_stays_in_the_logic() {
    let solve_and_format = |source: &str, proposal: &str| {
        let directory = TestDirectory::with_files(&[("f.sl", source), ("p.txt", proposal)]);
        directory.capture_stdout("f.sl --proposals p.txt --timeout 20")
    };
    let squares = "(set-logic LIA) (synth-fun f ((x Int)) Int)
        (constraint (= (f 2) 4)) (constraint (= (f 3) 9)) (check-synth)";
    let solution = solve_and_format(squares, "(* x x)");
    assert!(solution.contains("define-fun") && !solution.contains("(* x x)"), "{solution}");
    let names = r#"(set-logic SLIA) (synth-fun f ((s String)) String)
        (constraint (= (f " a.b.c") "a.b")) (constraint (= (f "de.f") "de")) (check-synth)"#;
    let solution = solve_and_format(names, "s[:s.rfind('.')].strip()");
    assert!(
        solution.contains("define-fun")
            && !solution.contains("trim")
            && !solution.contains("last_"),
        "{solution}"
    );
}
