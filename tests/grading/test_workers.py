"""Sharing jobs among nbval processes, and the patches that make those start sooner."""

import inspect
import os
import subprocess
import sys
import time

import pytest
from jupyter_client.client import KernelClient

from rlcourse.grading.records import Settings, read, write
from rlcourse.grading.running import nbval_process, sandbox, workers

# The answer says what the check does. The check reports on its kernel, through the feedback.
CHECKS = """
import os, pathlib, sys, time
from rlcourse.checks import exercise

@exercise("Order", points=1, difficulty=1, minutes=1)
def order(t):
    verb, *files = t.call()
    if verb == "die":
        os._exit(1)
    deadline = time.monotonic() + 60
    while verb == "wait" and not all(map(os.path.exists, files)):
        t.require(time.monotonic() < deadline, "The others did not finish.")
        time.sleep(0.05)
    if verb == "modules":
        t.fail(" ".join(name for name, module in sys.modules.items() if module))
    t.require(verb != "fail", "It fails.")
"""


@pytest.fixture
def run(tmp_path):
    """Mark one job for each order. Gives the trouble, and the verdicts or None."""
    (tmp_path / "orders.py").write_text(CHECKS)
    settings = Settings(0, seconds=100, checks=[str(tmp_path)], sandbox=sandbox.NONE)

    def run(orders, count=1):
        jobs, finished = [], []
        for number, order in enumerate(orders):
            work, result = tmp_path / f"{number}.work", tmp_path / f"{number}.result"
            write(work, {"cells": [f"def order(): return {order!r}"]})
            jobs.append(workers.Job(str(work), str(result), {"order": "orders"}, "", "0", ""))
        trouble = workers.run(jobs, settings, count, lambda: finished.append(1))
        results = [read(tmp_path / f"{number}.result") for number in range(len(jobs))]
        assert len(finished) == sum(map(bool, results))
        return trouble, [result["verdicts"]["order"] if result else None for result in results]

    return run


def statuses(verdicts):
    return [verdict and verdict["status"] for verdict in verdicts]


def test_a_slow_job_holds_up_no_other(run, tmp_path):
    others = [str(tmp_path / f"{number}.result") for number in range(1, 6)]
    trouble, verdicts = run([["wait", *others], *[["pass"]] * 5], count=2)
    assert (trouble, statuses(verdicts)) == ("", ["passed"] * 6)


def test_a_dead_kernel_costs_only_its_own_job(run, monkeypatch):
    monkeypatch.setattr(workers, "MOST_FAILURES", 2)
    monkeypatch.setattr(workers, "JOBS_FOR_A_KERNEL", 2)
    trouble, verdicts = run([[verb] for verb in ["pass", "die", "fail", "pass", "die", "pass"]])
    assert "has died" in trouble
    assert statuses(verdicts) == ["passed", None, "failed", "passed", None, "passed"]


def test_a_kernel_that_cannot_start_is_given_up(run, tmp_path, monkeypatch):
    (tmp_path / "broken/ipykernel").mkdir(parents=True)
    (tmp_path / "broken/ipykernel/__init__.py").touch()
    (tmp_path / "broken/ipykernel/kernelspec.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"))
    monkeypatch.setattr(workers, "MOST_FAILURES", 1)
    trouble, verdicts = run([["pass"]] * 2)
    assert "has died" in trouble and verdicts == [None, None]


@pytest.mark.parametrize("verb", ["pass", "fail"])
def test_nothing_is_saved_unless_nbval_agrees(verb, run, monkeypatch):
    def contrary(nbval, job):
        passed, verdicts = mark(nbval, job)
        return not passed, verdicts

    mark = nbval_process.Nbval.mark
    monkeypatch.setattr(nbval_process.Nbval, "mark", contrary)
    trouble, verdicts = run([[verb]])
    assert "nbval" in trouble and verdicts == [None]


def test_the_early_process_is_used_or_else_ended(run, monkeypatch):
    made, start = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: made.append(start(*a, **k)) or made[-1]
    )
    with nbval_process.started_early():
        assert statuses(run([["pass"]])[1]) == ["passed"]
    with nbval_process.started_early():
        run([])
    assert len(made) == 2 and None not in [process.returncode for process in made]


def test_the_command_starts_nbval_before_it_imports_numpy():
    script = "import sys, rlcourse.cli, rlcourse.grading.running.nbval_process; print(*sys.modules)"
    assert b"numpy" not in subprocess.check_output([sys.executable, "-c", script]).split()


def test_the_kernel_does_without_its_debugger(run):
    script = "import sys, ipykernel.debugger; print(*sys.modules)"
    assert b"debugpy" in subprocess.check_output([sys.executable, "-c", script]).split()
    modules = run([["modules"]])[1][0]["mistake"].split()
    assert "ipykernel.debugger" in modules and "debugpy" not in modules


def test_jupyters_wait_for_silence_is_still_there_to_skip():
    from nbval.kernel import start_new_kernel

    assert "kc.wait_for_ready(timeout=" in inspect.getsource(start_new_kernel)
    flush = inspect.getsource(KernelClient._async_wait_for_ready).partition("Flush IOPub")[2]
    assert "timeout=0.2" in flush


@pytest.mark.filterwarnings("ignore:old")
def test_a_check_may_print_and_warn(toy, tmp_path, sandbox_option):
    talk = "import warnings\nprint('loading')\nwarnings.warn('old')\n"
    check = (toy.checks / "toy.py").read_text().replace("(t):\n", "(t):\n    print('checking')\n")
    toy.folder(tmp_path, {"checks/toy.py": (check + talk).encode(), "A.ipynb": toy.notebook()})
    options = "--out", tmp_path / "out", "--checks", tmp_path / "checks", *sandbox_option
    assert "checking" in check and toy.run("grade", tmp_path / "A.ipynb", *options).code == 0
    assert toy.table(tmp_path / "out/grades.csv")[0]["total"] == "7"


def test_a_killed_run_leaves_no_scratch_folder(tmp_path):
    script = "import os; from rlcourse.grading.running.nbval_process import Nbval\n"
    script += "nbval = Nbval(); print(*os.listdir(), flush=True); os._exit(1)"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
    )
    [scratch] = done.stdout.decode().split()
    deadline = time.monotonic() + 60
    while (tmp_path / scratch).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
