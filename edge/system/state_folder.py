"""The state folder: all that a terminal keeps."""

import os
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import PalmgateError

# Where the services of systemd/ keep their state. The bridge has its own user, so its socket lies apart.
INSTALLED_TERMINAL = Path("/var/lib/palmgate")
INSTALLED_HUB = Path("/var/lib/palmgate-hub")
INSTALLED_BRIDGE = Path("/run/palmgate-bridge")
INSTALLED_MEMORY = Path("/run/palmgate")

_PRIVATE = 0o700


@dataclass(frozen=True, slots=True)
class StateFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None, *, for_hub: bool = False) -> "StateFolder":
        """The folder that the user named, or else the installed service's, or else their own by the XDG convention."""
        if path is not None:
            return cls(path)
        installed = [folder for folder in (INSTALLED_TERMINAL, INSTALLED_HUB) if os.path.lexists(folder)]
        if not installed:
            return cls(Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "palmgate"))
        if for_hub and INSTALLED_HUB not in installed:
            raise PalmgateError("only a terminal is installed here: run `systemd/install.sh --hub`, or give --state")
        path = INSTALLED_HUB if for_hub else installed[0]
        if not os.access(path, os.R_OK | os.X_OK):
            raise PalmgateError(f"no permission to use {path}, the service's state: run this command with sudo")
        return cls(path)

    @property
    def is_installed(self) -> bool:
        """Whether this is the folder of the terminal that systemd runs."""
        return os.path.realpath(self.path) == os.path.realpath(INSTALLED_TERMINAL)

    @property
    def is_paired(self) -> bool:
        return os.path.lexists(self.pairing)

    @property
    def database(self) -> Path:
        return self.path / "gallery.db"

    @property
    def key(self) -> Path:
        return self.path / "gallery.key"

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def pairing(self) -> Path:
        return self.path / "pairing.json"

    @property
    def draft(self) -> Path:
        """A folder for the copy of the store that a backup or a restore is working on."""
        return self.path / "restore.new"

    @property
    def clock(self) -> Path:
        return self.path / "clock.json"

    @property
    def bridge_socket(self) -> Path:
        return (INSTALLED_BRIDGE if self.is_installed else self.path) / "bridge.sock"

    @property
    def memory(self) -> Path:
        """A folder that can be written when the card cannot, and that a reboot empties."""
        return INSTALLED_MEMORY if self.is_installed else Path("/dev/shm")

    @property
    def control_socket(self) -> Path:
        return self.path / "control.sock"

    @property
    def door_socket(self) -> Path:
        return (INSTALLED_MEMORY if self.is_installed else self.path) / "door.sock"

    @property
    def wiring(self) -> Path:
        return self.path / "wiring.json"

    def own_config(self) -> Path | None:
        return self.config if self.config.is_symlink() or self.config.exists() else None

    def make(self) -> None:
        """Make the folder, for its owner alone. One that already holds files, or is systemd's, keeps its mode."""
        self.path.mkdir(_PRIVATE, parents=True, exist_ok=True)
        if self.path != INSTALLED_BRIDGE and self.path.stat().st_uid == os.geteuid() and not any(self.path.iterdir()):
            self.path.chmod(_PRIVATE)
