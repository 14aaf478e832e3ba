"""Which work counts?

In a submission, its best notebook. Of several submissions, the one that the platform calls the
latest, or that was given with --for after the others. Anything else is a question.
"""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Set

from rlcourse.checks.framework.verdict import FAULT, PASSED, Verdict
from rlcourse.grading.assignment import Assignment
from rlcourse.grading.intake.submissions import Document, Submission
from rlcourse.grading.records import Records, read
from rlcourse.notebook.stamps import OLD_COPY

UPDATED = re.compile(rf"{OLD_COPY}(?![^\W_])")


@dataclasses.dataclass
class Result(Verdict):
    """The verdict on one exercise, as the grader stored it."""

    code: str = ""  # that was graded
    attention: str = ""  # why the grader may be the cause of a failure
    version: str = ""  # of the course

    @property
    def is_final(self) -> bool:
        return self.status != FAULT and not self.attention


@dataclasses.dataclass(eq=False)
class Score:
    """What one submission would earn."""

    submission: Submission
    documents: list[Document]  # but for those that marks.csv ignores
    notebooks: list[Document]  # the best one, perhaps with its corrected copy
    results: dict[str, Result]
    points: dict[str, float | None]  # None where there is no final verdict

    @property
    def total(self) -> float:
        return sum(points or 0 for points in self.points.values())

    @property
    def answered(self) -> set[str]:
        names = {name for notebook in self.notebooks for name in notebook.answered}
        return names | {name for name, points in self.points.items() if points}

    def follows(self, other: "Score") -> bool:
        """Is this known to be the later one?"""
        new, old = self.submission, other.submission
        if new.chosen:
            return new.arrived > old.arrived
        return _series(new) == _series(old) and new.serial > old.serial > 0

    def leaves_out(self, other: "Score", by_hand: Collection[str]) -> bool:
        """Does it lack answers that earned points in the other, as a scratch notebook would?"""
        earned = {name for name, points in other.points.items() if points and name not in by_hand}
        is_whole = [any(n.has_checks for n in score.notebooks) for score in (self, other)]
        is_scratch = is_whole == [False, True] and not all(map(self.points.get, earned))
        return is_scratch or bool(earned - self.answered)


def distinct(submissions: list[Submission]) -> list[Submission]:
    """Each submission once, though it may be in many downloads. The latest come last."""
    copies = defaultdict(list)
    for each in sorted(submissions, key=lambda s: (s.serial, s.arrived)):
        copies[each.code].append(each)
    merged = [_merged(same, copies.values()) for same in copies.values()]
    return sorted(
        merged, key=lambda s: (s.chosen, _series(s) if s.serial else "", s.serial, s.code)
    )


def _merged(copies: list[Submission], everything: Iterable[list[Submission]]) -> Submission:
    """Work that comes back after other work gets that work's date, so nothing orders the two."""
    copies = [copy for copy in copies if copy.serial] or copies
    last, arrivals = copies[-1], [copy.arrived for copy in copies]
    ties = [others[-1].serial for others in everything if _came_back(copies, others)]
    arrived = max(arrivals) if last.chosen else min(arrivals)
    return dataclasses.replace(last, arrived=arrived, serial=max(ties, default=last.serial))


def _came_back(copies: list[Submission], others: list[Submission]) -> bool:
    """Did one submission come again after the other? Each is given by its copies, by date."""
    last, other = copies[-1], others[-1]
    if _series(other) != _series(last):
        return False
    if copies[0].serial < other.serial < last.serial:  # an old download may have been zipped again
        return True
    # Dates go back if a student deletes their newest file, or chooses an attempt on Gradescope.
    is_part = {d.code for d in last.documents} < {d.code for d in other.documents}
    can_go_back = is_part or last.sender.platform == "gradescope"
    is_later = max(each.arrived for each in copies) > max(each.arrived for each in others)
    return can_go_back and is_later and other.serial > last.serial > 0


def _series(submission: Submission) -> str:
    """Canvas numbers all files in order, which matters when a group's work changes its user id."""
    sender = submission.sender
    return sender.platform if sender.platform == "canvas" else sender.key


