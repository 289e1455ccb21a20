//! Synthesizes ranking functions, and invariants that support them, by solving for the coefficients
//! of templates.
//!
//! At a counterexample the constraints are linear in the coefficients. Counterexamples that violate
//! them by a wide margin are preferred: they lie far along a ray of the transition relation, so each
//! excludes wrong slopes whatever the offset is.

mod nontermination;
mod templates;

use itertools::Itertools;

use self::templates::{Role, Shape, Template, collect_conditions, list_shapes};
use crate::cegis::driver::Learner;
use crate::cegis::spec::{Spec, collect_calls, get_callee, is_flat_call, substitute_point};
use crate::problem::{Evaluator, Node, Term};
use crate::rewrite::linear::LinearForm;
use crate::rewrite::simplify::simplify_term;
use crate::runtime::{Work, WorkBudget, tuning};
use crate::search::StepResult;
use crate::smt::builtin::{Bit, Solver};
use crate::theory::{Op, Sort};
use crate::verify::{Point, substitute_bodies};

/// The margins of violation that are tried, in order, as multiples of the largest constant.
const MARGIN_FACTORS: [i64; 2] = [8, 1];
/// The limits on the magnitude of slopes that are tried before the largest.
const SLOPE_LIMITS: [i64; 2] = [1, 4];

pub struct RankingLearner<'a> {
    spec: &'a Spec<'a>,
    /// The constraints, then weaker ones that only a wide violation falsifies.
    formulas: Vec<Term>,
    /// A little more than the magnitude of the largest constant in the constraints.
    scale: i64,
    conditions: Vec<Vec<Term>>,
    /// The shapes to try, each with its work limit.
    shapes: std::collections::VecDeque<(Shape, Work)>,
    /// The constraints at each counterexample, the most recently useful first.
    instances: Vec<Term>,
}

/// The constraints on one template's coefficients.
struct CoefficientSolver {
    template: Template,
    solver: Solver,
}

enum Attempt {
    /// These coefficients give bodies for which no counterexample was found.
    Solved(Vec<i64>, Vec<Term>),
    Refuted,
    Undecided,
}

impl<'a> RankingLearner<'a> {
    /// `None` unless the functions are over integers and Booleans, and a clause relates two calls of
    /// an integer function by an inequality.
    pub fn new(spec: &'a Spec<'a>) -> Option<Self> {
        let sorts = spec.functions.iter().flat_map(|function| {
            function.params.iter().map(|param| param.sort).chain([function.sort])
        });
        sorts.into_iter().all(|sort| matches!(sort, Sort::Int | Sort::Bool)).then_some(())?;
        let formula = spec.to_formula();
        let subterms = formula.collect_subterms();
        let is_descent = |atom: &Term| {
            matches!(atom.as_op(), Some(Op::Le | Op::Lt))
                && atom.contains_function()
                && !collect_calls(atom).iter().map(get_callee).all_unique()
        };
        (subterms.iter().any(is_descent) && collect_calls(&formula).iter().all(is_flat_call))
            .then_some(())?;
        let constants =
            subterms.iter().filter_map(|subterm| subterm.as_literal()?.as_int()?.abs().to_i64());
        let scale = constants.filter(|&constant| constant < 1 << 32).max().unwrap_or(0) + 4;
        let relax = |margin: i64| {
            formula.rewrite_subterms(|atom| match LinearForm::from_comparison(atom) {
                Some((form, false)) if atom.contains_function() => {
                    Some(form.add_constant(-margin).into_comparison(false))
                }
                _ => None,
            })
        };
        let formulas = [formula.clone()]
            .into_iter()
            .chain(MARGIN_FACTORS.iter().rev().map(|factor| relax(factor * scale)))
            .collect();
        let conditions =
            (0..spec.functions.len()).map(|index| collect_conditions(spec, index)).collect_vec();
        let ranks = spec
            .functions
            .iter()
            .zip(&conditions)
            .filter(|(function, _)| function.sort == Sort::Int);
        let shapes = list_shapes(ranks.map(|(_, conditions)| conditions.len()).max()?);
        let shapes = shapes
            .into_iter()
            .map(|shape| (shape, tuning::INVARIANT_RANKING_TEMPLATE_BUDGET.get()))
            .collect();
        Some(RankingLearner { spec, formulas, scale, conditions, shapes, instances: Vec::new() })
    }

