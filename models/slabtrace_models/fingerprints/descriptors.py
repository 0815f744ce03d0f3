"""A photo's fingerprint: for each keypoint a binary descriptor, its position and its pose."""

import struct
from dataclasses import dataclass

import numpy as np

from slabtrace.errors import BadInput
from slabtrace_models.fingerprints.keypoints import Array, Keypoints

FORMAT_VERSION = 2
KEY_BITS = 16
GEOMETRY_BITS = 40

_SIZE_STEPS_PER_OCTAVE = 24
_HEADER = struct.Struct("<6sHI")
_MAGIC = b"SLABFP"


@dataclass(frozen=True)
class Descriptors:
    """The signs of each keypoint's terms, the smoothest in the highest bit.

    Attributes:
        keys: The first KEY_BITS signs.
        signatures: The other 64.
        geometry: 12 bits each of x and y, and 8 each of size and angle.
    """

    keys: Array
    signatures: Array
    geometry: Array

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def of(cls, keypoints: Keypoints) -> "Descriptors":
        signs = keypoints.terms > 0
        x, y, size, angle = np.rint(
            [
                keypoints.positions.real,
                keypoints.positions.imag,
                np.log2(abs(keypoints.poses)) * _SIZE_STEPS_PER_OCTAVE,
                np.angle(keypoints.poses) * 128 / np.pi,
            ]
        ).astype(np.int64)
        return cls(
            keys=np.packbits(signs[:, :KEY_BITS], axis=1).view(">u2").ravel().astype(np.uint16),
            signatures=np.packbits(signs[:, KEY_BITS:], axis=1).view(">u8").ravel().astype("<u8"),
            geometry=x.clip(0, 4095) << 28 | y.clip(0, 4095) << 16 | size << 8 | angle & 255,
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
        signatures = np.frombuffer(data, "<u8", offset=_HEADER.size + 8 * count)
        keys, geometry = np.divmod(packed, 1 << GEOMETRY_BITS)
        return cls(keys.astype(np.uint16), signatures, geometry)

    def dumps(self) -> bytes:
        packed: Array = (self.keys.astype(np.int64) << GEOMETRY_BITS | self.geometry).astype("<i8")
        header = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(self))
        return header + packed.tobytes() + self.signatures.tobytes()


def unpack_geometry(geometry: Array) -> tuple[Array, Array]:
    """Positions and poses, as in `Keypoints`."""
    positions = (geometry >> 28 & 4095) + 1j * (geometry >> 16 & 4095)
    sizes = 2 ** ((geometry >> 8 & 255) / _SIZE_STEPS_PER_OCTAVE)
    poses = sizes * np.exp(1j * np.pi / 128 * (geometry & 255))
    return positions.astype(np.complex64), poses.astype(np.complex64)
