//! The reference interpreter: evaluates one term on one input. Solutions are verified with it,
//! never with the batch kernels.

mod quantifier;

use std::sync::Arc;

use foldhash::HashMap;

use super::{BinderKind, Head, Node, RecursiveGroup, Symbol, Term, ensure_stack};
use crate::theory::{ArrayOp, Lambda, Op, Value};

/// The maximum number of steps in one evaluation; nested macros can need exponentially many.
const MAX_STEPS: u64 = 1 << 24;
/// The maximum number of steps if the term has a quantifier, whose body may be evaluated very often.
const MAX_QUANTIFIED_STEPS: u64 = 1 << 18;
/// The maximum depth of calls; a recursive definition need not terminate.
const MAX_CALL_DEPTH: u32 = 1 << 12;

/// Evaluates terms under values of the declared variables and bodies of the functions to
/// synthesize.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evaluator<'a> {
    /// The value of each declared variable.
    pub variables: &'a [Value],
    /// The body of each function to synthesize.
    pub bodies: &'a [Term],
}

impl Term {
    /// The value of a function body on `arguments`. See `Evaluator::evaluate`.
    pub fn evaluate(&self, arguments: &[Value]) -> Option<Value> {
        Evaluator::default().evaluate(self, arguments)
    }
}

impl Evaluator<'_> {
    /// The value of `term` with `arguments` for its parameters. `None` means that the value is
    /// unknown: it depends on a division by zero, a failed operator or something unbound, or it is
    /// too costly to compute.
    pub fn evaluate(&self, term: &Term, arguments: &[Value]) -> Option<Value> {
        let has_binder = term.contains_binder() || self.bodies.iter().any(Term::contains_binder);
        self.evaluate_within(
            term,
            arguments,
            if has_binder { MAX_QUANTIFIED_STEPS } else { MAX_STEPS },
        )
    }

    /// Like [`Evaluator::evaluate`], with at most `max_steps` applications.
    pub fn evaluate_within(
        &self,
        term: &Term,
        arguments: &[Value],
        max_steps: u64,
    ) -> Option<Value> {
        let call_cache = HashMap::default();
        EvaluationState { evaluator: *self, step_count: 0, max_steps, call_depth: 0, call_cache }
            .evaluate_body(term, arguments, None)
    }
}

struct EvaluationState<'a> {
    evaluator: Evaluator<'a>,
    step_count: u64,
    max_steps: u64,
    call_depth: u32,
    call_cache: HashMap<(usize, Vec<Value>), Option<Value>>,
}

struct Frame<'a> {
    arguments: &'a [Value],
    /// The group whose body is being evaluated.
    group: Option<&'a Arc<RecursiveGroup>>,
    locals: Vec<(Symbol, Option<Value>)>,
    cache: HashMap<usize, Option<Value>>,
}

impl Frame<'_> {
    fn with_locals<T>(
        &mut self,
        locals: impl IntoIterator<Item = (Symbol, Option<Value>)>,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (outer_count, outer_cache) = (self.locals.len(), std::mem::take(&mut self.cache));
        self.locals.extend(locals);
        let result = evaluate(self);
        self.locals.truncate(outer_count);
        self.cache = outer_cache;
        result
    }
}

/// The value of a `lambda`: its term and the frame that it was evaluated in.
struct Closure {
    term: Term,
    arguments: Vec<Value>,
    group: Option<Arc<RecursiveGroup>>,
    locals: Vec<(Symbol, Option<Value>)>,
}

