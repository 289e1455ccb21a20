//! The command line: responses, cvc5's flags, pipes, limits, signals and `check`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;

use crate::common::{DOUBLE, TestDirectory, send_signal};
use pretty_assertions::assert_eq;

const DEFINITION: &str = "(define-fun f ((x Int)) Int (+ x x))\n";

fn create_sample_directory() -> TestDirectory {
    TestDirectory::with_files(&[
        ("two.sl", DOUBLE),
        ("one.sl", &DOUBLE.replace("((N Int)) ", "").replace('N', "Start")),
        ("none.sl", &DOUBLE.replace("(f 5)", "(f 2)")),
        (
            "four.sl",
            &DOUBLE
                .replace("(x 1 (+ N N))", "((+ (+ x x) (+ x x)))")
                .replace(" 4)", " 8)")
                .replace("10", "20"),
        ),
    ])
}

#[test]
fn response_format_follows_compatibility_flags() {
    let (directory, wrapped) = (create_sample_directory(), format!("(\n{DEFINITION})\n"));
    for (arguments, expected) in [
        ("two.sl", &*wrapped),
        ("one.sl", DEFINITION),
        ("none.sl", "infeasible\n"),
        (
            "--lang sygus2 --tlimit=0 --tlimit-per=60000 --seed=1 --seed=2 --check-synth-sol -q two.sl",
            &wrapped,
        ),
        (
            "-m --no-interactive --strings-exp --sygus-si=all --sygus-enum fast --no-sygus-pbe two.sl",
            &wrapped,
        ),
        ("--sygus-out=status two.sl", "feasible\n"),
        ("--sygus-out=status-and-def two.sl", &format!("feasible\n{wrapped}")),
        ("--lang=sygus1 one.sl", &format!("unsat\n{DEFINITION}")),
        ("--lang=sygus1 --sygus-out=sygus-standard one.sl", DEFINITION),
        ("--sygus-out=status-or-def none.sl", "unknown\n"),
        ("--lang=sygus1 --sygus-out=sygus-standard none.sl", "(fail)\n"),
        ("--sygus-abort-size=1 two.sl", &wrapped),
        ("--sygus-abort-size=0 two.sl", "fail\n"),
        ("--sygus-stream --sygus-abort-size=1 two.sl", DEFINITION),
        ("--minimize two.sl", &wrapped),
        ("--solutions 3 one.sl --max-programs 1000", DEFINITION),
        (
            "--dag-thresh=1 four.sl",
            "(\n(define-fun f ((x Int)) Int (let ((_let_1 (+ x x))) (+ _let_1 _let_1)))\n)\n",
        ),
        ("--dag-thresh=2 four.sl", "(\n(define-fun f ((x Int)) Int (+ (+ x x) (+ x x)))\n)\n"),
    ] {
        assert_eq!(directory.capture_stdout(arguments), expected, "{arguments}");
    }
}

#[test]
fn bad_flags_and_files_exit_with_1_and_name_the_cause() {
    let directory = create_sample_directory();
    std::fs::write(directory.resolve_path("latin.sl"), b"; ok\n; caf\xe9\n").unwrap();
    std::fs::File::create(directory.resolve_path("huge.sl")).unwrap().set_len(1 << 30).unwrap();
    for (arguments, cause) in [
        ("--sygus-strem two.sl", "--sygus-stream"),
        ("--lang=smt2 two.sl", "smt2"),
        ("--timeout=-1 two.sl", "positive"),
        ("--timeout=nan two.sl", "positive"),
        ("--threads 0 two.sl", "zero"),
        ("missing.sl", "missing.sl: No such file"),
        (".", "directory"),
        ("latin.sl", "latin.sl:2:6: this is not UTF-8"),
        ("huge.sl", "limit of 256 MB"),
    ] {
        let (code, stdout, stderr) = directory.run_program(arguments);
        assert_eq!((code, &*stdout), (1, ""), "{arguments}");
        assert!(stderr.contains(cause), "{arguments}: {stderr}");
    }
}

#[test]
fn statistics_go_to_stderr() {
    let (_, _, stderr) = create_sample_directory().run_program("--stats=json two.sl");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&stderr).unwrap()["size"], 3);
}

#[test]
fn piped_input_gets_each_response_before_eof() {
    let directory = create_sample_directory();
    let mut child = directory.build_command("--sygus-out=status").spawn().unwrap();
    let (mut stdin, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let first = [DOUBLE.as_bytes(), &"; é".as_bytes()[..3]].concat();
    for (text, response) in
        [(&first[..], "feasible"), (b"\xa9\n(constraint (= (f 2) 5))(check-synth)", "infeasible")]
    {
        stdin.write_all(text).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), response);
    }
    stdin.write_all(b"(exit)").unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn limits_apply_while_reading_input() {
    for (arguments, reason) in
        [("--timeout 0.05", "time"), ("--tlimit=50 -", "time"), ("--memory 1", "memory")]
    {
        let directory = create_sample_directory();
        let mut child = directory.build_command(arguments).spawn().unwrap();
        let _stdin = child.stdin.take();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"fail\n"[..]));
        assert!(String::from_utf8_lossy(&output.stderr).contains(reason));
    }
}

