"""A SyGuS program synthesizer: it finds a program of a grammar that satisfies constraints.

>>> result = solve(Problem.from_examples([(1, 3), (2, 5), (10, 21)]), timeout=60)
>>> result(100)
201
"""

from . import _native
from ._errors import ParseError
from ._launcher import locate_z3
from ._problem import Problem, parse
from ._solver import CheckResult, Function, Result, check, solutions, solve
from ._terms import Grammar, Symbol, bit_vector_sort

__all__ = [
    "CheckResult",
    "Function",
    "Grammar",
    "ParseError",
    "Problem",
    "Result",
    "Symbol",
    "bit_vector_sort",
    "check",
    "parse",
    "solutions",
    "solve",
]
__version__ = _native.VERSION

if _z3_path := locate_z3():
    _native.set_z3_path(_z3_path)
