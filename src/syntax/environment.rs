//! The declared names, and the parser for sorts.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::diagnostic::SyntaxResult;
use super::heap::Heap;
use super::limits::MAX_SORT_NODES;
use super::literals::{parse_float_format, parse_index, parse_name, validate_width};
use super::sexpr::SExpr;
use super::spelling::Spellings;
use super::unsupported::make_unknown_name_error;
use crate::problem::{
    Binding, Head, Macro, Problem, RecursiveGroup, SortDefinition, Symbol, Term, ensure_stack,
};
use crate::theory::{DatatypeDeclaration, FloatFormat, Signature, Sort};

/// The declaration that a command binds to a name.
#[derive(Clone, Debug)]
pub(super) enum Declaration {
    Variable(Term),
    /// A defined function, or a function to synthesize.
    Callable {
        head: Head,
        params: Vec<Sort>,
        sort: Sort,
    },
}

impl Declaration {
    pub fn from_signature(head: Head, params: &[Binding], sort: Sort) -> Declaration {
        Declaration::Callable {
            head,
            params: params.iter().map(|param| param.sort).collect(),
            sort,
        }
    }

    pub fn from_macro(defined: &Arc<Macro>) -> Declaration {
        Declaration::from_signature(
            Head::Macro(defined.clone()),
            &defined.params,
            defined.body.sort(),
        )
    }
}

/// A constructor, or the selector of one of its fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct DatatypeSymbol {
    pub declaration: &'static DatatypeDeclaration,
    pub constructor: usize,
    pub field: Option<u32>,
}

/// The names declared so far, and the syntax variants seen so far that indicate the file's version.
#[derive(Clone, Debug, Default)]
pub(super) struct Environment {
    pub names: HashMap<Symbol, Declaration>,
    /// The symbols of a theory outside SMT-LIB, which take precedence over those of SMT-LIB.
    pub signature: Option<&'static Signature>,
    pub sorts: HashMap<Symbol, SortDefinition>,
    /// The constructors and selectors; several datatypes may use one name.
    pub datatype_symbols: HashMap<Symbol, Vec<DatatypeSymbol>>,
    /// Whether the text is version 1, if the caller states the version instead of detecting it.
    pub forced_version_1: Option<bool>,
    /// The most reliable version indicator: whether grammars lack the nonterminal list.
    pub version_1_grammar: Option<bool>,
    pub short_sorts: Cell<Option<bool>>,
    pub dotted_conversions: Cell<Option<bool>>,
    pub spellings: Cell<Spellings>,
    pub short_floats: Cell<bool>,
    /// The variables of the heap that `declare-heap` declares.
    pub heap: Option<Heap>,
    pub uses_other_version_1_syntax: Cell<bool>,
    /// The first string literal that the two versions read differently, and whether it was read as
    /// version 1.
    pub first_c_escape: RefCell<Option<(Range<usize>, bool)>>,
    /// The start offset and sort of each `let` binding; version 1 requires the sort to be explicit.
    pub let_sorts: RefCell<Vec<(usize, Sort)>>,
    /// The weight keywords, without colons, and their defaults.
    pub weight_keywords: Vec<(Symbol, i64)>,
    /// The number of bound variables so far, which makes their names unique.
    pub bound_variable_count: Cell<usize>,
}

impl Environment {
    /// The sorts and definitions of `problem`, which a solution may use.
    pub fn for_solutions(problem: &Problem) -> Environment {
        let mut environment = Environment::default();
        for definition in &problem.sorts {
            environment.sorts.insert(definition.name.clone(), definition.clone());
            environment.add_datatype_symbols(definition.sort);
        }
        let macros = problem
            .macros
            .iter()
            .map(|defined| (defined.name.clone(), Declaration::from_macro(defined)));
        environment.names.extend(macros);
        problem.recursive_groups.iter().for_each(|group| environment.add_recursive_group(group));
        environment
    }

