"""CSV files as spreadsheets save them, and as they can open them safely."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlcourse.classroom import CourseError
from rlcourse.grading import limits

Line = tuple[int, list[str]]  # its number in the file, and its cells


def read(
    path: Path, is_heading: Callable[[list[str], list[str]], bool], typed: bool = False
) -> list[Line]:
    """The heading and the rows below it that are not empty, or [] if there is no heading.

    The separator depends on the spreadsheet's locale, and a title may stand above the heading.
    `is_heading` gets a row and the one after it. In a file `typed` by a person, a space after a
    separator means nothing, and a row with too many cells keeps them, for the caller to report.
    """
    if path.stat().st_size > limits.FILE_BYTES:
        raise CourseError(f"{path} is larger than {limits.FILE_BYTES // limits.MB} MB.")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise CourseError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CourseError(f'{path} is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None
    csv.field_size_limit(limits.FILE_BYTES)  # Moodle's worksheet holds whole online texts
    raw = io.StringIO(text, newline="").readlines()
    for separator in ",;\t":
        reader = csv.reader(raw, delimiter=separator, skipinitialspace=typed)
        rows = [(reader.line_num, row) for row in reader]
        lines = [(number, row) for number, row in rows if any(map(str.strip, row))]
        for index, (_, row) in enumerate(lines):
            following = lines[index + 1][1] if index + 1 < len(lines) else []
            if is_heading(row, following):
                _require_closed_quotes(raw, [end for end, _ in rows], reader.dialect, path)
                return _rectangular(lines[index:], path, separator, typed)
    return []


def _require_closed_quotes(raw: list[str], ends: list[int], dialect: Any, path: Path) -> None:
    """A quote that is left open would make the lines below it a part of one cell."""
    for start, end in itertools.pairwise([0, *ends]):
        try:
            next(csv.reader(raw[start:end], dialect, strict=end > start + 1))
        except csv.Error:
            raise CourseError(f'{path}, line {start + 1}: a quote (") is not closed.') from None


def _rectangular(lines: list[Line], path: Path, separator: str, typed: bool) -> list[Line]:
    width, rows = len(lines[0][1]), []
    for number, row in lines:
        is_long = any(map(str.strip, row[width:]))
        if is_long and not typed:
            place = f"{path}, line {number}"
            raise CourseError(f"{place}: put quotes round a field with {separator!r} in it.")
        rows.append((number, row if is_long else (row + [""] * width)[:width]))
    return rows


def as_number(text: str) -> float:
    """A number with a decimal point or comma. Raises ValueError for anything else."""
    text = text.strip().replace("−", "-")
    if not re.fullmatch(r"[+-]?(\d{1,9}(\.\d*|,\d\d?)?|\.\d+)([eE][+-]?\d\d?)?", text):
        raise ValueError(f"{text!r} is not a number such as 2 or 1.5")
    return float(text.replace(",", "."))


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula, or alter as a number."""
    text = re.sub(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", text)  # some locales split at ";"
    return f"'{text}" if re.fullmatch(r"0\d+|\d{12,}|\d+([-/.:,Ee]\d+)+", text) else text


def from_text(cell: str) -> str:
    """A text that marking.html saved, without the apostrophes that it put in for a spreadsheet."""
    return re.sub(r"(^|;)'(?=[\s\"]*['=+\-@＝＋－＠])", r"\1", cell)


def as_csv(lines: list[list[str]]) -> bytes:
    """CSV bytes with a byte-order mark, without which Excel misreads non-ASCII names."""
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue().encode("utf-8-sig")
