//! Recursive definitions. Inside a group, a call is a [`Head::Sibling`], so a group has no cycle of
//! pointers and compares structurally.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Binding, Head, Macro, Node, Term, ensure_stack};

/// The functions of one `define-fun-rec` or `define-funs-rec`.
#[derive(Debug)]
pub struct RecursiveGroup {
    /// The definitions. Their bodies contain no macro or `let`.
    pub definitions: Vec<Macro>,
}

impl PartialEq for RecursiveGroup {
    fn eq(&self, other: &Self) -> bool {
        let are_equal =
            |(a, b): (&Macro, &Macro)| a.name == b.name && a.params == b.params && a.body == b.body;
        std::ptr::eq(self, other)
            || self.definitions.len() == other.definitions.len()
                && self.definitions.iter().zip(&other.definitions).all(are_equal)
    }
}

impl Eq for RecursiveGroup {}

impl Hash for RecursiveGroup {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.definitions.iter().for_each(|definition| {
            (&definition.name, &definition.params, &definition.body).hash(state)
        });
    }
}

impl RecursiveGroup {
    /// The call of the definition at `index` on `arguments`.
    pub fn build_call(
        self: &Arc<Self>,
        index: usize,
        arguments: impl IntoIterator<Item = Term>,
    ) -> Term {
        let sort = self.definitions[index].body.sort();
        Term::new(Node::Apply(Head::Recursive(self.clone(), index)), arguments, sort)
    }

    /// The group with `rewrite` applied to each body.
    pub fn map_bodies(&self, mut rewrite: impl FnMut(&Term) -> Term) -> Arc<RecursiveGroup> {
        let definitions = self.definitions.iter().map(|definition| Macro {
            name: definition.name.clone(),
            params: definition.params.clone(),
            body: rewrite(&definition.body),
        });
        Arc::new(RecursiveGroup { definitions: definitions.collect() })
    }
}

impl Term {
    /// If this is the call of a recursive definition, returns its body on the call's operands.
    pub fn unfold_call(&self) -> Option<Term> {
        let Node::Apply(Head::Recursive(group, index)) = self.node() else { return None };
        let body = group.definitions[*index].body.rewrite_subterms(|term| match term.node() {
            Node::Apply(Head::Sibling(index)) => {
                Some(group.build_call(*index, term.operands().iter().cloned()))
            }
            _ => None,
        });
        Some(body.substitute_params(self.operands()))
    }

    /// Substitutes `bodies`, which contain no macro or `let`, for the calls of functions to
    /// synthesize, also inside recursive definitions.
    pub fn substitute_functions(&self, bodies: &[Term]) -> Term {
        // Equal calls share one instance, so that comparing them takes constant time.
        let instances = std::cell::RefCell::new(foldhash::HashMap::<Term, Term>::default());
        self.rewrite_deeply(&|term| {
            let Node::Apply(Head::Function(index)) = term.node() else { return None };
            let body = bodies.get(*index)?;
            let instantiate = || body.substitute_params(term.operands());
            Some(instances.borrow_mut().entry(term.clone()).or_insert_with(instantiate).clone())
        })
    }

    /// Like [`Term::rewrite_subterms`], but also inside the recursive definitions that use a variable
    /// or a function to synthesize.
    pub fn rewrite_deeply(&self, replace: &dyn Fn(&Term) -> Option<Term>) -> Term {
        let mut rewritten_groups = foldhash::HashMap::default();
        self.rewrite_subterms(|term| match term.node() {
            Node::Apply(Head::Recursive(group, index))
                if group.definitions.iter().any(|definition| {
                    definition.body.contains_function() || definition.body.contains_variable()
                }) =>
            {
                let rewritten: &mut Arc<RecursiveGroup> =
                    rewritten_groups.entry(group.clone()).or_insert_with(|| {
                        group.map_bodies(|body| ensure_stack(|| body.rewrite_deeply(replace)))
                    });
                Some(rewritten.build_call(*index, term.operands().iter().cloned()))
            }
            _ => replace(term),
        })
    }

    /// The distinct subterms of the term and of every definition that it calls.
    pub fn collect_subterms_deeply(&self) -> Vec<Term> {
        let (mut subterms, mut seen, mut pending) =
            (Vec::new(), foldhash::HashSet::default(), vec![self.clone()]);
        while let Some(term) = pending.pop() {
            if seen.insert(term.clone()) {
                pending.extend(term.operands().iter().rev().cloned());
                match term.node() {
                    Node::Apply(Head::Macro(called)) => pending.push(called.body.clone()),
                    Node::Apply(Head::Recursive(group, _)) => pending
                        .extend(group.definitions.iter().map(|definition| definition.body.clone())),
                    _ => {}
                }
                subterms.push(term);
            }
        }
        subterms
    }
}

/// Returns `bodies` with no macro, no `let` and no call of a function to synthesize: the call of an
/// earlier function is inlined, and a body that calls itself becomes a recursive definition. `None`
/// if an expansion is too large.
pub fn link_bodies(bodies: &[Term]) -> Option<Vec<Term>> {
    let mut linked: Vec<Term> = Vec::with_capacity(bodies.len());
    for (index, body) in bodies.iter().enumerate() {
        let mut body = body.expand_macros()?;
        let mut params = None;
        if body.contains_function() {
            body = body.substitute_functions(&linked).rewrite_subterms(|term| {
                (*term.node() == Node::Apply(Head::Function(index))).then(|| {
                    params = Some(
                        term.operands()
                            .iter()
                            .map(|operand| Binding { name: "x".into(), sort: operand.sort() })
                            .collect::<Vec<_>>(),
                    );
                    Term::new(
                        Node::Apply(Head::Sibling(0)),
                        term.operands().iter().cloned(),
                        term.sort(),
                    )
                })
            });
        }
        linked.push(match params {
            None => body,
            Some(params) => {
                let arguments: Vec<Term> = params
                    .iter()
                    .enumerate()
                    .map(|(index, param)| Term::leaf(Node::Param(index), param.sort))
                    .collect();
                Arc::new(RecursiveGroup {
                    definitions: vec![Macro { name: "f".into(), params, body }],
                })
                .build_call(0, arguments)
            }
        });
    }
    Some(linked)
}
