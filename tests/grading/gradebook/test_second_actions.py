"""What was true at one run, and is no longer true at the next."""

import json
import re
import zipfile

import pytest

from tests.grading.gradebook.test_roster import MOODLE, M, exported, roster, uploaded

NO_GRADES = re.sub(r",[13]\.00,", ",,", MOODLE)
WHO = "Student,ID,Section,Hw (1)\n"
CLASS = WHO + '"A, Student",11,S,\n"B, Student",12,S,\n"C, Student",13,S,\n'


def sent(desk):
    with zipfile.ZipFile(desk.out / "feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@pytest.mark.parametrize(
    "names",
    [
        ["astudent_11_901_hw.ipynb", "bstudent_12_901_hw.ipynb"],  # graded one by one
        ["studenta_11_901_hw.ipynb", "team2_13_902_hw.ipynb"],  # named after a member
    ],
)
def test_nothing_personal_goes_to_a_canvas_group(desk, names):
    download = desk.zip(dict.fromkeys(names, desk.worth(5)))
    desk.grade(download, *roster(desk, CLASS))
    desk.mark(",11,adjustment,-1,,PRIVATE", ",12,worked with 11,,,")
    result = desk.grade(download)
    assert sum("_901_" in name for name in sent(desk)) == 1 and "PRIVATE" not in str(sent(desk))
    assert "yourself:\n  A, Student 11\n" in result.out


def test_a_student_who_turns_up_in_another_canvas_group_is_asked_about(desk):
    first = {"red_11_901_hw.ipynb": desk.worth(1)}
    desk.grade(first, *roster(desk, CLASS))
    desk.mark(",12,worked with 11,,,")
    result = desk.grade(second := desk.zip(first | {"blue_12_950_hw.ipynb": desk.worth(7)}))
    assert list(result.totals.values()) == ["", "", ""]
    desk.answer(result, "If they are all in red")
    assert list(desk.grade(second).totals.values()) == ["1", "1", ""]
    desk.mark()
    assert list(desk.grade(second).totals.values()) == ["1", "7", ""]


def test_a_cleared_grade_is_asked_about(desk):
    files = {"studenta_11_901_hw.ipynb": desk.worth(5), "studentc_12_902_hw.ipynb": desk.worth(1)}
    download = desk.zip(files)
    for _ in range(2):  # nothing is uploaded
        assert "Questions" not in desk.grade(download, *exported(desk, "", "", "")).out
    result = desk.grade(download, *exported(desk, 5, "", ""))
    assert ",12,keep empty" in result.out and len(uploaded(desk)) == 1
    desk.answer(result, "To upload")
    desk.grade(download)
    assert uploaded(desk)[1].endswith("user12,RL,1")


@pytest.mark.parametrize("late, is_graded_between", [("", True), ("LATE_", False)])
def test_a_canvas_download_is_unpacked_over_an_earlier_one(desk, toy, late, is_graded_between):
    folder = toy.folder(desk.folder / "in", {"a_11_901_hw.ipynb": desk.worth(7)})
    toy.folder(folder, {"b_12_902_hw.ipynb": desk.worth(2)})
    if is_graded_between:
        desk.grade(folder)
    toy.folder(folder, {f"a_{late}11_950_hw-1.ipynb": desk.worth(1)})
    for _ in range(2):
        result = desk.grade(folder)
        assert result.totals == {"a": "1", "b": "2"} and "2 notebooks" in result.notes["a"]


def test_a_student_who_is_enrolled_again_has_a_row(desk):
    download = desk.zip({"astudent_11_901_hw.ipynb": desk.worth(7)})
    desk.answer(desk.grade(download, *roster(desk, CLASS.replace(",11,", ",14,"))), "no grade")
    assert "astudent" not in desk.grade(download).totals
    assert desk.grade(download, *roster(desk, CLASS)).totals["A, Student"] == "7"
    desk.mark(",11,remove row,,,")
    assert '"remove row":\n  A, Student 11' in desk.grade(download).out


