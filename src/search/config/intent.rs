//! Chooses the solution that is likeliest to be intended: a proposal that satisfies the examples,
//! or else the best ranked of the portfolio's solution, an edited proposal and a learned program.

use std::sync::{Arc, PoisonError};

use itertools::Itertools;

use super::guided::EXHAUSTION_REASON;
use super::{Guidance, Search, build_portfolio, select_main_config, solve_task};
use crate::guide::{
    EditSearch, Finding, Heuristic, LossFunction, Proposal, TypedProposal, check_proposals,
};
use crate::problem::Term;
use crate::runtime::{Context, Work, WorkBudget, tuning};
use crate::search::portfolio::PortfolioEntry;
use crate::search::rank::{self, Cost, LearnedProgram, Probes, compute_cost, is_well_supported};
use crate::search::repair::{ExampleLoss, SemanticRepairer};
use crate::search::{ImprovementBudget, Outcome, StepResult, Strategy, Task};
use crate::theory::Sort;
use crate::unrealizability::prove_infeasible;

/// The maximum number of correct proposals that vote, and that are reconstructed.
const MAX_VOTERS: usize = 32;
const MAX_RECONSTRUCTIONS: usize = 3;
/// The number of steps of the edit search that the portfolio's solution waits for.
const MIN_EDIT_STEPS: u32 = 8;
/// The description length of one edit.
const EDIT_COST: Cost = 4;
/// The quota of learning, per unit of the cost to be beaten.
const LEARNING_WORK_PER_COST: Work = 40_000;
/// Bins whose arithmetic needs more nodes than this are tabulated, if that is smaller.
const MAX_ARITHMETIC_SIZE: u32 = 200;
/// The maximum cost of a learned program.
const MAX_LEARNED_COST: Cost = 120;
/// The total work after which a well supported candidate is accepted, by its size.
const SUPPORTED_STOPPING_RULE: ImprovementBudget =
    ImprovementBudget { scale: 6_000, max_size: 60, discount: 0 };
/// The total work after which another candidate is accepted, by its cost.
const UNSUPPORTED_STOPPING_RULE: ImprovementBudget =
    ImprovementBudget { scale: 40_000, max_size: 200, discount: 0 };
/// A candidate counts as well supported if it is so apart from this cost.
const UNSUPPORTED_COST_ALLOWANCE: Cost = 24;
/// With more examples than this, a constant solution is not compared with enumerated ones.
const MAX_EXAMPLES_FOR_ENUMERATION: usize = 2;

/// What reports call a learned program. It has no redundancy for minimization to remove.
const LEARNED_ORIGIN: &str = "learned program";

/// Finds the body that the examples of `task` are likeliest to describe. Under a weight bound, or
/// with one of the paper's searches, it is [`solve_task`].
pub fn solve_ranked_task(task: Task, guidance: &Guidance, context: &Context) -> Outcome<Term> {
    let has_objective = task.function.max_weight.is_some() || task.function.grammar.has_weights();
    if guidance.search != Search::Auto || task.examples.is_empty() || has_objective {
        return solve_task(task, guidance, context);
    }
    if let Some(reason) = prove_infeasible(&task.function, &task.examples) {
        return Outcome::Infeasible(reason);
    }
    let (task, budget) = (Arc::new(task), &mut WorkBudget::new(context));
    let mut search = IntentSearch::new(&task, guidance);
    let outcome = match search.adopt_proposals(&guidance.proposals, budget) {
        Some(solution) => Outcome::Solved(solution),
        None => {
            let mut portfolio: Vec<PortfolioEntry<'_, Term>> = build_portfolio(&task, guidance);
            portfolio.push(
                PortfolioEntry::new(&mut search, 1)
                    .with_start_delay(tuning::INTENT_START_DELAY.get()),
            );
            match super::run_portfolio_with_prover(portfolio, &task, context) {
                Outcome::Solved(solution) => {
                    Outcome::Solved(search.improve_solution(solution, budget))
                }
                unsolved => unsolved,
            }
        }
    };
    if let Outcome::Solved(solution) = &outcome {
        search.record_outcome(solution, budget);
    }
    outcome
}

