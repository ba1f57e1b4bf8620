"""A broker inside this process. It needs the `demo` extra, and speaks MQTT 3.1.1 only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amqtt.broker import Broker

HOST = "127.0.0.1"


class _Subscriptions(dict[str, Any]):
    """amqtt walks these across awaits when a client connects, and drops that client if another subscribes meanwhile."""

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.keys()))


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Serve on a free loopback port while the block runs, and yield its URL."""
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]

    async def start() -> Broker:
        listeners = {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": listeners, "plugins": plugins})
        await broker.start()
        broker._subscriptions = _Subscriptions()
        return broker

    with asyncio.Runner() as runner:
        broker, loop = runner.run(start()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
        thread.start()
        try:
            yield f"mqtt://{HOST}:{port}"
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(broker.shutdown())
