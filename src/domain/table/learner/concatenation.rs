//! Finds the cheapest concatenations of constants and expressions that produce a set of outputs.
//!
//! A state is an offset into each output. The states that lie on a path from the start to the end
//! form a graph, over which a beam search minimizes the ranking cost.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;

use super::dates::{compute_field_pair_cost, split_date_format};
use super::expression::{Cost, Expression};
use super::rows::{RowSet, Rows, compute_hash, is_inside_token, iterate_rows};
use crate::domain::table::language::pattern::is_alphanumeric;
use crate::problem::Term;
use crate::runtime::{WorkBudget, tuning};
use crate::theory::Op;

/// The cost of each piece of a concatenation.
const PIECE_COST: Cost = 1.0;
/// The cost of a boundary between pieces inside a token of the output.
const TOKEN_SPLIT_COST: Cost = 2.5;
/// The additional cost of a constant that starts or ends inside a token of the output.
const CONSTANT_FRAGMENT_COST: Cost = 3.0;
/// The cost of an output that is all constant, divided among its examples, letters and digits.
const CONSTANT_PROGRAM_COST: Cost = 9.0;
/// The same in a branch of a conditional, where a constant is usual.
const CONSTANT_BRANCH_COST: Cost = 2.0;
/// The number of paths that are kept at each state.
const BEAM_WIDTH: usize = 48;
/// A path is dropped if it costs this much more than the best path to its state.
const BEAM_MARGIN: Cost = 10.0;
/// The maximum number of states in a graph.
const MAX_STATE_COUNT: usize = 2_000;
/// An edge is dropped if every path through it costs this much more than the best path, before the
/// unlabeled rows are considered.
const PRUNING_MARGIN: Cost = 16.0;
/// The maximum number of characters in a constant.
const MAX_CONSTANT_LENGTH: usize = 2_000;
/// The maximum number of constants that start at one state.
const MAX_CONSTANT_COUNT: usize = 96;

/// An expression that can be a piece of the seed's output.
struct Atom<'a> {
    expression: Rc<Expression<'a>>,
    /// The format, if the expression formats a date.
    date_format: Option<String>,
}

/// The atoms for one example, the seed, grouped by their texts on all examples.
pub struct AtomIndex<'a> {
    groups: Vec<Vec<Atom<'a>>>,
    /// The groups whose text occurs at each offset of the seed's output.
    groups_by_offset: Vec<Vec<usize>>,
    /// For each group, the least cost of a piece with and without a shared number or date.
    group_costs: Vec<[Cost; 2]>,
}

impl<'a> AtomIndex<'a> {
    pub fn new(
        rows: &Rows<'_>,
        seed: usize,
        expressions: Vec<Rc<Expression<'a>>>,
    ) -> AtomIndex<'a> {
        let output = rows.outputs[seed];
        let mut index = AtomIndex {
            groups: Vec::new(),
            groups_by_offset: vec![Vec::new(); output.len() + 1],
            group_costs: Vec::new(),
        };
        let mut group_indices = HashMap::default();
        for expression in expressions {
            let Some(text) = expression.get_text(seed).filter(|text| !text.is_empty()) else {
                continue;
            };
            let group =
                *group_indices.entry(expression.example_values.clone()).or_insert_with(|| {
                    for (offset, _) in output
                        .char_indices()
                        .filter(|position| output[position.0..].starts_with(text))
                    {
                        index.groups_by_offset[offset].push(index.groups.len());
                    }
                    index.groups.push(Vec::new());
                    index.groups.len() - 1
                });
            let date_format = split_date_format(&expression.term).map(|(_, format)| format);
            index.groups[group].push(Atom { expression, date_format });
        }
        let compute_bounds = |Atom { expression, .. }: &Atom<'_>| {
            let shared_cost = expression.get_formatted_value().map_or(0.0, |value| value.cost);
            [PIECE_COST + expression.cost - shared_cost, PIECE_COST + expression.cost]
        };
        let bound_group = |atoms: &Vec<Atom<'_>>| {
            [0, 1].map(|side| {
                atoms.iter().map(|atom| compute_bounds(atom)[side]).fold(Cost::INFINITY, Cost::min)
            })
        };
        index.group_costs = index.groups.iter().map(bound_group).collect();
        index
    }
}

/// A program without conditionals, or with them once branches are joined.
#[derive(Clone)]
pub struct Candidate {
    pub term: Term,
    pub cost: Cost,
}

#[derive(Clone, Copy)]
enum Label {
    Group(usize),
    /// The constant text between the two states, with its cost.
    Constant(Cost),
}

