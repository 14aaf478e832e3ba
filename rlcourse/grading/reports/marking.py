"""marking.html: every written answer beside its rubric, in one file that needs nothing else."""

import base64
import hashlib
import re
import secrets
import zlib
from collections import defaultdict
from pathlib import Path

from rlcourse.grading import limits
from rlcourse.grading.gradebook.problems import SHORT, Answer, Part, Problem
from rlcourse.grading.gradebook.rows import Gradebook, Row
from rlcourse.grading.intake.written import cut
from rlcourse.grading.records import Record, read, write
from rlcourse.grading.reports import pages, similar

SCRIPTS = ["marking_store.js", "marking.js"]
GLYPH = re.compile(r"<path .*?</path>")
BETWEEN_CELLS = re.compile(r"<hr>(?!\n)")  # Markdown's own rule ends its line
ANOTHER = "<p class='note'>The student also handed in this:</p>"
LOOSE = "<details{}><summary class='note'>The student added text elsewhere</summary>{}</details>"
TOO_LARGE = "<p class='note'>This is too large for this page. Read it on the feedback page.</p>"


def page(rows: list[Row], book: Gradebook, page_of: dict) -> bytes:
    if not (folder := read(book.records.marking)):  # browsers keep unsaved marks under this name
        write(book.records.marking, folder := {"name": secrets.token_hex(8)})
    builder = Builder(rows, book, page_of)
    data = {
        "folder": folder["name"],
        "problems": [builder.problem(problem) for problem in book.written.problems],
        "entries": [e._asdict() for each in book.written.markers.entries.values() for e in each],
        "changes": [
            c._asdict() for each in book.written.markers.changes.values() for c in each.values()
        ],
    }
    templates = Path(__file__).with_name("templates")
    script = "".join((templates / name).read_text(encoding="utf-8") for name in SCRIPTS)
    return pages.render(
        "marking.html",
        chapter=book.assignment.name,
        data=data,
        bodies=builder.bodies,
        glyphs="".join(sorted(builder.glyphs)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class Builder:
    """Collects the typeset answers, each of which the page unpacks only when it shows it."""

    def __init__(self, rows: list[Row], book: Gradebook, page_of: dict) -> None:
        self.rows, self.book, self.page_of = rows, book, page_of
        self.bodies: dict[str, str] = {}
        self.glyphs: set[str] = set()
        self.room = limits.MARKING_BYTES // max(1, sum(len(row.answers) for row in rows))

    def problem(self, problem: Problem) -> Record:
        writers: dict[str, list[Row]] = defaultdict(list)
        for row in (row for row in self.rows if problem.item in row.answers):
            writers[row.answers[problem.item].code].append(row)
        answers = [writers[code][0].answers[problem.item] for code in sorted(writers)]
        blank = sum(len(writers[answer.code]) for answer in answers if answer.is_blank)
        answers = [answer for answer in answers if not answer.is_blank]
        groups = similar.groups([answer.text if answer.is_found else "" for answer in answers])
        rubric = self.book.written.markers.rubric(problem)
        texts = {"statement": problem.statement, "model": problem.model, "advice": problem.advice}
        html = self._typeset(texts | {code: line.text for code, line in rubric.items()})
        return {
            "item": problem.item,
            "name": problem.name,
            "marks": problem.marks,
            "points": self.book.marks.out_of.get(problem.item),
            **{key: html[key] for key in texts},
            "lines": [{"code": c, "html": html[c], **line._asdict()} for c, line in rubric.items()],
            "blank": blank,
            "answers": [
                self._answer(answer, writers[answer.code]) | {"group": group}
                for group, answer in sorted(zip(groups, answers, strict=True), key=lambda p: p[0])
            ],
        }

    def _answer(self, answer: Answer, rows: list[Row]) -> Record:
        html = ANOTHER.join(map(self._part, answer.parts))
        if answer.loose:  # often the student's name, so it is folded below a whole answer
            text = self._typeset({"loose": cut(answer.loose)})["loose"]
            html += LOOSE.format(" open" if len(answer.text) < SHORT else "", text)
        for version in (html, re.sub(r"<img [^>]*>", TOO_LARGE, html), TOO_LARGE):
            if len(packed := zlib.compress(version.encode(errors="replace"), 3)) <= self.room:
                break
        self.bodies[answer.code] = base64.b64encode(packed).decode()
        marks, history = self.book.marks, rows[0].history
        typed = [marks.of(row.student).get(answer.problem.item, []) for row in rows]
        return {
            "code": answer.code,
            "found": answer.is_found,
            "earlier": all(row.answers[answer.problem.item].is_earlier for row in rows),
            "papers": len(history.papers),
            "files": [document.origin for document in history.shown + history.papers],
            "teams": len({_sender(row) for row in rows}),
            "students": [
                {
                    "id": row.student.id,
                    "name": row.student.title,
                    "page": f"feedback/{self.page_of[row.student].name}",
                    "typed": {"points": given[0].points, "file": given[0].by} if given else None,
                    "chosen": self.book.written.chosen(row.student, answer.problem.item),
                }
                for row, given in zip(rows, typed, strict=True)
            ],
        }

    def _part(self, part: Part) -> str:
        """The cells in which the student has written."""
        records, key = self.book.records, part.document.work
        drawn = pages.drawn(key, records.read_work(key), records)
        self.glyphs.update(GLYPH.findall(drawn["glyphs"]))
        cells = BETWEEN_CELLS.split(drawn["html"][part.item])
        shown = part.cells if len(part.cells) == len(cells) else [True] * len(cells)
        return "<hr>".join(cell for cell, is_own in zip(cells, shown, strict=True) if is_own)

    def _typeset(self, texts: dict[str, str]) -> dict[str, str]:
        drawn = pages.drawn_texts(texts, self.book.records)
        self.glyphs.update(GLYPH.findall(drawn["glyphs"]))
        return drawn["html"]


def _sender(row: Row) -> str:
    """Partners have the same."""
    return row.history.counted.submission.sender.key if row.history.counted else row.student.id
