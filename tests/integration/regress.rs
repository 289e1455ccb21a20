//! Runs the program on every `.sl` file under `tests/regress` and `sygus-benchmarks`.
//!
//! A file states its expected result in its comments:
//! - `; expect: solved` (the default), `infeasible`, `fail`, or `error LINE`
//! - `; flags: ...` for further flags
//! - `; max-size: N` for a bound on the nodes in the solution
//! - `; says: TEXT` for text that must appear on stdout or stderr

use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use narcissus_sygus::{Context, Posed, Response, Term, check, parse};
use pretty_assertions::assert_eq;
use rayon::prelude::*;

/// `REGRESS_FILTER` selects the files whose path contains it.
#[test]
fn regression_files_give_their_expected_outcome() {
    let filter = std::env::var("REGRESS_FILTER").unwrap_or_default();
    let entries = ["tests/regress", "sygus-benchmarks"].into_iter().flat_map(walkdir::WalkDir::new);
    let paths: Vec<String> = entries
        .map(|entry| entry.unwrap().path().display().to_string())
        .filter(|path| path.ends_with(".sl") && path.contains(&filter))
        .collect();
    let has_failed =
        |path: &&String| std::panic::catch_unwind(|| check_problem_file(Path::new(path))).is_err();
    let failed_paths: Vec<&String> = paths.par_iter().filter(has_failed).collect();
    assert!(!paths.is_empty() && failed_paths.is_empty(), "failed: {failed_paths:#?}");
}

fn check_problem_file(path: &Path) {
    let source = std::fs::read_to_string(path).unwrap();
    let get_directive = |name: &str| {
        let lines = source.trim_start_matches('\u{feff}').lines();
        lines
            .filter_map(|line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
            .next()
            .map(str::trim)
    };
    let flags: Vec<&str> = get_directive("flags").unwrap_or_default().split_whitespace().collect();
    let default_timeout: &[&str] =
        if flags.contains(&"--timeout") { &[] } else { &["--timeout", "120"] };
    let output = Command::new(env!("CARGO_BIN_EXE_narcissus-sygus"))
        .args(flags)
        .args(default_timeout)
        .arg(path)
        .output()
        .unwrap();
    let (stdout, stderr) =
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    if let Some(text) = get_directive("says") {
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "`{text}` is missing from:\n{stdout}{stderr}"
        );
    }

    let expected = get_directive("expect").unwrap_or("solved");
    if let Some(line) = expected.strip_prefix("error ") {
        assert_eq!((output.status.code(), &*stdout), (Some(1), ""));
        assert!(stderr.starts_with(&format!("{}:{line}:", path.display())), "{stderr}");
        return;
    }
    assert_eq!(output.status.code(), Some(0), "{stderr}");
    if expected != "solved" {
        assert_eq!(stdout.lines().last(), Some(expected), "{stderr}");
        return;
    }
    let mut definitions = stdout.lines().filter(|line| line.starts_with("(define-fun"));
    for query in parse(&source).unwrap() {
        let response = definitions.by_ref().take(query.problem.functions.len()).join("\n");
        let Ok(Response::Answer(bodies)) = query.read_response(&response) else {
            panic!("expected a solution, got:\n{stdout}{stderr}");
        };
        check(&query.problem, &bodies, false, &Context::default()).unwrap();
        let size: u32 = bodies.iter().map(Term::size).sum();
        assert!(
            get_directive("max-size").is_none_or(|max_size| size <= max_size.parse().unwrap()),
            "{size} nodes in {stdout}"
        );
    }
}
