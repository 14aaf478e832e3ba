"""What a person adds: emailed files, merged and removed rows, and marks."""

import errno
import re
from pathlib import Path

import pytest

from rlcourse.notebook import stored

FLAG = "Marked by hand before the work or its points changed"


@pytest.fixture
def first(desk):
    files = {"a_11_901_hw.ipynb": desk.worth(1, "First"), "b_12_902_hw.ipynb": desk.worth(2)}
    desk.grade(download := desk.zip(files, day=50))
    return download


def test_an_emailed_file_is_given_to_a_named_student(desk, first):
    mail = desk.zip({"91_toy.ipynb": desk.worth(7)}, day=1)  # older than the download
    desk.answer(result := desk.grade(mail), "If it is from somebody else")
    assert len(result.table) == 3 and "Questions" not in desk.grade(mail).out
    desk.mark()
    assert desk.grade(mail, "--for", "12").totals == {"a": "1", "b": "7"}
    result = desk.grade(mail, "--for", "a")
    assert result.totals == {"a": "7", "b": "2"} and "no longer counts for b 12" in result.out
    for again in (mail, first):
        assert desk.grade(again).totals == {"a": "7", "b": "2"}
    assert "no student 'z'" in desk.grade(mail, "--for", "z").err


def test_rows_are_merged_and_removed_and_come_back(desk, first):
    desk.grade({"mine.ipynb": desk.worth(7), "test.ipynb": desk.worth(0)}, "--seed", 1)
    desk.mark("mine,,adjustment,-1,,", "mine,,Same as 11,,,By email", "test,,remove row,,,")
    result = desk.grade(first)
    assert result.totals == {"a": "", "b": "2"} and "test: this row is gone" in result.out
    desk.answer(result, "If mine.ipynb")
    result = desk.grade(first)
    assert result.totals == {"a": "6", "b": "2"}
    assert len(list(desk.out.glob("feedback/*"))) == 2
    desk.mark()
    assert desk.grade(first).totals == {"a": "1", "b": "2", "mine": "7", "test": "0"}


def test_an_answer_about_one_email_says_nothing_about_the_next_of_that_name(desk, first):
    desk.grade({"c_13_903_hw.ipynb": desk.partly(0)})
    asked = desk.grade({"Blatt.ipynb": desk.worth(7)})
    desk.mark(f",{asked.rows['Blatt']['id']},same as 13,,,")
    result = desk.grade({"Blatt.ipynb": desk.worth(7) + b" "})
    assert result.totals["c"] == "7" and "Whose is" in result.notes["Blatt"]


def test_a_partner_waits_while_the_markers_differ(desk, first):
    desk.grade({"c_13_903_hw.ipynb": desk.partly(0)})
    desk.mark(",13,worked with 11,,,", ",11,twice,1,,")
    (desk.out / "marks-2.csv").write_text("student,id,item,points\n,11,twice,3")
    assert desk.grade(first).totals == {"a": "", "b": "2", "c": ""}


def test_a_file_is_set_aside(desk, first):
    desk.grade({"a_LATE_11_950_hw.ipynb": desk.worth(7)})
    desk.mark("a,,ignore hw.ipynb,,,")
    error = desk.grade(first).err
    assert "line 2: 2 files are called" in error
    for name in ("a_LATE_11_950_hw.ipynb", error.split()[-2]):
        desk.mark(f"a,,ignore {name},,,Too late")
        result = desk.grade(first)
        assert result.totals["a"] == "1" and "Handed in late" not in result.notes["a"]
        assert "is set aside: Too late" in result.page("a") and "would earn 7" in result.out


def test_an_adjustment_is_one_students_own_and_leaves_no_negative_total(desk, first):
    desk.grade({"c_13_903_hw.ipynb": b"", "d_14_950_hw.ipynb": desk.worth(7)})
    desk.mark(",13,worked with 14,,,", ",14,adjustment,-10%,,Private", ",12,adjustment,-30,,")
    result = desk.grade(first)
    assert result.totals == {"a": "1", "b": "0", "c": "7", "d": "6.3"}
    assert "Private" in result.page("d") and "Private" not in result.page("c")


@pytest.mark.parametrize("pasted", [";;;;;\n   ,12,remove row,,,", '",12,remove row,,,";;;;;'])
def test_an_answer_is_pasted_into_a_spreadsheet_with_semicolons(desk, first, pasted):
    (desk.out / "marks.csv").write_text(f"student;id;item;points;out_of;reason\n{pasted}\n")
    assert desk.grade(first).totals == {"a": "1"}


