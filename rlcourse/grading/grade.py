"""`rlcourse grade`: store a download, mark whatever has no result, and report."""

import argparse
import dataclasses
import errno
import secrets
import sys
from pathlib import Path

from tqdm import tqdm

from rlcourse.classroom import CourseError, course_file, writing_to
from rlcourse.classroom.course_file import CourseFile
from rlcourse.grading import migrate
from rlcourse.grading.assignment import Assignment, Course, read_assignment
from rlcourse.grading.gradebook import counting
from rlcourse.grading.gradebook.rows import Gradebook
from rlcourse.grading.gradebook.students import Student, Students
from rlcourse.grading.intake import folders, layout, submissions
from rlcourse.grading.intake.download import open_download
from rlcourse.grading.intake.roster import Roster, find_column, read_roster
from rlcourse.grading.intake.submissions import Submission
from rlcourse.grading.records import Records, Settings, read, write
from rlcourse.grading.reports.report import report
from rlcourse.grading.running import sandbox, workers
from rlcourse.notebook import stored

ONE_FOLDER_EACH = (
    "Nothing was stored. Each assignment needs its own results folder: give a new --out. To "
    "correct this folder instead, grade one of its earlier downloads again, with --assignment."
)


def grade(args: argparse.Namespace) -> int:
    records = Records(args.out)
    if records.out == args.path.resolve() or args.path.resolve().is_relative_to(records.folder):
        raise CourseError("--out must be another folder than the submissions.")
    if records.out.is_file():
        raise CourseError(f"{args.out} is a file. Give --out a folder.")
    if not args.path.exists():
        raise CourseError(f"There is no file or folder {args.path}.")
    own, last = _class(args.path), _settings(args, records)
    private = [args.path.resolve(), records.out, *last.folders, *own.checks]
    private += own.folder.glob("solutions")  # an installed wheel has none
    engine = sandbox.choose(args.sandbox, last.memory_mb, private)
    with writing_to(records.out), records.locked():
        return _grade(args, records, own, engine)


def _grade(args: argparse.Namespace, records: Records, own: CourseFile, engine: str) -> int:
    settings = _settings(args, records)  # again, as another run may have ended meanwhile
    given = settings.checks  # the class's own are found anew in each run, as its folder may move
    settings.checks = list(dict.fromkeys([*given, *map(str, own.checks)]))
    settings.sandbox = engine
    course = Course(settings, own.assignments.values(), own)
    if migrate.migrate(records, course):
        print("The results were made by an earlier version. Everyone is marked again.")
    earlier = Roster(**record) if (record := read(records.roster)) else None
    roster = _roster(args, earlier)
    _take_in(args, records, course, roster, earlier)
    write(records.settings, dataclasses.asdict(settings) | {"checks": given})

    book = Gradebook(migrate.load_all(records), roster, records, course)
    jobs = book.jobs(_named("--student", args.student, book.students))
    try:
        with tqdm(total=len(jobs), desc="Grading", unit=" notebooks", disable=not jobs) as bar:
            trouble = workers.run(jobs, settings, args.jobs or workers.cores(), bar.update)
    except KeyboardInterrupt:
        print("Finished results are saved. The same command goes on from here.", file=sys.stderr)
        raise
    if f"[Errno {errno.ENOSPC}]" in trouble:  # a marking process could not save its result
        raise OSError(errno.ENOSPC, trouble)
    if trouble:
        print(trouble, file=sys.stderr)
    return report(book, len(jobs))


def _class(download: Path) -> CourseFile:
    """The class in whose folder this runs. Its checks are trusted, so no student may supply it."""
    path = course_file.locate()
    if path and path.is_relative_to(download.resolve()):
        raise CourseError(f"{path} is among the submissions. Keep them in a folder of their own.")
    if path:
        print(f"Class: {path}")
    return course_file.find()


def _settings(args: argparse.Namespace, records: Records) -> Settings:
    """Those of the last run into this folder, under the options given now."""
    last = read(records.settings) or {"seed": secrets.randbits(48)}
    options = {"seed": args.seed, "seconds": args.seconds, "memory_mb": args.memory}
    options["checks"] = [str(args.checks.resolve())] if args.checks else None
    given = {name: last[name] for name in options if name in last}
    given |= {name: value for name, value in options.items() if value is not None}
    return Settings(**given)


def _roster(args: argparse.Namespace, earlier: Roster | None) -> Roster | None:
    """The roster given now, or else that of the last run."""
    if args.roster:
        return read_roster(args.roster, args.column, earlier)
    if args.column and not earlier:
        raise CourseError("--column names a column of the roster, so it needs --roster.")
    if args.column and earlier:
        return dataclasses.replace(earlier, column=find_column(earlier, args.column))
    return earlier


