"""The `palmgate hub` group."""

import typer

from edge.cli import hub, hub_accounts, hub_doors, hub_people

app = typer.Typer(help="One list of people for many doors.", no_args_is_help=True, rich_markup_mode=None)
app.command("init")(hub.init)
app.command("serve")(hub.serve)
app.command("add-terminal")(hub.add_terminal)
app.command("remove-terminal")(hub.remove_terminal)
app.command("replace-key")(hub.replace_key)
app.command("terminals")(hub.terminals)
app.command("enroll")(hub_people.enroll)
app.command("confirm")(hub_people.confirm)
app.command("adopt")(hub_people.adopt)
app.command("unlock")(hub_doors.unlock)
app.command("lockdown")(hub_doors.lockdown)
app.command("release")(hub_doors.release)
app.command("unblock")(hub_doors.unblock)
app.command("selftest")(hub_doors.selftest)
app.add_typer(hub_accounts.operator, name="operator")
app.add_typer(hub_accounts.token, name="token")
