"""Under sudo, a command becomes the state folder's owner, so that whatever it leaves there is the service's."""

import ctypes
import os
import pwd
import sys
from pathlib import Path

from edge.core.errors import PalmgateError

# From <linux/prctl.h>, <linux/securebits.h> and <linux/capability.h>.
_SET_SECUREBITS, _NO_SETUID_FIXUP = 28, 1 << 2
_AMBIENT, _RAISE = 47, 2
_CAPABILITY_VERSION = 0x20080522
_FILE_RIGHTS = (1, 3)  # CAP_DAC_OVERRIDE and CAP_FOWNER

_libc = ctypes.CDLL(None, use_errno=True)


def become_owner(folder: Path) -> None:
    """Does nothing unless this is root and the folder is someone else's. Call it before any thread starts.

    Of root's powers it keeps only the right to open any file, since the user's own files are closed to the service.
    """
    if os.geteuid() != 0 or not folder.is_dir() or (owner := folder.stat()).st_uid == 0:
        return
    sys.dont_write_bytecode = True  # or the service would own code that root runs later
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    try:
        _prctl(_SET_SECUREBITS, _NO_SETUID_FIXUP)
        os.setgroups(_groups(owner.st_uid))
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
        _keep_only(_FILE_RIGHTS)
    except OSError as error:
        raise PalmgateError(f"cannot act as the owner of {folder}; run as that user: {error.strerror}") from error


def _groups(uid: int) -> list[int]:
    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return []
    return os.getgrouplist(user.pw_name, user.pw_gid)


def _keep_only(capabilities: tuple[int, ...]) -> None:
    """For this process and its children: a replay's bridge reads the user's files too."""
    mask = sum(1 << capability for capability in capabilities)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(mask, mask, mask)))  # effective, permitted, inheritable
    for capability in capabilities:
        _prctl(_AMBIENT, _RAISE, capability)


def _prctl(option: int, first: int, second: int = 0) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _checked(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
