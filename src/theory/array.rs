//! Arrays, and functions as curried arrays. A value differs from its default element at finitely
//! many indices.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use rand::RngExt;

use super::registry::{OperatorInstance, Theory, declare_operators};
use super::{Op, Sampler, Sort, Value, Z3Encoding};

/// A value of an array or function sort. Equal arrays have equal representations.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ArrayValue {
    sort: Sort,
    /// Over a finite index sort, the least of the most frequent elements.
    default: Value,
    /// Ascending by index; no element equals `default`.
    entries: Vec<(Value, Value)>,
}

impl ArrayValue {
    /// The array of `sort` that has `entries` and is `default` elsewhere. Of two entries with one
    /// index, the later takes precedence.
    pub fn build(sort: Sort, default: Value, mut entries: Vec<(Value, Value)>) -> Value {
        entries.reverse();
        entries.sort_by(|left, right| left.0.compare(&right.0));
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        entries.retain(|(_, element)| *element != default);
        let mut array = ArrayValue { sort, default, entries };
        let index_sort = sort.as_map().map(|(index, _)| index);
        // Only entries that cover half of the indices can outnumber the default.
        if let Some(indices) =
            index_sort.and_then(|index| Value::enumerate(index, 2 * array.entries.len()))
        {
            let elements = indices.iter().map(|index| array.select(index).clone()).collect_vec();
            let runs = elements.iter().sorted_by(|a, b| a.compare(b)).dedup_with_count();
            if let Some((_, mode)) = runs.min_by_key(|&(count, _)| std::cmp::Reverse(count)) {
                array.default = mode.clone();
            }
            array.entries = indices.into_iter().zip(elements).collect();
            array.entries.retain(|(_, element)| *element != array.default);
            array.entries.sort_by(|left, right| left.0.compare(&right.0));
        }
        Value::Array(Arc::new(array))
    }

    /// The array or function sort.
    pub fn sort(&self) -> Sort {
        self.sort
    }

    /// The element at every index that has no entry.
    pub fn default_element(&self) -> &Value {
        &self.default
    }

    /// The indices at which the array differs from its default, ascending, with their elements.
    pub fn entries(&self) -> &[(Value, Value)] {
        &self.entries
    }

    /// `select`
    pub fn select(&self, index: &Value) -> &Value {
        self.entries
            .binary_search_by(|(key, _)| key.compare(index))
            .map_or(&self.default, |position| &self.entries[position].1)
    }

    /// `store`
    pub fn store(&self, index: &Value, element: &Value) -> Value {
        let entries = self.entries.iter().cloned().chain([(index.clone(), element.clone())]);
        ArrayValue::build(self.sort, self.default.clone(), entries.collect())
    }

    /// The array as `store` applied to a smaller one, or as a constant array.
    pub(super) fn decompose(&self) -> (Op, Vec<Value>) {
        let (sort, default) = (self.sort, self.default.clone());
        let Some(((index, element), rest)) = self.entries.split_last() else {
            return (Op::Array(ArrayOp::Const(sort.intern())), vec![default]);
        };
        let inner = Value::Array(Arc::new(ArrayValue { sort, default, entries: rest.to_vec() }));
        (Op::Array(ArrayOp::Store), vec![inner, index.clone(), element.clone()])
    }

    /// Writes the body of a `lambda` whose next parameter is number `position`.
    fn write_cases(&self, position: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let write_element = |element: &Value, f: &mut fmt::Formatter<'_>| match element {
            Value::Array(inner) if matches!(inner.sort, Sort::Function(_)) => {
                inner.write_cases(position + 1, f)
            }
            _ => write!(f, "{element}"),
        };
        for (index, element) in &self.entries {
            write!(f, "(ite (= _arg{position} {index}) ")?;
            write_element(element, f)?;
            f.write_str(" ")?;
        }
        write_element(&self.default, f)?;
        f.write_str(&")".repeat(self.entries.len()))
    }
}

