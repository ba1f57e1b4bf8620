import csv
from collections import defaultdict

import pytest

from tests.cli.conftest import palmgate, state  # noqa: F401


@pytest.fixture(scope="session")
def files(real_palms):
    """The files of a real set that have a role: one list for each palm, in the manifest's order."""

    def of(name, role):
        palms = defaultdict(list)
        with (real_palms / name / "manifest.csv").open(newline="") as manifest:
            for row in csv.DictReader(manifest):
                if row["role"] == role:
                    palms[row["palm"]].append(real_palms / name / row["path"])
        return list(palms.values())

    return of
