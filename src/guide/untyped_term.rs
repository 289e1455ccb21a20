//! Untyped terms: names and operands with no sorts, which need not conform to the grammar.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;

use crate::problem::{Function, Head, Node, Symbol, Term, ensure_stack};
use crate::theory::Value;

/// An untyped body and the name of its target function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    /// The name that it was defined under, if any.
    pub function: Option<Symbol>,
    /// The body.
    pub body: UntypedTerm,
}

impl Proposal {
    /// The bodies proposed for `function`: those with its name or with none, or all of them if none
    /// has its name.
    pub fn select_bodies(proposals: &[Proposal], function: &Function) -> Vec<UntypedTerm> {
        let is_named =
            proposals.iter().any(|proposal| proposal.function.as_ref() == Some(&function.name));
        let is_selected = |proposal: &&Proposal| {
            !is_named || proposal.function.as_ref().is_none_or(|name| *name == function.name)
        };
        proposals.iter().filter(is_selected).map(|proposal| proposal.body.clone()).collect()
    }
}

/// The root node of an untyped term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UntypedNode {
    /// A constant.
    Literal(Value),
    /// The parameter with this index, regardless of its name in the proposal.
    Param(usize),
    /// An operator, a parameter or a named constant, applied to the operands.
    Name(Symbol),
}

/// An untyped tree. Cloning is cheap, and equality is structural.
#[derive(Clone, Debug)]
pub struct UntypedTerm(Arc<UntypedTermData>);

#[derive(Debug)]
struct UntypedTermData {
    node: UntypedNode,
    operands: Vec<UntypedTerm>,
    size: u32,
    hash: u64,
}

impl UntypedTerm {
    /// The maximum node count. A larger term is replaced by a name that no grammar has, and so
    /// becomes a hole.
    pub const MAX_SIZE: u32 = 2_000;

    /// The maximum node count of a term whose `let`s repeat subterms. Only semantic repair reads
    /// such a term, in time that is linear in its distinct subterms.
    pub const MAX_SHARED_SIZE: u32 = 200_000;

    /// Creates a term from `node` and `operands`.
    pub fn new(node: UntypedNode, operands: impl IntoIterator<Item = UntypedTerm>) -> UntypedTerm {
        UntypedTerm::with_max_size(node, operands, UntypedTerm::MAX_SIZE)
    }

    /// Creates a term from `node` and `operands`, unless it has more than `max_size` nodes.
    pub(super) fn with_max_size(
        node: UntypedNode,
        operands: impl IntoIterator<Item = UntypedTerm>,
        max_size: u32,
    ) -> UntypedTerm {
        let operands: Vec<UntypedTerm> = operands.into_iter().collect();
        let size = operands.iter().map(UntypedTerm::size).fold(1, u32::saturating_add);
        if size > max_size {
            return UntypedTerm::from_name(&format!("a term over the limit of {max_size} nodes"));
        }
        UntypedTerm(Arc::new(UntypedTermData {
            hash: FixedState::default().hash_one((&node, &operands)),
            node,
            operands,
            size,
        }))
    }

    /// `head` applied to `operands`.
    pub fn from_call(head: &str, operands: impl IntoIterator<Item = UntypedTerm>) -> UntypedTerm {
        UntypedTerm::new(UntypedNode::Name(head.into()), operands)
    }

    /// A name with no operands.
    pub fn from_name(name: &str) -> UntypedTerm {
        UntypedTerm::from_call(name, [])
    }

    /// A constant.
    pub fn from_literal(value: impl Into<Value>) -> UntypedTerm {
        UntypedTerm::new(UntypedNode::Literal(value.into()), [])
    }

    /// The parameter with this index.
    pub fn from_param(index: usize) -> UntypedTerm {
        UntypedTerm::new(UntypedNode::Param(index), [])
    }

    /// Converts the function body `body`; `None` if it is too large.
    pub fn from_term(body: &Term) -> Option<UntypedTerm> {
        fn convert_term(term: &Term) -> Option<UntypedTerm> {
            let node = match term.node() {
                Node::Literal(value) => UntypedNode::Literal(value.clone()),
                Node::Param(index) => UntypedNode::Param(*index),
                Node::Apply(Head::Op(op)) => UntypedNode::Name(op.to_string().into()),
                Node::Apply(Head::Macro(called)) => UntypedNode::Name(called.name.clone()),
                Node::Apply(Head::Recursive(group, index)) => {
                    UntypedNode::Name(group.definitions[*index].name.clone())
                }
                Node::Hole(_) => UntypedNode::Name("?".into()),
                _ => return None,
            };
            let operands =
                term.operands().iter().map(|operand| ensure_stack(|| convert_term(operand)));
            Some(UntypedTerm::new(node, operands.collect::<Option<Vec<_>>>()?))
        }
        convert_term(&body.inline_lets().filter(|body| body.size() <= UntypedTerm::MAX_SIZE)?)
    }

    /// The root node.
    pub fn node(&self) -> &UntypedNode {
        &self.0.node
    }

    /// The operands.
    pub fn operands(&self) -> &[UntypedTerm] {
        &self.0.operands
    }

    /// The number of nodes.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// The name at the root, if there is one.
    pub fn head(&self) -> Option<&str> {
        if let UntypedNode::Name(name) = self.node() { Some(name) } else { None }
    }

    /// Replaces each subterm that exceeds [`UntypedTerm::MAX_SIZE`] as [`UntypedTerm::new`] does.
    pub(super) fn truncate_subterms(&self) -> UntypedTerm {
        if self.size() <= UntypedTerm::MAX_SIZE {
            return self.clone();
        }
        let operands = self.operands().iter();
        UntypedTerm::new(
            self.node().clone(),
            operands.map(|operand| ensure_stack(|| operand.truncate_subterms())),
        )
    }

    /// The tree with each parameter replaced by its argument.
    pub fn substitute_params(&self, arguments: &[UntypedTerm]) -> UntypedTerm {
        match self.node() {
            UntypedNode::Param(index) if *index < arguments.len() => arguments[*index].clone(),
            node => UntypedTerm::new(
                node.clone(),
                self.operands()
                    .iter()
                    .map(|operand| ensure_stack(|| operand.substitute_params(arguments))),
            ),
        }
    }
}

impl PartialEq for UntypedTerm {
    fn eq(&self, other: &UntypedTerm) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.hash == other.0.hash
                && self.node() == other.node()
                // A larger term is too costly to compare, and a collision only loses a proposal.
                && (self.size() > UntypedTerm::MAX_SIZE || ensure_stack(|| self.operands() == other.operands()))
    }
}

impl Eq for UntypedTerm {}

impl Hash for UntypedTerm {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
