//! Deduction for ARC's grids: the output is split into parts, scaled down, or built from layers on
//! a banked grid.

mod layers;
mod selection;

use foldhash::HashMap;
use layers::LayerSynthesizer;

use super::language;
use crate::problem::{Derivation, Grammar, NonterminalId, RuleId};
use crate::runtime::WorkBudget;
use crate::search::bank::Bank;
use crate::search::deduce::{Deducer, LookupDeducer};
use crate::search::{ExampleSet, Goal};
use crate::theory::Value;
use crate::theory::batch_eval::Lane;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;

/// Maximum recursion depth of splitting and scaling; below it, parts must be found in the bank.
const MAX_DEPTH: u32 = 3;
/// Maximum number of equal parts that a grid is split into along one axis.
const MAX_PARTS: i32 = 5;

/// Returns the first rule of `nonterminal` that is just the primitive `name`.
pub fn find_primitive_rule(
    grammar: &Grammar,
    nonterminal: NonterminalId,
    name: &str,
) -> Option<RuleId> {
    grammar
        .rules_of(nonterminal)
        .find(|(_, rule)| rule.as_single_op().is_some_and(|op| op.name() == name))
        .map(|(id, _)| id)
}

/// The deducer for grids.
#[derive(Default)]
pub struct GridDeducer {
    layer_synthesizers: HashMap<Vec<Lane>, LayerSynthesizer>,
}

impl Deducer for GridDeducer {
    fn solve_goal(
        &mut self,
        bank: &mut Bank,
        goal: &Goal,
        max_size: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let banked = LookupDeducer.solve_goal(bank, goal, max_size, budget);
        if banked.is_some() || !bank.is_target(goal) {
            return banked;
        }
        let grids: Vec<Grid> = goal
            .expected
            .iter()
            .map(|&lane| bank.interner().get_value(lane).as_grid().cloned())
            .collect::<Option<_>>()?;
        let mut search = GridSearch {
            bank,
            nonterminal: goal.nonterminal,
            layer_synthesizers: &mut self.layer_synthesizers,
            cache: HashMap::default(),
            max_size,
        };
        search.solve_grids(&grids, MAX_DEPTH, budget).filter(|found| found.size() <= max_size)
    }

    fn deduce_branches(
        &mut self,
        _: &mut Bank,
        _: &Goal,
        _: usize,
        _: &ExampleSet,
        _: &mut WorkBudget,
    ) -> Vec<Derivation> {
        Vec::new()
    }
}

struct GridSearch<'a> {
    bank: &'a mut Bank,
    nonterminal: NonterminalId,
    layer_synthesizers: &'a mut HashMap<Vec<Lane>, LayerSynthesizer>,
    /// The result for each goal of this round.
    cache: HashMap<Vec<Lane>, Option<Derivation>>,
    max_size: u32,
}