/// The ways to concatenate the outputs of a set of examples.
pub struct ConcatenationGraph<'a> {
    atoms: Rc<AtomIndex<'a>>,
    examples: RowSet,
    seed_output: &'a str,
    /// In topological order: the offset in the seed's output, and the incoming edges by source.
    states: Vec<(usize, Vec<(usize, Label)>)>,
}

#[derive(Clone)]
enum Piece<'g, 'a> {
    Atom(&'g Atom<'a>),
    Constant(Range<usize>),
}

#[derive(Clone, Default)]
struct Path<'g, 'a> {
    cost: Cost,
    /// The state and beam index of the path that this one extends, and the piece that it adds.
    last_step: Option<(usize, usize, Piece<'g, 'a>)>,
    last_atom: Option<&'g Atom<'a>>,
    /// A hash of the pieces' texts on the unlabeled rows.
    behavior: u64,
}

impl<'a> ConcatenationGraph<'a> {
    /// Builds the graph for `examples`, which include `seed`; `None` if no concatenation fits them.
    pub fn build(
        rows: &Rows<'a>,
        (seed, atoms): (usize, Rc<AtomIndex<'a>>),
        examples: RowSet,
        budget: &mut WorkBudget,
    ) -> Option<ConcatenationGraph<'a>> {
        type Offsets = SmallVec<usize, 4>;
        let order = [seed].into_iter().chain(iterate_rows(examples & !(1 << seed))).collect_vec();
        let outputs = order.iter().map(|&row| rows.outputs[row]).collect_vec();
        let end: Offsets = outputs.iter().map(|output| output.len()).collect();
        let mut pending =
            BTreeMap::from([(end.iter().map(|_| 0).collect::<Offsets>(), Vec::new())]);
        let is_branch = examples != rows.get_example_set();
        let share_cost = if is_branch { CONSTANT_BRANCH_COST } else { CONSTANT_PROGRAM_COST }
            / (order.len() * outputs[0].matches(is_alphanumeric).count().max(1)) as Cost;
        let (mut states, mut character_costs) = (Vec::new(), vec![None; outputs[0].len()]);
        loop {
            let (offsets, edges) = pending.pop_first()?;
            let (source, start) = (states.len(), offsets[0]);
            states.push((start, edges));
            if offsets == end {
                break;
            }
            let groups = &atoms.groups_by_offset[start];
            if !budget.charge_work(tuning::TABLE_CONCATENATION_EDGE_WORK.get() * (groups.len() + 1))
            {
                return None;
            }
            if states.len() > MAX_STATE_COUNT {
                pending.retain(|offsets, _| *offsets == end);
                continue;
            }
            let rests = outputs
                .iter()
                .zip(&offsets)
                .map(|(output, &offset)| &output[offset..])
                .collect_vec();
            for &group in groups {
                let advance = |index: usize| {
                    let text = atoms.groups[group][0].expression.get_text(order[index])?;
                    rests[index].starts_with(text).then(|| offsets[index] + text.len())
                };
                if let Some(target) = (0..order.len()).map(advance).collect() {
                    pending.entry(target).or_default().push((source, Label::Group(group)));
                }
            }
            let (mut constant_cost, mut constant_count) = (PIECE_COST, 0);
            for (offset, character) in rests[0].char_indices().take(MAX_CONSTANT_LENGTH) {
                if !rests.iter().all(|rest| rest[offset..].starts_with(character)) {
                    break;
                }
                let length = offset + character.len_utf8();
                constant_cost += *character_costs[start + offset].get_or_insert_with(|| {
                    compute_character_cost(character, examples.count_ones())
                        + if is_alphanumeric(character) { share_cost } else { 0.0 }
                        + compute_copy_cost(rows, &order, outputs[0], start + offset)
                });
                let is_fragment =
                    [start, start + length].iter().any(|&end| is_inside_token(outputs[0], end));
                let is_continued = !atoms.groups_by_offset[start + length].is_empty()
                    && constant_count
                        < if is_fragment { MAX_CONSTANT_COUNT / 4 } else { MAX_CONSTANT_COUNT };
                if is_continued || length == rests[0].len() {
                    let target = offsets.iter().map(|offset| offset + length).collect();
                    let cost =
                        constant_cost + if is_fragment { CONSTANT_FRAGMENT_COST } else { 0.0 };
                    pending.entry(target).or_default().push((source, Label::Constant(cost)));
                    constant_count += 1;
                }
            }
        }
        let mut graph = ConcatenationGraph { atoms, examples, seed_output: outputs[0], states };
        graph.prune_edges();
        Some(graph)
    }

