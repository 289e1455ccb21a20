//! Tasks: files, or seeds of planted problems.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::planted;
use crate::problem::{Example, Problem, Specification};
use crate::syntax::Source;
use crate::syntax::sexpr::SExprParser;

/// A benchmark task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// The file at this path.
    File(PathBuf),
    /// The problem that [`planted::generate_problem`] generates from this seed.
    Planted(u64),
}

impl Task {
    /// Returns the files in `paths`, and the files with one of `extensions` under the directories
    /// in `paths`, in order.
    pub fn find_all(paths: &[PathBuf], extensions: &[&str]) -> Result<Vec<Task>, String> {
        let mut tasks = Vec::new();
        for path in paths {
            let previous_count = tasks.len();
            for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
                let entry = entry.map_err(|error| error.to_string())?;
                let has_extension = extensions.iter().any(|&expected| {
                    entry.path().extension().is_some_and(|actual| actual == expected)
                });
                if entry.file_type().is_file() && (has_extension || entry.depth() == 0) {
                    tasks.push(Task::File(entry.into_path()));
                }
            }
            if tasks.len() == previous_count {
                return Err(format!(
                    "{}: no .{} file found",
                    path.display(),
                    extensions.join(" or .")
                ));
            }
        }
        Ok(tasks.into_iter().unique().collect())
    }

    /// The path in results. A planted problem has no file there.
    pub fn path(&self) -> PathBuf {
        match self {
            Task::File(path) => path.clone(),
            Task::Planted(seed) => format!("planted/planted-{seed}.sl").into(),
        }
    }

    /// The name in results.
    pub fn name(&self) -> String {
        self.path().display().to_string()
    }

    /// The name of the task's parent directory.
    pub fn suite(&self) -> String {
        let path = std::path::absolute(self.path()).unwrap_or_default();
        path.parent().and_then(Path::file_name).unwrap_or_default().display().to_string()
    }

    /// Returns the task's source, and a solution if one is known.
    pub(super) fn read_source(&self) -> Result<(Source, Option<String>), String> {
        match self {
            Task::File(path) => Ok((Source::read_file(path)?, None)),
            Task::Planted(seed) => {
                let planted::PlantedProblem { text, solution } = planted::generate_problem(*seed);
                Ok((Source { name: self.name(), text }, Some(solution)))
            }
        }
    }
}

/// Returns the examples if `problem` has one function and is specified only by examples.
pub(super) fn extract_examples(problem: &Problem) -> Option<Vec<Example>> {
    match problem.classify_specification() {
        Specification::Examples(examples) => examples.into_iter().exactly_one().ok(),
        _ => None,
    }
}

/// Returns SyGuS `text` with only its first `count` constraints.
pub(super) fn truncate_constraints(text: &str, count: usize) -> String {
    let commands = SExprParser::new(text, 0).map_while(Result::ok);
    let constraints =
        commands.filter(|command| matches!(command.as_application(), Some(("constraint", _))));
    remove_spans(text, &constraints.skip(count).map(|command| command.span.clone()).collect_vec())
}

/// Returns `text` with `spans`, which must be sorted, and the whitespace before them removed.
pub(super) fn remove_spans(text: &str, spans: &[std::ops::Range<usize>]) -> String {
    let (mut result, mut offset) = (String::new(), 0);
    for span in spans {
        let prefix = &text[offset..span.start];
        // A newline that terminates a comment must be kept.
        let ends_comment =
            prefix.trim_end().rsplit('\n').next().is_some_and(|line| line.contains(';'));
        result.push_str(if ends_comment { prefix } else { prefix.trim_end() });
        offset = span.end;
    }
    result + &text[offset..]
}
