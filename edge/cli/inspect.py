"""`palmgate inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, Inputs, read_config
from edge.cli.printing import explained, say
from edge.core.errors import PalmgateError, Refusal


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A frame.")],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="PNG", help="Where to write; NAME-stages.png here by default.")
    ] = None,
    roi: options.RoiOption = False,
    depth: options.DepthOption = False,
    depth_unit: options.DepthUnitOption = None,
    pixel_pitch: options.PixelPitchOption = None,
    focal_length: options.FocalLengthOption = None,
    state: options.StateOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Draw what each stage makes of a frame."""
    read_config(config, state)
    inputs = Inputs.from_options(roi, depth, depth_unit, pixel_pitch, focal_length)
    try:
        frame = inputs.read(file)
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
