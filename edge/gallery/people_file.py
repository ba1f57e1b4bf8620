"""Reading a file of people, CSV or .xlsx, under the site's own headings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge.core.columns import renamed
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError
from edge.core.people_table import Entry, parse_people
from edge.core.table import NoHeader, find_header
from edge.system.files import read_bytes, read_text

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def read_people_file(
    path: Path,
    most_bytes: int,
    order: DateOrder | None,
    columns: Mapping[str, str],
    *,
    data: bytes | None = None,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> list[Entry]:
    """Of an upload, `data` is the content and `path` only the name."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise PalmgateError(f"{path}: save it as .xlsx, or as CSV")
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            text = _sheet_of_people(path, read_bytes(path, most_bytes, data), columns)
        else:
            text = read_text(path, most_bytes, data)
        return parse_people(path, text, order, required, optional, columns)
    except NoHeader as error:
        raise PalmgateError(f"{error}; if the ids have another heading, give --column 'THAT HEADING=person'") from error


def _sheet_of_people(path: Path, data: bytes, columns: Mapping[str, str]) -> str:
    from edge.system.workbook import read_sheets

    sheets, found = read_sheets(path, data), []
    for name, text in sheets.items():
        with suppress(NoHeader):
            find_header(path, text, ["person"], partial(renamed, columns))
            found.append(name)
    if len(found) > 1:
        raise PalmgateError(f"{path}: the sheets {' and '.join(found[:2])} both list people; hide all but one")
    return sheets[found[0]] if found else ""
