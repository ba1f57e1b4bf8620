"""`palmgate selftest`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, read_config
from edge.cli.printing import note, say, say_json
from edge.core.errors import PalmgateError
from edge.system.state_folder import StateFolder


def selftest(
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", dir_okay=False, help="Also write a JUnit report.")
    ] = None,
    as_json: options.JsonOption = False,
    state: options.StateOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Check recognition, the gallery, this board and its hardware. Safe on a live door."""
    from edge.selftest.runner import run_selftests

    read_config(config, state)
    if junit and not junit.parent.is_dir():
        raise PalmgateError(f"--junit: there is no folder {junit.parent}")
    summary = run_selftests(StateFolder.at(state).path, config)
    for check in summary.checks:
        if as_json:
            say_json({"test": check.name, "outcome": check.outcome, "note": check.note or None})
        else:
            say(check.outcome, check.name, check.note or None)
    note(f"{summary}.")
    if junit:
        junit.write_bytes(summary.junit)
    if summary.failures:
        raise typer.Exit(EXIT_REFUSED)
