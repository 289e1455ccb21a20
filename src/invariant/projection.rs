//! Rewrites the formulas of a clause over the parameters of one of its calls, to serve as hints.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::clauses::{Clause, get_predicate};
use crate::cegis::spec::{as_body, replace_subterm};
use crate::problem::{Function, Node, Term};
use crate::rewrite::equations::solve_equation;
use crate::rewrite::simplify::{
    build_connective, collect_atoms, get_connective_operands, negate_formula, simplify_term,
};
use crate::theory::{Op, Sort};

/// Variables are not eliminated from a conjunction with more operands than this.
const MAX_ELIMINATION_CONJUNCTS: usize = 48;

/// A call in a clause, of which only the live arguments may appear in a hint.
pub struct Projection<'a> {
    call: &'a Term,
    is_live: &'a [bool],
    live_arguments: HashSet<&'a Term>,
}

pub fn list_params(function: &Function) -> Vec<Term> {
    let params = function.params.iter().enumerate();
    params.map(|(index, param)| Term::leaf(Node::Param(index), param.sort)).collect()
}

/// Returns the constants that are productions of the user's grammar for `function`.
pub fn list_grammar_constants(function: &Function) -> Vec<Term> {
    let templates = function.grammar.rules().filter_map(|(_, rule)| rule.template());
    let is_constant =
        |template: &&Term| template.as_literal().is_some() && template.sort() != Sort::Bool;
    templates.filter(is_constant).filter(|_| function.restricted).cloned().collect()
}

/// Removes from each disjunction in the conjunction `guard` the literals whose negation is another
/// conjunct, and drops the disjunctions that another conjunct satisfies.
pub fn propagate_units(guard: &Term) -> Term {
    let conjuncts = get_connective_operands(Op::And, guard);
    let reduce = |conjunct: &Term| match get_connective_operands(Op::Or, conjunct) {
        [_] => conjunct.clone(),
        disjuncts if disjuncts.iter().any(|disjunct| conjuncts.contains(disjunct)) => {
            Term::literal(true)
        }
        disjuncts => {
            let is_possible = |disjunct: &&Term| !conjuncts.contains(&negate_formula(disjunct));
            build_connective(Op::Or, disjuncts.iter().filter(is_possible).cloned())
        }
    };
    build_connective(Op::And, conjuncts.iter().map(reduce))
}

fn is_variable(term: &Term) -> bool {
    matches!(term.node(), Node::Variable(_))
}

impl<'a> Projection<'a> {
    pub fn new(call: &'a Term, is_live: &'a [bool]) -> Self {
        let arguments = call.operands().iter().zip(is_live);
        let live_arguments =
            arguments.filter(|(_, is_live)| **is_live).map(|(argument, _)| argument).collect();
        Projection { call, is_live, live_arguments }
    }

    /// Returns `formula` over the live parameters; `None` if it depends on anything else.
    pub fn to_body(&self, formula: &Term) -> Option<Term> {
        let is_dead =
            |subterm: &Term| matches!(subterm.node(), Node::Param(index) if !self.is_live[*index]);
        let body = as_body(formula, self.call).filter(|body| !body.has_free_local())?;
        (!body.collect_subterms().iter().any(is_dead)).then(|| simplify_term(&body))
    }

    /// Returns the `atoms` that are over the live parameters, once each variable that some atom
    /// equates with a live argument is replaced by it. `next_state` variables are not replaced.
    pub fn project_atoms(&self, atoms: &[Term], next_state: &HashSet<&Term>) -> Vec<Term> {
        let equations = atoms.iter().filter(|atom| atom.as_op() == Some(Op::Eq));
        let pairs = equations.filter_map(|atom| atom.operands().iter().collect_tuple());
        let mut aliases: HashMap<&Term, &Term> = HashMap::default();
        for (alias, argument) in pairs.flat_map(|(left, right)| [(left, right), (right, left)]) {
            let is_local = !self.live_arguments.contains(alias) && !next_state.contains(alias);
            if is_variable(alias) && is_local && self.live_arguments.contains(argument) {
                aliases.entry(alias).or_insert(argument);
            }
        }
        let has_compound =
            !self.live_arguments.iter().all(|argument| argument.operands().is_empty());
        let project = |atom: &Term| {
            let mut is_closed = true;
            let renamed = atom.rewrite_subterms(|subterm| {
                let argument = aliases.get(subterm).map(|&argument| argument.clone());
                is_closed &= argument.is_some()
                    || !is_variable(subterm)
                    || self.live_arguments.contains(subterm);
                argument
            });
            (is_closed || has_compound).then(|| self.to_body(&renamed))?
        };
        atoms.iter().filter_map(project).filter(|test| test.as_literal().is_none()).collect()
    }

