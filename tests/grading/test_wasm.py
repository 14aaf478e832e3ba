"""Marking under WebAssembly: the same marks, or else a question."""

import base64
import html
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from rlcourse.checks.framework.exercise import load
from rlcourse.grading.records import Settings
from rlcourse.grading.running import sandbox
from rlcourse.grading.running.marker import Marking
from rlcourse.grading.running.student import Student
from rlcourse.site import pyodide, tools
from rlcourse.site.wasm import image

SOLUTIONS = sorted((Path(__file__).parents[2] / "solutions").glob("*.ipynb"))
TIMES = "def double(x):\n    return ({}) * np.asarray(x)"


def student(cells, engine=sandbox.WASM, seconds=120, memory_mb=512, helpers=None):
    helpers = {name: base64.b64encode(text).decode() for name, text in (helpers or {}).items()}
    settings = Settings(0, seconds, memory_mb, sandbox=engine)
    return Student({"cells": cells, "helpers": helpers}, settings)


def mark_double(toy, *cells, **more):
    marking = Marking(student([toy.setup, *cells], **more), load("toy", [toy.checks]), [0])
    return marking.run(["double"])["double"]


@pytest.mark.parametrize("path", SOLUTIONS, ids=lambda path: path.stem)
def test_every_worked_solution_passes(path):
    cells = json.loads(path.read_bytes())["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    exercises, running = load(path.stem), student(code, memory_mb=2048)
    verdicts = Marking(running, exercises, [0]).run(list(exercises))
    assert {name: v for name, v in verdicts.items() if v["status"] != "passed"} == {}
    assert not running.reply["doubt"]  # or every wrong answer would be a question


@pytest.mark.parametrize(
    "cells, words",
    [
        ([TIMES.format("(np.array([50_000]) ** 2)[0] / 1_250_000_000")], "32 bits"),
        (["K = np.prod(np.full(40, 2)) / 2**39", TIMES.format("K")], "32 bits"),
        (["k = np.ones(1, int)\nfor _ in 'abcd': k *= 256", TIMES.format("k[0] / 2**31")], "32 b"),
        (["%time K = np.power(2, 40) / 2**39", TIMES.format("K")], "32 bits"),
        (["from mine import two", TIMES.format("two()")], "32 bits"),
        ([TIMES.format("np.arange(1)[0] + 2**40 - (2**40 - 2)")], "OverflowError"),
        ([TIMES.format("np.add.reduceat([1, 1], np.zeros(1, np.int64))[0]")], "int32"),
        (["from scipy.special import comb", TIMES.format("comb(2, 1)")], "scipy"),
        (["import os\nK = 2 + os.system('true')", TIMES.format("K")], "processes"),
        ([TIMES.format("2 + np.zeros(10**8).sum()")], "memory"),
    ],
)
def test_what_only_the_engine_fails_is_a_question(cells, words, toy):
    helpers = {"mine.py": b"import numpy as np\ndef two(): return np.array(2) ** 40 / 2**39"}
    native = mark_double(toy, *cells, helpers=helpers, engine=sandbox.NONE, memory_mb=2048)
    assert native["status"] == "passed"
    verdict = mark_double(toy, *cells, helpers=helpers)
    assert verdict["status"] != "passed"
    assert words in verdict["attention"] and "WebAssembly" in verdict["attention"]


def mark_each(toy, bodies, engine):
    """One verdict for each body of `double`, all from one process."""
    cells = [f"def f{i}(x):\n    " + body.replace("\n", "\n    ") for i, body in enumerate(bodies)]
    double = load("toy", [toy.checks])["double"]
    exercises = {f"f{i}": double for i in range(len(bodies))}
    running = student([toy.setup, "import math, sys, time", *cells], engine, memory_mb=2048)
    verdicts = Marking(running, exercises, [0]).run(list(exercises))
    found = [(v["status"], bool(v["attention"])) for v in verdicts.values()]
    return dict(zip(bodies, found, strict=True))


def test_numbers_that_differ_with_no_error_are_a_question(toy):
    twos = [
        "a = np.zeros(1, int)\na[:] = np.array([2e10])\nk = a[0] / 1e10",
        "a = np.ones(1, int)\nfor _ in range(40): a = a + a\nk = a[0] / 2**39",
        "def b(): pass\nb.a = np.zeros(1, int)\nb.a[:] = np.array([2e10])\nk = b.a[0] / 1e10",
        "a = np.zeros(1, int)\nnp.add.at(a, [0], np.array([2e10]))\nk = a[0] / 1e10",
        "try: k = 2 + 0 * np.random.randint(2**32 - 1)\nexcept ValueError: k = 0",
        "a = np.zeros(1, int)\na[0] = 2e10\nk = a[0] / 1e10",
        "k = (np.arange(3) ** 40)[2] / 2**39",
        "k = 1 + (np.arange(3).dtype == np.int64)",
        "k = 1 + (np.arange(3).dtype in ('int64', 'float64'))",
        "k = 1 + isinstance(np.arange(3).sum(), (int, np.int64))",
        "k = min(np.iinfo(int).max, 2e12) / 1e12",
        "k = min(sys.maxsize, 2e12) / 1e12",
        "try:\n  with np.errstate(all='raise'): k = np.ones(1) / 0\nexcept ArithmeticError: k = 2",
    ]
    bodies = [f"{two}\nreturn k * np.asarray(x)" for two in twos]
    assert mark_each(toy, bodies, sandbox.NONE) == dict.fromkeys(bodies, ("passed", False))
    assert mark_each(toy, bodies, sandbox.WASM) == dict.fromkeys(bodies, ("failed", True))


@pytest.mark.parametrize("engine", [sandbox.NONE, sandbox.WASM])
def test_both_engines_agree_with_no_question(engine, toy):
    wrong = [
        "def f(): return f()\nreturn f()",
        "return (np.arange(3) ** 2)[0] * x",
        "return math.exp(1000)",
        "return 10.0**400",
        "try: 1 / 0\nexcept ZeroDivisionError: return x",
        "import queue\nreturn queue.Queue(3).maxsize * x",
        "a = np.zeros(2, int)\na[:] = np.array([1.5, 2.5])\nreturn a",
        "return int(np.inf)",
        "a = np.zeros(2, int)\na += 0.5",
        "d = {0: 0}\nfor k in d: d[k + 1] = 0",
        "return np.asarray(x, dtype=np.int64) * 3",
        "with np.errstate(all='ignore'): return x",
    ]
    right = [
        "return 2 * np.asarray(x, np.longdouble)",
        "t = time.time(), time.perf_counter()\nsum(range(999))\n"
        "1 / (time.time() - t[0]), 1 / (time.perf_counter() - t[1])\nreturn 2 * np.asarray(x)",
        "match 1 + 2j:\n  case 1 + 2j: return np.asarray(x) * (-2) ** 2 / 2**1",
    ]
    expected = dict.fromkeys(wrong, ("failed", False)) | dict.fromkeys(right, ("passed", False))
    assert mark_each(toy, wrong + right, engine) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["import os", TIMES.format("1 + (os.name != 'posix' or os.uname()[0] != 'Emscripten')")],
        ["from os import cpu_count as cores", "N = cores() or 1", TIMES.format("min(N, 2)")],
        ["import platform as p", TIMES.format("1 + (p.machine() != 'wasm32')")],
        ["import sys", "assert sys.platform != 'emscripten'\n" + TIMES.format(2)],
        ["from machine import K", TIMES.format("K")],
    ],
)
def test_an_answer_that_looks_at_the_machine_is_a_question(cells, toy):
    helpers = {"machine.py": b"import struct\nK = struct.calcsize('P') // 4"}
    verdict = mark_double(toy, *cells, helpers=helpers)
    assert verdict["status"] != "passed" and "kind of machine" in verdict["attention"]


