"""Results go to stdout; messages and progress to stderr. Nothing printed is read as markup."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from edge.core.errors import Refusal
from edge.core.person import is_control

T = TypeVar("T")


def say(*columns: object) -> None:
    """One line of results, with tabs between its columns and a dash for None."""
    sys.stdout.write("\t".join(["-" if column is None else _one_line(str(column)) for column in columns]) + "\n")


def say_json(fields: Mapping[str, object]) -> None:
    print(json.dumps(fields, ensure_ascii=False, allow_nan=False))


def note(message: str) -> None:
    sys.stdout.flush()
    print(_one_line(message), file=sys.stderr)


def explained(refusal: Refusal) -> str:
    return f"{refusal.reason}: {refusal}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress(items: Iterable[T], total: int, description: str) -> Iterator[Iterable[T]]:
    """The items, behind a bar that shows on a terminal only. Lines printed meanwhile appear above it."""
    if not sys.stderr.isatty():
        yield items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield bar.track(items, total, description=description)


def _one_line(text: str) -> str:
    """A file's name can hold line breaks and terminal escapes."""
    if text.isprintable():
        return text
    return "".join(ascii(character)[1:-1] if is_control(character) else character for character in text)
