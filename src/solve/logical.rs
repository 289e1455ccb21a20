//! Strategy selection and scheduling for logical constraints that are not input-output examples.
//!
//! Start delays are in work per unit of weight. Strategies that tend to find larger solutions share
//! a [`StrategyGroup`] with the main search, so that their delays hold on any number of threads.

use std::sync::Arc;
use std::time::Duration;

use super::Options;
use crate::cegis::conflicts::ConflictDetector;
use crate::cegis::constants::{SymbolicConstantSolver, needs_symbolic_constants};
use crate::cegis::decomposition::{self, Component};
use crate::cegis::driver::{CegisLoop, Learner};
use crate::cegis::examples::{EngineSelection, ExampleLearner};
use crate::cegis::functional_spec::{ExampleStore, OutputConstraint, extract_output_constraints};
use crate::cegis::group::StrategyGroup;
use crate::cegis::hints;
use crate::cegis::instantiation::InstantiationLearner;
use crate::cegis::proposals::ProposalLearner;
use crate::cegis::reference::ReferenceLearner;
use crate::cegis::relations::RelationalEnumerator;
use crate::cegis::sketch::Sketch;
use crate::cegis::spec::Spec;
use crate::cegis::tables::TableSearch;
use crate::invariant;
use crate::problem::{Function, Term};
use crate::runtime::{Context, Work, tuning};
use crate::search::Outcome;
use crate::search::bank::CostModel;
use crate::search::config::{Guidance, ProofInputs, attach_prover, build_guided_cost_model};
use crate::search::portfolio::{PortfolioEntry, run_portfolio};
use crate::smt;
use crate::verify::{Point, Verifier};

/// The time that z3 gets for a candidate of the example-based search before other strategies run.
const VERIFICATION_GRACE_PERIOD: Duration = Duration::from_millis(50);

type Entry<'a> = PortfolioEntry<'a, Vec<Term>>;

/// Synthesizes function bodies that satisfy the constraints of the problem of `verifier`.
pub(super) fn solve_constraints(
    verifier: &Verifier<'_>,
    options: &Options,
    context: &Context,
) -> Outcome {
    verifier.prestart_z3();
    let Some(spec) = Spec::new(verifier, context) else {
        return Outcome::Failed(
            "the constraints are too large once their macros are expanded".into(),
        );
    };
    let inner_context = Context { stop: spec.stop.clone(), ..context.clone() };
    let output_constraints = extract_output_constraints(&spec);
    // The example-based search already solves each function separately, and proposals are tested
    // for all functions at once.
    let is_separable = output_constraints.is_none() && options.guidance.proposals.is_empty();
    let outcome = match is_separable.then(|| decomposition::split_components(&spec)).flatten() {
        Some(components) => solve_components(&components, options, &inner_context),
        None => solve_spec(&spec, output_constraints, &options.guidance, &inner_context),
    };
    match outcome {
        Outcome::Failed(_) if spec.stop.is_raised() && !context.stop.is_raised() => {
            Outcome::Failed(smt::Z3_MISSING_MESSAGE.into())
        }
        outcome => outcome,
    }
}

fn solve_components(components: &[Component], options: &Options, context: &Context) -> Outcome {
    log::debug!("solving {} independent groups of functions", components.len());
    let mut bodies: Vec<(usize, Term)> = Vec::new();
    for Component { function_indices, problem } in components {
        match solve_constraints(&Verifier::new(problem, context), options, context) {
            Outcome::Solved(solution) => {
                bodies.extend(function_indices.iter().copied().zip(solution))
            }
            unsolved => return unsolved,
        }
    }
    bodies.sort_by_key(|(index, _)| *index);
    Outcome::Solved(bodies.into_iter().map(|(_, body)| body).collect())
}

