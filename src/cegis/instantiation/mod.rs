//! Single-invocation problems. When each function is called on only one tuple of arguments, the
//! calls are first-order unknowns, and candidate terms for them are derived from the constraints'
//! atoms. A solution is a case split over those terms.
//!
//! The idea is that of counterexample-guided quantifier instantiation (Reynolds et al., CAV 2015).

mod cases;
mod terms;

use foldhash::HashSet;
use itertools::Itertools;

use self::cases::CaseSplits;
use self::terms::{build_extreme_bounds, expand_listed_variables, generate_instances};
use super::driver::Learner;
use super::spec::{Spec, as_body, collect_calls, get_callee, is_flat_call};
use crate::problem::Term;
use crate::rewrite::simplify::{build_connective, collect_atoms, simplify_term};
use crate::rewrite::terms::build_conditional;
use crate::runtime::WorkBudget;
use crate::search::reconstruction::Reconstructors;
use crate::search::unify::tree::{compute_greedy_cover, learn_tree};
use crate::search::{ExampleSet, StepResult};
use crate::theory::Op;
use crate::theory::batch_eval::FALSE;
use crate::verify::Point;

const MAX_INSTANCES: usize = 256;
/// More atoms require more points to identify the relevant ones.
const POINTS_PER_ATOM: usize = 8;
const MAX_EXTRA_POINTS: usize = 8192;
/// From this many bounds on one side, their extremum is about as small as a learned case split and
/// far cheaper to find and to verify.
const MIN_EXTREMUM_BOUNDS: usize = 11;
/// After this many refuted case splits, plus one per pair of arguments, each instance is tested by
/// its whole correctness condition.
const MAX_LEARNING_ROUNDS: usize = 40;
/// The same limit for several functions, whose joint instances have far more atoms to tell apart.
const MAX_JOINT_LEARNING_ROUNDS: usize = 3;

/// A formula, and the bitset of the verifier's sample points on which it holds.
struct SampledFormula {
    formula: Term,
    words: Vec<u64>,
}

impl SampledFormula {
    fn to_rows(&self, row_count: usize) -> ExampleSet {
        ExampleSet::from_words(self.words.clone(), row_count)
    }
}

/// A way to build a candidate.
enum Method {
    /// One term for each call.
    Terms(Vec<Term>),
    LearnedCaseSplit,
    /// A decision list of all instances, which is correct if any case split is.
    DecisionList,
    /// A decision list of a few instances that cover the sample points. It has the fewest
    /// conditionals, which a grammar may limit.
    CoveringList,
}

pub struct InstantiationLearner<'a> {
    spec: &'a Spec<'a>,
    /// The call of each function that has one.
    calls: Vec<Term>,
    allows_emulation: bool,
    /// The conjunction of the clauses that call nothing but `calls`; `None` before the first step.
    formula: Option<Term>,
    /// The remaining methods. The last is the current one.
    methods: Vec<Method>,
    /// Each has a term for every call.
    instances: Vec<Vec<Term>>,
    /// The correctness condition of each instance, followed by the atoms that case splits may test.
    sampled: Vec<SampledFormula>,
    /// The atoms of the constraints themselves.
    spec_atoms: HashSet<Term>,
    row_count: usize,
    round_count: usize,
}

impl<'a> InstantiationLearner<'a> {
    /// Clauses with other calls than each function's most frequent one are left to the
    /// counterexample loop. Returns `None` if there is no call without a nested one.
    pub fn new(spec: &'a Spec<'a>) -> Option<Self> {
        let used = spec.clauses.iter().flat_map(collect_calls).filter(is_flat_call).collect_vec();
        let counts = used.iter().counts();
        let find_most_frequent_call = |function: usize| {
            let calls = used.iter().filter(|call| get_callee(call) == Some(function));
            calls.rev().max_by_key(|call| counts[call]).cloned()
        };
        let calls = (0..spec.functions.len()).filter_map(find_most_frequent_call).collect_vec();
        (!calls.is_empty()).then(|| InstantiationLearner {
            spec,
            calls,
            allows_emulation: false,
            formula: None,
            methods: Vec::new(),
            instances: Vec::new(),
            sampled: Vec::new(),
            spec_atoms: HashSet::default(),
            row_count: 0,
            round_count: 0,
        })
    }

