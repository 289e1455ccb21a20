//! Michael Hodel's language for ARC: 160 primitives on numbers, containers, functions, patches and
//! grids.
//!
//! The language is dynamically typed, so it has one sort, and a grammar's nonterminals encode the
//! types. An operator fails on operands of the wrong type. Results that depend on
//! the iteration order of a set are described in [`set_order`].

/// Defines a table of primitives from their names, typed operands and bodies. A body may use `?` to
/// fail.
macro_rules! primitives {
    ($($name:literal($($operand:ident: $kind:ty),*) $body:expr;)*) => {
        const VARIANTS: [[$crate::theory::Primitive; 2]; [$($name),*].len()] = [$({
            fn apply(operands: &[$crate::theory::Value]) -> Option<$crate::theory::Value> {
                let [$($operand),*] = operands else { return None };
                $(let $operand = <$kind as super::values::FromValue>::from_value($operand)?;)*
                super::values::IntoValue::into_value($body)
            }
            let strict = $crate::theory::Primitive {
                name: $name,
                operands: &[$({ stringify!($operand); super::ANY }),*],
                result: super::ANY,
                apply,
            };
            let ascending = $crate::theory::Primitive {
                apply: |operands| super::set_order::in_ascending_order(|| apply(operands)),
                ..strict
            };
            [strict, ascending]
        }),*];
        pub(super) static STRICT: [$crate::theory::Primitive; VARIANTS.len()] = super::select_variant(&VARIANTS, 0);
        pub(super) static ASCENDING: [$crate::theory::Primitive; VARIANTS.len()] = super::select_variant(&VARIANTS, 1);
    };
}

mod container;
mod containers;
mod functions;
mod grids;
mod numbers;
mod patches;
mod set_order;
mod values;
mod work_meter;

pub use functions::call_function;
pub use set_order::{evaluate_in_every_order, in_ascending_order};
pub use values::unpack_items;
pub use work_meter::{apply_primitive, measure_work};

use crate::theory::domain_value::DomainValue;
use crate::theory::{Closure, Primitive, Signature, Sort, Value};

/// The sort of every value.
pub const ANY: Sort = Sort::Domain("Any");

/// The signature in which sets are iterated in ascending order, and ties resolve to the first
/// candidate. A primitive's name is also a constant that denotes the function.
pub static SIGNATURE: Signature = Signature {
    sorts: &[ANY],
    primitive_groups: &[
        &numbers::ASCENDING,
        &containers::ASCENDING,
        &functions::ASCENDING,
        &patches::ASCENDING,
        &grids::ASCENDING,
    ],
    parse_constant,
};

/// The signature for search, in which a primitive fails if its result depends on set order.
pub static STRICT_SIGNATURE: Signature = Signature {
    sorts: &[ANY],
    primitive_groups: &[
        &numbers::STRICT,
        &containers::STRICT,
        &functions::STRICT,
        &patches::STRICT,
        &grids::STRICT,
    ],
    parse_constant,
};

/// Parses `token` as a constant. A function takes its set order from the primitive that calls it.
fn parse_constant(token: &str) -> Option<(Value, Sort)> {
    let named = || named_constants().find(|(name, _)| *name == token).map(|(_, value)| value);
    let function = || Some(Closure::Primitive(STRICT_SIGNATURE.find_primitive(token, 1)?).into());
    Some((token.parse::<i64>().ok().map(Value::from).or_else(named).or_else(function)?, ANY))
}

/// The primitive at index `variant` of each pair of `variants`.
const fn select_variant<const N: usize>(
    variants: &[[Primitive; 2]; N],
    variant: usize,
) -> [Primitive; N] {
    let mut selected =
        [const { Primitive { name: "", operands: &[], result: ANY, apply: |_| None } }; N];
    let mut index = 0;
    while index < N {
        selected[index] = Primitive { ..variants[index][variant] };
        index += 1;
    }
    selected
}

/// The named constants.
pub fn named_constants() -> impl Iterator<Item = (&'static str, Value)> {
    const NUMBERS: [&str; 13] = [
        "NEG_TWO", "NEG_ONE", "ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN",
        "EIGHT", "NINE", "TEN",
    ];
    const POINTS: [(&str, i32, i32); 13] = [
        ("DOWN", 1, 0),
        ("UP", -1, 0),
        ("RIGHT", 0, 1),
        ("LEFT", 0, -1),
        ("ORIGIN", 0, 0),
        ("UNITY", 1, 1),
        ("NEG_UNITY", -1, -1),
        ("UP_RIGHT", -1, 1),
        ("DOWN_LEFT", 1, -1),
        ("ZERO_BY_TWO", 0, 2),
        ("TWO_BY_ZERO", 2, 0),
        ("TWO_BY_TWO", 2, 2),
        ("THREE_BY_THREE", 3, 3),
    ];
    let numbers = NUMBERS.into_iter().zip((-2_i64..).map(Value::from));
    let points = POINTS
        .into_iter()
        .map(|(name, row, column)| (name, DomainValue::Point(row, column).into()));
    [("F", false.into()), ("T", true.into())].into_iter().chain(numbers).chain(points)
}
