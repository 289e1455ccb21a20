//! Type-checks proposals in the full theory, regardless of the grammar. A subterm that has no
//! meaning becomes a hole of the sort that its context requires.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{UntypedNode, UntypedTerm, familiar};
use crate::problem::{
    BinderKind, Binding, Function, Head, Macro, Node, Symbol, Term, ensure_stack,
};
use crate::theory::{Bits, Op, Rational, RealOp, Sort};

/// The maximum total node count of the proposals that are type-checked.
const MAX_TOTAL_NODES: u32 = 1 << 20;

/// A well-sorted proposal, which the grammar need not derive.
#[derive(Clone, Debug)]
pub struct TypedProposal {
    /// The body.
    pub body: Term,
    /// How many times it was proposed.
    pub count: u32,
    /// Whether `body` has no hole.
    pub is_complete: bool,
}

/// Type-checks the distinct `bodies` of `function`, the most frequent first. They may call `macros`
/// and the macros of the grammar. A body with an ambiguous operator gives one result per meaning.
pub fn check_proposals(
    function: &Function,
    macros: &[Arc<Macro>],
    bodies: &[UntypedTerm],
) -> Vec<TypedProposal> {
    let mut checker = TypeChecker::new(function, macros);
    let counts = bodies.iter().counts();
    let mut node_count: u32 = 0;
    let mut proposals = Vec::new();
    for body in bodies.iter().unique().sorted_by_key(|body| Reverse(counts[body])) {
        node_count = node_count.saturating_add(body.size());
        if node_count > MAX_TOTAL_NODES {
            break;
        }
        checker.is_ambiguous = false;
        for meaning_index in 0..2 {
            checker.cache.clear();
            (checker.meaning_index, checker.has_hole) = (meaning_index, false);
            let typed = checker.infer_term(body).and_then(|term| coerce_term(&term, function.sort));
            let (count, is_complete) = (counts[body] as u32, !checker.has_hole);
            proposals.extend(typed.map(|body| TypedProposal { body, count, is_complete }));
            if !checker.is_ambiguous {
                break;
            }
        }
    }
    proposals
}

/// Whether the logic of `function`, which has no grammar of the user's, allows `body`. The default
/// grammar shows which sorts and which arithmetic the logic has.
pub fn is_in_logic(function: &Function, body: &Term) -> bool {
    let grammar = &function.grammar;
    let is_same_theory =
        |left: Sort, right: Sort| left == right || left.width().and(right.width()).is_some();
    let has_sort = |sort: Sort| {
        let sort = if sort == Sort::RegLan { Sort::String } else { sort };
        let mut sorts = grammar.nonterminals().map(|(_, nonterminal)| nonterminal.sort);
        sort == Sort::Bool || sorts.any(|allowed| is_same_theory(allowed, sort))
    };
    let is_nonlinear =
        grammar.nonterminals().any(|(id, _)| grammar.find_closed_rule(id, Op::Mul).is_some());
    let is_variable = |operand: &&Term| operand.evaluate(&[]).is_none();
    body.collect_subterms().iter().all(|subterm| {
        has_sort(subterm.sort())
            && match subterm.as_op() {
                Some(Op::Primitive(_) | Op::Extension(_)) => false,
                _ if is_nonlinear => true,
                Some(Op::Mul) => subterm.operands().iter().filter(is_variable).count() <= 1,
                Some(Op::Div | Op::Mod | Op::Real(RealOp::Div)) => {
                    !subterm.operands()[1..].iter().any(|divisor| is_variable(&divisor))
                }
                _ => true,
            }
    })
}

struct TypeChecker<'a> {
    function: &'a Function,
    macros: HashMap<Symbol, Arc<Macro>>,
    /// The operators and nullary symbols of the grammar that have no global name, such as
    /// constructors.
    grammar_symbols: Vec<Term>,
    cache: HashMap<UntypedTerm, Option<Term>>,
    /// The variables of the enclosing quantifiers, innermost last.
    bound_variables: Vec<Binding>,
    /// Selects the meaning of ambiguous operators.
    meaning_index: usize,
    is_ambiguous: bool,
    has_hole: bool,
}

