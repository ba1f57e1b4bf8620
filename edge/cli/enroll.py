"""`palmgate enroll`."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import options
from edge.cli.audits import erase_palm
from edge.cli.options import EXIT_REFUSED, Details, Inputs, State, read_people, who_asks
from edge.cli.printing import counted, explained, note, progress, say
from edge.cli.receipts import people_in, say_receipt
from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError, Refusal
from edge.core.person import person_id
from edge.gallery.enrolment_table import PalmFiles, palms_of
from edge.gallery.people_service import refuse_if_paired
from edge.gallery.person_change import PersonChange, plan
from edge.gallery.table_plan import MayRestore, plan_table
from edge.store.store import Store
from edge.system.state_folder import StateFolder

if TYPE_CHECKING:
    from edge.gallery.enrolment import Candidate, Outcome
    from edge.recognition.capture import Capture


def enroll(
    state: State,
    inputs: Inputs,
    asked: Details,
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The person's id. Events show it.")] = None,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", help="Samples of one palm.")] = None,
    table: Annotated[
        Path | None,
        typer.Option("--csv", metavar="FILE", help="A table: person, path, and optionally name, palm and rules."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase the person's earlier palms once the new one has passed.")
    ] = False,
    replace_palm: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="The same for one palm, by its number in `palmgate palms`.")
    ] = None,
    add_erased: options.AddErasedOption = False,
    lift_suspensions: options.LiftSuspensionsOption = False,
    return_cards: options.ReturnCardsOption = False,
) -> None:
    """Enrol a palm from files or at the camera, or many from a table."""
    settings = state.read_config()
    folder = state.folder
    refuse_if_paired(folder)
    report, update = Report(), asked.at_enrolment
    _check_replaced(folder, person, replace_palm, replace=replace)
    if table is not None:
        if person is not None or update.given:
            raise PalmgateError("--csv takes no PERSON, FILE, --name or rule: the table gives them")
        may_restore = MayRestore(lift_suspensions, add_erased, return_cards)
        roster = _read_roster(table, asked.date_order, may_restore, folder, report)
    elif person is None:
        raise PalmgateError("give PERSON and their FILEs, PERSON alone to use the camera, or --csv FILE")
    elif not files:
        if inputs != Inputs():
            raise PalmgateError("the input options describe FILEs, and none was given")
        from edge.cli.live import enrol_live

        enrol_live(person_id(person), update, replace, folder, settings)
        _erase_replaced(state, person, replace_palm)
        return
    else:
        with Store.find(folder) or nullcontext() as store:
            roster = [PalmFiles(plan(store, person_id(person), update), files)]

    from edge.gallery.enrolment import Enroller
    from edge.gallery.gallery import Gallery

    with people_in(Store.open(folder), settings) as people, progress(roster, len(roster), "Enrolling") as palms:
        planned = (palm.planned for palm in roster)
        enroller = Enroller(
            Gallery(people.store), settings.false_accept_rate, replace=replace, by=who_asks(), planned=planned
        )
        for outcome in enroller.enrol_all(_candidates(palms, inputs, report)):
            report.outcome(outcome)
        say_receipt(people.receipt(report.changes))
    _erase_replaced(state, person, replace_palm if report.changes else None)
    if table is not None:
        note(f"Enrolled {counted(len(report.changes), 'palm')}, with {counted(report.refusals, 'refusal')}.")
    if report.refusals:
        raise typer.Exit(EXIT_REFUSED)


def _check_replaced(folder: StateFolder, person: str | None, palm: int | None, *, replace: bool) -> None:
    if palm is not None:
        with Store.find(folder) or nullcontext() as store:
            if replace or not (store and person and palm in (row[0] for row in store.palms.listed(person_id(person)))):
                raise PalmgateError("--replace-palm takes the number of one of PERSON's palms, and no --replace")


def _erase_replaced(state: State, person: str | None, palm: int | None) -> None:
    if person is not None and palm is not None:
        erase_palm(state, person_id(person), palm)


class Report:
    """What went in goes to stdout, and what did not to stderr."""

    def __init__(self) -> None:
        self.refusals = 0
        self.changes: list[PersonChange] = []

    def refuse(self, message: str) -> None:
        self.refusals += 1
        note(message)

    def refuse_sample(self, person: str, label: str, refusal: Refusal) -> None:
        self.refuse(f"Refused {label} for {person}: {explained(refusal)}")

    def outcome(self, outcome: "Outcome") -> None:
        for label, refusal in outcome.refused.items():
            self.refuse_sample(outcome.person, label, refusal)
        if outcome.refusal is not None:
            self.refuse(f"Did not enrol {outcome.person}: {explained(outcome.refusal)}")
        elif outcome.change and outcome.change.problems:
            self.refuse(f"Did not enrol {outcome.person}: {'; '.join(outcome.change.problems)}")
        elif outcome.change:
            self.changes.append(outcome.change)
            say(f"Enrolled {outcome.person} with {counted(outcome.samples, 'sample')}.")


def _read_roster(
    table: Path, date_order: DateOrder | None, may_restore: MayRestore, folder: StateFolder, report: Report
) -> list[PalmFiles]:
    entries = read_people(table, date_order, folder, required=("path",), optional=("palm",))
    with Store.find(folder) or nullcontext() as store:
        roster = palms_of(entries, plan_table(store, entries, may_restore, pass_cards=False), report.refuse)
    if not any(row["path"] for entry in entries if not entry.problems for row in entry.rows):
        raise PalmgateError(f"{table}: there is nobody to enrol under the header")
    return roster


def _candidates(palms: Iterable[PalmFiles], inputs: Inputs, report: Report) -> Iterator["Candidate"]:
    """Images and depth are compared only with their own kind, so a mixture of files makes two palms."""
    from edge.gallery.enrolment import Candidate, best_captures

    for palm in palms:
        by_modality: dict[str, dict[str, Capture]] = {}
        usable = 0
        for label, capture in _captures(palm, inputs, report):
            kept = by_modality.get(capture.modality, {})
            by_modality[capture.modality] = best_captures(kept | {label: capture})
            usable += 1
        if not usable:
            note(f"Did not enrol {palm.person}: no sample is usable.")
        elif usable > sum(map(len, by_modality.values())):
            note(f"Keeping the best {limits.SAMPLES_A_PALM} of {usable:,} samples for {palm.person}.")
        for captures in by_modality.values():
            yield Candidate(palm.person, captures)


def _captures(palm: PalmFiles, inputs: Inputs, report: Report) -> Iterator[tuple[str, "Capture"]]:
    from edge.recognition.capture import acquire

    for path in dict.fromkeys(inputs.presentations(palm.files)):
        try:
            capture = acquire(inputs.read(path))
        except Refusal as refusal:
            report.refuse_sample(palm.person, str(path), refusal)
        else:
            yield str(path), capture
