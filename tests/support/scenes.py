"""Simulated photos of pieces on a plant's grounds, with their true outlines."""

from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.segmentation.polygons import fill

SIZE = (1200, 900)


class Laid(NamedTuple):
    """A piece's outline and cut-outs in the photo's pixels."""

    outline: np.ndarray
    holes: list


def clouds(rng, size, grain_px, stretch=1):
    width, height = size
    coarse = (int(height / grain_px) + 2, int(width / grain_px / stretch) + 2)
    field = rng.standard_normal(coarse, np.float32)
    return cv2.resize(field, size, interpolation=cv2.INTER_CUBIC)


def granite(rng, size=(600, 450), colour=None):
    """Crystals of three minerals."""
    base = np.float32(
        rng.uniform(90, 200) * rng.uniform(0.75, 1.2, 3) if colour is None else colour
    )
    minerals = np.float32([base, base * 0.35, base * 0.4 + 130])
    fields = [clouds(rng, size, 4) + bias for bias in (0.8, -0.3, 0)]
    return minerals[np.argmax(fields, axis=0)].clip(0, 255).astype(np.uint8)


def _tinted(grey, colour):
    return grey[..., None] * np.float32(colour)


def _turned(rng, size, draw):
    """A ground that is drawn square, and seen at any angle."""
    side = int(np.hypot(*size)) + 2
    degrees = rng.choice([0, 90, rng.uniform(0, 180), rng.uniform(-10, 10)])
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), float(degrees), 1)
    matrix[:, 2] -= (side - np.array(size)) / 2
    return cv2.warpAffine(draw((side, side)), matrix, size)


def concrete(rng, size):
    """With stains, pores and sometimes a joint or a painted line."""
    grey = 1 + sum(rng.uniform(0.015, 0.06) * clouds(rng, size, px) for px in (250, 60, 12, 2.5))
    stains = clouds(rng, size, 170) + 0.3 * clouds(rng, size, 30) + 0.1 * clouds(rng, size, 6)
    grey *= 1 - rng.uniform(0, 0.3) * (3 * stains - 3).clip(0, 1)
    grey *= 1 - 0.4 * (clouds(rng, size, 3) > 2.6)
    floor = _tinted(grey.astype(np.float32), rng.uniform(80, 180) * rng.uniform(0.96, 1.04, 3))
    for colour, width, chance in (((50, 50, 50), 4, 0.4), ((215, 180, 40), 45, 0.2)):
        if rng.random() < chance:
            top, bottom = rng.integers(size[0], size=2).tolist()
            cv2.line(floor, (top, -50), (bottom, size[1] + 50), colour, width, cv2.LINE_AA)
    return floor


