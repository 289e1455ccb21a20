//! Candidate expressions with their ranking cost and their cached values on the rows.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::rows::{
    RowSet, Rows, classify_char, compute_hash, hash_shape, is_inside_token, iterate_rows,
};
use crate::domain::table::language::cell::{Cell, MOMENT, NUMBER};
use crate::domain::table::language::pattern::is_alphanumeric;
use crate::domain::table::language::{Method, Program, SIGNATURE, compile_method};
use crate::problem::{Node, Term};
use crate::theory::{Op, Sort, Value};

/// A ranking cost: roughly the negative logarithm of a prior probability.
pub type Cost = f32;

/// The cost of reading a column.
const COLUMN_COST: Cost = 0.5;
/// The cost of a primitive that combines two expressions.
const COMBINATION_COST: Cost = 2.5;
/// The cost of an expression whose anomaly is 1 on every unlabeled row.
const ANOMALY_COST: Cost = 8.0;
/// The anomaly of a row on which an expression fails.
const FAILURE_ANOMALY: f32 = 2.0;
/// The additional cost of failing on any unlabeled row.
const ANY_FAILURE_COST: Cost = 1.5;

/// A method with its arguments, which can be applied to many expressions.
#[derive(Clone)]
pub struct Call {
    op: Op,
    arguments: SmallVec<Term, 2>,
    pub method: Rc<Method>,
    pub cost: Cost,
}

impl Call {
    /// # Panics
    /// If there is no primitive `name` that accepts `arguments`.
    pub fn new<const N: usize>(name: &str, arguments: [Value; N], cost: Cost) -> Call {
        let primitive = SIGNATURE.find_primitive(name, N + 1).expect("the primitive exists");
        let method = compile_method(primitive, &arguments).expect("the arguments are valid");
        let sorted = arguments.into_iter().zip(&primitive.operands[1..]);
        let arguments =
            sorted.map(|(value, &sort)| Term::leaf(Node::Literal(value), sort)).collect();
        Call { op: Op::Primitive(primitive), arguments, method: Rc::new(method), cost }
    }
}

enum Origin<'a> {
    /// A column, or any other term that is evaluated directly.
    Root(Program),
    Call(Rc<Expression<'a>>, Rc<Method>),
}

/// What lies beyond one end of a substring.
#[derive(Clone, Copy, Default, PartialEq)]
enum Boundary {
    /// Whitespace, or a token of another class.
    #[default]
    Plain,
    /// The end of the cell.
    CellEnd,
    /// A separator that has a symbol, with the hash of its symbols.
    Symbols(u64),
    InsideToken,
}

impl Boundary {
    /// Classifies the boundary beyond which are the characters `outside`, nearest first.
    fn classify(outside: impl Iterator<Item = char>, is_inside_token: bool) -> Boundary {
        let mut outside = outside.peekable();
        let is_cell_end = outside.peek().is_none();
        let separator = outside.take_while(|&character| !is_alphanumeric(character));
        let symbols = separator.filter(|character| !character.is_whitespace());
        match symbols.fold(0, |hash, symbol| compute_hash((hash, symbol))) {
            _ if is_inside_token => Boundary::InsideToken,
            0 if is_cell_end => Boundary::CellEnd,
            0 => Boundary::Plain,
            hash => Boundary::Symbols(hash),
        }
    }
}

/// What an expression's output on one row looks like, and where in its cell it was found.
#[derive(Clone, Copy, Default)]
struct Features {
    value_hash: u64,
    shape_hash: u64,
    /// Bits for digits, capitals, other letters, whitespace and symbols.
    class_bits: u8,
    /// What is before and after the substring.
    context: [Boundary; 2],
}