    /// Removes the edges that lie on no path to the end whose cost is near the best.
    fn prune_edges(&mut self) {
        let group_costs = &self.atoms.group_costs;
        let get_bounds = |label| match label {
            Label::Group(group) => group_costs[group],
            Label::Constant(cost) => [PIECE_COST + cost; 2],
        };
        // For each state, a lower and an upper bound on the cost of the best path to it.
        let mut prefix_costs = vec![[0.0; 2]];
        for (offset, edges) in &self.states[1..] {
            let split_cost =
                if is_inside_token(self.seed_output, *offset) { TOKEN_SPLIT_COST } else { 0.0 };
            let bounds = [0, 1].map(|side| {
                let costs = edges
                    .iter()
                    .map(|&(source, label)| prefix_costs[source][side] + get_bounds(label)[side]);
                costs.fold(Cost::INFINITY, Cost::min) + side as Cost * split_cost
            });
            prefix_costs.push(bounds);
        }
        let end = self.states.len() - 1;
        let max_cost = prefix_costs[end][1] + PRUNING_MARGIN;
        let mut suffix_costs = vec![Cost::INFINITY; end + 1];
        suffix_costs[end] = 0.0;
        for (state, (_, edges)) in self.states.iter_mut().enumerate().rev() {
            edges.retain(|&(source, label)| {
                let suffix_cost = get_bounds(label)[0] + suffix_costs[state];
                suffix_costs[source] = suffix_costs[source].min(suffix_cost);
                prefix_costs[source][0] + suffix_cost <= max_cost
            });
        }
    }

    /// The cheapest programs that behave differently on the `unlabeled` rows, cheapest first.
    pub fn find_best_programs(
        &self,
        unlabeled: RowSet,
        max_count: usize,
        budget: &mut WorkBudget,
    ) -> Vec<Candidate> {
        let mut beams = vec![vec![Path::default()]];
        for (offset, edges) in &self.states[1..] {
            let mut paths = Vec::new();
            for &(source, label) in edges {
                self.extend_paths((source, &beams[source]), label, *offset, &mut paths);
            }
            if !budget.charge_work(
                tuning::TABLE_CONCATENATION_EDGE_WORK.get() * BEAM_WIDTH * paths.len() / 4,
            ) {
                return Vec::new();
            }
            if is_inside_token(self.seed_output, *offset) {
                paths.iter_mut().for_each(|path| path.cost += TOKEN_SPLIT_COST);
            }
            beams.push(self.select_beam(paths, unlabeled));
        }
        let paths = beams[beams.len() - 1].iter().unique_by(|path| path.behavior).take(max_count);
        paths
            .map(|path| Candidate { term: self.build_term(path, &beams), cost: path.cost })
            .collect()
    }

