"""Deciding, once for a whole download, how it is laid out."""

from collections.abc import Collection, Mapping, Set

from rlcourse.classroom import CourseError
from rlcourse.grading.intake import blackboard, brightspace, canvas, folders, gradescope, moodle
from rlcourse.grading.intake.download import Download
from rlcourse.grading.intake.sorting import Sender, Sorting


def sort(
    download: Download,
    chapters: Collection[str],
    names: Mapping[str, str],
    layout: str | None,
    before: Set[Sender] = frozenset(),
) -> Sorting:
    """Sort the files by sender. Refuses if two layouts fit, and give different senders.

    `names` are those on a Canvas roster, by user id. `before` are the senders that this download
    had when it was last graded, so the layout is asked for only once.
    """
    if layout == "one":
        return folders.one(download, chapters)
    if layout in ("files", "folders", "sections"):
        return folders.sort(download, layout)
    found = platforms(download, names)
    fitting = [s for s in found if (s.layout == layout if layout else s.fits)][:1]
    if layout and not fitting:
        raise CourseError(f"--layout {layout}: no file is named as that platform names them.")
    if not layout and all(sorting.doubtful for sorting in fitting):
        fitting += folders.candidates(download, chapters)
    fitting = [sorting for sorting in fitting if sorting.sent.keys() == before] or fitting
    if len({sorting.grouping() for sorting in fitting}) > 1:
        ways = "".join(f"\n  --layout {s.layout}: {describe(s)}" for s in fitting)
        raise CourseError(f"The students can be told apart in several ways. Choose one:{ways}")
    return fitting[0]


def platforms(download: Download, names: Mapping[str, str]) -> list[Sorting]:
    """As each platform would mean its names. Canvas is last: a name can be like its by chance."""
    found = [platform.sort(download) for platform in (moodle, blackboard, brightspace, gradescope)]
    return [sorting for sorting in [*found, canvas.sort(download, names)] if sorting.labelled]


def is_whole_class(download: Download) -> bool:
    return any(s.fits and s.labelled > 1 and not s.doubtful for s in platforms(download, {}))


def describe(sorting: Sorting) -> str:
    """The number of students, and the first few."""
    names = sorted(f"{sender.name} {sender.id}".strip() for sender in sorting.sent)
    first = ", ".join(names if len(names) <= 3 else [*names[:3], "…"])
    return f"{len(names)} {'student' if len(names) == 1 else 'students'} ({first})"
