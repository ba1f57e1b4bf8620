"""The state folder: all that a terminal keeps."""

import os
from dataclasses import dataclass
from pathlib import Path

_PRIVATE = 0o700


@dataclass(frozen=True, slots=True)
class StateFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> "StateFolder":
        """The folder that the user named, or else their own by the XDG convention."""
        return cls(path or Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "palmgate"))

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
    def clock(self) -> Path:
        return self.path / "clock.json"

    @property
    def bridge_socket(self) -> Path:
        return self.path / "bridge.sock"

    @property
    def control_socket(self) -> Path:
        return self.path / "control.sock"

    def make(self) -> None:
        """Make the folder, for its owner alone. One that already holds files keeps its permissions."""
        self.path.mkdir(_PRIVATE, parents=True, exist_ok=True)
        if self.path.stat().st_uid == os.geteuid() and not any(self.path.iterdir()):
            self.path.chmod(_PRIVATE)
