"""How long marking.html takes to open, and to move to the next answer, in Chromium.

    python benchmarks/marking.py [STUDENTS]

The class is that of feedback.py: two long written answers from each student, all different. Each
formula is drawn for 20 students only, and the others differ in their words, to save time. Nine in
ten answers have a mark in a marker's file. A time ends when the new answer has been painted.
"""

import argparse
import csv
import json
import random
import re
import shutil
import statistics
import tempfile
import time
import zipfile
from pathlib import Path

from feedback import FORMULA, SOLUTIONS, cpu_seconds
from playwright.sync_api import sync_playwright

from rlcourse.grading.gradebook.lines import COLUMNS, FROM_PAGE

PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
NEXT = f"""async () => {{
  const answer = document.getElementById("answer"), start = performance.now();
  const shown = new Promise((done) =>
    new MutationObserver(() => answer.dataset.code && done())
      .observe(answer, {{attributes: true}}));
  document.getElementById("next").click();
  await shown;
  {PAINTED};
  return performance.now() - start;
}}"""


def write_class(path: Path, students: int) -> None:
    rng, worked = random.Random(0), SOLUTIONS.read_text(encoding="utf-8")
    words = sorted(set(re.findall(r"\b[a-z]{3,9}\b", worked[:20_000])))
    with zipfile.ZipFile(path, "w") as archive:
        for student in range(students):
            notebook = json.loads(worked)
            hidden = {"solution", "rubric"}
            cells = [c for c in notebook["cells"] if not hidden & {*c["metadata"].get("tags", [])}]
            for cell in cells:
                cell["outputs"] = []
                if "written-answer" in cell["metadata"].get("tags", []):
                    text = FORMULA.sub(rf"$\1 {student % 20}$", "".join(cell["source"]))
                    cell["source"] = f"{text}\n\n{' '.join(rng.choices(words, k=60))}"
            name = f"s_{100 + student}_{9000 + student}_hw.ipynb"
            archive.writestr(name, json.dumps(notebook | {"cells": cells}))


def add_marks(out: Path) -> None:
    page = (out / "marking.html").read_text(encoding="utf-8")
    data = json.loads(re.findall(r'type="application/json">(.*)</script>', page)[0])
    with (out / "marks-A.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow([*COLUMNS[1:], *FROM_PAGE])
        for problem in data["problems"]:
            for n, answer in enumerate(problem["answers"][len(problem["answers"]) // 10 :]):
                mark = [answer["students"][0]["id"], problem["item"], 1, 6, f"Comment {n % 50}"]
                tick = f"{problem['lines'][0]['code']}=1"
                writer.writerow([*mark, problem["name"], answer["code"], tick, "A", "2027-01-01"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("students", type=int, nargs="?", default=1200)
    parser.add_argument("--keep", type=Path, help="a folder for the results, to look at them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        download, out = Path(scratch, "class.zip"), args.keep or Path(scratch, "out")
        if not out.exists():
            write_class(download, args.students)
            cpu_seconds(download, out)
            add_marks(out)
            print(f"A regrade takes {cpu_seconds(download, out):.1f} s of processor time.")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto((out / "marking.html").resolve().as_uri())
        page.wait_for_selector("#answer[data-code]")
        page.evaluate(f"async () => {{ {PAINTED} }}")
        opening = time.perf_counter() - start
        page.fill("#name", "B")
        page.keyboard.press("Enter")
        moves = sorted(page.evaluate(NEXT) for _ in range(min(200, args.students - 1)))
        size = (out / "marking.html").stat().st_size / 2**20
        print("| Students | MB | Opens, s | Next answer, median ms | 95th percentile, ms |")
        print("|---|---|---|---|---|")
        median, slow = statistics.median(moves), moves[len(moves) * 95 // 100]
        print(f"| {args.students} | {size:.1f} | {opening:.2f} | {median:.0f} | {slow:.0f} |")


if __name__ == "__main__":
    main()
