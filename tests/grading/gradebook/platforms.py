"""Canvas and Moodle for the simulated term, written from their published formats.

They share no code with the grader. Each keeps its grades, takes uploads as the real importer does,
and records which files reached which student.
"""

import csv
import dataclasses
import datetime
import io
import re
import zipfile
from collections import defaultdict

START = datetime.datetime(2027, 2, 1)


@dataclasses.dataclass(eq=False)
class Person:
    first: str
    last: str
    id: str
    login: str
    group: str = ""

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def address(self):
        return f"{self.login}@example.org"


def as_csv(lines):
    csv.writer(text := io.StringIO()).writerows(lines)
    return text.getvalue().encode("utf-8-sig")


def from_csv(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def as_zip(files, when=lambda content: START):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, when(content).timetuple()[:6]), content)
    return stream.getvalue()


class Platform:
    def __init__(self, people, rng):
        self.people, self.rng, self.now = people, rng, START
        self.grades = dict.fromkeys(people)
        self.other = dict.fromkeys(people, "")  # another assignment's cell, or a comment
        self.current = {}  # the files of each student's or group's latest submission
        self.received = defaultdict(list)
        self.locked = set()

    def tick(self):
        self.now += datetime.timedelta(minutes=5)

    def members(self, person):
        return [p for p in self.people if p.group == person.group] if person.group else [person]

    def set_grade(self, person, grade):
        self.grades[person] = grade


