"""Copies of the store that a backup or a restore leaves in the state folder. None may outlive an erasure."""

import os
import shutil
from contextlib import suppress

from edge.system.files import folder_lock
from edge.system.state_folder import StateFolder

REPLACED = "replaced-"  # and a number: a folder of the files that a restore has displaced

_SNAPSHOTS = "snapshot.new*"  # left by a backup of release 0.1.0


def erase_drafts(folder: StateFolder) -> None:
    """The caller holds the folder's lock."""
    shutil.rmtree(folder.draft, ignore_errors=True)
    for path in folder.path.glob(_SNAPSHOTS):
        path.unlink(missing_ok=True)


def erase_abandoned_drafts(folder: StateFolder) -> None:
    """Those of a process that was killed. One that is still at work holds the lock."""
    if os.path.lexists(folder.draft) or any(folder.path.glob(_SNAPSHOTS)):
        with suppress(OSError), folder_lock(folder.path, wait=False):
            erase_drafts(folder)


def replaced_folders(folder: StateFolder) -> list[StateFolder]:
    return [StateFolder(path) for path in folder.path.glob(f"{REPLACED}*") if path.is_dir()]
