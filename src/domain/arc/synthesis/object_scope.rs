//! Rules over the objects of one segmentation: features of an object, filters over the features,
//! and what is drawn for each object that a filter selects.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;

use super::conjunction::{AtomTable, Conjunction, ConjunctionQuery, Literal};
use super::features::{derive_features, derive_predicates};
use super::rules::Type;
use super::scope::{Scope, TypedTerm, UNDEFINED};
use super::stamps::{StampInstance, build_stamp_expression, learn_stamp};
use crate::domain::arc::language::unpack_items;
use crate::domain::arc::template::{Expression, expression};
use crate::runtime::{WorkBudget, tuning};
use crate::search::ExampleSet;
use crate::theory::Value;
use crate::theory::domain_value::DomainValue;
use crate::theory::grid::{Bounds, Color, Grid, Patch, count_colors};

/// The most objects, over all examples, in a segmentation.
const MAX_OBJECTS: usize = 500;
/// The most terms of one type that are imported from the scope of the whole grid.
const MAX_IMPORTS: usize = 24;
/// The highest level of an imported term.
const MAX_IMPORT_LEVEL: u32 = 4;
/// The highest cost of a filter whose objects become an operand in the scope of the whole grid.
const MAX_OPERAND_FILTER_COST: u32 = 4;
/// The highest cost of a filter whose objects become a mask.
const MAX_MASK_FILTER_COST: u32 = 6;
/// The highest cost of a learned filter.
const MAX_FILTER_COST: u32 = 14;
/// The highest level of a patch that becomes a mask whether or not it matches the outputs.
const MAX_MASK_LEVEL: u32 = 4;
/// The number of computed colours that each patch is tried in, and of patches for each such colour.
const MAX_RECOLORINGS: usize = 10;
/// A stamp reaches this far from the upper left corner of its object.
const STAMP_RADIUS: i32 = 6;
/// The most filter requests that are kept, and the most candidates for each.
const MAX_REQUESTS: usize = 4_000;
const MAX_REQUEST_CANDIDATES: usize = 4;

/// A term that matches the outputs on some objects, and needs a filter to exclude others.
struct Candidate {
    term: TypedTerm,
    /// The colour in which the patch `term` is drawn, if that is computed.
    color: Option<TypedTerm>,
    /// The matched cells per unit of cost, in hundredths.
    score: usize,
    /// Whether the objects that the filter excludes are drawn too, as another layer.
    is_split: bool,
    /// The cost and gain of the filter with which it was last exported.
    exported_filter: Option<(u32, usize)>,
}

/// For one object's drawing, the number of cells by whether the input has its background there,
/// whether the output changes the cell, and the expected colour.
type CellCounts = [[[u16; 10]; 2]; 2];

/// The enumeration over the objects of one segmentation.
pub(super) struct ObjectScope {
    scope: Scope,
    /// The segmentation, with one value for each example.
    pub peers: TypedTerm,
    objects: TypedTerm,
    /// The rows of each example. Those of the training pairs come first.
    row_ranges: Vec<Range<usize>>,
    /// The input, the output and the background colour of each training pair, which is the colour
    /// that is overwritten most. If the shapes differ, a blank grid stands for the input.
    pairs: Vec<(Grid, Grid, Color)>,
    preserves_shape: bool,
    /// The number of changed cells of each expected colour.
    changed_counts: [usize; 10],
    predicates: AtomTable,
    /// The candidates for each pair of rows to include and rows to exclude.
    requests: HashMap<[ExampleSet; 2], Vec<Candidate>>,
    /// The first computed colours, and the first patches that are drawn.
    computed_colors: Vec<TypedTerm>,
    recolored_patches: Vec<TypedTerm>,
    has_learned_stamps: bool,
    import_counts: [usize; Type::COUNT],
    /// Terms for the scope of the whole grid, with one value for each example.
    pub exports: Vec<TypedTerm>,
}

