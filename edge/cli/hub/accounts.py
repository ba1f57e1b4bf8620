"""`palmgate hub operator` and `palmgate hub token`: who may use the console and its API."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.hub.setup import open_hub
from edge.cli.options import State, who_asks
from edge.cli.printing import note, say
from edge.cli.secret import ask_secret
from edge.core.role import Role
from edge.hub.console.accounts import AccountService

operator = typer.Typer(help="Who may sign in to the console.", no_args_is_help=True, rich_markup_mode=None)
token = typer.Typer(help="Tokens for the HTTP API.", no_args_is_help=True, rich_markup_mode=None)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The log shows it beside what they do.")]
RoleOption = Annotated[Role, typer.Option(help="What they may do.")]
PasswordOption = Annotated[
    Path | None, typer.Option("--password-file", metavar="FILE", help="Read the password here, and do not ask.")
]


def add_operator(
    state: State, name: NameArgument, role: RoleOption = Role.VIEWER, password_file: PasswordOption = None
) -> None:
    """Add an operator. `hub serve` starts the console once there is one."""
    with open_hub(state) as hub:
        AccountService(hub.store, who_asks()).add_operator(
            name, ask_secret("password", password_file, twice=True), role
        )
    say(f"Added the operator {name}.")
    note(f"Their role is {role}. `palmgate hub operator role` changes that.")
    _say_where(state)


def set_password(state: State, name: NameArgument, password_file: PasswordOption = None) -> None:
    """Set an operator's password, and sign them out."""
    with open_hub(state) as hub:
        AccountService(hub.store, who_asks()).set_password(name, ask_secret("password", password_file, twice=True))
    say(f"Set the password of {name}.")


def set_role(state: State, name: NameArgument, role: Annotated[Role, typer.Argument(metavar="ROLE")]) -> None:
    """Make an operator a viewer, a receptionist or an administrator, at once."""
    with open_hub(state) as hub:
        AccountService(hub.store, who_asks()).set_role(name, role)
    say(f"The role of {name} is {role}.")


def remove_operator(state: State, name: NameArgument) -> None:
    """Remove an operator, at once, and revoke the tokens that they made."""
    with open_hub(state) as hub:
        AccountService(hub.store, who_asks()).remove_operator(name)
    say(f"Removed the operator {name}.")


def list_operators(
    state: State, roles: Annotated[bool, typer.Option("--roles", help="With their roles.")] = False
) -> None:
    """List the operators."""
    with open_hub(state) as hub:
        for name in hub.store.accounts.operators():
            say(name, *[hub.store.accounts.role(name)] * roles)


def add_token(state: State, name: NameArgument, role: RoleOption = Role.VIEWER) -> None:
    """Make a token and print it. It cannot be shown again."""
    with open_hub(state) as hub:
        say(AccountService(hub.store, who_asks()).add_token(name, role=role))
    note(f"Its role is {role}.")
    _say_where(state)


def revoke_token(state: State, name: NameArgument) -> None:
    """Revoke a token, at once."""
    with open_hub(state) as hub:
        AccountService(hub.store, who_asks()).revoke_token(name)
    say(f"Revoked the token {name}.")


def list_tokens(state: State) -> None:
    """List the tokens: name, when made, by which operator, and role."""
    with open_hub(state) as hub:
        for each in hub.store.accounts.tokens():
            say(each.name, each.made.astimezone().isoformat(" ", "seconds"), each.operator, each.role)


def _say_where(state: State) -> None:
    from edge.hub.console.process import NOT_INSTALLED, is_installed

    settings = state.read_config().console
    if is_installed():
        note(f"While `palmgate hub serve` runs, the console is at {settings.listen}, port {settings.port}.")
    else:
        note(f"Warning: {NOT_INSTALLED}.")
