//! Quantifiers and `lambda`s, and operations on terms that respect the scope of bound names.
//!
//! Outside function bodies the parser gives each bound variable a unique name: its source name, a
//! bar and a number. No symbol contains a bar, so such a name cannot capture a user's.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Binding, Head, Node, Symbol, Term, ensure_stack};
use crate::theory::Sort;

/// The kinds of [`Binder`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinderKind {
    /// `forall`
    Forall,
    /// `exists`
    Exists,
    /// `lambda`
    Lambda,
}

impl BinderKind {
    /// The keyword.
    pub fn keyword(self) -> &'static str {
        match self {
            BinderKind::Forall => "forall",
            BinderKind::Exists => "exists",
            BinderKind::Lambda => "lambda",
        }
    }
}

/// Binds variables in its one operand, which references them as [`Node::Local`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binder {
    /// The kind.
    pub kind: BinderKind,
    /// The bound variables.
    pub variables: Vec<Binding>,
}

/// Returns `name` as the user wrote it, without the suffix that makes it unique.
pub fn get_source_name(name: &str) -> &str {
    name.split_once('|').map_or(name, |(source_name, _)| source_name)
}

impl Binding {
    /// The term that references the binding as a bound variable.
    pub fn to_local(&self) -> Term {
        Term::leaf(Node::Local(self.name.clone()), self.sort)
    }
}

impl Term {
    /// Binds `variables` in `body`. Returns `body` if there are none.
    pub fn bind(kind: BinderKind, variables: Vec<Binding>, body: Term) -> Term {
        if variables.is_empty() {
            return body;
        }
        let params: Vec<Sort> = variables.iter().map(|variable| variable.sort).collect();
        let sort = if kind == BinderKind::Lambda {
            Sort::function(&params, body.sort())
        } else {
            Sort::Bool
        };
        Term::new(Node::Apply(Head::Binder(Arc::new(Binder { kind, variables }))), [body], sort)
    }

    /// The `lambda` that calls `callee`, whose parameters have the sorts `params`.
    pub fn from_callee(callee: Head, params: &[Sort], result: Sort) -> Term {
        let bind =
            |(index, &sort): (usize, &Sort)| Binding { name: format!("x{index}|").into(), sort };
        let variables: Vec<Binding> = params.iter().enumerate().map(bind).collect();
        let call = Term::new(Node::Apply(callee), variables.iter().map(Binding::to_local), result);
        Term::bind(BinderKind::Lambda, variables, call)
    }

    /// The binder and its body, if this is a quantifier or a `lambda`.
    pub fn as_binder(&self) -> Option<(&Binder, &Term)> {
        let Node::Apply(Head::Binder(binder)) = self.node() else { return None };
        Some((binder, &self.operands()[0]))
    }

    /// The names that the root node binds in its last operand.
    pub fn list_bound_names(&self) -> Vec<&Symbol> {
        match self.node() {
            Node::Apply(Head::Let(names)) => names.iter().collect(),
            Node::Apply(Head::Binder(binder)) => {
                binder.variables.iter().map(|variable| &variable.name).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The body of a binder with `arguments` for its variables; any other term unchanged.
    pub fn instantiate(&self, arguments: &[Term]) -> Term {
        let Some((binder, body)) = self.as_binder() else { return self.clone() };
        let names = binder.variables.iter().map(|variable| variable.name.clone());
        body.avoid_capture(arguments)
            .substitute_locals(&names.zip(arguments.iter().cloned()).collect())
    }

    /// Replaces the free occurrences of each name in `replacements`, whose terms must not be
    /// captured.
    pub(super) fn substitute_locals(&self, replacements: &HashMap<Symbol, Term>) -> Term {
        fn substitute(
            term: &Term,
            replacements: &HashMap<Symbol, Term>,
            cache: &mut HashMap<usize, Term>,
        ) -> Term {
            if let Node::Local(name) = term.node() {
                return replacements.get(name).unwrap_or(term).clone();
            }
            if !term.contains_local() {
                return term.clone();
            }
            if let Some(cached) = cache.get(&term.address()) {
                return cached.clone();
            }
            let bound = term.list_bound_names();
            let is_shadowing = bound.iter().any(|&name| replacements.contains_key(name));
            let operands = term.operands().iter().enumerate().map(|(index, operand)| {
                if !is_shadowing || index + 1 < term.operands().len() {
                    return ensure_stack(|| substitute(operand, replacements, cache));
                }
                let mut visible = replacements.clone();
                visible.retain(|name, _| !bound.contains(&name));
                ensure_stack(|| operand.substitute_locals(&visible))
            });
            let result = term.with_operands(operands);
            cache.insert(term.address(), result.clone());
            result
        }
        substitute(self, replacements, &mut HashMap::default())
    }

    /// Renames the variables of binders that would capture a free local of `arguments`.
    pub(super) fn avoid_capture(&self, arguments: &[Term]) -> Term {
        if !self.contains_binder() || !arguments.iter().any(Term::contains_local) {
            return self.clone();
        }
        let free: HashSet<Symbol> = arguments.iter().flat_map(Term::collect_free_locals).collect();
        self.rewrite_subterms(|term| {
            let (binder, body) = term.as_binder()?;
            // The suffix differs between nested binders, because they differ in depth.
            let rename = |Binding { name, sort }: &Binding| {
                let mut candidates = std::iter::successors(Some(name.clone()), |name| {
                    Some(format!("{name}|d{}", body.depth()).into())
                });
                Some(Binding { name: candidates.find(|name| !free.contains(name))?, sort: *sort })
            };
            let renamed: Vec<Binding> =
                binder.variables.iter().map(rename).collect::<Option<_>>()?;
            let pairs = binder.variables.iter().zip(&renamed);
            let replacements = pairs.map(|(old, new)| (old.name.clone(), new.to_local())).collect();
            (renamed != binder.variables)
                .then(|| Term::bind(binder.kind, renamed, body.substitute_locals(&replacements)))
        })
    }

    /// Whether a [`Node::Local`] occurs that no `let` or binder of the term binds.
    pub fn has_free_local(&self) -> bool {
        self.contains_local() && !self.collect_free_locals().is_empty()
    }

    /// The names of the free locals, each once.
    pub fn collect_free_locals(&self) -> Vec<Symbol> {
        fn collect(term: &Term, cache: &mut HashMap<usize, Vec<Symbol>>) -> Vec<Symbol> {
            if let Node::Local(name) = term.node() {
                return vec![name.clone()];
            }
            if let Some(cached) = cache.get(&term.address()) {
                return cached.clone();
            }
            let mut free: Vec<Symbol> = Vec::new();
            for (index, operand) in
                term.operands().iter().enumerate().filter(|entry| entry.1.contains_local())
            {
                let bound = if index + 1 == term.operands().len() {
                    term.list_bound_names()
                } else {
                    Vec::new()
                };
                let inner = ensure_stack(|| collect(operand, cache));
                free.extend(inner.into_iter().filter(|name| !bound.contains(&name)));
            }
            free.sort_unstable();
            free.dedup();
            if term.is_shared() {
                cache.insert(term.address(), free.clone());
            }
            free
        }
        collect(self, &mut HashMap::default())
    }
}
