import datetime as dt
import ipaddress
import logging
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack
from queue import SimpleQueue

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from edge.core import limits
from edge.core.config import MqttSettings
from edge.core.event import EventType, Stamp
from edge.core.reasons import Matching
from edge.link import link as link_module
from edge.link import outbox
from edge.link.broker import Broker
from edge.link.connection import Connection
from edge.link.link import Link
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from tests.mosquitto import eventually

THEN = dt.datetime(2020, 2, 3, 4, 5, 6, tzinfo=dt.UTC)


class Terminal:
    def __init__(self, folder):
        self.store, self.links_store = Store.open(folder), Store.open(folder)
        self.link = None

    def connect(self, url, health=dict, **settings):
        self.link = Link(Broker.at(url, MqttSettings(**settings)), "site/door", self.links_store.events, health)
        self.link.start()
        assert self.link.tried.wait(30)
        return self.link

    def deny(self):
        event = self.store.events.append(Stamp("door", THEN, False), EventType.DENY, Matching.UNKNOWN_PALM)
        if self.link:
            self.link.announce(event)

    def drain(self):
        eventually(lambda: self.store.events.backlog() == 0)

    def stop(self):
        if self.link:
            self.link.stop()
        self.link = None


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(StateFolder(tmp_path / "state"))
    with terminal.store, terminal.links_store:
        yield terminal
        terminal.stop()


def start_with_subscriber_first(mosquitto):
    """The broker turns the terminal away until the subscriber is there."""
    subscriber = mosquitto.start("allow_anonymous false").subscribe()
    config = mosquitto.folder / "mosquitto.conf"
    config.write_text(config.read_text().replace("allow_anonymous false", "allow_anonymous true"))
    mosquitto.reload()
    return subscriber


def seqs(events):
    return [event["seq"] for event in events]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_backlog_reaches_the_log_in_order_and_only_new_events_are_live(mosquitto, terminal, protocol):
    subscriber = mosquitto.start().subscribe()
    with terminal.store.database.transaction():
        for _ in range(500):
            terminal.deny()
    terminal.connect(mosquitto.url, protocol=protocol)
    terminal.deny()
    terminal.drain()
    logged = subscriber.json("log", 501)
    assert seqs(logged) == list(range(1, 502))
    assert logged[0]["time"] == "2020-02-03T04:05:06Z"
    assert subscriber.json("event", 1) == logged[-1:]
    assert subscriber.on("event")[0].qos == 0


def test_clean_stop_leaves_offline_retained_and_no_event(mosquitto, terminal):
    subscriber = mosquitto.start().subscribe()
    terminal.connect(mosquitto.url)
    terminal.deny()
    terminal.stop()
    assert terminal.store.events.backlog() == 0
    eventually(lambda: [message.payload for message in subscriber.on("status")] == [b"online", b"offline"])
    late = mosquitto.subscribe()
    assert eventually(lambda: late.on("status"))[0].payload == b"offline"
    assert late.on("event") == late.on("log") == []


def test_events_made_while_the_broker_is_down_are_never_live(mosquitto, terminal):
    link = terminal.connect(mosquitto.url)
    terminal.deny()
    assert not link.delivering
    subscriber = start_with_subscriber_first(mosquitto)
    terminal.drain()
    assert seqs(subscriber.json("log", 1)) == [1]
    assert subscriber.on("event") == []


def test_silent_broker_gets_no_more_live_events(mosquitto, terminal, monkeypatch):
    monkeypatch.setattr(link_module, "LIVE_SECONDS", 0.5)
    subscriber = mosquitto.start().subscribe()
    asked = SimpleQueue()
    link = terminal.connect(mosquitto.url, health=lambda: asked.put(time.monotonic()) or {})
    asked.get(timeout=30)

    def deny_and_let_the_link_turn():
        """Health is asked for at the end of a turn, so the second time is after a whole one."""
        terminal.deny()
        for _ in range(2):
            since = time.monotonic()
            link.report_health()
            eventually(lambda since=since: asked.get(timeout=30) >= since)

    mosquitto.freeze()
    deny_and_let_the_link_turn()
    time.sleep(link_module.LIVE_SECONDS)  # the broker's silence
    deny_and_let_the_link_turn()
    assert terminal.store.events.backlog() == 2
    mosquitto.thaw()
    assert seqs(subscriber.json("log", 2)) == [1, 2]
    assert 2 not in seqs(subscriber.json("event"))


def test_events_in_flight_when_the_broker_dies_are_sent_again(mosquitto, terminal):
    terminal.connect(mosquitto.start().url)
    mosquitto.freeze()
    for _ in range(30):
        terminal.deny()
    mosquitto.stop()
    subscriber = start_with_subscriber_first(mosquitto)
    assert seqs(subscriber.json("log", 30)) == list(range(1, 31))
    assert subscriber.on("event") == []


def test_refused_log_stays_in_the_outbox_until_it_is_allowed(mosquitto, terminal, monkeypatch):
    monkeypatch.setattr(outbox, "RETRY_SECONDS", 0.1)
    acl = mosquitto.folder / "acl"
    acl.write_text("topic write site/door/status\n")
    subscriber = mosquitto.start(f"allow_anonymous true\nacl_file {acl}").subscribe()
    link = terminal.connect(mosquitto.url)
    for _ in range(5):
        terminal.deny()
    assert "Not authorized" in eventually(lambda: link.refusal)
    assert terminal.store.events.backlog() == 5
    acl.write_text("topic write site/#\n")
    mosquitto.reload()
    terminal.drain()
    assert seqs(subscriber.json("log", 5)) == [1, 2, 3, 4, 5]