    fn has_infinite_descent(&self, budget: &mut WorkBudget) -> bool {
        let variables = &self.spec.verifier.problem().variables;
        budget.run_with_limit(tuning::INVARIANT_RANKING_TEMPLATE_BUDGET.get(), |budget| {
            nontermination::has_infinite_descent(variables, &self.formulas[0], -self.scale, budget)
        })
    }

    fn add_instance(&mut self, point: &Point) {
        self.instances.insert(0, simplify_term(&substitute_point(&self.formulas[0], point)));
    }

    /// Finds a point at which `bodies` violate the constraints, by as wide a margin as possible.
    fn find_counterexample(&self, bodies: &[Term], budget: &mut WorkBudget) -> Option<Point> {
        let variables = &self.spec.verifier.problem().variables;
        let mut solver = Solver::new(variables, &self.formulas[0]);
        let mut counterexample = None;
        for formula in &self.formulas {
            budget.charge_work(
                tuning::INVARIANT_RANKING_NODE_WORK.get() * formula.size().min(1 << 12) as usize,
            );
            let holds = solver.encode_formula(&substitute_bodies(formula, bodies)?);
            let is_violated = |point: &Point| {
                Evaluator { variables: point, bodies }.evaluate(&self.formulas[0], &[])
                    == Some(false.into())
            };
            let model = (solver.check_sat(&[!holds], budget) == Some(true))
                .then(|| solver.extract_model(variables));
            let Some(point) = model.flatten().filter(is_violated) else { break };
            counterexample = Some(point);
        }
        counterexample
    }

    /// Searches for coefficients whose magnitudes are at most `limits`.
    fn solve_coefficients(
        &mut self,
        system: &mut CoefficientSolver,
        limits: &[i64],
        budget: &mut WorkBudget,
    ) -> Attempt {
        let assumptions = system.encode_limits(limits);
        let CoefficientSolver { template, solver } = system;
        loop {
            let model = match solver.check_sat(&assumptions, budget) {
                Some(false) => return Attempt::Refuted,
                Some(true) if let Some(model) = solver.extract_model(&template.unknowns) => model,
                _ => return Attempt::Undecided,
            };
            let bodies = template
                .bodies
                .iter()
                .map(|body| simplify_term(&substitute_point(body, &model)))
                .collect_vec();
            let template_work = tuning::INVARIANT_RANKING_NODE_WORK.get()
                * template.bodies.iter().map(|body| body.size() as usize).sum::<usize>();
            budget.charge_work(
                template_work
                    + 2 * tuning::INVARIANT_RANKING_NODE_WORK.get() * self.instances.len(),
            );
            let evaluator = Evaluator { variables: &[], bodies: &bodies };
            let is_violated =
                |instance: &mut Term| evaluator.evaluate(instance, &[]) == Some(false.into());
            let violated = self
                .instances
                .extract_if(.., is_violated)
                .take(tuning::INVARIANT_RANKING_INSTANCES_PER_ROUND.get())
                .collect_vec();
            let violated_count = violated.len().max(1);
            if violated.is_empty() {
                match self.find_counterexample(&bodies, budget) {
                    Some(point) => self.add_instance(&point),
                    None if budget.is_exhausted() => return Attempt::Undecided,
                    None => {
                        let coefficients =
                            model.iter().filter_map(|value| value.as_int()?.to_i64());
                        return Attempt::Solved(coefficients.collect(), bodies);
                    }
                }
            }
            self.instances.splice(..0, violated);
            for instance in &self.instances[..violated_count] {
                budget.charge_work(2 * template_work);
                let Some(constraint) = substitute_bodies(instance, &template.bodies) else {
                    return Attempt::Refuted;
                };
                let holds = solver.encode_formula(&constraint);
                solver.add_clause([holds]);
            }
        }
    }

    /// Tries the template with increasing limits on its slopes.
    fn solve_template(
        &mut self,
        system: &mut CoefficientSolver,
        budget: &mut WorkBudget,
    ) -> Attempt {
        let max_slope = 4 * self.scale;
        for slope_limit in SLOPE_LIMITS.into_iter().chain([max_slope]) {
            let get_limit = |role: &Role| match role {
                Role::Slope => slope_limit,
                Role::Offset => 2 * slope_limit * self.scale,
                Role::Selector => 1,
            };
            let limits = system.template.roles.iter().map(get_limit).collect_vec();
            match self.solve_coefficients(system, &limits, budget) {
                Attempt::Refuted => {}
                attempt => return attempt,
            }
        }
        Attempt::Refuted
    }

