"""Tests the installed package as its users call it."""

import doctest
import pickle
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import narcissus_sygus as sygus
import pytest
import z3
from narcissus_sygus import Grammar, Problem, Symbol

DOUBLE = """(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
(constraint (= (f 2) 4))
(constraint (= (f 5) 10))
(check-synth)
"""
SUCCESSOR = "(synth-fun f ((x Int)) Int) (declare-var y Int) (constraint (> (f y) y)) (check-synth)"
# Its search does not end: the function would have to factor a product of two large primes.
ENDLESS = f"""(set-logic NIA) (synth-fun p () Int ((N Int)) ((N Int (1 (+ N N) (* N N)))))
(constraint (and (< 1 p {2**89}) (= (mod {(2**89 - 1) * (2**107 - 1)} p) 0))) (check-synth)"""
COMMAND = Path(sys.executable).with_name("narcissus-sygus")


def assert_valid(formula: z3.BoolRef) -> None:
    assert z3.Solver().check(z3.Not(formula)) == z3.unsat


def define_function(signature: str, sort: str, body: str, prelude: str = "") -> sygus.Function:
    grammar = f"((S {sort})) ((S {sort} ({body})))"
    return sygus.solve(f"{prelude} (synth-fun f {signature} {sort} {grammar}) (check-synth)").function


def test_result_is_the_response_and_a_callable() -> None:
    result = sygus.solve(DOUBLE, timeout=60)
    assert str(result) == "(\n(define-fun f ((x Int)) Int (+ x x))\n)"
    assert (result.status, result(21), result["f"](-(10**5000))) == ("solved", 42, -2 * 10**5000)
    assert (result.function.body, result.function.size, result.function.params) == ("(+ x x)", 3, {"x": "Int"})
    assert result.stats["z3_queries"] == 0


def test_unsolved_results_are_false_and_give_the_reason() -> None:
    infeasible, failed = sygus.solve(DOUBLE.replace("(f 5)", "(f 2)")), sygus.solve(ENDLESS, timeout=0.05)
    assert (bool(infeasible), str(infeasible), bool(failed), str(failed)) == (False, "infeasible", False, "fail")
    with pytest.raises(ValueError, match="timeout"):
        failed()


def test_errors_have_locations(tmp_path: Path) -> None:
    path = tmp_path / "bad.sl"
    path.write_text(DOUBLE.replace("(f 5)", "(g 5)"), encoding="utf-16")
    with pytest.raises(sygus.ParseError, match=r"bad\.sl:4:") as caught:
        sygus.solve(path)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.line == 4 and "`g`" in error.cause
    with pytest.raises(FileNotFoundError):
        sygus.solve(tmp_path / "missing.sl")
    with pytest.raises(sygus.ParseError, match="pathlib"):
        sygus.solve("bad.sl")


def test_invalid_arguments_are_rejected() -> None:
    for timeout in (0, -1, float("nan")):
        with pytest.raises(ValueError, match="`timeout`"):
            sygus.solve(DOUBLE, timeout=timeout)
    with pytest.raises(TypeError, match="timeuot"):
        sygus.solve(DOUBLE, timeuot=1)  # type: ignore[call-arg]
    with pytest.raises(ValueError, match="index 1"):
        Problem.from_examples([((1, 2), 3), (4, 5)])
    with pytest.raises(ValueError, match="contains"):
        Problem.from_examples([(1, 1)], name="f| () Int) (exit")
    for arguments in [(), ("2",), (2.5,)]:
        with pytest.raises(TypeError):
            sygus.solve(DOUBLE)(*arguments)


def test_strings_in_examples_stay_text() -> None:
    texts = ['say "hi")', "back\\u{41}\n", "\ud800é😀"]
    grammar = Grammar()
    text = grammar.add_nonterminal("some text", str)
    grammar.add_productions(text, Symbol("x"), '"', ("str.++", text, text))
    result = sygus.solve(Problem.from_examples({item: item + '"' for item in texts}, grammar), timeout=60)
    assert [result(item) for item in texts] == [item + '"' for item in texts]


def test_bit_vectors_are_integers() -> None:
    byte = sygus.bit_vector_sort(8)
    grammar = Grammar()
    word = grammar.add_nonterminal("W", byte)
    grammar.add_any_parameter(word)
    grammar.add_productions(word, 1, ("bvand", word, word), ("bvsub", word, word))
    problem = Problem.from_examples({12: 8, 7: 6, 80: 64, -1: 254}, grammar, params={"x": byte})
    result = sygus.solve(problem, minimize=True, timeout=60)
    assert (result(0b1010_0000), result.function.size) == (0b1000_0000, 5)
    with pytest.raises(ValueError, match="8 bits"):
        result(256)


