//! Reduces the synthesis of a function from examples to the synthesis of the holes of a fixed term.

use std::sync::Arc;

use itertools::Itertools;

use crate::problem::{Function, Node, NonterminalId, Rule, RuleBody, Term};
use crate::rewrite::terms::as_conditional;
use crate::search::reconstruction::Wrapper;
use crate::theory::{Op, Value};

/// The operators in which bit-vector deduction is strongest, with their arities.
const BITWISE_OPERATORS: [(Op, usize); 4] =
    [(Op::BvAnd, 2), (Op::BvOr, 2), (Op::BvXor, 2), (Op::BvNot, 1)];

/// A function body with holes. On each input it returns the value of at most one hole.
#[derive(Clone)]
pub struct Sketch {
    pub template: Term,
    /// The function to synthesize for each hole.
    pub holes: Vec<Function>,
    /// Whether the instances of `template` include every term of the grammar.
    pub is_complete: bool,
    /// `template` as nested conditionals whose tests have no holes.
    selector: Term,
}

fn contains_hole(term: &Term) -> bool {
    term.collect_subterms().iter().any(|subterm| subterm.as_hole().is_some())
}

fn is_selector(term: &Term) -> bool {
    let is_selecting = |subterm: &Term| match as_conditional(subterm) {
        Some([test, ..]) => !contains_hole(test),
        None => !subterm.operands().iter().any(contains_hole),
    };
    term.collect_subterms().iter().all(is_selecting)
}

fn with_start(function: &Function, start: NonterminalId) -> Function {
    Function { grammar: Arc::new(function.grammar.with_start(start)), ..function.clone() }
}

impl Sketch {
    /// The start symbol's only rule if that selects among its holes by tests on the parameters,
    /// else a single hole.
    pub fn new(function: Function) -> Sketch {
        let grammar = &function.grammar;
        if let Ok((_, rule)) = grammar.rules_of(grammar.start()).exactly_one()
            && let (Some(template), Some(selector)) = (rule.template(), &rule.expanded_template)
            && function.max_weight.is_none()
            && is_selector(selector)
            && rule.operands.iter().all(|&operand| grammar[operand].sort == function.sort)
        {
            let holes = rule.operands.iter().map(|&operand| with_start(&function, operand));
            let (template, selector) = (template.clone(), selector.clone());
            return Sketch { template, holes: holes.collect(), is_complete: true, selector };
        }
        let hole = Term::leaf(Node::Hole(0), function.sort);
        Sketch { template: hole.clone(), holes: vec![function], is_complete: true, selector: hole }
    }

    /// The start symbol's only compound rule, if that is a [`Wrapper`].
    pub fn from_wrapper(function: &Function) -> Option<Sketch> {
        let grammar = &function.grammar;
        let rules = grammar.rules_of(grammar.start());
        let (rule, _) = rules.filter(|(_, rule)| !rule.operands.is_empty()).exactly_one().ok()?;
        let wrapper = Wrapper::new(grammar, rule)?;
        Some(Sketch {
            template: wrapper.to_template(grammar)?,
            holes: vec![with_start(function, wrapper.get_nonterminal(grammar))],
            is_complete: false,
            selector: Term::leaf(Node::Hole(0), function.sort),
        })
    }

    /// Adds the bitwise operators to each hole whose start symbol has only some of them; `None` if
    /// there is no such hole. Reconstruction must then emulate the added operators.
    pub fn add_bitwise_operators(&self) -> Option<Sketch> {
        let mut relaxed = Sketch { is_complete: false, ..self.clone() };
        let mut is_changed = false;
        for function in &mut relaxed.holes {
            let start = function.grammar.start();
            let is_missing = |op: Op| function.grammar.find_operator_rule(start, op).is_none();
            let missing = BITWISE_OPERATORS.into_iter().filter(|&(op, _)| is_missing(op));
            let missing = missing.collect_vec();
            if missing.len() == BITWISE_OPERATORS.len() {
                continue;
            }
            for (op, arity) in missing {
                let holes = (0..arity).map(|index| Term::leaf(Node::Hole(index), function.sort));
                let rule = Rule::new(RuleBody::Template(Term::op(op, holes)), vec![start; arity]);
                Arc::make_mut(&mut function.grammar).add_rule([start], rule);
                is_changed = true;
            }
        }
        is_changed.then_some(relaxed)
    }

    /// Returns the hole or the hole-free term that the sketch evaluates to on `inputs`; `None` if
    /// a test has no specified value.
    pub fn select_branch(&self, inputs: &[Value]) -> Option<&Term> {
        let mut branch = &self.selector;
        while let Some([test, then, otherwise]) = as_conditional(branch) {
            branch = if test.evaluate(inputs)?.as_bool()? { then } else { otherwise };
        }
        Some(branch)
    }
}
