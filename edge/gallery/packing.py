"""Between templates and the bytes in which a palm is stored and shared."""

from collections.abc import Sequence

from edge.core.errors import PalmgateError
from edge.core.palm import PackedPalm
from edge.recognition.matching import scan
from edge.recognition.matching.template import Template, Templates, palm_vector
from firmware_bridge.frame import Modality


def pack(templates: Sequence[Template]) -> PackedPalm:
    vector = palm_vector(templates)
    samples = tuple(template.to_bytes() for template in templates)
    return PackedPalm("depth" if templates[0].modality is Modality.DEPTH else "image", vector.tobytes(), samples)


def unpack(palm: PackedPalm) -> list[Template]:
    """Raises PalmgateError if this release could not search it."""
    templates = [Template.from_bytes(sample) for sample in palm.samples]
    if len(palm.vector) != scan.SCAN_SIZE or any(template.modality != palm.modality for template in templates):
        raise PalmgateError("a template is damaged")
    if not Templates(templates).are_possible():
        raise PalmgateError("a template is damaged: no camera could have made it")
    return templates
