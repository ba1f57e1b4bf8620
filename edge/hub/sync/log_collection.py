"""Collecting the terminals' logs into the hub's own: each event once, and a `gap` for whatever never came."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import Refusal
from edge.core.event import Event, EventType
from edge.core.message_fields import Count
from edge.core.reasons import Gap
from edge.store.store import Store
from edge.sync.envelope import decode


class _Numbered(msgspec.Struct):
    """All that an event of a later release must still have."""

    seq: Count


_NUMBERED, _EVENT = msgspec.json.Decoder(_Numbered), msgspec.json.Decoder(Event)


def collect(store: Store, terminal: str, epoch: str, after: int, events: Sequence[msgspec.Raw]) -> int:
    """Returns the last `seq` that the hub answers for. An event counts as `terminal`'s, whatever name it carries."""
    last = before = store.events.collected_up_to(terminal, epoch)
    if after > last:  # this hub has been restored since it signed for those, and the terminal may still have them
        return last
    missing = []
    for raw in events:
        try:
            seq = decode(raw, _NUMBERED).seq
        except Refusal:
            continue
        if seq <= last:
            continue
        event = _read(raw)
        if event is not None:
            store.events.collect(replace(event, terminal=terminal))
            if seq > last + 1:  # a restored terminal starts again with events that came under their first epoch
                last = max(last, store.events.collected_up_to(terminal, event.id.rpartition("-")[0]))
        end = seq - (event is not None)
        if last < end:
            missing.append(f"{last + 1}-{end}" if last + 1 < end else str(end))
        last = seq
    if missing:
        store.audit_log.append(EventType.GAP, Gap.NOT_RECEIVED, detail=",".join(missing), terminal=terminal)
    if last != before:
        store.events.mark_collected(terminal, epoch, last)
    return last


def _read(raw: msgspec.Raw) -> Event | None:
    with suppress(Refusal):
        event = decode(raw, _EVENT)
        fits = len(event.id) <= limits.EVENT_ID_CHARACTERS and len(event.person or "") <= limits.PERSON_ID_CHARACTERS
        if fits and event.time.tzinfo is not None and event.time.year in limits.YEARS:
            return event
    return None
