"""Run All, as Jupyter does it, but in this process: no kernel, thread or other process is needed.

Cells run in order, and an error ends only its own cell. There are two differences. The course's
checks and finales are left out. And a statement that fails for lack of something that the student
may have had, such as a package or more time, is left out without ending its cell.
"""

import ast
import binascii
import contextlib
import dataclasses
import functools
import importlib
import inspect
import linecache
import re
import sys
import types
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from rlcourse import checks
from rlcourse.notebook import annotations
from rlcourse.notebook.program import UNPARSABLE, Statement, from_ipython, parse

# Why some code did not run.
ERROR = "error"  # it fails in Jupyter too
SYNTAX = "syntax"  # its cell is not valid in this Python, but may be in a newer one
LACKING = "lacking"  # it may have run on the student's machine
FINALE = "finale"  # it was left out on purpose

LACKING_ERRORS = {"ImportError", "ModuleNotFoundError", "UsageError", "CalledProcessError"}
LACKING_ERRORS |= {"OSError", "FileNotFoundError", "PermissionError", "URLError", "BlockingIOError"}
LACKING_DETAILS = re.compile(
    r"module '\S+' has no attribute|can't start new thread|File `.+` not found"
)
RUNS_A_FILE = re.compile(r"run_line_magic\('run'|(?<![\w.])exec\(")  # which may set any name
# In the first release, these cells of chapters 1, 2, 5 and 6 set names such as STEP and train
# outside `if check.ready(...)`. Each is the CRC of a cell without its white space.
FIRST_FINALES = {0x868B00A0, 0x91FF8DB3, 0x98E3414A, 0xEA1AA508}
FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


class Unavailable(RuntimeError):
    """The code asks for something that only a live notebook has."""


def is_lacking(error: str, detail: str) -> bool:
    """Might this exception, given by its name and message, be the fault of this machine?"""
    return error in LACKING_ERRORS or bool(LACKING_DETAILS.match(detail))


@dataclasses.dataclass
class Gap:
    """Code that did not run."""

    cause: str
    text: str
    reason: str = ""
    names: set[str] = dataclasses.field(default_factory=set)  # the globals that it might have set
    waits_for: tuple[str, ...] = ()  # a finale runs only if these exercises pass