    /// Makes the constructors and selectors of `sort` visible, if it is a declared datatype.
    pub fn add_datatype_symbols(&mut self, sort: Sort) {
        let Sort::Datatype(datatype) = sort else { return };
        let declaration = datatype.declaration;
        for (constructor, (name, fields)) in declaration.constructors().iter().enumerate() {
            let selectors = fields.iter().zip(0..).map(|((name, _), field)| (name, Some(field)));
            for (name, field) in selectors.chain([(name, None)]).filter(|_| !datatype.is_tuple()) {
                let overloads = self.datatype_symbols.entry(name.as_str().into()).or_default();
                if overloads.iter().all(|symbol| symbol.declaration != declaration) {
                    overloads.push(DatatypeSymbol { declaration, constructor, field });
                }
            }
        }
    }

    pub fn add_recursive_group(&mut self, group: &Arc<RecursiveGroup>) {
        for (index, Macro { name, params, body }) in group.definitions.iter().enumerate() {
            let head = Head::Recursive(group.clone(), index);
            self.names.insert(name.clone(), Declaration::from_signature(head, params, body.sort()));
        }
    }

    /// Whether the text so far is version 1. A negative numeral is no indicator, because version 2
    /// files have them too.
    pub fn is_version_1(&self) -> bool {
        self.forced_version_1.or(self.version_1_grammar).unwrap_or_else(|| {
            self.short_sorts.get() == Some(true)
                || self.dotted_conversions.get() == Some(true)
                || self.uses_other_version_1_syntax.get()
        })
    }

    pub fn define_sort(
        &mut self,
        name: &SExpr<'_>,
        sort: Sort,
        parameters: Vec<Sort>,
    ) -> SyntaxResult<SortDefinition> {
        let definition = SortDefinition { name: parse_name(name)?.into(), parameters, sort };
        let is_core = matches!(&*definition.name, "Bool" | "Int" | "String");
        match self.sorts.insert(definition.name.clone(), definition.clone()) {
            None if !is_core => Ok(definition),
            _ => Err(name.make_error("this sort is defined twice")),
        }
    }

    /// Pairs the names of sort parameters with their `placeholders`.
    pub fn name_parameters<'a>(
        names: &[SExpr<'a>],
        placeholders: &[Sort],
    ) -> SyntaxResult<Vec<(&'a str, Sort)>> {
        names.iter().zip(placeholders).map(|(name, &sort)| Ok((parse_name(name)?, sort))).collect()
    }

    pub fn parse_sort(&self, expr: &SExpr<'_>) -> SyntaxResult<Sort> {
        self.parse_sort_with(expr, &[])
    }

