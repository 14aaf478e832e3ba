"""The files in a download, which is a zip, a folder or one file.

Nothing is unpacked to disk, so no name in a zip can choose where anything is written.
"""

import contextlib
import dataclasses
import functools
import os
import re
import time
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from rlcourse.classroom import CourseError
from rlcourse.grading import limits
from rlcourse.notebook import stored

LITTER = re.compile(
    r"\._.*|\.ipynb_checkpoints|__MACOSX|\.DS_Store|Icon\r|Thumbs\.db|desktop\.ini|__pycache__"
    r"|\.git|\.?venv|\.virtual_documents|\.Trashes|\.fseventsd|\.Spotlight-V100"
)


class Unreadable(Exception):
    """Why a file cannot be graded, for its row in the gradebook."""


class NotHomework(Unreadable):
    """The file can be read, and holds no answers that could count."""


@dataclasses.dataclass(slots=True)
class File:
    parts: tuple[str, ...]
    size: int = 0
    modified: float = 0.0  # in seconds since 1970
    open: Callable[[], IO[bytes]] | None = None  # None for a folder
    inode: str = ""  # what a renaming leaves as it is, and a copy does not
    origin: tuple[str, ...] = ()  # its path in the download, once `parts` is the student's own

    def read(self) -> bytes:
        assert self.open
        try:
            with self.open() as stream:
                data = stream.read(min(self.size, limits.FILE_BYTES) + 1)
        except Exception as error:  # zipfile has a different exception for each kind of damage
            raise Unreadable(f"it cannot be opened ({error})") from None
        if len(data) > limits.FILE_BYTES:
            raise Unreadable(f"it is larger than {limits.FILE_BYTES // limits.MB} MB")
        return data

    def hash(self) -> str:
        """A hash of the content or, if that cannot be read, of the size."""
        with contextlib.suppress(Unreadable):
            if self.open:
                return stored.short_hash(self.read())
        return stored.digest(self.size)


@dataclasses.dataclass
class Download:
    name: str  # of the zip, or of the folder that holds the files
    files: list[File]  # in the zip's order; of the folders, only the empty ones
    saved: float = 0.0  # the date of the zip itself, or 0 for files on disk

    def __post_init__(self) -> None:
        parents = {file.parts[:end] for file in self.files for end in range(len(file.parts))}
        self.files = [file for file in self.files if file.open or file.parts not in parents]

    @functools.cached_property
    def wrappers(self) -> tuple[str, ...]:
        """The folders that hold everything."""
        paths = [file.parts[:-1] for file in self.files]
        return tuple(os.path.commonprefix(paths))


@contextlib.contextmanager
def open_download(path: Path, ours: list[Path]) -> Iterator[Download]:
    """`ours` are the grader's own files, which may lie inside the download."""
    path, saved = path.resolve(), 0.0
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            files, name = _walk(path, ours), path.name
        elif path.suffix.lower() == ".zip":
            try:
                files, name = members(stack.enter_context(open_zip(path))), path.stem
            except Unreadable as error:
                raise CourseError(f"{path}: {error}. Download it again.") from None
            except OSError as error:
                raise CourseError(f"cannot read {path}: {error.strerror}.") from None
            saved = path.stat().st_mtime
        else:
            files, name = iter([on_disk(path, (path.name,))]), path.parent.name
        try:
            listed = within(files, limits.DOWNLOAD_FILES, limits.DOWNLOAD_BYTES)
        except Unreadable as error:
            raise CourseError(f"{path}: {error}. Grade it in parts, with the same --out.") from None
        if not listed:
            raise CourseError(f"There are no submissions in {path}.")
        yield Download(printable(name), listed, saved)


def open_zip(source: Path | IO[bytes]) -> zipfile.ZipFile:
    try:
        try:  # macOS writes UTF-8 names without saying so
            return zipfile.ZipFile(source, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(source)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Unreadable("it is not a complete zip file") from None


def members(archive: zipfile.ZipFile) -> Iterator[File]:
    """The files in a zip. One that has no date there gets the date 0."""
    for info in archive.infolist():
        parts = [part for part in re.split(r"[/\\]", info.filename) if part not in ("", ".", "..")]
        if parts and not any(map(LITTER.fullmatch, parts)):
            folder = info.filename.endswith(("/", "\\"))
            opener = None if folder else functools.partial(archive.open, info)
            dated = info.date_time[0] > 1980  # the first year that a zip can hold
            modified = time.mktime((*info.date_time, 0, 0, -1)) if dated else 0
            inode = f"{archive.filename} {info.date_time} {info.CRC}"
            yield File(tuple(map(printable, parts)), info.file_size, modified, opener, inode)


def within(files: Iterable[File], most: int, most_bytes: int) -> list[File]:
    listed, size = [], 0
    for file in files:
        listed.append(file)
        size += min(file.size, limits.FILE_BYTES)  # no more than that is ever read of one file
        if len(listed) > most:
            raise Unreadable(f"it holds more than {most:,} files")
        if size > most_bytes:
            raise Unreadable(f"it unpacks to more than {most_bytes // limits.MB:,} MB")
    return listed


def printable(name: str) -> str:
    """A name in one Unicode form, with control characters and undecodable bytes spelt out."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c
        for c in unicodedata.normalize("NFC", name)
    )


def on_disk(path: Path, parts: tuple[str, ...]) -> File:
    def opener() -> IO[bytes]:
        if path.is_symlink() or not path.is_file():  # a link could lead to the solutions
            raise OSError("it is a link, or not an ordinary file")
        return path.open("rb")

    status = path.lstat()
    inode = f"{status.st_ino} {status.st_mtime}"
    return File(tuple(map(printable, parts)), status.st_size, status.st_mtime, opener, inode)


def _walk(root: Path, ours: list[Path]) -> Iterator[File]:
    for folder, folders, names in os.walk(root):
        folders[:] = [f for f in folders if not LITTER.fullmatch(f) and Path(folder, f) not in ours]
        folders.sort()
        for name in [*folders, *sorted(names)]:
            path = Path(folder, name)
            if not LITTER.fullmatch(name) and path not in ours:
                file = on_disk(path, path.relative_to(root).parts)
                yield dataclasses.replace(file, open=None) if name in folders else file
