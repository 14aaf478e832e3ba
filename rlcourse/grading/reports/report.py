"""Writing the gradebook out: its files in the results folder, and what the command prints."""

import dataclasses
import datetime
import tempfile
from pathlib import Path

from tqdm import tqdm

from rlcourse.checks.framework.verdict import FAULT
from rlcourse.grading.gradebook.marks import ADJUSTMENT
from rlcourse.grading.gradebook.questions import TO_MARK
from rlcourse.grading.gradebook.rows import ABSENT, Gradebook, Row
from rlcourse.grading.gradebook.seen import Seen
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.records import Records, read, write
from rlcourse.grading.reports import feedback_zip, marking, notes, pages
from rlcourse.grading.reports.upload import Upload
from rlcourse.grading.spreadsheet import as_csv, as_text, number

Points = dict[str, float | None]  # of one student, by column
STEPS = {
    "canvas": [
        "Grades → Import, with {Upload.name}.",
        "On the assignment's page, Re-Upload Submissions, with {Feedback.name}.",
    ],
    "moodle": [
        "Upload grading worksheet, with {Upload.name}. Do this first, or Moodle skips it.",
        "Upload multiple feedback files in a zip, with {Feedback.name}.",
    ],
}
OLD_ROSTER = "This run had no new roster. Export it again, and run this with --roster."
GROUP_IDS = "Group pages need Moodle 4.1.5, 4.2.2 or later. Older ones send them to other students."


def report(book: Gradebook, marked: int) -> int:
    """Write every file, say what the instructor should know, and return the exit code."""
    records, last = book.records, read(book.records.reported)
    rows = book.rows(Seen(**last.get("judged", {})))
    for row in rows:
        row.notes = notes.notes(row, book)
    page_of = {
        row.student: _publish(records, _page_name(row), pages.feedback(row, book))
        for row in tqdm(rows, "Writing pages", unit=" pages", delay=3)
    }
    for page in set(records.out.glob("feedback/*.html")) - set(page_of.values()):
        records.withdraw(f"feedback/{page.name}")  # its row was merged or removed
    upload = Upload(rows, book.roster, book.marks, records.uploaded) if book.roster else None

    files = {"Gradebook": _publish(records, "grades.csv", _grades(rows, page_of))}
    files["Summary"] = _publish(records, "summary.html", pages.summary(rows, book, page_of, upload))
    if book.written.problems:
        files["Marking"] = _publish(records, "marking.html", marking.page(rows, book, page_of))
    else:
        records.withdraw("marking.html")
    now = {row.student.sender.filename: _points(row) for row in rows}
    changes = _changes(last["marks"], rows, book) if "marks" in last else []
    if changes:
        with (records.out / "changes.txt").open("a", encoding="utf-8") as log:
            print(f"{datetime.datetime.now():%Y-%m-%d %H:%M}", *changes, sep="\n  ", file=log)
    write(records.reported, {"marks": now, "judged": dataclasses.asdict(book.seen)})

    print(f"Students: {len(rows)}. Notebooks marked in this run: {marked}.")
    if "marks" in last and not changes:
        print("No mark changed.")
    _say("Changed marks:", changes)
    _say("Nothing handed in:", [row.student.title for row in rows if row.status == ABSENT])
    removed = [s.title for s in book.students.all if s.person and book.marks.said[s, "remove row"]]
    _say('On the roster, but left out by "remove row":', removed)
    _say("Please look at:", [f"{s.title}: {text}." for s, text in notes.warned(rows).items()])
    if unmarked := notes.unmarked(rows):
        print(f"Written answers that are not marked yet, and add nothing so far: {unmarked}.")
    if waiting := sum(TO_MARK in row.questions for row in rows):
        print(f"Totals that are not uploaded until their written answers are marked: {waiting}.")
    _say("From the markers' files:", book.written.markers.remarks(book.written.problems))
    _ask(rows)
    if upload:
        files["Upload"] = _publish(records, "upload.csv", upload.csv())
    platforms = (
        {book.roster.platform} if book.roster else {s.sender.platform for s in book.students.all}
    )
    if upload or "canvas" in platforms:
        files["Feedback"] = _feedback_zip(book, rows, page_of)
    if upload:
        _explain(upload, rows, book, files)
    for label, path in files.items():
        print(f"{label + ':':<11}{path}")
    return int(any(row.status == FAULT for row in rows))