impl Features {
    /// How unusual `self` is beside the features of an `example`; 0 if they are alike.
    fn measure_anomaly(&self, example: &Features) -> f32 {
        let ends = self.context.iter().zip(&example.context);
        let context_anomaly = ends.map(|pair| match pair {
            (actual, expected) if actual == expected => 0.0,
            (Boundary::InsideToken, _) => 0.8,
            (Boundary::Plain, Boundary::Symbols(_)) => 0.45,
            (Boundary::Symbols(_), Boundary::Symbols(_)) => 0.3,
            _ => 0.2,
        });
        let class_anomaly = match self.class_bits ^ example.class_bits {
            0 => 0.0,
            _ if self.class_bits & example.class_bits == 0 => 1.2,
            difference => 0.12 * difference.count_ones() as f32,
        };
        let shape_anomaly = if self.shape_hash == example.shape_hash { 0.0 } else { 0.1 };
        context_anomaly.sum::<f32>() + class_anomaly + shape_anomaly
    }
}

/// A term with its cost and values.
pub struct Expression<'a> {
    pub term: Term,
    pub cost: Cost,
    /// The value on each example.
    pub example_values: SmallVec<Option<Cell<'a>>, 2>,
    origin: Origin<'a>,
    rows: &'a Rows<'a>,
    unlabeled_values: OnceCell<Vec<Option<Cell<'a>>>>,
    features: OnceCell<Vec<Option<Features>>>,
}

