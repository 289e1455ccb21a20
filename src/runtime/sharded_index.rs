//! A hash index of dense ids that many threads can extend at once, with a deterministic result.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

/// A parallel merge splits the index by this many leading bits of the hash.
const SHARD_BITS: u32 = 6;
const SHARD_COUNT: usize = 1 << SHARD_BITS;
/// The bytes per id at the average load factor.
const BYTES_PER_ID: usize = 14;

/// Widens a 32-bit hash to the word that a hash table takes its bucket and tag from.
#[inline]
pub fn widen_hash(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Each entry is a hash and an id, so that resizing never reads the keys.
type Shard = HashTable<(u32, u32)>;

/// Maps 32-bit hashes to ids whose keys the caller stores. It has one shard until its first
/// parallel merge.
#[derive(Clone, Debug)]
pub struct ShardedIndex {
    shards: Vec<Shard>,
    shift: u32,
    len: usize,
}

/// The position of a key in the input of [`ShardedIndex::merge_chunks`].
#[derive(Clone, Copy, Debug)]
pub struct KeyPosition {
    /// The index of the chunk.
    pub chunk: usize,
    /// The index of the key in its chunk.
    pub index: usize,
}

/// The outcome of [`ShardedIndex::merge_chunks`] for one chunk.
#[derive(Debug)]
pub struct MergedChunk {
    /// The id of each key.
    pub ids: Vec<u32>,
    /// The indices of the keys that occur here first. Their ids are consecutive.
    pub new_indices: Vec<u32>,
}

impl Default for ShardedIndex {
    fn default() -> Self {
        ShardedIndex { shards: vec![HashTable::new()], shift: u32::BITS, len: 0 }
    }
}

impl ShardedIndex {
    #[inline]
    fn locate_shard(&self, hash: u32) -> usize {
        (u64::from(hash) >> self.shift) as usize
    }

    /// Returns the id with this `hash` that `is_match` accepts.
    #[inline]
    pub fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
        let shard = &self.shards[self.locate_shard(hash)];
        shard
            .find(widen_hash(hash), |entry| entry.0 == hash && is_match(entry.1))
            .map(|entry| entry.1)
    }

    /// Returns the id that `is_match` accepts, or else inserts `id` and returns `None`.
    #[inline]
    pub fn find_or_insert(
        &mut self,
        hash: u32,
        id: u32,
        is_match: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        let shard = self.locate_shard(hash);
        let existing_id = find_or_insert(&mut self.shards[shard], hash, id, is_match);
        self.len += usize::from(existing_id.is_none());
        existing_id
    }

    /// Inserts `id`, whose key is absent.
    #[inline]
    pub fn insert(&mut self, hash: u32, id: u32) {
        let shard = self.locate_shard(hash);
        insert_unique(&mut self.shards[shard], hash, id);
        self.len += 1;
    }

    /// Removes `id`, which was inserted with `hash`.
    pub fn remove(&mut self, hash: u32, id: u32) {
        let shard = self.locate_shard(hash);
        if let Ok(entry) = self.shards[shard].find_entry(widen_hash(hash), |entry| entry.1 == id) {
            entry.remove();
            self.len -= 1;
        }
    }

    /// The approximate heap size. It does not depend on the number of shards.
    pub fn heap_bytes(&self) -> usize {
        self.len * BYTES_PER_ID
    }

    /// Inserts the keys with these `hashes`, none of which is in the index, on the current rayon
    /// pool. Distinct keys get the ids from `first_id` up in order of first occurrence, exactly as
    /// if they were inserted one at a time.
    pub fn merge_chunks(
        &mut self,
        first_id: u32,
        hashes: &[&[u32]],
        are_equal: impl Fn(KeyPosition, KeyPosition) -> bool + Sync,
    ) -> Vec<MergedChunk> {
        self.split_into_shards();
        // A key is packed as its chunk in the high bits and its index in the low bits.
        let index_bits = hashes.iter().map(|chunk| chunk.len().bit_width()).max().unwrap_or(0);
        assert!(index_bits + hashes.len().bit_width() < u32::BITS, "the merge has too many keys");
        let unpack = |key: u32| KeyPosition {
            chunk: (key >> index_bits) as usize,
            index: (key & ((1 << index_bits) - 1)) as usize,
        };
        let chunks: Vec<PartitionedChunk> =
            hashes.par_iter().map(|hashes| PartitionedChunk::new(hashes)).collect();

        let first_keys: Vec<Vec<(u32, u32)>> = (0..SHARD_COUNT)
            .into_par_iter()
            .map(|shard| {
                let key_count = chunks.iter().map(|chunk| chunk.get_shard(shard).len()).sum();
                let mut seen = HashTable::with_capacity(key_count);
                let mut first_keys = Vec::with_capacity(key_count);
                for (chunk_index, chunk) in (0_u32..).zip(&chunks) {
                    for &(hash, index) in chunk.get_shard(shard) {
                        let key = chunk_index << index_bits | index;
                        let is_match = |earlier| are_equal(unpack(earlier), unpack(key));
                        match find_or_insert(&mut seen, hash, key, is_match) {
                            Some(earlier) => {
                                chunk.originals[index as usize].store(earlier, Relaxed)
                            }
                            None => first_keys.push((hash, key)),
                        }
                    }
                }
                first_keys
            })
            .collect();

        let ranked: Vec<MergedChunk> = chunks.par_iter().map(PartitionedChunk::rank_keys).collect();
        let mut next_id = first_id;
        let mut reserve_ids = |chunk: &MergedChunk| {
            next_id += chunk.new_indices.len() as u32;
            next_id - chunk.new_indices.len() as u32
        };
        let first_ids: Vec<u32> = ranked.iter().map(&mut reserve_ids).collect();
        self.len += (next_id - first_id) as usize;
        let get_id = |KeyPosition { chunk, index }| first_ids[chunk] + ranked[chunk].ids[index];

        let insert_keys = |(shard, keys): (&mut Shard, &Vec<(u32, u32)>)| {
            shard.reserve(keys.len(), |entry| widen_hash(entry.0));
            keys.iter().for_each(|&(hash, key)| insert_unique(shard, hash, get_id(unpack(key))));
        };
        let resolve_ids = |(chunk, partitioned): (usize, &PartitionedChunk)| {
            let resolve_id = |(index, original): (usize, &AtomicU32)| match original.load(Relaxed) {
                NO_ORIGINAL => get_id(KeyPosition { chunk, index }),
                key => get_id(unpack(key)),
            };
            let ids = partitioned.originals.iter().enumerate().map(resolve_id).collect();
            MergedChunk { ids, new_indices: ranked[chunk].new_indices.clone() }
        };
        rayon::join(
            || self.shards.par_iter_mut().zip(&first_keys).for_each(insert_keys),
            || chunks.par_iter().enumerate().map(resolve_ids).collect(),
        )
        .1
    }

    fn split_into_shards(&mut self) {
        if let [only_shard] = &mut self.shards[..] {
            let entries = std::mem::take(only_shard);
            let shards = vec![HashTable::new(); SHARD_COUNT];
            *self = ShardedIndex { shards, shift: u32::BITS - SHARD_BITS, len: 0 };
            entries.into_iter().for_each(|(hash, id)| self.insert(hash, id));
        }
    }
}

