//! Encodes arguments for infeasibility as queries to z3.

use foldhash::HashMap;
use itertools::Itertools;

use super::dataflow::FlatGrammar;
use super::points::{GroundCall, evaluate_call};
use crate::problem::{Head, Node, NonterminalId, Term};
use crate::rewrite::linear::LinearForm;
use crate::smt::script::{format_sort, format_term, format_variable_name};
use crate::theory::{Op, Sort, Value};
use crate::verify::Point;

/// The maximum number of rules, over all calls, that are counted in the semilinear encoding.
const MAX_COUNTED_RULES: usize = 2_000;
/// The maximum number of rules in the Horn encoding.
const MAX_HORN_RULES: usize = 200;
/// The maximum number of distinct calls in the Horn encoding.
const MAX_HORN_CALLS: usize = 8;

/// A script that ends before its `check-sat`.
pub struct Query {
    pub script: String,
    /// Whether `sat` or `unsat` proves infeasibility.
    pub is_proved_by_sat: bool,
    pub reason: String,
}

fn build_variable(index: usize, sort: Sort) -> Term {
    Term::leaf(Node::Variable(index), sort)
}

/// Formats `quantifier` over the `variables`, applied to `body`.
fn format_quantified<'t>(
    quantifier: &str,
    variables: impl IntoIterator<Item = &'t Term>,
    body: &str,
) -> String {
    match variables
        .into_iter()
        .map(|variable| format!("({} {})", format_term(variable), format_sort(variable.sort())))
        .join("")
    {
        bindings if bindings.is_empty() => body.into(),
        bindings => format!("({quantifier} ({bindings}) {body})"),
    }
}

fn format_declarations<'t>(variables: impl IntoIterator<Item = &'t Term>) -> String {
    variables
        .into_iter()
        .map(|variable| {
            format!("(declare-const {} {})", format_term(variable), format_sort(variable.sort()))
        })
        .join("")
}

fn collect_variables(term: &Term) -> impl Iterator<Item = Term> + use<> {
    term.collect_subterms()
        .into_iter()
        .filter(|subterm| matches!(subterm.node(), Node::Variable(_)))
}

/// Whether `term` has only the sorts that `is_supported` accepts, and operators that are linear and
/// defined everywhere.
fn is_linear_and_total(term: &Term, is_supported: fn(Sort) -> bool) -> bool {
    let is_constant = |term: &Term| term.evaluate(&[]).is_some();
    term.collect_subterms().iter().all(|subterm| {
        is_supported(subterm.sort())
            && match (subterm.node(), subterm.operands()) {
                (Node::Apply(Head::Op(Op::Mul)), operands) => operands.iter().any(is_constant),
                (Node::Apply(Head::Op(Op::Div | Op::Mod)), [_, divisor]) => {
                    divisor.evaluate(&[]).is_some_and(|divisor| divisor != 0.into())
                }
                (Node::Apply(Head::Op(op)), _) => {
                    Op::NON_INDEXED.contains(op) || subterm.sort().width().is_some()
                }
                (Node::Apply(head), _) => matches!(head, Head::Function(_)),
                _ => true,
            }
    })
}

fn is_integer_sort(sort: Sort) -> bool {
    matches!(sort, Sort::Int | Sort::Bool)
}

