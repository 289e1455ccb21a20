//! Checks the registered theories: each operator against z3 on edge cases, the text and the models of
//! values, and the evaluation of quantifiers and recursive definitions.

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::common::TestDirectory;

const DECLARATIONS: &str = "
    (declare-datatypes ((List 1)) ((par (T) ((nil) (cons (head T) (tail (List T)))))))
    (declare-datatype Color ((red) (green) (blue)))
    (define-fun-rec length ((items (List Int))) Int
      (match items ((nil 0) ((cons first rest) (+ 1 (length rest))))))
    (define-fun-rec diverge ((n Int)) Int (+ 1 (diverge n)))";

const GRAMMAR: &str = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))";

fn create_oracle_directory(commands: &str, script: &str) -> TestDirectory {
    let directory = TestDirectory::with_files(&[
        (
            "task.sl",
            &format!(
                "(set-logic LIA)(set-option :oracles true)\n{GRAMMAR}\n{commands}\n(check-synth)"
            ),
        ),
        ("oracle", &format!("#!/bin/sh\necho run >> log\n{script}\n")),
    ]);
    directory.make_executable(&["oracle"]);
    directory
}

#[test]
fn oracles_run_only_with_the_flag() {
    let directory = create_oracle_directory(
        "(declare-oracle-fun g (Int) Int ./oracle)(constraint (= (f 3) (g 3)))",
        "echo 4",
    );
    let (code, stdout, stderr) = directory.run_program("task.sl");
    assert_ne!(code, 0);
    assert!(
        format!("{stdout}{stderr}").contains("task.sl:3:1: `declare-oracle-fun` runs a program"),
        "{stderr}"
    );
    assert!(!directory.resolve_path("log").exists());
}

#[test]
fn oracles_determine_the_solution() {
    let double = r#"n=$(echo "$1" | tr -d '() '); echo "($((2 * n)))""#;
    let cases = [
        (
            "(declare-oracle-fun g (Int) Int ./oracle)(declare-var y Int)(constraint (=> (<= 2 y 5) (= (f y) (g y))))",
            double,
        ),
        ("(declare-oracle-fun g (Int) Int ./oracle)(constraint (= (g (f 5)) 20))", double),
        ("(oracle-constraint-io f ./oracle)", double),
        ("(oracle-constraint-poswitness f ./oracle)", "echo '(7 14)'"),
        (
            "(declare-correctness-oracle f ./oracle)",
            r#"case "$1" in *"(+ x0 x0))") echo true;; *) echo false;; esac"#,
        ),
        (
            "(declare-correctness-cex-oracle f ./oracle)",
            r#"case "$1" in *"(+ x x))") echo '(true 0)';; *) echo '(false 5)';; esac"#,
        ),
    ];
    for (commands, script) in cases {
        let stdout = create_oracle_directory(commands, script)
            .capture_stdout("--oracles --timeout 60 task.sl");
        assert_eq!(stdout, "(\n(define-fun f ((x Int)) Int (+ x x))\n)\n", "{commands}");
    }
}

#[test]
fn failing_oracles_are_reported() {
    let directory = create_oracle_directory("(oracle-constraint-io f ./oracle)", "echo maybe");
    let (_, stdout, stderr) = directory.run_program("--oracles task.sl");
    assert_eq!(stdout, "fail\n");
    assert!(stderr.contains("the oracle `./oracle` failed: its output is malformed"), "{stderr}");
}

#[test]
fn check_reads_the_printed_text() {
    let task = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 2 (div N N) (mod N N)))))(constraint (= (f 7) 1))(check-synth)";
    let directory = TestDirectory::with_files(&[
        ("task.sl", task),
        ("total", "((define-fun f ((x Int)) Int (mod_total (div_total x 2) 2)))"),
        ("renamed", "((define-fun f ((y Int)) Int (let ((x 2)) (mod y x))))"),
        ("shadowed", "((define-fun f ((x Int)) Int (let ((x 2)) (mod x 2))))"),
    ]);
    let exit_codes = ["total", "renamed", "shadowed"]
        .map(|name| directory.run_program(&format!("check task.sl {name}")).0 == 0);
    assert_eq!(exit_codes, [true, true, false]);
}

#[test]
fn large_grammars_are_solved() {
    let build_task = |count: usize, production: fn(usize) -> String| {
        let rules =
            (0..count).map(|index| format!("(N{index} Int ({}))", production(index + 1))).join("");
        format!(
            "(synth-fun f ((x Int)) Int ({rules} (N{count} Int (x))))(constraint (= (f 1) 1))(constraint (= (f 2) 2))(check-synth)"
        )
    };
    let directory = TestDirectory::with_files(&[
        ("units.sl", &build_task(3000, |next| format!("N{next} {}", next + 2))),
        ("wide.sl", &build_task(10_000, |next| format!("x (+ N{next} 1)"))),
    ]);
    for name in ["units.sl", "wide.sl"] {
        assert_eq!(directory.capture_stdout(name), "(define-fun f ((x Int)) Int x)\n");
    }
}

#[test]
fn utf_16_files_are_decoded() {
    let directory = TestDirectory::with_files(&[]);
    let units = format!("\u{feff}{}", crate::common::DOUBLE)
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect_vec();
    std::fs::write(directory.resolve_path("task.sl"), units).unwrap();
    assert_eq!(directory.capture_stdout("task.sl"), "(\n(define-fun f ((x Int)) Int (+ x x))\n)\n");
}

#[test]
fn proposals_use_declared_symbols() {
    let task = format!(
        "{DECLARATIONS}(synth-fun f ((items (List Int)) (color Color)) Real)
        (constraint (= (f (cons 4 (cons 9 (as nil (List Int)))) red) 2.5))
        (constraint (= (f (as nil (List Int)) blue) 7.0))
        (check-synth)"
    );
    let body = "(ite ((_ is red) color) (+ (to_real (length items)) 0.5) 7.0)";
    let directory = TestDirectory::with_files(&[("task.sl", &task), ("proposals.txt", body)]);
    let stdout = directory.capture_stdout("--search proposals --proposals proposals.txt task.sl");
    assert!(stdout.contains(body), "{stdout}");
}
