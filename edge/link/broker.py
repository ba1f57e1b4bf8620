"""Where the broker is and how to sign in, checked before the daemon starts."""

import ssl
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import NoReturn, Self
from urllib.parse import urlsplit

from edge.core import limits
from edge.core.config import MqttSettings
from edge.core.errors import PalmgateError
from edge.system.files import read_text

PLAIN_PORT = 1883
TLS_PORT = 8883


@dataclass(frozen=True, slots=True)
class Broker:
    host: str
    port: int
    protocol: str
    tls: ssl.SSLContext | None
    username: str | None
    password: str | None = field(repr=False)

    @classmethod
    def at(cls, url: str, settings: MqttSettings) -> Self:
        """TLS is used if anything asks for it, and for any host off this machine unless it is turned off by name."""
        scheme, host, port = _split(url)
        asks_for_tls = bool(scheme == "mqtts" or settings.ca_file or settings.cert_file)
        if asks_for_tls and settings.insecure_no_tls:
            raise PalmgateError("`mqtt.insecure_no_tls` contradicts mqtts://, `mqtt.ca_file` and `mqtt.cert_file`")
        tls = _tls(settings) if asks_for_tls or not (settings.insecure_no_tls or is_loopback(host)) else None
        password = None
        if settings.password_file:
            try:
                password = read_text(settings.password_file, limits.PASSWORD_BYTES).rstrip("\r\n")
            except PalmgateError as error:
                raise PalmgateError(f"`mqtt.password_file`: {error}") from None
        port = port or (TLS_PORT if tls else PLAIN_PORT)
        return cls(host, port, settings.protocol, tls, settings.username, password)

    def __str__(self) -> str:
        return f"{self.host} port {self.port}{' with TLS' if self.tls else ''}"


def is_plain_loopback(url: str) -> bool:
    scheme, host, _ = _split(url)
    return scheme == "mqtt" and is_loopback(host)


def _split(url: str) -> tuple[str, str, int | None]:
    """No message repeats the address, which may hold a password."""
    if "@" in url:
        raise PalmgateError("the broker's address cannot hold a login: set `mqtt.username` and `mqtt.password_file`")
    misshapen = PalmgateError("--broker and `mqtt.broker` take mqtt://HOST:PORT or mqtts://HOST:PORT")
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise misshapen from None
    extras = parts.path.strip("/") or parts.query or parts.fragment
    if parts.scheme not in ("mqtt", "mqtts") or not host or port == 0 or extras:
        raise misshapen
    return parts.scheme, host, port


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise PalmgateError(f"`mqtt.ca_file`: {settings.ca_file}: {error.strerror}") from error
    # From Python 3.13 the default is strict about the form of certificates, and refuses an authority that was made as
    # Mosquitto's manual says. The chain, the dates and the host's name are verified all the same.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, password=_no_passphrase)
        except OSError as error:
            raise PalmgateError(f"`mqtt.cert_file` and `mqtt.key_file` cannot be loaded: {error.strerror}") from error
    return context


def _no_passphrase() -> NoReturn:
    raise PalmgateError("`mqtt.key_file` has a passphrase, and a daemon has nobody to ask for it")
