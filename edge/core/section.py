"""What every table of the config has in common."""

import msgspec


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config. A misspelt key must not fall back on its default unnoticed."""
