"""`palmgate enroll`."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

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
    from edge.gallery.shared_gallery import SharedGallery
    from edge.system.workers import Workers

    with (
        Workers.for_job(sum(len(palm.files) for palm in roster) if table else 0, folder) as workers,
        people_in(Store.open(folder), settings) as people,
        closing(workers),  # before the store, whose last connection tidies its files away
        progress(roster, len(roster), "Enrolling") as palms,
    ):
        planned = (palm.planned for palm in roster)
        enroller = Enroller(
            SharedGallery(people.store), settings.false_accept_rate, replace=replace, by=who_asks(), planned=planned
        )
        readers = (partial(_read_palm, palm.person, palm.files, inputs) for palm in palms)
        for outcome in enroller.read_and_enrol(readers, report.reading, workers):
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


class Reading(NamedTuple):
    """What came of one palm's files."""

    person: str
    refused: dict[str, str]  # each file's cause
    usable: int
    kept: int


class Report:
    """What went in goes to stdout, and what did not to stderr."""

    def __init__(self) -> None:
        self.refusals = 0
        self.changes: list[PersonChange] = []

    def refuse(self, message: str) -> None:
        self.refusals += 1
        note(message)

    def refuse_sample(self, person: str, label: str, cause: str) -> None:
        self.refuse(f"Refused {label} for {person}: {cause}")

    def reading(self, reading: Reading) -> None:
        for label, cause in reading.refused.items():
            self.refuse_sample(reading.person, label, cause)
        if not reading.usable:
            note(f"Did not enrol {reading.person}: no sample is usable.")
        elif reading.usable > reading.kept:
            note(f"Keeping the best {limits.SAMPLES_A_PALM} of {reading.usable:,} samples for {reading.person}.")

    def outcome(self, outcome: "Outcome") -> None:
        for label, refusal in outcome.refused.items():
            self.refuse_sample(outcome.person, label, explained(refusal))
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


def _read_palm(person: str, files: Sequence[Path], inputs: Inputs) -> tuple[list["Candidate"], Reading]:
    """Images and depth are compared only with their own kind, so a mixture of files makes two palms."""
    from edge.gallery.candidate_vetting import Candidate, best_captures
    from edge.recognition.capture import acquire

    by_modality: dict[str, dict[str, Capture]] = {}
    paths, refused = dict.fromkeys(inputs.presentations(files)), {}
    for path in paths:
        try:
            capture = acquire(inputs.read(path))
        except Refusal as refusal:
            refused[str(path)] = explained(refusal)
        else:
            by_modality[capture.modality] = best_captures(by_modality.get(capture.modality, {}) | {str(path): capture})
    reading = Reading(person, refused, len(paths) - len(refused), sum(map(len, by_modality.values())))
    return [Candidate(person, captures) for captures in by_modality.values()], reading
