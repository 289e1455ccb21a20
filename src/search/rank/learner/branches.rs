//! Splits the examples by a simple test on an input, and learns a program for each side.

use itertools::{Itertools, iproduct};

use super::{Language, LearnedProgram};
use crate::guide::instantiate;
use crate::problem::{Example, Term};
use crate::runtime::WorkBudget;
use crate::search::rank::cost::{
    CONDITIONAL_COST, Cost, OPERATOR_COST, UNSUPPORTED_ARM_COST, compute_needle_cost,
    compute_number_cost,
};
use crate::theory::Value;

/// The maximum nesting of conditionals.
pub(super) const MAX_DEPTH: u32 = 2;
/// The lowest cost of a conditional that is worth searching for.
const MIN_CONDITIONAL_COST: Cost = 24;
/// A length is tested only if the inputs have at most this many.
const MAX_DISTINCT_LENGTHS: usize = 3;

impl Language {
    /// Finds the cheapest program with conditionals nested at most `depth` deep.
    pub(super) fn learn_conditional(
        &self,
        examples: &[&Example],
        max_cost: Cost,
        depth: u32,
        budget: &mut WorkBudget,
    ) -> Option<LearnedProgram> {
        let mut best = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
            self.learn_concatenation(examples, max_cost, budget)
        });
        let get_bound =
            |best: &Option<LearnedProgram>| best.as_ref().map_or(max_cost, |best| best.cost - 1);
        if depth == 0 || examples.len() < 2 || get_bound(&best) < MIN_CONDITIONAL_COST {
            return best;
        }
        let partitions = self.list_partitions(examples, budget);
        for (arm_depth, (condition, cost, sides)) in iproduct!(0..depth, &partitions) {
            if budget.is_exhausted() || arm_depth > 0 && best.is_some() {
                break;
            }
            // Only the side with more examples is split again.
            let larger = usize::from(sides[1].len() >= sides[0].len());
            let mut learn_split = || {
                let bound = get_bound(&best).checked_sub(*cost)?;
                let first = self.learn_conditional(&sides[larger], bound, arm_depth, budget)?;
                let second =
                    self.learn_conditional(&sides[1 - larger], bound - first.cost, 0, budget)?;
                let arms = if larger == 0 { [&first, &second] } else { [&second, &first] };
                let body = instantiate("(ite a b c)", &[condition, &arms[0].body, &arms[1].body]);
                Some(LearnedProgram { body, cost: cost + first.cost + second.cost })
            };
            best = learn_split().or(best);
        }
        best
    }

    /// Lists the cheapest condition for each partition of `examples`, with its cost and the examples
    /// on which it is true and false.
    fn list_partitions<'e>(
        &self,
        examples: &[&'e Example],
        budget: &mut WorkBudget,
    ) -> Vec<(Term, Cost, [Vec<&'e Example>; 2])> {
        let mut conditions = Vec::new();
        for source in &self.sources {
            for needle in &self.needles {
                let (literal, cost) =
                    (Term::literal(Value::Text(needle.clone())), compute_needle_cost(needle));
                let templates = [
                    ("(str.contains a b)", 0),
                    ("(str.prefixof b a)", 1),
                    ("(str.suffixof b a)", 1),
                    ("(str.contains (str.replace a b \"\") b)", 3),
                ];
                conditions.extend(templates.map(|(template, extra)| {
                    (instantiate(template, &[source, &literal]), cost + extra)
                }));
            }
            conditions.push((instantiate("(= (str.to_int a) -1)", &[source]), 2));
            conditions.push((instantiate("(= (str.len a) 0)", &[source]), 0));
            let values = examples.iter().filter_map(|example| source.evaluate(&example.inputs));
            let lengths = values
                .filter_map(|value| Some(value.as_text()?.len() as i64))
                .unique()
                .collect_vec();
            for &len in lengths.iter().filter(|_| lengths.len() <= MAX_DISTINCT_LENGTHS) {
                let condition = instantiate("(= (str.len a) b)", &[source, &Term::literal(len)]);
                conditions.push((condition, compute_number_cost(len)));
            }
        }
        budget.charge_work(conditions.len() * (1_000 + 150 * examples.len()));
        conditions.sort_by_key(|(_, cost)| *cost);
        let evaluated = conditions.into_iter().map(|(condition, cost)| {
            let truths = examples
                .iter()
                .map(|example| condition.evaluate(&example.inputs) == Some(true.into()));
            (truths.collect_vec(), condition, cost)
        });
        let distinct = evaluated
            .filter(|(truths, ..)| !truths.iter().all_equal())
            .unique_by(|(truths, ..)| truths.iter().map(|&truth| truth == truths[0]).collect_vec());
        let partitions = distinct.map(|(truths, condition, cost)| {
            let select =
                |side| examples.iter().zip(&truths).filter(move |(_, truth)| **truth == side);
            let sides =
                [true, false].map(|side| select(side).map(|(example, _)| *example).collect_vec());
            let support_cost: Cost =
                sides.iter().map(|side| UNSUPPORTED_ARM_COST / side.len() as Cost).sum();
            (condition, CONDITIONAL_COST + OPERATOR_COST + cost + support_cost, sides)
        });
        partitions.collect()
    }
}