#[inline]
fn find_or_insert(
    table: &mut Shard,
    hash: u32,
    id: u32,
    is_match: impl Fn(u32) -> bool,
) -> Option<u32> {
    let is_equal = |entry: &(u32, u32)| entry.0 == hash && is_match(entry.1);
    match table.entry(widen_hash(hash), is_equal, |entry| widen_hash(entry.0)) {
        Entry::Occupied(entry) => Some(entry.get().1),
        Entry::Vacant(entry) => {
            entry.insert((hash, id));
            None
        }
    }
}

#[inline]
fn insert_unique(table: &mut Shard, hash: u32, id: u32) {
    table.insert_unique(widen_hash(hash), (hash, id), |entry| widen_hash(entry.0));
}

/// Marks a key that no earlier key equals.
const NO_ORIGINAL: u32 = u32::MAX;

/// The keys of one chunk, grouped by shard.
struct PartitionedChunk {
    /// The hash and index of each key.
    entries: Vec<(u32, u32)>,
    shard_starts: [u32; SHARD_COUNT + 1],
    /// For each key, the packed position of the first equal key, or [`NO_ORIGINAL`].
    originals: Vec<AtomicU32>,
}

impl PartitionedChunk {
    /// Sorts `hashes` by shard with a stable counting sort.
    fn new(hashes: &[u32]) -> PartitionedChunk {
        let locate_shard = |hash: u32| (hash >> (u32::BITS - SHARD_BITS)) as usize;
        let mut shard_starts = [0; SHARD_COUNT + 1];
        hashes.iter().for_each(|&hash| shard_starts[locate_shard(hash) + 1] += 1);
        (0..SHARD_COUNT).for_each(|shard| shard_starts[shard + 1] += shard_starts[shard]);
        let (mut entries, mut offsets) = (vec![(0, 0); hashes.len()], shard_starts);
        for (index, &hash) in (0..).zip(hashes) {
            entries[offsets[locate_shard(hash)] as usize] = (hash, index);
            offsets[locate_shard(hash)] += 1;
        }
        let originals = hashes.iter().map(|_| AtomicU32::new(NO_ORIGINAL)).collect();
        PartitionedChunk { entries, shard_starts, originals }
    }

