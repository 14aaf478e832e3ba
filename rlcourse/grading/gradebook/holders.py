"""One file that several students hold, though they did not hand it in together.

A file may have been renamed, or given to the wrong student with --for. Nothing is ever deleted, so
the grader asks whether the first holder still has it.
"""

from collections import defaultdict
from collections.abc import Iterator

from rlcourse.grading.gradebook.counting import History
from rlcourse.grading.gradebook.marks import Marks
from rlcourse.grading.gradebook.questions import Question, answer
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.intake.submissions import Document, Submission


class Holders:
    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        # By a file's content and by a submission's source: each row that has it, and from where.
        self._of: dict[str, dict[Student, list[Submission]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for row in marks.rows():
            for each in marks.submissions(row):
                self._of[each.source][row].append(each)
                for d in each.documents:
                    if marks.ignored[row].keys().isdisjoint([each.code, d.code]):
                        self._of[d.content][row].append(each)

    def questions(self, student: Student, history: History) -> Iterator[Question]:
        """About each notebook that counts for the student, or that their page shows."""
        team = self.marks.team(student)
        kept = {code for member in team for code in self.marks.said[member, "keep"]}
        for score in history.scores:
            work = score.submission
            for notebook in (d for d in score.documents if d in history.shown):
                if work.chosen:
                    code, others = notebook.code, self._given_again(student, notebook)
                else:
                    code, others = work.code, self._named_again(student, work)
                if others and code not in kept:
                    names = "; ".join(sorted(other.title for other in others))
                    answers = [
                        ("If it is theirs too", f"keep {code}"),
                        ("If not", f"ignore {code}"),
                    ]
                    if work.chosen and len(score.documents) > 1:
                        answers[1:] = [
                            ("If not, and nor are the files with it", f"ignore {work.code}"),
                            ("If only this file is not", f"ignore {code}"),
                        ]
                    yield Question(
                        f"Is {notebook.title} theirs? It also came for {names}.",
                        tuple(answer(when, team[0].id, item) for when, item in answers),
                    )

    def _given_again(self, student: Student, notebook: Document) -> list[Student]:
        """Those who got these answers from another --for, or handed them in afterwards."""
        holders = self._of[notebook.content] if notebook.answered or notebook.wrote else {}
        own = {each.arrived for each in holders.get(student, [])}
        return [
            row
            for row, found in holders.items()
            if own.isdisjoint(arrivals := [each.arrived for each in found])
            if min(arrivals) > min(own) or any(each.chosen for each in found)
        ]

    def _named_again(self, student: Student, work: Submission) -> list[Student]:
        """Those under whose name the very same files came later, or who got them from --for."""

        def rank(found: list[Submission]) -> tuple[bool, int]:
            return max((each.chosen, each.arrived) for each in found)

        holders = self._of[work.source] if work.source else {}
        return [row for row, found in holders.items() if rank(found) > rank(holders[student])]
