//! The outputs that a function with a finite range can have on one input.

use itertools::Itertools;

use crate::problem::{Function, Term};
use crate::rewrite::terms::as_conditional;
use crate::theory::{Sort, Value};

/// Returns a superset of the values of the function's terms on `inputs`; `None` unless they are
/// built only by selection among hole-free terms.
pub(super) fn compute_range(function: &Function, inputs: &[Value]) -> Option<Vec<Value>> {
    if function.sort == Sort::Bool {
        return Some(vec![false.into(), true.into()]);
    }
    let grammar = function.restricted.then_some(&function.grammar)?;
    let (mut nonterminals, mut range) = (vec![grammar.start()], Vec::new());
    let mut index = 0;
    while let Some(&nonterminal) = nonterminals.get(index) {
        for (_, rule) in grammar.rules_of(nonterminal) {
            let mut branches: Vec<&Term> = vec![rule.expanded_template.as_ref()?];
            while let Some(branch) = branches.pop() {
                if let Some([test, then, otherwise]) = as_conditional(branch) {
                    let truth = test.evaluate(inputs).and_then(|value| value.as_bool());
                    branches.extend((truth != Some(true)).then_some(otherwise));
                    branches.extend((truth != Some(false)).then_some(then));
                } else if let Some(hole) = branch.as_hole() {
                    let operand = rule.operands[hole];
                    nonterminals.extend((!nonterminals.contains(&operand)).then_some(operand));
                } else {
                    range.push(branch.evaluate(inputs)?);
                }
            }
        }
        index += 1;
    }
    Some(range.into_iter().unique().collect())
}
