"""`palmgate enroll`."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import options
from edge.cli.doors import warn_about_rules
from edge.cli.hub_doors import name_unsigned_doors
from edge.cli.live import enrol_live
from edge.cli.options import EXIT_REFUSED, Inputs, read_config
from edge.cli.pair import refuse_if_paired
from edge.cli.printing import counted, explained, note, progress, say
from edge.cli.roster import PalmFiles, palms_of
from edge.cli.unlock import who_asks
from edge.core import limits
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError, Refusal
from edge.core.person import Person, person_id, person_name
from edge.core.reasons import Reason
from edge.core.rules import Rules
from edge.core.sheet import read_sheet, unread_columns
from edge.core.state import StateFolder
from edge.gallery.amendments import preview_sheet
from edge.gallery.store import Store
from edge.hub.roll import audit

if TYPE_CHECKING:
    from edge.gallery.enrolment import Candidate, Outcome
    from edge.recognition.capture import Capture


def enroll(
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="The person's id. Events show it.")] = None,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", help="Samples of one palm.")] = None,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The person's name. It stays private.")] = "",
    table: Annotated[
        Path | None,
        typer.Option("--csv", metavar="FILE", help="A table: person, path, and optionally name, palm and rules."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase the person's earlier palms once the new one has passed.")
    ] = False,
    date_order: options.DateOrderOption = None,
    roi: options.RoiOption = False,
    depth: options.DepthOption = False,
    depth_unit: options.DepthUnitOption = None,
    pixel_pitch: options.PixelPitchOption = None,
    focal_length: options.FocalLengthOption = None,
    state: options.StateOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Enrol a palm from files or at the camera, or many from a table."""
    settings = read_config(config, state)
    inputs = Inputs.from_options(roi, depth, depth_unit, pixel_pitch, focal_length)
    folder = StateFolder.at(state)
    refuse_if_paired(folder)
    report = Report()
    if table is not None:
        if person is not None or name:
            raise PalmgateError("--csv takes no PERSON, FILE or --name: the table gives them")
        roster = _read_roster(table, date_order, folder, report)
    elif person is None:
        raise PalmgateError("give PERSON and their FILEs, PERSON alone to use the camera, or --csv FILE")
    elif not files:
        if inputs != Inputs():
            raise PalmgateError("the input options describe FILEs, and none was given")
        enrol_live(Person(person_id(person), person_name(name)), replace, folder, settings)
        return
    else:
        roster = [PalmFiles(Person(person_id(person), person_name(name)), files)]

    from edge.gallery.enrolment import Enrolment
    from edge.gallery.gallery import Gallery

    with Store.open(folder) as store, progress(roster, len(roster), "Enrolling") as palms:
        enrolment = Enrolment(Gallery(store), settings.false_accept_rate, replace=replace)
        for outcome in enrolment.enrol_all(_candidates(palms, inputs, report)):
            report.outcome(outcome, store)
        ruled = {palm.person.id for palm in roster if palm.changes.keys() & Rules.__struct_fields__}
        warn_about_rules(filter(None, map(store.people.get, ruled)), store, folder, settings)
        if replace or any(palm.changes.get("suspended") for palm in roster):
            name_unsigned_doors(store, folder)
    if table is not None:
        note(f"Enrolled {counted(report.enrolled, 'palm')}, with {counted(report.refusals, 'refusal')}.")
    if report.refusals:
        raise typer.Exit(EXIT_REFUSED)


class Report:
    """What went in goes to stdout, and what did not to stderr."""

    def __init__(self) -> None:
        self.enrolled = 0
        self.refusals = 0

    def refuse(self, message: str) -> None:
        self.refusals += 1
        note(message)

    def refuse_sample(self, person: str, label: str, refusal: Refusal) -> None:
        self.refuse(f"Refused {label} for {person}: {explained(refusal)}")

    def outcome(self, outcome: "Outcome", store: Store) -> None:
        for label, refusal in outcome.refused.items():
            self.refuse_sample(outcome.person, label, refusal)
        if outcome.refusal is not None:
            self.refuse(f"Did not enrol {outcome.person}: {explained(outcome.refusal)}")
        else:
            self.enrolled += 1
            audit(store, Reason.PERSON_CHANGED, who_asks(), outcome.person, "a palm from files")
            say(f"Enrolled {outcome.person} with {counted(outcome.samples, 'sample')}.")


def _read_roster(table: Path, date_order: DateOrder | None, folder: StateFolder, report: Report) -> list[PalmFiles]:
    entries = read_sheet(table, date_order, required=("path",), optional=("palm",))
    if warning := unread_columns(entries):
        note(warning)
    roster = palms_of(entries, report.refuse)
    if not roster:
        raise PalmgateError(f"{table}: there is nobody to enrol under the header")
    with Store.find(folder) or nullcontext() as store:
        amendments = preview_sheet(store, [entry for entry in entries if not entry.problems], pass_cards=False)
    for amendment in amendments:
        for problem in amendment.problems:
            report.refuse(f"Refused {problem}")
    refused = {amendment.after.id for amendment in amendments if amendment.problems}
    return [palm for palm in roster if palm.person.id not in refused]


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
            note(f"Did not enrol {palm.person.id}: no sample is usable.")
        elif usable > sum(map(len, by_modality.values())):
            note(f"Keeping the best {limits.SAMPLES_A_PALM} of {usable:,} samples for {palm.person.id}.")
        for captures in by_modality.values():
            yield Candidate(palm.person, captures, palm.changes)


def _captures(palm: PalmFiles, inputs: Inputs, report: Report) -> Iterator[tuple[str, "Capture"]]:
    from edge.recognition.capture import acquire

    for path in dict.fromkeys(palm.files):
        try:
            capture = acquire(inputs.read(path))
        except Refusal as refusal:
            report.refuse_sample(palm.person.id, str(path), refusal)
        else:
            yield str(path), capture
