"""`enrol FOLDER [SET]...` makes a gallery and probes, and notes each decision. `compare FOLDER` decides again.

Each SET adds real palms to the simulated ones: a manifest of whole-hand images.
"""

import json
import pickle
import platform
import sys
from collections import defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path

from edge.core.config import Config
from edge.core.errors import Refusal
from edge.evaluation.sets import read_set
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.recognition.capture import acquire
from edge.recognition.matching import cascade
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand

MEMBERS, STRANGERS = 10, 5
RATE = Config().false_accept_rate


def simulated_palms():
    for modality in Modality:
        for seed in range(MEMBERS + STRANGERS):
            yield f"{modality}-{seed}", seed < MEMBERS, [SimulatedHand(seed).frame(modality, pose) for pose in range(4)]


def real_palms(path):
    files = defaultdict(list)
    for sample in sorted(read_set(Path(path)).samples, key=lambda sample: sample.visit):
        files[sample.palm].append(sample.path)
    for index, (palm, paths) in enumerate(list(files.items())[: MEMBERS + STRANGERS]):
        yield f"{Path(path).name}-{palm}", index < MEMBERS, [read_frame(file) for file in (paths[-1], *paths[:-1][:3])]


def decide(frame, gallery):
    try:
        verdict = cascade.identify(acquire(frame), gallery, RATE)
    except Refusal as refusal:
        return [refusal.reason, None, 0]
    return [verdict.reason, verdict.person, float(verdict.score)]


def enrol(gallery, folder, *sets):
    probes = {}
    for name, is_member, (probe, *samples) in chain(simulated_palms(), *map(real_palms, sets)):
        probes[name] = probe
        if is_member:
            with suppress(Refusal):  # the probe is then a stranger's
                captures = {str(index): acquire(sample) for index, sample in enumerate(samples)}
                Enroller(gallery, RATE).enrol(Candidate(name, captures))
    (folder / "probes").write_bytes(pickle.dumps(probes))
    (folder / "decisions").write_text(json.dumps({name: decide(probe, gallery) for name, probe in probes.items()}))


def compare(gallery, folder):
    there = json.loads((folder / "decisions").read_text())
    here = {name: decide(probe, gallery) for name, probe in pickle.loads((folder / "probes").read_bytes()).items()}
    differing = [f"{name}: {there[name]} became {here[name]}" for name in there if here[name][:2] != there[name][:2]]
    accepts = sum(person is not None for _, person, _ in here.values())
    drift = max(abs(here[name][2] - there[name][2]) for name in there)
    print(f"{platform.machine()}: {len(here) - len(differing)} of {len(here)} decisions agree, with {accepts} accepts.")
    print(f"Scores differ by at most {drift:.4f}.")
    if differing or not accepts:
        sys.exit("\n".join(differing) or "Nobody was accepted.")


if __name__ == "__main__":
    step, folder = {"enrol": enrol, "compare": compare}[sys.argv[1]], Path(sys.argv[2])
    with Store.open(StateFolder(folder / "state")) as store:
        step(Gallery(store), folder, *sys.argv[3:])