def notebooks_in(documents: Iterable[Document], assignment: Assignment) -> list[Document]:
    return [d for d in documents if d.work and assignment.holds(d.chapter)]


def score(
    submission: Submission, ignored: Collection[str], assignment: Assignment, records: Records
) -> Score:
    documents = [d for d in submission.documents if d.code not in ignored]
    notebooks = notebooks_in(documents, assignment)
    results = {n.work: _results(records, n, assignment) for n in notebooks}

    def of(together: list[Document]) -> Score:
        def merit(name: str, notebook: Document) -> tuple[bool, bool, bool]:
            result = results[notebook.work][name]
            return result.status == PASSED, name in notebook.answered, not result.is_final

        best, points = {}, dict[str, float | None]()
        for name, most in assignment.exercises.items() if together else ():
            best[name] = result = results[max(together, key=lambda n: merit(name, n)).work][name]
            points[name] = (most if result.status == PASSED else 0) if result.is_final else None
        return Score(submission, documents, together, best, points)

    def rank(each: Score) -> tuple:
        waiting = sum(assignment.exercises[n] for n in each.points if each.points[n] is None)
        first = each.notebooks[0]
        details = first.has_checks, len(each.answered), len(first.wrote), first.name
        return each.total + waiting, each.total, *details

    updated = [notebook for notebook in notebooks if UPDATED.search(notebook.title)]
    options = [[notebook, *updated] for notebook in notebooks if notebook not in updated]
    return max(map(of, options or [updated]), key=rank) if notebooks else of([])


def _results(records: Records, notebook: Document, assignment: Assignment) -> dict[str, Result]:
    record = read(records.result(notebook.work))
    results = dict.fromkeys(assignment.exercises, Result(FAULT))
    for name, verdict in record.get("verdicts", {}).items():
        known = {field: verdict[field] for field in verdict.keys() & Result.__match_args__}
        results[name] = Result(**known, version=record["version"])
    return results


def latest(scores: list[Score]) -> list[Score]:
    """Those that no other is known to follow. One with no answers never replaces one with some."""
    scores = [s for s in scores if s.answered] or [s for s in scores if s.notebooks]
    return [old for old in scores if not any(new.follows(old) for new in scores)]


class History:
    """One student's submissions, and the one that counts unless a question is open."""

    def __init__(
        self, found: list[Submission], ignored: Set[str], assignment: Assignment, records: Records
    ) -> None:
        self.scores: list[Score] = []
        self.aside: list[Score] = []  # in full, those of which marks.csv ignores any part
        for submission in distinct(found):
            codes = {document.code for document in submission.documents}
            if submission.code not in ignored and codes - ignored:
                self.scores.append(score(submission, ignored, assignment, records))
            if ignored & {submission.code, *codes}:
                self.aside.append(score(submission, (), assignment, records))
        self.latest = latest(self.scores)
        self.counted = last = self.latest[-1] if self.latest else None
        current = [s for s in self.scores if not (last and last.answered and last.follows(s))]
        self.current = [d for s in current for d in s.documents]  # which nothing has replaced
        documents = [d for s in self.scores[::-1] for d in s.documents]
        self.papers = [d for d in documents if d.origin and not (d.chapter or d.damaged)]
        self.notebooks = notebooks_in(documents, assignment)
        # A person marks the notebooks that count, and written answers that these do not replace.
        self.shown = list(last.notebooks) if last else []
        for d in self.notebooks:
            is_new = d in self.current or set(d.wrote).difference(*(s.wrote for s in self.shown))
            if d.wrote and is_new and d not in self.shown:
                self.shown.append(d)


def chapters(submissions: Iterable[Submission]) -> Counter[str]:
    """How many senders answered each chapter or, if nobody answered any, handed it in."""
    found = [(s.sender.key, d) for s in submissions for d in s.documents if d.work]
    pairs = {(key, d.chapter) for key, d in found if d.answered}
    return Counter(chapter for _, chapter in sorted(pairs or {(k, d.chapter) for k, d in found}))


def evident(counts: Counter[str]) -> str | None:
    """The chapter that at least twice as many handed in as any other."""
    (first, most), (_, next_most) = [*counts.most_common(2), (None, 0), (None, 0)][:2]
    return first if most >= 2 * next_most else None
