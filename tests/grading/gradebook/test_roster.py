"""From the instructor's roster to upload.csv, and Moodle's zip of feedback files."""

import csv
import io
import json
import re
import zipfile
from pathlib import Path

import nbformat
import pytest

from rlcourse.grading.reports import upload

M = "_assignsubmission_file"
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (70),Sheet 1 (71),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,7.00,(read only)
"A, Élève",11,007,ea1,S1,4.50,,90.00
"B, Student",12,008,sb2,S1,EX,1.00,
"C, Student",13,009,sc3,S2,,3.00,=1+1
"D, Student",14,010,sd4,S2,2.00,EX,40.00
"""
MOODLE = """\
Identifier,"Full name","Email address",Status,Group,Grade,"Maximum Grade",\
"Last modified (grade)","Feedback comments"
"Participant 11","Élève O'A",a@example.org,Submitted,Red,,7.00,-,"Well done;
see ""page"" 2"
"Participant 12","Student B",b@example.org,Submitted,Red,1.00,7.00,"Friday, 1 January 2027",
"Participant 13","Student C",c@example.org,"No submission",Blue,3.00,7.00,-," Come and see me"
"""
GERMAN = """\
ID,"Vollständiger Name",E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,Geändert
Teilnehmer/in11,"Student A",a@example.org,Abgegeben,Rot,,"7,00",-
Teilnehmer/in12,"Student B",b@example.org,Abgegeben,Rot,,"7,00",-
"""


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def saved(text, separator, start=""):
    csv.writer(stream := io.StringIO(), delimiter=separator).writerows(cells(text))
    return start + stream.getvalue()


SAVES = [
    lambda text: text,
    lambda text: saved(text, ";", "\ufeff") + ";;;;\r\n",
    lambda text: saved(text.replace(",11,007", ",11.0, 007"), "\t", "My class\r\n\r\n"),
]


def roster(desk, text):
    (desk.folder / "roster.csv").write_bytes(text.encode())
    return "--roster", desk.folder / "roster.csv"


def uploaded(desk):
    """The lines of upload.csv."""
    return (desk.out / "upload.csv").read_text("utf-8-sig").splitlines()


@pytest.mark.parametrize("save", SAVES)
def test_a_canvas_export_is_filled_in(desk, save):
    totals = {"aélève_11": 7, "bstudent_12": 2, "dstudent_14": 1, "stranger_99": 3}
    files = {f"{name}_90{n}_hw.ipynb": desk.worth(n) for name, n in totals.items()}
    download, options = desk.zip(files), roster(desk, save(CANVAS))
    asked = desk.grade(download, *options)
    assert asked.code == 1 and '--column "Sheet 1 (71)"' in asked.err and "Score" not in asked.err
    result = desk.grade(download, *options, "--column", "sheet 1")
    names = ["A, Élève", "B, Student", "C, Student", "D, Student", "stranger"]
    assert result.totals == dict(zip(names, ["7", "2", "", "1", "3"], strict=True))
    assert result.rows["C, Student"]["status"] == "nothing handed in"
    assert "Nothing handed in:\n  C, Student 13" in result.out
    assert "Whose is" in result.notes["stranger"] and not result.notes["A, Élève"]
    expected = [
        "Student,ID,SIS User ID,SIS Login ID,Section,Sheet 1 (71)",
        '"A, Élève",11,007,ea1,S1,7',
    ]
    assert uploaded(desk) == expected and "Excused, and left so:\n  D, Student" in result.out
    desk.mark("bstudent,,adjustment,0.5,,")  # the column is remembered
    desk.answer(result, "To upload 2")
    desk.grade(download, *roster(desk, save(CANVAS)))
    assert uploaded(desk) == [*expected, '"B, Student",12,008,sb2,S1,2.5']


def test_a_canvas_group_and_an_email_reach_students_who_sent_nothing(desk):
    options = *roster(desk, CANVAS.replace("7.00", "10.00")), "--column", 71
    result = desk.grade({"team_12_11_901_hw.ipynb": desk.worth(5)}, *options)
    assert result.notes["A, Élève"] == "Handed in as team_12"
    assert "In which group?" in result.notes["B, Student"]
    assert "out of 7, but that column is out of 10" in result.out
    desk.mark(
        ",12,worked with 11,,,",
        "team_12,,double,0.5,,",
        ",12,adjustment,-1,,",
        ",13,not with 11,,,",
    )
    result = desk.grade({"hw.ipynb": desk.worth(6)}, "--for", "C, Student")
    assert list(result.totals.values()) == ["4.5", "3.5", "6", ""]
    desk.mark(",12,worked with 11,,,", "team_12,,adjustment,-1,,", ",13,not with 11,,,")
    result = desk.grade({"cstudent_13_950_hw.ipynb": desk.worth(1)})
    assert list(result.totals.values()) == ["4", "4", "", ""]
    assert "Which counts?" in result.notes["C, Student"]


def test_files_named_after_students_find_them_on_the_roster(desk):
    files = {"élève_a.ipynb": desk.worth(1), "SB2.ipynb": desk.worth(2), "13.ipynb": desk.worth(4)}
    result = desk.grade(files, *roster(desk, CANVAS), "--column", "Sheet 1 (71)")
    assert list(result.totals.values()) == ["1", "2", "4", ""]


@pytest.mark.parametrize("save, form", list(zip(SAVES, ["/", "_/", "_"], strict=True)))
def test_a_moodle_worksheet_is_filled_in_and_the_feedback_is_zipped(desk, save, form):
    files = {f"Élève OA_11{M}{form}x.ipynb": desk.worth(7)}
    files[f"Student B_12{M}{form}x.ipynb"] = desk.worth(2)
    result = desk.grade(files, *roster(desk, save(MOODLE)))
    heading = "Identifier,Full name,Grade,Last modified (grade)"
    assert uploaded(desk) == [heading, "Participant 11,Élève O'A,7,-"]
    assert result.out.index("Upload grading worksheet") < result.out.index("Upload multiple")
    with zipfile.ZipFile(desk.out / "feedback.zip") as archive:
        assert archive.namelist() == [name := f"Élève O'A_11{M}{form}feedback.html"]
        assert archive.read(name).decode() == result.page("Élève O'A")


def test_a_moodle_groups_number_is_not_taken_for_a_students(desk):
    download = desk.zip({f"Red_13{M}/x.ipynb": desk.worth(6)})
    assert "in this run: 1." in desk.grade(download, *roster(desk, MOODLE)).out
    desk.mark("Red,,double,1,,Neat", "Student B,,adjustment,-9,,Private", ",12,replace 1,,,")
    result = desk.grade(download)
    assert result.totals == {"Student B": "0", "Student C": "", "Élève O'A": "7"}
    assert "may skip a 0, so check:\n  Student B" in result.out
    with zipfile.ZipFile(desk.out / "feedback.zip") as archive:
        assert archive.namelist() == [name := f"Red_13{M}/feedback.html"]
        page = archive.read(name).decode()
    assert "Neat" in page and not re.search("Private|Student B|Élève", page)
    desk.out = desk.folder / "without groups"
    assert desk.grade(download, *roster(desk, MOODLE.replace("Red", ""))).totals["Student C"] == ""
    assert len(uploaded(desk)) == 1


@pytest.mark.parametrize("who", ["Rot_5", "Teilnehmerin_11", "Rot-Student A_11"])
def test_a_worksheet_in_another_language_needs_its_column_named(desk, who):
    download, options = desk.zip({f"{who}{M}/x.ipynb": desk.worth(6)}), roster(desk, GERMAN)
    assert '--column "Bewertung"' in desk.grade(download, *options).err
    desk.grade(download, *options, "--column", "Bewertung")
    desk.mark("Student A,,double,0.5,,")
    desk.grade(download)
    assert uploaded(desk)[:2] == [
        "ID,Vollständiger Name,Bewertung,Geändert",
        'Teilnehmer/in11,Student A,"6,5",-',
    ]


@pytest.mark.parametrize(
    "text, column, words",
    [
        (CANVAS.replace("4.50,,", "4.50,N/A,"), "Sheet 1", "Not assigned"),
        (
            GERMAN.replace("Bestwertung", "Skala").replace("7,00", "gut\nschlecht"),
            "Bewertung",
            "scale",
        ),
        (GERMAN.replace("7,00", "5,00"), "Bewertung", "Above"),
    ],
    ids=range(3),
)
def test_a_cell_that_the_importer_would_skip_is_listed(desk, text, column, words):
    options = *roster(desk, text), "--column", column, "--for", 11
    result = desk.grade({"hw.ipynb": desk.worth(6)}, *options)
    assert re.search(f"{words}.*:\n  .* 11: 6", result.out) and len(uploaded(desk)) == 1


@pytest.mark.parametrize("yes, no", [("Ja", "Nein"), ("Ya", "Hapana")])
def test_a_lock_is_quoted_in_any_language(desk, yes, no):
    text = GERMAN.replace(",Geä", ",Änderbar,Geä").replace('",-', f'",{no},-', 1)
    options = *roster(desk, text.replace('",-', f'",{yes},-')), "--column", "Bewertung"
    result = desk.grade({"a.ipynb": desk.worth(6), "b.ipynb": desk.worth(6)}, *options)
    assert f'"Änderbar", it says:\n  {no}: Student A 11\n  {yes}: Student B 12' in result.out


def test_a_student_who_is_moved_to_another_group_is_asked_about(desk):
    download = desk.zip({f"Red_1{M}/x.ipynb": desk.worth(6), f"Blue_2{M}/x.ipynb": desk.worth(2)})
    text = re.sub(r",[13]\.00,", ",,", MOODLE)
    desk.grade(download, *roster(desk, text))
    desk.mark("Red,,double,1,,", "Blue,,double,0.5,,")
    moved = text.replace("b@example.org,Submitted,Red", "b@example.org,Submitted,Blue")
    result = desk.grade(download, *roster(desk, moved))
    assert result.totals == {"Student B": "", "Student C": "2.5", "Élève O'A": "7"}
    assert "Which counts" not in result.out
    desk.answer(result, "If in Red")
    result = desk.grade(download, *roster(desk, moved))
    assert result.totals["Student B"] == "7" and "Questions" not in result.out
    assert re.search("yourself:\n  Student B 12\n  Student C 13\n", result.out)


@pytest.mark.parametrize(
    "content, words",
    [
        (CANVAS.encode("cp1252"), "CSV UTF-8"),
        (CANVAS.replace(",11,", ",1.23E+15,").encode(), "line 4: the ID '1.23E+15'"),
        (CANVAS.replace(",11,", ",12,").encode(), "listed twice"),
        (b"name,total\nA,1", "neither"),
    ],
    ids=range(4),
)
def test_a_roster_that_cannot_be_used_is_explained(desk, content, words):
    (desk.folder / "roster.csv").write_bytes(content)
    result = desk.grade({"A.ipynb": desk.worth(7)}, "--roster", desk.folder / "roster.csv")
    assert result.code == 1 and words in result.err


@pytest.mark.parametrize(
    "text, status, note",
    [
        (MOODLE, "Submitted - 1 day 2 hours late - Graded", "Handed in late, by 1 day 2 hours"),
        (MOODLE, "Submitted - Extension granted until: Friday, 1 January 2027", ""),
        (GERMAN, "Abgegeben - 1 Tag später", "Moodle's worksheet says: Abgegeben - 1 Tag später"),
        (GERMAN, "Abgegeben - Bewertet", ""),
    ],
    ids=range(4),
)
def test_moodles_lateness_is_noted(desk, text, status, note):
    text = re.sub("(b@example.org),[^,]+", rf'\1,"{status}"', text.replace("1.00", ""))
    column = "Grade" if "Identifier" in text else "Bewertung"
    files = {f"Student B_12{M}/x.ipynb": desk.worth(7)}
    notes = desk.grade(files, *roster(desk, text), "--column", column).notes
    assert notes.pop("Student B") == note and not any(notes.values())


def test_a_misspelt_name_is_suggested_in_either_order(desk):
    download = desk.zip({"bstudent_12_901_hw.ipynb": desk.worth(7)})
    desk.grade(download, *roster(desk, CANVAS), "--column", 71)
    desk.mark("Studnt C,,remove row,,,", "D Studen,,remove row,,,")
    error = desk.grade(download).err
    assert re.findall('line (.).*nearest name is "(.*)"', error) == [
        ("2", "C, Student"),
        ("3", "D, Student"),
    ]


def exported(desk, *grades):
    """A fresh Canvas export, in which the students 11, 12 and 13 have these grades."""
    people = zip((11, 12, 13), ("Student A", "Student C", "Student C"), grades, strict=True)
    lines = [f"{name},{n},S{n},user{n},RL,{grade}" for n, name, grade in people]
    return roster(desk, "\n".join(["Student,ID,SIS User ID,SIS Login ID,Section,Hw (1)", *lines]))


def test_a_grade_that_was_typed_back_is_noticed(desk):
    first = {"studenta_11_901_hw.ipynb": desk.worth(5), "studentc_12_902_hw.ipynb": desk.worth(1)}
    late = {"studenta_11_951_hw.ipynb": desk.worth(3), "studentc_12_952_hw.ipynb": desk.worth(2)}
    desk.grade(first, *exported(desk, "", "", ""))
    desk.grade(late, *exported(desk, 5, 1, ""), "--resubmissions")
    assert len(uploaded(desk)) == 3
    for _ in range(2):  # Canvas's export is the same whether both were set back, or never uploaded
        result = desk.grade(late, *exported(desk, 5, 1, ""))
        assert result.out.count("set the grade back") == 1 and len(uploaded(desk)) == 1
        assert "keep 5,,,\n      ,12,keep 1" in result.out
    result = desk.grade(late, *exported(desk, 5, 2, ""))
    assert "set the grade back" in result.notes["Student A"] and len(uploaded(desk)) == 1

    desk.answer(result, "To upload the totals")
    assert "Questions" not in desk.grade(late).out and uploaded(desk)[1].endswith(",3")
    desk.grade(late, *exported(desk, 3, 2, ""))
    assert "it is 5" in desk.grade(late, *exported(desk, 5, 2, "")).out  # the old line is used up


@pytest.mark.parametrize("text, column", [(MOODLE, "Grade"), (GERMAN, "Bewertung")])
@pytest.mark.parametrize("was_touched", [False, True])
def test_moodles_date_tells_whether_a_grade_was_set_back(desk, text, column, was_touched):
    def worksheet(grade, date):
        heading, first, *_ = cells(text)
        first[5], first[7] = grade, date
        csv.writer(stream := io.StringIO()).writerows([heading, first])
        return *roster(desk, stream.getvalue()), "--column", column

    mail = desk.zip({"hw.ipynb": desk.worth(5)})
    desk.grade(mail, *worksheet("", "-"), "--for", 11)
    desk.mark(",11,adjustment,-2,,")
    desk.grade(mail, *worksheet("5", "1 May 2027, 10:00"))
    result = desk.grade(mail, *worksheet("5", f"1 May 2027, 10:0{was_touched:d}"))
    assert ("Questions" in result.out, len(uploaded(desk))) == (was_touched, 2 - was_touched)


def test_a_total_for_the_wrong_chapter_is_not_left_on_the_platform(desk, toy):
    desk.grade({"studenta_11_901_hw.ipynb": desk.worth(5)}, *exported(desk, "", "", ""))
    real = desk.zip({"studenta_11_901_hw.ipynb": desk.worth(5)})
    result = desk.grade(real, *exported(desk, 5, "", ""), "--assignment", "other_toy")
    desk.answer(result, "To go on without it")
    assert "gave 5, but now no work counts" in desk.grade(real, *exported(desk, 5, "", "")).out


def test_partners_who_are_graded_one_by_one_share_a_file_id(desk):
    files = dict.fromkeys(["astudent_11_901_hw.ipynb", "cstudent_12_901_hw.ipynb"], desk.worth(5))
    assert "Questions" not in desk.grade(files, *exported(desk, "", "", "")).out
    assert len(uploaded(desk)) == 3


def test_a_moodle_group_is_not_the_student_whose_name_ends_its_own(desk):
    text = MOODLE.replace("Student C", "Ray").replace("3.00", "")
    result = desk.grade({f"Team Gray_13{M}/x.ipynb": desk.worth(6)}, *roster(desk, text))
    assert "Whose is" in result.notes["Ray"] and len(uploaded(desk)) == 1


@pytest.mark.parametrize("is_given_again", [True, False])
def test_an_export_sends_each_total_once_and_then_expires(desk, is_given_again, monkeypatch):
    options = exported(desk, "", "", "")
    desk.grade({"studenta_11_901_hw.ipynb": desk.worth(5)}, *options)
    options = options if is_given_again else ()
    result = desk.grade({"studentc_12_952_hw.ipynb": desk.worth(2)}, *options)
    assert uploaded(desk)[1:] == ["Student C,12,S12,user12,RL,2"]
    assert "fresh export with --roster:\n  Student A 11: 5" in result.out
    monkeypatch.setattr(upload, "EXPORT_SECONDS", 0)
    desk.grade(late := desk.zip({"studentc_13_953_hw.ipynb": desk.worth(3)}), *options)
    assert len(uploaded(desk)) == 1
    desk.grade(late, *exported(desk, "", "", ""))
    assert len(uploaded(desk)) == 4


def test_a_grade_that_went_to_the_wrong_student_is_asked_about(desk):
    mail = desk.zip({"hw.ipynb": desk.worth(7)})
    desk.grade(mail, *exported(desk, "", "", ""), "--for", "user12")
    assert (
        "gave 7, but now no work" in desk.grade(mail, *exported(desk, "", 7, ""), "--for", 13).out
    )
    assert "Questions" not in desk.grade(mail, *exported(desk, "", "", 7)).out


def test_each_file_from_a_namesake_is_asked_about(desk):
    desk.grade({"studenta_11_901_hw.ipynb": desk.worth(1)}, *exported(desk, "", "", ""))
    desk.grade(mail := desk.zip({"Student C.ipynb": desk.worth(2)}))
    desk.mark("Student C,,same as 13,,,")
    assert [row["total"] for row in desk.grade(mail).table] == ["1", "", "2"]
    assert "give the id" in desk.grade({"Student C.ipynb": desk.worth(4)}).err


@pytest.mark.parametrize(
    "sid, address, total",
    [("S11", "x@example.org", "7"), ("", "user11@example.org", "7"), ("S99", "x@example.org", "")],
)
def test_a_namesake_with_another_address_is_another_person(desk, sid, address, total):
    person = {":name": "Student A", ":sid": sid, ":email": address}
    listing = json.dumps({"submission_1": {":submitters": [person]}})
    files = {"submission_1/hw.ipynb": desk.worth(7), "submission_metadata.yml": listing}
    table = desk.grade(files, *exported(desk, "", "", "")).table
    assert [row["total"] for row in table if row["id"] == "11"] == [total]


def test_canvas_gets_the_students_own_notebook_with_the_feedback_in_it(desk):
    download = desk.zip({"studenta_LATE_11_901_hw.ipynb": desk.worth(5, "My proof")})
    desk.grade(download, *exported(desk, "", "", ""))
    desk.mark(",11,written 1,2,3,See ``` <b>")
    desk.grade(download)
    with zipfile.ZipFile(desk.out / "feedback.zip") as archive:
        notebook = nbformat.reads(archive.read("studenta_LATE_11_901_hw.ipynb").decode(), 4)
    nbformat.validate(notebook)
    head, *cells = (cell.source for cell in notebook.cells)
    assert "7/10 points" in head and "````\n" in head and "See ``` <b>" in head
    answer = next(i for i, cell in enumerate(cells) if cell.startswith("def row_sums"))
    assert "failed, 0/2" in cells[answer + 1] and "My proof" in cells


@pytest.mark.parametrize("kind", ["individual", "anonymous", "group"])
def test_what_a_running_moodle_wrote(desk, kind):
    """Its listings and worksheets, before and after a first upload, with made-up students."""
    for number in (1, 2):
        stem = Path(__file__).with_name("moodle") / f"{kind}-round-{number}"
        listing = json.loads(stem.with_suffix(".json").read_bytes())
        names = [file["name"] for file in listing["files"]]
        files = {name: desk.worth(7, f"By {name.split(M)[0]}.") for name in names}
        result = desk.grade(files, "--roster", stem.with_suffix(".csv"))
        assert len(result.table) == 9 and "Raised" not in str(uploaded(desk))
        if number == 1:
            assert "Questions" not in result.out and len(uploaded(desk)) == 9
            with zipfile.ZipFile(desk.out / "feedback.zip") as archive:
                pages = {
                    name.split(M)[0]: archive.read(name).decode() for name in archive.namelist()
                }
            assert pages.keys() == {name.split(M)[0] for name in names} - {"Default group"}
            assert all(f"By {prefix}." in page for prefix, page in pages.items())
    assert "it is 13, not the total" in result.out  # the grade that was raised by hand
