"""The one CSV reader: tables as spreadsheets and people save them. Every cell stays text."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from edge.core import limits
from edge.core.errors import PalmgateError

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_FILLED = re.compile(rf'[^\s"{_SEPARATORS}][^\r\n]*+')  # it matches once on each line that is not blank
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # or text that would read back as a guarded one


class NoHeader(PalmgateError):
    pass


class Row(Struct, frozen=True, gc=False):
    """A table may have hundreds of thousands, so they share all but their cells."""

    table: Path
    line: int
    columns: Mapping[str, int]  # the place in `cells` of each that was asked for, and is in the table
    cells: tuple[str, ...]  # without padding
    unread: tuple[str, ...] = ()  # the names of the table's other columns
    flaw: str | None = None  # why its cells cannot be trusted

    def __getitem__(self, column: str) -> str:
        return self.cells[self.columns[column]] if column in self.columns else ""

    @property
    def place(self) -> str:
        return f"{self.table}, line {self.line}"

    def path(self, column: str) -> Path:
        """The file that a cell names, relative to the table, with either kind of slash."""
        return self.table.parent / self[column].replace("\\", "/")


def parse_table(
    path: Path,
    text: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    rename: Callable[[list[str]], list[str]] = list,
    keep_broken: bool = False,
) -> Iterator[Row]:
    """The rows under the first line that names every `required` column (given in lower case), once renamed.

    Title lines, blank rows, repeated headers and other columns are passed over. Columns that are renamed to one
    `name` are joined.
    """
    _check_size(path, text)
    header_line, start, separator, headings = find_header(path, text, required, rename)
    header, wanted = rename(headings), [*required, *optional]
    for column in wanted:
        if headings.count(column) > 1 or (header.count(column) > 1 and column != "name"):
            raise PalmgateError(f"{path}, line {header_line}: two columns are named `{column}`")
    unread = tuple(
        heading for heading, column in zip(headings, header, strict=True) if heading and column not in wanted
    )
    places = {column: [at for at, each in enumerate(header) if each == column] for column in wanted if column in header}
    columns, shared = {column: at for at, column in enumerate(places)}, lru_cache(2048)(str)  # most cells are repeated
    too_many, broken = f"more cells than the header has; quote any cell that holds {separator!r}", 0
    for line, padded, problem in _records(text, start, header_line + 1, separator):
        if len(padded) > limits.TABLE_COLUMNS:
            raise PalmgateError(f"{path}, line {line}: more than the limit of {limits.TABLE_COLUMNS:,} columns")
        cells = [_unguarded(cell.strip()) for cell in padded]
        flaw = problem or (too_many if any(cells[len(header) :]) else None)
        broken += bool(flaw)
        if flaw and not (keep_broken and broken <= limits.TABLE_BROKEN_ROWS):
            raise PalmgateError(f"{path}, line {line}: {flaw}")
        is_header = column_names(cells[:1]) == headings[:1] and column_names(cells) == headings
        if flaw or (any(cells) and not is_header):
            given = [shared(" ".join([cells[n] for n in at if n < len(cells)]).strip()) for at in places.values()]
            yield Row(path, line, columns, tuple(given), unread, flaw)


def _records(text: str, start: int, line: int, separator: str) -> Iterator[tuple[int, list[str], str | None]]:
    """Each one's line, cells and flaw. After a stray quote, reading goes on at the next line."""
    ends: list[int] = []  # of the lines of the record being read

    def lines(start: int) -> Iterator[str]:
        for found in _LINE.finditer(text, start):
            ends.append(found.end())
            yield found[0]

    while start < len(text):
        try:
            for cells in csv.reader(lines(start), delimiter=separator, skipinitialspace=True, strict=True):
                yield line, cells, None
                line, start = line + len(ends), ends[-1]
                ends.clear()
        except csv.Error as error:
            cells = text[start : ends[0]].replace('"', "").split(separator)
            yield line, cells, f"{error}; check the row's quotes"
            line, start = line + 1, ends[0]
            ends.clear()


def guarded(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula. `parse_table` takes it off again."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _check_size(path: Path, text: str) -> None:
    """Before any row is made, since a row costs far more than its text."""
    sizes: dict[str, tuple[Callable[[], int], int]] = {
        "lines": (lambda: text.count("\n") + text.count("\r") - text.count("\r\n"), limits.TABLE_LINES),
        "separators": (lambda: sum(map(text.count, _SEPARATORS)), limits.TABLE_SEPARATORS),
        "rows": (lambda: sum(1 for _ in _FILLED.finditer(text)), limits.TABLE_ROWS),
        "characters on a line": (
            lambda: max((m.end() - m.start() for m in _LINE.finditer(text)), default=0),
            limits.TABLE_LINE_CHARACTERS,
        ),
    }
    for what, (count, most) in sizes.items():
        if count() > most:
            raise PalmgateError(f"{path}: more than the limit of {most:,} {what}; split the table")


def find_header(
    path: Path, text: str, required: Sequence[str], rename: Callable[[list[str]], list[str]]
) -> tuple[int, int, str, list[str]]:
    """The header's line number, where in the text it ends, its separator and its column names."""
    for number, line in enumerate(islice(_LINE.finditer(text), limits.TABLE_TITLE_LINES + 1), start=1):
        for separator in _SEPARATORS:
            start = line[0][: limits.TABLE_CELL_CHARACTERS]
            headings = column_names(next(csv.reader([start], delimiter=separator, skipinitialspace=True)))
            if set(required) <= set(rename(headings)):
                return number, line.end(), separator, headings
    raise NoHeader(f"{path}: no header row with the columns {', '.join(required)}")


def column_names(cells: list[str]) -> list[str]:
    return ["_".join(cell.casefold().replace("-", " ").split()) for cell in cells]
