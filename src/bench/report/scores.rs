//! The metrics by which solvers are compared.

use itertools::Itertools;

use super::{Report, Row};
use crate::bench::{Record, Verdict};

/// The lower bounds of the SyGuS competition's buckets, after the first.
const TIME_BUCKETS: &[f64] = &[1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3600.0];
const SIZE_BUCKETS: &[f64] = &[10.0, 30.0, 100.0, 300.0, 1000.0];
/// The bounds of the budget axes in the Narcissus paper. The time axis ends at the timeout.
const AUC_MIN_SECONDS: f64 = 0.03;
const AUC_MAX_PROGRAMS: f64 = 1e6;

/// One solver's metrics over the tasks of a report. A task that it has not run counts as unsolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// Tasks with a verified solution.
    pub solved: usize,
    /// Tasks that it reports as infeasible and that no solver solved.
    pub infeasible: usize,
    /// Provably incorrect responses.
    pub incorrect: usize,
    /// Crashes, rejected tasks, and solutions that could not be verified.
    pub errors: usize,
    /// The mean time in seconds, where an unsolved task counts as twice the timeout.
    pub par2: f64,
    /// 5 for each task solved, 3 more in the fastest solver's time bucket, 1 more in the smallest
    /// solution's size bucket.
    pub competition_score: usize,
    /// The mean fraction of tasks solved, over the logarithm of time.
    pub time_auc: f64,
    /// The same over the logarithm of programs evaluated, if the solver counts them.
    pub programs_auc: Option<f64>,
    /// The number of held-out examples that its solutions satisfy, and the total.
    pub held_out_examples: (usize, usize),
    /// The number of tasks on which it satisfies every held-out example, and the number that have
    /// held-out examples.
    pub held_out_tasks: (usize, usize),
}

impl Report<'_> {
    /// Computes the metrics of the solver at index `solver`.
    pub fn compute_scores(&self, solver: usize) -> Scores {
        let solved = self
            .rows
            .iter()
            .filter_map(|row| Some((row, row.get_solved_record(solver)?)))
            .collect_vec();
        let runs = self.rows.iter().filter_map(|row| Some((row, row.0[solver]?))).collect_vec();
        let count = |predicate: &dyn Fn(&Row<'_>, &Record) -> bool| {
            runs.iter().filter(|(row, record)| predicate(row, record)).count()
        };
        let mean = |values: &mut dyn Iterator<Item = f64>| {
            values.fold(0.0, |a, b| a + b) / self.rows.len().max(1) as f64
        };
        let penalised_time = |row: &Row<'_>| {
            let limit = row.0[solver].unwrap_or(row.first_record()).limit_seconds;
            row.get_solved_record(solver).map_or(2.0 * limit, |record| record.seconds)
        };
        let points = |&(row, record): &(&Row<'_>, &Record)| {
            let is_best = |metric: fn(&Record) -> f64, bounds: &[f64]| {
                let bucket =
                    |record: &Record| bounds.partition_point(|&bound| bound <= metric(record));
                usize::from(row.solved_records().all(|other| bucket(record) <= bucket(other)))
            };
            5 + 3 * is_best(|record| record.seconds, TIME_BUCKETS)
                + is_best(get_solution_size, SIZE_BUCKETS)
        };
        let programs =
            solved.iter().filter_map(|(_, record)| record.programs).map(|programs| programs as f64);
        Scores {
            solved: solved.len(),
            infeasible: count(&|row, record| {
                record.verdict == Verdict::Infeasible && row.find_disagreement(record).is_none()
            }),
            incorrect: count(&|row, record| row.find_disagreement(record).is_some()),
            errors: count(&|_, record| {
                matches!(record.verdict, Verdict::Error | Verdict::Unverified)
            }),
            par2: mean(&mut self.rows.iter().map(penalised_time)),
            competition_score: solved.iter().map(points).sum(),
            time_auc: mean(&mut solved.iter().map(|(_, record)| {
                compute_axis_fraction(record.seconds, AUC_MIN_SECONDS, record.limit_seconds)
            })),
            programs_auc: runs.iter().any(|(_, record)| record.programs.is_some()).then(|| {
                mean(
                    &mut programs
                        .map(|programs| compute_axis_fraction(programs, 1.0, AUC_MAX_PROGRAMS)),
                )
            }),
            held_out_examples: (
                runs.iter().map(|(_, record)| record.held_out_met).sum(),
                runs.iter().map(|(_, record)| record.held_out).sum(),
            ),
            held_out_tasks: (
                count(&|_, record| record.held_out > 0 && record.held_out_met == record.held_out),
                count(&|_, record| record.held_out > 0),
            ),
        }
    }
}

/// Returns the fraction of a logarithmic axis from `min` to `max` that lies above `cost`.
fn compute_axis_fraction(cost: f64, min: f64, max: f64) -> f64 {
    if cost <= min { 1.0 } else { ((max / cost).ln() / (max / min).ln()).clamp(0.0, 1.0) }
}

pub(super) fn get_solution_size(record: &Record) -> f64 {
    record.size.unwrap_or(0).max(1) as f64
}

/// Computes the geometric mean of `metric` for solver `numerator` over that for solver
/// `denominator`, on the tasks that both solve.
pub(super) fn compute_mean_ratio(
    rows: &[&Row<'_>],
    numerator: usize,
    denominator: usize,
    metric: fn(&Record) -> f64,
) -> Option<f64> {
    let common = rows
        .iter()
        .filter_map(|row| row.get_solved_record(numerator).zip(row.get_solved_record(denominator)));
    let logarithms =
        common.map(|(dividend, divisor)| (metric(dividend) / metric(divisor)).ln()).collect_vec();
    (!logarithms.is_empty())
        .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}
