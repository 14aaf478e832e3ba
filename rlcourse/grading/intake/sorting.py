"""What all platforms share: the names in a download say who sent each file, and when."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from rlcourse.grading.intake.download import Download, File
from rlcourse.notebook import stored
from rlcourse.notebook.stamps import OLD_COPY


class Sender(NamedTuple):
    """A student or a group, as a download names them."""

    platform: str  # "" if there is only the name of a file or a folder
    name: str
    id: str = ""
    section: str = ""
    login: str = ""  # a second id, such as the university's number

    @property
    def key(self) -> str:
        """What tells one sender from another. It can be typed in marks.csv."""
        place = f"{self.section}/" if self.section else ""
        return f"{self.platform or 'file'}:{self.id or place + self.name}"

    @property
    def words(self) -> str:
        return re.sub(r"\W+", "_", f"{self.name[:40]} {self.id[:20]}").strip("_") or "student"

    @property
    def filename(self) -> str:
        """A name that is safe and distinct on every file system."""
        distinct = [self.name, self.id, *filter(None, [self.section])]
        return f"{self.words}-{stored.digest(distinct)[:8]}"


class Label(NamedTuple):
    """What a platform says in the name of a file or a folder."""

    sender: Sender
    name: str = ""  # the name that the student gave the file
    late: bool = False
    serial: int = 0  # the platform's number or date, which grows with time; 0 if it gives none
    attempt: str = ""  # where one download holds several submissions of a student
    place: str = ""  # the platform's name for the assignment


@dataclasses.dataclass
class Sorting:
    """One way to read a download. Each label comes with its file, under the student's own path."""

    layout: str
    sent: dict[Sender, list[tuple[Label, File]]] = dataclasses.field(default_factory=dict)
    doubtful: bool = False  # the names may only look like this layout's

    def add(self, file: File, label: Label, path: tuple[str, ...]) -> None:
        files = self.sent.setdefault(label.sender, [])
        if file.open and path:
            files.append((label, dataclasses.replace(file, parts=path, origin=file.parts)))

    def add_by_name(self, file: File, depth: int, section: str = "") -> None:
        """Give the file to the student whom the part of its path at `depth` names."""
        name, inside = file.parts[depth], file.parts[depth + 1 :]
        sender = Sender("", name if inside or not file.open else stem(name), section=section)
        self.add(file, Label(sender), inside or (name,))

    @property
    def labelled(self) -> int:
        """How many senders the platform names."""
        return len({sender.key for sender in self.sent if sender.platform})

    @property
    def fits(self) -> bool:
        """Does the platform name most senders? Half will do, unless they can be so by chance."""
        others = len(self.sent) - self.labelled
        return self.labelled > others or self.labelled == others and self.layout != "canvas"

    def grouping(self) -> frozenset[frozenset[tuple[str, ...]]]:
        """Which files belong together, whatever their senders are called."""
        together: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for sender, files in self.sent.items():
            together[sender.key].update(file.origin for _, file in files)
        return frozenset(map(frozenset, together.values()))


def stem(name: str) -> str:
    """A file's name without its ending, and without the mark of a corrected notebook."""
    return re.sub(rf"(?<=.)({OLD_COPY})?(\.ipynb)?\.[^.]*$", "", name, flags=re.IGNORECASE)


def by_label(
    layout: str, download: Download, labels: Callable[[str], list[Label]], skip: int = 0
) -> Sorting:
    """Give each file to the senders named by the outermost label on its path.

    The path starts with the download's own name, and its first `skip` parts are not looked at.
    A file with no label, such as an emailed one put among the others, is sorted by its name.
    """
    sorting, strays = Sorting(layout), []
    homes: set[tuple[str, ...]] = {()}  # the folders that hold labelled files
    for file in download.files:
        path = (download.name, *file.parts)
        for index in range(skip, len(path)):
            if found := labels(path[index]):
                for label in found:
                    sorting.add(file, label, tuple(filter(None, [label.name, *path[index + 1 :]])))
                homes.update(file.parts[:end] for end in range(index))
                break
        else:
            strays.append(file)
    for file in strays:
        sorting.add_by_name(file, max(d for d in range(len(file.parts)) if file.parts[:d] in homes))
    return sorting