impl ObjectScope {
    /// The scope of the segmentation `peers` of `inputs`; `None` if it is empty in some example or
    /// has too many objects.
    pub fn new(peers: &TypedTerm, inputs: &[Value], targets: &[Grid]) -> Option<ObjectScope> {
        let (mut objects, mut row_ranges) = (Vec::new(), Vec::new());
        for set in peers.values.iter() {
            let items = unpack_items(set).filter(|items| !items.is_empty())?;
            row_ranges.push(objects.len()..objects.len() + items.len());
            objects.extend(items);
        }
        (objects.len() <= MAX_OBJECTS).then_some(())?;
        let grids = inputs.iter().filter_map(Value::as_grid).zip(targets);
        let preserves_shape = grids.clone().all(|(input, target)| input.shape() == target.shape());
        let build_pair = |(input, target): (&Grid, &Grid)| {
            let blank = || {
                target.with_edited_colors(|colors| {
                    colors.fill(if target.colors().contains(&0) {
                        0
                    } else {
                        input.most_frequent_color()
                    })
                })
            };
            let base = if preserves_shape { input.clone() } else { blank() };
            let changed =
                base.colors().iter().zip(target.colors()).filter(|(before, after)| before != after);
            let counts = count_colors(changed.map(|(&before, _)| before));
            let background = counts
                .iter()
                .max_by_key(|(_, count)| count)
                .map_or(base.most_frequent_color(), |entry| entry.0);
            (base, target.clone(), background)
        };
        let pairs = grids.map(build_pair).collect_vec();
        let mut changed_counts = [0; 10];
        for (before, after) in
            pairs.iter().flat_map(|(input, target, _)| input.colors().iter().zip(target.colors()))
        {
            changed_counts[*after as usize] += usize::from(before != after);
        }
        let sections: &[&str] = if preserves_shape {
            &["object", "draw", "both", "lines"]
        } else {
            &["object", "crop", "both"]
        };
        let row_inputs = broadcast_values(&row_ranges, inputs);
        let mut scope = Scope::new(row_inputs.clone(), objects.len() * 3 / 4, sections);
        let objects = TypedTerm::new(Type::X, Expression::object_variable(), objects.into(), 0);
        scope.insert_term(&objects);
        for (kind, values) in [(Type::Peers, &peers.values[..]), (Type::Input, inputs)] {
            scope.insert_term(&TypedTerm::new(
                kind,
                peers.expression.clone(),
                broadcast_values(&row_ranges, values).into(),
                0,
            ));
        }
        Some(ObjectScope {
            scope,
            peers: peers.clone(),
            objects,
            row_ranges,
            pairs,
            preserves_shape,
            changed_counts,
            predicates: AtomTable::default(),
            requests: HashMap::default(),
            computed_colors: Vec::new(),
            recolored_patches: Vec::new(),
            has_learned_stamps: false,
            import_counts: [0; Type::COUNT],
            exports: Vec::new(),
        })
    }

    /// The level that is being enumerated; `None` if the enumeration is complete.
    pub fn get_level(&self) -> Option<usize> {
        self.scope.get_level()
    }

    /// Makes `term`, of the scope of the whole grid, an operand if it is cheap enough.
    pub fn import_term(&mut self, term: &TypedTerm) {
        let is_present = || {
            term.values.iter().all(|value| value.as_patch().is_some_and(|patch| !patch.is_empty()))
        };
        let kind = match term.kind {
            Type::Patch if is_present() => Type::Anchor,
            Type::Object if is_present() => Type::Sprite,
            Type::Color | Type::Background | Type::Step | Type::Shape => term.kind,
            _ => return,
        };
        if term.level <= MAX_IMPORT_LEVEL
            && (self.import_counts[kind as usize] < MAX_IMPORTS || term.level < MAX_IMPORT_LEVEL)
        {
            self.import_counts[kind as usize] += 1;
            let values = broadcast_values(&self.row_ranges, &term.values).into();
            let imported = TypedTerm { kind, values, ..term.clone() };
            if kind == Type::Color
                && term.level <= 2
                && !term.values.iter().all_equal()
                && self.computed_colors.len() < MAX_RECOLORINGS / 2
            {
                self.computed_colors.push(imported.clone());
            }
            self.scope.insert_term(&imported);
        }
    }

