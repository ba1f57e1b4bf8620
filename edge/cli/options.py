"""Options that several commands share."""

import getpass
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from inspect import Signature, getdoc, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from msgspec import UNSET
from msgspec.structs import replace

from edge.cli.printing import note
from edge.core import limits
from edge.core.config import Config
from edge.core.dates import DateOrder
from edge.core.errors import PalmgateError, Refusal
from edge.core.people_table import Entry, table_warnings
from edge.core.person_text import parse_update
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Advice
from edge.core.rules import Site
from edge.gallery.people_file import read_people_file
from edge.store.store import Store
from edge.system.owner import become_owner
from edge.system.state_folder import StateFolder
from edge.terminal.settings import read_settings
from firmware_bridge.companions import ShapeSource, companions

if TYPE_CHECKING:
    from firmware_bridge.frame import Frame, Geometry

EXIT_REFUSED = 1  # a denial, or some item refused
EXIT_BAD_INPUT = 2

_Name = TypeVar("_Name", str, Path)


def _enter_state(context: typer.Context, state: Path | None) -> Path:
    """Every command passes through here before it touches a file."""
    folder = StateFolder.at(state, for_hub=context.find_root().invoked_subcommand == "hub")
    become_owner(folder.path)
    return folder.path


StateOption = Annotated[
    Path | None,
    typer.Option(
        "--state",
        metavar="DIR",
        callback=_enter_state,
        help="The state folder; the installed service's by default, or else ~/.local/state/palmgate.",
    ),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="A TOML config file; config.toml in the state folder by default."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
DateOrderOption = Annotated[
    DateOrder | None, typer.Option("--date-order", help="How to read a date such as 01/02/2027: day or month first.")
]

AddErasedOption = Annotated[bool, typer.Option("--add-erased", help="Let the table add people who were erased.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="HEADING=FIELD", help="Such as 'Badge No=card'. It is remembered. May be repeated."
    ),
]
LiftSuspensionsOption = Annotated[
    bool, typer.Option("--lift-suspensions", help="Let the table lift suspensions that no table made.")
]
ReturnCardsOption = Annotated[
    bool, typer.Option("--return-cards", help="Let the table return cards to those from whom they were taken.")
]


@dataclass(frozen=True, slots=True)
class State:
    """Where a command's files are, as --state and --config say. Nothing is read until the command asks."""

    folder: StateFolder
    named_config: Path | None

    @classmethod
    def from_options(cls, state: StateOption = None, config: ConfigOption = None) -> "State":
        return cls(StateFolder.at(state), config)

    @property
    def config_file(self) -> Path | None:
        """The file that the user named, or else the state folder's own, if it has one."""
        return self.named_config or self.folder.own_config()

    def read_config(self) -> Config:
        return read_settings(self.folder, self.config_file)


@dataclass(frozen=True, slots=True)
class Inputs:
    """How to read frame files, as the input options say."""

    is_roi: bool = False
    geometry: "Geometry | None" = None
    hand_check: ShapeSource | None = None

    @classmethod
    def from_options(
        cls,
        roi: Annotated[bool, typer.Option("--roi", help="The files are already cut to the palm.")] = False,
        depth: Annotated[bool, typer.Option("--depth", help="The files hold distance from the camera.")] = False,
        depth_unit: Annotated[
            float | None, typer.Option(metavar="MM", help="Millimetres for one step of a depth value.")
        ] = None,
        pixel_pitch: Annotated[
            float | None, typer.Option(metavar="MM", help="Millimetres between the pixels of a depth grid.")
        ] = None,
        focal_length: Annotated[
            float | None, typer.Option(metavar="PX", help="A depth camera's focal length, in pixels.")
        ] = None,
        hand_check: Annotated[
            ShapeSource | None,
            typer.Option(help="Refuse photographs, by NAME.depth.png, or NAME.lamp1.png to lamp3 and NAME.dark.png."),
        ] = None,
    ) -> "Inputs":
        if depth and hand_check:
            raise PalmgateError("--hand-check reads each file as a picture, so it does not go with --depth")
        asker = "--depth" if depth else "--hand-check depth" if hand_check is ShapeSource.DEPTH else None
        lengths = {"--depth-unit": depth_unit, "--pixel-pitch": pixel_pitch, "--focal-length": focal_length}
        for option, length in lengths.items():
            if length is not None and not asker:
                raise PalmgateError(f"{option} needs --depth or --hand-check depth")
            if length is not None and not 0 < length < math.inf:
                raise PalmgateError(f"{option} must be a number above 0, not {length:g}")
        if not asker:
            return cls(roi, None, hand_check)
        if depth_unit is None:
            raise PalmgateError(f"{asker} needs --depth-unit: the millimetres for one step of a pixel's value")
        if (pixel_pitch is None) == (focal_length is None):
            raise PalmgateError(f"{asker} needs one of --pixel-pitch and --focal-length")
        from firmware_bridge.frame import BadFrame, Geometry

        try:
            return cls(roi, Geometry(depth_unit, pixel_pitch, focal_length), hand_check)
        except BadFrame as error:
            raise PalmgateError(str(error)) from error

    def presentations(self, files: Sequence[_Name]) -> list[_Name]:
        """The files, less the companions of any among them, which a pattern such as *.png takes in."""
        taken = {each for file in files for each in companions(Path(file))} if self.hand_check else set()
        return [file for file in files if Path(file) not in taken]

    def read(self, path: Path, *, to_show: bool = False) -> "Frame":
        """As much of it as recognition uses, unless it is `to_show`. Raises Refusal if the file is not a frame."""
        from edge.recognition.locator.find import MAX_SIDE
        from firmware_bridge.files import read_frame, silence_decoders
        from firmware_bridge.frame import BadFrame

        silence_decoders()
        try:
            return read_frame(
                path,
                is_roi=self.is_roi,
                geometry=self.geometry,
                hand_check=self.hand_check,
                shrunk_to=None if to_show else MAX_SIDE,
            )
        except BadFrame as error:
            raise Refusal(Advice.BAD_FILE, str(error)) from error


@dataclass(frozen=True, slots=True)
class Details:
    """What the options ask for a person's record."""

    update: PersonUpdate
    date_order: DateOrder | None

    @classmethod
    def from_options(
        cls,
        context: typer.Context,
        doors: Annotated[str | None, typer.Option(metavar="NAMES", help="Such as front,lab; or all, or none.")] = None,
        groups: Annotated[str | None, typer.Option(metavar="NAMES", help="Such as staff,lab; or none.")] = None,
        schedule: Annotated[
            str | None, typer.Option(metavar="HOURS", help='Such as "Mon-Fri 08:00-18:00; Sat 22:00-06:00"; or always.')
        ] = None,
        valid_from: Annotated[str | None, typer.Option(metavar="DATE", help="The first day; or none.")] = None,
        valid_until: Annotated[
            str | None,
            typer.Option(metavar="DATE", help="The last day, with or without a time; today; 17:00; or none."),
        ] = None,
        name: Annotated[
            str | None, typer.Option("--name", metavar="NAME", help="Their name. It stays private.")
        ] = None,
        card: Annotated[str | None, typer.Option(metavar="NUMBER", help="Their card number; or none.")] = None,
        card_alone: Annotated[
            str | None, typer.Option(metavar="yes|no", help="Whether their card opens a door without a palm.")
        ] = None,
        consent: Annotated[str | None, typer.Option(metavar="DATE", help="When they agreed to enrol; or none.")] = None,
        until_time: Annotated[
            str | None, typer.Option(metavar="TIME", help="When their access ends on the last day; or none.")
        ] = None,
        visitor: Annotated[
            bool | None,
            typer.Option(
                "--visitor/--no-visitor", help="Erase their palms when their access ends: by default, tonight."
            ),
        ] = None,
        date_order: DateOrderOption = None,
    ) -> "Details":
        texts = {"name": name, "card": card, "consent": consent, "doors": doors, "schedule": schedule}
        texts |= {"valid_from": valid_from, "valid_until": valid_until, "card_alone": card_alone}
        texts |= {"groups": groups, "until_time": until_time}
        given = {"valid_until": "today"} if visitor else {}
        given |= {field: text for field, text in texts.items() if text is not None}
        today = partial(_today, StateFolder.at(context.params["state"]))
        update = parse_update(given, date_order, lambda field: f"--{field.replace('_', '-')}", today)
        return cls(replace(update, visitor=UNSET if visitor is None else visitor), date_order)

    @property
    def at_enrolment(self) -> PersonUpdate:
        """There, an empty name leaves the stored one."""
        return replace(self.update, name=self.update.name or UNSET)


def _today(folder: StateFolder) -> date:
    with Store.find(folder) or nullcontext() as store:
        return (store.site.get() if store else Site()).local(datetime.now(UTC)).date()


def add_command(app: typer.Typer, word: str, command: Callable[..., None]) -> None:
    """Its `asked: Details`, `inputs: Inputs` and `state: State` stand for the options of each `from_options`."""
    own = dict(signature(command).parameters)
    shared = {name: own.pop(name).annotation.from_options for name in ("asked", "inputs", "state") if name in own}
    options = {name: signature(make).parameters for name, make in shared.items()}

    def run(**given: object) -> None:
        made = {name: make(**{option: given.pop(option) for option in options[name]}) for name, make in shared.items()}
        command(**given, **made)

    parameters = [*own.values(), *(option for group in options.values() for option in group.values())]
    vars(run)["__signature__"] = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # for Typer
    app.command(word, help=getdoc(command))(run)


def who_asks() -> str:
    """The login behind `sudo`, if there is one."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def read_people(
    table: Path,
    order: DateOrder | None,
    folder: StateFolder,
    columns: Mapping[str, str] | None = None,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> list[Entry]:
    with Store.find(folder) or nullcontext() as store:
        known = {**(store.site.policy().columns if store else {}), **(columns or {})}
    entries = read_people_file(table, limits.TABLE_BYTES, order, known, required=required, optional=optional)
    for warning in table_warnings(entries):
        note(warning)
    return entries
