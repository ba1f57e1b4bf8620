"""`palmgate identify`."""

from contextlib import nullcontext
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
    from edge.gallery.gallery import Gallery

    folder = state.folder
    store = find_store(folder)
    clock = Clock(settings, folder, read_only=True)
    denied, files = False, inputs.presentations(files)
    with store or nullcontext(), progress(files, len(files), "Identifying") as each_file:
        gallery = Gallery(store) if store else None
        for file in each_file:
            decision = _decide(file, inputs, gallery, clock, settings.false_accept_rate)
            denied |= decision.person is None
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
    if denied:
        raise typer.Exit(EXIT_REFUSED)


def _decide(
    file: str, inputs: Inputs, gallery: "Gallery | None", clock: Clock, false_accept_rate: float
) -> "Identification":
    from edge.recognition.capture import acquire
    from edge.terminal import identification

    try:
        capture = acquire(inputs.read(Path(file)))
        if gallery is None:
            return identification.Identification(Matching.UNKNOWN_PALM)
        return identification.identify(capture, gallery, clock.stamp(), false_accept_rate)
    except StoreFault:
        raise
    except Exception as error:  # as at the door, any failure is a denial, and the next file is still answered
        refusal = error if isinstance(error, Refusal) else Refusal(Fault.ERROR, repr(error))
        note(f"{file}: {explained(refusal)}")
        return identification.Identification(refusal.reason)
