//! The search for a purely Boolean function, on truth tables packed 64 rows to a lane.

use std::sync::Arc;

use super::bank::{Bank, CostModel, EnumerationStatus};
use super::deduce::Deducer;
use super::deduce::bits::{BitDeducer, BoolLayout};
use super::minimizer::SolutionMinimizer;
use super::{Goal, StepResult, Strategy, Task};
use crate::problem::{Derivation, Example, Grammar, InputTable, Node, RuleId, Term};
use crate::runtime::{Work, WorkBudget, tuning};
use crate::theory::batch_eval::Lane;
use crate::theory::{Op, Sort, ValueInterner, short_hash};

/// Alternates enumeration and deduction, on all the examples at once.
pub struct CircuitSearch {
    task: Arc<Task>,
    state: Option<(Bank, Goal, BitDeducer)>,
    /// The root gates that no other rule can use. They are only deduced, since their terms would
    /// dominate the bank.
    root_gates: Vec<RuleId>,
    best: Option<Derivation>,
    quota: Work,
    work_done: Work,
}

impl CircuitSearch {
    /// The search for `task`, if it has examples and every term in its grammar has sort `Bool`.
    pub fn new(task: &Arc<Task>) -> Option<CircuitSearch> {
        let is_boolean = |term: &Term| {
            term.collect_subterms().iter().all(|subterm| {
                subterm.sort() == Sort::Bool && !matches!(subterm.node(), Node::Local(_))
            })
        };
        let mut rules = task.function.grammar.rules();
        let is_applicable = task.function.sort == Sort::Bool
            && !task.examples.is_empty()
            && rules.all(|(_, rule)| {
                rule.template().is_none() || rule.expanded_template.as_ref().is_some_and(is_boolean)
            });
        is_applicable.then(|| CircuitSearch {
            task: task.clone(),
            state: None,
            root_gates: find_root_gates(&task.function.grammar),
            best: None,
            quota: tuning::CIRCUIT_INITIAL_QUOTA.get(),
            work_done: 0,
        })
    }

    fn create_state(&self) -> (Bank, Goal, BitDeducer) {
        let Task { function, examples, .. } = &*self.task;
        // After shuffling, any subset of lanes is an unbiased sample.
        let mut examples: Vec<&Example> = examples.iter().collect();
        examples.sort_by_cached_key(|example| short_hash(&example.inputs));
        // The last lane is padded with repeated rows, so that every bit is significant.
        let pack_truth_table = |bit: &dyn Fn(&Example) -> Option<bool>| -> Vec<Lane> {
            let pack_lane = |rows: &[&Example]| {
                rows.iter()
                    .cycle()
                    .take(64)
                    .fold(0, |lane, example| lane << 1 | Lane::from(bit(example) == Some(true)))
            };
            examples.chunks(64).map(pack_lane).collect()
        };
        let columns = (0..function.params.len())
            .map(|index| pack_truth_table(&|example| example.inputs[index].as_bool()))
            .collect();
        let expected = pack_truth_table(&|example| example.output.as_bool());
        let table =
            InputTable { interner: ValueInterner::default(), columns, row_count: expected.len() };
        let mut cost_model = CostModel::by_size(function.grammar.clone());
        self.root_gates.iter().for_each(|rule| cost_model.costs[rule.0] = None);
        let mut bank = Bank::new(cost_model, table, &[]);
        bank.set_target_outputs(expected.clone());
        let deducer = BitDeducer::new(&bank, BoolLayout::TruthTables);
        (bank, Goal::exact(function.grammar.start(), expected), deducer)
    }

    fn run_round(
        &mut self,
        (bank, goal, deducer): &mut (Bank, Goal, BitDeducer),
        budget: &mut WorkBudget,
    ) -> StepResult<Term> {
        let (quota, grammar) = (self.quota, bank.grammar().clone());
        self.quota = (2 * quota).min(tuning::CIRCUIT_MAX_QUOTA.get());
        let status = budget.run_with_limit(quota, |budget| bank.enumerate_terms(budget));
        let banked = bank
            .term_table(goal.nonterminal)
            .find_by_outputs(&goal.expected)
            .map(|id| bank.build_derivation(goal.nonterminal, id));
        if let Some(banked) = banked {
            return StepResult::Found(grammar.build_term(&banked));
        }
        if status != EnumerationStatus::Paused && bank.memory_bytes() <= budget.context().bank_bytes
        {
            match budget.run_with_limit(4 * quota, |budget| {
                (
                    deducer.solve_exhaustively(bank, goal, &self.root_gates, budget),
                    budget.is_exhausted(),
                )
            }) {
                (Some(found), _) => return StepResult::Found(grammar.build_term(&found)),
                (None, false) => {
                    return StepResult::Infeasible(
                        "no term of the grammar satisfies the examples".into(),
                    );
                }
                (None, true) => {}
            }
        }
        let max_size = self.best.as_ref().map_or(u32::MAX, |best| best.size() - 1);
        let deduced = budget
            .run_with_limit(2 * quota, |budget| deducer.solve_goal(bank, goal, max_size, budget));
        if let Some(found) = deduced.or_else(|| {
            budget.run_with_limit(quota, |budget| {
                deducer.solve_by_bit_cover(bank, goal, max_size, budget)
            })
        }) {
            let shrink = |budget: &mut WorkBudget| {
                SolutionMinimizer { bank, deducer, budget }.minimize_derivation(
                    goal.nonterminal,
                    &found,
                    &goal.care_set,
                )
            };
            self.best = Some(budget.run_with_limit(quota, shrink));
        }
        let is_final_round =
            quota == tuning::CIRCUIT_MAX_QUOTA.get() && status != EnumerationStatus::Paused;
        match &self.best {
            Some(best)
                if is_final_round
                    || self.work_done
                        >= tuning::CIRCUIT_IMPROVEMENT_BUDGET_FACTOR.get()
                            * Work::from(best.size().min(500)).pow(2) =>
            {
                StepResult::Found(grammar.build_term(best))
            }
            None if is_final_round => {
                StepResult::Exhausted("enumeration exhausted without a solution".into())
            }
            _ => StepResult::Pending,
        }
    }
}

/// The start symbol's plain gates, unless another nonterminal has them or some rule has it as an
/// operand.
fn find_root_gates(grammar: &Grammar) -> Vec<RuleId> {
    let start = grammar.start();
    let is_operand = grammar.rules().any(|(_, rule)| rule.operands.contains(&start));
    let is_shared = |id: &RuleId| {
        grammar
            .nonterminals()
            .any(|(nonterminal, definition)| nonterminal != start && definition.rules.contains(id))
    };
    let gates = grammar.rules_of(start).filter(|(_, rule)| {
        matches!(rule.as_single_op(), Some(Op::Not | Op::And | Op::Or | Op::Xor))
    });
    gates.map(|(id, _)| id).filter(|id| !is_operand && !is_shared(id)).collect()
}

impl Strategy<Term> for CircuitSearch {
    fn name(&self) -> &'static str {
        "circuits"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let (work_before, mut state) =
            (budget.work_done(), self.state.take().unwrap_or_else(|| self.create_state()));
        let result = self.run_round(&mut state, budget);
        self.work_done += budget.work_done() - work_before;
        self.state = Some(state);
        result
    }

    fn best_solution(&self) -> Option<Term> {
        Some(self.task.function.grammar.build_term(self.best.as_ref()?))
    }
}
