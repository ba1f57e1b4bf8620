import pytest

from edge.system import clock
from tests.processes import Process


@pytest.fixture(autouse=True)
def no_ntp(monkeypatch):
    monkeypatch.setattr(clock, "kernel_clock_state", lambda: 5)


@pytest.fixture
def decision(palmgate, hands):
    palmgate("enroll", "007", hands.probe(0, pose=0))
    return lambda: palmgate("identify", "--json", hands.probe(0)).lines[0]["reason"]


@pytest.fixture
def table(tmp_path):
    def write(*lines):
        (tmp_path / "people.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
        return tmp_path / "people.csv"

    return write


def listed(palmgate, *fields):
    return {line["person"]: tuple(map(line.get, fields)) for line in palmgate("list", "--json").lines}


def test_identify_follows_each_change(palmgate, decision):
    palmgate("suspend", "007")
    assert decision() == "suspended"
    palmgate("resume", "007")
    assert "no door here is named lab" in palmgate("rules", "007", "--doors", "lab").err
    assert decision() == "wrong_door"
    palmgate("rules", "007", "--doors", "all")
    assert decision() == "match"
    assert palmgate("events").out == ""


def test_a_time_rule_warns_and_denies_until_there_is_a_source_of_time(palmgate, decision, monkeypatch):
    assert "no source of time" in palmgate("rules", "007", "--valid-until", "1 Jan 2001").err
    assert decision() == "clock_untrusted"
    monkeypatch.setattr(clock, "kernel_clock_state", lambda: 0)
    assert decision() == "expired"
    assert palmgate("rules", "007", "--valid-until", "9999-12-31").err == ""
    assert decision() == "match"


def test_a_mistake_changes_nothing(palmgate, decision):
    palmgate("rules", "007", "--valid-until", "2027-03-31")
    before = palmgate("list").out
    assert palmgate("suspend", "7").status == 1
    for option, text in [("--valid-until", ""), ("--valid-until", "1/2/2027"), ("--valid-from", "2027-04-01")]:
        assert palmgate("rules", "007", "--card", "5", option, text).status == 2
    assert palmgate("list").out == before


def test_a_table_changes_adds_and_refuses_by_line(palmgate, decision, table):
    palmgate("rules", "007", "--card", "0042", "--schedule", "Sat")
    people = table(
        "Person;Name;Card;Valid until;Suspended;Expires",
        "007;Zoë;;31.03.2027;TRUE",
        "new;;17",
        "vague;;;01/02/2027",
        "thief;;42",
        "copy;;017",
    )
    assert [line["outcome"] for line in palmgate("rules", "--csv", people, "--dry-run", "--json").lines] == [
        *("changed", "added"),
        *["refused"] * 3,
    ]
    assert listed(palmgate, "suspended") == {"007": (False,)}
    result = palmgate("rules", "--csv", people)
    assert result.status == 1
    for cause in ("columns: expires", "line 4: '01/02/2027' is ambiguous", "line 5: the card 42", "line 6: an earlier"):
        assert cause in result.err
    assert listed(palmgate, "name", "card", "schedule", "valid_until", "suspended", "palms") == {
        "007": ("Zoë", "0042", "Sat 00:00-24:00", "2027-03-31", True, 1),
        "new": (None, "17", None, None, False, 0),
    }


def test_enrolling_keeps_rules_and_never_drops_a_bad_one(palmgate, hands, table):
    palmgate("rules", "--csv", table("person,suspended", "a,yes"))
    rows = [f"a,{hands.probe(0)},2027-01-05,", f"b,{hands.probe(1)},,", f"b,{hands.probe(1, pose=0)},,soon"]
    assert palmgate("enroll", "--csv", table("person,path,consent,valid_until", *rows)).status == 1
    assert listed(palmgate, "consent", "suspended", "palms") == {"a": ("2027-01-05", True, 1)}


def test_site_keeps_its_zone_and_holidays(palmgate):
    palmgate("site", "--time-zone", "america/new york", "--add-holiday", "25 Dec 2027", "--add-holiday", "2027-07-04")
    palmgate("site", "--remove-holiday", "July 4, 2027")
    assert [palmgate("site", "--time-zone", zone).status for zone in ("EST", "../etc")] == [2, 2]
    (site,) = palmgate("site", "--json").lines
    assert (site["time_zone"], site["holidays"]) == ("America/New_York", ["2027-12-25"])


def test_rules_are_set_at_the_hub_and_not_at_a_paired_terminal(palmgate, tmp_path, table):
    hub, people = tmp_path / "hub", table("person", "a")
    for number, command in enumerate([["init"], ["add-terminal", "front", "--out", tmp_path / "front.json"]]):
        assert Process(["hub", *command, "--state", hub], tmp_path / f"hub-{number}").status() == 0
    assert palmgate("rules", "--csv", people, "--state", hub).status == 0
    assert "Not yet signed for by front" in palmgate("suspend", "a", "--state", hub).out
    palmgate("rules", "--csv", people)
    palmgate("pair", tmp_path / "front.json")
    for command in (["resume", "a"], ["rules", "--csv", people], ["site", "--time-zone", "UTC"]):
        assert "set at its hub" in palmgate(*command).err
    assert palmgate("rules", "a").status == 0


@pytest.mark.parametrize(
    ("person", "last", "status", "said"),
    [
        ("total", "total,,", 0, "line 3 as a total"),
        ("12", "12,Total,", 1, "a total or a person"),
        ("acme", "acme,Total,", 0, "2 unchanged"),
        ("total", "total,Ann Total,", 0, "1 changed"),
    ],
)
def test_a_person_who_looks_like_a_total_is_neither_dropped_in_silence_nor_suspended(
    palmgate, table, person, last, status, said
):
    assert palmgate("rules", "--csv", table("person,name,card", f"{person},Total,", "b,,")).status == 0
    result = palmgate("rules", "--csv", table("person,name,card", "b,,", last), "--suspend-missing")
    assert (result.status, said in result.out + result.err) == (status, True)
    assert palmgate("rules", person, "--json").lines[0]["suspended"] is False


def test_a_last_row_suspends_a_person_whose_id_is_total(palmgate, table):
    palmgate("rules", "--csv", table("person", "total", "b"))
    palmgate("rules", "--csv", table("person,suspended", "b,", "total,yes"))
    assert palmgate("rules", "total", "--json").lines[0]["suspended"] is True