/// A program of the grammar that satisfies the examples.
#[derive(Clone)]
struct Candidate {
    body: Term,
    cost: Cost,
    /// The learned program that `body` reconstructs. Only such a candidate pays for its size.
    learned: Option<Term>,
    /// The name shown in statistics.
    origin: &'static str,
}

/// The search for solutions outside the grammar.
struct IntentSearch<'a> {
    task: &'a Task,
    guidance: &'a Guidance,
    awaits_proposals: bool,
    /// The proposals that satisfy the examples, the likeliest first.
    correct_proposals: Vec<Term>,
    reconstruction_quota: Work,
    edits: EditSearch,
    edit_step_count: u32,
    /// Whether some proposal is correct on an example, or close to it.
    has_near_miss: bool,
    has_learned: bool,
    best: Option<Candidate>,
    /// Other programs that satisfy the examples.
    alternatives: Vec<Term>,
}

impl<'a> IntentSearch<'a> {
    fn new(task: &'a Task, guidance: &'a Guidance) -> IntentSearch<'a> {
        IntentSearch {
            task,
            guidance,
            awaits_proposals: guidance.source.is_some(),
            correct_proposals: Vec::new(),
            reconstruction_quota: tuning::INTENT_RECONSTRUCTION_QUOTA.get(),
            edits: EditSearch::default(),
            edit_step_count: 0,
            has_near_miss: false,
            has_learned: false,
            best: None,
            alternatives: Vec::new(),
        }
    }

    /// Evaluates `proposals`, and returns the reconstruction of the best that satisfies the
    /// examples. The others are queued for editing.
    fn adopt_proposals(&mut self, proposals: &[Proposal], budget: &mut WorkBudget) -> Option<Term> {
        let Task { function, examples, .. } = self.task;
        (!proposals.is_empty() && self.guidance.settings.heuristic != Heuristic::None)
            .then_some(())?;
        let typed = check_proposals(function, &[], &Proposal::select_bodies(proposals, function));
        let sample = &examples[..examples.len().min(4)];
        let max_loss = ExampleLoss::MAX_PER_EXAMPLE * sample.len() as u32;
        let mut correct: Vec<&TypedProposal> = Vec::new();
        for proposal in typed.iter().filter(|proposal| proposal.is_complete) {
            let bodies = vec![proposal.body.clone()];
            let loss = ExampleLoss(sample).compute_loss(&bodies, u32::MAX, budget);
            if correct.len() == MAX_VOTERS || budget.is_exhausted() {
                break;
            } else if loss == 0 && ExampleLoss(examples).compute_loss(&bodies, 0, budget) == 0 {
                correct.push(proposal);
            } else if loss < max_loss {
                self.has_near_miss |= 8 * loss <= 5 * max_loss;
                self.edits
                    .add_program(bodies, (loss as usize * examples.len() / sample.len()) as u32);
            }
        }
        log::debug!(
            "proposals: {} type-check, {} satisfy the examples",
            typed.len(),
            correct.len()
        );
        (!correct.is_empty()).then_some(())?;
        let probes = Probes::new(examples, correct.iter().map(|proposal| &proposal.body));
        self.correct_proposals = probes
            .rank_by_consensus(&correct)
            .iter()
            .map(|proposal| proposal.body.clone())
            .collect();
        self.alternatives.extend(self.correct_proposals.iter().cloned());
        self.reconstruct_proposals(budget)
    }

    /// Reconstructs the first correct proposal that keeps its behaviour on most generated inputs.
    fn reconstruct_proposals(&mut self, budget: &mut WorkBudget) -> Option<Term> {
        let grammar = &self.task.function.grammar;
        let (first, rest) =
            self.correct_proposals.split_at(MAX_RECONSTRUCTIONS.min(self.correct_proposals.len()));
        let derivable = rest.iter().find(|body| grammar.derive_term(body).is_ok());
        for original in first.iter().chain(derivable).cloned().collect_vec() {
            if let Some((body, lost_cost)) = self.reconstruct_program(&original, "proposal", budget)
            {
                // A faithful reconstruction outranks every other solution.
                let cost = if lost_cost == 0 {
                    0
                } else {
                    compute_cost(&body, &self.task.examples) / 2 + lost_cost
                };
                self.offer_candidate(Candidate { body, cost, learned: None, origin: "proposals" });
                if cost == 0 {
                    break;
                }
            }
        }
        self.best.as_ref().filter(|best| best.cost == 0).map(|best| best.body.clone())
    }

    /// Returns `original` in the grammar, and the cost of the behaviour that was lost.
    fn reconstruct_program(
        &self,
        original: &Term,
        origin: &'static str,
        budget: &mut WorkBudget,
    ) -> Option<(Term, Cost)> {
        let repairer = SemanticRepairer { task: self.task, build_config: select_main_config };
        let reconstruction = budget.run_with_limit(self.reconstruction_quota, |budget| {
            repairer.reconstruct_program(original, budget)
        });
        let record = |finding| self.guidance.record_finding(&self.task.function, finding);
        record(Finding::Program { origin, body: original.clone() });
        let Some(reconstruction) = reconstruction else {
            log::debug!("{origin}: not reconstructed in the grammar");
            record(Finding::NotReconstructed);
            return None;
        };
        let (agreed, total) = reconstruction.agreement;
        let size = reconstruction.body.size();
        let body = match origin {
            LEARNED_ORIGIN => reconstruction.body,
            _ => repairer.minimize_program(reconstruction.body, original, budget),
        };
        log::debug!(
            "{origin}: reconstructed with size {size}, then {}; {agreed} of {total} generated inputs agree",
            body.size()
        );
        reconstruction.steps.into_iter().map(Finding::Rewrite).for_each(record);
        record(Finding::Reconstructed { size: body.size(), agreement: (agreed, total) });
        Some((body, if 4 * agreed >= 3 * total { 0 } else { 16 * (total - agreed) / total }))
    }

    fn offer_candidate(&mut self, candidate: Candidate) {
        self.alternatives.push(candidate.body.clone());
        if self.best.as_ref().is_none_or(|best| candidate.cost < best.cost) {
            self.best = Some(candidate);
        }
    }

    /// Runs one step of the edit search, and returns whether it found a candidate.
    fn edit_proposals(&mut self, budget: &mut WorkBudget) -> bool {
        let Task { function, examples, .. } = self.task;
        self.edit_step_count += 1;
        let edited = budget.run_with_limit(tuning::INTENT_EDIT_QUOTA.get(), |budget| {
            self.edits.find_repair(
                std::slice::from_ref(function),
                &mut ExampleLoss(examples),
                budget,
            )
        });
        let candidate = edited.and_then(|edited| {
            let (body, lost_cost) =
                self.reconstruct_program(&edited.bodies[0], "edited proposal", budget)?;
            // The proposal itself is evidence for all but the edits.
            let cost = compute_cost(&edited.bodies[0], examples) / 3
                + EDIT_COST * edited.edit_count
                + lost_cost;
            Some(Candidate { body, cost, learned: None, origin: "proposals" })
        });
        candidate.map(|candidate| self.offer_candidate(candidate)).is_some()
    }

    /// Learns a program of at most `max_cost`, unless one has been learned already.
    fn learn_program(&mut self, max_cost: Cost, budget: &mut WorkBudget) -> Option<LearnedProgram> {
        (!std::mem::replace(&mut self.has_learned, true)).then_some(())?;
        let max_cost = max_cost.min(MAX_LEARNED_COST);
        let quota = LEARNING_WORK_PER_COST * Work::from(max_cost) * Work::from(1 + max_cost / 30);
        let learned = budget
            .run_with_limit(quota, |budget| rank::learn_program(self.task, max_cost, budget))?;
        log::debug!("ranking: learned a program of cost {}", learned.cost);
        Some(learned)
    }

    fn offer_learned_program(&mut self, learned: &LearnedProgram, budget: &mut WorkBudget) {
        let general = self.reconstruct_program(&learned.body, LEARNED_ORIGIN, budget);
        let is_large = general.as_ref().is_none_or(|(body, _)| body.size() > MAX_ARITHMETIC_SIZE);
        let table = rank::tabulate_bins(&learned.body, &self.task.examples).filter(|_| is_large);
        let tabulated =
            table.and_then(|table| self.reconstruct_program(&table, LEARNED_ORIGIN, budget));
        if let Some((body, lost_cost)) =
            general.into_iter().chain(tabulated).min_by_key(|(body, _)| body.size())
        {
            self.offer_candidate(Candidate {
                body,
                cost: learned.cost + lost_cost,
                learned: Some(learned.body.clone()),
                origin: "ranking",
            });
        }
    }

    /// Returns the likeliest of `solution` and the candidates of this search.
    fn improve_solution(&mut self, solution: Term, budget: &mut WorkBudget) -> Term {
        let examples = &self.task.examples;
        let is_own = self.best.as_ref().is_some_and(|best| best.body == solution);
        let is_constant = solution.evaluate(&[]).is_some();
        let has_rivals =
            self.task.function.sort == Sort::String || is_constant || self.has_near_miss;
        if !has_rivals && !self.awaits_proposals && self.best.is_none() {
            return solution;
        }
        let cost = compute_cost(&solution, examples);
        log::debug!(
            "ranking: the portfolio's solution has size {} and cost {cost}",
            solution.size()
        );
        let is_settled = is_well_supported(cost, examples)
            && !(is_constant && examples.len() <= MAX_EXAMPLES_FOR_ENUMERATION);
        if is_own && !self.awaits_proposals
            || is_settled && self.best.as_ref().is_none_or(|best| best.origin != "proposals")
        {
            return solution;
        }
        self.alternatives.push(solution.clone());
        while self.has_near_miss
            && self.edit_step_count < MIN_EDIT_STEPS
            && !self.edit_proposals(budget)
        {}
        let probes = Probes::new(examples, []);
        let cost = cost + probes.compute_irregularity(&solution);
        // Generated inputs keep the words that all examples share, so they cannot refute a constant.
        let outputs = (!is_constant).then(|| probes.evaluate_program(&solution));
        let is_equivalent = |body: &Term| {
            outputs.as_ref().is_some_and(|outputs| *outputs == probes.evaluate_program(body))
        };
        if let Some(learned) = self.learn_program(cost, budget)
            && (!is_equivalent(&learned.body) || learned.body.size() < solution.size())
        {
            self.offer_learned_program(&learned, budget);
        }
        if self.best.is_none() && examples.len() <= MAX_EXAMPLES_FOR_ENUMERATION && is_constant {
            let enumerated = budget
                .run_with_limit(tuning::INTENT_ENUMERATION_QUOTA.get(), |budget| {
                    probes.enumerate_alternatives(self.task, budget)
                });
            for body in enumerated.into_iter().take(1) {
                self.offer_candidate(Candidate {
                    cost: compute_cost(&body, examples),
                    learned: None,
                    body,
                    origin: "ranking",
                });
            }
        }
        if let Some(source) =
            self.guidance.source.as_ref().filter(|_| self.awaits_proposals && !is_settled)
        {
            let received =
                std::iter::from_fn(|| (!budget.is_exhausted()).then(|| source.poll_proposals()));
            let received = { received }.find_map(|proposals| proposals).unwrap_or_default();
            if let Some(proposed) = self.adopt_proposals(&received, budget) {
                return proposed;
            }
        }
        let is_better = |best: &&Candidate| {
            let growth_cost = best
                .learned
                .as_ref()
                .map(|learned| rank::compute_growth_cost(learned, best.body.size(), &solution));
            let best_cost =
                best.cost + probes.compute_irregularity(&best.body) + growth_cost.unwrap_or(0);
            log::debug!("ranking: cost {best_cost} from {} against {cost}", best.origin);
            if is_equivalent(&best.body) && best.cost > 0 {
                best.body.size() < solution.size()
            } else {
                best_cost < cost
            }
        };
        self.best.as_ref().filter(is_better).map_or(solution.clone(), |best| best.body.clone())
    }

    /// Updates the statistics for `solution` and, if findings are recorded, finds an input on which
    /// another solution differs.
    fn record_outcome(&mut self, solution: &Term, budget: &mut WorkBudget) {
        let stats = budget.context().stats.clone();
        stats.work.fetch_add(budget.work_done(), std::sync::atomic::Ordering::Relaxed);
        if let Some(best) = self.best.as_ref().filter(|best| best.body == *solution) {
            *stats.strategy.lock().unwrap_or_else(PoisonError::into_inner) = best.origin;
        }
        if self.guidance.findings.is_none() {
            return;
        }
        let probes = Probes::new(&self.task.examples, []);
        let learned = self.learn_program(MAX_LEARNED_COST, budget);
        self.alternatives.extend(learned.map(|learned| learned.body));
        let enumerate = |budget: &mut WorkBudget| probes.enumerate_alternatives(self.task, budget);
        self.alternatives
            .extend(budget.run_with_limit(100 * tuning::INTENT_ENUMERATION_QUOTA.get(), enumerate));
        let finding = match probes.find_disagreement(solution, &self.alternatives) {
            Some((alternative, input)) => Finding::Disagreement {
                input: input.to_vec(),
                outputs: [solution, alternative].map(|body| body.evaluate(input)),
                alternative: alternative.clone(),
            },
            None => Finding::NoDisagreement,
        };
        self.guidance.record_finding(&self.task.function, finding);
    }
}

