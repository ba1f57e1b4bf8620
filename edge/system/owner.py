"""Under sudo, a command becomes the state folder's owner, so that whatever it leaves there is the service's.

It keeps root's right to open any file, for the files that the user names. The service can write the folder, so it must
not be able to borrow that right: no link there is followed, no child gets it unasked, and what the config names is
opened `as_owner`.
"""

import ctypes
import logging
import os
import pwd
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.core.errors import PalmgateError

# From <linux/prctl.h>, <linux/securebits.h>, <linux/capability.h>, <linux/sched.h> and <linux/mount.h>.
_SET_SECUREBITS, _NO_SETUID_FIXUP = 28, 1 << 2
_AMBIENT, _RAISE, _CLEAR_ALL = 47, 2, 4
_CAPABILITY_VERSION = 0x20080522
_FILE_RIGHTS = (1, 3)  # CAP_DAC_OVERRIDE and CAP_FOWNER
_NEW_MOUNTS = 0x20000
_REMOUNT, _NO_LINKS, _BIND, _RECURSIVE, _FOLLOWER = 1 << 5, 1 << 8, 1 << 12, 1 << 14, 1 << 19
_NO_LINKS_REPORTED = 0x2000  # by statvfs

_libc = ctypes.CDLL(None, use_errno=True)
_kept: list[int] = []
_guarded: list[tuple[Path, Path]] = []  # the folder as named and as it really lies, while rights are kept

log = logging.getLogger(__name__)


def become_owner(folder: Path) -> None:
    """Does nothing unless this is root and the folder is someone else's. Call it before any thread starts."""
    if os.geteuid() != 0 or not folder.is_dir() or (owner := folder.stat()).st_uid == 0:
        return
    sys.dont_write_bytecode = True  # or the service would own code that root runs later
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    try:
        _shut_out_links(folder)
    except OSError as error:
        log.warning("Only files that the owner of %s can open are in reach: %s.", folder, error.strerror or error)
    else:
        _kept.extend(_FILE_RIGHTS)
        _guarded.append((folder.absolute(), folder.resolve()))
    try:
        _prctl(_SET_SECUREBITS, _NO_SETUID_FIXUP)
        os.setgroups(_groups(owner.st_uid))
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
        _use(_kept)
    except OSError as error:
        raise PalmgateError(f"cannot act as the owner of {folder}; run as that user: {error.strerror}") from error


def leads_out(path: Path, opened: Path) -> bool:
    """Whether a library that resolves links by itself has followed one in the folder, with root's rights."""
    return any(
        path.absolute().is_relative_to(named) and opened != real / path.absolute().relative_to(named)
        for named, real in _guarded
    )


@contextmanager
def as_owner() -> Iterator[None]:
    """This thread, and those that it starts, can open only what the folder's owner can."""
    if _kept:
        _use([])
    try:
        yield
    finally:
        if _kept:
            _use(_kept)


@contextmanager
def rights_passed_on() -> Iterator[None]:
    """A child that this thread starts can open any file too. It must never be one that the config names."""
    for capability in _kept:
        _prctl(_AMBIENT, _RAISE, capability)
    try:
        yield
    finally:
        if _kept:
            _prctl(_AMBIENT, _CLEAR_ALL)


def _shut_out_links(folder: Path) -> None:
    """The kernel follows no link in the folder from now on, for this process alone. Raises OSError if there is one."""
    if link := next((path for path in folder.rglob("*") if path.is_symlink()), None):
        raise OSError(f"{link} is a link")
    place = os.fsencode(folder)
    _checked(_libc.unshare(_NEW_MOUNTS))
    _mount(None, b"/", _RECURSIVE | _FOLLOWER)
    _mount(place, place, _BIND | _RECURSIVE)
    os.chdir(Path.cwd())  # which may lie under the new mount
    _mount(None, place, _REMOUNT | _BIND | _NO_LINKS | (os.statvfs(folder).f_flag & os.ST_RDONLY))
    if not os.statvfs(folder).f_flag & _NO_LINKS_REPORTED:
        raise OSError("Linux is older than 5.10")


def _groups(uid: int) -> list[int]:
    try:
        user = pwd.getpwuid(uid)
    except KeyError:
        return []
    return os.getgrouplist(user.pw_name, user.pw_gid)


def _use(capabilities: list[int]) -> None:
    """Of those that are kept. All others are lost for good."""
    used, kept = (sum(1 << capability for capability in each) for each in (capabilities, _kept))
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(used, kept, kept)))  # effective, permitted, inheritable


def _mount(source: bytes | None, target: bytes, flags: int) -> None:
    _checked(_libc.mount(source, target, None, ctypes.c_ulong(flags), None))


def _prctl(option: int, first: int, second: int = 0) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _checked(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
