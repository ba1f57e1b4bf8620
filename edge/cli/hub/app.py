"""The `palmgate hub` group."""

import typer

from edge.cli.hub import accounts, doors, enrolment, setup

app = typer.Typer(help="One list of people for many doors.", no_args_is_help=True, rich_markup_mode=None)
app.command("init")(setup.init)
app.command("serve")(setup.serve)
app.command("add-terminal")(setup.add_terminal)
app.command("remove-terminal")(setup.remove_terminal)
app.command("replace-key")(setup.replace_key)
app.command("terminals")(setup.terminals)
app.command("enroll")(enrolment.enroll)
app.command("confirm")(enrolment.confirm)
app.command("adopt")(enrolment.adopt)
app.command("unlock")(doors.unlock)
app.command("lockdown")(doors.lockdown)
app.command("release")(doors.release)
app.command("unblock")(doors.unblock)
app.command("selftest")(doors.selftest)
app.add_typer(accounts.operator, name="operator")
app.add_typer(accounts.token, name="token")
