//! Rewrites a term of the full theory into the operators and literals of a string grammar.
//!
//! Many rewrites, such as the unrolling of `str.replace_all`, hold only for bounded inputs. Each is
//! therefore tested: it must preserve the subterm's value on every example that reaches it, and the
//! one that does so on the most generated inputs is chosen.

mod arithmetic;
mod bits;
mod rewrites;
mod vocabulary;

use std::rc::Rc;

pub use bits::expand_bit_operators;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
pub use vocabulary::Vocabulary;

use crate::problem::{Function, Node, Term, ensure_stack};
use crate::rewrite::linear::LinearForm;
use crate::runtime::WorkBudget;
use crate::theory::{Op, Sort, Value};

/// A set of rows, one bit for each.
type RowMask = u128;

/// The maximum number of rows.
pub const MAX_ROWS: usize = RowMask::BITS as usize;
/// The maximum node count of a lowered term.
const MAX_SIZE: u32 = 20_000;
/// The work charged for evaluating one operator on one row.
const WORK_PER_VALUE: usize = 70;

/// Synthesizes a term that agrees with the given one on the rows with the given indices.
pub type Fallback<'a> = dyn FnMut(&Term, &[usize], &mut WorkBudget) -> Option<Term> + 'a;

/// One step of reconstruction, for reports.
#[derive(Clone, Debug)]
pub struct RewriteStep {
    /// The subterm that the grammar lacks.
    pub original: Term,
    /// Its replacement.
    pub replacement: Term,
    /// How the replacement was obtained.
    pub method: &'static str,
    /// The number of inputs on which the two agree, and the number on which they were compared.
    pub agreement: (u32, u32),
}

/// Lowers terms of one function on fixed rows.
pub struct Lowering<'a> {
    vocabulary: Vocabulary,
    rows: &'a [Vec<Value>],
    example_rows: RowMask,
    fallback: &'a mut Fallback<'a>,
    budget: &'a mut WorkBudget,
    values: HashMap<Term, Rc<[Option<Value>]>>,
    /// `None` also marks a term in progress, which breaks cycles.
    cache: HashMap<(Term, RowMask), Option<Term>>,
    steps: HashMap<Term, RewriteStep>,
    /// The subterms of the body. Only they and single characters are given to `fallback`.
    originals: HashSet<Term>,
    rewrite_depth: u32,
}