@pytest.mark.parametrize(
    "text, name",
    [(CLASS, "astudent_11_901_hw.ipynb"), (NO_GRADES, f"Student B_12{M}/hw.ipynb")],
    ids=["canvas", "moodle"],
)
def test_a_student_changes_their_name(desk, text, name):
    desk.grade(download := desk.zip({name: desk.worth(7)}), *roster(desk, text))
    for new in ("Pupil", "Learner"):
        renamed = text.replace(", Student", f", {new}").replace("Student B", new)
        result = desk.grade(download, *roster(desk, renamed))
        assert "Questions" not in result.out and len(sent(desk)) == 1


def test_a_namesake_who_leaves_does_not_answer_whose_file_it_is(desk):
    mail = desk.zip({"Student C.ipynb": desk.worth(7)})
    assert "Whose is" in desk.grade(mail, *roster(desk, NO_GRADES.replace("t B", "t C"))).out
    for _ in range(2):
        result = desk.grade(mail, *roster(desk, re.sub('"Participant 12".*\n', "", NO_GRADES)))
        assert "Whose is" in result.out and len(uploaded(desk)) == 1


def test_a_number_is_not_a_moodle_participant(desk):
    assert "Whose is" in desk.grade({"11.ipynb": desk.worth(7)}, *roster(desk, NO_GRADES)).out


def test_anonymous_work_joins_its_name_when_that_is_revealed(desk):
    desk.grade({"anon_k7Lm2_901_hw.ipynb": desk.worth(3)}, *roster(desk, CLASS))
    desk.mark(",canvas:k7Lm2,twice,2,,")
    result = desk.grade({"bstudent_12_901_hw.ipynb": desk.worth(3)})
    assert list(result.totals.values()) == ["", "5", ""] and "Questions" not in result.out


def test_a_whole_class_is_not_given_to_one_student(desk):
    download = desk.zip({"a_11_901_hw.ipynb": desk.worth(1), "b_12_902_hw.ipynb": desk.worth(7)})
    desk.grade(download)
    result = desk.grade(download, "--for", 11)
    assert "several students" in result.err and result.totals == {"a": "1", "b": "7"}


def test_an_old_command_with_for_is_repeated(desk):
    first, second = (desk.zip({"hw.ipynb": desk.worth(total)}) for total in (1, 7))
    desk.grade(first, *roster(desk, CLASS), "--for", 11)
    desk.grade(second, "--for", 11)
    assert desk.grade(first, "--for", 11).totals["A, Student"] == "7"


@pytest.mark.parametrize("again", ["saved again", "unpacked", "in a folder with the next"])
def test_one_notebook_is_given_to_two_students_in_turn(desk, toy, again):
    download = desk.zip({"astudent_11_901_hw.ipynb": desk.worth(1)})
    desk.grade(download, *roster(desk, CLASS))
    mail = toy.folder(desk.folder / "mail", {"hw.ipynb": desk.worth(7)})
    if again == "in a folder with the next":
        desk.grade(mail, "--for", 12)
        result = desk.grade(toy.folder(mail, {"next.ipynb": desk.worth(2)}), "--for", 11)
    else:
        first = {"hw.ipynb" if again == "unpacked" else "hw (1).ipynb": desk.worth(7)}
        desk.grade(first | {"notes.txt": b"Hello"}, "--for", 11)
        result = desk.grade(mail / "hw.ipynb", "--for", 12)
    assert list(result.totals.values()) == ["", "", ""] and not sent(desk)
    desk.mark(re.findall(r",11,ignore.*", result.out)[-1])
    own = "2" if "folder" in again else "1"
    assert list(desk.grade(download).totals.values()) == [own, "7", ""]
    desk.mark(*re.findall(r",1\d,keep.*", result.out))
    assert list(desk.grade(download).totals.values()) == ["7", "7", ""]


def test_a_partner_is_added_to_a_file_that_was_given(desk):
    desk.grade(mail := desk.zip({"hw.ipynb": desk.worth(7)}), *roster(desk, CLASS), "--for", 11)
    assert list(desk.grade(mail, "--for", 11, "--for", 12).totals.values()) == ["7", "7", ""]


def test_an_answer_names_every_group_that_it_would_join(desk):
    other = {"blue_13_903_hw.ipynb": desk.worth(1)}
    desk.grade(other | {"red_11_901_hw.ipynb": desk.worth(7)}, *roster(desk, CLASS))
    desk.mark(",11,worked with 13,,,")
    result = desk.grade(other | {"red_12_905_hw.ipynb": desk.worth(7)})
    assert "If in red 11 and blue 13:" in result.out and "If in red 11:" not in result.out


