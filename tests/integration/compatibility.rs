//! The options, commands and response formats of cvc5 and CVC4, as the tools that call them use
//! them.

use std::io::{BufRead, BufReader, Write};

use pretty_assertions::assert_eq;

use crate::common::{DOUBLE, TestDirectory};

const DEFINITION: &str = "(define-fun f ((x Int)) Int (+ x x))\n";
const SHIFT: &str = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x (+ x 3) (- x 3)))))";
const MASK: &str =
    "(synth-fun m () (_ BitVec 8) ((B (_ BitVec 8))) ((B (_ BitVec 8) (#x0c)))) (check-synth)";

fn run_script(flags: &str, script: &str) -> (i32, String, String) {
    TestDirectory::with_files(&[("a.sl", script)]).run_program(&format!("{flags} a.sl"))
}

/// Returns stdout with each run of white space replaced by one space.
fn capture_responses(flags: &str, script: &str) -> String {
    let (code, stdout, stderr) = run_script(flags, script);
    assert_eq!(code, 0, "{flags} {script}: {stderr}");
    stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn format_solution(body: &str) -> String {
    format!("( (define-fun f ((x Int)) Int {body}) )")
}

#[test]
fn tuning_flags_have_no_effect() {
    for flags in [
        "--lang sygus --force-logic=ALL",
        "--sygus-sym-break-pbe --no-sygus-fair-max --fp-exp --sets-ext",
        "--cbqi-prereg-inst --cegqi-si=all --no-sygus-unif",
        "--nl-ext light --mbqi --sygus-eval-unfold=multi --re-elim",
        "-mi -Lsygus2 -s 7 --random-seed=3 --verbosity=-1 --rlimit-per 100000",
        "--sygus-verify-timeout 5 -o inst --no-stats --strict-parsing --",
    ] {
        assert_eq!(capture_responses(flags, DOUBLE), format_solution("(+ x x)"), "{flags}");
    }
}

#[test]
fn misspelled_flags_and_invalid_values_are_errors() {
    for (flags, cause) in [
        ("--sygus-sym-brake-pbe", "--sygus-sym-brake-pbe"),
        ("--produce-model", "--produce-model"),
        ("--no-tlimit", "--no-tlimit"),
        ("--tlimit=soon", "'soon' for '--tlimit'"),
        ("--sygus-out=statu", "status-and-def"),
        ("-o sygus-sol", "sygus-sol-gterm"),
        ("-mx", "'-x'"),
        ("--sygus-stream --minimize", "--minimize"),
        ("-q check", "subcommand"),
    ] {
        let (code, stdout, stderr) = run_script(flags, DOUBLE);
        assert_eq!((code, &*stdout), (1, ""), "{flags}");
        assert!(stderr.contains(cause), "{flags}: {stderr}");
    }
}

#[test]
fn set_option_uses_the_table_of_the_flags() {
    let solution = format_solution("(+ x x)");
    for (commands, expected) in [
        ("(set-option :sygus-out status)", "feasible"),
        ("(set-option :sygus-abort-size 0)", "fail"),
        ("(set-option :sygus-abort-size (- 1))(set-option :sygus-si \"all\")", &solution),
        ("(set-option :sygus-stream true)(set-option :sygus-abort-size 1)", DEFINITION.trim()),
        ("(set-option :print-success true)", &format!("{}{solution}", "success ".repeat(5))),
        ("(set-option :tlimit-per 60000)(get-option :tlimit-per)(exit)", "60000"),
        ("(set-option :no-such-option 1)", &solution),
        ("(set-info :sygus-version 2.0)", DEFINITION.trim()),
        ("(set-option :sygus-version \"2.1\")", &solution),
        ("(set-option :sygus-out status)(reset)", &solution),
        ("(set-option :regular-output-channel \"stderr\")", ""),
    ] {
        assert_eq!(capture_responses("", &format!("{commands}\n{DOUBLE}")), expected, "{commands}");
    }
}

#[test]
fn an_error_anywhere_in_a_file_is_located_and_prevents_solutions() {
    for (command, cause) in [
        ("(set-option :tlimit-per soon)", "`:tlimit-per`"),
        ("(set-info :sygus-version 7)", "2.1"),
        ("(push 1) (pop 2)", "cannot pop 2"),
        ("(push -1)", "number of levels"),
        ("(echo word)", "expected `(echo"),
        ("(push) (declare-var y Int) (pop) (constraint (= y 1))", "`y`"),
    ] {
        for flags in ["", "--parse-only"] {
            let (code, stdout, stderr) = run_script(flags, &format!("{DOUBLE}{command}"));
            assert_eq!((code, &*stdout), (1, ""), "{command}");
            assert!(stderr.starts_with("a.sl:6:") && stderr.contains(cause), "{stderr}");
        }
    }
    assert_eq!(run_script("--parse-only", DOUBLE), (0, String::new(), String::new()));
}

#[test]
fn program_name_and_compat_flag_select_the_response_format() {
    let version_1 = DOUBLE.replace("((N Int)) ", "").replace('N', "Start");
    let directory = TestDirectory::with_files(&[
        ("two.sl", DOUBLE),
        ("one.sl", &version_1),
        ("none.sl", &DOUBLE.replace("(f 5)", "(f 2)")),
        ("mask.sl", &format!("(set-option :no-such-option 1){MASK}")),
    ]);
    for (name, arguments, expected) in [
        ("cvc4", "--lang=sygus2 two.sl", &*format!("unsat\n{DEFINITION}")),
        ("cvc4", "none.sl", "unknown\n"),
        (
            "cvc4",
            "--sygus-str --sygus-abort-size 1 two.sl",
            &format!(
                "{DEFINITION}(error \"Maximum term size (1) for enumerative SyGuS exceeded.\")\n"
            ),
        ),
        ("cvc5", "--lang=sygus one.sl", &format!("(\n{DEFINITION})\n")),
        ("cvc5", "none.sl", "infeasible\n"),
        ("cvc5", "mask.sl", "unsupported\n(\n(define-fun m () (_ BitVec 8) #b00001100)\n)\n"),
    ] {
        let link = directory.resolve_path(&format!("{name}-Linux"));
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_narcissus-sygus"), &link).ok();
        let mut command = std::process::Command::new(link);
        let output = command
            .args(arguments.split(' '))
            .current_dir(directory.resolve_path(""))
            .output()
            .unwrap();
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (expected.as_bytes(), &b""[..]),
            "{arguments}"
        );
        assert_eq!(directory.capture_stdout(&format!("--compat={name} {arguments}")), expected);
    }
    let (code, _, stderr) = run_script("--compat=cvc5", "(oops)");
    assert!(code == 1 && stderr.starts_with("(error \"a.sl:1:"), "{stderr}");
}

