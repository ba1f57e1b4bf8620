"""The pairing file, and what pairing does to a terminal's state."""

import ssl
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError, Refusal
from edge.core.group import rules_at
from edge.core.message_fields import Token
from edge.core.rules import Site
from edge.core.terminal_status import Cursor
from edge.link.broker import Broker, is_plain_loopback
from edge.store.store import Store
from edge.store.vetoes import Cause
from edge.sync.envelope import Keys, PublicKeys, Statement, decode
from edge.sync.protocol import VOUCHER, Voucher
from edge.system.files import read_text, sync_folder, write_private
from edge.system.state_folder import StateFolder

_AUTHORITY, _CREDENTIALS = "pairing-ca.pem", "pairing-client.pem"  # Python's TLS reads only files


class Pairing(msgspec.Struct, frozen=True):
    """All that a terminal needs. `authority` and `credentials` (a certificate and its key) are PEM."""

    format: Literal["palmgate pairing 1"]
    site: Token
    terminal: str
    prefix: str
    broker: str
    authority: str
    credentials: str
    keys: Keys
    hub: PublicKeys
    voucher: Statement

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            pairing = msgspec.json.decode(read_text(path, limits.PAIRING_BYTES), type=cls)
            vouched = pairing.vouched
            pairing.hub.check()
        except (msgspec.DecodeError, RecursionError, Refusal, ValueError) as error:
            raise PalmgateError(f"{path} is not a pairing file from `palmgate hub add-terminal`: {error}") from None
        is_vouched = (vouched.terminal, vouched.keys) == (pairing.terminal, pairing.keys.public)
        if not (is_vouched and pairing.hub.stated(pairing.voucher)):
            raise PalmgateError(f"{path} has been changed since the hub wrote it")
        return pairing

    @classmethod
    def find(cls, folder: StateFolder) -> Self | None:
        return cls.read(folder.pairing) if folder.pairing.exists() else None

    @property
    def vouched(self) -> Voucher:
        return decode(self.voucher.body, VOUCHER)

    def applied_to(self, config: Config) -> Config:
        """The hub names the terminal and its topics."""
        return replace(config, terminal=self.terminal, mqtt=replace(config.mqtt, prefix=self.prefix))

    def __post_init__(self) -> None:
        Config(terminal=self.terminal, mqtt=MqttSettings(prefix=self.prefix))

    def reach(self, url: str | None, settings: MqttSettings, folder: StateFolder) -> Broker:
        return site_broker(url or self.broker, settings, folder.path / _AUTHORITY, folder.path / _CREDENTIALS)


class Position(msgspec.Struct, frozen=True):
    """What a paired terminal remembers of its hub. It is stored with each change that it describes."""

    site: str
    hub: PublicKeys
    cursor: Cursor = Cursor()
    former_epochs: tuple[str, ...] = ()
    handed_back: int = 0  # rows of `held` up to here have reached this epoch's hub
    to_hand_back: int = 0  # and those up to here must
    is_retired: bool = False

    @classmethod
    def find(cls, store: Store) -> Self | None:
        stored = store.meta.get("position")
        return None if stored is None else msgspec.json.decode(store.cipher.unseal(stored, ("position",)), type=cls)

    def save(self, store: Store) -> None:
        store.meta.put("position", store.cipher.seal(msgspec.json.encode(self), ("position",)))


def site_broker(url: str, settings: MqttSettings, authority: Path, credentials: Path) -> Broker:
    """The site's certificates are used unless the broker is plain, or the config has ways of its own."""
    has_own = settings.insecure_no_tls or settings.ca_file or settings.cert_file or settings.username is not None
    if not (has_own or is_plain_loopback(url)):
        settings = replace(settings, ca_file=authority, cert_file=credentials)
    return Broker.at(url, settings)


