"""Read a student's file into a *work*: its code, helpers and written answers, as plain data.

Stored outputs and metadata never decide a mark.
"""

import ast
import base64
import functools
import importlib.util
import json
import posixpath
import re
from collections.abc import Iterable
from typing import Any

from rlcourse.checks.framework.exercise import Exercise, module_name
from rlcourse.checks.framework.verdict import same_code
from rlcourse.grading import limits
from rlcourse.grading.assignment import Course
from rlcourse.grading.intake import scripts, written
from rlcourse.grading.intake.download import File, NotHomework, Unreadable
from rlcourse.grading.intake.written import Cell
from rlcourse.grading.records import Work
from rlcourse.notebook import stamps
from rlcourse.notebook.program import (
    UNPARSABLE,
    Statement,
    defines,
    named_chapter,
    parse,
    shown_as_passed,
)

NOTEBOOK = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)  # browsers add an ending
COPY = re.compile(r"(-\d+| ?\(\d+\))(?=\.\w+$)")  # what a platform adds to a name sent twice
OURS = {"rlcourse", "checks", "solutions", "notebooks", "docs", "tests"}  # folders of a whole copy


def is_work(name: str) -> bool:
    """Is this the name of a notebook or a script?"""
    return bool(NOTEBOOK.search(name)) or name.lower().endswith(".py")


def read_work(file: File, beside: Iterable[File], course: Course) -> Work:
    """One notebook or script. `beside` are the student's other files, which it may use."""
    if not (data := file.read()).strip():
        raise Unreadable("it is empty")
    is_script = file.parts[-1].lower().endswith(".py")
    cells, passed = (_script(data), []) if is_script else _notebook(data)
    code = [cell.text for cell in cells if cell.kind == "code"]
    _limit("\n".join(code))
    _refuse_lesson(file, code, course)
    chapter, helpers = course.chapter_of(code), _helpers(file, code, beside)
    loaded = [name for name in helpers if name.endswith(".py") and _is_loaded(name, code)]
    modules = [helpers[name].decode(errors="replace") for name in loaded]
    problems = written.find(cells)
    return {
        "file": "/".join(file.parts),
        "chapter": chapter,
        "cells": code,
        "helpers": {name: base64.b64encode(text).decode() for name, text in helpers.items()},
        "passed": passed,
        "answered": answered(code + modules, course.exercises(chapter)),
        "loose": written.loose(cells),
        **problems,
    }


def _limit(code: str) -> None:
    if len(code) > limits.CODE_CHARACTERS or sum(map(code.count, "\n;")) > limits.CODE_LINES:
        most = f"{limits.CODE_CHARACTERS:,} characters or {limits.CODE_LINES:,} lines"
        raise Unreadable(f"it has more than {most} of code")


def _notebook(data: bytes) -> tuple[list[Cell], list[str]]:
    """Its cells, and the exercises that its saved outputs show as passed."""
    try:
        notebook = json.loads(data, strict=False)
        return list(map(_cell, notebook["cells"])), shown_as_passed(notebook)
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is damaged at line {error.lineno}, or not a notebook") from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise Unreadable("it is not a Jupyter notebook of format 4") from None


def _cell(cell: stamps.Cell) -> Cell:
    kind, text = cell["cell_type"], _text(cell.get("source") or "")
    is_as_built = stamps.is_as_built(cell | {"source": text})
    return Cell(kind, text, cell.get("attachments"), cell.get("outputs"), is_as_built)


def _script(data: bytes) -> list[Cell]:
    try:
        text = _text(importlib.util.decode_source(data))
    except (SyntaxError, ValueError, LookupError):
        raise Unreadable("it is not UTF-8 text") from None
    _limit(text)
    return scripts.cells_of(text)


def _text(source: Any) -> str:
    return re.sub(r"\r\n?", "\n", "".join(source)).encode(errors="replace").decode()


