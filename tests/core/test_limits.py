import csv
import re
from pathlib import Path

from edge.core import limits
from firmware_bridge import limits as bridge_limits

MANUAL = Path(__file__).parents[2] / "docs" / "limits.md"
LIMITS = {name: value for module in (limits, bridge_limits) for name, value in vars(module).items() if name.isupper()}


def numbers(value):
    return [value[0], value[-1]] if isinstance(value, range | tuple) else [value]


def test_the_manuals_table_has_every_limit_once_with_its_value():
    listed = []
    for row in re.findall(r"^\|(.*)\|$", MANUAL.read_text(encoding="utf-8"), re.MULTILINE):
        _, limit, past, constants = row.split("|")
        names = re.findall(r"`(\w+)`", constants)
        assert set(names) <= LIMITS.keys()
        written = [float(number.replace(",", "")) for number in re.findall(r"\d+(?:[,.]\d+)*", f"{limit} {past}")]
        assert written == [number for name in names for number in numbers(LIMITS[name])], row
        listed += names
    assert sorted(listed) == sorted(LIMITS), "docs/limits.md needs one row for each limit"


def test_a_cells_limit_is_the_one_that_the_csv_module_enforces():
    assert csv.field_size_limit() == limits.TABLE_CELL_CHARACTERS
