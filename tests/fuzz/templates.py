"""A changed template, as a hub or a stolen terminal could send it, through the gallery to a verdict."""

import warnings

import numpy as np

from edge.core.errors import PalmgateError
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.gallery.duplicates import owners_of
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack, unpack
from edge.recognition.matching.cascade import identify
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Templates
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality
from tests.fuzz import mutate
from tests.hands import capture
from tests.hub.bench import opened
from tests.recognition.rois import RATE

OWNER, NEIGHBOUR, STRANGER = 1, 2, 3


class Target:
    def __init__(self, folder):
        self._store = opened(StateFolder(folder / "state"))
        self._gallery = Gallery(self._store)
        self._templates = {modality: _template(OWNER, modality) for modality in Modality}
        for person in ("owner", "neighbour"):
            self._store.people.put(Person(person))
        for modality in Modality:
            self._store.palms.add("neighbour", pack([_template(NEIGHBOUR, modality)]))
            for hand in (OWNER, STRANGER):
                capture(hand, modality=modality)

    def feed(self, chance):
        modality = chance.choice(list(Modality))
        template = self._templates[modality]
        vector = pack([template]).vector
        vector = chance.choice((vector, vector, vector, bytes(len(vector)), mutate.in_bytes(vector, chance)))
        palm = PackedPalm(modality.value, vector, (_changed(template, chance),))
        with warnings.catch_warnings(action="error"):  # numpy's, of a NaN or an overflow
            try:
                templates = unpack(palm)
            except PalmgateError:
                return "refused"
            self._gallery.store.palms.erase("owner")
            owners_of(templates, self._gallery)
            self._store.palms.add("owner", palm)
            owner, stranger, neighbour = (
                identify(capture(hand, pose, modality), self._gallery, RATE)
                for hand, pose in ((OWNER, 3), (STRANGER, 3), (NEIGHBOUR, 0))
            )
        assert stranger.person is None, "a stranger was accepted"
        assert neighbour.person == "neighbour", "another member was shut out"
        assert owner.person in ("owner", None)
        assert 0 <= owner.score <= 1.5
        return "matches its owner" if owner.person else "matches nobody"


def _template(hand, modality):
    return Probe(capture(hand, 0, modality), None).template()


def _changed(template, chance):
    if chance.random() < 0.2:
        return mutate.in_bytes(template.to_bytes(), chance)
    record = Templates([template]).records.copy()
    for name in chance.sample(["placement", "placement", "shade", "signs", "usable", "sketch", "counts"], 2):
        field = record[name].reshape(-1)
        start = chance.randrange(len(field))
        part = chance.choice((np.s_[:], np.s_[start:], np.s_[start : start + 1], np.s_[start : start + 3]))
        with np.errstate(all="ignore"):
            if field.dtype.kind == "f":
                number = chance.choice([*mutate.FLOATS, chance.uniform(-2, 2), chance.uniform(0.5, 2)])
                field[part] = chance.choice((number, field[part] * number))
            else:
                stripes = np.frombuffer(chance.randbytes(chance.choice((1, 2, 15, 4000))), np.uint8)
                field[part] = chance.choice((0, 255, np.resize(stripes, len(field[part]))))
    return record.tobytes()
