"""Sites upgrade one machine at a time, so each end of the sync must go on understanding a released other end."""

import base64
import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from edge.core.person_update import PersonUpdate
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.hub.sync.responder import Responder
from edge.link.connection import Message
from edge.store.store import Store
from edge.sync import protocol
from edge.sync.envelope import Envelope, Sender, decode, seal
from edge.sync.pairing import Pairing, pair
from edge.sync.replica import Replica
from edge.system.state_folder import StateFolder
from tests.hands import HandFiles
from tests.hub.site import Site, kill
from tests.mosquitto import eventually
from tests.processes import Process
from tests.released.record import HANDS

COMMITS = {"0.1.0": "99a82e1"}


@pytest.fixture
def hub(release):
    with Hub.open(StateFolder(Path("hub"))) as hub:
        yield hub


@pytest.fixture
def pairing(release):
    return Pairing.read(Path("paired/pairing.json"))


@pytest.fixture
def conversation(hub, pairing):
    """The plain text of each recorded message, by its sender."""
    keys = {Sender.HUB: Identity.of(hub.store).keys[0], Sender.TERMINAL: pairing.keys}
    said = {sender: [] for sender in Sender}
    for topic, payload in json.loads(Path("conversation.json").read_text()):
        sender = Sender(topic.endswith(protocol.TO_HUB))
        envelope = Envelope.parse(base64.b64decode(payload), sender, "front", retained=False)
        assert envelope.is_from(keys[sender].public)
        said[sender].append(envelope.open(keys[Sender(not sender)]))
    return said


def test_a_released_hubs_pages_fill_a_new_terminal(conversation, pairing, hub):
    pair(folder := StateFolder(Path("new")), pairing)
    with Store.open(folder) as store:
        for message in (decode(plain, protocol.FROM_HUB) for plain in conversation[Sender.HUB]):
            if isinstance(message, protocol.Page):
                Replica(store, pairing).apply(message, 0)
        people = [member.person for member in store.people.members()]
        assert people == [hub.store.people.get(person) for person in ("007", "depth", "late", "paused")]
        assert store.palms.of("007") == hub.store.palms.of("007") != []


def test_a_released_terminals_pulls_get_answers_that_it_can_read(conversation, pairing, hub):
    """It passes over new fields, except in rules and the calendar."""
    hub.people("me").change("007", PersonUpdate(suspended=True))
    responder, ticket, answers = Responder(hub), "", []
    for plain in conversation[Sender.TERMINAL]:
        pull = json.loads(plain) | {"ticket": ticket}
        payload = seal(pull, Sender.TERMINAL, "front", pairing.keys, pairing.hub)
        ((_, reply),) = responder.answer([Message("palmgate/front/sync/pull", payload, False)], 0.0)
        answers.append(json.loads(Envelope.parse(reply, Sender.HUB, "front", retained=False).open(pairing.keys)))
        ticket = answers[-1]["ticket"]
    assert [answer["type"] for answer in answers] == ["retry", *["page"] * (len(answers) - 1)]
    known = {field for plain in conversation[Sender.HUB] for field in json.loads(plain)}
    assert known - {"run", "count", "epoch"} <= answers[-1].keys()
    losses = [json.loads(base64.b64decode(each["body"])) for each in answers[-1]["narrowings"]]
    assert [(each["type"], each["person"], each["rules"]) for each in losses] == [
        ("restriction", "007", {"doors": ["front", "lab"], "suspended": True})
    ]
    rules = [record["person"]["rules"] for answer in answers[1:] for record in answer["records"]]
    assert {field for each in rules for field in each} == {"doors", "schedule", "suspended"}


def test_the_released_program_follows_a_new_hub(release, tmp_path):
    archive = subprocess.run(
        ["git", "-C", Path(__file__).parents[2], "archive", COMMITS[release.name]], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip("needs the project's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code := tmp_path / "code", filter="data")
    program = (sys.executable, "-c", "from edge.cli.main import main; main()")
    (tmp_path / "site").mkdir()
    with Site(tmp_path / "site") as site:

        def released(*arguments):
            command = [*program, *arguments, "--state", site.state("front")]
            return subprocess.run(command, cwd=code, capture_output=True, text=True, check=False).stdout

        def decision():
            return json.loads(released("identify", "--json", release / "probes/007.png"))["reason"]

        site.do("hub", "hub", "add-terminal", "front", "--out", tmp_path / "front.json")
        assert released("pair", tmp_path / "front.json").startswith("Paired")
        site.do("hub", "enroll", "007", *HandFiles(tmp_path).samples(HANDS["007"]))
        site.do("hub", "rules", "007", "--doors", "front", "--card", "42")
        site.start_broker()
        site.serve()
        door = Process(["run", "--state", site.state("front")], tmp_path / "door", program, cwd=code)
        site.callback(kill, door.popen)
        site.await_doors()
        eventually(lambda: '"card": "42"' in released("list", "--json"))
        assert decision() == "match"
        site.do("hub", "group", "set", "Staff", "--doors", "all")
        site.do("hub", "rules", "007", "--groups", "Staff", "--valid-until", "2099-01-01 17:00")
        eventually(lambda: "00:00-17:00" in released("list", "--json"))
        site.do("hub", "group", "set", "Staff", "--schedule", "Mon 18:00-22:00")
        site.do("hub", "rules", "007", "--doors", "none")
        assert decision() == "unknown_palm"
        site.do("hub", "rules", "007", "--doors", "front", "--valid-until", "none", "--until-time", "none")
        eventually(lambda: decision() == "match")
        site.do("hub", "hub", "unlock", "front")
        assert site.do("hub", "remove", "007").stdout == "Removed 007.\n"
        assert decision() == "unknown_palm"
        eventually(lambda: site.lines("hub", "events", "--terminal", "front", "--type", "unlock"))
        site.do("hub", "enroll", "paused", "--doors", "all", *HandFiles(tmp_path).samples(HANDS["paused"]))
        eventually(lambda: "paused" in released("list"))
        assert "It has erased its people" in site.do("hub", "hub", "remove-terminal", "front").stdout
        assert released("list") == ""
