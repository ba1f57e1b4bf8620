"""`palmgate bridge`."""

from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import Inputs, State
from edge.cli.printing import note
from edge.cli.run import files_to_replay
from edge.core.errors import PalmgateError

if TYPE_CHECKING:
    from firmware_bridge.source import FrameSource


class Simulated(StrEnum):
    """The modalities again, because their own module loads numpy."""

    IMAGE = "image"
    DEPTH = "depth"


def bridge(
    state: State,
    inputs: Inputs,
    simulate: Annotated[
        Simulated | None, typer.Option("--simulate", help="Serve a simulated hand that comes and goes.")
    ] = None,
    hand: Annotated[int, typer.Option("--hand", metavar="SEED", min=0, help="Which simulated hand.")] = 0,
    replay: Annotated[
        Path | None, typer.Option("--replay", metavar="DIR", help="Play this folder's frame files once, as a film.")
    ] = None,
) -> None:
    """Serve the config's camera to the daemon."""
    from edge.system.locks import instance_lock
    from edge.terminal.bridge import PacedReplay, camera_from, serve_frames

    camera = state.read_config().camera
    if simulate and replay:
        raise PalmgateError("the bridge needs one source of frames: give --simulate or --replay, not both")
    files = files_to_replay(replay, inputs)
    source: AbstractContextManager[FrameSource]
    if files:
        source = nullcontext(PacedReplay(files))
    elif simulate:
        source = nullcontext(_simulator(simulate, hand))
    elif camera:
        source = camera_from(camera, state.folder)
    else:
        raise PalmgateError(
            "the bridge needs one source of frames: a [camera] in the config, --simulate image|depth or --replay DIR"
        )
    folder = state.folder
    with instance_lock("bridge", folder), source as frames:
        serve_frames(folder.bridge_socket, frames)


def _simulator(modality: str, seed: int) -> "FrameSource":
    from firmware_bridge.frame import Modality
    from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit

    note("These frames are simulated: no camera is in use.")
    visits = (Visit(SimulatedHand(seed), Modality(modality), pose) for pose in count())
    return SimulatedCamera(Modality(modality), visits)
