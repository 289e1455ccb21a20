//! The loops over columns, compiled for each vector extension and chosen at run time.

use std::ops::Range;

use multiversion::multiversion;

use crate::theory::batch_eval::Lane;

/// The number of terms per block in scans that compute a number for each term.
pub(super) const BLOCK_SIZE: usize = 256;

/// Calls `on_match` with each of `ids` that passes every test, until it returns false. Returns the
/// work done.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512vl+avx512bw",
    "x86_64+avx2",
    "aarch64+neon"
))]
pub(super) fn filter_terms<T: Copy, P: Fn(T, Lane) -> bool, F: FnMut(usize) -> bool>(
    ids: Range<usize>,
    tests: &[(&[Lane], T)],
    passes: P,
    mut on_match: F,
) -> usize {
    let mut work = 10;
    for first in ids.clone().step_by(64) {
        let count = (ids.end - first).min(64);
        let mut match_mask = Lane::MAX >> (64 - count);
        for &(column, test) in tests {
            let lanes = column[first..first + count].iter().enumerate();
            match_mask &= lanes
                .fold(0, |word, (index, &lane)| word | Lane::from(passes(test, lane)) << index);
            work += 2 + count / 4;
            if match_mask == 0 {
                break;
            }
        }
        while match_mask != 0 {
            work += 4;
            if !on_match(first + match_mask.trailing_zeros() as usize) {
                return work;
            }
            match_mask &= match_mask - 1;
        }
    }
    work
}

/// A column transformed by `((lane ^ flip) + offset) & mask`, which can invert a sum, a difference
/// or an xor.
#[derive(Clone, Copy, Debug)]
pub(super) struct ColumnView<'a> {
    pub column: &'a [Lane],
    pub flip: Lane,
    pub offset: Lane,
    pub mask: Lane,
}

impl ColumnView<'_> {
    #[inline(always)]
    fn iter_lanes(&self, ids: Range<usize>) -> impl Iterator<Item = Lane> {
        self.column[ids].iter().map(|lane| (lane ^ self.flip).wrapping_add(self.offset) & self.mask)
    }
}

/// Hashes the words in `views` of each of `ids`, which span at most one block.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512vl+avx512bw",
    "x86_64+avx2",
    "aarch64+neon"
))]
pub(super) fn hash_block(views: &[ColumnView<'_>], ids: Range<usize>, hashes: &mut [Lane]) {
    hashes.fill(0);
    for view in views {
        for (hash, lane) in hashes.iter_mut().zip(view.iter_lanes(ids.clone())) {
            *hash = hash.rotate_left(23).wrapping_add(lane);
        }
    }
    for hash in hashes {
        *hash = (*hash ^ (*hash >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
    }
}

/// For each of `ids`, counts the set bits in `views`, or the adjacent bits that differ if
/// `count_transitions` is set.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512vl+avx512bw+avx512vpopcntdq",
    "x86_64+avx2+popcnt",
    "aarch64+neon"
))]
pub(super) fn count_block_bits(
    views: &[ColumnView<'_>],
    count_transitions: bool,
    ids: Range<usize>,
    counts: &mut [Lane],
) {
    counts.fill(0);
    for view in views {
        let (neighbour, counted) = if count_transitions {
            (Lane::MAX, view.mask & view.mask >> 1)
        } else {
            (0, view.mask)
        };
        for (count, lane) in counts.iter_mut().zip(view.iter_lanes(ids.clone())) {
            *count += Lane::from(((lane ^ (lane >> 1 & neighbour)) & counted).count_ones());
        }
    }
}

/// Splits `ids` into ranges of at most `BLOCK_SIZE`.
pub(super) fn split_into_blocks(ids: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    ids.clone().step_by(BLOCK_SIZE).map(move |first| first..ids.end.min(first + BLOCK_SIZE))
}