    /// Enumerates one term.
    pub fn enumerate_next(&mut self, budget: &mut WorkBudget) {
        if self.preserves_shape
            && self.get_level() > Some(1)
            && !std::mem::replace(&mut self.has_learned_stamps, true)
        {
            self.learn_stamps(budget).into_iter().for_each(|stamp| self.insert_term(stamp, budget));
        }
        if let Some(term) = self.scope.evaluate_next(budget) {
            self.insert_term(term, budget);
        }
    }

    /// The constant patterns that are drawn around all objects, or all of one colour or one shape.
    fn learn_stamps(&self, budget: &mut WorkBudget) -> Vec<TypedTerm> {
        let get_corner =
            |object: &Value| object.as_patch()?.bounds().map(|bounds| (bounds.top, bounds.left));
        let mut classes = std::collections::BTreeMap::<_, Vec<_>>::new();
        for (row, (input, target, _)) in self.iter_training_rows() {
            let object = &self.objects.values[row];
            let Some((patch, anchor)) = object.as_patch().zip(get_corner(object)) else { continue };
            let color = patch.cells().next().map_or(0, |cell| cell.color);
            let shape = patch
                .cells()
                .map(|cell| (cell.row - anchor.0, cell.column - anchor.1))
                .sorted()
                .collect_vec();
            for class in [(None, None), (Some(color), None), (None, Some(shape))] {
                classes.entry(class).or_default().push(StampInstance {
                    input,
                    target,
                    anchor,
                    color,
                });
            }
        }
        let window = Bounds { top: 0, bottom: 0, left: 0, right: 0 }.expand_by(STAMP_RADIUS);
        let classes =
            classes.values().filter(|instances| instances.len() >= self.pairs.len().clamp(2, 3));
        let stamps =
            classes.cartesian_product([false, true]).filter_map(|(instances, uses_own_color)| {
                budget.charge_work(1_000 * instances.len());
                learn_stamp(instances, window, uses_own_color)
            });
        let build_term = |stamp: Patch| {
            let (constant, cost) = build_stamp_expression(&stamp)?;
            let shift =
                |object| Some(DomainValue::Patch(stamp.translate_by(get_corner(object)?)?).into());
            let kind = if stamp.is_colored() { Type::Drawing } else { Type::Stroke };
            let expression =
                expression!("shift(A, ulcorner(B))", constant, self.objects.expression);
            Some(TypedTerm::new(
                kind,
                expression,
                self.objects.values.iter().map(shift).collect::<Option<_>>()?,
                cost,
            ))
        };
        stamps.unique().filter_map(build_term).collect()
    }

    fn insert_term(&mut self, term: TypedTerm, budget: &mut WorkBudget) {
        if !self.scope.insert_term(&term) {
            return;
        }
        match term.kind {
            Type::Bool | Type::Int | Type::Color | Type::Key if term.is_total() => {
                self.insert_feature(&term, true, budget)
            }
            Type::Patch | Type::Stroke | Type::Object | Type::Drawing => {
                self.insert_drawing(&term, budget)
            }
            Type::Grid => self.request_selection(&term),
            _ => {}
        }
        if term.kind == Type::Color {
            for patch in self.recolored_patches.clone() {
                let counts = self.count_cells(&patch, budget);
                self.request_recoloring(&patch, &counts, &term, budget);
            }
            if self.computed_colors.len() < MAX_RECOLORINGS {
                self.computed_colors.push(term);
            }
        }
    }

