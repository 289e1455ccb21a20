//! Reduces a task on which a solver fails, by removing commands and productions while the failure
//! still reproduces.

use std::ops::Range;

use super::process::Monitor;
use super::runner::LoadedTask;
use super::task::remove_spans;
use super::{BenchmarkRunner, Record, Solver, Task, Verdict};
use crate::syntax::Source;
use crate::syntax::sexpr::{SExpr, SExprParser};

impl BenchmarkRunner<'_> {
    /// Returns a smaller SyGuS text on which `solver` fails as it does on `task`; `None` if the
    /// failure does not reproduce. `witness` is another solver's correct solution, which refutes
    /// `infeasible`.
    pub fn reduce_task(
        &self,
        task: &Task,
        solver: &Solver,
        witness: Option<&str>,
    ) -> Result<Option<String>, String> {
        let mut task = self.load_task(task)?;
        task.witness = task.witness.or(witness.map(str::to_owned));
        Monitor::scope(self.is_interrupted, |monitor| {
            let Some(failure) = self.detect_failure(monitor, &task, solver)? else {
                return Ok(None);
            };
            let mut chunk_size = find_removable_spans(&task.source.text).len().div_ceil(2).max(1);
            loop {
                let (mut index, previous_length) = (0, task.source.text.len());
                loop {
                    let spans = find_removable_spans(&task.source.text);
                    let Some(removed_spans) = spans
                        .get(index..spans.len().min(index + chunk_size))
                        .filter(|slice| !slice.is_empty())
                    else {
                        break;
                    };
                    match self.with_text(&task, remove_spans(&task.source.text, removed_spans)) {
                        Ok(reduced_task)
                            if self.detect_failure(monitor, &reduced_task, solver)?
                                == Some(failure) =>
                        {
                            task = reduced_task
                        }
                        _ => index += chunk_size,
                    }
                }
                if chunk_size == 1 && task.source.text.len() == previous_length {
                    return Ok(Some(task.source.text));
                }
                chunk_size = chunk_size.div_ceil(2);
            }
        })
    }

    /// Runs `solver` on `task`. If it fails, returns the verdict and whether the solver printed a
    /// solution.
    fn detect_failure(
        &self,
        monitor: &Monitor,
        task: &LoadedTask,
        solver: &Solver,
    ) -> Result<Option<(Verdict, bool)>, String> {
        let record = self.run_solver(monitor, task, solver, Record::default())?;
        let is_feasible = || {
            let witness =
                Source { name: "witness".into(), text: task.witness.clone().unwrap_or_default() };
            self.validate_with_timeout(monitor, task, &witness).verdict == Verdict::Solved
        };
        let is_failure = match record.verdict {
            Verdict::Wrong | Verdict::Error if record.size.is_none() && task.witness.is_some() => {
                is_feasible()
            }
            verdict => verdict.is_invalid_solution(),
        };
        Ok(is_failure.then_some((record.verdict, record.size.is_some())))
    }
}

/// Returns the spans of the commands and productions in `text` that are candidates for removal, in
/// source order.
fn find_removable_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for command in SExprParser::new(text, 0).map_while(Result::ok) {
        match command.as_application() {
            Some(("constraint" | "assume" | "define-fun" | "declare-var", _)) => {
                spans.push(command.span.clone())
            }
            Some(("synth-fun" | "synth-inv", [_, _, .., rules])) => {
                let groups = rules.as_list().unwrap_or_default().iter().filter_map(SExpr::as_list);
                let lists = groups
                    .filter_map(|group| group.get(2)?.as_list())
                    .filter(|productions| productions.len() > 1);
                spans.extend(lists.flatten().map(|production| production.span.clone()));
            }
            _ => {}
        }
    }
    spans
}
