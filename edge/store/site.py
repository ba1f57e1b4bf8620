"""The site's time zone and holidays."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import msgspec

from edge.core.errors import StoreFault
from edge.core.reasons import Fault
from edge.core.rules import Site
from edge.core.site_policy import SitePolicy
from edge.store.cipher import Cipher
from edge.store.meta import Meta

_SITE, _POLICY = ("site",), ("site policy",)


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
            raise StoreFault(Fault.STORE_UNUSABLE, unknown) from error
        return site

    def put(self, site: Site) -> None:
        self._meta.put("site", self._cipher.seal(msgspec.msgpack.encode(site), _SITE))

    def policy(self) -> SitePolicy:
        sealed = self._meta.get("site_policy")
        return msgspec.msgpack.decode(self._cipher.unseal(sealed, _POLICY), type=SitePolicy) if sealed else SitePolicy()

    def put_policy(self, policy: SitePolicy) -> None:
        self._meta.put("site_policy", self._cipher.seal(msgspec.msgpack.encode(policy), _POLICY))

    def today(self) -> date:
        return self.get().local(datetime.now(UTC)).date()
