"""The usual way to find a piece among photos, as the yardstick for `fingerprints.py`.

Local contrast normalisation, RootSIFT, FLANN votes for eight candidates, then mutual matches and a
RANSAC similarity fit. Everything about a slab is worked out beforehand, and kept in memory.
"""

import cv2
import numpy as np

POINTS_PER_SLAB, POINTS_PER_PIECE = 1500, 500
CANDIDATES = 8
MIN_INLIERS = 10


def describe(jpeg, points):
    grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 8)
    detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 8)) + 1
    even = np.clip(128 + 48 * detail, 0, 255).astype(np.uint8)
    found, rows = cv2.SIFT_create(points).detectAndCompute(even, None)
    if rows is None:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32), grey.shape
    rows = np.sqrt(rows / (rows.sum(axis=1, keepdims=True) + 1e-9))
    return cv2.KeyPoint_convert(found), rows, grey.shape


class SiftRecipe:
    def __init__(self, photos):
        """`photos` maps each slab's name to its JPEG."""
        self._names = list(photos)
        self._slabs = [describe(jpeg, POINTS_PER_SLAB) for jpeg in photos.values()]
        counts = [len(rows) for _, rows, _ in self._slabs]
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._rows = np.vstack([rows for _, rows, _ in self._slabs])
        self._index = cv2.flann_Index(self._rows, {"algorithm": 1, "trees": 4})

    def find(self, jpeg):
        """The slab's name and the piece's centre on it, or None."""
        places, rows, (height, width) = describe(jpeg, POINTS_PER_PIECE)
        if len(rows) < MIN_INLIERS:
            return None
        nearest, _ = self._index.knnSearch(rows, 2, params={"checks": 32})
        votes = np.bincount(self._owners[nearest.ravel()])
        best, most = None, MIN_INLIERS - 1
        for number in np.argsort(-votes)[:CANDIDATES]:
            matrix, inliers = _fit(places, rows, *self._slabs[number][:2])
            if inliers > most:
                centre = matrix @ [(width - 1) / 2, (height - 1) / 2, 1]
                best, most = (self._names[number], centre), inliers
        return best


def _fit(places, rows, slab_places, slab_rows):
    if len(slab_rows) < MIN_INLIERS:
        return None, 0
    likeness = rows @ slab_rows.T  # several times as fast as OpenCV's matcher, with equal matches
    partners = likeness.argmax(axis=1)
    mutual = likeness.argmax(axis=0)[partners] == np.arange(len(rows))
    if mutual.sum() < MIN_INLIERS:
        return None, 0
    matrix, inliers = cv2.estimateAffinePartial2D(places[mutual], slab_places[partners[mutual]])
    if matrix is None or not 0.1 < np.hypot(*matrix[0, :2]) < 10:
        return None, 0
    return matrix, int(inliers.sum())
