"""Simulated terms, and faults that they must find. benchmarks/terms.py runs thousands."""

import pytest

from rlcourse.grading.gradebook import counting, questions, students
from rlcourse.grading.intake import moodle, roster
from rlcourse.grading.reports import feedback_zip, ledger, upload
from tests.grading.gradebook.term import Term

pytestmark = pytest.mark.usefixtures("desk")


@pytest.mark.parametrize("seed", [*range(45), 3171, 3401])
def test_every_grade_is_true_or_asked_about(tmp_path, seed):
    assert Term(tmp_path, seed).play()["uploads"]


def first_namesake(index, *keys):
    return [student for key in keys for student in index.get(key, [])][:1]


FAULTS = {
    "a typed grade is replaced": (ledger.Ledger, "may_replace", lambda *_: True),
    "a grade that was set back is replaced": (
        ledger.Ledger, "see", lambda self, cells, _, see=ledger.Ledger.see:
        see(self, cells, dict.fromkeys(cells, "always the same date"))),
    "an old export never expires": (upload, "EXPORT_SECONDS", 10**9),
    "today's groups count": (roster.Roster, "compare", lambda *_: None),
    "every column is sent": (upload.Upload, "_columns", lambda u: range(len(u.roster.heading))),
    "a name goes to the first namesake": (students.Index, "all_of", first_namesake),
    "scratch replaces the homework": (counting.Score, "leaves_out", lambda *_: False),
    "the last to arrive counts": (
        counting.Score, "follows", lambda a, b: a.submission.arrived > b.submission.arrived),
    "Moodle's dates never go back": (counting, "_merged", lambda copies, _: copies[-1]),
    "--for always counts": (
        counting, "latest", lambda scores, latest=counting.latest:
        latest([score for score in scores if score.submission.chosen] or scores)),
    "a group's other members are forgotten": (questions, "possible_groups", lambda *_: []),
    "a group gets one member's page": (
        feedback_zip, "_shared", lambda _, members, ready:
        ready[members[0]] if ready.keys() >= set(members) else None),
    "partners who are graded one by one are no group": (
        students.Students, "_read_canvas", lambda s, _: setattr(s, "sharing", students.Index())),
    "Team 1-2 is Team 12": (moodle, "cleaned", lambda name: "".join(filter(str.isalnum, name))),
}  # fmt: skip


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(*FAULTS[fault])
    with pytest.raises(AssertionError, match=r"\nseed \d+\n"):
        for seed in range(100):
            Term(tmp_path / str(seed), seed).play()
