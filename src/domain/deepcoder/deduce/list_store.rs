//! The lists and numbers of the bank, laid out for matching against patterns.

use foldhash::HashMap;

use super::pattern::{Interval, ListPattern, interval_contains};
use crate::problem::NonterminalId;
use crate::runtime::{WorkBudget, tuning};
use crate::search::bank::{Bank, TermId};

/// The number of elements in an index key.
const KEY_LEN: usize = 4;

type IndexKey = [i16; KEY_LEN];

/// The lists sorted by their elements from one offset in one row. It is built once scans have cost
/// as much as building it.
#[derive(Default)]
struct SortedIndex {
    entries: Vec<(IndexKey, TermId)>,
    scanning_work: usize,
}

/// An append-only copy of a term table of lists.
pub struct ListStore {
    pub nonterminal: NonterminalId,
    /// For each row, the elements of all lists, and where each list starts.
    rows: Vec<(Vec<i64>, Vec<u32>)>,
    indices: HashMap<(usize, usize), SortedIndex>,
    /// The maximum length of any list.
    pub max_list_len: usize,
}

fn saturate_to_i16(value: i64) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

impl ListStore {
    pub fn new(nonterminal: NonterminalId, rows: usize) -> ListStore {
        ListStore {
            nonterminal,
            rows: vec![(Vec::new(), vec![0]); rows],
            indices: HashMap::default(),
            max_list_len: 0,
        }
    }

    pub fn len(&self) -> TermId {
        self.rows[0].1.len() as TermId - 1
    }

    /// Copies the lists added to `bank` since the last call.
    pub fn load_new_terms(&mut self, bank: &Bank, work_budget: &mut WorkBudget) {
        for (_, lanes) in bank.term_table(self.nonterminal).iter().skip(self.len() as usize) {
            if !work_budget.charge_work(60 * lanes.len()) {
                break;
            }
            for ((items, starts), &lane) in self.rows.iter_mut().zip(lanes) {
                let list = bank.interner().get_value(lane).as_list().unwrap_or_default();
                items.extend_from_slice(list);
                starts.push(items.len() as u32);
                self.max_list_len = self.max_list_len.max(list.len());
            }
        }
        self.indices.clear();
    }

    #[inline]
    pub fn get(&self, id: TermId, row: usize) -> &[i64] {
        let (items, starts) = &self.rows[row];
        &items[starts[id as usize] as usize..starts[id as usize + 1] as usize]
    }

    /// Returns up to `max_count` lists that match the pattern of every row, using about
    /// `work_limit` work.
    pub fn find_matches(
        &mut self,
        patterns: &[ListPattern],
        max_count: usize,
        work_limit: usize,
        work_budget: &mut WorkBudget,
    ) -> Vec<TermId> {
        let window @ (row, start) = self.find_most_selective_window(patterns);
        let (len, intervals) = (self.len(), &patterns[row].intervals[start..]);
        let index = self.indices.entry(window).or_default();
        let scanned = (work_limit / 4).min(len as usize);
        if index.entries.is_empty() && !intervals.is_empty() {
            index.scanning_work += 4 * len as usize / 8 + 4 * scanned;
            if index.scanning_work > tuning::DEEPCODER_LIST_STORE_INDEXING_WORK.get() * len as usize
            {
                let key = |id| {
                    std::array::from_fn(|position| {
                        self.get(id, row)
                            .get(start + position)
                            .map_or(0, |&item| saturate_to_i16(item))
                    })
                };
                let mut entries: Vec<(IndexKey, TermId)> =
                    (0..len).map(|id| (key(id), id)).collect();
                entries.sort_unstable_by_key(|(key, id)| {
                    (
                        key.iter().fold(0, |word: u64, &part| {
                            word << 16 | u64::from(part as u16 ^ 0x8000)
                        }),
                        *id,
                    )
                });
                work_budget
                    .charge_work(tuning::DEEPCODER_LIST_STORE_INDEXING_WORK.get() * len as usize);
                self.indices.insert(window, SortedIndex { entries, scanning_work: 0 });
            }
        }
        let matches = |&id: &TermId| {
            patterns[row].matches(self.get(id, row))
                && patterns
                    .iter()
                    .enumerate()
                    .all(|(row, pattern)| pattern.matches(self.get(id, row)))
        };
        let mut entries = &self.indices[&window].entries[..];
        if entries.is_empty() {
            work_budget.charge_work(200 + 6 * scanned);
            return (0..scanned as TermId).filter(matches).take(max_count).collect();
        }
        for (position, &(lower, upper)) in intervals.iter().take(KEY_LEN).enumerate() {
            entries = &entries
                [entries.partition_point(|(key, _)| key[position] < saturate_to_i16(lower))..];
            entries = &entries
                [..entries.partition_point(|(key, _)| key[position] <= saturate_to_i16(upper))];
            if lower != upper {
                break;
            }
        }
        let matches_key = |key: &IndexKey| {
            intervals.iter().zip(key).all(|(&(lower, upper), &part)| {
                interval_contains(
                    (saturate_to_i16(lower).into(), saturate_to_i16(upper).into()),
                    part.into(),
                )
            })
        };
        let entries = &entries[..entries.len().min(64 + work_limit / 4)];
        let mut tried = 0;
        let keyed = entries
            .iter()
            .filter(|(key, _)| matches_key(key))
            .map(|&(_, id)| id)
            .take(16 + work_limit / 40);
        let mut found: Vec<TermId> = keyed.inspect(|_| tried += 1).filter(matches).collect();
        work_budget.charge_work(400 + 3 * entries.len() + 30 * tried);
        found.sort_unstable();
        found.truncate(max_count);
        found
    }

    /// Returns the row and offset at which `patterns` are most selective. Small values are common,
    /// so they are less selective.
    fn find_most_selective_window(&self, patterns: &[ListPattern]) -> (usize, usize) {
        let selectivity = |&(lower, upper): &Interval| match upper - lower {
            0 => 3 + usize::from(lower.abs() > 2),
            1..8 => 2,
            8..64 => 1,
            _ => 0,
        };
        let best_of_row = |(row, pattern): (usize, &ListPattern)| {
            let start = pattern
                .intervals
                .iter()
                .position(|interval| selectivity(interval) > 1)
                .unwrap_or(0);
            let score: usize = pattern.intervals[start..]
                .iter()
                .zip([8, 4, 3, 2])
                .map(|(interval, weight)| weight * selectivity(interval))
                .sum();
            (score + usize::from(start == 0), (row, start))
        };
        patterns.iter().enumerate().map(best_of_row).max().map_or((0, 0), |(_, window)| window)
    }
}

/// Returns the numbers in `bank` that are valid element counts in every row, one for each distinct
/// way of slicing lists of up to `max_list_len` elements.
pub fn collect_count_operands(
    bank: &Bank,
    nonterminal: NonterminalId,
    max_list_len: usize,
    work_budget: &mut WorkBudget,
) -> Vec<(TermId, Vec<i64>)> {
    let mut seen = foldhash::HashSet::default();
    let count = |&lane| {
        bank.interner()
            .decode_int(lane)?
            .to_i64()
            .filter(|count| *count >= 0)
            .map(|count| count.min(max_list_len as i64 + 1))
    };
    let counts = bank
        .term_table(nonterminal)
        .iter()
        .filter_map(|(id, lanes)| Some((id, lanes.iter().map(count).collect::<Option<Vec<_>>>()?)));
    work_budget.charge_work(50 * bank.term_table(nonterminal).len() as usize);
    counts.filter(|(_, counts)| seen.insert(counts.clone())).collect()
}