class Canvas(Platform):
    options = ("--column", "Homework 1")

    def __init__(self, people, rng):
        super().__init__(people, rng)
        self.last_file, self.attachments = 9000, defaultdict(dict)
        self.representative = {person.group: person for person in people}
        self.is_one_by_one = rng.random() < 0.4  # so each member has the group's files

    def hand_in(self, person, files):
        numbered = {}
        for name, content in files.items():
            self.last_file += self.rng.randint(1, 700)
            numbered[self.last_file, name] = content
            for member in self.members(person):
                self.attachments[member.id][str(self.last_file)] = name
        self.current[person.group or person] = (
            numbered,
            self.now > START + datetime.timedelta(hours=1),
        )

    def download(self):
        entries = {}
        for key, (files, late) in self.current.items():
            if isinstance(key, Person) or self.is_one_by_one:
                named = [(p, f"{p.last}, {p.first}") for p in self.people if key in (p, p.group)]
            else:
                if self.rng.random() < 0.15:
                    self.representative[key] = self.rng.choice(
                        self.members(self.representative[key])
                    )
                named = [(self.representative[key], key)]
            for person, name in named:
                prefix = "_".join([re.sub(r"\W", "", name.lower()), *["LATE"][:late], person.id])
                entries |= {f"{prefix}_{n}_{own}": data for (n, own), data in files.items()}
        return as_zip(entries)

    def export(self):
        heading = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
        lines = [[*heading, "Quiz (400)", "Homework 1 (501)", "Current Score"]]
        lines.append(["    Points Possible", "", "", "", "", "5.00", "10.00", "(read only)"])
        for p in self.people:
            grade = "" if self.grades[p] is None else f"{self.grades[p]:.2f}"
            grade = "N/A" if p in self.locked else grade
            lines.append(
                [f"{p.last}, {p.first}", p.id, f"S{p.id}", p.login, "RL", self.other[p], grade, ""]
            )
        return as_csv(lines)

    def import_grades(self, data):
        heading, *rows = from_csv(data)
        assert len(heading) > 3 and "Student" in heading[0] and "ID" in heading[1]
        assignments = heading[heading.index("Section") + 1 :]
        assert set(assignments) <= {"Quiz (400)", "Homework 1 (501)", "Current Score"}
        for row in (dict(zip(heading, row, strict=True)) for row in rows):
            for person in (p for p in self.people if p.id == row["ID"]):
                self.other[person] = row.get("Quiz (400)", self.other[person])
                if person not in self.locked:  # a blank cell is a change too
                    grade = row["Homework 1 (501)"]
                    self.set_grade(person, float(grade) if grade else None)

    def import_feedback(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                rest = name.rpartition("/")[2]
                for group in {re.sub(r"\W", "", p.group.lower()) for p in self.people} - {""}:
                    rest = rest.removeprefix(f"{group}_")
                user, file = [piece for piece in rest.split("_") if piece.isdigit()][:2]
                content = archive.read(name)
                if self.attachments[user][file].endswith(".zip"):  # it keeps the student's name
                    inner = zipfile.ZipFile(io.BytesIO(content))
                    content = inner.read(inner.namelist()[0])
                assert content.startswith(b"{")
                (person,) = (p for p in self.people if p.id == user)
                for member in self.members(person):
                    self.received[member].append(content.decode())


class Moodle(Platform):
    ENGLISH = "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments"  # noqa: E501
    GERMAN = "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar"  # noqa: E501
    DATE = "%A, %d %B %Y, %I:%M %p"

    def __init__(self, people, rng):
        super().__init__(people, rng)
        is_english = rng.random() < 0.7
        self.heading = (self.ENGLISH if is_english else self.GERMAN).split(",")
        words = (
            ("Participant ", "Yes", "No", ".")
            if is_english
            else ("Teilnehmer/in", "Ja", "Nein", ",")
        )
        self.participant, self.yes, self.no, self.decimal = words
        self.options = () if is_english else ("--column", "Bewertung")
        self.form = rng.choice(["/", "_/", "_"])
        groups = sorted({person.group for person in people} - {""})
        self.group_ids = dict(zip(rng.sample(groups, len(groups)), range(1, 99), strict=False))
        for number, person in enumerate(rng.sample(people, len(people)), 1):
            person.id = str(number)  # so the groups' ids are also participants' numbers
        self.modified, self.saved = {}, {}
        self.has_file_dates = rng.random() < 0.5  # as in the recorded downloads, or else the zip's

    def hand_in(self, person, files):
        self.tick()
        self.saved = dict.fromkeys(files.values(), self.now) | self.saved
        self.current[person.group or person] = files

    def set_grade(self, person, grade):
        self.grades[person], self.modified[person] = grade, self.now

    def download(self):
        entries = {}
        for key, files in self.current.items():
            name, number = (
                (key.name, key.id) if isinstance(key, Person) else (key, self.group_ids[key])
            )
            prefix = f"{name.replace('_', ' ')}_{number}_assignsubmission_file{self.form}"
            entries |= {
                prefix + own: files[own] for own in self.rng.sample(list(files), len(files))
            }
        return as_zip(entries, self.saved.get if self.has_file_dates else lambda _: self.now)

    def export(self):
        lines = [list(self.heading)]
        for p in self.people:
            grade = "" if self.grades[p] is None else f"{self.grades[p]:.2f}"
            numbers = [text.replace(".", self.decimal) for text in (grade, "10.00")]
            date = self.modified[p].strftime(self.DATE) if p in self.modified else "-"
            who = [self.participant + p.id, p.name, p.address, "-", p.group]
            comment = re.sub("<.*?>", "", self.other[p])  # the worksheet loses a comment's HTML
            lines.append(
                [*who, *numbers, self.no if p in self.locked else self.yes, "-", date, comment]
            )
        return as_csv(lines if self.group_ids else [line[:4] + line[5:] for line in lines])

    def import_grades(self, data):
        heading, *rows = from_csv(data)
        identifier, grade, date, comment = (self.heading[i] for i in (0, 5, 9, 10))
        for row in (dict(zip(heading, row, strict=True)) for row in rows):
            for person in (p for p in self.people if self.participant + p.id == row[identifier]):
                self.other[person] = row.get(comment, self.other[person])
                seen = (
                    START if row[date] == "-" else datetime.datetime.strptime(row[date], self.DATE)
                )
                is_newer = self.modified.get(person, START) > seen + datetime.timedelta(seconds=60)
                assert self.decimal in row[grade] or row[grade].isdigit() or not row[grade]
                if row[grade] and person not in self.locked and not is_newer:
                    value = float(row[grade].replace(self.decimal, "."))
                    if 0 <= value <= 10 and value != self.grades[person]:
                        self.set_grade(person, value)

    def import_feedback(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                _, number, kind, plugin, *_ = name.split("/")[0].split("_")
                assert (kind, plugin) == ("assignsubmission", "file")
                for person in self.people:
                    if str(self.group_ids.get(person.group, person.id)) == number:
                        self.received[person].append(archive.read(name).decode())
                        self.modified.setdefault(person, self.now)  # it makes a grade record
