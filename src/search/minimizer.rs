//! Minimizes a solution by replacing subterms with cheaper ones that agree on their care sets.

use smallvec::SmallVec;

use super::bank::Bank;
use super::deduce::Deducer;
use super::unify::Conditional;
use super::{ExampleSet, Goal};
use crate::problem::{Derivation, NonterminalId, ensure_stack};
use crate::runtime::WorkBudget;
use crate::theory::batch_eval::{FALSE, Lane, TRUE};

pub(super) struct SolutionMinimizer<'a> {
    pub bank: &'a mut Bank,
    pub deducer: &'a mut dyn Deducer,
    pub budget: &'a mut WorkBudget,
}

impl SolutionMinimizer<'_> {
    /// A derivation of at most the weight of `derivation` that has the same outputs on `care_set`.
    pub fn minimize_derivation(
        &mut self,
        nonterminal: NonterminalId,
        derivation: &Derivation,
        care_set: &ExampleSet,
    ) -> Derivation {
        if derivation.size() <= 1
            || !self
                .budget
                .charge_work(200 + 20 * derivation.size() as usize * self.bank.row_count())
        {
            return derivation.clone();
        }
        let Some(outputs) = self.bank.evaluate_derivation(derivation) else {
            return derivation.clone();
        };
        let goal = Goal { nonterminal, expected: outputs, care_set: care_set.clone() };
        let quota = self.budget.remaining_work() / 4;
        let found = self.budget.run_with_limit(quota, |budget| {
            self.deducer.solve_goal(self.bank, &goal, derivation.size() - 1, budget)
        });
        let replacement = found.filter(|found| {
            found.weight() < derivation.weight() && self.satisfies_goal(found, &goal)
        });
        ensure_stack(|| self.minimize_operands(replacement.as_ref().unwrap_or(derivation), &goal))
    }

    fn satisfies_goal(&mut self, derivation: &Derivation, goal: &Goal) -> bool {
        self.bank
            .evaluate_derivation(derivation)
            .is_some_and(|outputs| goal.is_satisfied_by(&outputs))
    }

    fn minimize_operands(&mut self, derivation: &Derivation, goal: &Goal) -> Derivation {
        let grammar = self.bank.grammar().clone();
        let (rule, mut operands) = (derivation.rule(), derivation.operands().to_vec());
        let evaluated: Option<Vec<Vec<Lane>>> =
            operands.iter().map(|operand| self.bank.evaluate_derivation(operand)).collect();
        let Some(mut outputs) = evaluated.filter(|_| !operands.is_empty()) else {
            return derivation.clone();
        };
        let nonterminals = &grammar[rule].operands;
        if let Some(index) = (0..operands.len()).find(|&index| {
            nonterminals[index] == goal.nonterminal && goal.is_satisfied_by(&outputs[index])
        }) {
            return self.minimize_derivation(goal.nonterminal, &operands[index], &goal.care_set);
        }
        let conditional = Conditional::from_rule(&grammar, rule);
        for index in 0..operands.len() {
            let care_set = conditional
                .as_ref()
                .and_then(|conditional| self.compute_care_set(conditional, index, &outputs, goal));
            let care_set = care_set.unwrap_or_else(|| goal.care_set.clone());
            let quota_per_node = self.budget.remaining_work()
                / operands[index..].iter().map(|operand| u64::from(operand.size())).sum::<u64>();
            let SolutionMinimizer { bank, deducer, budget } = self;
            let minimized = budget.run_with_limit(
                quota_per_node * u64::from(operands[index].size()),
                |budget| {
                    SolutionMinimizer { bank, deducer: *deducer, budget }.minimize_derivation(
                        nonterminals[index],
                        &operands[index],
                        &care_set,
                    )
                },
            );
            if let Some(new_outputs) = self
                .bank
                .evaluate_derivation(&minimized)
                .filter(|_| minimized.weight() < operands[index].weight())
            {
                (operands[index], outputs[index]) = (minimized, new_outputs);
            }
        }
        grammar.apply_rule(rule, operands)
    }

    /// The rows on which operand `index` of `conditional` affects the result.
    fn compute_care_set(
        &mut self,
        conditional: &Conditional,
        index: usize,
        outputs: &[Vec<Lane>],
        goal: &Goal,
    ) -> Option<ExampleSet> {
        let [then, otherwise] = conditional.arms;
        let row_count = self.bank.row_count();
        if !conditional.arms.contains(&index) {
            return Some(
                ExampleSet::from_fn(row_count, |row| outputs[then][row] != outputs[otherwise][row])
                    .intersection(&goal.care_set),
            );
        }
        // With these two constants as its arms, the conditional's output identifies the arm that
        // each row selects.
        let (marked, unmarked) = (vec![TRUE; row_count], vec![FALSE; row_count]);
        let mut probe: SmallVec<&[Lane], 3> = outputs.iter().map(Vec::as_slice).collect();
        (probe[then], probe[otherwise]) =
            if index == then { (&marked, &unmarked) } else { (&unmarked, &marked) };
        let taken = self.bank.apply_rule(conditional.rule, &probe)?;
        Some(ExampleSet::from_fn(row_count, |row| taken[row] != FALSE).intersection(&goal.care_set))
    }
}