@pytest.mark.parametrize("below", ["PRIVATE", '"PRIVATE, too"', 'He said "PRIVATE"'])
def test_an_open_quote_does_not_swallow_the_lines_below(desk, below):
    files = {"astudent_11_901_hw.ipynb": desk.worth(7), "bstudent_12_902_hw.ipynb": desk.worth(7)}
    desk.grade(download := desk.zip(files), *roster(desk, CLASS))
    lines = [",12,twice,1,,Fine", ',11,twice,1,,"Close, but', f",12,adjustment,-1,,{below}"]
    desk.mark(*lines)
    assert "line 3: a quote" in desk.grade(download).err and "PRIVATE" not in str(sent(desk))
    desk.mark(*lines[:2], 'wrong"', ',12,adjustment,-1,,"Late" ')
    assert desk.grade(download).code == 0


def test_a_file_for_a_group_goes_to_those_who_were_in_it(desk):
    download = desk.zip({f"Red_1{M}/x.ipynb": desk.worth(6), f"Blue_2{M}/x.ipynb": desk.worth(2)})
    desk.grade(download, *roster(desk, NO_GRADES))
    moved = NO_GRADES.replace("b@example.org,Submitted,Red", "b@example.org,Submitted,Blue")
    desk.answer(desk.grade(download, *roster(desk, moved)), "If in Red")
    result = desk.grade({"hw.ipynb": desk.worth(3)}, "--for", "Blue")
    assert result.totals == {"Student B": "6", "Student C": "3", "Élève O'A": "6"}


def test_two_moodle_groups_with_one_name_in_the_download_are_asked_about(desk):
    text = NO_GRADES.replace("Red", "Team 1/2").replace("Blue", "Team 12")
    files = {f"Team 12_{n}{M}/x.ipynb": desk.worth(n) for n in (1, 2)}
    result = desk.grade(download := desk.zip(files), *roster(desk, text))
    assert list(result.totals.values()) == ["", "", ""] and not sent(desk)
    desk.answer(result, r"If in Team 12 \(")
    assert desk.grade(download).totals["Student B"] == "1"


@pytest.mark.parametrize("name", ["{}.ipynb", "{}/hw.ipynb"])
@pytest.mark.parametrize("when, total", [("If not", ""), ("If it is theirs too", "7")])
def test_a_misfiled_notebook_is_renamed(desk, toy, name, when, total):
    files = {name.format("A"): desk.worth(1), name.format("B"): desk.worth(7)}
    desk.grade(folder := toy.folder(desk.folder / "in", files))
    (old,) = folder.glob("B*")
    old.rename(folder / old.name.replace("B", "C"))
    result = desk.grade(folder)
    assert result.totals == {"A": "1", "B": "", "C": "7"}
    desk.answer(result, when)
    result = desk.grade(toy.folder(desk.folder / "copy", {name.format("D"): desk.worth(7)}))
    assert result.totals["B"] == total and "Questions" not in result.out


def test_a_zip_is_made_again_after_a_renaming(desk):
    path = desk.zip({"A.ipynb": desk.worth(1), "B.ipynb": desk.worth(7)}, day=1)
    desk.grade(path)
    desk.zip({"A.ipynb": desk.worth(1), "C.ipynb": desk.worth(7)}, day=1).replace(path)
    assert desk.grade(path).totals == {"A": "1", "B": "", "C": "7"}


@pytest.mark.parametrize("when, total", [("with 1 points", "1"), ("with 7 points", "7")])
def test_an_old_moodle_download_is_zipped_again(desk, when, total):
    old = {f"A_1{M}/x.ipynb": desk.worth(1), f"B_2{M}/x.ipynb": desk.worth(2)}
    desk.grade(old)
    desk.grade(old | {f"A_1{M}/x.ipynb": desk.worth(7)})
    result = desk.grade(again := desk.zip(old))
    assert result.totals == {"A": "", "B": "2"}
    desk.answer(result, when)
    assert desk.grade(again).totals == {"A": total, "B": "2"}


