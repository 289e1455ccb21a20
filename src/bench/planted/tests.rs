//! Checks the solver on problems with programs planted in random grammars.
//!
//! `PLANTED_SEEDS=START..END` selects other seeds than the default.

use std::ops::{ControlFlow, Range};
use std::time::Duration;

use pretty_assertions::assert_eq;

use crate::bench::planted;
use crate::search::bank::tests::list_terms;
use crate::syntax::Source;
use crate::verify::{Verdict, validate_output};
use crate::{Context, Control, Options, Outcome, Posed, check, minimize, parse, solve};

const MAX_BRUTE_FORCE_SIZE: u32 = 6;

fn select_seeds() -> Range<u64> {
    let text = std::env::var("PLANTED_SEEDS").unwrap_or("0..360".into());
    let (start, end) = text.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

/// The timeout bounds proofs that z3 cannot finish.
fn build_options(max_programs: u64) -> Options {
    let timeout = Some(Duration::from_secs(1));
    Options { threads: Some(1), max_programs: Some(max_programs), timeout, ..Options::default() }
}

#[test]
fn planted_problems_are_solved_and_never_reported_infeasible() {
    let (mut faults, mut failures) = (Vec::new(), Vec::new());
    for seed in select_seeds() {
        let run_seed = || {
            let planted::PlantedProblem { text, solution } = planted::generate_problem(seed);
            let query = parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}")).remove(0);
            let assert_solves = |solution: String| {
                let source = Source { name: "solution".into(), text: solution };
                let verdict = validate_output(&query, &source, false, &Context::default()).verdict;
                assert_eq!(verdict, Verdict::Solved, "seed {seed}: {}\n{text}", source.text);
            };
            assert_solves(solution);
            match solve(&query.problem, &build_options(100_000), &Control::default()) {
                Outcome::Solved(bodies) => assert_solves(query.write_answer(&bodies)),
                Outcome::Infeasible(reason) => {
                    panic!("seed {seed} is called infeasible, as {reason}:\n{text}")
                }
                Outcome::Failed(reason) => return Some(reason),
            }
            None
        };
        match std::panic::catch_unwind(run_seed) {
            Ok(failure) => failures.extend(failure.map(|reason| (seed, reason))),
            Err(_) => faults.push(seed),
        }
    }
    println!("unsolved: {failures:?}");
    assert!(faults.is_empty(), "faults at seeds {faults:?}");
    // A planted constant can be too hard for any search to find.
    assert!(failures.len() <= select_seeds().count() / 30);
}

#[test]
fn minimize_stops_only_at_a_solution_that_brute_force_cannot_beat() {
    let mut compared_count = 0;
    for seed in select_seeds() {
        let planted::PlantedProblem { text, .. } = planted::generate_problem(seed);
        let problem = parse(&text).unwrap().remove(0).problem;
        let [function] = &problem.functions[..] else { continue };
        let (control, max_programs) = (Control::default(), 20_000);
        let start = std::time::Instant::now();
        let options = build_options(max_programs);
        let outcome = minimize(&problem, &options, &control, |_| ControlFlow::Continue(()));
        let Outcome::Solved(bodies) = outcome else { continue };
        let program_count = control.stats.programs.load(std::sync::atomic::Ordering::Relaxed);
        if program_count >= max_programs || Some(start.elapsed()) >= options.timeout {
            continue;
        }
        let sizes = 1..bodies[0].size().min(MAX_BRUTE_FORCE_SIZE + 1);
        let smaller = sizes
            .flat_map(|size| list_terms(&function.grammar, function.grammar.start(), size))
            .find(|term| {
                check(&problem, std::slice::from_ref(term), false, &Context::default()).is_ok()
            });
        assert!(
            smaller.is_none(),
            "seed {seed}: {smaller:?} is smaller than the result for\n{text}"
        );
        compared_count += 1;
    }
    println!("compared: {compared_count}");
    assert!(compared_count >= select_seeds().count() / 2);
}
