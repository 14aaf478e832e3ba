"""Telling students apart by the names in a download."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlcourse.classroom import CourseError
from rlcourse.grading.intake import layout
from rlcourse.grading.intake.download import open_download, printable
from rlcourse.grading.intake.sorting import Sender
from rlcourse.grading.spreadsheet import as_text

M = "_assignsubmission_file"
BB = "_attempt_2025-05-01-09-30-00"
LAYOUTS = [
    ("files", ["A.ipynb", "B.ipynb", "B.py", "B_updated.ipynb", "91_toy.ipynb"], "91_toy, A, B"),
    ("files", ["hw_2024_101_all/A.ipynb", "hw_2024_101_all/B.ipynb"], "A, B"),
    ("files", ["a_2024_101_hw.ipynb", "b_2024_102_hw.ipynb"], "a_2024_101_hw, b_2024_102_hw"),
    ("files", ["a_2024_101_hw.ipynb", "B.ipynb", "C.ipynb"], "B, C, a_2024_101_hw"),
    ("folders", ["A/91_toy.ipynb", "B/work/exercises/91_toy.ipynb", "C/"], "A, B, C"),
    ("folders", ["hw/A/x.ipynb", "hw/B/x.ipynb", "__MACOSX/hw/._A", "hw/.DS_Store"], "A, B"),
    ("folders", ["A/b_12_902_x.ipynb", "B/x.ipynb"], "A, B"),
    ("one", ["A/x.ipynb"], "A"),
    ("one", ["A.ipynb"], "A"),
    ("one", ["late/A.ipynb"], "A"),
    ("one", ["A/work/exercises/91_toy.ipynb", "A/work/exercises/91_toy_updated.ipynb"], "A"),
    ("canvas", ["a_11_901_x.ipynb", "a_LATE_12_902_x_1_2.ipynb", "b_13_text.html"],
     "a 11, a 12, b 13"),
    ("canvas", ["s1/a_11_901_x.ipynb", "s1/b_12_902_x.ipynb", "s2/c_13_903_x.py", "s2/D.py"],
     "D, a 11, b 12, c 13"),
    ("canvas", ["_11_901_x.ipynb", "_LATE_11_902_x.ipynb", "b_12_903_x.py"], "11 11, b 12"),
    ("canvas", ["a_11_901_hw.ipynb", *(f"a_11_90{i}_page.jpg" for i in range(2, 7))], "a 11"),
    ("canvas", [f"a_LATE_11_90{i}_hw-{i}.ipynb" for i in range(5)], "a 11"),
    ("canvas", ["anon_k7Lm2_903_x.ipynb", "anon_k7Lm2_904_y.ipynb", "LATE_anon_12345_902_x.py"],
     "anon 12345, anon k7Lm2"),
    ("canvas", ["group_1_11_901_x.ipynb", "group_1_11_902_y.ipynb", "team2_12_903_x.ipynb"],
     "group_1 11, team2 12"),
    ("canvas", ["a_11_901_hw.ipynb", "b_12_901_hw.ipynb"], "a 11, b 12"),  # partners share a file
    ("canvas", ["a_11_901_w.zip", "a_11_901_w/hw.ipynb", "b_12_902_x.ipynb"], "a 11, b 12"),
    ("moodle", [f"Student A_1{M}_/x.ipynb", f"Student A_2{M}/x.ipynb"], "Student A 1, Student A 2"),
    ("moodle", [f"É_B_1{M}_x.ipynb", f"É_B_1{M}_y.pdf", f"学生_2{M}_x.ipynb"], "É_B 1, 学生 2"),
    ("moodle", [f"A_11{M}_hw_2024_101_x.ipynb"], "A 11"),
    ("moodle", [f"A_1{M}/B_2{M}_x.ipynb", "C_3_assignsubmission_onlinetext/a.html"], "A 1, C 3"),
    ("moodle", [f"Team_1_55{M}/x.ipynb", f"Default group{M}/x.ipynb"], "Default group, Team_1 55"),
    ("blackboard", [f"Hw_1_a_b{BB}_x.ipynb", f"Hw_1_c_b{BB}_x.ipynb", f"Hw_1_123{BB}.txt"],
     "123 123, a_b a_b, c_b c_b"),
    ("blackboard", [f"Hw_a_user{BB}_x.ipynb", f"Hw_a_b{BB}_x.ipynb"], "a_b a_b, a_user a_user"),
    ("blackboard", [f"Hw_u1{BB}_x.ipynb".replace("attempt", "poging")], "u1 u1"),
    ("canvas", ["team_12_101_9001_x.ipynb", "b_102_9002_2027_x.ipynb"], "b 102, team_12 101"),
    ("brightspace", ["11-5 - A B-C - Jan 1, 2027 1000 AM/x.ipynb", "index.html",
                     "11-5 - A B-C - Jan 2, 2027 900 PM/x.ipynb",
                     "12-5 - D - 3 January 2027 1000 - x - y.ipynb"], "A B-C 11, D 12"),
]  # fmt: skip
AMBIGUOUS = [
    (["A/old.ipynb", "A/A final.ipynb", "B/hw1.ipynb", "B/hw1 (2).ipynb"], "folders", 2),
    (["A/x.ipynb", "B/x.ipynb", "exercises/91_toy.ipynb"], "folders", 3),
    (["sec1/a.ipynb", "sec1/b.ipynb", "sec2/c.ipynb", "d.ipynb"], "sections", 4),
    (["Section A/a/hw.ipynb", "Section A/b/hw.ipynb", "Section B/a/hw.ipynb"], "sections", 3),
    (["A/exercises/91_toy.ipynb", "A/notebooks/91_toy.ipynb"], "one", 1),
    (["A/hw.ipynb", "A/proof.pdf"], "one", 1),
    (["hw1_2024_12345_a.ipynb", "hw1_2024_12346_b.ipynb", "hw1_2023_11001_d.ipynb"], "files", 3),
    (["hw1_2024_12345_a.ipynb", "hw1_2024_12346_b.ipynb", "ex_2023_11001_d.ipynb"], "canvas", 2),
    ([f"cs_285_10{i}_x.ipynb" for i in range(4)], "files", 4),
    (["hw_10_200_a.ipynb", "hw_10_200_b.ipynb"], "files", 2),
    ([f"{n}_2{min(i, 3)}_10{i}_hw.ipynb" for i, n in enumerate("abcde")], "files", 5),
    (["hw1_2024_12345_a.IPYNB", "hw1_2024_12346_b.IPYNB"], "files", 2),
    (["sec1/a.ipynb", "sec1/b.ipynb", "sec2/"], "sections", 2),
    (["monday/a.ipynb", "monday/b.ipynb", "friday/c.ipynb"], "sections", 3),
    (["monday/a/hw.ipynb", "monday/b/hw.ipynb", "friday/c/hw.ipynb"], "sections", 3),
    (["A/mine.ipynb", "A/second try.ipynb", "B/x.ipynb"], "folders", 2),
    (["A/old.ipynb", "A/new.ipynb"], "one", 1),
]


def sort(path, name=None):
    with open_download(path, []) as download:
        return layout.sort(download, ["toy", "other_toy"], {}, name)


def students(sorting):
    return ", ".join(sorted(f"{owner.name} {owner.id}".strip() for owner in sorting.sent))


@pytest.mark.parametrize("name, paths, expected", LAYOUTS)
def test_the_names_tell_the_senders_apart(name, paths, expected, toy, tmp_path):
    files = dict.fromkeys(paths, b"")
    (tmp_path / "download.zip").write_bytes(toy.zip(files))
    for path in (tmp_path / "download.zip", toy.folder(tmp_path / "download", files)):
        for sorting in (sort(path), sort(path, name)):
            assert (sorting.layout, students(sorting)) == (name, expected)


@pytest.mark.parametrize("paths, name, count", AMBIGUOUS)
def test_two_layouts_with_different_students_are_refused(paths, name, count, desk):
    path = desk.zip(dict.fromkeys(paths, desk.worth(7)))
    refused = desk.grade(path)
    assert refused.code == 1 and f"--layout {name}: {count} student" in refused.err
    assert not list(desk.out.rglob("*.json"))
    result = desk.grade(path, "--layout", name)
    assert f"Layout: {name}, {count} student" in result.out
    assert [row["total"] for row in result.table] == ["7"] * count
    assert f"Layout: {name}, {count} student" in desk.grade(path).out  # it is asked only once


def test_a_corrected_layout_replaces_the_rows_of_the_wrong_one(desk):
    path = desk.zip(dict.fromkeys(["mon/a.ipynb", "mon/b.ipynb", "fri/c.ipynb"], desk.worth(7)))
    assert list(desk.grade(path, "--layout", "folders").totals) == ["fri", "mon"]
    assert list(desk.grade(path, "--layout", "sections").totals) == ["a", "b", "c"]
    assert len(list(desk.out.glob("feedback/*"))) == 3
    with pytest.raises(CourseError, match="no file is named"):
        sort(path, "moodle")


def test_a_single_file_keeps_its_owner(toy, tmp_path):
    owners = {f"A_7{M}/x.ipynb": "A 7", "B/91_toy.ipynb": "B", "C.ipynb": "C"}
    owners["d_11_901_x.py"] = "d 11"
    toy.folder(tmp_path, dict.fromkeys(owners, b""))
    assert {name: students(sort(tmp_path / name)) for name in owners} == owners


def test_two_nameless_files_are_not_taken_for_one_student(desk):
    desk.grade({"91_toy.ipynb": desk.worth(1)})
    result = desk.grade({"91_toy.ipynb": desk.worth(2)})
    assert sorted(row["total"] for row in result.table) == ["1", "2"]


def test_the_same_name_in_two_sections_is_two_students(desk):
    names = ["sec1/a.ipynb", "sec1/b.ipynb", "sec2/a.ipynb"]
    desk.grade(dict.fromkeys(names, desk.worth(1)), "--layout", "sections")
    desk.answer(desk.grade({"b.ipynb": desk.worth(2)}), "with 2 points")
    table = desk.grade({"hw.ipynb": desk.worth(3)}, "--for", "file:sec2/a").table
    assert [(row["student"], row["id"], row["total"]) for row in table] == [
        ("a", "file:sec1/a", "1"),
        ("a", "file:sec2/a", "3"),
        ("b", "file:sec1/b", "2"),
    ]


def test_blackboards_receipts_name_the_students_and_its_dates_order_the_attempts(desk):
    files = {}
    for day, total in [(9, 7), (1, 1)]:
        stem = f"Sheet 1_a_b_attempt_2025-05-0{day}-09-30-00"
        files[f"{stem}.txt"] = "Name: Student A (a_b)\r\nAssignment: Sheet 1"
        files[f"{stem}_v{10 - day}.ipynb"] = desk.worth(total)
    (row,) = desk.grade(files).table
    assert (row["student"], row["id"], row["total"]) == ("Student A", "a_b", "7")


@pytest.mark.parametrize(
    "earlier, later",
    [
        ("Jan 9, 2027 1000 AM", "Feb 1, 2027 900 AM"),
        ("Jan 1, 2027 1230 AM", "Jan 1, 2027 115 AM"),
        ("Jan 1, 2027 900 AM", "Jan 1, 2027 100 PM"),
        ("Fri, Jan 1, 2027 at 900 AM", "Sat, Jan 2, 2027 at 800 AM"),
        ("31 December 2026 2359", "1 January 2027 0001"),
    ],
)
def test_brightspaces_dates_order_the_submissions(desk, earlier, later):
    files = {f"11-5 - A - {d}/x.ipynb": desk.worth(n) for d, n in [(later, 7), (earlier, 1)]}
    assert desk.grade(files).totals == {"A": "7"}


def test_a_gradescope_export_gives_each_member_of_a_group_a_row(desk):
    metadata = """---
