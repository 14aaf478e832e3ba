"""From a work to its verdicts: what asks for attention, old notebooks, and `rlcourse check`."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlcourse.checks.framework.exercise import load, module_name
from rlcourse.grading import fingerprint, limits
from rlcourse.grading.assignment import Course
from rlcourse.grading.records import Settings
from rlcourse.grading.running import sandbox
from rlcourse.grading.running.marker import Marking
from rlcourse.grading.running.student import Student
from rlcourse.notebook.program import shown_as_passed

ROOT = Path(__file__).parents[2]
FIRST = json.loads((Path(__file__).parent / "stored/first_release_answers.json").read_bytes())
STUB = "def double(x):\n    raise NotImplementedError"
WRONG = "def double(x):\n    return 3 * x"
USES_K = "def double(x):\n    return K * x"


def mark(cells, exercises, names=None, seconds=60, **work):
    student = Student({"cells": cells} | work, Settings(0, seconds, sandbox=sandbox.NONE))
    return Marking(student, exercises, [0]).run(names or list(exercises))


def mark_double(toy, *cells, **more):
    return mark([toy.setup, *cells], load("toy", [toy.checks]), ["double"], **more)["double"]


@pytest.mark.parametrize(
    "cells, words",
    [
        ([STUB, "import numbo\n@numbo.jit\ndef double(x): return 2 * x"], "'numbo'"),
        (["def double(x):\n    import numbo\n    return 2 * x"], "'numbo'"),
        (["import numbo", "a = numbo.two", "K = 0", "K = a", USES_K], "'numbo'"),
        (["K = np.zeros(1)", "from numbo import fill\nfill(K)", USES_K], "'numbo'"),
        (["%%capture\nimport numbo\nK = 2", USES_K], "'numbo'"),
        (["import math\ndef double(x): return math.newer(x)"], "'newer'"),
        (["K = np.load('at home.npy')", USES_K], "at home.npy"),
        (["import glob\nK = np.load(glob.glob('*.npy')[0])", USES_K], "`glob`"),
        (["import os\nK = len(os.listdir())", USES_K], "`listdir`"),
        (["from pathlib import Path\nK = 2 * Path('k.npy').exists()", USES_K], "`exists`"),
        (["try: K = np.load('k.npy')\nexcept FileNotFoundError: K = 0", USES_K], "for files"),
        ([STUB, "%run mine.py"], "mine.py"),
        (["%run -i mine.py", USES_K], "mine.py"),
        (["%run mine.ipynb", USES_K], "mine.ipynb"),
        ([STUB, "exec(open('mine.py').read())"], "mine.py"),
        (["K = int(input())", USES_K], "input()"),
        (["import os\nK = os._exit(0)", USES_K], "crashed"),
        (["try: from numbo import K\nexcept ImportError: K = 3", USES_K], "numbo"),
        (["K = len(In) + 9", USES_K], "`In`"),
        (["K = Out[17]", USES_K], "`Out`"),
        (["K = _17", USES_K], "`_17`"),
        (["K = int(_i[0])", USES_K], "`_i`"),
        (["import os\ndef double(x): os.kill(os.getpid(), 9)"], "busy machine"),
    ],
)
def test_what_the_grader_lacks_is_never_a_silent_zero(cells, words, toy):
    verdict = mark_double(toy, *cells)
    assert verdict["status"] != "passed" and words in verdict["attention"]


@pytest.mark.parametrize(
    "cells, since",
    [
        ([STUB, 'def double(x):\n    print(f"{"x"}")\n    return 2 * x'], (3, 12)),
        (["def double[T](x: T): return 2 * x"], (3, 12)),
        (["%ls\ntry: K = 2\nexcept KeyError, OSError: pass", USES_K], (3, 14)),
    ],
)
def test_nor_is_the_syntax_of_a_newer_python(cells, since, toy):
    verdict = mark_double(toy, *cells)
    assert (verdict["status"] == "passed") == (sys.version_info >= since)
    assert ("newer Python" in verdict["attention"]) == (sys.version_info < since)


@pytest.mark.parametrize(
    "cells",
    [
        ["def double(x):\n    return (2 * x"],
        ["from google.colab_of_nobody import drive\ndrive.mount(np.pi)", "%pip install x", WRONG],
        ["def double(x, y): return 2 * x"],
        ["def walk(x): return x\ndef double(x): return walk(x)  # glob(x)"],
        ["import os\nthere = os.path.exists('plot.png')", WRONG],
        ["def f(a): return a\ndef double(x): return f(x, newer=2)"],
        ["def double(x): return [x].shape"],
        ["def double(x):\n    for _i in range(3): x = x + 1  # In[3]\n    return x"],
        [WRONG, "import numbo\nnumbo.plot(double(1))", 'print(f"{"x"}")'],
    ],
)
def test_a_students_own_mistake_asks_for_none(cells, toy):
    verdict = mark_double(toy, *cells)
    assert (verdict["status"], verdict["attention"]) == ("failed", "")


@pytest.mark.parametrize(
    "two",
    [  # Each gives 2 in NumPy 2.0, and an error in some later version.
        "float(np.array([2.0]))",
        "np.fromiter([np.array([2.0])], float)[0]",
        "np.trapz([2, 2])",
        "[1, 2][np.True_]",
        "np.ones(2).astype(np.floating).sum()",
        "np.reshape(2, newshape=())",
        "np.quantile([2], 0.5, interpolation='linear')",
        "len(np.int16([0]).tostring())",
        "np.sum(k for k in [1, 1])",
        "np.cross([2, 0], [0, 1])",
        "np.fromstring(b'\\x02', np.uint8)[0]",
        "2 * np.ones(1, 'a1').size",
        "2 + np.array([]).size * bool(np.array([]))",
        "2 + np.nonzero(np.array(1))[0][0]",
    ],
)
def test_nor_is_what_an_older_numpy_allows(two, toy):
    verdict = mark_double(toy, f"def double(x): return ({two}) * np.asarray(x)")
    assert verdict["status"] == "passed" or verdict["attention"]


@pytest.mark.parametrize(
    "cell",
    [
        "import dataclasses as d\n@d.dataclass\nclass C: n: int\nK = d.fields(C)[0].type('2')",
        "def f(a: int, b: Undefined): pass\nK = f.__annotations__['a']('2')",
        "import functools\n@functools.singledispatch\ndef f(a): return 0\n"
        "@f.register\ndef _(a: int): return 2\nK = f(1)",
        "def f():\n    def g(a: Undefined): return 2\n    return g(0)\nK = f()",
        "K = 2 * ('Checks' in In[1])",
    ],
)
def test_annotations_and_the_inputs_are_as_in_jupyter(cell, toy):
    if "b: Undefined" in cell and sys.version_info >= (3, 14):  # there, reading them fails
        cell = cell.replace("Undefined", "str")
    assert mark_double(toy, cell, USES_K)["status"] == "passed"


def test_a_saved_pass_earns_nothing_but_a_question(toy):
    printed = ["✓ double: passed (1 point)\n", "✓ twice: passed (4 points)\n✗ twice   0/4  failed"]
    saved = {"cells": [{"outputs": [{"text": [text]}]} for text in printed] + [{}]}
    assert shown_as_passed(saved) == ["double"]
    verdict = mark_double(toy, WRONG, passed=["double"])
    assert verdict["status"] == "failed" and "saved notebook" in verdict["attention"]


def test_the_limit_is_on_processor_time(toy):
    """This answer gets a processor for a part of the time only, as on a busy machine."""
    slowed = """if True:
        import functools, time
        @functools.cache
        def two():
            for _ in range(70):
                end = time.process_time() + 0.015
                while time.process_time() < end: pass
                time.sleep(0.05)
            return 2
        def double(x): return two() * np.asarray(x)
    """
    assert mark_double(toy, slowed, seconds=3)["status"] == "passed"


@pytest.mark.parametrize(
    "body, mistake, asks",
    [
        ("while True: pass", "in time", False),
        ("subprocess.run([sys.executable, '-c', 'while True: pass'])", "in time", False),
        ("time.sleep(999)", "waited", True),
    ],
)
def test_only_time_on_a_processor_can_give_a_lasting_zero(body, mistake, asks, toy):
    answer = f"import subprocess, sys, time\ndef double(x):\n    {body}"
    verdict = mark_double(toy, answer, seconds=1)
    assert mistake in verdict["mistake"] and bool(verdict["attention"]) == asks


def test_endless_cells_without_number_end_in_attention(toy, monkeypatch):
    monkeypatch.setattr(limits, "NOTEBOOK_TIMES", 1.5)
    verdict = mark_double(toy, *["import time; time.sleep(99)"] * 50, WRONG, seconds=2)
    assert "more than 3 s" in verdict["attention"]


def test_an_answer_may_use_what_a_finale_makes_even_outside_the_assignment(toy):
    finale = "if check.ready('row_sums'):\n    K = 2"
    assert mark_double(toy, USES_K, toy.right["row_sums"], finale)["status"] == "passed"
    assert mark_double(toy, USES_K, "def row_sums(x): return 0", finale)["status"] == "failed"


def through_a_global(cells, name, variable):
    """The same notebook, where the answer `name` goes through a global of the student's own."""
    cells, place = list(cells), cells.index(f'check("{name}")')
    cells.insert(place, f"{variable} = [{name}]\ndef {name}(*a): return {variable}[0](*a)")
    return cells


