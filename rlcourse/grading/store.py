"""Adding a download to a results folder, unless it seems to be another assignment's."""

import argparse
import dataclasses

from rlcourse.classroom import CourseError
from rlcourse.grading import migrate
from rlcourse.grading.assignment import Assignment, Course, read_assignment
from rlcourse.grading.gradebook import counting
from rlcourse.grading.gradebook.students import Students
from rlcourse.grading.intake import folders, layout, submissions
from rlcourse.grading.intake.download import Download, open_download
from rlcourse.grading.intake.roster import Roster
from rlcourse.grading.intake.sorting import Sorting, stem
from rlcourse.grading.intake.submissions import Submission
from rlcourse.grading.records import Records, read, write
from rlcourse.notebook import stored

ONE_FOLDER_EACH = (
    "Nothing was stored. Each assignment needs its own results folder: give a new --out. To "
    "correct this folder instead, grade one of its earlier downloads again, with --assignment."
)
RESUBMISSIONS = (
    "Nothing was stored. If it is another assignment, give a new --out. If they handed in this "
    "one again, add --resubmissions."
)


def store(
    args: argparse.Namespace,
    records: Records,
    course: Course,
    roster: Roster | None,
    earlier: Roster | None,
) -> None:
    """Store the download, the assignment and the roster. A refusal stores nothing."""
    recorded = course.recorded(read(records.assignment))
    course.assignment = read_assignment(args.assignment, course) if args.assignment else recorded
    is_other_column = bool(roster and earlier and not roster.is_same_assignment(earlier))
    downloads = migrate.by_download(records)
    old = [submission for found in downloads.values() for submission in found]
    ours = [path.resolve() for path in (records.out, args.assignment, args.roster) if path]
    with (
        open_download(args.path, [*ours, *course.settings.folders]) as download,
        records.new_works_removed_if_refused(),
    ):
        listing = sorted((file.parts, file.size, file.modified) for file in download.files)
        path = records.downloads / f"{stored.digest([download.name, download.saved, listing])}.json"
        before = downloads.get(path, [])
        if args.owner:
            sorting = _given(download, args.owner, Students(migrate.load_all(records), roster))
        else:
            people = roster.people if roster and roster.platform == "canvas" else []
            names, senders = {p.id: p.name for p in people}, {each.sender for each in before}
            sorting = layout.sort(download, course.chapters, names, args.layout, senders)
        print(f"Layout: {sorting.layout}, {layout.describe(sorting)}.")
        new = submissions.read_all(sorting, records, course, chosen=bool(args.owner))
        course.assignment = assignment = course.assignment or _evident(old + new, course)
        if recorded and assignment and (assignment.name != recorded.name or is_other_column):
            if not (args.assignment and _is_correction(recorded, old, new)):
                other = "the roster's column is another one's" if is_other_column else "this is not"
                raise CourseError(
                    f"{args.out} is for {recorded.name}, but {other}. {ONE_FOLDER_EACH}"
                )
        elif assignment and not (before or args.resubmissions):
            _require_same_assignment(old, new, assignment)
    if is_other_column:  # the uploaded totals are in the old one
        records.uploaded.unlink(missing_ok=True)
    if assignment:
        write(records.assignment, course.record(assignment))
        if not assignment.is_named:
            print(f"Assignment: {assignment.name}, as handed in. Only --assignment changes it.")
    if roster:
        write(records.roster, dataclasses.asdict(roster))
    # The same download has the same record, so a corrected layout or --for replaces it.
    _put_in_order(new, before, old)
    owners = {each.sender for each in before if each.chosen}
    if owners and not args.layout and not any(each.chosen for each in new):
        print("It keeps the owner that it was given. To change that, add --for or --layout.")
        return
    submissions.save(path, new)
    for owner in sorted(owners - {each.sender for each in new}):
        print(f"It no longer counts for {owner.name} {owner.id}. For partners, repeat --for.")


def _given(download: Download, names: list[str], students: Students) -> Sorting:
    """The download as --for gives it. A group stays a group, as its members may be corrected."""
    named = students.named("--for", names)
    parts = {stem(part) for file in download.files for part in file.parts[len(download.wrappers) :]}
    others = {s for part in parts for s in students.called(part) if len(download.files) > 1}
    if layout.is_whole_class(download) or others.difference(*(each.rows() for each in named)):
        raise CourseError("--for gives away all of a download, and this one has several students.")
    owners = (row for each in named for row in ([each] if each.is_group else each.rows()))
    return folders.one(download, (), *(owner.sender for owner in owners))


def _put_in_order(new: list[Submission], before: list[Submission], old: list[Submission]) -> None:
    """New submissions come after the `old` ones. Those that were read `before` keep their place."""
    arrived = max([0, *(submission.arrived for submission in old)]) + 1
    if any(each.chosen for each in new):  # a corrected --for does not make the file newer
        arrived = min([arrived, *(each.arrived for each in before if each.chosen)])
    same = {(each.code, each.sender.key): each for each in before}
    on_canvas = {
        d.code: s.serial for s in old if s.sender.platform == "canvas" for d in s.documents
    }
    for each in new:
        # Canvas gives only the last attempt, but a download may be unpacked over an earlier one.
        own = [d for d in each.documents if on_canvas.get(d.code, each.serial) >= each.serial]
        each.documents, each.arrived = own or each.documents, arrived
        if kept := same.get((each.code, each.sender.key)):
            each.arrived, each.chosen, each.serial = kept.arrived, kept.chosen, kept.serial


def _evident(found: list[Submission], course: Course) -> Assignment | None:
    """The first run's assignment, if the download leaves no doubt."""
    counts = counting.chapters(found)
    if chapter := counting.evident(counts):
        return course.of_chapter(chapter, is_named=False)
    if choices := [f"\n  --assignment {c}: {n} handed it in" for c, n in counts.most_common()]:
        raise CourseError(f"Which assignment is this? Choose one:{''.join(choices)}")
    return None


def _is_correction(recorded: Assignment, old: list[Submission], new: list[Submission]) -> bool:
    """Another assignment or column that comes along with new work is the next homework."""
    known = {document.content for submission in old for document in submission.documents}
    is_known = all(d.content in known for submission in new for d in submission.documents if d.work)
    is_outnumbered = counting.evident(counting.chapters(old + new)) not in (None, recorded.name)
    return is_known or (is_outnumbered and not recorded.is_named)


def _require_same_assignment(
    old: list[Submission], new: list[Submission], assignment: Assignment
) -> None:
    """A platform's next download repeats most of the last. Another assignment's repeats nothing."""

    def from_platform(found: list[Submission]) -> list[Submission]:
        found = [s for s in found if s.sender.platform and not s.chosen]
        return [s for s in found if counting.notebooks_in(s.documents, assignment)]

    old, new = from_platform([s for s in old if s.arrived]), from_platform(new)  # 0 in format 1
    places = {s.place for s in old} - {""}
    if places and (others := {s.place for s in new} - places - {""}):
        raise CourseError(f"This is from {min(others)}, and not {min(places)}. {RESUBMISSIONS}")
    names = {submission.sender.name for submission in old}  # Moodle's ids differ by assignment
    again = len({submission.sender for submission in new if submission.sender.name in names})
    is_most = again > max(1, len({submission.sender for submission in old}) / 2)
    if is_most and {s.code for s in old}.isdisjoint(s.code for s in new):
        raise CourseError(
            f"{again} students have new work, and nobody has the same. {RESUBMISSIONS}"
        )
