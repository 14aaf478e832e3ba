"""What the grader keeps between runs, in OUT/records: versioned JSON, each file written whole.

settings.json    the seed and the limits
assignment.json  which assignment the folder is for
roster.json      the instructor's roster as last given, and its column
downloads/       the submissions in each download
works/           the code and the written answers of each notebook
notebooks/       each notebook as it was handed in
results/         the verdicts on each work
typeset/         its written answers as HTML, kept only to save time
reported.json    the marks as last reported, and the work that each mark by a person was for
marking.json     the name under which browsers keep the marks of marking.html
uploaded.json    the totals that were written for the platform
written/         hashes of the files that were written to OUT, to tell when one was edited
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict, cast

from rlcourse.classroom import CourseError
from rlcourse.grading import limits
from rlcourse.notebook import stored

FORMAT = 4
Record = dict[str, Any]  # JSON, as it is read
IN_WASM = "It ran under WebAssembly"  # ends a verdict's reason for attention


class Output(TypedDict):
    text: str
    pictures: list[str]


class Written(TypedDict):
    """A notebook's written problems."""

    written: dict[str, str]  # as Markdown, from each heading to the next problem or exercise
    pictures: dict[str, list[str]]  # pasted there; in the text, picture N is called `pasted-N`
    macros: str  # the other cells that define TeX commands, which the answers may use
    outputs: dict[str, Output]  # of the code cells there, by their Markdown


class Work(Written):
    """All that is marked in one notebook or script."""

    file: str
    chapter: str
    cells: list[str]  # of code
    helpers: dict[str, str]  # the files that the code names, in base64
    passed: list[str]  # the exercises that its saved outputs show as passed
    answered: list[str]  # the exercises that are not as they were handed out
    loose: str  # edited or added text that is not in the place of a written answer


@dataclasses.dataclass
class Settings:
    """All that a mark depends on, besides the code and the checks. Later runs inherit it."""

    seed: int
    seconds: float = limits.SECONDS
    memory_mb: int = limits.MEMORY_MB
    checks: list[str] = dataclasses.field(default_factory=list)  # folders of private checks
    sandbox: str = "bubblewrap"  # never inherited

    @property
    def folders(self) -> list[Path]:
        return [Path(folder) for folder in self.checks]


def read(path: Path) -> Record:
    """A record, or {} if there is none yet."""
    try:
        record = json.loads(path.read_bytes())
        newer = record.pop("format") > FORMAT
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CourseError(f"{path} is damaged. Delete it, and run this again.") from None
    if newer:
        raise CourseError(f"{path} was written by a later version of the course. Update yours.")
    return record


def write(path: Path, record: Mapping[str, object]) -> None:
    stored.write(path, json.dumps({"format": FORMAT, **record}).encode())


class Records:
    def __init__(self, out: Path) -> None:
        self.out = out.resolve()
        self.folder = self.out / "records"
        self.settings = self.folder / "settings.json"
        self.assignment = self.folder / "assignment.json"
        self.uploaded = self.folder / "uploaded.json"
        self.marking = self.folder / "marking.json"
        self.roster = self.folder / "roster.json"
        self.reported = self.folder / "reported.json"
        self.downloads = self.folder / "downloads"

    def work(self, key: str) -> Path:
        return self.folder / "works" / f"{key}.json"

    def notebook(self, content: str) -> Path:
        return self.folder / "notebooks" / f"{content}.ipynb"

    def result(self, key: str) -> Path:
        return self.folder / "results" / f"{key}.json"

    def typeset(self, key: str) -> Path:
        return self.folder / "typeset" / f"{key}.json"

    def read_work(self, key: str) -> Work:
        if work := read(self.work(key)):
            blank: Record = {"pictures": {}, "macros": "", "outputs": {}, "helpers": {}}
            blank |= {"passed": [], "loose": ""}
            return cast(Work, blank | work)  # older formats lack these
        raise CourseError(f"{self.work(key)} is missing. Grade the earlier downloads again.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other run. SQLite's lock works everywhere, and ends with its process."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (lock := self.folder / "lock").touch()
        with contextlib.closing(sqlite3.connect(lock, timeout=0.5)) as database:
            for attempt in itertools.count():
                try:
                    database.execute("PRAGMA journal_mode = OFF")
                    database.execute("BEGIN EXCLUSIVE")
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorname != "SQLITE_BUSY":
                        raise OSError(0, f"it cannot be locked: {error}", str(lock)) from None
                    if attempt == 0:
                        print(f"Waiting for another run in {self.out} to end.", file=sys.stderr)
            yield

    @contextlib.contextmanager
    def new_works_removed_if_refused(self) -> Iterator[None]:
        """Works are stored as they are read, since a class's would fill the memory."""

        def stored_now() -> set[Path]:
            return {*self.folder.glob("works/*.json"), *self.folder.glob("notebooks/*.ipynb")}

        before = stored_now()
        try:
            yield
        except CourseError:
            for path in stored_now() - before:
                path.unlink()
            raise

    def publish(self, name: str, content: bytes | Path) -> Path:
        """Write OUT/name; but if a person has edited that file, write beside it. Returns where.

        Content that may be too large for the memory is given as a file, which is moved.
        """
        new = _hash(content) if isinstance(content, Path) else stored.short_hash(content)
        path = first = self.out / name
        ours = read(self._ledger(name)).get("hashes", [])
        for number in range(1, 1000):
            present = _hash(path) if path.exists() else None
            if present == new:
                return path
            if present is None or present in ours:
                write(self._ledger(name), {"hashes": [*ours, new]})
                try:
                    if isinstance(content, Path):
                        return content.replace(path)
                    stored.write(path, content)
                    return path
                except PermissionError:  # on Windows: it is open in Excel
                    if present is None:
                        raise
            path = first.with_stem(f"{first.stem}.new{number if number > 1 else ''}")
        raise CourseError(f"There are too many edited copies of {first}.")

    def withdraw(self, name: str) -> None:
        """Delete OUT/name, unless a person has written or edited it."""
        path = self.out / name
        if path.is_file() and _hash(path) in read(self._ledger(name)).get("hashes", []):
            path.unlink()

    def _ledger(self, name: str) -> Path:
        return self.folder / "written" / f"{stored.digest(name)}.json"


def _hash(path: Path) -> str:
    """`stored.short_hash` of a file, read a piece at a time."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
