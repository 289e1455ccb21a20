//! Selects strategies for a problem, schedules them within the resource limits, and verifies the
//! solution.

mod alternatives;
mod incremental;
mod limits;
mod logical;
mod minimize;
mod optimize;
mod staged;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use self::alternatives::solutions;
pub use self::incremental::{SolutionStream, recheck_solution};
pub use self::limits::{find_exceeded_limit, get_default_memory_limit, read_used_bytes};
pub use self::minimize::minimize;
use crate::cegis::constants::needs_symbolic_constants;
use crate::problem::{Problem, Specification};
use crate::runtime::{CancellationFlag, Context, Stats};
use crate::search::config::{Guidance, solve_domain_task, solve_ranked_task};
use crate::search::{Outcome, Task};
use crate::verify;

/// Solver options. The default has no timeout and uses every core.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The wall-clock time limit.
    pub timeout: Option<Duration>,
    /// The limit on the resident memory of the process and its z3 children, in bytes. Defaults to
    /// most of the machine's or the cgroup's memory.
    pub memory: Option<usize>,
    /// The maximum number of search threads.
    pub threads: Option<usize>,
    /// Seeds every random choice. With one thread, the same seed gives the same solution.
    pub seed: u64,
    /// The maximum number of candidate programs to evaluate.
    pub max_programs: Option<u64>,
    /// Whether z3 checks the solution even when evaluation has already verified it.
    pub verify: bool,
    /// Proposals, and how they guide the search.
    pub guidance: Guidance,
}

/// Lets another thread monitor or cancel a run. Clones refer to the same run.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// The cancellation flag. Call `raise` to cancel the run.
    pub stop: CancellationFlag,
    /// The run's counters.
    pub stats: Arc<Stats>,
}

/// Solves `problem`. A returned solution has always passed [`verify::check`].
pub fn solve(problem: &Problem, options: &Options, control: &Control) -> Outcome {
    limits::run_with_limits(options, control, |context| {
        match search_and_verify(problem, options, context) {
            Outcome::Solved(bodies) if !problem.objectives.is_empty() => {
                Outcome::Solved(optimize::optimize_solution(problem, bodies, options, context))
            }
            outcome => outcome,
        }
    })
}

fn search_and_verify(problem: &Problem, options: &Options, context: &Context) -> Outcome {
    let verifier = verify::Verifier::new(problem, context);
    let solve_plain = |verifier: &verify::Verifier<'_>, context: &Context| {
        dispatch_search(verifier, options, context)
    };
    match staged::solve_problem(&verifier, context, &solve_plain) {
        Outcome::Solved(bodies) => match verifier.verify_solution(&bodies, options.verify) {
            Ok(()) => Outcome::Solved(bodies),
            Err(verify::Rejection::Unverified(reason)) => Outcome::Failed(reason),
            Err(_) => Outcome::Failed("the solution failed final verification".into()),
        },
        failure => failure,
    }
}

fn dispatch_search(
    verifier: &verify::Verifier<'_>,
    options: &Options,
    context: &Context,
) -> Outcome {
    let problem = verifier.problem();
    if let Some(empty) = problem
        .functions
        .iter()
        .find(|function| function.grammar[function.grammar.start()].rules.is_empty())
    {
        return Outcome::Infeasible(format!("the grammar of `{}` derives no term", empty.name));
    }
    match problem.classify_specification() {
        Specification::Contradictory => {
            Outcome::Infeasible("the constraints contradict each other".into())
        }
        Specification::Logical => logical::solve_constraints(verifier, options, context),
        Specification::Examples(_) if needs_symbolic_constants(problem) => {
            logical::solve_constraints(verifier, options, context)
        }
        Specification::Examples(examples) => {
            let tasks = problem.functions.iter().cloned().zip(examples);
            let bodies = tasks.map(|(function, examples)| {
                let domain = crate::domain::find_search(&function.grammar);
                let task = Task::new(function, examples, &[]);
                match domain {
                    Some(_) => solve_domain_task(task, domain, &options.guidance, context),
                    None => solve_ranked_task(task, &options.guidance, context),
                }
                .into_result()
            });
            bodies.collect::<Result<_, _>>().map_or_else(|failure| failure, Outcome::Solved)
        }
    }
}
