"""The entry point: it prepares the process, runs one of `edge.cli.app`'s commands, and reports its error."""

import atexit
import gc
import io
import logging
import os
import resource
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge.core.errors import PalmgateError

# The arrays are small, and the camera needs the other cores. Each library reads its variable as it loads.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def _forbid_core_dumps() -> None:
    """A dump would hold the key and pictures of palms. Children inherit both settings.

    The kernel ignores the limit when it pipes dumps to a program, so the filter leaves every mapping out too.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")


def main() -> None:
    gc.disable()  # imports leave little garbage, and looking for it would take a twentieth of a short command's time
    from edge.cli.app import app_for
    from edge.cli.options import EXIT_BAD_INPUT, EXIT_REFUSED
    from edge.cli.printing import note
    from edge.cli.run import as_service
    from edge.system.process import keep_scratch_memory

    command = as_service(sys.argv[1:]) or partial(app_for(next(iter(sys.argv[1:]), None)), prog_name="palmgate")
    gc.freeze()
    gc.enable()
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    keep_scratch_memory()
    _forbid_core_dumps()
    atexit.register(gc.freeze)  # collecting every module at the exit would take a tenth of a short command's time
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            command()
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
