"""Written answers, from a download through marking.html and the markers' files to the upload."""

import csv
import itertools
import json
import random
import re
from pathlib import Path

import jupytext
import pytest
from nbconvert import PythonExporter

from rlcourse.checks.framework.exercise import module_name
from rlcourse.classroom import assignment_notebook, blanking, checks_folder, course_root, markup
from rlcourse.grading.reports import lessons, similar
from rlcourse.grading.running import workers
from rlcourse.notebook import stamps
from tests.browser.conftest import browser  # noqa: F401
from tests.course.marker import Marker
from tests.grading.gradebook.term import mark_without_running

FIRST = '01_policy_gradient = { "written 1" = 3 }'  # its rubric has six lines of 1 mark
OWN = '20_pool = { double = 0, "written 1" = 4 }'  # one line of 2 marks
POOL = Path("solutions/source/20_pool.py")
NAMES = "ABCDEF"
ROSTER = "Student,ID,SIS User ID,SIS Login ID,Section,Homework (7)\n    Points Possible,,,,,7\n"
ROSTER += "".join(f'"{name}, Student",{ord(name)},,,1,\n' for name in NAMES)
PROOF = "The log of the episode's probability is a sum, and $P$ does not depend on $\\theta$, so "


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


class Class:
    def __init__(self, own_class, rlcourse):
        self.own_class, self.rlcourse, self.files = own_class, rlcourse, itertools.count(100)
        Path("in").mkdir()
        Path("roster.csv").write_text(ROSTER)
        self.set(FIRST, OWN)

    def set(self, *lines):
        course = self.own_class("\n".join(["[assignments.hw]", *lines]))
        source = assignment_notebook.compose(course.assignments["hw"], course)
        self.blank = blanking.blank(source, course.folder)
        self.worked = blanking.solution(source, course.folder)
        stamps.stamp(self.blank)
        Path("exercises").mkdir(exist_ok=True)
        Path("exercises/hw.ipynb").write_text(json.dumps(self.blank))

    def path(self, name, suffix):
        return Path("in", f"{name.lower()}student_{ord(name)}_{next(self.files)}_hw{suffix}")

    def hand_in(self, name, *answers, keep_prompt=False):
        answers, cells = list(answers), []
        for cell in self.blank.cells:
            is_answered = cell.source == blanking.YOUR_ANSWER and (answers and answers[0])
            if keep_prompt or not is_answered:
                cells.append({"cell_type": cell.cell_type, "source": cell.source})
            if is_answered:
                cells.append({"cell_type": "markdown", "source": answers[0]})
            del answers[: cell.source == blanking.YOUR_ANSWER]
        for old in Path("in").glob(f"{name.lower()}student_*"):
            old.unlink()
        self.path(name, ".ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))

    def grade(self):
        """The totals that are uploaded."""
        options = "--out=out", "--assignment=hw", "--no-sandbox", "--roster=roster.csv"
        Path("roster.csv").touch()
        code, self.said = self.rlcourse("grade", "in", *options)
        assert code == 0, self.said
        self.rows = {chr(int(row["id"])): row for row in table("out/grades.csv")}
        return {chr(int(row["ID"])): float(row["Homework (7)"]) for row in table("out/upload.csv")}

    def type(self, *lines, file="marks.csv"):
        Path("out", file).write_text("\n".join(["student,id,item,points,out_of,reason", *lines]))


@pytest.fixture
def hw(own_class, rlcourse, monkeypatch):
    monkeypatch.setattr(workers, "run", mark_without_running)
    return Class(own_class, rlcourse)


@pytest.fixture
def marker(browser):  # noqa: F811
    opened = []
    yield lambda name: opened.append(Marker(browser, "out", name)) or opened[-1]
    for each in opened:
        each.context.close()
        assert not each.errors


def test_each_rubric_of_the_course_is_a_list_that_adds_up():
    sources = sorted(course_root().glob("solutions/source/*.py"))
    problems = [problem for source in sources for problem in markup.written_problems(source)]
    assert len(problems) >= 24
    for problem in problems:
        marks = [float(marks) for marks, _ in markup.RUBRIC_LINE.findall(problem.rubric)]
        assert sum(marks) == problem.marks > 0 and problem.answer and problem.statement
        assert "Rubric" not in problem.answer + problem.statement


def test_each_exercise_links_to_a_part_of_its_lesson(own_class):
    link = "Return $2x$. See [it](../notebooks/04_trpo.ipynb#The-surrogate)."
    POOL.write_text(POOL.read_text("utf-8").replace("Return $2x$.", link), "utf-8")
    course = own_class('address = "https://example.org/rl"')
    own = lessons.links("pool", course)
    assert own.keys() == {"double"}
    assert own["double"].address == "https://example.org/rl/notebooks/04_trpo.html#the-surrogate"
    for source in course_root().glob("solutions/source/*.py"):
        links = lessons.links(module_name(source.stem), course)
        lost = [e for e in checks_folder.exercises(source.stem, []) if links[e].address[-1] == "#"]
        assert not lost, f"give these of {source.stem} a heading of the lesson in taught.toml"
    local = lessons.links("trpo", own_class(""))["tv_step"].address
    assert local == (course_root() / "notebooks/04_trpo.ipynb").as_uri() + "#The-trust-region"


def test_only_an_answer_that_is_certainly_blank_is_marked_at_once(hw):
    hw.hand_in("A")
    hw.hand_in("B", "Below the prompt.", keep_prompt=True)
    hw.hand_in("C")
    hw.path("C", ".pdf").write_bytes(b"%PDF")
    hw.hand_in("D", "![](data:image/png;base64,AAAA)")
    hw.hand_in("E", "0")
    tried = Path("exercises/hw.ipynb")  # the instructor has given the same answer there
    tried.write_text(tried.read_text().replace(blanking.YOUR_ANSWER, "0"))
    hw.blank.cells = [c for c in hw.blank.cells if "Written problem 2" not in c.source]
    hw.hand_in("F")
    assert hw.grade() == {"A": 0}
    assert [hw.rows[name]["status"] for name in "AB"] == ["graded", "to be marked"]
    assert "until their written answers are marked: 5" in hw.said
    assert "6 marks are worth 3 points" in json.dumps(hw.worked)


SCAN = [{"output_type": "display_data", "data": {"image/png": "AAAA"}}]
ASTRAY = {
    "text": {"cell_type": "markdown", "source": "Astray, $x^2$."},
    "comment": {"cell_type": "code", "source": "# Written problem 1\n# Astray."},
    "scan": {"cell_type": "code", "source": "Image('Astray.jpg')", "outputs": SCAN},
}


def astray(hw, name, *answers, cell=None, place="above"):
    """Hand in the answers, and one more cell that is not in the place of the first."""
    hw.hand_in(name, *answers)
    (path,) = Path("in").glob(f"{name.lower()}student_*")
    cells = json.loads(path.read_bytes())["cells"]
    above = next(n for n, cell in enumerate(cells) if "# Written problem" in cell["source"])
    cells.insert({"top": 0, "above": above, "end": len(cells)}[place], cell)
    path.write_text(json.dumps({"nbformat": 4, "cells": cells}))


@pytest.mark.parametrize(
    "kind, place", [("text", "top"), ("text", "end"), *((kind, "above") for kind in ASTRAY)]
)
def test_an_answer_in_the_wrong_place_is_marked_and_outlasts_late_code(hw, marker, kind, place):
    astray(hw, "A", "", "The other.", cell={"cell_type": "code", "source": "print(1)  # a try"})
    astray(hw, "B", "", "The other.", cell=ASTRAY[kind], place=place)
    hw.grade()
    assert [hw.rows[name]["written 1"] for name in "AB"] == ["0", ""]
    assert "perhaps answered elsewhere in the notebook: written 1" in hw.rows["B"]["notes"]
    person = marker("One")
    person.go_to("Astray")
    assert "added text elsewhere" in person.answer() and "Exercise" not in person.answer()
    person.press("f")
    person.save()
    for _ in range(2):
        hw.grade()
        assert [hw.rows[name]["written 1"] for name in "AB"] == ["0", "3"]
        hw.hand_in("B")


def test_answers_that_point_to_different_text_do_not_share_a_mark(hw, marker):
    for name, text in {"A": "A proof.", "B": "No idea."}.items():
        astray(hw, name, "See above.", cell={"cell_type": "markdown", "source": text})
    astray(hw, "C", "Part 3. " * 20, cell=ASTRAY["text"])
    hw.grade()
    person = marker("One")
    person.go_to("Part 3")
    assert "Astray" not in person.answer()
    person.page.click("#answer summary")
    assert "Astray" in person.answer()
    person.go_to("A proof")
    person.press("f")
    person.save()
    hw.grade()
    assert [hw.rows[name]["written 1"] for name in "ABC"] == ["3", "", ""]


def test_two_scans_in_the_wrong_place_are_two_answers(hw, marker):
    for name in "AB":
        pasted = {"scan.png": {"image/png": name * 4}}
        cell = {
            "cell_type": "markdown",
            "source": "![](attachment:scan.png)",
            "attachments": pasted,
        }
        astray(hw, name, cell=cell)
    hw.grade()
    person = marker("One")
    assert "a picture: see the notebook" in person.answer()
    assert person.text("progress") == "0 of 2 marked"


@pytest.mark.parametrize("form", ["nbconvert", "py:percent", "py:light", "badge"])
def test_what_an_editor_adds_is_no_answer(hw, form):
    if form == "badge":
        link = (
            '<a href="https://colab.research.google.com/github/a/b"><img alt="Open In Colab"/></a>'
        )
        astray(hw, "A", cell={"cell_type": "markdown", "source": link}, place="top")
    else:
        is_jupyter = form == "nbconvert"
        export = PythonExporter().from_notebook_node(hw.blank)[0] if is_jupyter else None
        hw.path("A", ".py").write_text(export or jupytext.writes(hw.blank, form), "utf-8")
    assert hw.grade() == {"A": 0}


def test_two_markers_share_a_class(hw, marker):
    hw.hand_in("A", PROOF + "only the policy is left.", "<img src=x onerror=alert(1)> </script>")
    hw.hand_in("B", PROOF + "only the policy is left.")
    hw.hand_in("C", PROOF + "only the policy stays.")
    hw.hand_in("D", "No idea")
    assert hw.grade() == {}
    one, two = marker("One"), marker("=Twö, B")
    one.go_to("is left")
    assert one.page.locator("#answer svg").count() == 2 and "second way" not in one.answer()
    assert "2 students have exactly this answer" in one.text("notes")
    assert "policy stays" in one.text("similar") and "finitely many" in one.text("model")
    assert "Student" not in one.page.inner_text("body")
    one.press("n", "1", "2", "4", "2")
    assert "A, Student" in one.text("who") and one.text("total") == "2 of 6 marks = 1 of 3 points"
    one.comment(comment := '=1+1, "said" <b>it</b>;-\'s\nfine')
    one.go_to("stays")
    one.press("p", "3", "Enter")
    assert "No idea" in one.answer()
    one.press("0", "c", "Tab", "Space")
    one.page.reload()
    assert "No idea" in one.answer() and one.page.input_value("#comment") == comment
    assert one.text("progress") == "3 of 3 marked" and "Save 3 changes" in one.text("save")
    assert not [row for row in table(one.save()) if row["reason"].startswith("=")]
    assert hw.grade() == {"B": 1, "C": 1.5, "D": 0}
    feedback = Path("out", hw.rows["B"]["feedback"]).read_text("utf-8")
    assert ">=1+1, &#34;said&#34; &lt;b&gt;it&lt;/b&gt;;-&#39;s</p><p>fine" in feedback
    assert "zero mean" in feedback and "Dropping the past" not in feedback

    two.go_to("stays")  # on the page from before that run
    two.press("f")
    two.page.select_option("#problem", index=1)
    assert two.answer() == "<img src=x onerror=alert(1)> </script>"
    two.press("1")
    assert two.save().name == "marks-_Twö_B.csv"
    assert hw.grade() == {"A": 5, "B": 1, "D": 0} and hw.rows["C"]["total"] == ""
    one.page.reload()
    assert "1 with different marks" in one.text("progress")
    hw.type(re.search(r"For =Twö, B's 3:\n *(.*)", hw.said)[1])
    assert hw.grade()["C"] == 3
    assert "✓ Factoring out <span" in Path("out", hw.rows["C"]["feedback"]).read_text("utf-8")

    two.page.select_option("#problem", index=0)
    two.page.click("#lines li:nth-child(4) button")
    two.page.fill("#line-marks", "3")
    two.press("Enter")
    two.save("marks-_Twö_B (1).csv")
    assert hw.grade() == {"A": 6, "B": 2, "C": 3, "D": 0} and "set this line to 3" in hw.said

    hw.hand_in("D", "Now I know")
    hw.hand_in("B", PROOF + "only the policy is left.", "Late")
    assert hw.grade() == {"A": 6, "C": 3} and hw.rows["B"]["written 1"] == "2"
    elsewhere = marker("one")  # on another computer
    elsewhere.go_to("Now I know")
    assert "replaces an answer" in elsewhere.text("notes")
    elsewhere.press("p", "5")
    elsewhere.save()
    assert hw.grade() == {"A": 6, "C": 3, "D": 0.5}


def test_an_answer_goes_by_its_title(hw, marker):
    hw.hand_in("A", "About episodes", "About doubling")
    hw.grade()
    one = marker("One")
    one.press("1")
    one.save()
    hw.set(OWN, FIRST.replace("3", "6"))
    hw.hand_in("B", "Twice", "Scores")
    hw.grade()
    assert (hw.rows["A"]["written 1"], hw.rows["A"]["written 2"]) == ("", "1")
    assert "Problem 1 of this notebook is now written 2" in hw.rows["A"]["notes"]
    one.page.reload()
    one.page.select_option("#problem", index=0)
    one.go_to("About doubling")
    one.press("f")
    one.save()
    hw.type(",66,written 1,1,,", ",66,written 2,1,,")
    assert hw.grade() == {"A": 5, "B": 2}

    hw.set(OWN, FIRST.replace("written 1", "written 2"))
    hw.hand_in("C")
    assert hw.grade() == {"C": 0} and "is not a problem of this assignment" in hw.said
    assert hw.rows["A"]["written 2"] == "" and "changed: written 2" in hw.rows["B"]["notes"]
    one.page.reload()
    one.page.select_option("#problem", index=1)
    one.go_to("About episodes")
    assert "may answer another problem" in one.text("notes") and "second way" in one.answer()


def test_a_rubric_in_prose_and_one_that_changes(hw, marker):
    listed = POOL.read_text("utf-8")
    POOL.write_text(listed.replace("- 2: Says why.", "2 for saying why."), "utf-8")
    hw.set(OWN)
    hw.hand_in("A", "Because")
    hw.grade()
    one = marker("One")
    assert "2 for saying why" in one.text("advice")
    one.press("m", "1", ".", "5", "Enter")
    saved = one.save()
    assert hw.grade() == {"A": 3}
    saved.write_text(saved.read_text("utf-8").replace('"1.5"', "0.5"), "utf-8")
    assert hw.grade() == {"A": 1}

    POOL.write_text(listed, "utf-8")
    hw.grade()
    one.page.reload()
    one.press("0", "1")
    one.save()
    POOL.write_text(listed.replace("- 2: Says", "- 0.5: First.\n# - 1.5: Says"), "utf-8")
    assert hw.grade() == {"A": 3}
    POOL.write_text(listed.replace("Says why", "Something else"), "utf-8")
    assert hw.grade() == {}
    one.page.reload()
    assert "mark it again" in one.text("notes")


def test_shares_cover_each_answer_once_and_a_new_line_takes_marks_away(hw, marker):
    hw.set(OWN)
    for name in NAMES:
        hw.hand_in(name, f"Because of {name}")
    hw.grade()
    seen = []
    for share in "12":
        at = marker(share)
        at.page.fill("#shares", "2")
        at.page.fill("#share", share)
        at.press("Enter", "l")
        at.page.fill("#line-text", "<b>Unclear</b>")
        at.page.fill("#line-marks", "-0.5")
        at.press("Enter")
        assert "<b>Unclear</b>" in at.page.text_content("#lines")
        while at.page.is_enabled("#todo"):
            seen.append(at.answer())
            at.press("1", "2", "Enter")
        at.save()
    assert len(seen) == len(set(seen)) == 6 and hw.grade() == dict.fromkeys(NAMES, 3)


def test_typed_files_that_differ_are_a_question(hw):
    hw.set(OWN)
    hw.hand_in("A", "Because")
    hw.hand_in("B", "Since")
    hw.grade()
    hw.type(",65,written 1,2,,", ",66,written 1,1,,", ",66,adjustment,1,,")
    hw.type(",65,written 1,3,,", ",66,written 1,1,,", ",66,adjustment,1,,", file="marks-X.csv")
    assert hw.grade() == {"B": 2}
    hw.type(",65,written 1,2,,", ",65,choose 3 for written 1,,,")
    assert hw.grade() == {"A": 3, "B": 2}


def test_any_sequence_of_keys_reloads_and_regrades(hw, marker):
    """Against a model in which each marker has a set of ticks for each text."""
    rng, texts = random.Random(1), dict(zip("ABC", "xyy", strict=True))
    hw.set(FIRST)
    for name, text in texts.items():
        hw.hand_in(name, f"Text {text}")
    hw.grade()
    markers = [marker("One"), marker("Two")]
    ticks, saved = [{}, {}], [{}, {}]
    for step in range(24):
        who = rng.randrange(2)
        at, own = markers[who], ticks[who]
        for key in rng.choices(["1", "2", "5", "0", "f", "u", "ArrowRight", "ArrowLeft"], k=3):
            text = at.answer()[-1]
            at.press(key)
            if key in "125":
                own[text] = own.get(text, set()) ^ {key}
            elif key in "0f":
                own[text] = set("123456" if key == "f" else "")
            elif key == "u":
                own.pop(text, None)
        if rng.random() < 0.3:
            at.page.reload()
        if rng.random() < 0.4:
            at.save(f"marks-{rng.random()}.csv")  # the older copies stay in the folder
            saved[who] = dict(own)
        if step % 4 == 3:
            texts[name := rng.choice("ABC")] = rng.choice("xyz")
            hw.hand_in(name, f"Text {texts[name]}")
            marks = {n: {len(s[t]) / 2 for s in saved if t in s} for n, t in texts.items()}
            assert hw.grade() == {n: given.pop() for n, given in marks.items() if len(given) == 1}


def test_groups_are_those_of_comparing_every_pair():
    rng = random.Random(0)
    bases = [rng.choices("abcdefgh", k=rng.randint(1, 40)) for _ in range(15)]
    texts = [
        " ".join(w if rng.random() > 0.03 else "x" for w in rng.choice(bases)) for _ in range(200)
    ]
    runs, firsts, expected = list(map(similar._runs, texts)), [], []
    for index, own in enumerate(runs):
        near = (f for f in firsts if len(own & runs[f]) >= 0.7 * len(own | runs[f]))
        expected.append(next(near, index))
        firsts += [index] * (expected[-1] == index)
    assert similar.groups(texts) == expected and 15 <= len(firsts) < 100
