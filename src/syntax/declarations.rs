//! The commands that declare symbols and add constraints.

use std::sync::Arc;

use super::datatypes::pair_datatypes;
use super::diagnostic::SyntaxResult;
use super::environment::{Declaration, Environment, validate_sort};
use super::heap::Heap;
use super::literals::{parse_index, parse_name, parse_weight};
use super::sexpr::SExpr;
use super::terms::{Scope, format_weight_name};
use super::unsupported::make_unknown_name_error;
use super::{Dialect, Query, SyntaxError, grammars};
use crate::problem::{
    BinderKind, Binding, Function, GrammarContext, Head, Macro, Node, Objective, Problem,
    RecursiveGroup, Symbol, Term, WeightSymbol, ensure_stack, get_source_name,
};
use crate::theory::{Op, Sort};

/// The symbols and constraints of a script so far. A clone is a snapshot that can be restored.
#[derive(Clone, Debug, Default)]
pub(super) struct Declarations {
    pub environment: Environment,
    pub problem: Problem,
    /// Whether `problem.logic` was set by the caller, so that `set-logic` is ignored.
    pub is_logic_forced: bool,
    /// Whether the caller permits commands that name a program to run.
    pub allows_oracles: bool,
    /// The features `:fwd-decls` and `:recursion`.
    has_forward_calls: bool,
    has_recursion: bool,
    /// The declared names that are also operators, and so hide them.
    shadowed_names: Vec<Symbol>,
}

impl Declarations {
    /// Builds a query from the commands parsed so far.
    pub fn build_query(&self) -> Query {
        let environment = &self.environment;
        let version_1 = environment.is_version_1();
        let dialect = Dialect {
            version_1,
            short_sorts: environment.short_sorts.get().unwrap_or(version_1),
            dotted_conversions: environment.dotted_conversions.get().unwrap_or(version_1),
            short_floats: environment.short_floats.get(),
            spellings: environment.spellings.get().exclude_names(|name| {
                environment.names.contains_key(name)
                    || environment.datatype_symbols.contains_key(name)
            }),
            c_escapes: matches!(*environment.first_c_escape.borrow(), Some((_, true))),
        };
        Query { problem: self.problem.clone(), dialect }
    }