def _refuse_lesson(file: File, code: list[str], course: Course) -> None:
    """Raise `Unreadable` for a lesson, which has figures and no checks."""
    if named_chapter(code) or not any("@live.figure" in cell for cell in code):
        return
    defined = set().union(*map(defines, code))
    if all(len(defined & course.exercises(chapter).keys()) < 3 for chapter in course.chapters):
        name = file.parts[-1]
        known = module_name(name.removesuffix(".ipynb")) in course.chapters
        where = f"exercises/{name}" if known else "the folder exercises/"
        raise NotHomework(f"it is a lesson, and the exercises are in {where}")


def _helpers(file: File, code: list[str], beside: Iterable[File]) -> dict[str, bytes]:
    """The files that the code names, or that those name in turn, by their paths from `file`."""
    others = {_path(other, file): other for other in beside if other.parts != file.parts}
    others = {COPY.sub("", path): others[path] for path in sorted(others, key=_natural)} | others
    helpers: dict[str, bytes] = {}
    room, text = limits.HELPER_BYTES, "\n".join(code)
    while text and others:
        words, text = set(re.findall(r"\w+", text)), ""
        for path in [path for path in sorted(others) if _is_named(path, words)]:
            if (other := others.pop(path)).size <= room:
                try:
                    helpers[path] = other.read()
                except Unreadable:  # the code that needs it will ask for attention
                    continue
                room -= other.size
                if path.endswith(".py"):
                    text += helpers[path].decode(errors="replace")
    return helpers


def _path(other: File, file: File) -> str:
    return posixpath.relpath("/" + "/".join(other.parts), "/" + "/".join(file.parts[:-1]))


def _natural(path: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,9}", path)]


def _is_named(path: str, words: set[str]) -> bool:
    """Whether `words` name this file: a module by its stem, any other in full or by its folder."""
    *folders, name = path.split("/")
    if OURS.intersection(folders):
        return False
    by_folder = bool(folders) and folders[-1] in words and not NOTEBOOK.search(name)
    return by_folder or set(re.findall(r"\w+", name.removesuffix(".py"))) <= words


def is_helper(file: File, work: Work) -> bool:
    """Is `file` one that the work loads, and so no version of its own?"""
    path = _path(file, File(tuple(work["file"].split("/"))))
    listed = {path, COPY.sub("", path)} & work.get("helpers", {}).keys()
    return any(_is_loaded(name, work["cells"]) for name in listed)


def _is_loaded(path: str, code: list[str]) -> bool:
    """Whether the code imports or runs this file. `Checks("x")` only names an export x.py."""
    stem = re.escape(posixpath.splitext(posixpath.basename(path))[0])
    loading = re.compile(rf"\b(import|from|run)\b[^\n#]{{0,200}}\b{stem}\b")
    lines = (line for cell in code for line in cell.split("\n") if "rlcourse" not in line)
    return any(map(loading.search, lines))


def answered(cells: list[str], exercises: dict[str, Exercise]) -> list[str]:
    """The exercises for which some cell holds more than what was handed out."""
    names = set()
    for cell in cells:
        if any(name in cell for name in exercises):
            for statement in _statements(cell):
                for name in statement.binds & exercises.keys():
                    if not _is_as_given(statement, exercises[name]):
                        names.add(name)
    return [name for name in exercises if name in names]


@functools.lru_cache(256)  # much of a class's code is the same
def _statements(cell: str) -> list[Statement]:
    try:
        return parse(cell)[1]
    except UNPARSABLE:
        return [Statement(cell)]


def _is_as_given(statement: Statement, exercise: Exercise) -> bool:
    if not isinstance(statement.node, ast.FunctionDef):
        return False
    parts = (part for line in statement.node.body for part in ast.walk(line))
    is_stub = isinstance(statement.node.body[-1], ast.Raise) and not any(
        isinstance(part, ast.Return) for part in parts
    )
    return is_stub or (bool(exercise.given) and same_code(statement.text, exercise.given))
