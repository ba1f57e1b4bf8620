"""The searches that went worst, with pictures of the palms concerned."""

import heapq
from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.evaluation.frames import Frames
from edge.evaluation.sets import LabelledSample
from edge.evaluation.trial import UNSCORED, Search, Trial, mated, non_mated
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.published.curvature import curvature_image, curvatures
from firmware_bridge.frame import Modality

SHOWN = 8  # of each kind


@dataclass(frozen=True, slots=True)
class Failure:
    caption: str
    samples: list[tuple[str, LabelledSample]]  # what to show, each under a title


def worst_failures(whole: Trial, halves: list[Trial]) -> dict[str, list[Failure]]:
    """By kind, worst first. A kind with no failure is left out."""
    members = mated([whole])
    missed = [each for each in members if each.acquired and _is_missed(each, whole)]
    unusable = [each for each in members if not each.acquired]
    strangers = [(each, half) for half in halves for each in non_mated([half]) if each.rival]
    kinds = {
        "Members missed": [_failure(each, whole) for each in heapq.nsmallest(SHOWN, missed, key=_margin)],
        "Probes not acquired": [_failure(each, whole) for each in unusable[:SHOWN]],
        "Strangers who came closest": [
            _failure(*pair) for pair in heapq.nlargest(SHOWN, strangers, key=lambda pair: pair[0].rival_score)
        ],
    }
    return {kind: failures for kind, failures in kinds.items() if failures}


def picture(frames: Frames, sample: LabelledSample) -> bytes | None:
    """A PNG of the RoI (for depth, of its curvature), or of the whole frame if it has none, or None if unreadable."""
    try:
        roi = frames.roi(sample.path)
        grey: Array = curvature_image(curvatures(roi.values)[0]) if roi.modality is Modality.DEPTH else roi.values
    except Refusal:
        if sample.path in frames.unreadable:
            return None
        grey = _thumbnail(frames.frame(sample.path).pixels)
    return cv2.imencode(".png", np.rint(grey).clip(0, 255).astype(np.uint8))[1].tobytes()


def _thumbnail(pixels: Array) -> Array:
    grey = np.atleast_3d(np.nan_to_num(pixels.astype(np.float32))).mean(axis=2)
    size = [max(1, side * ROI_SIZE // max(grey.shape)) for side in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA) * 255 / (grey.max() or 1))


def _is_missed(search: Search, trial: Trial) -> bool:
    return search.rank != 1 or (trial.threshold is not None and search.admitted_as != search.probe.palm)


def _margin(search: Search) -> float:
    return search.mate_score - search.rival_score if search.rank else UNSCORED


def _failure(search: Search, trial: Trial) -> Failure:
    palm = search.probe.palm
    first_enrolled = {sample.palm: sample for sample in reversed(trial.split.enrolled)}
    samples = [("probe", search.probe)]
    if palm in trial.members:
        samples.append((f"own palm: {_score(search.mate_score)}", first_enrolled[palm]))
    if search.rival:
        samples.append((f"palm {search.rival}: {_score(search.rival_score)}", first_enrolled[search.rival]))
    remarks = [f"{search.probe.path.parent.name}/{search.probe.path.name}", f"palm {palm}"]
    if search.rank:
        remarks.append(f"rank {search.rank}")
    if palm in trial.not_enrolled:
        remarks.append(f"not enrolled: {trial.not_enrolled[palm]}")
    elif search.reason:
        remarks.append(search.reason)
    return Failure(", ".join(remarks), samples)


def _score(score: float) -> str:
    return f"{score:.3g}" if score > UNSCORED else "no score"
