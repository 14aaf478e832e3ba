"""Which exercises count, and for how much: by the checks, course.toml or an assignment file."""

import dataclasses
import functools
import importlib.metadata
import math
import tomllib
from collections.abc import Iterable
from pathlib import Path

from rlcourse.checks.framework.exercise import Exercise, chosen, course_chapters, module_name
from rlcourse.classroom import CourseError, checks_folder, course_file, course_root
from rlcourse.grading import fingerprint
from rlcourse.grading.intake import written
from rlcourse.grading.intake.download import NotHomework
from rlcourse.grading.records import Record, Settings, Work
from rlcourse.grading.running.workers import Job
from rlcourse.notebook import stored
from rlcourse.notebook.program import defines, named_chapter

FORMAT = 1  # of an assignment file


@dataclasses.dataclass(frozen=True)
class Assignment:
    """What counts in a results folder. Nothing else decides that."""

    name: str
    exercises: dict[str, float]  # with their points; 0 is practice
    written: dict[str, float | None]  # "written 1" and so on; None until marks.csv gives points
    is_named: bool = True  # by the instructor, and not just taken from the first download

    def holds(self, chapter: str) -> bool:
        """Does a notebook that says it is this chapter belong to the assignment?"""
        return chapter == self.name


class NoChecks(NotHomework):
    def __init__(self, chapter: str) -> None:
        super().__init__(
            f"there are no checks for {chapter}; grade in its class's folder, or give --checks"
        )
        self.chapter = chapter


class Course:
    """All that a notebook can belong to, under the settings of a run: the course's chapters, an
    instructor's private ones, and the assignments that course.toml `sets`."""

    def __init__(
        self,
        settings: Settings,
        sets: Iterable[course_file.Assignment] = (),
        own: course_file.CourseFile | None = None,
    ) -> None:
        self.settings, self.own = settings, own
        for folder in settings.folders:
            if not folder.is_dir():
                raise CourseError(f"There is no folder {folder}. Name it again with --checks.")
        self.sets = {each.name: each for each in sets}
        private = [name for folder in settings.folders for name in checks_folder.chapters(folder)]
        self.chapters = list(dict.fromkeys([*self.sets, *private, *course_chapters()]))
        self.assignment: Assignment | None = None
        self.exercises = functools.cache(self._exercises)
        self.version = functools.cache(self._version)

    def _exercises(self, chapter: str) -> dict[str, Exercise]:
        if chapter in self.sets:
            return chosen(self.sets[chapter].points, self.settings.folders)
        return checks_folder.exercises(chapter, self.settings.folders)

    def homes(self, chapter: str) -> dict[str, str]:
        """The chapter whose checks declare each exercise."""
        tables = (
            self.sets[chapter].points if chapter in self.sets else {chapter: self.points(chapter)}
        )
        return {name: module_name(home) for home, table in tables.items() for name in table}

    def own_files(self, chapter: str) -> set[Path]:
        """The instructor's files that the checks may use."""
        folders, homes = self.settings.folders, set(self.homes(chapter).values())
        declaring = (folder.resolve() / f"{home}.py" for folder in folders for home in homes)
        used = fingerprint.files_used(self.exercises(chapter).values(), folders)
        return used | set(filter(Path.is_file, declaring))

    def _version(self, chapter: str) -> str:
        """The course's version, and a hash of all the code that the chapter's checks may use."""
        checks = fingerprint.of(self.own_files(chapter))[:8]
        return f"{importlib.metadata.version('rlcourse')}, checks {checks}"

    def points(self, chapter: str) -> dict[str, float]:
        """The exercises to check, with their points."""
        if self.assignment and self.assignment.holds(chapter):
            return self.assignment.exercises
        return self.of_chapter(chapter).exercises

    def of_chapter(
        self, chapter: str, points: dict[str, float] | None = None, is_named: bool = True
    ) -> Assignment:
        """A chapter as an assignment: these of its exercises, or all at their own points."""
        own = {name: float(exercise.points) for name, exercise in self.exercises(chapter).items()}
        return Assignment(chapter, points or own, self._written(chapter), is_named)

    def record(self, assignment: Assignment) -> Record:
        """As a results folder keeps it. A whole chapter follows the course's points."""
        is_whole = assignment.exercises == self.of_chapter(assignment.name).exercises
        points = None if is_whole else assignment.exercises
        return {"name": assignment.name, "points": points, "named": assignment.is_named}

    def recorded(self, record: Record) -> Assignment | None:
        if record and record["name"] not in self.chapters:
            raise CourseError(
                f"These results are for {record['name']}, which is no chapter, and no assignment "
                f"of a {course_file.NAME} here. Run this in the folder of its class."
            )
        return (
            self.of_chapter(record["name"], record["points"], record["named"]) if record else None
        )

    def _written(self, chapter: str) -> dict[str, float | None]:
        """The written problems of an assignment, or of a chapter's blank notebook if at hand."""
        if chapter in self.sets:
            problems = enumerate(self.sets[chapter].written, 1)
            return {f"written {number}": problem.points for number, problem in problems}
        cells = written.handed_out(self.file(chapter, "exercises", ".ipynb"))
        return dict.fromkeys(written.find(cells)["written"])

    def file(self, chapter: str, folder: str, suffix: str) -> Path | None:
        """A chapter's file in a folder such as "exercises", beside its checks."""
        private = [f.parent for f in self.settings.folders if (f / f"{chapter}.py").is_file()]
        paths = (p for root in private or [course_root()] for p in root.glob(f"{folder}/*{suffix}"))
        return next((path for path in paths if module_name(path.stem) == chapter), None)

    def chapter_of(self, cells: list[str]) -> str:
        """The chapter that a notebook names or, failing that, whose functions it defines."""
        defined = set().union(*map(defines, cells))
        named = module_name(named_chapter(cells) or "")
        if named in self.sets or named in self.chapters and defined & self.exercises(named).keys():
            return named
        if named and named not in self.chapters:
            raise NoChecks(named)
        counts = {c: len(defined & self.exercises(c).keys()) for c in self.sets or self.chapters}
        best = [c for c, count in counts.items() if count == max(counts.values()) > 0]
        if len(best) == 1:
            return best[0]
        expected = [
            chapter for chapter in best if self.assignment and self.assignment.holds(chapter)
        ]
        if named or expected:
            return named or expected[0]
        if best:
            raise NotHomework(f"it could be {' or '.join(best)}; name one with --assignment")
        raise NotHomework("it defines none of the exercises' functions")

    def code(self, work: Work) -> str:
        """A hash of all that the student wrote and the grader runs."""
        return stored.digest([work["cells"], work.get("helpers", {})])

    def fingerprint(self, work: Work) -> str:
        """A hash of all that the work's verdicts depend on. If it changes, mark the work again."""
        chapter, s = work["chapter"], self.settings
        checks = [chapter, list(self.points(chapter)), self.version(chapter)]
        return stored.digest([self.code(work), checks, s.seed, s.seconds, s.memory_mb])

    def job(self, work: Work, work_path: Path, result_path: Path) -> Job:
        """The job of marking `work`, which is stored at `work_path`."""
        chapter: str = work["chapter"]
        return Job(
            work=str(work_path.absolute()),
            result=str(result_path.absolute()),
            exercises=self.homes(chapter),
            version=self.version(chapter),
            code=self.code(work),
            fingerprint=self.fingerprint(work),
        )


