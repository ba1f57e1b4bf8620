"""An enrolment asked for at this machine: through the daemon if one runs, and otherwise in its stead."""

import threading
import time

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.reasons import Fault
from edge.store.store import Store
from edge.system.locks import instance_lock
from edge.system.state_folder import StateFolder
from edge.terminal.control import ask_daemon
from edge.terminal.requests import EnrolRequest, Requester
from firmware_bridge.transport import connect_if_served


def enrol_at_camera(
    folder: StateFolder, config: Config, request: EnrolRequest, requester: Requester, cancel: threading.Event
) -> None:
    """With no daemon it holds the daemon's lock, so that none starts and opens the door to these presentations."""
    if daemon := connect_if_served(folder.control_socket):
        for progress in ask_daemon(daemon, request, cancel):
            requester.tell(progress)
        return
    if not folder.bridge_socket.exists():
        raise PalmgateError(f"no camera serves {folder.path}: start `palmgate bridge`, or give PERSON and their FILEs")
    from edge.gallery.gallery import Gallery
    from edge.terminal.camera import Camera
    from edge.terminal.enrolment.live import LiveEnrolment

    with instance_lock("run", folder), Store.open(folder) as store:
        camera = Camera(folder.bridge_socket, cancel, checks_hands=config.checks_hands)
        enrolment = LiveEnrolment(request, requester, Gallery(store), config, time.monotonic())
        while not enrolment.done:
            acquired = camera.acquire(is_wanted=enrolment.wants_a_palm)
            if camera.fault is not None:
                raise PalmgateError(f"no camera: {camera.fault}")
            if camera.shape_fault is Fault.NO_SHAPE:
                raise PalmgateError(Fault.NO_SHAPE.explanation)
            enrolment.see(time.monotonic(), acquired)
