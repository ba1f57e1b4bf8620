"""`palmgate evaluate`."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED, Inputs, State
from edge.cli.printing import explained, note, progress, say, say_json
from edge.core.errors import PalmgateError
from edge.evaluation.choices import DEFAULT_FPIRS, Method, Protocol

if TYPE_CHECKING:
    from edge.evaluation.evaluation import Results


def evaluate(
    state: State,
    inputs: Inputs,
    path: Annotated[
        Path, typer.Argument(metavar="SET", help="A manifest.csv, a folder for each palm, or a public database.")
    ],
    method: Annotated[Method, typer.Option(help="The door's cascade, or a published method alone.")] = Method.CASCADE,
    protocol: Annotated[
        Protocol | None, typer.Option(help="By default the paper's, for its own method and database; otherwise visits.")
    ] = None,
    fpir: Annotated[
        list[float] | None,
        typer.Option(metavar="RATE", help="Give FNIR at this FPIR; may be repeated. By default 0.01 and 0.001."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report. It holds pictures of palms.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write every score, as CSV.")] = None,
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the published method's features, as .npz.")
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Measure accuracy on a set of labelled palms. The terminal's own gallery is not touched."""
    settings = state.read_config()
    for rate in fpir or ():
        if not 0 <= rate < 1:
            raise PalmgateError(f"--fpir is a share from 0 to below 1, such as 0.001 for 0.1%, not {rate:g}")
    _check_outputs(report, scores, features)

    from edge.evaluation import evaluation, export
    from edge.evaluation.door_method import DoorMethod
    from edge.evaluation.frames import Frames
    from edge.evaluation.protocols import default_protocol
    from edge.evaluation.published_method import PublishedMethod
    from edge.evaluation.sets import Layout, read_set
    from edge.system.signals import unwinding_on_stop
    from edge.system.workers import Workers

    palm_set = read_set(path, method, wants_rois=inputs.is_roi)
    inputs = replace(inputs, is_roi=inputs.is_roi or palm_set.layout is Layout.IITD_ROIS)
    protocol = protocol or default_protocol(palm_set, method)
    with unwinding_on_stop(), Workers.for_job(len(palm_set.samples), state.folder) as workers:
        frames = Frames(inputs.read, method, lambda file, refusal: note(f"{file}: {explained(refusal)}"), workers)
        matcher = (
            DoorMethod(settings.false_accept_rate, frames, progress)
            if method is Method.CASCADE
            else PublishedMethod(method, frames, progress)
        )
        done = evaluation.evaluate(palm_set, matcher, method, protocol, fpir or DEFAULT_FPIRS, keep_scores=bool(scores))
        if as_json:
            say_json(msgspec.to_builtins(done.results))
        else:
            _say_tables(done.results)
        if report:
            from edge.evaluation.report import render

            report.write_text(render(done, frames), encoding="utf-8", errors="backslashreplace")
            note(f"Wrote {report}.")
        if scores:
            export.write_scores(scores, done.whole)
        if features and (left_out := export.write_features(features, palm_set, frames)):
            note(f"{features} leaves out the files in which no palm was found: {left_out:,}.")
    if frames.unreadable:
        raise typer.Exit(EXIT_REFUSED)


def _check_outputs(report: Path | None, scores: Path | None, features: Path | None) -> None:
    """Before the long run, not after it."""
    if report and find_spec("matplotlib") is None:
        raise PalmgateError("--report needs matplotlib: install it with `pip install 'palmgate[report]'`")
    if scores and scores.is_file():
        with scores.open("rb") as earlier:
            if not earlier.readline(100).startswith(b"probe,palm,gallery_palm,"):
                raise PalmgateError(f"--scores {scores}: that is some other table, so it is left alone")
    outputs = (
        ("--report", report, (".html", ".htm")),
        ("--scores", scores, (".csv",)),
        ("--features", features, (".npz",)),
    )
    for option, path, ends in outputs:
        if path and path.suffix.lower() not in ends:
            raise PalmgateError(
                f"{option} {path}: the name must end in {ends[0]}, so that no other file is overwritten"
            )
        if path and (path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK)):
            raise PalmgateError(f"{option} {path}: a file cannot be written there")


def _say_tables(results: "Results") -> None:
    from edge.evaluation.tables import LEGEND, heading, tables

    say(heading(results))
    say(LEGEND)
    for table in tables(results):
        widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
        say()
        say(table.title)
        for row in table.rows:
            say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
