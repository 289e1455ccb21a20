//! The interface of a theory, and the list of theories.
//!
//! Booleans, integers, strings and bit-vectors are built into [`Op`], because the deducers match on
//! their operators. Every other theory is an enum of operators that implements [`Theory`] and has
//! one line in `register_theories!`.

use std::fmt;

use super::{
    ArrayOp, DatatypeOp, ExtensionOp, FloatOp, NaryAttribute, Op, RealOp, RegexOp, Sampler, SeqOp,
    SetOp, Sort, Value,
};

/// An operator with the sorts of its operands.
pub type OperatorInstance = (Op, Vec<Sort>);

/// How z3 is given an application of an operator that it lacks or spells differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Z3Encoding {
    /// An equivalent term over `a`, `b` and `c`, which stand for the operands.
    pub template: String,
    /// The command that defines a function which `template` calls.
    pub definition: Option<String>,
}

impl Z3Encoding {
    /// The name that a template uses for the operand at `index`.
    pub fn name_operand(index: usize) -> String {
        ["a", "b", "c"].get(index).map_or_else(|| format!("a{index}"), |&name| name.to_owned())
    }
}

impl<T: Into<String>> From<T> for Z3Encoding {
    fn from(template: T) -> Self {
        Z3Encoding { template: template.into(), definition: None }
    }
}

/// The operators of one theory.
pub trait Theory: Copy + fmt::Debug {
    /// The operator written `name`, or `(_ name indices...)` if there are indices.
    fn from_name(name: &str, indices: &[u32]) -> Option<Self>;

    /// The name, without any indices.
    fn name(self) -> &'static str;

    /// Writes the operator as it is applied: with its indices or its sort annotation.
    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }

    /// The operator's semantics with more than two operands.
    fn nary_attribute(self) -> NaryAttribute {
        NaryAttribute::Fixed
    }

    /// The sort of the result at the operator's fixed arity; `None` if `operands` are ill-sorted.
    fn result_sort(self, operands: &[Sort]) -> Option<Sort>;

    /// The value at the operator's fixed arity; `None` where it is unspecified.
    fn apply(self, operands: &[Value]) -> Option<Value>;

    /// Whether the operator occurs in the text of a value.
    fn is_value_constructor(self) -> bool {
        false
    }

    /// The encoding for z3 on `operands`; `None` if z3 reads the operator as it is printed.
    fn encode_for_z3(self, _operands: &[Sort]) -> Option<Z3Encoding> {
        None
    }

    /// The operators of the default grammar for `sort`; none if it belongs to another theory.
    fn list_default_operators(_sort: Sort) -> Vec<OperatorInstance> {
        Vec::new()
    }

    /// A random value of `sort`; `None` if it belongs to another theory.
    fn sample_value(_sort: Sort, _sampler: &mut Sampler<'_>) -> Option<Value> {
        None
    }
}

macro_rules! register_theories {
    ($($variant:ident($theory:ty),)*) => {
        impl Op {
            /// The registered theory's operator written `name` with `indices`.
            pub(super) fn find_theory_operator(name: &str, indices: &[u32]) -> Option<Op> {
                None$(.or_else(|| <$theory>::from_name(name, indices).map(Op::$variant)))*
            }

            pub(super) fn get_theory_name(self) -> Option<&'static str> {
                match self { $(Op::$variant(op) => Some(op.name()),)* _ => None }
            }

            pub(super) fn write_theory_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Op::$variant(op) => op.write_identifier(f),)*
                    _ => f.write_str(self.name()),
                }
            }

            pub(super) fn get_theory_nary_attribute(self) -> NaryAttribute {
                match self { $(Op::$variant(op) => op.nary_attribute(),)* _ => NaryAttribute::Fixed }
            }

            pub(super) fn get_theory_result_sort(self, operands: &[Sort]) -> Option<Sort> {
                match self { $(Op::$variant(op) => op.result_sort(operands),)* _ => None }
            }

            pub(super) fn apply_theory_operator(self, operands: &[Value]) -> Option<Value> {
                match self { $(Op::$variant(op) => op.apply(operands),)* _ => None }
            }

            /// Whether the operator occurs in the text of a value.
            pub fn is_value_constructor(self) -> bool {
                match self { $(Op::$variant(op) => op.is_value_constructor(),)* _ => self == Op::Neg }
            }

            /// The encoding for z3 on `operands`; `None` if z3 reads the operator as it is printed.
            pub fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
                match self { $(Op::$variant(op) => op.encode_for_z3(operands),)* _ => None }
            }
        }

        /// The registered theories' operators in the default grammar for `sort`.
        pub fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
            [$(<$theory>::list_default_operators(sort)),*].concat()
        }

        pub(super) fn sample_theory_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
            None$(.or_else(|| <$theory>::sample_value(sort, sampler)))*
        }
    };
}

register_theories! {
    Real(RealOp),
    Array(ArrayOp),
    Datatype(DatatypeOp),
    Set(SetOp),
    Seq(SeqOp),
    Regex(RegexOp),
    Float(FloatOp),
    Extension(ExtensionOp),
}

/// Declares a theory's enum of operators. Those in the first block have no payload, and are found by
/// `find_plain`; `get_plain_name` is its inverse.
macro_rules! declare_operators {
    (
        $(#[$meta:meta])* $type:ident { $($variant:ident $name:literal,)* }
        { $($(#[$other_meta:meta])* $other:ident($($payload:ty),*) $other_name:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            $($(#[$other_meta])* $other($($payload),*),)*
        }

        impl $type {
            fn find_plain(name: &str, indices: &[u32]) -> Option<$type> {
                match (name, indices) {
                    $(($name, []) => Some($type::$variant),)*
                    _ => None,
                }
            }

            fn get_plain_name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                    $($type::$other(..) => $other_name,)*
                }
            }
        }
    };
}
pub(super) use declare_operators;
