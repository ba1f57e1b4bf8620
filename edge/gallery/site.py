"""What an accept depends on besides the person: the site's calendar, and this terminal's own bars."""

from zoneinfo import ZoneInfo

import msgspec

from edge.core.errors import StoreFault
from edge.core.reasons import Reason
from edge.core.rules import Site
from edge.gallery.cipher import Cipher
from edge.gallery.database import Database
from edge.gallery.meta import Meta

_SITE = ("site",)


class SiteSettings:
    def __init__(self, meta: Meta, cipher: Cipher) -> None:
        self._meta = meta
        self._cipher = cipher

    def get(self) -> Site:
        """A hub can name a zone that this machine does not know. That stops only what needs the local time."""
        sealed = self._meta.get("site")
        site = Site() if sealed is None else msgspec.msgpack.decode(self._cipher.unseal(sealed, _SITE), type=Site)
        try:
            ZoneInfo("UTC" if site.time_zone is None else site.time_zone)
        except (ImportError, KeyError, OSError, RecursionError, TypeError, ValueError) as error:
            unknown = f"the site's time zone, {site.time_zone!r}, is unknown here; upgrade tzdata"
            raise StoreFault(Reason.STORE_UNUSABLE, unknown) from error
        return site

    def put(self, site: Site) -> None:
        self._meta.put("site", self._cipher.seal(msgspec.msgpack.encode(site), _SITE))


class Bars:
    """The lockdown and the block list. A block outlives its person's record, so no later record undoes it."""

    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self._meta = meta

    def lockdown(self) -> bool:
        """A damaged or missing flag counts as a lockdown."""
        return bool(self._meta.get("lockdown") != 0)

    def set_lockdown(self, locked: bool) -> None:
        self._meta.put("lockdown", int(locked))

    def block(self, person: str) -> None:
        self._database.run("INSERT OR IGNORE INTO blocked VALUES (?)", person)

    def unblock(self, person: str) -> None:
        self._database.run("DELETE FROM blocked WHERE person = ?", person)

    def is_blocked(self, person: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM blocked WHERE person = ?", person))

    def blocked(self) -> list[str]:
        return [person for (person,) in self._database.run("SELECT person FROM blocked ORDER BY person")]
