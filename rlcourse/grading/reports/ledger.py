"""What the grader may have put on the platform. Nobody tells it which files were uploaded."""

import contextlib
import dataclasses

from rlcourse.grading.spreadsheet import as_number

EMPTY = "empty"


@dataclasses.dataclass
class Ledger:
    """Its tables go by the student's id."""

    run: int = 0
    fresh: int = 0  # the last run that was given a new export
    has_begun: bool = False  # an export has shown one of the grader's totals
    # The grades that the grader may replace: the one that it last saw on the platform, and then
    # each one that it has written since, with the runs that did.
    grades: dict[str, list[tuple[str, list[int]]]] = dataclasses.field(default_factory=dict)
    replaced: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # `replace` lines used
    dates: dict[str, str] = dataclasses.field(default_factory=dict)  # of Moodle's last change
    stayed: dict[str, str] = dataclasses.field(default_factory=dict)  # where a total did not arrive

    def ours(self, who: str) -> list[str]:
        return [grade for grade, _ in self.grades.setdefault(who, [(EMPTY, [])])]

    def see(self, cells: dict[str, str], dates: dict[str, str]) -> None:
        """Take in a new export. A grade that the last one's upload.csv was to replace is no longer
        ours, since a person may have set it back. It stays ours if Moodle's date shows that nothing
        has happened or, with no dates, if no total has ever arrived."""
        self.has_begun |= any(
            cell != EMPTY and cell in self.ours(who) for who, cell in cells.items()
        )
        for who, cell in cells.items():
            held = [index for index, grade in enumerate(self.ours(who)) if grade == cell]
            sent = [index for index, (_, runs) in enumerate(self.grades[who]) if self.fresh in runs]
            is_same_date = dates.get(who) == self.dates.get(who)
            if held and (is_same_date if who in self.dates else not self.has_begun):
                sent = []
            del self.grades[who][: max([0, *held, *sent])]
            has_stayed = cell not in self.ours(who) and (held or self.stayed.get(who) == cell)
            self.stayed[who] = cell if has_stayed else ""
        self.fresh, self.dates = self.run, dates

    def may_replace(self, who: str, cell: str, lines: list[str]) -> bool:
        """Is the cell ours, or does a `replace` line make it so? Each line works only once, since
        the same grade may be typed again."""
        used = self.replaced.setdefault(who, [])
        if cell not in self.ours(who) and lines.count(cell) > used.count(cell):
            used.append(cell)
            self.grades[who] = [(cell, [])]
        return cell in self.ours(who)

    def was_sent(self, who: str, total: str) -> bool:
        """Did an earlier run with the same export write this total last?"""
        grade, runs = self.grades[who][-1]
        return grade == total and any(run >= self.fresh for run in runs)

    def send(self, who: str, total: str) -> None:
        if self.ours(who)[-1] != total:
            self.grades[who].append((total, []))
        self.grades[who][-1][1].append(self.run)


def as_grade(cell: str) -> str:
    """A grade in a form that can be compared. The platforms show two decimals."""
    with contextlib.suppress(ValueError):
        return f"{as_number(cell):.2f}".rstrip("0").rstrip(".")
    return cell.strip() if cell.strip() not in ("", "-") else EMPTY
