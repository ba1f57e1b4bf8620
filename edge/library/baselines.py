"""The two published methods by themselves: plain RoIs, no quality check and no threshold."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.core.errors import PalmgateError
from edge.library.pictures import AnyPicture, first_roi
from edge.recognition.published import methods
from edge.recognition.published.collaborative import Collaborative
from edge.recognition.published.pnn import PNN
from firmware_bridge.frame import Modality


class Baseline:
    """Each sample is a picture, or features that `features` gave."""

    _modality: ClassVar[Modality]
    _shape: ClassVar[tuple[int, ...]]

    def __init__(self) -> None:
        self.classes_: NDArray[Any] = np.empty(0)  # the labels, in the order of `scores`
        self._classifier: PNN | Collaborative | None = None

    @classmethod
    def features(cls, sample: AnyPicture) -> NDArray[Any]:
        if isinstance(sample, np.ndarray) and sample.shape == cls._shape:
            return sample
        roi = first_roi(sample)
        if roi.modality is not cls._modality:
            raise PalmgateError(f"{cls.__name__} takes {cls._modality} data, not {roi.modality} data")
        return methods.features(roi)

    def fit(self, samples: Iterable[AnyPicture], labels: ArrayLike) -> Self:
        features, (classes, numbers) = self._stacked(samples), np.unique(np.asarray(labels), return_inverse=True)
        if numbers.shape != features.shape[:1]:
            raise PalmgateError(f"there are {len(features)} samples, and {numbers.size} labels")
        self.classes_, self._classifier = classes, methods.classifier(self._modality, features, numbers)
        return self

    def scores(self, samples: Iterable[AnyPicture]) -> NDArray[Any]:
        """(samples, classes). Higher is more alike."""
        if self._classifier is None:
            raise PalmgateError("call `fit` first")
        return self._classifier.scores(self._stacked(samples))

    def predict(self, samples: Iterable[AnyPicture]) -> NDArray[Any]:
        return np.asarray(self.classes_[self.scores(samples).argmax(axis=1)])

    def _stacked(self, samples: Iterable[AnyPicture]) -> NDArray[Any]:
        features = [] if isinstance(samples, str) else list(map(self.features, samples))
        if not features:
            raise PalmgateError("give a list of samples")
        return np.array(features)


class LdpPnn(Baseline):
    """Zhou and Wang 2018, for pictures. Its features are (896,) counts of local directional patterns."""

    _modality, _shape = Modality.IMAGE, (896,)


class FusionCr(Baseline):
    """Wang, Gai and Da 2020, for depth. Its features are (3, 900) counts of SIC, ST and MSMCC."""

    _modality, _shape = Modality.DEPTH, (3, 900)
