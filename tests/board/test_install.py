import json

from tests.board import manual
from tests.board.board import MEMBER, MEMBERS_HAND, STRANGERS_HAND


def test_every_command_of_the_manual_succeeds(installed):
    transcript = json.loads((installed / "transcript.json").read_text())
    assert list(transcript) == manual.commands("Install")
    for line, (status, output) in transcript.items():
        assert status == 0, f"{line}\n{output}"


def test_a_members_palm_pulses_the_relay_and_reaches_a_subscriber(board):
    wire = board.watch()
    assert board.present(MEMBERS_HAND) == ("accept", "match", MEMBER)
    wire.expect("relay low")
    assert wire.levels == ["high", "low"]


def test_a_strangers_palm_does_neither(board):
    wire = board.watch()
    assert board.present(STRANGERS_HAND) == ("deny", "unknown_palm", None)
    assert wire.levels == []
    assert [event["event_type"] for event in wire.messages("event")] == ["deny"]