    /// Parses a sort in which `parameters` are in scope.
    pub fn parse_sort_with(
        &self,
        expr: &SExpr<'_>,
        parameters: &[(&str, Sort)],
    ) -> SyntaxResult<Sort> {
        let bit_vector = |width: &SExpr<'_>, short: bool| {
            self.short_sorts.set(Some(short));
            Ok(Sort::BitVec(validate_width(parse_index(width)?.into(), width)?))
        };
        let (name, arguments) = match (expr.as_symbol(), expr.as_application()) {
            (Some(name), _) => (name, &[][..]),
            (_, Some(("BitVec", [width]))) => return bit_vector(width, true),
            (_, Some(("_", [name, indices @ ..]))) => {
                return match (name.as_symbol().unwrap_or("_"), indices) {
                    ("BitVec", [width]) => bit_vector(width, false),
                    ("FloatingPoint", [exponent, significand]) => {
                        self.short_floats.set(false);
                        parse_float_format(exponent, significand).map(Sort::Float)
                    }
                    (name, _) => Err(make_unknown_name_error(expr, "indexed sort", name)),
                };
            }
            (_, Some(("Enum", _))) => {
                return Err(
                    expr.make_error("`Enum` sorts are not supported: use `declare-datatype`")
                );
            }
            (_, Some(application)) => application,
            _ => return Err(expr.make_error("expected a sort")),
        };
        let arguments = arguments
            .iter()
            .map(|argument| ensure_stack(|| self.parse_sort_with(argument, parameters)));
        let arguments = arguments.collect::<SyntaxResult<Vec<Sort>>>()?;
        let sort = match (name, &arguments[..]) {
            (_, [])
                if let Some(parameter) =
                    parameters.iter().find(|parameter| parameter.0 == name) =>
            {
                Some(parameter.1)
            }
            _ if let Some(SortDefinition { parameters, sort, .. }) = self.sorts.get(name) => {
                if parameters.len() != arguments.len() {
                    let counts = (parameters.len(), arguments.len());
                    return Err(expr.make_error(format!(
                        "`{name}` takes {} sort argument(s) but is given {}",
                        counts.0, counts.1
                    )));
                }
                Some(sort.substitute_parameters(parameters, &arguments))
            }
            ("Bool", []) => Some(Sort::Bool),
            ("Int", []) => Some(Sort::Int),
            ("String", []) => Some(Sort::String),
            (_, [])
                if let Some(sort) =
                    self.signature.and_then(|signature| signature.find_sort(name)) =>
            {
                Some(sort)
            }
            ("Real", []) => Some(Sort::Real),
            ("RegLan", []) => Some(Sort::RegLan),
            ("RoundingMode", []) => Some(Sort::RoundingMode),
            (_, [])
                if let Some(format) = FloatFormat::STANDARD
                    .into_iter()
                    .find(|format| name == format!("Float{}", format.width())) =>
            {
                self.short_floats.set(true);
                Some(Sort::Float(format))
            }
            ("Array", &[index, element]) => Some(Sort::array(index, element)),
            ("Set", &[element]) => Some(Sort::set(element)),
            ("Seq", &[element]) => Some(Sort::seq(element)),
            ("->", [params @ .., result]) => Some(Sort::function(params, *result)),
            ("Tuple", _) | ("UnitTuple", []) => Some(Sort::tuple(&arguments)),
            ("Array" | "Set" | "Seq" | "->", _) => {
                return Err(expr.make_error(format!(
                    "`{name}` does not take {} sort argument(s)",
                    arguments.len()
                )));
            }
            _ => None,
        };
        validate_sort(sort.ok_or_else(|| make_unknown_name_error(expr, "sort", name))?, expr)
    }

    /// Reads `((name Sort) ...)`.
    pub fn parse_bindings(&self, expr: &SExpr<'_>) -> SyntaxResult<Vec<Binding>> {
        let mut seen = foldhash::HashSet::default();
        let items = expr
            .as_list()
            .ok_or_else(|| expr.make_error("expected a list of `(name Sort)` pairs"))?;
        let binding = |item: &SExpr<'_>| match item.as_application() {
            Some((name, [_])) if !seen.insert(name.to_owned()) => {
                Err(item.make_error(format!("`{name}` is listed twice")))
            }
            Some((name, [sort])) => Ok(Binding { name: name.into(), sort: self.parse_sort(sort)? }),
            _ => Err(item.make_error("expected `(name Sort)`")),
        };
        items.iter().map(binding).collect()
    }
}

/// Checks that `sort`, which `expr` is or has, is within the limits.
pub(super) fn validate_sort(sort: Sort, expr: &SExpr<'_>) -> SyntaxResult<Sort> {
    if let Some(width) = sort.width() {
        validate_width(width.into(), expr)?;
    }
    let is_function = |sort: Sort| matches!(sort, Sort::Function(_));
    let is_supported =
        |part: Sort| part.has_canonical_values() || is_function(part) && is_function(sort);
    match sort.arguments().iter().find(|&&argument| !is_supported(argument)) {
        Some(part) => Err(expr.make_error(format!("sorts that contain {part} are not supported"))),
        None if sort.count_nodes() > MAX_SORT_NODES => {
            Err(expr
                .make_error(format!("this sort has more than the limit of {MAX_SORT_NODES} parts")))
        }
        None => Ok(sort),
    }
}
