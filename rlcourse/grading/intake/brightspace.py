"""Brightspace: `USERID-FOLDERID - Name - Jan 1, 2027 1000 AM`, as a folder or in front of a name.

Each submission has its own label, so a student can have several.
"""

import contextlib
import dataclasses
import itertools
import re
from datetime import datetime

from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, by_label

NAME = re.compile(
    r"(?P<id>\d+)-(?P<folder>\d+) - (?P<name>.+?) ?- (?P<date>(?:(?! - ).)*\d{4}.*?)"
    r"(?: - (?P<file>.+))?"
)
DAYS = ["%b %d %Y", "%d %b %Y", "%Y %m %d"]  # none of them can be misread as another
CLOCKS = ["%I %M %p", "%H %M"]


def labels(part: str) -> list[Label]:
    if not (match := NAME.fullmatch(part)):
        return []
    sender = Sender("brightspace", match["name"], match["id"])
    date, place = match["date"], f"folder {match['folder']}"
    return [Label(sender, match["file"] or "", serial=_serial(date), attempt=date, place=place)]


def sort(download: Download) -> Sorting:
    index = (*download.wrappers, "index.html")  # Brightspace's own list of the files
    files = [file for file in download.files if file.parts != index]
    return by_label("brightspace", dataclasses.replace(download, files=files), labels)


def _serial(date: str) -> int:
    """The date as the number YYYYMMDDHHMM. Its form varies by site; an unknown one gives 0."""
    date = re.sub(r"(\d\d?)[:_.]?(\d\d)\s*([ap]m)?\s*$", r"\1 \2 \3", date.lower())
    parts = " ".join(re.findall(r"\d+|\b[^\W\d]{2,3}", date))  # three letters of a month
    for form in itertools.product(DAYS, CLOCKS):
        with contextlib.suppress(ValueError):
            return int(f"{datetime.strptime(parts, ' '.join(form)):%Y%m%d%H%M}")
    return 0
