//! Terms of Hodel's language with operands: built from text with macros and lambdas, and compiled
//! for repeated evaluation.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::language::{self, ANY};
use crate::guide::{UntypedNode, UntypedTerm};
use crate::problem::{Node, Term, ensure_stack};
use crate::theory::domain_value::DomainValue;
use crate::theory::{Op, Primitive, Value};

/// The macros and rules of the default search.
const RULES_TEXT: &str = include_str!("../../../grammars/arc-rules.txt");

/// The `(left, right)` sides of each definition under the heading `[section]` of the rules file.
pub(super) fn iter_definitions(
    section: &str,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let heading = format!("[{section}]");
    let lines = RULES_TEXT.lines().skip_while(move |line| *line != heading).skip(1);
    let lines = lines.take_while(|line| !line.starts_with('['));
    lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(" = "))
}

/// The parameter list and the body of each macro, by name.
static MACROS: LazyLock<HashMap<&str, (&str, &str)>> = LazyLock::new(|| {
    let parse = |(head, body): (&'static str, _)| {
        head.trim_end_matches(')').split_once('(').map(|(name, params)| (name, (params, body)))
    };
    iter_definitions("macros").filter_map(parse).collect()
});

/// The primitive `name` applied to `operands`. If there is none, the result is an unknown call: a
/// [`Node::Local`] with these operands.
pub(super) fn build_call(name: &str, operands: impl IntoIterator<Item = Term>) -> Term {
    let operands = operands.into_iter().collect_vec();
    let primitive = language::SIGNATURE.find_primitive(name, operands.len());
    primitive
        .and_then(|primitive| Term::try_op(Op::Primitive(primitive), operands.clone()))
        .unwrap_or_else(|| Term::new(Node::Local(name.into()), operands, ANY))
}

/// The input grid.
pub(super) fn build_input() -> Term {
    Term::leaf(Node::Param(0), ANY)
}

/// A term that evaluates to `value` and whose leaves are the language's named constants.
pub(super) fn build_constant(value: &Value) -> Term {
    let build_int = |int: i64| build_constant(&int.into());
    let is_named = || language::named_constants().any(|(_, named)| named == *value);
    match (value, value.as_small_int()) {
        (_, Some(int @ 11..=20)) => build_call("add", [10, int - 10].map(build_int)),
        (_, Some(int @ 21..)) => {
            let tens = build_call("multiply", [10, int / 10].map(build_int));
            if int % 10 == 0 { tens } else { build_call("add", [tens, build_int(int % 10)]) }
        }
        (_, Some(int @ -1_000_000..=-3)) => build_call("invert", [build_int(-int)]),
        (Value::Datum(DomainValue::Point(row, column)), _) if !is_named() => {
            build_call("astuple", [*row, *column].map(|int| build_int(int.into())))
        }
        _ => Term::leaf(Node::Literal(value.clone()), ANY),
    }
}

/// The function that maps a value of `variable` to the value of `body`, in combinators.
fn abstract_variable(variable: &Term, body: &Term) -> Term {
    let is_constant =
        |term: &Term| !term.contains_variable() || !term.collect_subterms().contains(variable);
    let build_function = |name: &str| match (language::SIGNATURE.parse_constant)(name) {
        Some((function, _)) => build_constant(&function),
        None => build_call(name, []),
    };
    let recurse = |term: &Term| ensure_stack(|| abstract_variable(variable, term));
    if body == variable {
        return build_function("identity");
    }
    if is_constant(body) {
        let select = build_call("lbind", [build_function("branch"), build_constant(&true.into())]);
        return build_call("lbind", [select, body.clone()]);
    }
    let (mut function, mut arguments) = match (body.node(), body.as_op().map(Op::name)) {
        (_, Some("call")) => (body.operands()[0].clone(), &body.operands()[1..]),
        (Node::Local(name), _) => (build_function(name), body.operands()),
        (_, name) => (build_function(name.unwrap_or_default()), body.operands()),
    };
    loop {
        (function, arguments) = match arguments {
            [rest @ .., last] if !rest.is_empty() && is_constant(last) => {
                (build_call("rbind", [function, last.clone()]), rest)
            }
            [first, rest @ ..]
                if !rest.is_empty()
                    && (is_constant(first) || rest.len() > 1 || !is_constant(&function)) =>
            {
                (build_call("lbind", [function, first.clone()]), rest)
            }
            _ => break,
        };
    }
    match arguments {
        // The language has no primitive that calls a function, except on each of a set of them.
        [argument] if !is_constant(&function) => {
            let results =
                build_call("rapply", [build_call("initset", [function]), argument.clone()]);
            recurse(&build_call("first", [results]))
        }
        [argument] if argument == variable => function,
        [argument] => build_call("compose", [function, recurse(argument)]),
        _ => build_call("fork", [function].into_iter().chain(arguments.iter().map(recurse))),
    }
}

