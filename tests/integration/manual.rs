//! Runs every `$ ` line of the manual's `console` blocks, in order, in a temporary copy of the
//! repository's samples, and checks what it prints.
//!
//! The lines that follow a command are its expected output, in which `...` matches any text. If
//! there are none, the command must not report a failure, and `check` must accept its solution.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The responses and verdicts that a command may print only if the manual shows them.
const FAILURE_RESPONSES: [&str; 5] = ["fail", "(fail)", "infeasible", "unknown", "unsupported"];

#[test]
fn documented_commands_print_what_the_manual_shows() {
    let docs = Path::new("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md".into()]);
    let mismatches: Vec<String> = pages.flat_map(|page| run_page(&page)).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n\n"));
}

/// Returns a report for each command of `page` that prints something else.
fn run_page(page: &Path) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let mut copy = Command::new("cp");
    copy.args(["-R", "sygus-benchmarks", "grammars", "tests"]).arg(directory.path());
    assert!(copy.status().unwrap().success());

    let text = std::fs::read_to_string(page).unwrap().replace("\\\n", "");
    let blocks =
        text.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("console"));
    let examples = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    let run_example = |example: &str| {
        let (command, expected) = example.split_once('\n').unwrap_or((example, ""));
        let cause = check_command(command, expected.trim(), directory.path()).err()?;
        Some(format!("{}: `{command}` {cause}", page.display()))
    };
    examples.filter_map(run_example).collect()
}

fn check_command(command: &str, expected: &str, directory: &Path) -> Result<(), String> {
    let (is_success, stdout, stderr) = run_shell(command, "", directory);
    let combined = format!("{stdout}{stderr}");
    let require = |condition: bool, cause: &str| {
        condition.then_some(()).ok_or_else(|| format!("{cause}; it printed:\n{combined}"))
    };
    if !expected.is_empty() {
        let is_match =
            [&stdout, &combined].iter().any(|text| matches_pattern(text.trim(), expected));
        return require(is_match, &format!("does not print\n{expected}\n"));
    }
    require(is_success, "failed")?;
    let is_silent = command.contains('>') || !command.starts_with("narcissus-sygus");
    require(is_silent || !combined.is_empty(), "has no output")?;
    require(!stdout.lines().any(|line| FAILURE_RESPONSES.contains(&line)), "found no solution")?;
    let problem = command.split(' ').find(|word| word.ends_with(".sl"));
    let is_solver_output = stdout.contains("(define-fun")
        && !stdout.contains("(synth-")
        && !command.contains(" propose ");
    match problem.filter(|_| is_solver_output && !command.contains("--grammar")) {
        Some(problem) => {
            let (is_solved, verdict, _) =
                run_shell(&format!("narcissus-sygus check {problem}"), &stdout, directory);
            require(is_solved, &format!("gets the verdict {verdict}"))
        }
        None => Ok(()),
    }
}

/// Runs `command` with `input` on stdin, and returns whether it succeeded, its stdout and its
/// stderr.
fn run_shell(command: &str, input: &str, directory: &Path) -> (bool, String, String) {
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_narcissus-sygus")).parent().unwrap();
    let path = format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", command]).current_dir(directory).env("PATH", path);
    let mut child =
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), decode(output.stdout), decode(output.stderr))
}

/// Whether `text` equals `pattern`, in which `...` matches any text.
fn matches_pattern(text: &str, pattern: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once("...") else { return text == pattern };
    let Some(text) = text.strip_prefix(prefix.trim_end()) else { return false };
    (0..=text.len())
        .any(|start| text.get(start..).is_some_and(|tail| matches_pattern(tail, rest.trim_start())))
}
