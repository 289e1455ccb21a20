//! Enumerates as usual, but also adds the proposals to the bank and searches for one subterm
//! replacement that makes a proposal correct.
//!
//! To replace a subterm, probe values are substituted for it to infer the output that each row
//! requires; the deducer is then queried for a term with those outputs. If that fails, banked terms
//! are substituted.

use std::cmp::Reverse;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::guide::{GuidanceModel, RepairedProposal};
use crate::problem::{Derivation, NonterminalId, RuleId, ensure_stack};
use crate::runtime::{Work, WorkBudget};
use crate::search::bank::{Bank, EnumerationStatus};
use crate::search::deduce::Deducer;
use crate::search::{Enumerator, ExampleSet, Goal};
use crate::theory::Sort;
use crate::theory::batch_eval::{FALSE, Lane, TRUE};

/// Only the most frequent proposals are repaired, up to this count and size.
const MAX_CANDIDATES: usize = 200;
const MAX_CANDIDATE_SIZE: u32 = 200;
/// The maximum number of probe values substituted at one site to infer its required outputs.
const MAX_PROBES: usize = 130;
/// The quota per site in the first pass over all sites. It is multiplied by 4 in each pass.
const INITIAL_SITE_QUOTA: Work = 60_000;
const MAX_SITE_QUOTA: Work = 256 * INITIAL_SITE_QUOTA;

/// A proposal whose holes are filled with provisional terms.
struct RepairCandidate {
    derivation: Derivation,
    /// The path of operand indices from the root to each site, and whether the site was a hole.
    sites: Vec<(OperandPath, bool)>,
}

type OperandPath = SmallVec<usize, 6>;

/// An [`Enumerator`] for a bank of the guidance model's extended grammar.
pub struct LocalRepair {
    guide: Arc<GuidanceModel>,
    /// Sorted by decreasing number of satisfied rows.
    candidates: Option<Vec<RepairCandidate>>,
    /// The remaining sites of this pass, as a stack.
    pending_sites: Vec<(usize, OperandPath)>,
    site_quota: Work,
}

impl LocalRepair {
    /// The enumerator for the proposals of `guide`.
    pub fn new(guide: Arc<GuidanceModel>) -> LocalRepair {
        LocalRepair {
            guide,
            candidates: None,
            pending_sites: Vec::new(),
            site_quota: INITIAL_SITE_QUOTA / 4,
        }
    }

    fn build_candidates(
        &self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) -> Vec<RepairCandidate> {
        let GuidanceModel { base_grammar: base, sketches, .. } = &*self.guide;
        let smallest = base.find_smallest_derivations();
        let mut literals = foldhash::HashMap::default();
        let build_candidate = |RepairedProposal { sketch, holes: gaps, .. }: &RepairedProposal| {
            let mut holes = gaps.iter();
            let derivation = sketches.build_derivation(base, *sketch, &mut |nonterminal| {
                // A constant that the grammar lacks can often be built from those that it has.
                let literal = holes
                    .next()?
                    .as_literal()
                    .filter(|value| value.sort() == base[nonterminal].sort);
                let built = literal.and_then(|value| {
                    let literal_goal = Goal::exact(
                        nonterminal,
                        vec![bank.interner_mut().encode(value.sort(), value); bank.row_count()],
                    );
                    let solve = || {
                        run_with_full_quota(budget, INITIAL_SITE_QUOTA, |budget| {
                            deducer.solve_goal(bank, &literal_goal, u32::MAX, budget)
                        })
                    };
                    literals.entry(literal_goal.clone()).or_insert_with(solve).clone()
                });
                built.or_else(|| smallest[nonterminal.0].clone())
            })?;
            let term = bank.add_derivation(goal.nonterminal, &derivation, budget);
            let satisfied_count = term.map_or(0, |term| {
                goal.find_satisfied_rows(bank.term_table(goal.nonterminal).outputs(term)).count()
            });
            let (mut sites, mut pending) = (Vec::new(), vec![(OperandPath::new(), *sketch)]);
            while let Some((path, subsketch)) = pending.pop() {
                let children = sketches[subsketch].operands().iter().enumerate();
                pending.extend(children.map(|(operand_index, &operand)| {
                    (path.iter().copied().chain([operand_index]).collect(), operand)
                }));
                sites.extend(
                    (!path.is_empty()).then(|| (path, sketches[subsketch].rule().is_none())),
                );
            }
            Some((satisfied_count, RepairCandidate { derivation, sites }))
        };
        let eligible = self
            .guide
            .iter_usable_proposals()
            .filter(|proposal| sketches.get_size(proposal.sketch) <= MAX_CANDIDATE_SIZE);
        let mut candidates: Vec<(usize, RepairCandidate)> =
            eligible.take(MAX_CANDIDATES).filter_map(build_candidate).collect();
        candidates.sort_by_key(|(satisfied_count, candidate)| {
            let size_signal = self.guide.get_size_signal(candidate.derivation.size());
            Reverse((*satisfied_count, (4.0 * size_signal) as u32))
        });
        candidates.into_iter().map(|(_, candidate)| candidate).collect()
    }