    fn get_shard(&self, shard: usize) -> &[(u32, u32)] {
        &self.entries[self.shard_starts[shard] as usize..self.shard_starts[shard + 1] as usize]
    }

    /// Numbers the first occurrences from zero. The ids of the other keys are meaningless.
    fn rank_keys(&self) -> MergedChunk {
        let mut new_indices = Vec::with_capacity(self.originals.len());
        let rank_key = |(index, original): (u32, &AtomicU32)| {
            let rank = new_indices.len() as u32;
            if original.load(Relaxed) == NO_ORIGINAL {
                new_indices.push(index);
            }
            rank
        };
        let ids = (0..).zip(&self.originals).map(rank_key).collect();
        MergedChunk { ids, new_indices }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use pretty_assertions::assert_eq;

    use super::*;

    #[test]
    fn merging_assigns_ids_in_order_of_first_occurrence() {
        let keys: Vec<Vec<u32>> = (0..40)
            .map(|chunk| (0..chunk * 7).map(|index| index * chunk % 901).collect())
            .collect();
        // Several keys share each hash.
        let hash_key = |key: u32| (key / 3).wrapping_mul(0x9E37_79B9);
        let hashes = keys.iter().map(|keys| keys.iter().map(|&key| hash_key(key)).collect_vec());
        let hashes = hashes.collect_vec();
        let mut index = ShardedIndex::default();
        index.insert(5, 0);
        let get_key = |position: KeyPosition| keys[position.chunk][position.index];
        let merged =
            index.merge_chunks(1, &hashes.iter().map(Vec::as_slice).collect_vec(), |a, b| {
                get_key(a) == get_key(b)
            });

        let distinct_keys = keys.iter().flatten().copied().unique().collect_vec();
        let keys_by_id = merged.iter().flat_map(|chunk| &chunk.ids);
        let keys_by_id = keys_by_id.map(|&id| distinct_keys[id as usize - 1]);
        assert_eq!(keys_by_id.collect_vec(), keys.concat());
        for (id, &key) in (1..).zip(&distinct_keys) {
            assert_eq!(index.find(hash_key(key), |other| other == id), Some(id));
        }
        assert_eq!(index.find(5, |_| true), Some(0));
    }
}
