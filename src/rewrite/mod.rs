//! Normal forms of terms, and rewrites that preserve their values.

pub mod conditionals;
pub mod constants;
pub mod elimination;
pub mod equations;
pub mod identities;
pub mod linear;
pub mod simplify;
pub mod string_masks;
pub mod terms;