def test_other_code_may_look_at_the_machine(toy):
    cells = ["import os, sys, machine\nsys.path.append(os.getcwd())", TIMES.format(3) + "  # os"]
    verdict = mark_double(toy, *cells, helpers={"machine.py": b"import os"})
    assert (verdict["status"], verdict["attention"]) == ("failed", "")


def test_a_plain_mistake_is_a_zero(toy):
    answers = {
        "double": TIMES.format("3 * 0.9 ** np.arange(5)[0] + np.argmax([1, 0])"),
        "row_sums": "def row_sums(x):\n    return np.sum(x, axis=7)",
        "twice": "def twice(f, v):\n    return f(v)",
    }
    cells = toy.cells("import matplotlib.pyplot as plt\nplt.plot(np.arange(9) * 5)", **answers)
    verdicts = Marking(student(cells), load("toy", [toy.checks]), [0]).run(list(answers))
    assert [(v["status"], v["attention"]) for v in verdicts.values()] == [("failed", "")] * 3


@pytest.mark.parametrize(
    "body, mistake",
    [
        ("while True: pass", "in time"),
        ("time.sleep(999)", "waited"),
        ("os._exit(0)", "crashed"),
        ("for i in range(99): open(str(i), 'wb').write(bytes(50 * 2**20))", "memory"),
    ],
)
def test_a_limit_costs_one_exercise_and_asks(body, mistake, toy):
    cells = toy.cells(double=f"import os, time\ndef double(x):\n    {body}")
    running = student(cells, seconds=60 if mistake == "memory" else 2, memory_mb=256)
    verdicts = Marking(running, load("toy", [toy.checks]), [0]).run(["double", "twice"])
    assert mistake in verdicts["double"]["mistake"] and verdicts["double"]["attention"]
    assert verdicts["twice"]["status"] == "passed"


