"""The instructor's roster: a Canvas gradebook export, or a Moodle grading worksheet."""

import dataclasses
import functools
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rlcourse.classroom import CourseError
from rlcourse.grading import spreadsheet
from rlcourse.grading.intake import moodle
from rlcourse.grading.intake.download import printable

ASSIGNMENT = re.compile(r"(?P<title>.*) \((?P<id>\d+)\)", re.DOTALL)  # a heading in Canvas
PARTICIPANT = re.compile(r"(?P<word>\D+?)\s*(?P<id>\d+)")  # "Participant 12", in any language
EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
LOGINS = {"sis user id", "sis login id", "integration id", "id number", "username"}


@dataclasses.dataclass(frozen=True)
class Person:
    row: int
    name: str
    id: str
    logins: tuple[str, ...]  # the email address, and other ids that the roster gives
    anonymous: str = ""  # Moodle's word for "Participant", which is the name in blind marking


@dataclasses.dataclass
class Roster:
    platform: str
    heading: list[str]
    rows: list[list[str]]
    column: int = -1  # the one to fill in
    exported: float = 0  # the date of its file
    # By Moodle group: the ids of those whom one worksheet put in it, and another did not.
    moved: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    # By id: the names in earlier rosters.
    names: dict[str, list[str]] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def titles(self) -> list[str]:
        """The heading, in a form that can be compared."""
        return [_title(cell) for cell in self.heading]

    @property
    def is_translated(self) -> bool:
        return self.platform == "moodle" and "identifier" not in self.titles

    def columns(self, title: str, translated: Iterable[int]) -> list[int]:
        """Those with this title. A translated worksheet is read by its columns' fixed order."""
        if self.is_translated:
            return [index for index in translated if index < len(self.titles)]
        return [index for index, own in enumerate(self.titles) if own == title]

    @functools.cached_property
    def name_columns(self) -> list[int]:
        """Of a Moodle worksheet. In blind marking there is none, and the status comes second."""
        has_addresses = any(EMAIL.fullmatch(cell.strip()) for row in self.rows for cell in row)
        is_varied = len({row[1] for row in self.rows}) > len(self.rows) / 2
        return self.columns("full name", [1] if has_addresses or is_varied else [])

    @functools.cached_property
    def people(self) -> list[Person]:
        people = []
        place = self.columns("id" if self.platform == "canvas" else "identifier", [0])[0]
        for index, row in enumerate([cell.strip() for cell in row] for row in self.rows):
            cells = zip(self.titles, row, strict=True)
            logins = tuple(c for title, c in cells if title in LOGINS or EMAIL.fullmatch(c))
            if self.platform == "canvas" and row[place]:  # "Points Possible" has no id
                name = printable(", ".join(filter(None, row[:place])))  # it may fill two cells
                people.append(Person(index, name, row[place].removesuffix(".0"), logins))
            elif match := PARTICIPANT.fullmatch(row[place]):
                name = printable(next((row[i] for i in self.name_columns), match["word"]))
                people.append(Person(index, name, match["id"], logins, match["word"]))
        return people

    @functools.cached_property
    def assignments(self) -> dict[int, set[str]]:
        """The columns of Canvas's assignments, with the names that each may be given by."""
        matches = enumerate(map(ASSIGNMENT.fullmatch, self.titles))
        return {index: {m[0], m["title"], m["id"]} for index, m in matches if m}

    @property
    def column_id(self) -> str:
        """A Canvas assignment keeps its number when it is renamed."""
        match = ASSIGNMENT.fullmatch(self.titles[self.column])
        return match["id"] if match else self.titles[self.column]

    def is_same_assignment(self, other: "Roster") -> bool:
        """Canvas numbers its assignments, and Moodle numbers the students afresh for each."""
        if self.platform == other.platform == "canvas":
            return self.column_id == other.column_id
        logins = {
            p.id: set(p.logins) - {""} for p in other.people if self.platform == other.platform
        }
        both = [(set(p.logins) - {""}, logins[p.id]) for p in self.people if p.id in logins]
        return any(ours & theirs or not (ours and theirs) for ours, theirs in both)

    @functools.cached_property
    def _ids(self) -> set[str]:
        return {person.id for person in self.people}

    @functools.cached_property
    def _groups(self) -> dict[str, dict[str, str]]:
        """By a Moodle group's name in a download: each member's id, and its name on their line."""
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        places = self.columns("group", range(2, self.column))
        for person, place in itertools.product(self.people, places):
            name = printable(self.rows[person.row][place]).strip()
            groups[moodle.cleaned(name)][person.id] = name
        return groups

    def members(self, group: str) -> list[str]:
        """The ids that any worksheet has put in a group of this name."""
        group = moodle.cleaned(group)
        return sorted(self._ids & {*self._groups[group], *self.moved.get(group, [])})

    def is_unsure(self, student_id: str, group: str) -> bool:
        """Has this member joined or left the group, or do two groups have such a name?"""
        group = moodle.cleaned(group)
        return student_id in self.moved.get(group, []) or len({*self._groups[group].values()}) > 1

    def compare(self, earlier: "Roster") -> None:
        """A roster shows today's names and groups, which need not be those of the assignment."""
        self.names = earlier.names | {
            p.id: sorted({p.name, *earlier.names.get(p.id, [])}) for p in earlier.people
        }
        both = self._ids & earlier._ids
        for name in sorted({*self._groups, *earlier._groups, *earlier.moved}):
            changed = (self._groups[name].keys() ^ earlier._groups[name].keys()) & both
            if ids := changed.union(earlier.moved.get(name, [])):
                self.moved[name] = sorted(ids)