impl GridSearch<'_> {
    fn encode_grids(&mut self, grids: &[Grid]) -> Vec<Lane> {
        grids
            .iter()
            .map(|grid| {
                self.bank
                    .interner_mut()
                    .encode(language::ANY, &DomainValue::Grid(grid.clone()).into())
            })
            .collect()
    }

    /// Returns the smallest term found that evaluates to `grids`, one for each row.
    fn solve_grids(
        &mut self,
        grids: &[Grid],
        depth: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let lanes = self.encode_grids(grids);
        if let Some(id) = self.bank.term_table(self.nonterminal).find_by_outputs(&lanes) {
            return Some(self.bank.build_derivation(self.nonterminal, id));
        }
        if let Some(cached) = self.cache.get(&lanes) {
            return cached.clone();
        }
        if depth == 0 || !budget.charge_work(2_000 * grids.len()) {
            return None;
        }
        let mut found = Vec::new();
        for is_vertical in [false, true] {
            found.extend(budget.run_with_limit(budget.remaining_work() / 8, |budget| {
                self.solve_by_concat(grids, is_vertical, depth - 1, budget)
            }));
        }
        found.extend(budget.run_with_limit(budget.remaining_work() / 4, |budget| {
            self.solve_by_upscale(grids, &lanes, depth - 1, budget)
        }));
        if depth + 1 >= MAX_DEPTH {
            let synthesizer = self
                .layer_synthesizers
                .entry(lanes.clone())
                .or_insert_with(|| LayerSynthesizer::new(grids, self.nonterminal));
            found.extend(synthesizer.solve(self.bank, &lanes, self.max_size, budget));
        }
        let best = found.into_iter().min_by_key(Derivation::size);
        self.cache.insert(lanes, best.clone());
        best
    }

    /// Solves `grids` as a concatenation of equal-sized parts, horizontal unless `is_vertical`.
    fn solve_by_concat(
        &mut self,
        grids: &[Grid],
        is_vertical: bool,
        depth: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let grammar = self.bank.grammar().clone();
        let rule = find_primitive_rule(
            &grammar,
            self.nonterminal,
            if is_vertical { "vconcat" } else { "hconcat" },
        )?;
        (2..=MAX_PARTS).find_map(|count| {
            let part = |grid: &Grid, index: i32| {
                let (row_parts, column_parts) = if is_vertical { (count, 1) } else { (1, count) };
                let (height, width) = (grid.height() / row_parts, grid.width() / column_parts);
                let (top, left) =
                    if is_vertical { (index * height, 0) } else { (0, index * width) };
                ((height * row_parts, width * column_parts) == grid.shape()).then(|| {
                    Grid::from_fn(height, width, |row, column| {
                        grid.color_at(top + row, left + column)
                    })
                })?
            };
            let mut parts: Vec<Derivation> = Vec::new();
            for index in 0..count {
                let expected: Vec<Grid> =
                    grids.iter().map(|grid| part(grid, index)).collect::<Option<_>>()?;
                let image = parts
                    .first()
                    .and_then(|first| self.solve_by_unary_rule(first, &expected, budget));
                let found = budget.run_with_limit(budget.remaining_work() / 2, |budget| {
                    self.solve_grids(&expected, if image.is_some() { 0 } else { depth }, budget)
                });
                parts.push(found.into_iter().chain(image).min_by_key(Derivation::size)?);
            }
            parts.into_iter().reduce(|joined, next| grammar.apply_rule(rule, [joined, next]))
        })
    }

    /// Solves `expected` as `source` itself, or as a unary operator applied to `source`.
    fn solve_by_unary_rule(
        &mut self,
        source: &Derivation,
        expected: &[Grid],
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let (grammar, from, to) = (
            self.bank.grammar().clone(),
            self.bank.evaluate_derivation(source)?,
            self.encode_grids(expected),
        );
        budget.charge_work(2_000 * expected.len() * (10 + source.size() as usize));
        let mut unary = grammar
            .rules_of(self.nonterminal)
            .filter(|(_, rule)| rule.operands == [self.nonterminal]);
        if from == to {
            return Some(source.clone());
        }
        unary
            .find(|(rule, _)| self.bank.apply_rule(*rule, &[&from]).as_ref() == Some(&to))
            .map(|(rule, _)| grammar.apply_rule(rule, [source.clone()]))
    }

    /// Solves `grids` as smaller grids scaled up by a banked factor.
    fn solve_by_upscale(
        &mut self,
        grids: &[Grid],
        lanes: &[Lane],
        depth: u32,
        budget: &mut WorkBudget,
    ) -> Option<Derivation> {
        let grammar = self.bank.grammar().clone();
        for (name, scales_height, scales_width) in
            [("upscale", true, true), ("hupscale", false, true), ("vupscale", true, false)]
        {
            let Some(rule) = find_primitive_rule(&grammar, self.nonterminal, name) else {
                continue;
            };
            let factors = grammar[rule].operands[1];
            for id in 0..self.bank.term_table(factors).len().min(64) {
                let factor = self.bank.term_table(factors).outputs(id).to_vec();
                let downscale = |(grid, &lane): (&Grid, &Lane)| {
                    let factor =
                        i32::try_from(Value::as_small_int(self.bank.interner().get_value(lane))?)
                            .ok()
                            .filter(|&factor| factor > 0)?;
                    let (row_factor, column_factor) = (
                        if scales_height { factor } else { 1 },
                        if scales_width { factor } else { 1 },
                    );
                    let is_divisible =
                        grid.height() % row_factor == 0 && grid.width() % column_factor == 0;
                    is_divisible.then(|| {
                        Grid::from_fn(
                            grid.height() / row_factor,
                            grid.width() / column_factor,
                            |row, column| grid.color_at(row * row_factor, column * column_factor),
                        )
                    })?
                };
                let Some(small) =
                    grids.iter().zip(&factor).map(downscale).collect::<Option<Vec<Grid>>>()
                else {
                    continue;
                };
                let small_lanes = self.encode_grids(&small);
                budget.charge_work(2_000 * grids.len());
                if small_lanes != lanes
                    && self.bank.apply_rule(rule, &[&small_lanes, &factor]).as_deref()
                        == Some(lanes)
                    && let Some(found) = budget
                        .run_with_limit(budget.remaining_work() / 2, |budget| {
                            self.solve_grids(&small, depth, budget)
                        })
                {
                    return Some(
                        grammar.apply_rule(rule, [found, self.bank.build_derivation(factors, id)]),
                    );
                }
            }
        }
        None
    }
}
