//! Functions as values, for the domains that have higher-order operators.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::domain_value::DomainValue;
use super::{Primitive, Value};

/// A function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Closure {
    /// A primitive.
    Primitive(&'static Primitive),
    /// The composition of these functions, the last applied first.
    Chain(SmallVec<Value, 3>),
    /// The first function, on the results of the other two.
    Fork([Value; 3]),
    /// Tests whether the function returns this value.
    Matcher(Value, Value),
    /// The function with its first parameter fixed.
    LeftBound(Value, Value),
    /// The function with its last parameter fixed.
    RightBound(Value, Value),
    /// The function, iterated this many times.
    Power(Value, i32),
}

impl From<Closure> for Value {
    fn from(closure: Closure) -> Value {
        DomainValue::Function(Arc::new(closure)).into()
    }
}

impl fmt::Display for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Closure::Primitive(primitive) => f.write_str(primitive.name),
            Closure::Chain(parts) => write!(f, "chain({})", parts.iter().format(", ")),
            Closure::Fork(parts) => write!(f, "fork({})", parts.iter().format(", ")),
            Closure::Matcher(function, value) => write!(f, "matcher({function}, {value})"),
            Closure::LeftBound(function, value) => write!(f, "lbind({function}, {value})"),
            Closure::RightBound(function, value) => write!(f, "rbind({function}, {value})"),
            Closure::Power(function, iteration_count) => {
                write!(f, "power({function}, {iteration_count})")
            }
        }
    }
}
