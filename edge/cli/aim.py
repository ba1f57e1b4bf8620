"""`palmgate aim`."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import note, say
from edge.core.errors import PalmgateError, Refusal
from edge.core.hardware import CameraSettings
from edge.system.owner import rights_passed_on

if TYPE_CHECKING:
    from edge.diagnostics.aim import AimReading
    from firmware_bridge.client import BridgeClient
    from firmware_bridge.frame import Frame, Region

SETTLED_PIXELS = 3  # between two alignments in a row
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
    hand_check: Annotated[
        bool, typer.Option("--hand-check", help="Show a hand and then a print, to learn if they are told apart.")
    ] = False,
    align: Annotated[
        bool, typer.Option("--align", help="Show a hand, to get the crops that line the depth up with the picture.")
    ] = False,
) -> None:
    """List cameras, and show distance, focus, exposure, the hand check and advice live."""
    from edge.diagnostics.aim import frames_of

    camera = state.read_config().camera
    if snapshot and not snapshot.parent.is_dir():
        raise PalmgateError(f"--snapshot: there is no folder {snapshot.parent}")
    if only_list + hand_check + align + bool(snapshot) > 1 and (hand_check or align):
        raise PalmgateError("--hand-check and --align each go with no other option but --seconds")
    limit = math.inf if seconds is None else seconds
    if align and not (camera and camera.depth):
        raise PalmgateError("--align needs a [camera.depth] in the config")
    if hand_check or align:
        with frames_of(state.folder, camera) as bridge, _patience(limit) as is_over:
            if align and camera:
                _align(bridge, camera, is_over)
            else:
                _commission(bridge, is_over)
        return
    _list_cameras()
    if only_list:
        return
    with frames_of(state.folder, camera) as bridge:
        best = _watch(bridge, limit)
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


@contextmanager
def _patience(seconds: float) -> Iterator[Callable[[], bool]]:
    """Yields whether it is time to give up."""
    from edge.system.signals import stop_signal

    deadline = time.monotonic() + seconds
    with stop_signal() as stop:
        yield lambda: stop.is_set() or time.monotonic() >= deadline


def _frame(bridge: "BridgeClient", is_over: Callable[[], bool], lit_palm: "Region | None" = None) -> "Frame":
    """A camera that is still starting is waited for. One that goes on failing is an error."""
    from edge.terminal.camera import NoFrame, frame_from
    from firmware_bridge.limits import CAMERA_START_S
    from firmware_bridge.source import BridgeError

    deadline = time.monotonic() + CAMERA_START_S
    while True:
        try:
            return frame_from(bridge, lit_palm)
        except (NoFrame, BridgeError) as error:
            if lit_palm or is_over() or time.monotonic() >= deadline:
                raise PalmgateError(f"no frame: {error}") from error
            time.sleep(PAUSE_SECONDS)


def _tell(line: str) -> None:
    say(line)
    sys.stdout.flush()


def _commission(bridge: "BridgeClient", is_over: Callable[[], bool]) -> None:
    from edge.diagnostics.commissioning import TRIES, commission
    from edge.terminal.live_shape import LiveShape

    tried = commission(
        LiveShape(partial(_frame, bridge, is_over), checks_hands=True, meter=bridge.meter), _tell, is_over
    )
    say(f"The hand passed {tried.hand.passed} times in {TRIES}, and the print {tried.sheet.passed}.")
    if tried.tells_apart:
        say("This mounting tells a hand from a print.")
        return
    cause = "the print passed" if tried.sheet.passed else f"of the hand, {tried.hand.flaws.most_common(1)[0][0]}"
    note(f"This mounting does not tell them apart: {cause}. See docs/cameras.md.")
    raise typer.Exit(EXIT_REFUSED)


def _align(bridge: "BridgeClient", camera: CameraSettings, is_over: Callable[[], bool]) -> None:
    from edge.diagnostics.alignment import align

    note("Hold your open hand still, where people will hold theirs, with your fingers spread.")
    last = None
    while not is_over():
        frame, found = _frame(bridge, is_over), None
        if frame.depth is None:
            raise PalmgateError("the bridge serves no depth: restart it, so that it reads the config again")
        with suppress(Refusal):
            found = align(frame)
        if found and last and max(abs(a - b) for a, b in zip(found.depth, last.depth, strict=True)) <= SETTLED_PIXELS:
            for table, crop in zip(("camera", "camera.depth"), found.crops(camera), strict=True):
                say(f"[{table}]")
                say(f"crop = {list(crop)}")
            return
        last = found
    note("The picture and the depth never showed the same hand. Check that they are the same way up and round.")
    raise typer.Exit(EXIT_REFUSED)


def _watch(bridge: "BridgeClient", seconds: float) -> "Frame | None":
    """The frame with the best palm, or else the last."""
    from edge.diagnostics.aim import hand_check_of, measure, under_lamps
    from edge.system.signals import stop_signal
    from firmware_bridge.frame import Frame
    from firmware_bridge.source import BridgeError, CameraFault

    best, best_quality = None, -1.0
    with stop_signal() as stop:
        deadline = time.monotonic() + seconds
        while True:
            try:
                reply = bridge.read()
                reply = under_lamps(reply, bridge) if isinstance(reply, Frame) else reply
            except BridgeError as error:
                reply = CameraFault(str(error))
            if isinstance(reply, Frame):
                reading = measure(reply)
                if (quality := -1.0 if reading.quality is None else reading.quality) >= best_quality:
                    best, best_quality = reply, quality
                say(f"{_line(reading)} | hand check: {hand_check_of(reply)}")
            else:
                say(f"no frame: {reply.text}" if isinstance(reply, CameraFault) else "no frame")
            sys.stdout.flush()
            if stop.wait(PAUSE_SECONDS) or time.monotonic() >= deadline:
                return best


def _line(reading: "AimReading") -> str:
    focus = "-" if reading.focus is None else f"{reading.focus:.1f}"
    advice = reading.advice.explanation if reading.advice else "good"
    return f"{reading.distance or '-':17} | focus {focus:4} | {reading.exposure:21} | {advice}"
