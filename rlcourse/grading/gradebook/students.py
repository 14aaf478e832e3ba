"""Whose work is it?

A student is a line of the roster, or else the platform's id. Work is theirs by an exact id, login
or address. A name is enough only if it fits one student, and nothing contradicts it.
"""

import dataclasses
import difflib
import re
import unicodedata
from collections import Counter, defaultdict

from rlcourse.classroom import CourseError
from rlcourse.grading.intake import canvas, moodle
from rlcourse.grading.intake.roster import Person, Roster
from rlcourse.grading.intake.sorting import Sender
from rlcourse.grading.intake.submissions import Submission

ROSTER = "roster"  # stands for the platform of a student whom the roster names
BY_LOGIN = ("blackboard", "gradescope")  # the other platforms' ids are their own numbers


@dataclasses.dataclass(eq=False)
class Student:
    """A line of the roster, or a sender. It is a row of the gradebook unless it has `owners`."""

    sender: Sender
    id: str  # the key to type in marks.csv
    person: Person | None = None
    sent: list[Submission] = dataclasses.field(default_factory=list)
    owners: list["Student"] = dataclasses.field(default_factory=list)  # whose work this is
    maybe: list["Student"] = dataclasses.field(default_factory=list)  # whose it may be, if unknown
    is_group: bool = False
    is_unknown: bool = False  # it is work that fits no single student for certain

    @property
    def name(self) -> str:
        return self.sender.name

    @property
    def title(self) -> str:
        return self.name if self.id == f"file:{self.name}" else f"{self.name} {self.id}"

    @property
    def seen_as(self) -> str:
        """What the records call the row. An id stays when a name changes."""
        return self.id if self.sender.id else self.sender.filename

    def rows(self) -> list["Student"]:
        return list(dict.fromkeys(row for owner in self.owners for row in owner.rows())) or [self]


class Index(defaultdict[str, list[Student]]):
    def __init__(self) -> None:
        super().__init__(list)

    def add(self, student: Student, *keys: str) -> None:
        for key in set(keys) - {""}:
            self[key].append(student)

    def all_of(self, *keys: str) -> list[Student]:
        return list(dict.fromkeys(student for key in keys for student in self.get(key, [])))


