//! Formats terms, grammars and solutions as SyGuS text.

use std::fmt::Write;

use itertools::Itertools;

use super::literals::C_ESCAPES;
use super::spelling::Spellings;
use crate::problem::{
    Binding, Function, Grammar, Head, Node, NonterminalId, Problem, Rule, RuleBody, Term,
    ensure_stack, get_source_name,
};
use crate::theory::{
    ArrayOp, Char, DatatypeOp, FloatFormat, Op, RealOp, RegexOp, Sort, Value, quote_symbol,
};

/// The syntax variants that a file uses. The default is version 2.1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    /// Bare `define-fun`s as the response, `-3`, and sorts in `let` bindings.
    pub version_1: bool,
    /// `(BitVec 8)` for `(_ BitVec 8)`.
    pub short_sorts: bool,
    /// `str.to.int` and `int.to.str` for `str.to_int` and `str.from_int`.
    pub dotted_conversions: bool,
    /// `bv2nat` for `ubv_to_int`, and the other names that a symbol may have.
    pub spellings: Spellings,
    /// `\n` and the other C escapes in string literals, as CVC4 reads version 1.
    pub c_escapes: bool,
    /// `Float32` for `(_ FloatingPoint 8 24)`, and likewise for the other standard formats.
    pub short_floats: bool,
}

impl Dialect {
    /// The text of `sort`.
    pub fn format_sort(self, sort: Sort) -> String {
        match sort {
            Sort::BitVec(width) if self.short_sorts => format!("(BitVec {width})"),
            Sort::Float(format) if self.short_floats && FloatFormat::STANDARD.contains(&format) => {
                format!("Float{}", format.width())
            }
            _ if !sort.arguments().is_empty() => {
                let arguments = sort.arguments().iter().map(|&argument| self.format_sort(argument));
                format!("({} {})", sort.format_name(), arguments.format(" "))
            }
            _ => sort.to_string(),
        }
    }

    /// The text of `op`.
    pub fn format_operator(self, op: Op) -> String {
        match op {
            Op::StrToInt if self.dotted_conversions => "str.to.int".into(),
            Op::StrFromInt if self.dotted_conversions => "int.to.str".into(),
            Op::Regex(RegexOp::Matches) if self.dotted_conversions => "str.in.re".into(),
            Op::Regex(RegexOp::FromText) if self.dotted_conversions => "str.to.re".into(),
            Op::Datatype(DatatypeOp::Test(constructor))
                if self.spellings.get_name("is") != "is" =>
            {
                quote_symbol(&format!("is-{}", constructor.name)).into()
            }
            Op::Datatype(
                DatatypeOp::Construct(constructor) | DatatypeOp::Select(constructor, _),
            ) if constructor.datatype.is_tuple() => {
                op.to_string().replacen(op.name(), self.spellings.get_name(op.name()), 1)
            }
            Op::Datatype(_) | Op::Primitive(_) => op.to_string(),
            _ => op.to_string().replacen(op.name(), self.spellings.get_name(op.name()), 1),
        }
    }

    /// The text of `value`.
    pub fn format_value(self, value: &Value) -> String {
        match value {
            Value::Int(int) if self.version_1 => int.to_string(),
            Value::Text(text) if self.c_escapes => {
                let escape = |&code: &Char| match C_ESCAPES.iter().find(|escape| escape.1 == code) {
                    Some((letter, _)) => format!("\\{letter}"),
                    None => {
                        let literal = Value::Text([code][..].into()).to_string();
                        literal[1..literal.len() - 1].to_owned()
                    }
                };
                format!("\"{}\"", text.iter().map(escape).format(""))
            }
            Value::Record(_) | Value::Regex(_) | Value::Set(_)
                if let Some((op, operands)) = value.decompose() =>
            {
                let operands = operands.iter().map(|operand| self.format_value(operand)).join(" ");
                let op = self.format_operator(op);
                if operands.is_empty() { op } else { format!("({op} {operands})") }
            }
            Value::RoundingMode(_) => self.spellings.get_name(&value.to_string()).into(),
            _ => value.to_string(),
        }
    }

    /// The text of a parameter list.
    pub fn format_params(self, params: &[Binding]) -> String {
        format!(
            "({})",
            params
                .iter()
                .map(|param| format!(
                    "({} {})",
                    quote_symbol(get_source_name(&param.name)),
                    self.format_sort(param.sort)
                ))
                .join(" ")
        )
    }

    /// The `define-fun` that gives `function` the body `body`.
    pub fn format_definition(self, function: &Function, body: &Term) -> String {
        let is_recursive_call = |term: &Term| matches!(term.node(), Node::Apply(Head::Function(index)) if function.get_callee_name(*index) == Some(&function.name));
        let is_recursive =
            body.contains_function() && body.collect_subterms().iter().any(is_recursive_call);
        let keyword = if is_recursive { "define-fun-rec" } else { "define-fun" };
        let body = Printer::for_function(self, function).format_term(body);
        let (params, sort) =
            (self.format_params(&function.params), self.format_sort(function.sort));
        format!("({keyword} {} {params} {sort} {body})", quote_symbol(&function.name))
    }

    /// Formats `bodies` as the response to `check-synth`, ending in a newline.
    pub fn response(self, problem: &Problem, bodies: &[Term]) -> String {
        let lines = problem
            .functions
            .iter()
            .zip(bodies)
            .map(|(function, body)| self.format_definition(function, body) + "\n");
        let objectives = (!problem.objectives.is_empty()).then(|| {
            let values = problem.evaluate_objectives(bodies).unwrap_or_default();
            format!("({})\n", values.iter().map(|value| self.format_value(value)).format(" "))
        });
        let lines = objectives.into_iter().chain(lines);
        if self.version_1 {
            lines.collect()
        } else {
            format!("(\n{})\n", lines.collect::<String>())
        }
    }
}

