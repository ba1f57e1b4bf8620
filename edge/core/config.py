"""The TOML config. Every key has a default, so no file is needed."""

import re
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.text import read_text


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config. A misspelt key must not fall back on its default unnoticed."""


class Config(Section, frozen=True):
    terminal: str = "door"
    false_accept_rate: Annotated[float, msgspec.Meta(ge=1e-12, le=1e-2)] = 1e-5

    def __post_init__(self) -> None:
        if not re.fullmatch(rf"[\w.-]{{1,{limits.TERMINAL_NAME_CHARACTERS}}}", self.terminal):
            raise ValueError(
                f"`terminal` takes 1 to {limits.TERMINAL_NAME_CHARACTERS} letters, digits, dots, dashes or underscores"
            )


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    text = read_text(path, limits.CONFIG_BYTES)
    try:
        return msgspec.convert(tomllib.loads(text), Config)
    except msgspec.ValidationError as error:
        raise PalmgateError(f"{path}: {str(error).replace('`$.', '`')}") from error
    except ValueError as error:
        raise PalmgateError(f"{path}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise PalmgateError(f"{path}: nested too deeply") from error