def _page_name(row: Row) -> str:
    return f"feedback/{row.student.sender.filename}.html"


def _publish(records: Records, name: str, content: bytes | Path) -> Path:
    path = records.publish(name, content)
    if path != records.out / name:
        print(f"{name} was edited or is open, so it is left alone. The new one is {path.name}.")
    return path


def _grades(rows: list[Row], page_of: dict[Student, Path]) -> bytes:
    scored = (item for row in rows for item in row.items if item.possible or item.by_hand)
    columns = sorted(dict.fromkeys(item.column for item in scored), key=lambda c: c == ADJUSTMENT)
    lines = [["student", "id", "total", "possible", "status", *columns, "notes", "feedback"]]
    for row in rows:
        points = _points(row)
        asked = [
            q.text.rstrip(".")
            for q in row.questions
            if q != TO_MARK and not q.text.startswith(tuple(row.problems))
        ]
        lines.append(
            [
                as_text(row.student.name),
                as_text(row.student.id),
                number(row.total),
                number(row.possible or None),
                row.status,
                *(number(points.get(column)) for column in columns),
                as_text(". ".join(row.notes + asked)),
                as_text(f"feedback/{page_of[row.student].name}"),
            ]
        )
    return as_csv(lines)


def _ask(rows: list[Row]) -> None:
    if questions := pages.questions(rows):
        print("Questions. These totals wait until you add one answer's lines to marks.csv:")
    for question, students in questions.items():
        print(f"  {'; '.join(student.title for student in students)}\n    {question.text}")
        for answer in question.answers:
            print(f"    {answer.when}:", *answer.lines, sep="\n      ")


def _explain(upload: Upload, rows: list[Row], book: Gradebook, files: dict[str, Path]) -> None:
    roster = upload.roster
    for reason, students in upload.skipped.items():
        _say(f"{reason}:", students)
    column = roster.heading[roster.column]
    print(f'{files["Upload"].name} has {len(upload.totals)} new totals for "{column}".')
    if rows and upload.out_of not in (None, rows[0].possible):
        print(
            f"The totals are out of {number(rows[0].possible)}, but that column is out of "
            f"{number(upload.out_of)}. Nothing is rescaled: make the two agree before you upload."
        )
    steps = [step.format(**files) for step in STEPS[roster.platform]]
    if not upload.is_fresh:
        steps.insert(0, OLD_ROSTER)
    if roster.platform == "moodle" and any(student.is_group for student in book.students.all):
        steps[-1] += f" {GROUP_IDS}"
    _say("To send them back:", [f"{count}. {step}" for count, step in enumerate(steps, 1)])


def _feedback_zip(book: Gradebook, rows: list[Row], page_of: dict[Student, Path]) -> Path:
    with tempfile.TemporaryDirectory(dir=book.records.folder) as scratch:
        draft = Path(scratch, "feedback.zip")
        reached = feedback_zip.write(draft, book, rows, page_of)
        left = [
            r.student
            for r in rows
            if r.history.counted and not r.questions and r.student not in reached
        ]
        _say(
            "feedback.zip lacks their page or own marks. If no question is open, send it yourself:",
            [s.title for s in left],
        )
        return _publish(book.records, "feedback.zip", draft)


def _points(row: Row) -> Points:
    scored = (item for item in row.items if item.possible or item.by_hand)
    return {"total": row.total} | {item.column: item.points for item in scored}


def _changes(before: dict[str, Points], rows: list[Row], book: Gradebook) -> list[str]:
    lines, found = [], set()
    for row in rows:
        # A row has another name once there is a roster.
        names = [s.sender.filename for s in [row.student, *book.marks.senders(row.student)]]
        found.update(names)
        old, new = next((before[name] for name in names if name in before), None), _points(row)
        if old is None:
            change = f"new, {row.status if row.total is None else f'total {number(row.total)}'}"
        else:
            change = ", ".join(
                f"{name} {number(old.get(name)) or 'none'} → {number(new.get(name)) or 'none'}"
                for name in new | old
                if old.get(name) != new.get(name)
            )
        if change and (old or row.status != ABSENT):
            lines.append(f"{row.student.title}: {change}")
    gone = [key for key in before if key not in found and before[key]["total"] is not None]
    return lines + [f"{key.rpartition('-')[0]}: this row is gone" for key in gone]


def _say(heading: str, lines: list[str]) -> None:
    if lines:
        print(heading, *lines, sep="\n  ")
