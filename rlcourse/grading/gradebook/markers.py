"""What markers saved from marking.html, in files called marks-NAME.csv.

A mark there is for an answer's code, and so holds through any regrade until the answer changes.
Its `ticks` say which rubric lines it has, and what each gave then, so that it follows the rubric.
"""

import dataclasses
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from rlcourse.grading.gradebook.lines import Line
from rlcourse.grading.gradebook.marks import Mark
from rlcourse.grading.gradebook.problems import Answer, Problem, RubricLine
from rlcourse.grading.spreadsheet import as_number, from_text

RUBRIC = "rubric"  # the item of a line that adds or changes a rubric line
TICK = re.compile(r"(\w+)=(\S+)")


class Entry(NamedTuple):
    """What one marker gave one answer, in the marks of the rubric. The page has the same fields."""

    marker: str
    time: str
    problem: str
    code: str
    students: list[str]  # whose answer it was
    ticks: dict[str, float]
    other: float | None  # beside the ticks; None if the answer is not marked
    out_of: float
    comment: str


class Change(NamedTuple):
    """A rubric line as a marker added or changed it."""

    marker: str
    time: str
    problem: str
    code: str
    marks: float
    text: str


@dataclasses.dataclass
class Markers:
    entries: dict[str, list[Entry]]  # by the answer's code: each marker's latest
    changes: dict[str, dict[str, Change]]  # by problem and rubric line: the latest

    @classmethod
    def read(cls, lines: list[Line]) -> "Markers":
        """A line that cannot be read gets a fault."""
        entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        changes: dict[str, dict[str, Change]] = defaultdict(dict)
        for line in sorted(lines, key=lambda line: line.time):
            marker, problem, text = map(from_text, (line.marker, line.problem, line.reason))
            head = marker, line.time, problem, line.answer
            with line.blamed():
                if line.item == RUBRIC:
                    changes[problem][line.answer] = Change(*head, as_number(line.points), text)
                else:
                    entry = Entry(*head, from_text(line.id).splitlines(), *_marks(line), text)
                    twins = [e for e in entries[line.answer, marker] if e.time == line.time]
                    entries[line.answer, marker] = [*twins, entry]  # a copy may have been edited
        by_code: dict[str, list[Entry]] = defaultdict(list)
        for (code, _), latest in entries.items():
            by_code[code] += latest
        return cls(by_code, changes)

    def rubric(self, problem: Problem) -> dict[str, RubricLine]:
        changed = self.changes[problem.name]
        return problem.lines | {code: RubricLine(c.marks, c.text) for code, c in changed.items()}

    def out_of(self, problem: Problem) -> float | None:
        """What a problem is worth if the assignment does not say, once an answer is marked."""
        marked = [e for e in self._all() if e.problem == problem.name and e.other is not None]
        return (problem.marks or max(marked, key=lambda e: e.time).out_of) if marked else None

    def marks(self, answer: Answer, points: float) -> list[Mark]:
        """Each marker's. One with a tick that the rubric has lost must be made again."""
        rubric, found = self.rubric(answer.problem), []
        for entry in self.entries.get(answer.code, []):
            if entry.other is not None and entry.ticks.keys() <= rubric.keys():
                ticked = [line for code, line in rubric.items() if code in entry.ticks]
                marks = entry.other + sum(line.marks for line in ticked)
                share = min(1, max(0, marks / (answer.problem.marks or entry.out_of)))
                reasons = [f"{'✗' if line.marks < 0 else '✓'} {line.text}" for line in ticked]
                reason = "\n".join([*reasons, entry.comment]).strip()
                rounded = points if share == 1 else min(points, round(share * points, 2))
                found.append(Mark(rounded, reason, by=entry.marker))
        return found

    def remarks(self, problems: list[Problem]) -> list[str]:
        """What the instructor should know about these files."""
        names = {problem.name for problem in problems}
        lost = Counter(entry.problem for entry in self._all() if entry.problem not in names)
        return [
            f"“{name}” is not a problem of this assignment, so its {count} marks are left out."
            for name, count in lost.items()
        ] + [
            f"In the rubric of “{c.problem}”, {c.marker} set this line to {c.marks:g}: {c.text}"
            for name in sorted(names)
            for c in self.changes[name].values()
        ]

    def _all(self) -> list[Entry]:
        return [entry for entries in self.entries.values() for entry in entries]


def _marks(line: Line) -> tuple[dict[str, float], float | None, float]:
    ticks = {code: as_number(marks) for code, marks in TICK.findall(line.ticks)}
    if not line.points:
        return ticks, None, 0
    other, out_of = round(as_number(line.points) - sum(ticks.values()), 6), as_number(line.out_of)
    if out_of <= 0 or abs(other) > out_of:
        raise ValueError(f"{line.points} is no mark out of {line.out_of}")
    return ticks, other, out_of