#[test]
fn output_options_change_what_is_printed() {
    let nested =
        "(synth-fun f ((x Int)) Int ((S Int) (K Int)) ((S Int (x (+ (* 2 S) K))) (K Int (1 5))))
        (constraint (= (f 3) 11)) (check-synth)";
    let solution = format_solution("(+ (* 2 x) 5)");
    for (flags, expected) in [
        ("--output=sygus", "(sygus-enum (+ (* 2 x) 5)) (sygus-candidate (f (+ (* 2 x) 5)))"),
        (
            "-o sygus-sol-gterm",
            "(sygus-sol-gterm (f (! (+ (* 2 (! x :gterm S)) (! 5 :gterm K)) :gterm S)))",
        ),
        (
            "-o sygus-grammar",
            "(sygus-grammar f ((S Int) (K Int)) ((S Int (x (+ (* 2 S) K))) (K Int (1 5))))",
        ),
    ] {
        assert_eq!(capture_responses(flags, nested), format!("{expected} {solution}"));
    }
    assert_eq!(
        capture_responses("--bv-print-consts-as-indexed-symbols", MASK),
        "( (define-fun m () (_ BitVec 8) (_ bv12 8)) )"
    );
    assert_eq!(
        capture_responses("--output-lang=sygus1", MASK),
        "(define-fun m () (BitVec 8) #x0c)"
    );
}

#[test]
fn size_bound_applies_to_each_function_or_to_their_sum() {
    let script = format!(
        "{SHIFT}{}(constraint (= (f 0) 3))(constraint (= (g 3) 0))(check-synth)",
        SHIFT.replace("fun f", "fun g")
    )
    .replace("(+ x 3) (- x 3)", "(+ x K) (- x K))) (K Int (3")
    .replace("((N Int))", "((N Int) (K Int))");
    let flags = "--sygus-out=status --sygus-abort-size=1";
    assert_eq!(capture_responses(flags, &script), "feasible");
    assert_eq!(capture_responses(&format!("{flags} --no-sygus-fair-max"), &script), "fail");
}

