//! Unpacked tuples and sets, with what is known about the order of their items.

use std::sync::Arc;

use itertools::Itertools;

use super::set_order::{choose_index, choose_item, is_ascending};
use crate::theory::Value;
use crate::theory::domain_value::TieGroups;
use crate::theory::grid::MAX_ITEMS;

/// A tuple or a set, unpacked.
pub(super) struct Container {
    pub is_set: bool,
    pub values: Vec<Value>,
    /// For a tuple that takes its order from a set, the runs of items whose order is unknown.
    pub ties: Option<TieGroups>,
}

impl Container {
    pub fn tuple(values: impl IntoIterator<Item = Value>) -> Container {
        let values = values.into_iter().take(MAX_ITEMS + 1).collect();
        Container { is_set: false, values, ties: None }
    }

    pub fn set(values: impl IntoIterator<Item = Value>) -> Container {
        Container { is_set: true, ..Container::tuple(values) }
    }

    /// The tuple of `(rank, item)` pairs, ascending by rank, where equal ranks have unknown order.
    pub fn from_ranked_items(items: impl IntoIterator<Item = (usize, Value)>) -> Container {
        let (ranks, values) = items.into_iter().unzip();
        let ties = TieGroups { ranks, permutation: Arc::default() };
        Container { is_set: false, values, ties: Some(ties) }
    }

    /// The rank of the item at `index`. Items of equal rank may be iterated in any order.
    pub fn get_rank(&self, index: usize) -> usize {
        match &self.ties {
            Some(ties) if !is_ascending() => ties.ranks[index],
            None if self.is_set && !is_ascending() => 0,
            _ => index,
        }
    }

    /// The items with their ranks.
    pub fn iter_ranked_items(&self) -> impl DoubleEndedIterator<Item = (usize, &Value)> + Clone {
        self.values.iter().enumerate().map(|(index, item)| (self.get_rank(index), item))
    }

    /// Whether `items`, one for each item of this container, are equal within each rank.
    pub fn is_constant_within_ranks(&self, items: &[Value]) -> bool {
        let is_unaffected = |index| {
            self.get_rank(index) != self.get_rank(index - 1) || items[index] == items[index - 1]
        };
        items.len() == self.values.len() && (1..items.len()).all(is_unaffected)
    }

    /// The items that satisfy `predicate`, in a container of the same kind; `None` if it fails.
    pub fn filter_items(
        self,
        mut predicate: impl FnMut(&Value) -> Option<bool>,
    ) -> Option<Container> {
        let mut items = Vec::new();
        for (rank, item) in self.iter_ranked_items() {
            items.extend(predicate(item)?.then(|| (rank, item.clone())));
        }
        Some(match self.ties {
            Some(_) => Container::from_ranked_items(items),
            None => Container { values: items.into_iter().map(|(_, item)| item).collect(), ..self },
        })
    }

    /// The items in iteration order.
    pub fn resolve_order(mut self) -> Option<Vec<Value>> {
        for start in 0..self.values.len() {
            let is_tied = |&index: &usize| self.get_rank(index) == self.get_rank(start);
            let tied_count = (start..self.values.len()).take_while(is_tied).count();
            self.values.swap(start, start + choose_index(tied_count)?);
        }
        Some(self.values)
    }

    /// The tuple of `combine` applied to the items of `self` and `other` at each index.
    pub fn zip_with(
        self,
        other: Container,
        combine: impl Fn(Value, Value) -> Option<Value>,
    ) -> Option<Container> {
        let (ties, left, right) = match (&self.ties, &other.ties) {
            (Some(a), Some(b)) if Arc::ptr_eq(&a.permutation, &b.permutation) => {
                (self.ties, self.values, other.values)
            }
            (Some(_), None) if !other.is_set && self.is_constant_within_ranks(&other.values) => {
                (self.ties, self.values, other.values)
            }
            (None, Some(_)) if !self.is_set && other.is_constant_within_ranks(&self.values) => {
                (other.ties, self.values, other.values)
            }
            _ => (None, self.resolve_order()?, other.resolve_order()?),
        };
        let values = left.into_iter().zip(right).map(|(a, b)| combine(a, b));
        Some(Container { is_set: false, values: values.collect::<Option<_>>()?, ties })
    }
}

/// The item that iteration reaches first, of the `(rank, item)` pairs in `candidates`.
pub(super) fn choose_first<'a>(
    candidates: impl Iterator<Item = (usize, &'a Value)> + Clone,
) -> Option<Value> {
    let (first_rank, _) = candidates.clone().next()?;
    let tied = candidates.take_while(|&(rank, _)| rank == first_rank);
    choose_item(tied.map(|(_, item)| item).dedup()).cloned()
}
