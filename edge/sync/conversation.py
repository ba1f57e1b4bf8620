"""When a terminal asks its hub, and which answers it believes. No I/O, and monotonic time is passed in.

Invariants:
- One question is open at a time. An answer counts only if it quotes that question's nonce, once, within 10 s.
  So answers are applied in the order in which the hub gave them, and each was made after it was asked for.
- An announcement is never believed: it only brings the next question forward.
- Within an epoch the revision never falls, and an epoch that has been left is never taken up again.
"""

import math
import secrets
from collections import deque
from collections.abc import Collection

from edge.core import limits
from edge.core.errors import Refusal
from edge.core.reasons import BadMessage
from edge.core.terminal_status import Cursor
from edge.sync.protocol import Announce, Answer, NewKey, Page

LEAST_PATIENCE_SECONDS = 2.0  # before asking again; it doubles with each silence
LEAST_ROOM_BYTES = 16_000  # and the page asked for halves, for a slow link's sake
GREETING_SECONDS = 0.25  # the patience with a question that crossed the hub's greeting
_REMEMBERED = 16  # runs of the hub, and questions given up


class Conversation:
    def __init__(self) -> None:
        self.ticket = ""
        self.room = limits.SYNC_MESSAGE_BYTES
        self.answered = -math.inf  # when the question last answered with a page was asked
        self._nonce: str | None = None
        self._asked = self._give_up = -math.inf
        self._patience = LEAST_PATIENCE_SECONDS
        self._has_more = True
        self._given_up: deque[str] = deque(maxlen=_REMEMBERED)
        self._announced: dict[str, int] = {}

    @property
    def is_idle(self) -> bool:
        return self._nonce is None and not self._has_more

    def ask_soon(self) -> None:
        """Ask as soon as no question is open."""
        self._has_more = True

    def ask_afresh(self) -> None:
        """The open question went to a broker or a hub that has gone."""
        if self._nonce is not None:
            self._given_up.append(self._nonce)
        self._nonce, self._has_more = None, True

    def ask(self, now: float) -> str | None:
        """The nonce for a question, if one is due."""
        if self._nonce is not None and now >= self._give_up:
            self._patience = min(2 * self._patience, limits.NONCE_SECONDS)
            self.room = max(self.room // 2, LEAST_ROOM_BYTES)
            self.ask_afresh()
        if self._nonce is not None or not (self._has_more or now - self._asked >= limits.HEARTBEAT_SECONDS):
            return None
        self._nonce, self._asked, self._has_more = secrets.token_hex(16), now, False
        self._give_up = now + self._patience
        return self._nonce

    def hear_announcement(self, announce: Announce, now: float) -> None:
        if announce.count <= self._announced.get(announce.run, -1):
            raise Refusal(BadMessage.REPLAYED_MESSAGE)
        if announce.count == 0:  # the hub has only now connected, so the open question may never have reached it
            self._give_up = min(self._give_up, max(now, self._asked + GREETING_SECONDS))
        self._announced[announce.run] = announce.count
        if len(self._announced) > _REMEMBERED:
            del self._announced[next(iter(self._announced))]
        self.ask_soon()

    def hear_answer(self, answer: Answer, now: float) -> float:
        """Use up the nonce, and return the time after which a command in the answer is void."""
        if answer.nonce != self._nonce:
            raise Refusal(BadMessage.DELAYED_MESSAGE if answer.nonce in self._given_up else BadMessage.REPLAYED_MESSAGE)
        took = now - self._asked
        if took >= limits.NONCE_SECONDS:
            raise Refusal(BadMessage.DELAYED_MESSAGE)
        self._nonce = None
        self._patience = min(max(3 * took, LEAST_PATIENCE_SECONDS), limits.NONCE_SECONDS)
        if took < LEAST_PATIENCE_SECONDS:
            self.room = min(2 * self.room, limits.SYNC_MESSAGE_BYTES)
        if not isinstance(answer, NewKey):
            self.ticket = answer.ticket
        if not isinstance(answer, Page):
            self.ask_soon()
        return self._asked + limits.NONCE_SECONDS

    def page_applied(self) -> None:
        self.answered = self._asked


def check_revision(page: Page, cursor: Cursor, former_epochs: Collection[str]) -> None:
    if page.cursor.epoch != cursor.epoch:
        is_older = page.cursor.epoch in former_epochs
    else:
        is_older = any(
            getattr(page.cursor, feed) < getattr(cursor, feed) for feed in ("urgent", "narrowings", "records")
        )
    if is_older:
        raise Refusal(BadMessage.OLDER_REVISION)
