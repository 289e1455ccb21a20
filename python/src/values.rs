//! Converts between Python objects and values.

use narcissus_sygus::{
    ArrayValue, Bits, Collection, Int, Rational, Sort, Text, Value, ensure_stack,
};
use num_bigint::BigInt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFrozenSet, PyInt, PyList, PyString, PyTuple};

/// The last code point of SMT-LIB's alphabet.
const MAX_CODE_POINT: u32 = 0x2FFFF;
/// An encoding and an error handler that keep every code point, surrogates included.
const CODEC: (&str, &str) = ("utf-32-le", "surrogatepass");

/// Converts `object` to a value of `sort`.
pub fn convert_from_python(object: &Bound<'_, PyAny>, sort: Sort) -> PyResult<Value> {
    let make_type_error =
        || PyTypeError::new_err(format!("{object:?} is not a value of the sort {sort}"));
    let convert_items = |element_sort: Sort| -> PyResult<Vec<Value>> {
        object.try_iter()?.map(|item| convert_from_python(&item?, element_sort)).collect()
    };
    Ok(match sort {
        Sort::Bool => Value::Bool(object.extract()?),
        Sort::Int => Value::Int(extract_integer(object)?),
        Sort::BitVec(width) => {
            let (number, modulus) = (extract_integer(object)?.to_big(), BigInt::from(1) << width);
            if number >= modulus || number < -(&modulus >> 1_u8) {
                return Err(PyValueError::new_err(format!(
                    "{number} does not fit in {width} bits"
                )));
            }
            Bits::from_big(((number + &modulus) % modulus).into_parts().1, width).into()
        }
        Sort::String => {
            let bytes = object.cast::<PyString>()?.call_method1("encode", CODEC)?;
            let (units, _) = bytes.cast::<PyBytes>()?.as_bytes().as_chunks();
            let code_points: Vec<u32> = units.iter().copied().map(u32::from_le_bytes).collect();
            if code_points.iter().any(|&code_point| code_point > MAX_CODE_POINT) {
                return Err(make_type_error());
            }
            Value::Text(Text::from(&code_points[..]))
        }
        Sort::Real => {
            let ratio = object.call_method0("as_integer_ratio").map_err(|_| make_type_error())?;
            let (numerator, denominator) =
                (extract_integer(&ratio.get_item(0)?)?, extract_integer(&ratio.get_item(1)?)?);
            Rational::new(numerator, denominator).ok_or_else(make_type_error)?.into()
        }
        Sort::Seq(&element_sort) => {
            Value::Seq(Collection { element_sort, elements: convert_items(element_sort)? }.into())
        }
        Sort::Set(&element_sort) => Value::build_set(element_sort, convert_items(element_sort)?),
        Sort::Array(&[index_sort, element_sort]) => {
            let default = convert_from_python(
                &object.call_method0("default_factory").map_err(|_| make_type_error())?,
                element_sort,
            )?;
            let entries = object.call_method0("items")?.try_iter()?.map(|entry| {
                let (index, element): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry?.extract()?;
                Ok((
                    convert_from_python(&index, index_sort)?,
                    convert_from_python(&element, element_sort)?,
                ))
            });
            ArrayValue::build(sort, default, entries.collect::<PyResult<_>>()?)
        }
        Sort::Datatype(datatype) => {
            let items: Vec<_> = object.cast::<PyTuple>()?.iter().collect();
            let (name, fields) = items.split_first().ok_or_else(make_type_error)?;
            let name: String = name.extract()?;
            let constructor = datatype
                .constructors()
                .iter()
                .find(|constructor| {
                    constructor.name == name && constructor.field_sorts().count() == fields.len()
                })
                .ok_or_else(make_type_error)?;
            let fields = std::iter::zip(fields, constructor.field_sorts())
                .map(|(field, field_sort)| ensure_stack(|| convert_from_python(field, field_sort)));
            constructor.construct(fields.collect::<PyResult<_>>()?).ok_or_else(make_type_error)?
        }
        _ => return Err(make_unsupported_error(sort)),
    })
}

/// Converts `value` to a Python object.
pub fn convert_to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    let convert_items = |values: &[Value]| -> PyResult<Vec<Bound<'py, PyAny>>> {
        values.iter().map(|item| ensure_stack(|| convert_to_python(py, item))).collect()
    };
    match value {
        Value::Bool(boolean) => Ok(boolean.into_pyobject(py)?.to_owned().into_any()),
        Value::Int(number) => create_integer(py, number),
        Value::Bits(bits) => create_integer(py, &BigInt::from(bits.to_big()).into()),
        Value::Text(text) => {
            let bytes: Vec<u8> =
                text.iter().flat_map(|code_point| code_point.to_le_bytes()).collect();
            PyBytes::new(py, &bytes).call_method1("decode", CODEC)
        }
        Value::Real(ratio) => py.import("fractions")?.call_method1(
            "Fraction",
            (create_integer(py, &ratio.numerator())?, create_integer(py, &ratio.denominator())?),
        ),
        Value::Seq(sequence) => Ok(PyList::new(py, convert_items(&sequence.elements)?)?.into_any()),
        Value::Set(set) => Ok(PyFrozenSet::new(py, convert_items(&set.elements)?)?.into_any()),
        Value::Array(array) => {
            let repeat = py
                .import("itertools")?
                .call_method1("repeat", (convert_to_python(py, array.default_element())?,))?;
            let mapping = py
                .import("collections")?
                .call_method1("defaultdict", (repeat.getattr("__next__")?,))?;
            for (index, element) in array.entries() {
                mapping.set_item(convert_to_python(py, index)?, convert_to_python(py, element)?)?;
            }
            Ok(mapping)
        }
        _ if let Some((constructor, fields)) = value.as_record() => {
            let name = PyString::new(py, constructor.name).into_any();
            Ok(PyTuple::new(py, [vec![name], convert_items(fields)?].concat())?.into_any())
        }
        _ => Err(make_unsupported_error(value.sort())),
    }
}

fn make_unsupported_error(sort: Sort) -> PyErr {
    PyTypeError::new_err(format!("the sort {sort} has no Python representation; use `to_z3`"))
}

/// Large integers pass as hexadecimal text, whose length Python does not limit.
fn extract_integer(object: &Bound<'_, PyAny>) -> PyResult<Int> {
    if let Ok(number) = object.extract::<i64>() {
        return Ok(number.into());
    }
    let index = object.py().import("operator")?.call_method1("index", (object,))?;
    let digits: String = index.call_method1("__format__", ("x",))?.extract()?;
    Ok(BigInt::parse_bytes(digits.as_bytes(), 16)
        .expect("Python formats hexadecimal digits")
        .into())
}

fn create_integer<'py>(py: Python<'py>, number: &Int) -> PyResult<Bound<'py, PyAny>> {
    match number.to_i64() {
        Some(number) => Ok(number.into_pyobject(py)?.into_any()),
        None => py.get_type::<PyInt>().call1((number.to_big().to_str_radix(16), 16)),
    }
}
