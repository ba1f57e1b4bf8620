"""The two measurements behind the threshold and the scan, on a set of real palms.

python -m edge.evaluation.strangers tail SET     how rarely a stranger reaches each score against one palm
python -m edge.evaluation.strangers crowd SET    how many members are lost as the gallery grows
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from edge.core.config import Config
from edge.core.errors import Refusal
from edge.core.person import Person
from edge.evaluation.choices import Method
from edge.evaluation.frames import Frames
from edge.evaluation.protocols import by_palm
from edge.evaluation.sets import read_set
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.capture import Capture, acquire, in_even_light
from edge.recognition.matching.cascade import identify, verify
from edge.recognition.matching.finalists import Finalists, Palm, Ranking
from edge.recognition.matching.probe import Probe, RoiView
from edge.recognition.matching.template import Template
from edge.recognition.relief import Relief
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.files import read_frame

_TURN, _SHIFT = 12, 6  # degrees and pixels, at most, for each half of a distractor
_SEAM = 6  # pixels
_SAMPLES = 3  # of an enrolment

app = typer.Typer(add_completion=False)


@app.command()
def tail(path: Path, pairs: int = 100_000, second_search: bool = False, all_samples: bool = False) -> None:
    """Print the score that one pair of different palms in 10, 100, ... exceeds.

    Each probe meets the enrolments that the scan finds most like it, and they are verified as a door's finalists are.
    With --all-samples every sample is a probe, and each three samples of a palm in turn are an enrolment.
    """
    enrolled, probes = _read(path)
    enrolments = [*enrolled.items()]
    if all_samples:
        later = [(palm, [each for owner, each in probes if owner == palm]) for palm in enrolled]
        enrolments += [(palm, own[at : at + _SAMPLES]) for palm, own in later for at in range(0, len(own), _SAMPLES)]
        probes += [(palm, capture) for palm, captures in enrolled.items() for capture in captures]
    ranking, scores = Ranking([Palm(0, palm, _templates(captures)) for palm, captures in enrolments]), list[float]()
    for owner, capture in probes:
        probe = Probe((second_search and in_even_light(capture)) or capture, None, without_marks=second_search)
        others = [palm for palm in ranking.best(probe.queries)[0] if palm.person != owner]
        scores += [found.score for _, found in verify(probe, Finalists(others[: -(-pairs // len(probes))]), needed=1)]
    scores.sort(reverse=True)
    exceeded = {f"1 in {10**k}": round(scores[len(scores) // 10**k], 3) for k in range(1, len(str(len(scores))))}
    print(json.dumps({"pairs": len(scores), **exceeded, "highest": round(scores[0], 3)}))


@app.command()
def crowd(path: Path, size: Annotated[list[int] | None, typer.Option()] = None) -> None:
    """Print, for the set's own palms and then among each number of distractors, the members lost and turned away."""
    enrolled, probes = _read(path)
    distractors = _distractors([capture for captures in enrolled.values() for capture in captures])
    with tempfile.TemporaryDirectory() as folder, Store.open(StateFolder(Path(folder))) as store:
        gallery, added = Gallery(store), 0
        for palm, captures in enrolled.items():
            _add(gallery, palm, _templates(captures))
        for total in (0, *(size or (10_000, 100_000))):
            with store.database.transaction():
                for number in range(added, total):
                    _add(gallery, f"distractor {number}", [next(distractors)] * 3)
            added, lost, turned_away, wrong = total, 0, 0, 0
            for owner, capture in probes:
                verdict = identify(capture, gallery, Config().false_accept_rate)
                lost += all(palm.person != owner for palm, _ in verdict.compared)
                turned_away += verdict.person != owner
                wrong += verdict.person not in (None, owner)
            counts = {"probes": len(probes), "lost_by_scan": lost, "turned_away": turned_away, "wrong_accepts": wrong}
            print(json.dumps({"distractors": total, **counts}), flush=True)


def _distractors(captures: Sequence[Capture]) -> Iterator[Template]:
    """The top of one real RoI blended into the bottom of another, each mirrored, turned and shifted.

    A mirrored left palm is laid out like a right one, so these are as close to the members as other people are.
    """
    random = np.random.default_rng(0)
    blend = (1 / (1 + np.exp((np.arange(ROI_SIZE, dtype=np.float32) - ROI_SIZE / 2) / _SEAM)))[:, None]
    while True:
        halves = []
        for index in random.integers(len(captures), size=2):
            move: Array = cv2.getRotationMatrix2D((ROI_SIZE / 2, ROI_SIZE / 2), random.uniform(-_TURN, _TURN), 1)
            move[:, 2] += random.uniform(-_SHIFT, _SHIFT, 2)
            mirrored = cv2.flip(captures[index].relief.roi.values, 1)
            halves.append(cv2.warpAffine(mirrored, move, mirrored.shape, borderMode=cv2.BORDER_REFLECT))
        values = blend * halves[0] + (1 - blend) * halves[1]
        yield RoiView(captures[index].hand, Relief(replace(captures[index].relief.roi, values=values))).template()


def _read(path: Path) -> tuple[dict[str, list[Capture]], list[tuple[str, Capture]]]:
    """Each palm's captures from visit 1, and every capture from visit 2 with its palm."""
    frames = Frames(read_frame, Method.CASCADE, lambda file, refusal: print(f"{file}: {refusal}"))
    captures = {}
    for sample in read_set(path).samples:
        with suppress(Refusal):
            captures[sample] = acquire(frames.frame(sample.path))
    first = by_palm(sample for sample in captures if sample.visit == 1)
    enrolled = {palm: [captures[sample] for sample in samples] for palm, samples in first.items()}
    return enrolled, [(sample.palm, capture) for sample, capture in captures.items() if sample.visit == 2]


def _templates(captures: Sequence[Capture]) -> list[Template]:
    return [Probe(capture, None).template() for capture in captures]


def _add(gallery: Gallery, person: str, templates: Sequence[Template]) -> None:
    gallery.store.people.put(Person(person))
    gallery.store.palms.add(person, pack(templates))


if __name__ == "__main__":
    app()
