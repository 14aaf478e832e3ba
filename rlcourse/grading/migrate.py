"""Opening a results folder that an earlier version wrote.

Format 2 stored every download too, so those records are only converted as they are read. Format 1
kept one record for each student: the notebook that counted, without its date, and hashes of the
notebooks that it had replaced.
"""

import dataclasses
import re
from collections import defaultdict
from pathlib import Path

from rlcourse.grading.assignment import Course
from rlcourse.grading.gradebook import seen
from rlcourse.grading.gradebook.students import ROSTER
from rlcourse.grading.intake import canvas, submissions
from rlcourse.grading.intake.reading import answered
from rlcourse.grading.intake.roster import Roster
from rlcourse.grading.intake.sorting import Sender
from rlcourse.grading.intake.submissions import Document, Submission
from rlcourse.grading.intake.written import BETWEEN_CELLS
from rlcourse.grading.records import Record, Records, read, write
from rlcourse.grading.reports.ledger import EMPTY, Ledger, as_grade
from rlcourse.notebook import stored

ON_PAPER = "Also handed in, for a person to read: "
DAMAGED = re.compile(r": it (is (damaged|empty|larger|not)|cannot|has more)|jupytext|too large")
MIGRATED = "migrated.json"


def migrate(records: Records, course: Course) -> bool:
    """Convert the records that cannot be read as they are, and say whether there were any."""
    settings = read(records.settings)
    if "chapter" not in settings:
        return False
    _from_format_1(records, course, settings["chapter"])
    reported = read(records.reported)
    marks = reported.get("marks", {})
    columns = {column for points in marks.values() for column in points}
    found = (d.chapter for each in load_all(records) for d in each.documents if d.work)
    voted = (c for c in found if c in course.chapters and columns & course.exercises(c).keys())
    if chapter := settings.pop("chapter") or next(voted, None):
        write(records.assignment, {"name": chapter, "points": settings["points"], "named": True})
    if (roster := read(records.roster)) and marks:
        ledger = Ledger(run=1)
        totals = {key[:-9].rpartition("_")[2]: points["total"] for key, points in marks.items()}
        for person in Roster(**roster).people:
            if (total := totals.get(person.id)) is not None:
                ledger.grades[person.id] = [(EMPTY, []), (as_grade(str(total)), [1])]
            sender = Sender(ROSTER, person.name, person.id)
            if (key := f"{sender.words}-{stored.digest([*sender[1:3], ROSTER])[:8]}") in marks:
                marks[sender.filename] = marks.pop(key)
        write(records.uploaded, dataclasses.asdict(ledger))
        write(records.reported, reported)
    write(records.settings, {key: settings[key] for key in settings.keys() - {"chapter", "points"}})
    return True


def by_download(records: Records) -> dict[Path, list[Submission]]:
    """The submissions in each stored download, of format 2 or later."""
    found: dict[Path, list[Submission]] = {}
    times: dict[str, list] = {}  # of the earliest copy of each submission from outside a platform
    outside = []
    paths = [*records.folder.glob(MIGRATED), *sorted(records.downloads.glob("[!.]*.json"))]
    for number, path in enumerate(paths):
        record = read(path)
        found[path] = submissions.load(record)
        for upload in record.get("uploads", []):
            for submission, time in _from_format_2(upload, records):
                submission.arrived = -(10**9) - number
                found[path].append(submission)
                if submission.chosen:
                    outside.append(submission)
                    times[submission.code] = min(time, times.get(submission.code, time))
    # Format 2 let these count, and ordered them by their files' dates.
    for rank, submission in enumerate(sorted(outside, key=lambda s: times[s.code], reverse=True)):
        submission.arrived = -1 - rank
    return found


def _from_format_2(upload: Record, records: Records) -> list[tuple[Submission, list]]:
    sender, attempts = Sender(*upload["owner"]), defaultdict(list)
    for entry in upload["entries"]:
        has_attempts = sender.platform in ("blackboard", "brightspace", "gradescope")
        attempts[entry["time"][1] if has_attempts else 0].append(entry)
    found = []
    for entries in attempts.values():
        documents = [_document(entry, records) for entry in entries]
        way, serial, modified, *_ = time = max(entry["time"] for entry in entries)
        if sender.platform == "moodle" and not way:
            serial = max(1, int(modified))
        found.append((Submission(sender, documents, upload["late"], serial, chosen=way > 0), time))
    return found


def _document(entry: Record, records: Records) -> Document:
    names = [entry["name"], entry["content"]]
    code, problem = stored.digest([*names, *entry["time"][:2]])[:6], entry["trouble"]
    document = Document(entry["origin"], names[0], names[1], code, problem, work=entry["work"])
    document.damaged, document.chapter = bool(DAMAGED.search(problem)), entry["chapter"]
    if document.work:
        document.describe(records.read_work(document.work))
    return document