    fn insert_feature(&mut self, feature: &TypedTerm, is_primary: bool, budget: &mut WorkBudget) {
        for predicate in
            derive_predicates(feature, &self.peers.expression, &self.row_ranges, self.pairs.len())
        {
            budget.charge_work(1_000 + 10 * feature.values.len());
            let (rows, expression, cost) =
                (predicate.members.clone(), predicate.term.expression.clone(), predicate.term.cost);
            if rows.count() < rows.universe_size()
                && self.predicates.insert_atom(predicate)
                && cost <= MAX_MASK_FILTER_COST
            {
                self.export_selection(&rows, &expression, cost, budget);
                let others = ExampleSet::full(rows.universe_size()).difference(&rows);
                self.export_selection(
                    &others,
                    &expression!("flip(A)", expression),
                    cost + 2,
                    budget,
                );
            }
        }
        if is_primary {
            for derived in derive_features(feature, &self.peers.expression, &self.row_ranges) {
                budget.charge_work(200 * feature.values.len());
                self.insert_feature(&derived, false, budget);
            }
        }
    }

    /// Exports the union and the count of the objects in `rows`, which `predicate` selects.
    fn export_selection(
        &mut self,
        rows: &ExampleSet,
        predicate: &Expression,
        cost: u32,
        budget: &mut WorkBudget,
    ) {
        let counts = self
            .row_ranges
            .iter()
            .map(|range| range.clone().filter(|&row| rows.contains(row)).count())
            .collect_vec();
        let is_operand = cost <= MAX_OPERAND_FILTER_COST + u32::from(!self.preserves_shape)
            && !counts.contains(&0);
        let (peers, function, cost) =
            (&self.peers.expression, predicate.to_function(), self.peers.cost + cost);
        if !self.preserves_shape {
            let values = counts.iter().map(|&count| Value::from(count as i64)).collect();
            self.exports.push(TypedTerm::new(
                Type::Int,
                expression!("size(sfilter(A, B))", peers, function),
                values,
                cost + 2,
            ));
        }
        if (is_operand || self.preserves_shape)
            && let Some(values) = self.merge_rows(&self.objects.values, rows, budget)
        {
            let merged = expression!("mfilter(A, B)", peers, function);
            self.exports.push(match is_operand {
                true => TypedTerm::new(Type::Object, merged, values.into(), cost),
                false => TypedTerm::new(
                    Type::Stroke,
                    expression!("toindices(A)", merged),
                    values.into(),
                    cost,
                ),
            });
        }
    }

    /// For each example, the union of `patches` over its members of `rows`.
    fn merge_rows(
        &self,
        patches: &[Value],
        rows: &ExampleSet,
        budget: &mut WorkBudget,
    ) -> Option<Vec<Value>> {
        let merge_range = |range: &Range<usize>| {
            let selected =
                range.clone().filter(|&row| rows.contains(row)).map(|row| patches[row].as_patch());
            let selected: Vec<&Patch> = selected.collect::<Option<_>>()?;
            budget.charge_work(300 + 20 * selected.iter().map(|patch| patch.len()).sum::<usize>());
            Some(
                DomainValue::Patch(Patch::new(selected.into_iter().flat_map(Patch::cells))?).into(),
            )
        };
        self.row_ranges.iter().map(merge_range).collect()
    }

    /// The training rows, each with its example's input, output and background colour.
    fn iter_training_rows(&self) -> impl Iterator<Item = (usize, &(Grid, Grid, Color))> {
        self.row_ranges
            .iter()
            .zip(&self.pairs)
            .flat_map(|(range, pair)| range.clone().map(move |row| (row, pair)))
    }

    /// The [`CellCounts`] of each training row of `term`. For a coloured patch, colour 0 counts the
    /// cells that are drawn as expected, and colour 1 the others.
    fn count_cells(&self, term: &TypedTerm, budget: &mut WorkBudget) -> Vec<CellCounts> {
        let is_colored = matches!(term.kind, Type::Object | Type::Drawing);
        let count_row = |(row, (input, target, background)): (usize, &(Grid, Grid, Color))| {
            let mut counts = CellCounts::default();
            let Some(patch) = term.values[row].as_patch() else { return counts };
            budget.charge_work(100 + 6 * patch.len());
            for cell in patch.cells() {
                if let Some(offset) = target.offset_of(cell) {
                    let (before, after) = (input.colors()[offset], target.colors()[offset]);
                    let class =
                        if is_colored { usize::from(cell.color != after) } else { after as usize };
                    counts[usize::from(before == *background)][usize::from(before != after)]
                        [class] += 1;
                }
            }
            counts
        };
        self.iter_training_rows().map(count_row).collect()
    }

