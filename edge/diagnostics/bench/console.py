"""The console's pages over loopback HTTP, by the clock. The people and the log are made up."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from edge.core.config import Config, ConsoleSettings
from edge.core.errors import PalmgateError
from edge.core.group import Grant
from edge.core.group import Group as PeopleGroup
from edge.core.person import Person
from edge.core.role import Role
from edge.core.rules import Rules
from edge.demo.history import make_up_history
from edge.demo.site import BY, SimulatedSite
from edge.diagnostics.bench.plan import CONSOLE_DOORS, CONSOLE_EVENTS, Group, Plan
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.stopwatch import clock_ms
from edge.hub.console.accounts import AccountService
from edge.hub.console.app import serving
from edge.hub.console.authentication import COOKIE
from edge.hub.console.console import Console
from edge.hub.console.trends import DAYS
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub

PAGE_MS = 200
PEOPLE_A_GROUP = 100
OPERATOR, PASSWORD = "bench", "the benchmark"

_SYLLABLES = ("an", "be", "ca", "dé", "el", "fo", "gi", "ha", "jo", "ku", "li", "ma", "no", "ri", "sø", "tu")


def pages(parent: Path, plan: Plan) -> Iterator[BenchRow]:
    """The processor time in each note includes the client's."""
    people, events, days = plan.large_palms, plan.events or CONSOLE_EVENTS, plan.days or DAYS
    with SimulatedSite(parent) as site:
        _fill(site.hub, people, events, plan.doors or CONSOLE_DOORS, days)
        began, used = time.monotonic(), time.process_time()
        console = site.enter_context(Console.open(site.hub.folder, Config(console=ConsoleSettings(port=0))))
        address = urlsplit(site.enter_context(serving(console))).netloc
        seconds, note = time.monotonic() - began, f"processor {time.process_time() - used:.1f} s"
        yield BenchRow(Group.CONSOLE, f"Console start, {people:,} people, {events:,} events", seconds, "s", note=note)
        cookie = f"{COOKIE}={console.sessions.sign_in(site.hub.store, OPERATOR, PASSWORD, '').key}"
        for path in _paths(people, events, days):
            with closing(HTTPConnection(address)) as connection:
                used = time.process_time()
                times = [clock_ms(partial(_get, connection, path, cookie)) for _ in range(plan.repeats)]
            note = f"slowest {max(times):.0f} ms, processor {1000 * (time.process_time() - used) / len(times):.0f} ms"
            yield BenchRow(Group.CONSOLE, f"`{path}`", statistics.median(times), "ms", PAGE_MS, note=note)


def _fill(hub: Hub, people: int, events: int, doors: int, days: int) -> None:
    chance, ids, names = random.Random(0), [f"{n:06}" for n in range(people)], [f"door-{n}" for n in range(doors)]
    AccountService(hub.store, BY).add_operator(OPERATOR, PASSWORD, Role.ADMINISTRATOR)
    for name in names:
        add_terminal(hub, name, BY)
    with hub.store.database.transaction():
        groups = [f"group {number}" for number in range(max(people // PEOPLE_A_GROUP, 1))]
        for group in groups:
            hub.store.groups.put(PeopleGroup(group, {chance.choice(names): Grant()}))
        for person in ids:
            name = " ".join("".join(chance.choices(_SYLLABLES, k=length)) for length in (3, 4))
            hub.store.people.put(Person(person, name.title(), rules=Rules(doors=()), groups=(chance.choice(groups),)))
        while hub.store.revisions.is_behind():
            hub.revisions.catch_up()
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
        *("/groups", "/group?name=group+0", "/who", "/attendance", "/site", "/visitor", "/person/export?id=000001"),
        *("/events", f"/events?before={events // 2}", *(f"/events?{each}" for each in (*filters, *filters_in_time))),
    ]


def _get(connection: HTTPConnection, path: str, cookie: str) -> None:
    connection.request("GET", path, headers={"Cookie": cookie})
    response = connection.getresponse()
    response.read()
    if response.status != HTTPStatus.OK:
        raise PalmgateError(f"{path} answered {response.status}")