/// Converts untyped terms, compiling lambdas to combinators.
#[derive(Default)]
pub(super) struct TermResolver {
    /// Whether the macros of the rules file are expanded.
    expands_macros: bool,
    variable_count: usize,
}

impl TermResolver {
    /// Converts `untyped`, in which the names in `bindings` are bound, the last one innermost.
    pub fn resolve_term(&mut self, untyped: &UntypedTerm, bindings: &[(&str, Term)]) -> Term {
        let name: &str = match untyped.node() {
            UntypedNode::Literal(value) => return build_constant(value),
            UntypedNode::Param(0) => return build_input(),
            UntypedNode::Param(_) => return build_call("a further parameter", []),
            UntypedNode::Name(name) => name,
        };
        if let ("lambda", [parameter, body]) = (name, untyped.operands()) {
            self.variable_count += 1;
            let variable = Term::leaf(Node::Variable(self.variable_count), ANY);
            let binding = (parameter.head().unwrap_or_default(), variable.clone());
            let body = ensure_stack(|| self.resolve_term(body, &[bindings, &[binding]].concat()));
            return abstract_variable(&variable, &body);
        }
        let resolve = |operand| ensure_stack(|| self.resolve_term(operand, bindings));
        let operands = untyped.operands().iter().map(resolve).collect_vec();
        match (bindings.iter().rfind(|(bound, _)| *bound == name), MACROS.get(name)) {
            (Some((_, term)), _) if operands.is_empty() => term.clone(),
            (Some((_, term)), _) => build_call("call", [term.clone()].into_iter().chain(operands)),
            (None, Some((params, body))) if self.expands_macros => {
                self.resolve_text(body, &params.split(", ").zip_eq(operands).collect_vec())
            }
            _ => build_call(name, operands),
        }
    }

    fn resolve_text(&mut self, text: &str, bindings: &[(&str, Term)]) -> Term {
        let untyped = super::syntax::SYNTAX.parse_expression(text);
        self.resolve_term(&untyped.expect("a built-in template parses"), bindings)
    }
}

/// The names of the operands of the template `text`, ascending: its capitalized words other than
/// `I` and the constants.
pub(super) fn list_operand_names(text: &str) -> Vec<&str> {
    let is_operand = |word: &&str| match word.as_bytes() {
        [b'F' | b'I' | b'T'] => false,
        [first] | [first, b'a'..=b'z', ..] => first.is_ascii_uppercase(),
        _ => false,
    };
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(is_operand).sorted().dedup().collect()
}

enum Instruction {
    Constant(Value),
    Input,
    Operand(usize),
    /// A primitive, and the instructions that compute its operands.
    Apply(&'static Primitive, SmallVec<usize, 4>),
    Fail,
}

/// A term over the input grid and holes, compiled so that each distinct subterm is evaluated once.
pub(super) struct Template {
    pub term: Term,
    instructions: Vec<Instruction>,
}

impl Template {
    /// Parses the built-in template `text`, whose holes are [`list_operand_names`].
    pub fn parse(text: &str) -> Template {
        let holes = (0..).map(|index| Term::leaf(Node::Hole(index), ANY));
        let bindings = list_operand_names(text).into_iter().zip(holes).collect_vec();
        let mut resolver = TermResolver { expands_macros: true, variable_count: 0 };
        let term = resolver.resolve_text(text, &bindings);
        debug_assert!(find_unknown_call(&term).is_none(), "`{text}` has an unknown call");
        Template::compile(term)
    }

    /// Compiles `term`, and evaluates its constant subterms.
    pub fn compile(term: Term) -> Template {
        let subterms = term.collect_subterms();
        let indices: HashMap<&Term, usize> = subterms.iter().zip(0..).collect();
        let mut instructions = Vec::with_capacity(subterms.len());
        for subterm in &subterms {
            let operands = subterm.operands().iter().map(|operand| indices[operand]);
            let get_constant = |index: usize| match &instructions[index] {
                Instruction::Constant(value) => Some(value.clone()),
                _ => None,
            };
            instructions.push(match (subterm.node(), subterm.as_op()) {
                (Node::Literal(value), _) => Instruction::Constant(value.clone()),
                (Node::Param(0), _) => Instruction::Input,
                (Node::Hole(index), _) => Instruction::Operand(*index),
                (_, Some(Op::Primitive(primitive))) => {
                    let constants: Option<Vec<Value>> =
                        operands.clone().map(get_constant).collect();
                    let strict =
                        language::STRICT_SIGNATURE.find_primitive(primitive.name, operands.len());
                    let primitive = strict.unwrap_or(primitive);
                    constants
                        .and_then(|constants| language::apply_primitive(primitive, &constants))
                        .map_or(
                            Instruction::Apply(primitive, operands.collect()),
                            Instruction::Constant,
                        )
                }
                _ => Instruction::Fail,
            });
        }
        Template { term, instructions }
    }

