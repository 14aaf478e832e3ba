"""A student's notebook, running in a child process, as the checks see it."""

import contextlib
import dataclasses
from typing import Any

from rlcourse.checks.framework.calling import CallBack, Message
from rlcourse.checks.framework.trial import Failure
from rlcourse.grading import limits
from rlcourse.grading.records import Record, Settings
from rlcourse.grading.running import sandbox
from rlcourse.grading.running.process import CRASHED, NO_MEMORY, STALLED, TOO_SLOW, Child, Lost
from rlcourse.notebook.session import Gap


class OutOfTime(Exception):
    """The notebook's cells, all together, take too long."""


@dataclasses.dataclass
class About:
    """What the child says of one answer. It shapes the feedback, and can earn no mark."""

    defined: bool
    code: str  # of the function, with the statements that it seems to depend on
    set_again: dict[str, int]  # those of its globals that are set in several places
    gaps: list[Gap]  # code that did not run, and that it may need
    missing: list[str]  # modules that its code would import, and that are not there

    @classmethod
    def from_reply(cls, reply: Message) -> "About":
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError, OverflowError):
            gaps = [
                Gap(str(cause), str(text), str(reason)[:500], set(), tuple(map(str, waits_for)))
                for cause, text, reason, waits_for in reply["gaps"][:20]
            ]
            again = {name[:100]: int(count) for name, count in reply["set_again"].items()}
            missing = [str(name)[:100] for name in reply["missing"][:5]]
            return cls(bool(reply["defined"]), str(reply["code"]), again, gaps, missing)
        raise Lost(CRASHED)


class Student:
    """Keeps the notebook running. To a check, it is the answer to the exercise last opened."""

    def __init__(self, work: Record, settings: Settings) -> None:
        self.work, self.settings = work, settings
        self.child: Child | None = None
        self.passed: list[str] | None = None  # if given, the finales that wait for these are run
        self.lost: dict[str, str] = {}  # the places of the statements that hung or crashed, and how
        self.seconds_left = limits.NOTEBOOK_TIMES * settings.seconds  # for running cells
        self.endings: list[str] = []  # how children were lost, during the open exercise

    def open(self, name: str) -> About:
        """Get ready for one exercise, and start its clock."""
        while self.child is None:
            self._run_all()
        self.name, self.reply, self.endings = name, Message(), []
        self.child.allow(self.settings.seconds)
        self.about = About.from_reply(self._exchange({"about": name}))
        return self.about

    def _run_all(self) -> None:
        """Run the cells in a new child. If one statement ends it, the next try leaves that out."""
        if self.seconds_left <= 0:
            raise OutOfTime
        self.child = child = sandbox.start(self.settings.sandbox, self.settings.memory_mb)
        message = {"run": self.work["cells"], "helpers": self.work.get("helpers", {})}
        message |= {"lost": self.lost, "passed": self.passed}
        place = ""
        try:
            while True:
                child.allow(min(self.settings.seconds, self.seconds_left - child.clock.total))
                if "at" not in (reply := self._exchange(message)):
                    return
                place, message = str(reply["at"])[:20], {}
        except Lost as lost:
            if child.clock.total >= self.seconds_left:
                raise OutOfTime from None
            if place in self.lost:  # so leaving it out does not help
                raise
            self.lost[place] = f"{lost} {self.advice(str(lost))}".strip()
        finally:
            self.seconds_left -= max(child.clock.total, limits.RESTART_SECONDS * bool(self.lost))

    def source(self) -> str:
        try:
            return str(self._exchange({"source": self.name}).get("source", ""))
        except Lost as lost:  # so the next call fails
            self.endings.append(str(lost))
            return ""

    def call(self, arguments: Any, call_back: CallBack) -> Message:
        try:
            reply = self._exchange({"call": self.name, "arguments": arguments})
            while "function" in reply:
                reply = self._exchange(call_back(reply))
            self.reply = reply
            if reply.get("error") == "MemoryError":
                self.stop()
                raise Lost(NO_MEMORY)
        except Lost as lost:
            self.endings.append(str(lost))
            raise Failure(str(lost), self.advice(str(lost))) from None
        return reply

    def _exchange(self, message: Message) -> Message:
        if self.child is None:  # a check may go on after a failure
            raise Lost(self.endings[-1])
        try:
            return self.child.exchange(message)
        except Lost:
            self.stop()
            raise

    def advice(self, ending: str) -> str:
        limit = f"The limit is {self.settings.seconds:g} s."
        return {
            TOO_SLOW: f"{limit} Is there an endless loop?",
            STALLED: limit,
            NO_MEMORY: f"The limit is {self.settings.memory_mb} MB.",
        }.get(ending, "")

    def stop(self) -> None:
        if self.child:
            self.child.close()
        self.child = None
