//! Proposes the reference implementation that the constraints equate each function with.
//!
//! It is taken before normalization, which would lose a structure that the grammar may share.

use super::driver::Learner;
use super::spec::{Spec, as_body, get_callee};
use crate::problem::Term;
use crate::runtime::WorkBudget;
use crate::search::StepResult;
use crate::theory::Op;

pub struct ReferenceLearner<'a> {
    spec: &'a Spec<'a>,
    is_done: bool,
}

impl<'a> ReferenceLearner<'a> {
    pub fn new(spec: &'a Spec<'a>) -> Self {
        ReferenceLearner { spec, is_done: false }
    }

    fn find_references(&self) -> Option<Vec<Term>> {
        let subterms = self.spec.verifier.formula()?.collect_subterms();
        let equations = subterms.iter().filter(|term| term.as_op() == Some(Op::Eq));
        let sides = equations.flat_map(|equation| {
            let operands = equation.operands();
            [(&operands[0], &operands[1]), (&operands[1], &operands[0])]
        });
        let find_reference = |function: usize| {
            let sides = sides.clone().filter(|(call, _)| get_callee(call) == Some(function));
            sides.filter_map(|(call, value)| as_body(value, call)).max_by_key(Term::size)
        };
        (0..self.spec.functions.len()).map(find_reference).collect()
    }
}

impl Learner for ReferenceLearner<'_> {
    fn name(&self) -> &'static str {
        "reference implementation"
    }

    fn propose_candidate(&mut self, _: &mut WorkBudget) -> StepResult<Vec<Term>> {
        let is_first_call = !std::mem::replace(&mut self.is_done, true);
        let exhausted =
            || StepResult::Exhausted("no reference implementation is a solution".into());
        is_first_call
            .then(|| self.find_references())
            .flatten()
            .map_or_else(exhausted, StepResult::Found)
    }
}
