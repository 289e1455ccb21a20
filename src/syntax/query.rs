//! A problem as one `check-synth` poses it.

use super::environment::{Declaration, Environment};
use super::sexpr::{SExpr, SExprParser};
use super::terms::Scope;
use super::{Dialect, SyntaxError};
use crate::problem::{Binding, Function, Head, Problem, Term};
use crate::theory::{ExtensionOp, Op, RealOp, Sort, Value};

/// One `check-synth`.
#[derive(Clone, Debug)]
pub struct Query {
    /// Everything declared and required up to that command.
    pub problem: Problem,
    /// The dialect of the output.
    pub dialect: Dialect,
}

impl Query {
    /// Parses `body` as the body of a solution's `define-fun` with parameter list `params` and
    /// result sort `sort`. The parameter names may differ from those of `function`, and `let`s are
    /// kept.
    pub fn parse_body(
        &self,
        function: &Function,
        params: &SExpr<'_>,
        sort: &SExpr<'_>,
        body: &SExpr<'_>,
    ) -> Result<Term, SyntaxError> {
        let mut environment = Environment::for_solutions(&self.problem);
        environment.forced_version_1 = Some(self.dialect.c_escapes);
        let bindings = environment.parse_bindings(params)?;
        if !bindings
            .iter()
            .map(|binding| binding.sort)
            .eq(function.params.iter().map(|binding| binding.sort))
        {
            return Err(params
                .make_error(format!("these are not the parameter sorts of `{}`", function.name)));
        }
        if environment.parse_sort(sort)? != function.sort {
            return Err(sort.make_error(format!("`{}` returns {}", function.name, function.sort)));
        }
        for (index, name) in &function.callees {
            let Function { params, sort, .. } = &self.problem.functions[*index];
            environment.names.insert(
                name.clone(),
                Declaration::from_signature(Head::Function(*index), params, *sort),
            );
        }
        let body = Scope::for_body(&environment, &bindings, &function.callees)
            .parse_term_of_sort(body, function.sort)?;
        let body = rename_shadowing_locals(&body, function, &bindings);
        // cvc5 prints a grammar's division as its total counterpart.
        let partial = body.rewrite_subterms(|term| {
            let op = match term.as_op()? {
                Op::Extension(ExtensionOp::DivTotal) => Op::Div,
                Op::Extension(ExtensionOp::ModTotal) => Op::Mod,
                Op::Real(RealOp::DivTotal) => Op::Real(RealOp::Div),
                _ => return None,
            };
            Term::try_op(op, term.operands().iter().cloned())
        });
        let is_underivable =
            || body.inline_lets().is_some_and(|body| function.grammar.derive_term(&body).is_err());
        Ok(if partial != body && function.restricted && is_underivable() { partial } else { body })
    }
}

/// Returns `body`, which was written with the parameters `bindings`, so that no `let` in it hides a
/// parameter of `function` by its declared name.
fn rename_shadowing_locals(body: &Term, function: &Function, bindings: &[Binding]) -> Term {
    let is_renamed = bindings != function.params && body.contains_local();
    is_renamed.then(|| body.inline_lets()).flatten().unwrap_or_else(|| body.clone())
}

/// Parses what an oracle of `problem` printed: a list of one value for each of `sorts`, or one bare
/// value.
pub fn parse_oracle_output(
    problem: &Problem,
    output: &str,
    sorts: &[Sort],
) -> Result<Vec<Value>, SyntaxError> {
    let environment = Environment::for_solutions(problem);
    let items = SExprParser::new(output, 0).collect::<Result<Vec<_>, _>>()?;
    let parse_values = |items: &[SExpr<'_>]| {
        if items.len() != sorts.len() {
            return Err(SyntaxError::new(
                0..output.len(),
                format!("expected {} value(s)", sorts.len()),
            ));
        }
        let parse_value = |(item, &sort): (&SExpr<'_>, &Sort)| {
            let term = Scope::new(&environment, &[]).parse_term_of_sort(item, sort)?;
            term.evaluate(&[]).ok_or_else(|| item.make_error("expected a value"))
        };
        items.iter().zip(sorts).map(parse_value).collect()
    };
    match &items[..] {
        [only] if let Some(Ok(values)) = only.as_list().map(parse_values) => Ok(values),
        _ => parse_values(&items),
    }
}
