//! Serializes terms as SMT-LIB for z3. Every name is generated here, so a user's symbol cannot
//! collide with z3's own.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::problem::{Binding, Function, Head, Node, RecursiveGroup, Term, ensure_stack};
use crate::theory::{Op, Sort, Value, Z3Encoding};

/// Inside a scope z3 would use its incremental solver, which is far slower on bit-vectors than the
/// `qfbv` tactic. That tactic's rewriting can in turn obscure that two sums are equal, so plain
/// bit-blasting is also tried.
const CHECK_SAT_BIT_VECTORS: &str = "(check-sat-using (or-else (try-for qfbv 200) (try-for (then simplify bit-blast sat) 500) qfbv))";
/// The incremental solver is incomplete or slow on nonlinear reals and on floating point.
const CHECK_SAT_BY_LOGIC: &str = "(check-sat-using default)";
/// Instantiation seldom decides alternating quantifiers over arithmetic; elimination always does.
const CHECK_SAT_QUANTIFIED: &str =
    "(check-sat-using (or-else (try-for (then simplify qe2 smt fail-if-undecided) 500) default))";
/// z3 rejects this undeclared symbol, which makes the verdict `Unknown`.
const UNWRITABLE: &str = "unwritable";

/// The name of the function to synthesize with this index.
pub fn format_function_name(index: usize) -> String {
    format!("f{index}")
}

/// The name of the declared variable with this index.
pub fn format_variable_name(index: usize) -> String {
    format!("v{index}")
}

/// The text of `sort`.
pub fn format_sort(sort: Sort) -> String {
    sort.format_for_z3()
}

/// The commands that declare `functions` as uninterpreted.
pub fn format_declarations(functions: &[Function]) -> String {
    let declare = |(index, function): (usize, &Function)| {
        let params = function.params.iter().map(|param| format_sort(param.sort)).join(" ");
        format!(
            "(declare-fun {} ({params}) {})",
            format_function_name(index),
            format_sort(function.sort)
        )
    };
    functions.iter().enumerate().map(declare).join("")
}

/// The commands that must precede any use of `terms` and `sorts`: the declarations of sorts, and the
/// definitions of recursive and auxiliary functions.
pub fn format_preamble<'t>(
    terms: impl IntoIterator<Item = &'t Term>,
    sorts: impl IntoIterator<Item = Sort>,
) -> String {
    let mut preamble = Preamble::new(sorts);
    terms.into_iter().for_each(|term| preamble.add_subterms(&term.collect_subterms()));
    preamble.format_sorts() + &preamble.definitions
}

/// Formats the script that checks `formula`, prints `true` and the values of `variables`, and
/// restores the assertion stack.
pub(super) fn format_check_sat(variables: &[Binding], formula: &Term) -> String {
    let declare = |(index, variable): (usize, &Binding)| {
        let name = format_variable_name(index);
        let declaration = format!("(declare-const {name} {})", format_sort(variable.sort));
        match variable.sort {
            // A finite set of an infinite sort leaves out almost every element.
            Sort::Set(Sort::Int | Sort::Real | Sort::String) => {
                format!("{declaration}(assert (not (default {name})))")
            }
            _ => declaration,
        }
    };
    let declarations = variables.iter().enumerate().map(declare).join("");
    let names = (0..variables.len()).map(format_variable_name).join(" ");

    // Older versions of z3 otherwise print a nested array as a reference to an unprinted function.
    let is_nested =
        |sort: Sort| sort.list_components().iter().any(|part| !part.list_components().is_empty());
    let options = if variables.iter().any(|variable| is_nested(variable.sort)) {
        "(set-option :model.inline_def true)"
    } else {
        ""
    };

    let subterms = formula.collect_subterms();
    let mut preamble = Preamble::new(variables.iter().map(|variable| variable.sort));
    preamble.add_subterms(&subterms);
    format!(
        "{options}(push){}{declarations}{}(assert {}){}(get-value (true {names}))(pop)",
        preamble.format_sorts(),
        preamble.definitions,
        format_term(formula),
        if preamble.definitions.is_empty() {
            select_check_command(&subterms)
        } else {
            "(check-sat)"
        },
    )
}

fn select_check_command(subterms: &[Term]) -> &'static str {
    let has_only = |is_allowed: fn(Sort) -> bool| {
        subterms.iter().all(|subterm| subterm.sort() == Sort::Bool || is_allowed(subterm.sort()))
    };
    let needs_tactic = |subterm: &Term| match (subterm.sort(), subterm.as_op()) {
        (Sort::Real, Some(Op::Mul)) => subterm.operands().iter().all(Term::contains_variable),
        (Sort::Real, Some(Op::Real(_))) => {
            subterm.operands().get(1).is_some_and(Term::contains_variable)
        }
        (sort, _) => matches!(sort, Sort::Float(_)),
    };
    match subterms.last().is_some_and(Term::contains_binder) {
        true if has_only(|sort| matches!(sort, Sort::Int | Sort::Real)) => CHECK_SAT_QUANTIFIED,
        true => CHECK_SAT_BY_LOGIC,
        false if has_only(|sort| sort.width().is_some()) => CHECK_SAT_BIT_VECTORS,
        false if subterms.iter().any(needs_tactic) => CHECK_SAT_BY_LOGIC,
        false => "(check-sat)",
    }
}

