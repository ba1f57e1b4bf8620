"""`palmgate backup` and `palmgate restore`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace as with_fields

from edge.cli.options import State
from edge.cli.printing import counted, note, say
from edge.cli.secret import ask_secret
from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.store.creation import is_made
from edge.store.store import Store
from edge.system.clock import Clock
from edge.system.locks import instance_lock
from edge.system.signals import unwinding_on_stop
from edge.system.state_folder import StateFolder

if TYPE_CHECKING:
    from edge.store.backup.archive import Label
    from edge.store.backup.restore import Restored

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="The backup file.")]
PassphraseOption = Annotated[
    Path | None, typer.Option("--passphrase-file", metavar="FILE", help="Read the passphrase here, and do not ask.")
]


def backup(state: State, file: FileArgument, passphrase_file: PassphraseOption = None) -> None:
    """Save people, rules, config, keys and log in one encrypted file."""
    from edge.store.backup.save import check_target, save

    settings, folder = state.read_config(), state.folder
    check_target(file)
    if not is_made(folder):
        raise PalmgateError(f"there is no gallery in {folder.path} to back up")
    passphrase = ask_secret("passphrase", passphrase_file, twice=True)
    with unwinding_on_stop():
        people = save(folder, state.config_file, file, passphrase, Clock(settings, folder, read_only=True).stamp())
    say(f"Backed up {_people(people)} to {file}. Only its passphrase can open it.")
    if file.resolve().is_relative_to(folder.path.resolve()):
        note("The backup is inside the state folder, and would be lost with it: copy it elsewhere.")


def restore(
    state: State,
    file: FileArgument,
    passphrase_file: PassphraseOption = None,
    replace: Annotated[bool, typer.Option("--replace", help="Set an existing gallery aside, and go on.")] = False,
) -> None:
    """Recover everything from a backup. Stop the daemon or the hub first."""
    from edge.store.backup import restore as restoring
    from edge.store.backup.archive import Archive

    folder = state.folder
    with file.open("rb") as opened:
        archive = Archive(opened)
        if not replace:
            restoring.check_vacant(folder)
        label, contents = archive.unlock(ask_secret("passphrase", passphrase_file, twice=False))
        with unwinding_on_stop(), _stopped(folder):
            stamp = with_fields(Clock(Config(), folder, read_only=True).stamp(), terminal=label.terminal)
            restored = restoring.restore(label, contents, folder, stamp, replace=replace, take_over=_take_over)
    _report(label, restored, folder)
    if state.named_config is not None and folder.config.exists():
        note(f"{state.named_config} is unchanged. Leave out --config to use the restored config.")


def _take_over(restored: Store, replaced: Store) -> None:
    from edge.gallery.kept_losses import keep_losses
    from edge.hub.sync.hand_back import take_over_losses
    from edge.sync.replica import take_over_replica

    for take_over in [take_over_losses] if restored.is_hub() else [keep_losses, take_over_replica]:
        take_over(restored, replaced)


@contextmanager
def _stopped(folder: StateFolder) -> Iterator[None]:
    with ExitStack() as locks:
        try:
            locks.enter_context(instance_lock("run", folder))
            locks.enter_context(instance_lock("hub", folder))
        except PalmgateError as error:
            raise PalmgateError(f"a daemon or a hub is running on {folder.path}; stop it, then restore") from error
        yield


def _report(label: "Label", restored: "Restored", folder: StateFolder) -> None:
    made = label.time.astimezone().isoformat(" ", "seconds")
    doubt = "" if label.clock_trusted else " (by a clock that was not trusted)"
    say(f"Restored {_people(restored.people)} from the backup of {made}{doubt}.")
    say("Every removal, suspension, lockdown, change of rules or keys and enrolment since then may have been undone,")
    say("and later events are not in the log. Check `palmgate list` before you start the door or the hub.")
    if differences := restored.differences:
        lists = {"Back again": differences.back, "Changed back": differences.changed, "Lost": differences.lost}
        for heading, people in lists.items():
            if people:
                say(f"{heading}:", *people)
    if restored.operators:
        say(
            "No password works until `palmgate hub operator password NAME` sets it again. The operators were:",
            *restored.operators,
        )
    if folder.config.exists():
        say(f"Commands now read {folder.config} with no option.")
    if label.folder != str(folder.path.absolute()):
        say(f"The state folder was {label.folder}: correct any service or broker config that names it.")
    if restored.kept:
        say(f"What was here before is in {restored.kept}. Delete that once you are sure.")


def _people(count: int) -> str:
    return counted(count, "person").replace("persons", "people")
