"""The process that runs a student's code. It holds no check, no seed of a problem and no mark.

It answers lines of JSON: {"run": the cells, ...} once, and then {"about": a name},
{"source": a name} and {"call": a name, "arguments"}.
"""

import ast
import base64
import builtins
import contextlib
import gc
import importlib.util
import io
import json
import os
import re
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn

from rlcourse.grading import limits
from rlcourse.notebook.session import Session, Unavailable

Message = dict[str, Any]
NOBODY = 65534
IMPORT = r"(?m)(?:^|[:;]) *(?:import|from(?= +[\w.]+ +import)) +(\w+)"
real_print = print


def confine(memory_mb: int, isolated: bool) -> None:
    """Give up resources and privileges, before any of the student's code is read."""
    if sys.platform != "linux":
        return
    import resource

    caps = {resource.RLIMIT_AS: memory_mb * limits.MB, resource.RLIMIT_CORE: 0}
    if isolated:
        caps[resource.RLIMIT_NPROC] = limits.PROCESSES
        caps[resource.RLIMIT_NOFILE] = limits.OPEN_FILES
        caps[resource.RLIMIT_FSIZE] = limits.SCRATCH_BYTES
    if isolated and os.getuid() == 0:
        # Root ignores the process limit. That limit is per user, so each child takes an unused id.
        os.setgroups([])
        os.setgid(NOBODY)
        try:
            os.setuid(2**30 + int.from_bytes(os.urandom(3)))
        except OSError:  # a container may have only 65,536 ids
            os.setuid(NOBODY)
    for kind, cap in caps.items():
        hard = resource.getrlimit(kind)[1]
        cap = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
        resource.setrlimit(kind, (cap, cap))


class Screen(io.TextIOWrapper):
    """Standard output, of which only the start is kept."""

    kept = ""

    def write(self, text: str) -> int:
        self.kept += text[: limits.PRINTED_CHARACTERS - len(self.kept)]
        return len(text)

    def print(self, *values: Any, **options: Any) -> None:
        """`print`, except that what would not be kept is not even formatted, which is slow."""
        full = len(self.kept) == limits.PRINTED_CHARACTERS
        if not (full and (options.get("file") or sys.stdout) is self):
            real_print(*values, **options)


class Pipes:
    """The line to the grader. The student's code reads and writes the null device instead."""

    def __init__(self) -> None:
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self.lock = threading.Lock()  # an answer's threads may all call the check's functions
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(null, descriptor)

    def exchange(self, message: Message) -> Message:
        with self.lock:
            self.replies.write(json.dumps(message).encode() + b"\n")
            self.replies.flush()
            if not (line := self.requests.readline()):
                os._exit(0)
        return json.loads(line)


class Server:
    rewriter: ast.NodeTransformer | None = None  # of the student's code

    def __init__(self, calling: Any, exchange: Callable[[Message], Message]) -> None:
        self.calling, self.exchange = calling, exchange
        sys.stdout = sys.stderr = self.screen = Screen(open(os.devnull, "wb"), "utf-8")  # noqa: SIM115
        vars(builtins).update(print=self.screen.print, exit=sys.exit, quit=sys.exit)
        vars(builtins).update(input=_nobody_there, breakpoint=_nobody_there)

    def serve(self) -> NoReturn:
        self.run(self.exchange({"ready": True}))
        reply: Message = {}
        while True:
            request = self.exchange(reply)
            if "about" in request:
                reply = self.about(request["about"])
            elif "source" in request:
                reply = {"source": self.answer(request["source"]).source()}
            else:
                reply = self.call(request)

    def run(self, request: Message) -> None:
        """Run the notebook, and tell the grader where we are, since it holds the clock."""
        _enter_folder(request["helpers"])
        if request["helpers"] or any("random" in cell for cell in request["run"]):
            _seed()
        self.session = Session(request["passed"], self.rewriter)
        self.ours = sys.modules["__main__"]  # kept alive
        sys.modules["__main__"] = self.session.module  # pickle looks for a notebook's names there
        self.session.run(request["run"], request["lost"], lambda at: self.exchange({"at": at}))

    def about(self, name: str) -> Message:
        """What the feedback may need to know of an answer."""
        sources, function = self.session.sources(name), self.session.namespace.get(name)
        statements = {statement for setters in sources.values() for statement in setters}
        gaps = [gap for gap in self.session.gaps if gap.names & {"*", *sources}]
        code = "\n\n".join(s.text for s in self.session.statements if s in statements)
        imported = set(re.findall(IMPORT, code))
        return {
            "defined": callable(function),
            "code": code,
            "missing": sorted(filter(self.lacks, imported)),
            "set_again": {
                used: count
                for used, setters in sources.items()
                if (count := len({statement.text for statement in setters})) > 1
            },
            "gaps": [[gap.cause, gap.text, gap.reason, gap.waits_for] for gap in gaps[-20:]],
        }

    def lacks(self, module: str) -> bool:
        return module not in sys.modules and not importlib.util.find_spec(module)

    def answer(self, name: str) -> Any:
        return self.calling.LocalAnswer(self.session.namespace.get(name), self.session.namespace)

    def call(self, request: Message) -> Message:
        self.screen.kept, answer = "", self.answer(request["call"])
        return answer.call(request["arguments"], self.exchange) | {"printed": self.screen.kept}


def _enter_folder(helpers: dict[str, str]) -> None:
    """Lay out the files that were handed in round the notebook, and go where it was."""
    depth = max((name.count("../") for name in helpers), default=0)
    folder = os.path.join("work", *["folder"] * depth)  # pathlib would add 5% to a child's start
    os.makedirs(folder)
    os.chdir(folder)
    sys.path.append("")
    sys.path.sort(key=lambda entry: entry.endswith("-packages"))  # as IPython orders them
    sys.dont_write_bytecode = True  # a helper may be rewritten within the same second
    for name, content in helpers.items():
        with contextlib.suppress(OSError, ValueError):  # a name that this system does not allow
            os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
            with open(name, "wb") as file:
                file.write(base64.b64decode(content))


def _seed() -> None:
    """So that a regrade draws the same numbers."""
    import random

    import numpy as np

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002


def _nobody_there(*args: Any, **kwargs: Any) -> NoReturn:
    raise Unavailable("nobody can answer input() or breakpoint() during grading: remove it")


def main() -> None:
    confine(int(sys.argv[1]), sys.argv[2] == "isolated")
    from rlcourse.checks.framework import calling  # while errors still reach the grader

    gc.freeze()
    gc.enable()
    try:
        Server(calling, Pipes().exchange).serve()
    finally:
        os._exit(1)  # without waiting for the student's threads