def read_assignment(path: Path, course: Course) -> Assignment:
    """The assignment in this file, or that of this name in course.toml, or a whole chapter."""
    if not path.is_file():
        if (chapter := module_name(str(path))) in course.chapters:
            return course.of_chapter(chapter)
        names = ", ".join(course.chapters)
        raise CourseError(f"{path} is no file, assignment or chapter. Choose from: {names}.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{path} is not valid TOML: {error}.") from None
    if table.pop("format", FORMAT) != FORMAT:
        raise CourseError(f"{path} is for a later version of the course. Update yours.")
    chapter = module_name(str(table.pop("chapter", "")).removesuffix(".ipynb"))
    points = table.pop("points", None)
    if "assignments" in table:
        raise CourseError(f"Run this in the folder of {path}, and give an assignment's name.")
    if table:
        raise CourseError(f"{path}: {next(iter(table))!r} is unknown. Use chapter and [points].")
    if chapter not in (chapters := [c for c in course.chapters if c not in course.sets]):
        raise CourseError(f'{path} needs chapter = "...", one of {", ".join(chapters)}.')
    if points is not None and not (isinstance(points, dict) and points):
        raise CourseError(f"{path}: under [points], write a line such as exercise_name = 2.")
    for name, value in (points or {}).items():
        if name not in (known := course.exercises(chapter)):
            raise CourseError(f"{path}: {chapter} has no {name!r}. It has {', '.join(known)}.")
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise CourseError(f"{path}: the points of {name} must be a number, not {value!r}.")
    return course.of_chapter(chapter, points)