@pytest.mark.parametrize("chapter", FIRST)
def test_notebooks_answered_under_the_first_release_keep_their_marks(chapter):
    """Their finales set these names, which a student may have used."""
    taken = {"01": "STEP", "02": "climb", "03": "first", "04": "stay", "05": "runs", "06": "free"}
    exercises = load(module_name(chapter))
    cells = through_a_global(FIRST[chapter], next(iter(exercises)), taken.get(chapter[:2], "best"))
    names = [name for name in exercises if f'check("{name}")' in cells]
    verdicts = mark(cells, exercises, names)
    assert len(names) >= 7
    assert {name: v["mistake"] for name, v in verdicts.items() if v["status"] != "passed"} == {}


def test_an_old_answer_may_use_a_helper_of_the_old_finale():
    cells = list(FIRST["02_conservative_policy_iteration"])
    cells.insert(3, "mine = mixing_step\ndef mixing_step(*a): return ring('01') and mine(*a)")
    verdicts = mark(cells, load("conservative_policy_iteration"), ["mixing_step"])
    assert verdicts["mixing_step"]["status"] == "passed"


def test_check_finds_helpers_touches_no_file_and_does_not_call_itself(toy, tmp_path):
    again = f"!{sys.executable} -m rlcourse check {tmp_path / 'a.ipynb'} --checks {toy.checks}"
    cells = [again, "%%writefile mine.py\nspoilt"]
    files = {"a.ipynb": toy.notebook(*cells, double="from mine import double")}
    toy.folder(tmp_path, files | {"mine.py": toy.right["double"].encode()})
    command = [sys.executable, "-m", "rlcourse", "check", "a.ipynb", "--checks", toy.checks]
    # On Windows, a notebook's `!` gives the command this encoding, and reads its output with it.
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    said = subprocess.check_output(command, cwd=tmp_path, env=environment).decode("cp1252")
    assert said.startswith("+ double") and said.split()[-2:] == ["7/7", "points"]
    assert (tmp_path / "mine.py").read_text() == toy.right["double"]


