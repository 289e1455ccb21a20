//! Weight symbols and optimization objectives.

use std::cmp::Ordering;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Evaluator, Grammar, Node, NonterminalId, Problem, Rule, RuleBody, Symbol, Term, ensure_stack,
};
use crate::theory::Value;

/// Of an ambiguous term, at most this many derivations with distinct weights are considered.
const MAX_DISTINCT_WEIGHTS: usize = 256;

/// `(_ keyword function)`: the sum of the `keyword` weights in a derivation of the function's body.
/// Terms reference it as a variable, which must be replaced by its value before they are solved.
#[derive(Clone, Debug)]
pub struct WeightSymbol {
    /// The index of the variable.
    pub variable: usize,
    /// The index of the function.
    pub function: usize,
    /// The weight keyword, without its colon.
    pub keyword: Symbol,
}

/// A term that `optimize-synth` optimizes. It contains no variable but weight symbols.
#[derive(Clone, Debug)]
pub struct Objective {
    /// The term: an integer, a real or an unsigned bit-vector.
    pub term: Term,
    /// Whether larger values are better.
    pub is_maximized: bool,
}

impl Rule {
    /// The rule's weight for `keyword`.
    pub fn get_named_weight(&self, keyword: &str) -> i64 {
        let matching = self.named_weights.iter().filter(|(name, _)| **name == *keyword);
        matching.fold(0, |sum, (_, weight)| sum.saturating_add(*weight))
    }
}

/// The weight for each keyword, in each derivation.
type WeightVectors = Vec<Vec<i64>>;

fn collect_weight_vectors(
    grammar: &Grammar,
    keywords: &[&str],
    key: (NonterminalId, Term),
    cache: &mut HashMap<(NonterminalId, Term), WeightVectors>,
) -> WeightVectors {
    if let Some(cached) = cache.get(&key) {
        return cached.clone();
    }
    let mut vectors = WeightVectors::new();
    for (_, rule) in grammar.rules_of(key.0) {
        let bindings = match &rule.body {
            RuleBody::Template(template) => key.1.match_template(template),
            RuleBody::AnyConstant(_) => key.1.as_constant().map(|_| Default::default()),
        };
        let Some(bindings) = bindings else { continue };
        let mut sums =
            vec![keywords.iter().map(|keyword| rule.get_named_weight(keyword)).collect_vec()];
        for operand in rule.operands.iter().copied().zip(bindings.into_iter().flatten()) {
            let addends =
                ensure_stack(|| collect_weight_vectors(grammar, keywords, operand, cache));
            let add = |(sum, addend): (&Vec<i64>, &Vec<i64>)| {
                sum.iter().zip(addend).map(|(a, b)| a.saturating_add(*b)).collect_vec()
            };
            sums = sums
                .iter()
                .cartesian_product(&addends)
                .map(add)
                .unique()
                .take(MAX_DISTINCT_WEIGHTS)
                .collect();
        }
        vectors.extend(sums);
    }
    let vectors = vectors.into_iter().unique().take(MAX_DISTINCT_WEIGHTS).collect_vec();
    cache.insert(key, vectors.clone());
    vectors
}

impl Problem {
    /// Returns the problem with values in place of its weight symbols, once for each way to derive
    /// `bodies` with different weights. `bodies` are a solution if they solve one of these.
    pub fn resolve_weights(&self, bodies: &[Term]) -> impl Iterator<Item = Problem> {
        let list_assignments = |(index, body): (usize, &Term)| {
            let function = &self.functions[index];
            let symbols =
                self.weight_symbols.iter().filter(|symbol| symbol.function == index).collect_vec();
            let keywords = symbols.iter().map(|symbol| &*symbol.keyword).collect_vec();
            let derive = |body: Term| {
                collect_weight_vectors(
                    &function.grammar,
                    &keywords,
                    (function.grammar.start(), body),
                    &mut HashMap::default(),
                )
            };
            let vectors = match function.restricted && !symbols.is_empty() {
                true => [Some(body.clone()), body.inline_lets()]
                    .into_iter()
                    .flatten()
                    .flat_map(derive)
                    .unique()
                    .collect(),
                false => vec![vec![0; symbols.len()]],
            };
            let variables = symbols.iter().map(|symbol| symbol.variable);
            vectors
                .into_iter()
                .map(|vector| variables.clone().zip(vector).collect_vec())
                .collect_vec()
        };
        let assignments = bodies
            .iter()
            .enumerate()
            .map(list_assignments)
            .collect_vec()
            .into_iter()
            .multi_cartesian_product();
        assignments.take(MAX_DISTINCT_WEIGHTS).filter_map(|assignment| {
            let weights: HashMap<usize, i64> = assignment.into_iter().flatten().collect();
            let resolve = |term: &Term| {
                Some(term.expand_macros()?.rewrite_deeply(&|subterm| match subterm.node() {
                    Node::Variable(index) => {
                        weights.get(index).map(|&weight| Term::literal(weight))
                    }
                    _ => None,
                }))
            };
            let resolve_objective = |objective: &Objective| {
                Some(Objective { term: resolve(&objective.term)?, ..*objective })
            };
            Some(Problem {
                assumptions: self.assumptions.iter().map(resolve).collect::<Option<_>>()?,
                constraints: self.constraints.iter().map(resolve).collect::<Option<_>>()?,
                objectives: self.objectives.iter().map(resolve_objective).collect::<Option<_>>()?,
                weight_symbols: Vec::new(),
                ..self.clone()
            })
        })
    }

    /// The values of the objectives under the solution `bodies`; `None` if one is unspecified.
    pub fn evaluate_objectives(&self, bodies: &[Term]) -> Option<Vec<Value>> {
        let evaluate = |term: &Term| Evaluator { variables: &[], bodies }.evaluate(term, &[]);
        let is_false = |term: &Term| evaluate(term) == Some(false.into());
        let compare = |left: &Vec<Value>, right: &Vec<Value>| {
            let orderings = self.objectives.iter().zip(left.iter().zip(right));
            let mut orderings =
                orderings.map(
                    |(objective, (a, b))| {
                        if objective.is_maximized { a.compare(b) } else { b.compare(a) }
                    },
                );
            orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
        };
        self.resolve_weights(bodies)
            .filter(|problem| {
                problem.assumptions.iter().any(is_false)
                    || !problem.constraints.iter().any(is_false)
            })
            .filter_map(|problem| {
                problem.objectives.iter().map(|objective| evaluate(&objective.term)).collect()
            })
            .max_by(compare)
    }
}
