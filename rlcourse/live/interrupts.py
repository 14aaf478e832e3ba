"""The Interrupt button, for figures that train in a cell or in the background."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class _Interrupt(BaseException):
    """An interrupt that passes through training, which would catch a KeyboardInterrupt."""


@contextmanager
def interruptible(message: str) -> Iterator[None]:
    """Make sure that an interrupt inside the block leaves it, as `KeyboardInterrupt(message)`."""
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def leave(number: int, frame: Any) -> None:
        try:
            usual(number, frame)
        except KeyboardInterrupt:
            raise _Interrupt from None

    try:
        signal.signal(signal.SIGINT, leave)
        yield
    except _Interrupt:
        raise KeyboardInterrupt(message) from None
    finally:
        signal.signal(signal.SIGINT, usual)


class Kernel:
    """What figures need to know of the notebook's kernel, if there is one."""

    def __init__(self) -> None:
        self.busy = False  # running a cell
        self.on_interrupt: set[Callable[[], None]] = set()
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if shell is None:
            return
        shell.events.register("pre_run_cell", lambda _: setattr(self, "busy", True))
        shell.events.register("post_run_cell", lambda _: setattr(self, "busy", False))
        # ipykernel ignores the signal while it is idle. While it handles a message, such as a cell
        # or a slider's move, the signal ends only that. In both cases, training must hear of it.
        if getattr(getattr(shell, "kernel", None), "saved_sigint_handler", None) is signal.SIG_IGN:
            self._kernel = shell.kernel
            self._kernel.saved_sigint_handler = self.interrupt
            self._kernel.pre_handler_hook = self._before_message

    def _before_message(self) -> None:
        self._kernel.saved_sigint_handler = signal.signal(signal.SIGINT, self._interrupt_all)

    def _interrupt_all(self, *_: Any) -> None:
        self.interrupt()
        raise KeyboardInterrupt

    def interrupt(self, *_: Any) -> None:
        """Stop all training in the background."""
        for stop in list(self.on_interrupt):
            stop()


kernel = cache(Kernel)
