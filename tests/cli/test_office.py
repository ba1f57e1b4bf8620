"""Groups, visitors, audits and HR's workbook at the command line."""

import json
import os
import re
import shutil
import subprocess
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

from edge.core.event import EventType, Stamp
from edge.core.reasons import Matching
from edge.hub import setup
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.hub.site import run_here
from tests.processes import PALMGATE

GUIDE = Path(__file__).parents[2] / "docs" / "office.md"
TEAMS = ("Staff", "Research", "IT", "Cleaners")


def workbook(path, rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(path)
    return path


def listed(palmgate, *fields):
    return {line["person"]: tuple(line[field] for field in fields) for line in palmgate("list", "--json").lines}


def test_the_guide_sets_up_an_office(tmp_path, state, palmgate):
    setup.initialise(StateFolder(state), "palmgate")
    header = ["Employee ID", "First name", "Surname", "Badge No", "Team", "Leaving date"]
    staff = [
        [1000 + n, "Name", f"Number {n}", 5000 + n, TEAMS[n % 4], None if n else date(2099, 3, 1)] for n in range(200)
    ]
    workbook(tmp_path / "hr.xlsx", [["Staff list"], [], header, *staff])
    script = "".join(re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    on_this_hub = f'palmgate() {{ "{PALMGATE}" "$@" --state "{state}"; }}\n'
    done = subprocess.run(
        ["bash", "-ec", on_this_hub + script], cwd=tmp_path, env=os.environ, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "200 unchanged" in done.stderr
    assert listed(palmgate, "name", "card", "groups", "doors", "valid_until")["1000"] == (
        "Name Number 0",
        "5000",
        ["Staff"],
        [],
        "2099-03-01",
    )
    assert [len(palmgate("who", "--door", door, "--json").lines) for door in ("front", "lab", "server")] == [
        150,
        100,
        50,
    ]
    assert palmgate("who", "--door", "store", "--json").lines[1]["through"] == [
        {"group": "Cleaners", "schedule": "Mon-Fri 18:00-22:00"}
    ]

    workbook(tmp_path / "hr.xlsx", [header, *staff[1:]])
    assert "leaves out 1." in palmgate("rules", "--table", tmp_path / "hr.xlsx", "--dry-run").err
    palmgate("rules", "--table", tmp_path / "hr.xlsx", "--suspend-missing")
    assert [person for person, (is_so,) in listed(palmgate, "suspended").items() if is_so] == ["1000"]


def test_a_workbook_is_read_as_it_is_shown(palmgate, tmp_path):
    def edit(sheet):
        sheet["A2"].number_format = "0000"
        sheet.merge_cells("C2:C3")
        sheet.parent.create_sheet("Notes", 0).append(["nothing here"])

    rows = [
        ["person", "suspended", "valid_until"],
        [42, True, datetime.fromisoformat("2099-03-01 17:00")],
        [123456789012.0, False],
    ]
    assert palmgate("rules", "--csv", workbook(tmp_path / "a.XLSX", rows, edit)).status == 0
    assert listed(palmgate, "suspended", "valid_until", "until_time") == {
        "0042": (True, "2099-03-01", "17:00"),
        "123456789012": (False, "2099-03-01", "17:00"),
    }


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["person", "valid_until"], ["a", 46400]], "format the column as dates"),
        ([["person"], [12345678901234567890]], "format the column as text"),
        ([["person"], ["#N/A"]], "error of a spreadsheet's formula"),
        ([["person", "valid_until"], ["a", "=TODAY()"]], "B2 has no result"),
        ([["Payroll ref"], ["a"]], "--column"),
        ([["person", "groups"], ["a", "Staf"]], "no group is named Staf"),
    ],
)
def test_a_workbook_that_is_unclear_names_the_cause(palmgate, tmp_path, rows, cause):
    assert cause in palmgate("rules", "--csv", workbook(tmp_path / "a.xlsx", rows)).err
    assert palmgate("list").out == ""


def test_a_file_that_is_no_workbook_or_has_two_lists_is_refused(palmgate, tmp_path):
    (tmp_path / "a.xlsx").write_text("person\na\n")
    assert "not an .xlsx workbook" in palmgate("rules", "--csv", tmp_path / "a.xlsx").err
    two = workbook(
        tmp_path / "a.xlsx", [["person"], ["a"]], lambda sheet: sheet.parent.create_sheet("Left").append(["person"])
    )
    assert "both list people" in palmgate("rules", "--csv", two).err


def test_a_broken_row_stops_only_its_own_person(palmgate, tmp_path):
    (tmp_path / "a.csv").write_text('person,name\na,A\nb,"B\nc,C\nd,D,extra\ne,E\n')
    result = palmgate("rules", "--csv", tmp_path / "a.csv")
    assert (result.status, re.findall(r"line (\d)", result.err)) == (1, ["3", "5"])
    assert list(listed(palmgate)) == ["a", "c", "e"]


