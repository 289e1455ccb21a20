//! Immutable, sorted terms that share their subterms.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::{Binder, Binding, RecursiveGroup};
use crate::theory::{Op, Sort, Value};

/// A user-defined identifier, without the bars of a quoted symbol.
pub type Symbol = Arc<str>;

/// Runs `recurse` on a fresh stack segment if the current one is nearly full. Every recursion over
/// terms uses it.
#[inline]
pub fn ensure_stack<T>(recurse: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, recurse)
}

/// A `define-fun`. Names are unique within a problem, so macros compare by name.
#[derive(Debug)]
pub struct Macro {
    /// The name.
    pub name: Symbol,
    /// The parameters, which the body references as [`Node::Param`].
    pub params: Vec<Binding>,
    /// The body.
    pub body: Term,
}

impl PartialEq for Macro {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Macro {}

impl Hash for Macro {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// What is applied to operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    /// A theory's operator.
    Op(Op),
    /// A defined function.
    Macro(Arc<Macro>),
    /// The function to synthesize with this index.
    Function(usize),
    /// A `let` of these names: one operand for each, then the body. Only grammars and solutions
    /// keep their `let`s; elsewhere the parser substitutes them.
    Let(Arc<[Symbol]>),
    /// A quantifier or a `lambda`; the one operand is its body.
    Binder(Arc<Binder>),
    /// The recursive definition with this index in the group.
    Recursive(Arc<RecursiveGroup>, usize),
    /// Inside the body of a recursive definition, the definition with this index in the same group.
    Sibling(usize),
}

/// The root node of a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A constant.
    Literal(Value),
    /// The parameter with this index of the enclosing function or macro.
    Param(usize),
    /// The declared variable with this index.
    Variable(usize),
    /// The operand with this index of a grammar rule.
    Hole(usize),
    /// A name bound by a `Head::Let` or a `Head::Binder`.
    Local(Symbol),
    /// An application to the term's operands.
    Apply(Head),
}

/// A term. Cloning is cheap, and equality and hashing are structural.
#[derive(Clone, Debug)]
pub struct Term(Arc<TermData>);

#[derive(Debug)]
struct TermData {
    node: Node,
    operands: SmallVec<Term, 3>,
    sort: Sort,
    size: u32,
    depth: u32,
    hash: u64,
    /// The `CONTAINS_` flags of the term and of the definitions that it calls.
    flags: u8,
}

const CONTAINS_FUNCTION: u8 = 1;
const CONTAINS_VARIABLE: u8 = 2;
const CONTAINS_BINDER: u8 = 4;
const CONTAINS_RECURSION: u8 = 8;
const CONTAINS_LOCAL: u8 = 16;

impl Term {
    /// Creates a term from `node` and `operands`. `sort` is not checked.
    pub fn new(node: Node, operands: impl IntoIterator<Item = Term>, sort: Sort) -> Term {
        let operands: SmallVec<Term, 3> = operands.into_iter().collect();
        let (own_flags, definitions): (u8, &[Macro]) = match &node {
            Node::Variable(_) => (CONTAINS_VARIABLE, &[]),
            Node::Local(_) => (CONTAINS_LOCAL, &[]),
            Node::Apply(Head::Function(_)) => (CONTAINS_FUNCTION, &[]),
            Node::Apply(Head::Binder(_)) => (CONTAINS_BINDER, &[]),
            Node::Apply(Head::Sibling(_)) => (CONTAINS_RECURSION, &[]),
            Node::Apply(Head::Recursive(group, _)) => (CONTAINS_RECURSION, &group.definitions),
            Node::Apply(Head::Macro(called)) => (0, std::slice::from_ref(&**called)),
            _ => (0, &[]),
        };
        let children = || operands.iter().chain(definitions.iter().map(|called| &called.body));
        Term(Arc::new(TermData {
            size: operands.iter().fold(1, |size: u32, operand| size.saturating_add(operand.size())),
            depth: 1 + children().map(Term::depth).max().unwrap_or(0),
            hash: FixedState::default().hash_one((&node, &operands[..])),
            flags: children().fold(own_flags, |flags, child| flags | child.0.flags),
            node,
            operands,
            sort,
        }))
    }

    /// A term with no operands.
    pub fn leaf(node: Node, sort: Sort) -> Term {
        Term::new(node, [], sort)
    }

    /// A constant of an SMT-LIB sort.
    pub fn literal(value: impl Into<Value>) -> Term {
        let value = value.into();
        let sort = value.sort();
        Term::leaf(Node::Literal(value), sort)
    }

    /// `op` applied to `operands`, or `None` if the application is ill-sorted.
    pub fn try_op(op: Op, operands: impl IntoIterator<Item = Term>) -> Option<Term> {
        let operands: SmallVec<Term, 3> = operands.into_iter().collect();
        let sorts: SmallVec<Sort, 4> = operands.iter().map(Term::sort).collect();
        Some(Term::new(Node::Apply(Head::Op(op)), operands, op.result_sort(&sorts)?))
    }

    /// `op` applied to `operands`.
    ///
    /// # Panics
    /// If the application is ill-sorted.
    pub fn op(op: Op, operands: impl IntoIterator<Item = Term>) -> Term {
        Term::try_op(op, operands).unwrap_or_else(|| panic!("ill-sorted operands for {op}"))
    }

