"""`palmgate selftest`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import note, say, say_json
from edge.core.errors import PalmgateError


def selftest(
    state: State,
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", dir_okay=False, help="Also write a JUnit report.")
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Check recognition, the gallery, this board and its hardware. Safe on a live door."""
    from edge.selftest.runner import run_selftests

    state.read_config()
    if junit and not junit.parent.is_dir():
        raise PalmgateError(f"--junit: there is no folder {junit.parent}")
    summary = run_selftests(state.folder.path, state.named_config)
    for check in summary.checks:
        if as_json:
            say_json({"test": check.name, "outcome": check.outcome, "note": check.text or None})
        else:
            say(check.outcome, check.name, check.text or None)
    note(f"{summary}.")
    if junit:
        junit.write_bytes(summary.junit)
    if summary.failures:
        raise typer.Exit(EXIT_REFUSED)
