"""A table's own headings, such as `Employee ID`, and the fields that they stand for."""

from collections.abc import Iterable, Mapping

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.person_text import FIELDS
from edge.core.table import column_names

IGNORED = "ignore"

_USUAL = {
    "person": ("employee_id", "employee_no", "employee_number", "staff_id", "staff_no", "staff_number", "person_id"),
    "card": ("badge_no", "badge_number", "card_no", "card_number"),
    "name": ("full_name", "employee_name"),
}


def parse_columns(texts: Iterable[str]) -> dict[str, str]:
    """From texts such as `Badge No=card`."""
    columns = {}
    for text in filter(str.strip, texts):
        heading, _, field = column_names(list(text.rpartition("=")))
        if not 0 < len(heading) <= limits.PERSON_NAME_CHARACTERS or field not in ("person", *FIELDS, IGNORED):
            raise PalmgateError(
                f"write a column as `Badge No=card`, with one of: person, {', '.join(FIELDS)}, {IGNORED}"
            )
        columns[heading] = field
    return columns


def renamed(columns: Mapping[str, str], headings: list[str]) -> list[str]:
    """No heading takes the place of a field that the table has. One with no `person` may use the usual names."""
    header = [heading if columns.get(heading) in headings else columns.get(heading, heading) for heading in headings]
    if "person" in headings:
        return header
    usual = {heading: field for field, names in _USUAL.items() if field not in header for heading in names}
    return [usual.get(column.rstrip("."), column) for column in header]
