//! Bottom-up enumeration of typed terms over a list of rows: the examples, or their objects.
//!
//! An agenda combines each new term with the older ones, cheapest first, so a term that arrives
//! late from another scope still takes part at its own level.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::rules::{RULES, Rule, Type};
use crate::domain::arc::language::measure_work;
use crate::domain::arc::template::Expression;
use crate::runtime::{WorkBudget, tuning};
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;

/// Exclusive upper bound on the level of a term.
const LEVEL_COUNT: usize = 24;
/// The heap size at which a scope stops storing terms of its current level and above.
const MAX_STORED_BYTES: usize = 8 << 20;
/// The most cells of a `Sparse` patch.
const MAX_SPARSE_CELLS: usize = 48;
/// The most cells of any other patch that is an operand.
const MAX_PATCH_CELLS: usize = 1200;
/// The longest side of a grid in an ARC task.
const MAX_GRID_SIDE: i32 = 30;
/// The extra cost of a term that selects something in every training input and not in a test input.
pub(super) const ABSENCE_COST: u32 = 3;
/// The value of a row on which a term fails.
pub(super) const UNDEFINED: Value = Value::Datum(DomainValue::Keyword("None"));

/// A term and its value on each row.
#[derive(Clone)]
pub(super) struct TypedTerm {
    pub kind: Type,
    pub expression: Expression,
    pub values: Arc<[Value]>,
    /// The priority in enumeration, which is below `cost` for a term that the outputs suggest.
    pub level: u32,
    /// The description length.
    pub cost: u32,
}

impl TypedTerm {
    /// A term whose level is its `cost`.
    pub fn new(kind: Type, expression: Expression, values: Arc<[Value]>, cost: u32) -> TypedTerm {
        TypedTerm { kind, expression, values, level: cost, cost }
    }

    /// The same term with the type `kind`.
    pub fn with_type(&self, kind: Type) -> TypedTerm {
        TypedTerm { kind, ..self.clone() }
    }

    /// Whether the term is defined on every row.
    pub fn is_total(&self) -> bool {
        !self.values.contains(&UNDEFINED)
    }
}

