"""Alerts beside a hub or a lone terminal. The watcher and each place have a thread, so that none waits for another."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.hub.alerts.watcher import Watcher
from edge.store.alerts import Notice
from edge.store.store import Store
from edge.system.state_folder import StateFolder

LOOK_SECONDS = 0.5
RETRY_SECONDS = 10.0
STOP_SECONDS = 3.0  # for a notice that is on its way, which would otherwise go again after a restart

Send = Callable[[Notice], bool]
Work = Callable[[Store, threading.Event], None]

log = logging.getLogger(__name__)


@contextmanager
def alerts_beside(folder: StateFolder, config: Config) -> Iterator[None]:
    """A place is stored by a digest, since its URL may hold a password."""
    urls = {hashlib.sha256(url.encode()).hexdigest(): url for url in config.alerts.urls}
    works: list[Work] = [partial(_watch, config, list(urls))]
    for number, (place, url) in enumerate(urls.items(), start=1):
        works.append(partial(_deliver, place, number, _sender(url, number)))
    stop = threading.Event()
    threads = [threading.Thread(target=_keep, args=(each, folder, stop), name="alerts", daemon=True) for each in works]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _sender(url: str, number: int) -> Send:
    try:
        from apprise import Apprise, NotifyFormat, NotifyType
    except ImportError as error:
        raise PalmgateError("`alerts.urls` needs Apprise: install palmgate[alerts]") from error
    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # its messages quote the URL
    receiver = Apprise()
    if not receiver.add(url):
        raise PalmgateError(f"`alerts.urls`: Apprise cannot read URL number {number}; a webhook is json://HOST/PATH")

    def send(notice: Notice) -> bool:
        kind = NotifyType.SUCCESS if notice.is_all_clear else NotifyType.WARNING
        return bool(receiver.notify(notice.body, notice.title, kind, NotifyFormat.TEXT))

    return send


def _keep(work: Work, folder: StateFolder, stop: threading.Event) -> None:
    last_complaint = ""
    while not stop.is_set():
        try:
            with Store.open(folder) as store:
                work(store, stop)
        except Exception as error:  # whatever it was, the next alert must still go out
            if str(error) != last_complaint:
                log.warning("Alerts: %s. Trying again.", last_complaint := str(error))
            stop.wait(RETRY_SECONDS)


def _watch(config: Config, places: list[str], store: Store, stop: threading.Event) -> None:
    watcher = Watcher(store, config, places)
    while not stop.is_set():
        watcher.look(time.monotonic())
        stop.wait(LOOK_SECONDS)


def _deliver(place: str, number: int, send: Send, store: Store, stop: threading.Event) -> None:
    while not stop.is_set():
        if (waiting := store.alerts.next_notice(place)) is None:
            stop.wait(LOOK_SECONDS)
            continue
        store.alerts.note_try(waiting[0])
        if not send(waiting[1]):
            raise PalmgateError(f"the receiver of URL number {number} did not take a notice")
        store.alerts.mark_sent(waiting[0])
