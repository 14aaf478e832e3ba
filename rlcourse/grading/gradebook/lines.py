"""The lines of marks.csv, and of every other marks*.csv beside it.

The grader creates marks.csv empty, and then only reads it.
"""

import contextlib
import csv
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from rlcourse.classroom import CourseError
from rlcourse.grading import spreadsheet
from rlcourse.grading.gradebook.students import normal
from rlcourse.notebook import stored

COLUMNS = ["student", "id", "item", "points", "out_of", "reason"]
FROM_PAGE = ["problem", "answer", "ticks", "marker", "time"]  # more columns, which markers.py reads


@dataclasses.dataclass
class Line:
    path: Path
    number: int
    student: str
    id: str
    item: str
    points: str
    out_of: str
    reason: str
    problem: str = ""
    answer: str = ""
    ticks: str = ""
    marker: str = ""
    time: str = ""
    fault: str = ""

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Keep a LookupError or ValueError as this line's fault, so that all can be listed."""
        try:
            yield
        except (LookupError, ValueError) as error:
            self.fault = str(error)


def read_lines(out: Path) -> list[Line]:
    if not (main := out / "marks.csv").exists():
        stored.write(main, spreadsheet.as_csv([COLUMNS]))
    paths = [main, *sorted(set(out.glob("marks*.csv")) - {main})]
    return [line for path in paths for line in _read(path)]


def _read(path: Path) -> list[Line]:
    def names(row: list[str]) -> list[str]:
        return [normal(cell).replace(" ", "_") for cell in row]

    rows = spreadsheet.read(path, lambda row, _: {"item", "points"} <= set(names(row)), typed=True)
    if not rows:
        raise CourseError(f"{path} needs the heading {','.join(COLUMNS)}.")
    heading, lines = names(rows[0][1]), []
    for number, row in rows[1:]:
        if not any(row[1:]) and row[0].strip().startswith(","):  # an answer, pasted as one cell
            row = next(csv.reader([row[0].strip()]))
            lines.append(Line(path, number, *(row + [""] * 6)[:6]))
        elif names(row) != heading:  # two people's files may be pasted together
            cells = dict(zip(heading, map(str.strip, row), strict=False))
            lines.append(Line(path, number, *(cells.get(c, "") for c in COLUMNS + FROM_PAGE)))
            if len(row) > len(heading):
                lines[-1].fault = "put quotes round a field with a comma or a semicolon in it"
    return lines