/// Asks for values of the arguments that the grammars read, at which every result fails for some
/// values of the other variables. All calls of a function must agree on the arguments that it reads.
pub fn encode_unread_params(
    grammars: &[Option<FlatGrammar<'_>>],
    formula: &Term,
    variable_count: usize,
) -> Option<Query> {
    let mut unread_params = grammars.iter().flatten().flat_map(|grammar| {
        let params = grammar
            .function
            .params
            .iter()
            .zip(&grammar.read_params)
            .filter(|(_, is_read)| !**is_read);
        params.map(|(param, _)| format!("`{}` of `{}`", param.name, grammar.function.name))
    });
    let unread_params = Some(unread_params.join(", ")).filter(|names| !names.is_empty())?;
    let is_supported =
        |sort| matches!(sort, Sort::Int | Sort::Bool | Sort::Real | Sort::String | Sort::BitVec(_));
    let (mut read_arguments, mut results, mut is_consistent) =
        (HashMap::default(), Vec::new(), true);
    let abstracted = formula.rewrite_subterms(|call| {
        let Node::Apply(Head::Function(function)) = *call.node() else { return None };
        let is_read = |index: usize| {
            grammars[function].as_ref().is_none_or(|grammar| grammar.read_params[index])
        };
        let arguments = call
            .operands()
            .iter()
            .enumerate()
            .filter(|argument| is_read(argument.0))
            .map(|argument| argument.1.clone())
            .collect_vec();
        is_consistent &=
            *read_arguments.entry(function).or_insert_with(|| arguments.clone()) == arguments;
        results.push(build_variable(variable_count + function, call.sort()));
        results.last().cloned()
    });
    let fixed =
        read_arguments.values().flatten().flat_map(collect_variables).unique().collect_vec();
    if !is_consistent
        || fixed.iter().any(|variable| results.contains(variable))
        || !is_linear_and_total(formula, is_supported)
    {
        return None;
    }
    let others = collect_variables(&abstracted)
        .filter(|variable| !fixed.contains(variable) && !results.contains(variable));
    let violation = format_quantified(
        "exists",
        &others.collect_vec(),
        &format!("(not {})", format_term(&abstracted)),
    );
    Some(Query {
        script: format!(
            "{}(assert {})",
            format_declarations(&fixed),
            format_quantified("forall", results.iter().unique(), &violation)
        ),
        is_proved_by_sat: true,
        reason: format!(
            "no result satisfies the constraints without the parameter {unread_params}, which the grammar lacks"
        ),
    })
}

/// Constraints at some points, with a variable for each distinct call.
pub struct Instances {
    formula: Term,
    /// The variable of each call, and its function and arguments if they are known. An argument
    /// that the grammar does not read is ignored when calls are compared.
    calls: Vec<(Term, Option<GroundCall>)>,
}

impl Instances {
    /// `None` unless `constraints` are in linear integer arithmetic.
    pub fn new(
        grammars: &[Option<FlatGrammar<'_>>],
        constraints: &[Term],
        points: &[Point],
    ) -> Option<Instances> {
        let (mut calls, mut variables) = (Vec::new(), HashMap::default());
        constraints
            .iter()
            .all(|constraint| is_linear_and_total(constraint, is_integer_sort))
            .then_some(())?;
        let instances = constraints.iter().cartesian_product(points).map(|(constraint, point)| {
            let ground = constraint.rewrite_subterms(|subterm| match subterm.node() {
                Node::Variable(index) => Some(Term::literal(point[*index].clone())),
                _ => None,
            });
            ground.rewrite_subterms(|term| {
                matches!(term.node(), Node::Apply(Head::Function(_))).then_some(())?;
                let call = evaluate_call(term, &[]);
                let key = call.as_ref().ok_or(calls.len()).map(|(function, arguments)| {
                    let is_read = |index| {
                        grammars[*function]
                            .as_ref()
                            .is_none_or(|grammar| grammar.read_params[index])
                    };
                    (
                        *function,
                        arguments
                            .iter()
                            .enumerate()
                            .map(|(index, argument)| is_read(index).then(|| argument.clone()))
                            .collect_vec(),
                    )
                });
                let create_variable =
                    || calls.push_mut((build_variable(calls.len(), term.sort()), call)).0.clone();
                Some(variables.entry(key).or_insert_with(create_variable).clone())
            })
        });
        let formula = instances.tree_reduce(|a, b| Term::op(Op::And, [a, b]))?;
        Some(Instances { formula, calls })
    }

    /// The variable and the arguments of each call of `function` whose arguments are known.
    fn list_calls(&self, function: usize) -> Vec<(&Term, &[Value])> {
        let calls =
            self.calls.iter().filter_map(|(variable, call)| Some((variable, call.as_ref()?)));
        calls
            .filter(|(_, call)| call.0 == function)
            .map(|(variable, call)| (variable, &call.1[..]))
            .collect()
    }

    /// Constrains the calls of the function at `index` to the semilinear set of its `grammar`.
    ///
    /// By Parikh's theorem, a sum is determined by how often each rule is used, and those counts
    /// satisfy flow equations. A conditional may choose a different branch for each call.
    pub fn encode_semilinear_set(&self, index: usize, grammar: &FlatGrammar<'_>) -> Option<Query> {
        let (rules, has_conditionals) = collect_counted_rules(grammar)?;
        let calls = self.list_calls(index);
        let groups = calls.chunks(if has_conditionals { 1 } else { calls.len().max(1) });
        let mut script = format_declarations(self.calls.iter().map(|call| &call.0));
        let mut variable_count = self.calls.len();
        for group in groups.take(MAX_COUNTED_RULES / rules.len().max(1)) {
            // The count of each rule, and the sum of the constants that rules choose freely.
            let variables = (variable_count..=variable_count + rules.len())
                .map(|variable| build_variable(variable, Sort::Int))
                .collect_vec();
            let names = (variable_count..=variable_count + rules.len())
                .map(format_variable_name)
                .collect_vec();
            variable_count += variables.len();
            script += &format_declarations(&variables);
            let mut flows: Vec<String> = vec![String::new(); rules.last()?.state + 1];
            for (rule, count) in rules.iter().zip(&names) {
                script += &format!("(assert (>= {count} 0))");
                flows[rule.state] += &format!(" {count}");
                rule.operand_states
                    .iter()
                    .for_each(|&state| flows[state] += &format!(" (- {count})"));
            }
            for (state, flow) in flows.iter().enumerate() {
                script += &format!("(assert (= {} (+ 0{flow})))", usize::from(state == 0));
            }
            let constant = if rules.iter().any(|rule| rule.leaf.is_none()) {
                &names[rules.len()][..]
            } else {
                "0"
            };
            for (result, arguments) in group {
                let summands = rules.iter().zip(&names).filter_map(|(rule, count)| {
                    Some(
                        rule.leaf
                            .as_ref()?
                            .evaluate(arguments)
                            .map(|value| format!(" (* {value} {count})")),
                    )
                });
                script += &format!(
                    "(assert (= {} (+ 0 {constant}{})))",
                    format_term(result),
                    summands.collect::<Option<String>>()?
                );
            }
        }
        Some(Query {
            script: format!("{script}(assert {})", format_term(&self.formula)),
            is_proved_by_sat: false,
            reason: format!(
                "every term of `{}` is a sum of the grammar's leaves, and no such sum satisfies the constraints \
                 at {} input(s); the grammar lacks a constant or an operator",
                grammar.function.name,
                calls.len()
            ),
        })
    }

    /// Encodes the terms of `grammar`, that of the function at `index`, as Horn clauses over their
    /// values at the calls. The clauses are satisfiable if no term satisfies the instances.
    pub fn encode_horn_clauses(&self, index: usize, grammar: &FlatGrammar<'_>) -> Option<Query> {
        let (calls, rules) = (self.list_calls(index), &grammar.function.grammar);
        if !(1..=MAX_HORN_CALLS).contains(&calls.len()) || rules.rules().len() > MAX_HORN_RULES {
            return None;
        }
        let format_atom = |nonterminal: NonterminalId, values: &[Term]| {
            format!("(n{} {})", nonterminal.0, values.iter().map(format_term).join(" "))
        };
        let mut script = "(set-logic HORN)".to_owned();
        for &nonterminal in &grammar.postorder {
            let sort = Some(rules[nonterminal].sort).filter(|&sort| is_integer_sort(sort))?;
            script += &format!(
                "(declare-fun n{} ({}) Bool)",
                nonterminal.0,
                vec![format_sort(sort); calls.len()].join(" ")
            );
        }
        for &nonterminal in &grammar.postorder {
            for (template, operands) in grammar.list_rules(nonterminal) {
                let build_tuple = |offset: usize, sort| {
                    (0..calls.len())
                        .map(|call| build_variable(offset * calls.len() + call, sort))
                        .collect_vec()
                };
                let results = build_tuple(operands.len(), rules[nonterminal].sort);
                let holes = operands
                    .iter()
                    .enumerate()
                    .map(|(hole, &operand)| build_tuple(hole, rules[operand].sort))
                    .collect_vec();
                let mut premises = operands
                    .iter()
                    .zip(&holes)
                    .map(|(&operand, values)| format_atom(operand, values))
                    .collect_vec();
                for (call, (_, arguments)) in calls.iter().enumerate() {
                    let value = template.map_or(results[0].clone(), |template| {
                        let arguments = arguments.iter().cloned().map(Term::literal).collect_vec();
                        template.substitute_params(&arguments).substitute_holes(
                            &holes.iter().map(|values| values[call].clone()).collect_vec(),
                        )
                    });
                    is_linear_and_total(&value, is_integer_sort).then_some(())?;
                    premises.push(format_term(&Term::op(Op::Eq, [results[call].clone(), value])));
                }
                let clause = format!(
                    "(=> (and {}) {})",
                    premises.join(" "),
                    format_atom(nonterminal, &results)
                );
                script += &format!(
                    "(assert {})",
                    format_quantified("forall", holes.iter().flatten().chain(&results), &clause)
                );
            }
        }
        let results = calls.iter().map(|call| call.0.clone()).collect_vec();
        let goal = format!(
            "(=> (and {} {}) false)",
            format_atom(rules.start(), &results),
            format_term(&self.formula)
        );
        let mut inputs = calls
            .iter()
            .map(|call| format!("({} {})", grammar.function.name, call.1.iter().join(" ")));
        Some(Query {
            script: format!(
                "{script}(assert {})",
                format_quantified("forall", self.calls.iter().map(|call| &call.0), &goal)
            ),
            is_proved_by_sat: true,
            reason: format!(
                "an invariant of the grammar's terms rules out the values that the constraints need for {}; the \
                 grammar lacks a constant or an operator",
                inputs.join(" and ")
            ),
        })
    }
}

/// A linear rule of a state, which is a nonterminal with the factor that its terms are scaled by.
struct CountedRule {
    state: usize,
    operand_states: Vec<usize>,
    /// What each use adds to the sum; `None` for any constant.
    leaf: Option<Term>,
}

/// The rules of all states in order, and whether any is a branch of a conditional; `None` unless
/// the grammar is linear.
fn collect_counted_rules(grammar: &FlatGrammar<'_>) -> Option<(Vec<CountedRule>, bool)> {
    (grammar.function.sort == Sort::Int).then_some(())?;
    let mut states = vec![(grammar.function.grammar.start(), 1_i64)];
    let (mut rules, mut has_conditionals) = (Vec::new(), false);
    for state in 0.. {
        let Some(&(nonterminal, factor)) = states.get(state) else { break };
        for (template, operands) in grammar.list_rules(nonterminal) {
            let mut pending = Vec::from_iter(template);
            rules.extend(template.is_none().then(|| CountedRule {
                state,
                operand_states: Vec::new(),
                leaf: None,
            }));
            while let Some(term) = pending.pop() {
                if let (Some(Op::Ite), [_, then, otherwise]) = (term.as_op(), term.operands()) {
                    has_conditionals = true;
                    pending.extend([then, otherwise]);
                    continue;
                }
                let mut form = LinearForm::from_term(term).checked_scale(factor)?;
                let holes = form.terms.extract_if(.., |(term, _)| term.as_hole().is_some());
                let operand_states = holes.filter_map(|(hole, factor)| {
                    let key = (operands[hole.as_hole()?], factor);
                    states.extend((!states.contains(&key)).then_some(key));
                    states.iter().position(|existing| *existing == key)
                });
                rules.push(CountedRule {
                    state,
                    operand_states: operand_states.collect(),
                    leaf: Some(form.to_term()),
                });
            }
        }
        (rules.len() <= MAX_COUNTED_RULES).then_some(())?;
    }
    let has_hole =
        |leaf: &Term| leaf.collect_subterms().iter().any(|subterm| subterm.as_hole().is_some());
    (!rules.iter().filter_map(|rule| rule.leaf.as_ref()).any(has_hole))
        .then_some((rules, has_conditionals))
}
