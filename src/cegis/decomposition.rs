//! Reduces a problem with several functions to problems with fewer.

use foldhash::HashSet;
use itertools::Itertools;

use super::spec::{Spec, abstract_arguments, as_body, collect_calls, get_callee, is_flat_call};
use crate::problem::{Head, Node, Problem, Term};
use crate::rewrite::equations::solve_equation;
use crate::rewrite::simplify::simplify_term;
use crate::theory::Value;

/// The maximum number of bodies that are guessed for an inner function.
const MAX_GUESSES: usize = 3;

/// A set of functions that share no clause with the other functions.
pub struct Component {
    /// The index of each function in the whole problem.
    pub function_indices: Vec<usize>,
    pub problem: Problem,
}

fn collect_callees(term: &Term) -> Vec<usize> {
    collect_calls(term).iter().filter_map(get_callee).unique().collect()
}

/// Partitions the functions of `spec` into independent problems; `None` if there is only one.
pub fn split_components(spec: &Spec<'_>) -> Option<Vec<Component>> {
    (spec.functions.len() > 1).then_some(())?;
    let callees: Vec<Vec<usize>> = spec.clauses.iter().map(collect_callees).collect();
    // Each function is labelled with the first function of its component.
    let mut labels: Vec<usize> = (0..spec.functions.len()).collect();
    for (&first, &second) in callees.iter().flat_map(|callees| callees.iter().tuple_windows()) {
        let (kept, merged) = (labels[first].min(labels[second]), labels[first].max(labels[second]));
        labels.iter_mut().filter(|label| **label == merged).for_each(|label| *label = kept);
    }
    // Functions that no clause calls join the first component that has a clause.
    let called: HashSet<usize> = callees.iter().flatten().copied().collect();
    let default_label = called.iter().map(|&function| labels[function]).min()?;
    for function in (0..labels.len()).filter(|function| !called.contains(function)) {
        labels[function] = default_label;
    }
    let problem = spec.verifier.problem();
    let build_component = |&label: &usize| {
        let function_indices = labels.iter().positions(|&other| other == label).collect_vec();
        let clauses = spec.clauses.iter().zip(&callees).filter(|(_, callees)| {
            callees.first().map_or(default_label, |&function| labels[function]) == label
        });
        let get_index = |function| function_indices.partition_point(|&index| index < function);
        let problem = Problem {
            functions: function_indices
                .iter()
                .map(|&index| spec.functions[index].clone())
                .collect(),
            assumptions: Vec::new(),
            constraints: clauses.map(|(clause, _)| renumber_calls(clause, get_index)).collect(),
            ..problem.clone()
        };
        Component { function_indices, problem }
    };
    (!labels.iter().all_equal()).then(|| labels.iter().unique().map(build_component).collect())
}

/// Replaces the index of the function in each call of `term` by `get_index` of it.
pub fn renumber_calls(term: &Term, get_index: impl Fn(usize) -> usize) -> Term {
    term.rewrite_subterms(|call| {
        let head = Head::Function(get_index(get_callee(call)?));
        Some(Term::new(Node::Apply(head), call.operands().to_vec(), call.sort()))
    })
}

/// Returns the function and the body that `clause` forces, if it is an equation that can be solved
/// for a call on distinct variables.
fn find_definition(clause: &Term) -> Option<(usize, Term)> {
    let calls = collect_calls(clause);
    let is_generic = |call: &&Term| {
        call.operands().iter().all(|argument| matches!(argument.node(), Node::Variable(_)))
            && call.operands().iter().all_unique()
            && calls.iter().filter(|other| get_callee(other) == get_callee(call)).count() == 1
    };
    calls.iter().rev().filter(is_generic).find_map(|call| {
        Some((get_callee(call)?, abstract_arguments(&solve_equation(clause, call)?, call)?))
    })
}

/// Substitutes each function that an equation of `spec` defines in terms of its parameters and the
/// other functions; `None` if there is no such function or no other one.
pub fn eliminate_functions<'a>(spec: &Spec<'a>) -> Option<Spec<'a>> {
    (spec.functions.len() > 1).then_some(())?;
    let eliminate_next = |spec: &Spec<'a>| {
        // Definitions with fewer calls keep the remaining clauses smaller.
        let definitions = spec.clauses.iter().filter_map(find_definition);
        let (function, body) = definitions.min_by_key(|(_, body)| collect_calls(body).len())?;
        Some(spec.define_function(function, &body, true))
    };
    std::iter::successors(eliminate_next(spec), eliminate_next).last()
}

/// Guesses the body of a function whose result is an argument of another, and returns the
/// constraints that remain for each guess.
///
/// If `g(f(x), y) = t(x, y)`, then `f` must preserve what `t` reads of `x`. The subterms of `t` over
/// `x` alone, and `t` with `y` fixed, often do.
pub fn guess_inner_functions<'a>(spec: &Spec<'a>) -> Vec<Spec<'a>> {
    let mut nested_calls = spec.clauses.iter().flat_map(|clause| {
        collect_calls(clause).into_iter().filter_map(move |outer| {
            let inner = outer.operands().iter().flat_map(collect_calls).find(is_flat_call)?;
            (get_callee(&inner) != get_callee(&outer)).then_some((clause, inner))
        })
    });
    let Some((clause, inner)) = nested_calls.next() else { return Vec::new() };
    let Some(function) = get_callee(&inner) else { return Vec::new() };
    let inner_subterms = inner.collect_subterms();
    let fix_other_variables = |term: &Term| {
        simplify_term(&term.rewrite_subterms(|subterm| {
            let is_other =
                matches!(subterm.node(), Node::Variable(_)) && !inner_subterms.contains(subterm);
            is_other.then(|| Value::default_of(subterm.sort()).map(Term::literal))?
        }))
    };
    let outputs = collect_calls(clause).into_iter().filter_map(|call| {
        clause.collect_subterms().iter().find_map(|atom| solve_equation(atom, &call))
    });
    let outputs = outputs.filter(|output| !output.contains_function()).collect_vec();
    let subterms = outputs.iter().chain([clause]).flat_map(Term::collect_subterms);
    let is_usable = |term: &Term| term.sort() == inner.sort() && term.contains_variable();
    let to_body = |term: Term| as_body(&term, &inner).filter(|_| is_usable(&term));
    let largest =
        subterms.filter_map(to_body).unique().k_largest_by_key(MAX_GUESSES - 1, Term::size);
    let restricted = outputs.iter().map(fix_other_variables).filter_map(to_body);
    let (compound, atomic): (Vec<Term>, Vec<Term>) = largest.partition(|body| body.size() > 1);
    let guesses = compound.into_iter().chain(restricted).chain(atomic).unique().take(MAX_GUESSES);
    guesses.map(|body| spec.define_function(function, &body, false)).collect()
}