def test_one_file_is_given_to_two_partners(desk, first):
    result = desk.grade({"hw.ipynb": desk.worth(7)}, "--for", "11", "--for", "b")
    assert result.totals == {"a": "7", "b": "7"} and "in this run: 1." in result.out


def test_a_written_problem_that_the_chapter_lacks_is_a_mistake(desk):
    blank = Path(__file__).parents[3] / "exercises/01_policy_gradient.ipynb"
    download = desk.zip(
        {"A.ipynb": blank.read_bytes().replace(b"*Click this", b"Because *Click this", 1)}
    )
    assert "not marked yet, and add nothing so far: 1." in desk.grade(download).out
    desk.mark("A,,written 1,1,2,", "A,,written 9,1,2,")
    assert re.fullmatch(
        r"(?s).*line 3: the item 'written 9' is not one of [^\n]*\n", desk.grade(download).err
    )


def test_a_persons_mark_is_flagged_when_the_work_that_it_judged_is_replaced(desk, first):
    lines = ["a,,written 1,2,3,", "a,,twice,3,,Nearly", "b,,twice,1,,"]
    desk.mark(*lines)  # and the next run already brings new code, with the same written answer
    result = desk.grade({"a_11_950_hw.ipynb": desk.worth(3, "First")})
    assert f"{FLAG}: twice." in result.notes["a"] and FLAG not in result.notes["b"]
    desk.grade({"a_11_951_hw.ipynb": desk.worth(3, "Second")})
    result = desk.grade(first)
    assert f"{FLAG}: written 1, twice" in result.notes["a"] and result.totals["a"] == "8"
    assert FLAG in (desk.out / "summary.html").read_text("utf-8")
    desk.mark("a,,written 1,2,3,Read again", "a,,twice,2,,Nearly", lines[2])
    assert FLAG not in desk.grade(first).out
    result = desk.grade({"a_11_952_proof.pdf": b"%PDF"})
    assert f"{FLAG}: written 1." in result.out
    desk.answer(result, "If it still holds")
    assert FLAG not in desk.grade(first).out


@pytest.mark.parametrize(
    "line, words",
    [
        ("nobody,,double,1,,", "no student 'nobody'"),
        (",11,doubel,1,,", "'doubel' is not one of"),
        (",11,double,15,,", "takes 0 to 1 points"),
        (",11,double,1/2,,", "not a number"),
        (",11,written 1,1,,", "out_of"),
        (",11,double,1,5,,Half", "put quotes"),
        (",11,same as z,,,", "no student 'z'"),
        (",11,ignore x.ipynb,,,", "there is no 'x.ipynb'"),
        (",11,remove row,1,,", "takes no points"),
    ],
)
def test_a_slip_in_the_marks_names_its_line(desk, first, line, words):
    desk.mark(line)
    result = desk.grade(first)
    assert result.code == 1 and "line 2" in result.err and words in result.err


@pytest.mark.parametrize(
    "code, words",
    [(errno.ENOSPC, "disk is full"), (errno.EROFS, "read-only"), (errno.EACCES, "may not write")],
)
@pytest.mark.parametrize("room", [0, 2, 5])
def test_a_disk_that_takes_no_more_is_explained_and_loses_nothing(
    desk, first, monkeypatch, code, words, room
):
    late, write, written = desk.zip({"a_11_950_hw.ipynb": desk.worth(7)}), stored.write, []

    def failing(path, content):
        if len(written) >= room:
            raise OSError(code, "Error", *[str(path)] * (code != errno.ENOSPC))
        written.append(write(path, content))

    with monkeypatch.context() as patch:
        patch.setattr(stored, "write", failing)
        result = desk.grade(late)
    assert result.code == 1 and words in result.err and "Errno" not in result.err
    assert desk.grade(late).totals == {"a": "7", "b": "2"}


def test_every_slip_in_the_marks_is_listed_at_once(desk, first):
    slips = [",11,double,15,,", ",11,double,1,5,,Half", "nobody,,double,1,,", ",11,same as z,,,"]
    desk.mark(*slips, ",12,double,1,,", ",12,twice,1,5,,Half", ",12,doubel,1,,")
    assert re.findall(r"line (\d)", desk.grade(first).err) == list("234578")
