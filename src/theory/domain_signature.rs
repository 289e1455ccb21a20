//! The names that a theory outside SMT-LIB adds to grammars and programs.

use super::{Primitive, Sort, Value};

/// A theory's sorts, operators and constants.
#[derive(Debug)]
pub struct Signature {
    /// The sorts.
    pub sorts: &'static [Sort],
    /// The operators, in groups.
    pub primitive_groups: &'static [&'static [Primitive]],
    /// Parses a token as a constant, and returns it with its sort.
    pub parse_constant: fn(&str) -> Option<(Value, Sort)>,
}

impl Signature {
    /// Every operator.
    pub fn primitives(&self) -> impl Iterator<Item = &'static Primitive> + use<> {
        self.primitive_groups.iter().flat_map(|group| group.iter())
    }

    /// The operator called `name`; of several, the one that takes `arity` operands.
    pub fn find_primitive(&self, name: &str, arity: usize) -> Option<&'static Primitive> {
        self.primitives()
            .filter(|primitive| primitive.name == name)
            .min_by_key(|primitive| primitive.operands.len() != arity)
    }

    /// The sort called `name`.
    pub fn find_sort(&self, name: &str) -> Option<Sort> {
        self.sorts
            .iter()
            .copied()
            .find(|sort| matches!(sort, Sort::Domain(sort_name) if *sort_name == name))
    }
}
