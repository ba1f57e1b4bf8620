"""A hub whose disk is full."""

import json
import shutil
import subprocess

from edge.core.person import Person
from tests.faults.card import Card
from tests.hub.site import Site, kill
from tests.mosquitto import eventually
from tests.processes import Process


def test_a_lockdown_gets_through_a_full_disk_and_a_removal_follows_once_there_is_room(tmp_path):
    with Card(tmp_path / "card") as card, Site(tmp_path) as site:

        def at_hub(*arguments):
            command = [*card.program, *arguments, "--state", card.path / "hub"]
            return subprocess.run(command, capture_output=True, text=True, check=False)

        site.pair("front")
        with site.store("hub") as store:
            store.people.put(Person("bob"))
        shutil.copytree(site.state("hub"), card.seen / "hub")
        site.start_broker()
        server = Process(["hub", "serve", "--state", card.path / "hub"], tmp_path / "server", card.program)
        site.callback(kill, server.popen)
        site.start("front", "run")
        door = site.store("front")
        eventually(lambda: door.people.get("bob"), 60)
        eventually(lambda: json.loads(at_hub("hub", "terminals", "--json").stdout)["people"], 60)

        assert at_hub("site", "--time-zone", "UTC").returncode == 0  # which empties the write-ahead log
        card.fill()
        eventually(lambda: at_hub("site", "--time-zone", "UTC").returncode == 2 or card.fill())
        assert at_hub("remove", "bob").returncode == 2
        assert json.loads(at_hub("list", "--json").stdout)["not_yet_stored"] == "removal"
        at_hub("hub", "lockdown", "--all")
        eventually(door.is_locked_down, 60)
        eventually(lambda: at_hub("hub", "lockdown", "--all").stdout == "front is in lockdown.\n", 60)

        card.free()
        eventually(lambda: door.people.count() == 0, 60)
        eventually(lambda: not list((card.seen / "hub").glob("*.veto")))
        assert (at_hub("list").stdout, door.is_locked_down()) == ("", True)
        assert json.loads(at_hub("hub", "terminals", "--json").stdout)["lockdown_ordered"]