def pallet(rng, size):
    def draw(square):
        pitch = int(rng.uniform(0.1, 0.22) * size[1])
        rows = np.arange(square[1])
        shades = rng.uniform(0.85, 1.1, square[1] // pitch + 1).astype(np.float32)[rows // pitch]
        fibres = 0.07 * clouds(rng, square, 3, 40) + 0.05 * clouds(rng, square, 14, 15)
        wood = np.array([200, 165, 115]) + rng.uniform(0, 1) * np.array([-55, -30, 5])
        boards = _tinted(shades[:, None] + fibres, wood)
        gaps = rows % pitch < pitch * rng.uniform(0.1, 0.35)
        boards[gaps] = rng.uniform(15, 60)
        for x in range(100, square[0], 520):
            boards[gaps, x : x + 90] = wood * 0.5
            for y in range(pitch * 2 // 3, square[1], pitch):
                cv2.circle(boards, (x + 45, y), 4, (50, 45, 45), -1)
        return boards

    return _turned(rng, size, draw)


def belt(rng, size):
    """Worn rubber, sometimes between steel rails."""
    wear = 1 + 0.08 * clouds(rng, size, 5, 60) + 0.06 * clouds(rng, size, 2)
    colours = [(35, 35, 38), (30, 85, 60), (35, 60, 120), (70, 70, 70)]
    rubber = _tinted(wear, colours[rng.integers(len(colours))])
    if rng.random() < 0.5:
        rail = size[1] // 20
        rubber[:rail] = rubber[-rail:] = _tinted(wear[:rail], (160, 162, 168))
    return rubber


def saw_table(rng, size):
    """Scored by the blade, and smeared with slurry."""

    def draw(square):
        table = _tinted(1 + 0.05 * clouds(rng, square, 4), rng.uniform(60, 120) * np.ones(3))
        for at in rng.integers(square[0], size=22):
            table[at : at + 4] *= 0.45
        for at in rng.integers(square[0], size=22):
            table[:, at : at + 4] *= 0.45
        slurry = (clouds(rng, square, 200) + 0.3 * clouds(rng, square, 25)).clip(0, 1)[..., None]
        return table + 0.6 * slurry * (np.float32([180, 175, 165]) - table)

    return _turned(rng, size, draw)


def a_frame(rng, size):
    """A ribbed wall, a floor, and a rack's steel."""
    width, height = size
    ribs = 1 + 0.12 * np.sin(np.arange(width, dtype=np.float32) / rng.uniform(5, 12))
    hall = _tinted(ribs + 0.05 * clouds(rng, size, 200), rng.uniform(110, 190) * np.ones(3))
    horizon = int(height * rng.uniform(0.55, 0.75))
    hall[horizon:] = concrete(rng, size)[horizon:]
    paint = [(30, 70, 150), (190, 80, 30), (60, 60, 60)][rng.integers(3)]
    for share in (0.33, 0.67):
        x, foot = int(width * share), int(height * 0.94)
        cv2.line(hall, (x, height // 25), (x, foot), paint, width // 40)
        cv2.line(hall, (x - width // 12, foot), (x + width // 12, foot), paint, width // 40)
    return hall


GROUNDS = {draw.__name__: draw for draw in (concrete, pallet, belt, saw_table, a_frame)}


def shape(name, rng):
    """An outline and its cut-outs, within the unit square."""
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    circle = np.c_[np.cos(turn), np.sin(turn)]
    if name == "sink":
        hole = square * [0.36, 0.44] + 0.28 if rng.random() < 0.5 else circle * [0.18, 0.24] + 0.5
        return square, [hole]
    if name == "corner":
        x, y = rng.uniform(0.45, 0.65, 2)
        return np.array([[0, 0], [1, 0], [1, y], [x, y], [x, 1], [0, 1]]), []
    if name == "offcut":
        return np.array([[0, 0], [1, 0], [rng.uniform(0.4, 0.7), 1], [0, 1]]), []
    if name == "ragged":
        waves = sum(np.sin(n * turn + rng.uniform(0, 7)) * 0.03 / n**0.7 for n in range(3, 16, 2))
        radius = (1 + waves) / (np.abs(circle) ** 8).sum(axis=1) ** (1 / 8)
        return 0.5 + 0.47 * circle * radius[:, None], []
    return square, []


SHAPES = ("rectangle", "sink", "corner", "offcut", "ragged")


def lay(ground, stone, outline, holes=(), centre=(0.5, 0.5), share=0.6, degrees=0, tilt=0, lift=0):
    """Draws a piece whose longer side takes `share` of the photo's height.

    `outline` and `holes` are in shares of the stone's sides. `lift` is its shadow's width.
    """
    size, own = np.array(ground.shape[1::-1]), np.array(stone.shape[1::-1])
    zoom = share * size[1] / own.max()
    if zoom < 0.7:
        stone = cv2.resize(stone, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        own = np.array(stone.shape[1::-1])
        zoom = share * size[1] / own.max()
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    turn, slope = np.radians([degrees, tilt])
    rotation = [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    x, y = ((square - 0.5) * own * zoom @ rotation + (np.array(centre) - 0.5) * size).T
    depth = 1 - y * np.sin(slope) / (0.85 * size[0])
    corners = np.c_[x / depth, y * np.cos(slope) / depth] + size / 2
    warp = cv2.getPerspectiveTransform(np.float32(square * own - 0.5), np.float32(corners))
    rings = [cv2.perspectiveTransform((r * own - 0.5)[None], warp)[0] for r in (outline, *holes)]
    # Drawn four times as fine, so that edges fall between pixels.
    fine = [np.rint((ring + 0.5) * 4 - 0.5).astype(np.int32) for ring in rings]
    cover = cv2.fillPoly(np.zeros(size[::-1] * 4, np.uint8), fine, 255)
    cover = cv2.resize(cover, tuple(size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    if lift:
        shadow = cv2.blur(np.roll(cover, (lift, lift // 2), (0, 1)), (lift, lift))
        ground *= 1 - 0.5 * shadow[..., None]
    face = cv2.warpPerspective(stone, warp, tuple(size), borderMode=cv2.BORDER_REFLECT)
    ground += cover[..., None] * (face - ground)
    return Laid(rings[0], rings[1:])


def photograph(scene, rng, light="even", blur_px=0.7):
    """`light` is "even", "glare" or "shadow"."""
    height, width = scene.shape[:2]
    y, x = np.ogrid[: 1 : height * 1j, : 1 : width * 1j]
    if light == "glare":
        cx, cy = rng.uniform(0.4, 0.6, 2)
        spot = 1.4 * np.exp(-(((x - cx) / 0.1) ** 2) - ((y - cy) / 0.09) ** 2)
        scene = scene + (255 - scene) * np.float32(spot.clip(0, 1))[..., None]
    if light == "shadow":
        across = (x - 0.5) + rng.uniform(-1, 1) * (y - 0.5) + rng.uniform(-0.15, 0.15)
        scene = scene * np.float32(1 - 0.4 * (across * 60).clip(0, 1))[..., None]
    falloff = np.float32(1 - rng.uniform(0, 0.4) * ((x - 0.5) ** 2 + (y - 0.5) ** 2))
    seen = cv2.GaussianBlur(np.float32(scene) * falloff[..., None], (0, 0), blur_px)
    seen += 2 * rng.standard_normal((height, width, 1), np.float32)
    return seen.clip(0, 255).astype(np.uint8)


def jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


LAYOUTS = ("one", "one", "far", "close", "several", "side_by_side", "cut_off")


def random_scene(rng, ground, stones, layout):
    """A photo of pieces of `stones` on `ground`, which is drawn on, and where they lie."""
    lift, tilt = int(rng.choice([0, 6, 12])), rng.uniform(0, 20)
    degrees = rng.choice([rng.uniform(0, 360), rng.uniform(-6, 6)])
    names, aspect = SHAPES, rng.uniform(0.55, 1)
    if layout == "one":
        places, tilt = [((0.5, 0.5), rng.uniform(0.5, 0.68), degrees)], rng.uniform(0, 45)
    elif layout == "far":
        places = [(rng.uniform(0.3, 0.7, 2), rng.uniform(0.22, 0.3), degrees)]
    elif layout == "close":
        places, aspect, tilt = [((0.5, 0.5), rng.uniform(1.05, 1.2), rng.uniform(-2, 2))], 0.68, 0
    elif layout == "cut_off":
        places, names = [((0.72, 0.55), 0.9, degrees)], ["rectangle"]
    elif layout == "several":
        centres = [(0.2, 0.28), (0.8, 0.28), (0.5, 0.73), (0.5, 0.25), (0.18, 0.73)]
        places = [(at, 0.28, rng.uniform(0, 360)) for at in centres[: rng.integers(2, 6)]]
    else:
        places, names = [((x, 0.5), 0.55, 90) for x in (0.27, 0.5, 0.73)], ["rectangle"]
        aspect = 0.5
    laid = []
    for centre, share, turn in places:
        stone = stones[rng.integers(len(stones))]
        width = int(min(stone.shape[1], stone.shape[0] / aspect) * rng.uniform(0.6, 1))
        left = rng.integers(stone.shape[1] - width + 1)
        part = stone[: int(width * aspect), left : left + width]
        name = "rectangle" if rng.random() < 0.4 else rng.choice(names)
        laid.append(lay(ground, part, *shape(name, rng), centre, share, turn, tilt, lift))
    light = rng.choice(["even", "even", "glare", "shadow"])
    return photograph(ground, rng, light, rng.choice([0.7, 0.7, 1.8])), laid


def overlap(one, other, size):
    """The intersection over union of two things that have an `outline` and `holes`."""
    masks = [fill(size, each.outline, each.holes) > 0 for each in (one, other)]
    return np.count_nonzero(masks[0] & masks[1]) / np.count_nonzero(masks[0] | masks[1])
