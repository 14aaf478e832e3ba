"""What marks.csv says: a person's marks, and their answers to the grader's questions."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection

from rlcourse.classroom import CourseError
from rlcourse.grading.assignment import Assignment
from rlcourse.grading.gradebook.lines import Line
from rlcourse.grading.gradebook.students import Student, Students, normal
from rlcourse.grading.intake.submissions import Submission
from rlcourse.grading.spreadsheet import as_number

ADJUSTMENT = "adjustment"
WRITTEN = re.compile(r"written[ _]?(?:problem )?(\d+)")
VERBS = ["same as", "not with", "worked with", "ignore", "checked", "keep", "replace", "choose"]
ANSWER = re.compile(rf"({'|'.join(VERBS)})\s+(.+)|(remove row)", re.IGNORECASE)
CHOICE = re.compile(r"(\S+) for (.+)")


@dataclasses.dataclass
class Mark:
    points: float
    reason: str
    is_percent: bool = False  # an adjustment may be a share of the points earned
    given_to: str = dataclasses.field(default="", compare=False)  # the id on its line
    by: str = dataclasses.field(default="", compare=False)  # its file, or its marker


class Marks:
    """All that the lines say. Raises `CourseError` with every faulty line."""

    def __init__(
        self,
        lines: list[Line],
        students: Students,
        assignment: Assignment,
        other_exercises: Collection[str],
    ) -> None:
        self.students, self.assignment = students, assignment
        self.out_of = {item: most for item, most in assignment.written.items() if most is not None}
        self.said: dict[tuple[Student, str], list[str]] = defaultdict(list)  # by row and verb
        self.ignored: dict[Student, dict[str, str]] = defaultdict(dict)  # the reasons, by code
        self._partners: dict[Student, list[Student]] = defaultdict(list)
        self._teams: dict[Student, list[Student]] = {}
        self._given: dict[Student, dict[str, list[Mark]]] = defaultdict(dict)
        self.chosen: dict[tuple[Student, str], float] = {}  # by row and item
        self._senders: dict[Student, list[Student]] = defaultdict(list)

        answers, marks = defaultdict(list), []
        for line in (line for line in lines if not line.fault and not line.answer):
            if match := ANSWER.fullmatch(line.item):
                answers[normal(match[1] or match[3])].append((line, match[2] or ""))
                line.fault = f"{line.item!r} takes no points" if line.points else ""
            else:
                marks.append(line)
        self._merge(answers["same as"])
        for student in students.all:
            for row in student.rows():
                self._senders[row].append(student)
        for verb in [*VERBS[1:], "remove row"]:
            for line, rest in answers[verb]:
                with line.blamed():
                    found = students.find(line.student, line.id)[0]
                    # A stranger's row that was removed does not take a student's row with it.
                    is_stranger = verb == "remove row" and line.id == found.sender.key
                    for row in [found] if is_stranger else found.rows():
                        self._answer(row, verb, rest, line.reason)
        self._read_marks(marks, other_exercises)
        if faults := [f"{x.path}, line {x.number}: {x.fault}." for x in lines if x.fault]:
            heading = f"{len(faults)} lines need a correction.\n  " if len(faults) > 1 else ""
            raise CourseError(heading + "\n  ".join(faults))

    def rows(self) -> list[Student]:
        """The rows of the gradebook, in its order."""
        rows = [s for s in self.students.all if not s.owners and not self.said[s, "remove row"]]
        return sorted(rows, key=lambda s: (s.name.casefold(), s.name, s.id))

    def team(self, student: Student) -> list[Student]:
        """The student, with all who worked with them."""
        return self._teams.get(student, [student])

    def senders(self, student: Student) -> list[Student]:
        return [sender for member in self.team(student) for sender in self._senders[member]]

    def unsure_groups(self, student: Student) -> list[Student]:
        """The Moodle groups that the student may have been in, until a line settles them."""
        roster, kept = self.students.roster, self.said[student, "keep"]
        groups = [s for s in self._senders[student] if s.is_group and s.sender.key not in kept]
        return [group for group in groups if roster and roster.is_unsure(student.id, group.name)]

    def submissions(self, student: Student) -> list[Submission]:
        return [each for sender in dict.fromkeys(self.senders(student)) for each in sender.sent]

    def of(self, student: Student) -> dict[str, list[Mark]]:
        """A student's marks by item: their own and their group's, or else their partners'."""
        chain = [student]
        for member in chain:
            chain += [partner for partner in self._partners[member] if partner not in chain]
        shared = {k: v for s in chain[::-1] for k, v in self._given[s].items()}
        shared.pop(ADJUSTMENT, None)
        return shared | self._given[student]

    def _merge(self, lines: list[tuple[Line, str]]) -> None:
        merges = []
        for line, other in lines:
            with line.blamed():
                senders = self.students.find(line.student, line.id, sender=True)
                targets = [s for s in self.students.find(other) if s not in senders] or senders
                merges.append((line, senders, targets[0].rows()))
        moved = set()
        for line, senders, owners in merges:
            if any(sender.person for sender in senders):  # it was written the other way round
                senders, owners = owners, senders[0].rows()
            for sender in senders:
                if sender.person and owners != [sender]:
                    line.fault = 'both are on the roster; for a group, write "worked with"'
                elif all(sender not in [owner, *owner.rows()] for owner in owners):
                    sender.owners = [*sender.owners, *owners] if sender in moved else owners
                    moved.add(sender)

    def _answer(self, student: Student, verb: str, rest: str, reason: str) -> None:
        if verb == "worked with":
            self._partners[student] += (partners := self.students.find(rest)[0].rows())
            team = list(dict.fromkeys(m for s in [*partners, student] for m in self.team(s)))
            self._teams |= dict.fromkeys(team, team)
        elif verb == "choose":
            if not (choice := CHOICE.fullmatch(normal(rest))):
                raise ValueError('write it as "choose 2.5 for written 1"')
            self.chosen[student, choice[2]] = as_number(choice[1].removesuffix("%"))
        elif verb == "ignore":
            # After a change of name, it may be an open question whether the work is still theirs.
            strays = {each.code for s in self.students.all if s.is_unknown for each in s.sent}
            code = rest if rest in strays else _code_of(rest, self.submissions(student))
            for member in self.team(student):
                self.ignored[member].setdefault(code, "")
            self.ignored[student][code] = reason
        elif verb == "not with" and (group := self._group(student, rest)):
            group.owners.remove(student)
            self._senders[student].remove(group)
        else:
            self.said[student, verb].append(rest)

    def _group(self, student: Student, key: str) -> Student | None:
        return next((s for s in self._senders[student] if s.is_group and s.sender.key == key), None)

    def _read_marks(self, lines: list[Line], other_exercises: Collection[str]) -> None:
        scored = {name: points for name, points in self.assignment.exercises.items() if points}
        names = {name.casefold(): name for name in [*other_exercises, *scored, ADJUSTMENT]}
        given = []
        for line in lines:
            with line.blamed():
                item = self._item(normal(line.item), names, scored)
                if item.startswith("written ") and line.out_of:
                    out_of = as_number(line.out_of)
                    if self.out_of.setdefault(item, out_of) != out_of:
                        raise ValueError(f"{item} is already out of {self.out_of[item]:g}")
                student = self.students.find(line.student, line.id)[0]
                if line.points:  # without them, it is not marked yet
                    given.append((line, student, item))
        most = scored | self.out_of
        for line, student, item in given:
            with line.blamed():
                is_percent = item == ADJUSTMENT and line.points.endswith("%")
                points = as_number(line.points.removesuffix("%") if is_percent else line.points)
                if item.startswith("written ") and item not in most:
                    raise ValueError(f"say under out_of how much {item} is worth")
                is_known = item in most or item == ADJUSTMENT
                if is_known and line.out_of and as_number(line.out_of) != most.get(item):
                    raise ValueError(f"{item} is not out of {line.out_of}; write decimals as 1.5")
                if item in most and not 0 <= points <= most[item]:
                    raise ValueError(f"{item} takes 0 to {most[item]:g} points")
                is_group = student.is_group or len(student.rows()) > 1
                rows = [r for r in student.rows() if not (is_group and self.unsure_groups(r))]
                teams = (self.team(row) if student.is_group else [row] for row in rows)
                given_to = "" if is_group else student.seen_as
                for row in set().union(*teams):
                    marks = self._given[row].setdefault(item, [])
                    rivals = (m for m in marks if m.given_to == given_to or item == ADJUSTMENT)
                    if any(mark.by == line.path.name for mark in rivals):
                        raise ValueError(f"this student already has a mark for {item}")
                    marks.append(Mark(points, line.reason, is_percent, given_to, line.path.name))

    def _item(self, item: str, names: dict[str, str], scored: Collection[str]) -> str:
        known = self.assignment.written
        if written := WRITTEN.fullmatch(item):
            item = f"written {int(written[1])}"
            if item in known or not known:
                return item
        elif item in names:
            return names[item]
        choices = [*scored, *(known or ["written N"]), ADJUSTMENT]
        choices += ["same as NAME", "worked with NAME", "ignore FILE", "remove row"]
        raise ValueError(f"the item {item!r} is not one of {', '.join(choices)}")


def _code_of(name: str, submissions: list[Submission]) -> str:
    """The code of the submission or the file that `name` stands for."""
    files = {d.code: d for submission in submissions for d in submission.documents}
    if name in files or name in {submission.code for submission in submissions}:
        return name
    found = [code for code, d in files.items() if name in (d.title, d.name, d.origin)]
    if len(found) != 1:
        choices = ", ".join(f"{code} ({d.title})" for code, d in files.items() if d.origin)
        problem = f"{len(found)} files are called {name!r}" if found else f"there is no {name!r}"
        raise LookupError(f"{problem}; the files are {choices or 'none'}")
    return found[0]