#[test]
fn sigterm_kills_interactive_session_and_ends_stream_normally() {
    let unbounded_problem = DOUBLE.replace("(x 1 ", "(x 0 ");
    for (arguments, expected_status) in
        [("--sygus-out=status", (None, Some(libc::SIGTERM))), ("--sygus-stream", (Some(0), None))]
    {
        let directory = create_sample_directory();
        let mut child = directory.build_command(arguments).spawn().unwrap();
        let (mut stdin, mut stdout) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        stdin.write_all(unbounded_problem.as_bytes()).unwrap();
        stdout.read_line(&mut String::new()).unwrap();
        send_signal(&child, libc::SIGTERM);
        if expected_status.0.is_some() {
            drop(stdin);
        }
        assert!(stdout.lines().all(|line| line.unwrap().starts_with("(define-fun")));
        let status = child.wait().unwrap();
        assert_eq!((status.code(), status.signal()), expected_status, "{arguments}");
    }
}

#[test]
fn closed_pipe_exits_silently_and_full_disk_is_an_error() {
    let directory = create_sample_directory();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = directory.build_command("--sygus-stream two.sl").stdout(writer).output().unwrap();
    assert_eq!((output.status.signal(), &*output.stderr), (Some(libc::SIGPIPE), &b""[..]));

    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = directory.build_command("two.sl").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
}

#[test]
fn check_accepts_only_correct_solutions_and_reports_reasons() {
    let logical = "(set-logic LIA) (synth-fun f ((x Int)) Int) (declare-var y Int)
        (constraint (=> (= y 70001) (> (f y) y))) (check-synth)";
    let wrong =
        "wrong\nconstraint 2 does not hold\n  call:     (f 5)\n  expected: 10\n  actual:   7\n";
    let refuted = "wrong\nconstraint 1 does not hold\n  at:       y = 70001\n  expected: (> (f y) y)\n  actual:   (f 70001) = 70001\n";
    for (problem, solution, code, expected) in [
        (DOUBLE, "unsat\n(define-fun f ((z Int)) Int (+ z z))", 0, "solved 3\n"),
        (DOUBLE, "(\r\n(define-fun f ((x Int)) Int (let ((a x)) (+ a a)))\r\n)", 0, "solved 3\n"),
        (DOUBLE, "(define-fun f ((x Int)) Int (+ x (+ 1 1)))", 2, wrong),
        (
            DOUBLE,
            "(define-fun f ((x Int)) Int (+ x (- x 0)))",
            2,
            "outside-grammar\nin `f`, the nonterminal `N` cannot derive (- x 0)\n",
        ),
        (
            DOUBLE,
            "(define-fun f ((x Int)) Int (+ x y))",
            2,
            "malformed\nanswer:1:34: unknown symbol `y`",
        ),
        (DOUBLE, "fail", 2, "no-answer\n"),
        (DOUBLE, "infeasible", 2, "infeasible\n"),
        (logical, "(define-fun f ((x Int)) Int (+ x 1))", 0, "solved 3\n"),
        (logical, "(define-fun f ((x Int)) Int x)", 2, refuted),
    ] {
        let (exit_code, stdout, _) =
            TestDirectory::with_files(&[("task.sl", problem), ("answer", solution)])
                .run_program("check task.sl answer");
        assert_eq!(
            (exit_code, &stdout[..expected.len().min(stdout.len())]),
            (code, expected),
            "{solution}"
        );
    }
}

#[test]
fn help_completions_and_man_page_list_flags() {
    let directory = create_sample_directory();
    assert!(!directory.capture_stdout("-h").contains("--tlimit"));
    assert!(directory.capture_stdout("--help").contains("--tlimit"));
    assert!(directory.capture_stdout("completions bash").contains("--show-examples"));
    assert!(directory.capture_stdout("man").contains(r"\-\-show\-examples"));
}

#[test]
#[cfg(not(feature = "z3"))]
fn memory_limit_counts_z3() {
    let directory = TestDirectory::with_files(&[
        // `sort` holds its input until end of file, which the shell's `read` loop delays.
        (
            "bin/z3",
            "#!/bin/sh\n{ head -c 150000000 /dev/zero; while read -r _; do :; done; } | sort -S 300M",
        ),
        (
            "a.sl",
            "(synth-fun f ((x Int)) Int) (declare-var y Int) (constraint (> (f y) y)) (check-synth)",
        ),
    ]);
    directory.make_executable(&["bin/z3"]);
    let mut command = directory.build_command("--verify --memory 100 --timeout 60 a.sl");
    let output = command.env("PATH", directory.prepend_to_path("bin")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "fail\n");
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "out of memory: exceeded the memory limit of 100 MB\n"
    );
}

#[test]
fn tuning_parameters_are_listed_and_range_checked() {
    let directory = TestDirectory::with_files(&[("double.sl", DOUBLE)]);
    assert!(
        directory
            .capture_stdout("--tune portfolio_single_thread_work=1 double.sl")
            .contains("(+ x x)")
    );
    let (exit_code, _, stderr) = directory.run_program("--tune list double.sl");
    assert!(
        exit_code == 1 && stderr.contains("PORTFOLIO_SINGLE_THREAD_WORK=1000000: "),
        "{stderr}"
    );
    let (exit_code, _, stderr) =
        directory.run_program("--tune portfolio_single_thread_work=0 double.sl");
    assert!(exit_code == 1 && stderr.contains("must be between 1 and"), "{stderr}");
}