class Students:
    def __init__(self, submissions: list[Submission], roster: Roster | None) -> None:
        self.roster = roster
        people = roster.people if roster else []
        self.enrolled = {p.id: Student(Sender(ROSTER, p.name, p.id), p.id, p) for p in people}
        self.all = list(self.enrolled.values())
        self._logins, self._names = Index(), Index()  # of those to whom work can belong
        for person in people:
            self._expect(self.enrolled[person.id], *person.logins)
        earlier = {(who, n) for who in roster.names for n in roster.names[who]} if roster else set()
        gone = earlier - {(person.id, person.name) for person in people}
        self._gone = {form for _, name in gone for form in _forms(name)}  # may have been a namesake
        sent = defaultdict(list)
        for submission in sorted(submissions, key=lambda each: (each.serial, each.sender)):
            sent[submission.sender.key].append(submission)
        senders = [each[-1].sender for each in sent.values()]  # under their latest names
        self._has_list = bool(roster) or any(sender.platform for sender in senders)
        self._unknown: dict[str, Student] = {}
        for sender in sorted(senders, key=lambda s: (not s.platform, not s.section, s)):
            self._place(Student(sender, sender.id or sender.key, sent=sent[sender.key]))
        self.all += self._unknown.values()
        # Two senders whom a platform or a section tells apart are not one student.
        by_name = [s for s in self.all if s.maybe and s.owners and any(_told_apart_by(s))]
        claims = Counter((s.owners[0], _told_apart_by(s)) for s in by_name)
        for s in by_name:
            if claims[s.owners[0], _told_apart_by(s)] > 1:
                s.owners, s.is_unknown = [], True

        self._read_canvas([s for s in self.all if s.sender.platform == "canvas"])
        self.groups = [student for student in self.all if student.is_group]
        self._typed_ids, self._typed_names = Index(), Index()
        for s in self.all:
            known = {s.sender, *(a for each in s.sent for a in (each.sender, each.former) if a)}
            logins = s.person.logins if s.person else ()
            ids = [s.id, s.title, *logins]
            ids += [x for a in known for x in (a.key, a.id, a.section, a.login)]
            self._typed_ids.add(s, *map(_normal_id, ids))
            self._typed_names.add(s, *(normal(sender.name) for sender in known))

    def _expect(self, student: Student, *logins: str) -> None:
        before_at = (login.partition("@")[0] for login in logins)
        self._logins.add(student, *map(normal, [*logins, *before_at]))
        self._names.add(student, *_forms(student.name))
        if (self.roster or student.sender).platform != "moodle":  # no student knows its numbers
            self._logins.add(student, f"id {normal(student.id)}")

    def _place(self, new: Student) -> None:
        """Give a sender's work to its owners, or else a row of its own."""
        platform, name, number, section, login = new.sender
        logins = [number, login] if platform in BY_LOGIN else []
        if self.roster and platform in (ROSTER, self.roster.platform):
            self._by_platforms_id(new, self.roster)
        elif self.roster or (not platform and (self._has_list or not section)):
            self._by_login_or_name(new, logins)
        is_student = not self.roster and (platform or not (self._has_list or new.maybe))
        if new.owners or is_student:
            self.all.append(new)
            if not new.owners and (platform or section):
                self._expect(new, *logins)
            return
        maybe = new.maybe or self._mentioned_in(name)
        for each in new.sent:  # two files of one name need not be one student's
            own = new.sender if platform or each.chosen else new.sender._replace(section=each.code)
            row = Student(own, own.key, maybe=maybe, is_unknown=True)
            self._unknown.setdefault(own.key, row).sent.append(each)

    def _by_platforms_id(self, new: Student, roster: Roster) -> None:
        platform, name, number, *_ = new.sender
        student = self.enrolled.get(number)
        names = [student.name, *roster.names.get(number, [])] if student else []
        if platform != "moodle" and student:
            is_own_name = platform == ROSTER or any(canvas.is_own_name(name, own) for own in names)
            new.owners, new.is_group = [student], name != number and not is_own_name
        elif platform == "moodle" and (members := roster.members(name)):
            new.owners, new.is_group = [self.enrolled[member] for member in members], True
        elif student and student.person:  # a group's number can equal a student's
            if any(moodle.is_own_name(name, own) for own in [*names, student.person.anonymous]):
                new.owners = [student]
            else:
                new.maybe = [student]

    def _by_login_or_name(self, new: Student, logins: list[str]) -> None:
        exact = self._logins.all_of(*map(normal, logins))
        named = (
            self._names.all_of(*_forms(new.name)) if new.sender.platform else self.called(new.name)
        )
        new.maybe = [] if len(exact) == 1 else list(dict.fromkeys(exact + named))
        fitting = exact or new.maybe
        is_clear = len(fitting) == 1 and self._gone.isdisjoint(_forms(new.name))
        if len(exact) == 1 or (is_clear and not _is_contradicted(logins, fitting[0])):
            new.owners = fitting

    def called(self, name: str) -> list[Student]:
        """Those whom the name of a file fits. It may be a login or an id."""
        by_login = self._logins.all_of(normal(name), f"id {normal(name)}")
        return self._names.all_of(*_forms(name)) + by_login

    def _read_canvas(self, senders: list[Student]) -> None:
        """What Canvas's names show together. Only partners share the id of a file."""
        self.sharing = Index()  # the senders who have a submission, by its code
        for s in (s for s in senders if s.name != "anon"):
            self.sharing.add(s, *(each.code for each in s.sent if each.serial))
        is_group_work = 2 * sum(s.is_group for s in senders) >= len(senders)
        for s in senders:
            if s.name == "anon" and not s.owners:  # a later download may reveal the name
                named = self.sharing.all_of(*(each.code for each in s.sent))
                s.owners = [row for sender in named for row in sender.rows()]
            elif s.owners and is_group_work:  # a group may be named after a member
                s.is_group = True

    def _mentioned_in(self, name: str) -> list[Student]:
        """The students whose login, id or name is a part of this name."""
        words = re.findall(r"[^\W_]+", normal(name))
        parts = (words[i : i + n] for i in range(len(words)) for n in (1, 2, 3, 4))
        named = self._names.all_of(*(" ".join(sorted(part)) for part in parts))
        ids = [f"id {word}" for word in words if len(word) > 2]
        return list(dict.fromkeys(named + self._logins.all_of(*words, *ids)))

    def find(self, name: str, number: str = "", sender: bool = False) -> list[Student]:
        """All that a name, an id or both stand for: one student or group, under its senders.

        With `sender`, a row that is known only by a file's name is meant before its namesakes.
        Raises LookupError with the reason.
        """
        if not name and not number:
            raise LookupError("a student's name or id is missing")
        found = self._typed_ids.all_of(_normal_id(number or name))
        if name:
            named = self._typed_names.all_of(normal(name)) or self._names.all_of(_words(name))
            rows = {row for student in found for row in student.rows()}
            both = [s for s in named if s in found or set(s.rows()) <= rows]
            found = both if number else named or found
        typed = (number or name).lstrip("'")
        found = [s for s in found if s.id == typed and not s.owners] or found
        found = [s for s in found if sender and s.id.startswith("file:") and not s.owners] or found
        apart = {tuple(s.rows()): s.sender.key if s.owners else s.id for s in reversed(found)}
        if len(apart) > 1:
            ids = ", ".join(sorted(apart.values()))
            raise LookupError(f"{len(apart)} students are called {typed!r}; give the id ({ids})")
        if not found:
            missing = f"there is no student {f'{name} {number}'.strip()!r} in grades.csv"
            known = {_words(student.name): student for student in self.all if not student.owners}
            for near in difflib.get_close_matches(_words(name), known, n=1, cutoff=0.8):
                missing += f'; the nearest name is "{known[near].name}", id {known[near].id}'
            raise LookupError(missing)
        return found

    def named(self, option: str, names: list[str]) -> list[Student]:
        """The students or groups that an option of the command names."""
        try:
            return [self.find(name.strip())[0] for name in names]
        except LookupError as error:
            raise CourseError(f"{option}: {error}.") from None


def normal(name: str) -> str:
    """A name as typed, or as copied from grades.csv, in a form that can be compared."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split()).lstrip("'")


def _words(name: str) -> str:
    """The words of a name, so that "A, Student" is "student_a"."""
    return " ".join(sorted(re.findall(r"[^\W_]+", normal(name))))


def _forms(name: str) -> list[str]:
    """The ways to write a name: its words in any order, or joined as Canvas joins them."""
    last, _, first = name.partition(",")
    return [_words(name), *(f"joined {canvas.squashed(n)}" for n in (last + first, first + last))]


def _normal_id(number: str) -> str:
    return normal(number).removesuffix(".0").lstrip("0")  # a spreadsheet may have changed it


def _is_contradicted(ids: list[str], student: Student) -> bool:
    """A namesake with another id or address is another person."""
    logins = set(map(normal, student.person.logins if student.person else ())) - {""}
    own = {normal(each).partition("@")[0] for each in ids if each}
    return bool(own and logins) and own.isdisjoint(logins)


def _told_apart_by(student: Student) -> tuple[str, bool]:
    return student.sender.platform, bool(student.sender.section)
