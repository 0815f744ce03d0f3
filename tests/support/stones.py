"""Generated stone, and what else a camera over a belt sees."""

import cv2
import numpy as np


def noise(rng, shape, blur):
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), blur)
    return field / field.std()


def stone(seed, shape=(300, 420), block=None, grain=22):
    """Slabs of one `block` have the same veins and clouds, and each its own grains."""
    own = np.random.default_rng([1, seed])
    shared = np.random.default_rng([2, seed] if block is None else [3, block])
    veins = 60 * np.exp(-((noise(shared, shape, 12) / 0.08) ** 2))
    clouds = 14 * noise(shared, shape, 4)
    return (140 + grain * noise(own, shape, 1.4) + clouds - veins).clip(0, 255).astype(np.uint8)


def cut(slab, centre, size=(150, 150), degrees=30, scale=1.0):
    """`size` is in the slab's pixels."""
    width, height = (round(side * scale) for side in size)
    matrix = cv2.getRotationMatrix2D(centre, degrees, scale)
    matrix[:, 2] += np.array([width - 1, height - 1]) / 2 - centre
    return cv2.warpAffine(slab, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def shoot(image, seed=0, light=0.9):
    """As a JPEG, with a camera's blur and noise."""
    seen = cv2.GaussianBlur(image.astype(np.float32) * light, (0, 0), 0.5)
    seen += np.random.default_rng([4, seed]).normal(0, 1.5, image.shape)
    return cv2.imencode(".jpg", seen.clip(0, 255).astype(np.uint8))[1].tobytes()


def on_belt(image, frame=(380, 500), shift=(0, 0), degrees=0):
    """Lying on a worn belt, which is the same in every photo."""
    belt = 55 + 14 * noise(np.random.default_rng(5), (700, 900), 1.6)
    belt = belt[: frame[0], : frame[1]].clip(0, 255).astype(np.uint8)
    middle = (np.array(image.shape[::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(tuple(middle), degrees, 1)
    matrix[:, 2] += (np.array(frame[::-1]) - 1) / 2 - middle + shift
    return cv2.warpAffine(image, matrix, frame[::-1], belt, borderMode=cv2.BORDER_TRANSPARENT)


def with_ruler(image):
    image = image.copy()
    image[-44:] = 235
    for x in range(4, image.shape[1], 6):
        image[-44 : -24 if x % 30 == 4 else -34, x] = 20
        if x % 30 == 4:
            cv2.putText(image, str(x // 3), (x, len(image) - 6), 0, 0.42, 20, 1, cv2.LINE_AA)
    return image


def with_label(image, corner):
    label = np.full((70, 110), 240, np.uint8)
    squares = np.random.default_rng(6).integers(2, size=(12, 12))
    label[11:59, 6:54] = np.kron(squares, np.ones((4, 4))) * 220 + 20
    for row, text in enumerate(["LOT 47", "Quarry", "No.583"]):
        cv2.putText(label, text, (58, 20 + 20 * row), 0, 0.42, 20, 1, cv2.LINE_AA)
    image, (x, y) = image.copy(), corner
    image[y : y + 70, x : x + 110] = label
    return image


def with_watermark(image):
    ink = np.zeros(image.shape, np.uint8)
    for row in range(len(image) // 70 + 1):
        text = f"{row * 7919} STONE & CO {row} sample photo"
        cv2.putText(ink, text, (2, 26 + 70 * row), 0, 0.8, 255, 2, cv2.LINE_AA)
    return (image + (255.0 - image) * ink / 255 * 0.6).astype(np.uint8)


def _remapped(image, sources_of):
    """`sources_of` takes and gives x + iy, from the middle and in units of half the side."""
    half = len(image) / 2
    rows, columns = np.indices(image.shape) - half
    sources = (sources_of((columns + 1j * rows) / half) + 1 + 1j) * half
    x, y = np.float32([sources.real, sources.imag])
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _tilted(image, rng):
    """By 50 degrees about any axis. The stone fills the frame."""
    axis = np.exp(1j * rng.uniform(0, np.pi))

    def sources_of(z):
        z = z / axis
        return 0.58 * axis * (z.real + 1j * z.imag / np.cos(np.radians(50))) / (1 - 0.1 * z.imag)

    return _remapped(image, sources_of)


def _blob(image, rng, radius):
    """1 at a random point, falling off over `radius` times the side."""
    y, x = np.indices(image.shape) / len(image) - rng.uniform(0.25, 0.75, (2, 1, 1))
    return np.exp(-(x * x + y * y) / radius**2)


def _stickered(image, rng):
    image, side = image.copy(), len(image) * 2 // 5
    x, y = rng.integers(len(image) - side, size=2)
    label = with_label(np.zeros((70, 110), np.uint8), (0, 0))
    image[y : y + side, x : x + side] = cv2.resize(label, (side, side))
    return image


def _chalked(image, rng):
    strokes = rng.integers(len(image), size=(1, 6, 2), dtype=np.int32)
    return cv2.polylines(image.copy(), strokes, False, 240, len(image) // 40, cv2.LINE_AA)


# What can spoil a square grey photo. Each takes the image and a random generator.
CAMERA_FAULTS = {
    "defocus": lambda image, _: cv2.GaussianBlur(image, (0, 0), 2.5),
    "distortion": lambda image, _: _remapped(image, lambda z: z * (0.9 + 0.05 * abs(z) ** 2)),
    "tilt": _tilted,
    "glare": lambda image, rng: (image + 330 * _blob(image, rng, 0.22)).clip(0, 255),
    "shadow": lambda image, rng: image * np.where(_blob(image, rng, 0.5) > 0.6, 0.4, 1),
    "sticker": _stickered,
    "chalk": _chalked,
    "wet patch": lambda image, rng: np.where(
        _blob(image, rng, 0.4) > 0.5, 170 * (image / 255) ** 1.4, image
    ),
}
