"""`palmgate enroll PERSON` at the camera."""

import sys
import threading

import typer

from edge.cli.options import EXIT_REFUSED, who_asks
from edge.cli.printing import note, say
from edge.core.config import Config
from edge.core.person_update import PersonUpdate
from edge.system.state_folder import StateFolder
from edge.terminal.requests import EnrolRequest, RequestProgress


class ShellRequester:
    """The `Requester` at this shell."""

    def __init__(self, person: str, cancel: threading.Event) -> None:
        self.enrolled = False
        self._cancel = cancel
        self._person = person

    def tell(self, progress: RequestProgress) -> None:
        if progress.step == "enrolled":
            self.enrolled = True
            say(progress.text)
            for warning in progress.warnings:
                note(f"Warning: {warning}")
        elif progress.step == "failed":
            note(f"Nothing was stored for {self._person}: {progress.text}")
        else:
            note(f"  {progress.text}" if progress.step == "advice" else progress.text)

    def has_cancelled(self) -> bool:
        return self._cancel.is_set()


def enrol_live(person: str, update: PersonUpdate, replace: bool, folder: StateFolder, config: Config) -> None:
    _enrol_palm(EnrolRequest(person, replace, who_asks(), update=update), folder, config)
    if not sys.stdin.isatty():
        note("To add the other hand, run this command again without --replace.")
    elif _wants_other_hand():
        _enrol_palm(EnrolRequest(person, replace=False, by=who_asks(), must_exist=True), folder, config)


def _wants_other_hand() -> bool:
    try:
        return typer.confirm("Enrol the other hand too, in case one is hurt?", default=True, err=True)
    except typer.Abort:
        return False


def _enrol_palm(request: EnrolRequest, folder: StateFolder, config: Config) -> None:
    from edge.system.signals import stop_signal
    from edge.terminal.enrolment.local import enrol_at_camera

    with stop_signal() as cancel:
        shell = ShellRequester(request.person, cancel)
        enrol_at_camera(folder, config, request, shell, cancel)
    if not shell.enrolled:
        raise typer.Exit(EXIT_REFUSED)
