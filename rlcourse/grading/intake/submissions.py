"""A submission is the files that were handed in together. Every one is kept.

Nothing here decides whose it is, or whether it counts. That is derived afresh on each run.
"""

import contextlib
import dataclasses
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rlcourse.classroom import CourseError
from rlcourse.grading import limits
from rlcourse.grading.assignment import Course, NoChecks
from rlcourse.grading.intake import layout, written
from rlcourse.grading.intake.download import (
    Download,
    File,
    NotHomework,
    Unreadable,
    members,
    open_zip,
    within,
)
from rlcourse.grading.intake.reading import NOTEBOOK, OURS, is_helper, is_work, read_work
from rlcourse.grading.intake.sorting import Label, Sender, Sorting
from rlcourse.grading.records import Record, Records, Work, write
from rlcourse.notebook import stored
from rlcourse.notebook.program import named_chapter

# A lesson, or the package's own code, may define a function with an exercise's name.
COURSE_FILE = re.compile(r"(^|/)(notebooks/|(rlcourse/\w+|checks|tests)/.*\.py$)")
NOT_THEIRS = re.compile(rf"(^|/)(\.|start\.py|({'|'.join(sorted(OURS))})/)")
ON_PAPER = re.compile(r"\.(pdf|png|jpe?g|heic|docx?|tex)$", re.IGNORECASE)


@dataclasses.dataclass
class Document:
    """One file of a submission: a notebook, one that cannot be graded, or one for a person."""

    origin: str  # its path in the download
    name: str  # the student's own path for it
    content: str  # a hash
    code: str = ""  # a short name for marks.csv, the same in every download that holds the file
    problem: str = ""  # why it cannot be graded
    damaged: bool = False  # so it may hold answers that nobody has seen
    work: str = ""  # the key of the stored work; the fields below describe that
    chapter: str = ""  # also of a notebook whose chapter has no checks here
    answered: list[str] = dataclasses.field(default_factory=list)  # exercises
    wrote: list[str] = dataclasses.field(default_factory=list)  # written problems
    has_checks: bool = False  # the `Checks(...)` cell, which a scratch notebook lacks
    is_extra: bool = False  # of an unknown kind. Formats up to 3 left it out, and so do the codes

    @property
    def title(self) -> str:
        return self.origin.rpartition("/")[2]

    def describe(self, work: Work) -> None:
        self.chapter, self.answered = work["chapter"], work["answered"]
        self.wrote, self.has_checks = written.answered(work), bool(named_chapter(work["cells"]))


@dataclasses.dataclass
class Submission:
    sender: Sender
    documents: list[Document]
    late: bool = False
    serial: int = 0  # the platform's number or date, which grows with time; 0 if it gives none
    arrived: int = 0  # grows with each download that the results folder takes in
    chosen: bool = False  # with --for
    former: Sender | None = None  # what the row was called in a results folder of format 1
    place: str = ""  # the platform's name for the assignment, if the download has one
    source: str = ""  # the same after its owner's name is changed; "" where nobody can change it

    @property
    def code(self) -> str:
        """A short name for marks.csv, the same in every download that holds these files."""
        return stored.digest(sorted(d.code for d in self.documents if not d.is_extra))[:6]

    @property
    def title(self) -> str:
        first = max(self.documents, key=lambda document: len(document.answered))
        return f"{first.title or 'no file'} ({self.code})"


def load(record: Record) -> list[Submission]:
    return [
        Submission(
            **each
            | {"sender": Sender(*each["sender"])}
            | {"documents": [Document(**document) for document in each["documents"]]}
        )
        for each in record.get("submissions", [])
    ]


def save(path: Path, submissions: list[Submission]) -> None:
    write(path, {"submissions": list(map(dataclasses.asdict, submissions))})


def read_all(
    sorting: Sorting, records: Records, course: Course, chosen: bool = False
) -> list[Submission]:
    """Read a download's submissions, and store their works."""
    submissions = []
    done: dict[tuple, list[Document]] = {}  # partners share their files
    for sender, sent in sorting.sent.items():
        attempts: dict[str, list[tuple[Label, File]]] = defaultdict(list)
        for label, file in sent:
            attempts[label.attempt].append((label, file))
        for files in attempts.values() or [[]]:
            if (origins := tuple(file.origin for _, file in files)) not in done:
                done[origins] = _Reader(sender, chosen, records, course).documents(files)
            submissions.append(each := Submission(sender, done[origins], chosen=chosen))
            for label, _ in files:
                each.late, each.serial = each.late or label.late, max(each.serial, label.serial)
                each.place = label.place
            if sender.platform == "gradescope":
                each.source = str(each.serial)
            elif chosen or not sender.platform:
                each.source = stored.digest(sorted(file.inode for _, file in files))
    return submissions


def store_work(document: Document, work: Work, sender: Sender, records: Records) -> None:
    document.work = f"{sender.words}-{stored.digest([sender, work])}"
    document.describe(work)
    if not records.work(document.work).exists():
        write(records.work(document.work), work)


