"""What the API takes and gives, and its OpenAPI description."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Annotated, Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.responses import Response
from msgspec.structs import replace
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from edge.core.group import group_names
from edge.core.person_text import details, door_names, parse_update
from edge.core.person_update import PersonUpdate
from edge.gallery.people_service import Receipt
from edge.gallery.person_change import PersonChange
from edge.gallery.table_plan import old_and_new
from edge.hub.console.trends import FrequentRetries, Trend
from edge.store.people import Member

_DESCRIPTION = """People, enrolment, doors and events of a palmgate hub. An error is `{"detail": "its cause"}`."""
_schemas: dict[str, Any] = {}


class Body(BaseModel):
    """A misspelt field must not drop a restriction unnoticed."""

    model_config = ConfigDict(extra="forbid", str_min_length=0)  # any length rule also refuses lone surrogates


class Changes(Body):
    """A field that is left out stays as it is. Null lifts a rule, whereas no doors lets nobody in."""

    name: str = ""
    card: str | None = None
    consent: date | None = None
    doors: list[str] | None = None
    schedule: Annotated[str | None, Field(examples=["Mon-Fri 08:00-18:00"])] = None
    valid_from: date | None = None
    valid_until: date | None = None
    suspended: StrictBool = False
    card_alone: Annotated[StrictBool, Field(description="Their card opens a door without a palm.")] = False
    groups: list[str] = []
    until_time: Annotated[str | None, Field(description="When access ends on the last day.", examples=["17:00"])] = None
    visitor: Annotated[StrictBool, Field(description="Their palms are erased once their access has ended.")] = False

    def update(self) -> PersonUpdate:
        given = self.model_dump(exclude_unset=True, exclude={"person"})
        texts = {
            field: given.pop(field)
            for field in ("name", "card", "schedule", "until_time")
            if given.get(field) is not None
        }
        if self.doors is not None:
            given["doors"] = door_names(self.doors)
        if "groups" in given:
            given["groups"] = group_names(self.groups)
        return replace(parse_update(texts), **given)


class NewPerson(Changes):
    """With `doors` left out they get no door, and with null every door."""

    person: str


class NewEnrolment(Body):
    person: str
    terminal: str
    replace: Annotated[StrictBool, Field(description="Erase their earlier palms on confirming.")] = False


class NewDoor(Body):
    terminal: str
    replace: Annotated[StrictBool, Field(description="Shut out this door's old terminal.")] = False


class PersonRecord(msgspec.Struct, omit_defaults=True):
    person: str
    name: str
    palms: int
    card: str | None
    consent: str | None
    doors: list[str] | None
    schedule: str | None
    valid_from: str | None
    valid_until: str | None
    suspended: bool
    card_alone: bool
    groups: list[str]
    until_time: str | None
    visitor: bool
    warnings: list[str] = []

    @classmethod
    def of(cls, member: Member, warnings: Iterable[str] = ()) -> "PersonRecord":
        return cls(member.person.id, member.person.name, member.palms, **details(member.person), warnings=[*warnings])


@dataclass(frozen=True, slots=True)
class PeopleFound:
    total: int
    people: list[PersonRecord]


class Done(msgspec.Struct, omit_defaults=True):
    """`unsigned` lists the doors that have not yet signed for it, and may still let people in."""

    unsigned: list[str]
    warnings: list[str] = []

    @classmethod
    def of(cls, receipt: Receipt) -> "Done":
        return cls([door.name for door in receipt.unsigned], receipt.warnings)


class ImportedRow(msgspec.Struct, omit_defaults=True):
    person: str
    outcome: str
    problems: list[str]
    changes: dict[str, tuple[str, str]] = {}  # the old and new text of each field

    @classmethod
    def of(cls, change: PersonChange) -> "ImportedRow":
        return cls(change.after.id, change.outcome, change.problems, old_and_new(change))


@dataclass(frozen=True, slots=True)
class Imported:
    rows: list[ImportedRow]
    warnings: list[str]
    unsigned: list[str]


@dataclass(frozen=True, slots=True)
class TrendReport:
    doors: list[Trend]
    people: list[FrequentRetries]


def answer(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")


def giving(kind: object) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. The hub's types are msgspec's, which FastAPI cannot describe by itself."""
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    _schemas.update(components)
    return {200: {"content": {"application/json": {"schema": schema}}}}


def description(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title="palmgate hub", version=version("palmgate"), description=_DESCRIPTION, routes=app.routes
    )
    error = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
    document["components"]["schemas"] |= _schemas | {"HTTPValidationError": error}
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}
