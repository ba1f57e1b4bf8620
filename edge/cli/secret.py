"""Passwords and passphrases, which are never given on a command line."""

import sys
from pathlib import Path

import typer

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.system.files import read_text


def ask_secret(what: str, file: Path | None, *, twice: bool) -> str:
    """From the file that `--WHAT-file` named, or else from the keyboard. Blanks at its end do not count."""
    if file is not None:
        secret = read_text(file, limits.PASSWORD_BYTES).rstrip()
        if not secret.isprintable():
            raise PalmgateError(f"{file}: a {what} is one line, with plain spaces and no control characters")
        return secret
    if not sys.stdin.isatty():
        raise PalmgateError(f"there is no terminal at which to ask for the {what}; give --{what}-file FILE")
    return str(typer.prompt(what.capitalize(), hide_input=True, confirmation_prompt=twice, err=True)).rstrip()