/// A resumable enumerator.
pub(super) struct Scope {
    /// The input grid of each row.
    inputs: Vec<Value>,
    /// The expected grid of each of the first rows, for the rules of type `Restored`.
    pub targets: Vec<Grid>,
    /// The number of rows on which a term may fail.
    max_undefined_rows: usize,
    /// For each type, the rules with an operand of it, and the operand's index.
    uses: [Vec<(&'static Rule, usize)>; Type::COUNT],
    terms: Vec<TypedTerm>,
    /// The indices of `terms`, by type and level.
    tables: Vec<[Vec<usize>; LEVEL_COUNT]>,
    /// The lowest level at which each hash of a type and values was seen.
    seen_levels: HashMap<u64, u32>,
    /// For each level, the terms that have yet to be combined into terms of that level.
    agenda: [VecDeque<usize>; LEVEL_COUNT],
    pending_applications: VecDeque<(&'static Rule, SmallVec<usize, 4>)>,
    stored_bytes: usize,
    /// Only terms below this level are stored.
    level_limit: u32,
}

impl Scope {
    /// A scope with one row for each of `inputs`, and the rules of `sections`.
    pub fn new(inputs: Vec<Value>, max_undefined_rows: usize, sections: &[&str]) -> Scope {
        let mut uses: [Vec<_>; Type::COUNT] = Default::default();
        for rule in RULES.iter().filter(|rule| sections.contains(&rule.section)) {
            for (index, &kind) in rule.operands.iter().enumerate() {
                uses[kind as usize].push((rule, index));
            }
        }
        Scope {
            inputs,
            targets: Vec::new(),
            max_undefined_rows,
            uses,
            terms: Vec::new(),
            tables: vec![Default::default(); Type::COUNT],
            seen_levels: HashMap::default(),
            agenda: Default::default(),
            pending_applications: VecDeque::new(),
            stored_bytes: 0,
            level_limit: LEVEL_COUNT as u32,
        }
    }

    /// The stored terms of type `kind`, ascending by level.
    pub fn iter_terms(&self, kind: Type) -> impl Iterator<Item = &TypedTerm> {
        self.tables[kind as usize].iter().flatten().map(|&index| &self.terms[index])
    }

    /// The level that is being enumerated; `None` if the enumeration is complete.
    pub fn get_level(&self) -> Option<usize> {
        self.agenda.iter().position(|terms| !terms.is_empty())
    }

    /// Adds `term`, and returns whether no term of the same or a lower level had its values.
    pub fn insert_term(&mut self, term: &TypedTerm) -> bool {
        let hash = FixedState::default().hash_one((term.kind, &term.values));
        let seen_level = self.seen_levels.entry(hash).or_insert(u32::MAX);
        if *seen_level <= term.level {
            return false;
        }
        *seen_level = term.level;
        let max_cell_count =
            || term.values.iter().filter_map(Value::as_patch).map(|patch| patch.len()).max();
        let cell_count = max_cell_count().unwrap_or(0);
        if cell_count <= MAX_PATCH_CELLS {
            self.store_term(term.clone());
        }
        let is_dense =
            |value: &Value| value.as_patch().is_none_or(|patch| patch.len() > MAX_SPARSE_CELLS);
        if term.kind == Type::Patch
            && term.values.iter().filter(|value| is_dense(value)).count() <= self.max_undefined_rows
        {
            let values = term
                .values
                .iter()
                .map(|value| if is_dense(value) { UNDEFINED } else { value.clone() });
            self.store_term(TypedTerm { values: values.collect(), ..term.with_type(Type::Sparse) });
        }
        true
    }

    fn store_term(&mut self, term: TypedTerm) {
        if term.level >= self.level_limit
            || self.uses[term.kind as usize].is_empty() && term.kind != Type::Color
        {
            return;
        }
        self.stored_bytes +=
            term.values.iter().map(|value| size_of::<Value>() + value.heap_bytes()).sum::<usize>();
        if self.stored_bytes > MAX_STORED_BYTES {
            (self.level_limit, self.stored_bytes) = (term.level, MAX_STORED_BYTES / 2);
        }
        self.tables[term.kind as usize][term.level as usize].push(self.terms.len());
        self.agenda[term.level as usize].push_back(self.terms.len());
        self.terms.push(term);
    }

    /// Evaluates the next application of a rule; `None` if it fails or there is none.
    pub fn evaluate_next(&mut self, budget: &mut WorkBudget) -> Option<TypedTerm> {
        if self.pending_applications.is_empty() {
            self.schedule_applications(budget)?;
        }
        let (rule, indices) = self.pending_applications.pop_front()?;
        (budget.reserve_programs(1) == 1).then_some(())?;
        let operands: SmallVec<&TypedTerm, 4> =
            indices.iter().map(|&index| &self.terms[index]).collect();
        let template = rule.template.get_template();
        let kind = if rule.result == Type::Restored { Type::Grid } else { rule.result };
        let evaluate_rows = || {
            let (mut values, mut undefined_count) = (Vec::with_capacity(self.inputs.len()), 0);
            for (row, input) in self.inputs.iter().enumerate() {
                let arguments: SmallVec<&Value, 4> =
                    operands.iter().map(|term| &term.values[row]).collect();
                let is_defined = arguments.iter().all(|argument| argument.as_keyword().is_none());
                let value = is_defined.then(|| template.evaluate(input, &arguments)).flatten();
                let target = self.targets.get(row).filter(|_| rule.result == Type::Restored);
                let value = value.filter(|value| {
                    has_type(value, kind)
                        && target.is_none_or(|target| is_near_target(input, value, target))
                });
                undefined_count += usize::from(value.is_none());
                (undefined_count <= self.max_undefined_rows && !budget.is_exhausted())
                    .then_some(())?;
                values.push(value.unwrap_or(UNDEFINED));
            }
            Some(values)
        };
        let (values, work) = measure_work(
            tuning::ARC_SCOPE_MAX_RULE_WORK.get(),
            &budget.context().stop,
            evaluate_rows,
        );
        budget.charge_work(500 + 40 * self.inputs.len() + work);
        let values = values?;
        let is_blank = |value: &Value| {
            *value == UNDEFINED || value.as_patch().is_some_and(|patch| patch.is_empty())
        };
        (!values.iter().all(is_blank)).then(|| TypedTerm {
            kind,
            expression: Expression::Apply(
                &rule.template,
                operands.iter().map(|term| term.expression.clone()).collect(),
            ),
            values: values.into(),
            level: rule.cost + operands.iter().map(|term| term.level).sum::<u32>(),
            cost: rule.cost + operands.iter().map(|term| term.cost).sum::<u32>(),
        })
    }

    /// Queues the applications, at the lowest open level, whose newest operand is the next term of
    /// the agenda.
    fn schedule_applications(&mut self, budget: &mut WorkBudget) -> Option<()> {
        let level = self.get_level()?;
        let newest = self.agenda[level].pop_front()?;
        if let Some(next_level) = self.agenda.get_mut(level + 1) {
            next_level.push_back(newest);
        }
        let term = &self.terms[newest];
        let mut applications = std::mem::take(&mut self.pending_applications);
        for &(rule, position) in &self.uses[term.kind as usize] {
            if let Some(remaining) = level.checked_sub((rule.cost + term.level) as usize) {
                let mut emit = |operands| applications.push_back((rule, operands));
                self.complete_operands(
                    rule,
                    (position, newest),
                    SmallVec::new(),
                    remaining,
                    &mut emit,
                );
            }
        }
        budget.charge_work(300 + 50 * applications.len());
        self.pending_applications = applications;
        Some(())
    }

    /// Emits each extension of `prefix` to operands of `rule` in which `newest` first occurs at
    /// `position`, and the other operands are older and have the total level `remaining`.
    fn complete_operands(
        &self,
        rule: &Rule,
        (position, newest): (usize, usize),
        mut prefix: SmallVec<usize, 4>,
        remaining: usize,
        emit: &mut impl FnMut(SmallVec<usize, 4>),
    ) {
        if prefix.len() == position {
            prefix.push(newest);
        }
        let Some(&kind) = rule.operands.get(prefix.len()) else {
            return if remaining == 0 {
                emit(prefix)
            };
        };
        let is_last = (prefix.len() + 1..rule.operands.len()).all(|index| index == position);
        let index_limit = newest + usize::from(prefix.len() > position);
        for level in if is_last { remaining } else { 0 }..=remaining {
            for &index in
                self.tables[kind as usize][level].iter().take_while(|&&index| index < index_limit)
            {
                let mut extended = prefix.clone();
                extended.push(index);
                self.complete_operands(rule, (position, newest), extended, remaining - level, emit);
            }
        }
    }
}

/// Whether the grid `value` changes half of the cells of `input` that `target` changes, or, if
/// `target` has another shape than `input`, equals it on half of its cells.
fn is_near_target(input: &Value, value: &Value, target: &Grid) -> bool {
    let Some((input, grid)) = input.as_grid().zip(value.as_grid()) else { return false };
    let cells = grid.colors().iter().zip(target.colors());
    let votes: i32 = match input.shape() == target.shape() {
        true => cells
            .zip(input.colors())
            .filter(|((_, expected), before)| expected != before)
            .map(|((actual, _), before)| if actual != before { 1 } else { -1 })
            .sum(),
        false => cells.map(|(actual, expected)| if actual == expected { 1 } else { -1 }).sum(),
    };
    grid.shape() == target.shape() && votes >= 0
}

/// Whether `value` is a plausible value of the type `kind`.
pub(super) fn has_type(value: &Value, kind: Type) -> bool {
    match (kind, value) {
        (Type::Grid, _) => {
            value.as_grid().is_some_and(|grid| grid.height().max(grid.width()) <= MAX_GRID_SIDE)
        }
        (Type::Patch | Type::Stroke, _) => {
            value.as_patch().is_some_and(|patch| !patch.is_colored())
        }
        (Type::Object | Type::Drawing, _) => {
            value.as_patch().is_some_and(|patch| patch.is_empty() || patch.is_colored())
        }
        (Type::Objects, Value::Datum(DomainValue::Set(items))) => {
            items.iter().all(|item| has_type(item, Type::Object))
        }
        (Type::Objects, _) => value.as_patch().is_some_and(|patch| patch.is_empty()),
        (Type::Color, _) => value.as_small_int().is_some_and(|color| (0..10).contains(&color)),
        (Type::Int, _) => value.as_small_int().is_some(),
        (Type::Point | Type::Step | Type::Offset, _) => {
            matches!(value, Value::Datum(DomainValue::Point(..)))
        }
        _ => true,
    }
}
