"""What an operator or an API token may do. Each role has all that the one before it has."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"
    RECEPTIONIST = "receptionist"
    ADMINISTRATOR = "administrator"

    @property
    def rank(self) -> int:
        return list(Role).index(self)
