//! Reduces a problem to one that the main strategies accept, by leaving out the constraints and the
//! rules that they cannot evaluate.

use std::sync::Arc;

use crate::problem::{
    Function, Grammar, GrammarBuilder, Head, Macro, Node, OracleKind, Problem, Rule, RuleBody,
    Symbol, Term,
};
use crate::search::Outcome;

/// Whether the main strategies can use `constraint` of `problem`: it reads no weight symbol and no
/// oracle, and calls no function to synthesize under a binder or from a recursive definition.
pub(super) fn is_plain_constraint(problem: &Problem, constraint: &Term) -> bool {
    !hides_call(constraint) && !reads_external_symbol(problem, constraint)
}

fn hides_call(formula: &Term) -> bool {
    let is_hiding = |term: &Term| match term.node() {
        Node::Apply(Head::Binder(_)) => term.contains_function(),
        Node::Apply(Head::Recursive(group, _)) => {
            group.definitions.iter().any(|definition| definition.body.contains_function())
        }
        _ => false,
    };
    formula.contains_function()
        && (formula.contains_binder() || formula.contains_recursion())
        && formula
            .expand_macros()
            .is_some_and(|expanded| expanded.collect_subterms().iter().any(is_hiding))
}

/// Whether `formula` reads a weight symbol or an oracle function of `problem`.
pub(super) fn reads_external_symbol(problem: &Problem, formula: &Term) -> bool {
    let is_external = |term: &Term| match *term.node() {
        Node::Variable(variable) => problem
            .weight_symbols
            .iter()
            .any(|symbol| symbol.variable == variable)
            || problem.oracles.iter().any(
                |oracle| matches!(oracle.kind, OracleKind::Function(index) if index == variable),
            ),
        _ => false,
    };
    !(problem.weight_symbols.is_empty() && problem.oracles.is_empty())
        && formula.collect_subterms_deeply().iter().any(is_external)
}

/// Whether the value of a term built by `rule` depends only on the values of its operands.
pub(super) fn is_compositional(function: &Function, rule: &Rule) -> bool {
    let Some(template) = rule.template() else { return true };
    let may_capture = |term: &Term| {
        let is_hidden = |name: &&Symbol| {
            function.params.iter().any(|param| param.name == **name)
                || function.grammar.rules().any(|(_, rule)| calls_constant(rule, name))
        };
        !rule.operands.is_empty() && term.list_bound_names().iter().any(is_hidden)
    };
    !template.contains_function()
        && !template.has_free_local()
        && (template.size() as usize == rule.operands.len() + 1
            && template.list_bound_names().is_empty()
            || !template.collect_subterms().iter().any(may_capture))
}

fn calls_constant(rule: &Rule, name: &Symbol) -> bool {
    let is_call = |term: &Term| matches!(term.node(), Node::Apply(Head::Macro(called)) if called.name == *name);
    rule.template().is_some_and(|template| template.collect_subterms().iter().any(is_call))
}

/// Returns `function` with `convert` applied to each rule; a rule that gives `None` is left out.
fn map_rules(function: &Function, convert: impl Fn(&Rule) -> Option<Rule>) -> Function {
    let (grammar, mut builder): (&Grammar, _) = (&function.grammar, GrammarBuilder::default());
    for (id, nonterminal) in grammar.nonterminals() {
        builder.nonterminal(&nonterminal.name, nonterminal.sort);
        grammar
            .rules_of(id)
            .filter_map(|(_, rule)| convert(rule))
            .for_each(|rule| builder.add_rule(id, rule));
    }
    Function { grammar: Arc::new(builder.build(grammar.start())), ..function.clone() }
}

fn list_callees(term: &Term) -> Vec<usize> {
    let subterms =
        if term.contains_function() { term.collect_subterms_deeply() } else { Vec::new() };
    subterms.iter().filter_map(crate::cegis::spec::get_callee).collect()
}

/// Solves `problem`, whose constraints are plain, with `solve_plain` on compositional rules only.
/// A function that a grammar calls is solved first, and then acts as a definition.
pub(super) fn solve_compositionally(
    problem: &Problem,
    solve_plain: &dyn Fn(&Problem) -> Outcome,
) -> Outcome {
    let list_rule_callees = |function: &Function| -> Vec<usize> {
        function
            .grammar
            .rules()
            .filter_map(|(_, rule)| rule.template())
            .flat_map(list_callees)
            .collect()
    };
    let mut callees: Vec<usize> = problem
        .functions
        .iter()
        .enumerate()
        .flat_map(|(index, function)| {
            list_rule_callees(function).into_iter().filter(move |&callee| callee != index)
        })
        .collect();
    callees.sort_unstable();
    callees.dedup();
    let mut problem = problem.clone();
    let mut definitions: Vec<(Head, Head)> = Vec::new();
    let replace_heads = |term: &Term, pairs: &mut dyn FnMut(&Head) -> Option<Head>| {
        term.rewrite_subterms(|subterm| {
            let Node::Apply(head) = subterm.node() else { return None };
            Some(Term::new(
                Node::Apply(pairs(head)?),
                subterm.operands().iter().cloned(),
                subterm.sort(),
            ))
        })
    };
    let keep_compositional = |problem: &Problem| -> Vec<Function> {
        let keep = |function: &Function| {
            map_rules(function, |rule| is_compositional(function, rule).then(|| rule.clone()))
        };
        problem.functions.iter().map(keep).collect()
    };
    for callee in callees {
        let mut prefix = Problem { functions: keep_compositional(&problem), ..problem.clone() };
        prefix.functions.truncate(callee + 1);
        let is_in_prefix =
            |formula: &Term| list_callees(formula).iter().all(|&index| index <= callee);
        if !prefix.assumptions.iter().all(is_in_prefix) {
            (prefix.assumptions, prefix.constraints) = Default::default();
        }
        prefix.constraints.retain(is_in_prefix);
        let body = match solve_plain(&prefix) {
            Outcome::Solved(mut bodies) => bodies.remove(callee),
            _ => {
                return Outcome::Failed(
                    "no body was found for a function that a grammar calls".into(),
                );
            }
        };
        let Function { name, params, sort, .. } = problem.functions[callee].clone();
        let mut builder = GrammarBuilder::default();
        let start = builder.nonterminal("Start", sort);
        builder.leaf(start, body.clone());
        problem.functions[callee].grammar = Arc::new(builder.build(start));
        let (call, defined) =
            (Head::Function(callee), Head::Macro(Arc::new(Macro { name, params, body })));
        for function in &mut problem.functions[callee + 1..] {
            *function = map_rules(function, |rule| {
                let Some(template) = rule.template() else { return Some(rule.clone()) };
                let template =
                    replace_heads(template, &mut |head| (*head == call).then(|| defined.clone()));
                Some(Rule {
                    weight: rule.weight,
                    ..Rule::new(RuleBody::Template(template), rule.operands.clone())
                })
            });
        }
        definitions.push((defined, call));
    }
    problem.functions = keep_compositional(&problem);
    let restore = |body: &Term| {
        replace_heads(body, &mut |head| {
            definitions.iter().find(|pair| pair.0 == *head).map(|pair| pair.1.clone())
        })
    };
    match solve_plain(&problem) {
        Outcome::Solved(bodies) => Outcome::Solved(bodies.iter().map(restore).collect()),
        _ => Outcome::Failed("no solution was found among the compositional rules".into()),
    }
}
