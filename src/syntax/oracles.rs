//! The oracle commands of SyGuS 2.1.

use super::declarations::Declarations;
use super::diagnostic::SyntaxResult;
use super::environment::Declaration;
use super::literals::parse_name;
use super::sexpr::{SExpr, SExprKind};
use crate::problem::{Binding, Head, Node, Oracle, OracleKind, Term};
use crate::theory::{ArrayOp, Op, Sort};

fn parse_program(expr: &SExpr<'_>) -> SyntaxResult<String> {
    match expr.kind {
        SExprKind::StringLiteral(path) => Ok(path.replace("\"\"", "\"")),
        _ => parse_name(expr).map(str::to_owned),
    }
}

fn list_sorts(bindings: &[Binding]) -> Vec<Sort> {
    bindings.iter().map(|binding| binding.sort).collect()
}

fn apply_function(function: Term, arguments: impl IntoIterator<Item = Term>) -> Term {
    match function.sort() {
        Sort::Function(_) => {
            Term::op(Op::Array(ArrayOp::Apply), [function].into_iter().chain(arguments))
        }
        _ => function,
    }
}

impl Declarations {
    pub(super) fn execute_oracle_command(
        &mut self,
        command: &SExpr<'_>,
        keyword: &str,
        arguments: &[SExpr<'_>],
    ) -> SyntaxResult<()> {
        if !self.allows_oracles {
            return Err(command.make_error(format!(
                "`{keyword}` runs a program, which needs the flag `--oracles`"
            )));
        }
        match (keyword, arguments) {
            ("declare-oracle-fun", [name, params, sort, program])
                if let Some(params) = params.as_list() =>
            {
                let params = params.iter().map(|param| self.environment.parse_sort(param));
                let sort = Sort::function(
                    &params.collect::<SyntaxResult<Vec<_>>>()?,
                    self.environment.parse_sort(sort)?,
                );
                self.add_oracle(program, OracleKind::Function(self.problem.variables.len()))?;
                self.declare_variable(name, "", sort)
            }
            ("oracle-constraint" | "oracle-assume", [inputs, outputs, template, program]) => {
                let (inputs, outputs) = (
                    self.environment.parse_bindings(inputs)?,
                    self.environment.parse_bindings(outputs)?,
                );
                let template =
                    self.parse_term(template, &[&inputs[..], &outputs[..]].concat(), Sort::Bool)?;
                let (inputs, outputs) = (list_sorts(&inputs), list_sorts(&outputs));
                let is_assumption = keyword == "oracle-assume";
                self.add_oracle(
                    program,
                    OracleKind::Generator { inputs, outputs, template, is_assumption },
                )
            }
            ("declare-oracle-fun", _) => {
                Err(command
                    .make_error("expected `(declare-oracle-fun name (Sort ...) Sort program)`"))
            }
            ("oracle-constraint" | "oracle-assume", _) => Err(command
                .make_error(format!("expected `({keyword} (inputs) (outputs) term program)`"))),
            (_, [function, program]) => {
                self.add_predefined_oracle(command, keyword, function, program)
            }
            _ => Err(command.make_error(format!("expected `({keyword} function program)`"))),
        }
    }

    fn add_oracle(&mut self, program: &SExpr<'_>, kind: OracleKind) -> SyntaxResult<()> {
        self.problem.oracles.push(Oracle { program: parse_program(program)?, kind });
        Ok(())
    }

    /// Expands a command that abbreviates an oracle about one function to synthesize.
    fn add_predefined_oracle(
        &mut self,
        command: &SExpr<'_>,
        keyword: &str,
        function: &SExpr<'_>,
        program: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let Some(Declaration::Callable { head: head @ Head::Function(_), params, sort }) =
            self.environment.names.get(parse_name(function)?).cloned()
        else {
            return Err(function.make_error("expected the name of a function to synthesize"));
        };
        let call = |arguments: &[Term]| {
            Term::new(Node::Apply(head.clone()), arguments.iter().cloned(), sort)
        };
        let (arity, function_sort) = (params.len(), Sort::function(&params, sort));
        if keyword == "declare-correctness-oracle" {
            self.add_oracle(program, OracleKind::Function(self.problem.variables.len()))?;
            let is_correct =
                self.add_fresh_variable(keyword, Sort::function(&[function_sort], Sort::Bool));
            let candidate = Term::from_callee(head, &params, sort);
            self.problem.constraints.push(apply_function(is_correct, [candidate]));
            return Ok(());
        }
        let point = [&params[..], &[sort]].concat();
        let (inputs, outputs) = match keyword {
            "oracle-constraint-io" => (params.clone(), vec![sort]),
            "oracle-constraint-membership" => (point, vec![Sort::Bool]),
            "oracle-constraint-poswitness" | "oracle-constraint-negwitness" => (Vec::new(), point),
            "oracle-constraint-cex" | "declare-correctness-cex-oracle" => {
                (vec![function_sort], [&[Sort::Bool], &params[..]].concat())
            }
            _ => return Err(command.make_error(format!("unknown command `{keyword}`"))),
        };
        let leaves: Vec<Term> = inputs
            .iter()
            .chain(&outputs)
            .enumerate()
            .map(|(index, &sort)| Term::leaf(Node::Param(index), sort))
            .collect();
        let equation = || Term::op(Op::Eq, [call(&leaves[..arity]), leaves[arity].clone()]);
        let template = match keyword {
            "oracle-constraint-io" | "oracle-constraint-poswitness" => equation(),
            "oracle-constraint-negwitness" => Term::op(Op::Not, [equation()]),
            "oracle-constraint-membership" => {
                Term::op(Op::Eq, [equation(), leaves[arity + 1].clone()])
            }
            _ => {
                // The first output says whether there is a counterexample, or for a correctness
                // oracle whether there is none.
                let agrees = Term::op(
                    Op::Eq,
                    [call(&leaves[2..]), apply_function(leaves[0].clone(), leaves[2..].to_vec())],
                );
                let is_correct = if keyword == "oracle-constraint-cex" {
                    Term::op(Op::Not, [leaves[1].clone()])
                } else {
                    leaves[1].clone()
                };
                Term::op(Op::Or, [is_correct, Term::op(Op::Not, [agrees])])
            }
        };
        self.add_oracle(
            program,
            OracleKind::Generator { inputs, outputs, template, is_assumption: false },
        )
    }
}
