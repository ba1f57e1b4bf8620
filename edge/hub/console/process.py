"""The console beside `hub serve`. It has a process of its own, so that no page delays a removal on its way."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.store.store import Store
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder

NOT_INSTALLED = "the console needs the `hub` extra: install palmgate[hub]"
LOOK_SECONDS = 1.0
RESTART_SECONDS = 15.0

log = logging.getLogger(__name__)


def is_installed() -> bool:
    return all(map(find_spec, ("anyascii", "fastapi", "jinja2", "prometheus_client", "python_multipart", "uvicorn")))


@contextmanager
def console_beside(folder: StateFolder, config: Config, config_file: Path | None) -> Iterator[None]:
    """Nothing listens until there is an operator or a token. If the console fails, the sync goes on."""
    stop = threading.Event()
    thread = threading.Thread(
        target=_keep_running, args=(folder, partial(_serve, folder, config, config_file), stop), name="console"
    )
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _keep_running(folder: StateFolder, serve: Callable[[], None], stop: threading.Event) -> None:
    if not _is_wanted(folder):
        log.info("The console starts once there is an operator: palmgate hub operator add NAME")
        while not _is_wanted(folder):
            if stop.wait(LOOK_SECONDS):
                return
    if not is_installed():
        log.warning("Warning: %s.", NOT_INSTALLED)
        return
    while not stop.is_set():
        with child(serve) as process:
            while process.poll() is None:
                if stop.wait(LOOK_SECONDS):
                    return
        log.warning("The console has stopped. Trying again in %.0f s.", RESTART_SECONDS)
        stop.wait(RESTART_SECONDS)


def _is_wanted(folder: StateFolder) -> bool:
    with suppress(OSError, StoreFault), Store(folder, read_only=True) as store:  # the server reports the fault
        return store.accounts.are_any()
    return False


def _serve(folder: StateFolder, config: Config, config_file: Path | None) -> None:
    from edge.hub.console.app import serving
    from edge.hub.console.console import Console

    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)
    with (
        stop_signal() as stop,
        Console.open(folder, config, config_file=config_file) as console,
        serving(console) as address,
    ):
        log.info("The console is at %s", address)
        stop.wait()
