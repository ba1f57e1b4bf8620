"""One connection to the broker, from CONNECT to its end, driven by the thread that made it.

A lost connection is never resumed. The next one has a new client, so nothing is resent from paho's memory.
"""

import select
import socket
import struct
import time
from dataclasses import dataclass
from typing import Any, cast

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edge.core import limits
from edge.link.broker import Broker

KEEPALIVE_SECONDS = 15
DEAD_SECONDS = 10.0  # a broker that owes an answer for this long is dropped
WINDOW = 20  # unacknowledged publishes, unless the broker allows fewer
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    """A PUBACK. `refusal` is its reason code in words, if that is a failure."""

    ticket: int
    refusal: str | None


@dataclass(frozen=True, slots=True)
class Message:
    topic: str
    payload: bytes
    retained: bool


class _OversizedPacket(Exception):
    """It is no OSError, so that paho lets it through."""


def _bound_reads(peer: socket.socket) -> None:
    """Paho would gather a packet of up to 256 MB, and has no setting for that. It asks for a whole body at once."""
    plain_or_tls = type(peer)

    def recv(self: socket.socket, size: int) -> bytes:
        if size > limits.MQTT_PACKET_BYTES:
            raise _OversizedPacket
        return plain_or_tls.recv(self, size)

    peer.__class__ = type("BoundedSocket", (plain_or_tls,), {"__slots__": (), "recv": recv})


class Connection:
    """Any method may raise `OSError`, after which only `abort` is of use."""

    def __init__(self, broker: Broker, client_id: str, will: tuple[str, bytes] | None = None) -> None:
        self.accepted = False
        self._window = WINDOW
        self.refusal: str | None = None
        self._messages: list[Message] = []
        self._owed: set[int] = set()
        self._answers: list[Acknowledgement] = []
        protocol = MQTTProtocolVersion.MQTTv5 if broker.protocol == "5" else MQTTProtocolVersion.MQTTv311
        self._client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
        self._client.max_inflight_messages = 0  # `room` does the counting
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_publish
        self._client.on_message = self._on_message
        if will is not None:
            self._client.will_set(*will, qos=1, retain=True)
        if broker.tls is not None:
            self._client.tls_set_context(broker.tls)
        if broker.username is not None:
            self._client.username_pw_set(broker.username, broker.password)
        terms = Properties(PacketTypes.CONNECT) if broker.protocol == "5" else None  # type: ignore[no-untyped-call]
        if terms is not None:
            terms.MaximumPacketSize = limits.MQTT_PACKET_BYTES
        self._client.connect(broker.host, broker.port, KEEPALIVE_SECONDS, properties=terms)
        _bound_reads(self._socket())
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._waiting_since: float | None = time.monotonic()

    @property
    def silence(self) -> float:
        """Seconds for which the broker has owed an answer and given none."""
        return 0.0 if self._waiting_since is None else time.monotonic() - self._waiting_since

    @property
    def owed(self) -> int:
        return len(self._owed)

    @property
    def room(self) -> int:
        return self._window - self.owed

    def send_now_or_never(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, unless it would have to wait behind other bytes."""
        if not self._client.want_write():
            self.send(topic, payload)

    def send(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0."""
        self._check(self._client.publish(topic, payload).rc)

    def subscribe(self, topics: list[str]) -> None:
        self._check(self._client.subscribe([(topic, 0) for topic in topics])[0])

    def received(self) -> list[Message]:
        """What `exchange` has read since the last call."""
        messages, self._messages = self._messages, []
        return messages

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> int:
        """Publish at QoS 1, and return the ticket that its answer will carry."""
        message = self._client.publish(topic, payload, qos=1, retain=retain)
        self._check(message.rc)
        self._owed.add(message.mid)
        if self._waiting_since is None:
            self._waiting_since = time.monotonic()
        return message.mid

    def exchange(self, timeout: float, *wakers: socket.socket) -> list[Acknowledgement]:
        """Wait until the broker or a waker has something to say, and return the broker's answers."""
        peer = self._socket()
        decrypted = getattr(peer, "pending", int)()  # bytes that TLS holds are invisible to select
        writers = [peer] if self._client.want_write() else []
        select.select([peer, *wakers], writers, [], 0 if decrypted else timeout)
        try:
            code = self._client.loop_read() or self._client.loop_write() or self._client.loop_misc()
        except _OversizedPacket:
            raise ConnectionError(f"it began a packet of more than {limits.MQTT_PACKET_BYTES:,} bytes") from None
        if not self._answers:  # a broker's last words count, and the next call finds the connection closed
            self._check(code)
        if self.silence > DEAD_SECONDS:
            raise TimeoutError(f"no answer for {DEAD_SECONDS:.0f} s")
        answers, self._answers = self._answers, []
        return answers

    def disconnect(self) -> None:
        """Part cleanly. The broker drops the will."""
        self._client.disconnect()

    def abort(self) -> None:
        """Reset the connection, so that the kernel cannot deliver what it holds later. The will stands."""
        if self._client.socket() is not None:
            self._socket().setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self._socket().close()

    def _socket(self) -> socket.socket:
        peer = self._client.socket()
        if peer is None:
            raise ConnectionError("the connection was closed")
        return cast(socket.socket, peer)

    def _check(self, code: MQTTErrorCode) -> None:
        if self.refusal is not None:
            raise ConnectionError(self.refusal)
        if code != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise ConnectionError("the connection was closed")

    def _on_connect(self, _: Client, __: Any, ___: ConnectFlags, code: ReasonCode, offer: Properties | None) -> None:
        if code.is_failure:
            self.refusal = f"the broker refuses the connection: {code}"
            return
        self.accepted, self._waiting_since = True, None
        self._window = min(WINDOW, getattr(offer, "ReceiveMaximum", WINDOW))

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        self._messages.append(Message(message.topic, bytes(message.payload), bool(message.retain)))

    def _on_publish(self, _: Client, __: Any, ticket: int, code: ReasonCode, ___: Properties) -> None:
        if ticket in self._owed:  # paho also calls this when a QoS 0 message is written, which proves nothing
            self._owed.remove(ticket)
            self._answers.append(Acknowledgement(ticket, str(code) if code.is_failure else None))
            self._waiting_since = time.monotonic() if self._owed else None
