//! Finite sets, with cvc5's operator names. z3 is given a set as its characteristic array.

use std::fmt;

use super::registry::{OperatorInstance, Theory, declare_operators};
use super::{Collection, NaryAttribute, Op, Sampler, Sort, Value, Z3Encoding};

impl Value {
    /// The set of `elements`, which have the sort `element_sort`.
    pub fn build_set(element_sort: Sort, mut elements: Vec<Value>) -> Value {
        elements.sort_by(Value::compare);
        elements.dedup();
        Value::Set(Collection::build(element_sort, elements))
    }
}

declare_operators! {
    /// An operator on sets.
    SetOp {
        Singleton "set.singleton",
        Insert "set.insert",
        Union "set.union",
        Inter "set.inter",
        Minus "set.minus",
        Member "set.member",
        Subset "set.subset",
        Card "set.card",
        Choose "set.choose",
        IsEmpty "set.is_empty",
        IsSingleton "set.is_singleton",
    } {
        /// `(as set.empty (Set element))`
        Empty(&'static Sort) "set.empty",
    }
}

impl Theory for SetOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        SetOp::find_plain(name, indices)
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SetOp::Empty(element) => write!(f, "(as set.empty {})", Sort::Set(element)),
            _ => f.write_str(self.name()),
        }
    }

    fn nary_attribute(self) -> NaryAttribute {
        match self {
            SetOp::Insert => NaryAttribute::RightAssoc,
            SetOp::Union | SetOp::Inter => NaryAttribute::LeftAssoc,
            _ => NaryAttribute::Fixed,
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        use SetOp::*;
        match (self, operands) {
            (Empty(element), []) => Some(Sort::Set(element)),
            (Singleton, [element]) => element.has_canonical_values().then(|| Sort::set(*element)),
            (Insert, [given, set @ Sort::Set(element)]) if given == *element => Some(*set),
            (Member, [given, Sort::Set(element)]) if given == *element => Some(Sort::Bool),
            (Union | Inter | Minus, [set @ Sort::Set(_), other]) if set == other => Some(*set),
            (Subset, [set @ Sort::Set(_), other]) if set == other => Some(Sort::Bool),
            (Card, [Sort::Set(_)]) => Some(Sort::Int),
            (Choose, [Sort::Set(element)]) => Some(**element),
            (IsEmpty | IsSingleton, [Sort::Set(_)]) => Some(Sort::Bool),
            _ => None,
        }
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        use SetOp::*;
        use Value::Set;
        let contains = |set: &Collection, element: &Value| {
            set.elements.binary_search_by(|member| member.compare(element)).is_ok()
        };
        let extend = |set: &Collection, added: &[Value]| {
            Value::build_set(set.element_sort, [&set.elements, added].concat())
        };
        Some(match (self, operands) {
            (Empty(element), []) => Value::build_set(*element, Vec::new()),
            (Singleton, [element]) => Value::build_set(element.sort(), operands.to_vec()),
            (Insert, [_, Set(set)]) => extend(set, &operands[..1]),
            (Union, [Set(a), Set(b)]) => extend(a, &b.elements),
            (Inter | Minus, [Set(a), Set(b)]) => {
                let kept =
                    a.elements.iter().filter(|element| contains(b, element) == (self == Inter));
                Set(Collection::build(a.element_sort, kept.cloned().collect()))
            }
            (Member, [element, Set(set)]) => contains(set, element).into(),
            (Subset, [Set(a), Set(b)]) => {
                a.elements.iter().all(|element| contains(b, element)).into()
            }
            (Card, [Set(set)]) => (set.elements.len() as i64).into(),
            (Choose, [Set(set)]) if set.elements.len() == 1 => set.elements[0].clone(),
            (IsEmpty, [Set(set)]) => set.elements.is_empty().into(),
            (IsSingleton, [Set(set)]) => (set.elements.len() == 1).into(),
            _ => return None,
        })
    }

    fn is_value_constructor(self) -> bool {
        matches!(self, SetOp::Empty(_) | SetOp::Singleton | SetOp::Union)
    }

    /// z3 has no cardinality and no choice, so they are uninterpreted functions. That proves less,
    /// but nothing false.
    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        use SetOp::*;
        let element = match (self, operands) {
            (Empty(element), _) | (Singleton, [element]) | (_, &[.., Sort::Set(element)]) => {
                *element
            }
            _ => return None,
        };
        let (set, element) = (Sort::set(element).format_for_z3(), element.format_for_z3());
        let empty = format!("((as const {set}) false)");
        let template = match self {
            Empty(_) => empty.clone(),
            Singleton => format!("(store {empty} a true)"),
            Insert => "(store b a true)".into(),
            Union => "(union a b)".into(),
            Inter => "(intersection a b)".into(),
            Minus => "(setminus a b)".into(),
            Member => "(select b a)".into(),
            Subset => format!("(= (setminus a b) {empty})"),
            IsEmpty => format!("(= a {empty})"),
            IsSingleton => format!("(exists ((b {element})) (= a (store {empty} b true)))"),
            Choose => format!("(|choose {set}| a)"),
            Card => format!("(ite (= a {empty}) 0 (+ 1 (abs (|card {set}| a))))"),
        };
        let definition = matches!(self, Choose | Card).then(|| {
            format!("(declare-fun |choose {set}| ({set}) {element})(declare-fun |card {set}| ({set}) Int)")
        });
        Some(Z3Encoding { template, definition })
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        use SetOp::*;
        let Sort::Set(&element) = sort else { return Vec::new() };
        let binary = [Union, Inter, Minus, Subset].map(|op| (op, vec![sort; 2]));
        let others =
            [(Singleton, vec![element]), (Member, vec![element, sort]), (Card, vec![sort])];
        others.into_iter().chain(binary).map(|(op, operands)| (Op::Set(op), operands)).collect()
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        let Sort::Set(&element) = sort else { return None };
        Some(Value::build_set(element, sampler.sample_elements(element)?))
    }
}
