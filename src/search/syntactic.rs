//! Enumerates whole terms by size, for grammars that the bank cannot evaluate rule by rule: those
//! with variables bound in another production, with calls of functions to synthesize, or with
//! weights that constraints read.

use foldhash::HashSet;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::problem::{
    Evaluator, Function, Grammar, Node, NonterminalId, Rule, RuleBody, Symbol, Term,
};
use crate::rewrite::simplify::simplify_term;
use crate::runtime::WorkBudget;
use crate::theory::{Op, Value, sample_value, short_hash};

/// The number of random inputs on which the terms of an infinite grammar are compared.
const SAMPLE_COUNT: usize = 24;
/// The step limit for evaluating a term on one of them.
const MAX_SAMPLE_STEPS: u64 = 1 << 10;
/// The approximate memory of one stored term, in bytes.
const BYTES_PER_TERM: usize = 400;
/// `(Constant S)` is enumerated completely if the sort has at most this many values.
const MAX_CONSTANT_COUNT: usize = 256;

/// A term with its weight for each keyword.
type WeightedTerm = (Term, Vec<i64>);

/// The terms of one function's grammar, built one size at a time.
pub struct SyntacticEnumerator<'a> {
    function: &'a Function,
    keywords: Vec<Symbol>,
    literals: Vec<Value>,
    /// Indexed by size, then by nonterminal.
    levels: Vec<Vec<Vec<WeightedTerm>>>,
    /// The inputs that tell terms apart; none for a finite grammar, whose every term is kept.
    samples: Vec<Vec<Value>>,
    seen: HashSet<(NonterminalId, Vec<i64>, Behaviour)>,
    term_count: usize,
    is_complete: bool,
    is_exhausted: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Behaviour {
    /// The free locals, and two hashes of the outputs on the samples.
    Outputs(Vec<Symbol>, [u32; 2]),
    /// The normal form of a term that cannot be evaluated alone.
    Syntax(Term),
}