submission_71:
  :submitters:
  - :name: Student A
    :sid: '007'
    :email: a@example.org
  - :name: Student B
    :sid:
    :email: b@example.org
  :created_at: 2027-01-01 10:00:00.000000000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 0.0
submission_72:
  :submitters:
  - :name: Student C
    :email: c@example.org
"""
    files = {"submission_71/x.ipynb": desk.worth(3), "submission_72/x.ipynb": desk.worth(4)}
    files = {f"assignment_9_export/{name}": content for name, content in files.items()}
    place = "assignment_9_export/submission_metadata.yml"
    result = desk.grade(files | {place: metadata})
    assert result.totals == {"Student A": "3", "Student B": "3", "Student C": "4"}
    assert result.table[0]["id"] == "a@example.org"
    assert "damaged" in desk.grade(files | {place: metadata[:30]}).err


@given(st.text(st.characters(), min_size=1, max_size=300))
def test_any_name_makes_a_safe_file_name_and_a_safe_cell(name):
    name = printable(name)
    key = Sender("", name).filename
    assert len(key.encode()) < 200 and not set(key) & set('/\\.:*?"<>|\0')
    assert key.casefold() != Sender("", name + " ").filename.casefold()
    assert not as_text(name).lstrip().startswith(tuple("=+-@"))


def test_a_spreadsheet_would_alter_no_name():
    names = ["007", "1-2", "a;=1", "12345", "Ann-B"]
    assert list(map(as_text, names)) == ["'007", "'1-2", "a;'=1", "12345", "Ann-B"]
