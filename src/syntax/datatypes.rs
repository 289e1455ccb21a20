//! Declares datatypes, and resolves the names of their constructors, selectors and testers.

use foldhash::HashSet;

use super::diagnostic::SyntaxResult;
use super::environment::{DatatypeSymbol, Environment};
use super::limits::MAX_SORT_NODES;
use super::literals::{parse_index, parse_name};
use super::sexpr::SExpr;
use crate::problem::{SortDefinition, Term};
use crate::theory::{
    Constructor, ConstructorDeclaration, DatatypeDeclaration, DatatypeOp, Op, Sort, Value,
};

/// A datatype's name, its parameter count if that is stated apart, and its constructor list.
type DatatypeSyntax<'e, 'a> = (&'e SExpr<'a>, Option<u32>, &'e SExpr<'a>);

/// Pairs the two lists of a `declare-datatypes`.
pub(super) fn pair_datatypes<'e, 'a>(
    heads: &'e SExpr<'a>,
    bodies: &'e SExpr<'a>,
) -> SyntaxResult<Vec<DatatypeSyntax<'e, 'a>>> {
    let pair = |(head, body): (&'e SExpr<'a>, _)| match head.as_list() {
        Some([name, arity]) => Ok((name, Some(parse_index(arity)?), body)),
        _ => Err(head.make_error("expected `(Name arity)`")),
    };
    match heads.as_list().zip(bodies.as_list()) {
        Some((heads, bodies)) if heads.len() == bodies.len() => {
            heads.iter().zip(bodies).map(pair).collect()
        }
        _ => Err(bodies.make_error("expected one list of constructors for each `(Name arity)`")),
    }
}

/// Splits `(par (parameters) constructors)`; a plain constructor list has no parameters.
fn split_parameters<'e, 'a>(body: &'e SExpr<'a>) -> (&'e [SExpr<'a>], &'e SExpr<'a>) {
    match body.as_application() {
        Some(("par", [parameters, constructors])) => {
            (parameters.as_list().unwrap_or_default(), constructors)
        }
        _ => (&[], body),
    }
}

impl Environment {
    /// Declares mutually recursive datatypes, and returns the definitions of their names.
    pub fn declare_datatypes(
        &mut self,
        datatypes: &[DatatypeSyntax<'_, '_>],
    ) -> SyntaxResult<Vec<SortDefinition>> {
        let (mut declarations, mut definitions) = (Vec::new(), Vec::new());
        for &(name, arity, body) in datatypes {
            let parameter_count = split_parameters(body).0.len();
            if arity.is_some_and(|arity| arity as usize != parameter_count) {
                return Err(
                    body.make_error("the number of sort parameters is not the declared arity")
                );
            }
            let declaration = DatatypeDeclaration::declare(parse_name(name)?, parameter_count);
            let parameters = declaration.parameters.clone();
            definitions.push(self.define_sort(
                name,
                declaration.instantiate(&parameters),
                parameters,
            )?);
            declarations.push(declaration);
        }
        for (&(_, _, body), declaration) in datatypes.iter().zip(&declarations) {
            let (names, constructors) = split_parameters(body);
            let parameters = Environment::name_parameters(names, &declaration.parameters)?;
            declaration.define_constructors(self.parse_constructors(constructors, &parameters)?);
        }
        for (&(name, ..), definition) in datatypes.iter().zip(&definitions) {
            validate_datatype(name, definition.sort)?;
            self.add_datatype_symbols(definition.sort);
        }
        Ok(definitions)
    }

