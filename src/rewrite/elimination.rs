//! Eliminates the universally quantified variables that a clause's premises define: the clause
//! `x = t => p(x)` is valid exactly when `p(t)` is.

use foldhash::HashMap;

use super::equations::solve_equation;
use super::simplify::{get_connective_operands, simplify_term};
use crate::problem::{Node, Term, ensure_stack};
use crate::theory::Op;

/// Acyclic definitions of variables.
#[derive(Default)]
pub struct VariableDefinitions(HashMap<Term, Term>);

fn is_variable(term: &Term) -> bool {
    matches!(term.node(), Node::Variable(_))
}

fn iter_variables(term: &Term) -> impl DoubleEndedIterator<Item = Term> + use<> {
    term.collect_subterms().into_iter().filter(is_variable)
}

impl VariableDefinitions {
    /// Collects the definitions among the premises of `clause`, which must be in normal form.
    pub fn from_clause(clause: &Term) -> VariableDefinitions {
        let mut definitions = VariableDefinitions::default();
        for literal in get_connective_operands(Op::Or, clause) {
            let definition = match (literal.as_op(), literal.operands()) {
                _ if is_variable(literal) => Some((literal.clone(), Term::literal(false))),
                (Some(Op::Not), [atom]) if is_variable(atom) => {
                    Some((atom.clone(), Term::literal(true)))
                }
                (Some(Op::Not), [atom]) if atom.as_op() == Some(Op::Eq) => iter_variables(atom)
                    .filter(|variable| !definitions.0.contains_key(variable))
                    .filter_map(|variable| {
                        Some((variable.clone(), solve_equation(atom, &variable)?))
                    })
                    .find(|(variable, value)| !definitions.depends_on(value, variable)),
                _ => None,
            };
            if let Some((variable, value)) = definition {
                definitions.0.entry(variable).or_insert(value);
            }
        }
        definitions
    }

    /// Whether some definition calls a function to synthesize.
    pub fn contains_function(&self) -> bool {
        self.0.values().any(Term::contains_function)
    }

    /// Whether `variable` occurs in `term` once the definitions are substituted.
    fn depends_on(&self, term: &Term, variable: &Term) -> bool {
        let mut pending: Vec<Term> = iter_variables(term).collect();
        let mut visited = foldhash::HashSet::default();
        while let Some(next) = pending.pop() {
            if next == *variable {
                return true;
            }
            if let Some(value) = self.0.get(&next).filter(|_| visited.insert(next.clone())) {
                pending.extend(iter_variables(value));
            }
        }
        false
    }

    /// Returns the normal form of `term` with each defined variable replaced by its value.
    pub fn substitute_into(&self, term: &Term) -> Term {
        simplify_term(&self.expand_variables(term, &mut HashMap::default()))
    }

    fn expand_variables(&self, term: &Term, cache: &mut HashMap<Term, Term>) -> Term {
        term.rewrite_subterms(|subterm| {
            let value = self.0.get(subterm)?;
            if !cache.contains_key(subterm) {
                let expanded = ensure_stack(|| self.expand_variables(value, cache));
                cache.insert(subterm.clone(), expanded);
            }
            cache.get(subterm).cloned()
        })
    }
}
