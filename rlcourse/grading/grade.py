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
from rlcourse.grading.assignment import Course
from rlcourse.grading.gradebook.rows import Gradebook
from rlcourse.grading.intake.roster import Roster, find_column, read_roster
from rlcourse.grading.records import Records, Settings, read, write
from rlcourse.grading.reports.report import report
from rlcourse.grading.running import sandbox, workers
from rlcourse.grading.store import store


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
    store(args, records, course, roster, earlier)
    write(records.settings, dataclasses.asdict(settings) | {"checks": given})

    book = Gradebook(migrate.load_all(records), roster, records, course)
    jobs = book.jobs(
        [row for s in book.students.named("--student", args.student) for row in s.rows()]
    )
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
