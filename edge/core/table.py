"""The one CSV reader: tables as spreadsheets and people save them. Every cell stays text."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edge.core import limits
from edge.core.errors import PalmgateError

_SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_FILLED = re.compile(rf'[^\s"{_SEPARATORS}][^\r\n]*+')  # it matches once on each line that is not blank
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # or text that would read back as a guarded one


@dataclass(frozen=True, slots=True)
class Row:
    table: Path
    line: int
    cells: dict[str, str]  # every column asked for, without padding; "" where it is blank or absent
    unread: tuple[str, ...] = ()  # the names of the table's other columns

    def __getitem__(self, column: str) -> str:
        return self.cells[column]

    @property
    def place(self) -> str:
        return f"{self.table}, line {self.line}"

    def path(self, column: str) -> Path:
        """The file that a cell names, relative to the table, with either kind of slash."""
        return self.table.parent / self[column].replace("\\", "/")


def parse_table(path: Path, text: str, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows under the first line that names every `required` column (given in lower case).

    Title lines, blank rows, repeated headers and other columns are passed over.
    """
    _check_size(path, text)
    lines = (line[0] for line in _LINE.finditer(text))
    header_line, separator, header = _find_header(path, lines, required)
    wanted = [*required, *optional]
    for column in wanted:
        if header.count(column) > 1:
            raise PalmgateError(f"{path}, line {header_line}: two columns are named `{column}`")
    unread = tuple(column for column in header if column and column not in wanted)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for padded in reader:
            if len(padded) > limits.TABLE_COLUMNS:
                raise PalmgateError(f"{path}, line {line}: more than the limit of {limits.TABLE_COLUMNS:,} columns")
            cells = [_unguarded(cell.strip()) for cell in padded]
            if any(cells[len(header) :]):
                raise PalmgateError(
                    f"{path}, line {line}: more cells than the header has; quote any cell that holds {separator!r}"
                )
            if any(cells) and _column_names(cells) != header:
                named = dict(zip(header, cells, strict=False))
                yield Row(path, line, {column: named.get(column, "") for column in wanted}, unread)
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise PalmgateError(f"{path}, line {line}: {error}; check the row's quotes") from error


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


def _find_header(path: Path, lines: Iterator[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and column names. It leaves `lines` just below the header."""
    for number, line in enumerate(islice(lines, limits.TABLE_TITLE_LINES + 1), start=1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[: limits.TABLE_CELL_CHARACTERS]], delimiter=separator, skipinitialspace=True))
            header = _column_names(cells)
            if set(required) <= set(header):
                return number, separator, header
    raise PalmgateError(f"{path}: no header row with the columns {', '.join(required)}")


def _column_names(cells: list[str]) -> list[str]:
    return ["_".join(cell.casefold().replace("-", " ").split()) for cell in cells]
