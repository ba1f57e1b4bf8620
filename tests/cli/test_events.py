import csv
import io
from datetime import UTC, datetime

import pytest

from edge.core.event import EventType, Stamp
from edge.core.reasons import Advice, Matching
from edge.store.store import Store
from edge.system.state_folder import StateFolder

FORMULA = '=HYPERLINK("é";1)'


@pytest.fixture(autouse=True)
def log(state):
    entries = [(EventType.ACCEPT, Matching.MATCH, "007"), (EventType.DENY, Advice.GLARE, None)]
    with Store.open(StateFolder(state)) as store:
        for day, entry in enumerate([*entries, (EventType.ACCEPT, Matching.MATCH, FORMULA)], start=1):
            store.events.append(Stamp("front", datetime(2027, 3, day, 12, tzinfo=UTC), day < 3, day == 2), *entry)


def test_text_has_a_line_an_event(palmgate):
    lines = [line.split("\t") for line in palmgate("events").out.splitlines()]
    assert datetime.fromisoformat(lines[0][1]) == datetime(2027, 3, 1, 12, tzinfo=UTC)
    assert [line[2:] for line in lines] == [
        ["accept", "match", "007"],
        ["deny", "glare", "-", "replay"],
        ["accept", "match", FORMULA, "clock not trusted"],
    ]


def test_a_spreadsheet_gets_text_and_no_formula(palmgate):
    rows = list(csv.DictReader(io.StringIO(palmgate("events", "--csv").out)))
    assert [row["person"] for row in rows] == ["007", "", f"'{FORMULA}"]
    assert rows[0]["time"] == "2027-03-01T12:00:00Z"


@pytest.mark.parametrize(
    ("filters", "seqs"),
    [
        ([], [1, 2, 3]),
        (["--person", FORMULA], [3]),
        (["--person", "7"], []),
        (["--type", "deny"], [2]),
        (["--since", "2027-03-02T12:00Z"], [2, 3]),
        (["--until", "2027-03-02T14:00+02:00"], [1]),
        (["--type", "accept", "--last", 1], [3]),
    ],
)
def test_filters(palmgate, filters, seqs):
    assert [line["seq"] for line in palmgate("events", "--json", *filters).lines] == seqs


@pytest.mark.parametrize("arguments", [["--since", "01/02/2027"], ["--last", 0], ["--type", "x"], ["--json", "--csv"]])
def test_a_bad_option_is_named(palmgate, arguments):
    result = palmgate("events", *arguments)
    assert (result.status, result.out) == (2, "")
    assert arguments[0] in result.err
