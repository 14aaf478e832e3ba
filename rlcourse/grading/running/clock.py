"""The time that a child has used. It is processor time, so a busy machine changes no mark."""

import _thread
import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator

from rlcourse.grading import limits

INTERVAL = 0.2  # seconds between readings; most children end before the first


class Clock:
    """Watches a process and all that it starts. The check's own work on its behalf counts too."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.working = self.waiting = 0.0  # seconds since `reset`, with and without a processor
        self.total = 0.0  # both together, since the start
        self.memory_mb = 0.0  # of the largest process
        self._read_at = time.monotonic()
        self._used: float | None = None
        self._measuring = 0.0  # the time that the readings themselves took

    def reset(self) -> None:
        self.working = self.waiting = 0.0

    def read(self) -> None:
        """Bring the numbers up to date, if that is due."""
        if time.monotonic() - self._read_at < INTERVAL:
            return
        before, self._used, self._read_at = self._used, self._measure(), time.monotonic()
        if before is None:
            return
        if (worked := self._used - before) >= 0.005:
            self.working += worked
            self.total += worked
        else:  # not the true interval, which is hours if a laptop has slept
            self.waiting += INTERVAL
            self.total += INTERVAL

    def _measure(self) -> float:
        import psutil  # Pyodide lacks it, and the site's pages import this file

        began = time.thread_time()
        used, family, self.memory_mb = began - self._measuring, [], 0.0
        with contextlib.suppress(psutil.Error):
            family = [root := psutil.Process(self.pid), *root.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.Error):
                used += sum(process.cpu_times()[:4])  # with its children that have ended
                self.memory_mb = max(self.memory_mb, process.memory_info().rss / limits.MB)
        self._measuring += time.thread_time() - began
        return used


@contextlib.contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Raise `TimeoutError` in the block once this process itself has worked for so long."""
    if sys.platform == "emscripten":  # a page has no threads, but it has a Stop button
        yield
        return
    ended, deadline = threading.Event(), time.process_time() + seconds

    def watch() -> None:
        while not ended.wait(INTERVAL):
            if time.process_time() > deadline:
                return _thread.interrupt_main()

    def give_up(*_: object) -> None:
        if time.process_time() <= deadline:
            raise KeyboardInterrupt
        raise TimeoutError(f"it worked for more than {seconds:g} s. Is there an endless loop?")

    usual = signal.signal(signal.SIGINT, give_up)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        signal.signal(signal.SIGINT, usual)