    /// Executes a command that declares a symbol or adds a constraint.
    pub fn execute_command(&mut self, command: &SExpr<'_>) -> SyntaxResult<()> {
        let (keyword, arguments) = command
            .as_application()
            .ok_or_else(|| command.make_error("expected a command in parentheses"))?;
        if matches!(keyword, "set-options" | "declare-primed-var") {
            self.environment.uses_other_version_1_syntax.set(true);
        }
        if !self.environment.weight_keywords.is_empty() {
            self.declare_weight_symbols(command);
        }
        match (keyword, arguments) {
            ("constraint", [term]) => {
                let formula = self.parse_formula(term, true)?;
                self.problem.constraints.push(formula);
            }
            ("assume", [term]) => {
                let formula = self.parse_formula(term, false)?;
                self.problem.assumptions.push(formula);
            }
            ("set-logic", [_]) if self.is_logic_forced => {}
            ("set-logic", [logic]) => {
                let logic = parse_name(logic)?;
                let unprefixed =
                    ["PBE_", "Inv_", "CHC_"].iter().find_map(|prefix| logic.strip_prefix(prefix));
                self.problem.logic = unprefixed.unwrap_or(logic).to_owned();
            }
            ("set-feature", [feature, value]) => {
                let is_enabled = value.as_atom() == Some("true");
                match feature.as_atom() {
                    Some(":fwd-decls") => self.has_forward_calls = is_enabled,
                    Some(":recursion") => self.has_recursion = is_enabled,
                    Some(":weights") if is_enabled => self.declare_weight("weight", 0),
                    _ => {}
                }
            }
            ("set-options" | "set-feature", [_, ..]) => {}
            ("declare-weight", [name, attributes @ ..]) => {
                let default =
                    attributes.windows(2).find(|pair| pair[0].as_atom() == Some(":default"));
                self.declare_weight(
                    parse_name(name)?,
                    default.map_or(Ok(0), |pair| parse_weight(&pair[1]))?,
                )
            }
            ("optimize-synth", [objectives, ..]) if let Some(objectives) = objectives.as_list() => {
                self.problem.objectives = objectives
                    .iter()
                    .map(|objective| self.parse_objective(objective))
                    .collect::<SyntaxResult<_>>()?
            }
            _ if is_oracle_command(keyword) => {
                self.execute_oracle_command(command, keyword, arguments)?
            }
            // UCLID5 writes a function sort this way.
            ("declare-var", [name, params @ .., arrow, sort]) if arrow.as_atom() == Some("->") => {
                self.declare_function_variable(name, params, sort)?
            }
            ("define-sort", [name, sort]) => self.define_sort(name, &[], sort)?,
            ("define-sort", [name, params, sort]) if let Some(params) = params.as_list() => {
                self.define_sort(name, params, sort)?
            }
            ("declare-sort", [name, arity @ ..]) if arity.len() <= 1 => {
                if let Some(arity) = arity.first()
                    && parse_index(arity)? > 0
                {
                    return Err(
                        arity.make_error("uninterpreted sorts with parameters are not supported")
                    );
                }
                let sort =
                    Sort::declare_uninterpreted(super::quote_symbol(parse_name(name)?).into());
                self.problem.sorts.push(self.environment.define_sort(name, sort, Vec::new())?);
            }
            ("declare-heap", [sorts]) if let Some([location, data]) = sorts.as_list() => {
                let (location, data) =
                    (self.environment.parse_sort(location)?, self.environment.parse_sort(data)?);
                self.environment.heap = Some(Heap {
                    contents: self.add_fresh_variable(
                        "heap",
                        validate_sort(Sort::array(location, data), sorts)?,
                    ),
                    domain: self
                        .add_fresh_variable("heap.domain", Sort::array(location, Sort::Bool)),
                    nil: self.add_fresh_variable("sep.nil", location),
                })
            }
            ("declare-datatype", [name, constructors]) => self
                .problem
                .sorts
                .extend(self.environment.declare_datatypes(&[(name, None, constructors)])?),
            ("declare-datatypes", [heads, bodies]) => self
                .problem
                .sorts
                .extend(self.environment.declare_datatypes(&pair_datatypes(heads, bodies)?)?),
            ("define-fun", [name, params, sort, body]) => {
                self.define_fun(name, self.environment.parse_bindings(params)?, sort, body)?
            }
            ("define-const", [name, sort, body]) => {
                self.define_fun(name, Vec::new(), sort, body)?
            }
            ("define-fun-rec", [head @ .., body]) if head.len() == 3 => {
                self.define_recursive_group(&[(head, body)])?
            }
            ("define-funs-rec", [heads, bodies])
                if let Some((heads, bodies)) = heads.as_list().zip(bodies.as_list())
                    && heads.len() == bodies.len()
                    && heads
                        .iter()
                        .all(|head| head.as_list().is_some_and(|head| head.len() == 3)) =>
            {
                let heads = heads.iter().filter_map(SExpr::as_list);
                self.define_recursive_group(&heads.zip(bodies).collect::<Vec<_>>())?
            }
            ("declare-var" | "declare-const", [name, sort]) => {
                self.declare_variable(name, "", self.environment.parse_sort(sort)?)?
            }
            ("declare-fun", [name, params, sort]) if let Some(params) = params.as_list() => {
                self.declare_function_variable(name, params, sort)?
            }
            ("declare-primed-var", [name, sort]) => {
                let sort = self.environment.parse_sort(sort)?;
                self.declare_variable(name, "", sort)?;
                self.declare_variable(name, "!", sort)?;
            }
            ("synth-fun", [name, params, sort, grammar @ ..]) if grammar.len() <= 2 => {
                self.declare_synth_fun(name, params, self.environment.parse_sort(sort)?, grammar)?;
            }
            ("synth-inv", [name, params, grammar @ ..]) if grammar.len() <= 2 => {
                self.declare_synth_fun(name, params, Sort::Bool, grammar)?;
            }
            ("inv-constraint", [invariant, pre, trans, post]) => {
                self.add_inv_constraint(invariant, pre, trans, post)?
            }
            ("chc-constraint", [variables, body, head]) => {
                self.add_chc_constraint(variables, body, head)?
            }
            _ => {
                return Err(match get_command_usage(keyword) {
                    Some(usage) => command.make_error(format!("expected `({keyword}{usage})`")),
                    None => make_unknown_name_error(command, "command", keyword),
                });
            }
        }
        match &*self.environment.first_c_escape.borrow() {
            Some((span, false)) if self.environment.forced_version_1 == Some(true) => {
                Err(SyntaxError::new(
                    span.clone(),
                    "this backslash is an escape in version 1, which only a later command indicates: pass `--lang=sygus1`",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Parses `expr` in the scope of `params`, and defines the names that it gives with `:named`.
    pub(super) fn parse_term(
        &mut self,
        expr: &SExpr<'_>,
        params: &[Binding],
        sort: Sort,
    ) -> SyntaxResult<Term> {
        let mut scope = Scope::new(&self.environment, params);
        let term = scope.parse_term_of_sort(expr, sort)?;
        for (name, body) in scope.named_terms {
            self.add_macro(expr, Macro { name, params: Vec::new(), body })?;
        }
        Ok(term)
    }

    /// Parses a constraint if `is_positive` is set, and otherwise an assumption.
    fn parse_formula(&mut self, expr: &SExpr<'_>, is_positive: bool) -> SyntaxResult<Term> {
        let formula = self.parse_term(expr, &[], Sort::Bool)?;
        Ok(self.hoist_quantifiers(&formula, is_positive, &mut Default::default()))
    }

    /// Replaces the variables of each effectively universal quantifier that only connectives enclose
    /// by declared variables.
    fn hoist_quantifiers(
        &mut self,
        formula: &Term,
        is_positive: bool,
        cache: &mut foldhash::HashMap<(Term, bool), Term>,
    ) -> Term {
        if !formula.contains_binder() {
            return formula.clone();
        }
        // A shared subformula is one formula, so its occurrences may share their variables.
        if let Some(cached) = cache.get(&(formula.clone(), is_positive)) {
            return cached.clone();
        }
        let universal = if is_positive { BinderKind::Forall } else { BinderKind::Exists };
        let result = match (formula.as_binder(), formula.as_op()) {
            (Some((binder, _)), _) if binder.kind == universal => {
                let variables = binder.variables.iter().map(|variable| {
                    self.add_fresh_variable(get_source_name(&variable.name), variable.sort)
                });
                let body = formula.instantiate(&variables.collect::<Vec<_>>());
                ensure_stack(|| self.hoist_quantifiers(&body, is_positive, cache))
            }
            (_, Some(op @ (Op::And | Op::Or | Op::Not | Op::Implies | Op::Ite))) => formula
                .with_operands(formula.operands().iter().enumerate().map(|(index, operand)| {
                    let is_negated =
                        op == Op::Not || op == Op::Implies && index + 1 < formula.operands().len();
                    match (op, index) {
                        (Op::Ite, 0) => operand.clone(),
                        _ => ensure_stack(|| {
                            self.hoist_quantifiers(operand, is_positive != is_negated, cache)
                        }),
                    }
                })),
            _ => formula.clone(),
        };
        cache.insert((formula.clone(), is_positive), result.clone());
        result
    }

    fn declare_symbol(
        &mut self,
        name_expr: &SExpr<'_>,
        name: &str,
        declared: Declaration,
    ) -> SyntaxResult<()> {
        let is_operator = Op::from_name(name, 2).is_some()
            || self.environment.datatype_symbols.contains_key(name);
        self.shadowed_names.extend(is_operator.then(|| name.into()));
        match self.environment.names.insert(name.into(), declared) {
            Some(_) => Err(name_expr.make_error(format!("`{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    /// Parses the name of a definition, which must not be an operator of the logic.
    fn parse_defined_name(&self, expr: &SExpr<'_>) -> SyntaxResult<Symbol> {
        let name = parse_name(expr)?;
        match Op::from_name(name, 2).filter(|&op| is_in_logic(op, &self.problem.logic)) {
            Some(_) => Err(expr.make_error(format!(
                "`{name}` is an operator of the logic, so it cannot be redefined"
            ))),
            None => Ok(name.into()),
        }
    }

    fn define_sort(
        &mut self,
        name: &SExpr<'_>,
        params: &[SExpr<'_>],
        sort: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let declare = |param| Ok(Sort::declare_uninterpreted(parse_name(param)?.into()));
        let placeholders = params.iter().map(declare).collect::<SyntaxResult<Vec<Sort>>>()?;
        let sort = self
            .environment
            .parse_sort_with(sort, &Environment::name_parameters(params, &placeholders)?)?;
        self.problem.sorts.push(self.environment.define_sort(name, sort, placeholders)?);
        Ok(())
    }

    fn define_fun(
        &mut self,
        name: &SExpr<'_>,
        params: Vec<Binding>,
        sort: &SExpr<'_>,
        body: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let defined_name = self.parse_defined_name(name)?;
        let body = self.parse_term(body, &params, self.environment.parse_sort(sort)?)?;
        self.add_macro(name, Macro { name: defined_name, params, body })
    }

    fn add_macro(&mut self, name_expr: &SExpr<'_>, defined: Macro) -> SyntaxResult<()> {
        let defined = Arc::new(defined);
        self.problem.macros.push(defined.clone());
        self.declare_symbol(name_expr, &defined.name, Declaration::from_macro(&defined))
    }

    /// Each of `definitions` is a head, which is a name, parameters and a sort, and a body.
    fn define_recursive_group(
        &mut self,
        definitions: &[(&[SExpr<'_>], &SExpr<'_>)],
    ) -> SyntaxResult<()> {
        let mut signatures = Vec::new();
        for (index, (head, _)) in definitions.iter().enumerate() {
            let name = self.parse_defined_name(&head[0])?;
            let (params, sort) = (
                self.environment.parse_bindings(&head[1])?,
                self.environment.parse_sort(&head[2])?,
            );
            self.declare_symbol(
                &head[0],
                &name,
                Declaration::from_signature(Head::Sibling(index), &params, sort),
            )?;
            signatures.push((name, params, sort));
        }
        let mut group = RecursiveGroup { definitions: Vec::new() };
        for ((name, params, sort), (_, expr)) in signatures.into_iter().zip(definitions) {
            let body = self.parse_term(expr, &params, sort)?.expand_macros();
            let body = body.ok_or_else(|| {
                expr.make_error("this body is too large once its macros are expanded")
            })?;
            group.definitions.push(Macro { name, params, body });
        }
        let group = Arc::new(group);
        self.environment.add_recursive_group(&group);
        self.problem.recursive_groups.push(group);
        Ok(())
    }

    pub(super) fn declare_variable(
        &mut self,
        name_expr: &SExpr<'_>,
        suffix: &str,
        sort: Sort,
    ) -> SyntaxResult<()> {
        let name = format!("{}{suffix}", parse_name(name_expr)?);
        let variable = self.add_fresh_variable(&name, sort);
        self.declare_symbol(name_expr, &name, Declaration::Variable(variable))
    }

    fn declare_function_variable(
        &mut self,
        name: &SExpr<'_>,
        params: &[SExpr<'_>],
        result: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let params = params.iter().map(|param| self.environment.parse_sort(param));
        let sort = Sort::function(
            &params.collect::<SyntaxResult<Vec<_>>>()?,
            self.environment.parse_sort(result)?,
        );
        self.declare_variable(name, "", validate_sort(sort, result)?)
    }

    fn declare_weight(&mut self, keyword: &str, default: i64) {
        self.environment.weight_keywords.retain(|(declared, _)| **declared != *keyword);
        self.environment.weight_keywords.push((keyword.into(), default));
    }

    /// Creates a variable for each weight symbol in `command` that has none yet.
    fn declare_weight_symbols(&mut self, command: &SExpr<'_>) {
        let mut pending = vec![command];
        while let Some(expr) = pending.pop() {
            pending.extend(expr.as_list().unwrap_or_default());
            if let Some(("_", [keyword, name])) = expr.as_application()
                && let key = format_weight_name(keyword, name)
                && !self.environment.names.contains_key(&*key)
                && let Some((keyword, _)) = self
                    .environment
                    .weight_keywords
                    .iter()
                    .find(|declared| keyword.as_symbol() == Some(&declared.0))
                && let Some(function) = self
                    .problem
                    .functions
                    .iter()
                    .position(|function| name.as_symbol() == Some(&function.name))
            {
                let symbol = WeightSymbol {
                    variable: self.problem.variables.len(),
                    function,
                    keyword: keyword.clone(),
                };
                let variable = self.add_fresh_variable(&symbol.keyword, Sort::Int);
                self.environment.names.insert(key.into(), Declaration::Variable(variable));
                self.problem.weight_symbols.push(symbol);
            }
        }
    }

    fn parse_objective(&self, expr: &SExpr<'_>) -> SyntaxResult<Objective> {
        let attributes = expr
            .as_application()
            .filter(|application| application.0 == "!")
            .map_or(&[][..], |application| application.1);
        let is_maximized = !attributes.iter().any(|attribute| attribute.as_atom() == Some(":min"));
        let term = Scope::new(&self.environment, &[]).parse_term(expr, None)?;
        let is_quantified = |subterm: &Term| matches!(*subterm.node(), Node::Variable(index) if self.problem.weight_symbols.iter().all(|symbol| symbol.variable != index));
        if term.collect_subterms_deeply().iter().any(is_quantified) {
            return Err(expr.make_error("an objective cannot use a declared variable"));
        }
        match term.sort() {
            Sort::Int | Sort::Real | Sort::BitVec(_) => Ok(Objective { term, is_maximized }),
            sort => Err(expr.make_error(format!("objectives of sort {sort} are not supported"))),
        }
    }

    /// Variables are identified by index, so `name` need not be unique.
    pub(super) fn add_fresh_variable(&mut self, name: &str, sort: Sort) -> Term {
        self.problem.variables.push(Binding { name: name.into(), sort });
        Term::leaf(Node::Variable(self.problem.variables.len() - 1), sort)
    }

    fn declare_synth_fun(
        &mut self,
        name_expr: &SExpr<'_>,
        params: &SExpr<'_>,
        sort: Sort,
        grammar: &[SExpr<'_>],
    ) -> SyntaxResult<()> {
        let (name, params) = (parse_name(name_expr)?, self.environment.parse_bindings(params)?);
        let declared = Declaration::from_signature(
            Head::Function(self.problem.functions.len()),
            &params,
            sort,
        );
        self.declare_symbol(name_expr, name, declared)?;
        let earlier =
            self.problem.functions.iter().map(|function| function.name.clone()).enumerate();
        let own = self.has_recursion.then(|| (self.problem.functions.len(), name.into()));
        let callees: Vec<(usize, Symbol)> =
            earlier.take_while(|_| self.has_forward_calls).chain(own).collect();
        let function = match grammar.split_last() {
            None => {
                let shadowed_names: Vec<&str> =
                    self.shadowed_names.iter().map(|name| &**name).collect();
                let Problem { logic, recursive_groups, .. } = &self.problem;
                let context =
                    GrammarContext { logic, recursive_groups, shadowed_names: &shadowed_names };
                Function::with_default_grammar(name, params, sort, &context)
            }
            Some((rules, declared)) => {
                self.environment.version_1_grammar = Some(declared.is_empty());
                let grammar = grammars::parse_grammar_with_callees(
                    &self.environment,
                    &params,
                    &callees,
                    sort,
                    declared.first(),
                    rules,
                )?;
                Function::new(name, params, grammar)
            }
        };
        self.problem.functions.push(Function { callees, ..function });
        Ok(())
    }

    fn add_inv_constraint(
        &mut self,
        name: &SExpr<'_>,
        pre: &SExpr<'_>,
        trans: &SExpr<'_>,
        post: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let Some(&Declaration::Callable { head: Head::Function(index), sort: Sort::Bool, .. }) =
            self.environment.names.get(parse_name(name)?)
        else {
            return Err(name.make_error("expected the name of a Boolean function to synthesize"));
        };
        let params = self.problem.functions[index].params.clone();
        let mut state = |suffix: &str| -> Vec<Term> {
            params
                .iter()
                .map(|param| {
                    self.add_fresh_variable(&format!("{}{suffix}", param.name), param.sort)
                })
                .collect()
        };
        let (current, next) = (state(""), state("!"));
        let call = |head: Head, arguments: &[Term]| {
            Term::new(Node::Apply(head), arguments.iter().cloned(), Sort::Bool)
        };
        let predicate = |name: &SExpr<'_>, arguments: &[Term]| match self
            .environment
            .names
            .get(parse_name(name)?)
        {
            Some(Declaration::Callable { head, params, sort: Sort::Bool })
                if params.iter().copied().eq(arguments.iter().map(Term::sort)) =>
            {
                Ok(call(head.clone(), arguments))
            }
            _ => Err(name.make_error(format!(
                "expected a Boolean `define-fun` over the {} state variables",
                arguments.len()
            ))),
        };
        let (holds_current, holds_next) =
            (call(Head::Function(index), &current), call(Head::Function(index), &next));
        let step = Term::op(
            Op::And,
            [holds_current.clone(), predicate(trans, &[&current[..], &next[..]].concat())?],
        );
        let clauses = [
            [predicate(pre, &current)?, holds_current.clone()],
            [step, holds_next],
            [holds_current, predicate(post, &current)?],
        ];
        self.problem.constraints.extend(clauses.map(|clause| Term::op(Op::Implies, clause)));
        Ok(())
    }

    fn add_chc_constraint(
        &mut self,
        variables: &SExpr<'_>,
        body: &SExpr<'_>,
        head: &SExpr<'_>,
    ) -> SyntaxResult<()> {
        let bindings = self.environment.parse_bindings(variables)?;
        let variables: Vec<Term> =
            bindings.iter().map(|bound| self.add_fresh_variable(&bound.name, bound.sort)).collect();
        let clause = [
            self.parse_term(body, &bindings, Sort::Bool)?,
            self.parse_term(head, &bindings, Sort::Bool)?,
        ];
        let clause = Term::op(Op::Implies, clause).substitute_params(&variables);
        let clause = self.hoist_quantifiers(&clause, true, &mut Default::default());
        self.problem.constraints.push(clause);
        Ok(())
    }
}

/// Whether `op` belongs to `logic`. Where the logic names no theory, only an operator of the core
/// or one that a default grammar over integers, strings or bit-vectors may use counts.
fn is_in_logic(op: Op, logic: &str) -> bool {
    let has_any = |names: &[&str]| {
        logic.is_empty() || logic.ends_with("ALL") || names.iter().any(|name| logic.contains(name))
    };
    match op {
        Op::Not | Op::And | Op::Or | Op::Xor | Op::Implies | Op::Eq | Op::Distinct | Op::Ite => {
            true
        }
        Op::Array(_) => logic.ends_with("ALL") || logic.trim_start_matches("QF_").starts_with('A'),
        Op::Real(_) => logic.ends_with("ALL") || logic.contains("RA"),
        _ if op.name().starts_with("bv") || op == Op::Concat => has_any(&["BV"]),
        _ if op.name().contains('.') => {
            logic.ends_with("ALL") || op.name().starts_with("str.") && has_any(&["S"])
        }
        Op::Extension(_) => false,
        _ => has_any(&["IA", "RA"]),
    }
}

/// Whether `keyword` starts a command that names a program to run.
pub(super) fn is_oracle_command(keyword: &str) -> bool {
    keyword.starts_with("oracle-") || keyword.starts_with("declare-") && keyword.contains("-oracle")
}

fn get_command_usage(keyword: &str) -> Option<&'static str> {
    Some(match keyword {
        "constraint" | "assume" => " term",
        "set-logic" => " name",
        "set-option" | "set-options" | "set-info" | "set-feature" => " :keyword value",
        "check-synth" | "exit" => "",
        "define-sort" => " name () Sort",
        "define-fun" | "define-fun-rec" => " name (parameters) Sort term",
        "define-funs-rec" => " ((name (parameters) Sort) ...) (term ...)",
        "optimize-synth" => " (objective ...)",
        "define-const" => " name Sort term",
        "declare-fun" => " name (Sort ...) Sort",
        "declare-heap" => " (Location Data)",
        "declare-sort" => " name 0",
        "declare-datatype" => " name ((constructor (selector Sort) ...) ...)",
        "declare-datatypes" => " ((name arity) ...) (constructors ...)",
        "declare-var" | "declare-const" | "declare-primed-var" => " name Sort",
        "synth-fun" => " name (parameters) Sort grammar",
        "synth-inv" => " name (parameters) grammar",
        "inv-constraint" => " invariant pre trans post",
        "chc-constraint" => " (variables) body head",
        _ => return None,
    })
}