    /// Returns a formula over the live parameters that `formula` implies.
    pub fn project_formula(&self, formula: &Term) -> Term {
        let project_conjunction = |conjunction: &Term| {
            let mut conjunction = conjunction.clone();
            while get_connective_operands(Op::And, &conjunction).len() <= MAX_ELIMINATION_CONJUNCTS
            {
                let reduced = match self.find_definition(&conjunction) {
                    Some((variable, value)) => {
                        simplify_term(&replace_subterm(&conjunction, &variable, &value))
                    }
                    None => propagate_units(&conjunction),
                };
                if reduced == conjunction {
                    break;
                }
                conjunction = reduced;
            }
            let conjuncts = get_connective_operands(Op::And, &conjunction).iter();
            build_connective(Op::And, conjuncts.filter_map(|conjunct| self.to_body(conjunct)))
        };
        build_connective(
            Op::Or,
            get_connective_operands(Op::Or, formula).iter().map(project_conjunction),
        )
    }

    /// Finds a variable other than a live argument whose value one of the conjuncts determines.
    fn find_definition(&self, conjunction: &Term) -> Option<(Term, Term)> {
        let conjuncts = get_connective_operands(Op::And, conjunction);

        let is_local = |term: &Term| is_variable(term) && !self.live_arguments.contains(term);
        conjuncts.iter().find_map(|conjunct| match (conjunct.as_op(), conjunct.operands()) {
            (None, _) if is_local(conjunct) => Some((conjunct.clone(), Term::literal(true))),
            (Some(Op::Not), [operand]) if is_local(operand) => {
                Some((operand.clone(), Term::literal(false)))
            }
            (Some(Op::Eq), _) => {
                conjunct.collect_subterms().into_iter().filter(is_local).find_map(|variable| {
                    solve_equation(conjunct, &variable).map(|value| (variable, value))
                })
            }
            _ => None,
        })
    }
}

/// What the clauses say about one predicate, over its live parameters.
#[derive(Default)]
pub struct ClauseHints {
    /// The formulas that exclude the states from which a headless clause applies.
    pub properties: Vec<Term>,
    /// The formulas that hold in the initial states.
    pub initial_facts: Vec<Term>,
    /// The atoms of the guards.
    pub tests: Vec<Term>,
}

/// Returns the `properties` of [`ClauseHints`].
pub fn collect_properties(predicate: usize, clauses: &[Clause], is_live: &[bool]) -> Vec<Term> {
    let project_query = |clause: &Clause| match (&clause.body[..], &clause.head) {
        ([call], None) if get_predicate(call) == predicate => {
            Some(negate_formula(&Projection::new(call, is_live).project_formula(&clause.guard)))
        }
        _ => None,
    };
    let properties = clauses.iter().filter_map(project_query);
    properties.flat_map(|property| get_connective_operands(Op::And, &property).to_vec()).collect()
}

impl ClauseHints {
    pub fn new(predicate: usize, clauses: &[Clause], liveness: &[Vec<bool>]) -> ClauseHints {
        let is_live = &liveness[predicate];
        let mut hints = ClauseHints {
            properties: collect_properties(predicate, clauses, is_live),
            ..ClauseHints::default()
        };
        for clause in clauses
            .iter()
            .filter(|clause| clause.iter_calls().map(get_predicate).contains(&predicate))
        {
            let atoms = collect_atoms(&clause.guard).collect_vec();
            let state_variables: HashSet<&Term> = clause
                .iter_calls()
                .flat_map(|call| {
                    Projection::new(call, &liveness[get_predicate(call)]).live_arguments
                })
                .collect();
            for call in clause.iter_calls().filter(|call| get_predicate(call) == predicate) {
                let projection = Projection::new(call, is_live);
                hints.tests.extend(projection.project_atoms(&atoms, &state_variables));
                if clause.body.is_empty() {
                    let initial = projection.project_formula(&clause.guard);
                    hints
                        .initial_facts
                        .extend_from_slice(get_connective_operands(Op::And, &initial));
                }
            }
        }
        let projected_atoms =
            hints.properties.iter().chain(&hints.initial_facts).flat_map(collect_atoms);
        let tests = hints.tests.iter().cloned().chain(projected_atoms);
        hints.tests = tests.filter(|test| !test.has_free_local()).unique().collect();
        hints
    }
}
