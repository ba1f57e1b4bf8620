"""The event log, or a report from it, as a table for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec

from edge.core.event import Event
from edge.core.table import guarded

_PIECE_ROWS = 1000


def event_table(events: Iterable[Event]) -> Iterator[str]:
    return struct_table(Event, events)


def struct_table(kind: type[msgspec.Struct], items: Iterable[msgspec.Struct]) -> Iterator[str]:
    """CSV with a header, a piece at a time."""
    rows = chain([kind.__struct_fields__], (map(_cell, msgspec.to_builtins(item).values()) for item in items))
    while piece := list(islice(rows, _PIECE_ROWS)):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(piece)
        yield text.getvalue()


def _cell(value: object) -> object:
    return guarded(value) if isinstance(value, str) else value
