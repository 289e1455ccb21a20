//! Values of every sort.

use std::any::Any;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;

use super::domain_value::DomainValue;
use super::{
    ArrayValue, Bits, Datatype, Float, FloatOp, Int, Op, Rational, RealOp, RegexOp, RoundingMode,
    SeqOp, SetOp, Sort, Text, UninterpretedSort, short_hash,
};

/// A deeper value is undefined, so that recursion over values needs little stack.
const MAX_DEPTH: u32 = 512;
/// A value with more nodes is undefined; sharing lets a short program build exponentially many.
const MAX_NODE_COUNT: u32 = 1 << 16;

/// A constructor applied to values: a value of a datatype, or a regular expression.
#[derive(Debug, PartialEq, Eq)]
pub struct Compound {
    /// Cached, and compared first.
    hash: u32,
    node_count: u32,
    depth: u32,
    /// The constructor.
    pub op: Op,
    /// Its operands.
    pub operands: Vec<Value>,
}

impl Compound {
    /// Applies the constructor `op` to `operands`; `None` if the value is too large.
    pub(super) fn build(op: Op, operands: Vec<Value>) -> Option<Arc<Compound>> {
        let (node_count, depth) = measure_parts(&operands);
        let hash = short_hash(&(op, &operands));
        (node_count <= MAX_NODE_COUNT && depth <= MAX_DEPTH)
            .then(|| Arc::new(Compound { hash, node_count, depth, op, operands }))
    }
}

impl Hash for Compound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

/// The node count and depth of a value made of `parts`.
fn measure_parts<'a>(parts: impl IntoIterator<Item = &'a Value>) -> (u32, u32) {
    parts.into_iter().fold((1, 1), |(node_count, depth), part| {
        let (part_node_count, part_depth) = match part {
            Value::Record(compound) | Value::Regex(compound) => {
                (compound.node_count, compound.depth)
            }
            _ => measure_parts(part.list_parts()),
        };
        (node_count.saturating_add(part_node_count), depth.max(part_depth + 1))
    })
}

/// The contents of a set or a sequence.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Collection {
    /// The sort of the elements.
    pub element_sort: Sort,
    /// The elements; in a set, ascending and distinct.
    pub elements: Vec<Value>,
}

impl Collection {
    pub(super) fn build(element_sort: Sort, elements: Vec<Value>) -> Arc<Collection> {
        Arc::new(Collection { element_sort, elements })
    }

    /// The collection as the application of `empty`, of `unit`, or of `join` to its two halves.
    fn decompose(
        &self,
        wrap: fn(Arc<Collection>) -> Value,
        [empty, unit, join]: [Op; 3],
    ) -> (Op, Vec<Value>) {
        let (left, right) = self.elements.split_at(self.elements.len() / 2);
        match self.elements.len() {
            0 => (empty, Vec::new()),
            1 => (unit, self.elements.clone()),
            _ => (
                join,
                [left, right]
                    .map(|half| wrap(Collection::build(self.element_sort, half.to_vec())))
                    .into(),
            ),
        }
    }
}

/// A `lambda` with the values that it captures. Only the interpreter can apply it.
#[derive(Clone, Debug)]
pub struct Lambda {
    /// The function sort.
    pub sort: &'static Sort,
    /// The interpreter's representation.
    pub closure: Arc<dyn Any + Send + Sync>,
}

impl PartialEq for Lambda {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.closure, &other.closure)
    }
}

impl Eq for Lambda {}

impl Hash for Lambda {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.closure).cast::<()>().hash(state);
    }
}

/// A value of any sort. Cloning is cheap, and `Display` gives the SMT-LIB literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A Boolean.
    Bool(bool),
    /// An integer.
    Int(Int),
    /// A string.
    Text(Text),
    /// A bit-vector.
    Bits(Bits),
    /// A list, grid or other domain value.
    Datum(DomainValue),
    /// A real number.
    Real(Rational),
    /// An array, or a function given by a table.
    Array(Arc<ArrayValue>),
    /// A finite set.
    Set(Arc<Collection>),
    /// A sequence.
    Seq(Arc<Collection>),
    /// A value of a datatype.
    Record(Arc<Compound>),
    /// The element of an uninterpreted sort with this index.
    Abstract(&'static UninterpretedSort, u32),
    /// A regular expression.
    Regex(Arc<Compound>),
    /// A floating-point number.
    Float(Float),
    /// A rounding mode.
    RoundingMode(RoundingMode),
    /// A function given by a term.
    Lambda(Arc<Lambda>),
}

