import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edge.core.config import AlertSettings, Config
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.reasons import Alarm, Fault, Matching
from edge.hub.alerts.service import alerts_beside
from edge.hub.alerts.watcher import Watcher
from edge.store.event_log import EventFilter
from tests.mosquitto import eventually


@pytest.fixture
def webhook():
    titles = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}/alerts", titles
        server.shutdown()


def test_an_alert_reaches_a_webhook_once_across_a_restart_and_past_a_dead_receiver(site, webhook):
    url, titles = webhook
    site.start_broker()
    site.pair("front")
    with socket.create_server(("127.0.0.1", 0)) as dead:
        urls = [f"json://127.0.0.1:{dead.getsockname()[1]}/", url]
        (site.state("hub") / "config.toml").write_text(f"[alerts]\noffline_seconds = 1\nurls = {urls}")
        server = site.start("hub", "hub", "serve").says("Serving")
        door = site.start("front", "run")
        eventually(lambda: titles == ["front: no camera"], 60)
        door.stop()
        eventually(lambda: titles[1:] == ["front: offline"], 60)
        assert server.stop() == 0
        site.start("hub", "hub", "serve").says("Serving")
        site.start("front", "run")
        eventually(lambda: len(titles) > 2, 60)
    assert titles == ["front: no camera", "front: offline", "front: offline, all clear"]
    logged = site.store("hub").events.read(EventFilter(reason=Alarm.OFFLINE))
    assert [(event.event_type, event.detail) for event in logged] == [("alarm", "front"), ("alarm_cleared", "front")]


def taken(store):
    titles = []
    while waiting := store.alerts.next_notice("place"):
        titles.append(waiting[1].title)
        store.alerts.mark_sent(waiting[0])
    return titles


def test_each_alert_of_a_door_goes_once_with_its_all_clear(bench, monkeypatch):
    door = bench.add("front")

    def after(*events):
        for kind, reason in events:
            door.store.events.append(door.stamp(), kind, reason)
        bench.settle()
        Watcher(bench.store, Config(), ["place"]).look(0)
        return taken(bench.store)

    assert after((EventType.ALARM, Alarm.TAMPER)) == []  # it is from before the first start
    for reason in (Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER):
        words = f"front: {reason.replace('_', ' ')}"
        assert after(*[(EventType.ALARM, reason)] * 2) == [words]
        assert after(*[(EventType.ALARM_CLEARED, reason)] * 2) == [f"{words}, all clear"]
    assert after(*[(EventType.DENY, Matching.NOT_A_HAND)] * 3, (EventType.DENY, Fault.NO_CAMERA)) == [
        "front: not a hand"
    ]
    later = time.time() + 601
    monkeypatch.setattr("edge.hub.alerts.watcher.time", type("Later", (), {"time": lambda: later}))
    assert after() == ["front: not a hand, all clear"]


def test_a_backup_is_overdue_until_one_is_made(bench):
    watcher = Watcher(bench.store, Config(), ["place"])
    for hours, titles in ((47, []), (49, ["hub: backup overdue"]), (50, []), (0, ["hub: backup overdue, all clear"])):
        bench.store.meta.put("last_backup", time.time() - 3600 * hours)
        watcher.look(0)
        assert taken(bench.store) == titles


def test_a_url_that_cannot_be_used_is_refused_without_being_shown(bench):
    config = Config(alerts=AlertSettings(("nothing://a-secret",)))
    with pytest.raises(PalmgateError, match="URL number 1") as error, alerts_beside(bench.folder, config):
        pass
    assert "a-secret" not in str(error.value)
