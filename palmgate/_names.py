"""Every public name."""

from edge.core.errors import PalmgateError, Refusal, StoreFault
from edge.gallery.people_service import NoSuchPerson
from edge.library.baselines import FusionCr, LdpPnn
from edge.library.gallery import Compared, Enrolled, Gallery, compare
from edge.library.pictures import BadPicture, Depth, Picture, Roi, extract_roi
from edge.terminal.identification import Identification

__all__ = [
    "BadPicture",
    "Compared",
    "Depth",
    "Enrolled",
    "FusionCr",
    "Gallery",
    "Identification",
    "LdpPnn",
    "NoSuchPerson",
    "PalmgateError",
    "Picture",
    "Refusal",
    "Roi",
    "StoreFault",
    "compare",
    "extract_roi",
]
