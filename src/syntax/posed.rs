//! A problem together with the concrete syntax of its solutions.

use std::any::Any;

use super::sexpr::{SExpr, SExprParser};
use super::{Dialect, Printer, Query, SyntaxError};
use crate::problem::{Example, Problem, Term};

/// A solver's parsed output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    /// A body for each function.
    Answer(Vec<Term>),
    /// No solution exists.
    Infeasible,
    /// The output contains neither a solution nor `infeasible`.
    Silent,
}

/// A problem in some input format. Solving, checking and benchmarking access inputs only through
/// this trait.
pub trait Posed: Any + Send + Sync {
    /// The synthesis problem.
    fn problem(&self) -> &Problem;

    /// Formats `bodies` as the solver's output, ending in a newline.
    fn write_answer(&self, bodies: &[Term]) -> String;

    /// Reads the output of a solver.
    fn read_response(&self, output: &str) -> Result<Response, SyntaxError>;

    /// Formats `term`, a subterm of a body of the function at index `function`.
    fn format_term(&self, function: usize, term: &Term) -> String {
        Printer::for_body(Dialect::default(), &self.problem().functions[function].params)
            .format_term(term)
    }

    /// Returns the examples of the first function that are in the file but excluded from the
    /// problem.
    fn get_held_out_examples(&self) -> Vec<Example> {
        Vec::new()
    }
}

impl dyn Posed {
    /// The concrete value, if it is a `T`.
    pub fn downcast<T: Posed>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

impl Posed for Query {
    fn problem(&self) -> &Problem {
        &self.problem
    }

    fn write_answer(&self, bodies: &[Term]) -> String {
        self.dialect.response(&self.problem, bodies)
    }

    /// Definitions may be bare or in parentheses, among any other tokens. The last definition of a
    /// function takes precedence.
    fn read_response(&self, output: &str) -> Result<Response, SyntaxError> {
        let items = SExprParser::new(output, 0).collect::<Result<Vec<_>, _>>()?;
        let mut definitions = foldhash::HashMap::default();
        for item in items
            .iter()
            .flat_map(|item| std::iter::once(item).chain(item.as_list().unwrap_or_default()))
        {
            if let Some(("define-fun" | "define-fun-rec", [name, params, sort, body])) =
                item.as_application()
            {
                definitions.insert(name.as_symbol(), (params, sort, body));
            }
        }
        let bodies = self.problem.functions.iter().map(|function| {
            let (params, sort, body) = definitions.get(&Some(&*function.name))?;
            Some(self.parse_body(function, params, sort, body))
        });
        Ok(match bodies.collect::<Option<Result<Vec<Term>, SyntaxError>>>().transpose()? {
            Some(bodies) if !bodies.is_empty() => Response::Answer(bodies),
            _ if items.iter().filter_map(SExpr::as_atom).any(|word| word == "infeasible") => {
                Response::Infeasible
            }
            empty_or_missing => empty_or_missing.map_or(Response::Silent, Response::Answer),
        })
    }

    fn format_term(&self, function: usize, term: &Term) -> String {
        Printer::for_function(self.dialect, &self.problem.functions[function]).format_term(term)
    }
}
