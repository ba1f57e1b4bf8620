"""An .xlsx workbook's sheets as CSV, with each cell as its user sees it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from edge.core import limits
from edge.core.errors import PalmgateError

_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_ROW = re.compile(rb'<row\b[^>]* r="(\d{1,7})"')
_EXACT = 10**15  # a spreadsheet rounds a longer number


def read_sheets(path: Path, data: bytes) -> dict[str, str]:
    """Those that are not hidden, by name."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as parts, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in parts.infolist()) > limits.WORKBOOK_BYTES:
                raise PalmgateError(f"{path}: it unpacks to over {limits.WORKBOOK_BYTES:,} bytes; save it as CSV")
            with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook:
                sheets: list[Any] = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
                room = limits.WORKBOOK_CELLS // max(len(sheets), 1)
                return {sheet.title: _as_csv(_rows(path, sheet, parts, room)) for sheet in sheets}
    except PalmgateError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise PalmgateError(f"{path}: not an .xlsx workbook, or one that is damaged or has a password") from error


def _rows(path: Path, sheet: Any, parts: zipfile.ZipFile, room: int) -> Iterator[list[str]]:
    """A cell that is merged down a column counts in each of its rows."""
    source = parts.read(sheet._worksheet_path)  # reading by rows, openpyxl tells of neither of these
    if formula := _NO_RESULT.search(source):
        raise PalmgateError(f"{path}: the formula in {formula[1].decode()} has no result; open and save the workbook")
    merged: dict[int, dict[int, int]] = {}  # by first row and column, the last row
    for left, top, _, bottom in (range_boundaries(cells.decode()) for cells in _MERGED.findall(source)):
        merged.setdefault(top or 0, {})[(left or 1) - 1] = bottom or 0
    sheet.reset_dimensions()
    above: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows(max_row=_last_filled_row(source)), start=1):
        above = {column: cell for column, cell in above.items() if cell[0] >= number}
        cells = [*map(_text, row), *[""] * (max(above, default=-1) + 1 - len(row))] if row else []
        if (room := room - 1 - len(cells) - len(above)) < 0:
            raise PalmgateError(f"{path}: its sheets have over {limits.WORKBOOK_CELLS:,} cells; save one as CSV")
        yield [above[column][1] if column in above else cell for column, cell in enumerate(cells)]
        above |= {
            column: (last, cells[column]) for column, last in merged.get(number, {}).items() if column < len(cells)
        }


def _last_filled_row(source: bytes) -> int | None:
    """LibreOffice may save a height for row 1,048,576, and openpyxl would make up every row above it."""
    last_value = max(source.rfind(b"</v>"), source.rfind(b"</is>"), 0)
    row = _ROW.match(source, max(source.rfind(b"<row", 0, last_value), 0))
    return int(row[1]) if row else None


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and abs(value) >= _EXACT:
        return f"{value:E}"
    if isinstance(value, int | float) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    if isinstance(value, datetime):
        return value.isoformat(" ", "minutes").removesuffix(" 00:00")
    return (
        value.isoformat("minutes")
        if isinstance(value, time)
        else " ".join(str("" if value is None else value).splitlines())
    )


def _as_csv(rows: Iterator[list[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