/// Runs the strategies for `spec`, and for its reductions to fewer functions.
fn solve_spec(
    spec: &Spec<'_>,
    output_constraints: Option<Vec<OutputConstraint>>,
    guidance: &Guidance,
    context: &Context,
) -> Outcome {
    // A correct proposal is preferred to whichever solution the portfolio would find first.
    if let Some(learner) = ProposalLearner::new(spec, guidance) {
        let first_pass = CegisLoop::new(spec, learner.into_first_pass())
            .with_work_limit(tuning::SOLVE_LOGICAL_PROPOSAL_TEST_BUDGET.get());
        if let solved @ Outcome::Solved(_) =
            run_portfolio(vec![PortfolioEntry::new(first_pass, 1)], context)
        {
            return solved;
        }
    }
    let mut reductions = Vec::new();
    if output_constraints.is_none() && spec.functions.len() > 1 {
        reductions.extend(decomposition::eliminate_functions(spec));
        reductions.extend(decomposition::guess_inner_functions(reductions.first().unwrap_or(spec)));
    }
    let reduced_constraints: Vec<_> = reductions.iter().map(extract_output_constraints).collect();
    let (build_formula, list_points) =
        (|| spec.verifier.formula().cloned(), || list_proof_points(spec));
    let mut entries = Vec::new();
    if let Some(learner) = ProposalLearner::new(spec, guidance) {
        entries.push(create_entry(spec, learner, 16));
    }
    for (reduction, constraints) in reductions.iter().zip(&reduced_constraints) {
        entries.push(create_group(build_portfolio(reduction, constraints.as_deref(), guidance), 4));
    }
    let delay = if reductions.is_empty() { 0 } else { tuning::SOLVE_LOGICAL_UNREDUCED_DELAY.get() };
    let unreduced = build_portfolio(spec, output_constraints.as_deref(), guidance);
    entries.extend(unreduced.into_iter().map(|entry| {
        let own_delay = entry.virtual_time();
        entry.with_start_delay(own_delay + delay)
    }));
    let inputs = ProofInputs {
        functions: spec.functions,
        build_formula: &build_formula,
        list_points: &list_points,
    };
    run_portfolio(attach_prover(entries, inputs), context)
}

/// The points from which to prove infeasibility: the newest counterexamples, then random points.
fn list_proof_points(spec: &Spec<'_>) -> Vec<Point> {
    let mut points: Vec<Point> = spec
        .lock_counterexamples()
        .iter()
        .rev()
        .take(tuning::SOLVE_LOGICAL_PROOF_POINT_COUNT.get())
        .cloned()
        .collect();
    let random_points = spec.verifier.lock_points();
    points.extend(
        (0..random_points.len().min(tuning::SOLVE_LOGICAL_PROOF_POINT_COUNT.get()))
            .map(|row| random_points.get_point(row)),
    );
    points
}

fn build_portfolio<'a>(
    spec: &'a Spec<'a>,
    output_constraints: Option<&'a [OutputConstraint]>,
    guidance: &'a Guidance,
) -> Vec<Entry<'a>> {
    match output_constraints {
        Some(constraints) => build_functional_portfolio(spec, constraints, guidance),
        None => build_relational_portfolio(spec, guidance),
    }
}

/// Returns the functions of `spec`, with rules for the subterms that the constraints share unless
/// that would distort a weight bound.
fn build_hinted_functions(spec: &Spec<'_>) -> Vec<Function> {
    match spec.is_bounded() {
        true => spec.functions.to_vec(),
        false => {
            (0..spec.functions.len()).map(|index| hints::with_subterm_rules(spec, index)).collect()
        }
    }
}

