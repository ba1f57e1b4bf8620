"""Reading the config. `edge.core.config` says what it may hold."""

from pathlib import Path

from edge.core import limits
from edge.core.config import Config, parse_config
from edge.system.files import read_text


def load_config(path: Path | None) -> Config:
    return Config() if path is None else parse_config(path, read_text(path, limits.CONFIG_BYTES))
