"""Formats Python values, sorts and grammars as SyGuS text."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping

# `bool`, `int`, `str`, `fractions.Fraction`, a z3py sort, or the text of a SyGuS sort.
SortLike = object
# A Python literal, a `Symbol`, a z3py expression, or a tuple of an operator and its operands.
Production = object

_SORT_NAMES = {"bool": "Bool", "int": "Int", "str": "String", "Fraction": "Real", "float": "Real"}
_BIT_VECTOR_PREFIX = "(_ BitVec "
_SYMBOL_PUNCTUATION = frozenset("~!@$%^&*_-+=<>.?/")
_MAX_CODE_POINT = 0x2FFFF


class Symbol:
    """The name of a parameter, a nonterminal or a defined constant in a production."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"Symbol({self.name!r})"


class Grammar:
    """A grammar, whose start symbol is its first nonterminal.

    >>> grammar = Grammar()
    >>> term = grammar.add_nonterminal("Term", int)
    >>> grammar.add_productions(term, Symbol("x"), 1, ("+", term, term))
    >>> print(grammar)
    ((Term Int)) ((Term Int (x 1 (+ Term Term))))
    """

    def __init__(self) -> None:
        self._nonterminals: dict[str, tuple[str, list[str]]] = {}

    def add_nonterminal(self, name: str, sort: SortLike) -> Symbol:
        """Declare a nonterminal, and return its symbol for use in productions."""
        if name in self._nonterminals:
            raise ValueError(f"the nonterminal {name!r} is declared twice")
        self._nonterminals[name] = (format_sort(sort), [])
        return Symbol(name)

    def add_productions(self, nonterminal: Symbol, *productions: Production) -> None:
        """Add `productions` to `nonterminal`. A `str` is a string literal, except as the operator of a tuple."""
        sort, texts = self._nonterminals[nonterminal.name]
        texts.extend(_format_production(production, sort) for production in productions)

    def add_any_constant(self, nonterminal: Symbol) -> None:
        """Let `nonterminal` derive every literal of its sort."""
        sort, texts = self._nonterminals[nonterminal.name]
        texts.append(f"(Constant {sort})")

    def add_any_parameter(self, nonterminal: Symbol) -> None:
        """Let `nonterminal` derive every parameter of its sort."""
        sort, texts = self._nonterminals[nonterminal.name]
        texts.append(f"(Variable {sort})")

    @property
    def sort(self) -> str:
        """The sort of the start symbol."""
        for sort, _ in self._nonterminals.values():
            return sort
        raise ValueError("the grammar has no nonterminal")

    def __str__(self) -> str:
        entries = [(f"{format_symbol(name)} {sort}", texts) for name, (sort, texts) in self._nonterminals.items()]
        declarations = format_list(f"({head})" for head, _ in entries)
        return declarations + " " + format_list(f"({head} {format_list(texts)})" for head, texts in entries)


def bit_vector_sort(width: int) -> str:
    """Return the sort of bit-vectors of `width` bits, whose values are Python integers."""
    return f"{_BIT_VECTOR_PREFIX}{width:d})"


def format_list(items: Iterable[str]) -> str:
    return f"({' '.join(items)})"


def format_symbol(name: str) -> str:
    if "|" in name or "\\" in name:
        raise ValueError(f"the name {name!r} contains `|` or a backslash")
    is_simple = name.isascii() and all(char.isalnum() or char in _SYMBOL_PUNCTUATION for char in name)
    return name if is_simple and name and not name[0].isdigit() else f"|{name}|"


def format_sort(sort: SortLike) -> str:
    if isinstance(sort, type) and sort.__name__ in _SORT_NAMES:
        return _SORT_NAMES[sort.__name__]
    if isinstance(sort, str):
        return sort
    if hasattr(sort, "sexpr"):
        return str(sort.sexpr())
    raise TypeError(f"{sort!r} is not a sort")


def infer_sort(value: object) -> str:
    """Return the sort of a Python literal or a z3py expression."""
    z3 = sys.modules.get("z3")
    return format_sort(value.sort() if z3 and isinstance(value, z3.ExprRef) else type(value))


def format_literal(value: object, sort: str) -> str:
    """Format `value` as a term of `sort`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return '"' + "".join(map(_escape_character, value)) + '"'
    if isinstance(value, int) and sort.startswith(_BIT_VECTOR_PREFIX):
        width = int(sort[len(_BIT_VECTOR_PREFIX) : -1])
        if not -(1 << width - 1) <= value < 1 << width:
            raise ValueError(f"{value} does not fit in {width} bits")
        return f"(_ bv{value % (1 << width)} {width})"
    if hasattr(value, "sexpr"):
        return str(value.sexpr())
    if not hasattr(value, "as_integer_ratio"):
        raise TypeError(f"{value!r} is not a literal")
    numerator, denominator = value.as_integer_ratio()
    text = f"{abs(numerator)}"
    if sort == "Real" or not isinstance(value, int):
        text = f"{text}.0" if denominator == 1 else f"(/ {text} {denominator})"
    return f"(- {text})" if numerator < 0 else text


def format_synth_fun(name: str, params: Mapping[str, str], sort: str, grammar: Grammar | str | None) -> str:
    bindings = format_list(f"({format_symbol(param)} {param_sort})" for param, param_sort in params.items())
    return f"(synth-fun {format_symbol(name)} {bindings} {sort} {grammar or ''})"


def _escape_character(char: str) -> str:
    if ord(char) > _MAX_CODE_POINT:
        raise ValueError(f"the code point {ord(char):#x} is outside SMT-LIB's alphabet")
    return char.replace('"', '""') if " " <= char <= "~" and char != "\\" else f"\\u{{{ord(char):x}}}"


def _format_production(production: Production, sort: str) -> str:
    """Format `production`, in which a Python integer has `sort` if that is a bit-vector sort or `Real`."""
    if isinstance(production, Symbol):
        return format_symbol(production.name)
    if isinstance(production, tuple):
        operator, *operands = production
        return format_list([operator, *(_format_production(operand, sort) for operand in operands)])
    return format_literal(production, sort)
