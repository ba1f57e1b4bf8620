"""The entry point. Commands import numpy, OpenCV and onnxruntime only when they run, so help stays quick."""

import atexit
import gc
import io
import logging
import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

import typer

from edge.cli import (
    aim,
    backup,
    bench,
    bridge,
    demo,
    door,
    enroll,
    evaluate,
    events,
    identify,
    inspect,
    pair,
    people,
    rules,
    run,
    selftest,
    site,
    unlock,
    wiring,
)
from edge.cli.hub.app import app as hub_app
from edge.cli.options import EXIT_BAD_INPUT, EXIT_REFUSED, add_command
from edge.cli.printing import note
from edge.core.errors import PalmgateError

# The arrays are small, and the camera needs the other cores. Each library reads its variable as it loads.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")

app = typer.Typer(
    help="A palmprint door terminal for CCD images and depth frames.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
add_command(app, "demo", demo.demo)
add_command(app, "run", run.run)
add_command(app, "bridge", bridge.bridge)
add_command(app, "door", door.door)
add_command(app, "aim", aim.aim)
add_command(app, "wiring", wiring.wiring)
add_command(app, "unlock", unlock.unlock)
add_command(app, "lock", unlock.lock)
add_command(app, "enroll", enroll.enroll)
add_command(app, "identify", identify.identify)
add_command(app, "list", people.list_people)
add_command(app, "remove", people.remove)
add_command(app, "rules", rules.rules)
add_command(app, "suspend", rules.suspend)
add_command(app, "resume", rules.resume)
add_command(app, "site", site.site)
add_command(app, "backup", backup.backup)
add_command(app, "restore", backup.restore)
add_command(app, "pair", pair.pair)
app.add_typer(hub_app, name="hub")
add_command(app, "events", events.events)
add_command(app, "inspect", inspect.inspect)
add_command(app, "selftest", selftest.selftest)
add_command(app, "evaluate", evaluate.evaluate)
add_command(app, "bench", bench.bench)


def _forbid_core_dumps() -> None:
    """A dump would hold the key and pictures of palms. Children inherit both settings.

    The kernel ignores the limit when it pipes dumps to a program, so the filter leaves every mapping out too.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")


def main() -> None:
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    _forbid_core_dumps()
    atexit.register(gc.freeze)  # collecting every module at the exit would take a tenth of a short command's time
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="palmgate")
        finally:
            sys.stdout.flush()
    except PalmgateError as error:
        note(f"palmgate: {error}")
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try to flush it again
        if isinstance(error, BrokenPipeError):
            sys.exit(EXIT_REFUSED)
        note(f"palmgate: {error}")
        sys.exit(EXIT_BAD_INPUT)