class Session:
    """One run of one notebook. With `passed`, the finales that wait for only those are run too."""

    def __init__(
        self, passed: Collection[str] | None = None, rewriter: ast.NodeTransformer | None = None
    ) -> None:
        self.module = types.ModuleType("__main__")
        self.namespace = vars(self.module)
        self.namespace.update(get_ipython=lambda: self._shell, display=_display, In=[""], Out={})
        self.passed, self._rewriter = passed, rewriter
        self.gaps: list[Gap] = []
        self.statements: list[Statement] = []  # those that were started
        self._waiting: list[str] = []  # what the present statement's `check.ready` waits for
        self._shown: list[BaseException] = []  # errors that a magic showed and did not raise
        self._result: Any = None  # of the latest cell that had one

    def run(
        self,
        cells: list[str],
        lost: Mapping[str, str] | None = None,
        starting: Callable[[str], object] = lambda place: None,
    ) -> None:
        """Run the cells. `starting` is told the place of each statement, so that a watcher can
        end one that hangs, and list its place and the reason in `lost` on the next try."""
        self._lost, self._starting = lost or {}, starting
        with self._without_checks():
            for number, cell in enumerate(filter(str.strip, cells), 1):
                self._run_cell(number, cell)

    def _run_cell(self, number: int, cell: str) -> None:
        if reason := self._lost.get(str(number)):
            return self._note(Gap(LACKING, cell, reason), [Statement(cell)])
        self._starting(str(number))
        if type(self.namespace.get("In")) is list:
            self.namespace["In"].append(cell)
        try:
            python, statements = self._parse(cell)
        except UNPARSABLE as error:
            return self._note(Gap(SYNTAX, cell, _syntax_error(error)), [Statement(cell)])
        bare = "".join(cell.split()).encode()
        if self.passed is None and binascii.crc32(bare) in FIRST_FINALES:
            return self._note(Gap(FINALE, cell), statements)
        file = f"<cell {number}>"
        linecache.cache[file] = (len(python), None, [f"{s}\n" for s in python.split("\n")], file)
        importlib.invalidate_caches()  # the cell before may have written a module
        if "_shell" in vars(self):
            self._shell.announce(python)
        for index, statement in enumerate(statements):
            gap = self._run_statement(statement, number, index, last=statement is statements[-1])
            if gap and gap.cause in (ERROR, SYNTAX):
                return self._note(gap, statements[index:])
            if gap:
                self._note(gap, [statement])

    def _parse(self, cell: str) -> tuple[str, list[Statement]]:
        try:
            return parse(cell)
        except SyntaxError:  # a cell of one line may leave out a magic's %, as in `pip install x`
            line = from_ipython(cell).strip()
            if "\n" in line or not self._shell.find_line_magic(line.partition(" ")[0]):
                raise
            return parse(f"%{line}")

    def _run_statement(
        self, statement: Statement, number: int, index: int, last: bool
    ) -> Gap | None:
        if reason := self._lost.get(place := f"{number}.{index}"):
            return Gap(LACKING, statement.text, reason)
        self._starting(place)
        self.statements.append(statement)
        self._waiting.clear()
        self._shown.clear()
        try:
            value = self._execute(statement, f"<cell {number}>")
        except MemoryError:  # what it has taken stays taken, so this run cannot go on
            raise
        except BaseException as error:  # exit() too
            return self._gap_of(error, statement)
        if last and value is not None:
            self._remember(value, number)
        if self._waiting:
            return Gap(FINALE, statement.text, waits_for=tuple(self._waiting))
        shown = (self._gap_of(error, statement) for error in self._shown)
        return next((gap for gap in shown if gap.cause == LACKING), None)

    def _execute(self, statement: Statement, file: str) -> Any:
        assert statement.node
        if "get_ipython" in statement.text or "display_id" in statement.text:
            self._shell  # noqa: B018  (these two work only once it has started)
        module = ast.Module([statement.node], [])
        if sys.version_info < (3, 14) and re.search(r"->|: *[^\s#]", statement.text):
            annotations.make_lenient(module)
        if self._rewriter:
            self._rewriter.visit(module)
        if isinstance(statement.node, ast.Expr):
            code = compile(ast.Expression(statement.node.value), file, "eval", FLAGS)
        else:
            code = compile(module, file, "exec", FLAGS)
        value = eval(code, self.namespace)
        if code.co_flags & inspect.CO_COROUTINE:  # it has a top-level `await`
            return self._loop.run_until_complete(value)
        return value

    def _remember(self, value: Any, number: int) -> None:
        """Keep a cell's result as Out[3], _3 and, unless the student uses that name, _."""
        if self.namespace.get("_") is self._result:
            self.namespace["_"] = self._result = value
        self.namespace[f"_{number}"] = value
        if type(self.namespace.get("Out")) is dict:
            self.namespace["Out"].setdefault(number, value)

    def _gap_of(self, error: BaseException, statement: Statement) -> Gap:
        """A new `Gap` for this error or, if an earlier gap caused it, that one."""
        if isinstance(error, NameError):
            for gap in reversed(self.gaps):
                if gap.names & {error.name, "*"}:
                    return gap
        name, detail = type(error).__name__, str(error)[:200]
        # A syntax error at this stage is in a magic's code or a helper's file.
        lacking = isinstance(error, Unavailable | SyntaxError)
        cause = LACKING if lacking or is_lacking(name, detail) else ERROR
        return Gap(cause, statement.text, f"{name}: {detail}")

    def _note(self, gap: Gap, statements: list[Statement]) -> None:
        for statement in statements:  # it might also have changed any data that it reads
            values = {name: self.namespace.get(name) for name in statement.reads}
            data = {n for n, v in values.items() if not (callable(v) or inspect.ismodule(v))}
            gap.names |= statement.binds | (data & self.namespace.keys())
            if gap.cause == LACKING and RUNS_A_FILE.search(statement.text):
                gap.names.add("*")
        if not any(gap is known for known in self.gaps):
            self.gaps.append(gap)

    def sources(self, name: str) -> dict[str, list[Statement]]:
        """For `name`, and each global that it seems to depend on, the statements that set it."""
        found: dict[str, list[Statement]] = {}
        todo = {name}
        while todo:
            name = todo.pop()
            found[name] = statements = self._binders[name]
            todo |= {read for s in statements for read in s.reads if read not in found}
        return found

    def uses(self, name: str) -> set[str]:
        """`name`, and the globals that it seems to depend on."""
        return set(self.sources(name))

    @functools.cached_property
    def _binders(self) -> dict[str, list[Statement]]:
        binders = defaultdict(list)
        for statement in self.statements:
            for name in statement.binds:
                binders[name].append(statement)
        return binders

    @functools.cached_property
    def _shell(self) -> Any:
        from rlcourse.notebook import shell

        started = shell.start(self.module, self._shown.append)
        started.ast_transformers += [self._rewriter] if self._rewriter else []
        return started

    @functools.cached_property
    def _loop(self) -> Any:
        import asyncio

        return asyncio.new_event_loop()

    @contextlib.contextmanager
    def _without_checks(self) -> Iterator[None]:
        """Meanwhile, `from rlcourse.checks import Checks` gives the stand-in."""
        before = vars(checks).get("Checks")
        vars(checks)["Checks"] = lambda *_, **__: SilentChecks(self.passed or (), self._waiting)
        try:
            yield
        finally:
            vars(checks).pop("Checks", None)
            vars(checks).update({"Checks": before} if before else {})


class SilentChecks:
    """Stands in for `Checks`. Answers are judged afterwards, where their code cannot reach."""

    def __init__(self, passed: Collection[str], waiting: list[str]) -> None:
        self._passed, self._waiting = passed, waiting

    def __call__(self, name: object) -> None:
        pass

    def summary(self) -> None:
        pass

    def ready(self, *names: str) -> bool:
        missing = [name for name in names if name not in self._passed]
        self._waiting += missing
        return not missing

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unavailable(f"check.{name} exists only in the notebook")


def _display(*values: Any, **options: Any) -> Any:
    from IPython.display import display

    return display(*values, **options)


def _syntax_error(error: Exception) -> str:
    line = (getattr(error, "text", None) or "").strip()[:200]
    where = f"at line {getattr(error, 'lineno', 1)} of its cell: {line}"
    return f"SyntaxError: {getattr(error, 'msg', error)}\n{where}"
