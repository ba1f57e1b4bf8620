"""Worker processes for bulk jobs. With none, the same calls run in this process, each when its result is asked for.

Workers are forked, so they share whatever was imported and start in milliseconds. Make them before a store is opened
or a thread is started: neither survives a fork. Only this process writes or prints. A worker's results, errors and log
lines arrive in the order in which they are asked for, so a job says the same however many workers it has.

The standard pools cannot leave an object with one worker between calls, and enrolment must: its frames are large.
"""

import gc
import logging
import multiprocessing
import os
import pickle
import select
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import count
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Self, TypeVar

from edge.core.errors import PalmgateError
from edge.system.cores import is_door_running, usable_bytes, usable_cores
from edge.system.state_folder import StateFolder

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")

FILES_A_WORKER = 8  # fewer would not pay for it
BYTES_A_WORKER = 200_000_000  # of spare memory: enough to decode the largest picture
NICENESS = 10  # beside a door

_CHUNKS_A_WORKER = 4  # that are sent ahead
_LARGEST_CHUNK = 16

Reply = Callable[[], R]  # waits for a call's result, or raises its error


class _Outcome(NamedTuple):
    value: Any
    error: Exception | None
    logged: list[logging.LogRecord]


class _Worker:
    """The parent's end of one."""

    def __init__(self, others: Sequence["_Worker"], niceness: int) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.unanswered: deque[list[_Outcome]] = deque()  # for each call, the place for its outcome
        self.released: deque[int] = deque()  # the keys of objects that it can drop
        parents = [each.connection for each in (self, *others)]
        self.process = multiprocessing.get_context("fork").Process(
            target=_serve, args=(theirs, parents, niceness), daemon=True
        )
        with theirs:
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Ctrl-C is for the parent to deal with
            try:
                self.process.start()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def send(self, call: object) -> list[_Outcome]:
        released = [self.released.popleft() for _ in range(len(self.released))]
        with suppress(ConnectionError):  # `receive` says what became of it
            self.connection.send((released, pickle.dumps(call)))
        self.unanswered.append([])
        return self.unanswered[-1]

    def receive(self) -> None:
        try:
            outcome = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            status = self.process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise PalmgateError(f"a worker process ended early ({cause}), perhaps for lack of memory") from None
        self.unanswered.popleft().append(outcome)


class Workers:
    def __init__(self, processes: int = 0, niceness: int = 0) -> None:
        self._workers: list[_Worker] = []
        self._keys = count()
        self._logged: set[str] = set()
        self._poll = select.poll()
        for _ in range(processes):
            self._workers.append(_Worker(self._workers, niceness))
            self._poll.register(self._workers[-1].connection, select.POLLIN)

    @classmethod
    def for_job(cls, files: int, folder: StateFolder) -> Self:
        """One for each core. A running door keeps a core, and goes first on the others."""
        if files < 2 * FILES_A_WORKER:
            return cls()
        most = min(files // FILES_A_WORKER, usable_bytes() // BYTES_A_WORKER)
        if is_door_running(folder):
            return cls(max(min(most, usable_cores() - 1), 1), NICENESS)
        most = min(most, usable_cores())
        return cls(most if most > 1 else 0)

    @property
    def processes(self) -> int:
        return len(self._workers)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """In order. Chunks shrink towards the end, so that the workers finish together."""
        if not self._workers:
            yield from map(function, items)
            return
        replies: deque[Reply[list[_Outcome]]] = deque()
        sent, ahead = 0, _CHUNKS_A_WORKER * self.processes
        while replies or sent < len(items):
            while sent < len(items) and len(replies) < ahead:
                size = min(max((len(items) - sent) // (2 * ahead), 1), _LARGEST_CHUNK)
                replies.append(self.hold(function).call(_attempt_each, items[sent : sent + size]))
                sent += size
            yield from map(self._unpack, replies.popleft()())

    def hold(self, thing: T) -> "Held[T]":
        """Leave it with the least busy worker, for as long as the result is kept."""
        if not self._workers:
            return Held(lambda method: cache(partial(method, thing)), lambda: None)
        self._receive(timeout=0)
        key, packed = next(self._keys), pickle.dumps(thing)
        turn = key % self.processes
        worker = min(self._workers[turn:] + self._workers[:turn], key=lambda each: len(each.unanswered))
        return Held(
            lambda method: partial(self._result, worker.send((key, packed, method))),
            partial(worker.released.append, key),
        )

    def close(self) -> None:
        """At once: a worker writes nothing, so it has nothing to finish."""
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.join()
            worker.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _result(self, place: list[_Outcome]) -> Any:
        while not place:
            self._receive()
        return self._unpack(place[0])

    def _receive(self, timeout: int | None = None) -> None:
        """From whichever worker has something, since a large result stops it until it is read."""
        ready = dict(self._poll.poll(timeout))
        for worker in self._workers:
            if worker.connection.fileno() in ready:
                worker.receive()

    def _unpack(self, outcome: _Outcome) -> Any:
        for record in outcome.logged:
            if record.message not in self._logged:  # each worker finds the same damage for itself
                self._logged.add(record.message)
                logging.getLogger(record.name).handle(record)
        if outcome.error is not None:
            raise outcome.error
        return outcome.value


class Held(Generic[T]):
    """An object that stays with one worker, which keeps whatever the calls leave in it."""

    def __init__(self, send: Callable[[Callable[[T], Any]], Reply[Any]], release: Callable[[], None]) -> None:
        self._send, self._release = send, release

    def call(self, method: Callable[Concatenate[T, P], R], /, *arguments: P.args, **named: P.kwargs) -> Reply[R]:
        return self._send(partial(_apply, method, arguments, named))

    def __del__(self) -> None:
        self._release()


def _apply(method: Callable[..., R], arguments: tuple[object, ...], named: dict[str, object], thing: object) -> R:
    return method(thing, *arguments, **named)


# The rest runs in a worker.

_log: SimpleQueue[logging.LogRecord] = SimpleQueue()


def _serve(connection: Connection, parents: Sequence[Connection], niceness: int) -> None:
    for each in parents:
        each.close()
    gc.freeze()  # or collecting would copy every page that is shared with the parent
    os.nice(niceness)
    logging.getLogger().handlers = [QueueHandler(_log)]
    calls: SimpleQueue[tuple[list[int], bytes]] = SimpleQueue()
    held: dict[int, object] = {}

    def listen() -> None:
        """All the time, so that the parent never waits to send, and its death ends this worker even in mid-call."""
        try:
            while True:
                calls.put(connection.recv())
        finally:
            os._exit(0)

    def run(call: bytes) -> object:
        key, packed, method = pickle.loads(call)
        if key not in held:
            held[key] = pickle.loads(packed)
        return method(held[key])

    threading.Thread(target=listen, name="parent", daemon=True).start()
    with suppress(ConnectionError):
        while True:
            released, call = calls.get()
            for key in released:
                held.pop(key, None)
            connection.send_bytes(pickle.dumps(_attempt(run, call), pickle.HIGHEST_PROTOCOL))


def _attempt_each(function: Callable[[T], object], items: Sequence[T]) -> list[_Outcome]:
    before = _take_log()
    outcomes = [_attempt(function, item) for item in items]
    outcomes[0].logged[:0] = before
    return outcomes


def _attempt(function: Callable[[T], object], item: T) -> _Outcome:
    try:
        return _Outcome(function(item), None, _take_log())
    except Exception as error:
        error.add_note(f"In a worker: {traceback.format_exc()}")
        return _Outcome(None, error, _take_log())


def _take_log() -> list[logging.LogRecord]:
    return [_log.get() for _ in range(_log.qsize())]
