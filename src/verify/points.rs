//! Points to test formulas on: random and edge values, counterexamples and their neighbours.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::problem::{Binding, Definedness, InputTable, Kernel, Node, Registers, Term};
use crate::theory::batch_eval::{Lane, decode_small_int, encode_bool};
use crate::theory::{Bits, DISTRIBUTION_COUNT, Op, Rational, Sort, Value, sample_value};

/// A value for each declared variable.
pub type Point = Vec<Value>;

/// A kernel runs on this many rows at a time, so that its registers stay in the cache.
const CHUNK_ROWS: usize = 256;
const MAX_NEIGHBOURS: usize = 768;
/// Beyond this many rows, counterexamples are stored without neighbours.
const NEIGHBOUR_ROW_LIMIT: usize = 1 << 15;

/// Points, stored by column.
#[derive(Clone, Debug)]
pub struct PointSet {
    sorts: Vec<Sort>,
    table: InputTable,
    registers: Registers,
    rng: Xoshiro256PlusPlus,
}

impl PointSet {
    /// Creates an empty set of points over `variables`.
    pub fn new(variables: &[Binding], seed: u64) -> PointSet {
        PointSet {
            sorts: variables.iter().map(|variable| variable.sort).collect(),
            table: InputTable::new(variables, []),
            registers: Registers::default(),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.table.row_count
    }

    /// Returns the point in `row`.
    pub fn get_point(&self, row: usize) -> Point {
        self.sorts
            .iter()
            .zip(&self.table.columns)
            .filter_map(|(&sort, lanes)| self.decode_lane(sort, lanes[row]))
            .collect()
    }

    /// Decodes a `lane` of `sort` returned by [`PointSet::evaluate_term`].
    pub fn decode_lane(&self, sort: Sort, lane: Lane) -> Option<Value> {
        self.table.interner.decode(sort, lane)
    }

    /// Adds `point`.
    pub fn push(&mut self, point: &[Value]) {
        for ((column, &sort), value) in self.table.columns.iter_mut().zip(&self.sorts).zip(point) {
            column.push(self.table.interner.encode(sort, value));
        }
        self.table.row_count += 1;
    }

    /// Evaluates `term` on every point; `None` if the kernels cannot compute it.
    pub fn evaluate_term(&mut self, term: &Term) -> Option<Vec<Lane>> {
        self.evaluate_from_row(0, term)
    }

    /// Evaluates `term` on the points from `first_row` on.
    pub fn evaluate_from_row(&mut self, first_row: usize, term: &Term) -> Option<Vec<Lane>> {
        let InputTable { interner, columns, row_count } = &mut self.table;
        let kernel = Kernel::compile(term, interner)?;
        let column = |input: &Node| {
            if let Node::Variable(index) = input { columns.get(*index) } else { None }
        };
        let inputs: Vec<&Vec<Lane>> = kernel.inputs().iter().map(column).collect::<Option<_>>()?;
        let mut outputs = vec![0; *row_count - first_row];
        for (chunk_index, out) in outputs.chunks_mut(CHUNK_ROWS).enumerate() {
            let chunk: Vec<&[Lane]> = inputs
                .iter()
                .map(|column| &column[first_row + chunk_index * CHUNK_ROWS..][..out.len()])
                .collect();
            if kernel.run(&chunk, out, interner, &mut self.registers) == Definedness::Invalid {
                return None;
            }
        }
        Some(outputs)
    }

    /// Adds `count` random points, biased towards edge cases, equal values and values near
    /// `literals`.
    pub fn add_random_points(&mut self, count: usize, literals: &[Value]) {
        for row in 0..count {
            let mut point: Point = Vec::with_capacity(self.sorts.len());
            for &sort in &self.sorts {
                let (rng, distribution) = (&mut self.rng, row % DISTRIBUTION_COUNT);
                let sample_near = |values: &[Value], rng: &mut Xoshiro256PlusPlus| {
                    values
                        .choose(rng)
                        .filter(|value| value.sort() == sort)
                        .map(|value| perturb_value(value, rng))
                };
                let nearby_value = match distribution {
                    3 => sample_near(literals, rng),
                    5 if rng.random_bool(0.5) => sample_near(&point, rng),
                    _ => None,
                };
                point.extend(
                    nearby_value.or_else(|| sample_value(sort, distribution, literals, rng)),
                );
            }
            self.push(&point);
        }
    }

    /// Adds one point for each of `assignments`, whose bit fields give the values of the
    /// finite-sorted variables in `variable_indices`.
    pub fn add_assignments(
        &mut self,
        variable_indices: &[usize],
        assignments: impl Iterator<Item = u64> + Clone,
    ) {
        let mut shift = 0;
        self.table.row_count += assignments.clone().count();
        for (index, (column, &sort)) in self.table.columns.iter_mut().zip(&self.sorts).enumerate() {
            let width = sort.width().unwrap_or(1);
            if variable_indices.contains(&index) {
                let fields = assignments.clone().map(|word| word >> shift & ((1 << width) - 1));
                column.extend(
                    fields.map(
                        |field| if sort == Sort::Bool { encode_bool(field == 1) } else { field },
                    ),
                );
                shift += width;
            }
            let default_lane =
                Value::default_of(sort).map_or(0, |value| self.table.interner.encode(sort, &value));
            column.resize(self.table.row_count, default_lane);
        }
    }

    /// Adds `point` and some neighbours that differ from it in one integer. A condition that random
    /// points never satisfy, such as a long chain of inequalities, often holds on these too.
    pub fn push_with_neighbours(&mut self, point: &[Value]) {
        let base_row = self.len();
        self.push(point);
        let is_scalable =
            |lane: Lane| decode_small_int(lane).is_some_and(|int| int.abs() < 1 << 40);
        let columns = &mut self.table.columns;
        let ints: Vec<usize> = (0..point.len())
            .filter(|&column| {
                self.sorts[column] == Sort::Int && is_scalable(columns[column][base_row])
            })
            .collect();
        let count = if base_row < NEIGHBOUR_ROW_LIMIT {
            (4 * ints.len().pow(2)).min(MAX_NEIGHBOURS)
        } else {
            0
        };
        for row in base_row + 1..=base_row + count {
            // Scaling preserves the order of the values and widens the gaps between them.
            let scale = if self.rng.random_bool(0.7) { 3 } else { 1 };
            columns.iter_mut().for_each(|column| column.push(column[base_row]));
            ints.iter().for_each(|&column| {
                columns[column][row] = columns[column][row].wrapping_mul(scale)
            });
            let [target, source] = [(); 2].map(|()| ints[self.rng.random_range(0..ints.len())]);
            columns[target][row] =
                columns[source][row].wrapping_add_signed(self.rng.random_range(-1..=1));
        }
        self.table.row_count += count;
    }
}

fn perturb_value(value: &Value, rng: &mut Xoshiro256PlusPlus) -> Value {
    let step: i64 = rng.random_range(-1..=1);
    let perturbed = match value {
        Value::Bits(bits) => {
            Op::BvAdd.apply(&[value.clone(), Bits::new(step as u64, bits.width()).into()])
        }
        Value::Real(real) => Some(real.add(&Rational::from(step)).into()),
        _ => Op::Add.apply(&[value.clone(), step.into()]),
    };
    perturbed.unwrap_or_else(|| value.clone())
}
