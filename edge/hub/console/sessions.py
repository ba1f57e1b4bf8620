"""Signing in. Sessions live in memory, so a restart or a restore signs everyone out."""

import hmac
import math
import secrets
import threading
import time
from asyncio import Future
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Literal

from starlette.responses import Response

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.reasons import Audit
from edge.hub.console.accounts import is_password
from edge.hub.console.import_preview import Preview
from edge.hub.console.throttle import Throttle
from edge.store.store import Store

Tone = Literal["good", "warn", "bad"]
Notice = tuple[Tone, str]


class WrongPassword(PalmgateError):
    pass


class Throttled(PalmgateError):
    pass


@dataclass(frozen=True, slots=True)
class Answer:
    """To a form."""

    response: Response
    notices: list[Notice]
    latest_change: object  # when it was given


@dataclass(slots=True)
class Session:
    operator: str
    stored_hash: bytes
    began: float
    used: float
    key: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[tuple[Tone, str]] = field(default_factory=list)  # for the next page
    preview: Preview | None = None
    address: str = ""
    answers: dict[bytes, Future[Answer]] = field(default_factory=dict)  # to its latest forms
    pairing: tuple[str, bytes, float] | None = None  # a door's name and file, and until when that may be fetched

    def is_over(self, now: float) -> bool:
        return now - self.used > limits.SESSION_IDLE_SECONDS or now - self.began > limits.SESSION_SECONDS


class Sessions:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[str, Session] = {}
        self._addresses = Throttle(limits.GUESSES_AN_ADDRESS, limits.ADDRESS_WAIT_SECONDS)
        self._names = Throttle(limits.GUESSES_AN_OPERATOR, limits.OPERATOR_WAIT_SECONDS)

    def check_password(self, store: Store, name: str, password: str, address: str, device: str = "") -> bytes:
        """Returns the stored hash. A guess is counted before it is checked, so many at once gain nothing.

        A guesser must not keep an operator out. So a browser that has signed in before, and shows its `device`
        cookie, waits only for its own mistakes; and an address that has made none does not wait for the name's.
        """
        name, network = name[: limits.ACCOUNT_NAME_CHARACTERS + 1], _network(address)
        stored = store.accounts.password_hash(name)
        is_known = stored is not None and hmac.compare_digest(device.encode(), device_cookie(stored, device).encode())
        throttles = [(self._addresses, device)] if is_known else [(self._addresses, network), (self._names, name)]
        with self._lock:
            now = time.monotonic()
            is_suspect = self._addresses.remembers(throttles[0][1], now)
            if is_suspect and (wait := max(throttle.wait(key, now) for throttle, key in throttles)):
                raise Throttled(f"too many wrong passwords: try again in {math.ceil(wait)} s")
            for throttle, key in throttles:
                throttle.count(key, now)
        if not is_password(password, stored) or stored is None:
            if stored is not None:  # any other name may be a password typed in the wrong box
                store.audit_log.append(EventType.REFUSED, Audit.WRONG_PASSWORD, detail=f"{name}, from {address}")
            raise WrongPassword("the name or the password is wrong")
        with self._lock:
            self._addresses.forgive(throttles[0][1])
            self._names.forgive(name)
        return stored

    def sign_in(self, store: Store, name: str, password: str, address: str, device: str = "") -> Session:
        stored = self.check_password(store, name, password, address, device)
        store.audit_log.append(EventType.CHANGE, Audit.SIGNED_IN, detail=f"{name}, from {address}")
        session = Session(name, stored, time.monotonic(), time.monotonic(), address=address)
        with self._lock:
            self._sessions[session.key] = session
        return session

    def find(self, store: Store, key: str, now: float) -> Session | None:
        session = self._sessions.get(key)
        if session is None or session.is_over(now):
            return None
        return session if store.accounts.password_hash(session.operator) == session.stored_hash else None

    def sign_out(self, session: Session) -> None:
        """Each tab may have signed in by itself, and the browser kept only the last one's key."""
        with self._lock:
            own = session.operator, session.address
            self._sessions = {key: each for key, each in self._sessions.items() if (each.operator, each.address) != own}

    def tidy(self, store: Store, now: float) -> None:
        """Forget the sessions that are over, and any preview that holds someone who has since been erased."""
        with self._lock:
            for session in self._sessions.values():
                if session.pairing and now > session.pairing[2]:
                    session.pairing = None
                if (preview := session.preview) and preview.holds_someone_erased(store):
                    session.preview = None
                    session.notices.append(
                        ("warn", "Someone in your import was erased meanwhile: choose the file again.")
                    )
            self._sessions = {key: each for key, each in self._sessions.items() if not each.is_over(now)}


def device_cookie(stored_hash: bytes, earlier: str = "") -> str:
    """A browser's own id, signed so that it counts until the password changes. It gives no access."""
    device = earlier.partition(".")[0] or secrets.token_hex(16)
    return f"{device}.{hmac.new(stored_hash, device.encode(), 'sha256').hexdigest()}"


def _network(address: str) -> str:
    """Whoever has one IPv6 address has a whole network of them."""
    return str(ip_network(f"{address}/64", strict=False)) if ":" in address and "." not in address else address
