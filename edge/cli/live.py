"""`palmgate enroll PERSON` at the camera."""

import sys
import threading
import time

import typer

from edge.cli.options import EXIT_REFUSED
from edge.cli.printing import note, say
from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from edge.terminal.requests import EnrolRequest, RequestProgress


class ShellRequester:
    """The `Requester` at this shell."""

    def __init__(self, person: str, cancel: threading.Event) -> None:
        self.enrolled = False
        self.cancel = cancel
        self._person = person

    def tell(self, progress: RequestProgress) -> None:
        if progress.step == "enrolled":
            self.enrolled = True
            say(progress.text)
        elif progress.step == "failed":
            note(f"Nothing was stored for {self._person}: {progress.text}")
        else:
            note(f"  {progress.text}" if progress.step == "advice" else progress.text)

    def has_cancelled(self) -> bool:
        return self.cancel.is_set()


def enrol_live(person: Person, replace: bool, folder: StateFolder, config: Config) -> None:
    _enrol_palm(EnrolRequest(person, replace), folder, config)
    if not sys.stdin.isatty():
        note("To add the other hand, run this command again without --replace.")
    elif _wants_other_hand():
        _enrol_palm(EnrolRequest(person, replace=False), folder, config)


def _wants_other_hand() -> bool:
    try:
        return typer.confirm("Enrol the other hand too, in case one is hurt?", default=True, err=True)
    except typer.Abort:
        return False


def _enrol_palm(request: EnrolRequest, folder: StateFolder, config: Config) -> None:
    from edge.system.signals import stop_signal
    from edge.terminal.control import ask_daemon
    from firmware_bridge.transport import connect

    with stop_signal() as cancel:
        console = ShellRequester(request.person.id, cancel)
        try:
            daemon = connect(folder.control_socket)
        except (ConnectionRefusedError, FileNotFoundError):
            _enrol_without_daemon(request, console, folder, config)
        else:
            for progress in ask_daemon(daemon, request, cancel):
                console.tell(progress)
    if not console.enrolled:
        raise typer.Exit(EXIT_REFUSED)


def _enrol_without_daemon(request: EnrolRequest, console: ShellRequester, folder: StateFolder, config: Config) -> None:
    """It stands in for the daemon, so that none starts meanwhile and opens the door to these presentations."""
    if not folder.bridge_socket.exists():
        raise PalmgateError(f"no camera serves {folder.path}: start `palmgate bridge`, or give PERSON and their FILEs")
    from edge.gallery.gallery import Gallery
    from edge.system.locks import instance_lock
    from edge.terminal.camera import Camera
    from edge.terminal.enrolment.live import LiveEnrolment

    with instance_lock("run", folder), Store.open(folder) as store:
        camera = Camera(folder.bridge_socket, console.cancel)
        enrolment = LiveEnrolment(request, console, Gallery(store), config.false_accept_rate, time.monotonic())
        while not enrolment.done:
            acquired = camera.acquire()
            if camera.fault is not None:
                raise PalmgateError(f"no camera: {camera.fault}")
            enrolment.see(time.monotonic(), acquired)
