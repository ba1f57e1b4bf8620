"""The files in a hub's state folder from which Mosquitto runs."""

import os
import pwd
from collections.abc import Iterable

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.hub.broker.certificates import Authority
from edge.hub.broker.generated import write_unless_edited
from edge.hub.identity import Identity
from edge.link import home_assistant
from edge.link.broker import is_loopback
from edge.sync import protocol
from edge.system.files import write_private
from edge.system.state_folder import StateFolder

HUB_USER, WATCHER_USER = "palmgate:hub", "palmgate:watcher"  # no terminal's name has a colon
PUBLIC_TOPICS = ("event", "log", "status", "health")


class BrokerFiles:
    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder.path.absolute()
        self.config = self._folder / "mosquitto.conf"
        self.certificate = self._folder / "ca.pem"
        self.hub_credentials = self._folder / "hub-client.pem"
        self._authority = self._folder / "ca-private.pem"
        self._acl = self._folder / "mosquitto.acl"
        self._broker_credentials = self._folder / "broker.pem"
        self._revocations = self._folder / "revoked.pem"

    def authority(self) -> Authority:
        try:
            return Authority(self._authority.read_bytes())
        except (OSError, ValueError) as error:
            raise PalmgateError(f"{self._authority} cannot be read ({error}); restore it from a backup") from error

    def write(self, identity: Identity, revoked: Iterable[int]) -> None:
        """An authority that is there already is kept, so that paired terminals go on trusting the broker."""
        if not str(self._folder).isprintable():
            raise PalmgateError("Mosquitto's config cannot name a folder with control characters")
        if not self._authority.exists():
            write_private(self._authority, Authority.new(identity.site).credentials)
        authority = self.authority()
        files = {
            self.certificate: authority.certificate,
            self._broker_credentials: authority.for_broker(identity.hosts),
            self.hub_credentials: authority.for_client(HUB_USER),
            self._folder / "watcher-client.pem": authority.for_client(WATCHER_USER),
        }
        for path, data in files.items():
            write_private(path, data)
        write_unless_edited(self._acl, _acl(identity.prefix))
        write_unless_edited(self.config, self._config(identity))
        self.revoke(revoked)

    def revoke(self, serials: Iterable[int]) -> None:
        write_private(self._revocations, self.authority().revocations(serials))

    def _config(self, identity: Identity) -> str:
        """A hub whose hosts are all this machine's own listens on loopback alone."""
        addresses = [""]
        if all(map(is_loopback, identity.hosts)):
            addresses = sorted({"127.0.0.1", *identity.hosts} - {"localhost"})
        return self._settings() + "".join(self._listener(identity.port, address) for address in addresses)

    def _settings(self) -> str:
        return f"""\
# Start the broker with: mosquitto -c THIS_FILE
# Started as root, Mosquitto becomes this user: the only one who can read these files.
user {_owner()}
per_listener_settings false
allow_anonymous false
acl_file {self._acl}
max_packet_size {limits.MQTT_PACKET_BYTES}
max_queued_messages 100000
set_tcp_nodelay true
"""

    def _listener(self, port: int, address: str) -> str:
        return f"""
listener {f"{port} {address}".strip()}
cafile {self.certificate}
certfile {self._broker_credentials}
keyfile {self._broker_credentials}
crlfile {self._revocations}
require_certificate true
use_identity_as_username true
use_username_as_clientid true
"""


def _acl(prefix: str) -> str:
    lines = [
        "# A terminal's user name is the name in its certificate, so a new terminal needs no new line.",
        *(f"pattern write {prefix}/%u/{leaf}" for leaf in (*PUBLIC_TOPICS, *protocol.TO_HUB)),
        *(f"pattern read {prefix}/%u/{leaf}" for leaf in protocol.TO_TERMINAL),
        f"pattern write {home_assistant.CONFIG_TOPIC.format('%u')}",
        f"pattern read {home_assistant.STATUS_TOPIC}",
        f"\nuser {HUB_USER}",
        *(f"topic read {prefix}/+/{leaf}" for leaf in ("status", *protocol.TO_HUB)),
        *(f"topic write {prefix}/+/{leaf}" for leaf in protocol.TO_TERMINAL),
        f"\nuser {WATCHER_USER}",
        f"topic read {prefix}/#",
        "topic read homeassistant/#",
        f"topic write {home_assistant.STATUS_TOPIC}",
        f"topic write {home_assistant.CONFIG_TOPIC.format('+')}",  # Home Assistant clears it to forget a terminal
    ]
    return "\n".join(lines) + "\n"


def _owner() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # a user with no name is not root, and Mosquitto then ignores the line
        return "mosquitto"
