//! Computes a property of all terms of each nonterminal, as a fixpoint over the rules.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::problem::{Function, Head, Node, NonterminalId, Term, ensure_stack};
use crate::runtime::{WorkBudget, tuning};

/// The maximum node count of a rule that is analysed.
const MAX_TEMPLATE_SIZE: u32 = 1_000;

/// A join semilattice of properties.
pub trait Lattice: Clone + PartialEq {
    /// An upper bound of `self` and `other`.
    fn join(&self, other: &Self) -> Self;

    /// An upper bound of `self`, which grew from `previous`, such that repeated growth ends.
    fn widen(self, previous: &Self) -> Self;
}

/// A rule: its template, or `None` for any constant, and the nonterminal of each hole.
pub type FlatRule<'a> = (Option<&'a Term>, &'a [NonterminalId]);

/// A user's grammar in which the value of a term depends only on the parameters.
pub struct FlatGrammar<'a> {
    pub function: &'a Function,
    /// Whether some rule reads each parameter.
    pub read_params: Vec<bool>,
    /// The reachable nonterminals, operands before their users as far as recursion allows.
    pub postorder: Vec<NonterminalId>,
    /// For each nonterminal, the indices in `postorder` of those with it as an operand.
    users: Vec<Vec<usize>>,
}

impl<'a> FlatGrammar<'a> {
    /// `None` if `function` may have any body, or a rule binds a name or is too large.
    pub fn new(function: &'a Function) -> Option<FlatGrammar<'a>> {
        let grammar = &function.grammar;
        let mut read_params = vec![false; function.params.len()];
        for (_, rule) in function.restricted.then(|| grammar.rules())? {
            let Some(template) = rule.template() else { continue };
            let expanded =
                rule.expanded_template.as_ref().filter(|term| term.size() <= MAX_TEMPLATE_SIZE)?;
            if template.collect_subterms().iter().any(|subterm| {
                matches!(
                    subterm.node(),
                    Node::Local(_) | Node::Apply(Head::Let(_) | Head::Binder(_))
                )
            }) {
                return None;
            }
            for subterm in expanded.collect_subterms() {
                match subterm.node() {
                    Node::Param(index) => read_params[*index] = true,
                    Node::Literal(_) | Node::Hole(_) | Node::Apply(Head::Op(_)) => {}
                    _ => return None,
                }
            }
        }
        let users = vec![Vec::new(); grammar.nonterminals().len()];
        let mut flat = FlatGrammar { function, read_params, postorder: Vec::new(), users };
        flat.visit_nonterminal(grammar.start(), &mut vec![false; grammar.nonterminals().len()]);
        Some(flat)
    }

    fn visit_nonterminal(&mut self, nonterminal: NonterminalId, is_visited: &mut [bool]) {
        if std::mem::replace(&mut is_visited[nonterminal.0], true) {
            return;
        }
        let operands = self.list_rules(nonterminal).flat_map(|rule| rule.1).unique().collect_vec();
        operands
            .iter()
            .for_each(|&&operand| ensure_stack(|| self.visit_nonterminal(operand, is_visited)));
        operands.iter().for_each(|operand| self.users[operand.0].push(self.postorder.len()));
        self.postorder.push(nonterminal);
    }

    pub fn list_rules(
        &self,
        nonterminal: NonterminalId,
    ) -> impl Iterator<Item = FlatRule<'a>> + use<'a> {
        let rules = self.function.grammar.rules_of(nonterminal);
        rules.map(|(_, rule)| (rule.expanded_template.as_ref(), &rule.operands[..]))
    }

    /// Computes a property of every term of the start symbol. `transfer` gives that of a template,
    /// or of any constant if it is `None`, from those of its holes; it must be sound for all terms
    /// with those properties. Returns `None` if `transfer` does, or if the search is cancelled.
    pub fn compute_fixpoint<T: Lattice>(
        &self,
        transfer: impl Fn(Option<&Term>, &[&T]) -> Option<T>,
        budget: &mut WorkBudget,
    ) -> Option<T> {
        let mut properties: Vec<Option<T>> = vec![None; self.users.len()];
        let mut update_counts = vec![0; self.users.len()];
        let mut pending = BTreeSet::from_iter(0..self.postorder.len());
        while let Some(index) = pending.pop_first() {
            let nonterminal = self.postorder[index];
            let (previous, mut node_count) = (&properties[nonterminal.0], 0);
            let (mut joined, mut holes) = (previous.clone(), Vec::new());
            for (template, operands) in self.list_rules(nonterminal) {
                holes.clear();
                holes.extend(operands.iter().map_while(|operand| properties[operand.0].as_ref()));
                if holes.len() == operands.len() {
                    let property = transfer(template, &holes)?;
                    joined = Some(
                        joined.map_or_else(|| property.clone(), |union| union.join(&property)),
                    );
                    node_count += template.map_or(1, Term::size) as usize;
                }
            }
            if !budget.charge_work(tuning::UNREALIZABILITY_DATAFLOW_NODE_WORK.get() * node_count) {
                return None;
            }
            if joined != *previous {
                update_counts[nonterminal.0] += 1;
                if let Some(previous) = previous.as_ref().filter(|_| {
                    update_counts[nonterminal.0]
                        > tuning::UNREALIZABILITY_DATAFLOW_WIDENING_DELAY.get()
                }) {
                    joined = joined.map(|property| property.widen(previous));
                }
                properties[nonterminal.0] = joined;
                pending.extend(&self.users[nonterminal.0]);
            }
        }
        properties.swap_remove(self.function.grammar.start().0)
    }
}