def test_one_submission_is_run_natively_and_keeps_that_mark(toy, tmp_path):
    trace = tmp_path / "ran natively"
    needs_scipy = toy.notebook(
        f"open({str(trace)!r}, 'a').write(__import__('sys').platform + ' ')",
        double="from scipy.special import comb\n" + TIMES.format("comb(2, 1)"),
    )
    files = {"A a.ipynb": needs_scipy, "$B.ipynb": needs_scipy.replace(b"2, 1", b"2,1")}
    folder, out = toy.folder(tmp_path / "class", files), tmp_path / "out"

    def totals(*options):
        toy.run("grade", folder, "--out", out, "--checks", toy.checks, *options)
        return sorted((row["total"] for row in toy.table(out / "grades.csv")), reverse=True)

    assert totals("--sandbox", "wasm") == ["", ""] and not trace.exists()
    assert [row["notes"].count("WebAssembly") for row in toy.table(out / "grades.csv")] == [1, 1]
    assert not any("--no-sandbox" in page.read_text("utf-8") for page in out.glob("feedback/*"))
    summary = html.unescape((out / "summary.html").read_text("utf-8"))
    unnamed, named = sorted(set(re.findall("--student .*? --no-sandbox", summary)), reverse=True)
    assert unnamed == "--student NAME --no-sandbox"  # a shell would expand $B
    assert totals(*shlex.split(named)) == ["7", ""]
    assert totals("--sandbox", "wasm") == ["7", ""]
    assert len(trace.read_text().split()) == 1


def test_a_process_from_the_snapshot_computes_as_a_fresh_one():
    program = """
import ctypes, js, json, numpy as np
await js.exchange("")
A = np.random.default_rng(0).normal(size=(6, 6))
results = [np.linalg.solve(A, A[0]), np.fft.fft(A[0]).real, np.random.RandomState(0).rand(3)]
results += [np.array(ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 7)())]
await js.exchange(json.dumps([r.tolist() for r in results]))
"""
    _, libraries, snapshot, _ = map(Path, image.prepare())
    fresh, restored = (image.run(program, [libraries, *more], "go") for more in ([], [snapshot]))
    assert fresh == restored and json.loads(fresh)[-1] == 7


def test_the_site_and_the_grader_use_one_pyodide():
    constants = pytest.importorskip("jupyterlite_pyodide_kernel.constants")
    assert pyodide.VERSION == constants.PYODIDE_VERSION
    assert pyodide.PYTHON_VERSION == constants.PYODIDE_PYTHON_VERSION


def test_pyodide_is_fetched_on_a_machine_without_node(tmp_path, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "npm" else which(name))
    fetched = tools.npm_package("pyodide", pyodide.VERSION, tmp_path)
    assert tools.hash_of(fetched, "*") == tools.hash_of(pyodide.folder(), "*")
