"""Label files as bytes, text and rows of numbers, within a size limit and as people really save them."""

from __future__ import annotations

import csv
import json
import math
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from findspot.errors import FindspotError

MAX_FILE_BYTES = 16 * 2**20
"""The limit for one picture's labels, a list of classes or a ``data.yaml``."""
MAX_COLLECTION_BYTES = 2**30
"""The limit for a file that covers many pictures: COCO, a table, a list of paths."""

Row = tuple[int, list[str]]
"""A line's number and its fields."""

_COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
_SEPARATOR = re.compile(r"[\s,;|]")
_COMMA_GROUPED = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_POINT_GROUPED = re.compile(r"\b[1-9]\.\d{3}\b")


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn a fault in the structure of a file into a one-line error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise FindspotError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    except KeyError as error:
        raise FindspotError(f"{path}: not valid {kind}: {error} is missing") from error
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        OverflowError,
        RecursionError,
        csv.Error,
    ) as error:
        raise FindspotError(f"{path}: not valid {kind}: {' '.join(str(error).split())[:200]}") from error


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a file of at most ``limit`` bytes."""
    try:
        if path.stat().st_size > limit:
            raise FindspotError(f"{path}: over the limit of {limit >> 20} MB for such a label file; split it")
        return path.read_bytes()
    except OSError as error:
        raise FindspotError(f"{path}: cannot be read: {error.strerror}") from error


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The content of a UTF-8 file of at most ``limit`` bytes."""
    with parsing(path, "text"):
        return read_bytes(path, limit).decode("utf-8-sig")


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    if not (content := read_bytes(path, MAX_COLLECTION_BYTES)):
        raise FindspotError(f"{path}: is empty; export it again, or remove it")
    with parsing(path, "JSON"):
        return json.loads(content)


def read_lines(path: Path, limit: int = MAX_FILE_BYTES) -> list[str]:
    """The lines that are not blank, stripped."""
    return [stripped for line in read_text(path, limit).splitlines() if (stripped := line.strip())]


def read_rows(path: Path, limit: int = MAX_FILE_BYTES) -> list[Row]:
    """A table split at semicolons, tabs, commas or spaces. Decimal commas become points.

    Dropped are blank rows, empty fields at a row's end, and comments but a first, which may hold headings.
    """
    text = read_text(path, limit)
    numbered = enumerate(map(str.strip, text.splitlines()), 1)
    lines = [(number, line) for number, line in numbered if line.strip(",;")]
    if "#" in text:
        lines[1:] = [(number, line) for number, line in lines[1:] if not _is_comment(line)]
    delimiter = _delimiter([line for _, line in lines if _SEPARATOR.search(line)])
    if delimiter == "\t":
        # A tab that starts a row ends an empty field, such as the heading of pandas' index.
        whole = textwrap.dedent(text).splitlines()
        lines = [(number, whole[number - 1]) for number, _ in lines]
    if '"' in text:
        reader = csv.reader((f"{line}\n" for _, line in lines), delimiter=delimiter, skipinitialspace=True)
        with parsing(path, "as a table"):
            rows = [(lines[reader.line_num - 1][0], _trimmed(fields)) for fields in reader]
    else:
        rows = [(number, _trimmed(line.split(delimiter.strip(" ") or None))) for number, line in lines]
    rows = [row for row in rows if row[1]]
    if _POINT_GROUPED.search(text):
        _refuse_grouping(path, rows, ".", _POINT_GROUPED)
    if "," in text and (delimiter != "," or '"' in text):
        _refuse_grouping(path, rows, ",", _COMMA_GROUPED)
        for _, fields in rows:
            fields[:] = [it.replace(",", ".") if _COMMA_NUMBER.fullmatch(it) else it for it in fields]
    return rows


def read_numbers(path: Path) -> list[tuple[int, list[float]]]:
    """Each line's number and values, for a table that holds only numbers below any title."""
    return [(line, numbers(fields, path, line)) for line, fields in read_records(path)]


def read_records(path: Path) -> list[Row]:
    """The rows of a table of mostly numbers, without any title or headings above them."""
    rows = [row for row in read_rows(path) if not _is_comment(row[1][0])]
    return rows[next((at for at, (_, fields) in enumerate(rows) if not _is_title(fields)), 0) :]


def numbers(fields: list[str], path: Path, line: int) -> list[float]:
    """Finite numbers, or an error that names the line."""
    with suppress(ValueError):
        if math.isfinite(sum(values := list(map(float, fields)))):
            return values
    return [number(field, path, line) for field in fields]


def number(field: str, path: Path, line: int) -> float:
    """A finite number, or an error that names the line."""
    if not is_number(field):
        raise FindspotError(f"{path}, line {line}: {field[:40]!r} is not a number")
    return float(field)


def is_number(field: str) -> bool:
    """Whether the field is a finite number."""
    try:
        return math.isfinite(float(field))
    except ValueError:
        return False


def is_set(flag: object) -> bool:
    """Whether a flag is on, however it is spelled."""
    return bool(flag) and str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def _is_comment(line: str) -> bool:
    return line.partition(" ")[0] == "#"  # Not a spreadsheet's #DIV/0!, which stands for a lost label.


def _is_title(fields: list[str]) -> bool:
    return not is_number(fields[0]) and 2 * sum(map(is_number, fields)) < len(fields)


def _delimiter(lines: list[str]) -> str:
    lines = [re.sub('"[^"]*"', "_", line) for line in lines[len(lines) // 2 :][:20]]  # Past any title.
    for mark in ";|":
        # One that only some rows of a table of commas or tabs have is part of a name or a remark.
        others = [line for line in lines if mark not in line]
        if len(others) < len(lines) and not any("," in line or "\t" in line for line in others):
            return mark
    # Tabs mixed with spaces between numbers are just white space.
    if any("\t" in line and not all(map(is_number, line.split())) for line in lines):
        return "\t"
    words = [line.split() for line in lines]
    # In "0 0,5 0,5" the commas are decimal ones.
    spaced = all(
        len(row) > 1 and all("," not in w or _COMMA_NUMBER.fullmatch(w) for w in row) for row in words
    )
    return " " if spaced else ","


def _trimmed(fields: list[str]) -> list[str]:
    fields = list(map(str.strip, fields))
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _refuse_grouping(path: Path, rows: list[Row], mark: str, grouped: re.Pattern[str]) -> None:
    """Refuse a table in which ``mark`` occurs only where it could separate thousands."""
    first = None
    for line, fields in rows:
        for field in fields:
            if mark in field and is_number(field.replace(",", ".")):
                if not grouped.fullmatch(field):
                    return
                first = first or f"line {line}: the {mark!r} in {field!r}"
    if first:
        raise FindspotError(
            f"{path}, {first} may mark decimals or thousands; write numbers with a decimal point and no grouping"
        )