impl fmt::Display for ArrayValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Sort::Function([params @ .., _]) = self.sort {
            let params = params.iter().enumerate().map(|(i, sort)| format!("(_arg{i} {sort})"));
            write!(f, "(lambda ({}) ", params.format(" "))?;
            self.write_cases(0, f)?;
            return f.write_str(")");
        }
        let stores = "(store ".repeat(self.entries.len());
        write!(f, "{stores}((as const {}) {})", self.sort, self.default)?;
        self.entries.iter().try_for_each(|(index, element)| write!(f, " {index} {element})"))
    }
}

declare_operators! {
    /// An operator on arrays. `Apply` applies a term of a function sort to one or more arguments.
    ArrayOp { Select "select", Store "store", Apply "@", } {
        /// `(as const sort)`
        Const(&'static Sort) "const",
    }
}

impl Theory for ArrayOp {
    fn from_name(name: &str, indices: &[u32]) -> Option<Self> {
        ArrayOp::find_plain(name, indices)
    }

    fn name(self) -> &'static str {
        self.get_plain_name()
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ArrayOp::Const(sort) => write!(f, "(as const {sort})"),
            _ => f.write_str(self.name()),
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        match (self, operands) {
            (ArrayOp::Select, [Sort::Array([index, element]), key]) if index == key => {
                Some(*element)
            }
            (ArrayOp::Store, [array @ Sort::Array(sorts), rest @ ..]) if *rest == **sorts => {
                Some(*array)
            }
            (ArrayOp::Const(array @ Sort::Array([_, element])), [given]) if element == given => {
                Some(*array)
            }
            (ArrayOp::Apply, [Sort::Function([params @ .., result]), arguments @ ..])
                if !arguments.is_empty() =>
            {
                params.strip_prefix(arguments).map(|rest| Sort::function(rest, *result))
            }
            _ => None,
        }
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        match (self, operands) {
            (ArrayOp::Select | ArrayOp::Apply, [array, indices @ ..]) => indices
                .iter()
                .try_fold(array, |array, index| {
                    (!matches!(index, Value::Lambda(_))).then_some(array.as_array()?.select(index))
                })
                .cloned(),
            (ArrayOp::Store, [Value::Array(array), index, element]) => {
                Some(array.store(index, element))
            }
            (ArrayOp::Const(sort), [element]) => {
                Some(ArrayValue::build(*sort, element.clone(), Vec::new()))
            }
            _ => None,
        }
    }

    fn is_value_constructor(self) -> bool {
        matches!(self, ArrayOp::Store | ArrayOp::Const(_))
    }

    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        match self {
            ArrayOp::Const(sort) => Some(format!("((as const {}) a)", sort.format_for_z3()).into()),
            ArrayOp::Apply => {
                let select =
                    |array, index| format!("(select {array} {})", Z3Encoding::name_operand(index));
                Some((1..operands.len()).fold("a".to_owned(), select).into())
            }
            _ => None,
        }
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        match sort {
            Sort::Array(&[index, element]) => vec![
                (Op::Array(ArrayOp::Select), vec![sort, index]),
                (Op::Array(ArrayOp::Store), vec![sort, index, element]),
            ],
            Sort::Function([params @ .., _]) => {
                vec![(Op::Array(ArrayOp::Apply), [&[sort], params].concat())]
            }
            _ => Vec::new(),
        }
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        let (index, element) = sort.as_map()?;
        let mut indices = sampler.sample_elements(index)?;
        // Programs read the indices from 0 upwards.
        if index == Sort::Int && sampler.rng.random_bool(0.75) {
            indices.extend((0..2 * sampler.sample_length() as i64).map(Value::from));
        }
        let default = sampler.sample_part(element)?;
        let entries = indices.into_iter().map(|key| Some((key, sampler.sample_part(element)?)));
        Some(ArrayValue::build(sort, default, entries.collect::<Option<_>>()?))
    }
}
