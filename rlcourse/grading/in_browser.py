"""The score that the site shows: the grader's own marking, in a fresh Python that the page starts.

There the notebook runs in the same process as its checks, since no mark is at stake.
"""

import json
import secrets
import signal
from typing import Any

import js  # the worker's globals

from rlcourse.checks.framework import calling
from rlcourse.checks.framework.calling import CallBack, Message
from rlcourse.checks.framework.verdict import PASSED
from rlcourse.classroom import progress
from rlcourse.grading import limits, scores
from rlcourse.grading.records import Settings
from rlcourse.grading.running import child, sandbox
from rlcourse.grading.running.marker import Marking
from rlcourse.grading.running.student import About, Student
from rlcourse.notebook import assignment_cell
from rlcourse.notebook.program import named_chapter
from rlcourse.notebook.session import Unavailable

UNSURE = "The grader may decide differently, as it does not run in a browser."


def answer(question: str) -> str:
    """For a notebook's code `cells`: the score as text, and the exercises that passed.

    As for the grader, the exercises and points are those that the `course` has now.
    """
    asked = json.loads(question)
    cells, course = asked["cells"], asked["course"]
    if not named_chapter(cells) or not (exercises := progress.exercises_of(course)):
        return json.dumps({"text": 'No score: the cell with `check = Checks("...")` is missing.'})
    seed, stated = secrets.randbits(48), assignment_cell.read(course)
    student = InThisProcess({"cells": cells}, Settings(seed, limits.SECONDS, sandbox=sandbox.WASM))
    marking = Marking(student, progress.with_their_chapters(course), [seed])
    records = marking.run(list(exercises))
    doubtful = [name for name in exercises if records[name]["attention"]]
    text = scores.report(exercises, records, stated.written if stated else 0)
    if doubtful:
        text += f"\n{', '.join(doubtful)}: {UNSURE}"
    passed = [name for name in exercises if records[name]["status"] == PASSED]
    return json.dumps({"text": text, "passed": passed})


class InThisProcess(Student):
    """A student's notebook without a child process. `job.js` keeps its time."""

    server: child.Server | None = None

    def open(self, name: str) -> About:
        if self.server is None:
            signal.signal(signal.SIGALRM, self._out_of_time)
            self.server = child.Server(calling, self._next_statement)
            cells = {"run": self.work["cells"], "helpers": {}, "lost": {}, "passed": self.passed}
            self.server.run(cells)
            js.alarm(0)
        self.name, self.reply, self.seconds_left = name, Message(), self.settings.seconds
        self.about = About.from_reply(self.server.about(name))
        return self.about

    def source(self) -> str:
        assert self.server
        return self.server.answer(self.name).source()

    def call(self, arguments: Any, call_back: CallBack) -> Message:
        assert self.server
        self.server.exchange = call_back
        js.alarm(max(self.seconds_left, 0.001))
        self.reply = self.server.call({"call": self.name, "arguments": arguments})
        self.seconds_left = js.alarm(0)
        return self.reply

    def stop(self) -> None:
        self.server = None

    def _next_statement(self, _: Message) -> Message:
        js.alarm(self.settings.seconds)
        return {}

    def _out_of_time(self, *_: object) -> None:
        raise Unavailable(f"it ran for over {self.settings.seconds:g} s. Is there an endless loop?")
