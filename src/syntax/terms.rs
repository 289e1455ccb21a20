//! Turns S-expressions into sort-checked terms.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::coercion::TermBuilder;
use super::datatypes::{find_constructor, resolve_indexed_symbol};
use super::diagnostic::SyntaxResult;
use super::environment::{Declaration, Environment, validate_sort};
use super::heap::Heap;
use super::literals::{parse_index, parse_literal, parse_literal_with_escapes, parse_name};
use super::sexpr::{SExpr, SExprKind};
use super::spelling::get_standard_name;
use super::unsupported::make_unknown_name_error;
use crate::problem::{BinderKind, Binding, Head, Node, NonterminalId, Symbol, Term, ensure_stack};
use crate::theory::{ArrayOp, DatatypeOp, Op, RoundingMode, SeqOp, SetOp, Sort, Value};

/// The key of the weight symbol `(_ keyword function)` among the declared names.
pub(super) fn format_weight_name(keyword: &SExpr<'_>, function: &SExpr<'_>) -> String {
    format!(
        "{}|{}",
        keyword.as_symbol().unwrap_or_default(),
        function.as_symbol().unwrap_or_default()
    )
}

type Operands = SmallVec<Term, 3>;

/// Reads the terms of one command.
pub(super) struct Scope<'e> {
    environment: &'e Environment,
    /// Parameters and bound names; the innermost binding is last.
    locals: HashMap<Symbol, Vec<Term>>,
    /// Inside a function body, `let`s are kept, and variables and functions to synthesize are out
    /// of scope.
    builder: TermBuilder,
    pub nonterminals: HashMap<Symbol, (NonterminalId, Sort)>,
    /// The nonterminal of each hole read so far.
    pub holes: Vec<NonterminalId>,
    /// The functions to synthesize that a body may call.
    callees: &'e [(usize, Symbol)],
    /// The terms that `:named` has named so far.
    pub named_terms: Vec<(Symbol, Term)>,
}

impl<'e> Scope<'e> {
    pub fn new(environment: &'e Environment, params: &[Binding]) -> Scope<'e> {
        let (locals, nonterminals, holes, named_terms) = Default::default();
        let builder = TermBuilder { is_body: false };
        let mut scope =
            Scope { environment, locals, builder, nonterminals, holes, callees: &[], named_terms };
        for (index, param) in params.iter().enumerate() {
            scope.bind_local(&param.name, Term::leaf(Node::Param(index), param.sort));
        }
        scope
    }

    /// The scope of a grammar or a solution.
    pub fn for_body(
        environment: &'e Environment,
        params: &[Binding],
        callees: &'e [(usize, Symbol)],
    ) -> Scope<'e> {
        Scope { builder: TermBuilder { is_body: true }, callees, ..Scope::new(environment, params) }
    }

    pub fn bind_local(&mut self, name: &str, term: Term) {
        self.locals.entry(name.into()).or_default().push(term);
    }

    /// Parses `body` with each of `bindings` in scope.
    fn parse_in_scope(
        &mut self,
        bindings: &[(Symbol, Term)],
        body: &SExpr<'_>,
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        bindings.iter().for_each(|(name, term)| self.bind_local(name, term.clone()));
        let body = self.parse_term(body, expected)?;
        for (name, _) in bindings {
            self.locals.get_mut(name).and_then(Vec::pop);
        }
        Ok(body)
    }

    pub fn parse_term_of_sort(&mut self, expr: &SExpr<'_>, sort: Sort) -> SyntaxResult<Term> {
        let term = self.parse_term(expr, Some(sort))?;
        self.require_sort(term, sort, expr)
    }

    fn require_sort(&self, term: Term, sort: Sort, expr: &SExpr<'_>) -> SyntaxResult<Term> {
        let term = self.builder.coerce_term(term, sort);
        if term.sort() != sort {
            return Err(expr.make_error(format!(
                "expected a term of sort {sort}, but this has sort {}",
                term.sort()
            )));
        }
        Ok(term)
    }

