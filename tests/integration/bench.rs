//! Tests benchmark runs, their results file and their reports.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use narcissus_sygus::Verdict;
use pretty_assertions::assert_eq;

use crate::common::{DOUBLE, TestDirectory, send_signal};

/// The fields of a line of the results file that these tests read.
#[derive(Debug, PartialEq, serde::Deserialize)]
struct Record {
    verdict: Verdict,
    held_out: usize,
    held_out_met: usize,
    output: String,
}

fn read_records(directory: &TestDirectory) -> Vec<Record> {
    let text = std::fs::read_to_string(directory.resolve_path("results.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn format_script_solver(name: &str, text: &str) -> String {
    let command = format!("{name}=sh -c {} sh", shlex::try_quote(text).unwrap());
    format!("--solver {} ", shlex::try_quote(&command).unwrap())
}

fn format_constant_solver(name: &str, body: &str) -> String {
    format_script_solver(name, &format!("echo '(define-fun f ((x Int)) Int {body})'"))
}

#[test]
fn each_outcome_gets_its_verdict_and_disagreements_are_reported() {
    let directory = TestDirectory::with_files(&[
        ("tasks/a b.sl", DOUBLE),
        ("tasks/broken.sl", "("),
        ("tasks/notes.txt", ""),
    ]);
    let solvers = [
        format_constant_solver("wrong", "x"),
        format_constant_solver("outside", "(* 2 x)"),
        format_script_solver("claims-infeasible", "echo infeasible"),
        format_script_solver("prints-fail", "echo fail"),
        format_script_solver("aborts", "kill -ABRT $$"),
        format_script_solver("exceeds-memory", "head -c 900000000 /dev/zero | tail"),
    ];
    let (code, stdout, stderr) = directory.run_program(&format!(
        "bench tasks --timeout 60 --memory 60 --config ours= {}",
        solvers.concat()
    ));
    assert_eq!(code, 0, "{stderr}");
    let verdicts: Vec<String> =
        read_records(&directory).iter().map(|record| record.verdict.to_string()).collect();
    assert_eq!(
        verdicts,
        ["solved", "wrong", "outside-grammar", "infeasible", "no-answer", "error", "out-of-memory"]
    );
    assert!(
        stdout.contains("Disagreements: 3")
            && stdout.contains("infeasible, but ours has a solution"),
        "{stdout}"
    );
    assert!(stderr.contains("skipped tasks/broken.sl:1:1"), "{stderr}");

    directory.capture_stdout(&format!(
        "bench tasks --timeout 0.05 {}",
        format_script_solver("times-out", "sleep 600")
    ));
    assert_eq!(read_records(&directory).pop().unwrap().verdict, Verdict::Timeout);
}

#[test]
fn benchmark_resumes_after_truncated_line_and_reruns_changed_tasks() {
    let directory = TestDirectory::with_files(&[
        ("tasks/a.sl", DOUBLE),
        ("tasks/b.sl", DOUBLE),
        ("other", "unrelated data"),
    ]);
    let (path, run) = (directory.resolve_path("results.jsonl"), |flags: &str| {
        directory.capture_stdout(&format!("bench tasks {flags}"))
    });
    run("");
    let (contents, first) = (std::fs::read(&path).unwrap(), read_records(&directory).remove(0));
    std::fs::write(&path, &contents[..contents.len() - 30]).unwrap();
    run("-j 2");
    assert_eq!((read_records(&directory).len(), &read_records(&directory)[0]), (2, &first));
    std::fs::write(directory.resolve_path("tasks/b.sl"), format!("{DOUBLE}; edited")).unwrap();
    run("");
    assert_eq!(read_records(&directory).len(), 3);
    assert!(run("--timeout 9").contains("2 of 2"));
    assert_eq!(read_records(&directory).len(), 5);

    assert_eq!(directory.run_program("bench tasks --results other").0, 1);
    assert_eq!(std::fs::read_to_string(directory.resolve_path("other")).unwrap(), "unrelated data");
    assert_eq!(
        (directory.run_program("bench --csv results.jsonl").0, read_records(&directory).len()),
        (1, 5)
    );
    std::fs::write(&path, "{\"version\":2}\n").unwrap();
    assert!(
        directory
            .run_program("bench tasks")
            .2
            .contains("results.jsonl:1: this result has format version 2")
    );
}

#[test]
fn a_signal_kills_the_solver_with_its_children_and_keeps_finished_runs() {
    for signal in [libc::SIGINT, libc::SIGHUP, libc::SIGKILL] {
        let directory = TestDirectory::with_files(&[("a.sl", DOUBLE)]);
        let mkfifo =
            std::process::Command::new("mkfifo").arg(directory.resolve_path("held")).status();
        assert!(mkfifo.unwrap().success());
        let slow = format_script_solver("slow", "sleep 600 >held & wait");
        let mut command =
            directory.build_command(&format!("bench a.sl --timeout 600 --config ours= {slow}"));
        // The tests may run under `nohup`.
        // SAFETY: `signal` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_DFL))) };
        let child = command.spawn().unwrap();
        let fifo = std::fs::File::open(directory.resolve_path("held")).unwrap();
        send_signal(&child, signal);
        assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(signal));
        // This returns only once no process has the pipe open.
        assert_eq!(std::io::read_to_string(fifo).unwrap(), "");
        assert_eq!(read_records(&directory).len(), 1);
    }
}

#[test]
fn slurm_array_requests_resources_and_fits_max_array_size() {
    let sbatch = r#"#!/bin/sh
        printf '%s\n' "$@" >arguments; cat >job.sh
        for index in $(seq 0 "$(sed -n 's/^--array=0-//p' arguments)"); do
            SLURM_ARRAY_TASK_ID=$index sh job.sh
        done"#;
    let mut files =
        vec![("bin/sbatch", sbatch), ("bin/scontrol", "#!/bin/sh\necho 'MaxArraySize   = 2'")];
    files.extend(["t/a.sl", "t/b.sl", "t/c.sl", "t/d.sl", "t/e.sl"].map(|name| (name, DOUBLE)));
    let directory = TestDirectory::with_files(&files);
    directory.make_executable(&["bin/sbatch", "bin/scontrol"]);
    let mut command = directory.build_command("bench t --timeout 60 --slurm 4 -j 2 --memory 1000");
    assert!(
        command.env("PATH", directory.prepend_to_path("bin")).output().unwrap().status.success()
    );

    let arguments = std::fs::read_to_string(directory.resolve_path("arguments")).unwrap();
    let cpu_count = std::thread::available_parallelism().unwrap().get().clamp(2, 8);
    assert!(
        arguments.starts_with(&format!("--cpus-per-task={cpu_count}\n--mem=2512M\n")),
        "{arguments}"
    );
    assert!(arguments.ends_with("--array=0-1\n"), "{arguments}");
    let verdicts: Vec<_> = read_records(&directory).iter().map(|record| record.verdict).collect();
    assert_eq!(verdicts, [Verdict::Solved; 5]);
}

#[test]
fn solvers_get_converted_copies_without_held_out_examples() {
    let directory = TestDirectory::with_files(&[("a.sl", DOUBLE)]);
    let overfit = format_constant_solver("overfit", "(+ x (+ 1 1))");
    directory.capture_stdout(&format!(
        "bench a.sl --show-examples 1 --solver 'copy=cat {{v1}}' {overfit} {}",
        format_constant_solver("right", "(+ x x)")
    ));
    let records = read_records(&directory);
    assert!(records[0].output.contains("Int ((Start Int") && !records[0].output.contains("(f 5)"));
    let held_out: Vec<_> = records[1..]
        .iter()
        .map(|record| (record.verdict, record.held_out_met, record.held_out))
        .collect();
    assert_eq!(held_out, [(Verdict::Solved, 0, 1), (Verdict::Solved, 1, 1)]);
}

#[test]
fn failing_problem_is_reduced_to_minimal_reproducer() {
    let directory = TestDirectory::with_files(&[("a.sl", DOUBLE)]);
    directory.capture_stdout(&format!(
        "bench a.sl --shrink small {}",
        format_constant_solver("stuck", "x")
    ));
    let reduced_path =
        directory.resolve_path("small").read_dir().unwrap().next().unwrap().unwrap().path();
    let expected = "; stuck on a.sl: wrong\n(set-logic LIA)\n(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x))))\n\
                    (constraint (= (f 5) 10))\n(check-synth)\n";
    assert_eq!(std::fs::read_to_string(reduced_path).unwrap(), expected);
    let stdout = directory.capture_stdout(&format!(
        "bench --planted 2 --shrink planted {}",
        format_script_solver("claims-infeasible", "echo infeasible")
    ));
    assert!(stdout.contains("Disagreements: 2"), "{stdout}");
    assert_eq!(directory.resolve_path("planted").read_dir().unwrap().count(), 2);
}
