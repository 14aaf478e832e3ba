"""A question is whatever is left open and would change a total. That total is not uploaded."""

import csv
import dataclasses
import io
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from rlcourse.grading.assignment import Assignment
from rlcourse.grading.gradebook import seen
from rlcourse.grading.gradebook.counting import History, Score
from rlcourse.grading.gradebook.marks import Mark, Marks
from rlcourse.grading.gradebook.students import Student
from rlcourse.grading.intake.submissions import Document
from rlcourse.grading.records import IN_WASM, Records
from rlcourse.notebook import stored


class Answer(NamedTuple):
    when: str  # as in "If it is Student A's"
    lines: tuple[str, ...]  # for marks.csv


@dataclasses.dataclass(frozen=True)
class Question:
    """Equal questions are shown once, with all the students who wait for the answer."""

    text: str
    answers: tuple[Answer, ...] = ()
    # False if there is a total to show in grades.csv meanwhile.
    hides_total: bool = dataclasses.field(default=True, compare=False)


TO_MARK = Question("Some written answers are not marked yet.", hides_total=False)


def line(student_id: str, item: str, points: str = "") -> str:
    csv.writer(text := io.StringIO()).writerow(["", student_id, item, points, "", ""])
    return text.getvalue().rstrip()


def answer(when: str, student_id: str, *items: str, points: str = "") -> Answer:
    """An answer with a line of marks.csv for each item."""
    return Answer(when, tuple(line(student_id, item, points) for item in items))


def about_owners(marks: Marks) -> dict[Student, list[Question]]:
    """The questions about whose work something is, for each student whom they concern."""
    questions: dict[Student, list[Question]] = defaultdict(list)
    for row in marks.rows():
        if (row.is_unknown or row.is_group) and "row" not in marks.said[row, "keep"]:
            owners = {s.id: s.title for s in row.maybe} or {"ID": "a student (put in the id)"}
            answers = [answer(f"If it is from {owners[s]}", row.id, f"same as {s}") for s in owners]
            answers.append(answer("If it is from somebody else", row.id, "keep row"))
            answers.append(answer("If it needs no grade", row.id, "remove row"))
            why = "fits no single student for certain"
            if row.sender.id and not row.maybe:
                why = "is from nobody on the roster, perhaps from a student who has left"
            text = f"Whose is {row.sent[-1].title}? It {why}."
            for student in {row, *(owner for each in row.maybe for owner in each.rows())}:
                questions[student].append(
                    Question(text, tuple(answers), hides_total=student != row)
                )
        elif groups := marks.unsure_groups(row):
            questions[row].append(which_group(row, groups))
        elif groups := possible_groups(row, marks):
            answers = [
                answer(f"If in {joined(g, marks)}", row.id, f"worked with {g.id}") for g in groups
            ]
            answers.append(answer("If not", row.id, f"not with {' '.join(g.id for g in groups)}"))
            text = "In which group? Canvas files a group's work under only one of its members."
            questions[row].append(Question(text, tuple(answers)))
    return questions


def joined(group: Student, marks: Marks) -> str:
    """The group, and any other that its member is said to have worked with."""
    others = (s for row in group.rows() for s in marks.senders(row) if s.name != group.name)
    return " and ".join(dict.fromkeys([group.title, *(s.title for s in others if s.is_group)]))


def which_group(student: Student, groups: list[Student]) -> Question:
    keys = {group.sender.key: f"{group.name} ({group.sent[-1].title})" for group in groups}
    answers = []
    for chosen, name in [*keys.items(), ("", "none of these")]:
        lines = (f"keep {key}" if key == chosen else f"not with {key}" for key in keys)
        answers.append(answer(f"If in {name}", student.id, *lines))
    return Question(
        "In which group for this assignment? The worksheets leave it open.", tuple(answers)
    )


def possible_groups(student: Student, marks: Marks) -> list[Student]:
    """Any Canvas group, for a student with no work there. Else one of the same name that was never
    in the same download, since Canvas may file a group's later work under another member."""
    own = [sender for sender in marks.senders(student) if sender.sender.platform == "canvas"]
    downloads = {submission.arrived for sender in own for submission in sender.sent}
    denied = " ".join(ids for s in marks.team(student) for ids in marks.said[s, "not with"]).split()
    return [
        group
        for group in marks.students.groups
        if group.sender.platform == "canvas" and group.id not in denied
        if not own or group.name in {sender.name for sender in own if sender.is_group}
        if downloads.isdisjoint(submission.arrived for submission in group.sent)
    ]


