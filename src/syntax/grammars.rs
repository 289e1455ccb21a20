//! Reads the grammar of a `synth-fun`.

use foldhash::HashSet;
use itertools::Itertools;

use super::diagnostic::SyntaxResult;
use super::environment::{Declaration, Environment};
use super::literals::{parse_index, parse_weight};
use super::sexpr::SExpr;
use super::terms::Scope;
use crate::problem::{
    Binding, Grammar, GrammarBuilder, Head, Node, NonterminalId, Rule, RuleBody, Symbol, Term,
};
use crate::theory::Sort;

/// A production is copied for each subset of its names that a `let` elsewhere rebinds.
const MAX_REBOUND_NAMES: usize = 10;

/// Reads `rules`, after the nonterminal list `declared` that only version 2 has.
pub(super) fn parse_grammar(
    environment: &Environment,
    params: &[Binding],
    result: Sort,
    declared: Option<&SExpr<'_>>,
    rules: &SExpr<'_>,
) -> SyntaxResult<Grammar> {
    parse_grammar_with_callees(environment, params, &[], result, declared, rules)
}

/// Like [`parse_grammar`], where productions may call the functions to synthesize in `callees`.
pub(super) fn parse_grammar_with_callees(
    environment: &Environment,
    params: &[Binding],
    callees: &[(usize, Symbol)],
    result: Sort,
    declared: Option<&SExpr<'_>>,
    rules: &SExpr<'_>,
) -> SyntaxResult<Grammar> {
    let mut builder = GrammarBuilder::default();
    let mut scope = Scope::for_body(environment, params, callees);
    let mut groups: Vec<(NonterminalId, &[SExpr<'_>])> = Vec::new();
    for group in rules
        .as_list()
        .filter(|groups| !groups.is_empty())
        .ok_or_else(|| rules.make_error("expected a list of rules"))?
    {
        let Some((name, [sort, productions])) = group.as_application() else {
            return Err(group.make_error("expected `(Name Sort (production ...))`"));
        };
        let sort = environment.parse_sort(sort)?;
        let id = builder.nonterminal(name, sort);
        if scope.nonterminals.insert(name.into(), (id, sort)).is_some() {
            return Err(
                group.make_error(format!("the nonterminal `{name}` has two lists of productions"))
            );
        }
        groups.push((
            id,
            productions
                .as_list()
                .ok_or_else(|| productions.make_error("expected a list of productions"))?,
        ));
    }
    let start = match declared {
        Some(declared) => {
            let bindings = environment.parse_bindings(declared)?;
            let is_listed = |binding: &Binding| {
                scope
                    .nonterminals
                    .get(&binding.name)
                    .is_some_and(|nonterminal| nonterminal.1 == binding.sort)
            };
            if bindings.len() != groups.len() || !bindings.iter().all(is_listed) {
                return Err(declared.make_error(
                    "these nonterminals and sorts are not those of the rules that follow",
                ));
            }
            scope.nonterminals[&bindings[0].name].0
        }
        None => scope.nonterminals.get("Start").map_or(NonterminalId(0), |&(id, _)| id),
    };
    if builder.get_sort(start) != result {
        let sort = builder.get_sort(start);
        return Err(rules.make_error(format!(
            "the start symbol has sort {sort}, but the function returns {result}"
        )));
    }

    let locals = collect_let_variables(
        environment,
        groups.iter().flat_map(|(_, productions)| productions.iter()),
    )?;
    for (name, local) in &locals {
        let is_constant = matches!(environment.names.get(*name), Some(Declaration::Callable { params, .. }) if params.is_empty());
        if !is_constant && params.iter().all(|param| *param.name != **name) {
            scope.bind_local(name, local.clone());
        }
    }
    let param_terms =
        params.iter().enumerate().map(|(index, param)| Term::leaf(Node::Param(index), param.sort));
    let variables = VariableTerms {
        params: param_terms.collect(),
        locals: locals.into_iter().map(|(_, local)| local).collect(),
    };
    let mut parsed: Vec<(NonterminalId, Rule)> = Vec::new();
    for (nonterminal, productions) in groups {
        for production in productions {
            let sort = builder.get_sort(nonterminal);
            let rules = parse_production(environment, &mut scope, &variables, sort, production)?;
            parsed.extend(rules.into_iter().map(|rule| (nonterminal, rule)));
        }
    }
    let templates = parsed
        .iter()
        .filter(|(_, rule)| !rule.operands.is_empty())
        .filter_map(|(_, rule)| rule.template());
    let subterms = templates.flat_map(Term::collect_subterms);
    let bound_names: HashSet<Symbol> = subterms
        .flat_map(|subterm| subterm.list_bound_names().into_iter().cloned().collect::<Vec<_>>())
        .collect();
    for (nonterminal, rule) in parsed {
        let variants = list_rebound_variants(&rule, params, &bound_names).ok_or_else(|| {
            rules.make_error(format!("a production uses more than the limit of {MAX_REBOUND_NAMES} names that a `let` rebinds"))
        })?;
        [rule].into_iter().chain(variants).for_each(|rule| builder.add_rule(nonterminal, rule));
    }
    Ok(builder.build(start))
}

/// Under a binder of its name, the text of a parameter or a defined constant is the bound variable.
/// Returns the other rules that `rule` is read as under binders of `bound_names`; `None` if there
/// are too many.
fn list_rebound_variants(
    rule: &Rule,
    params: &[Binding],
    bound_names: &HashSet<Symbol>,
) -> Option<Vec<Rule>> {
    let Some(template) = rule.template().filter(|_| !bound_names.is_empty()) else {
        return Some(Vec::new());
    };
    let get_name = |term: &Term| match term.node() {
        Node::Param(index) => Some(params[*index].name.clone()),
        Node::Apply(Head::Macro(called)) if called.params.is_empty() => Some(called.name.clone()),
        _ => None,
    };
    let names: Vec<Symbol> = template
        .collect_subterms()
        .iter()
        .filter_map(get_name)
        .filter(|name| bound_names.contains(name))
        .collect();
    let rebind = |subset: Vec<&Symbol>| {
        let template = template.rewrite_subterms(|term| {
            get_name(term)
                .filter(|name| subset.contains(&name))
                .map(|name| Term::leaf(Node::Local(name), term.sort()))
        });
        Rule {
            expanded_template: template.expand_macros(),
            body: RuleBody::Template(template),
            ..rule.clone()
        }
    };
    (names.len() <= MAX_REBOUND_NAMES)
        .then(|| names.iter().powerset().skip(1).map(rebind).collect())
}

/// The terms that `(Variable S)`, `(InputVariable S)` and `(LocalVariable S)` range over.
struct VariableTerms {
    params: Vec<Term>,
    locals: Vec<Term>,
}

/// Parses `production`, and gives each of its rules the default of every weight that it omits.
fn parse_production(
    environment: &Environment,
    scope: &mut Scope<'_>,
    variables: &VariableTerms,
    sort: Sort,
    production: &SExpr<'_>,
) -> SyntaxResult<Vec<Rule>> {
    let (mut inner, mut attributes) = (production, Vec::new());
    while let Some(("!", [annotated, rest @ ..])) = inner.as_application() {
        attributes.extend(
            rest.windows(2)
                .filter_map(|pair| Some((pair[0].as_atom()?.strip_prefix(':')?, &pair[1]))),
        );
        inner = annotated;
    }
    let find_attribute = |keyword: &str| {
        attributes.iter().find(|attribute| attribute.0 == keyword).map(|attribute| attribute.1)
    };
    let mut rules = parse_plain_production(environment, scope, variables, sort, inner)?;
    for rule in &mut rules {
        rule.weight = find_attribute("weight").map_or(Ok(rule.weight), parse_index)?;
        for (keyword, default) in &environment.weight_keywords {
            let weight = find_attribute(keyword).map_or(Ok(*default), parse_weight)?;
            rule.named_weights.extend((weight != 0).then(|| (keyword.clone(), weight)));
        }
    }
    Ok(rules)
}

fn parse_plain_production(
    environment: &Environment,
    scope: &mut Scope<'_>,
    variables: &VariableTerms,
    sort: Sort,
    production: &SExpr<'_>,
) -> SyntaxResult<Vec<Rule>> {
    match production.as_application() {
        Some((
            kind @ ("Constant" | "Variable" | "InputVariable" | "LocalVariable"),
            [sort_expr],
        )) => {
            if environment.parse_sort(sort_expr)? != sort {
                return Err(
                    sort_expr.make_error(format!("expected {sort}, the sort of the nonterminal"))
                );
            }
            let candidates = match kind {
                "Constant" => return Ok(vec![Rule::new(RuleBody::AnyConstant(sort), Vec::new())]),
                "LocalVariable" => &variables.locals,
                _ => &variables.params,
            };
            let matching = candidates.iter().filter(|name| name.sort() == sort);
            Ok(matching
                .map(|name| Rule::new(RuleBody::Template(name.clone()), Vec::new()))
                .collect())
        }
        _ => {
            let template = scope.parse_term_of_sort(production, sort)?;
            Ok(vec![Rule::new(RuleBody::Template(template), std::mem::take(&mut scope.holes))])
        }
    }
}

/// The names that version 1 `let`s bind anywhere in `productions`; every rule may use them.
fn collect_let_variables<'e, 'a: 'e>(
    environment: &Environment,
    productions: impl Iterator<Item = &'e SExpr<'a>>,
) -> SyntaxResult<Vec<(&'a str, Term)>> {
    let mut locals = Vec::new();
    let mut pending: Vec<&SExpr<'a>> = productions.collect();
    while let Some(expr) = pending.pop() {
        pending.extend(expr.as_list().unwrap_or_default());
        let Some(("let", [bindings, _])) = expr.as_application() else { continue };
        for binding in bindings.as_list().unwrap_or_default() {
            if let Some((name, [sort, _])) = binding.as_application() {
                locals.push((
                    name,
                    Term::leaf(Node::Local(name.into()), environment.parse_sort(sort)?),
                ));
            }
        }
    }
    Ok(locals)
}
