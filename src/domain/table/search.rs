//! The table domain's grammar and its entries in the portfolio.

use std::sync::{Arc, PoisonError};

use itertools::Itertools;

use super::language::SIGNATURE;
use super::language::cell::{MOMENT, NUMBER, PATTERN, decode_text, encode_pattern};
use super::language::pattern::{Pattern, TOKEN_CLASSES};
use super::learner::learn_programs;
use super::notation::resolve_term;
use crate::guide::{Proposal, UntypedTerm};
use crate::problem::{Binding, Function, Grammar, GrammarBuilder, Node, Rule, RuleBody, Term};
use crate::runtime::WorkBudget;
use crate::search::config::{DomainSearch, Guidance, build_engine_entries};
use crate::search::portfolio::PortfolioEntry;
use crate::search::{EngineConfig, StepResult, Strategy, Task};
use crate::theory::{Op, Sort, Value};

/// The maximum number of subterms of proposals that the learner uses.
const MAX_PROPOSED_TERMS: usize = 2_000;

/// Builds the grammar of every primitive over `params`, with the most common literal patterns and
/// numbers.
pub fn build_grammar(params: &[Binding]) -> Grammar {
    let mut builder = GrammarBuilder::default();
    let sorts = [Sort::String, Sort::Bool, Sort::Int, NUMBER, MOMENT, PATTERN];
    let nonterminals = sorts.map(|sort| builder.nonterminal(&sort.to_string(), sort));
    let [text, test, index, number, _, pattern] = nonterminals;
    for column in 0..params.len() {
        builder.leaf(text, Term::leaf(Node::Param(column), Sort::String));
    }
    builder.add_rule(text, Rule::new(RuleBody::AnyConstant(Sort::String), Vec::new()));
    builder.add_rule(index, Rule::new(RuleBody::AnyConstant(Sort::Int), Vec::new()));
    let classes = TOKEN_CLASSES.iter().map(|class| encode_pattern(&Pattern::Class(class)));
    for value in classes.chain([" ", ",", ".", "-", "/", ":", ";", "@", "(", ")"].map(Value::from))
    {
        builder.leaf(pattern, Term::leaf(Node::Literal(value), PATTERN));
    }
    for digits in ["0.01", "0.1", "1", "10", "100", "1000"] {
        builder.leaf(number, Term::leaf(Node::Literal(digits.into()), NUMBER));
    }
    builder.operator(text, Op::StrConcat, &[text, text]);
    builder.operator(text, Op::Ite, &[test, text, text]);
    builder.operator(test, Op::Not, &[test]);
    let find_nonterminal =
        |sort: &Sort| Some(nonterminals[sorts.iter().position(|candidate| candidate == sort)?]);
    for primitive in SIGNATURE.primitives() {
        let operands = primitive.operands.iter().filter_map(find_nonterminal).collect_vec();
        builder.operator(
            find_nonterminal(&primitive.result).unwrap_or(text),
            Op::Primitive(primitive),
            &operands,
        );
    }
    builder.build(text)
}

/// Runs the learner, or enumeration if the user restricts the grammar or the size.
pub struct TableSearch;

impl DomainSearch for TableSearch {
    fn get_config_builder(&self) -> fn(&Task) -> EngineConfig {
        EngineConfig::exhaustive
    }

    fn build_entries(
        &self,
        task: &Arc<Task>,
        guidance: &Guidance,
    ) -> Vec<PortfolioEntry<'static, Term>> {
        if self.is_self_guided(task) {
            vec![PortfolioEntry::new(
                TableLearner { task: task.clone(), guidance: guidance.clone() },
                1,
            )]
        } else {
            build_engine_entries(task, EngineConfig::exhaustive(task))
        }
    }

    fn is_self_guided(&self, task: &Task) -> bool {
        !task.function.restricted && task.function.max_weight.is_none()
    }
}

/// Learns the best program in one step, and leaves the runners-up in `guidance` as self-proposals.
struct TableLearner {
    task: Arc<Task>,
    guidance: Guidance,
}

impl Strategy<Term> for TableLearner {
    fn name(&self) -> &'static str {
        "table"
    }

    fn run_step(&mut self, budget: &mut WorkBudget) -> StepResult<Term> {
        let Task { function, examples, .. } = &*self.task;
        let decode = |value: &Value| decode_text(value).unwrap_or_default();
        let decode_all = |values: &[Value]| values.iter().map(decode).collect_vec();
        let examples = examples
            .iter()
            .map(|example| (decode_all(&example.inputs), decode(&example.output)))
            .collect_vec();
        let unlabeled_inputs =
            function.unlabeled_inputs.iter().map(|inputs| decode_all(inputs)).collect_vec();
        let proposed_terms = collect_proposed_terms(&self.guidance.proposals, function);
        match learn_programs(&examples, &unlabeled_inputs, &proposed_terms, budget) {
            Ok(mut programs) => {
                let bodies = programs[1..].iter().filter_map(UntypedTerm::from_term);
                *self.guidance.partial_solutions.lock().unwrap_or_else(PoisonError::into_inner) =
                    bodies
                        .map(|body| Proposal { function: Some(function.name.clone()), body })
                        .collect();
                StepResult::Found(programs.swap_remove(0))
            }
            Err(reason) => StepResult::Exhausted(reason),
        }
    }
}

/// The programs that the last search with `guidance` found nearly as likely as its solution.
pub fn get_alternative_programs(guidance: &Guidance) -> Vec<Term> {
    let proposals = guidance.partial_solutions.lock().unwrap_or_else(PoisonError::into_inner);
    proposals
        .iter()
        .filter_map(|proposal| resolve_term(&proposal.body, Sort::String, &|_| None).ok())
        .collect()
}

/// The index of the column called `name` among `column_names`. `x1` is the first whatever its name.
pub fn find_column<'n>(
    mut column_names: impl ExactSizeIterator<Item = &'n str>,
    name: &str,
) -> Option<usize> {
    let column_count = column_names.len();
    column_names
        .position(|column| column == name)
        .or_else(|| parse_positional_name(name).filter(|&index| index < column_count))
}

/// The index of the column that a name such as `x1` denotes.
pub fn parse_positional_name(name: &str) -> Option<usize> {
    name.strip_prefix('x')?.parse::<usize>().ok()?.checked_sub(1)
}

/// The well-sorted text subterms of `proposals` that read a column, even inside a malformed program.
fn collect_proposed_terms(proposals: &[Proposal], function: &Function) -> Vec<Term> {
    let find_param =
        |name: &str| find_column(function.params.iter().map(|param| &*param.name), name);
    let is_input_read = |term: &Term| {
        let subterms = term.collect_subterms();
        let params = subterms.iter().filter_map(|subterm| {
            if let Node::Param(index) = subterm.node() { Some(*index) } else { None }
        });
        params.max().is_some_and(|index| index < function.params.len())
    };
    let mut pending =
        std::collections::VecDeque::from(Proposal::select_bodies(proposals, function));
    let subterms = std::iter::from_fn(|| {
        pending.pop_front().inspect(|term| pending.extend(term.operands().iter().cloned()))
    });
    let calls =
        subterms.filter(|subterm| !subterm.operands().is_empty()).unique().take(MAX_PROPOSED_TERMS);
    calls
        .filter_map(|call| resolve_term(&call, Sort::String, &find_param).ok())
        .filter(is_input_read)
        .collect()
}
