"""Palmprint recognition: cut a palm, compare two, or enrol and identify people. The first name used loads the rest."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from palmgate._names import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if not name.startswith("_") or name == "__all__":
            names = import_module("palmgate._names")
            if name in ("__all__", *names.__all__):
                return getattr(names, name)
        raise AttributeError(f"module 'palmgate' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("palmgate._names").__all__
