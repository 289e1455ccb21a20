"""Solves problems and checks solutions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

from . import _native
from ._problem import Problem

if TYPE_CHECKING:
    from threading import Event


ProblemLike = Problem | str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keyword arguments of `solve` and `solutions`."""

    timeout: float | None
    memory: int | None
    threads: int | None
    seed: int
    max_programs: int | None
    verify: bool
    proposals: Iterable[str] | str
    cancel: Event | None


_DEFAULT_OPTIONS: Options = {
    "timeout": None,
    "memory": None,
    "threads": None,
    "seed": 0,
    "max_programs": None,
    "verify": False,
    "proposals": (),
    "cancel": None,
}


class Function:
    """A synthesized function. Calling it evaluates its body, and `str` gives its `define-fun`."""

    def __init__(self, definition: _native.Definition, problem: Problem) -> None:
        self._definition = definition
        self._problem = problem

    @property
    def name(self) -> str:
        return self._definition.name

    @property
    def params(self) -> dict[str, str]:
        """The sort of each parameter, by name."""
        return dict(self._definition.params)

    @property
    def sort(self) -> str:
        return self._definition.sort

    @property
    def body(self) -> str:
        return self._definition.format_body()

    @property
    def size(self) -> int:
        """The number of nodes in the body."""
        return self._definition.size

    def to_z3(self, *arguments: Any) -> Any:
        """Return the body as a z3py expression over `arguments`, by default constants named after the parameters."""
        from . import _z3

        return _z3.convert_definition(self._definition, arguments, self._problem._z3_sorts)

    def __call__(self, *arguments: object) -> Any:
        return self._definition.evaluate(arguments)

    def __str__(self) -> str:
        return self._definition.format_definition()

    def __repr__(self) -> str:
        return f"<Function {self}>"


class Result:
    """The result of a search. It is true if it has a solution, and `str` gives the SyGuS response."""

    def __init__(
        self,
        status: Literal["solved", "infeasible", "fail"],
        reason: str,
        response: str,
        functions: list[Function],
        statistics_json: str,
    ) -> None:
        self.status = status
        self.reason = reason
        """Why there is no solution; empty if there is one."""
        self.functions = {function.name: function for function in functions}
        self._response = response
        self._statistics_json = statistics_json

    @property
    def function(self) -> Function:
        """The only function of the solution."""
        if not self:
            raise ValueError(f"there is no solution: {self.reason}")
        if len(self.functions) != 1:
            raise ValueError(f"the solution has {len(self.functions)} functions; select one by name")
        return next(iter(self.functions.values()))

    @property
    def stats(self) -> dict[str, Any]:
        """The counters of the search."""
        import json

        return dict(json.loads(self._statistics_json))

    def to_z3(self, *arguments: Any) -> Any:
        """Convert the only function, as `Function.to_z3` does."""
        return self.function.to_z3(*arguments)

    def __call__(self, *arguments: object) -> Any:
        return self.function(*arguments)

    def __getitem__(self, name: str) -> Function:
        return self.functions[name]

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __str__(self) -> str:
        return self._response

    def __repr__(self) -> str:
        return f"<Result {self.status}: {self.reason or list(self.functions.values())}>"


class CheckResult(NamedTuple):
    """The verdict on a response, as the `check` command prints it. It is true if the verdict is `solved`."""

    verdict: str
    size: int | None
    detail: str

    def __bool__(self) -> bool:
        return self.verdict == "solved"


def solve(problem: ProblemLike, *, minimize: bool = False, **options: Unpack[Options]) -> Result:
    """Solve `problem`, which is a `Problem`, SyGuS text, or the path object of a file.

    `timeout` is in seconds and `memory` in megabytes. `proposals` are approximate programs that guide the search.
    Setting the event `cancel` ends the search, and so does Ctrl-C, which raises `KeyboardInterrupt`.
    """
    return _search_solutions(problem, options, minimize, None)[0]


def solutions(problem: ProblemLike, count: int, **options: Unpack[Options]) -> list[Result]:
    """Return up to `count` different solutions of `problem`, smallest first. The options are those of `solve`."""
    _require_positive("count", count)
    return [result for result in _search_solutions(problem, options, False, count) if result]


def check(
    problem: ProblemLike, response: Result | Function | str, *, timeout: float | None = None, verify: bool = False
) -> CheckResult:
    """Check any solver's `response` against the grammar and the constraints of `problem`."""
    _require_positive("timeout", timeout)
    return CheckResult(*_convert_problem(problem)._query.check(str(response), timeout, verify))


def _convert_problem(problem: ProblemLike) -> Problem:
    return problem if isinstance(problem, Problem) else Problem.from_text(problem)


def _require_positive(name: str, value: float | None) -> None:
    if value is not None and not value > 0:
        raise ValueError(f"`{name}` must be positive, not {value}")


def _search_solutions(source: ProblemLike, options: Options, minimize: bool, count: int | None) -> list[Result]:
    """Return a result for each solution, or else the one that says why there is none."""
    if unknown_names := options.keys() - _DEFAULT_OPTIONS.keys():
        raise TypeError(f"unexpected keyword argument(s): {sorted(unknown_names)}")
    options = _DEFAULT_OPTIONS | options
    for name in ("timeout", "memory", "threads"):
        _require_positive(name, options[name])
    proposals = [options["proposals"]] if isinstance(options["proposals"], str) else list(options["proposals"])
    problem = _convert_problem(source)
    status, reason, found, statistics = problem._query.solve(
        {**options, "proposals": proposals, "minimize": minimize, "count": count}
    )
    return [
        Result(status, reason, response.rstrip("\n"), [Function(item, problem) for item in definitions], statistics)
        for response, definitions in found or [(status, [])]
    ]
