"""Running again into the same folder: late work, regrades, a person's marks and edits."""

import json
import re
import shutil

import pytest

WRONG = "def row_sums(x):\n    return -x.sum(axis=1)"
HEADING = "student,id,item,points,out_of,reason\n"


@pytest.fixture(scope="module")
def first(toy, tmp_path_factory):
    files = {
        "studenta_11_901_91_toy.ipynb": toy.notebook(),
        "studenta_12_902_91_toy.ipynb": toy.notebook(row_sums=WRONG),
        "studentb_LATE_13_903_91_toy.ipynb": toy.notebook(row_sums=WRONG),
        "studentb_LATE_13_1004_91_toy-1.ipynb": toy.notebook(double=""),
        "studentc_14_905_photo.png": b"PNG",
        "studentd_15_906_x.ipynb": toy.of_cells(["def any_number(): return 1"]),
    }
    root = tmp_path_factory.mktemp("first")
    toy.folder(root / "class", files)
    (root / "hw.toml").write_text('chapter = "91_toy"\n[points]\ndouble = 1.5\nrow_sums = 2')
    assert toy.grade(root / "class", root / "out", "--assignment", root / "hw.toml").code == 0
    return root


@pytest.fixture
def root(first, tmp_path):
    return shutil.copytree(first, tmp_path / "copy")


def totals(result):
    return {row["id"]: row["total"] for row in result.table}


def test_the_assignment_is_remembered_and_nothing_is_marked_twice(toy, root):
    before = (root / "out/grades.csv").read_bytes()
    again = toy.grade(root / "class", root / "out")
    assert "in this run: 0." in again.out and "No mark changed" in again.out
    assert (root / "out/grades.csv").read_bytes() == before
    assert totals(again) == {"11": "3.5", "12": "1.5", "13": "2", "14": "", "15": ""}
    assert "twice" not in again.table[0] and again.table[0]["possible"] == "3.5"
    assert again.rows["studentd"]["status"] == "wrong chapter"
    assert re.search("late.*2 notebooks.*1004", again.rows["studentb"]["notes"])


def test_a_regrade_meets_the_same_problems_and_leaves_the_others(toy, root):
    (result,) = root.glob("out/records/results/studenta_12*")
    before = json.loads(result.read_bytes())
    again = toy.grade(root / "class", root / "out", "--student", "12", "--seconds", 30)
    assert "in this run: 1." in again.out and "No mark changed" in again.out
    after = json.loads(result.read_bytes())
    assert after["fingerprint"] != before["fingerprint"]
    assert after["verdicts"] == before["verdicts"] and after["verdicts"]["row_sums"]["case"]
    ambiguous = toy.grade(root / "class", root / "out", "--student", "studenta")
    assert ambiguous.code == 1 and "2 students are called" in ambiguous.err


def test_late_work_is_added_and_copying_from_the_feedback_earns_nothing(toy, root):
    (result,) = root.glob("out/records/results/studenta_12*")
    detail = json.loads(result.read_bytes())["verdicts"]["row_sums"]["detail"]
    copied = f"def row_sums(x):\n    return {detail.partition('expected = ')[2]}"
    files = {
        "studenta_LATE_12_950_a.ipynb": toy.notebook(row_sums=copied),
        "studentb_LATE_13_1951_b.ipynb": toy.notebook(),
        "studente_LATE_16_952_e.ipynb": toy.notebook(),
    }
    late = toy.grade(toy.folder(root / "late", files), root / "out", "--resubmissions")
    expected = {"11": "3.5", "12": "1.5", "13": "3.5", "14": "", "15": "", "16": "3.5"}
    assert totals(late) == expected
    for text in (late.out, (root / "out/changes.txt").read_text("utf-8")):
        assert "studentb 13: total 2 → 3.5, double 0 → 1.5" in text
        assert "studente 16: new" in text and "studenta 12:" not in text
    assert totals(toy.grade(root / "class", root / "out")) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace(",", ";").replace("2.5", "2,5").encode("utf-8-sig"),
        lambda text: ("Marks,,\n\n" + text.upper() + ",,,,,\n").replace("\n", "\r\n").encode(),
    ],
)
def test_a_persons_marks_survive_reruns(toy, root, save):
    lines = (
        ",12,row_sums,1,,Half\nstudenta,11,written 1,2.5,3,Good\nstudentb,,adjustment,-1,,Late\n"
    )
    lines += (
        "studentc,,written 1,0,,\nstudentc,,double,1.5,,On paper\nstudentc,,row_sums,0,,On paper\n"
    )
    (root / "out/marks.csv").write_bytes(saved := save(HEADING + lines))
    for _ in range(2):
        result = toy.grade(root / "class", root / "out")
        assert totals(result) == {"11": "6", "12": "2.5", "13": "1", "14": "1.5", "15": ""}
    assert (root / "out/marks.csv").read_bytes() == saved
    assert result.table[0]["possible"] == "6.5"
    assert result.rows["studentc"]["status"] == "marked by hand"
    assert "Not marked yet: written 1" in result.rows["studentb"]["notes"]
    assert "instructor: half" in result.page("studenta").lower()


def test_an_edited_gradebook_is_never_overwritten(toy, root):
    for name, new in [("grades.csv", "grades.new.csv"), ("grades.new.csv", "grades.new2.csv")]:
        (root / "out" / name).write_text("student\nmine")
        result = toy.grade(root / "class", root / "out")
        assert new in result.out and len(toy.table(root / "out" / new)) == 5
        assert (root / "out" / name).read_text() == "student\nmine"
    assert (root / "out/grades.csv").read_text() == "student\nmine"


@pytest.mark.parametrize(
    "text, words",
    [
        ('chapter = "nothing"', "one of"),
        ('chapter = "toy"\n[points]\ndoubel = 1', "has no 'doubel'"),
        ('chapter = "toy"\n[points]\ndouble = "2"', "must be a number"),
        ('chapter = "toy"\ndouble = 2', "'double' is unknown"),
        ("chapter = toy", "line 1"),
        ('format = 2\nchapter = "toy"', "later version"),
    ],
)
def test_a_bad_assignment_file_is_explained(toy, root, text, words):
    (root / "hw.toml").write_text(text)
    result = toy.grade(root / "class", root / "out", "--assignment", root / "hw.toml")
    assert result.code == 1 and words in result.err


def test_records_of_a_later_version_are_refused(toy, root):
    (root / "out/records/settings.json").write_text('{"format": 5}')
    assert "later version" in toy.grade(root / "class", root / "out").err