    /// The value for `input` with `operands` in the holes; `None` if evaluation fails, or by default
    /// if it depends on set order.
    pub fn evaluate(&self, input: &Value, operands: &[&Value]) -> Option<Value> {
        let mut results: SmallVec<Value, 16> = SmallVec::with_capacity(self.instructions.len());
        for instruction in &self.instructions {
            let result = match instruction {
                Instruction::Constant(value) => value.clone(),
                Instruction::Input => input.clone(),
                Instruction::Operand(index) => operands[*index].clone(),
                Instruction::Apply(primitive, indices) => {
                    let values: SmallVec<Value, 4> =
                        indices.iter().map(|&index| results[index].clone()).collect();
                    language::apply_primitive(primitive, &values)?
                }
                Instruction::Fail => return None,
            };
            results.push(result);
        }
        results.pop()
    }
}

/// Removes the calls that composing templates leaves redundant in `program`.
pub(super) fn simplify_program(program: &Term) -> Term {
    let get_name = |term: &Term| term.as_op().map(Op::name);
    let unwrap_call =
        |term: &Term, name| (get_name(term) == Some(name)).then(|| term.operands()[0].clone());
    program.rewrite_subterms(|term| match (get_name(term)?, term.operands()) {
        (name @ ("hmirror" | "vmirror" | "dmirror"), [operand]) => unwrap_call(operand, name),
        ("fill", [grid, color, patch]) => Some(term.with_operands([
            grid.clone(),
            color.clone(),
            unwrap_call(patch, "toindices")?,
        ])),
        ("subgrid", [patch, grid]) => {
            Some(term.with_operands([unwrap_call(patch, "toindices")?, grid.clone()]))
        }
        ("compose", [outer, inner]) if get_name(inner) == Some("compose") => {
            Some(build_call("chain", [outer].into_iter().chain(inner.operands()).cloned()))
        }
        _ => None,
    })
}

/// The first subterm of `term`, in postorder, that is an unknown call.
pub(super) fn find_unknown_call(term: &Term) -> Option<Term> {
    term.collect_subterms().into_iter().find(|subterm| matches!(subterm.node(), Node::Local(_)))
}

/// A term whose templates are expanded only on demand. Cloning is cheap.
#[derive(Clone)]
pub(super) enum Expression {
    /// A term as it is.
    Term(Term),
    /// A built-in template applied to operands.
    Apply(&'static LazyTemplate, Arc<[Expression]>),
    /// The function of [`Expression::object_variable`] with this body.
    Lambda(Arc<Expression>),
}

/// A built-in template that is compiled on first use.
pub(super) struct LazyTemplate {
    pub text: &'static str,
    compiled: std::sync::OnceLock<Template>,
}

impl LazyTemplate {
    pub const fn new(text: &'static str) -> LazyTemplate {
        LazyTemplate { text, compiled: std::sync::OnceLock::new() }
    }

    pub fn get_template(&self) -> &Template {
        self.compiled.get_or_init(|| Template::parse(self.text))
    }
}

/// Builds the [`Expression`] that applies a template to operands named `A`, `B` and so on.
macro_rules! expression {
    ($text:literal $(, $operand:expr)*) => {{
        use $crate::domain::arc::template::{Expression, LazyTemplate};
        static TEMPLATE: LazyTemplate = LazyTemplate::new($text);
        Expression::Apply(&TEMPLATE, [$(Expression::clone(&$operand)),*].into())
    }};
}
pub(super) use expression;

impl Expression {
    /// The constant `value`.
    pub fn from_constant(value: impl Into<Value>) -> Expression {
        Expression::Term(build_constant(&value.into()))
    }

    /// The variable that [`Expression::to_function`] binds.
    pub fn object_variable() -> Expression {
        Expression::Term(Term::leaf(Node::Variable(0), ANY))
    }

    /// The function that maps a value of the object variable to this expression's value.
    pub fn to_function(&self) -> Expression {
        Expression::Lambda(Arc::new(self.clone()))
    }

    /// Expands the templates and lambdas.
    pub fn to_term(&self) -> Term {
        match self {
            Expression::Term(term) => term.clone(),
            Expression::Apply(template, operands) => {
                let operands = operands.iter().map(Expression::to_term).collect_vec();
                template.get_template().term.substitute_holes(&operands)
            }
            Expression::Lambda(body) => {
                abstract_variable(&Expression::object_variable().to_term(), &body.to_term())
            }
        }
    }
}
