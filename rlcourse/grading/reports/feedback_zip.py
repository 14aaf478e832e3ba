"""feedback.zip: each page under the name by which the platform gives it to its owners only."""

import copy
import dataclasses
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from rlcourse.grading.gradebook import counting, questions
from rlcourse.grading.gradebook.marks import ADJUSTMENT
from rlcourse.grading.gradebook.rows import Gradebook, Row
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.intake.submissions import Document
from rlcourse.grading.reports import notebook, pages

GROUP_NOTE = "This page is for all who handed in this work. Your own total may differ"


def write(
    path: Path, book: Gradebook, rows: list[Row], page_of: dict[Student, Path]
) -> set[Student]:
    """Write the zip, and return the students whose marks are all in it."""
    reached = set()
    ready = {row.student: row for row in rows if row.total is not None and not row.questions}
    is_moodle = book.roster and book.roster.platform == "moodle"
    entries = _for_moodle(book, ready, page_of) if is_moodle else _for_canvas(book, ready)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content, students in entries:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            reached.update(students)
    return reached


# Its name, its content, and who finds all their marks in it.
Entry = tuple[str, bytes, list[Student]]


def _for_moodle(
    book: Gradebook, ready: dict[Student, Row], page_of: dict[Student, Path]
) -> Iterator[Entry]:
    """In a group assignment, Moodle reads the number in a name as a group's id."""
    senders = [s for s in book.students.all if s.sender.platform == "moodle"]
    origins = (d.origin for sender in senders for each in sender.sent for d in each.documents)
    form = re.search(r"_assignsubmission_file(_/|/|_)", "\n".join(origins))

    def name(student: Student, number: str) -> str:
        words = re.sub(r"[_/\\]+", " ", student.name).strip(" .~") or "Participant"
        return f"{words}_{number}_assignsubmission_file{form[1] if form else '/'}feedback.html"

    groups, roster = book.students.groups, book.roster
    assert roster
    for group in groups:
        members = [book.students.enrolled[member] for member in roster.members(group.name)]
        if group.sender.id and (row := _shared(group, members, ready)):
            stayed = [member for member in members if not roster.is_unsure(member.id, group.name)]
            served = [member for member in stayed if ready[member].items == row.items]
            yield name(group, group.sender.id), pages.feedback(row, book), served
    certain = (s for s in senders if not s.maybe)  # its number and its name fit a participant
    if not groups and any([owner.id for owner in s.owners] == [s.sender.id] for s in certain):
        for student in (student for student in ready if student.person):
            yield name(student, student.id), page_of[student].read_bytes(), [student]


def _for_canvas(book: Gradebook, ready: dict[Student, Row]) -> Iterator[Entry]:
    """Canvas takes only the name of a file that was handed in, and keeps that file's own name."""
    # Until all its members are known, nobody can say what is personal on a group's page.
    unknown = {g for row in book.marks.rows() for g in questions.possible_groups(row, book.marks)}
    done: set[Student] = set()
    for sender in (s for s in book.students.all if s.sender.platform == "canvas"):
        owner = book.students.enrolled.get(sender.sender.id, sender)
        if owner not in ready or sender.rows() != [owner] or sender in unknown:
            continue
        # Partners who are graded one by one have the same files, and get each other's comments.
        partners = book.students.sharing.all_of(*(each.code for each in sender.sent)) or [sender]
        if any(partner in done for partner in partners):
            continue
        done.add(sender)
        is_alone = bool(owner.person) and not sender.is_group and partners == [sender]
        readers = [m for each in partners for row in each.rows() for m in book.marks.team(row)]
        readers = [owner] if is_alone else list(dict.fromkeys(readers))
        row = ready[owner] if is_alone else _shared(sender, readers, ready)
        attempts = (counting.notebooks_in(s.documents, book.assignment) for s in sender.sent[::-1])
        if not row or not (documents := next(filter(None, attempts), None)):
            continue
        document = next((d for d in documents if d in row.history.shown), documents[0])
        if entry := _as_canvas_file(document, notebook.with_feedback(row, book)):
            yield *entry, [reader for reader in readers if ready[reader].items == row.items]


def _as_canvas_file(document: Document, content: bytes) -> tuple[str, bytes] | None:
    """The notebook under the name that was downloaded; in a zip, if it came in one."""
    name = document.origin.split("/")[-len(document.name.split("/"))]
    if not name.lower().endswith(".zip"):
        return (name, content) if ".ipynb" in name.lower() else None
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("feedback.ipynb"), content)
    return name, stream.getvalue()


def _shared(group: Student, members: list[Student], ready: dict[Student, Row]) -> Row | None:
    """A row with nothing personal, if the group's own work counts for all its members."""
    scores = [ready[member].history.counted if member in ready else None for member in members]
    counted = {tuple(d.code for d in score.notebooks) if score else () for score in scores}
    own = {document.code for each in group.sent for document in each.documents}
    if len(counted) != 1 or not (codes := counted.pop()) or not own.issuperset(codes):
        return None
    first, items = ready[members[0]], []
    for item, *others in zip(*(ready[member].items for member in members), strict=False):
        if any(other.by_hand != item.by_hand for other in others):
            points = scores[0].points.get(item.column) if scores[0] else None
            item = dataclasses.replace(item, by_hand=None, points=points)
        if item.column != ADJUSTMENT:
            items.append(item)
    history = copy.copy(first.history)
    history.shown = [document for document in history.shown if document.code in own]
    return Row(Student(group.sender, ""), items, history, notes=[GROUP_NOTE])
