//! Sorts, values and operators, with SMT-LIB 2.6 semantics.
//!
//! An operator's semantics are defined once, in its theory's module. [`Op::apply`] evaluates it on
//! one tuple of values and [`batch_eval`] evaluates the same function over a batch.

mod array;
pub mod batch_eval;
pub mod bits;
mod closure;
mod datatype;
mod domain_signature;
pub mod domain_value;
mod extension;
mod float;
pub mod grid;
pub mod int;
mod interner;
mod op;
mod real;
mod regex;
mod registry;
mod sample;
mod semantics;
mod sequence;
mod set;
mod sort;
#[cfg(test)]
mod tests;
pub mod text;
mod typing;
mod value;

pub use array::{ArrayOp, ArrayValue};
pub use bits::Bits;
pub use closure::Closure;
pub use datatype::{
    Constructor, ConstructorDeclaration, Datatype, DatatypeDeclaration, DatatypeOp,
};
pub use domain_signature::Signature;
pub use extension::ExtensionOp;
pub use float::{Float, FloatFormat, FloatOp, RoundingMode};
pub use int::Int;
pub use interner::{ValueInterner, short_hash};
pub use op::{NaryAttribute, Op, Primitive};
pub use real::{Rational, RealOp};
pub use regex::RegexOp;
pub use registry::{Z3Encoding, list_default_operators};
pub use sample::{DISTRIBUTION_COUNT, Sampler, sample_value};
pub use sequence::SeqOp;
pub use set::SetOp;
pub use sort::{Sort, UninterpretedSort, quote_symbol};
pub use text::{Char, Text};
pub use value::{Collection, Compound, Lambda, Value};

pub use crate::runtime::widen_hash;
