"""Each student's row, derived from the submissions, the assignment, the roster and marks.csv."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator

from rlcourse.checks.framework.verdict import FAULT
from rlcourse.grading.assignment import Assignment, Course
from rlcourse.grading.gradebook import counting, questions, seen
from rlcourse.grading.gradebook.counting import History, Result, Score
from rlcourse.grading.gradebook.holders import Holders
from rlcourse.grading.gradebook.lines import read_lines
from rlcourse.grading.gradebook.markers import Markers
from rlcourse.grading.gradebook.marks import ADJUSTMENT, Mark, Marks
from rlcourse.grading.gradebook.problems import Answer
from rlcourse.grading.gradebook.questions import TO_MARK, Question
from rlcourse.grading.gradebook.seen import Seen
from rlcourse.grading.gradebook.students import Student, Students
from rlcourse.grading.gradebook.written import Written
from rlcourse.grading.intake.roster import Roster
from rlcourse.grading.intake.submissions import Submission
from rlcourse.grading.records import Records
from rlcourse.grading.running.workers import Job
from rlcourse.notebook import stored

GRADED, BY_HAND, ATTENTION = "graded", "marked by hand", "needs attention"
UNREADABLE, WRONG_CHAPTER, ABSENT = "unreadable", "wrong chapter", "nothing handed in"
UNMARKED = "to be marked"


@dataclasses.dataclass
class Item:
    """One exercise, written problem or adjustment of one student."""

    column: str
    title: str
    possible: float
    points: float | None = None  # None is "no mark", which is not a zero
    verdict: Result | None = None
    by_hand: Mark | None = None


@dataclasses.dataclass
class Row:
    student: Student
    items: list[Item]
    history: History
    outcome: str = GRADED  # before any question
    problems: list[str] = dataclasses.field(default_factory=list)  # why something gave no mark
    notes: list[str] = dataclasses.field(default_factory=list)  # which the reports add
    questions: list[Question] = dataclasses.field(default_factory=list)
    answers: dict[str, Answer] = dataclasses.field(default_factory=dict)  # to the written problems

    @property
    def status(self) -> str:
        if self.questions == [TO_MARK]:
            return UNMARKED
        is_open = self.questions and self.outcome in (GRADED, BY_HAND, ABSENT)
        return ATTENTION if is_open else self.outcome

    @property
    def total(self) -> float | None:
        if self.outcome not in (GRADED, BY_HAND) or any(q.hides_total for q in self.questions):
            return None
        return max(0, round(sum(item.points or 0 for item in self.items), 6))

    @property
    def possible(self) -> float:
        return round(sum(item.possible for item in self.items), 6)


class Gradebook:
    def __init__(
        self, submissions: list[Submission], roster: Roster | None, records: Records, course: Course
    ) -> None:
        self.roster, self.records, self.course = roster, records, course
        self.assignment = course.assignment or Assignment("", {}, {})  # if nothing could be read
        self.students = Students(submissions, roster)
        chapters = counting.chapters(submissions)
        others = [name for c in chapters if c in course.chapters for name in course.exercises(c)]
        lines = read_lines(records.out)
        markers = Markers.read([line for line in lines if line.answer])
        self.marks = Marks(lines, self.students, self.assignment, others)
        self.written = Written(submissions, self.marks, markers, course, records)
        self.seen = Seen()
        self._holders = Holders(self.marks)
        self._questions = questions.about_owners(self.marks)
        if not self.assignment.is_named and counting.evident(chapters) != self.assignment.name:
            for student in self.marks.rows():
                self._questions[student].append(
                    questions.which_assignment(self.assignment, chapters)
                )

    def jobs(self, chosen: list[Student]) -> list[Job]:
        """What to mark: all that has no current result, or else only these students' latest."""
        found = [
            s for row in self.marks.rows() for s in counting.distinct(self.marks.submissions(row))
        ]
        documents = [document for submission in found for document in submission.documents]
        if chosen:
            documents = [
                d for row in chosen for s in self._history(row).latest for d in s.documents
            ]
        keys = dict.fromkeys(d.work for d in counting.notebooks_in(documents, self.assignment))
        kept = self.records
        jobs = (self.course.job(kept.read_work(k), kept.work(k), kept.result(k)) for k in keys)
        return [job for job in jobs if chosen or not job.is_done()]

    def rows(self, before: Seen) -> list[Row]:
        return [self._row(student, before) for student in self.marks.rows()]

    def _history(self, student: Student) -> History:
        ignored = self.marks.ignored[student].keys()
        return History(self.marks.submissions(student), ignored, self.assignment, self.records)

    def _row(self, student: Student, before: Seen) -> Row:
        history, written = self._history(student), self.written
        shown = [(notebook, self.records.read_work(notebook.work)) for notebook in history.shown]
        answers = dict(written.answers(shown, history))
        agreed, asked = written.agreed(student, answers)
        row = Row(student, self._items(history.counted, agreed), history, answers=answers)
        row.questions = asked + self._questions[student]
        if self.marks.unsure_groups(student):  # all other questions depend on that answer
            now = before.shown.get(student.seen_as, {})
        else:
            row.questions += questions.which_counts(student, history, self.marks, self.records)
            row.questions += questions.own_or_ours(history, self.marks.team(student)[0].id)
            row.questions += questions.one_group(student, history, self.marks)
            row.questions += dict.fromkeys(self._holders.questions(student, history))
            row.questions += self._what_is_missing(row)
            works = [written.renumbered(work) for _, work in shown]
            now = seen.hashes(
                works[: len(history.counted.notebooks) if history.counted else 0], works
            )
            now["on paper"] = stored.digest(sorted({paper.content for paper in history.papers}))

        now |= {
            f"{item.column} out of": f"{item.possible:g}" for item in row.items if item.possible
        }
        code, team = stored.digest(now)[:6], self.marks.team(student)
        is_checked = any(code in self.marks.said[member, "checked"] for member in team)
        items = self.seen.outdated(before, student.seen_as, self.marks.of(student), now, is_checked)
        if row.total is not None:
            if items:
                row.questions.append(questions.still_holds(items, team[0].id, code))
            if any(i.possible and not i.by_hand and not i.verdict for i in row.items):
                row.questions.append(TO_MARK)
        return row

    def _items(self, counted: Score | None, given: dict[str, Mark]) -> list[Item]:
        items = []
        for name, most in self.assignment.exercises.items():
            items.append(Item(name, self.course.exercises(self.assignment.name)[name].title, most))
            if counted:
                items[-1].points, items[-1].verdict = counted.points[name], counted.results[name]
        titles = {p.item: f": {p.title}" for p in self.written.problems if p.title}
        for name, most in sorted(self.marks.out_of.items()):
            items.append(Item(name, name.capitalize() + titles.get(name, ""), most))
        for item in items:
            if mark := given.get(item.column):
                item.by_hand, item.points = mark, mark.points
        if mark := given.get(ADJUSTMENT):
            title, points = "Adjustment", mark.points
            if mark.is_percent:
                earned = sum(item.points or 0 for item in items)
                title, points = f"Adjustment of {points:g}%", round(earned * points / 100, 2) or 0
            items.append(Item(ADJUSTMENT, title, 0, points, by_hand=mark))
        return items

    def _what_is_missing(self, row: Row) -> Iterator[Question]:
        """Set the row's outcome, and ask about each file or exercise that gave no mark."""
        counted, current = row.history.counted, row.history.current
        exercises = [item for item in row.items if item.column in self.assignment.exercises]
        missing = [item for item in exercises if item.possible and item.points is None]
        damaged = [document for document in current if document.damaged]
        others = {d.chapter for d in current if d.work and (d.answered or not counted)}
        others = {chapter for chapter in others if not self.assignment.holds(chapter)}
        row.problems += list(dict.fromkeys(d.problem for d in current if d.problem))[:5]
        label = f"Not counted, as the assignment is {self.assignment.name}"
        row.problems += [f"{label}: {', '.join(sorted(others))}"] if others else []
        who = self.marks.team(row.student)[0].id
        if not counted and exercises and not missing:
            row.outcome = BY_HAND
        elif not counted and not current:
            row.outcome = ABSENT
        elif not counted or damaged:
            if not counted or not counted.answered:
                row.outcome = WRONG_CHAPTER if others and not damaged else UNREADABLE
            yield questions.go_on_without(damaged if counted else current, row.problems, who)
        by_reason = defaultdict(list)
        for item in missing:
            if item.verdict:
                by_reason[item.verdict.attention.rstrip(".")].append(item.column)
        if faults := by_reason.pop("", []):
            row.outcome = FAULT
            row.problems.append(f"The grader gave no mark for {', '.join(faults)}")
        for reason, names in by_reason.items():
            row.problems.append(f"{', '.join(names)}: {reason}")
            yield questions.mark_by_hand(names, row.problems[-1], who)
