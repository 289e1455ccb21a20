//! The extension module of the Python package. `narcissus_sygus/_native.pyi` has its types.

mod values;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use narcissus_sygus as sygus;
use pyo3::exceptions::{PyArithmeticError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use sygus::{Context, Control, Dialect, Outcome, Posed, Source, SyntaxError, Term};

pyo3::import_exception!(narcissus_sygus._errors, ParseError);

/// The interval between checks for a signal or a cancellation request.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One `check-synth` of a script.
#[pyclass(frozen, module = "narcissus_sygus._native")]
struct Query(Arc<sygus::Query>);

/// The body of one function in a solution.
#[pyclass(frozen, module = "narcissus_sygus._native")]
struct Definition {
    query: Arc<sygus::Query>,
    index: usize,
    body: Term,
}

/// The search options, read from the keys of a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    timeout: Option<f64>,
    memory: Option<usize>,
    threads: Option<usize>,
    seed: u64,
    max_programs: Option<u64>,
    verify: bool,
    minimize: bool,
    count: Option<usize>,
    proposals: Vec<String>,
    cancel: Option<Py<PyAny>>,
}

/// The status, the reason, each solution with its response, and the statistics as JSON.
type SearchResult = (&'static str, String, Vec<(String, Vec<Definition>)>, String);

#[pymethods]
impl Query {
    /// Searches for the solutions that `options` requests.
    fn solve(&self, py: Python<'_>, options: Options) -> PyResult<SearchResult> {
        let (problem, control) = (&self.0.problem, Control::default());
        let completions = sygus::Completions { completions: options.proposals };
        let proposals = completions
            .parse_proposals(&sygus::SExprSyntax::default())
            .map_err(|error| PyValueError::new_err(error.message))?;
        let mut search_options = sygus::Options {
            timeout: options.timeout.and_then(convert_timeout),
            memory: options.memory.map(|megabytes| megabytes.saturating_mul(1 << 20)),
            threads: options.threads,
            seed: options.seed,
            max_programs: options.max_programs,
            verify: options.verify,
            ..sygus::Options::default()
        };
        search_options.guidance.proposals = proposals.into();
        let search = || match options.count {
            Some(count) => {
                let mut solutions = Vec::new();
                let outcome =
                    sygus::solutions(problem, &search_options, &control, count, |bodies| {
                        solutions.push(bodies.to_vec());
                        ControlFlow::Continue(())
                    });
                outcome.into_result::<()>().map(|()| solutions)
            }
            None if options.minimize => {
                let outcome = sygus::minimize(problem, &search_options, &control, |_| {
                    ControlFlow::Continue(())
                });
                outcome.into_result().map(|bodies| vec![bodies])
            }
            None => sygus::solve(problem, &search_options, &control)
                .into_result()
                .map(|bodies| vec![bodies]),
        };
        let is_cancelled = |py: Python<'_>| match &options.cancel {
            Some(event) => event.call_method0(py, "is_set")?.is_truthy(py),
            None => Ok(false),
        };
        let (status, reason, solutions) =
            match run_interruptibly(py, &control, is_cancelled, search)? {
                Ok(solutions) => ("solved", String::new(), solutions),
                Err(Outcome::Infeasible(reason)) => ("infeasible", reason, Vec::new()),
                Err(Outcome::Failed(reason)) => ("fail", reason, Vec::new()),
                Err(Outcome::Solved(())) => {
                    unreachable!("`into_result` returns a solution as `Ok`")
                }
            };
        let convert_solution = |bodies: Vec<Term>| {
            let response = self.0.write_answer(&bodies);
            let definitions = bodies.into_iter().enumerate();
            (
                response,
                definitions
                    .map(|(index, body)| Definition { query: self.0.clone(), index, body })
                    .collect(),
            )
        };
        let statistics = serde_json::json!(*control.stats).to_string();
        Ok((status, reason, solutions.into_iter().map(convert_solution).collect(), statistics))
    }

    /// Validates `response`, and returns the verdict, the solution's size and the diagnostic.
    fn check(
        &self,
        py: Python<'_>,
        response: String,
        timeout: Option<f64>,
        verify: bool,
    ) -> PyResult<(String, Option<u64>, String)> {
        let (control, start_time) = (Control::default(), Instant::now());
        let context = Context { stop: control.stop.clone(), ..Context::default() };
        let response = Source { name: "<response>".into(), text: response };
        let timeout = timeout.and_then(convert_timeout);
        let is_timed_out =
            |_: Python<'_>| Ok(timeout.is_some_and(|timeout| start_time.elapsed() > timeout));
        let result = run_interruptibly(py, &control, is_timed_out, || {
            sygus::validate_output(&*self.0, &response, verify, &context)
        })?;
        Ok((result.verdict.to_string(), result.solution_size(), result.detail))
    }
}

