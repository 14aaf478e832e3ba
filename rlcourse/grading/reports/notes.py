"""What a row says in words. The student sees these notes too."""

import re
from collections.abc import Iterable, Iterator

from rlcourse.grading.gradebook.marks import ADJUSTMENT
from rlcourse.grading.gradebook.rows import Gradebook, Row
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.intake.download import printable
from rlcourse.grading.intake.roster import Person, Roster

LATE = re.compile(r" - (\d+ \w+(?: \d+ \w+)?) late\b")  # in the status on a Moodle worksheet
DURATION = re.compile(r" - .*\d ?[^\W\d]")  # the same in any language, but also an extension's date


def warnings(row: Row) -> list[str]:
    """The notes that the instructor may want to act on."""
    history = row.history
    earned = history.counted.total if history.counted else 0
    scores = {score.submission.title: score for score in history.scores + history.aside}
    return row.problems + [
        f"{title} does not count, and its exercises would earn {score.total:g}, not {earned:g}"
        for title, score in scores.items()
        if score.total > earned and score not in history.latest
    ]


def notes(row: Row, book: Gradebook) -> list[str]:
    history, marks = row.history, book.marks
    found = [*_about_the_work(row, book), *warnings(row)]
    titles = {score.submission.code: score.submission.title for score in history.aside}
    titles |= {d.code: d.title for score in history.aside for d in score.documents if d.title}
    for code, reason in marks.ignored[row.student].items():
        found.append(f"{titles.get(code, code)} is set aside{reason and f': {reason}'}")
    papers = {paper.title for paper in history.papers if paper.title not in " ".join(row.problems)}
    found += _listing("Also handed in, for a person to read", papers)
    found += _listing("Corrected by hand", (i.column for i in row.items if i.by_hand and i.verdict))
    given = marks.of(row.student).keys()
    waiting = marks.out_of.keys() - {item.column for item in row.items if item.by_hand}
    found += _listing("Not marked yet", waiting if history.scores else ())
    for item, answer in row.answers.items():
        for own in {part.item for part in answer.parts if answer.is_found} - {item}:
            found.append(f"Problem {own.removeprefix('written ')} of this notebook is now {item}")
    loose = waiting & {
        item for item, answer in row.answers.items() if answer.loose and not answer.parts
    }
    found += _listing("Blank, but perhaps answered elsewhere in the notebook", loose)
    unused = given - {ADJUSTMENT, *(item.column for item in row.items)}
    return found + _listing("Marks in marks.csv for other exercises are left out", unused)


def warned(rows: list[Row]) -> dict[Student, str]:
    """The warnings of each student, but for the problems that a question already tells of."""
    found = {}
    for row in rows:
        asked = " ".join(question.text for question in row.questions)
        if texts := [text for text in warnings(row) if text[:60] not in asked]:
            found[row.student] = ". ".join(texts)
    return found


def unmarked(rows: list[Row]) -> int:
    """How many written answers have no mark yet."""
    count = 0
    for row in rows:
        answers = {item for item, answer in row.answers.items() if not answer.is_blank}
        count += len(answers - {item.column for item in row.items if item.by_hand})
    return count


def versions(*rows: Row) -> list[str]:
    """Of the course that marked them."""
    return sorted({i.verdict.version for row in rows for i in row.items if i.verdict} - {""})


def _about_the_work(row: Row, book: Gradebook) -> Iterator[str]:
    history, student = row.history, row.student
    if not (counted := history.counted):
        return
    sender = counted.submission.sender
    if counted.submission.late:
        yield "Handed in late"
    is_current = not any(score.follows(counted) for score in history.aside)
    if book.roster and student.person and sender.platform == "moodle" and is_current:
        yield from _lateness(student.person, book.roster)[:1]
    if len(book.marks.team(student)) > 1 or any(s.is_group for s in book.marks.senders(student)):
        yield f"Handed in as {sender.name}"
    if (count := len({notebook.code for notebook in history.notebooks})) > 1:
        titles = " with ".join(notebook.title for notebook in counted.notebooks)
        yield f"{count} notebooks were handed in, and {titles} counts"


def _lateness(person: Person, roster: Roster) -> list[str]:
    """What Moodle's worksheet says, if this person was late or may have been."""
    places = roster.columns("status", range(1, roster.column))
    cells = [printable(roster.rows[person.row][place]) for place in places]
    if roster.is_translated:
        return [f"Moodle's worksheet says: {cell}" for cell in cells if DURATION.search(cell)]
    return [f"Handed in late, by {match[1]}" for match in map(LATE.search, cells) if match]


def _listing(label: str, names: Iterable[str]) -> list[str]:
    """A note that lists the names, or no note if there are none."""
    return [f"{label}: {', '.join(listed[:12])}"] if (listed := sorted(names)) else []
