//! The grammar that is searched when a function has none.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::{
    Binding, Grammar, GrammarBuilder, Node, NonterminalId, RecursiveGroup, Rule, RuleBody, Term,
};
use crate::theory::{
    Bits, ExtensionOp, NaryAttribute, Op, Rational, RealOp, RoundingMode, Sort, Value,
    list_default_operators,
};

/// Operators that are redundant with others in the grammar, or rarely occur in solutions.
const EXCLUDED_OPERATORS: &[Op] = &[
    Op::Implies,
    Op::Distinct,
    Op::Gt,
    Op::Ge,
    Op::Neg,
    Op::Abs,
    Op::StrReplaceAll,
    Op::StrLt,
    Op::StrLe,
    Op::StrToCode,
    Op::StrFromCode,
    Op::StrIsDigit,
    Op::BvNand,
    Op::BvNor,
    Op::BvXnor,
    Op::BvSmod,
    Op::BvUgt,
    Op::BvUge,
    Op::BvSgt,
    Op::BvSge,
];

/// The declarations that a default grammar depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct GrammarContext<'a> {
    /// The logic; empty for all theories.
    pub logic: &'a str,
    /// The recursive definitions that a body may call.
    pub recursive_groups: &'a [Arc<RecursiveGroup>],
    /// The names of the operators that a user's declaration shadows.
    pub shadowed_names: &'a [&'a str],
}

struct DefaultGrammarBuilder<'a> {
    builder: GrammarBuilder,
    by_sort: BTreeMap<Sort, NonterminalId>,
    shadowed_names: Vec<&'a str>,
}

impl DefaultGrammarBuilder<'_> {
    /// Adds `op` on `operands`, if it applies and the sort of its result has a nonterminal.
    fn add_operator(&mut self, op: Op, operands: &[NonterminalId]) {
        let sorts: Vec<Sort> =
            operands.iter().map(|&operand| self.builder.get_sort(operand)).collect();
        let is_undecidable = op == Op::Eq && !sorts[0].has_canonical_values();
        let result = op.result_sort(&sorts).and_then(|result| self.by_sort.get(&result));
        match result.filter(|_| !is_undecidable && !self.shadowed_names.contains(&op.name())) {
            Some(&result) if operands.is_empty() => op
                .apply(&[])
                .into_iter()
                .for_each(|value| self.builder.leaf(result, Term::literal(value))),
            Some(&result) => drop(self.builder.operator(result, op, operands)),
            None => {}
        }
    }

    fn find_nonterminals(
        &self,
        sorts: impl IntoIterator<Item = Sort>,
    ) -> Option<Vec<NonterminalId>> {
        sorts.into_iter().map(|sort| self.by_sort.get(&sort).copied()).collect()
    }

    /// Adds a built-in operator on every tuple of sorts that it applies to, at its usual arity.
    fn add_built_in_operator(&mut self, op: Op) {
        let is_built_in = |sort: Sort| {
            matches!(sort, Sort::Bool | Sort::Int | Sort::String | Sort::BitVec(_) | Sort::Real)
        };
        let (built_in, others): (Vec<_>, Vec<_>) =
            self.by_sort.values().partition(|&&id| is_built_in(self.builder.get_sort(id)));
        for arity in if op.nary_attribute() == NaryAttribute::Fixed { 1..=3 } else { 2..=2 } {
            for mut operands in
                (0..arity).map(|_| built_in.iter().copied()).multi_cartesian_product()
            {
                operands.reverse();
                self.add_operator(op, &operands);
            }
        }
        for other in others {
            match op {
                Op::Eq => self.add_operator(op, &[other, other]),
                Op::Ite => self.add_operator(op, &[self.by_sort[&Sort::Bool], other, other]),
                _ => {}
            }
        }
    }

    /// Adds multiplication, and for integers division, by a constant.
    fn add_linear_products(&mut self, sort: Sort, factor_name: &str) {
        let Some(&number) = self.by_sort.get(&sort) else { return };
        let factor = self.builder.nonterminal(factor_name, sort);
        self.builder.add_rule(factor, Rule::new(RuleBody::AnyConstant(sort), Vec::new()));
        self.add_operator(Op::Mul, &[factor, number]);
        self.add_operator(Op::Div, &[number, factor]);
        self.add_operator(Op::Mod, &[number, factor]);
    }

    fn add_recursive_calls(&mut self, group: &Arc<RecursiveGroup>) {
        for (index, definition) in group.definitions.iter().enumerate() {
            let holes = definition
                .params
                .iter()
                .enumerate()
                .map(|(index, param)| Term::leaf(Node::Hole(index), param.sort));
            let call = group.build_call(index, holes);
            if let Some(operands) =
                self.find_nonterminals(definition.params.iter().map(|param| param.sort))
                && let Some(&result) = self.by_sort.get(&call.sort())
                && !call.contains_function()
                && !call.contains_variable()
                && !self.shadowed_names.contains(&&*definition.name)
            {
                self.builder.add_rule(result, Rule::new(RuleBody::Template(call), operands));
            }
        }
    }
}

