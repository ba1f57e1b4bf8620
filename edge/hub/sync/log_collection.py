"""Collecting the terminals' logs into the hub's own: each event once, and a `gap` for whatever never came."""

import logging
from collections.abc import Iterator, Sequence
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


log = logging.getLogger(__name__)

_NUMBERED, _EVENT = msgspec.json.Decoder(_Numbered), msgspec.json.Decoder(Event)


def collect(
    store: Store, terminal: str, epoch: str, events: Sequence[msgspec.Raw], *, after: int, start: int = 0
) -> int:
    """Returns the last `seq` that the hub answers for. An event counts as `terminal`'s, whatever name it carries."""
    before = store.events.collected_up_to(terminal, epoch)
    last = max(before, start)
    if after > last:  # this hub has been restored since it signed for those, and they can be sent again
        return last
    missing, reused = [], []
    for seq, event in _numbered(events):
        is_new = event is not None and store.events.collect(replace(event, terminal=terminal))
        if seq <= last:
            reused += [str(seq)] * is_new
            continue
        if event is not None and seq > last + 1:  # a restored terminal's first events came under their first epoch
            last = max(last, store.events.collected_up_to(terminal, event.id.partition("-")[0]))
        end = seq - (event is not None)
        if last < end:
            missing.append(f"{last + 1}-{end}" if last + 1 < end else str(end))
        last = seq
    for reason, numbers in ((Gap.NOT_RECEIVED, missing), (Gap.NUMBERS_REUSED, reused)):
        if numbers:
            store.audit_log.append(EventType.GAP, reason, detail=",".join(numbers), terminal=terminal)
    if reused:
        log.warning("%s has used event numbers twice. Its card has probably been cloned, or else lost data.", terminal)
    if events and last != before:
        store.events.mark_collected(terminal, epoch, last)
    return last


def _numbered(events: Sequence[msgspec.Raw]) -> Iterator[tuple[int, Event | None]]:
    """Each that has a number, with None if the rest cannot be read."""
    for raw in events:
        with suppress(Refusal):
            yield decode(raw, _NUMBERED).seq, _read(raw)


def _read(raw: msgspec.Raw) -> Event | None:
    with suppress(Refusal):
        event = decode(raw, _EVENT)
        fits = len(event.id) <= limits.EVENT_ID_CHARACTERS and len(event.person or "") <= limits.PERSON_ID_CHARACTERS
        if fits and event.time.tzinfo is not None and event.time.year in limits.YEARS:
            return event
    return None
