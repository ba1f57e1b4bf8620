import json
import re
import time
from pathlib import Path

import msgspec
import pytest
from cryptography import x509

from edge.core.config import Config, SyncSettings
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.core.reasons import Fault, Matching, Unlocking
from edge.gallery.packing import pack
from edge.hub import setup
from edge.hub.doors.pairing import add_terminal
from edge.hub.identity import Identity
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.probe import Probe
from edge.sync.pairing import Pairing, pair
from edge.system.state_folder import StateFolder
from edge.terminal.terminal import open_terminal
from tests.hands import ENROL_POSES, capture
from tests.mosquitto import free_port


def test_init_again_changes_the_address_and_keeps_every_key(bench):
    before, authority = Identity.of(bench.store), (bench.folder.path / "ca.pem").read_bytes()
    after = setup.initialise(bench.folder, "other", ["Hub.Example", "192.0.2.7"], 8884)
    assert (after.keys, after.prefix, after.broker) == (before.keys, "palmgate", "mqtts://hub.example:8884")
    assert (bench.folder.path / "ca.pem").read_bytes() == authority
    certificate = x509.load_pem_x509_certificate((bench.folder.path / "broker.pem").read_bytes())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert {str(name.value) for name in names} == {"hub.example", "192.0.2.7", "localhost", "127.0.0.1", "::1"}
    assert certificate.not_valid_before_utc.timestamp() <= 0
    assert {path.stat().st_mode & 0o077 for path in bench.folder.path.iterdir()} == {0}


@pytest.mark.parametrize("name", ["", "a/b", "#", "+", "hub", "All", "x" * 65, "é" * 33, "front"])
def test_a_name_that_could_be_taken_for_something_else_is_refused(bench, name):
    bench.add("front")
    with pytest.raises(PalmgateError):
        add_terminal(bench.hub, name, "me")


@pytest.mark.parametrize(
    "change", [{"terminal": "lab"}, {"prefix": "a/#"}, {"keys": None}, {"authority": "x"}, {"broker": "ftp://x"}]
)
def test_a_damaged_pairing_file_pairs_nothing(bench, tmp_path, change):
    fields = msgspec.to_builtins(add_terminal(bench.hub, "front", "me"))
    (tmp_path / "file").write_text(json.dumps(fields | change))
    with pytest.raises(PalmgateError):
        pair(StateFolder(tmp_path / "door"), Pairing.read(tmp_path / "file"))
    assert not (tmp_path / "door").exists()


def test_a_folder_is_a_hub_or_a_terminal_and_never_both(bench):
    door = bench.add("front")
    with pytest.raises(PalmgateError, match="folder of its own"):
        pair(bench.folder, door.pairing)
    with pytest.raises(PalmgateError, match="folder of its own"):
        setup.initialise(door.folder, "palmgate")


@pytest.mark.parametrize(("minutes", "reason"), [(None, Matching.MATCH), (10, Fault.SYNC_STALE)])
def test_a_door_without_its_hub_denies_only_if_the_site_chose_so(bench, minutes, reason):
    door = bench.add("front")
    config = door.pairing.applied_to(Config(sync=SyncSettings(minutes)))
    broker = door.pairing.reach(f"mqtt://127.0.0.1:{free_port()}", config.mqtt, door.folder)
    with open_terminal(door.folder, config, broker) as terminal:
        door.store.people.put(Person("ada"))
        door.store.palms.add("ada", pack([Probe(capture(1, pose), None).template() for pose in ENROL_POSES]))
        assert terminal.decide(identify(capture(1), terminal.gallery, 1e-5)).reason is reason


def test_an_unlock_that_waited_for_the_decision_loop_opens_nothing(bench):
    door, heard = bench.add("front"), []
    with open_terminal(door.folder, Config(), None) as terminal:
        terminal.recorder.listeners.append(heard.append)
        for seconds in (-1, 60):
            terminal.unlock(Unlocking.HUB_COMMAND, "Ada", time.monotonic() + seconds)
    assert [(event.event_type, event.detail) for event in heard] == [("refused", "Ada"), ("unlock", "Ada")]


@pytest.mark.parametrize(
    ("hosts", "listener"), [(["localhost"], "8883 127.0.0.1"), (["localhost", "hub.example"], "8883")]
)
def test_a_hub_for_this_machine_alone_listens_on_loopback(bench, hosts, listener):
    setup.initialise(bench.folder, "palmgate", hosts, 8883)
    assert re.findall("^listener (.*)", (bench.folder.path / "mosquitto.conf").read_text(), re.MULTILINE) == [listener]


@pytest.mark.parametrize("name", ["mosquitto.conf", "mosquitto.acl"])
@pytest.mark.parametrize("is_released", [False, True])
@pytest.mark.parametrize("edit", ["", "# the owner's\n"])
def test_init_again_replaces_the_brokers_files_unless_they_were_edited(bench, name, is_released, edit):
    path = bench.folder.path / name
    before = (Path(__file__).parents[1] / "released/0.1.0/hub" / name if is_released else path).read_text() + edit
    path.write_text(before)
    setup.initialise(bench.folder, "palmgate", ["hub.example"], 8884)
    if edit:
        assert path.read_text() == before
    else:
        assert "leaves it alone once edited" in path.read_text()
    assert Path(f"{path}.new").exists() == (bool(edit) and (is_released or name == "mosquitto.conf"))