/// Builds a grammar with one nonterminal per sort used, and rules for `params`, any constant and
/// the operators over those sorts.
pub(super) fn build_default_grammar(
    params: &[Binding],
    result: Sort,
    context: &GrammarContext<'_>,
) -> Grammar {
    let mut sorts =
        Sort::collect_reachable(params.iter().map(|param| param.sort).chain([result, Sort::Bool]));
    for sort in sorts.clone() {
        sorts.extend(match sort {
            Sort::String | Sort::Seq(_) => &[Sort::Int][..],
            Sort::RegLan => &[Sort::String, Sort::Int],
            Sort::Float(_) => &[Sort::RoundingMode],
            _ => &[],
        });
    }
    let mut builder = GrammarBuilder::default();
    let mut by_sort: BTreeMap<Sort, NonterminalId> = BTreeMap::new();
    for sort in sorts {
        let name = get_nonterminal_name(sort, by_sort.len());
        by_sort.entry(sort).or_insert_with(|| builder.nonterminal(&name, sort));
    }
    for (index, param) in params.iter().enumerate() {
        builder.leaf(by_sort[&param.sort], Term::leaf(Node::Param(index), param.sort));
    }
    for (&sort, &nonterminal) in &by_sort {
        list_default_literals(sort)
            .into_iter()
            .for_each(|value| builder.leaf(nonterminal, Term::literal(value)));
        if matches!(sort, Sort::Int | Sort::Real | Sort::String | Sort::BitVec(_) | Sort::Float(_))
        {
            builder.add_rule(nonterminal, Rule::new(RuleBody::AnyConstant(sort), Vec::new()));
        }
    }

    let shadowed_names =
        params.iter().map(|param| &*param.name).chain(context.shadowed_names.iter().copied());
    let mut grammar =
        DefaultGrammarBuilder { builder, by_sort, shadowed_names: shadowed_names.collect() };
    let is_nonlinear = ["NIA", "NRA", "NIRA"].iter().any(|name| context.logic.contains(name));
    let has_all_theories = context.logic.is_empty() || context.logic.ends_with("ALL");
    for &op in Op::NON_INDEXED.iter().filter(|op| !EXCLUDED_OPERATORS.contains(op)) {
        match op {
            Op::Mul | Op::Div | Op::Mod if !is_nonlinear && !has_all_theories => {}
            _ => grammar.add_built_in_operator(op),
        }
    }
    if !is_nonlinear {
        grammar.add_linear_products(Sort::Int, "Factor");
        grammar.add_linear_products(Sort::Real, "RealFactor");
    }
    let sorts: Vec<Sort> = grammar.by_sort.keys().copied().collect();
    let mut instances = sorts.iter().flat_map(|&sort| list_default_operators(sort)).collect_vec();
    instances.extend(
        [(RealOp::ToReal, Sort::Int), (RealOp::ToInt, Sort::Real)]
            .map(|(op, sort)| (Op::Real(op), vec![sort])),
    );
    if is_nonlinear || has_all_theories {
        instances.push((Op::Real(RealOp::Div), vec![Sort::Real; 2]));
    }
    for width in sorts.iter().filter_map(|sort| sort.width()) {
        instances.push((Op::Extension(ExtensionOp::UnsignedToInt), vec![Sort::BitVec(width)]));
        instances.push((Op::Extension(ExtensionOp::IntToBv(width)), vec![Sort::Int]));
    }
    for (op, operands) in instances {
        grammar
            .find_nonterminals(operands)
            .into_iter()
            .for_each(|operands| grammar.add_operator(op, &operands));
    }
    context.recursive_groups.iter().for_each(|group| grammar.add_recursive_calls(group));
    add_width_conversions(&mut grammar.builder, &grammar.by_sort);
    grammar.builder.build(grammar.by_sort[&result])
}

fn get_nonterminal_name(sort: Sort, index: usize) -> String {
    match sort {
        Sort::BitVec(width) => format!("AnyBits{width}"),
        Sort::Bool | Sort::Int | Sort::String | Sort::Real | Sort::Domain(_) => {
            format!("Any{sort}")
        }
        _ => format!("Any{index}"),
    }
}

fn list_default_literals(sort: Sort) -> Vec<Value> {
    match sort {
        Sort::Bool => vec![true.into(), false.into()],
        Sort::Int => vec![0.into(), 1.into()],
        Sort::Real => vec![Rational::from(0).into(), Rational::from(1).into()],
        Sort::BitVec(width) => vec![Bits::new(0, width).into(), Bits::new(1, width).into()],
        Sort::RoundingMode => RoundingMode::ALL.map(|mode| Value::RoundingMode(mode.0)).into(),
        // A datatype's constructors are operators.
        Sort::Datatype(_) => Vec::new(),
        _ => Value::default_of(sort).filter(Value::is_printable).into_iter().collect(),
    }
}

fn add_width_conversions(builder: &mut GrammarBuilder, by_sort: &BTreeMap<Sort, NonterminalId>) {
    let widths: Vec<(u32, NonterminalId)> =
        by_sort.iter().filter_map(|(sort, &id)| Some((sort.width()?, id))).collect();
    for (index, &(wide, wide_id)) in widths.iter().enumerate() {
        for &(narrow, narrow_id) in &widths[..index] {
            builder.operator(wide_id, Op::ZeroExtend(wide - narrow), &[narrow_id]);
            builder.operator(wide_id, Op::SignExtend(wide - narrow), &[narrow_id]);
            builder.operator(narrow_id, Op::Extract(narrow - 1, 0), &[wide_id]);
            builder.operator(narrow_id, Op::Extract(wide - 1, wide - narrow), &[wide_id]);
        }
    }
}
