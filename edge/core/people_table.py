"""A table of people: what it asks for each, and what is wrong with each row. Reading one changes nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice, tee, zip_longest
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from edge.core import limits
from edge.core.columns import renamed
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError
from edge.core.person import Person, person_id, person_name
from edge.core.person_text import FIELDS, parse_details
from edge.core.person_update import PersonUpdate
from edge.core.rules import check_dates
from edge.core.table import Row, parse_table

_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
_FIELDS = frozenset(FIELDS)
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_parse_rule = lru_cache(1024)(parse_details)  # most people share their rules with many others


@dataclass(frozen=True, slots=True)
class Problem:
    row: Row
    text: str

    def __str__(self) -> str:
        return f"{self.row.place}: {self.text}"


@dataclass(slots=True)
class Entry:
    """One person's rows. With any problem none of it may be used: the bad cell may be the one that restricts them."""

    person: str
    rows: list[Row] = field(default_factory=list)
    update: PersonUpdate = field(default_factory=PersonUpdate)
    problems: list[Problem] = field(default_factory=list)
    total_below: Row | None = None  # of the last entry: the table's closing row, which was passed over


def parse_people(
    path: Path,
    text: str,
    order: DateOrder | None = None,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> list[Entry]:
    """An entry a person, in order. A blank cell changes nothing. Further columns asked for are left in the rows.

    With `required` ones, a person has many rows, so one broken row refuses the whole table.
    """
    entries: dict[str, Entry] = {}
    problems = 0
    rename = partial(renamed, columns or {})
    rows = parse_table(path, text, ("person", *required), (*FIELDS, *optional), rename=rename, keep_broken=not required)
    rows, ahead = tee(rows)
    for row, following in zip_longest(rows, islice(ahead, 1, None)):
        is_total = following is None and bool(entries) and row["person"] not in entries and _is_total(row)
        if is_total and not row["person"][:1].isdigit():
            next(reversed(entries.values())).total_below = row
            break
        try:
            if is_total:
                raise PalmgateError("this may be a total or a person: delete the row, or move it up")
            person = _whose(row, entries)
        except PalmgateError as error:
            entries[f"\n{row.line}"] = Entry(row["person"], [row], problems=[Problem(row, str(error))])
            problems += 1
        else:
            problems += _add(entries.setdefault(person, Entry(person)), row, order)
        if problems > limits.TABLE_PROBLEMS:
            first = next(entry.problems[0] for entry in entries.values() if entry.problems)
            raise PalmgateError(f"more than the limit of {limits.TABLE_PROBLEMS:,} bad cells. The first is in {first}")
    if not entries:
        raise PalmgateError(f"{path}: there is nobody to enrol or change under the header")
    _refuse_shared_cards(entries.values())
    return list(entries.values())


def table_warnings(entries: Sequence[Entry]) -> Iterator[str]:
    """What was not read, since a misspelt heading would otherwise drop a restriction unnoticed."""
    if columns := entries[0].rows[0].unread:
        yield f"Ignored columns: {', '.join(columns)}. Those for people are {', '.join(FIELDS)}."
    if total := entries[-1].total_below:
        yield f"Passed over {total.place} as a total. If it is a person, move it up."


def listed_ids(entries: Sequence[Entry]) -> Iterator[str]:
    """With that of a total, since whoever has such an id may have been meant."""
    yield from (entry.person for entry in entries)
    yield from (entry.total_below["person"] for entry in entries[-1:] if entry.total_below)


def _is_total(row: Row) -> bool:
    """Whether it has the word for its id or name, and beside that only figures."""
    words = [cell for cell in row.cells if cell and not cell[0].isdigit()]
    return len(words) == 1 and words[0] in (row["person"], row["name"]) and bool(_TOTAL.fullmatch(words[0]))


def _whose(row: Row, entries: dict[str, Entry]) -> str:
    """A row that gives an id a second name is taken to be someone else's, so it does not spoil the first's entry."""
    person, name = person_id(row["person"]), "" if row.flaw else person_name(row["name"])
    if _FORMULA_ERROR.fullmatch(person):
        raise PalmgateError(f"{person} is the error of a spreadsheet's formula, and not an id")
    earlier = (entries[person].update.name if person in entries else name) or name
    if name and earlier != name:
        raise PalmgateError(f"an earlier row gives {person} the name {earlier}, not {name}")
    return person


def _refuse_shared_cards(entries: Iterable[Entry]) -> None:
    """A panel sees only the number, so leading zeros do not make another card."""
    holders: dict[int, str] = {}
    for entry in entries:
        if (card := entry.update.card) and holders.setdefault(int(card), entry.person) != entry.person:
            entry.problems.append(Problem(entry.rows[0], f"an earlier row gives card {card} to {holders[int(card)]}"))


def _add(entry: Entry, row: Row, order: DateOrder | None) -> int:
    """Returns how many problems the row has."""
    entry.rows.append(row)
    if (known := len(entry.problems)) >= limits.TABLE_PROBLEMS_A_PERSON:
        return 0
    if row.flaw:
        entry.problems.append(Problem(row, row.flaw))
        return 1
    for column in [column for column in row.columns if column in _FIELDS and row[column]]:
        try:
            values = _parse_cell(column, row[column], order)
            value = values[column]
            if getattr(entry.update, column) not in (UNSET, value):
                earlier = next(filter(None, (each[column] for each in entry.rows)))
                raise PalmgateError(f"an earlier row gives {entry.person} the {column} {earlier}, not {row[column]}")
            entry.update = replace(entry.update, **values)
            if column in ("valid_from", "valid_until") and entry.update.valid_from and entry.update.valid_until:
                check_dates(entry.update.applied_to(Person(entry.person)).rules)
        except PalmgateError as error:
            entry.problems.append(Problem(row, f"{error} (column {column})"))
    return len(entry.problems) - known


def _parse_cell(column: str, text: str, order: DateOrder | None) -> Mapping[str, object]:
    return (parse_details if column in ("name", "card") else _parse_rule)(column, text, order)