def read_roster(path: Path, column: str | None, earlier: Roster | None = None) -> Roster:
    """`column` names the column to fill in. Without it, that of the `earlier` roster is tried."""
    if not path.is_file():
        raise CourseError(f"There is no file {path}.")
    lines = spreadsheet.read(path, lambda row, below: _is_canvas(row) or _is_moodle(row, below))
    if not lines:
        raise CourseError(
            f"{path} is neither a Canvas gradebook export (which starts with Student and ID) nor a "
            "Moodle grading worksheet (with identifiers such as Participant 12)."
        )
    heading, *rows = (row for _, row in lines)
    roster = Roster("canvas" if _is_canvas(heading) else "moodle", heading, rows)
    roster.exported = min(path.stat().st_mtime, time.time())  # a server's clock may be ahead
    _check_people(roster, path, [number for number, _ in lines[1:]])
    known = set(roster.titles).union(*roster.assignments.values())
    if not column and earlier and earlier.column_id in known:
        column = earlier.column_id
    roster.column = find_column(roster, column)
    if earlier and roster.is_same_assignment(earlier):
        roster.compare(earlier)
    return roster


def find_column(roster: Roster, wanted: str | None) -> int:
    """The column with this heading, title or number; or, if none is named, the obvious one."""
    if roster.platform == "canvas":
        names = roster.assignments
        obvious = list(names)
        if not names:
            raise CourseError("The roster has no assignment. Make one in Canvas, and export again.")
    else:
        names = {index: {title} for index, title in enumerate(roster.titles) if index}
        obvious = [index for index in names if roster.titles[index] == "grade"]
    found = [index for index in names if _title(wanted) in names[index]] if wanted else obvious
    if len(found) != 1:
        problem = f"No single column is called {wanted!r}. " if wanted else ""
        choices = "".join(f'\n  --column "{roster.heading[index].strip()}"' for index in names)
        raise CourseError(f"{problem}Which column of the roster takes the totals?{choices}")
    return found[0]


def _check_people(roster: Roster, path: Path, line_numbers: list[int]) -> None:
    if not roster.people:
        raise CourseError(f"{path} lists no students.")
    seen = set()
    for person in roster.people:
        place = f"{path}, line {line_numbers[person.row]}"
        if not person.id.isdecimal():
            raise CourseError(
                f"{place}: the ID {person.id!r} is not a whole number. If a spreadsheet has "
                "changed it, use the file as it was downloaded."
            )
        if person.id in seen:
            raise CourseError(f"{place}: the student {person.id} is listed twice.")
        seen.add(person.id)


def _is_canvas(row: list[str]) -> bool:
    titles = list(map(_title, row[:3]))
    return titles[:2] == ["student", "id"] or titles == ["lastname", "firstname", "id"]


def _is_moodle(row: list[str], below: list[str]) -> bool:
    """Whether `row` is a Moodle worksheet's heading. If translated, the row below decides."""
    if {"identifier", "grade"} <= set(map(_title, row)):
        return True
    is_wide = min(sum(bool(cell.strip()) for cell in row), len(below)) >= 5
    return is_wide and bool(PARTICIPANT.fullmatch(below[0].strip()))


def _title(cell: str) -> str:
    return printable(" ".join(cell.split())).casefold()