    /// Also uses terms with operators that the grammar lacks.
    pub fn with_emulation(self) -> Self {
        InstantiationLearner { allows_emulation: true, ..self }
    }

    fn select_methods(&mut self, budget: &mut WorkBudget) {
        let is_kept = |clause: &&Term| {
            clause.contains_function()
                && collect_calls(clause).iter().all(|call| self.calls.contains(call))
        };
        let clauses = self.spec.clauses.iter().filter(is_kept);
        let clauses = clauses.flat_map(|clause| expand_listed_variables(clause, &self.calls));
        let formula = self.formula.insert(build_connective(Op::And, clauses));
        budget.charge_work(100 * formula.size().min(1 << 14) as usize);
        let bounds = match &self.calls[..] {
            [call] => build_extreme_bounds(formula, call),
            _ => Vec::new(),
        };
        let (early, late): (Vec<_>, Vec<_>) =
            bounds.into_iter().partition(|&(_, count)| count >= MIN_EXTREMUM_BOUNDS);
        let to_method = |(term, _): (Term, usize)| Method::Terms(vec![term]);
        self.methods.extend(late.into_iter().map(to_method));
        self.methods.push(Method::DecisionList);
        self.methods.push(Method::LearnedCaseSplit);
        self.methods.extend(early.into_iter().map(to_method));
    }

    /// Generates the instances that the grammars can express, their conditions and their atoms.
    fn collect_instances(&mut self, budget: &mut WorkBudget) -> Option<()> {
        let (formula, calls) = (self.formula.as_ref()?, &self.calls);
        let mut reconstructors =
            Reconstructors::new(self.spec.functions).with_emulation(self.allows_emulation);
        let mut instances = generate_instances(formula, calls, MAX_INSTANCES, budget);
        instances.retain(|(terms, _)| {
            terms.iter().zip(calls).all(|(term, call)| {
                get_callee(call).zip(as_body(term, call)).is_some_and(|(function, body)| {
                    reconstructors.get_mut(function).can_derive_subterm(&body, budget)
                })
            })
        });
        instances
            .sort_by_key(|(terms, _)| terms.iter().map(|term| u64::from(term.size())).sum::<u64>());
        let (instances, conditions): (Vec<_>, Vec<_>) = instances.into_iter().unzip();
        let tests = conditions.iter().flat_map(collect_atoms).unique();
        let tests: Vec<Term> =
            tests.filter(|atom| calls.iter().all(|call| as_body(atom, call).is_some())).collect();
        let formulas = conditions.into_iter().chain(tests);
        self.sampled =
            formulas.map(|formula| SampledFormula { formula, words: Vec::new() }).collect();
        self.spec_atoms = collect_atoms(formula).collect();
        self.instances = instances;
        Some(())
    }

    /// Evaluates the formulas on the points that are new.
    fn evaluate_new_points(&mut self, budget: &mut WorkBudget) -> Option<()> {
        let mut points = self.spec.verifier.lock_points();
        if self.row_count == 0 {
            let extra = (POINTS_PER_ATOM * self.sampled.len()).saturating_sub(points.len());
            points.add_random_points(extra.min(MAX_EXTRA_POINTS), &[]);
        }
        let whole_words = self.row_count / 64;
        for SampledFormula { formula, words } in &mut self.sampled {
            let outputs = points.evaluate_from_row(whole_words * 64, formula)?;
            words.truncate(whole_words);
            words.extend(ExampleSet::from_fn(outputs.len(), |row| outputs[row] != FALSE).words());
            budget
                .charge_work(formula.size().min(1 << 12) as usize * (500 + outputs.len()))
                .then_some(())?;
        }
        self.row_count = points.len();
        Some(())
    }