def which_counts(
    student: Student, history: History, marks: Marks, records: Records
) -> list[Question]:
    """Ask if the latest submission is unknown, or leaves out what an earlier one earned."""
    given, scores, latest = marks.of(student), history.scores, history.latest

    def worth(score: Score) -> str:
        points = [points for name, points in score.points.items() if name not in given]
        works = [records.read_work(notebook.work) for notebook in score.notebooks]
        hashes = seen.hashes(works if None in points else [], works)
        return stored.digest([float(sum(filter(None, points))), hashes])

    earlier = [s for s in scores if any(t.follows(s) and t.leaves_out(s, given) for t in latest)]
    if earlier:
        text = "Which counts? The latest submission lacks answers that an earlier one has."
    elif len(latest) > 1 and len(set(map(worth, latest))) > 1:
        text = "Which counts? Nothing says which of these submissions is the latest."
    else:
        return []
    senders = [sender for sender in marks.senders(student) if sender.sent]  # a group answers once
    is_group = len(senders) == 1 and senders[0].is_group
    answers, who = [], senders[0].sender.key if is_group else marks.team(student)[0].id
    for score in latest + earlier:
        rivals = [s for s in scores if s.answered or s in latest]
        rivals = [s for s in rivals if not score.follows(s) or score.leaves_out(s, given)]
        codes = {code for rival in rivals if rival != score for code in _to_ignore(rival, score)}
        when = f"If {score.submission.title} counts, with {score.total:g} points"
        answers.append(answer(when, who, *(f"ignore {code}" for code in sorted(codes))))
    return [Question(text, tuple(answers))]


def _to_ignore(rival: Score, chosen: Score) -> list[str]:
    """The whole submission or, so that a scan in it is still read, only its notebooks."""
    shared = {document.code for document in chosen.documents}
    own = [document for document in rival.documents if document.code not in shared]
    notebooks = [document.code for document in own if document.work]
    return notebooks if 0 < len(notebooks) < len(own) else [rival.submission.code]


def own_or_ours(history: History, who: str) -> list[Question]:
    """Ask if the best notebook lies in solutions/, where the course keeps its worked ones."""
    if not (counted := history.counted):
        return []
    notebooks = [d for d in counted.documents if d.chapter == counted.notebooks[0].chapter]
    worked = [d for d in notebooks if "solutions" in d.name.split("/")]
    if counted.notebooks[0] not in worked or worked == notebooks:
        return []
    ours = answer("If it is the course's", who, *(f"ignore {d.code}" for d in worked))
    own = answer("If not", who, *(f"ignore {d.code}" for d in notebooks if d not in worked))
    return [Question(f"Is {counted.notebooks[0].name} the student's own work?", (ours, own))]


def one_group(student: Student, history: History, marks: Marks) -> list[Question]:
    """Ask if "worked with" joins two of Canvas's groups, as after somebody has changed groups."""
    names = {s.sender.key: s.name for s in marks.senders(student) if s.is_group}
    found = [s.submission for s in history.scores if s.submission.sender.platform == "canvas"]
    group_of = {each.code: names[each.sender.key] for each in found if each.sender.key in names}
    answers = []
    for name in sorted(set(group_of.values())):
        others = (f"ignore {code}" for code in group_of if group_of[code] != name)
        answers.append(answer(f"If they are all in {name}", marks.team(student)[0].id, *others))
    text = 'Canvas has these students in several groups. If so, correct their "worked with".'
    return [Question(text, tuple(answers))] if len(answers) > 1 else []


def which_assignment(assignment: Assignment, chapters: Counter[str]) -> Question:
    found = ", ".join(f"{count} answered {name}" for name, count in chapters.most_common())
    advice = "If all of it is one assignment, run this again with --assignment NAME"
    text = (
        f"This folder is for {assignment.name}, but {found}. {advice}. Another needs a new --out."
    )
    return Question(text, hides_total=False)


def go_on_without(documents: list[Document], problems: list[str], who: str) -> Question:
    lines = dict.fromkeys(f"ignore {document.code}" for document in documents)
    reason = ". ".join(problems) or "No notebook is left"
    text = f"{reason}. If you get the right file, grade it with --for."
    return Question(text, (answer("To go on without it", who, *lines),))


def mark_by_hand(exercises: list[str], problem: str, who: str) -> Question:
    by_hand = answer("To mark it yourself (change the 0)", who, *exercises, points="0")
    if not problem.endswith(IN_WASM):
        return Question(f"{problem}.", (by_hand,))
    # Shells differ in how they quote, so an id with any other sign is not put into a command.
    name = f'"{who}"' if re.fullmatch(r"\w[\w .,:@+'()/-]*", who) else "NAME"
    advice = f"grade again with --student {name} --no-sandbox"
    text = f"{problem}. If you have read the whole submission and trust it, {advice}."
    return Question(text, (by_hand,))


def which_mark(item: str, marks: list[Mark], who: str) -> Question:
    given = {f"{mark.points:g}{'%' * mark.is_percent}": mark.by for mark in reversed(marks)}
    answers = (answer(f"For {by}'s {n}", who, f"choose {n} for {item}") for n, by in given.items())
    return Question(f"Which mark counts for {item}? The marks differ.", tuple(answers))


def still_holds(items: list[str], who: str, code: str) -> Question:
    text = f"Marked by hand before the work or its points changed: {', '.join(items)}."
    holds = answer("If it still holds", who, f"checked {code}")
    return Question(f"{text} Change the mark?", (holds,), hides_total=False)
