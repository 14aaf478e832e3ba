"""Results folders that earlier releases wrote open whole.

Each zip holds two, for Canvas and for Moodle, made by that release's own code: it graded first.zip,
took marks.csv, and graded late.zip, which mends an exercise. Format 2 adds rosters, groups, emails
and corrections to the rows, and format 3 an open question. Here the checks really run.
"""

import csv
import os
import zipfile
from pathlib import Path

import pytest

MARKS = ["student", "id", "total", "possible", "status", "direct_gradient", "written 1"]
MARKS += ["adjustment", "feedback"]


@pytest.mark.parametrize("platform", ["canvas", "moodle"])
def test_late_work_and_a_persons_marks_survive(toy, tmp_path, platform):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(tmp_path)
    root, out = tmp_path / platform, tmp_path / platform / "graded"
    before = [[row[column] for column in MARKS] for row in toy.table(out / "grades.csv")]
    assert [row[2] for row in before] == ["4.5", "2", "0.5", ""]
    before[2][MARKS.index("written 1")] = "0"  # a blank answer is now marked at once
    by_hand = (out / "marks.csv").read_bytes()
    os.utime(root / "late.zip", (0, 10**9))  # copying has made the first download look newer

    for download in ("first.zip", "late.zip"):
        result = toy.grade(root / download, out)
        assert [[row[column] for column in MARKS] for row in result.table] == before
        assert "→" not in result.out.replace("written 1 none → 0", "")
        assert "Marked by hand before" not in result.out
        a, b, _, d = result.table
        assert "proof.pdf" in a["notes"] and "notebooks" not in a["notes"]
        assert ("Handed in late" in b["notes"]) == (platform == "canvas")
        assert d["notes"].count("damaged") == 1
        assert "<img" in result.page(a["student"]) and "Second try" in result.page(b["student"])
    assert (out / "marks.csv").read_bytes() == by_hand and not list(out.rglob("*.new*"))


def test_new_work_replaces_migrated_work_and_flags_its_marks(desk):
    with zipfile.ZipFile(Path(__file__).with_name("format1.zip")) as archive:
        archive.extractall(desk.folder)
    desk.out, name = desk.folder / "moodle/graded", "Student B_12_assignsubmission_file/hw.ipynb"
    with zipfile.ZipFile(desk.folder / "moodle/late.zip") as archive:
        result = desk.grade({name: archive.read(name).replace(b"Second try", b"Third try")})
    assert "Third try" in result.page("Student B")
    assert "before the work or its points changed: written 1" in result.notes["Student B"]
    assert "<img" in result.page("Student A") and "proof.pdf" in result.notes["Student A"]
    assert "damaged" in result.notes["Student D"]


@pytest.mark.parametrize(
    "number, platform, totals",
    [
        (2, "canvas", ["4.5", "1", "0", "", "2", "2", "4.5"]),
        (2, "moodle", ["2", "4", "3", ""]),
        (3, "canvas", ["4.5", "2", "1", "", "", "3", "4.5"]),
        (3, "moodle", ["3", "4", "3", ""]),
    ],
)
def test_a_folder_keeps_its_rows_and_knows_what_it_uploaded(
    toy, tmp_path, number, platform, totals
):
    with zipfile.ZipFile(Path(__file__).with_name(f"format{number}.zip")) as archive:
        archive.extractall(tmp_path)
    root, out = tmp_path / platform, tmp_path / platform / "graded"
    columns = ["student", "id", "total", "possible", "direct_gradient", "written 1", "adjustment"]
    before = [[row[column] for column in columns] for row in toy.table(out / "grades.csv")]
    assert [row[2] for row in before] == totals
    sent = toy.table(out / "upload.csv")

    for download in ("first.zip", "late.zip"):
        result = toy.grade(root / download, out)
        assert [[row[column] for column in columns] for row in result.table] == before
        assert "No mark changed" in result.out and not list(out.rglob("*.new*"))
    with (out / "marks.csv").open("a") as marks:
        marks.write("Student A,,adjustment,-1,,\n")
        if not before[0][columns.index("written 1")]:  # its total would wait for that mark
            marks.write("Student A,,written 1,0,,\n")
    export = toy.table(root / "roster.csv")
    with (root / "roster.csv").open("w", newline="", encoding="utf-8") as stream:
        (writer := csv.DictWriter(stream, export[0])).writeheader()
        for line in export:  # as it is on the platform, after the upload
            key = next(iter(line))
            writer.writerow(line | next((each for each in sent if each[key] == line[key]), {}))
    result = toy.grade(root / "late.zip", out, "--roster", root / "roster.csv")
    (line,) = toy.table(out / "upload.csv")
    assert "Student A" in line.values() and "Somebody else" not in result.out


def test_an_email_that_format_2_let_count_still_counts_when_it_is_read_again(desk):
    desk.grade({"a_11_901_hw.ipynb": desk.worth(1)})
    earlier = set(desk.out.glob("records/downloads/*"))
    desk.grade(mail := desk.zip({"a.ipynb": desk.worth(7)}))
    (record,) = set(desk.out.glob("records/downloads/*")) - earlier
    record.write_text(record.read_text().replace('"chosen": false', '"chosen": true'))
    for options in ([], ["--layout", "one"]):
        result = desk.grade(mail, *options)
        assert result.totals == {"a": "7"} and "keeps the owner" not in result.out
