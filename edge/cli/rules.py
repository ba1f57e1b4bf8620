"""`palmgate rules`, `palmgate suspend` and `palmgate resume`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.doors import warn_about_rules
from edge.cli.hub_doors import name_unsigned_doors
from edge.cli.options import EXIT_REFUSED, read_config
from edge.cli.pair import refuse_if_paired
from edge.cli.people import find_store
from edge.cli.printing import note, say, say_json
from edge.cli.unlock import who_asks
from edge.core.config import Config
from edge.core.dates import DateOrder
from edge.core.details import Changes, detail_texts, details, parse_detail
from edge.core.errors import PalmgateError
from edge.core.person import Person, person_id
from edge.core.rules import Rules
from edge.core.sheet import read_sheet, unread_columns
from edge.core.state import StateFolder
from edge.gallery.amendments import Amendment, preview, preview_sheet
from edge.gallery.store import Store
from edge.gallery.vetoes import Cause, Vetoes
from edge.hub.roll import amend

PersonArgument = Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")]


def rules(
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The person's id.")] = None,
    doors: Annotated[str | None, typer.Option(metavar="NAMES", help="Such as front,lab; or all, or none.")] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="HOURS", help='Such as "Mon-Fri 08:00-18:00; Sat 22:00-06:00"; or always.')
    ] = None,
    valid_from: Annotated[str | None, typer.Option(metavar="DATE", help="The first day; or none.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day, all of it; or none.")] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The person's name.")] = None,
    card: Annotated[str | None, typer.Option(metavar="NUMBER", help="Their card number; or none.")] = None,
    consent: Annotated[str | None, typer.Option(metavar="DATE", help="When they agreed to enrol; or none.")] = None,
    table: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="A table of people, with these options as columns.")
    ] = None,
    date_order: options.DateOrderOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    as_json: options.JsonOption = False,
    state: options.StateOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Show or set where and when people may enter."""
    settings, folder = read_config(config, state), StateFolder.at(state)
    texts = {"name": name, "card": card, "consent": consent, "doors": doors, "schedule": schedule}
    texts |= {"valid_from": valid_from, "valid_until": valid_until}
    changes = {field: _option(field, text, date_order) for field, text in texts.items() if text is not None}
    if table is not None:
        if person is not None or changes:
            raise PalmgateError("--csv takes no PERSON and no rule: the table gives them")
        _import(table, date_order, folder, settings, dry_run=dry_run, as_json=as_json)
    elif person is None:
        raise PalmgateError("give PERSON or --csv FILE; `palmgate list` shows everyone's rules")
    else:
        _show(_amend(person, changes, folder, settings, dry_run=dry_run or not changes), as_json)


def suspend(person: PersonArgument, state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """Keep a person out, at once, without erasing them."""
    settings, folder, person = read_config(config, state), StateFolder.at(state), person_id(person)
    refuse_if_paired(folder)
    with Vetoes(folder).on_failure(Cause.SUSPENSION, person):
        record = _amend(person, {"suspended": True}, folder, settings)
    say(f"Suspended {record.id}.")
    with Store.open(folder) as store:
        name_unsigned_doors(store, folder, record.id)


def resume(person: PersonArgument, state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """End a person's suspension."""
    record = _amend(person, {"suspended": False}, StateFolder.at(state), read_config(config, state))
    say(f"{record.id} is not suspended now. Their other rules still hold.")


def _option(field: str, text: str, order: DateOrder | None) -> object:
    """A blank is refused, since it is more often a script's empty variable than a wish to lift the rule."""
    try:
        if not text.strip() and field != "name":
            raise PalmgateError("it is empty")
        return parse_detail(field, text, order)
    except PalmgateError as error:
        raise PalmgateError(f"--{field.replace('_', '-')}: {error}") from error


def _amend(person: str, changes: Changes, folder: StateFolder, config: Config, *, dry_run: bool = False) -> Person:
    """Only a table adds people, so a mistyped id here changes nobody."""
    person = person_id(person)
    if not dry_run:
        refuse_if_paired(folder)
    store = find_store(folder, read_only=dry_run)
    if store is None:
        raise typer.Exit(EXIT_REFUSED)
    with store:
        amendment = preview(store, person, changes)
        if amendment.before is None:
            note(f"There is nobody with the id {person}. `palmgate enroll` and `palmgate rules --csv` add people.")
            raise typer.Exit(EXIT_REFUSED)
        if not dry_run:
            (amendment,) = amend(store, [amendment], who_asks())
        if amendment.problems:
            raise PalmgateError(f"{person} was not changed: {'; '.join(amendment.problems)}")
        if "suspended" in changes:
            store.vetoes.lift(person, Cause.SUSPENSION)
        _warn([amendment], store, folder, config)
    return amendment.after


def _show(person: Person, as_json: bool) -> None:
    if as_json:
        say_json(_fields(person))
        return
    unset = {"doors": "all", "schedule": "always", "suspended": "no"}
    texts = dict.fromkeys(details(person), "none") | unset | detail_texts(person)
    for field, text in {"person": person.id, "name": person.name or None, **texts}.items():
        say(field, text)


def _import(
    table: Path, order: DateOrder | None, folder: StateFolder, config: Config, *, dry_run: bool, as_json: bool
) -> None:
    refuse_if_paired(folder)
    entries = read_sheet(table, order)
    if warning := unread_columns(entries):
        note(warning)
    store = Store.find(folder) if dry_run else Store.open(folder)
    with store or nullcontext():
        amendments = preview_sheet(store, entries)
        for amendment in amendments if store is None or dry_run else amend(store, amendments, who_asks()):
            _report(amendment, as_json)
        if store is not None:
            _warn(amendments, store, folder, config)
            if not (dry_run or as_json) and any(each.changes.get("suspended") for each in amendments):
                name_unsigned_doors(store, folder)
    outcomes = Counter(amendment.outcome for amendment in amendments)
    totals = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    note(f"Nothing was changed. Without --dry-run: {totals}." if dry_run else f"{totals}.")
    if outcomes["refused"]:
        raise typer.Exit(EXIT_REFUSED)


def _report(amendment: Amendment, as_json: bool) -> None:
    person = amendment.after
    for problem in amendment.problems:
        note(f"Refused {problem}")
    if as_json:
        fields = {"person": person.id, "problems": amendment.problems} if amendment.problems else _fields(person)
        say_json({"outcome": amendment.outcome, **fields})
    elif not amendment.problems:
        texts = (f"{field}: {text}" for field, text in detail_texts(person).items())
        say(amendment.outcome, person.id, person.name or None, *texts)


def _fields(person: Person) -> dict[str, object]:
    return {"person": person.id, "name": person.name or None, **details(person)}


def _warn(amendments: Sequence[Amendment], store: Store, folder: StateFolder, config: Config) -> None:
    ruled = (each.after for each in amendments if not each.problems and each.changes.keys() & Rules.__struct_fields__)
    warn_about_rules(ruled, store, folder, config)