impl Value {
    /// The SMT-LIB sort of the value; a `DomainValue` takes its sort from the term that contains
    /// it.
    pub fn sort(&self) -> Sort {
        match self {
            Value::Bool(_) => Sort::Bool,
            Value::Int(_) => Sort::Int,
            Value::Text(_) => Sort::String,
            Value::Bits(bits) => Sort::BitVec(bits.width()),
            Value::Datum(_) => Sort::Domain("Datum"),
            Value::Real(_) => Sort::Real,
            Value::Array(array) => array.sort(),
            Value::Set(set) => Sort::set(set.element_sort),
            Value::Seq(seq) => Sort::seq(seq.element_sort),
            Value::Record(_) => {
                Sort::Datatype(self.as_record().expect("a record has a constructor").0.datatype)
            }
            Value::Abstract(sort, _) => Sort::Uninterpreted(sort),
            Value::Regex(_) => Sort::RegLan,
            Value::Float(float) => Sort::Float(float.format()),
            Value::RoundingMode(_) => Sort::RoundingMode,
            Value::Lambda(lambda) => *lambda.sort,
        }
    }

    /// The simplest value of `sort`: false, zero, empty. `None` for a domain sort.
    pub fn default_of(sort: Sort) -> Option<Value> {
        Value::build_default(sort, &Datatype::get_default_value)
    }

