"""Upgrades the contents of model files from earlier releases, as they are loaded.

Renamed fields need no step here, since they keep their stored names through `msgspec.field`. The
cards in a plant's Redis rely on that too. The classes in TRUSTED_TYPES have kept their paths.
"""

from msgspec.structs import replace

from slabtrace_models.calibration.card import Card


def upgrade_card(card: Card, format_version: int) -> Card:
    """In format 1, "auto" for frames meant today's "fast", applied to the whole frame."""
    if format_version == 1 and card.frames and card.frames.method == "auto":
        return replace(card, frames=replace(card.frames, method="fast:whole-frame"))
    return card
