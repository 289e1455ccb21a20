//! Values of the domains outside SMT-LIB.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::grid::{Grid, Patch};
use super::{Closure, Value};

/// A structured value that is opaque to all but [`Primitive`](super::Primitive) operators.
///
/// Points, grids and patches are packed representations of tuples and sets. A value that has a
/// packed representation always uses it, so equal values have equal representations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DomainValue {
    /// A list of machine integers.
    List(Arc<[i64]>),
    /// A tuple of two integers: a row and a column.
    Point(i32, i32),
    /// A tuple of equally long rows of colours.
    Grid(Grid),
    /// A set of points, or of coloured points.
    Patch(Patch),
    /// Any other sequence.
    Tuple(Arc<[Value]>),
    /// A sequence whose order is only partly known.
    UnorderedTuple(Arc<(Vec<Value>, TieGroups)>),
    /// Any other set, ascending.
    Set(Arc<[Value]>),
    /// A function.
    Function(Arc<Closure>),
    /// A keyword.
    Keyword(&'static str),
    /// An AST node that another operator interprets: a keyword, then its operands.
    AstNode(Arc<[Value]>),
}

/// The runs of a sequence within which the order of the items is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TieGroups {
    /// The rank of each item, ascending. Items of equal rank form a run.
    pub ranks: Vec<usize>,
    /// Identifies the unknown permutation by address: sequences that share it are permuted alike.
    pub permutation: Arc<()>,
}

impl DomainValue {
    /// The approximate heap size of the value, in bytes.
    pub fn heap_bytes(&self) -> usize {
        const HEADER_BYTES: usize = 24;
        match self {
            DomainValue::Point(..) | DomainValue::Keyword(_) => 0,
            DomainValue::List(items) => HEADER_BYTES + size_of_val(&items[..]),
            DomainValue::Grid(grid) => HEADER_BYTES + grid.colors().len(),
            DomainValue::Patch(patch) => HEADER_BYTES + 4 * patch.len(),
            DomainValue::Tuple(items) | DomainValue::Set(items) => {
                HEADER_BYTES
                    + size_of_val(&items[..])
                    + items.iter().map(Value::heap_bytes).sum::<usize>()
            }
            DomainValue::UnorderedTuple(tuple) => {
                HEADER_BYTES
                    + size_of_val(&tuple.0[..])
                    + tuple.0.iter().map(Value::heap_bytes).sum::<usize>()
            }
            DomainValue::AstNode(children) => HEADER_BYTES + size_of_val(&children[..]),
            DomainValue::Function(_) => HEADER_BYTES + size_of::<Closure>(),
        }
    }
}

impl From<DomainValue> for Value {
    fn from(domain_value: DomainValue) -> Value {
        Value::Datum(domain_value)
    }
}

impl Value {
    /// The list, if this is one.
    pub fn as_list(&self) -> Option<&[i64]> {
        if let Value::Datum(DomainValue::List(items)) = self { Some(items) } else { None }
    }

    /// The grid, if this is one.
    pub fn as_grid(&self) -> Option<&Grid> {
        if let Value::Datum(DomainValue::Grid(grid)) = self { Some(grid) } else { None }
    }

    /// The patch, if this is one.
    pub fn as_patch(&self) -> Option<&Patch> {
        if let Value::Datum(DomainValue::Patch(patch)) = self { Some(patch) } else { None }
    }

    /// The keyword, if this is one.
    pub fn as_keyword(&self) -> Option<&'static str> {
        if let Value::Datum(DomainValue::Keyword(keyword)) = self { Some(keyword) } else { None }
    }

    /// The integer, if this is one that fits a machine word.
    pub fn as_small_int(&self) -> Option<i64> {
        self.as_int()?.to_i64()
    }
}

impl fmt::Display for DomainValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DomainValue::List(items) => write!(f, "{items:?}"),
            DomainValue::Point(row, column) => write!(f, "({row}, {column})"),
            DomainValue::Grid(grid) => write!(f, "{:?}", grid.rows().collect_vec()),
            DomainValue::Patch(patch) => write!(f, "{{{}}}", patch.cells().format(", ")),
            DomainValue::Tuple(items) => write!(f, "({})", items.iter().format(", ")),
            DomainValue::UnorderedTuple(tuple) => write!(f, "({})", tuple.0.iter().format(", ")),
            DomainValue::Set(items) => write!(f, "{{{}}}", items.iter().format(", ")),
            DomainValue::Function(closure) => closure.fmt(f),
            DomainValue::Keyword(keyword) => f.write_str(keyword),
            DomainValue::AstNode(children) => write!(f, "({})", children.iter().format(" ")),
        }
    }
}
