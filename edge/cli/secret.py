"""Passwords and passphrases, which are never given on a command line."""

import sys
from pathlib import Path

import typer

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.text import read_text


def ask_secret(what: str, file: Path | None, *, twice: bool) -> str:
    """From the file that `--WHAT-file` named, or else from the keyboard."""
    if file is not None:
        return read_text(file, limits.PASSWORD_BYTES).rstrip("\r\n")
    if not sys.stdin.isatty():
        raise PalmgateError(f"there is no terminal at which to ask for the {what}; give --{what}-file FILE")
    return str(typer.prompt(what.capitalize(), hide_input=True, confirmation_prompt=twice, err=True))