impl EvaluationState<'_> {
    fn evaluate_body(
        &mut self,
        body: &Term,
        arguments: &[Value],
        group: Option<&Arc<RecursiveGroup>>,
    ) -> Option<Value> {
        self.evaluate_term(
            body,
            &mut Frame { arguments, group, locals: Vec::new(), cache: HashMap::default() },
        )
    }

    fn evaluate_term(&mut self, term: &Term, frame: &mut Frame<'_>) -> Option<Value> {
        let head = match term.node() {
            Node::Literal(value) => return Some(value.clone()),
            Node::Param(index) => return frame.arguments.get(*index).cloned(),
            Node::Variable(index) => return self.evaluator.variables.get(*index).cloned(),
            Node::Local(name) => {
                return frame.locals.iter().rfind(|(bound, _)| bound == name)?.1.clone();
            }
            Node::Hole(_) => return None,
            Node::Apply(head) => head,
        };
        self.step_count += 1;
        if self.step_count > self.max_steps {
            return None;
        }
        if term.size() < 32 || !term.is_shared() {
            return ensure_stack(|| self.evaluate_application(head, term, frame));
        }
        if let Some(cached) = frame.cache.get(&term.address()) {
            return cached.clone();
        }
        let value = ensure_stack(|| self.evaluate_application(head, term, frame));
        frame.cache.insert(term.address(), value.clone());
        value
    }

    fn evaluate_application(
        &mut self,
        head: &Head,
        term: &Term,
        frame: &mut Frame<'_>,
    ) -> Option<Value> {
        let operands = term.operands();
        match head {
            Head::Op(Op::Array(ArrayOp::Apply)) => {
                self.apply_to_operands(operands, frame, |state, values| {
                    state.apply_function(&values[0], &values[1..])
                })
            }
            Head::Recursive(group, index) => {
                self.apply_to_operands(operands, frame, |state, values| {
                    state.evaluate_call(&group.definitions[*index].body, values, Some(group))
                })
            }
            Head::Sibling(index) => {
                let group = frame.group?;
                self.apply_to_operands(operands, frame, |state, values| {
                    state.evaluate_call(&group.definitions[*index].body, values, Some(group))
                })
            }
            Head::Binder(binder) if binder.kind == BinderKind::Lambda => {
                let closure = Arc::new(Closure {
                    term: term.clone(),
                    arguments: frame.arguments.to_vec(),
                    group: frame.group.cloned(),
                    locals: frame.locals.clone(),
                });
                Some(Value::Lambda(Arc::new(Lambda { sort: term.sort().intern(), closure })))
            }
            Head::Binder(binder) => {
                let is_existential = binder.kind == BinderKind::Exists;
                let variables: Vec<_> = binder.variables.iter().collect();
                let has_witness =
                    self.find_witness(&variables, &operands[0], is_existential, frame)?;
                Some((has_witness == is_existential).into())
            }
            Head::Op(Op::Ite) => {
                let condition = self.evaluate_term(&operands[0], frame)?.as_bool()?;
                self.evaluate_term(&operands[if condition { 1 } else { 2 }], frame)
            }
            Head::Op(op @ (Op::And | Op::Or | Op::Implies)) => {
                self.evaluate_connective(*op, operands, frame).map(Value::Bool)
            }
            Head::Op(op) => self.apply_to_operands(operands, frame, |_, values| op.apply(values)),
            Head::Macro(called) => self.apply_to_operands(operands, frame, |state, values| {
                state.evaluate_body_memoized(&called.body, values, None)
            }),
            Head::Function(index) => {
                let body = self.evaluator.bodies.get(*index)?;
                self.apply_to_operands(operands, frame, |state, values| {
                    state.evaluate_call(body, values, None)
                })
            }
            Head::Let(names) => {
                let values: Vec<_> = operands[..names.len()]
                    .iter()
                    .map(|bound| self.evaluate_term(bound, frame))
                    .collect();
                frame.with_locals(names.iter().cloned().zip(values), |frame| {
                    self.evaluate_term(&operands[names.len()], frame)
                })
            }
        }
    }

    /// Applies a table or a `lambda` to `arguments`. A partial application of a `lambda` is unknown.
    fn apply_function(&mut self, function: &Value, arguments: &[Value]) -> Option<Value> {
        let lambda = match (function, arguments) {
            (_, []) => return Some(function.clone()),
            (Value::Lambda(lambda), _) => lambda,
            (_, [first, rest @ ..]) => {
                return self.apply_function(
                    &Op::Array(ArrayOp::Apply).apply(&[function.clone(), first.clone()])?,
                    rest,
                );
            }
        };
        let closure: &Closure = lambda.closure.downcast_ref()?;
        let (binder, body) = closure.term.as_binder()?;
        let (given, rest) = arguments.split_at_checked(binder.variables.len())?;
        let bound = binder
            .variables
            .iter()
            .zip(given)
            .map(|(variable, value)| (variable.name.clone(), Some(value.clone())));
        let mut frame = Frame {
            arguments: &closure.arguments,
            group: closure.group.as_ref(),
            locals: closure.locals.iter().cloned().chain(bound).collect(),
            cache: HashMap::default(),
        };
        let result = self.evaluate_term(body, &mut frame)?;
        self.apply_function(&result, rest)
    }

    /// Evaluates a call that may be recursive. Exceeding the depth limit ends the whole evaluation.
    fn evaluate_call(
        &mut self,
        body: &Term,
        arguments: &[Value],
        group: Option<&Arc<RecursiveGroup>>,
    ) -> Option<Value> {
        if self.call_depth == MAX_CALL_DEPTH {
            self.step_count = self.max_steps;
            return None;
        }
        self.call_depth += 1;
        let value = self.evaluate_body_memoized(body, arguments, group);
        self.call_depth -= 1;
        value
    }

    /// Three-valued logic: one short-circuiting operand determines the result even if other
    /// operands are unknown.
    fn evaluate_connective(
        &mut self,
        op: Op,
        operands: &[Term],
        frame: &mut Frame<'_>,
    ) -> Option<bool> {
        let mut all_known = true;
        for (index, operand) in operands.iter().enumerate() {
            let short_circuit_value =
                op == Op::Or || (op == Op::Implies && index + 1 == operands.len());
            match self.evaluate_term(operand, frame).and_then(|value| value.as_bool()) {
                Some(truth) if truth == short_circuit_value => return Some(op != Op::And),
                Some(_) => {}
                None => all_known = false,
            }
        }
        all_known.then_some(op == Op::And)
    }

    /// Passes the values of `operands` to `apply`. Up to three go in an array, because allocating a
    /// `Vec` would dominate the cost.
    fn apply_to_operands(
        &mut self,
        operands: &[Term],
        frame: &mut Frame<'_>,
        apply: impl FnOnce(&mut Self, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        let mut value = |operand: &Term| self.evaluate_term(operand, frame);
        let values: &[Value] = match operands {
            [a] => &[value(a)?],
            [a, b] => &[value(a)?, value(b)?],
            [a, b, c] => &[value(a)?, value(b)?, value(c)?],
            _ => &operands.iter().map(value).collect::<Option<Vec<Value>>>()?,
        };
        apply(self, values)
    }

    /// Memoizes calls of deep or recursive bodies, so that definitions that each call the next twice
    /// do not take exponential time.
    fn evaluate_body_memoized(
        &mut self,
        body: &Term,
        arguments: &[Value],
        group: Option<&Arc<RecursiveGroup>>,
    ) -> Option<Value> {
        if (body.depth() < 16 && group.is_none()) || self.step_count < 1 << 10 {
            return self.evaluate_body(body, arguments, group);
        }
        let key = (body.address(), arguments.to_vec());
        if let Some(cached) = self.call_cache.get(&key) {
            return cached.clone();
        }
        let value = self.evaluate_body(body, &key.1, group);
        if self.call_cache.len() < 1 << 16 {
            self.call_cache.insert(key, value.clone());
        }
        value
    }
}