    fn parse_constructors(
        &self,
        list: &SExpr<'_>,
        parameters: &[(&str, Sort)],
    ) -> SyntaxResult<Vec<ConstructorDeclaration>> {
        let mut seen = HashSet::default();
        let mut parse_unique_name = |expr: &SExpr<'_>| {
            let name = parse_name(expr)?.to_owned();
            match seen.insert(name.clone()) {
                true => Ok(name),
                false => Err(expr.make_error(format!("`{name}` is declared twice"))),
            }
        };
        let items = list.as_list().filter(|items| !items.is_empty());
        let mut constructors = Vec::new();
        for item in items.ok_or_else(|| list.make_error("expected a list of constructors"))? {
            let (name, fields) = item.as_list().and_then(<[_]>::split_first).unwrap_or((item, &[]));
            let name = parse_unique_name(name)?;
            let fields = fields.iter().map(|field| match field.as_list() {
                Some([selector, sort]) => {
                    Ok((parse_unique_name(selector)?, self.parse_sort_with(sort, parameters)?))
                }
                _ => Err(field.make_error("expected `(selector Sort)`")),
            });
            constructors.push((name, fields.collect::<SyntaxResult<_>>()?));
        }
        Ok(constructors)
    }

    /// The operators that `name` may denote on `operands`. `expected` is the sort of the result, if
    /// the context gives it.
    pub fn resolve_datatype_symbol(
        &self,
        name: &str,
        operands: &[Term],
        expected: Option<Sort>,
    ) -> Vec<Op> {
        let resolve = |symbol: &DatatypeSymbol| {
            let get_constructor = |sort: Sort| {
                let constructor = sort.constructors().get(symbol.constructor);
                constructor
                    .filter(|constructor| constructor.datatype.declaration == symbol.declaration)
            };
            Some(Op::Datatype(match symbol.field {
                Some(field) => {
                    DatatypeOp::Select(get_constructor(operands.first()?.sort())?, field)
                }
                None => DatatypeOp::Construct(
                    expected
                        .and_then(get_constructor)
                        .or_else(|| get_constructor(infer_instance(symbol, operands)?))?,
                ),
            }))
        };
        let mut operators: Vec<Op> =
            self.datatype_symbols.get(name).into_iter().flatten().filter_map(resolve).collect();
        let sorts: Vec<Sort> = operands.iter().map(Term::sort).collect();
        operators.sort_by_key(|op| op.result_sort(&sorts) != expected);
        operators
    }
}

/// The instance of a parametric datatype that the sorts of a constructor's `operands` determine.
fn infer_instance(symbol: &DatatypeSymbol, operands: &[Term]) -> Option<Sort> {
    fn find_argument(parameter: Sort, pattern: Sort, actual: Sort) -> Option<Sort> {
        let mut pairs = pattern.arguments().iter().zip(actual.arguments());
        (pattern == parameter).then_some(actual).or_else(|| {
            pairs.find_map(|(&pattern, &actual)| find_argument(parameter, pattern, actual))
        })
    }
    let fields = &symbol.declaration.constructors()[symbol.constructor].1;
    // The last field is preferred, because in `(cons 1 reals)` the numeral may stand for a real.
    let arguments = symbol.declaration.parameters.iter().map(|&parameter| {
        let mut pairs = fields.iter().zip(operands).rev();
        pairs.find_map(|((_, pattern), operand)| find_argument(parameter, *pattern, operand.sort()))
    });
    Some(symbol.declaration.instantiate(&arguments.collect::<Option<Vec<Sort>>>()?))
}

/// Finds the constructor of `sort` called `name`.
pub(super) fn find_constructor(sort: Sort, name: &str) -> Option<&'static Constructor> {
    sort.constructors().iter().find(|constructor| constructor.name == name)
}

/// Resolves `(_ keyword index)` on a value of `sort`: a tester, an updater or a tuple selector.
pub(super) fn resolve_indexed_symbol(keyword: &str, index: &SExpr<'_>, sort: Sort) -> Option<Op> {
    let name = index.as_symbol()?;
    let find_tuple_field = || {
        let constructor =
            sort.constructors().first().filter(|constructor| constructor.datatype.is_tuple())?;
        Some((
            constructor,
            parse_index(index).ok().filter(|&field| (field as usize) < constructor.fields.len())?,
        ))
    };
    Some(Op::Datatype(match keyword {
        "is" => DatatypeOp::Test(find_constructor(sort, name)?),
        "update" => sort.constructors().iter().find_map(|constructor| {
            let field = constructor.fields.iter().position(|field| field.0 == name)?;
            Some(DatatypeOp::Update(constructor, field as u32))
        })?,
        "tuple.update" => {
            find_tuple_field().map(|(tuple, field)| DatatypeOp::Update(tuple, field))?
        }
        _ => find_tuple_field().map(|(tuple, field)| DatatypeOp::Select(tuple, field))?,
    }))
}

/// Checks that `sort` reaches finitely many sorts and has a finite value.
fn validate_datatype(name: &SExpr<'_>, sort: Sort) -> SyntaxResult<()> {
    let (mut seen, mut pending) = (HashSet::default(), vec![sort]);
    while let Some(next) = pending.pop() {
        if next.count_nodes() > MAX_SORT_NODES {
            return Err(name.make_error(
                "datatypes that nest themselves in their sort parameters are not supported",
            ));
        }
        if !next.has_canonical_values() {
            return Err(name.make_error(format!("fields of sort {next} are not supported")));
        }
        pending.extend(next.list_components().into_iter().filter(|&part| seen.insert(part)));
    }
    match Value::default_of(sort) {
        Some(_) => Ok(()),
        None => Err(name.make_error("this datatype is not well-founded: it has no finite value")),
    }
}
