"""One file that several students hold, though they did not hand it in together.

A file may have been renamed, or given to the wrong student with --for. Nothing is ever deleted, so
the grader asks whether the first holder still has it.
"""

from collections import defaultdict
from collections.abc import Iterator

from rlcourse.grading.gradebook.counting import History, Score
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
                    yield _question(score, notebook, code, others, team[0].id)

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


def _question(
    score: Score, notebook: Document, code: str, others: list[Student], who: str
) -> Question:
    work, answers = score.submission, [answer("If it is theirs too", who, f"keep {code}")]
    if work.chosen and len(score.documents) > 1:
        answers.append(answer("If not, and nor are the files with it", who, f"ignore {work.code}"))
        answers.append(answer("If only this file is not", who, f"ignore {code}"))
    else:
        answers.append(answer("If not", who, f"ignore {code}"))
    names = "; ".join(sorted(other.title for other in others))
    return Question(f"Is {notebook.title} theirs? It also came for {names}.", tuple(answers))