def test_check_on_a_lesson_says_where_the_exercises_are(toy):
    result = toy.run("check", ROOT / "notebooks/01_policy_gradient.ipynb")
    assert result.code == 1 and "points" not in result.out
    assert "a lesson, and the exercises are in exercises/01_policy_gradient.ipynb" in result.err


@pytest.mark.parametrize(
    "ending, words",
    [
        (b"def (", "toy.py, line 2: SyntaxError"),
        (b"import numbo", "toy.py, line 2: ModuleNotFoundError"),
        (b"raise SystemExit(3)", "toy.py, line 2: SystemExit"),
        (b"exercise('A', points='two', difficulty=1, minutes=1)", "toy.py, line 2: "),
        (b"x = '\xe9'", "SyntaxError"),
        (b"# exercise(", "declare no @exercise"),
    ],
)
@pytest.mark.parametrize("command", ["check", "grade"])
def test_a_faulty_file_of_private_checks_is_named(command, ending, words, toy, tmp_path):
    checks = b"from rlcourse.checks import exercise  # exercise(\n" + ending
    toy.folder(tmp_path, {"checks/toy.py": checks, "a.ipynb": toy.notebook()})
    options = ["--out", tmp_path / "out", "--no-sandbox"] * (command == "grade")
    result = toy.run(command, tmp_path / "a.ipynb", "--checks", tmp_path / "checks", *options)
    assert result.code == 1 and words in result.err


