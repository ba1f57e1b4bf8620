"""Pairing files, through `pair` to the first message that the terminal would send. Nothing is connected to."""

import shutil

import msgspec

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.sync.client import SyncClient
from edge.sync.pairing import Pairing, pair
from edge.system.state_folder import StateFolder
from tests.fuzz import mutate
from tests.fuzz.site import Site
from tests.hub.bench import opened


class Target:
    def __init__(self, folder):
        self._door = Site(folder).front
        self._file, self._state = folder / "pairing.json", StateFolder(folder / "paired")

    def feed(self, chance):
        real = self._door.pairing
        changed = mutate.in_json(real, chance) if chance.random() < 0.7 else None
        self._file.write_bytes(changed or mutate.in_bytes(msgspec.json.encode(real), chance))
        shutil.rmtree(self._state.path, ignore_errors=True)
        try:
            pairing = Pairing.read(self._file)
            pair(self._state, pairing)
        except PalmgateError:
            assert not self._state.path.exists()
            return "refused"
        assert (pairing.terminal, pairing.keys.public) == (real.terminal, real.keys.public)
        assert (pairing.hub.signing, pairing.voucher) == (real.hub.signing, real.voucher)
        assert Pairing.find(self._state) == pairing
        with opened(self._state) as store:
            assert SyncClient(store, pairing, self._door, 0).speak(0)
        try:
            pairing.reach(None, pairing.applied_to(Config()).mqtt, self._state)
        except PalmgateError:
            return "refused at the start"
        return "the same identity"
