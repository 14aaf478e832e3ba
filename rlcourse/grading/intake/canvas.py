"""Canvas: `NAME_[LATE_]USERID_FILEID_original.ipynb`, all in one folder.

A group has the group's name and one member's user id. While grading is anonymous, the name and the
user id are replaced by `anon_XXXXX`. A student's own file name can look just like these, so
the numbers are looked at too.
"""

import re
from collections import Counter
from collections.abc import Mapping

from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, by_label
from rlcourse.notebook.stamps import OLD_COPY

_FILE = r"_(?:(?P<serial>[1-9]\d\d+)_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
_USER = rf"_(?P<late>LATE_|late_)?(?P<id>[1-9]\d+){_FILE}"
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[0-9A-Za-z]{{5}}){_FILE}")
NAMED = re.compile(rf"(?P<name>.*?){_USER}")  # empty if it has no letter that Canvas keeps
NUMBERED = re.compile(rf"(?P<name>.*?_(?P<number>\d+)){_USER}")  # a group such as team_12
YEAR = re.compile(r"20\d\d")


def squashed(name: str) -> str:
    """A name as Canvas writes it in a download."""
    return re.sub(r"\W", "", name.lower())


def is_own_name(written: str, name: str) -> bool:
    """Is this the student's own name, with the family name first or last, and not a group's?"""
    own = squashed(name)
    return any(squashed(written) == own[cut:] + own[:cut] for cut in range(len(own)))


def labels(part: str, names: Mapping[str, str]) -> list[Label]:
    """`names` are those on the roster, by user id."""

    def fit(match: re.Match) -> tuple[bool, bool]:
        known = match["id"] in names
        return known, known and is_own_name(match["name"], names[match["id"]])

    if not (match := ANONYMOUS.fullmatch(part) or NAMED.fullmatch(part)):
        return []
    other = NUMBERED.fullmatch(part)
    if other and other.start("number") == match.start("id"):  # as in team_12_101_9001_hw.ipynb
        match = max([other, match] if len(match["id"]) < 3 else [match, other], key=fit)
    sender = Sender("canvas", match["name"] or match["id"], match["id"])
    name = match["file"] or match["entry"]
    late = match["late"] or ""  # an attempt is late as a whole, so this tells two apart
    return [Label(sender, name, bool(late), int(match["serial"] or 0), attempt=late)]


def sort(download: Download, names: Mapping[str, str]) -> Sorting:
    skip = 1 + len(download.wrappers)
    sorting = by_label("canvas", download, lambda part: labels(part, names), skip)
    sorting.doubtful = _may_hide_students(sorting, names)
    return sorting


def _may_hide_students(sorting: Sorting, names: Mapping[str, str]) -> bool:
    """Could one "user id" stand for several students, as in hw1_2024_12345_a.ipynb?

    Not if the roster has it, or Canvas wrote LATE or anon. Otherwise, an id should have one name,
    and few notebooks: only one if it could be a year, or if the whole class has the same name.
    """
    users = [sender for sender in sorting.sent if sender.platform]
    ids, is_one_name = Counter(user.id for user in users), len({user.name for user in users}) == 1
    for user in users:
        files = {(label.serial, f.parts[0]) for label, f in sorting.sent[user] if not label.late}
        own = (name for _, name in files if not re.search(OLD_COPY, name))
        kinds = Counter(name.rpartition(".")[2].lower() for name in own)
        most = 1 if is_one_name or YEAR.fullmatch(user.id) else max(3, len(users))
        is_many = ids[user.id] > 1 or (kinds["ipynb"] + kinds["zip"] or kinds["py"]) > most
        if is_many and user.id not in names and user.name != "anon":
            return True
    return False