#[pymethods]
impl Definition {
    #[getter]
    fn name(&self) -> &str {
        &self.get_function().name
    }

    #[getter]
    fn params(&self) -> Vec<(&str, String)> {
        let params = self.get_function().params.iter();
        params.map(|param| (&*param.name, Dialect::default().format_sort(param.sort))).collect()
    }

    #[getter]
    fn sort(&self) -> String {
        Dialect::default().format_sort(self.get_function().sort)
    }

    #[getter]
    fn size(&self) -> u32 {
        self.body.size()
    }

    fn format_body(&self) -> String {
        self.query.format_term(self.index, &self.body)
    }

    fn format_definition(&self) -> String {
        self.query.dialect.format_definition(self.get_function(), &self.body)
    }

    /// Formats the definition in SMT-LIB, with the problem's macros expanded.
    fn format_expanded_definition(&self) -> PyResult<String> {
        let body = self.body.expand_macros();
        let body = body.ok_or_else(|| PyValueError::new_err("the body is too large to expand"))?;
        Ok(Dialect::default().format_definition(self.get_function(), &body))
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        arguments: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let sygus::Function { name, params, .. } = self.get_function();
        if arguments.len() != params.len() {
            let message =
                format!("`{name}` takes {} argument(s), not {}", params.len(), arguments.len());
            return Err(PyTypeError::new_err(message));
        }
        let inputs = std::iter::zip(&arguments, params)
            .map(|(argument, param)| values::convert_from_python(argument, param.sort));
        let output =
            self.body.evaluate(&inputs.collect::<PyResult<Vec<_>>>()?).ok_or_else(|| {
                PyArithmeticError::new_err(format!(
                    "the value of `{name}` is unspecified on these arguments"
                ))
            })?;
        values::convert_to_python(py, &output)
    }
}

impl Definition {
    fn get_function(&self) -> &sygus::Function {
        &self.query.problem.functions[self.index]
    }
}

/// Returns `None` for a timeout that is too long to represent.
fn convert_timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

/// Runs `job` on another thread with the GIL released. It is cancelled through `control` if
/// `is_cancelled` returns true or a signal handler raises an exception, which is then returned.
fn run_interruptibly<T: Send>(
    py: Python<'_>,
    control: &Control,
    is_cancelled: impl Fn(Python<'_>) -> PyResult<bool> + Sync,
    job: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            std::thread::Builder::new().spawn_scoped(scope, move || sender.send(job()).ok())?;
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return Ok(result),
                    // `job` has panicked, which `scope` propagates in place of this error.
                    Err(RecvTimeoutError::Disconnected) => return Err(PyValueError::new_err(())),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                let poll = Python::attach(|py| py.check_signals().and_then(|()| is_cancelled(py)));
                if !matches!(poll, Ok(false)) {
                    control.stop.raise();
                }
                poll?;
            }
        })
    })
}

fn convert_syntax_error(error: &SyntaxError, text: &str, name: &str) -> PyErr {
    let (line, column) = error.get_position(text);
    ParseError::new_err((error.render(name, text), line, column, error.message.clone()))
}

/// Returns the query of each `check-synth` in `text`. `name` is the file name for errors.
#[pyfunction]
fn parse(py: Python<'_>, text: &str, name: &str) -> PyResult<Vec<Query>> {
    let queries = py
        .detach(|| sygus::parse(text))
        .map_err(|error| convert_syntax_error(&error, text, name))?;
    Ok(queries.into_iter().map(|query| Query(Arc::new(query))).collect())
}

/// Reads and decodes the file at `path`, as the command does.
#[pyfunction]
fn read_file(path: PathBuf) -> PyResult<String> {
    let file = std::fs::File::open(&path)?;
    Ok(Source::from_file(path.display().to_string(), file).map_err(PyValueError::new_err)?.text)
}

#[pyfunction]
fn set_z3_path(path: PathBuf) {
    sygus::set_z3_path(path);
}

#[pyfunction]
fn run_command_line(py: Python<'_>, arguments: Vec<OsString>, executable: PathBuf) -> u8 {
    py.detach(|| sygus::run_command_line(arguments, Some(executable)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Definition, Query, parse, read_file, run_command_line, set_z3_path};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
