"""Keeping out someone whose loss of access the store could not take.

A veto is an empty file, so it needs no room on a full card and no working database. If even that cannot be made, it is
made in memory, where it outlives the daemon but not the boot.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.system.files import sync_folder
from edge.system.state_folder import StateFolder

EVERYONE = ""  # in the place of an id: a lockdown


class Cause(StrEnum):
    REMOVAL = "removal"
    SUSPENSION = "suspension"
    HUB = "hub"
    LOCKDOWN = "lockdown"  # ordered at a hub, for the door named in the place of an id
    SIGNED_LOCKDOWN = "signed"  # and that door has said that it obeys


KEEP_OUT = (Cause.REMOVAL, Cause.SUSPENSION, Cause.HUB)


class Vetoes:
    def __init__(self, folder: StateFolder) -> None:
        self._card = folder.path
        self._memory = folder.memory
        self._prefix = f"palmgate-{_digest(os.path.realpath(folder.path))}-"  # the memory is shared

    def holds(self, person: str) -> bool:
        return any(self.has(cause, person) for cause in KEEP_OUT)

    def has(self, cause: Cause, person: str) -> bool:
        name = _name(cause, person)
        for path in (f"{self._card}/{name}", f"{self._memory}/{self._prefix}{name}"):
            with suppress(FileNotFoundError):
                os.lstat(path)  # every accept looks for a dozen, and a `Path` costs more than the look
                if self._is_laid(Path(path)):
                    return True
        return False

    def of(self, cause: Cause, ids: Callable[[], Iterable[str]]) -> list[str]:
        """Those of `ids()` who have such a veto. It is called only if anyone has."""
        laid = {path.name.removeprefix(self._prefix) for path in self._all(cause)}
        return [each for each in ids() if _name(cause, each) in laid] if laid else []

    def lay(self, cause: Cause, person: str) -> bool:
        """Whether it will outlive the boot. Raises OSError if it could be made nowhere."""
        on_card, in_memory = self._paths(_name(cause, person))
        with suppress(OSError):
            _make(on_card)
            return True
        self._memory.mkdir(0o700, exist_ok=True)
        _make(in_memory)
        if not self._is_laid(in_memory):
            raise PermissionError(f"{in_memory} is another user's")
        return False

    def lift(self, person: str, *causes: Cause) -> None:
        for cause in causes:
            for path in filter(self._is_laid, self._paths(_name(cause, person))):
                path.unlink(missing_ok=True)

    def lift_all(self, cause: Cause) -> None:
        for path in self._all(cause):
            path.unlink(missing_ok=True)

    def move_to_card(self) -> None:
        """Raises OSError while the card still cannot take them."""
        for path in self._in_memory("*.veto"):
            _make(self._card / path.name.removeprefix(self._prefix))
            path.unlink(missing_ok=True)

    @contextmanager
    def on_failure(self, cause: Cause, person: str) -> Iterator[None]:
        """Around a command's change. Its error then says what became of the person."""
        try:
            yield
        except PalmgateError as error:
            try:
                is_lasting = self.lay(cause, person)
            except OSError as second:
                outcome = f"They CAN STILL GET IN ({second}), so stop the daemon"
            else:
                outcome = "A door on this state folder keeps them out" + ("" if is_lasting else " UNTIL A REBOOT")
            error.args = (
                f"{error}. The {cause} of {person} was NOT stored, and no other door has been told. {outcome}."
                " Mend the fault, then run this command again; a running hub does that by itself.",
            )
            raise

    def _all(self, cause: Cause) -> list[Path]:
        return [*self._card.glob(f"{cause}-*.veto"), *self._in_memory(f"{cause}-*.veto")]

    def _paths(self, name: str) -> tuple[Path, Path]:
        return self._card / name, self._memory / f"{self._prefix}{name}"

    def _in_memory(self, pattern: str) -> list[Path]:
        return list(filter(self._is_laid, self._memory.glob(f"{self._prefix}{pattern}")))

    def _is_laid(self, path: Path) -> bool:
        """In memory, another local user could otherwise shut anyone out."""
        try:
            maker = path.lstat().st_uid
        except FileNotFoundError:
            return False
        return path.parent == self._card or maker in (0, os.geteuid(), self._card.stat().st_uid)


def of_group(name: str) -> str:
    """In the place of an id, which cannot hold a line feed."""
    return f"\n{name}"


def _name(cause: Cause, person: str) -> str:
    """An id can be longer than a file's name, and can hold a slash."""
    return f"{cause}-{_digest(person)}.veto"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def _make(path: Path) -> None:
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    sync_folder(path.parent)
