//! Functional specifications: constraints that determine outputs, so that each point converts to
//! examples.

use foldhash::{HashMap, HashSet};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::examples::ExampleSource;
use super::spec::{Spec, collect_calls, get_callee, is_flat_call, replace_subterm};
use crate::problem::{Evaluator, Example, Node, Term};
use crate::rewrite::equations::solve_equation;
use crate::rewrite::simplify::{build_connective, get_connective_operands, negate_formula};
use crate::runtime::{Context, WorkBudget, tuning};
use crate::search::StepResult;
use crate::theory::batch_eval::{FALSE, Lane};
use crate::theory::{Char, Op, Sort, Value};
use crate::verify::{Point, PointSet, compute_domain};

/// A domain of at most this many bits is converted to examples exhaustively.
const MAX_EXHAUSTIVE_DOMAIN_BITS: u32 = 12;
/// The number of random variants that are added with a counterexample that contains strings.
const STRING_VARIANT_COUNT: usize = 3;

/// Wherever `guard` holds, `call` must equal `output`.
pub struct OutputConstraint {
    pub guard: Term,
    pub call: Term,
    pub output: Term,
}

/// Returns output constraints equivalent to the clauses of `spec` that call a function, or `None`
/// unless each of those determines an output.
pub fn extract_output_constraints(spec: &Spec<'_>) -> Option<Vec<OutputConstraint>> {
    let mut constraints = Vec::new();
    for clause in spec.clauses.iter().filter(|clause| clause.contains_function()) {
        let [call] = <[Term; 1]>::try_from(collect_calls(clause))
            .ok()
            .filter(|[call]| is_flat_call(call))?;
        if call.sort() == Sort::Bool {
            for truth in [false, true] {
                let guard = negate_formula(&replace_subterm(clause, &call, &Term::literal(!truth)));
                constraints.push(OutputConstraint {
                    guard,
                    call: call.clone(),
                    output: Term::literal(truth),
                });
            }
            continue;
        }
        let (call_literals, guard_literals): (Vec<Term>, _) =
            get_connective_operands(Op::Or, clause)
                .iter()
                .cloned()
                .partition(Term::contains_function);
        let [call_literal] = &call_literals[..] else { return None };
        constraints.push(OutputConstraint {
            guard: negate_formula(&build_connective(Op::Or, guard_literals)),
            output: solve_equation(call_literal, &call)?,
            call,
        });
    }
    Some(constraints)
}

/// The examples collected for each function.
pub struct ExampleStore<'a> {
    spec: &'a Spec<'a>,
    constraints: &'a [OutputConstraint],
    /// The number of examples when they were last read; `None` before the first time.
    read_count: Option<usize>,
    examples: Vec<Vec<Example>>,
    outputs: HashMap<(usize, Box<[Value]>), Value>,
    is_contradictory: bool,
}

impl<'a> ExampleStore<'a> {
    /// Creates an empty store for `constraints`, the output constraints of `spec`.
    pub fn new(spec: &'a Spec<'a>, constraints: &'a [OutputConstraint]) -> Self {
        ExampleStore {
            spec,
            constraints,
            read_count: None,
            examples: vec![Vec::new(); spec.functions.len()],
            outputs: HashMap::default(),
            is_contradictory: false,
        }
    }

    fn add_example(
        &mut self,
        constraint: &OutputConstraint,
        inputs: Option<Box<[Value]>>,
        output: Option<Value>,
    ) {
        let (Some(function), Some(inputs), Some(output)) =
            (get_callee(&constraint.call), inputs, output)
        else {
            return;
        };
        match self.outputs.insert((function, inputs.clone()), output.clone()) {
            Some(earlier) => self.is_contradictory |= earlier != output,
            None => self.examples[function].push(Example { inputs, output }),
        }
    }

    fn add_point(&mut self, constraint: &OutputConstraint, point: &[Value]) {
        let value = |term: &Term| Evaluator { variables: point, bodies: &[] }.evaluate(term, &[]);
        if value(&constraint.guard) == Some(true.into()) {
            self.add_example(
                constraint,
                constraint.call.operands().iter().map(value).collect(),
                value(&constraint.output),
            );
        }
    }