impl<'a> Expression<'a> {
    pub fn from_column(rows: &'a Rows<'a>, column: usize) -> Rc<Expression<'a>> {
        Expression::from_term(rows, Term::leaf(Node::Param(column), Sort::String), COLUMN_COST)
    }

    pub fn from_term(rows: &'a Rows<'a>, term: Term, cost: Cost) -> Rc<Expression<'a>> {
        let program = Program::compile(&term);
        Expression::new(rows, term, cost, Origin::Root(program))
    }

    /// Applies the primitive `name` to two expressions.
    ///
    /// # Panics
    /// If there is no such primitive for their sorts.
    pub fn combine(
        rows: &'a Rows<'a>,
        name: &str,
        operands: [&Rc<Expression<'a>>; 2],
    ) -> Rc<Expression<'a>> {
        let op = Op::Primitive(SIGNATURE.find_primitive(name, 2).expect("the primitive exists"));
        let cost = COMBINATION_COST + operands[0].cost + operands[1].cost;
        Expression::from_term(
            rows,
            Term::op(op, operands.map(|operand| operand.term.clone())),
            cost,
        )
    }

    /// The expression that applies `call` to `self`.
    pub fn apply_call(self: &Rc<Self>, call: &Call) -> Rc<Expression<'a>> {
        let term = Term::op(call.op, [self.term.clone()].into_iter().chain(call.arguments.clone()));
        let origin = Origin::Call(self.clone(), call.method.clone());
        Expression::new(self.rows, term, self.cost + call.cost, origin)
    }

    fn new(rows: &'a Rows<'a>, term: Term, cost: Cost, origin: Origin<'a>) -> Rc<Expression<'a>> {
        let (example_values, unlabeled_values, features) = Default::default();
        let mut expression =
            Expression { term, cost, example_values, origin, rows, unlabeled_values, features };
        expression.example_values =
            (0..rows.example_count()).map(|row| expression.compute_value(row)).collect();
        Rc::new(expression)
    }

    fn compute_value(&self, row: usize) -> Option<Cell<'a>> {
        let inputs = self.rows.inputs[row];
        match &self.origin {
            Origin::Root(program) => program.evaluate(&|column| &inputs[column][..]),
            Origin::Call(receiver, method) => method(receiver.get_value(row)?),
        }
    }

    /// The value on `row`; `None` if the expression fails there.
    pub fn get_value(&self, row: usize) -> Option<&Cell<'a>> {
        let Some(index) = row.checked_sub(self.example_values.len()) else {
            return self.example_values[row].as_ref();
        };
        let unlabeled_rows = self.example_values.len()..self.rows.inputs.len();
        let compute_values = || unlabeled_rows.map(|row| self.compute_value(row)).collect();
        self.unlabeled_values.get_or_init(compute_values)[index].as_ref()
    }

    pub fn get_text(&self, row: usize) -> Option<&str> {
        self.get_value(row)?.as_text()
    }

    /// Hashes the values on every row.
    pub fn hash_values(&self) -> u64 {
        (0..self.rows.inputs.len()).fold(0, |hash, row| compute_hash((hash, self.get_value(row))))
    }

    pub fn get_receiver(&self) -> Option<&Expression<'a>> {
        if let Origin::Call(receiver, _) = &self.origin { Some(receiver) } else { None }
    }

    /// `self`, its receiver, and so on.
    pub fn iterate_chain(&self) -> impl Iterator<Item = &Expression<'a>> + Clone {
        std::iter::successors(Some(self), |expression| expression.get_receiver())
    }

    /// The number or date that the expression formats, if it does.
    pub fn get_formatted_value(&self) -> Option<&Expression<'a>> {
        self.get_receiver().filter(|receiver| receiver.term.sort() != Sort::String)
    }

    /// The cost of the expression's behaviour on the `unlabeled` rows, given that on the
    /// `examples`, and a hash of that behaviour.
    pub fn assess_behavior(&self, examples: RowSet, unlabeled: RowSet) -> (Cost, u64) {
        if unlabeled == 0 {
            return (0.0, 0);
        }
        let all_rows = 0..self.rows.inputs.len();
        let features =
            self.features.get_or_init(|| all_rows.map(|row| self.compute_features(row)).collect());
        let (mut total_anomaly, mut failure_cost, mut hash) = (0.0, 0.0, 0);
        for actual in iterate_rows(unlabeled).map(|row| features[row]) {
            hash = compute_hash((hash, actual.map(|features| features.value_hash)));
            let expected = iterate_rows(examples).filter_map(|row| features[row].as_ref());
            let anomalies = expected.filter_map(|expected| Some(actual?.measure_anomaly(expected)));
            total_anomaly += anomalies.fold(FAILURE_ANOMALY, f32::min);
            failure_cost = if actual.is_none() { ANY_FAILURE_COST } else { failure_cost };
        }
        let sample_size = self.rows.inputs.len() - self.rows.example_count();
        (ANOMALY_COST * total_anomaly / sample_size as f32 + failure_cost, hash)
    }

    fn compute_features(&self, row: usize) -> Option<Features> {
        let text = self.get_text(row)?;
        let mut features = Features { value_hash: compute_hash(text), ..Features::default() };
        // A value that parses is well formed, whatever its text looks like.
        let has_sort = |sort| self.iterate_chain().any(|ancestor| ancestor.term.sort() == sort);
        if has_sort(MOMENT) {
            return Some(features);
        }
        if !has_sort(NUMBER) {
            let get_class_bit = |character: char| match classify_char(character) {
                '0' => 1,
                'a' if character.is_uppercase() => 2,
                'a' => 4,
                ' ' => 8,
                _ => 16,
            };
            features.shape_hash = hash_shape(text);
            features.class_bits =
                text.chars().fold(0, |bits, character| bits | get_class_bit(character));
        }
        let mut substrings =
            self.iterate_chain().filter_map(|ancestor| match ancestor.get_value(row)? {
                Cell::Text(Cow::Borrowed(substring)) => Some(*substring),
                _ => None,
            });
        let substring = substrings.next();
        if let Some((substring, cell)) = substring.zip(substrings.last().or(substring)) {
            let start = substring.as_ptr().addr() - cell.as_ptr().addr();
            let end = start + substring.len();
            features.context = [
                Boundary::classify(cell[..start].chars().rev(), is_inside_token(cell, start)),
                Boundary::classify(cell[end..].chars(), is_inside_token(cell, end)),
            ];
        }
        Some(features)
    }
}
