"""Which palmgate this is."""

from functools import cache


@cache
def own_version() -> str:
    from importlib.metadata import version

    return version("palmgate")