    /// `expected` only resolves an ambiguous constructor; the term may have another sort.
    pub fn parse_term(&mut self, expr: &SExpr<'_>, expected: Option<Sort>) -> SyntaxResult<Term> {
        let word = expr
            .as_atom()
            .zip(self.environment.signature)
            .filter(|(word, _)| !self.nonterminals.contains_key(*word));
        if let Some((value, sort)) =
            word.and_then(|(word, signature)| (signature.parse_constant)(word))
        {
            return Ok(Term::leaf(Node::Literal(value), sort));
        }
        if let Some(value) = parse_literal(expr)? {
            return Ok(Term::literal(self.decode_c_escapes(expr, value)?));
        }
        match (expr.as_symbol(), expr.as_list()) {
            (Some(name), _) => self.apply_symbol(expr, expr, name, &[], expected),
            (_, Some([head, operands @ ..])) => {
                ensure_stack(|| self.parse_application(expr, head, operands, expected))
            }
            _ => Err(expr.make_error("expected a term")),
        }
    }

    /// Returns the literal `expr` with CVC4's escapes if version 1 is declared, and otherwise `value`.
    /// A version 1 grammar is no such declaration: other solvers read those files by SMT-LIB's rules.
    fn decode_c_escapes(&self, expr: &SExpr<'_>, value: Value) -> SyntaxResult<Value> {
        if matches!(expr.kind, SExprKind::StringLiteral(raw) if raw.contains('\\'))
            && let Some(decoded) =
                parse_literal_with_escapes(expr, true)?.filter(|decoded| *decoded != value)
        {
            let is_declared = self.environment.forced_version_1 == Some(true);
            let mut first_escape = self.environment.first_c_escape.borrow_mut();
            if first_escape.is_none() && !is_declared && self.environment.is_version_1() {
                log::warn!(
                    "backslashes in strings are read as in SMT-LIB; `--lang=sygus1` reads them as C escapes"
                );
            }
            first_escape.get_or_insert((expr.span.clone(), is_declared));
            return Ok(if is_declared { decoded } else { value });
        }
        Ok(value)
    }