def test_name_that_never_resolves_holds_up_neither_events_nor_the_stop(terminal, monkeypatch):
    asked, give_up = threading.Event(), threading.Event()

    def resolve(*_):
        asked.set()
        give_up.wait()
        raise OSError("no such name")

    monkeypatch.setattr("socket.getaddrinfo", resolve)
    link = terminal.link = Link(Broker.at("mqtt://localhost", MqttSettings()), "d", terminal.store.events, dict)
    link.start()
    assert asked.wait(30)
    terminal.deny()
    terminal.stop()
    give_up.set()
    assert terminal.store.events.backlog() == 1


def test_link_outlives_an_exception_on_its_thread(mosquitto, terminal):
    subscriber = mosquitto.start().subscribe()
    reports = [{"second": True}, None]
    terminal.connect(mosquitto.url, health=lambda: dict(reports.pop()))
    assert subscriber.json("health", 1) == [{"second": True}]


@pytest.mark.parametrize("password", ["right horse", "wrong horse"])
def test_password_is_checked_and_never_logged(mosquitto, terminal, tmp_path, caplog, password):
    caplog.set_level(logging.DEBUG)
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "door", "right horse"], check=True)
    (tmp_path / "secret").write_text(f"{password}\r\n")
    mosquitto.start(f"password_file {tmp_path / 'users'}")
    login = {"username": "door", "password_file": tmp_path / "secret"}
    link = terminal.connect(mosquitto.url, **login)
    assert link.connected == (password == "right horse")
    assert link.connected or "Not authorized" in caplog.text
    assert "horse" not in caplog.text + repr(Broker.at(mosquitto.url, MqttSettings(**login)))


def self_signed(path, address):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, THEN, THEN.replace(year=2120))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


@pytest.mark.parametrize("flaw", [None, "other authority", "other host", "no client certificate"])
def test_tls_verifies_both_ends(mosquitto, terminal, tmp_path, flaw):
    server = self_signed(tmp_path / "server.pem", "127.0.0.2" if flaw == "other host" else "127.0.0.1")
    client = self_signed(tmp_path / "client.pem", "127.0.0.1")
    mosquitto.start(
        f"allow_anonymous true\ncafile {client}\ncertfile {server}\nkeyfile {server}\nrequire_certificate true"
    )
    link = terminal.connect(
        mosquitto.url,
        ca_file=client if flaw == "other authority" else server,
        cert_file=None if flaw == "no client certificate" else client,
    )
    assert link.connected == (flaw is None)
    if flaw is None:
        for _ in range(30):
            terminal.deny()
        terminal.drain()


def test_packet_past_the_limit_is_refused_under_tls_too(mosquitto, tmp_path):
    server = self_signed(tmp_path / "server.pem", "127.0.0.1")
    mosquitto.start(f"allow_anonymous true\ncertfile {server}\nkeyfile {server}")
    connection = Connection(Broker.at(mosquitto.url, MqttSettings(protocol="3.1.1", ca_file=server)), "door")
    connection.subscribe(["large"])
    connection.send("large", bytes(limits.MQTT_PACKET_BYTES))
    with pytest.raises(ConnectionError, match="packet of more than"):
        eventually(lambda: connection.exchange(0.1) or connection.received())
    connection.abort()


@pytest.fixture
def strict_python(monkeypatch):
    """Gives older Pythons the default that 3.13 has."""
    create = ssl.create_default_context

    def create_strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@pytest.mark.parametrize(
    ("trusted", "host", "refusal"),
    [("ca", "localhost", None), ("other", "localhost", "verify failed"), ("ca", "elsewhere", "Hostname mismatch")],
)
def test_authority_without_key_usage_is_trusted_and_still_verified(
    mosquitto, terminal, tmp_path, caplog, strict_python, trusted, host, refusal
):
    """Made as mosquitto-tls(7) says: the authority has no key usage, and the host is in the common name alone."""
    new = "req -new -newkey rsa:2048 -nodes"
    for command in (
        f"{new} -x509 -days 9 -extensions v3_ca -keyout ca.key -out ca.crt -subj /CN=site",
        f"{new} -x509 -days 9 -extensions v3_ca -keyout other.key -out other.crt -subj /CN=site",
        f"{new} -keyout server.key -out server.csr -subj /CN={host}",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 9",
    ):
        subprocess.run(["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    mosquitto.start(f"allow_anonymous true\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key")
    link = terminal.connect(f"mqtts://localhost:{mosquitto.port}", ca_file=tmp_path / f"{trusted}.crt")
    assert link.connected == (refusal is None), caplog.text
    assert refusal is None or refusal in caplog.text


def test_two_terminals_with_one_name_say_so(mosquitto, terminal, tmp_path, caplog):
    url = mosquitto.start().url
    rival = Terminal(StateFolder(tmp_path / "rival"))
    with rival.store, rival.links_store, ExitStack() as stack:
        stack.callback(rival.stop)
        terminal.connect(url)
        rival.connect(url)
        eventually(lambda: "probably using the name site/door" in caplog.text, 60)
