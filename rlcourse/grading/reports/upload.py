"""upload.csv: a three-way merge of what the grader wrote before, what the platform holds now, and
the new totals. It has one assignment, and as few cells as the platform's importer allows."""

import contextlib
import dataclasses
import re
import statistics
import time
from collections import defaultdict
from pathlib import Path

from rlcourse.checks.framework.verdict import FAULT
from rlcourse.grading.gradebook.marks import Marks
from rlcourse.grading.gradebook.questions import Answer, Question, answer, line
from rlcourse.grading.gradebook.rows import Row
from rlcourse.grading.intake.roster import Person, Roster
from rlcourse.grading.records import read, write
from rlcourse.grading.reports.ledger import EMPTY, Ledger, as_grade
from rlcourse.grading.spreadsheet import as_csv, as_number

OLD_EXPORT = (
    "Left out, as this roster cannot show what was typed on the platform since its export. "
    "To upload them, give a fresh export with --roster"
)
NOT_ARRIVED = (
    "The platform has the grade from before the last upload.csv. Either that file was not "
    "uploaded, or somebody has set the grade back."
)
EXPORT_SECONDS = 15 * 60  # for which later runs may still send a changed total with one export
DATE = re.compile(r"-|(?=.*\d{4}).*\d[:.h] ?\d\d.{0,12}")  # on a Moodle worksheet, in any language


