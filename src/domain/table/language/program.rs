//! Terms compiled for evaluation on many rows, without re-parsing their patterns and formats.

use std::borrow::Cow;

use super::cell::Cell;
use super::primitives::{Method, compile_method};
use crate::problem::{Node, Term, ensure_stack};
use crate::theory::{Op, Value};

/// A compiled term.
pub enum Program {
    Column(usize),
    Constant(Cell<'static>),
    Call(Box<Program>, Method),
    Concatenation(Vec<Program>),
    /// The condition, and the programs for true and for false.
    Conditional(Box<[Program; 3]>),
    /// Any other operator, applied to [`Value`]s.
    Generic(Term, Vec<Program>),
    /// A literal that is not a cell, such as an index.
    Literal(Value),
}

impl Program {
    /// Compiles `term`, whose parameter `i` is the cell in column `i`.
    pub fn compile(term: &Term) -> Program {
        let compile = |operand| ensure_stack(|| Program::compile(operand));
        let compile_operands = || term.operands().iter().map(compile).collect();
        match (term.node(), term.as_op(), term.operands()) {
            (Node::Param(index), ..) => Program::Column(*index),
            (Node::Literal(value), ..) => Cell::from_value(value, term.sort())
                .map_or_else(|| Program::Literal(value.clone()), Program::Constant),
            (_, Some(Op::StrConcat), _) => Program::Concatenation(compile_operands()),
            (_, Some(Op::Ite), [condition, then, otherwise]) => {
                Program::Conditional(Box::new([condition, then, otherwise].map(compile)))
            }
            (_, Some(Op::Primitive(primitive)), [receiver, arguments @ ..])
                if let Some(arguments) = arguments
                    .iter()
                    .map(|argument| argument.as_literal().cloned())
                    .collect::<Option<Vec<_>>>()
                    && let Some(method) = compile_method(primitive, &arguments) =>
            {
                Program::Call(Box::new(compile(receiver)), method)
            }
            _ => Program::Generic(term.clone(), compile_operands()),
        }
    }

    /// Evaluates the program on the row whose cells `get_cell` returns; `None` if it fails.
    pub fn evaluate<'a>(&self, get_cell: &impl Fn(usize) -> &'a str) -> Option<Cell<'a>> {
        match self {
            Program::Column(column) => Some(Cell::Text(Cow::Borrowed(get_cell(*column)))),
            Program::Constant(cell) => Some(cell.clone()),
            Program::Call(receiver, method) => method(&receiver.evaluate(get_cell)?),
            Program::Concatenation(_) => {
                let mut text = String::new();
                self.append_text(get_cell, &mut text).map(|()| text.into())
            }
            Program::Conditional(parts) => {
                Program::select_branch(parts, get_cell)?.evaluate(get_cell)
            }
            Program::Generic(term, operands) => {
                let values = operands.iter().map(|operand| match operand {
                    Program::Literal(value) => Some(value.clone()),
                    _ => Some(operand.evaluate(get_cell)?.to_value()),
                });
                let result = term.as_op()?.apply(&values.collect::<Option<Vec<_>>>()?)?;
                Cell::from_value(&result, term.sort())
            }
            Program::Literal(_) => None,
        }
    }

    /// Appends the program's text to `output`; `None` if it fails.
    pub fn append_text<'a>(
        &self,
        get_cell: &impl Fn(usize) -> &'a str,
        output: &mut String,
    ) -> Option<()> {
        match self {
            Program::Constant(cell) => output.push_str(cell.as_text()?),
            Program::Concatenation(parts) => {
                parts.iter().try_for_each(|part| part.append_text(get_cell, output))?
            }
            Program::Conditional(parts) => {
                Program::select_branch(parts, get_cell)?.append_text(get_cell, output)?
            }
            _ => output.push_str(self.evaluate(get_cell)?.as_text()?),
        }
        Some(())
    }

    /// The program's text on the cells `inputs`; `None` if it fails.
    pub fn compute_text(&self, inputs: &[String]) -> Option<String> {
        let mut text = String::new();
        self.append_text(&|column| &inputs[column][..], &mut text).map(|()| text)
    }

    fn select_branch<'a, 'p>(
        [condition, then, otherwise]: &'p [Program; 3],
        get_cell: &impl Fn(usize) -> &'a str,
    ) -> Option<&'p Program> {
        Some(if condition.evaluate(get_cell)? == Cell::Bool(true) { then } else { otherwise })
    }
}