#[test]
fn stack_commands_restore_the_problem() {
    let [plus, minus, identity] = ["(+ x 3)", "(- x 3)", "x"].map(format_solution);
    for (commands, expected) in [
        (
            "(push 3) (constraint (= (f 1) 4)) (check-synth) (pop 1) (constraint (= (f 4) 1)) (check-synth)
             (get-info :assertion-stack-levels) (pop 2) (constraint (= (f 4) 4)) (check-synth)",
            format!("{plus} {minus} (:assertion-stack-levels 2) {identity}"),
        ),
        (
            "(push) (define-fun k () Int 4) (constraint (= (f 1) k)) (check-synth) (pop)
             (define-fun k () Int 1) (constraint (= (f 1) k)) (check-synth)",
            format!("{plus} {identity}"),
        ),
        (
            "(declare-var y Int) (constraint (= (f y) (+ y 3))) (push) (assume false) (check-synth) (pop)
             (check-synth)",
            format!("{identity} {plus}"),
        ),
        (
            "(push) (constraint (= (f 1) 2)) (check-synth) (constraint true) (check-synth) (push) (assume false)
             (check-synth) (pop) (check-synth) (pop) (constraint true) (constraint true) (check-synth)",
            format!("infeasible infeasible {identity} infeasible {identity}"),
        ),
        (
            "(set-option :global-declarations true) (push) (declare-var y Int) (constraint false) (pop)
             (constraint (< (f y) y)) (check-synth)",
            minus.clone(),
        ),
        (
            &format!("(constraint false) (check-synth) (reset-assertions) {SHIFT} (check-synth)
                (echo \"a \"\"b\"\"\") (get-info :name) (get-info :colour)"),
            format!("infeasible {identity} \"a \"\"b\"\"\" (:name \"narcissus-sygus\") unsupported"),
        ),
    ] {
        assert_eq!(capture_responses("", &format!("{SHIFT}{commands}")), expected, "{commands}");
    }
}

#[test]
fn later_queries_reuse_a_solution_that_still_holds() {
    let additions: String =
        (0..10_000).map(|x| format!("(constraint (= (f {x}) {}))(check-synth)\n", x * 2)).collect();
    let (_, stdout, stderr) = run_script(
        "--sygus-out=status --stats=json",
        &format!("{DOUBLE}{additions}(constraint (= (f 7) 0))(check-synth)"),
    );
    assert!(stdout == "feasible\n".repeat(10_001) + "infeasible\n");
    assert_eq!(stderr.matches("previous solution").count(), 10_000);
}

#[test]
fn every_pending_query_gets_a_response_at_the_timeout() {
    let parity = DOUBLE.replace("(x 1 (+ N N))", "(x 1 (+ N N) (- N N) (* N N))").replace(
        "(check-synth)",
        "(declare-var y Int) (constraint (= (f y) (* 2 (abs y)))) (check-synth)",
    );
    let responses = capture_responses("--timeout 0.5", &(parity + &"(check-synth)".repeat(999)));
    assert_eq!(
        responses.split(' ').filter(|response| matches!(*response, "fail" | "infeasible")).count(),
        1000
    );
}

#[test]
fn check_synth_next_and_find_synth_continue_an_enumeration() {
    let script = format!(
        "{SHIFT}(declare-var y Int)(constraint (>= (f y) y))(check-synth)(check-synth-next)(check-synth-next)"
    );
    assert_eq!(
        capture_responses("", &script),
        format!("{} {} fail", format_solution("x"), format_solution("(+ x 3)"))
    );

    let grammar = "((A Int) (B Int)) ((A Int (y (- B))) (B Int (7)))";
    let script = format!("(declare-var y Int)(find-synth :enum {grammar})");
    assert_eq!(
        capture_responses("", &format!("{script}(find-synth-next)(find-synth-next)")),
        "y (- 7) fail"
    );
    assert_eq!(capture_responses("--sygus-stream", &script), "(enum y) (enum (- 7)) fail");
    assert_eq!(
        capture_responses("", &format!("{SHIFT}(find-synth :enum)(find-synth :rewrite)")),
        "x fail"
    );
}

#[test]
fn piped_commands_are_acknowledged_one_at_a_time() {
    let directory = TestDirectory::with_files(&[]);
    let mut child =
        directory.build_command("--lang sygus --force-logic=ALL --print-success").spawn().unwrap();
    let (mut stdin, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (command, expected) in [
        ("(set-logic BV)", "success"),
        ("(synth-inv p ((x Int)))", "success"),
        ("(set-option :sygus-out status)", "success"),
        ("(constraint (and (p 2) (not (p 9))))", "success"),
        ("(check-synth)", "feasible"),
        ("(exit)", "success"),
    ] {
        stdin.write_all(command.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), expected, "{command}");
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn solution_annotations_follow_unit_rules_and_keep_equal_nonterminals_apart() {
    let script = "(synth-fun f ((x Int)) Int ((S Int) (T Int) (A Int) (B Int))
        ((S Int (T)) (T Int (S A (- A B))) (A Int (x 1)) (B Int (x 1))))
        (constraint (= (f 3) 2)) (check-synth)";
    assert_eq!(
        capture_responses("-o sygus-sol-gterm --sygus-out=status", script),
        "(sygus-sol-gterm (f (! (! (- (! x :gterm A) (! 1 :gterm B)) :gterm T) :gterm S))) feasible"
    );
}

#[test]
fn size_bound_counts_rules_whatever_their_arity_and_ends_the_search() {
    let flags = |bound: usize| format!("--sygus-abort-size={bound}");
    // The solution with the fewest nodes applies two rules.
    let script = "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x (- N) (+ N N) (- N N N N)))))
        (constraint (= (f 1) (- 2))) (check-synth)";
    assert_eq!(capture_responses(&flags(1), script), format_solution("(- x x x x)"));
    assert_eq!(capture_responses(&flags(0), script), "fail");

    for constraints in
        ["(constraint (= (f 1) 9))", "(declare-var y Int) (constraint (> (f y) (+ y 7)))"]
    {
        let script = format!(
            "(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N))))) {constraints} (check-synth)"
        );
        assert_eq!(capture_responses(&flags(7), &script), "fail", "{constraints}");
        assert_eq!(
            capture_responses(&(flags(8) + " --sygus-out=status"), &script),
            "feasible",
            "{constraints}"
        );
    }
}