impl<'a> Lowering<'a> {
    /// Creates a lowering on at most [`MAX_ROWS`] `rows`, of which the first `example_count` are
    /// examples.
    pub fn new(
        function: &Function,
        rows: &'a [Vec<Value>],
        example_count: usize,
        fallback: &'a mut Fallback<'a>,
        budget: &'a mut WorkBudget,
    ) -> Lowering<'a> {
        let (values, cache, steps, originals) = Default::default();
        let (vocabulary, example_rows) = (Vocabulary::new(function), select_first(example_count));
        let rewrite_depth = 0;
        Lowering {
            vocabulary,
            rows,
            example_rows,
            fallback,
            budget,
            values,
            cache,
            steps,
            originals,
            rewrite_depth,
        }
    }

    /// Lowers `body`, and returns the result with the steps taken. Holes are kept.
    pub fn lower_body(mut self, body: &Term) -> Option<(Term, Vec<RewriteStep>)> {
        let body = body.expand_macros()?;
        let subterms = body.collect_subterms();
        self.originals.extend(subterms.iter().cloned());
        let lowered = self.lower_term(&body, select_first(self.rows.len()))?;
        Some((lowered, subterms.iter().filter_map(|subterm| self.steps.remove(subterm)).collect()))
    }

    fn evaluate_term(&mut self, term: &Term) -> Rc<[Option<Value>]> {
        if let Some(cached) = self.values.get(term) {
            return cached.clone();
        }
        self.budget.charge_work(WORK_PER_VALUE * self.rows.len());
        let columns = term
            .operands()
            .iter()
            .map(|operand| ensure_stack(|| self.evaluate_term(operand)))
            .collect_vec();
        let mut operands = Vec::new();
        let evaluate_row = |(row, inputs): (usize, &Vec<Value>)| match term.as_op() {
            Some(Op::Ite) => {
                columns[if columns[0][row].as_ref()?.as_bool()? { 1 } else { 2 }][row].clone()
            }
            Some(op) => {
                operands.clear();
                operands.extend(columns.iter().map_while(|column| column[row].clone()));
                (operands.len() == columns.len()).then(|| op.apply(&operands))?
            }
            None => term.evaluate(inputs),
        };
        let values: Rc<[Option<Value>]> = self.rows.iter().enumerate().map(evaluate_row).collect();
        self.values.insert(term.clone(), values.clone());
        values
    }

    /// Returns the defined values of `term` on `rows`.
    fn collect_values(&mut self, term: &Term, rows: RowMask) -> Vec<Value> {
        let values = self.evaluate_term(term);
        iter_rows(rows).filter_map(|row| values[row].clone()).collect()
    }

    /// Returns the rows of `care_set` on which `original` is defined and `replacement` differs.
    fn find_mismatches(
        &mut self,
        original: &Term,
        replacement: &Term,
        care_set: RowMask,
    ) -> RowMask {
        let (expected, actual) = (self.evaluate_term(original), self.evaluate_term(replacement));
        let differs = |&row: &usize| expected[row].is_some() && expected[row] != actual[row];
        iter_rows(care_set).filter(differs).fold(0, |mask, row| mask | 1 << row)
    }

    fn lower_term(&mut self, term: &Term, care_set: RowMask) -> Option<Term> {
        if matches!(term.node(), Node::Param(_) | Node::Hole(_)) {
            return Some(term.clone());
        }
        let key = (term.clone(), care_set);
        if let Some(cached) = self.cache.get(&key) {
            return cached.clone();
        }
        self.budget.charge_work(1_000).then_some(())?;
        self.cache.insert(key.clone(), None);
        let lowered = ensure_stack(|| self.select_lowering(term, care_set));
        let lowered = lowered.filter(|(lowered, _)| lowered.size() <= MAX_SIZE);
        if let Some((replacement, Some(method))) = lowered.clone() {
            let compared = care_set.count_ones();
            let mismatches = self.find_mismatches(term, &replacement, care_set).count_ones();
            let agreement = (compared - mismatches, compared);
            let step = RewriteStep { original: term.clone(), replacement, method, agreement };
            self.steps.insert(term.clone(), step);
        }
        let lowered = lowered.map(|(lowered, _)| lowered);
        self.cache.insert(key, lowered.clone());
        lowered
    }

    /// Returns the best lowering of `term`, and the method if its root was replaced.
    fn select_lowering(
        &mut self,
        term: &Term,
        care_set: RowMask,
    ) -> Option<(Term, Option<&'static str>)> {
        if let Some(constant) =
            term.as_literal().and_then(|value| self.vocabulary.build_constant(value))
        {
            let method = (constant != *term).then_some("built from the grammar's literals");
            return Some((constant, method));
        }
        let direct = self.lower_operands(term, care_set);
        let is_missing = direct.is_none();
        let mut candidates = Vec::from_iter(direct.map(|direct| (direct, None)));
        candidates.extend(self.lower_sum(term, care_set).map(|sum| (sum, None)));
        self.rewrite_depth += 1;
        for rewrite in self.generate_rewrites(term, care_set, is_missing) {
            if self.find_mismatches(term, &rewrite, care_set & self.example_rows) == 0 {
                candidates.extend(
                    self.lower_term(&rewrite, care_set).map(|lowered| (lowered, Some("rewritten"))),
                );
            }
        }
        self.rewrite_depth -= 1;
        if let Some(best) = self.select_best(term, candidates, care_set) {
            return Some(best);
        }
        let is_character =
            term.as_literal().and_then(Value::as_text).is_some_and(|chars| chars.len() == 1);
        (is_character || self.originals.contains(term) && term.size() > 1).then_some(())?;
        if let Some(synthesized) =
            (self.fallback)(term, &iter_rows(care_set).collect_vec(), self.budget)
        {
            return Some((synthesized, Some("synthesized from its values")));
        }
        let mut candidates = Vec::new();
        for operand in term.operands().iter().filter(|operand| operand.sort() == term.sort()) {
            if self.find_mismatches(term, operand, care_set & self.example_rows) == 0 {
                let lowered = self.lower_term(operand, care_set);
                candidates.extend(lowered.map(|lowered| (lowered, Some("reduced to an operand"))));
            }
        }
        self.select_best(term, candidates, care_set)
    }

    /// Selects the candidate that agrees with `term` on the most rows, and then the smallest.
    fn select_best<T>(
        &mut self,
        term: &Term,
        mut candidates: Vec<(Term, T)>,
        care_set: RowMask,
    ) -> Option<(Term, T)> {
        if candidates.len() == 1 {
            return candidates.pop();
        }
        candidates.into_iter().min_by_key(|(candidate, _)| {
            let mismatches = self.find_mismatches(term, candidate, care_set);
            (mismatches & self.example_rows != 0, mismatches.count_ones(), candidate.size())
        })
    }

    /// Lowers the operands of `term`; `None` if the grammar lacks its operator.
    fn lower_operands(&mut self, term: &Term, care_set: RowMask) -> Option<Term> {
        let (op, operands) = (term.as_op()?, term.operands());
        self.vocabulary.has_operator(op, operands.last()?.sort()).then_some(())?;
        let mut care_sets = vec![care_set; operands.len()];
        if op == Op::Ite {
            let conditions = self.evaluate_term(&operands[0]);
            for row in iter_rows(care_set) {
                if let Some(Value::Bool(is_true)) = conditions[row] {
                    care_sets[if is_true { 2 } else { 1 }] &= !(1 << row);
                }
            }
        }
        let lowered = operands
            .iter()
            .zip(care_sets)
            .map(|(operand, care_set)| self.lower_term(operand, care_set));
        Some(term.with_operands(lowered.collect::<Option<Vec<_>>>()?))
    }

    /// Lowers a sum with its constants folded and equal summands merged.
    fn lower_sum(&mut self, term: &Term, care_set: RowMask) -> Option<Term> {
        (term.sort() == Sort::Int && matches!(term.as_op(), Some(Op::Add | Op::Sub)))
            .then_some(())?;
        [Op::Add, Op::Sub]
            .iter()
            .all(|&op| self.vocabulary.has_operator(op, Sort::Int))
            .then_some(())?;
        let LinearForm { mut terms, mut constant } = LinearForm::from_term(term);
        (terms.iter().all(|(summand, _)| summand != term)).then_some(())?;
        terms.sort_by_key(|&(_, coefficient)| coefficient < 0);
        let mut sum = match terms.first() {
            Some((_, 1..)) => None,
            _ => Some(self.vocabulary.build_constant(&std::mem::take(&mut constant).into())?),
        };
        for (summand, coefficient) in terms {
            let multiple = match coefficient.abs() {
                1 => summand,
                factor => Term::op(Op::Mul, [Term::literal(factor), summand]),
            };
            let multiple = self.lower_term(&multiple, care_set)?;
            let op = if coefficient < 0 { Op::Sub } else { Op::Add };
            sum = Some(sum.map_or(multiple.clone(), |sum| Term::op(op, [sum, multiple])));
        }
        let sum = sum?;
        if constant == 0 {
            return Some(sum);
        }
        let offsets =
            [(Op::Add, constant), (Op::Sub, -constant)].into_iter().filter_map(|(op, offset)| {
                Some(Term::op(op, [sum.clone(), self.vocabulary.build_constant(&offset.into())?]))
            });
        offsets.min_by_key(Term::size)
    }
}

fn select_first(count: usize) -> RowMask {
    RowMask::MAX.unbounded_shr((MAX_ROWS - count) as u32)
}

fn iter_rows(rows: RowMask) -> impl Iterator<Item = usize> {
    (0..MAX_ROWS - rows.leading_zeros() as usize).filter(move |row| rows >> row & 1 == 1)
}
