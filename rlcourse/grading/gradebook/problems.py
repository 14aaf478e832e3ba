"""An assignment's written problems, and each student's answer to each of them.

An answer goes by its problem's title. The numbers change when the instructor reorders the problems.
"""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from rlcourse.classroom import markup
from rlcourse.grading.assignment import Course
from rlcourse.grading.gradebook.students import normal
from rlcourse.grading.intake import written
from rlcourse.grading.intake.submissions import Document
from rlcourse.grading.records import Work
from rlcourse.notebook import stored

# What the build writes above a statement. It holds the problem's number and its points.
HEADING = re.compile(r"(?m)^\s*#+ Written problem \d+:? *(.*)|^\*\*.+ by your instructor\*\* · .*")
LINK = re.compile(r"(?<!!)\[([^\]\n]*)\]\([^ \n]*\)")  # a release and the site rewrite these
SHORT = 100  # characters: such an answer, like "See above", may only point to other text


class RubricLine(NamedTuple):
    marks: float
    text: str


@dataclasses.dataclass
class Problem:
    item: str  # such as "written 1"
    title: str = ""  # if the assignment's notebook is at hand
    statement: str = ""
    model: str = ""
    marks: float = 0  # of the whole rubric, which the assignment may scale to other points
    advice: str = ""  # all in the rubric that is not a line to tick
    lines: dict[str, RubricLine] = dataclasses.field(default_factory=dict)  # by a hash of the text
    given: set[str] = dataclasses.field(default_factory=set)  # the lines that students were given
    around: set[str] = dataclasses.field(default_factory=set)  # and those of the whole notebook

    @property
    def name(self) -> str:
        """What a marker's file calls it."""
        return self.title or self.item


class Part(NamedTuple):
    """What one notebook has under one heading."""

    document: Document
    item: str  # as that notebook numbers it
    cells: list[bool]  # for each cell, whether the student has written in it


@dataclasses.dataclass
class Answer:
    """One student's. Its code is a hash of its content, so equal answers share their mark."""

    problem: Problem
    code: str
    parts: list[Part]
    text: str  # the student's own lines
    is_found: bool  # if not, `parts` has what stands under headings that the assignment lacks
    is_blank: bool
    loose: str = ""  # what the student added elsewhere in the notebook
    is_earlier: bool = False  # it is from an earlier submission, as the latest has none


def read(name: str, course: Course) -> list[Problem]:
    """The problems of an assignment or a chapter, from their sources and the blank notebook."""
    if course.own and name in course.sets:
        cells = written.handed_out(course.own.folder / "exercises" / f"{name}.ipynb")
        handed_out = written.find(cells)["written"]
        listed = [
            (f"written {number}", each.title, course.own.source("solutions", each.chapter))
            for number, each in enumerate(course.sets[name].written, 1)
        ]
    else:
        cells = written.handed_out(course.file(name, "exercises", ".ipynb"))
        handed_out = written.find(cells)["written"]
        source = course.file(name, "solutions/source", ".py")
        listed = [(item, written.title(text), source) for item, text in handed_out.items()]
    problems, around = [], {line for cell in cells for line in _lines(cell.text)}
    for item, title, source in listed:
        problems.append(problem := Problem(item, title, around=around))
        known = markup.written_problems(source) if source else []
        for each in (each for each in known if each.title == title):
            problem.statement, problem.model = each.statement, each.answer
            problem.marks, rubric = each.marks, re.sub(r"\*\*Rubric.*?\*\*", "", each.rubric)
            for marks, text in markup.RUBRIC_LINE.findall(rubric):
                line = RubricLine(float(marks), " ".join(text.split()))
                twins = sum(other.text == line.text for other in problem.lines.values())
                problem.lines[f"r{stored.digest([line.text, twins])[:5]}"] = line
            problem.advice = markup.RUBRIC_LINE.sub("", rubric).strip()
        problem.given = set(_lines(problem.statement))
        for text in (text for text in handed_out.values() if written.title(text) == title):
            problem.given.update(_lines(text))
            statement = HEADING.sub("", written.PROMPT.split(text)[0]).strip("\n-")
            problem.statement = statement or problem.statement
    return problems


def headings_for(problem: Problem, problems: list[Problem], work: Work) -> tuple[list[str], bool]:
    """The notebook's items that have this problem's title, and True. Failing that, those that
    have no problem's title, and False: only a person can tell whether one of them answers it."""
    titles = {item: normal(written.title(text)) for item, text in work["written"].items()}
    if not problem.title:
        return [item for item in titles if item == problem.item], problem.item in titles
    known = [normal(each.title) for each in problems]
    same = [item for item, title in titles.items() if title == normal(problem.title)]
    if same and known.count(normal(problem.title)) == 1:
        return same, True
    return same or [item for item, title in titles.items() if title not in known], False


def renumbered(work: Work, problems: list[Problem]) -> Work:
    """The work, with its written answers under the numbers that the assignment has now."""
    texts, pictures = {}, {}
    for problem in problems:
        items, is_found = headings_for(problem, problems, work)
        if items:
            text = written.BETWEEN_CELLS.join(work["written"][item] for item in items)
            texts[problem.item] = text if is_found else f"{problem.title}\n{text}"
            pictures[problem.item] = [p for item in items for p in work["pictures"].get(item, [])]
    return cast(Work, work | {"written": texts, "pictures": pictures}) if problems else work


def answer(
    problem: Problem,
    problems: list[Problem],
    works: list[tuple[Document, Work]],
    papers: list[Document],
) -> Answer:
    """What these notebooks say about the problem. It may also be answered on the `papers`."""
    headings = [(d, work, *headings_for(problem, problems, work)) for d, work in works]
    is_found = any(found for *_, found in headings)
    parts: dict[str, Part] = {}  # by their content, so that two copies are read once
    lines = []
    for document, work, items, found in headings:
        for item in items if found == is_found else ():
            text, pictures = work["written"][item], work["pictures"].get(item, [])
            cells = text.split(written.BETWEEN_CELLS)
            outputs = [work["outputs"][cell] for cell in cells if cell in work["outputs"]]
            own = [[line for line in _lines(cell) if line not in problem.given] for cell in cells]
            plain = list(_lines(re.sub(r"pasted-\d+", "pasted", text), exact=True))
            content = stored.digest([plain, pictures, outputs, work["macros"]])
            if content not in parts and (pictures or any(own) or not found):
                shown = [bool(cell or pictures) or not found for cell in own]
                parts[content] = Part(document, item, shown)
                lines += [line for cell in own for line in cell]
    elsewhere = {d.content for d in [*papers, *(d for d, _ in works if not is_found)]}
    added = sorted({work["loose"] for _, work in works} - {""})
    known = problem.around.union(lines)
    others = (line for text in added for line in _lines(text.partition("\n")[2]))
    loose = "\n".join(line.lstrip("# ") for line in others if line not in known)
    is_short = is_found and not papers and sum(map(len, lines)) < SHORT
    whole = [problem.name, sorted(parts), sorted(elsewhere), *(added if is_short else [])]
    code = f"a{stored.digest(whole)}"
    is_blank = is_found and not (parts or papers or loose)
    return Answer(problem, code, [*parts.values()], "\n".join(lines), is_found, is_blank, loose)


def _lines(text: str, exact: bool = False) -> Iterator[str]:
    """Without the heading and the prompt, which no student wrote."""
    for line in written.PROMPT.sub("", HEADING.sub("", text)).split("\n"):
        if line.strip() and (exact or line != "---"):
            yield line.rstrip() if exact else " ".join(LINK.sub(r"\1", line).split())
