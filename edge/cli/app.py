"""Every command. Each imports numpy, OpenCV and onnxruntime only when it runs, so help stays quick."""

from pkgutil import resolve_name
from typing import Annotated

import typer

from edge.cli.options import add_command
from edge.cli.printing import say
from edge.system.version import own_version

# In the order of the help: each word's module in edge.cli, and its function or group of commands there.
COMMANDS = {
    "demo": "demo:demo",
    "run": "run:run",
    "bridge": "bridge:bridge",
    "door": "door:door",
    "aim": "aim:aim",
    "wiring": "wiring:wiring",
    "unlock": "unlock:unlock",
    "lock": "unlock:lock",
    "enroll": "enroll:enroll",
    "identify": "identify:identify",
    "list": "people:list_people",
    "remove": "people:remove",
    "rules": "rules:rules",
    "suspend": "rules:suspend",
    "resume": "rules:resume",
    "group": "groups:group_app",
    "schedule": "groups:schedule_app",
    "site": "site:site",
    "palms": "audits:palms",
    "who": "audits:who",
    "attendance": "audits:attendance",
    "export": "audits:export",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "pair": "pair:pair",
    "unpair": "pair:unpair",
    "hub": "hub.app:app",
    "events": "events:events",
    "inspect": "inspect:inspect",
    "check-config": "check_config:check_config",
    "selftest": "selftest:selftest",
    "evaluate": "evaluate:evaluate",
    "bench": "bench:bench",
}


def app_for(first_argument: str | None) -> typer.Typer:
    """With that command alone if it is one, so that nothing of the others is loaded."""
    app = typer.Typer(
        help="A palmprint door terminal for CCD images and depth frames.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for word in [first_argument] if first_argument in COMMANDS else COMMANDS:
        command = resolve_name(f"edge.cli.{COMMANDS[word]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=word)
        else:
            add_command(app, word, command)
    return app


def _say_version(is_asked: bool) -> None:
    if is_asked:
        say(f"palmgate {own_version()}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_say_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
