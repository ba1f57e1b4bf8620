"""A broker that is down, frozen, restarted or refusing, and one that holds old messages."""

import signal
import statistics
import time
from collections import Counter
from itertools import repeat

import msgspec
import pytest

from edge.core.event import Event, EventType
from edge.link.link import LIVE_SECONDS
from tests.faults import palms
from tests.faults.door import Door
from tests.faults.size import beyond_quick, scaled
from tests.mosquitto import eventually

pytestmark = pytest.mark.timeout(scaled(36_000, 300))


def heard(subscriber, leaf):
    return [msgspec.json.decode(message.payload, type=Event) for message in subscriber.on(leaf)]


def logged(door):
    with door.store() as store:
        return list(store.events.read())


def deny_offline(door, mosquitto, count, *, after=()):
    """An empty file is the cheapest denial."""
    (empty := door.folder / "empty.png").touch()
    film = palms.film(door.folder / "film", [*after, *repeat(empty, count)])
    replay = door.start("run", "--replay", film, "--roi", "--broker", mosquitto.url)
    assert replay.popen.wait() == 0


def test_events_made_offline_reach_the_log_in_order_with_their_times_and_are_never_live(door, mosquitto):
    deny_offline(door, mosquitto, scaled(100_000))
    door.run("--broker", mosquitto.url).says("No link")
    door.admits("ada")
    offline = logged(door)
    door.daemon.popen.send_signal(signal.SIGSTOP)  # until the subscriber is there
    subscriber = mosquitto.start().subscribe()
    door.daemon.popen.send_signal(signal.SIGCONT)
    eventually(lambda: len(subscriber.messages) >= len(offline), scaled(3600, 60))
    eventually(lambda: len(subscriber.on("log")) >= len(offline))
    assert heard(subscriber, "log")[: len(offline)] == offline
    assert [each.seq for each in offline] == list(range(1, len(offline) + 1))
    assert sum(each.event_type is EventType.DENY for each in offline) == scaled(100_000)
    assert not set(heard(subscriber, "event")) & set(offline)
    print(f"\n{len(offline)} offline events on log, {len(subscriber.on('event'))} on event")


def test_door_goes_on_deciding_whatever_the_broker_does(door, mosquitto):
    acl = mosquitto.folder / "acl"
    acl.write_text("topic readwrite #\n")
    settings = f"allow_anonymous true\nacl_file {acl}"
    first = mosquitto.start(settings).subscribe()
    door.run("--broker", mosquitto.url).says("Connected")
    made = {}

    def decide(state, seconds=0.0):
        before, began, waits = len(logged(door)), time.monotonic(), []
        while len(waits) < scaled(40) or time.monotonic() - began < seconds:
            door.admits("ada")
            waits.append(door.board.history("relay")[-2][1] - door.camera.shown)
        made[state] = logged(door)[before:]
        print(f"\nBroker {state}: {1000 * statistics.median(waits):.0f} ms from frame to relay, {len(waits)} times")

    decide("up")
    eventually(lambda: heard(first, "event")[-1:] == made["up"][-1:])
    mosquitto.freeze()
    decide("frozen", LIVE_SECONDS + 1.2)
    mosquitto.thaw()
    eventually(lambda: set(heard(first, "log")) >= set(made["frozen"]))
    late = [each for each in heard(first, "event") if each in made["frozen"]]
    assert len(late) < len(made["frozen"])
    assert late == made["frozen"][: len(late)]
    print(f"{len(late)} late on event, over {(late[-1].time - late[0].time).total_seconds() if late else 0:.1f} s")

    mosquitto.stop()
    door.daemon.says("Events wait in the outbox")
    decide("down")
    acl.write_text("topic readwrite palmgate/door/status\ntopic readwrite palmgate/door/event\n")
    second = mosquitto.start(settings).subscribe()
    door.daemon.says("the broker refuses palmgate/door/log")
    decide("restarted, and refusing the log")
    assert not second.on("log")
    acl.write_text("topic readwrite #\n")
    mosquitto.reload()
    eventually(lambda: heard(second, "log")[-1:] == logged(door)[-1:])
    assert list(dict.fromkeys(heard(first, "log") + heard(second, "log"))) == logged(door)
    assert not set(heard(second, "event")) & {*made["frozen"], *made["down"]}


@beyond_quick
def test_flood_of_denials_pushes_out_no_entry_and_every_loss_is_listed(door, mosquitto, tmp_path):
    cap = 1000
    with (door.state / "config.toml").open("a") as config:
        config.write(f"[log]\noutbox_events = {cap}\n")
    deny_offline(door, mosquitto, cap + 100, after=[palms.picture(tmp_path, "ada")])
    door.run()
    log = eventually(lambda: len(log := logged(door)) <= cap and log)
    assert (log[0].seq, log[0].event_type, log[0].person) == (1, EventType.ACCEPT, "ada")
    runs = (run.split("-") for each in log if each.event_type is EventType.GAP for run in each.detail.split(","))
    lost = [seq for run in runs for seq in range(int(run[0]), int(run[-1]) + 1)]
    assert sorted(lost + [each.seq for each in log]) == list(range(1, log[-1].seq + 1))


def test_real_unlock_retained_by_the_broker_opens_nothing_at_boot(site, tmp_path):
    watcher = site.client("hub", "watcher-client.pem")
    with Door(tmp_path, site.state("front")) as door:
        door.run().says("Connected")
        eventually(lambda: site.hub.database.value("SELECT seen FROM terminals"))
        site.do("hub", "hub", "unlock", "front")
        door.board.reaches(0, 1, 0)
        assert door.daemon.stop() == 0
        command = next(message for message in watcher.inbox if message.topic.endswith("/command"))
        hub = site.client("hub", "hub-client.pem")
        hub.publish(command.topic, command.payload, qos=1, retain=True)
        assert hub.codes.get(timeout=30) in ("Success", "No matching subscribers")
        door.run()
        eventually(lambda: ("refused", "retained_message", "-") in door.announced())
        door.admits("ada")
        assert door.pulses() == 2
        assert Counter(each.event_type for each in logged(door))[EventType.UNLOCK] == 1
