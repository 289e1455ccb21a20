//! Appends to a vector from many threads.

use std::mem::MaybeUninit;

use rayon::prelude::*;

/// Appends to `vector` in parallel: for each chunk, the `lens[chunk]` elements that
/// `write(chunk, writer)` passes to `writer`.
///
/// # Panics
/// If `write` passes another number of elements.
pub fn append_in_parallel<T: Copy + Send>(
    vector: &mut Vec<T>,
    lens: &[usize],
    write: impl Fn(usize, &mut SliceWriter<'_, T>) + Sync,
) {
    let added_len = lens.iter().sum();
    vector.reserve(added_len);
    let mut writer = SliceWriter(vector.spare_capacity_mut());
    let writers: Vec<_> =
        lens.iter().map(|&len| SliceWriter(writer.split_off_front(len))).collect();
    writers.into_par_iter().enumerate().for_each(|(chunk, mut writer)| {
        write(chunk, &mut writer);
        assert!(writer.0.is_empty(), "chunk {chunk} has unwritten elements");
    });
    // SAFETY: the writers partition the first `added_len` spare elements, and each has initialized
    // all of its own. Resizing first would take every page fault on one thread.
    unsafe { vector.set_len(vector.len() + added_len) };
}

/// Initializes a slice from front to back.
pub struct SliceWriter<'a, T>(&'a mut [MaybeUninit<T>]);

impl<'a, T: Copy> SliceWriter<'a, T> {
    #[inline]
    fn split_off_front(&mut self, len: usize) -> &'a mut [MaybeUninit<T>] {
        let (front, rest) = std::mem::take(&mut self.0).split_at_mut(len);
        self.0 = rest;
        front
    }

    /// Writes `elements` at the current position.
    #[inline]
    pub fn write(&mut self, elements: &[T]) {
        self.split_off_front(elements.len()).write_copy_of_slice(elements);
    }
}
