import time

import osdp
import pytest

from edge.core.errors import PalmgateError
from edge.core.hardware import OsdpSettings
from edge.core.wiegand import CARD_FORMATS
from edge.terminal.hardware.panel import open_panel
from tests.mosquitto import eventually
from tests.panel import ADDRESS, KEY, AccessPanel, Cable

REPLY_START = bytes([0x53, 0x80 | ADDRESS])
CARD_18_4660 = "1" + "00010010" + "0001001000110100" + "1"


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "rs485")
    yield cable
    cable.unplug()


@pytest.fixture
def settings(tmp_path, cable):
    (tmp_path / "osdp.key").write_text(KEY.hex() + "\r\n")
    return OsdpSettings(cable.port, ADDRESS, key_file=tmp_path / "osdp.key", facility_code=18)


def test_card_reaches_the_panel_encrypted(cable, settings):
    with open_panel(settings) as panel, AccessPanel(cable) as far:
        eventually(lambda: panel.reader.is_online and far.is_sc_active(ADDRESS))
        assert not panel.offer("bob", None)
        assert not panel.offer("eve", str(65536 + 4660))
        assert panel.offer("ada", "004660")
        assert eventually(lambda: far.cards) == [CARD_18_4660]
        assert CARD_FORMATS["H10301"].encode(4660, 18) not in cable.heard
    assert panel.failures() == [
        ("bob", "the person has no card number"),
        ("eve", "the card number is above 65535, the most that the format holds"),
    ]


@pytest.mark.parametrize("key", [None, bytes(range(16))], ids=["none", "wrong"])
def test_panel_without_the_key_gets_no_card(cable, settings, key):
    with open_panel(settings) as panel, AccessPanel(cable, key) as far:
        eventually(lambda: cable.heard.count(REPLY_START) >= 3)  # identity, capabilities, and the panel's next step
        assert not panel.offer("ada", "4660")
        assert not far.cards


def test_plain_channel_works_where_it_is_asked_for(cable):
    settings = OsdpSettings(cable.port, ADDRESS, insecure_no_secure_channel=True)
    with open_panel(settings) as panel, AccessPanel(cable, None) as far:
        eventually(lambda: panel.reader.is_online and far.is_online(ADDRESS))
        assert panel.offer("ada", str(18 * 65536 + 4660))
        assert eventually(lambda: far.cards) == [CARD_18_4660]


def test_card_that_the_panel_did_not_fetch_in_time_is_withdrawn(cable, settings):
    with open_panel(settings) as panel, AccessPanel(cable) as far:
        eventually(lambda: panel.reader.is_online and far.is_sc_active(ADDRESS))
        far.stop()
        time.sleep(0.2)
        assert panel.offer("late", "1")
        assert eventually(panel.failures) == [("late", "the panel did not fetch it in time")]
        far.start()
        eventually(lambda: panel.offer("ada", "4660") and (time.sleep(0.5) or far.cards))
        assert set(far.cards) == {CARD_18_4660}


def test_panel_hears_of_tamper_and_cannot_change_the_key(cable, settings):
    answers = []
    with open_panel(settings) as panel, AccessPanel(cable) as far:
        far.set_command_completion_handler(lambda _, __, status: answers.append(status))
        eventually(lambda: panel.reader.is_online and far.is_sc_active(ADDRESS))
        panel.reader.is_tampered = True
        assert eventually(lambda: far.events)[0].report[0] == 1
        far.submit_command(ADDRESS, osdp.commands.Keyset(data=bytes(range(16))))
        assert eventually(lambda: answers) == [osdp.CompletionStatus.Failed]


def test_replugged_adapter_is_opened_again(cable, settings):
    with open_panel(settings) as panel:
        cable.unplug()
        cable.plug()
        with AccessPanel(cable):
            eventually(lambda: panel.reader.is_online)


@pytest.mark.parametrize("key", ["abc", "00" * 16, "303132333435363738393a3b3c3d3e3f"])
def test_bad_or_public_key_is_refused(settings, key):
    settings.key_file.write_text(key)
    with pytest.raises(PalmgateError, match="openssl rand"), open_panel(settings):
        pass


@pytest.mark.parametrize(
    ("name", "facility", "card", "bits"),
    [
        ("H10301", 1, 1, "1 00000001 0000000000000001 0"),
        ("H10301", 0, 0, "0 00000000 0000000000000000 1"),
        ("H10306", 1, 3, "1 0000000000000001 0000000000000011 1"),
        ("H10304", 0, 2**17, "1 0000000000000000 0100000000000000000 0"),  # the bit that both halves count
        ("H10302", None, 1, "0 " + "0" * 34 + "1 0"),
        ("C1000-35", 0, 1, "1 1 000000000000 00000000000000000001 0"),
        ("raw32", None, 2**31 + 1, "1" + "0" * 30 + "1"),
    ],
)
def test_card_formats(name, facility, card, bits):
    bits = bits.replace(" ", "")
    data = CARD_FORMATS[name].encode(card, facility)
    assert CARD_FORMATS[name].length == len(bits)
    assert "".join(f"{byte:08b}" for byte in data) == bits + "0" * (-len(bits) % 8)
