//! Repairs a near miss by a best-first search over small edits, at the subterms that the failing
//! inputs execute.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::problem::{Function, Node, Term};
use crate::runtime::WorkBudget;
use crate::theory::{Bits, Op, Sort, Value};

/// The maximum number of edits applied to one proposal.
const MAX_EDITS: u32 = 4;
/// The maximum number of programs that wait to be edited.
const MAX_QUEUE_LEN: usize = 4_096;
/// The maximum number of literals and parameters of one sort that replace a leaf.
const MAX_LEAVES: usize = 12;
/// Larger proposals are not edited.
const MAX_SUBTERMS: usize = 400;

/// Sets of operators that are easily confused.
const SIMILAR_OPERATORS: &[&[Op]] = {
    use Op::*;
    &[
        &[Lt, Le, Gt, Ge, Eq],
        &[Add, Sub, Mul, Div, Mod],
        &[And, Or, Xor, Implies],
        &[StrPrefixOf, StrSuffixOf, StrContains, Eq],
        &[StrReplace, StrReplaceAll],
        &[BvUlt, BvUle, BvUgt, BvUge, BvSlt, BvSle, BvSgt, BvSge, Eq],
        &[BvAdd, BvSub, BvAnd, BvOr, BvXor, BvMul],
        &[BvShl, BvLshr, BvAshr, BvUdiv, BvUrem],
        &[BvNot, BvNeg],
    ]
};

/// Measures how far bodies are from satisfying a specification.
pub trait LossFunction {
    /// Returns the loss of `bodies`, which is zero if they satisfy the specification. Evaluation may
    /// stop once the loss exceeds `max_loss`.
    fn compute_loss(&mut self, bodies: &[Term], max_loss: u32, budget: &mut WorkBudget) -> u32;

    /// Lists arguments of the function at index `function`, each with whether `bodies` fail on it.
    fn list_tests(&mut self, bodies: &[Term], function: usize) -> Vec<(Vec<Value>, bool)>;
}

/// A program with one body per function, and the number of edits that produced it.
#[derive(Clone, Debug)]
pub struct EditedProgram {
    /// The bodies.
    pub bodies: Vec<Term>,
    /// The number of edits.
    pub edit_count: u32,
    loss: u32,
}

/// A resumable search for edits that make a proposal correct.
#[derive(Default)]
pub struct EditSearch {
    programs: Vec<EditedProgram>,
    /// The loss, the edit count and the index of each program that has not been expanded.
    queue: BinaryHeap<Reverse<(u32, u32, usize)>>,
    /// The program being expanded, and its remaining sites as a stack of function and subterm.
    current: Option<(EditedProgram, Vec<(usize, Term)>)>,
    seen: HashSet<Vec<Term>>,
}

impl EditSearch {
    /// Adds `bodies`, whose loss is `loss`, as a starting point.
    pub fn add_program(&mut self, bodies: Vec<Term>, loss: u32) {
        self.enqueue_program(EditedProgram { bodies, edit_count: 0, loss });
    }

    /// Whether no edit remains to be tried.
    pub fn is_exhausted(&self) -> bool {
        self.queue.is_empty() && self.current.is_none()
    }

    fn enqueue_program(&mut self, program: EditedProgram) {
        if program.edit_count < MAX_EDITS && self.programs.len() < MAX_QUEUE_LEN {
            self.queue.push(Reverse((program.loss, program.edit_count, self.programs.len())));
            self.programs.push(program);
        }
    }

    /// Tries edits until one gives a zero loss or `budget` is exhausted. An edited program is edited
    /// further only if the edit reduced its loss.
    pub fn find_repair(
        &mut self,
        functions: &[Function],
        loss_function: &mut dyn LossFunction,
        budget: &mut WorkBudget,
    ) -> Option<EditedProgram> {
        while !budget.is_exhausted() {
            let (mut program, mut sites) = match self.current.take() {
                Some(current) => current,
                None => {
                    let mut program = self.programs[self.queue.pop()?.0.2].clone();
                    // The specification may have gained counterexamples.
                    program.loss = loss_function.compute_loss(&program.bodies, u32::MAX, budget);
                    let sites = rank_sites(&program.bodies, loss_function, budget);
                    (program, sites)
                }
            };
            let Some((function, site)) = sites.pop() else { continue };
            let body = &program.bodies[function];
            let mut repair = None;
            for edit in generate_edits(&site, &collect_leaves(&functions[function], body)) {
                let mut bodies = program.bodies.clone();
                bodies[function] =
                    body.rewrite_subterms(|subterm| (*subterm == site).then(|| edit.clone()));
                budget.charge_work(100 * body.size().min(500) as usize);
                if budget.context().stop.is_raised() || self.seen.contains(&bodies) {
                    continue;
                }
                let loss = loss_function.compute_loss(&bodies, program.loss, budget);
                if loss < program.loss && self.seen.insert(bodies.clone()) {
                    let edited = EditedProgram { bodies, edit_count: program.edit_count + 1, loss };
                    if loss == 0 {
                        repair = Some(edited);
                        break;
                    }
                    self.enqueue_program(edited);
                }
            }
            program.loss = program.loss.max(1);
            self.current = Some((program, sites));
            if repair.is_some() {
                return repair;
            }
        }
        None
    }
}

