"""A results folder has one assignment, and takes one run at a time."""

import threading

import pytest

from rlcourse.grading.records import Records

CANVAS = "Student,ID,Section,Sheet 1 (71),Sheet 2 (72)\nA,11,S,,\nB,12,S,,\nC,13,S,,\n"
MOODLE = "Identifier,Full name,Status,Grade,Maximum Grade\nParticipant {},A,-,,7\n"


def other(toy):
    return toy.of_cells(["def any_number(): return 1"])


def roster(desk, text):
    (desk.folder / "roster.csv").write_text(text)
    return "--roster", desk.folder / "roster.csv"


def stored(desk):
    return {path: path.read_bytes() for path in desk.out.rglob("*") if path.is_file()}


@pytest.mark.parametrize("named_at_once", [True, False])
def test_a_wrong_chapter_that_is_graded_first_does_not_lock_the_folder(desk, toy, named_at_once):
    desk.grade({"c_13_950_hw.ipynb": other(toy)}, *roster(desk, CANVAS), "--column", 71)
    download = desk.zip({"a_11_901_hw.ipynb": desk.worth(7), "b_12_902_hw.ipynb": desk.worth(2)})
    if not named_at_once:
        result = desk.grade(download)
        assert result.code == 0 and "2 answered toy" in result.out
        assert not toy.table(desk.out / "upload.csv")
    assert desk.grade(download, "--assignment", "toy").totals == {"A": "7", "B": "2", "C": ""}


def test_a_first_download_that_leaves_doubt_is_asked_about(desk, toy):
    download = desk.zip({"A/hw1.ipynb": desk.worth(7), "A/hw2.ipynb": other(toy), "B/": b""})
    assert "--assignment other_toy" in desk.grade(download, "--layout", "folders").err
    assert not list(desk.out.rglob("*.json"))
    assert desk.grade(download, "--layout", "folders", "--assignment", "91_toy").totals["A"] == "7"


def test_work_for_another_assignment_is_kept_and_earns_nothing(desk, toy):
    desk.grade({"a_11_901_hw.ipynb": desk.worth(7)}, "--assignment", "toy")
    second = desk.zip({"a_11_950_hw.ipynb": other(toy), "b_12_951_hw.ipynb": other(toy)})
    before = stored(desk)
    assert "new --out" in desk.grade(second, "--assignment", "other_toy").err
    assert stored(desk) == before
    result = desk.grade(second)
    assert result.totals == {"a": "7", "b": ""} and "other_toy" in result.notes["a"]


@pytest.mark.parametrize(
    "first, second",
    [
        ((CANVAS, "Sheet 1"), (CANVAS, "Sheet 2")),
        ((CANVAS, "Sheet 1"), (CANVAS.replace("Sheet 1 (71),", "").replace(",,", ","), None)),
        ((MOODLE.format(11), None), (MOODLE.format(21), None)),
    ],
    ids=range(3),
)
def test_a_second_assignment_from_one_chapter_is_refused(desk, first, second):
    def options(text, column):
        return [*roster(desk, text), *(["--column", column] if column else [])]

    desk.grade(download := desk.zip({"A.ipynb": desk.worth(7)}), *options(*first))
    before = stored(desk)
    refused = desk.grade({"A.ipynb": desk.worth(1)}, *options(*second), "--assignment", "toy")
    assert "new --out" in refused.err and stored(desk) == before
    assert "new --out" in desk.grade(download, *options(*second)).err
    assert desk.grade(download, *options(*second), "--assignment", "toy").code == 0


@pytest.mark.parametrize(
    "name",
    [
        "{s}_{id}_90{sheet}{id}_hw.ipynb",
        "{s}_{sheet}{id}_assignsubmission_file/hw.ipynb",
        "Sheet_{s}_attempt_2027-01-0{sheet}-10-00-00_hw.ipynb",
    ],
)
def test_a_download_that_repeats_nothing_may_be_a_second_assignment(desk, name):
    def download(sheet, students):
        return {name.format(s=s, id=ord(s), sheet=sheet): desk.worth(sheet) for s in students}

    desk.grade(download(1, "abc"))
    before = stored(desk)
    assert "--resubmissions" in desk.grade(download(2, "ab"), "--assignment", "toy").err
    assert stored(desk) == before
    assert desk.grade(download(2, "ab") | download(1, "c")).code == 0
    assert desk.grade(download(3, "a")).code == 0
    assert desk.grade(download(4, "abc"), "--resubmissions").code == 0


@pytest.mark.parametrize(
    "name",
    [
        "Sheet {sheet}_{s}_attempt_2027-01-0{sheet}-10-00-00_hw.ipynb",
        "{id}-7{sheet} - {s} - Jan {sheet}, 2027 900 AM/hw.ipynb",
    ],
)
def test_a_download_that_names_another_assignment_is_refused(desk, name):
    desk.grade({name.format(s=s, id=ord(s), sheet=1): desk.worth(7) for s in "abc"})
    second = desk.zip({name.format(s="a", id=ord("a"), sheet=2): desk.worth(1)})
    assert "new --out" in desk.grade(second).err
    assert desk.grade(second, "--resubmissions").totals == {"a": "1", "b": "7", "c": "7"}


def test_a_renamed_column_is_the_same_assignment(desk):
    download = desk.zip({"A.ipynb": desk.worth(7)})
    desk.grade(download, *roster(desk, CANVAS), "--column", "Sheet 1")
    assert (
        '"Week 1 (71)"' in desk.grade(download, *roster(desk, CANVAS.replace("Sheet", "Week"))).out
    )


def test_a_second_run_waits_for_the_first(tmp_path, monkeypatch):
    events, waits = [], threading.Event()
    monkeypatch.setattr("builtins.print", lambda *_, **__: waits.set())

    def second():
        with Records(tmp_path).locked():
            events.append("second")
        waits.set()

    with Records(tmp_path).locked():
        (thread := threading.Thread(target=second)).start()
        waits.wait()
        events.append("first")
    thread.join()
    assert events == ["first", "second"]