    pub(super) fn build_default(
        sort: Sort,
        get_record: &dyn Fn(&'static Datatype) -> Option<Value>,
    ) -> Option<Value> {
        Some(match sort {
            Sort::Bool => false.into(),
            Sort::Int => 0.into(),
            Sort::String => "".into(),
            Sort::BitVec(width) => Bits::new(0, width).into(),
            Sort::Domain(_) => return None,
            Sort::Real => Value::Real(0.into()),
            Sort::Array(_) | Sort::Function(_) => ArrayValue::build(
                sort,
                Value::build_default(sort.as_map()?.1, get_record)?,
                Vec::new(),
            ),
            Sort::Set(&element) => Value::Set(Collection::build(element, Vec::new())),
            Sort::Seq(&element) => Value::Seq(Collection::build(element, Vec::new())),
            Sort::Datatype(datatype) => get_record(datatype)?,
            Sort::Uninterpreted(sort) => Value::Abstract(sort, 0),
            Sort::RegLan => Op::Regex(RegexOp::Nothing).apply(&[])?,
            Sort::Float(format) => Value::Float(Float::from_bits(format, 0)),
            Sort::RoundingMode => Value::RoundingMode(RoundingMode::NearestEven),
        })
    }

    /// Every value of `sort`, if there are at most `max_count`.
    pub fn enumerate(sort: Sort, max_count: usize) -> Option<Vec<Value>> {
        Value::enumerate_within(sort, max_count, &mut Vec::new())
    }

    /// `enclosing` holds the datatypes being enumerated; one that recurs is infinite.
    fn enumerate_within(
        sort: Sort,
        max_count: usize,
        enclosing: &mut Vec<Sort>,
    ) -> Option<Vec<Value>> {
        if max_count == 0 || enclosing.contains(&sort) {
            return None;
        }
        let count_tuples = |base: usize, length: usize| {
            base.checked_pow(length.try_into().ok()?).filter(|&count| count <= max_count)
        };
        let values: Vec<Value> = match sort {
            Sort::Bool => vec![false.into(), true.into()],
            Sort::RoundingMode => RoundingMode::ALL.map(|mode| Value::RoundingMode(mode.0)).into(),
            Sort::BitVec(width) => (0..count_tuples(2, width as usize)?)
                .map(|word| Bits::new(word as u64, width).into())
                .collect(),
            // Up to half of the encodings are NaN.
            Sort::Float(format) => (0..2 * count_tuples(2, format.width() as usize - 1)?)
                .map(|bits| Value::Float(Float::from_bits(format, bits as u128)))
                .unique()
                .collect(),
            Sort::Set(&element) => {
                let elements = Value::enumerate_within(element, max_count, enclosing)?;
                count_tuples(2, elements.len())?;
                elements
                    .into_iter()
                    .powerset()
                    .map(|subset| Value::build_set(element, subset))
                    .collect()
            }
            Sort::Array(_) | Sort::Function(_) => {
                let (index, element) = sort.as_map()?;
                let indices = Value::enumerate_within(index, max_count, enclosing)?;
                let elements = Value::enumerate_within(element, max_count, enclosing)?;
                count_tuples(elements.len(), indices.len())?;
                let tables =
                    indices.iter().map(|_| elements.iter().cloned()).multi_cartesian_product();
                let build = |table: Vec<Value>| {
                    ArrayValue::build(
                        sort,
                        elements[0].clone(),
                        indices.iter().cloned().zip(table).collect(),
                    )
                };
                tables.map(build).collect()
            }
            Sort::Datatype(_) => {
                enclosing.push(sort);
                let mut values = Vec::new();
                for constructor in sort.constructors() {
                    let domains = constructor
                        .field_sorts()
                        .map(|field| Value::enumerate_within(field, max_count, enclosing));
                    let tuples =
                        domains.collect::<Option<Vec<_>>>()?.into_iter().multi_cartesian_product();
                    for fields in tuples.take(max_count + 1) {
                        values.push(constructor.construct(fields)?);
                    }
                }
                enclosing.pop();
                values
            }
            _ => return None,
        };
        (values.len() <= max_count).then_some(values)
    }

    /// A total order on the values of a sort that has canonical values.
    pub fn compare(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            (Value::Bits(a), Value::Bits(b)) if a.width() <= 64 => a.to_u64().cmp(&b.to_u64()),
            (Value::Bits(a), Value::Bits(b)) => a.to_big().cmp(&b.to_big()),
            (Value::Real(a), Value::Real(b)) => a.cmp(b),
            (Value::Abstract(_, a), Value::Abstract(_, b)) => a.cmp(b),
            (Value::Float(a), Value::Float(b)) => a.cmp(b),
            (Value::RoundingMode(a), Value::RoundingMode(b)) => a.cmp(b),
            _ => {
                let get_constructor =
                    |value: &Value| value.as_record().map(|(constructor, _)| constructor.id);
                let (left, right) = (self.list_parts(), other.list_parts());
                (get_constructor(self), left.len())
                    .cmp(&(get_constructor(other), right.len()))
                    .then_with(|| {
                        let mut orderings = left.iter().zip(&right).map(|(a, b)| a.compare(b));
                        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
                    })
            }
        }
    }

