"""Telling when the work that a person marked has since been replaced, or has other points.

marks.csv does not say which version a mark is for. It is for the version that the feedback page
showed when the mark was written, so each run remembers hashes of what it showed.
"""

import dataclasses
import re

from rlcourse.grading.gradebook.marks import ADJUSTMENT, Mark
from rlcourse.grading.gradebook.students import normal
from rlcourse.grading.records import Work
from rlcourse.notebook import stored

Hashes = dict[str, str]


def hashes(marked: list[Work], shown: list[Work]) -> Hashes:
    """A hash of the code that counts, and one of each written answer."""
    found = {"code": stored.digest([[work["cells"], work.get("helpers", {})] for work in marked])}
    for item in {item for work in shown for item in work["written"]}:
        answers = {stored.digest(_answer(work, item)) for work in shown}
        found[item] = stored.digest(sorted(answers))
    return found


def _answer(work: Work, item: str) -> list:
    text = re.sub(r"pasted-\d+", "pasted", work["written"].get(item, ""))
    return [text, work.get("pictures", {}).get(item, [])]


@dataclasses.dataclass
class Seen:
    shown: dict[str, Hashes] = dataclasses.field(default_factory=dict)  # by student
    marked: dict[str, Hashes] = dataclasses.field(default_factory=dict)  # by student and mark

    def outdated(
        self, before: "Seen", who: str, marks: dict[str, list[Mark]], now: Hashes, is_checked: bool
    ) -> list[str]:
        """The items whose marks were given for other work than `now`. Remembers both."""
        self.shown[who] = now
        last, items = before.shown.get(who, now), []
        for item, (mark, *_) in marks.items():
            key = f"{who} {stored.digest([item, mark.points, normal(mark.reason)])}"
            then = before.marked.get(key) or before.shown.get(mark.given_to) or last
            known = {part: now[part] for part in ("on paper", f"{item} out of") if part in now}
            self.marked[key] = then = now if is_checked or item == ADJUSTMENT else known | then
            parts = [item, "on paper"] if item.startswith("written ") else ["code"]
            parts += [f"{item} out of"] if mark.points else []
            if any(then.get(part) != now.get(part) for part in parts):
                items.append(item)
        return items
