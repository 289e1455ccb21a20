//! Checks that the printed text of a body is read back as the same term.

use foldhash::HashSet;

use super::{Function, Head, Node, Problem, Term, ensure_stack, get_source_name};
use crate::theory::{Op, Sort, Value};

/// A `let` variable or a bound variable.
type BoundName<'t> = (&'t str, Sort);

struct ScopeChecker<'t> {
    function: &'t Function,
    /// The user's definitions that have the name of an operator.
    redefined_names: Vec<&'t str>,
    /// The innermost binding is last.
    bound: Vec<BoundName<'t>>,
}

impl Problem {
    /// Finds a subterm of `body` that a reader of its text would resolve differently: an unbound
    /// local, or a symbol that a binding, a parameter or a definition shadows.
    pub fn find_shadowed_subterm(&self, function: &Function, body: &Term) -> Option<Term> {
        let recursive = self.recursive_groups.iter().flat_map(|group| &group.definitions);
        let defined = self
            .macros
            .iter()
            .map(|definition| &**definition)
            .chain(recursive)
            .map(|definition| &*definition.name);
        let names = defined.chain(self.functions.iter().map(|function| &*function.name));
        let redefined_names = names.filter(|name| Op::from_name(name, 2).is_some()).collect();
        let mut checker = ScopeChecker { function, redefined_names, bound: Vec::new() };
        checker.find_shadowed(body, &mut HashSet::default()).cloned()
    }
}

impl<'t> ScopeChecker<'t> {
    /// `visited` holds the subterms already checked in the current scope.
    fn find_shadowed(&mut self, term: &'t Term, visited: &mut HashSet<usize>) -> Option<&'t Term> {
        if term.is_shared() && !visited.insert(term.address()) {
            return None;
        }
        if self.is_root_shadowed(term) {
            return Some(term);
        }
        let bindings: Vec<BoundName<'t>> = match term.node() {
            Node::Apply(Head::Let(names)) => names
                .iter()
                .zip(term.operands())
                .map(|(name, value)| (&**name, value.sort()))
                .collect(),
            Node::Apply(Head::Binder(binder)) => {
                binder.variables.iter().map(|variable| (&*variable.name, variable.sort)).collect()
            }
            _ => Vec::new(),
        };
        term.operands().iter().enumerate().find_map(|(index, operand)| {
            if bindings.is_empty() || index + 1 < term.operands().len() {
                return ensure_stack(|| self.find_shadowed(operand, visited));
            }
            self.bound.extend(&bindings);
            let found = ensure_stack(|| self.find_shadowed(operand, &mut HashSet::default()));
            self.bound.truncate(self.bound.len() - bindings.len());
            found
        })
    }

    fn find_binding(&self, source_name: &str) -> Option<BoundName<'t>> {
        self.bound.iter().rfind(|(name, _)| get_source_name(name) == source_name).copied()
    }

    /// Whether a variable hides the function `name`. If it `is_applied`, only a variable of a
    /// function sort does.
    fn is_hidden(&self, name: &str, is_applied: bool) -> bool {
        let param = || {
            self.function.params.iter().rfind(|param| *param.name == *name).map(|param| param.sort)
        };
        let sort = self.find_binding(name).map(|(_, sort)| sort).or_else(param);
        sort.is_some_and(|sort| !is_applied || matches!(sort, Sort::Function(_)))
    }

    fn is_operator_shadowed(&self, op: Op, is_applied: bool) -> bool {
        let is_redefined = !matches!(op, Op::Primitive(_))
            && self
                .redefined_names
                .iter()
                .any(|&name| name == op.name() || Op::from_name(name, 2) == Some(op));
        is_redefined || self.is_hidden(op.name(), is_applied)
    }

    fn is_value_shadowed(&self, value: &Value) -> bool {
        let is_root_shadowed = match value {
            Value::Record(compound) | Value::Regex(compound) => {
                self.is_operator_shadowed(compound.op, !compound.operands.is_empty())
            }
            Value::Abstract(..) | Value::Lambda(_) => true,
            _ => false,
        };
        is_root_shadowed || value.list_parts().into_iter().any(|part| self.is_value_shadowed(part))
    }

    fn is_root_shadowed(&self, term: &Term) -> bool {
        let is_applied = !term.operands().is_empty();
        match term.node() {
            Node::Param(index) => self
                .function
                .params
                .get(*index)
                .is_none_or(|param| self.find_binding(&param.name).is_some()),
            Node::Local(name) => {
                self.find_binding(get_source_name(name)) != Some((name, term.sort()))
            }
            Node::Literal(value) => self.is_value_shadowed(value),
            Node::Apply(Head::Op(op)) => self.is_operator_shadowed(*op, is_applied),
            Node::Apply(Head::Macro(called)) => self.is_hidden(&called.name, is_applied),
            Node::Apply(Head::Recursive(group, index)) => {
                self.is_hidden(&group.definitions[*index].name, is_applied)
            }
            Node::Apply(Head::Function(index)) => self
                .function
                .get_callee_name(*index)
                .is_none_or(|name| self.is_hidden(name, is_applied)),
            Node::Apply(Head::Let(_) | Head::Binder(_)) => false,
            Node::Variable(_) | Node::Hole(_) | Node::Apply(Head::Sibling(_)) => true,
        }
    }
}
