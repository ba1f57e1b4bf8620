"""Who a hub is: its keys, its topics and its broker's address. It is kept in the store, encrypted."""

from functools import lru_cache

import msgspec

from edge.store.store import Store
from edge.sync.envelope import Keys

_PLACE = ("hub",)


class Identity(msgspec.Struct, frozen=True):
    site: str
    prefix: str
    hosts: tuple[str, ...]  # terminals are given the first
    port: int
    keys: tuple[Keys, ...]  # the current ones, then those replaced

    @staticmethod
    def of(store: Store) -> "Identity":
        return _decoded(store.cipher.unseal(store.meta.get("hub"), _PLACE))

    def save(self, store: Store) -> None:
        store.meta.put("hub", store.cipher.seal(msgspec.json.encode(self), _PLACE))

    def find_keys(self, key_id: bytes | None) -> Keys | None:
        return next((keys for keys in self.keys if keys.public.id == key_id), None)

    @property
    def broker(self) -> str:
        host = self.hosts[0]
        return f"mqtts://{f'[{host}]' if ':' in host else host}:{self.port}"


@lru_cache(maxsize=1)
def _decoded(identity: bytes) -> Identity:
    """Loading the keys costs more than signing with them."""
    return msgspec.json.decode(identity, type=Identity)
