"""An evaluation as one HTML file that loads nothing else and runs no script."""

import base64
from collections.abc import Iterable
from html import escape

from edge.evaluation.evaluation import Evaluation
from edge.evaluation.failures import Failure, picture, worst_failures
from edge.evaluation.frames import Frames
from edge.evaluation.plots import charts
from edge.evaluation.tables import LEGEND, Table, heading, tables

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>palmgate evaluation</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; max-width: 1040px; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin: 1.8em 0 .5em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3em 1.6em .3em 0; border-bottom: 1px solid #ddd }
figure { display: inline-block; vertical-align: top; margin: 0 1em 1.2em 0; width: 490px; max-width: 100% }
figure figure { width: 128px; margin: 0 .6em 0 0; font-size: 12px }
p, figcaption { overflow-wrap: anywhere }
img { max-width: 100% }
</style>
<h1>palmgate evaluation</h1>
"""
_TERMS = (
    "A comparison sets one probe against one palm: FMR is the share of other palms that pass, and FNMR the share of "
    "own palms that fail. A search sets one probe against the gallery: FPIR is the share of strangers for whom any "
    "palm passes, and FNIR the share of members whose own palm does not come first and pass. "
    "The charts and pictures are of the last experiment."
)


def render(evaluation: Evaluation, frames: Frames) -> str:
    results = evaluation.results
    parts = [_HEAD, _element("p", heading(results)), _element("p", LEGEND), *map(_table, tables(results))]
    parts += [_element("h2", "Curves and scores"), _element("p", _TERMS)]
    parts += [_figure(title, _image(svg, "svg+xml", title)) for title, svg in charts(evaluation)]
    for kind, failures in worst_failures(evaluation.whole, evaluation.halves).items():
        parts += [_element("h2", kind), *(_failure(failure, frames) for failure in failures)]
    return "\n".join([*parts, "</html>\n"])


def _table(table: Table) -> str:
    header, *rows = table.rows
    body = "".join(_row("td", row) for row in rows)
    return f"{_element('h2', table.title)}<table>{_row('th', header)}{body}</table>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"


def _failure(failure: Failure, frames: Frames) -> str:
    pictures = []
    for title, sample in failure.samples:
        png = picture(frames, sample)
        pictures.append(_figure(title, _image(png, "png", sample.path.name) if png else "unreadable"))
    return _figure(failure.caption, "".join(pictures))


def _figure(caption: str, html: str) -> str:
    return f"<figure>{_element('figcaption', caption)}{html}</figure>"


def _image(data: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
