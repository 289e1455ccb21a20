//! Proves infeasibility by showing that no functions, in any grammar, satisfy the constraints at
//! the counterexamples.

use super::driver::charge_elapsed_time;
use super::spec::{Spec, substitute_point};
use crate::problem::Term;
use crate::rewrite::simplify::{build_connective, simplify_term};
use crate::runtime::WorkBudget;
use crate::search::{StepResult, Strategy};
use crate::smt::{POLL_INTERVAL, Satisfiability, Z3, script};
use crate::theory::Op;

const MAX_COUNTEREXAMPLES: usize = 48;
/// Random points add relations between variables that counterexamples may never expose.
const RANDOM_POINTS: usize = 32;
/// The initial delay between queries, in units of work. It grows exponentially.
const INITIAL_BACKOFF: usize = 2_000_000;
const MAX_QUERIES: u32 = 6;

pub struct ConflictDetector<'a> {
    spec: &'a Spec<'a>,
    session: Option<Z3>,
    query_count: u32,
}

impl<'a> ConflictDetector<'a> {
    pub fn new(spec: &'a Spec<'a>) -> Self {
        ConflictDetector { spec, session: None, query_count: 0 }
    }

    fn build_query(&self) -> String {
        let formula = self.spec.to_formula();
        let mut points: Vec<_> = self
            .spec
            .lock_counterexamples()
            .iter()
            .rev()
            .take(MAX_COUNTEREXAMPLES)
            .cloned()
            .collect();
        let random = self.spec.verifier.lock_points();
        points.extend((0..random.len().min(RANDOM_POINTS)).map(|row| random.get_point(row)));
        drop(random);
        points.push(self.spec.verifier.build_default_point());
        let instances = build_connective(
            Op::And,
            points.iter().map(|point| simplify_term(&substitute_point(&formula, point))),
        );
        let sorts = self.spec.functions.iter().flat_map(|function| {
            function.params.iter().map(|param| param.sort).chain([function.sort])
        });
        let preamble = script::format_preamble([&instances], sorts);
        let functions = script::format_declarations(self.spec.functions);
        format!(
            "{preamble}{functions}(assert {})(check-sat)(get-value (true))",
            script::format_term(&instances)
        )
    }
}

impl Strategy<Vec<Term>> for ConflictDetector<'_> {
    fn name(&self) -> &'static str {
        "conflicting points"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let Some(session) = &mut self.session else {
            let query = self.build_query();
            budget.charge_work(100 * query.len());
            self.session.insert(Z3::start(budget.context(), "")).send_script(query);
            return StepResult::Pending;
        };
        match charge_elapsed_time(budget, || session.receive_reply(POLL_INTERVAL, |_| Some(()))) {
            None => StepResult::Pending,
            Some(Satisfiability::Unsat) => {
                self.spec.conclude_infeasible("the constraints contradict each other".into())
            }
            Some(Satisfiability::Unknown(reason)) => self.spec.handle_unknown(reason),
            Some(Satisfiability::Sat(())) if self.query_count == MAX_QUERIES => {
                StepResult::Exhausted("no strategy found a solution or a contradiction".into())
            }
            Some(Satisfiability::Sat(())) => {
                budget.charge_work(INITIAL_BACKOFF << (2 * self.query_count));
                (self.session, self.query_count) = (None, self.query_count + 1);
                StepResult::Pending
            }
        }
    }
}