fn build_functional_portfolio<'a>(
    spec: &'a Spec<'a>,
    constraints: &'a [OutputConstraint],
    guidance: &'a Guidance,
) -> Vec<Entry<'a>> {
    let create_search = |sketches: Vec<Sketch>, engines: EngineSelection| {
        let learner =
            ExampleLearner::new(spec, ExampleStore::new(spec, constraints), sketches, guidance);
        CegisLoop::new(spec, learner.with_engines(engines))
            .with_grace_period(VERIFICATION_GRACE_PERIOD)
    };
    let functions = build_hinted_functions(spec);
    let sketches: Vec<Sketch> = functions.iter().cloned().map(Sketch::new).collect();
    let wrapped: Option<Vec<Sketch>> = functions.iter().map(Sketch::from_wrapper).collect();
    let main_sketches = wrapped.as_ref().unwrap_or(&sketches);
    let relaxed: Option<Vec<Sketch>> =
        main_sketches.iter().map(Sketch::add_bitwise_operators).collect();

    let mut primary = Vec::new();
    let mut secondary = Vec::new();
    if spec.is_bounded() || wrapped.is_some() {
        let complete = create_search(sketches.clone(), EngineSelection::All).into_exhaustive();
        primary.push(PortfolioEntry::new(complete, if spec.is_bounded() { 4 } else { 1 }));
    }
    if !spec.is_bounded() {
        let create_entry =
            |engines| PortfolioEntry::new(create_search(main_sketches.clone(), engines), 4);
        primary.insert(0, create_entry(EngineSelection::Primary));
        secondary.push(create_entry(EngineSelection::Secondary));
    }
    secondary.extend(relaxed.map(|sketches| {
        PortfolioEntry::new(create_search(sketches, EngineSelection::All).with_emulation(), 4)
            .with_start_delay(tuning::SOLVE_LOGICAL_EMULATION_DELAY.get() / 2)
    }));
    // A case split over examples would only list them.
    let is_ground = !spec.clauses.iter().any(Term::contains_variable);
    let has_grammar = spec.functions.iter().any(|function| function.restricted);
    let instantiation_delay = tuning::SOLVE_LOGICAL_FUNCTIONAL_INSTANTIATION_DELAY.get()
        / if has_grammar { 1 } else { 4 };
    if !is_ground {
        primary.extend(create_instantiation_entry(spec, instantiation_delay));
        primary.extend(create_emulation_entries(spec, tuning::SOLVE_LOGICAL_EMULATION_DELAY.get()));
    }
    let delay = match needs_symbolic_constants(spec.verifier.problem()) {
        true => tuning::SOLVE_LOGICAL_NEEDED_CONSTANT_DELAY.get(),
        false => tuning::SOLVE_LOGICAL_FUNCTIONAL_CONSTANT_DELAY.get(),
    };
    primary.extend(create_constant_entry(spec, delay));
    let secondary = (!secondary.is_empty()).then(|| {
        create_group(secondary, 4)
            .with_start_delay(tuning::SOLVE_LOGICAL_SECONDARY_ENGINE_DELAY.get())
    });
    [create_group(primary, 4)].into_iter().chain(secondary).collect()
}

