"""A simulated term, which knows who handed in what and when.

The instructor uses only the command line, what it prints, and the files that it writes. Only the
running of notebooks is replaced: an answer passes if it is the toy chapter's right one.
"""

import dataclasses
import random
import re
from collections import Counter
from pathlib import Path
from time import time as clock
from unittest import mock

from rlcourse.grading import records
from tests.grading.conftest import RIGHT, SETUP, Toy
from tests.grading.gradebook.platforms import Canvas, Moodle, Person, as_zip

POINTS = {"double": 1, "row_sums": 2, "twice": 4}
GROUPS = ["Team 1-2", "Team 12", "team_12", "team_13", "Red", "Équipe 学生"]
NAMES = ["A", "B", "C", "C", "C", "Éñ", "O'D", "甲"]
TOY = Toy()


@dataclasses.dataclass(eq=False)
class Work:
    time: int
    owners: list
    points: int | None  # None if it is not the homework
    files: dict


class Term:
    """A plain term has only whole notebooks, handed in on the platform. If that is Canvas, whose
    export has no dates, the instructor exports it only to upload."""

    def __init__(self, folder, seed):
        self.rng = rng = random.Random(seed)
        self.folder, self.out, self.log = folder, folder / "out", [f"seed {seed}"]
        self.is_plain, kind = rng.random() < 0.2, rng.choice([Canvas, Moodle])
        self.has_groups = rng.random() < 0.4 and not (self.is_plain and kind is Canvas)
        groups = rng.choice([GROUPS[:2], rng.sample(GROUPS, 3)]) if self.has_groups else [""]
        self.people = [
            Person("Student", name, str(101 + i), f"user{i}", rng.choice(groups))
            for i, name in enumerate(rng.sample(NAMES, rng.randint(3, 6)))
        ]
        self.platform = kind(self.people, rng)
        if not self.is_plain and rng.random() < 0.2:
            self.platform.locked.add(rng.choice(self.people))
        self.works, self.on_platform, self.seen = [], {}, set()
        self.downloads, self.graded = [], []  # each with the works in it
        self.typed, self.adjustments, self.written, self.other = (
            {},
            {},
            {},
            dict(self.platform.other),
        )
        self.groups = {person: person.group for person in self.people}  # for this assignment
        self.emails = []  # the commands that graded them
        self.questions, self.counts = [], Counter()

    def play(self):
        for person in self.rng.sample(self.people, self.rng.randint(1, len(self.people))):
            self.hand_in(person, "whole")
        self.download()
        self.adjust()
        actions = [self.resubmit] * 3 + [self.download] * 3 + [self.upload] * 2
        actions += [self.grade_an_old_download, self.grade_out_of_order, self.adjust]
        if not self.is_plain:
            actions += [self.email] * 4 + [self.type_a_grade, self.mark_by_hand, self.look_again]
            actions += [self.upload_with_an_old_export, self.set_a_grade_back]
            actions += [self.change_a_name, self.repeat_an_email, self.delete_a_file]
        for action in self.rng.choices(actions, k=self.rng.randint(4, 14)):
            self.platform.tick()
            self.log.append(action.__name__)
            action()
        self.download(now=True)
        if not self.is_plain and self.has_groups and isinstance(self.platform, Moodle):
            self.regroup()
        for _ in range(10):
            self.upload()
            if not self.answer():
                break
        self.require(not self.questions, "a question cannot be answered")
        for person in self.people:
            if self.is_plain and (work := self.latest(person)):
                self.require(
                    f"WORK{work.time}." in self.platform.received[person][-1], "a page is missing"
                )
        return self.counts

    # The truth

    def latest(self, person):
        works = [work for work in self.seen if person in work.owners and work.points is not None]
        return max(works, key=lambda work: work.time, default=None)

    def true_grade(self, person):
        if person in self.typed or person in self.platform.locked:
            return self.typed.get(person)
        return self.total(person)

    def total(self, person):
        if not self.latest(person):
            return None
        extra = self.written.get(person, 0) + self.adjustments.get(person, 0)
        return max(0, self.latest(person).points + extra)

    def require(self, condition, what):
        assert condition, "\n".join([what, *self.log, self.said])

    # What students do

    def work(self, owners, kind):
        time, points = len(self.works), self.rng.randint(1, 7)

        def notebook(points, others="return None", setup=SETUP):
            cells = [
                RIGHT[name] if points & worth else f"def {name}(*_):\n    {others}"
                for name, worth in POINTS.items()
            ]
            texts = ["## Written problem 1: Why", f"WORK{time}."] if points else []
            return TOY.of_cells(
                [setup, *cells, *({"cell_type": "markdown", "source": t} for t in texts)]
            )

        scratch = TOY.of_cells([f"def twice(f, v):\n    return {time}"])
        files = {
            "whole": {"hw.ipynb": notebook(points)},
            "partly done": {"hw.ipynb": notebook(points, "raise NotImplementedError")},
            "with a draft": {"hw.ipynb": notebook(points), "old.ipynb": notebook(points - 1)},
            "with scratch": {"hw.ipynb": notebook(points), "Untitled.ipynb": scratch},
            "zipped": {
                "work.zip": as_zip({"hw.ipynb": notebook(points), "Untitled.ipynb": scratch})
            },
            "only blank": {"hw.ipynb": notebook(0, f"raise NotImplementedError({time})")},
            "only scratch": {"Untitled.ipynb": scratch},
            "only damaged": {"hw.ipynb": b"{" + b" " * time},
            "only a photo": {"page.jpg": b"%d" % time},
            "only another chapter": {
                "hw.ipynb": TOY.of_cells([f"def any_number(): return {time}"])
            },
        }[kind]
        self.works.append(Work(time, owners, None if kind.startswith("only") else points, files))
        self.log.append(f"  WORK{time}: {kind}, {points} points, from {[p.id for p in owners]}")
        return self.works[-1]

    def hand_in(self, person, kind):
        work = self.work(self.platform.members(person), kind)
        self.platform.hand_in(person, work.files)
        self.on_platform[person.group or person] = work

    def resubmit(self):
        person, kinds = (
            self.rng.choice(self.people),
            ["whole", "with a draft", "with scratch", "zipped"],
        )
        if not self.is_plain:
            kinds += ["partly done"]
            if all(map(self.latest, self.platform.members(person))):
                kinds += [
                    f"only {k}"
                    for k in ("blank", "scratch", "damaged", "a photo", "another chapter")
                ]
        self.hand_in(person, self.rng.choice(kinds))

    def email(self):
        person = self.rng.choice(self.people)
        is_shared = self.has_groups and (
            isinstance(self.platform, Canvas) or self.rng.random() < 0.5
        )
        owners = self.platform.members(person) if is_shared else [person]
        if not self.has_groups and self.rng.random() < 0.2:
            owners = self.rng.sample(self.people, 2)
        work = self.work(owners, "whole")
        name, options = "hw", []
        if len(owners) > 1 or self.rng.random() < 0.4:
            for owner in owners:
                known = owner.address if isinstance(self.platform, Moodle) else owner.login
                options += ["--for", self.rng.choice([owner.id, known])]
        else:
            name = self.rng.choice(
                [person.login, person.name, f"{person.last}_{person.first}", "hw"]
            )
        self.seen.add(work)
        path = self.save(f"{work.time}/inbox/{name}.ipynb", work.files["hw.ipynb"])
        self.emails.append((path, *options))
        self.grade(path, *options)

    def delete_a_file(self):
        """A student adds a better notebook to their submission, and later takes it away."""
        person = self.rng.choice(self.people)
        added, kept = (self.work(self.platform.members(person), "whole") for _ in range(2))
        if kept.points >= added.points:
            return
        self.platform.hand_in(person, kept.files)
        for work, more in [(added, {"added.ipynb": added.files["hw.ipynb"]}), (kept, {})]:
            self.platform.hand_in(person, kept.files | more)
            self.on_platform[person.group or person] = work
            self.download(now=True)

    def change_a_name(self):
        self.rng.choice(self.people).last = f"N{len(self.log)}"

    # What the instructor does

    def save(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def grade(self, path, *options, fresh=None):
        if fresh is None and not (self.is_plain and isinstance(self.platform, Canvas)):
            fresh = self.rng.random() < 0.4
        if fresh or not self.out.exists():
            options += ("--roster", self.save("roster.csv", self.platform.export()))
        if not self.out.exists():
            options += (*self.platform.options, "--assignment", "toy", "--checks", TOY.checks)
        self.log.append(f"  grade {path.name} {' '.join(map(str, options[:4]))}")
        result = TOY.run("grade", path, "--out", self.out, "--no-sandbox", *options)
        if "--resubmissions" in result.err:
            self.require(self.is_all_new, "a download that repeats work was refused")
            result = TOY.run(
                "grade", path, "--out", self.out, "--no-sandbox", *options, "--resubmissions"
            )
        self.said, self.counts["runs"] = result.out + result.err, self.counts["runs"] + 1
        self.require(result.code == 0, "the run failed")
        for person in [p for p in self.typed if self.typed[p] == self.total(p)]:
            line = f",{person.id},keep {self.typed[person]:g},"
            if line not in (self.out / "marks.csv").read_text("utf-8"):
                del self.typed[person]  # nothing can tell it from the grader's own now
        self.questions = []
        listed = result.out.partition("to marks.csv:\n")[2]
        for who, text, rest in re.findall(r"(?m)^  (\S.*)\n    (\S.*)\n((?:    .*\n)*)", listed):
            answers = re.findall(r"    (\S.*):\n((?:      .*\n)+)", rest)
            self.questions.append((who.split("; "), text, answers))
        self.require(not (self.is_plain and self.questions), "a plain class raised a question")

    def repeat_an_email(self):
        if self.emails:
            self.grade(*self.rng.choice(self.emails))

    def fetch(self):
        self.platform.tick()
        path = self.save(f"download {len(self.downloads)}.zip", self.platform.download())
        self.downloads.append((path, set(self.on_platform.values())))

    def download(self, now=False):
        self.fetch()
        if now or not self.graded or self.rng.random() < 0.8:
            self.grade_download(*self.downloads[-1])

    def grade_an_old_download(self):
        self.grade_download(*self.rng.choice(self.downloads))

    def grade_out_of_order(self):
        """A student hands in twice, and the later download is graded first."""
        person = self.rng.choice(self.people)
        for _ in range(2):
            self.hand_in(person, "whole")
            self.fetch()
        for download in self.downloads[:-3:-1]:
            self.grade_download(*download)

    def grade_download(self, path, works):
        self.is_all_new = all(work.points is None for work in works & self.seen)
        self.seen |= works
        self.graded.append(path)
        self.grade(path)

    def add_to_marks(self, lines):
        self.log.append(f"  marks.csv: {lines.split()}")
        with (self.out / "marks.csv").open("a", encoding="utf-8") as marks:
            marks.write(lines)

    def adjust(self):
        if (person := self.rng.choice(self.people)) not in self.adjustments:
            self.adjustments[person] = points = self.rng.choice([-0.5, -1, -9])
            self.add_to_marks(f",{person.id},adjustment,{points},,PRIVATE{person.id}.\n")

    def mark_by_hand(self):
        members = self.platform.members(self.rng.choice(self.people))
        if members[0] not in self.written:
            for person in members:
                self.written[person] = self.rng.randint(0, 3)
                self.add_to_marks(
                    f",{person.id},written 1,{self.written[person]},3,PRIVATE{person.id}.\n"
                )

    def type_a_grade(self):
        if (person := self.rng.choice(self.people)) not in self.platform.locked:
            self.typed[person] = round(0.01 + len(self.log) / 50, 2)  # never one that it held
            self.platform.set_grade(person, self.typed[person])
            self.log.append(f"  {person.id} has {self.typed[person]}")

    def set_a_grade_back(self):
        """New work has changed a grade, and an assistant types the old one in again."""
        self.upload()
        before = dict(self.platform.grades)
        for person in self.rng.sample(self.people, 2):
            self.hand_in(person, "whole")
        self.download(now=True)
        self.upload()
        self.platform.tick()
        changed = [p for p in self.people if before[p] != self.platform.grades[p]]
        for person in changed[: self.rng.randint(1, 6)]:
            # Canvas's export shows a cleared cell only once some total has arrived.
            if any(before[p] is not None and p not in self.typed for p in self.people):
                self.typed[person] = before[person]
                self.platform.set_grade(person, before[person])
                self.log.append(f"  {person.id} has {before[person]} again")
        self.upload()

    def regroup(self):
        """For the next assignment. Moodle then shows the new groups in this one too."""
        self.log.append("regroup")
        self.rng.choice(self.people).group = self.rng.choice(list(self.platform.group_ids))

    def upload_with_an_old_export(self):
        """Just after an upload, or else an hour after the export, when totals may have changed."""
        delay = self.rng.choice([0, 3600])
        self.adjust() if delay else self.upload()
        self.platform.tick()
        self.type_a_grade()
        before = dict(self.platform.grades)
        with mock.patch("time.time", lambda: clock() + delay):
            self.grade(self.graded[-1], fresh=False)
        self.platform.import_grades((self.out / "upload.csv").read_bytes())
        is_kept = all(self.platform.grades[person] == before[person] for person in self.typed)
        self.require(is_kept, "an old export replaced a typed grade")

    def look_again(self):
        self.grade(self.rng.choice(self.graded), fresh=True)
        self.answer()

    def answer(self):
        """Answer from the truth: first about whose work it is, since the rest depends on that."""
        owners = [q for q in self.questions if q[1].startswith(("Whose", "In which group"))]
        for who, text, answers in owners or self.questions:
            self.counts["questions"] += 1
            self.add_to_marks(self._answer(self._people_in(who), text, answers))
        return bool(self.questions)

    def _people_in(self, titles):
        by_id = {person.id: person for person in self.people}
        ids = [title.rpartition(" ")[2] for title in titles]
        strays = []  # the senders of the emails that have rows of their own
        for row in TOY.table(self.out / "grades.csv"):
            if row["id"].startswith("file:") and any(t.endswith(row["id"]) for t in titles):
                page = (self.out / row["feedback"]).read_text("utf-8")
                strays += self.works[int(re.search(r"WORK(\d+)", page)[1])].owners
        return [by_id[id] for id in ids if id in by_id] + strays

    def _answer(self, people, text, answers):
        def first(fits):
            return next((lines for when, lines in answers if fits(when)), "")

        person = people[-1]
        if text.startswith("Whose"):
            lines = first(lambda when: when.endswith(f" {person.id}"))
            return lines or re.sub(r"same as \w+", f"same as {person.id}", answers[0][1])
        if text.startswith("In which group for"):
            name = self.groups[person].replace("_", " ")
            return first(lambda when: when.startswith(f"If in {name} (")) or answers[-1][1]
        if text.startswith("In which group"):
            partners = tuple(f" {member.id}" for member in self.platform.members(person))
            return first(lambda when: when.endswith(partners)) or answers[-1][1]
        if text.startswith("Which counts"):
            return first(lambda when: when.endswith(f"with {self.latest(person).points} points"))
        if text.startswith("The platform has the grade from before"):
            keep, replace = (lines.splitlines(True) for _, lines in answers)
            pairs = zip(people, keep, replace, strict=True)
            return "".join(kept if p in self.typed else new for p, kept, new in pairs)
        if text.startswith("Somebody else"):
            self.require(person in self.typed, f"nobody set the grade of {person.id}")
            if self.rng.random() < 0.5:
                del self.typed[person]
                return answers[1][1]
        return answers[0][1]

    def upload(self):
        self.platform.tick()
        self.grade(self.rng.choice(self.graded), fresh=True)
        person = self.rng.choice(self.people)  # meanwhile, an assistant is at work
        self.other[person] = self.platform.other[person] = f"<b>{self.rng.randint(0, 5)}</b>"
        before = dict(self.platform.grades)
        self.platform.import_grades((self.out / "upload.csv").read_bytes())
        self.platform.import_feedback((self.out / "feedback.zip").read_bytes())
        self.counts["uploads"] += 1

        self.require(self.platform.other == self.other, "another cell or a comment was changed")
        asked = [person for who, _, _ in self.questions for person in self._people_in(who)]
        for person in self.people:
            held, true = self.platform.grades[person], self.true_grade(person)
            if self.written and person not in self.written:  # its written answer is not marked
                true = before[person]
            is_open = person in asked and person not in self.typed
            self.require(held == true or is_open, f"{person.id} has {held}, and not {true}")
            own = {f"WORK{work.time}" for work in self.works if person in work.owners}
            found = set(re.findall(r"(?:WORK|PRIVATE)\d+", "".join(self.platform.received[person])))
            self.require(found <= own | {f"PRIVATE{person.id}"}, f"{person.id} received {found}")


def mark_without_running(jobs, *_):
    """Stands for `workers.run`."""
    for job in jobs:
        work, verdicts = records.read(Path(job.work)), {}
        for name in job.exercises:
            status = "failed" if name in work["answered"] else "not attempted"
            status = "passed" if RIGHT.get(name) in work["cells"] else status
            is_lacking = status != "passed" and "import numba" in work["cells"]
            verdicts[name] = {
                "status": status,
                "attention": "It needs numba." if is_lacking else "",
            }
        result = {"fingerprint": job.fingerprint, "version": job.version, "verdicts": verdicts}
        records.write(Path(job.result), result)
    return ""
