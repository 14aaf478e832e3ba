"""When a failure may be the grader's doing. The instructor is then asked, and no 0 is given."""

import base64
import functools
import re
import subprocess
import sys
from importlib.util import find_spec

from rlcourse.grading import limits
from rlcourse.grading.records import Record
from rlcourse.grading.running import sandbox
from rlcourse.grading.running.explaining import failure
from rlcourse.grading.running.process import KILLED, STALLED
from rlcourse.grading.running.student import About, Student
from rlcourse.grading.running.wasm import arithmetic
from rlcourse.notebook.program import UNPARSABLE, from_ipython
from rlcourse.notebook.session import ERROR, LACKING, SYNTAX, is_lacking

NEWEST_PYTHON = "py314"
# Errors that one version of NumPy or Python raises, and another does not.
OF_A_VERSION = re.compile(
    r"'numpy\.[\w.]+' object has no attribute|has no attribute '(is_integer|from_number)'"
    r"|only 0-dimensional arrays|setting an array element with a sequence|an empty array is"
    r"|3-dimensional vectors|numpy\.bool|data type .* not understood|fromstring|__array__"
    r"|Cannot cast array data|\b(removed|deprecated|no longer|not allowed)\b"
)
BAD_CALL = re.compile(r"TypeError: (?:[\w.]+\.)?(\w+)\(\) .*argument")
# Errors that come from 32 bits, a small stack or a missing system call.
OF_WASM = re.compile(
    r"^(Memory|Overflow|Recursion|Runtime|System)Error|^JsException"
    r"|^NotImplementedError: .*platform|\bu?int32\b|too (big|large)|Maximum allowed|emscripten"
)
# Plain mistakes that look like those, and are errors everywhere.
EVERYWHERE = re.compile(
    r"^RecursionError: maximum recursion depth exceeded$|changed size during iteration"
    r"|math range error|cannot convert float infinity|^OverflowError: \(\d+, "
    r"|Cannot cast ufunc .* from dtype\('float"
)
# The modules that tell what the machine is like.
MACHINE = re.compile(r"(?<![\w.])(os|sys|platform|sysconfig|shutil|getpass|struct|ctypes)\b")
# Code that looks for files finds fewer here, and gets no error that says so.
LOOKING = re.compile(
    r"\b(?:[ir]?glob|listdir|scandir|iterdir|os\.walk|exists|is_?file)(?=\()|FileNotFound"
)
# The numbers of a notebook's cells depend on the order in which its author ran them.
HISTORY = re.compile(r"(?<![\w.])(?:(In|Out|_[io]h)[\[.)]|(_i{1,3}|_i?\d+)\b(?! *(?:=|,|in\b)))")


def attention(name: str, student: Student) -> str:
    """Why this failed answer may pass on the student's machine, or "" if nothing suggests that."""
    about, in_wasm = student.about, student.settings.sandbox == sandbox.WASM
    for ending in [*student.endings, *student.lost.values()]:
        if ending.startswith((STALLED, KILLED)):
            return f"{ending} A busy machine can cause that, so the next run tries again."
    if in_wasm and student.endings:
        return f"{student.endings[0]} WebAssembly is slower, and has less memory and stack."
    if in_wasm and (doubt := student.reply.get("doubt")) in arithmetic.DOUBTS:
        return str(doubt)
    error, detail = (str(student.reply.get(key, ""))[:200] for key in ("error", "detail"))
    if is_lacking(error, detail):
        return f"It needs something that the grader lacks ({error}: {detail})."
    if _may_be_ours(f"{error}: {detail}", about, in_wasm):
        return f"Another Python or NumPy may not raise this ({error}: {detail})."
    if reason := _in_the_cells(about, in_wasm):
        return reason
    code = _with_modules(_code(about), student.work)
    if found := LOOKING.search(code):
        return f"It looks for files (`{found[0]}`), and the grader has only those that it names."
    if in_wasm and (found := MACHINE.search(code)):
        return f"It uses `{found[1]}`, which sees another kind of machine here."
    if name in student.work.get("passed", []):
        return "The saved notebook shows that it passed, perhaps with another Python or NumPy."
    return ""


def _in_the_cells(about: About, in_wasm: bool) -> str:
    for gap in about.gaps:
        if gap.cause == LACKING or gap.cause == ERROR and _may_be_ours(gap.reason, about, in_wasm):
            return f"It may need code that the grader could not run: {failure(gap)}"
        if gap.cause == SYNTAX and not in_wasm and _is_valid_in_newest_python(gap.text):
            ours = f"{sys.version_info.major}.{sys.version_info.minor}"
            return f"A cell needs a newer Python than the grader's {ours}: {failure(gap)}"
    if about.missing:
        return f"Its code would use {about.missing[0]}, which the grader lacks."
    if found := HISTORY.search(_code(about)):
        return f"It reads `{found[1] or found[2]}`, which depends on the cells' order of running."
    return ""


def _code(about: About) -> str:
    """All that the answer may need of the notebook, without comments."""
    return re.sub("#.*", "", "\n".join([about.code, *(gap.text for gap in about.gaps)]))


def _with_modules(code: str, work: Record) -> str:
    """The code and, if it names one, the student's own modules, which may import each other."""
    modules = {name: data for name, data in work.get("helpers", {}).items() if name.endswith(".py")}
    named = {part for name in modules for part in name.removesuffix(".py").split("/")}
    if named.isdisjoint(re.findall(r"\w+", code)):
        return code
    texts = (base64.b64decode(data).decode(errors="replace") for data in modules.values())
    return "\n".join([code, *(re.sub("#.*", "", text) for text in texts)])


def _may_be_ours(error: str, about: About, in_wasm: bool) -> bool:
    if call := BAD_CALL.match(error):  # a library's arguments change, but not the student's own
        return not re.search(rf"\bdef +{call[1]}\b", about.code)
    of_wasm = in_wasm and OF_WASM.search(error) and not EVERYWHERE.search(error)
    return bool(OF_A_VERSION.search(error) or of_wasm)


@functools.lru_cache(32)
def _is_valid_in_newest_python(cell: str) -> bool:
    """Ruff knows the syntax of Pythons newer than the one that runs it."""
    if find_spec("ruff") is None:  # a student's own `check`; every grader has it
        return False
    try:
        code = from_ipython(cell[: limits.CODE_CHARACTERS]).encode()
    except UNPARSABLE:
        return False
    command = [sys.executable, "-P", "-m", "ruff", "check", "--isolated", "--no-cache"]
    command += ["--select", "E902", "--target-version", NEWEST_PYTHON, "-"]
    done = subprocess.run(command, input=code, capture_output=True)
    return done.returncode == 0 or not done.stdout  # if Ruff itself failed, a person should look
