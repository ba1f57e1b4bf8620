"""One connection to the SQLite file. Every failure leaves here as a StoreFault."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from edge.core import limits
from edge.core.errors import StoreFault
from edge.core.reasons import Fault
from edge.system.owner import leads_out

T = TypeVar("T")
R = TypeVar("R")

PAGE_ROWS = 1000  # long reads go by pages, since an open read would hold up an erasure
BRIEF_WAIT_SECONDS = 0.1  # an erasure's wait in a service, which can try again later

RETRY_SECONDS = 0.001
GIVE_WAY_SECONDS = 0.004  # between the commits of a long job, for whoever waits to write
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}

log = logging.getLogger(__name__)


def _file_id(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


class Database:
    """For one thread at a time. It never creates its file."""

    def __init__(self, path: Path, *, read_only: bool = False, in_memory: bool = False) -> None:
        self.path = path
        self.rollbacks = 0  # whatever was read before the latest one may never have been committed
        self.erasure_wait_seconds = limits.STORE_WAIT_SECONDS  # for readers. Other writers go on meanwhile
        self.log_is_emptied = False  # whether the write-ahead log is known to hold nothing that was erased
        self._must_checkpoint = False
        self._file = _file_id(path)
        try:
            # A reader opens "rw" too: with "ro", SQLite leaves its -wal and -shm files behind.
            self._connection = sqlite3.connect(
                ":memory:" if in_memory else f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=0,  # `run` waits: SQLite's own pauses grow to 100 ms, and miss the gaps in a long job
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._fault(error) from error
        try:
            if leads_out(path, Path(self.run("PRAGMA database_list")[0][2])):  # SQLite follows links by itself
                raise StoreFault(Fault.STORE_UNUSABLE, f"{path} is a link, which a command under sudo does not follow")
            for setting in ("synchronous=FULL", "secure_delete=ON", "foreign_keys=ON", "temp_store=MEMORY"):
                self.run(f"PRAGMA {setting}")
            self.run(f"PRAGMA query_only={int(read_only)}")
        except StoreFault:
            self.close()
            raise

    @contextmanager
    def changing_a_copy(self) -> Iterator[None]:
        """For a reader: the block changes a copy in memory, which takes the file's place from then on."""
        with closing(self._connection) as file:
            self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            try:
                file.backup(self._connection)
            except sqlite3.Error as error:
                raise self._fault(error) from error
        yield
        self.run("PRAGMA query_only=1")

    def copy_to(self, path: Path) -> None:
        """As it is at one instant, into a new file."""
        path.touch(0o600, exist_ok=False)
        with closing(Database(path)) as copy:
            try:
                self._connection.backup(copy._connection)
            except sqlite3.Error as error:
                raise copy._fault(error) from error
            copy.run("PRAGMA journal_mode=DELETE")  # so that the one file is whole

    def check(self) -> str:
        """`ok`, or the first damage that SQLite finds in the file."""
        return str(self.value("PRAGMA quick_check(1)"))

    def is_sound(self) -> bool:
        """Slower than `check`, since it holds every index and reference against its table too."""
        return self.value("PRAGMA integrity_check(1)") == "ok" and not self.run("PRAGMA foreign_key_check")

    def give_up_durability(self) -> None:
        """For a temporary store alone: commits no longer wait for the card, so a power cut can lose them."""
        self.run("PRAGMA synchronous=OFF")

    def close(self) -> None:
        self._connection.close()

    def run(self, statement: str, *values: object) -> Sequence[Any]:
        """Run one statement to its end, and return its rows."""
        try:
            return self._once_free(statement, values)
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message can quote damaged bytes
            raise self._fault(error) from error
        except MemoryError as error:
            cause = f"{self.path}: a row needs more memory than there is, and is probably damaged"
            raise StoreFault(Fault.STORE_UNUSABLE, cause) from error

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def read_each(self, read: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`read` must not write. A page of items shares one read lock, which costs more than a look-up does."""
        if self._connection.in_transaction or len(items) < 2:
            return list(map(read, items))
        results: list[R] = []
        for start in range(0, len(items), PAGE_ROWS):
            self.run("BEGIN")
            try:
                results += map(read, items[start : start + PAGE_ROWS])
            finally:
                self._connection.rollback()
        return results

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, with other writers shut out from the start. An inner one is part of the outer."""
        if self._connection.in_transaction:
            yield
            return
        if _file_id(self.path) != self._file:  # SQLite would go on writing to a file that nobody can read
            raise StoreFault(Fault.STORE_DAMAGED, f"{self.path} was deleted or replaced while in use; restart")
        self.run("BEGIN IMMEDIATE")
        self._must_checkpoint = False
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self.rollbacks += 1
            self._connection.rollback()
            raise
        if self._must_checkpoint:
            self.empty_write_ahead_log()
            if not self.log_is_emptied:
                log.warning(
                    "the change, and any erased data, stays encrypted in %s-wal until that can be emptied", self.path
                )

    @contextmanager
    def taking_access(self) -> Iterator[None]:
        """A transaction that reaches the database file itself, so that it outlasts a lost write-ahead log."""
        with self.transaction():
            yield
            self._must_checkpoint = True

    def erase(self, statement: str, *values: object) -> int:
        """Run a DELETE ... RETURNING whose bytes must leave the card, and count its rows."""
        with self.transaction():
            count = len(self.run(statement, *values))
            self._must_checkpoint |= count > 0
        return count

    def empty_write_ahead_log(self) -> None:
        """The change is committed by now, so a failure here is no reason to report that it was not."""
        deadline, self.log_is_emptied = time.monotonic() + self.erasure_wait_seconds, False
        with suppress(StoreFault):
            while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                if time.monotonic() >= deadline:
                    self.erasure_wait_seconds = BRIEF_WAIT_SECONDS  # or each commit of a long job would wait as long
                    return
                time.sleep(GIVE_WAY_SECONDS)
            self.log_is_emptied = True

    def _once_free(self, statement: str, values: Sequence[object]) -> Sequence[Any]:
        deadline = time.monotonic() + limits.STORE_WAIT_SECONDS
        while True:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.OperationalError as error:
                if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                    raise
            time.sleep(RETRY_SECONDS)

    def _fault(self, error: Exception) -> StoreFault:
        reason = Fault.STORE_DAMAGED if _primary_code(error) in _DAMAGE else Fault.STORE_UNUSABLE
        return StoreFault(reason, f"{self.path}: {error}")


def _primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF)