    fn learn_case_split(&mut self, budget: &mut WorkBudget) -> Option<Vec<Term>> {
        if self.round_count == 0 {
            self.collect_instances(budget)?;
        }
        self.round_count += 1;
        let max_rounds = match &self.calls[..] {
            [call] => MAX_LEARNING_ROUNDS + call.operands().len().pow(2),
            _ => MAX_JOINT_LEARNING_ROUNDS,
        };
        (self.instances.len() > 1 && self.round_count <= max_rounds).then_some(())?;
        self.evaluate_new_points(budget)?;
        let (conditions, tests) = self.sampled.split_at(self.instances.len());
        let leaves = self.instances.iter().zip(conditions);
        let leaves = leaves.map(|(terms, sampled)| (&terms[..], sampled.to_rows(self.row_count)));
        let tests = tests.iter().map(|sampled| (&sampled.formula, sampled.to_rows(self.row_count)));
        let mut language = CaseSplits::new(leaves.collect(), tests, &self.spec_atoms, budget);
        learn_tree(&mut language, (), &ExampleSet::full(self.row_count), &mut { self.row_count })
    }

    /// Returns the indices of a small set of instances, one of which is correct at each sample point.
    fn find_cover(&mut self, budget: &mut WorkBudget) -> Option<Vec<usize>> {
        self.evaluate_new_points(budget)?;
        let conditions = self.sampled[..self.instances.len()].iter();
        let rows = conditions.map(|condition| condition.to_rows(self.row_count)).collect_vec();
        let all = ExampleSet::full(self.row_count);
        let labels =
            compute_greedy_cover(rows.iter().map(|rows| (rows, 1)), &all, rows.len(), budget)?;
        labels.iter().map(|label| rows.iter().position(|rows| label.is_subset(rows))).collect()
    }

    /// Selects the first of the instances at `indices` whose correctness condition holds, or else the
    /// last one.
    fn build_decision_list(
        &self,
        indices: impl DoubleEndedIterator<Item = usize>,
    ) -> Option<Vec<Term>> {
        let mut cases = indices.rev().map(|index| (&self.instances[index], &self.sampled[index]));
        let default_terms = cases.next()?.0.clone();
        Some(cases.fold(default_terms, |otherwise, (then, condition)| {
            let branches = then.iter().zip(&otherwise);
            branches
                .map(|(then, otherwise)| build_conditional(&condition.formula, then, otherwise))
                .collect()
        }))
    }

    fn build_bodies(&self, terms: &[Term]) -> Option<Vec<Term>> {
        let mut bodies = self.spec.build_smallest_bodies()?;
        for (term, call) in terms.iter().zip(&self.calls) {
            bodies[get_callee(call)?] = simplify_term(&as_body(term, call)?);
        }
        Some(bodies)
    }
}

impl Learner for InstantiationLearner<'_> {
    fn name(&self) -> &'static str {
        "instantiation"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if self.formula.is_none() {
            self.select_methods(budget);
        }
        let terms = match self.methods.last() {
            None => {
                return StepResult::Exhausted(
                    "the instantiation terms do not cover every case".into(),
                );
            }
            Some(Method::Terms(terms)) => Some(terms.clone()),
            Some(Method::LearnedCaseSplit) => self.learn_case_split(budget),
            Some(Method::DecisionList) => self.build_decision_list(0..self.instances.len()),
            Some(Method::CoveringList) => self
                .find_cover(budget)
                .and_then(|cover| self.build_decision_list(cover.into_iter())),
        };
        match terms.and_then(|terms| self.build_bodies(&terms)) {
            Some(bodies) => StepResult::Found(bodies),
            None => {
                self.methods.pop();
                StepResult::Pending
            }
        }
    }

    /// The methods that learn from the verifier's points get another round.
    fn add_counterexamples(&mut self, _: Vec<Point>) {
        self.methods.pop_if(|method| matches!(method, Method::Terms(_) | Method::DecisionList));
    }

    fn block_candidate(&mut self) -> bool {
        if let (Some(Method::LearnedCaseSplit), Some(next)) =
            (self.methods.pop(), self.methods.last_mut())
        {
            *next = Method::CoveringList;
        }
        true
    }
}
