from tests.gallery.conftest import folder

__all__ = ["folder"]
