"""Every command. Each imports numpy, OpenCV and onnxruntime only when it runs, so help stays quick."""

from typing import Annotated

import typer

from edge.cli import (
    aim,
    audits,
    backup,
    bench,
    bridge,
    check_config,
    demo,
    door,
    enroll,
    evaluate,
    events,
    groups,
    identify,
    inspect,
    pair,
    people,
    rules,
    run,
    selftest,
    site,
    unlock,
    wiring,
)
from edge.cli.hub.app import app as hub_app
from edge.cli.options import add_command
from edge.cli.printing import say
from edge.system.version import own_version

app = typer.Typer(
    help="A palmprint door terminal for CCD images and depth frames.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _say_version(is_asked: bool) -> None:
    if is_asked:
        say(f"palmgate {own_version()}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_say_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


add_command(app, "demo", demo.demo)
add_command(app, "run", run.run)
add_command(app, "bridge", bridge.bridge)
add_command(app, "door", door.door)
add_command(app, "aim", aim.aim)
add_command(app, "wiring", wiring.wiring)
add_command(app, "unlock", unlock.unlock)
add_command(app, "lock", unlock.lock)
add_command(app, "enroll", enroll.enroll)
add_command(app, "identify", identify.identify)
add_command(app, "list", people.list_people)
add_command(app, "remove", people.remove)
add_command(app, "rules", rules.rules)
add_command(app, "suspend", rules.suspend)
add_command(app, "resume", rules.resume)
app.add_typer(groups.group_app, name="group")
app.add_typer(groups.schedule_app, name="schedule")
add_command(app, "site", site.site)
add_command(app, "palms", audits.palms)
add_command(app, "who", audits.who)
add_command(app, "attendance", audits.attendance)
add_command(app, "export", audits.export)
add_command(app, "backup", backup.backup)
add_command(app, "restore", backup.restore)
add_command(app, "pair", pair.pair)
add_command(app, "unpair", pair.unpair)
app.add_typer(hub_app, name="hub")
add_command(app, "events", events.events)
add_command(app, "inspect", inspect.inspect)
add_command(app, "check-config", check_config.check_config)
add_command(app, "selftest", selftest.selftest)
add_command(app, "evaluate", evaluate.evaluate)
add_command(app, "bench", bench.bench)