    /// Zeroes or halves each of `coefficients` in turn where the others can still be solved for.
    fn shrink_solution(
        &mut self,
        system: &mut CoefficientSolver,
        (mut coefficients, mut bodies): (Vec<i64>, Vec<Term>),
        budget: &mut WorkBudget,
    ) -> Vec<Term> {
        let roles = system.template.roles.clone();
        let mut limits = coefficients.iter().map(|coefficient| coefficient.abs()).collect_vec();
        for index in roles.iter().positions(|&role| role == Role::Offset) {
            limits[index] = limits[index].max(2 * self.scale);
        }
        for index in (0..roles.len()).rev().sorted_by_key(|&index| roles[index] == Role::Offset) {
            let mut lower_limit = 0;
            while lower_limit < coefficients[index].abs() && !budget.is_exhausted() {
                limits[index] = if lower_limit == 0 {
                    0
                } else {
                    (lower_limit + coefficients[index].abs()) / 2
                };
                match self.solve_coefficients(system, &limits, budget) {
                    Attempt::Solved(smaller, new_bodies) => {
                        (coefficients, bodies) = (smaller, new_bodies)
                    }
                    _ => lower_limit = limits[index] + 1,
                }
            }
            limits[index] = coefficients[index].abs();
        }
        bodies
    }
}

impl CoefficientSolver {
    fn encode_limits(&mut self, limits: &[i64]) -> Vec<Bit> {
        let bounds = limits.iter().enumerate().flat_map(|(index, &limit)| {
            let unknown = Term::leaf(Node::Variable(index), Sort::Int);
            [
                Term::op(Op::Le, [unknown.clone(), Term::literal(limit)]),
                Term::op(Op::Ge, [unknown, Term::literal(-limit)]),
            ]
        });
        let bits = bounds.map(|bound| self.solver.encode_formula(&bound)).collect_vec();
        vec![self.solver.build_conjunction(bits)]
    }
}

impl Learner for RankingLearner<'_> {
    fn name(&self) -> &'static str {
        "ranking templates"
    }

    fn propose_candidate(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        if self.instances.iter().any(|instance| *instance == Term::literal(false)) {
            return StepResult::Infeasible(
                "the constraints are false at some point whatever the functions are".into(),
            );
        }
        let Some((shape, quota)) = self.shapes.pop_front() else {
            return StepResult::Exhausted(
                "no piecewise linear template satisfies the constraints".into(),
            );
        };
        log::trace!("trying ranking template {shape:?}");
        let template = Template::new(self.spec.functions, &self.conditions, &shape);
        let solver = Solver::new(&template.unknowns, &Term::literal(true));
        let mut system = CoefficientSolver { template, solver };
        match budget.run_with_limit(quota, |budget| self.solve_template(&mut system, budget)) {
            Attempt::Solved(coefficients, bodies) => {
                log::debug!(
                    "ranking template {shape:?} fits {} counterexamples",
                    self.instances.len()
                );
                // The verifier may still refute the candidate.
                self.shapes.push_front((shape, quota));
                StepResult::Found(
                    budget.run_with_limit(
                        tuning::INVARIANT_RANKING_SHRINKING_BUDGET.get(),
                        |budget| self.shrink_solution(&mut system, (coefficients, bodies), budget),
                    ),
                )
            }
            Attempt::Undecided => {
                log::trace!("ranking template {shape:?} is undecided");
                self.shapes.push_back((shape, quota.saturating_mul(8)));
                StepResult::Pending
            }
            Attempt::Refuted
                if matches!(&shape, Shape::Conditions(indices) if indices.is_empty())
                    && self.has_infinite_descent(budget) =>
            {
                StepResult::Infeasible(
                    "the constraints require an infinite descending sequence of bounded integers"
                        .into(),
                )
            }
            Attempt::Refuted => StepResult::Pending,
        }
    }

    fn add_counterexamples(&mut self, failures: Vec<Point>) {
        failures.iter().for_each(|point| self.add_instance(point));
    }

    fn block_candidate(&mut self) -> bool {
        self.shapes.pop_front().is_some()
    }
}
