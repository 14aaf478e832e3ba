"""Sharing jobs among nbval processes, one for each core."""

import collections
import contextlib
import dataclasses
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from rlcourse.checks.framework.verdict import FAULT, PASSED
from rlcourse.grading.records import Record, Settings, read, write
from rlcourse.grading.running import nbval_process, sandbox
from rlcourse.grading.running.nbval_process import Nbval, Trouble

JOBS_FOR_A_KERNEL = 100  # enough to hide its start, and few enough for flat memory
JOBS_WORTH_A_KERNEL = 3
MOST_FAILURES = 3  # in a row, before a worker gives up


@dataclasses.dataclass
class Job:
    """One notebook, waiting to be marked."""

    work: str  # the file that holds its cells
    result: str  # the file to write
    exercises: dict[str, str]  # the chapter of each
    version: str
    code: str  # a hash of the student's code
    fingerprint: str  # of everything that the result depends on

    def is_done(self) -> bool:
        """Is there a result that marking again could not change?"""
        if not self.exercises:  # an assignment may be all written problems
            return True
        result = read(Path(self.result))
        return result.get("fingerprint") == self.fingerprint and not any(
            verdict["status"] == FAULT or verdict["attention"]
            for verdict in result["verdicts"].values()
        )


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run(jobs: list[Job], settings: Settings, workers: int, finished: Callable[[], object]) -> str:
    """Mark the jobs, calling `finished` after each. Returns why some are left, or "" if none is."""
    if not jobs:
        return ""
    workers = max(1, min(workers, len(jobs) // JOBS_WORTH_A_KERNEL))
    common = {"settings": vars(settings), "environment": sandbox.prepare(settings.sandbox)}
    waiting = collections.deque(jobs)
    started: list[Nbval] = []
    troubles: list[str] = []

    def work() -> None:
        failures = 0  # each costs its job, and the next job gets a new kernel
        while waiting and failures < MOST_FAILURES:
            started.append(nbval := nbval_process.start())
            try:
                for job in itertools.islice(_taken_from(waiting), JOBS_FOR_A_KERNEL):
                    _mark(job, nbval, common)
                    failures = 0
                    finished()
            except Trouble as trouble:
                troubles.append(str(trouble))
                failures += 1
            finally:
                nbval.close()

    with ThreadPoolExecutor(workers) as pool:
        try:
            for worker in as_completed([pool.submit(work) for _ in range(workers)]):
                worker.result()
        finally:
            waiting.clear()
            for nbval in started:
                nbval.stop()
    return troubles[0] if troubles else ""


def _taken_from(waiting: collections.deque[Job]) -> Iterator[Job]:
    """Each job goes to the first worker that is free, so a slow one holds up no other."""
    with contextlib.suppress(IndexError):
        while True:
            yield waiting.popleft()


def _mark(job: Job, nbval: Nbval, common: Record) -> None:
    """Mark the job, and save its result at once."""
    passed, verdicts = nbval.mark(vars(job) | common)
    if passed != all(verdicts[name]["status"] == PASSED for name in job.exercises):
        raise Trouble("nbval's outcome is not that of the checks.")
    record = {"code": job.code, "fingerprint": job.fingerprint, "version": job.version}
    write(Path(job.result), record | {"verdicts": verdicts})
