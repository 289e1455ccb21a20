//! A hash index over the terms of a `ColumnStore`, keyed by a subset of their bits.

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::column_store::ColumnStore;
use super::known_bits::KnownBits;
use super::scan::{BLOCK_SIZE, ColumnView, hash_block, split_into_blocks};
use crate::runtime::WorkBudget;
use crate::theory::batch_eval::Lane;
use crate::theory::widen_hash;

/// The maximum number of terms kept per key, so that an unselective key cannot make a lookup slow.
const MAX_TERMS_PER_KEY: usize = 6;
/// The minimum number of Bloom filter bits per term.
const FILTER_BITS: usize = 16;

/// Word indexes, each with the mask of its bits that are part of the key.
pub(super) type IndexKey = SmallVec<(usize, Lane), 8>;

/// The first `len` terms of a column store, by key.
#[derive(Clone, Debug, Default)]
pub(super) struct HashIndex {
    key: IndexKey,
    len: usize,
    table: HashTable<(u32, u32)>,
    /// A Bloom filter over the hashes in `table`. It rejects nearly every failing lookup, and fits
    /// in cache when `table` does not.
    filter: Vec<u64>,
}

impl HashIndex {
    pub fn new(key: IndexKey) -> HashIndex {
        HashIndex { key, filter: vec![0; 16], ..HashIndex::default() }
    }

    /// Whether `words` constrain every bit of the key.
    pub fn supports_lookup(&self, words: &[KnownBits]) -> bool {
        !self.key.is_empty() && self.key.iter().all(|&(index, bits)| bits & !words[index].mask == 0)
    }

    /// Returns views of the key's columns in `store`, each with the XOR mask and offset that
    /// `transform` returns for its index.
    pub fn create_views<'a>(
        &self,
        store: &'a ColumnStore,
        transform: impl Fn(usize) -> (Lane, Lane),
    ) -> SmallVec<ColumnView<'a>, 8> {
        let view = |&(index, mask): &(usize, Lane)| {
            let (flip, offset) = transform(index);
            ColumnView { column: &store.columns[index], flip, offset, mask }
        };
        self.key.iter().map(view).collect()
    }

    /// Indexes the first `count` terms of `store`.
    pub fn index_terms(&mut self, store: &ColumnStore, count: usize, budget: &mut WorkBudget) {
        let end = count.min(store.len());
        if end <= self.len {
            return;
        }
        if self.filter.len() * 64 < end * FILTER_BITS {
            self.filter = vec![0; (end * FILTER_BITS / 32).next_power_of_two()];
            self.table.iter().for_each(|&(hash, _)| insert_into_filter(&mut self.filter, hash));
        }
        self.table.reserve(end - self.len, |&(hash, _)| widen_hash(hash));
        let (views, mut hashes) = (self.create_views(store, |_| (0, 0)), [0; BLOCK_SIZE]);
        for ids in split_into_blocks(self.len..end).take_while(|ids| {
            budget.charge_work(12 * ids.len()) || !budget.context().stop.is_raised()
        }) {
            hash_block(&views, ids.clone(), &mut hashes[..ids.len()]);
            for (id, hash) in ids.clone().zip(hashes.map(|hash| hash as u32)) {
                if !self.may_contain(hash) || self.find_by_hash(hash).count() < MAX_TERMS_PER_KEY {
                    insert_into_filter(&mut self.filter, hash);
                    self.table.insert_unique(widen_hash(hash), (hash, id as u32), |&(hash, _)| {
                        widen_hash(hash)
                    });
                }
            }
            self.len = ids.end;
        }
    }

    /// Calls `on_match` with each of the first `count` terms of `views` and each indexed term that
    /// has the same key hash.
    pub fn hash_join(
        &self,
        views: &[ColumnView<'_>],
        count: usize,
        budget: &mut WorkBudget,
        mut on_match: impl FnMut(usize, usize),
    ) {
        let mut hashes = [0; BLOCK_SIZE];
        for ids in split_into_blocks(0..count) {
            let hashes = &mut hashes[..ids.len()];
            hash_block(views, ids.clone(), hashes);
            let mut work = 20 + ids.len() * (6 + views.len()) / 5;
            for (id, &hash) in ids.zip(&*hashes).filter(|&(_, &hash)| self.may_contain(hash as u32))
            {
                work += 15;
                for other in self.find_by_hash(hash as u32) {
                    work += 15;
                    on_match(id, other);
                }
            }
            if !budget.charge_work(work) {
                return;
            }
        }
    }

    /// Returns the indexed terms whose key hash equals that of `words`.
    pub fn find_candidates(&self, words: &[KnownBits]) -> impl Iterator<Item = usize> {
        let view = |&(index, mask): &(usize, Lane)| ColumnView {
            column: &[0],
            flip: words[index].value,
            offset: 0,
            mask,
        };
        let mut hash = [0];
        hash_block(&self.key.iter().map(view).collect::<SmallVec<_, 8>>(), 0..1, &mut hash);
        self.find_by_hash(hash[0] as u32)
    }

    #[inline(always)]
    fn may_contain(&self, hash: u32) -> bool {
        let (index, bits) = locate_filter_bits(&self.filter, hash);
        self.filter[index] & bits == bits
    }

    #[inline]
    fn find_by_hash(&self, hash: u32) -> impl Iterator<Item = usize> + use<'_> {
        self.table
            .iter_hash(widen_hash(hash))
            .filter(move |entry| entry.0 == hash)
            .map(|&(_, id)| id as usize)
    }
}

#[inline(always)]
fn locate_filter_bits(filter: &[u64], hash: u32) -> (usize, u64) {
    (hash as usize & (filter.len() - 1), 1 << (hash >> 26) | 1 << (hash >> 20 & 63))
}

fn insert_into_filter(filter: &mut [u64], hash: u32) {
    let (index, bits) = locate_filter_bits(filter, hash);
    filter[index] |= bits;
}
