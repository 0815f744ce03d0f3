"""Finds pieces on a folder of slab photos, with no server."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
from msgspec.structs import replace

from slabtrace.errors import BadInput
from slabtrace_models.data import images
from slabtrace_models.fingerprints.descriptors import Descriptors
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.inverted_file import InvertedFile
from slabtrace_models.fingerprints.parents import Match, ParentSearch
from slabtrace_models.fingerprints.photos import GreyPhoto

T = TypeVar("T")

_MAX_THREADS = 4  # a large scan takes some hundreds of megabytes while it is read


def _read(path: Path, decode: Callable[[bytes], T]) -> T:
    data = images.read_image_file(path)
    try:
        return decode(data)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def read_photo(path: Path) -> GreyPhoto:
    return _read(path, GreyPhoto.decode)


def piece_files(paths: list[Path]) -> list[Path]:
    """The photos named, or in the folders named. A bad one is refused before any slab is read."""
    files = [file for path in paths for file in (_photos_in(path) if path.is_dir() else [path])]
    for file in files:
        _read(file, images.check_image)
    return files


def _photos_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    if paths := images.image_files(folder):
        return paths
    raise BadInput(f"{folder} holds no photos ({', '.join(images.FORMATS)})")


class FolderGallery:
    """Each photo in a folder or below it is a slab, named by the file's stem."""

    def __init__(self, folder: Path) -> None:
        paths = _photos_in(folder)
        with ThreadPoolExecutor(min(_MAX_THREADS, cv2.getNumThreads())) as pool:
            fingerprints = list(pool.map(lambda p: Descriptors.of(read_photo(p).keypoints), paths))
        tiers = [[InvertedFile.of(list(map(str, paths)), fingerprints)]]
        gallery = Gallery(lambda name: read_photo(Path(name)), lambda: tiers)
        # Equal stems in two subfolders are two slabs, so stems are taken only at the end.
        self.search = ParentSearch(gallery, lambda name: [str(Path(name).with_suffix(""))])

    def find_pieces(self, data: bytes) -> list[Match]:
        """As `ParentSearch.of_pieces`. A place's `image` is the photo's path."""
        return [
            Match(
                place and replace(place, slab=Path(place.image).stem),
                tuple(Path(rival).name for rival in rivals),
            )
            for place, rivals in self.search.of_pieces(GreyPhoto.decode(data))
        ]
