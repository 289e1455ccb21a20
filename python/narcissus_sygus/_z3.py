"""Converts between z3py expressions and SyGuS text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import z3

from . import _native
from ._terms import Grammar, format_list, format_symbol, format_synth_fun


def format_problem(
    functions: Any, constraints: Any, assumptions: Any, grammars: Mapping[str, Grammar | str]
) -> tuple[list[str], dict[str, Any]]:
    """Return the commands that state the problem, and its user-defined sorts by name."""
    calls, constraints, assumptions = map(_list_expressions, (functions, constraints, assumptions))
    if unknown_names := grammars.keys() - {call.decl().name() for call in calls}:
        raise ValueError(f"`grammars` has keys that name no function: {sorted(unknown_names)}")
    subterms = list(_walk_expressions([*calls, *constraints, *assumptions]))
    sorts: dict[str, Any] = {}
    for subterm in subterms:
        _collect_sorts(subterm.sort(), sorts)
    commands = _format_sort_declarations(sorts)

    target_ids = {call.decl().get_id() for call in calls}
    for call in calls:
        params = {param.decl().name(): param.sort().sexpr() for param in call.children() if _is_variable(param)}
        if not _is_uninterpreted(call) or len(params) != call.num_args():
            raise ValueError(f"{call} is not an uninterpreted function applied to distinct variables")
        name = call.decl().name()
        commands.append(format_synth_fun(name, params, call.sort().sexpr(), grammars.get(name)))
    symbols = {
        term.decl().get_id(): term.decl()
        for term in _walk_expressions([*constraints, *assumptions])
        if _is_uninterpreted(term) and term.decl().get_id() not in target_ids
    }
    for symbol in symbols.values():
        name, sort = format_symbol(symbol.name()), symbol.range().sexpr()
        domain = [symbol.domain(index).sexpr() for index in range(symbol.arity())]
        declaration = f"declare-fun {name} {format_list(domain)}" if domain else f"declare-var {name}"
        commands.append(f"({declaration} {sort})")
    commands += [f"(assume {term.sexpr()})" for term in assumptions]
    return commands + [f"(constraint {term.sexpr()})" for term in constraints], sorts


def convert_definition(definition: _native.Definition, arguments: Sequence[Any], sorts: Mapping[str, Any]) -> Any:
    """Return the body of `definition` applied to `arguments`, or to constants named after its parameters."""
    params = definition.params
    if arguments and len(arguments) != len(params):
        raise TypeError(f"`{definition.name}` takes {len(params)} argument(s), not {len(arguments)}")
    # z3 parses only assertions, so the terms become the operands of an uninterpreted predicate.
    names = [f"|argument {index}|" for index in range(len(params))]
    function_name = format_symbol(definition.name)
    call = format_list([function_name, *names]) if names else function_name
    script = [
        definition.format_expanded_definition(),
        *(f"(declare-const {name} {sort})" for name, (_, sort) in zip(names, params, strict=True)),
        f"(declare-fun |term list| {format_list([*(sort for _, sort in params), definition.sort])} Bool)",
        f"(assert {format_list(['|term list|', *names, call])})",
    ]
    context = next((argument.ctx for argument in arguments if z3.is_expr(argument)), None)
    *placeholders, body = z3.parse_smt2_string("".join(script), sorts=sorts, ctx=context)[0].children()
    arguments = arguments or [z3.Const(name, term.sort()) for (name, _), term in zip(params, placeholders, strict=True)]
    pairs = [(term, _cast_argument(term, argument)) for term, argument in zip(placeholders, arguments, strict=True)]
    return z3.substitute(body, pairs)


def _cast_argument(placeholder: Any, argument: Any) -> Any:
    if isinstance(argument, str) and z3.is_string(placeholder):
        return z3.StringVal(argument, placeholder.ctx)
    return placeholder.sort().cast(argument)


def _list_expressions(expressions: Any) -> list[Any]:
    items = [expressions] if z3.is_ast(expressions) or isinstance(expressions, bool) else list(expressions)
    if declarations := [item for item in items if z3.is_func_decl(item)]:
        raise TypeError(f"apply {declarations[0]} to its parameters, as in {declarations[0]}(x)")
    return [z3.BoolVal(item) if isinstance(item, bool) else item for item in items]


def _walk_expressions(roots: list[Any]) -> Iterator[Any]:
    pending, visited_ids = roots[::-1], set()
    while pending:
        term = pending.pop()
        if term.get_id() not in visited_ids:
            visited_ids.add(term.get_id())
            yield term
            pending += term.children()[::-1]


def _is_uninterpreted(term: Any) -> bool:
    return bool(z3.is_app(term) and term.decl().kind() == z3.Z3_OP_UNINTERPRETED)


def _is_variable(term: Any) -> bool:
    return _is_uninterpreted(term) and term.num_args() == 0


def _list_selectors(sort: Any, constructor_index: int) -> list[Any]:
    return [sort.accessor(constructor_index, index) for index in range(sort.constructor(constructor_index).arity())]


def _collect_sorts(sort: Any, sorts: dict[str, Any]) -> None:
    """Add the datatypes and uninterpreted sorts that `sort` mentions to `sorts`."""
    components = []
    if sort.kind() == z3.Z3_ARRAY_SORT:
        components = [sort.domain(), sort.range()]
    elif sort.kind() == z3.Z3_SEQ_SORT and not sort.is_string():
        components = [sort.basis()]
    elif sort.kind() in (z3.Z3_DATATYPE_SORT, z3.Z3_UNINTERPRETED_SORT) and sort.name() not in sorts:
        sorts[sort.name()] = sort
        if sort.kind() == z3.Z3_DATATYPE_SORT:
            indices = range(sort.num_constructors())
            components = [selector.range() for index in indices for selector in _list_selectors(sort, index)]
    for component in components:
        _collect_sorts(component, sorts)


def _format_sort_declarations(sorts: Mapping[str, Any]) -> list[str]:
    def format_constructor(sort: Any, index: int) -> str:
        fields = (f"({format_symbol(field.name())} {field.range().sexpr()})" for field in _list_selectors(sort, index))
        return format_list([format_symbol(sort.constructor(index).name()), *fields])

    commands = [f"(declare-sort {sort.sexpr()} 0)" for sort in sorts.values() if sort.kind() != z3.Z3_DATATYPE_SORT]
    if datatypes := [sort for sort in sorts.values() if sort.kind() == z3.Z3_DATATYPE_SORT]:
        names = format_list(f"({sort.sexpr()} 0)" for sort in datatypes)
        bodies = format_list(
            format_list(format_constructor(sort, index) for index in range(sort.num_constructors()))
            for sort in datatypes
        )
        commands.append(f"(declare-datatypes {names} {bodies})")
    return commands