@pytest.mark.parametrize(
    ("text", "days", "until"),
    [
        ("today", 0, None),
        ("17:00", 0, "17:00"),
        ("Today at 5pm", 0, "17:00"),
        ("{tomorrow} 09:30", 1, "09:30"),
        ("{tomorrow} 00:00", 1, None),
    ],
)
def test_a_visitor_is_added_limited_and_enrolled_in_one_step(palmgate, hands, text, days, until):
    today = date.fromisoformat(palmgate("site", "--time-zone", "Pacific/Kiritimati", "--json").lines[0]["time"][:10])
    palmgate(
        "enroll", "guest", *hands.samples(0), "--visitor", "--valid-until", text.format(tomorrow=today + timedelta(1))
    )
    assert listed(palmgate, "palms", "visitor", "valid_until", "until_time") == {
        "guest": (1, True, str(today + timedelta(days)), until)
    }
    assert "ambiguous" in palmgate("rules", "guest", "--valid-until", "5:00").err


def test_one_palm_is_replaced_or_erased_and_the_export_goes_with_the_person(palmgate, hands, state):
    for hand in (0, 1):
        palmgate("enroll", "ada", *hands.samples(hand), "--name", "Ada")
    first, second = (line["palm"] for line in palmgate("palms", "ada", "--json").lines)
    assert palmgate("enroll", "ada", *hands.samples(2), "--replace-palm", first).status == 0
    assert palmgate("palms", "ada", "--erase", second).status == 0
    assert [line["person"] for line in palmgate("identify", "--json", *map(hands.probe, range(3))).lines] == [
        None,
        None,
        "ada",
    ]

    palmgate("rules", "ada", "--name", "Ada King")
    held = json.loads(palmgate("export", "ada").out)
    assert (len(held["palms"]), held["changes"][0]["values"]) == (1, {"name": ["Ada", "Ada King"]})
    palmgate("remove", "ada")
    with Store.open(StateFolder(state)) as store:
        assert store.history.of("ada") == []


def test_attendance_goes_by_the_sites_days(palmgate, state):
    palmgate("site", "--time-zone", "America/Los_Angeles")
    with Store.open(StateFolder(state)) as store:
        for hour, door in ((26, "front"), (16, "front"), (25, "exit"), (40, "front")):
            stamp = Stamp(door, datetime(2027, 3, 1, tzinfo=UTC) + timedelta(hours=hour), True)
            store.events.append(stamp, EventType.ACCEPT, Matching.MATCH, "ada")

    def times(*more):
        lines = palmgate("attendance", "--from", "2027-03-01", "--to", "2027-03-02", "--json", *more).lines
        return [(line["first_in"][8:13], line["last_out"] and line["last_out"][8:13]) for line in lines]

    assert times() == [("01T08", "01T18"), ("02T08", None)]
    assert times("--exits", "exit") == [("01T08", "01T17"), ("02T08", None)]


def test_holidays_may_be_a_range(palmgate):
    holidays = palmgate("site", "--add-holiday", "2027-12-30..2028-01-02", "--json").lines[0]["holidays"]
    assert holidays == ["2027-12-30", "2027-12-31", "2028-01-01", "2028-01-02"]


def test_a_height_saved_for_the_last_row_of_each_sheet_is_no_cell(palmgate, tmp_path):
    def edit(sheet):
        for each in (sheet, *(sheet.parent.create_sheet() for _ in range(4))):
            each["A1"] = "person" if each is sheet else "Notes"
            each.row_dimensions[2**20].height = 12.8

    assert palmgate("rules", "--table", workbook(tmp_path / "a.xlsx", [["person"], ["a"]], edit)).status == 0
    assert list(listed(palmgate)) == ["a"]


@pytest.mark.parametrize("since", ["nothing", "removed", "a new gallery"])
def test_a_restore_empties_only_a_group_that_was_removed(palmgate, state, tmp_path, since):
    (secret := tmp_path / "secret").write_text("a long enough passphrase")
    run_here(["palmgate", "group", "set", "Staff", "--doors", "all", "--state", str(state)])
    assert palmgate("backup", tmp_path / "a.backup", "--passphrase-file", secret).status == 0
    if since == "removed":
        run_here(["palmgate", "group", "remove", "Staff", "--state", str(state)])
    elif since == "a new gallery":
        shutil.rmtree(state)
        Store.open(StateFolder(state)).close()
    assert palmgate("restore", tmp_path / "a.backup", "--passphrase-file", secret, "--replace").status == 0
    with Store.open(StateFolder(state)) as store:
        assert list(store.groups.get("Staff").doors) == ([] if since == "removed" else ["all"])