@pytest.mark.parametrize("was_alone", [False, True])
def test_a_student_deletes_their_newest_file_on_moodle(desk, was_alone):
    """The dates in the zip may be those of the files, so the later download has earlier dates."""
    alone = {f"A_1{M}/x.ipynb": desk.worth(1), f"B_2{M}/x.ipynb": desk.worth(2)}
    if was_alone:
        desk.grade(desk.zip(alone, day=10))
    result = desk.grade(both := desk.zip(alone | {f"A_1{M}/y.ipynb": desk.worth(7)}, day=11))
    assert result.totals == {"A": "7", "B": "2"}
    result = desk.grade(desk.zip(alone, day=10))
    assert result.totals == desk.grade(both).totals == {"A": "", "B": "2"}
    assert desk.grade(desk.zip(alone | {f"A_1{M}/x.ipynb": desk.worth(3)}, 12)).totals["A"] == "3"


@pytest.mark.parametrize("is_folder_first", [False, True])
def test_a_folder_is_graded_after_one_of_its_files_was_given_away(desk, toy, is_folder_first):
    desk.grade({"astudent_11_901_hw.ipynb": desk.worth(1)}, *roster(desk, CLASS))
    files = {"Student B.ipynb": desk.worth(7), "Student A.ipynb": desk.worth(1)}
    mail = toy.folder(desk.folder / "mail", files)
    if is_folder_first:
        desk.grade(mail)
    desk.grade(mail / "Student B.ipynb", "--for", 13)
    (mail / "Student A.ipynb").rename(mail / "A Student.ipynb")
    result = desk.grade(mail)
    assert result.totals["B, Student"] == ""
    desk.mark(*re.findall(r",12,ignore.*", result.out))
    result = desk.grade(mail)
    assert list(result.totals.values()) == ["1", "", "7"] and "Questions" not in result.out


def test_a_members_line_does_not_silently_replace_the_groups(desk):
    download = desk.zip({f"Red_1{M}/x.ipynb": desk.worth(7)})
    desk.grade(download, *roster(desk, NO_GRADES))
    desk.mark("Red,,twice,2,,On appeal", "Student B,,twice,1,,Absent")
    result = desk.grade(download)
    assert [result.totals[name] for name in ("Student B", "Élève O'A")] == ["", "5"]
    desk.answer(result, "'s 1")
    assert [desk.grade(download).totals[name] for name in ("Student B", "Élève O'A")] == ["4", "5"]
    desk.mark("Red,,adjustment,-2,,Late", "Student B,,adjustment,-2,,Absent")
    assert "line 3: this student already has a mark" in desk.grade(download).err


@pytest.mark.parametrize("then", ["renamed, with --for", "renamed", "copied", "on the platform"])
def test_a_file_that_was_given_to_the_wrong_student_turns_up_for_its_owner(desk, toy, then):
    first = {"astudent_11_901_hw.ipynb": desk.worth(1)}
    desk.grade(download := desk.zip(first), *roster(desk, CLASS))
    mail = toy.folder(desk.folder / "mail", {"hw.ipynb": desk.worth(7)})
    desk.grade(mail / "hw.ipynb", "--for", 11)
    if then.startswith("renamed"):
        path = (mail / "hw.ipynb").rename(mail / "Student B.ipynb")
        result = desk.grade(path, *["--for", 12] * ("--for" in then))
    else:
        name = "Student B.ipynb" if then == "copied" else "bstudent_12_950_hw.ipynb"
        result = desk.grade({name: desk.worth(7)})
    assert result.totals["A, Student"] == ""
    desk.mark(*re.findall(r",11,ignore.*|,12,keep.*", result.out))
    assert list(desk.grade(download).totals.values()) == ["1", "7", ""]


def test_a_notebook_that_is_only_shown_is_asked_about_too(desk, toy):
    desk.grade({"astudent_11_901_hw.ipynb": desk.worth(1)}, *roster(desk, CLASS))
    mail = toy.folder(desk.folder / "mail", {"hw.ipynb": desk.worth(2, "OF B")})
    desk.grade(mail, "--for", 12)
    result = desk.grade(toy.folder(mail, {"hw (1).ipynb": desk.worth(7, "OF C")}), "--for", 13)
    assert list(result.totals.values()) == ["1", "", ""]
    desk.mark(re.findall(r",13,ignore.*", result.out)[-1])
    result = desk.grade(mail, "--for", 13)
    assert list(result.totals.values()) == ["1", "2", "7"]
    assert "OF B" not in (desk.out / result.table[2]["feedback"]).read_text("utf-8")