/// What a query has to declare and define.
#[derive(Default)]
struct Preamble {
    sorts: Vec<Sort>,
    /// Each definition follows those that it calls.
    definitions: String,
    auxiliary_definitions: HashSet<String>,
    groups: HashSet<Arc<RecursiveGroup>>,
}

impl Preamble {
    fn new(sorts: impl IntoIterator<Item = Sort>) -> Preamble {
        Preamble { sorts: sorts.into_iter().collect(), ..Preamble::default() }
    }

    fn add_subterms(&mut self, subterms: &[Term]) {
        for subterm in subterms {
            if !matches!(subterm.sort(), Sort::Bool | Sort::Int | Sort::BitVec(_)) {
                self.sorts.push(subterm.sort());
            }
            match subterm.node() {
                Node::Apply(Head::Binder(binder)) => {
                    self.sorts.extend(binder.variables.iter().map(|variable| variable.sort))
                }
                Node::Apply(Head::Recursive(group, _)) if self.groups.insert(group.clone()) => {
                    self.add_group(group)
                }
                Node::Apply(Head::Op(op)) => {
                    if let Some(definition) = encode_operator(*op, subterm.operands())
                        .and_then(|encoding| encoding.definition)
                        && self.auxiliary_definitions.insert(definition.clone())
                    {
                        self.definitions += &definition;
                    }
                }
                _ => {}
            }
        }
    }

    fn add_group(&mut self, group: &RecursiveGroup) {
        let (mut heads, mut bodies) = (String::new(), String::new());
        for (index, definition) in group.definitions.iter().enumerate() {
            self.sorts.extend(definition.params.iter().map(|param| param.sort));
            ensure_stack(|| self.add_subterms(&definition.body.collect_subterms()));
            let params = definition
                .params
                .iter()
                .enumerate()
                .map(|(index, param)| format!("(p{index} {})", format_sort(param.sort)));
            let (name, sort) =
                (format_recursive_name(group, index), format_sort(definition.body.sort()));
            _ = write!(heads, "({name} ({}) {sort})", params.format(""));
            TermWriter { group: Some(group), ..TermWriter::new(&mut bodies) }
                .write_scope(&definition.body);
            bodies.push(' ');
        }
        _ = write!(self.definitions, "(define-funs-rec ({heads}) ({bodies}))");
    }

    /// Each instance of a parametric datatype is declared as a datatype of its own.
    fn format_sorts(&self) -> String {
        let sorts = Sort::collect_reachable(self.sorts.iter().copied());
        let mut out = String::new();
        for sort in sorts.iter().filter(|sort| matches!(sort, Sort::Uninterpreted(_))) {
            _ = write!(out, "(declare-sort {} 0)", sort.format_for_z3());
        }
        // z3 takes a datatype inside an array or a sequence only if it is already declared, so
        // each strongly connected component is one command, after those that it reaches.
        let datatypes = sorts.iter().filter(|sort| matches!(sort, Sort::Datatype(_)));
        let reached_sets = datatypes.map(|&sort| {
            (Sort::collect_reachable([sort]).into_iter().sorted().collect_vec(), sort)
        });
        let by_size =
            reached_sets.sorted_by(|a, b| (a.0.len(), a).cmp(&(b.0.len(), b))).collect_vec();
        for component in by_size.chunk_by(|a, b| a.0 == b.0) {
            let heads = component.iter().map(|(_, sort)| format!("({} 0)", sort.format_for_z3()));
            let bodies = component.iter().map(|(_, sort)| {
                let constructors = sort.constructors().iter().map(|constructor| {
                    let fields = constructor.field_sorts().enumerate().map(|(index, field)| {
                        format!(
                            " ({} {})",
                            constructor.format_selector_for_z3(index),
                            format_sort(field)
                        )
                    });
                    format!("({}{})", constructor.format_for_z3(), fields.format(""))
                });
                format!("({})", constructors.format(""))
            });
            _ = write!(out, "(declare-datatypes ({}) ({}))", heads.format(""), bodies.format(""));
        }
        out
    }
}

fn format_recursive_name(group: &RecursiveGroup, index: usize) -> String {
    format!("r{:x}_{index}", FixedState::default().hash_one(group))
}

fn encode_operator(op: Op, operands: &[Term]) -> Option<Z3Encoding> {
    op.encode_for_z3(&operands.iter().map(Term::sort).collect::<smallvec::SmallVec<Sort, 4>>())
}

/// Formats `term`, which must contain no macro or `let`. Each repeated subterm is written once.
pub fn format_term(term: &Term) -> String {
    let mut out = String::new();
    TermWriter::new(&mut out).write_scope(term);
    out
}

struct TermWriter<'a> {
    out: &'a mut String,
    /// The group whose body is being written.
    group: Option<&'a RecursiveGroup>,
    /// The number in the name of each shared subterm of the innermost scope.
    shared: HashMap<Term, usize>,
    local_numbers: HashMap<crate::problem::Symbol, usize>,
}