def load_all(records: Records) -> list[Submission]:
    """Every stored submission. One of format 1 gives way when its download is graded again."""
    found = by_download(records)
    olds = found.pop(records.folder / MIGRATED, [])
    news = [submission for submissions_ in found.values() for submission in submissions_]
    for old, replaced in zip(
        olds, read(records.folder / MIGRATED).get("replaced", []), strict=False
    ):
        theirs = [new for new in news if new.sender[1:3] == old.sender[1:3]]
        origins = {document.origin for document in old.documents if document.work}
        counted = {document.content for document in old.documents if document.work}
        if not theirs:  # format 1 knew fewer layouts, and may have called the student otherwise
            theirs = [new for new in news if origins & {d.origin for d in new.documents}]
            theirs = [new for new in theirs if counted & _contents(new, records)][:1]
        former = old.sender
        for new in theirs:
            contents = _contents(new, records)
            if counted & contents or not counted:
                old.documents = [d for d in old.documents if d.work and d.content not in contents]
                new.former = former
            elif contents.intersection(replaced):  # late work had replaced it
                news.remove(new)
            old.sender, old.former = new.sender, former
    return news + [old for old in olds if old.documents]


def _from_format_1(records: Records, course: Course, chapter: str | None) -> None:
    """Convert the old records, if there are any, and move them to records/format-1."""
    if not (olds := list(map(read, sorted(records.folder.glob("submissions/[!.]*.json"))))):
        return
    files = (notebook["file"] for old in olds for notebook in old["notebooks"].values())
    platform = "moodle" if any("_assignsubmission_" in file for file in files) else "canvas"
    converted, shown = [], {}
    for old in olds:
        submission = _submission(old, platform if old["id"] else "", records, course)
        converted.append(dataclasses.asdict(submission))
        counted = [d for d in submission.documents if d.work and chapter in (None, d.chapter)]
        works = [records.read_work(document.work) for document in counted[-1:]]
        shown[old["id"] or old["key"]] = seen.hashes(works, works)
    replaced = [old.get("replaced", []) for old in olds]
    write(records.folder / MIGRATED, {"submissions": converted, "replaced": replaced})
    write(records.reported, read(records.reported) | {"judged": {"shown": shown}})
    kept = records.folder / "format-1"
    kept.mkdir(exist_ok=True)
    for name in ("results", "submissions"):
        if (records.folder / name).exists():
            (records.folder / name).rename(kept / name)


def _submission(old: Record, platform: str, records: Records, course: Course) -> Submission:
    submission = Submission(Sender(platform, old["student"], old["id"]), [], old["late"])
    submission.serial = 1 if platform else 0
    for chapter, notebook in old["notebooks"].items():
        file = notebook["file"]
        for label in (label for part in file.split("/") for label in canvas.labels(part, {})):
            submission.serial = label.serial if platform == "canvas" else submission.serial
        blank = {"chapter": chapter, "pictures": {}, "macros": "", "outputs": {}, "helpers": {}}
        work = blank | notebook
        work["answered"] = answered(work["cells"], course.exercises(chapter))
        submission.documents.append(document := Document(file, file, _content(notebook)))
        submissions.store_work(document, work, submission.sender, records)
    for text in old["troubles"]:
        if text.startswith(ON_PAPER):
            submission.documents += [Document(n, n, "") for n in text[len(ON_PAPER) :].split(", ")]
        else:
            is_damaged = bool(DAMAGED.search(text)) and not old["notebooks"]
            submission.documents.append(Document("", "", text, "", text, is_damaged))
    for document in submission.documents:
        document.code = stored.digest([document.name, document.content])[:6]
    return submission


def _content(notebook: Record) -> str:
    """The hash by which format 1 knew a notebook."""
    return stored.digest([notebook["cells"], notebook["written"], notebook.get("pictures")])


def _contents(submission: Submission, records: Records) -> set[str]:
    """The hashes that format 1 may have given the submission's works."""
    found = set()
    for work in (records.read_work(d.work) for d in submission.documents if d.work):
        texts, pictures = {}, {}
        for item, text in work["written"].items():
            # Any heading "Exercise N" ended an answer, and pictures had no numbers.
            text, *rest = re.split(rf"{BETWEEN_CELLS}\s*#+ Exercise \d", text)
            lost = [int(number) for number in re.findall(r"pasted-(\d+)", "".join(rest))]
            texts[item] = re.sub(r"pasted-\d+", "pasted", text)
            pictures[item] = work["pictures"].get(item, [])[: min(lost, default=None)]
        found.add(_content({"cells": work["cells"], "written": texts, "pictures": pictures}))
    return found