def test_other_sorts_convert_to_python_values() -> None:
    assert define_function("((r Real))", "Real", "(/ r 3.0)")(0.5) == Fraction(1, 6)
    assert define_function("((s (Seq Int)))", "(Seq Int)", "(seq.++ s s)")([1, 2]) == [1, 2, 1, 2]
    assert define_function("((s (Set Int)))", "(Set Int)", "(set.insert 3 s)")({1}) == {1, 3}
    array = define_function("((a (Array Int Int)))", "(Array Int Int)", "(store a 1 2)")(defaultdict(lambda: 7))
    assert (array[1], array[5]) == (2, 7)
    prelude = "(declare-datatype List ((nil) (cons (head Int) (tail List))))"
    assert define_function("((l List))", "List", "(cons 1 l)", prelude)(("nil",)) == ("cons", 1, ("nil",))
    with pytest.raises(ArithmeticError):
        define_function("((x Int) (y Int))", "Int", "(div x y)")(1, 0)


def test_z3_expressions_convert_both_ways() -> None:
    x, y = z3.Ints("x y")
    maximum = z3.Function("max", z3.IntSort(), z3.IntSort(), z3.IntSort())(x, y)
    constraints = [maximum >= x, maximum >= y, z3.Or(maximum == x, maximum == y)]
    result = sygus.solve(Problem.from_z3(maximum, constraints), timeout=60)
    assert result(3, 8) == 8
    assert_valid(result.to_z3() == z3.If(x > y, x, y))
    assert_valid(result.to_z3(y, 0) == z3.If(y > 0, y, 0))


def test_z3_problems_take_grammars_assumptions_and_datatypes() -> None:
    pair, create_pair, (first, second) = z3.TupleSort("Pair", [z3.IntSort(), z3.IntSort()])
    p = z3.Const("p", pair)
    call = z3.Function("pick", pair, z3.IntSort())(p)
    grammar = Grammar()
    grammar.add_productions(grammar.add_nonterminal("N", z3.IntSort()), first(p), second(p))
    problem = Problem.from_z3(call, call > first(p), assumptions=first(p) < second(p), grammars={"pick": grammar})
    assert_valid(sygus.solve(problem, timeout=60).to_z3(create_pair(1, 2)) == 2)


def test_to_z3_expands_macros() -> None:
    function = define_function("((x Int))", "Int", "(twice x)", "(define-fun twice ((y Int)) Int (+ y y))")
    assert_valid(function.to_z3() == 2 * z3.Int("x"))


def test_proposals_solutions_and_check() -> None:
    assert sygus.solve(DOUBLE, proposals=["(+ x x)", "not a program ("])(4) == 8
    found = sygus.solutions(DOUBLE.replace("(x 1 ", "(x 0 "), 3, timeout=60)
    assert [result.function.size for result in found] == [3, 5, 5]
    assert len({str(result) for result in found}) == 3
    assert sygus.check(DOUBLE, found[0]) == ("solved", 3, "")
    wrong = sygus.check(DOUBLE, "(define-fun f ((x Int)) Int x)")
    assert not wrong and wrong.verdict == "wrong" and "(f 2)" in wrong.detail


def test_another_thread_runs_and_cancels_the_search() -> None:
    cancel = threading.Event()
    threading.Timer(0.05, cancel.set).start()
    assert sygus.solve(ENDLESS, cancel=cancel, timeout=60).reason == "cancelled"


def test_sigint_raises_keyboard_interrupt() -> None:
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sygus.solve(ENDLESS)
    signal.signal(signal.SIGINT, previous_handler)


def test_module_and_command_find_z3_with_an_empty_path(tmp_path: Path) -> None:
    (tmp_path / "a.sl").write_text(SUCCESSOR)
    script = f"import narcissus_sygus; print(narcissus_sygus.solve({SUCCESSOR!r}, verify=True).status)"
    commands: list[tuple[list[str | Path], str]] = [
        ([sys.executable, "-c", script], "solved"),
        ([COMMAND, "--verify", "--sygus-out=status", "a.sl"], "feasible"),
        ([COMMAND, "bench", "--timeout", "60", "a.sl"], "narcissus"),
    ]
    for command, expected in commands:
        run = subprocess.run(command, cwd=tmp_path, env={"PATH": ""}, capture_output=True, text=True, check=True)
        assert expected in run.stdout
    assert '"verdict":"solved"' in (tmp_path / "results.jsonl").read_text()


def test_command_takes_the_format_of_its_link_name(tmp_path: Path) -> None:
    (tmp_path / "cvc4").symlink_to(COMMAND)
    run = subprocess.run([tmp_path / "cvc4"], input=DOUBLE, capture_output=True, text=True, check=True)
    assert run.stdout == "unsat\n(define-fun f ((x Int)) Int (+ x x))\n"
    assert subprocess.run([COMMAND, "--no-such-flag"], capture_output=True, check=False).returncode == 1


def test_documented_examples_print_what_they_show() -> None:
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text().replace("```", "")
    results = [
        doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)),
        doctest.testmod(sygus),
        doctest.testmod(sys.modules["narcissus_sygus._terms"]),
    ]
    assert all(result.attempted > 0 and result.failed == 0 for result in results)
