"""A photo as fingerprints see it, and its print: 16 bytes for each of its spots."""

import struct
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slabtrace.errors import BadInput
from slabtrace_models.data import images
from slabtrace_models.fingerprints.keypoints import Array, Keypoints, find_keypoints

FORMAT_VERSION = 1
KEY_BITS = 18
MARK_BITS = 40

_MAX_SIDE = 4096  # a mark has 12 bits for each of x and y
_ENOUGH_KEYPOINTS = 400
_LEAST_COARSE_SIDE = 160
_SIZE_STEPS_AN_OCTAVE = 24
_HEADER = struct.Struct("<6sHI")
_MAGIC = b"SLABFP"


@dataclass(frozen=True)
class Descriptors:
    """For each spot: the index's list for it, 64 bits to compare, and its packed place and pose."""

    keys: Array
    signatures: Array
    marks: Array

    @classmethod
    def of(cls, keypoints: Keypoints) -> "Descriptors":
        signs = keypoints.terms > 0
        x, y = (
            np.rint(part).astype(np.int64)
            for part in (keypoints.places.real, keypoints.places.imag)
        )
        size = np.rint(np.log2(abs(keypoints.poses)) * _SIZE_STEPS_AN_OCTAVE).astype(np.int64)
        angle = np.rint(np.angle(keypoints.poses) * 128 / np.pi).astype(np.int64) & 255
        return cls(
            keys=signs[:, :KEY_BITS] @ (1 << np.arange(KEY_BITS)),
            signatures=np.packbits(signs[:, KEY_BITS:], axis=1),
            marks=x << 28 | y << 16 | size << 8 | angle,
        )

    @classmethod
    def loads(cls, data: bytes) -> "Descriptors":
        if len(data) < _HEADER.size or not data.startswith(_MAGIC):
            raise BadInput("not a fingerprint")
        _, version, count = _HEADER.unpack_from(data)
        if version != FORMAT_VERSION:
            raise BadInput(f"the fingerprint has format {version}; this is {FORMAT_VERSION}")
        if len(data) != _HEADER.size + 16 * count:
            raise BadInput("the fingerprint is truncated or damaged")
        packed = np.frombuffer(data, "<i8", count, _HEADER.size)
        signatures = np.frombuffer(data, np.uint8, offset=_HEADER.size + 8 * count)
        keys = packed >> MARK_BITS & (1 << KEY_BITS) - 1
        return cls(keys, signatures.reshape(-1, 8), packed & (1 << MARK_BITS) - 1)

    def dumps(self) -> bytes:
        packed: Array = (self.keys << MARK_BITS | self.marks).astype("<i8")
        header = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(self.keys))
        return header + packed.tobytes() + self.signatures.tobytes()

    def codes(self) -> Array:
        """All of each spot's bits, 16 bytes a row."""
        return np.hstack([self.signatures, self.keys.astype("<i8").view(np.uint8).reshape(-1, 8)])


def unpack_marks(marks: Array) -> tuple[Array, Array]:
    """Places and poses, as in `Keypoints`."""
    places = (marks >> 28 & 4095) + 1j * (marks >> 16 & 4095)
    sizes = 2 ** ((marks >> 8 & 255) / _SIZE_STEPS_AN_OCTAVE)
    poses = sizes * np.exp(1j * np.pi / 128 * (marks & 255))
    return places.astype(np.complex64), poses.astype(np.complex64)


@dataclass(frozen=True, eq=False)
class GreyPhoto:
    """A photo in grey. One pixel of it is `reduction` pixels of the original."""

    grey: Array
    reduction: float = 1.0

    @classmethod
    def decode(cls, data: bytes) -> "GreyPhoto":
        width, height, media_type = images.check_image(data)
        if media_type == "image/jpeg" and max(width, height) <= _MAX_SIDE:
            # A JPEG holds its grey apart from its colours, so this takes a third of the time.
            grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE)
            if grey is not None and grey.shape == (height, width):
                return cls(grey)
        grey = cv2.cvtColor(images.decode_image(data, _MAX_SIDE), cv2.COLOR_RGB2GRAY)
        return cls(grey, max(width, height) / max(grey.shape))

    @cached_property
    def keypoints(self) -> Keypoints:
        return find_keypoints(self.grey)

    @cached_property
    def coarse_keypoints(self) -> Keypoints:
        """Enough to find most pieces by, at a cost that hardly grows with the photo."""
        octaves = int(np.log2(max(1, np.sqrt(self.grey.size) / _LEAST_COARSE_SIDE)))
        return find_keypoints(self.grey, first_octave=octaves) if octaves else self.keypoints

    @cached_property
    def eager_keypoints(self) -> Keypoints:
        return find_keypoints(self.grey, eager=True)

    @cached_property
    def print(self) -> Descriptors:
        return Descriptors.of(self.keypoints)

    @cached_property
    def print_as_piece(self) -> Descriptors:
        """By which a later photo finds it. One with few spots of its own gives more."""
        few = len(self.keypoints.places) < _ENOUGH_KEYPOINTS
        return Descriptors.of(
            (self.eager_keypoints if few else self.keypoints).thinned(_ENOUGH_KEYPOINTS)
        )
