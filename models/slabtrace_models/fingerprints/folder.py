"""Finding pieces on a folder of slab photos, with no server."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import cv2
from msgspec.structs import replace

from slabtrace.errors import BadInput
from slabtrace.records import Place
from slabtrace_models.data import images
from slabtrace_models.fingerprints.descriptors import GreyPhoto
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.parents import locate

T = TypeVar("T")

_MOST_THREADS = 4  # a large scan takes some hundreds of megabytes while it is read


def _read(path: Path, decode: Callable[[bytes], T]) -> T:
    data = images.read_image_file(path)
    try:
        return decode(data)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def read_face(path: Path) -> GreyPhoto:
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
    """Each photo in it or below it is a slab, named by the file's stem."""

    def __init__(self, folder: Path) -> None:
        paths = _photos_in(folder)
        with ThreadPoolExecutor(min(_MOST_THREADS, cv2.getNumThreads())) as pool:
            found = pool.map(lambda path: read_face(path).print, paths)
            prints = dict(zip(map(str, paths), found, strict=True))
        self._gallery = Gallery(lambda name: read_face(Path(name)), prints.__getitem__)
        for name, print_ in prints.items():
            self._gallery.add(name, print_)

    def find(self, piece: GreyPhoto) -> Place | None:
        """The place's `image` is the photo's path."""
        # Equal stems in two subfolders are two slabs, so stems are taken only at the end.
        place = locate(self._gallery, piece, lambda name: [str(Path(name).with_suffix(""))])
        return place and replace(place, slab=Path(place.image).stem)