def _take_in(
    args: argparse.Namespace,
    records: Records,
    course: Course,
    roster: Roster | None,
    earlier: Roster | None,
) -> None:
    """Store the download, the assignment, the settings and the roster. A refusal stores nothing."""
    recorded = course.recorded(read(records.assignment))
    course.assignment = read_assignment(args.assignment, course) if args.assignment else recorded
    downloads = migrate.by_download(records)
    given = [path.resolve() for path in (args.assignment, args.roster) if path]
    with open_download(args.path, [records.out, *course.settings.folders, *given]) as download:
        listing = sorted((file.parts, file.size, file.modified) for file in download.files)
        path = records.downloads / f"{stored.digest([download.name, download.saved, listing])}.json"
        if args.owner:
            named = _named("--for", args.owner, Students(migrate.load_all(records), roster))
            sorting = folders.one(download, course.chapters, *(each.sender for each in named))
        else:
            people = roster.people if roster and roster.platform == "canvas" else []
            names = {person.id: person.name for person in people}
            senders = {submission.sender for submission in downloads.get(path, [])}
            sorting = layout.sort(download, course.chapters, names, args.layout, senders)
        print(f"Layout: {sorting.layout}, {layout.describe(sorting)}.")
        old = [submission for found in downloads.values() for submission in found]
        with records.new_works_removed_if_refused():
            new = submissions.read_all(sorting, records, course, chosen=bool(args.owner))
            course.assignment = assignment = course.assignment or _evident(old + new, course)
            if recorded and assignment:
                is_other_column = bool(
                    roster and earlier and not roster.is_same_assignment(earlier)
                )
                if assignment.name != recorded.name or is_other_column:
                    _require_correction(args, recorded, is_other_column, old, new)
                    if is_other_column:  # the uploaded totals are in the old one
                        records.uploaded.unlink(missing_ok=True)
                elif path not in downloads and not (args.resubmissions or args.owner):
                    _require_overlap(old, new, assignment)
    if assignment:
        write(records.assignment, course.record(assignment))
        if not assignment.is_named:
            print(f"Assignment: {assignment.name}, as handed in. Only --assignment changes it.")
    if roster:
        write(records.roster, dataclasses.asdict(roster))

    # The same download has the same record, so a corrected layout or --for replaces it.
    before = {submission.code: submission for submission in downloads.get(path, [])}
    arrived = max([0, *(submission.arrived for submission in old)]) + 1
    for each in new:
        each.arrived = arrived
        if (same := before.get(each.code)) and not args.owner:
            each.arrived, each.chosen, each.serial = same.arrived, same.chosen, same.serial
    owners = {s.sender for s in downloads.get(path, []) if s.chosen}
    if args.layout or not owners or any(s.chosen for s in new):
        submissions.save(path, new)
        for owner in sorted(owners - {s.sender for s in new}):
            print(f"It no longer counts for {owner.name} {owner.id}. For partners, repeat --for.")


def _evident(found: list[Submission], course: Course) -> Assignment | None:
    """The first run's assignment, if the download leaves no doubt."""
    counts = counting.chapters(found)
    if chapter := counting.evident(counts):
        return course.of_chapter(chapter, is_named=False)
    if counts:
        choices = "".join(
            f"\n  --assignment {c}: {n} handed it in" for c, n in counts.most_common()
        )
        raise CourseError(f"Which assignment is this? Choose one:{choices}")
    return None


def _require_correction(
    args: argparse.Namespace,
    recorded: Assignment,
    is_other_column: bool,
    old: list[Submission],
    new: list[Submission],
) -> None:
    """Refuse to change the assignment or its column along with new work. That is another one."""
    known = {document.content for submission in old for document in submission.documents}
    is_known = all(d.content in known for submission in new for d in submission.documents if d.work)
    is_outnumbered = counting.evident(counting.chapters(old + new)) not in (None, recorded.name)
    if args.assignment and (is_known or (is_outnumbered and not recorded.is_named)):
        return
    other = "the roster's column is another one's" if is_other_column else "this run is not"
    raise CourseError(f"{args.out} is for {recorded.name}, but {other}. {ONE_FOLDER_EACH}")


def _require_overlap(old: list[Submission], new: list[Submission], assignment: Assignment) -> None:
    """A platform's next download repeats most of the last. Another assignment's repeats nothing."""

    def from_platform(found: list[Submission]) -> list[Submission]:
        found = [s for s in found if s.sender.platform and not s.chosen]
        return [s for s in found if counting.notebooks_in(s.documents, assignment)]

    old, new = from_platform([s for s in old if s.arrived]), from_platform(new)  # 0 in format 1
    names = {submission.sender.name for submission in old}  # Moodle's ids differ by assignment
    again = len({submission.sender for submission in new if submission.sender.name in names})
    is_most = again > max(1, len({submission.sender for submission in old}) / 2)
    if is_most and {s.code for s in old}.isdisjoint(s.code for s in new):
        raise CourseError(
            f"Is this another assignment? {again} students have other work than before, and nobody "
            "has the same. Nothing was stored. If it is, give a new --out. If they all handed in "
            "again, add --resubmissions."
        )


def _named(option: str, names: list[str], students: Students) -> list[Student]:
    try:
        return [row for name in names for row in students.find(name.strip())[0].rows()]
    except LookupError as error:
        raise CourseError(f"{option}: {error}.") from None
