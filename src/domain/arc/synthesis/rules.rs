//! The typed rules of `grammars/arc-rules.txt`.

use std::sync::LazyLock;

use crate::domain::arc::template::{LazyTemplate, iter_definitions, list_operand_names};

macro_rules! types {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// The type of a rule's operand or result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum Type {
            $($(#[$doc])* $name,)*
        }

        impl Type {
            pub const COUNT: usize = [$(Type::$name),*].len();

            /// Parses a type name, ignoring the digit that distinguishes operands of one type.
            fn parse(name: &str) -> Type {
                match name.trim_end_matches(char::is_numeric) {
                    $(stringify!($name) => Type::$name,)*
                    _ => unreachable!("the built-in rules have no type `{name}`"),
                }
            }
        }
    };
}

types! {
    /// The implicit operand of a rule that has no other.
    Input,
    Grid,
    /// A `Grid` that is costly to compute, and is discarded at the first pair where it is far from
/// the output.
Restored,
/// A set of positions.
    Patch,
    /// A `Patch` with few positions.
    Sparse,
    /// A set of coloured cells.
    Object,
    Objects,
    /// A `Patch` that is only drawn, and is no operand.
    Stroke,
    /// An `Object` that is only drawn, and is no operand.
    Drawing,
    Color,
    /// The most frequent colour of the input, or black.
    Background,
    /// The colour of the cells that the output restores.
    Hole,
    Int,
    /// A small constant.
    Count,
    Bool,
    /// A value that is only compared for equality.
    Key,
    Point,
    /// A unit vector.
    Step,
    Offset,
    /// The shape of the output.
    Shape,
    /// A `Shape` of more cells than the input.
    Larger,
    /// A `Shape` of fewer cells than the input.
    Smaller,
    /// The current object.
    X,
    /// The set that contains the current object.
    Peers,
    /// A `Patch` that does not depend on the current object.
    Anchor,
    /// An `Object` that does not depend on the current object.
    Sprite,
}

/// A template with a type and a cost.
pub(super) struct Rule {
    /// The heading that the rule is listed under.
    pub section: &'static str,
    pub result: Type,
    /// The description length, in units of about one bit.
    pub cost: u32,
    pub operands: Vec<Type>,
    pub template: LazyTemplate,
}

/// Every rule.
pub(super) static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let parse_rule = |section, head: &str, body| {
        let (result, cost) = head.split_once(' ')?;
        let mut operands: Vec<Type> =
            list_operand_names(body).into_iter().map(Type::parse).collect();
        operands.extend(operands.is_empty().then_some(Type::Input));
        let template = LazyTemplate::new(body);
        Some(Rule {
            section,
            result: Type::parse(result),
            cost: cost.parse().ok()?,
            operands,
            template,
        })
    };
    let parse_section = |section| {
        iter_definitions(section).map(move |(head, body)| {
            parse_rule(section, head, body).expect("a built-in rule has a type and a cost")
        })
    };
    ["grid", "reshape", "object", "crop", "draw", "both", "lines"]
        .into_iter()
        .flat_map(parse_section)
        .collect()
});

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::arc::template::{Expression, find_unknown_call};

    #[test]
    fn every_rule_expands_to_primitives() {
        for rule in RULES.iter() {
            let operands = rule.operands.iter().map(|_| Expression::from_constant(0)).collect();
            let term = Expression::Apply(&rule.template, operands).to_term();
            assert_eq!(find_unknown_call(&term), None, "{}", rule.template.text);
            assert!(!term.contains_variable(), "{}", rule.template.text);
        }
    }
}
