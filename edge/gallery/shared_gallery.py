"""A gallery that can be passed to worker processes."""

from functools import lru_cache

from edge.gallery.gallery import Gallery
from edge.store.store import Store
from edge.system.state_folder import StateFolder


class SharedGallery(Gallery):
    """Only its folder is sent. Each worker opens a connection of its own, once, and can only read."""

    def __reduce__(self) -> tuple[object, ...]:
        return _opened, (self.store.folder,)


@lru_cache(maxsize=3)  # an evaluation searches a gallery and its two halves
def _opened(folder: StateFolder) -> Gallery:
    return Gallery(Store(folder, read_only=True))
