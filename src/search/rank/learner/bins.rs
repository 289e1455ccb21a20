//! Replaces the arithmetic of a binned number by a table of the bins near the examples'.

use itertools::Itertools;

use crate::guide::instantiate;
use crate::problem::{Example, Term};
use crate::theory::Op;

/// The maximum number of bins in a table.
const MAX_BINS: i64 = 6;

/// Returns `body` with the largest subterm that depends on the input only through a quotient
/// replaced by a conditional over constants. It has one bin more on each side than `examples` use.
pub fn tabulate_bins(body: &Term, examples: &[Example]) -> Option<Term> {
    let subterms = body.collect_subterms();
    let quotient =
        subterms.iter().filter(|subterm| subterm.as_op() == Some(Op::Div)).exactly_one().ok()?;
    let [dividend, divisor] = quotient.operands() else { return None };
    let unit = divisor.as_literal()?.as_int()?.to_i64()?;
    let bins = examples
        .iter()
        .filter_map(|example| quotient.evaluate(&example.inputs)?.as_int()?.to_i64());
    let (first, last) = bins.minmax().into_option()?;
    let (first, last) = ((first - 1).max(0), last + 1);
    (0..MAX_BINS).contains(&(last - first)).then_some(())?;
    let evaluate_bin = |term: &Term, bin: i64| {
        let closed =
            term.rewrite_subterms(|subterm| (subterm == quotient).then(|| Term::literal(bin)));
        Some(Term::literal(closed.evaluate(&[]).filter(|_| closed != *term)?))
    };
    let (tabulated, last_value) =
        subterms.iter().rev().find_map(|subterm| Some((subterm, evaluate_bin(subterm, last)?)))?;
    let table = (first..last).rev().try_fold(last_value, |rest, bin| {
        let arguments =
            [dividend, &Term::literal((bin + 1) * unit), &evaluate_bin(tabulated, bin)?, &rest];
        Some(instantiate("(ite (< a b) c d)", &arguments))
    })?;
    Some(body.rewrite_subterms(|subterm| (subterm == tabulated).then(|| table.clone())))
}
