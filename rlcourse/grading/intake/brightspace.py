"""Brightspace: `USERID-FOLDERID - Name - Jan 1, 2027 1000 AM`, as a folder or in front of a name.

Each submission has its own label, so a student can have several.
"""

import dataclasses
import re

from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, by_label

NAME = re.compile(
    r"(?P<id>\d+)-(?P<folder>\d+) - (?P<name>.+?) ?- (?P<date>(?:(?! - ).)*\d{4}.*?)"
    r"(?: - (?P<file>.+))?"
)
CLOCK = re.compile(r"(?P<day>.+) (?P<hour>\d\d?)[:_.]?(?P<minute>\d\d) ?(?P<half>[ap]m)?")
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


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
    if not (clock := CLOCK.fullmatch(" ".join(date.lower().split()))):
        return 0
    numbers = re.findall(r"\d+", clock["day"])
    months = [number for number, name in enumerate(MONTHS, 1) if name in clock["day"]]
    if months and len(numbers) == 2:
        day, year = sorted(map(int, numbers))
        month = months[0]
    elif len(numbers) == 3 and len(numbers[0]) == 4:
        year, month, day = map(int, numbers)
    else:
        return 0
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    return int(f"{year}{month:02}{day:02}{hour:02}{clock['minute']}")
