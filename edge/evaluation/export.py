"""Scores and features, for other tools."""

import csv
from pathlib import Path

import numpy as np

from edge.core.errors import Refusal
from edge.core.table import guarded
from edge.evaluation.frames import Frames
from edge.evaluation.sets import PalmSet
from edge.evaluation.trial import UNSCORED, Trial


def write_scores(path: Path, trial: Trial) -> None:
    """A row for each pair that has a score, and one with none for a probe that was compared with no palm."""
    gallery = list(map(guarded, trial.gallery))
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(["probe", "palm", "gallery_palm", "is_mate", "score", "reason"])
        for search in trial.searches:
            probe, palm, reason = guarded(str(search.probe.path)), guarded(search.probe.palm), search.reason
            scores = [] if search.scores is None else zip(gallery, search.scores.tolist(), strict=True)
            rows = [
                [probe, palm, other, int(other == palm), score, reason] for other, score in scores if score > UNSCORED
            ]
            table.writerows(rows or [[probe, palm, None, None, None, reason]])


def write_features(path: Path, palm_set: PalmSet, frames: Frames) -> int:
    """Those of the published method for the set's modality. Returns how many files had no RoI, and are left out."""
    extracted = zip(palm_set.samples, frames.features([sample.path for sample in palm_set.samples]), strict=True)
    features = {sample: each for sample, each in extracted if not isinstance(each, Refusal)}
    with path.open("wb") as file:
        np.savez_compressed(
            file,
            features=np.array(list(features.values())),
            path=[str(sample.path) for sample in features],
            palm=[sample.palm for sample in features],
            visit=[sample.visit for sample in features],
        )
    return len(palm_set.samples) - len(features)
