"""`palmgate hub enroll`, `confirm` and `adopt`: palms that come from terminals."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.hub.doors import asking
from edge.cli.hub.setup import DoorArgument, open_hub
from edge.cli.options import EXIT_REFUSED, Details, State, who_asks
from edge.cli.printing import counted, explained, note, say
from edge.cli.receipts import say_receipt
from edge.core.errors import PalmgateError, Refusal
from edge.core.person import Person, person_id
from edge.core.person_text import all_texts

if TYPE_CHECKING:
    from edge.hub.enrolment.adoption import Adoption, Offered

PairsOption = list[str] | None


def enroll(
    state: State,
    asked: Details,
    person: Annotated[str, typer.Argument(metavar="PERSON", help="The person's id. Events show it.")],
    door: Annotated[str, typer.Option("--door", metavar="NAME", help="The terminal at which they stand.")],
    replace: Annotated[bool, typer.Option("--replace", help="Erase their earlier palms on confirming.")] = False,
) -> None:
    """Take a palm at a door. It opens nothing until `hub confirm`. Someone new gets that door, or --doors."""
    from edge.hub.enrolment import at_door
    from edge.store.hub.waiting_palms import PalmRequest
    from edge.system.signals import stop_signal

    request = PalmRequest(Person(person_id(person), asked.update.name or ""), replace, asked.at_enrolment)
    with open_hub(state) as hub, asking(door), stop_signal() as stop:
        command = at_door.begin(hub, door, request, who_asks())
        for prompt in at_door.prompts(hub, door, command, who_asks(), stop.is_set):
            note(prompt.text)
    say(f"Took a palm at {door}. If the right person stood there, run: palmgate hub confirm {shlex.quote(person)}")


def confirm(
    state: State,
    person: Annotated[str | None, typer.Argument(metavar="PERSON", help="Leave it out to list who waits.")] = None,
    reject: Annotated[bool, typer.Option("--reject", help="Erase the palm instead.")] = False,
) -> None:
    """Check a palm taken at a door against the whole site, and share it."""
    from edge.hub.enrolment import at_door

    if reject and person is None:
        raise PalmgateError("--reject needs PERSON")
    with open_hub(state) as hub:
        waiting = hub.store.waiting_palms.all(None if person is None else person_id(person))
        if person is None:
            for taken in waiting:
                say(taken.request.person.id, taken.request.person.name or None, taken.door)
            return
        if not waiting:
            note(f"No palm of {person} waits to be confirmed; `palmgate hub enroll` takes one.")
            raise typer.Exit(EXIT_REFUSED)
        if reject:
            at_door.reject(hub, person_id(person), who_asks())
            say(f"Erased the waiting palm of {person}.")
            return
        from edge.gallery.gallery import Gallery
        from edge.hub.enrolment import confirmation

        (taken,) = waiting
        try:
            receipt = confirmation.confirm(hub, Gallery(hub.store), taken, who_asks())
        except Refusal as refusal:
            note(f"Did not enrol {person}: {explained(refusal)}. `hub confirm --reject` erases it.")
            raise typer.Exit(EXIT_REFUSED) from None
    say(f"Enrolled {person} with {counted(len(taken.palms[0].samples), 'sample')} from {taken.door}.")
    note(f"Their doors: {all_texts(receipt.changes[0].after)['doors']}.")
    say_receipt(receipt)


def adopt(
    state: State,
    name: DoorArgument,
    same: Annotated[
        PairsOption, typer.Option(metavar="ID[=HUB_ID]", help="The terminal's person is this one of the hub's.")
    ] = None,
    rename: Annotated[PairsOption, typer.Option(metavar="ID=NEW_ID", help="They are someone new to the hub.")] = None,
    drop: Annotated[
        PairsOption, typer.Option(metavar="ID", help="Do not adopt them: the terminal erases them.")
    ] = None,
    drop_all: Annotated[bool, typer.Option("--drop-all", help="Adopt nobody.")] = False,
) -> None:
    """Take in the people whom a terminal had before it was paired."""
    from edge.hub.enrolment.adoption import Adoption

    answers = {"same": same, "rename": rename, "drop": drop}
    given = [(word, text) for word, texts in answers.items() for text in texts or ()]
    if drop_all and given:
        raise PalmgateError("--drop-all takes no other answer")
    open_questions = 0
    with open_hub(state) as hub, asking(name):
        adoption = Adoption(hub, name, who_asks())
        for offered in () if drop_all else adoption.offers():
            open_questions += not _decide(adoption, offered, _given_answer(offered.person.id, given))
        if open_questions:
            note(f"{counted(open_questions, 'question')} to answer: run this again with --same, --rename or --drop.")
            raise typer.Exit(EXIT_REFUSED)
        adoption.settle()
    say(f"{name} now keeps only what the hub sends it.")


def _given_answer(person: str, given: list[tuple[str, str]]) -> tuple[str, str] | None:
    """An id may itself hold `=`, so each answer is matched against the id and not split."""
    for word, text in given:
        if text == person or (word != "drop" and text.startswith(f"{person}=")):
            return word, text[len(person) + 1 :] or person
    return None


def _decide(adoption: "Adoption", offered: "Offered", answer: tuple[str, str] | None) -> bool:
    person = offered.person.id
    if answer is None and not offered.is_new:
        note(_question(offered))
        if not sys.stdin.isatty():
            return False
        answer = _ask(offered)
    word, other = answer or ("rename", person)
    try:
        if word == "same":
            adoption.merge(offered, person_id(other))
        elif word == "rename":
            adoption.add(offered, other)
    except PalmgateError as error:
        note(f"Did not adopt {person}: {error}.")
        return False
    say(f"Left out {person}." if word == "drop" else f"Adopted {person}{'' if other == person else f' as {other}'}.")
    return True


def _question(offered: "Offered") -> str:
    person, namesake = offered.person, offered.namesake
    shared_id = "" if namesake is None else f" The hub has that id too ({namesake.name or 'no name'})."
    if namesake is None and offered.was_removed:
        shared_id = " The hub has removed someone with that id."
    palm = f"belongs to {', '.join(offered.owners)}" if offered.owners else "is new"
    return f"Who is {person.id} ({person.name or 'no name'})?{shared_id} At the hub, the palm {palm}."


def _ask(offered: "Offered") -> tuple[str, str]:
    if offered.namesake is None and not offered.owners:
        is_wanted = typer.confirm("Adopt them all the same?", default=None, err=True)
        return ("rename", offered.person.id) if is_wanted else ("drop", "")
    likely = offered.owners[0] if offered.owners else offered.person.id
    if typer.confirm(f"Are they the hub's {likely}?", default=None, err=True):
        return "same", likely
    other = "" if offered.owners else typer.prompt("Their new id, or nothing to drop them", default="", err=True)
    return ("rename", other) if other.strip() else ("drop", "")