    fn insert_drawing(&mut self, term: &TypedTerm, budget: &mut WorkBudget) {
        if (1..=MAX_MASK_LEVEL).contains(&term.level)
            && (self.preserves_shape || term.kind != Type::Patch)
        {
            self.export_drawing(term, None, &Conjunction::default(), budget);
        }
        if !self.preserves_shape && matches!(term.kind, Type::Patch | Type::Object) {
            return;
        }
        let counts = self.count_cells(term, budget);
        if matches!(term.kind, Type::Object | Type::Drawing) {
            return self.request_filter(
                term,
                None,
                &counts,
                self.changed_counts.iter().sum::<usize>() / 8,
                &|_| Some(0),
                budget,
            );
        }
        for (color, changed_count) in
            self.changed_counts.into_iter().enumerate().filter(|&(_, count)| count > 0)
        {
            self.request_filter(term, None, &counts, changed_count / 5, &|_| Some(color), budget);
        }
        if self.recolored_patches.len() < MAX_RECOLORINGS {
            self.recolored_patches.push(term.clone());
        }
        for color in self.computed_colors.clone() {
            self.request_recoloring(term, &counts, &color, budget);
        }
    }

    fn request_recoloring(
        &mut self,
        patch: &TypedTerm,
        counts: &[CellCounts],
        color: &TypedTerm,
        budget: &mut WorkBudget,
    ) {
        let get_color = |row: usize| color.values[row].as_small_int().map(|color| color as usize);
        self.request_filter(
            patch,
            Some(color),
            counts,
            self.changed_counts.iter().sum::<usize>() / 8,
            &get_color,
            budget,
        );
    }

    /// Requests a filter for the rows on which `term` matches the outputs when drawn in the colour
    /// `get_color(row)`, if they have more than `min_gain` changed cells.
    fn request_filter(
        &mut self,
        term: &TypedTerm,
        color: Option<&TypedTerm>,
        counts: &[CellCounts],
        min_gain: usize,
        get_color: &dyn Fn(usize) -> Option<usize>,
        budget: &mut WorkBudget,
    ) {
        budget.charge_work(10 * counts.len());
        let count_matches = |(row, counts): (usize, &CellCounts)| {
            get_color(row).map_or(0, |color| usize::from(counts[0][1][color] + counts[1][1][color]))
        };
        if counts.iter().enumerate().map(count_matches).sum::<usize>() <= min_gain {
            return;
        }
        budget.charge_work(1_000 + 100 * counts.len());
        let mut previous_rows = None;
        // The second pass draws only on the background.
        for first_class in 0..2 {
            let mut overdrawn_rows = ExampleSet::empty(term.values.len());
            let (mut rows, mut gain) = ([0, 1].map(|_| ExampleSet::empty(term.values.len())), 0);
            for (row, counts) in counts.iter().enumerate() {
                let Some(color) = get_color(row).filter(|_| term.values[row] != UNDEFINED) else {
                    rows[1].insert(row);
                    continue;
                };
                let (mut matched, mut errors) = (0, [0; 2]);
                for counts in &counts[first_class..] {
                    matched += usize::from(counts[1][color]);
                    for is_changed in 0..2 {
                        errors[is_changed] += usize::from(
                            counts[is_changed].iter().sum::<u16>() - counts[is_changed][color],
                        );
                    }
                }
                // A higher layer may correct a cell that changes anyway.
                if errors[0] == 0 && matched > errors[1] {
                    rows[0].insert(row);
                    gain += matched;
                    if errors[1] > 0 {
                        overdrawn_rows.insert(row);
                    }
                } else if errors != [0; 2] {
                    rows[1].insert(row);
                }
            }
            if gain > min_gain && previous_rows.as_ref() != Some(&rows) {
                let cost = term.cost + color.map_or(0, |color| color.cost) + 2 * first_class as u32;
                let score = 100 * gain / (4 + cost as usize);
                if rows[1].is_empty() {
                    // Drawings that overlap need a filter to put them in two layers.
                    if !overdrawn_rows.is_empty() {
                        self.insert_request(
                            [rows[0].difference(&overdrawn_rows), overdrawn_rows],
                            term,
                            color,
                            score,
                            true,
                        );
                    }
                    return self.export_drawing(term, color, &Conjunction::default(), budget);
                }
                self.insert_request(rows.clone(), term, color, score, false);
            }
            previous_rows = Some(rows);
        }
    }

