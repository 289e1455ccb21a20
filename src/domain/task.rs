//! A task of one of the domains, encoded as a problem.

use std::ops::Range;

use super::{Domain, arc, arga, call_syntax, deepcoder, files, get_standard_grammar};
use crate::guide::{UntypedNode, UntypedTerm};
use crate::problem::{Binding, Example, Function, Node, Problem, Term, ensure_stack};
use crate::syntax::{GrammarFile, Posed, Response, Source, SyntaxError};
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;
use crate::theory::{Op, Sort, Value};

/// A DeepCoder, ARGA or ARC task. Its problem contains only the training examples.
#[derive(Debug)]
pub struct DomainTask {
    domain: Domain,
    problem: Problem,
    examples: Vec<Example>,
    /// The arguments of each test, and its output if the file has that.
    tests: Vec<(Box<[Value]>, Option<Value>)>,
}

impl DomainTask {
    /// Reads the task in `source`, to be solved in `grammar` or else in the domain's own.
    pub fn read(
        domain: Domain,
        source: &Source,
        grammar: Option<&Source>,
    ) -> Result<DomainTask, String> {
        let mut task = DomainTask {
            domain,
            problem: Problem::default(),
            examples: Vec::new(),
            tests: Vec::new(),
        };
        let signature = if domain == Domain::Deepcoder {
            task.read_lists(source)
        } else {
            task.read_grids(source)
        };
        let (params, sort) = signature.map_err(|error| source.format_error(&error))?;
        let standard = get_standard_grammar(domain.name()).unwrap_or_default();
        let file = grammar.unwrap_or(&standard);
        let rules = GrammarFile::parse(&file.text, Some(domain.get_definition().search_signature))
            .and_then(|grammar_file| grammar_file.into_grammar(&params, sort));
        let mut function =
            Function::new("f", params, rules.map_err(|error| file.format_error(&error))?);
        // The standard ARC grammar is only the part of the language that is searched.
        function.restricted = domain != Domain::Arc || grammar.is_some();
        function.unlabeled_inputs = task.tests.iter().map(|(inputs, _)| inputs.clone()).collect();
        task.problem = Problem::from_examples(function, &task.examples);
        Ok(task)
    }

    fn read_lists(&mut self, source: &Source) -> Result<(Vec<Binding>, Sort), SyntaxError> {
        self.examples = files::parse_list_examples(&source.text)?;
        let sort = |value: &Value| {
            if value.as_list().is_some() { deepcoder::language::LIST } else { Sort::Int }
        };
        let param =
            |(number, value)| Binding { name: format!("_arg_{number}").into(), sort: sort(value) };
        Ok((
            (1..).zip(&self.examples[0].inputs).map(param).collect(),
            sort(&self.examples[0].output),
        ))
    }

    fn read_grids(&mut self, source: &Source) -> Result<(Vec<Binding>, Sort), SyntaxError> {
        let file = files::parse_grid_task(&source.text)?;
        let value = |grid: &files::CheckedGrid| Value::from(DomainValue::Grid(grid.0.clone()));
        let is_arga = self.domain == Domain::Arga;
        let pairs =
            file.train.iter().flat_map(|pair| [value(&pair.input), value(&pair.output)]).collect();
        let pairs = is_arga.then_some(Value::from(DomainValue::Tuple(pairs)));
        let arguments = |input| std::iter::once(value(input)).chain(pairs.clone()).collect();
        self.examples = file
            .train
            .iter()
            .map(|pair| Example { inputs: arguments(&pair.input), output: value(&pair.output) })
            .collect();
        self.tests = file
            .test
            .iter()
            .map(|pair| (arguments(&pair.input), pair.output.as_ref().map(value)))
            .collect();
        let sort = if is_arga { arga::language::GRID } else { arc::language::ANY };
        let library =
            is_arga.then(|| Binding { name: "pairs".into(), sort: arga::language::PAIRS });
        Ok(([Binding { name: "I".into(), sort }].into_iter().chain(library).collect(), sort))
    }

    /// Each test input, with the grid that `body` evaluates to on it, or `None` if evaluation
    /// fails.
    pub fn predict_test_outputs(&self, body: &Term) -> Vec<(Grid, Option<Grid>)> {
        let predict = |(arguments, _): &(Box<[Value]>, _)| {
            Some((
                arguments[0].as_grid()?.clone(),
                body.evaluate(arguments).and_then(|value| value.as_grid().cloned()),
            ))
        };
        self.tests.iter().filter_map(predict).collect()
    }

    fn function(&self) -> &Function {
        &self.problem.functions[0]
    }

