"""What the running daemon adds to the self-tests, for its hub. It opens nothing and changes nothing."""

from edge.core.commands import Check
from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.store.store import Store
from edge.system.clock import Clock
from edge.system.state_folder import StateFolder
from edge.terminal.health import Vitals


def self_check(folder: StateFolder, config: Config, clock: Clock, vitals: Vitals) -> list[Check]:
    stamp = clock.stamp()
    trust = "trusted" if stamp.clock_trusted else "not trusted, so people with a time rule are denied"
    return [
        _store(folder),
        Check(
            "camera", "passed" if vitals.camera == "ok" else "failed", f"{config.terminal}'s camera: {vitals.camera}"
        ),
        Check("clock", "passed" if stamp.clock_trusted else "failed", f"{stamp.time:%Y-%m-%d %H:%M:%S} UTC, {trust}"),
    ]


def _store(folder: StateFolder) -> Check:
    try:
        with Store(folder, read_only=True) as store:
            finding = store.database.check()
    except PalmgateError as error:
        finding = str(error)
    return Check("store", "passed" if finding == "ok" else "failed", f"SQLite's check of the file: {finding}")