impl<'a> TypeChecker<'a> {
    fn new(function: &'a Function, macros: &[Arc<Macro>]) -> TypeChecker<'a> {
        let templates = function.grammar.rules().filter_map(|(_, rule)| rule.template());
        let subterms = templates.flat_map(Term::collect_subterms);
        let grammar_symbols = subterms
            .filter(|term| !matches!(term.node(), Node::Hole(_) | Node::Param(_)))
            .collect_vec();
        let called = grammar_symbols.iter().filter_map(|term| match term.node() {
            Node::Apply(Head::Macro(called)) => Some(called),
            _ => None,
        });
        let macros = called
            .chain(macros)
            .filter(|called| !called.body.contains_function() && !called.body.contains_variable());
        TypeChecker {
            function,
            macros: macros.map(|called| (called.name.clone(), called.clone())).collect(),
            grammar_symbols,
            cache: HashMap::default(),
            bound_variables: Vec::new(),
            meaning_index: 0,
            is_ambiguous: false,
            has_hole: false,
        }
    }

    fn infer_term(&mut self, term: &UntypedTerm) -> Option<Term> {
        let name = match term.node() {
            UntypedNode::Literal(value) => return Some(Term::literal(value.clone())),
            UntypedNode::Param(index) => return self.build_param(*index),
            UntypedNode::Name(name) => name,
        };
        if let Some(cached) = self.cache.get(term) {
            return cached.clone();
        }
        let typed = ensure_stack(|| self.infer_application(name, term.operands()));
        self.cache.insert(term.clone(), typed.clone());
        typed
    }

    fn build_param(&self, index: usize) -> Option<Term> {
        Some(Term::leaf(Node::Param(index), self.function.params.get(index)?.sort))
    }

    fn infer_application(&mut self, name: &str, operands: &[UntypedTerm]) -> Option<Term> {
        if let Some(bound) = self.bound_variables.iter().rfind(|bound| *bound.name == *name) {
            return operands.is_empty().then(|| bound.to_local());
        }
        if let ("forall" | "exists", [variables @ .., body]) = (name, operands) {
            let kind = if name == "forall" { BinderKind::Forall } else { BinderKind::Exists };
            return self.infer_quantifier(kind, variables, body);
        }
        if operands.is_empty()
            && let Some(index) = self.function.params.iter().position(|param| *param.name == *name)
        {
            return self.build_param(index);
        }
        if let Some(field) = convert_field_access(name, operands) {
            return self.infer_term(&field);
        }
        let operands = operands.iter().map(|operand| self.infer_term(operand)).collect_vec();
        if let Some(complete) = operands.iter().cloned().collect::<Option<Vec<Term>>>() {
            return self.apply_with_coercion(name, &complete);
        }
        let known_sorts = operands.iter().flatten().map(Term::sort);
        let sorts = known_sorts.chain([self.function.sort, Sort::Int, Sort::String, Sort::Bool]);
        self.has_hole = true;
        sorts.unique().collect_vec().into_iter().find_map(|sort| {
            let hole = Term::leaf(Node::Hole(0), sort);
            let filled = operands.iter().map(|operand| operand.as_ref().unwrap_or(&hole).clone());
            self.apply_symbol(name, &filled.collect_vec())
        })
    }

    /// Each of `variables` is a name applied to the name of its sort.
    fn infer_quantifier(
        &mut self,
        kind: BinderKind,
        variables: &[UntypedTerm],
        body: &UntypedTerm,
    ) -> Option<Term> {
        let declare_variable = |variable: &UntypedTerm| {
            let sort_name = variable.operands().first()?.head()?;
            let mut sorts = self.function.params.iter().map(|param| param.sort).chain([
                Sort::Int,
                Sort::Real,
                Sort::Bool,
                Sort::String,
            ]);
            Some(Binding {
                name: variable.head()?.into(),
                sort: sorts.find(|sort| sort.to_string() == sort_name)?,
            })
        };
        let variables: Vec<Binding> =
            variables.iter().map(declare_variable).collect::<Option<_>>()?;
        let (outer_count, outer_cache) =
            (self.bound_variables.len(), std::mem::take(&mut self.cache));
        self.bound_variables.extend(variables.iter().cloned());
        let body = self.infer_term(body).filter(|body| body.sort() == Sort::Bool);
        self.bound_variables.truncate(outer_count);
        self.cache = outer_cache;
        Some(Term::bind(kind, variables, body?))
    }

    /// Applies `name`, converting operands to the sort of a sibling if they do not fit as given.
    fn apply_with_coercion(&mut self, name: &str, operands: &[Term]) -> Option<Term> {
        self.apply_symbol(name, operands).or_else(|| {
            let sorts = operands.iter().map(Term::sort).chain([self.function.sort]);
            sorts.unique().collect_vec().into_iter().find_map(|sort| {
                let coerce = |operand: &Term| coerce_term(operand, sort).unwrap_or(operand.clone());
                self.apply_symbol(name, &operands.iter().map(coerce).collect_vec())
            })
        })
    }

    fn apply_symbol(&mut self, name: &str, operands: &[Term]) -> Option<Term> {
        let sorts = || operands.iter().map(Term::sort);
        if let Some(called) = self.macros.get(name)
            && called.params.iter().map(|param| param.sort).eq(sorts())
        {
            let head = Node::Apply(Head::Macro(called.clone()));
            return Some(Term::new(head, operands.iter().cloned(), called.body.sort()));
        }
        let is_called = |term: &&Term| {
            matches!(term.node(), Node::Apply(Head::Recursive(group, index)) if *group.definitions[*index].name == *name)
                && term.operands().iter().map(Term::sort).eq(sorts())
        };
        if let Some(call) = self.grammar_symbols.iter().find(is_called) {
            return Some(call.with_operands(operands.iter().cloned()));
        }
        let op = Op::from_name(name, operands.len()).or_else(|| parse_indexed_operator(name));
        let standard = op.and_then(|op| Term::try_op(op, operands.iter().cloned()));
        let declared = || {
            let ops = self.grammar_symbols.iter().filter_map(Term::as_op);
            let mut named = ops
                .filter(|op| op.name() == name || name.starts_with('(') && op.to_string() == name);
            named.find_map(|op| Term::try_op(op, operands.iter().cloned())).or_else(|| {
                let is_named =
                    |term: &&Term| term.as_literal().is_some_and(|value| value.to_string() == name);
                self.grammar_symbols.iter().filter(|_| operands.is_empty()).find(is_named).cloned()
            })
        };
        standard.or_else(declared).or_else(|| {
            let meanings = familiar::list_meanings(&familiar::normalize_name(name), operands);
            self.is_ambiguous |= meanings.len() > 1;
            meanings.get(self.meaning_index).or(meanings.first()).cloned()
        })
    }
}

/// Converts an access to an element of `(split text separator)` to `(split text separator index)`.
fn convert_field_access(name: &str, operands: &[UntypedTerm]) -> Option<UntypedTerm> {
    let is_split = |list: &&UntypedTerm| {
        list.head().is_some_and(|head| head.ends_with("split")) && list.operands().len() < 3
    };
    let list = operands.iter().find(is_split)?;
    let index = match (&*familiar::normalize_name(name), operands) {
        ("first" | "head" | "car", [_]) => UntypedTerm::from_literal(0),
        ("second", [_]) => UntypedTerm::from_literal(1),
        ("last", [_]) => UntypedTerm::from_literal(-1),
        ("nth" | "at" | "get" | "getitem" | "index" | "ref" | "select", [left, right]) => {
            if left == list { right } else { left }.clone()
        }
        _ => return None,
    };
    let separator = list.operands().get(1).cloned().unwrap_or(UntypedTerm::from_literal(" "));
    Some(UntypedTerm::from_call("split", [list.operands().first()?.clone(), separator, index]))
}

/// Parses a name of the form `(_ extract 7 0)`.
fn parse_indexed_operator(name: &str) -> Option<Op> {
    let mut words = name.strip_prefix("(_ ")?.strip_suffix(')')?.split(' ');
    let name = words.next()?;
    let indices: Vec<u32> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
    Op::from_indexed_name(name, &indices)
}

/// Converts `term` to `sort` as a dynamically typed language would.
fn coerce_term(term: &Term, sort: Sort) -> Option<Term> {
    match (term.sort(), sort) {
        (actual, expected) if actual == expected => Some(term.clone()),
        (Sort::Int, Sort::String) => Some(Term::op(Op::StrFromInt, [term.clone()])),
        (Sort::Int, Sort::Real) => {
            Some(Term::literal(Rational::from(term.evaluate(&[])?.as_int()?.clone())))
        }
        (Sort::Int, Sort::BitVec(width @ ..=64)) => {
            Some(Term::literal(Bits::new(term.as_literal()?.as_int()?.to_i64()? as u64, width)))
        }
        _ => None,
    }
}
