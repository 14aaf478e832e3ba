"""Blackboard: `TITLE_USERNAME_attempt_DATE_original.ipynb`, and a receipt for each attempt.

The word "attempt" may be translated. Both the title and the user name may hold "_", so only a
receipt says where the title ends. With none, it is taken to be as short as it can be, which never
makes two users one.
"""

import contextlib
import re

from rlcourse.grading.intake.download import Download, File, Unreadable, printable
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, by_label

NAME = re.compile(r"(?P<prefix>.+?_.+?)_[^\d_]+_(?P<date>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
RECEIPT = re.compile(r"[^:\n]{1,20}: (?P<name>.+) \((?P<user>[^()\s]+)\)")  # "Name: A B (ab1)"


def sort(download: Download) -> Sorting:
    senders, titles = {}, set()
    for file in download.files:
        match = NAME.fullmatch(file.parts[-1])
        if match and not match["file"] and (sender := _named_in(file, match["prefix"])):
            senders[match["prefix"]] = sender
            titles.add(re.escape(match["prefix"].removesuffix(sender.id)))
    title = re.compile("|".join([*sorted(titles), r".[^_]*_(\d+_)*"]))

    def labels(part: str) -> list[Label]:
        if not (match := NAME.fullmatch(part)):
            return []
        user = title.sub("", match["prefix"], count=1)
        sender = senders.get(match["prefix"], Sender("blackboard", user, user))
        serial = int(match["date"].replace("-", ""))
        place = match["prefix"].removesuffix(f"_{sender.id}")
        name = match["file"] or ""
        return [Label(sender, name, serial=serial, attempt=match["date"], place=place)]

    return by_label("blackboard", download, labels, skip=1)


def _named_in(receipt: File, prefix: str) -> Sender | None:
    with contextlib.suppress(Unreadable):
        text = receipt.read()[:500].decode("utf-8-sig", "replace") if receipt.open else ""
        if (match := RECEIPT.match(text)) and prefix.endswith(f"_{match['user']}"):
            return Sender("blackboard", printable(match["name"]), match["user"])
    return None
