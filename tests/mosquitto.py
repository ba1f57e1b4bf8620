"""A real Mosquitto on loopback, and a real subscriber to it."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.needs import missing


def eventually(condition, seconds=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Subscriber:
    def __init__(self, port):
        self.messages = []
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _, __, message: self.messages.append(message)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert subscribed.wait(30)

    def on(self, leaf):
        """The messages so far whose topic ends in `leaf`."""
        return [message for message in self.messages if message.topic.endswith(f"/{leaf}")]

    def json(self, leaf, at_least=0):
        eventually(lambda: len(self.on(leaf)) >= at_least)
        return [json.loads(message.payload) for message in self.on(leaf)]

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


class Mosquitto:
    """Not yet started. Subscribers use an open listener of their own, whatever the terminal's is set to."""

    def __init__(self, folder):
        self._program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if self._program is None:
            missing("mosquitto")
        self.folder = folder
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._open_port = None
        self._process = None
        self._subscribers = []

    def start(self, settings="allow_anonymous true"):
        self._open_port = next(port for port in iter(free_port, None) if port != self.port)
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nmax_queued_messages 200000\nset_tcp_nodelay true\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
            f"listener {self._open_port} 127.0.0.1\nallow_anonymous true\n"
        )
        with (self.folder / "mosquitto.log").open("a") as log:
            self._process = subprocess.Popen([self._program, "-c", config], stdout=log, stderr=log)
        eventually(self._listening)
        return self

    def _listening(self):
        assert self._process.poll() is None, (self.folder / "mosquitto.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._open_port)) == 0

    def subscribe(self):
        self._subscribers.append(Subscriber(self._open_port))
        return self._subscribers[-1]

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def stop(self):
        while self._subscribers:
            self._subscribers.pop().close()
        if self._process is not None:
            self._process.kill()
            self._process.wait()