    /// Returns copies of `point` with random letters and digits in place of the characters that no
    /// literal contains. They usually satisfy the same guards, and unlike z3's repetitive strings they
    /// show which input character each output character comes from.
    fn generate_string_variants(&self, point: &[Value]) -> Vec<Point> {
        if !point.iter().any(|value| value.as_text().is_some()) {
            return Vec::new();
        }
        let subterms = self.spec.to_formula().collect_subterms();
        let literals = subterms.iter().filter_map(|term| term.as_literal()?.as_text());
        let fixed: HashSet<Char> = literals.flat_map(|text| text.iter().copied()).collect();
        let alphabet = ('a'..='z').chain('0'..='9').map(Char::from);
        let mut alphabet: Vec<Char> =
            alphabet.filter(|character| !fixed.contains(character)).collect();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.outputs.len() as u64);
        let mut generate_variant = || {
            alphabet.shuffle(&mut rng);
            let mut fresh = alphabet.iter().cycle();
            let vary_value = |value: &Value| {
                let Some(text) = value.as_text() else { return value.clone() };
                let vary = |old| *fresh.next().filter(|_| !fixed.contains(old)).unwrap_or(old);
                Value::Text(text.iter().map(vary).collect::<Vec<Char>>()[..].into())
            };
            point.iter().map(vary_value).collect()
        };
        (0..STRING_VARIANT_COUNT).map(|_| generate_variant()).collect()
    }

    /// Adds the examples at the first `row_count` rows of `points`.
    fn add_points(&mut self, points: &mut PointSet, row_count: usize) {
        for constraint in self.constraints {
            let terms: Vec<&Term> = [&constraint.guard, &constraint.output]
                .into_iter()
                .chain(constraint.call.operands())
                .collect();
            let Some(outputs) = terms
                .iter()
                .map(|term| points.evaluate_term(term))
                .collect::<Option<Vec<Vec<Lane>>>>()
            else {
                (0..row_count).for_each(|row| self.add_point(constraint, &points.get_point(row)));
                continue;
            };
            for row in (0..row_count).filter(|&row| outputs[0][row] != FALSE) {
                let value =
                    |index: usize| points.decode_lane(terms[index].sort(), outputs[index][row]);
                self.add_example(constraint, (2..terms.len()).map(value).collect(), value(1));
            }
        }
    }

    fn add_initial_examples(&mut self, context: &Context) {
        let spec = self.spec;
        let variables = &spec.verifier.problem().variables;
        // A guard that equates variables with literals encodes an example, which a random point
        // would almost never satisfy.
        for constraint in self.constraints {
            let mut point = spec.verifier.build_default_point();
            let mut encodes_example = false;
            for literal in get_connective_operands(Op::And, &constraint.guard)
                .iter()
                .filter(|literal| literal.as_op() == Some(Op::Eq))
            {
                let [left, right] = literal.operands() else { continue };
                if let (Node::Variable(index), Node::Literal(value)) = (left.node(), right.node()) {
                    (point[*index], encodes_example) = (value.clone(), true);
                }
            }
            if encodes_example {
                self.add_point(constraint, &point);
            }
        }
        for point in spec.lock_counterexamples().iter() {
            self.constraints.iter().for_each(|constraint| self.add_point(constraint, point));
        }
        match compute_domain(&spec.to_formula()) {
            (counted, Some(bits @ ..=MAX_EXHAUSTIVE_DOMAIN_BITS)) => {
                // A search starts on evenly spaced examples, which in ascending order would all
                // share their low bits.
                let mut words: Vec<u64> = (0..1 << bits).collect();
                words.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(context.seed));
                let mut points = PointSet::new(variables, context.seed);
                points.add_assignments(&counted, words.iter().copied());
                self.add_points(&mut points, words.len());
            }
            _ => {
                let mut points = spec.verifier.lock_points();
                let row_count =
                    points.len().min(tuning::CEGIS_FUNCTIONAL_SPEC_INITIAL_POINT_COUNT.get());
                self.add_points(&mut points, row_count);
            }
        }
    }
}

impl ExampleSource for ExampleStore<'_> {
    const IS_IMPLIED: bool = true;

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        // The verifier returns a single point when it comes from z3.
        let variants = match &failures[..] {
            [point] => self.generate_string_variants(point),
            _ => Vec::new(),
        };
        for point in variants.iter().chain(&failures) {
            self.constraints.iter().for_each(|constraint| self.add_point(constraint, point));
        }
    }

    fn build_examples(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Vec<Example>>> {
        if self.read_count.is_none() {
            self.add_initial_examples(budget.context());
        }
        if self.is_contradictory {
            StepResult::Infeasible(
                "the constraints require two different outputs for one input".into(),
            )
        } else if self.read_count.replace(self.outputs.len()) == Some(self.outputs.len()) {
            StepResult::Exhausted("a counterexample depends on an unspecified value".into())
        } else {
            StepResult::Found(self.examples.clone())
        }
    }
}
