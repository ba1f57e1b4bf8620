"""`palmgate aim`."""

import math
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import note, say
from edge.core.errors import PalmgateError
from edge.system.owner import rights_passed_on

if TYPE_CHECKING:
    from edge.diagnostics.aim import AimReading
    from firmware_bridge.client import BridgeClient
    from firmware_bridge.frame import Frame

PAUSE_SECONDS = 0.25  # between readings: slow enough to read, and it leaves a running daemon most frames


def aim(
    state: State,
    only_list: Annotated[bool, typer.Option("--list", help="List the cameras, and exit.")] = False,
    snapshot: Annotated[
        Path | None, typer.Option("--snapshot", metavar="PNG", help="At the end, save the best frame with its RoI.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option("--seconds", metavar="N", min=0, help="Stop after this long, not at Ctrl-C.")
    ] = None,
) -> None:
    """List cameras, and show distance, focus, exposure and advice live."""
    from edge.diagnostics.aim import frames_of

    camera = state.read_config().camera
    if snapshot and not snapshot.parent.is_dir():
        raise PalmgateError(f"--snapshot: there is no folder {snapshot.parent}")
    _list_cameras()
    if only_list:
        return
    with frames_of(state.folder, camera) as bridge:
        best = _watch(bridge, math.inf if seconds is None else seconds)
    if best is None:
        note("The camera gave no frame.")
        raise typer.Exit(EXIT_REFUSED)
    if snapshot:
        from edge.diagnostics.stages import draw_stages

        snapshot.touch(0o600)
        draw_stages(best).picture.save(snapshot, "PNG")
        say("snapshot", snapshot)


def _list_cameras() -> None:
    from firmware_bridge.cameras.recipes import pi_cameras, video_devices

    with rights_passed_on():  # the daemon's user may not open a camera
        cameras = [("v4l2", *device) for device in video_devices()] + [("rpicam-vid", line) for line in pi_cameras()]
    for camera in cameras:
        say(*camera)
    if not cameras:
        note("No V4L2 or Raspberry Pi camera was found.")


def _watch(bridge: "BridgeClient", seconds: float) -> "Frame | None":
    """The frame with the best palm, or else the last."""
    from edge.diagnostics.aim import measure
    from edge.system.signals import stop_signal
    from firmware_bridge.frame import Frame
    from firmware_bridge.source import BridgeError, CameraFault

    best, best_quality = None, -1.0
    with stop_signal() as stop:
        deadline = time.monotonic() + seconds
        while True:
            try:
                reply = bridge.read()
            except BridgeError as error:
                reply = CameraFault(str(error))
            if isinstance(reply, Frame):
                reading = measure(reply)
                if (quality := -1.0 if reading.quality is None else reading.quality) >= best_quality:
                    best, best_quality = reply, quality
                say(_line(reading))
            else:
                say(f"no frame: {reply.text}" if isinstance(reply, CameraFault) else "no frame")
            sys.stdout.flush()
            if stop.wait(PAUSE_SECONDS) or time.monotonic() >= deadline:
                return best


def _line(reading: "AimReading") -> str:
    focus = "-" if reading.focus is None else f"{reading.focus:.1f}"
    advice = reading.advice.explanation if reading.advice else "good"
    return f"{reading.distance or '-':17} | focus {focus:4} | {reading.exposure:21} | {advice}"