def pair(
    folder: StateFolder,
    pairing: Pairing,
    old_name: str | None = None,
    *,
    replace: bool = False,
    keep_people: bool = False,
) -> int:
    """Returns how many people wait for the hub to adopt them.

    A terminal that follows another hub needs `replace`, which erases that hub's people, or `keep_people`.
    """
    _check_connection(pairing)
    old_name = _paired_name(folder) or old_name
    with Store.open(folder) as store:
        if store.is_hub():
            raise PalmgateError(f"{folder.path} is a hub's state; a terminal needs a folder of its own")
        with store.database.taking_access():
            before = Position.find(store)
            is_same_hub = before is not None and before.site == pairing.site
            if before and not (is_same_hub or replace or keep_people):
                raise PalmgateError(
                    "this terminal follows another hub. --replace erases that hub's people here and goes on;"
                    " if that hub is lost, --keep-people keeps them for the new one to adopt"
                )
            is_same_door = (is_same_hub or keep_people) and old_name in (None, pairing.terminal)
            if before and (before.is_retired or not (is_same_hub or keep_people)):
                _erase_site(store)
            if before and not is_same_door:
                store.events.begin_epoch()
            if not (is_same_hub and is_same_door):
                store.events.await_hub()
            if not is_same_hub:
                store.replica.begin_with_new_hub()
                _rename_door(store, old_name, pairing.terminal)
            Position(pairing.site, pairing.hub).save(store)
        write_private(folder.path / _AUTHORITY, pairing.authority.encode())
        write_private(folder.path / _CREDENTIALS, pairing.credentials.encode())
        write_private(folder.pairing, msgspec.json.encode(pairing))
        return store.replica.count_unadopted()


def unpair(folder: StateFolder, own_name: str, *, keep_people: bool = False) -> int:
    """Make it a lone terminal again, and return how many people it has."""
    store = Store.find(folder, read_only=False)
    if store is None or not folder.is_paired:
        raise PalmgateError(f"{folder.path} is not a paired terminal's state")
    with store:
        with store.database.taking_access():
            if keep_people:
                _rename_door(store, _paired_name(folder), own_name)
                store.set_lockdown(False)  # only a hub could release it
            else:
                _erase_site(store)
            store.replica.forget_hub()
            store.events.begin_epoch()
        store.vetoes.lift_all(Cause.HUB)
        for path in (folder.path / _AUTHORITY, folder.path / _CREDENTIALS, folder.pairing):
            path.unlink(missing_ok=True)
        sync_folder(folder.path)
        return store.people.count()


def _paired_name(folder: StateFolder) -> str | None:
    with suppress(PalmgateError):  # pairing again is how a damaged file is mended
        return pairing.terminal if (pairing := Pairing.find(folder)) else None
    return None


def _erase_site(store: Store) -> None:
    store.replica.erase_site()
    store.site.put(Site())
    store.set_lockdown(False)


def _rename_door(store: Store, old: str | None, new: str) -> None:
    """Whoever could use this door under its old name still can. What groups gave them becomes their own rules."""
    for member in store.people.members():
        rules = rules_at(old or new, member.person.rules, store.groups.of(member.person))
        if old in (doors := rules.doors or ()) and new not in doors:
            rules = replace(rules, doors=tuple(sorted(new if door == old else door for door in doors)))
        rules = replace(rules, schedule=rules.schedule and rules.schedule[: limits.SCHEDULE_RANGES])
        if (person := replace(member.person, rules=rules, groups=())) != member.person:
            store.people.put(person)
    store.groups.erase_all()


def _check_connection(pairing: Pairing) -> None:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    is_plain_loopback(pairing.broker)  # it refuses a misshapen address
    try:
        ssl.create_default_context(cadata=pairing.authority)
        x509.load_pem_x509_certificate(pairing.credentials.encode())
        load_pem_private_key(pairing.credentials.encode(), None)
    except (OSError, TypeError, UnsupportedAlgorithm, ValueError, x509.InvalidVersion) as error:
        raise PalmgateError("the pairing file's certificates are damaged") from error
