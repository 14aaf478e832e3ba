"""No platform: a file or a folder for each student, perhaps inside a folder for each section.

Only a person can tell sec1/a.ipynb and sec1/b.ipynb (two students) from a/old.ipynb and
a/new.ipynb (one). So `candidates` returns both ways to read such a download.
"""

import re
from collections.abc import Collection

from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.reading import NOTEBOOK
from rlcourse.grading.intake.sorting import Label, Sender, Sorting, stem
from rlcourse.notebook import stored

NOBODY = re.compile(  # words that name a piece of work, a version or a place, and not a person
    r"hw|homework|assignment|sheet|exercises?|ex|chapter|ch|notebooks?|solutions?|answers?|work"
    r"|rlcourse|main|untitled|scratch|old|new|final|latest|draft|backup|copy|of|updated|version|v"
    r"|submissions?|late|class|downloads?|desktop|documents|e?mail|inbox|tmp"
)


def sort(download: Download, layout: str) -> Sorting:
    """The layouts differ in which part of a path is the student. Above it is the section."""
    sorting, top = Sorting(layout), len(download.wrappers)
    if layout == "folders" and not _folders(download):
        top = max(0, top - 1)
    for file in download.files:
        last = len(file.parts) - 1
        depth = {"files": last, "folders": top, "sections": min(top + 1, last)}[layout]
        if file.open or layout != "sections" or depth > top:  # an empty section is nobody
            sorting.add_by_name(file, depth, section="/".join(file.parts[top:depth]))
    return sorting


def one(download: Download, chapters: Collection[str], *senders: Sender) -> Sorting:
    """All of it is one submission: of these senders, or else of whoever its name says."""
    sorting = Sorting("one")
    for sender in senders or [_only_sender(download, chapters)]:
        for file in download.files:
            sorting.add(file, Label(sender), file.parts)
    return sorting


def candidates(download: Download, chapters: Collection[str]) -> list[Sorting]:
    """The ways to read the download that its shape allows."""
    inside = _folders(download)
    if len(download.files) == 1 and not inside:
        return [one(download, chapters)]
    paths = [file.parts[len(download.wrappers) :] for file in download.files if file.open]
    works = [p for p in paths if NOTEBOOK.search(p[-1]) or p[-1].lower().endswith(".zip")]
    works = works or [path for path in paths if path[-1].endswith(".py")]
    entries = {(*path[:-1], stem(path[-1]))[:2] for path in works}
    loose = [entry[0] for entry in entries if len(entry) == 1]
    ways = [sort(download, "folders" if inside else "files")]
    if len({entry[0] for entry in entries}) < len(entries):  # a folder has several
        ways.append(sort(download, "sections"))
    is_named = len(entries) > 1 and any(_may_be_person(name, chapters) for name in loose)
    if (loose and not is_named) or "exercises" in inside:  # the second is a working copy
        ways.insert(0, one(download, chapters))
    return ways


def _folders(download: Download) -> set[str]:
    """The outermost folders that are no wrappers."""
    depth = len(download.wrappers)
    return {f.parts[depth] for f in download.files if len(f.parts) > depth + 1 or not f.open}


def _may_be_person(name: str, chapters: Collection[str]) -> bool:
    """Has the name any word or long number that could tell one student from another?"""
    words = set(re.findall(r"[^\W\d_]+|\d{3,}|^\d+$", name.casefold()))
    ours = re.findall(r"[^\W\d_]+", " ".join(chapters).casefold())
    return not all(map(NOBODY.fullmatch, words.difference(ours)))


def _only_sender(download: Download, chapters: Collection[str]) -> Sender:
    """The first name that could be a person's: a folder's, a lone file's, or the download's."""
    lone = [stem(download.files[0].parts[-1])] if len(download.files) == 1 else []
    for name in [*reversed(download.wrappers), *lone, download.name]:
        if _may_be_person(name, chapters):
            return Sender("", name)
    # Two nameless submissions need not be one student's, so each gets a row of its own.
    mark = stored.digest(sorted(file.hash() for file in download.files))
    return Sender("", [*lone, download.name][0], section=mark[:6])
