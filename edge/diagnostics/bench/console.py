"""How fast the console's pages are: `python -m edge.diagnostics.bench.console`. The people and the log are made up."""

import os
import random
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import typer

from edge.core.config import Config, ConsoleSettings
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.demo.history import make_up_history
from edge.hub import setup
from edge.hub.console.accounts import AccountService
from edge.hub.console.app import serving
from edge.hub.console.authentication import COOKIE
from edge.hub.console.console import Console
from edge.hub.console.trends import DAYS
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub
from edge.system.state_folder import StateFolder

LIMIT_MS = 200
REPEATS = 7
BY = PASSWORD = "the benchmark"

_SYLLABLES = ("an", "be", "ca", "dé", "el", "fo", "gi", "ha", "jo", "ku", "li", "ma", "no", "ri", "sø", "tu")


def main(people: int = 100_000, events: int = 1_000_000, doors: int = 20, days: int = DAYS) -> None:
    """Time each page over loopback HTTP. The processor time includes the client's. Exit 1 if a median is too slow."""
    config = Config(console=ConsoleSettings(port=0))
    with tempfile.TemporaryDirectory(prefix="palmgate-bench-") as root:
        folder = StateFolder(Path(root))
        setup.initialise(folder, config.mqtt.prefix)
        with Hub.open(folder) as hub:
            _fill(hub, people, events, doors, days)
            began = time.monotonic(), time.process_time()
            with Console.open(folder, config) as console, serving(console) as address:
                print(
                    f"Start: {time.monotonic() - began[0]:.1f} s, {time.process_time() - began[1]:.1f} s of processor"
                )
                cookie = f"{COOKIE}={console.sessions.sign_in(hub.store, 'bench', PASSWORD, '').key}"
                print("median ms\tworst ms\tprocessor ms\tpage")
                slowest = max(_time(address, cookie, path) for path in _paths(people, events, days))
    print(f"Load average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    raise typer.Exit(slowest > LIMIT_MS)


def _fill(hub: Hub, people: int, events: int, doors: int, days: int) -> None:
    chance, ids, names = random.Random(0), [f"{n:06}" for n in range(people)], [f"door-{n}" for n in range(doors)]
    AccountService(hub.store, BY).add_operator("bench", PASSWORD)
    for name in names:
        add_terminal(hub, name, BY)
    with hub.store.database.transaction():
        for person in ids:
            name = " ".join("".join(chance.choices(_SYLLABLES, k=length)) for length in (3, 4))
            hub.store.people.put(Person(person, name.title()))
    make_up_history(hub.store, names, ids, events, days, datetime.now(UTC))


def _paths(people: int, events: int, days: int) -> list[str]:
    day = (datetime.now(UTC) - timedelta(days // 2)).date()
    searches = ("a", "mano", "a+e+i+o+u+n", "000123", "nobody")
    filters = ("door=door-1", "type=deny", "door=door-1&type=alarm", "reason=glare", "person=000001")
    filters_in_time = (f"first={day}&last={day}", f"door=door-1&type=accept&before={events // 2}", "last=2000-01-01")
    return [
        *("/doors", "/doors/pair", "/people", f"/people?start={people // 2}", "/people/new", "/person?id=000001"),
        *(f"/people?search={text}" for text in searches),
        *("/import", "/enrol", "/enrol/door?id=000001", "/trends", "/changes", "/account"),
        *("/events", f"/events?before={events // 2}", *(f"/events?{each}" for each in (*filters, *filters_in_time))),
    ]


def _time(address: str, cookie: str, path: str) -> float:
    clock, processor = [], []
    with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
        for _ in range(REPEATS):
            began = time.perf_counter(), time.process_time()
            connection.request("GET", path, headers={"Cookie": cookie})
            response = connection.getresponse()
            response.read()
            clock.append(1000 * (time.perf_counter() - began[0]))
            processor.append(1000 * (time.process_time() - began[1]))
            if response.status != HTTPStatus.OK:
                raise PalmgateError(f"{path} answered {response.status}")
    print(f"{statistics.median(clock):.0f}\t{max(clock):.0f}\t{statistics.median(processor):.0f}\t{path}", flush=True)
    return statistics.median(clock)


if __name__ == "__main__":
    typer.run(main)
