"""Starting a child: inside bubblewrap, under WebAssembly, as another user, or bare."""

import functools
import importlib.util
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from rlcourse.classroom import CourseError
from rlcourse.grading import limits
from rlcourse.grading.running.process import CannotStart, Child, Command

PACKAGE = Path(__file__).resolve().parents[2]
BUBBLEWRAP, WASM, OTHER_USER, NONE = "bubblewrap", "wasm", "other user", "none"
ENVIRONMENT = {
    "MALLOC_ARENA_MAX": "1",  # or each thread would take 64 MB of the memory limit
    "MPLBACKEND": "agg",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PIP_NO_INDEX": "1",  # a cell's `!pip install` ends at once
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "RLCOURSE_GRADING": "1",  # and so does its `!rlcourse check`
}
# Imports are most of a submission's cost, and make no garbage. Each `main` enables `gc` again.
CHILD = "import gc; gc.disable(); from rlcourse.grading.running import child; child.main()"
GUEST = "import gc; gc.disable(); from rlcourse.grading.running.wasm import guest; guest.main()"
HOST = ["-P", "-m", "rlcourse.site.wasm.host"]
IMAGES = "RLCOURSE_IMAGES"  # the variable through which nbval's kernel learns where they are


def choose(wanted: str | None, memory_mb: int, private: list[Path]) -> str:
    """The sandbox to use: the wanted one, or else the best that works. It must hide `private`."""
    if wanted == NONE:
        print("Running without a sandbox: submissions can do whatever you can.", file=sys.stderr)
        return NONE
    chosen = wanted or BUBBLEWRAP
    if chosen == BUBBLEWRAP and (refusal := _why_no_bubblewrap()):
        if wanted:
            raise CourseError(f"Bubblewrap does not work here: {refusal}\nTry --sandbox wasm.")
        print("Bubblewrap does not work here, so WebAssembly is the sandbox.", file=sys.stderr)
        chosen = WASM
    for folder in [PACKAGE, *visible()] if chosen == BUBBLEWRAP else [PACKAGE]:
        for path in private:
            if path.is_relative_to(folder.resolve()):
                raise CourseError(f"Submissions can read {folder}, so move {path} out of it.")
    return chosen


def _why_no_bubblewrap() -> str:
    try:
        start(BUBBLEWRAP, limits.MEMORY_MB).close()
    except CannotStart as error:
        return str(error)
    return ""


def prepare(sandbox: str) -> dict[str, str]:
    """Fetch what the sandbox needs. Returns variables for the processes that will `start` it."""
    if sandbox != WASM:
        return {}
    from rlcourse.site.wasm import image

    return {IMAGES: json.dumps(image.prepare())}


def start(sandbox: str, memory_mb: int) -> Child:
    commands = {BUBBLEWRAP: in_bubblewrap, WASM: in_wasm, OTHER_USER: as_other_user, NONE: bare}
    parent = "/tmp" if sandbox == OTHER_USER else None  # our own is closed to that user
    in_all = memory_mb + limits.V8_MB if sandbox == WASM else memory_mb
    return Child(functools.partial(commands[sandbox], memory_mb), in_all, parent)


def in_wasm(memory_mb: int, scratch: Path) -> Command:
    """A child in Pyodide, which sees only copies of Python, some libraries and this package."""
    images = json.loads(os.environ.get(IMAGES) or prepare(WASM)[IMAGES])
    return [sys.executable, *HOST, *images, str(memory_mb), GUEST], os.environ | ENVIRONMENT


def bare(memory_mb: int, scratch: Path) -> Command:
    """A child with all the user's rights."""
    own = {"IPYTHONDIR": str(scratch / "ipython")}
    return [sys.executable, "-Pc", CHILD, str(memory_mb), "bare"], os.environ | ENVIRONMENT | own


def as_other_user(memory_mb: int, scratch: Path) -> Command:
    """A child that only files' permissions hold back, for a container that allows no namespaces."""
    if sys.platform != "linux" or os.getuid() != 0:
        raise PermissionError("only root can run a submission as another user")
    scratch.chmod(0o777)
    return [sys.executable, "-Pc", CHILD, str(memory_mb), "isolated"], _environment(scratch)


def in_bubblewrap(memory_mb: int, scratch: Path) -> Command:
    """A child that sees only the system's programs, Python and this package."""
    bwrap = shutil.which("bwrap") if sys.platform == "linux" else None
    if bwrap is None:
        raise FileNotFoundError("bubblewrap (bwrap) is not installed")
    command = [bwrap, "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    command += [f"--unshare-{kind}" for kind in ("pid", "net", "ipc", "uts", "cgroup-try")]
    if os.getuid() == 0:  # the child spends these two on becoming an unprivileged user
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        command += ["--unshare-user", "--disable-userns"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/dev/shm"):  # process pools keep their locks in the second
        command += ["--perms", "1777", "--size", str(limits.SCRATCH_BYTES), "--tmpfs", folder]
    for source, target in [*((p, p) for p in visible()), (PACKAGE, Path("/course/rlcourse"))]:
        # Left to itself, bubblewrap makes parent folders that only their owner can enter.
        command += ["--dir", str(target.parent), "--ro-bind", str(source), str(target)]
    command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--"]
    # -S: an editable install's .pth file names the checkout, which is not there.
    command += [str(_interpreter()), "-S", "-Pc", CHILD, str(memory_mb), "isolated"]
    path = os.pathsep.join(["/course", *map(str, _site_packages())])
    own = {"PYTHONPATH": path, "LD_LIBRARY_PATH": str(Path(sys.base_prefix).resolve() / "lib")}
    return command, _environment(Path("/tmp")) | own


def _environment(home: Path) -> dict[str, str]:
    """Nothing of the instructor's."""
    return ENVIRONMENT | {"HOME": str(home), "USER": "student", "PATH": "/usr/bin:/bin"}


@functools.cache
def visible() -> list[Path]:
    """What is mounted besides the package. Never a whole prefix such as /usr or a virtual
    environment, because a checkout with its solutions may lie there."""
    base = Path(sys.base_prefix).resolve()
    system = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/etc/alternatives"]
    system += ["/bin", "/usr/bin"]  # for a cell such as `!ls`
    python = [_interpreter(), base / "lib", Path(sysconfig.get_path("stdlib")).resolve()]
    chosen: list[Path] = []
    for path in [*map(Path, system), *python, *_site_packages()]:
        if path.exists() and not any(path.is_relative_to(other) for other in chosen):
            chosen.append(path)
    return chosen


def _interpreter() -> Path:
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


@functools.cache
def _site_packages() -> list[Path]:
    folders = [
        Path(p).resolve() for p in sys.path if p.endswith(("site-packages", "dist-packages"))
    ]
    if (numpy := importlib.util.find_spec("numpy")) and numpy.origin:
        folders.append(Path(numpy.origin).resolve().parents[1])
    return list(dict.fromkeys(folders))
