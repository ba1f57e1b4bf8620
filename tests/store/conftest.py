from tests.gallery.conftest import folder, gallery, other, store

__all__ = ["folder", "gallery", "other", "store"]