@dataclasses.dataclass
class _Reader:
    """Reads the files of one submission, and stores the works among them."""

    sender: Sender
    chosen: bool
    records: Records
    course: Course

    def documents(self, files: list[tuple[Label, File]]) -> list[Document]:
        try:
            documents = self._read(list(islice(_unpacked(files), limits.STUDENT_FILES + 1)))
        except Unreadable as error:
            documents = [_remark(f"The submission is too large: {error}", damaged=True)]
        if not any(document.work or document.problem for document in documents):
            names = ", ".join(file.origin[-1] for _, file in files[:3])
            problem = f"A submission has no notebook (.ipynb) or script (.py), only {names}"
            documents.append(_remark(problem if names else "A submission is empty"))
        way = 2 if self.chosen else 0 if self.sender.platform else 1  # as codes in use were made
        for document in documents:
            serials = (
                label.serial
                for label, file in files
                if document.origin.startswith("/".join(file.origin))
            )
            serial = 0 if self.sender.platform == "moodle" else max(serials, default=0)
            document.code = stored.digest([document.name, document.content, way, serial])[:6]
        return documents

    def _read(self, found: list[tuple[File, str]]) -> list[Document]:
        files = within((f for f, _ in found), limits.STUDENT_FILES, limits.STUDENT_BYTES)
        clones = {f.parts[:-2] for f in files if f.parts[-3:-1] == ("solutions", "source")}
        beside = [file for file in files if not clones & {file.parts[:-1], file.parts[:-2]}]
        works: list[tuple[File, Document, Work]] = []
        documents: list[Document] = []
        asides: list[Document] = []  # scripts and lessons: worth a note only if there is no work
        characters = 0
        for file, problem in found:
            name = "/".join(file.parts)
            document = Document("/".join(file.origin), name, f"{file.size} bytes")
            if problem or (ON_PAPER.search(name) and "docs" not in file.parts):
                document.content = document.content if problem else file.hash()
                document.problem, document.damaged = problem, bool(problem)
                documents.append(document)
            elif is_work(name) and not clones & {file.parts[:-1], file.parts[:-2]}:
                document.content, is_script = file.hash(), not NOTEBOOK.search(name)
                try:
                    works.append((file, document, work := self._work(file, beside)))
                    characters += sum(map(len, work["cells"]))
                except Unreadable as error:
                    characters += file.size if is_script else 0
                    document.problem = f"{document.title}: {error}"
                    document.damaged = not isinstance(error, NotHomework)
                    document.chapter = error.chapter if isinstance(error, NoChecks) else ""
                    (asides if is_script or "notebooks" in file.parts else documents).append(
                        document
                    )
                if characters > (most := limits.STUDENT_CHARACTERS):
                    raise Unreadable(f"it has more than {most:,} characters of code")
        for file, document, work in works:
            if not any(is_helper(file, other) for _, _, other in works if other is not work):
                store_work(document, work, self.sender, self.records)
                documents.append(document)
                copy = self.records.notebook(document.content)
                if NOTEBOOK.search(document.name) and not copy.exists():
                    stored.write(copy, file.read())
        if clones:
            documents.append(
                _remark("The course's own solutions/ was handed in, and does not count")
            )
        documents += [] if works else asides[:5]
        known = {document.name for document in documents}
        for file in files:  # whatever else is there may hold a written answer
            is_new = (name := "/".join(file.parts)) not in known and not NOT_THEIRS.search(name)
            if is_new and not any(is_helper(file, work) for _, _, work in works):
                documents.append(Document("/".join(file.origin), name, file.hash(), is_extra=True))
        return documents

    def _work(self, file: File, beside: list[File]) -> Work:
        work = read_work(file, beside, self.course)
        if COURSE_FILE.search(work["file"]) and named_chapter(work["cells"]) is None:
            raise NotHomework("it is one of the course's own files")
        return work


def _remark(problem: str, damaged: bool = False) -> Document:
    """Stands for a problem that is not about one file."""
    return Document("", "", stored.digest(problem), problem=problem, damaged=damaged)


def _unpacked(files: list[tuple[Label, File]]) -> Iterator[tuple[File, str]]:
    """Each file, with the student's own zips opened, or with the reason why one cannot be."""
    for file in within((f for _, f in files), limits.STUDENT_FILES, limits.STUDENT_BYTES):
        if not file.parts[-1].lower().endswith(".zip"):
            yield file, ""
            continue
        try:
            inside = [f for f in members(open_zip(io.BytesIO(file.read()))) if f.open]
            with contextlib.suppress(CourseError):
                if layout.is_whole_class(Download("", inside[: limits.STUDENT_FILES])):
                    raise Unreadable("it is the download of a whole class, so grade it by itself")
        except Unreadable as error:
            yield file, f"{file.origin[-1]}: {error}"
            continue
        for member in inside:
            member.parts, member.origin = file.parts + member.parts, file.origin + member.parts
            yield member, ""