@pytest.mark.parametrize("name", ["Student {}.ipynb", "Student {}/hw.ipynb"])
def test_a_folder_of_mail_is_not_given_to_one_student(desk, name):
    desk.grade({"astudent_11_901_hw.ipynb": desk.worth(1)}, *roster(desk, CLASS))
    mail = desk.zip({name.format("B"): desk.worth(2), name.format("C"): desk.worth(7)})
    assert "several students" in desk.grade(mail, "--for", 12).err
    assert list(desk.grade(mail, "--for", 12, "--for", 13).totals.values()) == ["1", "7", "7"]


def test_all_of_a_zip_can_be_taken_back(desk):
    desk.grade({"astudent_11_901_hw.ipynb": desk.worth(1)}, *roster(desk, CLASS))
    desk.grade({"hw.ipynb": desk.worth(7), "old.ipynb": desk.worth(3)}, "--for", 11)
    result = desk.grade(mail := desk.zip({"hw.ipynb": desk.worth(7)}), "--for", 12)
    desk.answer(result, "If not, and nor")
    assert list(desk.grade(mail, "--for", 12).totals.values()) == ["1", "7", ""]


def test_choosing_a_notebook_does_not_drop_a_scan(desk):
    first = {f"A_1{M}/x.ipynb": desk.worth(1, "")}
    desk.grade(first)
    desk.grade({"hw.ipynb": desk.worth(7, "")}, "--for", "A")
    desk.mark(",1,written 1,,3,")
    result = desk.grade(download := desk.zip(first | {f"A_1{M}/proof.pdf": b"%PDF"}))
    desk.answer(result, "with 7 points")
    (row,) = desk.grade(download).table
    assert (row["total"], row["status"]) == ("7", "to be marked") and "proof.pdf" in row["notes"]


def test_a_name_may_be_typed_in_either_order(desk):
    desk.grade({"astudent_11_901_hw.ipynb": desk.worth(1)}, *roster(desk, CLASS))
    desk.mark("Student A,,adjustment,1,,")
    result = desk.grade({"hw.ipynb": desk.worth(7)}, "--for", "Student B")
    assert list(result.totals.values()) == ["2", "7", ""]


def test_a_corrected_for_does_not_make_an_old_file_the_latest(desk):
    old, new = (desk.zip({"hw.ipynb": desk.worth(total)}) for total in (1, 7))
    desk.grade(old, *roster(desk, CLASS), "--for", 12)
    desk.grade(new, "--for", 11)
    assert list(desk.grade(old, "--for", 11).totals.values()) == ["7", "", ""]


def test_a_former_partners_written_answer_is_asked_about(desk):
    def export(**submissions):
        listing = {
            n: {":submitters": [{":name": s} for s in who]} for n, who in submissions.items()
        }
        works = {"submission_1": desk.worth(7, "OF A"), "submission_2": desk.worth(1)}
        files = {f"{name}/hw.ipynb": works[name] for name in submissions}
        return desk.grade(files | {"submission_metadata.yml": json.dumps(listing)})

    export(submission_1="ab")
    desk.answer(export(submission_1="a", submission_2="b"), "If not")
    result = export(submission_1="a", submission_2="b")
    assert result.totals == {"a": "7", "b": "1"}
    assert "OF A" not in (desk.out / result.table[1]["feedback"]).read_text("utf-8")


@pytest.mark.parametrize("line", ["twice,1,5,Nearly", "adjustment,-0,5,Late"])
def test_a_decimal_comma_is_not_taken_for_two_cells(desk, line):
    desk.grade(download := desk.zip({"a_11_901_hw.ipynb": desk.worth(7)}))
    desk.mark(f",11,{line}")
    assert "write decimals as 1.5" in desk.grade(download).err
    desk.mark("a 11,,twice,1.5,4,The name is as the run prints it")
    assert desk.grade(download).totals == {"a": "4.5"}


