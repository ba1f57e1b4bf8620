"""Pairing a terminal, and shutting one out."""

import time

import msgspec

from edge.core import limits
from edge.core.config import TERMINAL_NAME
from edge.core.errors import PalmgateError
from edge.core.person_text import DOOR_WORDS
from edge.core.reasons import Audit
from edge.hub.broker.files import BrokerFiles
from edge.hub.doors import commands
from edge.hub.doors.lockdown import lockdown_order
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.hub.sync.revisions import Revisions
from edge.store.event_log import microseconds
from edge.store.hub.audit_log import HUB_NAME
from edge.store.store import Store
from edge.sync.envelope import Keys
from edge.sync.pairing import Pairing
from edge.sync.protocol import Retirement, Voucher


def add_terminal(hub: Hub, name: str, by: str, *, replace: bool = False) -> Pairing:
    """The hub keeps only the public keys. With `replace`, the door's old terminal is shut out and all else stays."""
    if not TERMINAL_NAME.fullmatch(name) or len(name.encode()) > limits.TERMINAL_NAME_CHARACTERS:
        raise PalmgateError(f"a terminal's name is 1 to {limits.TERMINAL_NAME_CHARACTERS} letters, digits, . - or _")
    if name.casefold() in (HUB_NAME, *DOOR_WORDS) or not name.strip("."):
        raise PalmgateError(f"`{name}` has a meaning of its own in rules or logs; choose another name")
    files = BrokerFiles(hub.folder)
    authority, keys = files.authority(), Keys.new()
    with hub.store.database.transaction():
        alike = [door.name for door in hub.terminals.all() if door.name.casefold() == name.casefold()]
        if alike and name not in alike:
            raise PalmgateError(
                f"a door is named {alike[0]}: spell it so to replace its terminal, or choose another name"
            )
        if alike:
            if not replace:
                raise PalmgateError(f"{name} is paired already; --replace shuts that terminal out and pairs another")
            remove_terminal(hub, name, by)
        identity, voucher = Identity.of(hub.store), Voucher(name, keys.public, hub.terminals.next_issue(name))
        hub.terminals.admit(name, voucher.issued, keys.public.to_json())
        hub.store.audit_log.change(Audit.PAIRED, by, what=name)
    return Pairing(
        format="palmgate pairing 1",
        site=identity.site,
        terminal=name,
        prefix=identity.prefix,
        broker=identity.broker,
        authority=authority.certificate.decode(),
        credentials=authority.for_client(name, serial=microseconds(voucher.issued)).decode(),
        keys=keys,
        hub=identity.keys[0].public,
        voucher=identity.keys[0].state(voucher),
    )


def inherited_lockdown(hub: Hub, name: str) -> str | None:
    """What to say of a door that has just been paired, if its name is in lockdown."""
    if lockdown_order(hub.store, hub.terminals.get(name)):
        return f"A lockdown was ordered for {name} earlier, so it lets nobody in until you end that."
    return None


def pairing_file(pairing: Pairing) -> bytes:
    return msgspec.json.format(msgspec.json.encode(pairing)) + b"\n"


def remove_terminal(hub: Hub, name: str, by: str) -> None:
    """The hub refuses it at once, and the broker from its next start."""
    with hub.store.database.transaction():
        door = hub.terminals.get(name)
        hub.terminals.retire(name, door.issued)
        hub.store.revisions.stop_awaiting(name)
        hub.revisions.retire(name, door.issued)
        hub.store.waiting_palms.drop_door(name)
        hub.store.audit_log.change(Audit.UNPAIRED, by, what=name)
        revoke_certificates(hub)


def erasure_report(hub: Hub, name: str) -> str:
    """Whether a terminal that was just removed has erased its people. One that is listening gets a moment to."""
    deadline = time.monotonic() + commands.SIGN_SECONDS
    while time.monotonic() < deadline and name in (each[0] for each in hub.terminals.to_tell_of_retirement()):
        time.sleep(commands.POLL_SECONDS)
    if hub.terminals.has_erased(name):
        return "It has erased its people."
    return "It erases its people if it reaches the hub, and admits them until then, so take it off its door."


def revoke_certificates(hub: Hub) -> None:
    """Of every terminal that has been removed."""
    BrokerFiles(hub.folder).revoke(revoked_serials(hub.store))


def revoked_serials(store: Store) -> set[int]:
    """A terminal's certificate is numbered by the time of its voucher."""
    return {microseconds(each.issued) for each in Revisions(store).losses() if isinstance(each, Retirement)}