/// Writes terms, given the names that their leaves refer to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Printer<'a> {
    /// The syntax variants to use.
    pub dialect: Dialect,
    /// The enclosing function's parameters.
    pub params: &'a [Binding],
    /// The problem whose variables and functions are referenced.
    pub problem: Option<&'a Problem>,
    /// The functions to synthesize that the enclosing function may call.
    pub callees: &'a [(usize, crate::problem::Symbol)],
    /// The text of each hole.
    pub holes: &'a [String],
}

impl<'a> Printer<'a> {
    /// A printer for bodies of a function with `params`.
    pub fn for_body(dialect: Dialect, params: &'a [Binding]) -> Printer<'a> {
        Printer { dialect, params, ..Printer::default() }
    }

    /// A printer for bodies of `function`.
    pub fn for_function(dialect: Dialect, function: &'a Function) -> Printer<'a> {
        Printer { callees: &function.callees, ..Printer::for_body(dialect, &function.params) }
    }

    /// The text of `term`, written out as a tree.
    pub fn format_term(&self, term: &Term) -> String {
        let mut out = String::new();
        self.write_term(term, &mut out).expect("writing to a string cannot fail");
        out
    }

    /// The text of a production of `grammar`.
    pub fn format_rule(&self, grammar: &Grammar, rule: &Rule) -> String {
        let name = |&operand: &NonterminalId| quote_symbol(&grammar[operand].name).into_owned();
        let holes: Vec<String> = rule.operands.iter().map(name).collect();
        match &rule.body {
            RuleBody::Template(template) => {
                Printer { holes: &holes, ..*self }.format_term(template)
            }
            RuleBody::AnyConstant(sort) => {
                format!("(Constant {})", self.dialect.format_sort(*sort))
            }
        }
    }

    fn write_term(&self, term: &Term, out: &mut String) -> std::fmt::Result {
        let binding_name = |bindings: &'a [Binding], index: usize| {
            bindings.get(index).map_or("?".into(), |binding| quote_symbol(&binding.name))
        };
        let head = match term.node() {
            Node::Literal(value) => return out.write_str(&self.dialect.format_value(value)),
            Node::Param(index) => binding_name(self.params, *index),
            Node::Variable(index) => {
                binding_name(self.problem.map_or(&[], |problem| &problem.variables), *index)
            }
            Node::Hole(index) => self.holes.get(*index).map_or("?", String::as_str).into(),
            Node::Local(name) => quote_symbol(get_source_name(name)),
            Node::Apply(Head::Let(names)) => return self.write_let(names, term.operands(), out),
            Node::Apply(Head::Macro(called)) => quote_symbol(&called.name),
            Node::Apply(Head::Function(index)) => {
                let callee =
                    self.callees.iter().find(|callee| callee.0 == *index).map(|callee| &callee.1);
                let name = callee.or_else(|| Some(&self.problem?.functions[*index].name));
                name.map_or("?".into(), |name| quote_symbol(name))
            }
            Node::Apply(Head::Recursive(group, index)) => {
                quote_symbol(&group.definitions[*index].name)
            }
            Node::Apply(Head::Sibling(_)) => "?".into(),
            Node::Apply(Head::Binder(binder)) => format!(
                "{} {}",
                binder.kind.keyword(),
                self.dialect.format_params(&binder.variables)
            )
            .into(),
            Node::Apply(Head::Op(Op::Real(RealOp::Coerce))) => {
                return self.write_term(&term.operands()[0], out);
            }
            // A function that is a symbol is applied by juxtaposition.
            Node::Apply(Head::Op(Op::Array(ArrayOp::Apply)))
                if matches!(
                    term.operands()[0].node(),
                    Node::Param(_) | Node::Variable(_) | Node::Local(_) | Node::Hole(_)
                ) =>
            {
                return self.write_application(
                    &self.format_term(&term.operands()[0]),
                    &term.operands()[1..],
                    out,
                );
            }
            Node::Apply(Head::Op(op)) => self.dialect.format_operator(*op).into(),
        };
        self.write_application(&head, term.operands(), out)
    }

    fn write_application(
        &self,
        head: &str,
        operands: &[Term],
        out: &mut String,
    ) -> std::fmt::Result {
        if operands.is_empty() {
            return out.write_str(head);
        }
        write!(out, "({head}")?;
        for operand in operands {
            out.push(' ');
            ensure_stack(|| self.write_term(operand, out))?;
        }
        out.write_char(')')
    }

    fn write_let(
        &self,
        names: &[crate::problem::Symbol],
        operands: &[Term],
        out: &mut String,
    ) -> std::fmt::Result {
        out.push_str("(let (");
        for (index, (name, value)) in names.iter().zip(operands).enumerate() {
            write!(out, "{}({} ", if index == 0 { "" } else { " " }, quote_symbol(name))?;
            if self.dialect.version_1 {
                write!(out, "{} ", self.dialect.format_sort(value.sort()))?;
            }
            ensure_stack(|| self.write_term(value, out))?;
            out.push(')');
        }
        out.push_str(") ");
        ensure_stack(|| self.write_term(&operands[names.len()], out))?;
        out.write_char(')')
    }
}
