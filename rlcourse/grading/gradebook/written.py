"""Each student's written answers, and the marks on which all who marked them agree."""

import dataclasses
from collections.abc import Iterator

from rlcourse.grading.assignment import Course
from rlcourse.grading.gradebook import problems, questions
from rlcourse.grading.gradebook.counting import History, notebooks_in
from rlcourse.grading.gradebook.markers import Markers
from rlcourse.grading.gradebook.marks import Mark, Marks
from rlcourse.grading.gradebook.problems import Answer, Problem
from rlcourse.grading.gradebook.questions import Question
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.intake.submissions import Document, Submission
from rlcourse.grading.records import Records, Work

BLANK = Mark(0, "Nothing was written")


class Written:
    def __init__(
        self,
        found: list[Submission],
        marks: Marks,
        markers: Markers,
        course: Course,
        records: Records,
    ) -> None:
        self.marks, self.markers, assignment = marks, markers, marks.assignment
        self.records = records
        self.problems = problems.read(assignment.name, course)
        if not assignment.written:  # its notebook is not at hand, so only numbers are known
            notebooks = notebooks_in((d for each in found for d in each.documents), assignment)
            items = {item for d in notebooks for item in d.wrote} | marks.out_of.keys()
            self.problems = [Problem(item) for item in sorted(items, key=lambda i: (len(i), i))]
        for problem in self.problems:
            if out_of := markers.out_of(problem):
                marks.out_of.setdefault(problem.item, out_of)

    def answers(
        self, shown: list[tuple[Document, Work]], history: History
    ) -> Iterator[tuple[str, Answer]]:
        """To each written problem, the latest submission's answer, or else the earlier ones'."""
        last, papers = history.counted, history.papers
        replaced = [d for s in history.scores if last and last.follows(s) for d in s.documents]
        latest = [(document, work) for document, work in shown if document not in replaced]
        unread = [d for d in history.notebooks if all(d != read for read, _ in latest)]
        for problem in self.problems if shown or papers else ():
            answer = problems.answer(problem, self.problems, latest, papers)
            if not (answer.parts and answer.is_found) and len(latest) < len(shown):
                earlier = problems.answer(problem, self.problems, shown, papers)
                if any(part.document in replaced for part in earlier.parts):
                    answer = dataclasses.replace(earlier, is_earlier=True)
            if answer.is_blank:
                answer = self._astray_in(unread, problem) or answer
            yield problem.item, answer

    def _astray_in(self, notebooks: list[Document], problem: Problem) -> Answer | None:
        """The answer of the first of these notebooks to which the student has added text."""
        for notebook in notebooks:
            works = [(notebook, self.records.read_work(notebook.work))]
            if (answer := problems.answer(problem, self.problems, works, [])).loose:
                return dataclasses.replace(answer, is_earlier=True)
        return None

    def renumbered(self, work: Work) -> Work:
        return problems.renumbered(work, [problem for problem in self.problems if problem.title])

    def chosen(self, student: Student, item: str) -> float | None:
        """The mark that marks.csv chooses among different ones. Partners choose once."""
        choices = (self.marks.chosen.get((s, item)) for s in [student, *self.marks.team(student)])
        return next((points for points in choices if points is not None), None)

    def agreed(
        self, student: Student, answers: dict[str, Answer]
    ) -> tuple[dict[str, Mark], list[Question]]:
        """The marks of all the files, by item, and a question wherever they differ."""
        found, out_of = self.marks.of(student), self.marks.out_of
        for item in sorted(answers.keys() & out_of.keys()):
            found[item] = found.get(item, []) + self.markers.marks(answers[item], out_of[item])
            if answers[item].is_blank and not found[item]:
                found[item] = [BLANK]
        agreed, asked = {}, []
        for item, marks in found.items():
            marks = [mark for mark in marks if mark.points == self.chosen(student, item)] or marks
            if len({(mark.points, mark.is_percent) for mark in marks}) > 1:
                asked.append(questions.which_mark(item, marks, student.id))
            elif marks:
                lines = dict.fromkeys(line for mark in marks for line in mark.reason.split("\n"))
                agreed[item] = dataclasses.replace(marks[0], reason="\n".join(lines).strip())
        return agreed, asked
