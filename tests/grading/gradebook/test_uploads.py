"""Which of a student's files count, and what the row says about the others."""

import os
import sys

import pytest

from rlcourse.grading import limits

M = "_assignsubmission_file"


def other_chapter(toy, body="return 1"):
    return toy.of_cells([f"def any_number():\n    {body}"])


@pytest.mark.parametrize("order", [1, -1])
def test_the_best_notebook_of_a_submission_counts(desk, toy, order):
    files = {
        "old": desk.worth(3),
        "new": desk.worth(4),
        "Untitled": toy.of_cells(["def twice(): 1"]),
    }
    result = desk.grade({f"A_12{M}/{name}.ipynb": files[name] for name in list(files)[::order]})
    assert result.totals == {"A": "4"} and "new.ipynb counts" in result.notes["A"]


def test_a_scratch_notebook_does_not_replace_the_homework(desk, toy):
    desk.grade({"a_11_901_hw.ipynb": desk.partly(4)})
    result = desk.grade({"a_11_950_Untitled.ipynb": toy.of_cells(["def twice(f, v): return 0"])})
    assert result.totals == {"a": ""}
    desk.answer(result, "If a_11_901_hw.ipynb")
    assert desk.grade({"a_11_901_hw.ipynb": desk.partly(4)}).totals == {"a": "4"}


def test_the_latest_submission_counts_and_a_better_one_is_listed(desk):
    desk.grade({"a_11_950_hw.ipynb": desk.worth(1)})
    result = desk.grade({"a_11_901_hw.ipynb": desk.worth(7)})
    assert result.totals == {"a": "1"} and "Questions" not in result.out
    assert "would earn 7, not 1" in result.out.partition("Please look at")[2]


def test_two_submissions_that_nothing_orders_are_a_question(desk, toy):
    first = {"A.ipynb": desk.worth(1), "B.ipynb": desk.worth(2)}
    desk.grade(first)
    result = desk.grade({"A.ipynb": desk.worth(7), "B.ipynb": desk.worth(2) + b" "})
    assert result.totals == {"A": "", "B": "2"}
    desk.answer(result, "with 7 points")
    assert desk.grade(toy.folder(desk.folder / "copy", first)).totals == {"A": "7", "B": "2"}


def test_notes_about_a_replaced_file_go(desk, toy):
    first = {"a_LATE_11_901_hw.ipynb": b"{", "a_LATE_11_902_proof.pdf": b"%PDF"}
    first |= {"b_12_903_hw.ipynb": other_chapter(toy), "c_13_904_hw.ipynb": desk.worth(1)}
    notes = desk.grade(first | {"d_14_905_hw.ipynb": desk.worth(1)}).notes
    assert "damaged" in notes["a"] and "the assignment is toy: other_toy" in notes["b"]
    second = {"a_11_951_hw.ipynb": desk.worth(7), "b_12_952_hw.ipynb": desk.worth(3)}
    second |= {"c_13_953_hw.ipynb": b"{", "d_14_954_hw.ipynb": desk.partly(0)}
    result = desk.grade(second)
    assert result.totals == {"a": "7", "b": "3", "c": "", "d": "1"}
    on_paper = "Also handed in, for a person to read: a_LATE_11_902_proof.pdf"
    assert (result.notes["a"], result.notes["b"]) == (on_paper, "")
    desk.answer(result, "To go on without it")
    assert desk.grade(second).totals["c"] == "1"


def test_a_blank_notebook_beside_a_damaged_one_is_no_zero(desk):
    download = desk.zip({"A/hw.ipynb": b"{", "A/new.ipynb": desk.partly(0), "B/": b""})
    assert desk.grade(download, "--layout", "folders").rows["A"]["status"] == "unreadable"
    desk.mark("A,,ignore hw.ipynb,,,")
    assert desk.grade(download).totals == {"A": "0", "B": ""}


def test_only_the_chapter_counts_in_a_whole_working_copy(desk, toy):
    def copy(body):
        files = {"91_toy.ipynb": desk.worth(5), "92_other_toy.ipynb": other_chapter(toy, body)}
        files = {f"work/exercises/{name}": content for name, content in files.items()}
        files["work/notebooks/92_other_toy.ipynb"] = other_chapter(toy)
        files |= {"checks/other_toy.py": b"def any_number(t): pass", "start.py": b"print()"}
        return toy.zip(files | {"../../.outside": b""})

    files = {"A.zip": copy("raise NotImplementedError"), "B.zip": copy("return 1")}
    result = desk.grade(files | {"C.zip": files["A.zip"][:50], "D.ipynb": desk.worth(7)})
    assert result.totals == {"A": "5", "B": "5", "C": "", "D": "7"}
    assert {row["possible"] for row in result.table} == {"7"}
    assert (result.notes["A"], result.notes["B"]) == (
        "",
        "Not counted, as the assignment is toy: other_toy",
    )
    assert "not a complete zip" in result.notes["C"]


