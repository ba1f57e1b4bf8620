"""Backups: a changed file, and malformed contents under the right passphrase, restored over a gallery."""

import io
import shutil
import sqlite3
from datetime import UTC, datetime
from unittest import mock

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.event import EventType, Stamp
from edge.core.reasons import Matching
from edge.store.backup import archive
from edge.store.backup.archive import Archive, File, Piece
from edge.store.backup.restore import restore
from edge.store.backup.save import save
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.fuzz import mutate
from tests.hub.bench import enrol, opened

PASSPHRASE = "correct horse"
NAMES = ["gallery.db", "gallery.key", "./gallery.db", "gallery.db-wal", "gallery.db-journal", "gallery.key/x", "."]
NAMES += ["restore.new", "restore.new/x", "replaced-1", "replaced-1/gallery.db", "run.lock", "notes.txt/x", "a/" * 1500]
NAMES += ["a/../../outside", *(text for text in mutate.TEXTS if text != "/x")]


def _cheap_key_derivation():
    return mock.patch.object(archive, "SCRYPT_LOG_N", 2), mock.patch.object(limits, "BACKUP_SCRYPT_LOG_N", range(1, 6))


class Target:
    def __init__(self, folder):
        for patch in _cheap_key_derivation():
            patch.start()
        self._stamp, self._file = Stamp("door", datetime.now(UTC), True), folder / "backup"
        self._model, self._state = StateFolder(folder / "model"), StateFolder(folder / "parent" / "state")
        self._outside = folder / "parent" / "outside"
        with opened(self._model) as store:
            enrol(store, "ada")
            store.events.append(self._stamp, EventType.ACCEPT, Matching.MATCH, "ada")
            (self._model.path / "notes.txt").write_text("kept")
        save(self._model, None, self._file, PASSPHRASE, self._stamp)
        self._real = self._file.read_bytes()
        self._label, contents = Archive(io.BytesIO(self._real)).unlock(PASSPHRASE)
        self._records = list(contents)

    def feed(self, chance):
        is_sealed = chance.random() < 0.6
        data = self._sealed(chance) if is_sealed else mutate.in_bytes(self._real, chance)
        self._file.write_bytes(data)
        shutil.rmtree(self._state.path, ignore_errors=True)
        shutil.copytree(self._model.path, self._state.path)
        try:
            with self._file.open("rb") as file:
                label, contents = Archive(file).unlock(PASSPHRASE)
                restore(label, contents, self._state, self._stamp, replace=True)
        except PalmgateError:
            assert _files(self._state) == _files(self._model), "a refused backup changed the folder"
            return "refused"
        finally:
            assert list(self._state.path.parent.iterdir()) == [self._state.path]
        assert is_sealed or data == self._real, "a changed backup was accepted"
        assert self._state.key.stat().st_mode & 0o077 == self._state.database.stat().st_mode & 0o077 == 0
        assert (self._state.path / "replaced-1" / "gallery.db").read_bytes() == self._model.database.read_bytes()
        label.time.astimezone()
        Store(self._state).close()
        return "restored"

    def _sealed(self, chance):
        label, records = self._label, self._records.copy()
        at = chance.randrange(len(records))
        name = chance.choice([*NAMES, str(self._outside)])
        match chance.randrange(8):
            case 0:
                label = _as_messagepack(mutate.in_json(label, chance))
            case 1:
                piece = at | 1  # each file here is a name and one piece
                records[piece] = msgspec.Raw(mutate.in_bytes(msgspec.msgpack.encode(records[piece]), chance))
            case 2:
                records[at : at + chance.randint(0, 2)] = chance.choices([*records, label], k=chance.randint(0, 2))
            case 3:
                records += [File(name, chance.choice((0, 0o600, 0o777))), Piece(chance.randbytes(600))]
            case 4:
                records[at // 2 * 2] = File(chance.choice((name, records[at // 2 * 2].name)), 0o777)
            case 5:
                records[1] = Piece(_with_another_cell(records[1].data, chance))
            case _:
                database = bytearray(records[1].data)
                page = 1024 * chance.randrange(len(database) // 1024)
                database[page : page + 1024] = mutate.in_bytes(database[page : page + 1024], chance)[:1024].ljust(1024)
                records[1] = Piece(bytes(database))
        out = io.BytesIO()
        archive.write(out, PASSPHRASE, label, records)
        return out.getvalue()


def _as_messagepack(raw):
    try:
        return msgspec.json.decode(raw)
    except (RecursionError, ValueError, msgspec.DecodeError):
        return msgspec.Raw(b"\x91" * 100_000)


def _with_another_cell(database, chance):
    """A sound SQLite file, with a value or a table that no release would have written."""
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.deserialize(database)
    table = chance.choice(("meta", "meta", "people", "palms", "events", "sqlite_sequence", "blocked"))
    column = chance.choice(connection.execute(f"PRAGMA table_info({table})").fetchall())[1]
    value = chance.choice([2**63 - 1, -1, 0.5, b"\xff", *mutate.TEXTS[:6]])
    try:
        connection.execute(f"UPDATE OR IGNORE {table} SET {column} = ?", [value])
    except sqlite3.IntegrityError:
        connection.execute(f"DROP TABLE {table}")
    return connection.serialize()


def _files(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.path.iterdir()}
