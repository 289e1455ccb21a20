//! Primitives on numbers, points and Booleans.

use num_integer::Integer;

use super::container::Container;
use super::values::{FromValue, IntoValue, Point, require_ordered};
use crate::theory::Value;

/// Applies `op` to two integers, or to each component where an operand is a point.
fn apply_componentwise(
    a: &Value,
    b: &Value,
    op: impl Fn(i32, i32) -> Option<i32>,
) -> Option<Value> {
    if let Some((a, b)) = i32::from_value(a).zip(i32::from_value(b)) {
        return op(a, b).into_value();
    }
    let broadcast = |value| {
        Point::from_value(value).or_else(|| i32::from_value(value).map(|both| (both, both)))
    };
    let (a, b) = (broadcast(a)?, broadcast(b)?);
    (op(a.0, b.0)?, op(a.1, b.1)?).into_value()
}

fn map_components(number: &Value, op: impl Fn(i32) -> i32) -> Option<Value> {
    apply_componentwise(number, number, |int, _| Some(op(int)))
}

primitives! {
    "add"(a: &Value, b: &Value) apply_componentwise(a, b, i32::checked_add);
    "subtract"(a: &Value, b: &Value) apply_componentwise(a, b, i32::checked_sub);
    "multiply"(a: &Value, b: &Value) apply_componentwise(a, b, i32::checked_mul);
    "divide"(a: &Value, b: &Value) apply_componentwise(a, b, |a, b| (b != 0).then(|| Integer::div_floor(&a, &b)));
    "invert"(n: &Value) map_components(n, |n| -n);
    "double"(n: &Value) map_components(n, |n| 2 * n);
    "halve"(n: &Value) map_components(n, |n| n >> 1);
    "increment"(n: &Value) map_components(n, |n| n + 1);
    "decrement"(n: &Value) map_components(n, |n| n - 1);
    "crement"(n: &Value) map_components(n, |n| n + n.signum());
    "sign"(n: &Value) map_components(n, i32::signum);
    "even"(n: i32) n % 2 == 0;
    "positive"(n: i32) n > 0;
    "greater"(a: i32, b: i32) a > b;
    "toivec"(n: i32) (n, 0);
    "tojvec"(n: i32) (0, n);
    "astuple"(a: &Value, b: &Value) Container::tuple([a.clone(), b.clone()]);
    "flip"(truth: bool) !truth;
    "both"(a: bool, b: bool) a && b;
    "either"(a: bool, b: bool) a || b;
    "equality"(a: &Value, b: &Value) require_ordered(a)? == require_ordered(b)?;
    "identity"(value: &Value) value;
    "branch"(test: bool, then: &Value, otherwise: &Value) if test { then } else { otherwise };
}
