//! Input limits, far above practical sizes, that bound parsing time and memory.

/// The maximum size of an input file, in bytes.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The maximum nesting depth of parentheses.
pub const MAX_NESTING: usize = 50_000;
/// The maximum bit-vector width.
pub const MAX_BIT_WIDTH: u32 = 1 << 16;
/// The maximum length of a string literal or a symbol, in bytes.
pub const MAX_LITERAL_BYTES: usize = 1 << 20;
/// The maximum number of digits in a decimal numeral.
pub const MAX_NUMERAL_DIGITS: usize = 20_000;
/// The maximum number of nodes in a sort, once its aliases are expanded.
pub const MAX_SORT_NODES: usize = 256;
