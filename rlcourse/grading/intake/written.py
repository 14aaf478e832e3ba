"""Finding the written answers among a notebook's cells. `typeset` turns them into HTML."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rlcourse.classroom import CourseError
from rlcourse.grading import limits
from rlcourse.grading.records import Output, Written
from rlcourse.notebook import stamps

PROBLEM = re.compile(r"\s*#+ Written problem (\d+)")
# The course's own headings have a line of facts below them. A student's "Exercise 1.1" has none.
OUR_HEADING = r"#+ (?:Exercise|Written problem) \d+:.*\n\s*\*\*.+\*\* · "
_PROMPT = (  # today's, and the one in notebooks of format 1
    r"(?:Click this line once, press Enter, and write your answer in its place"
    r"|Double-click here, and replace this line with your answer)\.?"
)
PROMPT = re.compile(rf"\*{_PROMPT}\*|{_PROMPT} *")  # an answer may be typed inside its asterisks
NO_ANSWER = "*Nothing was written in this cell.*"
PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")
PASTED = re.compile(rf"attachment:[^\s)\"']+|{PICTURE.pattern}")  # by Jupyter, and by Colab
DEFINITION = re.compile(r"\\(?:def|let|(?:re)?new(?:command|environment)|DeclareMathOperator)\b")
TEXT_MAGIC = re.compile(r"\s*%%(?:markdown|latex)\b")
BETWEEN_CELLS = "\n\n---\n\n"
MOST_PROBLEMS = 20


class Cell(NamedTuple):
    kind: str
    text: str
    attachments: Any = None
    outputs: Any = None
    is_as_built: bool = False


def find(cells: list[Cell]) -> Written:
    """The parts of a work that a person marks."""
    texts: dict[str, list[str]] = {}
    pictures: dict[str, list[str]] = {}
    outputs: dict[str, Output] = {}
    macros = []
    for item, (kind, text, attachments, saved, _) in _under_headings(cells):
        if not item:
            macros += [text] if kind != "code" and DEFINITION.search(text) else []
        elif text.strip() not in ("", "check.summary()"):
            if kind == "code":
                text = f"``````\n{text}\n``````"
                outputs[text] = _output(saved)
            else:
                text = _take_pictures(text, attachments, pictures.setdefault(item, []))
            texts.setdefault(item, []).append(text)
    written = {item: cut(BETWEEN_CELLS.join(parts)) for item, parts in texts.items()}
    defined = cut(BETWEEN_CELLS.join(macros))
    return {"written": written, "pictures": pictures, "macros": defined, "outputs": outputs}


def loose(cells: list[Cell]) -> str:
    """Text in which an answer may have gone astray: all but a problem's cell and the next one."""
    texts, places = [], Counter[str]()
    for item, cell in _under_headings(cells):
        places[item] += 1
        if cell.kind != "code" and not cell.is_as_built and (not item or places[item] > 2):
            texts.append(PASTED.sub("pasted", cell.text))
    return "\n".join(texts)


def handed_out(path: Path | None) -> list[Cell]:
    """The cells of a blank notebook, if it has been built. The instructor may have tried it out,
    so of a cell that was edited only a heading is read."""
    cells = []
    try:
        for cell in json.loads(path.read_bytes())["cells"] if path and path.is_file() else ():
            if stamps.is_as_built(cell):
                cells.append(Cell(cell["cell_type"], stamps.text_of(cell)))
            else:
                headings = re.findall(r"(?m)^#+ Written problem \d+.*", stamps.text_of(cell))
                cells += [Cell(cell["cell_type"], heading) for heading in headings]
    except (ValueError, KeyError, TypeError):
        raise CourseError(f"{path} is damaged. Delete it, and build it again.") from None
    return cells


def title(text: str) -> str:
    """Of a problem, from its heading."""
    return PROBLEM.sub("", text, count=1).partition("\n")[0].lstrip(":").strip()


def answered(work: Written) -> list[str]:
    """The problems under which the student has written, in place of the prompt or beside it."""
    cells = {item: text.split(BETWEEN_CELLS) for item, text in work["written"].items()}
    return [item for item in cells if not any(map(_is_untouched, cells[item]))]


def without_prompt(text: str) -> str:
    """A written problem as a person should read it. Students often leave the prompt in."""
    cells = text.split(BETWEEN_CELLS)
    return BETWEEN_CELLS.join(
        NO_ANSWER if PROMPT.fullmatch(cell.strip()) else PROMPT.sub("", cell) for cell in cells
    )


def _is_untouched(cell: str) -> bool:
    """Is the prompt alone in this cell or, if it was merged with the problem's, in its line?"""
    parts = cell.split("\n") if PROBLEM.match(cell) else [cell]
    return any(PROMPT.fullmatch(part.strip()) for part in parts)


def _under_headings(cells: list[Cell]) -> Iterator[tuple[str, Cell]]:
    """Each cell, with the written problem that it stands under, or ""."""
    item, items = "", set[str]()
    for cell in _split_at_headings(cells):
        if cell.kind != "code" and (heading := PROBLEM.match(cell.text)):
            item = f"written {heading[1][:3]}" if len(items) < MOST_PROBLEMS else ""
            items.add(item)
        elif cell.kind != "code" and re.match(rf"\s*{OUR_HEADING}", cell.text):
            item = ""
        yield item, cell


def _split_at_headings(cells: list[Cell]) -> Iterator[Cell]:
    """Cells that were merged are parted again, and a `%%markdown` cell becomes Markdown."""
    for kind, text, attachments, outputs, is_as_built in cells:
        if kind == "code" and (magic := TEXT_MAGIC.match(text)):
            kind, text = "markdown", text[magic.end() :].strip()
        parts = [text] if kind == "code" else re.split(rf"\n(?={OUR_HEADING})", text)
        for part in parts:
            has_pictures = len(parts) == 1 or "attachment:" in part
            yield Cell(kind, part, attachments if has_pictures else None, outputs, is_as_built)


def _take_pictures(text: str, attachments: Any, pictures: list[str]) -> str:
    """Move a cell's pictures to the end of `pictures`, and leave their numbers in its text."""
    attached = _attached(attachments)
    pictures += [*PICTURE.findall(text), *attached.values()]
    numbers = {picture: number for number, picture in enumerate(pictures)}

    def name(match: re.Match) -> str:
        picture = attached.get(match[0], match[0])
        return f"pasted-{numbers[picture]}" if picture in numbers else "pasted"

    return PASTED.sub(name, text)


def _attached(attachments: Any) -> dict[str, str]:
    found = {}
    with contextlib.suppress(AttributeError, TypeError):
        for name, bundle in attachments.items():
            for kind, data in bundle.items():
                picture = f"data:{kind};base64,{''.join(''.join(data).split())}"
                if PICTURE.fullmatch(picture):
                    found[f"attachment:{name}"] = picture
    return found


def _output(outputs: Any) -> Output:
    """The text and the pictures that a code cell showed when it was saved."""
    text, pictures = "", list[str]()
    with contextlib.suppress(AttributeError, TypeError):
        for output in outputs:
            data = output.get("data", {})
            if found := _attached({"": data}):
                pictures += found.values()
            elif "ename" in output:
                text += f"{output['ename']}: {output.get('evalue', '')}\n"
            else:
                text += "".join(output.get("text") or data.get("text/plain", "")).rstrip() + "\n"
    return {"text": cut(text.rstrip()), "pictures": pictures}


def cut(text: str) -> str:
    more = "\n\n**The rest is too long for this page: see the notebook.**"
    most = limits.WRITTEN_CHARACTERS
    return text if len(text) <= most else text[:most] + more