    fn repair_candidates(
        &mut self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) {
        let candidates = self
            .candidates
            .take()
            .unwrap_or_else(|| self.build_candidates(bank, deducer, goal, budget));
        while !budget.is_exhausted() && bank.lookup_goal(goal).is_none() {
            if self.pending_sites.is_empty() && self.site_quota < MAX_SITE_QUOTA {
                self.site_quota *= 4;
                for select_holes in [false, true] {
                    for (index, candidate) in candidates.iter().enumerate().rev() {
                        let sites =
                            candidate.sites.iter().filter(|(_, is_hole)| *is_hole == select_holes);
                        self.pending_sites.extend(sites.map(|(path, _)| (index, path.clone())));
                    }
                }
            }
            let Some((index, path)) = self.pending_sites.pop() else { break };
            let root = &candidates[index].derivation;
            let replacement = run_with_full_quota(budget, self.site_quota, |budget| {
                HoleContext::new(bank, goal, root, &path, budget)?
                    .find_replacement(bank, deducer, budget)
            });
            if let Some(replacement) = replacement {
                bank.add_derivation(
                    goal.nonterminal,
                    &replace_subterm(bank, root, &path, replacement),
                    budget,
                );
            }
        }
        self.candidates = Some(candidates);
    }
}

impl Enumerator for LocalRepair {
    fn enumerate_terms(
        &mut self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        goal: &Goal,
        budget: &mut WorkBudget,
    ) -> EnumerationStatus {
        let status = budget
            .run_with_limit(budget.remaining_work() / 2, |budget| bank.enumerate_terms(budget));
        // The first term with given outputs represents its equivalence class, so small terms are
        // inserted before the proposals.
        if bank.completed_cost() >= 2 || status != EnumerationStatus::Paused {
            self.repair_candidates(bank, deducer, goal, budget);
        }
        status
    }
}

/// Runs `job` with the full `quota`, regardless of the work remaining in `budget`, and charges the
/// work to `budget`.
fn run_with_full_quota<T>(
    budget: &mut WorkBudget,
    quota: Work,
    job: impl FnOnce(&mut WorkBudget) -> T,
) -> T {
    let mut job_budget = WorkBudget::new(budget.context());
    let result = job_budget.run_with_limit(quota, job);
    budget.charge_work(job_budget.work_done() as usize);
    result
}

fn replace_subterm(
    bank: &Bank,
    root: &Derivation,
    path: &[usize],
    replacement: Derivation,
) -> Derivation {
    let Some((&operand_index, rest)) = path.split_first() else { return replacement };
    let mut operands = root.operands().to_vec();
    operands[operand_index] =
        ensure_stack(|| replace_subterm(bank, &operands[operand_index], rest, replacement));
    bank.grammar().apply_rule(root.rule(), operands)
}

/// A term with a hole at one site, and its other subterms evaluated.
struct HoleContext<'a> {
    goal: &'a Goal,
    nonterminal: NonterminalId,
    /// From the root down: a rule, the index of the operand that contains the hole, and the outputs
    /// of the other operands.
    steps: Vec<(RuleId, usize, Vec<Vec<Lane>>)>,
}

