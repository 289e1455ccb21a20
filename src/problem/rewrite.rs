//! Substitution, and expansion of macros and `let`s. Both preserve subterm sharing.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Binding, Head, Node, Symbol, Term, ensure_stack};
use crate::theory::{ExtensionOp, NaryAttribute, Op, RealOp, Value};

/// The maximum number of nodes that one expansion may build; nested macros can need exponentially
/// many.
const MAX_EXPANDED_NODES: usize = 1 << 20;
/// A power with a constant exponent up to this one is expanded to a product.
const MAX_UNROLLED_EXPONENT: i64 = 64;

impl Term {
    /// Rebuilds the term bottom-up. `replace` receives each distinct subterm, already rebuilt, and
    /// may return a replacement of the same sort. Macro bodies are not traversed.
    pub fn rewrite_subterms(&self, mut replace: impl FnMut(&Term) -> Option<Term>) -> Term {
        fn rewrite_subterm(
            term: &Term,
            replace: &mut dyn FnMut(&Term) -> Option<Term>,
            cache: &mut HashMap<usize, Term>,
        ) -> Term {
            if let Some(cached) = cache.get(&term.address()) {
                return cached.clone();
            }
            let operands: SmallVec<Term, 3> = term
                .operands()
                .iter()
                .map(|operand| ensure_stack(|| rewrite_subterm(operand, replace, cache)))
                .collect();
            let unchanged = operands
                .iter()
                .zip(term.operands())
                .all(|(new, old)| new.address() == old.address());
            let rebuilt = if unchanged { term.clone() } else { term.with_operands(operands) };
            let result = replace(&rebuilt).unwrap_or(rebuilt);
            if term.is_shared() {
                cache.insert(term.address(), result.clone());
            }
            result
        }
        rewrite_subterm(self, &mut replace, &mut HashMap::default())
    }

    /// The term with each [`Node::Param`] replaced by its argument.
    pub fn substitute_params(&self, arguments: &[Term]) -> Term {
        self.avoid_capture(arguments).rewrite_subterms(|term| {
            if let Node::Param(index) = term.node() {
                Some(arguments[*index].clone())
            } else {
                None
            }
        })
    }

    /// Replaces each [`Node::Hole`] by the element of `replacements` at its index.
    pub fn substitute_holes(&self, replacements: &[Term]) -> Term {
        self.rewrite_subterms(|term| term.as_hole().map(|index| replacements[index].clone()))
    }

    /// The term with its `let`s substituted; `None` if that is too large.
    pub fn inline_lets(&self) -> Option<Term> {
        Expander { inline_macros: false, ..Expander::default() }
            .expand_term(self, &mut Scope::default())
    }

    /// Returns an equivalent term with no macros, no `let`s and every n-ary operator binary; `None`
    /// if it is too large. Free locals are unchanged.
    pub fn expand_macros(&self) -> Option<Term> {
        Expander { inline_macros: true, ..Expander::default() }
            .expand_term(self, &mut Scope::default())
    }
}

#[derive(Default)]
struct Expander {
    inline_macros: bool,
    node_count: usize,
    call_cache: HashMap<Term, Term>,
    /// The variables of the enclosing binders, also those around a macro's call.
    bound_names: Vec<Symbol>,
}

#[derive(Default)]
struct Scope<'a> {
    arguments: Option<&'a [Term]>,
    locals: HashMap<Symbol, Vec<Term>>,
    cache: HashMap<usize, Term>,
}

impl Expander {
    fn expand_term(&mut self, term: &Term, scope: &mut Scope<'_>) -> Option<Term> {
        if let Some(cached) = scope.cache.get(&term.address()) {
            return Some(cached.clone());
        }
        self.node_count += 1;
        if self.node_count > MAX_EXPANDED_NODES {
            return None;
        }
        let result = match term.node() {
            Node::Param(index) => {
                scope.arguments.map_or(term, |arguments| &arguments[*index]).clone()
            }
            Node::Local(name) => {
                scope.locals.get(name).and_then(|values| values.last()).unwrap_or(term).clone()
            }
            Node::Apply(head) => ensure_stack(|| self.expand_application(term, head, scope))?,
            _ => term.clone(),
        };
        if term.is_shared() {
            scope.cache.insert(term.address(), result.clone());
        }
        Some(result)
    }

