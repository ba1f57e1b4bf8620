"""Test vectors for another server. `python -m edge.sync.vectors` prints a new set: HPKE is randomised."""

import json
from datetime import UTC, date, datetime

import msgspec

from edge.core.commands import Command, Unlock
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.rules import Rules, Site
from edge.core.terminal_status import Cursor, Status
from edge.sync import protocol
from edge.sync.envelope import Keys, Sender, seal
from edge.sync.protocol import Announce, Page, Pull, Record, Removal, Voucher

TERMINAL = "front"


def vectors() -> dict[str, object]:
    """Bytes are base64. The keys count up from 0, and the palm is a stand-in that no terminal would store."""
    hub, terminal = (Keys(bytes(range(n, n + 32)), bytes(range(n + 32, n + 64))) for n in (0, 64))
    now, site = datetime(2027, 3, 1, 8, 30, tzinfo=UTC), Site("Europe/Paris", (date(2027, 12, 25),))
    voucher, removal = hub.state(Voucher(TERMINAL, terminal.public, now)), hub.state(Removal("e1", 6, now, "bo"))
    palm, before, after = PackedPalm("image", b"vector", (b"one", b"two")), Cursor("e1", 5, 5, 5), Cursor("e1", 7, 7, 7)
    record = Record(Person("007", "Zoë", rules=Rules(doors=(TERMINAL,))), (palm.digest,), (palm,))
    messages: list[tuple[str, msgspec.Struct]] = [
        (protocol.ANNOUNCE, Announce("r1", 1, "e1", 7)),
        (protocol.PULL, Pull("n1", "t1", 256_000, voucher, before, "", Status(), "l1")),
        (protocol.PAGE, Page("n1", "t2", now, 7, after, 0, None, site, (removal,), (record,), whole=True)),
        (protocol.COMMAND, Page("n2", "t3", now, 7, after, 0, command=Command("c1", "ada", Unlock()))),
    ]
    envelopes = []
    for topic, message in messages:
        sender, own, other = (
            (Sender.TERMINAL, terminal, hub) if topic in protocol.TO_HUB else (Sender.HUB, hub, terminal)
        )
        payload = seal(message, sender, TERMINAL, own, other.public)
        envelopes.append({"topic": topic, "plaintext": msgspec.json.encode(message).decode(), "payload": payload})
    return {
        "terminal": TERMINAL,
        "hub_keys": {"private": hub, "public": hub.public, "id": hub.public.id},
        "terminal_keys": {"private": terminal, "public": terminal.public},
        "statements": [voucher, removal],
        "palm": {"samples": palm.samples, "digest": palm.digest},
        "site": {"settings": site, "digest": protocol.site_digest(site)},
        "envelopes": envelopes,
    }


if __name__ == "__main__":
    print(json.dumps(msgspec.to_builtins(vectors()), indent=2, ensure_ascii=False))
