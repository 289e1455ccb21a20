//! String operators that proposals use and no theory has. They can be evaluated, and lowering
//! removes them.

use crate::theory::{Char, Op, Primitive, Sort, Value};

static OPERATORS: [Primitive; 2] = [
    Primitive {
        name: "str.last_indexof",
        operands: &[Sort::String, Sort::String],
        result: Sort::Int,
        apply: |operands| {
            let (haystack, needle) = (operands[0].as_text()?, operands[1].as_text()?);
            Some(find_last_index(haystack, needle).into())
        },
    },
    Primitive {
        name: "str.trim",
        operands: &[Sort::String],
        result: Sort::String,
        apply: |operands| {
            let (text, is_kept) = (operands[0].as_text()?, |&code: &Char| code != Char::from(' '));
            let start = text.iter().position(is_kept).unwrap_or(0);
            let end = text.iter().rposition(is_kept).map_or(0, |last| last + 1);
            Some(Value::Text(text[start..end].into()))
        },
    },
];

/// Finds the extension operator called `name`.
pub(super) fn find_operator(name: &str) -> Option<Op> {
    OPERATORS.iter().find(|operator| operator.name == name).map(Op::Primitive)
}

/// Returns the index of the last occurrence of `needle` in `haystack`, or -1.
pub fn find_last_index(haystack: &[Char], needle: &[Char]) -> i64 {
    let last = (0..=haystack.len()).rfind(|&index| haystack[index..].starts_with(needle));
    last.map_or(-1, |index| index as i64)
}
