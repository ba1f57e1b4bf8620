"""Making a hub, and replacing its key."""

import re
import secrets
from collections.abc import Sequence
from ipaddress import ip_address

from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.reasons import Audit
from edge.hub.broker.files import BrokerFiles
from edge.hub.doors.pairing import revoked_serials
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.link.broker import TLS_PORT
from edge.store.store import Store
from edge.sync.envelope import Keys
from edge.system.state_folder import StateFolder

_HOST = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


def initialise(folder: StateFolder, prefix: str, hosts: Sequence[str] = (), port: int | None = None) -> Identity:
    """On a hub it rewrites the broker's files and keeps every key. People already in the folder become the hub's."""
    hosts = [_host(host) for host in hosts]
    if folder.is_paired:
        raise PalmgateError(f"{folder.path} is a paired terminal's state; a hub needs a folder of its own")
    with Store.open(folder) as store, store.database.transaction():
        if store.is_hub():
            identity = Identity.of(store)
        else:
            identity = Identity(secrets.token_hex(8), prefix, ("localhost",), TLS_PORT, (Keys.new(),))
            store.revisions.begin()
        identity = replace(identity, hosts=tuple(hosts) or identity.hosts, port=port or identity.port)
        identity.save(store)
        BrokerFiles(folder).write(identity, revoked_serials(store))
    return identity


def replace_key(hub: Hub, by: str) -> bytes:
    """Returns the new key's id. Each terminal takes it up when it next pulls."""
    keys = Keys.new()
    with hub.store.database.transaction():
        identity = Identity.of(hub.store)
        replace(identity, keys=(keys, *identity.keys)).save(hub.store)
        hub.store.audit_log.change(Audit.KEY_REPLACED, by, what=keys.public.id.hex())
    return keys.public.id


def _host(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        if not _HOST.fullmatch(text.lower()):
            raise PalmgateError(f"--host takes a host's name or address, such as hub.example, not {text!r}") from None
        return text.lower()
