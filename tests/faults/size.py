"""How much the harness does, and its seed."""

import os

QUICK = 0.2
PERCENT = float(os.environ.get("PALMGATE_FAULTS", QUICK))  # of the full size
SEED = int(os.environ.get("PALMGATE_FAULT_SEED", "0"))


def scaled(full, least=1):
    return max(round(full * PERCENT / 100), least)


def beyond_quick(test):
    """For a test that the quick form has no time for."""
    test.__test__ = PERCENT > QUICK
    return test
