"""`palmgate rules`, `palmgate suspend` and `palmgate resume`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, Details, State, read_people
from edge.cli.printing import note, say, say_json
from edge.cli.receipts import find_store, people_in, say_receipt
from edge.core.columns import parse_columns
from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.people_table import Entry
from edge.core.person import Person, person_id
from edge.core.person_text import all_texts, detail_texts, details
from edge.core.person_update import PersonUpdate
from edge.gallery.people_service import NoSuchPerson, Receipt, refuse_if_paired
from edge.gallery.person_change import PersonChange
from edge.gallery.site_service import SiteService
from edge.gallery.table_plan import MayRestore, missing_people, old_and_new, old_values, plan_suspensions, plan_table
from edge.store.store import Store
from edge.store.vetoes import Cause, Vetoes
from edge.system.state_folder import StateFolder

PersonArgument = Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")]


def rules(
    state: State,
    asked: Details,
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The person's id.")] = None,
    table: Annotated[
        Path | None,
        typer.Option("--csv", "--table", metavar="FILE", help="People in CSV or .xlsx, with these options as columns."),
    ] = None,
    column: options.ColumnOption = None,
    suspend_missing: Annotated[
        bool, typer.Option("--suspend-missing", help="The table lists everyone: suspend the rest, but for visitors.")
    ] = False,
    add_erased: options.AddErasedOption = False,
    lift_suspensions: options.LiftSuspensionsOption = False,
    return_cards: options.ReturnCardsOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Show or set where and when people may enter."""
    settings, folder = state.read_config(), state.folder
    update = asked.update
    if table is not None:
        if person is not None or update.given:
            raise PalmgateError("--csv takes no PERSON and no rule: the table gives them")
        refuse_if_paired(folder)
        entries = read_people(table, asked.date_order, folder, columns := parse_columns(column or ()))
        if columns and not dry_run:
            with Store.open(folder) as store:
                SiteService(store, options.who_asks()).remember_columns(columns)
        may_restore = MayRestore(lift_suspensions, add_erased, return_cards)
        _import(entries, may_restore, state, suspend_missing=suspend_missing, dry_run=dry_run, as_json=as_json)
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
    for field, text in {"person": person.id, "name": person.name or None, **all_texts(person)}.items():
        say(field, text)


def _import(
    entries: Sequence[Entry],
    may_restore: MayRestore,
    state: State,
    *,
    suspend_missing: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    store = Store.find(state.folder) if dry_run else Store.open(state.folder)
    with people_in(store, state.read_config()) if store else nullcontext() as people:
        suspensions = plan_suspensions(store, entries) if suspend_missing else []
        receipt = Receipt([*suspensions, *plan_table(store, entries, may_restore)])
        if dry_run and not suspend_missing and (missing := missing_people(store, entries)):
            note(f"The table leaves out {len(missing):,}. If it is a full list, --suspend-missing suspends them.")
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
        say_json(
            {
                "outcome": change.outcome,
                **fields,
                **({"was": old_values(change)} if change.outcome == "changed" else {}),
            }
        )
    elif not change.problems:
        texts = (f"{field}: {text}" for field, text in detail_texts(person).items())
        was = (f"{field} was: {text}" for field, (text, _) in old_and_new(change).items())
        say(change.outcome, person.id, person.name or None, *texts, *was)


def _fields(person: Person) -> dict[str, object]:
    return {"person": person.id, "name": person.name or None, **details(person)}
