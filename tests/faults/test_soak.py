"""Presentations without end, while the hub's people change and the broker comes and goes."""

import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest

from edge.store.event_log import EventFilter
from tests.faults import palms
from tests.faults.churn import CROWD, Churn
from tests.faults.door import Door
from tests.faults.size import beyond_quick, scaled
from tests.hub.site import contents, kill
from tests.mosquitto import eventually

pytestmark = pytest.mark.timeout(scaled(36_000, 300))

VISITORS = {"ada": "match", "stranger": "unknown_palm", "bob": "match", None: "no_creases"}
GROWTH = {"MB": 4, "threads": 0, "files": 0}  # SQLite's page caches may still be filling: 2 MB a connection


def usage(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return int(status["RssAnon"].split()[0]) / 1000, int(status["Threads"]), files


class Soak:
    """Keeps the site busy, and notes what each process holds, as the presentations go by."""

    def __init__(self, site, chance, presentations):
        self._site, self._presentations = site, presentations
        self._churn = Churn(site.hub, chance)
        self._restarts = scaled(100)
        self._restarted = self._sampled = 0
        self._samples = {}
        for _ in range(CROWD):
            self._churn.step()

    def turn(self, done, processes):
        if done * (self._restarts + 1) // self._presentations > self._restarted:
            self._restarted += 1
            kill(self._site.broker)
            self._site.start_broker()
        if (mark := done * scaled(1000, 40) // self._presentations) > self._sampled:
            self._sampled = mark
            for name, pid in (processes | {"hub": self._site.server.popen.pid}).items():
                self._samples.setdefault(name, []).append(usage(pid))
            self._churn.step()

    def check(self, daemon):
        """The last quarter's least against the second's median. Threads and sockets come and go between samples."""
        print(f"\n{self._presentations} presentations, {len(self._churn.palms) - CROWD} changes at the hub,", end=" ")
        print(f"{self._restarted} broker restarts, {daemon.err.count('Connected')} connections")
        grown = []
        for name, samples in self._samples.items():
            for (what, allowed), values in zip(GROWTH.items(), np.transpose(samples), strict=True):
                quarters = np.array_split(values, 4)
                print(name, what, "by quarter:", *(f"{np.median(each):.1f}" for each in quarters))
                if quarters[3].min() > np.median(quarters[1]) + allowed + (what != "MB"):
                    grown.append((name, what))
        assert not grown
        front = self._site.store("front")
        eventually(lambda: front.events.backlog() == 0 and contents(front) == contents(self._site.hub), 120)
        assert list(self._site.hub.events.read(EventFilter(terminal="front"))) == list(front.events.read())


def test_replayed_presentations_leave_memory_threads_and_files_flat(site, chance, tmp_path):
    visitors = list(islice(cycle(["ada", None, "stranger", None, "bob", None]), scaled(100_000)))
    film = palms.film(tmp_path / "film", map({who: palms.picture(tmp_path, who) for who in VISITORS}.get, visitors))
    soak, front = Soak(site, chance, len(visitors)), site.store("front")
    site.server.says("Serving")
    replay = site.start("front", "run", "--replay", film, "--roi")
    (bridge,) = eventually(replay.children, 120)
    while (done := front.database.value("SELECT ifnull(max(seq), 0) FROM events")) < 0.95 * len(visitors):
        assert replay.popen.poll() is None, replay.err
        soak.turn(done, {"daemon": replay.popen.pid, "bridge": bridge})
        time.sleep(scaled(500, 20) / 1000)
    replay.popen.wait()
    assert replay.status() == 0
    decided = Counter(tuple(line.split("\t")[2:]) for line in replay.out.splitlines())
    assert decided == Counter((VISITORS[who], who if who in palms.MEMBERS else "-") for who in visitors)
    site.start("front", "run")  # to take the last changes
    soak.check(replay)


@beyond_quick
def test_live_presentations_leave_memory_threads_and_files_flat(site, chance, tmp_path):
    presentations = scaled(2000, 8)
    soak, front = Soak(site, chance, presentations), site.store("front")
    with Door(tmp_path, site.state("front")) as door:
        daemon = door.run()
        (controller,) = daemon.children()
        eventually(lambda: front.people.count() == site.hub.people.count(), 120)
        for done, who in enumerate(islice(cycle(palms.HANDS), presentations), 1):
            assert door.decide(who) == VISITORS[who]
            soak.turn(done - 0.001, {"daemon": daemon.popen.pid, "controller": controller})
        soak.check(daemon)