    fn expand_application(
        &mut self,
        term: &Term,
        head: &Head,
        scope: &mut Scope<'_>,
    ) -> Option<Term> {
        let eager = match head {
            Head::Let(names) => &term.operands()[..names.len()],
            Head::Binder(_) => &[],
            _ => term.operands(),
        };
        let operands: Vec<Term> =
            eager.iter().map(|operand| self.expand_term(operand, scope)).collect::<Option<_>>()?;
        match head {
            Head::Let(names) => {
                self.expand_in_scope(&term.operands()[names.len()], names, operands, scope)
            }
            Head::Binder(binder) => {
                // A variable that shadows another is renamed, because a substituted term may use
                // the outer one.
                let outer_count = self.bound_names.len();
                let rename = |Binding { name, sort }: &Binding| match self
                    .bound_names
                    .contains(name)
                {
                    true => Binding { name: format!("{name}|s{outer_count}").into(), sort: *sort },
                    false => Binding { name: name.clone(), sort: *sort },
                };
                let renamed: Vec<Binding> = binder.variables.iter().map(rename).collect();
                let names: Vec<Symbol> =
                    binder.variables.iter().map(|variable| variable.name.clone()).collect();
                self.bound_names.extend(renamed.iter().map(|variable| variable.name.clone()));
                let locals = renamed.iter().map(Binding::to_local).collect();
                let body = self.expand_in_scope(&term.operands()[0], &names, locals, scope);
                self.bound_names.truncate(outer_count);
                Some(Term::bind(binder.kind, renamed, body?))
            }
            Head::Op(Op::Real(RealOp::Coerce)) if self.inline_macros => {
                let to_real = Term::op(Op::Real(RealOp::ToReal), operands);
                Some(
                    to_real.operands()[0]
                        .as_literal()
                        .and_then(|_| to_real.evaluate(&[]))
                        .map_or(to_real, Term::literal),
                )
            }
            Head::Op(Op::Extension(ExtensionOp::Power))
                if self.inline_macros
                    && let Some(count @ 1..=MAX_UNROLLED_EXPONENT) = get_exponent(&operands[1]) =>
            {
                self.expand_nary_operator(Op::Mul, vec![operands[0].clone(); count as usize])
            }
            Head::Macro(called) if self.inline_macros => {
                let call = term.with_operands(operands);
                if let Some(cached) = self.call_cache.get(&call) {
                    return Some(cached.clone());
                }
                let mut inner = Scope { arguments: Some(call.operands()), ..Scope::default() };
                let body = self.expand_term(&called.body, &mut inner)?;
                self.call_cache.insert(call, body.clone());
                Some(body)
            }
            Head::Op(op) if self.inline_macros && op.nary_attribute() != NaryAttribute::Fixed => {
                self.expand_nary_operator(*op, operands)
            }
            _ => Some(term.with_operands(operands)),
        }
    }

    fn expand_in_scope(
        &mut self,
        body: &Term,
        names: &[Symbol],
        values: Vec<Term>,
        scope: &mut Scope<'_>,
    ) -> Option<Term> {
        for (name, value) in names.iter().zip(values) {
            scope.locals.entry(name.clone()).or_default().push(value);
        }
        let outer = std::mem::take(&mut scope.cache);
        let body = self.expand_term(body, scope);
        scope.cache = outer;
        for name in names {
            scope.locals.get_mut(name)?.pop();
        }
        body
    }

    fn expand_nary_operator(&mut self, op: Op, operands: Vec<Term>) -> Option<Term> {
        let apply_binary = |left: &Term, right: &Term| Term::op(op, [left.clone(), right.clone()]);
        let conjoin = |left: Term, right: Term| Term::op(Op::And, [left, right]);
        match op.nary_attribute() {
            NaryAttribute::RightAssoc => {
                operands.into_iter().rev().reduce(|right, left| apply_binary(&left, &right))
            }
            NaryAttribute::Chainable => operands
                .windows(2)
                .map(|window| apply_binary(&window[0], &window[1]))
                .reduce(conjoin),
            NaryAttribute::Pairwise if operands.len().pow(2) > MAX_EXPANDED_NODES => None,
            NaryAttribute::Pairwise => (1..operands.len())
                .flat_map(|right| (0..right).map(move |left| (left, right)))
                .map(|(left, right)| apply_binary(&operands[left], &operands[right]))
                .reduce(conjoin),
            NaryAttribute::LeftAssoc | NaryAttribute::Fixed => {
                operands.into_iter().reduce(|left, right| apply_binary(&left, &right))
            }
        }
    }
}

fn get_exponent(term: &Term) -> Option<i64> {
    match term.as_literal()? {
        Value::Real(real) if real.is_integer() => real.numerator().to_i64(),
        value => value.as_small_int(),
    }
}