    /// Adds to `paths` the best extensions of `beam`, the paths to the state `source`, by the edge
    /// with `label` that ends at the offset `end`.
    fn extend_paths<'g>(
        &'g self,
        (source, beam): (usize, &[Path<'g, 'a>]),
        label: Label,
        end: usize,
        paths: &mut Vec<Path<'g, 'a>>,
    ) {
        match label {
            Label::Constant(cost) => {
                let piece = Piece::Constant(self.states[source].0..end);
                let is_extensible = |(_, path): &(_, &Path<'_, '_>)| {
                    !matches!(path.last_step, Some((.., Piece::Constant(_))))
                };
                paths.extend(beam.iter().enumerate().filter(is_extensible).map(|(index, path)| {
                    Path {
                        cost: path.cost + PIECE_COST + cost,
                        last_step: Some((source, index, piece.clone())),
                        ..*path
                    }
                }));
            }
            Label::Group(group) => {
                for atom in &self.atoms.groups[group] {
                    let costs =
                        beam.iter().map(|path| path.cost + compute_atom_cost(atom, path.last_atom));
                    let best = costs.enumerate().k_smallest_by(3, |a, b| a.1.total_cmp(&b.1));
                    paths.extend(best.map(|(index, cost)| Path {
                        cost,
                        last_step: Some((source, index, Piece::Atom(atom))),
                        last_atom: Some(atom),
                        behavior: beam[index].behavior,
                    }));
                }
            }
        }
    }

    /// Adds to the cheapest `paths` the cost of their last piece on the `unlabeled` rows, and
    /// returns the best distinct ones.
    fn select_beam<'g>(
        &self,
        mut paths: Vec<Path<'g, 'a>>,
        unlabeled: RowSet,
    ) -> Vec<Path<'g, 'a>> {
        paths.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let (mut best_cost, mut assessed_count) = (Cost::INFINITY, 0);
        for path in paths.iter_mut().take(8 * BEAM_WIDTH) {
            if path.cost > best_cost + BEAM_MARGIN {
                break;
            }
            if let Some((.., Piece::Atom(atom))) = path.last_step {
                let (cost, behavior) = atom.expression.assess_behavior(self.examples, unlabeled);
                path.cost += cost;
                path.behavior = compute_hash((path.behavior, behavior));
            }
            (best_cost, assessed_count) = (best_cost.min(path.cost), assessed_count + 1);
        }
        paths.truncate(assessed_count);
        paths.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let mut seen = HashSet::default();
        paths.retain(|path| {
            // The costs of later pieces depend on the last formatted value and on its format.
            let value = path.last_atom.and_then(|atom| atom.expression.get_formatted_value());
            let format = path.last_atom.and_then(|atom| atom.date_format.as_deref());
            let is_constant = matches!(path.last_step, Some((.., Piece::Constant(_))));
            seen.insert((path.behavior, value.map(std::ptr::from_ref), format, is_constant))
        });
        paths.truncate(BEAM_WIDTH);
        paths
    }

    /// Builds the concatenation of `path`, in which consecutive fields of one date share a format.
    fn build_term(&self, path: &Path<'_, 'a>, beams: &[Vec<Path<'_, 'a>>]) -> Term {
        let steps = std::iter::successors(path.last_step.as_ref(), |(state, index, _)| {
            beams[*state][*index].last_step.as_ref()
        });
        let (mut terms, mut constant): (Vec<Term>, &str) = (Vec::new(), "");
        for (.., piece) in steps.collect_vec().into_iter().rev() {
            let term = match piece {
                Piece::Constant(span) => {
                    constant = &self.seed_output[span.clone()];
                    continue;
                }
                Piece::Atom(atom) => &atom.expression.term,
            };
            let separator = std::mem::take(&mut constant);
            if let Some((moment, format)) = split_date_format(term)
                && let Some((previous_moment, previous_format)) =
                    terms.last().and_then(split_date_format)
                && moment == previous_moment
            {
                let format = [previous_format, separator.replace('%', "%%"), format].concat();
                terms.pop();
                terms.push(term.with_operands([moment.clone(), Term::literal(&format[..])]));
            } else {
                terms.extend((!separator.is_empty()).then(|| Term::literal(separator)));
                terms.push(term.clone());
            }
        }
        terms.extend((!constant.is_empty()).then(|| Term::literal(constant)));
        let concatenation =
            terms.into_iter().reduce(|left, right| Term::op(Op::StrConcat, [left, right]));
        concatenation.unwrap_or_else(|| Term::literal(""))
    }
}

/// The cost of `atom` after the `previous` one. A number or date that both format is paid for once.
fn compute_atom_cost(atom: &Atom<'_>, previous: Option<&Atom<'_>>) -> Cost {
    let cost = PIECE_COST + atom.expression.cost;
    let Some((previous, value)) = previous.zip(atom.expression.get_formatted_value()) else {
        return cost;
    };
    let Some(previous_value) = previous.expression.get_formatted_value() else { return cost };
    let is_same = |a: &Expression<'_>, b: &Expression<'_>| std::ptr::addr_eq(a, b);
    let shared = value
        .iterate_chain()
        .find(|&ancestor| previous_value.iterate_chain().any(|other| is_same(ancestor, other)));
    let switch_cost = if is_same(value, previous_value) { 0.0 } else { 0.8 };
    let formats = previous.date_format.as_deref().zip(atom.date_format.as_deref());
    let pair_cost = formats.map_or(0.0, |(previous, next)| {
        compute_field_pair_cost(previous, next, is_same(value, previous_value))
    });
    cost - shared.map_or(0.0, |shared| shared.cost) + switch_cost + pair_cost
}

/// The cost of `character` in a constant that `example_count` examples share. With few examples, a
/// digit probably comes from the inputs.
fn compute_character_cost(character: char, example_count: u32) -> Cost {
    match character {
        '0' => 2.0 + 0.8 / example_count as Cost,
        '1'..='9' => 2.0 + 3.0 / example_count as Cost,
        _ if is_alphanumeric(character) => 2.0,
        _ => 0.5,
    }
}

/// The additional cost of a constant that includes the token at `offset` of `output`, if that starts
/// a token of the inputs in all `examples`, from which it is then probably copied.
fn compute_copy_cost(rows: &Rows<'_>, examples: &[usize], output: &str, offset: usize) -> Cost {
    let token =
        output[offset..].split(|character| !is_alphanumeric(character)).next().unwrap_or_default();
    if token.is_empty() || is_inside_token(output, offset) {
        return 0.0;
    }
    let token = token.to_lowercase();
    let has_token = |cell: &String| {
        let cell = cell.to_lowercase();
        cell.match_indices(&token)
            .any(|(start, _)| !is_inside_token(&cell, cell[..start].trim_end_matches('0').len()))
    };
    if examples.iter().all(|&row| rows.inputs[row].iter().any(has_token)) { 5.5 } else { 0.0 }
}