    /// The direct parts of a compound value: its fields, elements or indices.
    pub fn list_parts(&self) -> Vec<&Value> {
        match self {
            Value::Array(array) => {
                let entries = array.entries().iter().flat_map(|(index, element)| [index, element]);
                entries.chain([array.default_element()]).collect()
            }
            Value::Set(collection) | Value::Seq(collection) => collection.elements.iter().collect(),
            Value::Record(compound) | Value::Regex(compound) => compound.operands.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The application that the value's text is; `None` if the text is one token or identifier.
    pub fn decompose(&self) -> Option<(Op, Vec<Value>)> {
        Some(match self {
            Value::Int(int) if int.is_negative() => (Op::Neg, vec![Value::Int(int.negate())]),
            Value::Real(real) if real.is_negative() => (Op::Neg, vec![real.negate().into()]),
            Value::Real(real) if real.count_decimal_digits().is_none() => {
                let parts = [real.numerator(), real.denominator()];
                (Op::Real(RealOp::Div), parts.map(|part| Value::Real(part.into())).into())
            }
            Value::Array(array) => array.decompose(),
            Value::Set(set) => {
                let empty = SetOp::Empty(set.element_sort.intern());
                set.decompose(Value::Set, [empty, SetOp::Singleton, SetOp::Union].map(Op::Set))
            }
            Value::Seq(seq) => {
                let empty = SeqOp::Empty(seq.element_sort.intern());
                seq.decompose(Value::Seq, [empty, SeqOp::Unit, SeqOp::Concat].map(Op::Seq))
            }
            Value::Record(compound) | Value::Regex(compound) => {
                (compound.op, compound.operands.clone())
            }
            Value::Float(float) => (Op::Float(FloatOp::FromFields), float.split_fields()?),
            _ => return None,
        })
    }

    /// Whether a solution may contain the value: it has no element of an uninterpreted sort.
    pub fn is_printable(&self) -> bool {
        !matches!(self, Value::Abstract(..) | Value::Lambda(_))
            && self.list_parts().into_iter().all(Value::is_printable)
    }

    /// The real number, if this is one.
    pub fn as_real(&self) -> Option<&Rational> {
        if let Value::Real(real) = self { Some(real) } else { None }
    }

    /// The array, if this is one or a function given by a table.
    pub fn as_array(&self) -> Option<&ArrayValue> {
        if let Value::Array(array) = self { Some(array) } else { None }
    }

    /// The Boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(boolean) = self { Some(*boolean) } else { None }
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<&Int> {
        if let Value::Int(int) = self { Some(int) } else { None }
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&Text> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    /// The bit-vector, if this is one.
    pub fn as_bits(&self) -> Option<&Bits> {
        if let Value::Bits(bits) = self { Some(bits) } else { None }
    }

    /// The approximate heap size of the value, in bytes.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Value::Bool(_) => 0,
            Value::Int(int) => int.bit_count() as usize / 8,
            Value::Text(text) => size_of_val(&text[..]),
            Value::Bits(bits) => bits.width() as usize / 8,
            Value::Datum(domain_value) => domain_value.heap_bytes(),
            Value::Real(real) => real.bit_count() as usize / 8,
            Value::Record(compound) | Value::Regex(compound) => {
                size_of::<Compound>() + size_of_val(&compound.operands[..])
            }
            Value::Array(array) => size_of::<ArrayValue>() + size_of_val(array.entries()),
            Value::Set(collection) | Value::Seq(collection) => {
                size_of::<Collection>() + size_of_val(&collection.elements[..])
            }
            Value::Abstract(..) | Value::Float(_) | Value::RoundingMode(_) | Value::Lambda(_) => 0,
        }
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Value::Bool(boolean)
    }
}

impl From<i64> for Value {
    fn from(int: i64) -> Self {
        Value::Int(int.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::Text(text.into())
    }
}

impl From<Bits> for Value {
    fn from(bits: Bits) -> Self {
        Value::Bits(bits)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(boolean) => boolean.fmt(f),
            Value::Int(int) if int.is_negative() => write!(f, "(- {})", int.negate()),
            Value::Int(int) => int.fmt(f),
            Value::Text(text) => text.fmt(f),
            Value::Bits(bits) => bits.fmt(f),
            Value::Datum(domain_value) => domain_value.fmt(f),
            Value::Real(real) => real.fmt(f),
            Value::Array(array) => array.fmt(f),
            Value::Abstract(sort, index) => write!(f, "(as @{index} {})", sort.name),
            Value::Float(float) => float.fmt(f),
            Value::RoundingMode(mode) => f.write_str(RoundingMode::ALL[*mode as usize].1),
            Value::Lambda(lambda) => write!(f, "(as @lambda {})", lambda.sort),
            Value::Set(_) | Value::Seq(_) | Value::Record(_) | Value::Regex(_) => {
                match self.decompose().ok_or(fmt::Error)? {
                    (op, operands) if operands.is_empty() => op.fmt(f),
                    (op, operands) => write!(f, "({op} {})", operands.iter().format(" ")),
                }
            }
        }
    }
}
