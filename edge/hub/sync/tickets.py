"""Which pulls a hub acts on. No I/O.

Invariant: a pull counts only if it quotes the ticket in the hub's last answer to that terminal, which it uses up.
Tickets live in memory, so a hub that has restarted, or been restored, believes nothing recorded before.
"""

import secrets
from collections import deque
from dataclasses import dataclass, field

from edge.core.errors import Refusal
from edge.core.reasons import BadMessage
from edge.sync.protocol import Pull

_REMEMBERED_NONCES = 16


@dataclass(slots=True)
class Ticket:
    """One terminal's."""

    current: str = field(default_factory=lambda: secrets.token_hex(16))
    has_been_used: bool = False
    _nonces: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_NONCES))

    def redeem(self, pull: Pull) -> bool:
        """False if the terminal must be told the current ticket first. A repeat of a recent pull is refused."""
        if pull.nonce in self._nonces:
            raise Refusal(BadMessage.REPLAYED_MESSAGE)
        self._nonces.append(pull.nonce)
        if pull.ticket != self.current:
            return False
        self.current, self.has_been_used = secrets.token_hex(16), True
        return True