impl<'a> HoleContext<'a> {
    fn new(
        bank: &mut Bank,
        goal: &'a Goal,
        root: &Derivation,
        path: &[usize],
        budget: &mut WorkBudget,
    ) -> Option<HoleContext<'a>> {
        budget.charge_work(root.size() as usize * (60 + 15 * bank.row_count()));
        let (mut hole_context, mut node) =
            (HoleContext { goal, nonterminal: goal.nonterminal, steps: Vec::new() }, root);
        for &operand_index in path {
            let evaluate_sibling = |(other, operand)| {
                if other == operand_index {
                    Some(Vec::new())
                } else {
                    bank.evaluate_derivation(operand)
                }
            };
            hole_context.steps.push((
                node.rule(),
                operand_index,
                node.operands().iter().enumerate().map(evaluate_sibling).collect::<Option<_>>()?,
            ));
            (hole_context.nonterminal, node) = (
                bank.grammar()[node.rule()].operands[operand_index],
                &node.operands()[operand_index],
            );
        }
        Some(hole_context)
    }

    /// The rows on which the whole term satisfies the goal with `outputs` substituted for the hole.
    fn find_satisfied_rows(
        &self,
        bank: &mut Bank,
        outputs: Vec<Lane>,
        budget: &mut WorkBudget,
    ) -> ExampleSet {
        budget.charge_work(self.steps.len() * (80 + 25 * bank.row_count()));
        let root_outputs = self.steps.iter().rev().try_fold(
            outputs,
            |outputs, (rule, operand_index, sibling_outputs)| {
                let mut operands: SmallVec<&[Lane], 3> =
                    sibling_outputs.iter().map(Vec::as_slice).collect();
                operands[*operand_index] = &outputs;
                bank.apply_rule(*rule, &operands)
            },
        );
        root_outputs.map_or_else(
            || ExampleSet::empty(bank.row_count()),
            |root_outputs| self.goal.find_satisfied_rows(&root_outputs),
        )
    }

    /// The probe values for the hole, and whether they cover every distinguishable case.
    fn generate_probes(&self, bank: &mut Bank) -> (Vec<Vec<Lane>>, bool) {
        let (row_count, expected) = (bank.row_count(), &self.goal.expected);
        let sort_of = |nonterminal: NonterminalId| bank.grammar()[nonterminal].sort;
        let max_text_len = |outputs: &[Lane]| {
            outputs.iter().map(|&lane| bank.interner().get_text(lane).len()).max().unwrap_or(0)
        };
        match (sort_of(self.nonterminal), sort_of(self.goal.nonterminal)) {
            (Sort::Bool, _) => (vec![vec![TRUE; row_count], vec![FALSE; row_count]], true),
            (Sort::Int, Sort::String) => {
                let max_position = bank
                    .table()
                    .columns
                    .iter()
                    .map(|column| max_text_len(column))
                    .max()
                    .unwrap_or(0) as i64
                    + 1;
                let positions = (0..=max_position).chain(-4..0).take(MAX_PROBES);
                (
                    positions.map(|position| vec![position as Lane; row_count]).collect(),
                    max_position < MAX_PROBES as i64,
                )
            }
            (Sort::String, Sort::String) => {
                let trims = (0..max_text_len(expected))
                    .flat_map(|trim| [(trim, 0), (0, trim)])
                    .skip(1)
                    .take(MAX_PROBES);
                let mut trimmed = |lane: Lane, (front, back): (usize, usize)| {
                    let end = bank.interner().get_text(lane).len().saturating_sub(back);
                    bank.interner_mut().intern_substring(lane, front.min(end)..end)
                };
                (
                    trims
                        .map(|trim| expected.iter().map(|&lane| trimmed(lane, trim)).collect())
                        .collect(),
                    false,
                )
            }
            (hole_sort, root_sort) => {
                ((hole_sort == root_sort).then(|| expected.clone()).into_iter().collect(), false)
            }
        }
    }

    /// A term for the hole with which the whole term satisfies the goal.
    fn find_replacement(
        &self,
        bank: &mut Bank,
        deducer: &mut dyn Deducer,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let (probes, is_exhaustive) = self.generate_probes(bank);
        let mut subgoal = Goal {
            nonterminal: self.nonterminal,
            expected: self.goal.expected.clone(),
            care_set: ExampleSet::empty(bank.row_count()),
        };
        let mut unsatisfied_rows = self.goal.care_set.clone();
        for probe in probes {
            let satisfied = self.find_satisfied_rows(bank, probe.clone(), budget);
            satisfied
                .intersection(&unsatisfied_rows)
                .iter()
                .for_each(|row| subgoal.expected[row] = probe[row]);
            (unsatisfied_rows, subgoal.care_set) = (
                unsatisfied_rows.difference(&satisfied),
                subgoal.care_set.union(&self.goal.care_set.difference(&satisfied)),
            );
        }
        let satisfies_goal = |bank: &mut Bank, outputs: Vec<Lane>, budget: &mut WorkBudget| {
            self.find_satisfied_rows(bank, outputs, budget) == self.goal.care_set
        };
        if unsatisfied_rows.is_empty() {
            // A single probe cannot identify the rows on which the hole is a don't-care.
            subgoal.care_set = if subgoal.care_set.is_empty() {
                self.goal.care_set.clone()
            } else {
                subgoal.care_set
            };
            let found = run_with_full_quota(
                budget,
                budget.remaining_work().max(INITIAL_SITE_QUOTA),
                |budget| deducer.solve_goal(bank, &subgoal, u32::MAX, budget),
            );
            if let Some(found) = found.filter(|derivation| {
                bank.evaluate_derivation(derivation)
                    .is_some_and(|outputs| satisfies_goal(bank, outputs, budget))
            }) {
                return Some(found);
            }
        } else if is_exhaustive {
            return None;
        }
        let banked = (0..bank.term_table(self.nonterminal).len()).find_map(|id| {
            let outputs = bank.term_table(self.nonterminal).outputs(id).to_vec();
            if budget.is_exhausted() {
                Some(None)
            } else {
                satisfies_goal(bank, outputs, budget).then_some(Some(id))
            }
        });
        banked.flatten().map(|id| bank.build_derivation(self.nonterminal, id))
    }
}
