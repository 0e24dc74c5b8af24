"""How good a piece of news is. Each view has its own colours for that."""

from typing import Literal

Tone = Literal["good", "caution", "bad"]

VERDICT_TONES: dict[str, Tone] = {
    "verified": "good",
    "failing": "bad",
    "partial": "caution",
    "unverified": "caution",
}
