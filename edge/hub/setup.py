"""Making a hub, and changing who it trusts."""

import re
import secrets
from collections.abc import Sequence
from ipaddress import ip_address

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.config import TERMINAL_NAME
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.reasons import Reason
from edge.core.state import StateFolder
from edge.gallery.console_schema import EVENT_INDEXES
from edge.gallery.event_log import microseconds
from edge.gallery.store import Store
from edge.gallery.sync_schema import ADDED
from edge.hub.broker_files import BrokerFiles
from edge.hub.hub import Hub
from edge.hub.identity import HUB_NAME, Identity, record
from edge.hub.ledger import Ledger
from edge.link.broker import TLS_PORT
from edge.link.envelope import Keys
from edge.link.pairing import Pairing
from edge.link.protocol import Retirement, Voucher

_HOST = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


def initialise(folder: StateFolder, prefix: str, hosts: Sequence[str] = (), port: int | None = None) -> Identity:
    """On a hub it rewrites the broker's files and keeps every key. People already in the folder become the hub's."""
    hosts = [_host(host) for host in hosts]
    if folder.pairing.exists():
        raise PalmgateError(f"{folder.path} is a paired terminal's state; a hub needs a folder of its own")
    with Store.open(folder) as store, store.database.transaction():
        if store.is_hub():
            identity = Identity.of(store)
        else:
            identity = Identity(secrets.token_hex(8), prefix, ("localhost",), TLS_PORT, (Keys.new(),))
            store.meta.put("hub_revision", 0)
            store.database.run("INSERT INTO unshared SELECT id, ? FROM people", ADDED)
            Ledger(store).begin_epoch()
            for index in EVENT_INDEXES:
                store.database.run(index)
        identity = replace(identity, hosts=tuple(hosts) or identity.hosts, port=port or identity.port)
        identity.save(store)
        BrokerFiles(folder).write(identity, _revoked(store))
    return identity


def add_terminal(hub: Hub, name: str, by: str, *, replace: bool = False) -> Pairing:
    """The hub keeps only the public keys. With `replace`, the door's old terminal is shut out and all else stays."""
    if not TERMINAL_NAME.fullmatch(name) or len(name.encode()) > limits.TERMINAL_NAME_CHARACTERS:
        raise PalmgateError(f"a terminal's name is 1 to {limits.TERMINAL_NAME_CHARACTERS} letters, digits, . - or _")
    if name.casefold() in (HUB_NAME, "all", "any", "none"):
        raise PalmgateError(f"`{name}` has a meaning of its own in rules or logs; choose another name")
    files = BrokerFiles(hub.folder)
    authority, keys = files.authority(), Keys.new()
    with hub.store.database.transaction():
        if hub.doors.find(name) is not None:
            if not replace:
                raise PalmgateError(f"{name} is paired already; --replace shuts that terminal out and pairs another")
            remove_terminal(hub, name, by)
        identity, voucher = Identity.of(hub.store), Voucher(name, keys.public, hub.doors.next_issue(name))
        hub.doors.admit(voucher)
        record(hub.store, EventType.CHANGE, Reason.PAIRED, detail=f"{name}, by {by}")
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


def pairing_file(pairing: Pairing) -> bytes:
    return msgspec.json.format(msgspec.json.encode(pairing)) + b"\n"


def remove_terminal(hub: Hub, name: str, by: str) -> None:
    """The hub refuses it at once, and the broker from its next start."""
    with hub.store.database.transaction():
        door = hub.doors.get(name)
        hub.doors.retire(name, door.issued)
        hub.ledger.retire(name, door.issued)
        hub.newcomers.drop_door(name)
        record(hub.store, EventType.CHANGE, Reason.UNPAIRED, detail=f"{name}, by {by}")
        revoke_certificates(hub)


def revoke_certificates(hub: Hub) -> None:
    """Of every terminal that has been removed."""
    BrokerFiles(hub.folder).revoke(_revoked(hub.store))


def replace_key(hub: Hub, by: str) -> bytes:
    """Returns the new key's id. Each terminal takes it up when it next pulls."""
    keys = Keys.new()
    with hub.store.database.transaction():
        identity = Identity.of(hub.store)
        replace(identity, keys=(keys, *identity.keys)).save(hub.store)
        record(hub.store, EventType.CHANGE, Reason.KEY_REPLACED, detail=f"{keys.public.id.hex()}, by {by}")
    return keys.public.id


def _revoked(store: Store) -> set[int]:
    """A terminal's certificate is numbered by the time of its voucher."""
    return {microseconds(each.issued) for each in Ledger(store).losses() if isinstance(each, Retirement)}


def _host(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        if not _HOST.fullmatch(text.lower()):
            raise PalmgateError(f"--host takes a host's name or address, such as hub.example, not {text!r}") from None
        return text.lower()
