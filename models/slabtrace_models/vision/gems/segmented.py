"""A segmented photo, from which every feature is taken."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2

from slabtrace_models.vision.gems.segmentation import Pixels, grey

Space = Literal["rgb", "hsv", "lab"]

_CONVERSIONS = {"hsv": cv2.COLOR_RGB2HSV_FULL, "lab": cv2.COLOR_RGB2Lab}


@dataclass
class SegmentedPhoto:
    rgb: Pixels
    mask: Pixels

    @cached_property
    def grey(self) -> Pixels:
        """Grey levels, with the backdrop at zero."""
        masked: Pixels = grey(self.rgb) * self.mask
        return masked

    def colours(self, space: Space) -> Pixels:
        """Three channels from 0 to 255, the backdrop included."""
        return self.rgb if space == "rgb" else cv2.cvtColor(self.rgb, _CONVERSIONS[space])
