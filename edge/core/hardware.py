"""The config's tables for what is plugged in: `[camera]`, `[door]`, `[osdp]` and `[card_reader]`."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.rules import Schedule
from edge.core.schedule import parse_schedule
from edge.core.section import Section

Side = Annotated[int, Meta(ge=16, le=4096)]
Offset = Annotated[int, Meta(ge=0)]
Length = Annotated[float, Meta(gt=0, le=1e6)]
Argument = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]
Place = tuple[float, float]
LineNumber = Annotated[int, Meta(ge=0, le=65535)]

Output = Literal["relay", "green_led", "red_led", "buzzer"]
Input = Literal["exit_button", "contact", "tamper"]
OUTPUTS: tuple[str, ...] = get_args(Output)
INPUTS: tuple[str, ...] = get_args(Input)

_RAW_FORMATS = ("grey", "yuv420", "yuyv", "grey16", "z16")
_DEPTH_FORMATS = ("z16", "float32")
_FORMATS = {  # of each source, its default first
    "v4l2": ("yuyv", "grey", "mjpg", "yuv420", "grey16", "z16"),
    "rpicam-vid": ("yuv420",),
    "v4l2-ctl": ("z16", *_RAW_FORMATS[:-1], "mjpg"),
    "command": (*_RAW_FORMATS, "float32"),
}


class StreamSettings(Section, frozen=True):
    source: Literal["v4l2", "rpicam-vid", "v4l2-ctl", "command"] = "v4l2"
    device: Path | None = None
    command: tuple[Argument, ...] = ()
    arguments: tuple[Argument, ...] = ()
    format: str | None = None
    width: Side = 640
    height: Side = 480
    frame_rate: Annotated[int, Meta(ge=5, le=120)] | None = None
    stride: Annotated[int, Meta(ge=16, le=16384)] | None = None
    bits: Annotated[int, Meta(ge=8, le=16)] | None = None
    mirror: bool = False
    crop: tuple[Offset, Offset, Side, Side] | None = None  # left, top, width, height
    may_be_blank: bool = False
    depth_unit: Length | None = None
    pixel_pitch: Length | None = None
    focal_length: Length | None = None
    centre: tuple[Length, Length] | None = None

    def __post_init__(self) -> None:
        if self.pixel_format not in _FORMATS[self.source]:
            raise ValueError(f"with source {self.source}, `format` is one of {', '.join(_FORMATS[self.source])}")
        if self.source == "command" and not self.command:
            raise ValueError("source command needs `command`: a list of the program and its arguments")
        left, top, width, height = self.crop or (0, 0, self.width, self.height)
        if left + width > self.width or top + height > self.height:
            raise ValueError(f"`crop` is [left, top, width, height], and must lie within {self.width}x{self.height}")
        is_depth = self.pixel_format in _DEPTH_FORMATS
        applies = {
            "device": self.source in ("v4l2", "v4l2-ctl"),
            "command": self.source == "command",
            "arguments": self.source in ("rpicam-vid", "v4l2-ctl"),
            "frame_rate": self.source != "command",
            "stride": self.source != "v4l2",
            "bits": self.pixel_format == "grey16",
        } | dict.fromkeys(("depth_unit", "pixel_pitch", "focal_length", "centre"), is_depth)
        for key, is_used in applies.items():
            if getattr(self, key) and not is_used:
                raise ValueError(f"`{key}` has no meaning for source {self.source} with format {self.pixel_format}")
        if is_depth and (self.depth_unit is None or (self.pixel_pitch is None) == (self.focal_length is None)):
            raise ValueError("format z16 needs `depth_unit`, and one of `focal_length` and `pixel_pitch`")

    @property
    def pixel_format(self) -> str:
        return self.format or _FORMATS[self.source][0]


class LampSettings(Section, frozen=True):
    lines: tuple[LineNumber, LineNumber, LineNumber]
    chip: Path | None = None  # as the door's
    simulate: Path | None = None
    invert: bool = False
    places: tuple[Place, Place, Place] | None = None  # None is the reference build's
    distance: Length | None = None
    gamma: float = 2.2  # as video has

    def __post_init__(self) -> None:
        if len(set(self.lines)) < len(self.lines):
            raise ValueError("each lamp needs a GPIO line of its own")


class CameraSettings(StreamSettings, frozen=True):
    depth: StreamSettings | None = None
    lamps: LampSettings | None = None
    exposure: Literal["palm", "camera"] | None = None  # None is the palm's, unless the installer has set one

    def __post_init__(self) -> None:
        StreamSettings.__post_init__(self)
        if (self.depth is not None) + (self.lamps is not None) + (self.pixel_format in _DEPTH_FORMATS) > 1:
            raise ValueError("a camera takes only one of [camera.depth], [camera.lamps] and format z16")
        if self.depth and self.depth.pixel_format not in _DEPTH_FORMATS:
            raise ValueError('[camera.depth] needs `format = "z16"`')
        if self.exposure == "palm" and not self._can_set_exposure:
            raise ValueError('`exposure = "palm"` needs a picture from the source v4l2 or v4l2-ctl')
        if self.exposure == "palm" and self._names_exposure:
            raise ValueError('`exposure = "palm"` would undo the exposure or the gain in `arguments`')

    @property
    def exposes_for_palm(self) -> bool:
        return self.exposure != "camera" and self._can_set_exposure and not self._names_exposure

    @property
    def _can_set_exposure(self) -> bool:
        return self.source in ("v4l2", "v4l2-ctl") and self.pixel_format not in _DEPTH_FORMATS

    @property
    def _names_exposure(self) -> bool:
        return any(word in argument.lower() for argument in self.arguments for word in ("exposure", "gain"))

    @property
    def shows_shape(self) -> bool:
        return bool(self.depth or self.lamps or self.pixel_format in _DEPTH_FORMATS)


class DoorSettings(Section, frozen=True):
    chip: Path | None = None  # a device, or a label; None is a Raspberry Pi's header, or another board's first chip
    simulate: Path | None = None
    relay: LineNumber | None = None
    green_led: LineNumber | None = None
    red_led: LineNumber | None = None
    buzzer: LineNumber | None = None
    exit_button: LineNumber | None = None
    contact: LineNumber | None = None
    tamper: LineNumber | None = None
    invert: frozenset[Output | Input] = frozenset()
    pulse_seconds: Annotated[float, Meta(ge=0.1, le=60)] = 5.0
    relock_on_close: bool = True
    held_open_seconds: Annotated[float, Meta(ge=1, le=3600)] = 30.0
    unlocked_hours: Annotated[str, Meta(max_length=limits.DETAIL_CHARACTERS)] | None = None
    needs: Literal["palm", "card+palm"] = "palm"
    slow_down_after: Annotated[int, Meta(ge=2, le=1000)] = 5

    def __post_init__(self) -> None:
        if len(set(self.lines.values())) < len(self.lines):
            raise ValueError("each input and output needs a GPIO line of its own")
        if unwired := sorted(name for name in self.invert if name not in self.lines):
            raise ValueError(f"`invert` names `{unwired[0]}`, which has no line")
        if self.schedule and self.relay is None:
            raise ValueError("`unlocked_hours` needs `relay`")

    @property
    def schedule(self) -> Schedule:
        """When the door stays unlocked."""
        try:
            return () if self.unlocked_hours is None else parse_schedule(self.unlocked_hours)
        except PalmgateError as error:
            raise ValueError(f"`unlocked_hours`: {error}") from error

    @property
    def lines(self) -> dict[str, int]:
        """The GPIO line of each input and output that is wired."""
        return {name: line for name in (*OUTPUTS, *INPUTS) if (line := getattr(self, name)) is not None}


class OsdpSettings(Section, frozen=True):
    port: Path
    address: Annotated[int, Meta(ge=0, le=126)] = 0
    baud_rate: Literal[9600, 19200, 38400, 57600, 115200, 230400] = 9600
    key_file: Path | None = None
    insecure_no_secure_channel: bool = False
    card_format: Literal["H10301", "H10306", "C1000-35", "H10304", "H10302", "raw32", "raw64"] = "H10301"
    facility_code: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if (self.key_file is None) != self.insecure_no_secure_channel:
            raise ValueError("give either `key_file`, for the secure channel, or `insecure_no_secure_channel = true`")


class CardReaderSettings(Section, frozen=True):
    device: Path | None = None  # of a USB reader that types
    hexadecimal: bool = False
    osdp: OsdpSettings | None = None

    def __post_init__(self) -> None:
        if (self.device is None) == (self.osdp is None):
            raise ValueError("give either `device`, for a USB reader, or [card_reader.osdp]")
        if self.hexadecimal and self.osdp:
            raise ValueError("`hexadecimal` has no meaning for an OSDP reader")