fn build_relational_portfolio<'a>(spec: &'a Spec<'a>, guidance: &'a Guidance) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    if !guidance.proposals.is_empty() {
        let build_cost_model = |function| {
            let model = guidance.build_model(function);
            build_guided_cost_model(
                &CostModel::by_size(model.base_grammar.clone()),
                &Arc::new(model),
            )
        };
        let cost_models = spec.functions.iter().map(build_cost_model).collect();
        entries.push(create_entry(spec, RelationalEnumerator::new(spec, cost_models), 3));
    }
    if spec.is_bounded() {
        let search = CegisLoop::new(spec, RelationalEnumerator::by_weight(spec));
        entries.push(PortfolioEntry::new(search.into_exhaustive(), 4));
    }
    let grammars = build_hinted_functions(spec).into_iter().map(|function| function.grammar);
    let enumerator = RelationalEnumerator::new(spec, grammars.map(CostModel::by_size).collect());
    let enumeration = create_entry(spec, enumerator, 4);
    let invariants = invariant::create_strategies(spec, guidance);
    entries.extend(invariants.entries);
    if invariants.is_horn {
        entries.push(enumeration.with_start_delay(invariants.enumeration_delay));
    } else {
        let mut primary = vec![enumeration];
        primary.extend(create_instantiation_entry(
            spec,
            tuning::SOLVE_LOGICAL_RELATIONAL_INSTANTIATION_DELAY.get(),
        ));
        primary.extend(TableSearch::new(spec).map(|tables| {
            let sketches = spec.functions.iter().cloned().map(Sketch::new).collect();
            create_entry(spec, ExampleLearner::new(spec, tables, sketches, guidance), 16)
                .with_start_delay(tuning::SOLVE_LOGICAL_TABLE_DELAY.get())
        }));
        primary.extend(RelationalEnumerator::with_sign_tests(spec).map(|learner| {
            create_emulating_entry(spec, learner, tuning::SOLVE_LOGICAL_SIGN_TEST_DELAY.get())
        }));
        primary.extend(create_emulation_entries(
            spec,
            3 * tuning::SOLVE_LOGICAL_SIGN_TEST_DELAY.get(),
        ));
        entries.push(create_group(primary, 4).with_start_delay(invariants.enumeration_delay));
        entries.extend(
            RelationalEnumerator::with_shared_body(spec)
                .map(|learner| create_entry(spec, learner, 2).with_start_delay(1_000_000)),
        );
        let at_origin = CegisLoop::new(spec, RelationalEnumerator::from_origin(spec));
        entries.push(
            PortfolioEntry::new(at_origin.with_work_limit(2_000_000), 1)
                .with_start_delay(5_000_000),
        );
        entries.push(
            PortfolioEntry::new(ConflictDetector::new(spec), 1)
                .with_start_delay(tuning::SOLVE_LOGICAL_CONFLICT_DELAY.get()),
        );
    }
    entries.extend(create_constant_entry(spec, tuning::SOLVE_LOGICAL_CONSTANT_DELAY.get()));
    entries
}

fn create_instantiation_entry<'a>(spec: &'a Spec<'a>, delay: Work) -> Option<Entry<'a>> {
    let instantiation = CegisLoop::new(spec, InstantiationLearner::new(spec)?);
    Some(PortfolioEntry::new(instantiation, 64).with_start_delay(delay))
}

/// Creates the strategies that derive a solution from the constraints and then emulate the
/// operators that the grammar lacks.
fn create_emulation_entries<'a>(spec: &'a Spec<'a>, delay: Work) -> Vec<Entry<'a>> {
    if !spec.functions.iter().any(|function| function.restricted) {
        return Vec::new();
    }
    let instantiation = InstantiationLearner::new(spec)
        .map(|learner| create_emulating_entry(spec, learner.with_emulation(), delay));
    let reference = create_emulating_entry(spec, ReferenceLearner::new(spec), 2 * delay);
    instantiation.into_iter().chain([reference]).collect()
}

fn create_constant_entry<'a>(spec: &'a Spec<'a>, delay: Work) -> Option<Entry<'a>> {
    let search = CegisLoop::new(spec, SymbolicConstantSolver::new(spec)?).into_exhaustive();
    Some(PortfolioEntry::new(search, 2).with_start_delay(delay))
}

fn create_entry<'a>(spec: &'a Spec<'a>, learner: impl Learner + 'a, weight: u32) -> Entry<'a> {
    PortfolioEntry::new(CegisLoop::new(spec, learner), weight)
}

fn create_emulating_entry<'a>(
    spec: &'a Spec<'a>,
    learner: impl Learner + 'a,
    delay: Work,
) -> Entry<'a> {
    PortfolioEntry::new(CegisLoop::new(spec, learner).with_emulation(), 16).with_start_delay(delay)
}

fn create_group(entries: Vec<Entry<'_>>, weight: u32) -> Entry<'_> {
    PortfolioEntry::new(StrategyGroup::new(entries), weight)
}