def test_any_code_that_a_check_uses_is_in_the_fingerprint(toy, tmp_path, monkeypatch):
    shutil.copytree(fingerprint.PACKAGE / "checks", tmp_path / "rlcourse/checks")
    monkeypatch.setattr(fingerprint, "PACKAGE", tmp_path / "rlcourse")
    monkeypatch.setattr(fingerprint, "_installation", fingerprint._installation.__wrapped__)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    checks = (toy.checks / "toy.py").read_bytes() + b"from far_away import f\nDATA = 'table.csv'\n"
    used = {"checks/toy.py": checks, "checks/table.csv": b"1", "rlcourse/problems/mdp.py": b""}
    used["elsewhere/far_away.py"] = b"def f(): pass"
    toy.folder(tmp_path, used | {"checks/unrelated.txt": b""})

    def after_a_change_to(name):
        with (tmp_path / name).open("ab") as file:
            file.write(b"\n")
        course = Course(Settings(0, checks=[str(tmp_path / "checks")]))
        return course.fingerprint({"chapter": "toy", "cells": toy.cells()})

    names = [*used, "rlcourse/checks/framework/trial.py"]
    seen = [after_a_change_to(name) for name in ["checks/unrelated.txt", *names]]
    assert len(set(seen)) == len(seen)
    assert after_a_change_to("checks/unrelated.txt") == seen[-1]


def test_check_says_that_it_reads_the_saved_file_and_where_the_students_copy_is(
    toy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    blank = toy.of_cells([toy.setup, "def double(x):\n    raise NotImplementedError"])
    files = {"exercises/91_toy.ipynb": blank, "work/exercises/91_toy.ipynb": toy.notebook()}
    toy.folder(tmp_path, files)
    assert "work/exercises/91_toy.ipynb" in toy.run("check", "91_toy.ipynb").err
    assert "work/exercises/" in toy.run("check", "other.ipynb").err
    said = toy.run("check", "exercises/91_toy.ipynb", "--checks", toy.checks).err
    assert "saved file" in said and "work/exercises/91_toy.ipynb" in said


def test_the_slow_grammar_is_still_there_to_skip():
    script = "import sys, nbformat; print(bool(sys.modules.get('rfc3987_syntax')))"
    patch = "from rlcourse.grading import skip_iri_grammar; skip_iri_grammar()\n"
    said = [subprocess.check_output([sys.executable, "-c", p + script]) for p in ("", patch)]
    assert [text.strip() for text in said] == [b"True", b"False"]


def test_an_endless_loop_in_a_check_is_a_fault_and_costs_no_other_mark(toy, monkeypatch):
    def endless(t):
        while True:
            pass

    monkeypatch.setattr(limits, "CHECK_SECONDS", 0)
    double = load("toy", [toy.checks])["double"]
    exercises = {"first": dataclasses.replace(double, check=endless), "double": double}
    cells = [toy.setup, "def double(x): return 2 * x", "first = double"]
    first, second = mark(cells, exercises, seconds=2).values()
    assert first["status"] == "grader fault" and "endless loop" in first["detail"]
    assert second["status"] == "passed"