    /// Requests a filter for the objects on which the grid `term` is the output.
    fn request_selection(&mut self, term: &TypedTerm) {
        let mut rows = [0, 1].map(|_| ExampleSet::empty(term.values.len()));
        for (row, (_, target, _)) in self.iter_training_rows() {
            rows[usize::from(term.values[row].as_grid() != Some(target))].insert(row);
        }
        if self.row_ranges[..self.pairs.len()]
            .iter()
            .all(|range| range.clone().any(|row| rows[0].contains(row)))
        {
            self.insert_request(rows, term, None, 1_000_000 / (4 + term.cost as usize), false);
        }
    }

    fn insert_request(
        &mut self,
        rows: [ExampleSet; 2],
        term: &TypedTerm,
        color: Option<&TypedTerm>,
        score: usize,
        is_split: bool,
    ) {
        if self.requests.len() < MAX_REQUESTS || self.requests.contains_key(&rows) {
            let candidates = self.requests.entry(rows).or_default();
            let candidate = Candidate {
                term: term.clone(),
                color: color.cloned(),
                score,
                is_split,
                exported_filter: None,
            };
            candidates.insert(candidates.partition_point(|other| other.score >= score), candidate);
            candidates.truncate(MAX_REQUEST_CANDIDATES);
        }
    }

    /// Learns filters for the best requests, and exports the filtered terms.
    pub fn learn_filters(&mut self, budget: &mut WorkBudget) {
        self.predicates.sort_by_cost();
        let mut requests = std::mem::take(&mut self.requests);
        let best_requests = requests.iter_mut().k_smallest_by(
            tuning::ARC_OBJECT_SCOPE_REQUESTS_PER_ROUND.get(),
            |a, b| {
                let get_key = |rows: &[ExampleSet; 2], candidates: &[Candidate]| {
                    (
                        Reverse(candidates[0].score),
                        rows.each_ref().map(|rows| rows.words().to_vec()),
                    )
                };
                b.1[0]
                    .score
                    .cmp(&a.1[0].score)
                    .then_with(|| get_key(a.0, a.1).cmp(&get_key(b.0, b.1)))
            },
        );
        for ([positives, negatives], candidates) in best_requests {
            if budget.is_exhausted() {
                break;
            }
            let min_gain = positives.count() as f32 / 2.0;
            let mut query = ConjunctionQuery {
                max_atoms: usize::MAX,
                max_cost: MAX_FILTER_COST,
                gain_exponent: 2,
                min_score: min_gain * min_gain / MAX_FILTER_COST as f32,
                adjust_cost: &|cost, _| cost,
                best: None,
            };
            let prefix = Conjunction { cost: 2, ..Conjunction::default() };
            self.predicates.learn_conjunction(&prefix, positives, negatives, &mut query, budget);
            let Some(filter) = query.best.filter(|_| !budget.is_exhausted()) else { continue };
            let filter = Conjunction { cost: filter.cost - prefix.cost, ..filter };
            for candidate in candidates {
                if candidate.exported_filter.replace((filter.cost, filter.gain))
                    != Some((filter.cost, filter.gain))
                {
                    self.export_drawing(&candidate.term, candidate.color.as_ref(), &filter, budget);
                    if let ([literal], true) = (&filter.literals[..], candidate.is_split) {
                        let literals = [Literal { is_negated: !literal.is_negated, ..*literal }]
                            .into_iter()
                            .collect();
                        self.export_drawing(
                            &candidate.term,
                            candidate.color.as_ref(),
                            &Conjunction { literals, ..filter },
                            budget,
                        );
                    }
                }
            }
        }
        self.requests = requests;
    }