    /// Resolves and sort-checks `untyped_term`. An error is located in `output`, the text from
    /// which it was parsed.
    fn resolve_term(&self, untyped_term: &UntypedTerm, output: &str) -> Result<Term, SyntaxError> {
        let error = |cause: String| {
            SyntaxError::new(
                find_last_occurrence(output, untyped_term.head().unwrap_or_default()),
                cause,
            )
        };
        let (definition, params) = (self.domain.get_definition(), &self.function().params);
        // A body that must derive from the grammar needs the grammar's own operators.
        let signature = if self.function().restricted {
            definition.search_signature
        } else {
            definition.signature
        };
        let param = |index: usize| {
            params.get(index).map(|param| Term::leaf(Node::Param(index), param.sort))
        };
        let name = match untyped_term.node() {
            UntypedNode::Literal(value) if self.domain == Domain::Arc => {
                return Ok(Term::leaf(Node::Literal(value.clone()), arc::language::ANY));
            }
            UntypedNode::Literal(value) => return Ok(Term::literal(value.clone())),
            UntypedNode::Param(index) => {
                return param(*index)
                    .ok_or_else(|| error("the program has too many parameters".into()));
            }
            UntypedNode::Name(name) => name,
        };
        if untyped_term.operands().is_empty() {
            let constant = || {
                (signature.parse_constant)(name)
                    .map(|(value, sort)| Term::leaf(Node::Literal(value), sort))
            };
            let leaf = params
                .iter()
                .position(|param| param.name == *name)
                .and_then(param)
                .or_else(constant);
            return leaf.ok_or_else(|| error(format!("unknown name `{name}`")));
        }
        let operands = untyped_term
            .operands()
            .iter()
            .map(|operand| ensure_stack(|| self.resolve_term(operand, output)))
            .collect::<Result<Vec<_>, _>>()?;
        let primitive = signature
            .find_primitive(name, operands.len())
            .ok_or_else(|| error(format!("unknown function `{name}`")))?;
        let term = Term::try_op(Op::Primitive(primitive), operands)
            .ok_or_else(|| error(format!("`{name}` does not apply to its operands")))?;
        Ok(self.desugar_branch(term))
    }

    /// Rewrites ARC's `branch` in `term` as `ite` if the grammar has no `branch` rule.
    fn desugar_branch(&self, term: Term) -> Term {
        let is_listed =
            |op| self.function().grammar.rules().any(|(_, rule)| rule.as_single_op() == Some(op));
        match (term.as_op(), term.operands()) {
            (Some(op), [condition, then, otherwise]) if op.name() == "branch" && !is_listed(op) => {
                let is_true = Term::op(
                    Op::Eq,
                    [condition.clone(), Term::leaf(Node::Literal(true.into()), arc::language::ANY)],
                );
                Term::op(Op::Ite, [is_true, then.clone(), otherwise.clone()])
            }
            _ => term,
        }
    }
}

impl Posed for DomainTask {
    fn problem(&self) -> &Problem {
        &self.problem
    }

    fn write_answer(&self, bodies: &[Term]) -> String {
        match self.domain {
            Domain::Arc => {
                call_syntax::format_assignments(&arc::syntax::SYNTAX, &bodies[0], self.function())
            }
            _ => self.format_term(0, &bodies[0]) + "\n",
        }
    }

    /// Uses the last program in `output`. ARGA rules with no abstraction get the first under which
    /// they satisfy the examples, if any.
    fn read_response(&self, output: &str) -> Result<Response, SyntaxError> {
        let Some(proposal) = self.domain.concrete_syntax().parse_proposals(output).pop() else {
            let is_infeasible = output.split_whitespace().any(|word| word == "infeasible");
            return Ok(if is_infeasible { Response::Infeasible } else { Response::Silent });
        };
        let candidates = arga::syntax::expand_abstractions(&proposal.body);
        let mut candidates: Vec<Term> = candidates
            .iter()
            .map(|untyped_term| self.resolve_term(untyped_term, output))
            .collect::<Result<_, _>>()?;
        let satisfying_index = candidates
            .iter()
            .position(|body| self.examples.iter().all(|example| example.is_satisfied_by(body)));
        Ok(Response::Answer(vec![candidates.swap_remove(satisfying_index.unwrap_or(0))]))
    }

    fn format_term(&self, _: usize, term: &Term) -> String {
        self.domain.concrete_syntax().format_term(term, self.function(), &[])
    }

    fn get_held_out_examples(&self) -> Vec<Example> {
        let example = |(inputs, output): &(Box<[Value]>, Option<Value>)| {
            Some(Example { inputs: inputs.clone(), output: output.clone()? })
        };
        self.tests.iter().filter_map(example).collect()
    }
}

/// The span of the last whole-word occurrence of `name` in `text`, or else `0..0`. The lenient
/// parser records no spans.
fn find_last_occurrence(text: &str, name: &str) -> Range<usize> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut spans = text.rmatch_indices(name).map(|(start, _)| start..start + name.len());
    let is_word = |span: &Range<usize>| {
        !text[..span.start].ends_with(is_in_word) && !text[span.end..].starts_with(is_in_word)
    };
    spans.find(|span| !span.is_empty() && is_word(span)).unwrap_or(0..0)
}
