"""The `rlcourse` command. Each subcommand imports what it needs only when it runs."""

import argparse
import codecs
import contextlib
import gc
import io
import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlcourse.classroom import CourseError, course_root
from rlcourse.grading import commands, skip_iri_grammar


def _lab(args: argparse.Namespace) -> int:
    from rlcourse.classroom import lab, working_copy

    for line in working_copy.update(args.dir):
        print(line, flush=True)
    if not args.copy_only:
        lab.serve(args.dir, port=args.port, browser=not args.no_browser)
    return 0


def _build(args: argparse.Namespace) -> int:
    from rlcourse.classroom import build, course_file, exams, hand_out

    failed, course = False, course_file.find()
    for source in build.find_sources(args.names, course):
        try:
            lines = build.check(source) if args.check else build.build(source, args.pictures)
            for line in lines:
                print(line, flush=True)
        except CourseError as error:  # one broken chapter does not hold up the others
            _complain(error)
            failed = True
    if course.path and not (failed or args.names):
        out = hand_out.HandOut(course, course.chapters, list(course.assignments.values()))
        for line in hand_out.loose_ends(out, out.reading()):
            print(line)
        for name in course.exams:
            exams.named(course, name)
        print(f"{course.path} is sound, and its notebooks are built.")
    return int(failed)


def _new(args: argparse.Namespace) -> int:
    from rlcourse.classroom import build, course_file, new

    build.require_sources(course_root(), "new DIR")
    print(new.new(args.dir, course_file.default(course_root())))
    return 0


def _release(args: argparse.Namespace) -> int:
    from rlcourse.classroom import release

    print(release.release(args.dir, through=args.through))
    return 0


def _gradescope(args: argparse.Namespace) -> int:
    from rlcourse.grading import gradescope

    print(gradescope.make(args.zip, args.assignment, args.checks, args.seconds))
    return 0


@contextlib.contextmanager
def _importing_tools(command: str) -> Iterator[None]:
    from rlcourse.classroom import build

    build.require_sources(course_root(), f"{command} DIR")  # before asking for any tools
    try:
        yield
    except ModuleNotFoundError as error:
        raise CourseError(
            f"the site's tools are not installed ({error}). `python start.py {command} DIR` "
            "installs them, and so does `pip install -e '.[site]'` in the course's folder."
        ) from None


def _site(args: argparse.Namespace) -> int:
    with _importing_tools("site"):
        from rlcourse.site import publish

    print(publish.publish(args.dir, through=args.through))
    return 0


def _exam(args: argparse.Namespace) -> int:
    with _importing_tools("exam"):
        from rlcourse.site import exam_papers

    which = args.exam, args.chapters, args.through
    print(exam_papers.write(args.dir, *which, args.variants, args.seed, args.paper))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rlcourse", description="A course on policy optimization in reinforcement learning."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    lab = subparsers.add_parser("lab", help="make or update a working copy, and open JupyterLab")
    lab.add_argument("dir", nargs="?", default="work", type=Path, help="where (default: work)")
    lab.add_argument("--port", type=int, default=8888, help="the first port to try")
    lab.add_argument("--no-browser", action="store_true", help="only print the address")
    lab.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    lab.set_defaults(run=_lab)

    new = subparsers.add_parser("new", help="make a folder for your class, with a course.toml")
    new.add_argument("dir", type=Path, help="where, outside the course's own folder")
    new.set_defaults(run=_new)

    build = subparsers.add_parser("build", help="make the notebooks from their sources")
    build.add_argument(
        "names", nargs="*", help="chapters (03), assignments or sources; default: all"
    )
    mode = build.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="only fail if a notebook is stale")
    mode.add_argument("--pictures", action="store_true", help="also store changed pictures")
    build.set_defaults(run=_build)

    commands.add_check(subparsers)
    commands.add_grade(subparsers)

    gradescope = subparsers.add_parser("gradescope", help="write an autograder for Gradescope")
    gradescope.add_argument("zip", type=Path, metavar="FILE.zip", help="the file to write")
    assignment = "an assignment of course.toml, a chapter, or an assignment file"
    gradescope.add_argument(
        "--assignment", type=Path, metavar="NAME_OR_FILE", required=True, help=assignment
    )
    commands.add_common(gradescope)
    gradescope.set_defaults(run=_gradescope)

    release = subparsers.add_parser("release", help="write the students' copy, without solutions")
    release.add_argument("dir", type=Path, help="a new folder, or an earlier release")
    release.add_argument("--through", type=int, metavar="N", help="only the chapters up to N")
    release.set_defaults(run=_release)

    site = subparsers.add_parser("site", help="write the course as a web site, without solutions")
    site.add_argument("dir", type=Path, help="a new folder, or an earlier site")
    site.add_argument("--through", type=int, metavar="N", help="only the chapters up to N")
    site.set_defaults(run=_site)

    exam = subparsers.add_parser("exam", help="write printable exam papers and their keys")
    exam.add_argument("dir", type=Path, help="a new folder, or that of the same exam")
    which = exam.add_mutually_exclusive_group().add_argument
    which("--exam", metavar="NAME", help="the section [exams.NAME] of course.toml")
    which("--through", type=int, metavar="N", help="two problems from each chapter up to N")
    which("--chapters", type=int, nargs="+", default=[], metavar="N", help="or from these")
    exam.add_argument("--variants", type=int, metavar="K", help="how many papers (default: 2)")
    exam.add_argument("--seed", type=int, metavar="S", help="repeats an exam (default: a new one)")
    exam.add_argument("--paper", type=str.lower, choices=["a4", "letter"], help="(default: a4)")
    exam.set_defaults(run=_exam)
    return parser


@contextlib.contextmanager
def _head_start() -> Iterator[None]:
    """Make `grade` start sooner. Only for a process of its own, as this changes all of it."""
    from rlcourse.grading.running import nbval_process

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or its idle threads spin on the other cores
    with nbval_process.started_early():
        gc.disable()  # imports make no garbage
        import rlcourse.grading.grade  # noqa: F401

        gc.freeze()
        gc.enable()
        yield


def _complain(error: Exception) -> None:
    print(f"rlcourse: {error}", file=sys.stderr, flush=True)


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Write γ as "gamma" where the encoding lacks it. On Windows a pipe has such an encoding, and
    its reader, such as a notebook's `!rlcourse check`, would not understand UTF-8."""
    assert isinstance(error, UnicodeEncodeError)
    symbol = error.object[error.start]
    greek = unicodedata.name(symbol, "").partition("GREEK ")[2].rpartition(" ")[2].lower()
    plain = {"✓": "+", "✗": "x", "○": "o", "−": "-", "→": "->", "≤": "<=", "≥": ">=", "∇": "grad "}
    return plain.get(symbol) or greek.replace("lamda", "lambda") or ascii(symbol)[
        1:-1
    ], error.start + 1


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    codecs.register_error("spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")
    args = _parser().parse_args(argv)
    skip_iri_grammar()
    is_grader = argv is None and sys.argv[1] == "grade"
    try:
        with _head_start() if is_grader else contextlib.nullcontext():
            return args.run(args)
    except (CourseError, OSError) as error:
        _complain(error)
        return 1
    except KeyboardInterrupt:
        print("rlcourse: interrupted", file=sys.stderr)
        return 130