    /// The same application with other operands of the same sorts.
    pub fn with_operands(&self, operands: impl IntoIterator<Item = Term>) -> Term {
        Term::new(self.node().clone(), operands, self.sort())
    }

    /// The root node.
    pub fn node(&self) -> &Node {
        &self.0.node
    }

    /// The operands; none for a leaf.
    pub fn operands(&self) -> &[Term] {
        &self.0.operands
    }

    /// The sort.
    pub fn sort(&self) -> Sort {
        self.0.sort
    }

    /// The number of nodes when written out as a tree, saturating.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    /// The longest path to a leaf, also through the bodies of macros.
    pub fn depth(&self) -> u32 {
        self.0.depth
    }

    /// Whether a function to synthesize is called, directly or through a macro.
    pub fn contains_function(&self) -> bool {
        self.0.flags & CONTAINS_FUNCTION != 0
    }

    /// Whether a declared variable occurs, directly or through a macro.
    pub fn contains_variable(&self) -> bool {
        self.0.flags & CONTAINS_VARIABLE != 0
    }

    /// Whether a quantifier or a `lambda` occurs, directly or through a macro.
    pub fn contains_binder(&self) -> bool {
        self.0.flags & CONTAINS_BINDER != 0
    }

    /// Whether a recursive definition is called, directly or through a macro.
    pub fn contains_recursion(&self) -> bool {
        self.0.flags & CONTAINS_RECURSION != 0
    }

    /// Whether a [`Node::Local`] occurs, free or bound.
    pub fn contains_local(&self) -> bool {
        self.0.flags & CONTAINS_LOCAL != 0
    }

    /// The operator, if this is the application of one.
    pub fn as_op(&self) -> Option<Op> {
        if let Node::Apply(Head::Op(op)) = self.node() { Some(*op) } else { None }
    }

    /// The value, if this is a constant.
    pub fn as_literal(&self) -> Option<&Value> {
        if let Node::Literal(value) = self.node() { Some(value) } else { None }
    }

    /// The index, if this is a hole.
    pub fn as_hole(&self) -> Option<usize> {
        if let Node::Hole(index) = self.node() { Some(*index) } else { None }
    }

    /// The value, if the term is the text of one, such as `(cons (/ 1.0 2.0) nil)`.
    pub fn as_constant(&self) -> Option<Value> {
        if let Some(value) = self.as_literal() {
            return Some(value.clone());
        }
        let op = self.as_op().filter(|op| op.is_value_constructor() && self.size() < 1 << 16)?;
        // Integers have only the literals that the parser folds.
        let is_literal_syntax = self.sort() != Sort::Int;
        let operands = self.operands().iter().map(|operand| ensure_stack(|| operand.as_constant()));
        op.apply(&operands.collect::<Option<Vec<Value>>>().filter(|_| is_literal_syntax)?)
    }

    /// Collects the distinct subterms in postorder. Macro bodies are not traversed.
    pub fn collect_subterms(&self) -> Vec<Term> {
        self.collect_subterms_entering(&|_| true)
    }

    /// Like [`Term::collect_subterms`], but a quantifier or a `lambda` counts as a leaf.
    pub fn collect_subterms_outside_binders(&self) -> Vec<Term> {
        self.collect_subterms_entering(&|term| term.as_binder().is_none())
    }

    fn collect_subterms_entering(&self, should_enter: &impl Fn(&Term) -> bool) -> Vec<Term> {
        fn visit_subterm(
            term: &Term,
            should_enter: &impl Fn(&Term) -> bool,
            seen: &mut foldhash::HashSet<Term>,
            order: &mut Vec<Term>,
        ) {
            if seen.insert(term.clone()) {
                for operand in if should_enter(term) { term.operands() } else { &[] } {
                    ensure_stack(|| visit_subterm(operand, should_enter, seen, order));
                }
                order.push(term.clone());
            }
        }
        let mut order = Vec::new();
        visit_subterm(self, should_enter, &mut Default::default(), &mut order);
        order
    }

    /// The allocation's address, a unique key while the term is alive.
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// Whether a traversal should memoize the term: it is deep and may be visited more than once.
    pub(super) fn is_shared(&self) -> bool {
        self.depth() > 4 && Arc::strong_count(&self.0) > 1
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        /// `visited_pairs` memoizes comparisons, because a term with sharing can be exponentially
        /// larger as a tree.
        fn are_equal(
            a: &Term,
            b: &Term,
            visited_pairs: &mut HashSet<(usize, usize), FixedState>,
        ) -> bool {
            if a.address() == b.address() {
                return true;
            }
            if a.0.hash != b.0.hash
                || a.sort() != b.sort()
                || a.node() != b.node()
                || a.size() != b.size()
            {
                return false;
            }
            (a.size() > 256 && !visited_pairs.insert((a.address(), b.address())))
                || a.operands().len() == b.operands().len()
                    && a.operands()
                        .iter()
                        .zip(b.operands())
                        .all(|(a, b)| ensure_stack(|| are_equal(a, b, visited_pairs)))
        }
        are_equal(self, other, &mut HashSet::default())
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Drop for TermData {
    fn drop(&mut self) {
        if self.depth > 64 {
            ensure_stack(|| {
                self.operands.clear();
                self.node = Node::Hole(0);
            });
        }
    }
}
