//! A bounded Pareto set of items, by score and size.

/// An item with its score and size.
#[derive(Clone, Debug)]
pub(super) struct ScoredItem<T> {
    pub score: u32,
    pub size: u32,
    pub item: T,
}

/// Keeps an item until `depth` others have at least its score and at most its size.
#[derive(Clone, Debug)]
pub(super) struct ParetoSet<T> {
    /// Highest score first, then smallest.
    items: Vec<ScoredItem<T>>,
    depth: usize,
}

impl<T> ParetoSet<T> {
    pub fn new(depth: usize) -> ParetoSet<T> {
        ParetoSet { items: Vec::new(), depth }
    }

    /// The minimum score with which an item of `size` would be kept.
    #[inline]
    pub fn min_required_score(&self, size: u32) -> u32 {
        let dominator = self.items.iter().filter(|other| other.size <= size).nth(self.depth - 1);
        let last = self.items.get(self.capacity() - 1);
        dominator.map_or(1, |other| other.score + 1).max(last.map_or(1, |last| last.score))
    }

    /// Inserts `entry` unless it is dominated, and returns whether it was kept. Of two items for
    /// which `is_equivalent` holds, the smaller is kept.
    pub fn try_insert(
        &mut self,
        entry: ScoredItem<T>,
        is_equivalent: impl Fn(&T, &T) -> bool,
    ) -> bool {
        let is_duplicate = |other: &ScoredItem<T>| is_equivalent(&other.item, &entry.item);
        if entry.score < self.min_required_score(entry.size)
            || self.items.iter().any(|other| other.size <= entry.size && is_duplicate(other))
        {
            return false;
        }
        self.items.retain(|other| !is_duplicate(other));
        let index = self
            .items
            .partition_point(|other| (other.score, entry.size) >= (entry.score, other.size));
        self.items.insert(index, entry);
        for later_index in (index + 1..self.items.len()).rev() {
            if self.items[..later_index]
                .iter()
                .filter(|other| other.size <= self.items[later_index].size)
                .count()
                >= self.depth
            {
                self.items.remove(later_index);
            }
        }
        self.items.truncate(self.capacity());
        index < self.items.len()
    }

    pub fn items(&self) -> &[ScoredItem<T>] {
        &self.items
    }

    fn capacity(&self) -> usize {
        2 + 2 * self.depth
    }
}
