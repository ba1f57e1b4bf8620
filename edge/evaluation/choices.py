"""What `evaluate` can be asked for. Kept apart so that the command line can name these without loading numpy."""

from enum import StrEnum

DEFAULT_FPIRS = (0.01, 0.001)


class Method(StrEnum):
    CASCADE = "cascade"
    LDP_PNN = "ldp-pnn"
    FUSION_CR = "fusion-cr"


class Protocol(StrEnum):
    VISITS = "visits"
    LDP_PAPER = "ldp-paper"
    FUSION_PAPER = "fusion-paper"
