"""`palmgate identify`."""

from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, Inputs, State
from edge.cli.printing import explained, note, progress, say, say_json
from edge.cli.receipts import find_store
from edge.core.errors import Refusal, StoreFault
from edge.core.reasons import Fault, Matching
from edge.system.clock import Clock

if TYPE_CHECKING:
    from edge.gallery.gallery import Gallery
    from edge.terminal.identification import Identification


def identify(
    state: State,
    inputs: Inputs,
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Frames of the palms to identify.")],
    as_json: options.JsonOption = False,
) -> None:
    """Say what the door would decide for each file, without opening it."""
    settings = state.read_config()
    from edge.gallery.shared_gallery import SharedGallery
    from edge.system.workers import Workers

    folder, denied, files = state.folder, False, inputs.presentations(files)
    with (
        Workers.for_job(len(files), folder) as workers,
        find_store(folder) or nullcontext() as store,
        closing(workers),  # before the store, whose last connection tidies its files away
    ):
        gallery, clock = SharedGallery(store) if store else None, Clock(settings, folder, read_only=True)
        decide = partial(_decide, inputs, gallery, clock, settings.false_accept_rate)
        with progress(workers.map(decide, files), len(files), "Identifying") as decisions:
            for file, (decision, cause) in zip(files, decisions, strict=True):
                if cause:
                    note(f"{file}: {cause}")
                denied |= decision.person is None
                _say(file, decision, as_json=as_json)
    if denied:
        raise typer.Exit(EXIT_REFUSED)


def _say(file: str, decision: "Identification", *, as_json: bool) -> None:
    line = {
        "file": file,
        "decision": "deny" if decision.person is None else "accept",
        "reason": decision.reason,
        "person": decision.person,
        "score": decision.score,
    }
    if as_json:
        say_json(line)
    else:
        say(*line.values())


def _decide(
    inputs: Inputs, gallery: "Gallery | None", clock: Clock, false_accept_rate: float, file: str
) -> tuple["Identification", str | None]:
    """With the cause, if the file could not be compared."""
    from edge.recognition.capture import acquire
    from edge.terminal import identification

    try:
        capture = acquire(inputs.read(Path(file)))
        if gallery is None:
            return identification.Identification(Matching.UNKNOWN_PALM), None
        return identification.identify(capture, gallery, clock.stamp(), false_accept_rate), None
    except StoreFault:
        raise
    except Exception as error:  # as at the door, any failure is a denial, and the next file is still answered
        refusal = error if isinstance(error, Refusal) else Refusal(Fault.ERROR, repr(error))
        return identification.Identification(refusal.reason), explained(refusal)