def test_a_whole_clone_is_marked_on_the_students_own_work(desk, toy):
    files = {
        "A/work/exercises/91_toy.ipynb": desk.worth(6),
        "A/work/notebooks/91_toy.ipynb": toy.of_cells(["1"]),
        "A/solutions/91_toy.ipynb": desk.worth(7),
        "A/solutions/source/91_toy.py": "\n".join(toy.cells()),
        "B/solutions/91_toy.ipynb": desk.worth(7),
    }
    result = desk.grade(files, "--layout", "folders")
    assert result.totals == {"A": "6", "B": "7"} and "solutions/" in result.notes["A"]


def test_no_answer_is_lost_between_a_notebook_and_its_update(desk):
    first = {"a_11_902_91_toy.ipynb": desk.partly(3, "In the first")}
    second = {"a_11_901_91_toy_updated-1.ipynb": desk.worth(4, "In the second")}
    result = desk.grade(first | second)
    assert result.totals == {"a": "7"}
    assert "In the first" in result.page("a") and "In the second" in result.page("a")


def test_written_answers_in_a_file_of_their_own_are_shown(desk):
    files = {"a_LATE_11_901_code.ipynb": desk.worth(3)}
    result = desk.grade(files | {"a_LATE_11_902_text.ipynb": desk.partly(0, "My proof")})
    assert result.totals == {"a": "3"} and "My proof" in result.page("a")


def test_a_helper_keeps_the_name_that_the_student_gave_it(desk, toy):
    files = {"a_11_901_hw.ipynb": toy.notebook("import mine")}
    result = desk.grade(files | {"a_11_902_mine.py": toy.right["double"]})
    (work,) = desk.out.glob("records/works/*")
    assert result.totals == {"a": "7"} and '"mine.py"' in work.read_text()


def test_a_missing_package_is_no_zero(desk, toy):
    download = desk.zip({"A.ipynb": toy.notebook("import numba", double="")})
    (row,) = desk.grade(download).table
    assert (row["status"], row["total"], row["double"]) == ("needs attention", "", "")
    assert row["notes"] == "double: It needs numba"
    summary = (desk.out / "summary.html").read_text("utf-8")
    assert "Needs attention: 1" in summary and "commonest mistakes" not in summary
    desk.mark("A,,double,1,,")
    assert desk.grade(download).totals == {"A": "7"}


def test_a_class_inside_a_download_is_not_one_student(desk, toy):
    inner = toy.zip({"a_11_901_x.ipynb": desk.worth(1), "b_12_902_x.ipynb": desk.worth(2)})
    result = desk.grade({"first.zip": inner, "C.ipynb": desk.worth(7)})
    assert result.totals == {"C": "7", "first": ""} and "whole class" in result.notes["first"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such files")
def test_links_and_pipes_are_not_read(desk, toy):
    toy.folder(desk.folder, {"solution.ipynb": toy.notebook(), "class/": b""})
    (desk.folder / "class/A.ipynb").symlink_to(desk.folder / "solution.ipynb")
    os.mkfifo(desk.folder / "class/B.ipynb")
    result = desk.grade(desk.folder / "class")
    assert result.totals == {"A": "", "B": ""} and all("link" in n for n in result.notes.values())


def test_an_unreadable_file_has_a_reason(desk):
    code = b'{"cells": [{"cell_type": "code", "source": "%s"}]}'
    cases = [
        (b"[" * 100_000, "not a Jupyter notebook"),
        (b'{"cells": [1]}', "not a Jupyter notebook"),
        (b'{"cells": "\xe9"}', "UTF-8"),
        (b"<html>", "damaged"),
        (b'{"cells": []}', "none of the exercises"),
        (code % b"Checks('99_new')", "--checks"),
        (code % (b"1" * 600_000), "characters"),
    ]
    table = desk.grade({f"s{i}.ipynb": content for i, (content, _) in enumerate(cases)}).table
    for row, (_, words) in zip(table, cases, strict=True):
        assert row["status"] == "unreadable" and words in row["notes"]


def test_limits(desk, toy, monkeypatch):
    bomb = toy.zip({"x.ipynb": bytes(limits.FILE_BYTES + 1)})
    crowd = toy.zip({str(i): b"" for i in range(limits.STUDENT_FILES + 1)})
    download = desk.zip({"A.zip": bomb, "B.zip": crowd, "C.ipynb": desk.worth(7)})
    result = desk.grade(download)
    assert "larger than 50 MB" in result.notes["A"] and "more than 2,000 files" in result.notes["B"]
    assert result.totals["C"] == "7"
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 1000)
    assert "unpacks to more" in desk.grade(download).err


def test_a_lone_pdf_is_named_once(desk):
    notes = desk.grade({"a_11_901_proof.pdf": b"%PDF", "b_12_902_hw.ipynb": desk.worth(7)}).notes
    assert notes["a"].count("proof.pdf") == 1 and "Also" not in notes["a"]
