"""The site's state, for Prometheus. It names doors, and never a person."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.registry import Collector

from edge.core.event import EventType
from edge.hub.console.context import Context
from edge.hub.doors.reports import DoorReport, door_reports
from edge.hub.hub import Hub
from edge.store.hub.event_search import count_since

_OF_A_DOOR: dict[tuple[str, str], Callable[[DoorReport], float]] = {
    ("online", "Whether it is in touch with the hub"): lambda door: door.online,
    ("camera_ok", "Whether its camera gives frames"): lambda door: door.online and door.camera == "ok",
    ("lockdown", "Whether it is in lockdown"): lambda door: door.lockdown,
    ("people", "How many people it holds"): lambda door: door.people,
    ("faults", "How many faults it reports"): lambda door: len(door.faults),
    ("lag_revisions", "How many changes it has yet to sign for"): lambda door: door.lag,
    ("last_seen_timestamp_seconds", "When it last spoke"): lambda door: door.seen.timestamp() if door.seen else 0,
}

router = APIRouter(prefix="/api")


class _Site(Collector):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def collect(self) -> Iterator[GaugeMetricFamily]:
        store, doors, since = self._hub.store, door_reports(self._hub), datetime.now(UTC) - timedelta(hours=1)
        yield GaugeMetricFamily("palmgate_people", "How many people the hub holds", store.people.count())
        backup = store.meta.get("last_backup") or 0
        yield GaugeMetricFamily("palmgate_last_backup_timestamp_seconds", "When the last backup was made", backup)
        for (name, meaning), value in _OF_A_DOOR.items():
            yield _gauge(f"door_{name}", meaning, ["door"], {(door.terminal,): value(door) for door in doors})
        versions = {(door.terminal, door.release): 1 for door in doors if door.seen}
        yield _gauge("door_info", "Its version", ["door", "version"], versions)
        decisions = {
            (door.terminal, kind): count_since(store, door.terminal, kind, since)
            for door in doors
            for kind in (EventType.ACCEPT, EventType.DENY)
        }
        yield _gauge("door_decisions_last_hour", "Its accepts and denials", ["door", "decision"], decisions)
        yield _gauge(
            "alert", "An alert with no all-clear yet", ["door", "reason"], dict.fromkeys(store.alerts.active(), 1)
        )


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"palmgate_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(list(map(str, key)), value)
    return family


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(context: Context) -> Response:
    """In Prometheus's text format."""
    return Response(generate_latest(_Site(context.hub)), media_type=CONTENT_TYPE_LATEST)
