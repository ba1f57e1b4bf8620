"""A state folder's config."""

from pathlib import Path

from edge.core.config import Config
from edge.system.config_file import load_config
from edge.system.state_folder import StateFolder


def read_settings(folder: StateFolder, file: Path | None) -> Config:
    """On a paired terminal, the pairing file gives the name and the topics."""
    settings = load_config(file)
    if not folder.is_paired:
        return settings
    from edge.sync.pairing import Pairing

    return Pairing.read(folder.pairing).applied_to(settings)
