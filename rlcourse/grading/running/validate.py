"""The process that runs nbval, on a notebook that holds only our own cells.

Its last cell marks the job in job.json, and has the stored output 'passed'. For each line of input,
nbval runs that cell, and the reply is a line of JSON: whether the output was the same, and why not.
"""

import contextlib
import gc
import json
import os
import queue
import shutil
import sys
import threading
import time
from pathlib import Path
from typing import Any, NoReturn, TextIO

import psutil
import pytest

from rlcourse.grading import skip_iri_grammar

SETUP, CHECK = "from rlcourse.grading.running import marker", "marker.mark()"
KERNEL = [sys.executable, "-P", "-m", "rlcourse.grading.running.kernel", "-f", "{connection_file}"]
UNUSED_PLUGINS = "cacheprovider doctest junitxml logging threadexception unraisableexception"
A_DAY = 86_400  # our own deadlines must come first: after nbval's, it gives up on all later cells


def notebook() -> dict[str, Any]:
    common = {"execution_count": 1, "metadata": {}}
    passed = common | {"output_type": "execute_result", "data": {"text/plain": "'passed'"}}
    cells = [
        common | {"cell_type": "code", "source": source, "outputs": outputs}
        for source, outputs in [(SETUP, []), (CHECK, [passed])]
    ]
    return {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}


class OnRequest:
    """A pytest plugin that runs the check cell once for each request, always in the same kernel."""

    def __init__(self, requests: threading.Semaphore, replies: TextIO) -> None:
        self.requests, self.replies = requests, replies
        self.has_started = False

    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        setup, check = session.items
        session.ihook.pytest_runtest_protocol(item=setup, nextitem=check)
        self.has_started = True
        gc.freeze()
        gc.enable()
        while True:
            self.requests.acquire()
            # pytest keeps the kernel for as long as the next item is in the same notebook.
            session.ihook.pytest_runtest_protocol(item=check, nextitem=setup)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.has_started and report.when == "call":
            said = report.longreprtext[-1000:]
            print(json.dumps([report.passed, said]), file=self.replies, flush=True)
        elif report.failed:
            pytest.exit(f"nbval could not run: {report.longreprtext[-1000:]}")


def _wait_for_ready(client: Any, timeout: float) -> None:
    """Stands for jupyter_client's method, which goes on to wait for 0.2 s of silence."""
    threading.Thread(target=_end_with_kernel, daemon=True).start()
    while True:  # ask until its output reaches us too
        client.kernel_info(reply=True, timeout=timeout)
        with contextlib.suppress(queue.Empty):
            client.get_iopub_msg(timeout=0.01)
            return


def _end_with_kernel() -> None:
    """nbval would wait out a cell's whole time limit for a kernel that has died."""
    with contextlib.suppress(psutil.Error):
        kernel = psutil.Process().children()[0]
        while kernel.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    print("The kernel that runs the checks has died.", flush=True)
    os._exit(1)


def _listen(pipe: int, requests: threading.Semaphore) -> None:
    """The parent holds our input open. If it goes, so do we, and all that we started."""
    while os.read(pipe, 1):
        requests.release()
    _end(0, scratch=Path(sys.argv[1]))


def _end(code: int, scratch: Path | None = None) -> NoReturn:
    for process in psutil.Process().children(recursive=True):  # the kernel first: it blames nobody
        with contextlib.suppress(psutil.Error):
            process.kill()
    if scratch:  # a parent that was killed cannot remove it
        shutil.rmtree(scratch, ignore_errors=True)
    os._exit(code)


def main() -> None:
    pipe, replies, requests = os.dup(0), os.fdopen(os.dup(1), "w"), threading.Semaphore(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_listen, args=[pipe, requests], daemon=True).start()
    Path("checks.ipynb").write_text(json.dumps(notebook()))
    Path("pytest.ini").write_text("[pytest]\n")
    Path("kernels/marker").mkdir(parents=True)
    Path("kernels/marker/kernel.json").write_text(json.dumps({"argv": KERNEL}))
    options = f"--nbval --nbval-kernel-name=marker --nbval-cell-timeout={A_DAY} -p nbval.plugin"
    quiet = "-qq -s --tb=no -rN --assert=plain -W ignore --noconftest"
    unused = [f"-pno:{plugin}" for plugin in UNUSED_PLUGINS.split()]
    arguments = [*options.split(), *quiet.split(), *unused, "checks.ipynb"]
    gc.disable()  # until the kernel is up: imports make no garbage
    skip_iri_grammar()
    from jupyter_client.blocking import BlockingKernelClient

    BlockingKernelClient.wait_for_ready = _wait_for_ready  # type: ignore[method-assign]
    code = pytest.main(arguments, [OnRequest(requests, replies)])
    sys.stdout.flush()
    _end(code)


if __name__ == "__main__":
    main()
