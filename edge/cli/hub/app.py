"""The `palmgate hub` group."""

import typer

from edge.cli.hub import accounts, doors, enrolment, setup
from edge.cli.options import add_command

app = typer.Typer(help="One list of people for many doors.", no_args_is_help=True, rich_markup_mode=None)
add_command(app, "init", setup.init)
add_command(app, "serve", setup.serve)
add_command(app, "add-terminal", setup.add_terminal)
add_command(app, "remove-terminal", setup.remove_terminal)
add_command(app, "replace-key", setup.replace_key)
add_command(app, "resume-sync", setup.resume_sync)
add_command(app, "terminals", setup.terminals)
add_command(app, "enroll", enrolment.enroll)
add_command(app, "confirm", enrolment.confirm)
add_command(app, "adopt", enrolment.adopt)
add_command(app, "unlock", doors.unlock)
add_command(app, "lockdown", doors.lockdown)
add_command(app, "release", doors.release)
add_command(app, "unblock", doors.unblock)
add_command(app, "selftest", doors.selftest)
add_command(accounts.operator, "add", accounts.add_operator)
add_command(accounts.operator, "password", accounts.set_password)
add_command(accounts.operator, "role", accounts.set_role)
add_command(accounts.operator, "remove", accounts.remove_operator)
add_command(accounts.operator, "list", accounts.list_operators)
add_command(accounts.token, "add", accounts.add_token)
add_command(accounts.token, "revoke", accounts.revoke_token)
add_command(accounts.token, "list", accounts.list_tokens)
app.add_typer(accounts.operator, name="operator")
app.add_typer(accounts.token, name="token")