impl Strategy<Term> for &mut IntentSearch<'_> {
    fn name(&self) -> &'static str {
        self.best.as_ref().map_or("ranking", |best| best.origin)
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let source = self.guidance.source.as_ref().filter(|_| self.awaits_proposals);
        if let Some(learned) = self.learn_program(MAX_LEARNED_COST, budget) {
            self.offer_learned_program(&learned, budget);
        } else if let Some(received) = source.and_then(|source| source.poll_lazily(budget)) {
            self.awaits_proposals = false;
            self.adopt_proposals(&received, budget);
        } else if !self.edits.is_exhausted() && self.edit_step_count % 64 != 63 {
            self.edit_proposals(budget);
        } else if !self.correct_proposals.is_empty()
            && self.reconstruction_quota < tuning::INTENT_MAX_RECONSTRUCTION_QUOTA.get()
        {
            self.reconstruction_quota *= 8;
            self.reconstruct_proposals(budget);
        } else if !self.edits.is_exhausted() {
            self.edit_proposals(budget);
        } else if !self.awaits_proposals && self.best.is_none() {
            return StepResult::Exhausted(EXHAUSTION_REASON.into());
        } else {
            // The candidate waits for the engines, which may find a better one.
            std::thread::sleep(std::time::Duration::from_micros(200));
            budget.charge_work(tuning::INTENT_EDIT_QUOTA.get() as usize);
        }
        let total_work = budget.context().stats.work.load(std::sync::atomic::Ordering::Relaxed);
        let is_accepted = |best: &&Candidate| {
            let unsupported_cost = best.cost.saturating_sub(UNSUPPORTED_COST_ALLOWANCE);
            let required_work = match is_well_supported(unsupported_cost, &self.task.examples) {
                _ if best.cost == 0 => 0,
                true => SUPPORTED_STOPPING_RULE.compute_work(best.body.size()),
                false => UNSUPPORTED_STOPPING_RULE.compute_work(best.cost),
            };
            total_work >= required_work
        };
        self.best
            .as_ref()
            .filter(is_accepted)
            .map_or(StepResult::Pending, |best| StepResult::Found(best.body.clone()))
    }

    fn best_solution(&self) -> Option<Term> {
        self.best.as_ref().map(|best| best.body.clone())
    }
}
