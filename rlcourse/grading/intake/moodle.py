"""Moodle: `Full Name_N_assignsubmission_file`, as a folder or in front of each file's name.

N is the student's number in this assignment. From Moodle 4.1 a group has its own name and number,
and the default group has no number.
"""

import re

from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, by_label

NAME = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")


def sort(download: Download) -> Sorting:
    # Moodle's zip has its own date or its files'. Unpacked files may have any date.
    made = int(max(file.modified for file in download.files)) if download.saved else 0

    def labels(part: str) -> list[Label]:
        if not (match := NAME.fullmatch(part)):
            return []
        sender = Sender("moodle", match["name"], match["id"] or "")
        return [Label(sender, match["file"] or "", serial=made)]

    return by_label("moodle", download, labels)


def cleaned(name: str) -> str:
    """A name without the characters that Moodle leaves out of a file's name."""
    return " ".join(re.sub(r"""[&<>"`|':\\/*?]""", "", name).replace("_", " ").split())


def is_own_name(written: str, name: str) -> bool:
    """Is this how a download writes the name? Before 4.1, the group and a "-" stood in front."""
    return f"-{cleaned(written)}".casefold().endswith(f"-{cleaned(name)}".casefold())
