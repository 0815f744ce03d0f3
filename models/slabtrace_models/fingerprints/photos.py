"""Photos as matching uses them: in grey, with an image pyramid and the outline of their stone."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from slabtrace_models.data import images
from slabtrace_models.fingerprints.keypoints import Array, Keypoints, find_keypoints
from slabtrace_models.segmentation.piece import Piece, Scene
from slabtrace_models.segmentation.polygons import fill, resized, transformed
from slabtrace_models.segmentation.scene import read_scene

MAX_SIDE_PX = 4096  # a descriptor has 12 bits for each of x and y


@dataclass(frozen=True, eq=False)
class GreyImage:
    grey: Array
    _levels: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> Array:
        return np.array(self.grey.shape[::-1])

    def level(self, number: int) -> Array:
        """Halved `number` times. Its pixel (x, y) is the image's (x, y) times 2 ** `number`."""
        if number and number not in self._levels:
            self._levels[number] = cv2.pyrDown(np.asarray(self.level(number - 1), np.float32))
        return self._levels.get(number, self.grey)

    def sample(self, xy: Array, spacing: float) -> Array:
        """The grey levels at points that are `spacing` pixels apart, without aliasing."""
        number = int(np.log2(max(1, 1.2 * spacing)))
        at = xy * np.float32(0.5**number)
        found = cv2.remap(self.level(number), at, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        return np.asarray(found, np.float32)


@dataclass(frozen=True, eq=False)
class PieceImage(GreyImage):
    """One piece of a photo, set square.

    `mask` is 255 on its stone, and `to_original` maps its pixels to those of the photo's file.
    """

    mask: Array
    outline: Array
    to_original: Array
    source: Piece

    @cached_property
    def stone_share(self) -> float:
        return cv2.countNonZero(self.mask) / self.mask.size

    def covers(self, points: Array) -> Array:
        """Whether each point is on the stone."""
        x, y = np.rint(points).astype(int).T
        inside = (x >= 0) & (y >= 0) & (x < self.mask.shape[1]) & (y < self.mask.shape[0])
        return np.asarray(inside & (self.mask[y * inside, x * inside] > 0))


@dataclass(frozen=True, eq=False)
class GreyPhoto(GreyImage):
    """An image file's pixels, reduced to at most MAX_SIDE_PX."""

    data: bytes = field(repr=False)
    original_size: tuple[int, int]

    @classmethod
    def decode(cls, data: bytes) -> "GreyPhoto":
        """Raises BadInput for what is not a whole image."""
        width, height, media_type = images.check_image(data)
        grey = None
        if media_type == "image/jpeg":
            # A JPEG holds its grey apart from its colours, so this takes a third of the time.
            grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
        if grey is None or grey.shape != (height, width):
            grey = cv2.cvtColor(images.decode_image(data, MAX_SIDE_PX), cv2.COLOR_RGB2GRAY)
        if (scale := MAX_SIDE_PX / max(grey.shape)) < 1:
            size = [max(1, round(side * scale)) for side in (width, height)]
            grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        return cls(grey, data, (width, height))

    @cached_property
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.grey)

    @cached_property
    def scene(self) -> Scene:
        return read_scene(self.data)

    @property
    def frame(self) -> Piece:
        """The whole photo, taken as one piece."""
        return Piece.whole_frame(self.original_size)

    def to_original(self, points: Array) -> Array:
        return resized(points, tuple(self.size), self.original_size)

    def cut_out(self, piece: Piece) -> PieceImage:
        pixels, mask, to_original = piece.face(self.grey)
        outline = transformed(piece.outline, np.linalg.inv(to_original))
        return PieceImage(pixels, mask, outline, to_original, piece)

    def surroundings(self) -> PieceImage:
        """All of the photo that lies outside its pieces."""
        frame, size = self.cut_out(self.frame), tuple(self.size)
        holes = [resized(piece.outline, self.original_size, size) for piece in self.scene.pieces]
        return replace(frame, mask=fill(self.grey.shape[::-1], frame.outline, holes))

    def main_piece(self) -> PieceImage:
        """The largest piece, or the whole frame where none was found."""
        return self.cut_out(next(iter(self.scene.pieces), self.frame))
