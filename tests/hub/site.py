"""A site of real processes: a hub, terminals, and a Mosquitto that runs from the hub's own config."""

import io
import json
import os
import queue
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from itertools import count
from unittest import mock

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from edge.cli.main import main
from edge.hub.doors import commands
from edge.hub.hub import Hub
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.mosquitto import eventually, free_port
from tests.needs import missing
from tests.processes import PALMGATE, Process


def contents(store, door=None):
    """Everyone who may use `door`, with their palms."""
    people = (member.person for member in store.people.members())
    allowed = (person for person in people if door is None or person.rules.allows_door(door))
    return {person.id: (person, set(store.palms.of(person.id))) for person in allowed}


class Site(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or missing("mosquitto")
        self.folder = folder
        self.port = free_port()
        self.broker = None
        self._numbers = count()
        self.do("hub", "hub", "init", "--host", "127.0.0.1", "--port", self.port)
        (self.state("hub") / "config.toml").write_text("trust_system_clock = true\n")

    def state(self, name):
        return self.folder / f"{name} state"

    def store(self, name):
        return self.enter_context(Store.open(StateFolder(self.state(name))))

    def do(self, name, *arguments, status=0):
        """A command that ends by itself. All but the daemon run in this process, which saves their imports."""
        command = [*map(str, (PALMGATE, *arguments, "--state", self.state(name)))]
        if arguments[0] == "run":
            done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
        else:
            done = run_here(command)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stdout + done.stderr
        return done

    def lines(self, name, *arguments, status=0):
        return [json.loads(line) for line in self.do(name, *arguments, "--json", status=status).stdout.splitlines()]

    def start(self, name, *arguments):
        process = Process([*arguments, "--state", self.state(name)], self.folder / f"process-{next(self._numbers)}")
        self.callback(kill, process.popen)
        return process

    def pair(self, name, *options, state=None):
        file = self.folder / f"{name}-{next(self._numbers)}.json"
        self.do("hub", "hub", "add-terminal", name, "--out", file, *options)
        return self.do(state or name, "pair", file)

    def start_broker(self):
        with (self.folder / "mosquitto.log").open("a") as log:
            command = [self._mosquitto, "-c", self.state("hub") / "mosquitto.conf"]
            self.broker = subprocess.Popen(command, stdout=log, stderr=log)
        self.callback(kill, self.broker)
        eventually(self._is_listening)

    def serve(self):
        return self.start("hub", "hub", "serve").says("Serving")

    def await_doors(self):
        with Hub.open(StateFolder(self.state("hub"))) as hub:
            eventually(lambda: all(door.online for door in hub.terminals.all()), 60)
        assert all(line["online"] for line in self.lines("hub", "hub", "terminals"))

    def client(self, state, credentials):
        """A client that has subscribed to `#`. What it receives is in `client.inbox`."""
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
        client.tls_set(self.state("hub") / "ca.pem", self.state(state) / credentials)
        client.inbox, client.codes, subscribed = [], queue.SimpleQueue(), queue.SimpleQueue()
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.put(True)
        client.on_message = lambda _, __, message: client.inbox.append(message)
        client.on_publish = lambda _, __, ___, code, ____: client.codes.put(str(code))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self.callback(client.loop_stop)
        self.callback(client.disconnect)
        subscribed.get(timeout=30)
        return client

    def _is_listening(self):
        assert self.broker.poll() is None, (self.folder / "mosquitto.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def run_here(command):
    """An online door's signature is waited for however busy this machine is."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.multiple(sys, argv=command, stdin=io.StringIO(), stdout=out, stderr=err),
        mock.patch.object(commands, "SIGN_SECONDS", 30),
        mock.patch.dict(os.environ),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(command, ended.value.code, out.getvalue(), err.getvalue())


def kill(popen):
    popen.kill()
    popen.wait()