impl<'a> TermWriter<'a> {
    fn new(out: &'a mut String) -> TermWriter<'a> {
        TermWriter {
            out,
            group: None,
            shared: HashMap::default(),
            local_numbers: HashMap::default(),
        }
    }

    /// Writes a whole term or the body of a binder, with a `let` for each subterm that it repeats
    /// outside nested binders.
    fn write_scope(&mut self, term: &Term) {
        let subterms = term.collect_subterms_outside_binders();
        let mut use_counts: HashMap<&Term, u32> = HashMap::default();
        let operands = subterms
            .iter()
            .filter(|subterm| subterm.as_binder().is_none())
            .flat_map(Term::operands);
        operands.for_each(|operand| *use_counts.entry(operand).or_default() += 1);
        let outer = std::mem::take(&mut self.shared);
        for shared in subterms.iter().filter(|subterm| {
            subterm.size() > 3 && use_counts.get(subterm).is_some_and(|&uses| uses > 1)
        }) {
            _ = write!(self.out, "(let ((t{} ", self.shared.len());
            self.write_term(shared);
            self.out.push_str("))");
            self.shared.insert(shared.clone(), self.shared.len());
        }
        self.write_term(term);
        self.out.push_str(&")".repeat(self.shared.len()));
        self.shared = outer;
    }

    fn format_local(&mut self, name: &crate::problem::Symbol) -> String {
        let next_number = self.local_numbers.len();
        format!("q{}", self.local_numbers.entry(name.clone()).or_insert(next_number))
    }

    fn write_term(&mut self, term: &Term) {
        if let Some(number) = self.shared.get(term) {
            _ = write!(self.out, "t{number}");
            return;
        }
        let head = match term.node() {
            Node::Literal(value) => return self.write_value(value),
            Node::Variable(index) => format_variable_name(*index),
            Node::Param(index) if self.group.is_some() => format!("p{index}"),
            Node::Local(name) => self.format_local(name),
            Node::Apply(Head::Op(op)) => match encode_operator(*op, term.operands()) {
                Some(encoding) => {
                    return self.write_template(
                        &encoding.template,
                        term.operands(),
                        Self::write_term,
                    );
                }
                None => op.to_string(),
            },
            Node::Apply(Head::Function(index)) => format_function_name(*index),
            Node::Apply(Head::Recursive(group, index)) => format_recursive_name(group, *index),
            Node::Apply(Head::Sibling(index)) if let Some(group) = self.group => {
                format_recursive_name(group, *index)
            }
            Node::Apply(Head::Binder(_)) => return self.write_binder(term),
            _ => UNWRITABLE.into(),
        };
        self.write_application(&head, term.operands(), Self::write_term);
    }

    fn write_application<T>(&mut self, head: &str, operands: &[T], write: fn(&mut Self, &T)) {
        self.out.extend((!operands.is_empty()).then_some('('));
        self.out.push_str(head);
        for operand in operands {
            self.out.push(' ');
            ensure_stack(|| write(self, operand));
        }
        self.out.extend((!operands.is_empty()).then_some(')'));
    }

    fn write_template<T>(&mut self, template: &str, operands: &[T], write: fn(&mut Self, &T)) {
        if operands.is_empty() {
            return self.out.push_str(template);
        }
        self.out.push_str("(let (");
        for (index, operand) in operands.iter().enumerate() {
            self.write_application(
                &Z3Encoding::name_operand(index),
                std::slice::from_ref(operand),
                write,
            );
        }
        _ = write!(self.out, ") {template})");
    }

    fn write_binder(&mut self, term: &Term) {
        let Some((binder, body)) = term.as_binder() else { return };
        // z3 would quantify over infinite sets too.
        let sorts = Sort::collect_reachable(binder.variables.iter().map(|variable| variable.sort));
        if sorts.iter().any(|sort| matches!(sort, Sort::Set(_))) {
            return self.out.push_str(UNWRITABLE);
        }
        // A function is a curried array, so each `lambda` binds one variable.
        let chunk_size = if term.sort() == Sort::Bool { binder.variables.len() } else { 1 };
        for chunk in binder.variables.chunks(chunk_size) {
            let variables = chunk
                .iter()
                .map(|variable| {
                    format!(
                        "({} {})",
                        self.format_local(&variable.name),
                        format_sort(variable.sort)
                    )
                })
                .join("");
            _ = write!(self.out, "({} ({variables}) ", binder.kind.keyword());
        }
        ensure_stack(|| self.write_scope(body));
        self.out.push_str(&")".repeat(binder.variables.len() / chunk_size));
    }

    fn write_value(&mut self, value: &Value) {
        let Some((op, operands)) = value.decompose() else {
            _ = if value.is_printable() {
                write!(self.out, "{value}")
            } else {
                self.out.write_str(UNWRITABLE)
            };
            return;
        };
        match op.encode_for_z3(&operands.iter().map(Value::sort).collect_vec()) {
            Some(encoding) => self.write_template(&encoding.template, &operands, Self::write_value),
            None => self.write_application(&op.to_string(), &operands, Self::write_value),
        }
    }
}