class Upload:
    """Adds its questions to the rows, and its totals to the stored ledger."""

    def __init__(self, rows: list[Row], roster: Roster, marks: Marks, path: Path) -> None:
        self.roster, self.marks = roster, marks
        record = {key: value for key, value in read(path).items() if key in Ledger.__match_args__}
        self.ledger = ledger = Ledger(**record)
        self.totals: dict[Person, str] = {}
        self.skipped: dict[str, list[str]] = defaultdict(list)  # students, by the reason
        self._stayed: list[Row] = []  # whose last total has not arrived
        self.is_fresh = not path.exists() or roster.exported >= path.stat().st_mtime
        self.has_expired = not self.is_fresh and time.time() > roster.exported + EXPORT_SECONDS
        self.maximum, self.out_of = _maximum(roster), None
        with contextlib.suppress(ValueError):
            self.out_of = as_number(self.maximum)
        self._dates = _date_columns(roster)
        ledger.run += 1
        if self.is_fresh:
            dates = {
                p.id: roster.rows[p.row][self._dates[-1]] for p in roster.people if self._dates
            }
            ledger.see({person.id: self._cell(person) for person in roster.people}, dates)
        for row in rows:
            if row.student.person and not row.questions and row.outcome != FAULT:
                self._merge(row, row.student.person)
        self._ask_what_arrived()
        self._list_locks()
        write(path, dataclasses.asdict(ledger))

    def _cell(self, person: Person) -> str:
        """The grade that the platform held when the roster was exported."""
        return as_grade(self.roster.rows[person.row][self.roster.column])

    def _merge(self, row: Row, person: Person) -> None:
        student, who, cell, ledger = row.student, person.id, self._cell(person), self.ledger
        total = EMPTY if row.total is None else as_grade(f"{row.total:.5f}")
        is_kept = cell in map(as_grade, self.marks.said[student, "keep"])
        keep = answer("To leave it there", who, f"keep {cell}")
        if total == EMPTY:
            if (
                cell != EMPTY
                and cell in [*ledger.ours(who), ledger.stayed.get(who)]
                and not is_kept
            ):
                text = f"The grader gave {cell}, but now no work counts. Clear it on the platform?"
                row.questions.append(Question(text, (keep,), hides_total=False))
            elif cell == EMPTY and len(ledger.ours(who)) == 1:
                ledger.grades[who] = [(EMPTY, [])]
        elif cell == total and cell not in ledger.ours(who)[:-1]:  # no other total is on its way
            return
        elif is_kept:
            self.skipped["Kept as on the platform"].append(f"{student.title}: {cell}, not {total}")
        elif reason := self._why_skipped(cell, float(total)):
            self.skipped[reason].append(f"{student.title}: {total}")
        elif ledger.may_replace(
            who, cell, list(map(as_grade, self.marks.said[student, "replace"]))
        ):
            self._send(student.title, person, total)
        elif ledger.stayed.get(who) == cell:
            self._stayed.append(row)
        else:
            text = f"Somebody else set the platform's grade: it is {cell}, not the total, {total}."
            replace = answer(
                f"To upload {total} (each such line works once)", who, f"replace {cell}"
            )
            row.questions.append(Question(text, (keep, replace), hides_total=False))

    def _send(self, title: str, person: Person, total: str) -> None:
        if self.has_expired or self.ledger.was_sent(person.id, total):
            self.skipped[OLD_EXPORT].append(f"{title}: {total}")
            return
        self.ledger.send(person.id, total)
        self.totals[person] = total
        if self.roster.platform == "moodle" and total == "0":
            self.skipped["The newest Moodle may skip a 0, so check"].append(title)

    def _ask_what_arrived(self) -> None:
        """One question for all these students, since a file is uploaded whole or not at all."""
        cells = {row.student.id: self.ledger.stayed[row.student.id] for row in self._stayed}
        answers = tuple(
            Answer(when, tuple(line(who, f"{verb} {cell}") for who, cell in cells.items()))
            for when, verb in [
                ("To leave them there", "keep"),
                ("To upload the totals (each such line works once)", "replace"),
            ]
        )
        for row in self._stayed:
            row.questions.append(Question(NOT_ARRIVED, answers, hides_total=False))

    def _why_skipped(self, cell: str, total: float) -> str:
        if self.roster.platform == "canvas":
            reasons = {
                "EX": "Excused, and left so",
                "N/A": "Not assigned on Canvas, which skips them",
            }
            return reasons.get(cell.upper(), "")
        if self.out_of is None and (self.maximum or "scale" in self.roster.titles):
            return "Moodle takes no points on a scale, so type these in"
        return "Above Moodle's maximum, which skips them" if total > (self.out_of or total) else ""

    def _list_locks(self) -> None:
        """Quote the worksheet, in whatever language. Moodle itself leaves a locked grade alone."""
        roster = self.roster
        for place in roster.columns("grade can be changed", [roster.column + 2]):
            found = defaultdict(list)
            for person in self.totals:
                found[roster.rows[person.row][place].strip()].append(f"{person.name} {person.id}")
            found.pop("Yes", None)
            label = f'Moodle skips a locked grade. Under "{roster.heading[place]}", it says'
            for word, students in found.items():
                who = "; ".join(students) if len(students) <= 10 else f"{len(students)} students"
                self.skipped[label].append(f"{word}: {who}")

    def csv(self) -> bytes:
        roster, columns = self.roster, self._columns()
        mark = "," if roster.platform == "moodle" and "," in self.maximum else "."
        lines = [[roster.heading[column] for column in columns]]
        for person, total in sorted(self.totals.items(), key=lambda pair: pair[0].row):
            cells = [cell.strip() for cell in roster.rows[person.row]]
            cells[roster.column] = total.replace(".", mark)
            if roster.platform == "canvas":
                cells[roster.titles.index("id")] = person.id  # a spreadsheet may have added ".0"
            lines.append([cells[column] for column in columns])
        return as_csv(lines)

    def _columns(self) -> list[int]:
        """Those that say who the student is, the grade, and the date that Moodle requires."""
        roster, titles = self.roster, self.roster.titles
        if roster.platform == "canvas":
            last = titles.index("section") if "section" in titles else min(roster.assignments) - 1
            return [*range(last + 1), roster.column]
        who = roster.columns("identifier", [0]) + roster.name_columns
        return sorted({*who, roster.column, *self._dates})


def _maximum(roster: Roster) -> str:
    """The cell that says what the platform's assignment is out of."""
    if roster.platform == "canvas":
        cells = [row[roster.column] for row in roster.rows if "points possible" in row[0].lower()]
    else:
        places = roster.columns("maximum grade", [roster.column + 1])
        cells = [roster.rows[person.row][place] for person in roster.people for place in places]
    return statistics.mode(cells or [""])


def _date_columns(roster: Roster) -> list[int]:
    """Where Moodle says when a grade was last changed. If translated, all the dates after it."""
    places = roster.columns("last modified (grade)", range(roster.column + 1, len(roster.titles)))
    if not roster.is_translated:
        return places
    return [i for i in places if all(DATE.fullmatch(roster.rows[p.row][i]) for p in roster.people)]
