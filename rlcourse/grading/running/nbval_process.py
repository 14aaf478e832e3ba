"""The grader's end of the pipe to `validate`. This imports little, so that it can start early."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rlcourse.grading.running import sandbox


class Trouble(Exception):
    """nbval gave no verdicts. That is never a student's fault."""


class Nbval:
    """One nbval process, with its kernel and its scratch folder. It marks one job at a time."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="rlcourse-", ignore_cleanup_errors=True)
        self._folder = folder = Path(self._scratch.name)
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rlcourse.grading.running.validate", folder],
                cwd=folder,
                env=_environment(folder),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl+C must not look like a student's crash
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    def mark(self, job: dict[str, Any]) -> tuple[bool, dict[str, Any]]:
        """Whether nbval passes the job's cell, and the verdicts that `marker.mark` wrote there."""
        file = self._folder / "verdicts.json"
        file.unlink(missing_ok=True)
        (self._folder / "job.json").write_text(json.dumps(job))
        with contextlib.suppress(OSError, ValueError):  # it has ended, or was stopped
            self._requests.write(b"\n")
            self._requests.flush()
        if not (reply := self._replies.readline()):
            log = ""
            with contextlib.suppress(FileNotFoundError):  # it was stopped, and has tidied up
                log = (self._folder / "log").read_text(errors="replace")
            raise Trouble(log.strip()[-1500:] or "nbval ended early")
        passed, said = json.loads(reply)
        try:
            return passed, json.loads(file.read_bytes())
        except (OSError, ValueError):
            raise Trouble(f"nbval could not run the checks: {said}") from None

    def stop(self) -> None:
        """End it, even from another thread and in the middle of a job."""
        with contextlib.suppress(OSError):
            self._requests.close()

    def close(self) -> None:
        self.stop()
        self._process.wait()
        self._replies.close()
        self._scratch.cleanup()


_early: list[Nbval] = []


def start() -> Nbval:
    """The process that was started early, or else a new one."""
    try:
        return _early.pop()
    except IndexError:
        return Nbval()


@contextlib.contextmanager
def started_early() -> Iterator[None]:
    """Start the first process now, to get ready on another core while the download is read."""
    _early.append(Nbval())
    try:
        yield
    finally:
        if _early:  # there was nothing to mark
            _early.pop().close()


def _environment(folder: Path) -> dict[str, str]:
    """Ours, without the user's pytest plugins and IPython profile."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    own = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "IPYTHONDIR": str(folder / "ipython")}
    own |= dict.fromkeys(["TMPDIR", "TEMP", "JUPYTER_PATH", "JUPYTER_RUNTIME_DIR"], str(folder))
    own["NBFORMAT_VALIDATOR"] = "jsonschema"  # the default one first compiles the whole schema
    return inherited | sandbox.ENVIRONMENT | own