impl<'a> SyntacticEnumerator<'a> {
    /// Creates an enumerator that keeps apart terms that differ in a weight of `keywords` or on one
    /// of `inputs`. `(Constant S)` ranges over `literals` and a few small values.
    pub fn new(
        function: &'a Function,
        keywords: Vec<Symbol>,
        literals: &[Value],
        inputs: Vec<Vec<Value>>,
        seed: u64,
    ) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let sample = |row| {
            function
                .params
                .iter()
                .map(|param| sample_value(param.sort, row, literals, &mut rng))
                .collect::<Option<Vec<_>>>()
        };
        let is_finite = is_acyclic(&function.grammar);
        // Normalization keeps only some of the weights that cycles of unit rules can give a rule.
        let mut rule_keys = function.grammar.rules().map(|(_, rule)| (&rule.body, &rule.operands));
        let has_alternative_weights = !keywords.is_empty() && !rule_keys.all_unique();
        SyntacticEnumerator {
            function,
            keywords,
            literals: literals.to_vec(),
            levels: vec![vec![Vec::new(); function.grammar.nonterminals().len()]],
            samples: (0..SAMPLE_COUNT)
                .filter_map(sample)
                .chain(inputs)
                .filter(|_| !is_finite)
                .collect(),
            seen: HashSet::default(),
            term_count: 0,
            is_complete: is_finite && function.restricted && !has_alternative_weights,
            is_exhausted: false,
        }
    }

    /// Whether no term of the grammar has been skipped.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The size of the largest term, once every term has been built.
    pub fn get_final_size(&self) -> Option<usize> {
        self.is_exhausted.then(|| self.find_largest_size())
    }

    /// The terms of the start symbol that have `size` nodes and have been built.
    pub fn get_terms(&self, size: usize) -> impl Iterator<Item = &Term> + Clone {
        let level =
            self.levels.get(size).map_or(&[][..], |level| &level[self.function.grammar.start().0]);
        level.iter().map(|(term, _)| term)
    }

    fn find_largest_size(&self) -> usize {
        self.levels
            .iter()
            .rposition(|level| level.iter().any(|terms| !terms.is_empty()))
            .unwrap_or(0)
    }

    /// Builds the terms of the next size. It stops early only at the memory limit or on cancellation.
    pub fn build_next_level(&mut self, budget: &mut WorkBudget) {
        let (grammar, size) = (&self.function.grammar, self.levels.len());
        let largest_size = self.find_largest_size();
        self.is_exhausted |= grammar
            .rules()
            .all(|(_, rule)| rule.size as usize + rule.operands.len() * largest_size < size);
        if self.is_exhausted {
            return;
        }
        // Merging terms loses solutions, and saves little unless larger terms are built from them.
        let mut is_operand = vec![false; grammar.nonterminals().len()];
        grammar
            .rules()
            .flat_map(|(_, rule)| &rule.operands)
            .for_each(|operand| is_operand[operand.0] = true);
        let levels = std::mem::take(&mut self.levels);
        let mut level = vec![Vec::new(); grammar.nonterminals().len()];
        for (nonterminal, _) in grammar.nonterminals() {
            for (_, rule) in
                grammar.rules_of(nonterminal).filter(|(_, rule)| rule.size as usize <= size)
            {
                let constants = self.list_constants(rule);
                visit_operand_tuples(
                    &levels,
                    &rule.operands,
                    size - rule.size as usize,
                    &mut Vec::new(),
                    &mut |operands| {
                        let weigh = |(index, keyword): (usize, &Symbol)| {
                            operands.iter().fold(rule.get_named_weight(keyword), |sum, operand| {
                                sum.saturating_add(operand.1[index])
                            })
                        };
                        let weights = self.keywords.iter().enumerate().map(weigh).collect_vec();
                        let operands =
                            operands.iter().map(|operand| operand.0.clone()).collect_vec();
                        for term in rule
                            .template()
                            .map(|template| template.substitute_holes(&operands))
                            .into_iter()
                            .chain(constants.iter().cloned())
                        {
                            if self.samples.is_empty()
                                || !is_operand[nonterminal.0]
                                || self.seen.insert((
                                    nonterminal,
                                    weights.clone(),
                                    self.compute_behaviour(&term),
                                ))
                            {
                                level[nonterminal.0].push((term, weights.clone()));
                                self.term_count += 1;
                            }
                        }
                        let may_continue = budget
                            .charge_work(1000 + 50 * size * self.samples.len())
                            && self.term_count * BYTES_PER_TERM < budget.context().bank_bytes;
                        (self.is_complete, self.is_exhausted) =
                            (self.is_complete && may_continue, !may_continue);
                        may_continue
                    },
                );
            }
        }
        self.levels = levels;
        self.levels.push(level);
    }

    fn list_constants(&mut self, rule: &Rule) -> Vec<Term> {
        let RuleBody::AnyConstant(sort) = rule.body else { return Vec::new() };
        let values = Value::enumerate(sort, MAX_CONSTANT_COUNT).unwrap_or_else(|| {
            self.is_complete = false;
            let small = [1, 2, -1]
                .into_iter()
                .flat_map(|number: i64| [number.into(), Value::Real(number.into())]);
            Value::default_of(sort)
                .into_iter()
                .chain(small)
                .chain(self.literals.iter().cloned())
                .collect()
        });
        values
            .into_iter()
            .filter(|value| value.sort() == sort && value.is_printable())
            .unique()
            .map(Term::literal)
            .collect()
    }

    fn compute_behaviour(&self, term: &Term) -> Behaviour {
        let free_locals =
            if term.contains_local() { term.collect_free_locals() } else { Vec::new() };
        let evaluate = |(row, inputs): (usize, &Vec<Value>)| {
            // A free local takes a value that depends only on its name and on the row.
            let closed = if free_locals.is_empty() {
                term.clone()
            } else {
                term.inline_lets()?.rewrite_subterms(|subterm| match subterm.node() {
                    Node::Local(name) if free_locals.contains(name) => {
                        let mut rng =
                            Xoshiro256PlusPlus::seed_from_u64(short_hash(&(name, row)).into());
                        sample_value(subterm.sort(), row, &[], &mut rng).map(Term::literal)
                    }
                    _ => None,
                })
            };
            Evaluator::default().evaluate_within(&closed, inputs, MAX_SAMPLE_STEPS)
        };
        // An equation is false on most samples, which therefore do not tell two of them apart.
        if !term.contains_function() && term.as_op() != Some(Op::Eq) {
            let outputs = self.samples.iter().enumerate().map(evaluate).collect_vec();
            if outputs.iter().any(Option::is_some) {
                return Behaviour::Outputs(
                    free_locals,
                    [0_u8, 1].map(|salt| short_hash(&(salt, &outputs))),
                );
            }
        }
        Behaviour::Syntax(
            term.expand_macros().map_or_else(|| term.clone(), |term| simplify_term(&term)),
        )
    }
}

/// Passes `visit` each extension of `chosen` to a term for every one of `nonterminals`, where the
/// added terms have `size` nodes in all. Stops, and returns `false`, once `visit` does.
fn visit_operand_tuples<'l>(
    levels: &'l [Vec<Vec<WeightedTerm>>],
    nonterminals: &[NonterminalId],
    size: usize,
    chosen: &mut Vec<&'l WeightedTerm>,
    visit: &mut dyn FnMut(&[&'l WeightedTerm]) -> bool,
) -> bool {
    let Some((first, rest)) = nonterminals.split_first() else { return size > 0 || visit(chosen) };
    let min_size = if rest.is_empty() { size } else { 1 };
    (min_size..=size.saturating_sub(rest.len())).all(|first_size| {
        levels[first_size][first.0].iter().all(|term| {
            chosen.push(term);
            let may_continue = crate::problem::ensure_stack(|| {
                visit_operand_tuples(levels, rest, size - first_size, chosen, visit)
            });
            chosen.pop();
            may_continue
        })
    })
}

/// Whether no nonterminal reaches itself, so that the grammar derives finitely many terms.
fn is_acyclic(grammar: &Grammar) -> bool {
    let list_operands =
        |id: NonterminalId| grammar.rules_of(id).flat_map(|(_, rule)| &rule.operands);
    let mut use_counts = vec![0_usize; grammar.nonterminals().len()];
    grammar
        .nonterminals()
        .flat_map(|(id, _)| list_operands(id))
        .for_each(|operand| use_counts[operand.0] += 1);
    let mut unused = use_counts.iter().positions(|&count| count == 0).collect_vec();
    while let Some(index) = unused.pop() {
        for operand in list_operands(NonterminalId(index)) {
            use_counts[operand.0] -= 1;
            unused.extend((use_counts[operand.0] == 0).then_some(operand.0));
        }
    }
    use_counts.iter().all(|&count| count == 0)
}
