"""`palmgate inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.options import EXIT_REFUSED, Inputs, State
from edge.cli.printing import explained, say
from edge.core.errors import PalmgateError, Refusal


def inspect(
    state: State,
    inputs: Inputs,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A frame.")],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="PNG", help="Where to write; NAME-stages.png here by default.")
    ] = None,
) -> None:
    """Draw what each stage makes of a frame."""
    state.read_config()
    try:
        frame = inputs.read(file, to_show=True)
    except Refusal as refusal:
        raise PalmgateError(f"{file}: {explained(refusal)}") from refusal
    out = out or Path(f"{file.stem}-stages.png")
    if out.suffix.lower() != ".png":
        raise PalmgateError(f"--out {out}: the name must end in .png, so that no other file is overwritten")
    if out.exists() and out.samefile(file):
        raise PalmgateError(f"--out would overwrite the frame {file}")

    from edge.diagnostics.stages import draw_stages

    stages = draw_stages(frame)
    stages.picture.save(out, "PNG")
    say("picture", out)
    say("quality", None if stages.quality is None else f"{stages.quality:.2f}")
    say("advice", stages.refusal and explained(stages.refusal))
    if stages.refusal:
        raise typer.Exit(EXIT_REFUSED)
