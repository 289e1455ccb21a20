//! The operator table: names, arity attributes and commutativity.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::{
    ArrayOp, DatatypeOp, ExtensionOp, FloatOp, RealOp, RegexOp, SeqOp, SetOp, Sort, Value,
};

/// An operator of a domain outside SMT-LIB. Two are the same operator when they are the same
/// static.
#[derive(Debug)]
pub struct Primitive {
    /// The name in programs.
    pub name: &'static str,
    /// The sorts of the operands.
    pub operands: &'static [Sort],
    /// The sort of the result.
    pub result: Sort,
    /// The evaluation function; returns `None` where the operator fails.
    pub apply: fn(&[Value]) -> Option<Value>,
}

impl PartialEq for Primitive {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Primitive {}

impl Hash for Primitive {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The semantics of a binary operator applied to more than two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NaryAttribute {
    /// The arity is fixed.
    Fixed,
    /// `(op a b c)` is `(op (op a b) c)`.
    LeftAssoc,
    /// `(op a b c)` is `(op a (op b c))`.
    RightAssoc,
    /// It holds between each operand and the next.
    Chainable,
    /// It holds between all pairs.
    Pairwise,
}

macro_rules! operators {
    ($($variant:ident $name:literal $chaining:ident $commutative:literal;)*) => {
        /// An operator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// `-` with one operand
            Neg,
            /// `(_ extract high low)`
            Extract(u32, u32),
            /// `(_ zero_extend bits)`
            ZeroExtend(u32),
            /// `(_ sign_extend bits)`
            SignExtend(u32),
            /// `(_ repeat times)`
            Repeat(u32),
            /// `(_ rotate_left bits)`
            RotateLeft(u32),
            /// `(_ rotate_right bits)`
            RotateRight(u32),
            /// An operator of another domain.
            Primitive(&'static Primitive),
            /// An operator that only reals have.
            Real(RealOp),
            /// An operator on arrays or functions.
            Array(ArrayOp),
            /// An operator on a datatype.
            Datatype(DatatypeOp),
            /// An operator on sets.
            Set(SetOp),
            /// An operator on sequences.
            Seq(SeqOp),
            /// An operator on regular expressions.
            Regex(RegexOp),
            /// An operator on floating-point numbers.
            Float(FloatOp),
            /// An operator on integers, strings or bit-vectors outside SMT-LIB 2.6.
            Extension(ExtensionOp),
        }

        impl Op {
            /// The SMT-LIB operators that take no index.
            pub const NON_INDEXED: &[Op] = &[$(Op::$variant,)* Op::Neg];

            /// The operator called `name` (in either SyGuS version) when it has `arity` operands.
            pub fn from_name(name: &str, arity: usize) -> Option<Op> {
                match name {
                    "-" if arity == 1 => Some(Op::Neg),
                    $($name => Some(Op::$variant),)*
                    "str.to.int" | "str.to-int" => Some(Op::StrToInt),
                    "int.to.str" | "str.from-int" => Some(Op::StrFromInt),
                    _ => Op::find_theory_operator(name, &[]),
                }
            }

            /// The name, without any indices.
            pub fn name(self) -> &'static str {
                match self {
                    $(Op::$variant => $name,)*
                    Op::Neg => "-",
                    Op::Extract(..) => "extract",
                    Op::ZeroExtend(_) => "zero_extend",
                    Op::SignExtend(_) => "sign_extend",
                    Op::Repeat(_) => "repeat",
                    Op::RotateLeft(_) => "rotate_left",
                    Op::RotateRight(_) => "rotate_right",
                    Op::Primitive(primitive) => primitive.name,
                    _ => self.get_theory_name().unwrap_or_default(),
                }
            }

            /// The operator's semantics with more than two operands.
            pub fn nary_attribute(self) -> NaryAttribute {
                match self {
                    $(Op::$variant => NaryAttribute::$chaining,)*
                    _ => self.get_theory_nary_attribute(),
                }
            }

            /// Whether swapping two operands preserves the result.
            pub fn is_commutative(self) -> bool {
                match self {
                    $(Op::$variant => $commutative,)*
                    Op::Set(SetOp::Union | SetOp::Inter) => true,
                    _ => false,
                }
            }
        }
    };
}

// Variant, name, n-ary attribute, commutative.
operators! {
    Not "not" Fixed false;
    And "and" LeftAssoc true;
    Or "or" LeftAssoc true;
    Xor "xor" LeftAssoc true;
    Implies "=>" RightAssoc false;
    Eq "=" Chainable true;
    Distinct "distinct" Pairwise true;
    Ite "ite" Fixed false;

    Add "+" LeftAssoc true;
    Sub "-" LeftAssoc false;
    Mul "*" LeftAssoc true;
    Div "div" LeftAssoc false;
    Mod "mod" Fixed false;
    Abs "abs" Fixed false;
    Lt "<" Chainable false;
    Le "<=" Chainable false;
    Gt ">" Chainable false;
    Ge ">=" Chainable false;

    StrConcat "str.++" LeftAssoc false;
    StrLen "str.len" Fixed false;
    StrAt "str.at" Fixed false;
    StrSubstr "str.substr" Fixed false;
    StrIndexOf "str.indexof" Fixed false;
    StrReplace "str.replace" Fixed false;
    StrReplaceAll "str.replace_all" Fixed false;
    StrPrefixOf "str.prefixof" Fixed false;
    StrSuffixOf "str.suffixof" Fixed false;
    StrContains "str.contains" Fixed false;
    StrLt "str.<" Chainable false;
    StrLe "str.<=" Chainable false;
    StrToInt "str.to_int" Fixed false;
    StrFromInt "str.from_int" Fixed false;
    StrToCode "str.to_code" Fixed false;
    StrFromCode "str.from_code" Fixed false;
    StrIsDigit "str.is_digit" Fixed false;

    BvNot "bvnot" Fixed false;
    BvNeg "bvneg" Fixed false;
    BvAnd "bvand" LeftAssoc true;
    BvOr "bvor" LeftAssoc true;
    BvXor "bvxor" LeftAssoc true;
    BvNand "bvnand" Fixed true;
    BvNor "bvnor" Fixed true;
    BvXnor "bvxnor" Fixed true;
    BvAdd "bvadd" LeftAssoc true;
    BvSub "bvsub" LeftAssoc false;
    BvMul "bvmul" LeftAssoc true;
    BvUdiv "bvudiv" Fixed false;
    BvUrem "bvurem" Fixed false;
    BvSdiv "bvsdiv" Fixed false;
    BvSrem "bvsrem" Fixed false;
    BvSmod "bvsmod" Fixed false;
    BvShl "bvshl" Fixed false;
    BvLshr "bvlshr" Fixed false;
    BvAshr "bvashr" Fixed false;
    BvComp "bvcomp" Fixed true;
    BvUlt "bvult" Fixed false;
    BvUle "bvule" Fixed false;
    BvUgt "bvugt" Fixed false;
    BvUge "bvuge" Fixed false;
    BvSlt "bvslt" Fixed false;
    BvSle "bvsle" Fixed false;
    BvSgt "bvsgt" Fixed false;
    BvSge "bvsge" Fixed false;
    Concat "concat" LeftAssoc false;
}

impl Op {
    /// The operator written `(_ name indices...)`.
    pub fn from_indexed_name(name: &str, indices: &[u32]) -> Option<Op> {
        let built_in = match *indices {
            [high, low] => Some(Op::Extract(high, low)).filter(|op| op.name() == name),
            [index] => {
                [Op::ZeroExtend, Op::SignExtend, Op::Repeat, Op::RotateLeft, Op::RotateRight]
                    .into_iter()
                    .map(|build| build(index))
                    .find(|op| op.name() == name)
            }
            _ => None,
        };
        built_in.or_else(|| Op::find_theory_operator(name, indices).filter(|_| !indices.is_empty()))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Op::Extract(high, low) => write!(f, "(_ extract {high} {low})"),
            Op::ZeroExtend(index)
            | Op::SignExtend(index)
            | Op::Repeat(index)
            | Op::RotateLeft(index)
            | Op::RotateRight(index) => write!(f, "(_ {} {index})", self.name()),
            _ => self.write_theory_identifier(f),
        }
    }
}
