"""`palmgate rules`, `palmgate suspend` and `palmgate resume`."""

from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, State, read_people, update_from
from edge.cli.printing import note, say, say_json
from edge.cli.receipts import find_store, people_in, say_receipt
from edge.core.config import Config
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError
from edge.core.person import Person, person_id
from edge.core.person_text import detail_texts, details
from edge.core.person_update import PersonUpdate
from edge.gallery.people_service import NoSuchPerson, Receipt, refuse_if_paired
from edge.gallery.person_change import PersonChange, plan_table
from edge.store.store import Store
from edge.store.vetoes import Cause, Vetoes
from edge.system.state_folder import StateFolder

PersonArgument = Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")]


def rules(
    state: State,
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The person's id.")] = None,
    doors: Annotated[str | None, typer.Option(metavar="NAMES", help="Such as front,lab; or all, or none.")] = None,
    schedule: Annotated[
        str | None, typer.Option(metavar="HOURS", help='Such as "Mon-Fri 08:00-18:00; Sat 22:00-06:00"; or always.')
    ] = None,
    valid_from: Annotated[str | None, typer.Option(metavar="DATE", help="The first day; or none.")] = None,
    valid_until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day, all of it; or none.")] = None,
    name: options.NameOption = None,
    card: Annotated[str | None, typer.Option(metavar="NUMBER", help="Their card number; or none.")] = None,
    consent: options.ConsentOption = None,
    table: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="A table of people, with these options as columns.")
    ] = None,
    date_order: options.DateOrderOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Show or set where and when people may enter."""
    settings, folder = state.read_config(), state.folder
    update = update_from(
        date_order,
        name=name,
        card=card,
        consent=consent,
        doors=doors,
        schedule=schedule,
        valid_from=valid_from,
        valid_until=valid_until,
    )
    if table is not None:
        if person is not None or update.given:
            raise PalmgateError("--csv takes no PERSON and no rule: the table gives them")
        _import(table, date_order, folder, settings, dry_run=dry_run, as_json=as_json)
    elif person is None:
        raise PalmgateError("give PERSON or --csv FILE; `palmgate list` shows everyone's rules")
    else:
        receipt = _change(person_id(person), update, folder, settings, dry_run=dry_run or not update.given)
        _show(receipt.changes[0].after, as_json)
        say_receipt(receipt, as_json=as_json)


def suspend(state: State, person: PersonArgument) -> None:
    """Keep a person out, at once, without erasing them."""
    person = person_id(person)
    receipt = _change(person, PersonUpdate(suspended=True), state.folder, state.read_config())
    say(f"Suspended {person}.")
    say_receipt(receipt)


def resume(state: State, person: PersonArgument) -> None:
    """End a person's suspension."""
    person = person_id(person)
    _change(person, PersonUpdate(suspended=False), state.folder, state.read_config())
    say(f"{person} is not suspended now. Their other rules still hold.")


def _change(
    person: str, update: PersonUpdate, folder: StateFolder, config: Config, *, dry_run: bool = False
) -> Receipt:
    """Only a table adds people, so a mistyped id here changes nobody."""
    if not dry_run:
        refuse_if_paired(folder)
    with Vetoes(folder).on_failure(Cause.SUSPENSION, person) if update.suspended else nullcontext():
        store = find_store(folder, read_only=dry_run)
    with people_in(store, config) as people:
        try:
            return people.preview(person, update) if dry_run else people.change(person, update)
        except NoSuchPerson:
            note(f"There is nobody with the id {person}. `palmgate enroll` and `palmgate rules --csv` add people.")
            raise typer.Exit(EXIT_REFUSED) from None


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
    entries = read_people(table, order)
    store = Store.find(folder) if dry_run else Store.open(folder)
    with people_in(store, config) if store else nullcontext() as people:
        receipt = Receipt(plan_table(store, entries))
        if people and not dry_run:
            receipt = people.apply(receipt.changes, partial(_report, as_json=as_json))
        else:
            receipt = people.receipt(receipt.changes, is_preview=True) if people else receipt
            for change in receipt.changes:
                _report(change, as_json)
    say_receipt(receipt, as_json=as_json)
    outcomes = Counter(change.outcome for change in receipt.changes)
    totals = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    note(f"Nothing was changed. Without --dry-run: {totals}." if dry_run else f"{totals}.")
    if outcomes["refused"]:
        raise typer.Exit(EXIT_REFUSED)


def _report(change: PersonChange, as_json: bool) -> None:
    person = change.after
    for problem in change.problems:
        note(f"Refused {problem}")
    if as_json:
        fields = {"person": person.id, "problems": change.problems} if change.problems else _fields(person)
        say_json({"outcome": change.outcome, **fields})
    elif not change.problems:
        texts = (f"{field}: {text}" for field, text in detail_texts(person).items())
        say(change.outcome, person.id, person.name or None, *texts)


def _fields(person: Person) -> dict[str, object]:
    return {"person": person.id, "name": person.name or None, **details(person)}
