"""The TOML config. Every key has a default, so no file is needed."""

import re
import tomllib
import unicodedata
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.hardware import CameraSettings, CardReaderSettings, DoorSettings, OsdpSettings
from edge.core.section import Section
from edge.core.wiegand import CARD_FORMATS

TERMINAL_NAME = re.compile(rf"[\w.-]{{1,{limits.TERMINAL_NAME_CHARACTERS}}}")

HandCheck = Literal["required", "none"]


class MqttSettings(Section, frozen=True):
    broker: str | None = None
    prefix: Annotated[str, msgspec.Meta(max_length=limits.TOPIC_PREFIX_CHARACTERS)] = "palmgate"
    protocol: Literal["5", "3.1.1"] = "5"
    home_assistant: bool = True
    insecure_no_tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    username: str | None = None
    password_file: Path | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", self.prefix):
            raise ValueError("`prefix` takes letters, digits, dots, dashes or underscores, with `/` between levels")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        if self.password_file and self.username is None:
            raise ValueError("`password_file` needs `username`")


class LogSettings(Section, frozen=True):
    retention_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] = 365
    outbox_events: Annotated[int, msgspec.Meta(ge=1000)] = limits.OUTBOX_EVENTS


class SyncSettings(Section, frozen=True):
    deny_after_minutes: Annotated[float, msgspec.Meta(ge=1)] | None = None


class ConsoleSettings(Section, frozen=True):
    listen: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65_535)] = 8470  # 0 is any free one
    hosts: tuple[str, ...] = ()
    cert_file: Path | None = None
    key_file: Path | None = None
    tls_proxy: str | None = None  # its address

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        if self.tls_proxy is not None:
            ip_address(self.tls_proxy)
        if not (ip_address(self.listen).is_loopback or self.cert_file or self.tls_proxy):
            raise ValueError(f"listening on {self.listen} needs TLS: give `cert_file` or `tls_proxy`")


class AlertSettings(Section, frozen=True):
    urls: Annotated[tuple[str, ...], msgspec.Meta(max_length=limits.ALERT_PLACES)] = ()
    offline_seconds: Annotated[float, msgspec.Meta(ge=1, le=1e7)] = 120
    backup_hours: Annotated[float, msgspec.Meta(gt=0, le=1e5)] = 48


class Config(Section, frozen=True):
    terminal: str = "door"
    false_accept_rate: Annotated[float, msgspec.Meta(ge=1e-12, le=1e-2)] = 1e-5
    hand_check: HandCheck = "required"
    rtc: Annotated[str, msgspec.Meta(pattern=r"^rtc[0-9]+$")] | None = None
    trust_system_clock: bool = False
    log: LogSettings = LogSettings()
    mqtt: MqttSettings = MqttSettings()
    sync: SyncSettings = SyncSettings()
    console: ConsoleSettings = ConsoleSettings()
    alerts: AlertSettings = AlertSettings()
    camera: CameraSettings | None = None
    door: DoorSettings = DoorSettings()
    osdp: OsdpSettings | None = None
    card_reader: CardReaderSettings | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(
            self, "terminal", unicodedata.normalize("NFC", self.terminal[: 4 * limits.TERMINAL_NAME_CHARACTERS])
        )
        if not TERMINAL_NAME.fullmatch(self.terminal):
            raise ValueError(
                f"`terminal` takes 1 to {limits.TERMINAL_NAME_CHARACTERS} letters, digits, dots, dashes or underscores"
            )
        if self.door.needs == "card+palm" and self.card_reader is None:
            raise ValueError('`needs = "card+palm"` needs a [card_reader]')
        if self.osdp and self.card_reader and self.card_reader.osdp and self.card_reader.osdp.port == self.osdp.port:
            raise ValueError("[osdp] and [card_reader.osdp] each need a `port` of their own")
        lamps = self.camera.lamps if self.camera else None
        if lamps and lamps.chip == self.door.chip and (shared := {*lamps.lines} & {*self.door.lines.values()}):
            raise ValueError(f"GPIO line {min(shared)} is in both [camera.lamps] and [door]")

    @property
    def checks_hands(self) -> bool:
        return self.hand_check != "none"

    @property
    def card_bits(self) -> int | None:
        """Of the card numbers that the door can give its access panel. None if it has no panel."""
        return CARD_FORMATS[self.osdp.card_format].card_bits(self.osdp.facility_code) if self.osdp else None


def parse_config(path: Path, text: str) -> Config:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.count(".") > limits.CONFIG_LINE_DOTS:
            raise PalmgateError(f"{path}, line {number}: nested too deeply, with over {limits.CONFIG_LINE_DOTS} dots")
    try:
        return msgspec.convert(tomllib.loads(text), Config, dec_hook=lambda _, name: _beside(path, name))
    except msgspec.ValidationError as error:
        raise PalmgateError(f"{path}: {str(error).replace('`$.', '`')}") from error
    except ValueError as error:
        raise PalmgateError(f"{path}: not valid TOML: {error}") from error
    except RecursionError as error:
        raise PalmgateError(f"{path}: nested too deeply") from error


def _beside(config: Path, name: object) -> Path:
    """A path in the config is relative to the config."""
    if not isinstance(name, str) or "\0" in name:
        raise ValueError("Expected a path")
    return config.parent / name