    fn parse_operands(&mut self, operands: &[SExpr<'_>]) -> SyntaxResult<Operands> {
        let mut parsed = Operands::new();
        for operand in operands {
            // In `(= items nil)`, the first operand gives the sort of the second.
            let previous_sort =
                parsed.last().map(Term::sort).filter(|_| operand.as_symbol().is_some());
            parsed.push(self.parse_term(operand, previous_sort)?);
        }
        Ok(parsed)
    }

    fn parse_application(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        operands: &[SExpr<'_>],
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        let usage = match (head.as_atom().unwrap_or_default(), operands) {
            ("let", [bindings, body]) => return self.parse_let(bindings, body, expected),
            ("forall", [variables, body]) => {
                return self.parse_binder(BinderKind::Forall, variables, body);
            }
            ("exists", [variables, body]) => {
                return self.parse_binder(BinderKind::Exists, variables, body);
            }
            ("lambda", [variables, body]) if !self.environment.names.contains_key("lambda") => {
                return self.parse_binder(BinderKind::Lambda, variables, body);
            }
            ("match", [subject, cases]) if !self.environment.names.contains_key("match") => {
                return self.parse_match(expr, subject, cases, expected);
            }
            ("!", [term, attributes @ ..]) => {
                return self.parse_annotated(term, attributes, expected);
            }
            ("as", [name, sort]) => return self.parse_qualified(expr, name, sort, &[]),
            ("_", [keyword, function])
                if let Some(Declaration::Variable(weight)) =
                    self.environment.names.get(&*format_weight_name(keyword, function))
                    && !self.builder.is_body =>
            {
                return Ok(weight.clone());
            }
            ("_", [name, ..]) => {
                return Err(make_unknown_name_error(
                    expr,
                    "indexed symbol",
                    name.as_symbol().unwrap_or("_"),
                ));
            }
            ("let", _) => "(let (bindings) term)".to_owned(),
            (keyword @ ("forall" | "exists"), _) => format!("({keyword} (variables) term)"),
            _ => {
                return match (head.as_symbol(), head.as_application()) {
                    (Some(name), _) => self.apply_symbol(expr, head, name, operands, expected),
                    (_, Some(("_", [name, indices @ ..]))) => {
                        self.apply_indexed_symbol(expr, head, name, indices, operands)
                    }
                    (_, Some(("as", [name, sort]))) => {
                        self.parse_qualified(expr, name, sort, operands)
                    }
                    _ if operands.is_empty() => {
                        Err(head.make_error("expected the name of a function"))
                    }
                    _ => {
                        let function = self.parse_term(head, None)?;
                        self.apply_function_term(expr, head, function, operands)
                    }
                };
            }
        };
        Err(expr.make_error(format!("expected `{usage}`")))
    }

    /// Parses the symbol `name`, which `head` spells, applied to zero or more `operands`.
    fn apply_symbol(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        name: &str,
        operands: &[SExpr<'_>],
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        let environment = self.environment;
        // A nonterminal or a parameter may have the name of an operator, which still applies.
        let is_applicable =
            |sort: Sort| expr.as_list().is_none() || matches!(sort, Sort::Function(_));
        if let Some(&(nonterminal, sort)) =
            self.nonterminals.get(name).filter(|nonterminal| is_applicable(nonterminal.1))
        {
            self.holes.push(nonterminal);
            let hole = Term::leaf(Node::Hole(self.holes.len() - 1), sort);
            return self.apply_function_term(expr, head, hole, operands);
        }
        let local = self.locals.get(name).and_then(|bound| bound.last());
        let named =
            || self.named_terms.iter().find(|named| *named.0 == *name).map(|named| &named.1);
        if let Some(local) = local.or_else(named).filter(|local| is_applicable(local.sort())) {
            return self.apply_function_term(expr, head, local.clone(), operands);
        }
        match environment.names.get(name) {
            Some(Declaration::Variable(variable))
                if !operands.is_empty()
                    && !is_applicable(variable.sort())
                    && (Op::from_name(name, operands.len()).is_some()
                        || environment.datatype_symbols.contains_key(name)) => {}
            Some(declared) => return self.parse_declared_call(expr, head, declared, operands),
            None => {}
        }
        if let Some(heap) =
            environment.heap.as_ref().filter(|_| Heap::has_symbol(name) && !self.builder.is_body)
        {
            let operands = self.parse_operands(operands)?;
            let term = heap
                .apply_symbol(name, &operands, &|sort| self.create_bound_variable("heap", sort));
            return term.ok_or_else(|| {
                expr.make_error(format!("`{name}` does not apply to these operands"))
            });
        }
        let primitive = environment
            .signature
            .and_then(|signature| signature.find_primitive(name, operands.len()));
        let built_in = primitive.map(Op::Primitive).or_else(|| Op::from_name(name, operands.len()));
        let built_in = built_in.or_else(|| Op::from_name(get_standard_name(name), operands.len()));
        let is_datatype_symbol = environment.datatype_symbols.contains_key(name);
        let tested = name
            .strip_prefix("is-")
            .filter(|name| environment.datatype_symbols.contains_key(*name));
        if built_in.is_none()
            && !is_datatype_symbol
            && tested.is_none()
            && !matches!(name, "tuple" | "tuple.unit" | "mkTuple")
        {
            return match RoundingMode::ALL.iter().find(|mode| mode.1 == name || mode.2 == name) {
                Some(mode) if operands.is_empty() => {
                    self.record_spelling(name);
                    Ok(Term::literal(Value::RoundingMode(mode.0)))
                }
                _ => Err(make_unknown_name_error(
                    head,
                    if expr.as_list().is_some() { "function" } else { "symbol" },
                    name,
                )),
            };
        }
        if !is_datatype_symbol {
            self.record_spelling(tested.map_or(name, |_| "is-"));
        }
        let operands = self.parse_operands(operands)?;
        let sorts: SmallVec<Sort, 4> = operands.iter().map(Term::sort).collect();
        let mut candidates = environment.resolve_datatype_symbol(name, &operands, expected);
        if is_datatype_symbol && candidates.is_empty() && operands.is_empty() {
            return Err(expr.make_error(format!(
                "the sort of `{name}` is ambiguous: write `(as {name} Sort)`"
            )));
        }
        candidates.extend(built_in.or_else(|| match (tested, &sorts[..]) {
            (Some(name), &[sort]) => find_constructor(sort, name).map(|constructor| Op::Datatype(DatatypeOp::Test(constructor))),
            _ if is_datatype_symbol || tested.is_some() => None,
            _ => {
                let fits = |sort: &Sort| matches!(sort, Sort::Datatype(datatype) if datatype.is_tuple() && datatype.arguments.len() == sorts.len());
                let sort = expected.filter(|sort| fits(sort) && sort.arguments().contains(&Sort::Real));
                Some(Op::Datatype(DatatypeOp::Construct(&sort.unwrap_or_else(|| Sort::tuple(&sorts)).constructors()[0])))
            }
        }));
        self.apply_first_operator(expr, name, candidates, &operands)
    }

    /// Records that the file calls a standard symbol `name`.
    fn record_spelling(&self, name: &str) {
        let Environment { dotted_conversions, spellings, .. } = self.environment;
        match name {
            "str.to.int" | "int.to.str" | "str.in.re" | "str.to.re" => {
                dotted_conversions.set(Some(true))
            }
            "str.to_int" | "str.from_int" | "str.to-int" | "str.from-int" | "str.in_re"
            | "str.to_re" => dotted_conversions.set(Some(false)),
            // Most applications are of short operators, which have no other name.
            "and" | "or" | "not" | "ite" | "=" | "=>" | "+" | "-" | "*" | "<" | "<=" | ">"
            | ">=" => {}
            _ => spellings.set(spellings.get().record_name(name, self.builder.is_body)),
        }
    }

    /// Applies the first of `candidates` that is well-sorted on `operands`.
    fn apply_first_operator(
        &self,
        expr: &SExpr<'_>,
        name: &str,
        candidates: impl IntoIterator<Item = Op>,
        operands: &[Term],
    ) -> SyntaxResult<Term> {
        let term = candidates
            .into_iter()
            .find_map(|op| self.builder.apply_operator(op, operands))
            .ok_or_else(|| {
                let sorts = operands.iter().map(Term::sort).join(", ");
                expr.make_error(format!("`{name}` does not apply to operands of sorts ({sorts})"))
            })?;
        validate_sort(term.sort(), expr)?;
        Ok(term)
    }

    fn apply_function_term(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        function: Term,
        arguments: &[SExpr<'_>],
    ) -> SyntaxResult<Term> {
        match function.sort() {
            _ if arguments.is_empty() => Ok(function),
            Sort::Function([params @ .., _]) if arguments.len() <= params.len() => {
                let arguments = self.parse_arguments(arguments, params)?;
                Ok(Term::op(Op::Array(ArrayOp::Apply), [function].into_iter().chain(arguments)))
            }
            sort => {
                let name =
                    head.as_symbol().map_or("this function".into(), |name| format!("`{name}`"));
                let param_count =
                    if let Sort::Function(sorts) = sort { sorts.len() - 1 } else { 0 };
                Err(expr.make_error(format!(
                    "{name} takes {param_count} argument(s) but is given {}",
                    arguments.len()
                )))
            }
        }
    }

    fn parse_arguments(
        &mut self,
        arguments: &[SExpr<'_>],
        params: &[Sort],
    ) -> SyntaxResult<Operands> {
        arguments
            .iter()
            .zip(params)
            .map(|(argument, &sort)| self.parse_term_of_sort(argument, sort))
            .collect()
    }

    fn apply_indexed_symbol(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        name: &SExpr<'_>,
        indices: &[SExpr<'_>],
        operands: &[SExpr<'_>],
    ) -> SyntaxResult<Term> {
        let name = name.as_symbol().unwrap_or("_");
        self.record_spelling(name);
        if let ("is" | "update" | "tuple.select" | "tuple.update", [index]) =
            (get_standard_name(name), indices)
        {
            let operands = self.parse_operands(operands)?;
            let op = operands
                .first()
                .and_then(|first| resolve_indexed_symbol(name, index, first.sort()));
            let name = format!("(_ {name} {})", index.as_symbol().unwrap_or("..."));
            return self.apply_first_operator(expr, &name, op, &operands);
        }
        let indices = indices.iter().map(parse_index).collect::<SyntaxResult<Vec<_>>>()?;
        let op = Op::from_indexed_name(name, &indices)
            .ok_or_else(|| make_unknown_name_error(head, "indexed operator", name))?;
        let operands = self.parse_operands(operands)?;
        self.apply_first_operator(expr, &op.to_string(), [op], &operands)
    }

    /// Parses `(as name sort)` applied to zero or more `operands`.
    fn parse_qualified(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        sort: &SExpr<'_>,
        operands: &[SExpr<'_>],
    ) -> SyntaxResult<Term> {
        let (name, sort) = (parse_name(head)?, self.environment.parse_sort(sort)?);
        let op = match (name, sort) {
            ("const", Sort::Array(_)) => Op::Array(ArrayOp::Const(sort.intern())),
            ("set.empty" | "emptyset", Sort::Set(element)) => Op::Set(SetOp::Empty(element)),
            ("seq.empty", Sort::Seq(element)) => Op::Seq(SeqOp::Empty(element)),
            ("seq.empty", Sort::String) => return Ok(Term::literal("")),
            _ => {
                let spelled = if operands.is_empty() { head } else { expr };
                let term = self.apply_symbol(spelled, head, name, operands, Some(sort))?;
                return self.require_sort(term, sort, expr);
            }
        };
        self.record_spelling(name);
        let operands = self.parse_operands(operands)?;
        self.apply_first_operator(expr, name, [op], &operands)
    }

    fn parse_declared_call(
        &mut self,
        expr: &SExpr<'_>,
        head: &SExpr<'_>,
        declared: &Declaration,
        arguments: &[SExpr<'_>],
    ) -> SyntaxResult<Term> {
        let name = head.as_symbol().unwrap_or_default();
        let term = match declared {
            Declaration::Variable(variable) => {
                self.apply_function_term(expr, head, variable.clone(), arguments)?
            }
            // A function's name alone stands for the `lambda` that calls it.
            Declaration::Callable { head, params, sort }
                if expr.as_list().is_none() && !params.is_empty() && !self.builder.is_body =>
            {
                Term::from_callee(head.clone(), params, *sort)
            }
            Declaration::Callable { head: callee, params, sort } => {
                let is_curried =
                    arguments.len() > params.len() && matches!(sort, Sort::Function(_));
                if arguments.len() != params.len() && !is_curried {
                    return Err(expr.make_error(format!(
                        "`{name}` takes {} argument(s) but is given {}",
                        params.len(),
                        arguments.len()
                    )));
                }
                let call = Term::new(
                    Node::Apply(callee.clone()),
                    self.parse_arguments(arguments, params)?,
                    *sort,
                );
                self.apply_function_term(expr, head, call, &arguments[params.len()..])?
            }
        };
        if self.builder.is_body {
            let cause = match declared {
                Declaration::Callable { head: Head::Function(index), .. } => {
                    (self.callees.iter().all(|callee| callee.0 != *index)).then_some(
                        "a function to synthesize needs the feature `:fwd-decls` or `:recursion`",
                    )
                }
                Declaration::Callable { head, sort, .. } => {
                    let call = Term::leaf(Node::Apply(head.clone()), *sort);
                    (call.contains_variable() || call.contains_function())
                        .then_some("it uses a declared variable or a function to synthesize")
                }
                Declaration::Variable(_) => Some("it is a declared variable"),
            };
            if let Some(cause) = cause {
                return Err(
                    expr.make_error(format!("`{name}` cannot occur in a function's body: {cause}"))
                );
            }
        }
        Ok(term)
    }

    /// A body keeps the source name, because it is printed.
    fn create_bound_variable(&self, name: &str, sort: Sort) -> Binding {
        let number = self.environment.bound_variable_count.get();
        self.environment.bound_variable_count.set(number + 1);
        Binding {
            name: if self.builder.is_body {
                name.into()
            } else {
                format!("{name}|{number}").into()
            },
            sort,
        }
    }

    fn parse_binder(
        &mut self,
        kind: BinderKind,
        variables: &SExpr<'_>,
        body: &SExpr<'_>,
    ) -> SyntaxResult<Term> {
        let declared = self.environment.parse_bindings(variables)?;
        let variables: Vec<Binding> = declared
            .iter()
            .map(|variable| self.create_bound_variable(&variable.name, variable.sort))
            .collect();
        let bindings = declared
            .into_iter()
            .zip(&variables)
            .map(|(variable, unique)| (variable.name, unique.to_local()));
        let term = self.parse_in_scope(&bindings.collect_vec(), body, None)?;
        let term = if kind == BinderKind::Lambda {
            term
        } else {
            self.require_sort(term, Sort::Bool, body)?
        };
        let term = Term::bind(kind, variables, term);
        validate_sort(term.sort(), body)?;
        Ok(term)
    }

    fn parse_annotated(
        &mut self,
        inner: &SExpr<'_>,
        attributes: &[SExpr<'_>],
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        let term = self.parse_term(inner, expected)?;
        for pair in attributes
            .windows(2)
            .filter(|pair| pair[0].as_atom() == Some(":named") && !self.builder.is_body)
        {
            let has_param = term.collect_subterms().iter().any(|subterm| {
                matches!(subterm.node(), Node::Param(_) | Node::Apply(Head::Sibling(_)))
            });
            if has_param || term.has_free_local() {
                return Err(pair[1]
                    .make_error("a `:named` term cannot use a parameter or a bound variable"));
            }
            self.named_terms.push((parse_name(&pair[1])?.into(), term.clone()));
        }
        Ok(term)
    }

    /// Rewrites a `match` into `ite`, testers and selectors.
    fn parse_match(
        &mut self,
        expr: &SExpr<'_>,
        subject: &SExpr<'_>,
        cases: &SExpr<'_>,
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        if !self.nonterminals.is_empty() {
            return Err(
                expr.make_error("`match` in a grammar is not supported: use testers and selectors")
            );
        }
        let subject = self.parse_term(subject, None)?;
        let apply = |op: DatatypeOp| Term::op(Op::Datatype(op), [subject.clone()]);
        let mut unmatched = subject.sort().constructors().iter().collect_vec();
        let mut branches: Vec<(Option<Term>, Term)> = Vec::new();
        for case in cases.as_list().unwrap_or_default() {
            let Some([pattern, body]) = case.as_list() else {
                return Err(case.make_error("expected `(pattern term)`"));
            };
            let (head, fields) =
                pattern.as_list().and_then(<[_]>::split_first).unwrap_or((pattern, &[]));
            let name = parse_name(head)?;
            let constructor = find_constructor(subject.sort(), name);
            let bindings = match constructor {
                Some(constructor) if constructor.fields.len() == fields.len() => fields
                    .iter()
                    .zip(0..)
                    .map(|(field, index)| {
                        Ok((
                            parse_name(field)?.into(),
                            apply(DatatypeOp::Select(constructor, index)),
                        ))
                    })
                    .collect::<SyntaxResult<Vec<(Symbol, Term)>>>()?,
                None if pattern.as_list().is_none() => vec![(name.into(), subject.clone())],
                _ => {
                    return Err(pattern
                        .make_error(format!("this is not a pattern of sort {}", subject.sort())));
                }
            };
            let branch = self.parse_in_scope(
                &bindings,
                body,
                expected.or(branches.first().map(|branch| branch.1.sort())),
            )?;
            if !unmatched.is_empty() {
                unmatched.retain(|other| constructor.is_some_and(|matched| matched != *other));
                branches.push((
                    constructor.map(|constructor| apply(DatatypeOp::Test(constructor))),
                    branch,
                ));
            }
        }
        if let Some(missing) = unmatched.first() {
            return Err(cases.make_error(format!("no case matches `{}`", missing.name)));
        }
        let (_, last) =
            branches.pop().ok_or_else(|| expr.make_error("`match` needs a term of a datatype"))?;
        branches.into_iter().try_rfold(last, |otherwise, (condition, then)| {
            let operands = condition.into_iter().chain([then, otherwise]).collect_vec();
            self.builder
                .apply_operator(Op::Ite, &operands)
                .ok_or_else(|| cases.make_error("these cases have different sorts"))
        })
    }

    fn parse_let(
        &mut self,
        bindings: &SExpr<'_>,
        body: &SExpr<'_>,
        expected: Option<Sort>,
    ) -> SyntaxResult<Term> {
        let mut bound: Vec<(Symbol, Term)> = Vec::new();
        for binding in
            bindings.as_list().ok_or_else(|| bindings.make_error("expected a list of bindings"))?
        {
            let (name, value) = match binding.as_application() {
                Some((name, [value])) => (name, self.parse_term(value, None)?),
                Some((name, [sort, value])) => {
                    self.environment.uses_other_version_1_syntax.set(true);
                    (name, self.parse_term_of_sort(value, self.environment.parse_sort(sort)?)?)
                }
                _ => return Err(binding.make_error("expected `(name term)`")),
            };
            self.environment.let_sorts.borrow_mut().push((binding.span.start, value.sort()));
            bound.push((name.into(), value));
        }
        if !self.builder.is_body {
            return self.parse_in_scope(&bound, body, expected);
        }
        let locals = bound.iter().map(|(name, value)| {
            (name.clone(), Term::leaf(Node::Local(name.clone()), value.sort()))
        });
        let body = self.parse_in_scope(&locals.collect_vec(), body, expected)?;
        let (names, values): (Vec<Symbol>, Vec<Term>) = bound.into_iter().unzip();
        let sort = body.sort();
        Ok(Term::new(Node::Apply(Head::Let(names.into())), values.into_iter().chain([body]), sort))
    }
}
