//! Common subexpression elimination for printed terms.

use foldhash::HashMap;

use crate::problem::{Binding, Head, Node, Symbol, Term};

/// `body` with a `let` for each compound subterm that is used more than `threshold` times, where a
/// use inside a repeated subterm counts once. A body that binds names of its own is left as it is.
pub fn bind_common_subterms(body: &Term, threshold: usize, params: &[Binding]) -> Term {
    let subterms = body.collect_subterms();
    if subterms.iter().any(|term| !term.list_bound_names().is_empty()) {
        return body.clone();
    }
    let mut use_counts: HashMap<&Term, usize> = HashMap::default();
    subterms
        .iter()
        .flat_map(Term::operands)
        .for_each(|operand| *use_counts.entry(operand).or_default() += 1);
    let is_taken = |name: &str| {
        params.iter().any(|param| *param.name == *name)
            || subterms.iter().any(|term| matches!(term.node(), Node::Apply(Head::Macro(called)) if *called.name == *name))
    };
    let mut names = (1..)
        .map(|number| format!("_let_{number}"))
        .filter(|name| !is_taken(name))
        .map(Symbol::from);
    let (mut rewritten, mut bindings): (HashMap<&Term, Term>, Vec<(Symbol, Term)>) =
        Default::default();
    for term in &subterms {
        let mut replacement =
            term.with_operands(term.operands().iter().map(|operand| rewritten[operand].clone()));
        if !term.operands().is_empty()
            && use_counts.get(term).is_some_and(|&count| count > threshold)
            && let Some(name) = names.next()
        {
            bindings.push((name.clone(), replacement));
            replacement = Term::leaf(Node::Local(name), term.sort());
        }
        rewritten.insert(term, replacement);
    }
    bindings.into_iter().rfold(rewritten[body].clone(), |inner, (name, value)| {
        Term::new(Node::Apply(Head::Let([name].into())), [value, inner], body.sort())
    })
}
