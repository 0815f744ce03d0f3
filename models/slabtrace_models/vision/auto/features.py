"""The default method's features."""

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.images import Rgb
from slabtrace_models.vision.backbones import resnet


def features(rgb: Rgb) -> NDArray[np.float32]:
    view = cv2.resize(rgb, (224, 224), interpolation=cv2.INTER_AREA)
    maps = resnet.block_maps("resnet18", np.stack([view, np.rot90(view)]), stages=3)[::2]
    maps.append(cv2.cvtColor(view, cv2.COLOR_RGB2Lab).transpose(2, 0, 1)[None].astype(np.float32))
    pools = [pool(each, axis=(0, 2, 3)) for each in maps for pool in (np.mean, np.std)]
    return np.sqrt(np.concatenate(pools))
