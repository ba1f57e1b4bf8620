import os

import pytest


def missing(what):
    """Skip for want of something outside the project, or fail where everything must be there."""
    if os.environ.get("PALMGATE_NO_SKIP"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")