/// Lists the subterms that failing tests execute, by increasing Ochiai coefficient.
fn rank_sites(
    bodies: &[Term],
    loss_function: &mut dyn LossFunction,
    budget: &mut WorkBudget,
) -> Vec<(usize, Term)> {
    let mut sites = Vec::new();
    for (function, body) in bodies.iter().enumerate() {
        let subterms = body.collect_subterms();
        if subterms.len() > MAX_SUBTERMS {
            continue;
        }
        let mut counts: HashMap<&Term, [u32; 2]> = HashMap::default();
        for (arguments, is_failing) in loss_function.list_tests(bodies, function) {
            budget.charge_work(100 * subterms.len());
            for executed in collect_executed(body, &arguments) {
                counts.entry(executed).or_default()[usize::from(is_failing)] += 1;
            }
        }
        let sites_of_body =
            subterms.iter().filter(|subterm| subterm.size() > 1 || *subterm == body);
        sites.extend(sites_of_body.filter_map(|subterm| {
            let &[passing, failing] = counts.get(subterm).filter(|counts| counts[1] > 0)?;
            Some((failing as f32 / ((failing + passing) as f32).sqrt(), function, subterm.clone()))
        }));
    }
    sites.reverse();
    sites.sort_by(|left, right| left.0.total_cmp(&right.0));
    sites.into_iter().map(|(_, function, subterm)| (function, subterm)).collect()
}

/// Collects the subterms of `body` outside the arms that `arguments` do not select.
fn collect_executed<'a>(body: &'a Term, arguments: &[Value]) -> HashSet<&'a Term> {
    let (mut executed, mut pending) = (HashSet::default(), vec![body]);
    while let Some(term) = pending.pop() {
        match (executed.insert(term), term.as_op(), term.operands()) {
            (false, ..) => {}
            (_, Some(Op::Ite), [condition, then, otherwise]) => {
                let is_true = condition.evaluate(arguments) == Some(true.into());
                pending.extend([condition, if is_true { then } else { otherwise }]);
            }
            (.., operands) => pending.extend(operands),
        }
    }
    executed
}

/// Collects the parameters of `function`, and the literals of `body` and of the grammar.
fn collect_leaves(function: &Function, body: &Term) -> Vec<Term> {
    let params = function.params.iter().enumerate();
    let params = params.map(|(index, param)| Term::leaf(Node::Param(index), param.sort));
    let templates = function.grammar.rules().filter_map(|(_, rule)| rule.template().cloned());
    let literals = body.collect_subterms().into_iter().chain(templates);
    params.chain(literals.filter(|term| term.as_literal().is_some())).unique().collect()
}

/// Generates the terms that differ from `site` in its operator or in one operand.
fn generate_edits(site: &Term, leaves: &[Term]) -> Vec<Term> {
    let operands = site.operands();
    let mut edits = Vec::new();
    for (index, operand) in operands.iter().enumerate() {
        edits.extend(generate_variants(operand, leaves).into_iter().map(|variant| {
            let mut operands = operands.to_vec();
            operands[index] = variant;
            site.with_operands(operands)
        }));
    }
    let families = SIMILAR_OPERATORS
        .iter()
        .filter(|family| site.as_op().is_some_and(|op| family.contains(&op)));
    let similar = families.flat_map(|family| family.iter());
    edits.extend(similar.filter_map(|&op| Term::try_op(op, operands.iter().cloned())));
    for index in
        (1..operands.len()).filter(|&index| operands[index - 1].sort() == operands[index].sort())
    {
        let mut swapped = operands.to_vec();
        swapped.swap(index - 1, index);
        edits.push(site.with_operands(swapped));
    }
    edits.extend(operands.iter().cloned());
    edits.extend(generate_variants(site, leaves));
    if site.sort() == Sort::String {
        for literal in leaves.iter().filter(|leaf| leaf.sort() == Sort::String).take(MAX_LEAVES) {
            let pairs = [[site, literal], [literal, site]];
            edits.extend(pairs.map(|pair| Term::op(Op::StrConcat, pair.map(Term::clone))));
        }
    }
    edits.retain(|edit| edit.sort() == site.sort() && edit != site);
    edits
}

/// Generates `term` off by a small amount or negated and, if it is a leaf, the other `leaves`.
fn generate_variants(term: &Term, leaves: &[Term]) -> Vec<Term> {
    let mut variants = match term.sort() {
        Sort::Int => [1, -1, 2, -2]
            .map(|offset| Term::op(Op::Add, [term.clone(), Term::literal(offset)]))
            .to_vec(),
        Sort::Bool => vec![Term::op(Op::Not, [term.clone()])],
        Sort::BitVec(width) => {
            let one = Term::literal(Bits::new(1, width));
            let offsets =
                [Op::BvAdd, Op::BvSub].map(|op| Term::op(op, [term.clone(), one.clone()]));
            [offsets, [Op::BvNot, Op::BvNeg].map(|op| Term::op(op, [term.clone()]))].concat()
        }
        _ => Vec::new(),
    };
    if term.as_literal().is_some() {
        variants = variants
            .iter()
            .filter_map(|variant| variant.evaluate(&[]))
            .map(Term::literal)
            .collect();
    }
    if term.operands().is_empty() {
        let others = leaves.iter().filter(|leaf| leaf.sort() == term.sort() && *leaf != term);
        variants.extend(others.take(MAX_LEAVES).cloned());
    }
    variants
}
