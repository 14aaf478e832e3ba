"""What runs in nbval's kernel: the checks, calling a student's answers in a child process."""

import contextlib
import dataclasses
import io
import json
import os
from pathlib import Path

from rlcourse.checks.framework.exercise import Exercise, load
from rlcourse.checks.framework.verdict import FAILED, FAULT, NOT_ATTEMPTED, PASSED, Verdict, judge
from rlcourse.grading import limits
from rlcourse.grading.records import IN_WASM, Record, Settings, read
from rlcourse.grading.running import clock, doubts, explaining, sandbox
from rlcourse.grading.running.process import CRASHED, KILLED, CannotStart, Lost
from rlcourse.grading.running.student import OutOfTime, Student
from rlcourse.notebook import stored
from rlcourse.notebook.session import FINALE, Gap


def mark() -> str:
    """Mark the job in job.json. nbval compares the result with "passed"; verdicts go to a file."""
    unread = io.StringIO()  # nbval would compare what a check prints, too
    with contextlib.redirect_stdout(unread), contextlib.redirect_stderr(unread):
        return _mark(json.loads(Path("job.json").read_bytes()))


def _mark(job: Record) -> str:
    os.environ.update(job["environment"])
    settings, homes = Settings(**job["settings"]), job["exercises"]
    chapters = {chapter: load(chapter, settings.folders) for chapter in set(homes.values())}
    # A finale may also wait for exercises that the assignment leaves out.
    known = {name: each for chapter in homes.values() for name, each in chapters[chapter].items()}
    known |= {name: chapters[chapter][name] for name, chapter in homes.items()}
    # Equal code meets equal problems, and a change made to fit the feedback meets new ones.
    seed = [settings.seed, int(job["code"], 16)]
    verdicts = Marking(Student(read(Path(job["work"])), settings), known, seed).run(list(homes))
    Path("verdicts.json").write_text(json.dumps(verdicts))
    return PASSED if all(verdicts[name]["status"] == PASSED for name in homes) else FAILED


class Marking:
    """The marking of one notebook."""

    def __init__(self, student: Student, exercises: dict[str, Exercise], seed: list[int]) -> None:
        self.student, self.exercises, self.seed = student, exercises, seed
        self.verdicts: dict[str, Record] = {}
        self.finales: dict[str, list[Gap]] = {}  # left out, and perhaps needed by that answer

    def run(self, names: list[str]) -> dict[str, Record]:
        """The verdicts. Finales are run only for an answer that fails without what they make."""
        try:
            for name in names:
                self._mark(name)
            while retry := [name for name in names if self._may_pass_with_finales(name)]:
                passed = [name for name in self.verdicts if self._passes(name)]
                if passed == self.student.passed:
                    break
                self.student.stop()
                self.student.passed = passed
                for name in retry:
                    self._mark(name)
        finally:
            self.student.stop()
        return self.verdicts

    def _may_pass_with_finales(self, name: str) -> bool:
        finales = [] if self._passes(name) else self.finales.get(name, [])
        return any(all(map(self._passes, finale.waits_for)) for finale in finales)

    def _passes(self, name: str) -> bool:
        if name not in self.verdicts and name in self.exercises:  # the assignment leaves it out
            self._mark(name)
        return self.verdicts.get(name, {}).get("status") == PASSED

    def _mark(self, name: str) -> None:
        extra = {"code": "", "attention": ""}
        try:
            verdict = self._judge(name)
            if verdict.mistake in (CRASHED, KILLED):  # once more: it may not be the answer's doing
                verdict = self._judge(name)
            about, reply = self.student.about, self.student.reply
            self.finales[name] = [gap for gap in about.gaps if gap.cause == FINALE]
            extra["code"] = about.code[:20_000]
            if verdict.status in (FAILED, NOT_ATTEMPTED):
                verdict = explaining.with_context(verdict, name, about, reply)
                extra["attention"] = doubts.attention(name, self.student)
        except CannotStart as error:
            verdict = Verdict(FAULT, "The grader could not start Python.", str(error))
        except OutOfTime:
            limit = limits.NOTEBOOK_TIMES * self.student.settings.seconds
            verdict = Verdict(FAILED, "The notebook's cells did not finish in time.")
            extra["attention"] = f"Its cells run for more than {limit:g} s. Raise --seconds."
        except Lost as lost:  # twice, before the answer was even called
            self.student.stop()
            verdict = Verdict(FAILED, str(lost))
            extra["attention"] = "Python ended or froze after the notebook's cells had run."
        if extra["attention"] and self.student.settings.sandbox == sandbox.WASM:
            extra["attention"] = f"{extra['attention'].rstrip('.')}. {IN_WASM}."
        self.verdicts[name] = dataclasses.asdict(verdict) | extra

    def _judge(self, name: str) -> Verdict:
        try:
            about = self.student.open(name)
        except Lost:  # an earlier answer may have left a thread or a timer behind
            self.student.stop()
            about = self.student.open(name)
        if not about.defined:
            return Verdict(NOT_ATTEMPTED, detail=f"No cell defines `{name}`.")
        seed = [*self.seed, int(stored.digest(name), 16)]
        with clock.at_most(self.student.settings.seconds + limits.CHECK_SECONDS):
            return judge(self.exercises[name], self.student, seed)[0]
