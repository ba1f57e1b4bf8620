"""Text files that `hub init` writes, and that their owner may edit. An edited one is never overwritten."""

import hashlib
import logging
import re
from pathlib import Path

from edge.system.files import write_private

_HEADING = "# Written by `palmgate hub init`, which leaves it alone once edited. Checksum: "
_OWN_TO_A_MACHINE = re.compile(r"(?<=file )/.*/|(?<=^listener )\d+( 127\.0\.0\.1)?$|^user [^:]*$|^#.*mosquitto -c.*")

log = logging.getLogger(__name__)


def write_unless_edited(path: Path, body: str) -> None:
    heading, draft = _heading(body), path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    present = path.read_text(errors="replace") if path.exists() else ""
    if not _is_edited(present, body):
        write_private(path, f"{heading}{body}".encode())
    elif not present.startswith(heading):
        write_private(draft, f"{heading}{body}".encode())
        log.warning("Warning: %s has your edits, so it is unchanged. Carry them into %s, and rename that.", path, draft)


def _heading(body: str) -> str:
    return f"{_HEADING}{hashlib.sha256(body.encode()).hexdigest()[:16]}\n"


def _is_edited(present: str, body: str) -> bool:
    if present.startswith(_HEADING):
        return not present.startswith(_heading(present.partition("\n")[2]))
    return not _kinds_of_line(present) <= _kinds_of_line(body)  # release 0.1.0 wrote no checksum


def _kinds_of_line(text: str) -> set[str]:
    return {_OWN_TO_A_MACHINE.sub("", line) for line in text.splitlines()}
