//! Names the feature that an unknown symbol belongs to.

use super::SyntaxError;
use super::sexpr::SExpr;

/// Creates the error for an unknown `name`, naming the feature if cvc5 or the standard has it.
pub(super) fn make_unknown_name_error(expr: &SExpr<'_>, kind: &str, name: &str) -> SyntaxError {
    let feature = match (name, name.split_once('.').map_or("", |(prefix, _)| prefix)) {
        ("wand", _) => "magic wands of separation logic",
        ("Bag" | "bag" | "Table", _) | (_, "bag" | "table") => "bags and tables",
        ("Relation", _) | (_, "rel") => "relations",
        ("FiniteField", _) | (_, "ff") => "finite fields",
        ("Nullable", _) | (_, "nullable") => "nullable sorts",
        ("declare-codatatype" | "declare-codatatypes", _) => "codatatypes",
        ("set.universe" | "set.complement" | "set.comprehension", _) => "sets over a universe",
        ("set.map" | "set.filter" | "set.fold" | "set.all" | "set.some", _) => {
            "higher-order set operators"
        }
        ("exp" | "sin" | "cos" | "tan" | "csc" | "sec" | "cot" | "sqrt" | "real.pi", _)
        | ("arcsin" | "arccos" | "arctan" | "arccsc" | "arcsec" | "arccot", _) => {
            "transcendental functions"
        }
        ("iand" | "int.pow2" | "int.log2", _) => "bitwise operators on integers",
        _ => return expr.make_error(format!("unknown {kind} `{name}`")),
    };
    expr.make_error(format!("{feature} are not supported (`{name}`)"))
}
