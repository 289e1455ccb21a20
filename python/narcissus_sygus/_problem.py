"""Problems: parsed from SyGuS text, or built from examples or from z3py expressions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._errors import ParseError
from ._terms import (
    Grammar,
    SortLike,
    format_list,
    format_literal,
    format_sort,
    format_symbol,
    format_synth_fun,
    infer_sort,
)


class Problem:
    """A synthesis problem. Use `parse` or one of the `from_` methods to create one."""

    def __init__(self, query: _native.Query, text: str) -> None:
        self._query = query
        self._z3_sorts: dict[str, Any] = {}
        self.text = text
        """The SyGuS script that contains the problem."""

    @staticmethod
    def from_text(source: str | os.PathLike[str]) -> Problem:
        """Return the last problem of `source`, which is SyGuS text or, as a path object, a file."""
        problems = parse(source)
        if not problems:
            cause = "there is no `(check-synth)`"
            raise ParseError(cause, 1, 1, cause)
        return problems[-1]

    @staticmethod
    def from_examples(
        examples: Iterable[tuple[object, object]] | Mapping[Any, object],
        grammar: Grammar | str | None = None,
        *,
        name: str = "f",
        params: Mapping[str, SortLike] | Sequence[str] | None = None,
        sort: SortLike = None,
        logic: str = "ALL",
    ) -> Problem:
        """Return the problem of finding a function that maps the inputs of each example to its output.

        The inputs are a tuple, or one value. `params` names them, by default `x` or else `x1`, `x2` and so on. Sorts
        that `params`, `sort` and `grammar` do not give are inferred from the first example.
        """
        pairs = examples.items() if isinstance(examples, Mapping) else examples
        rows = [(inputs if isinstance(inputs, tuple | list) else (inputs,), output) for inputs, output in pairs]
        if not rows:
            raise ValueError("`examples` is empty")
        first_inputs, first_output = rows[0]
        if params is None:
            params = ["x"] if len(first_inputs) == 1 else [f"x{index + 1}" for index in range(len(first_inputs))]
        for index, (inputs, _) in enumerate(rows):
            if len(inputs) != len(params):
                raise ValueError(f"the example at index {index} has {len(inputs)} input(s), not {len(params)}")
        if isinstance(params, Mapping):
            param_sorts = {param: format_sort(param_sort) for param, param_sort in params.items()}
        else:
            param_sorts = dict(zip(params, map(infer_sort, first_inputs), strict=True))
        if sort is None:
            sort = grammar.sort if isinstance(grammar, Grammar) else infer_sort(first_output)
        result_sort = format_sort(sort)

        commands = [format_synth_fun(name, param_sorts, result_sort, grammar)]
        for inputs, output in rows:
            call = [format_symbol(name), *map(format_literal, inputs, param_sorts.values())]
            actual = format_list(call) if inputs else call[0]
            commands.append(f"(constraint (= {actual} {format_literal(output, result_sort)}))")
        return _parse_commands(logic, commands)

    @staticmethod
    def from_z3(
        functions: Any,
        constraints: Any,
        *,
        assumptions: Any = (),
        grammars: Mapping[str, Grammar | str] | None = None,
        logic: str = "ALL",
    ) -> Problem:
        """Return the problem of finding `functions` such that `assumptions` imply `constraints`.

        A function is a `z3.Function` applied to its parameters, as in `f(x, y)`. Every other uninterpreted symbol is
        universally quantified. Each argument is one z3py expression or an iterable of them. `grammars` is keyed by
        function name.
        """
        from . import _z3

        commands, sorts = _z3.format_problem(functions, constraints, assumptions, grammars or {})
        problem = _parse_commands(logic, commands)
        problem._z3_sorts = sorts
        return problem

    def __str__(self) -> str:
        return self.text


def parse(source: str | os.PathLike[str]) -> list[Problem]:
    """Return a problem for each `check-synth` of `source`, which is SyGuS text or, as a path object, a file."""
    if isinstance(source, str) and source.endswith((".sl", ".sy")) and "(" not in source:
        cause = f"{source!r} is not SyGuS text; to read a file, pass a pathlib.Path"
        raise ParseError(cause, 1, 1, cause)
    text, name = (source, "<text>") if isinstance(source, str) else (_native.read_file(source), os.fspath(source))
    return [Problem(query, text) for query in _native.parse(text, name)]


def _parse_commands(logic: str, commands: list[str]) -> Problem:
    header = [f"(set-logic {format_symbol(logic)})", "(set-info :sygus-version 2.1)"]
    return Problem.from_text("\n".join([*header, *commands, "(check-synth)\n"]))
