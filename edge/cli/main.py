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
from edge.cli.options import EXIT_BAD_INPUT, EXIT_REFUSED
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
app.command("demo")(demo.demo)
app.command("run")(run.run)
app.command("bridge")(bridge.bridge)
app.command("door")(door.door)
app.command("aim")(aim.aim)
app.command("wiring")(wiring.wiring)
app.command("unlock")(unlock.unlock)
app.command("lock")(unlock.lock)
app.command("enroll")(enroll.enroll)
app.command("identify")(identify.identify)
app.command("list")(people.list_people)
app.command("remove")(people.remove)
app.command("rules")(rules.rules)
app.command("suspend")(rules.suspend)
app.command("resume")(rules.resume)
app.command("site")(site.site)
app.command("backup")(backup.backup)
app.command("restore")(backup.restore)
app.command("pair")(pair.pair)
app.add_typer(hub_app, name="hub")
app.command("events")(events.events)
app.command("inspect")(inspect.inspect)
app.command("selftest")(selftest.selftest)
app.command("evaluate")(evaluate.evaluate)
app.command("bench")(bench.bench)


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
