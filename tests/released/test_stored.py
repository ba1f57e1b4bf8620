"""Everything that a user of a release has stored opens whole. `record.py` makes the fixtures; never edit one."""

import json
from pathlib import Path

import httpx
import pytest

from edge.core.config import Config, ConsoleSettings
from edge.hub.console.app import serving
from edge.hub.console.console import Console
from edge.store.store import Store
from edge.system.config_file import load_config
from edge.system.state_folder import StateFolder
from tests.released.record import DEPTH

DECISIONS = {
    "lone": {"007": "match", "depth": "match", "paused": "suspended"},
    "paired": {"007": "match", "depth": "match", "own": "match"},
}


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_shows(palmgate, state, recorded_as, listings=("people", "events")):
    """A later release may add fields, and a restore adds events."""
    for listing in listings:
        text = Path("shown.json").read_text().replace("09:00-06:30", "9:00am-6:30am")  # the same hours
        recorded = json.loads(text)[recorded_as][listing]
        shown = lines(palmgate(state, {"people": "list"}.get(listing, listing), "--json"))
        assert len(shown) == len(recorded) or (listing == "events" and state != recorded_as)
        assert [{key: now[key] for key in then} for now, then in zip(shown, recorded, strict=False)] == recorded


def assert_decides(palmgate, state, expected):
    for probe in sorted(Path("probes").iterdir()):
        reason = expected.get(probe.stem, "unknown_palm")
        options = DEPTH if probe.stem == "depth" else ()
        (answer,) = lines(palmgate(state, "identify", "--json", probe, *options, status=reason != "match"))
        assert (answer["reason"], answer["person"]) == (reason, probe.stem if reason == "match" else None)


@pytest.mark.parametrize("state", ["lone", "hub", "paired"])
def test_a_state_folder_reads_the_same_before_and_after_its_upgrade(palmgate, state):
    before = Path(state, "gallery.db").read_bytes()
    assert_shows(palmgate, state, state)
    assert Path(state, "gallery.db").read_bytes() == before
    Store.open(StateFolder(Path(state))).close()
    assert_shows(palmgate, state, state)


@pytest.mark.parametrize("state", DECISIONS)
def test_stored_palms_go_on_matching(palmgate, state):
    assert_decides(palmgate, state, DECISIONS[state])


@pytest.mark.parametrize("state", ["lone", "hub"])
def test_a_backup_is_restored(palmgate, state):
    palmgate("new", "restore", f"{state}.backup", "--passphrase-file", "passphrase")
    assert_shows(palmgate, "new", state)
    if state == "lone":
        assert_decides(palmgate, "new", DECISIONS[state])


def test_the_calendar_and_the_cards_still_hold(palmgate):
    site = json.loads(palmgate("lone", "site", "--json"))
    assert (site["time_zone"], site["holidays"]) == ("Europe/Paris", ["2026-12-25"])
    palmgate("lone", "rules", "paused", "--card", "4211", status=2)


def test_a_hub_keeps_its_doors_and_its_waiting_palm(palmgate):
    assert [door["terminal"] for door in lines(palmgate("hub", "hub", "terminals", "--json"))] == ["front", "lab"]
    assert palmgate("hub", "hub", "confirm") == "waiting\tWaits\tfront\n"
    assert "Enrolled waiting with 3 samples" in palmgate("hub", "hub", "confirm", "waiting")


def test_a_hubs_operator_and_token_still_sign_in(release):
    config = Config(console=ConsoleSettings(port=0))
    with (
        Console.open(StateFolder(Path("hub")), config) as console,
        serving(console) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        token = {"Authorization": f"Bearer {Path('token').read_text().strip()}"}
        assert client.patch("/api/people/007", json={"name": "Zoë"}, headers=token).status_code == 200
        client.post("/sign-in", data={"name": "manager", "password": Path("passphrase").read_text().strip()})
        assert "Zoë" in client.get("/people").text
        for signed_in, path in ((token, "/api/groups/IT"), ({}, "/doors/pair")):  # each needs an administrator
            request = {"method": "PUT", "json": {"doors": {}}} if signed_in else {"method": "GET"}
            assert client.request(url=path, headers=signed_in, **request).status_code == 200


def test_a_pairing_file_pairs(palmgate):
    assert palmgate("new", "pair", "lab.json").startswith("Paired as lab")


def test_a_config_keeps_its_meaning(release):
    config = load_config(Path("config.toml"))
    assert (config.terminal, config.false_accept_rate, config.mqtt.prefix) == ("front", 1e-6, "site/doors")
    assert (config.camera.pixel_format, config.camera.device) == ("z16", Path("/dev/video2"))
    assert (str(config.door.chip), config.door.invert) == ("/dev/gpiochip0", {"relay"})
    assert config.door.lines == {"relay": 17, "exit_button": 5, "contact": 6}