def test_work_that_waits_for_the_next_run_is_not_said_to_be_gone(desk):
    files = {"studenta_11_901_hw.ipynb": desk.worth(5), "studentc_12_902_hw.ipynb": desk.worth(1)}
    desk.grade(files, *exported(desk, "", "", ""))
    download = desk.zip(files | {"studentc_12_950_hw.ipynb": desk.worth(7)})
    assert "Questions" not in desk.grade(download, *exported(desk, 5, 1, ""), "--student", 11).out
    desk.grade(download, *exported(desk, 5, 1, ""))
    assert uploaded(desk)[1].endswith("user12,RL,7")


def test_gradescope_loses_a_partner_and_goes_back_to_an_earlier_submission(desk):
    def export(**submissions):
        listing, files = {}, {}
        for name, students in submissions.items():
            listing[name] = {":submitters": [{":name": s, ":email": s} for s in students]}
            files[f"{name}/hw.ipynb"] = desk.worth(int(name[-1]))
        return desk.grade(files | {"submission_metadata.yml": json.dumps(listing)})

    export(submission_1="ab", submission_2="c")
    assert export(submission_1="ab", submission_3="c").totals == {"a": "1", "b": "1", "c": "3"}
    assert export(submission_1="a", submission_2="c").totals == {"a": "1", "b": "", "c": ""}


def test_the_steps_name_the_file_that_was_written(desk):
    desk.grade(download := desk.zip({"11.ipynb": desk.worth(7)}), *roster(desk, CLASS))
    (desk.out / "upload.csv").write_text("mine")
    assert "Import, with upload.new.csv" in desk.grade(download, *roster(desk, CLASS)).out


@pytest.mark.parametrize("name", ["proof.md", "proof.pages", "proof.py", "proof.ipynb", "w.zip"])
def test_a_blank_answer_beside_any_other_file_is_no_zero(desk, toy, name):
    content = {
        "proof.ipynb": toy.of_cells([{"cell_type": "markdown", "source": "Because."}]),
        "w.zip": toy.zip({"mine/proof.rtf": b"Because."}),
    }.get(name, b"Because.")
    blank = desk.worth(7, "").replace(b"import numpy as np", b"import numpy as np  # see proof.md")
    files = {"a_11_901_hw.ipynb": blank, f"a_11_902_{name}": content, "b_12_903_hw.ipynb": blank}
    desk.grade(download := desk.zip(files))
    desk.mark(",11,written 1,,3,")
    result = desk.grade(download)
    assert [row["status"] for row in result.table] == ["to be marked", "graded"]
    assert name.replace("w.zip", "proof.rtf") in result.notes["a"]


def test_a_typed_mark_is_asked_about_when_its_points_change(desk):
    def grade(points):
        (path := desk.folder / "hw.toml").write_text(f'chapter = "toy"\n[points]\ntwice = {points}')
        return desk.grade(download, "--assignment", path)

    download = desk.zip(dict.fromkeys(["a_11_901_hw.ipynb", "b_12_902_hw.ipynb"], desk.worth(0)))
    grade(2)
    desk.mark(",11,twice,2,,On appeal", ",12,twice,0,,")
    assert "Questions" not in grade(2).out
    for _ in range(2):
        result = grade(5)
        assert [row["status"] for row in result.table] == ["needs attention", "graded"]
    desk.answer(result, "If it still holds")
    assert "Questions" not in grade(5).out


def test_a_worksheet_with_other_people_under_the_same_numbers_is_refused(desk):
    download = desk.zip({f"Student B_12{M}/x.ipynb": desk.worth(6)})
    desk.grade(download, *roster(desk, NO_GRADES))
    other = NO_GRADES.replace("Student", "Pupil").replace("@", "2@")
    assert "new --out" in desk.grade(download, *roster(desk, other)).err


@pytest.mark.parametrize("when, total", [("the course's", "1"), ("If not", "7")])
def test_a_notebook_in_solutions_beside_the_exercises_is_asked_about(desk, toy, when, total):
    files = {"w/exercises/91_toy.ipynb": desk.worth(1), "w/solutions/91_toy.ipynb": desk.worth(7)}
    result = desk.grade(download := desk.zip({"a_11_901_w.zip": toy.zip(files)}))
    assert result.totals == {"a": ""}
    desk.answer(result, when)
    assert desk.grade(download).totals == {"a": total}