    /// Exports the union of `term`, in `color` if that is given, over the objects that pass
    /// `filter`. For a grid, it exports the value that those objects agree on.
    fn export_drawing(
        &mut self,
        term: &TypedTerm,
        color: Option<&TypedTerm>,
        filter: &Conjunction,
        budget: &mut WorkBudget,
    ) {
        let rows =
            self.predicates.restrict_set(&ExampleSet::full(term.values.len()), &filter.literals);
        let conditions = filter.literals.iter().map(|literal| {
            let expression = &self.predicates.atoms[literal.index].term.expression;
            if literal.is_negated { expression!("flip(A)", expression) } else { expression.clone() }
        });
        let objects = match conditions.reduce(|a, b| expression!("both(A, B)", a, b)) {
            Some(condition) => {
                expression!("sfilter(A, B)", self.peers.expression, condition.to_function())
            }
            None => self.peers.expression.clone(),
        };
        let cost = self.peers.cost + term.cost + filter.cost + color.map_or(0, |color| color.cost);
        let (kind, body, values) = match (term.kind, color) {
            (Type::Grid, _) => {
                let get_common_value = |range: &Range<usize>| {
                    let values = range
                        .clone()
                        .filter(|&row| rows.contains(row))
                        .map(|row| &term.values[row]);
                    values.dedup().exactly_one().ok().filter(|value| **value != UNDEFINED).cloned()
                };
                let expression =
                    expression!("first(apply(A, B))", term.expression.to_function(), objects);
                let values: Option<_> = self.row_ranges.iter().map(get_common_value).collect();
                return self.exports.extend(
                    values.map(|values| TypedTerm::new(Type::Grid, expression, values, cost + 1)),
                );
            }
            (_, Some(color)) => {
                let recolor = |(patch, color): (&Value, &Value)| {
                    let color = color.as_small_int()? as Color;
                    Some(
                        DomainValue::Patch(patch.as_patch()?.map(|cell| cell.with_color(color))?)
                            .into(),
                    )
                };
                let values = term
                    .values
                    .iter()
                    .zip(color.values.iter())
                    .map(|pair| recolor(pair).unwrap_or(UNDEFINED));
                (
                    Type::Drawing,
                    expression!("recolor(A, B)", color.expression, term.expression),
                    values.collect(),
                )
            }
            (Type::Patch | Type::Object, _) if term.level <= 2 && filter.literals.is_empty() => {
                (term.kind, term.expression.clone(), term.values.clone())
            }
            (Type::Patch | Type::Stroke, _) => {
                (Type::Stroke, term.expression.clone(), term.values.clone())
            }
            (Type::Object, _) if !self.preserves_shape => {
                (Type::Object, term.expression.clone(), term.values.clone())
            }
            _ => (Type::Drawing, term.expression.clone(), term.values.clone()),
        };
        if let Some(values) = self.merge_rows(&values, &rows, budget) {
            let expression = expression!("mapply(A, B)", body.to_function(), objects);
            self.exports.push(TypedTerm::new(kind, expression, values.into(), cost));
        }
    }
}

/// Repeats each example's item of `values` for each of its rows.
fn broadcast_values(row_ranges: &[Range<usize>], values: &[Value]) -> Vec<Value> {
    row_ranges
        .iter()
        .zip(values)
        .flat_map(|(range, value)| range.clone().map(|_| value.clone()))
        .collect()
}
