"""Finds the slab that each photo of a folder is named for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from slabtrace.names import are_similar, normalise_id, similarity_key
from slabtrace_models.data.images import is_image_file

# What people add to tell two photos of one slab apart, as in "B-1_07 (2)" or "B-1_07 back".
_SUFFIX = re.compile(r"\s*\(\d+\)$|[\W_]+[^\W\d_]{3,}$")


class PhotoMatch(Struct):
    """`file` is its path below the folder. `problem` says why it has no `slab`."""

    file: str
    slab: str | None = None
    problem: str | None = None


def match_photos(files: Iterable[str], slabs: Iterable[str]) -> list[PhotoMatch]:
    """A name may differ from the ID in case, separators and leading zeros, and use its folders.

    >>> [each.slab for each in match_photos(["b1_7.jpg", "B-1/07 (2).jpg"], ["B-1/07", "B-2"])]
    ['B-1/07', 'B-1/07']
    """
    by_key = defaultdict(list)
    for slab in slabs:
        by_key[similarity_key(slab)].append(slab)
    return [_match(file, by_key) for file in files]


def _match(file: str, by_key: dict[str, list[str]]) -> PhotoMatch:
    if not is_image_file(Path(file)):
        return PhotoMatch(file, problem="it is not an image")
    for name in _possible_ids(file):
        found = [slab for slab in by_key.get(similarity_key(name), ()) if are_similar(name, slab)]
        if name in found or len(found) == 1:
            return PhotoMatch(file, name if name in found else found[0])
        if found:
            return PhotoMatch(file, problem=f"its name fits both {found[0]} and {found[1]}")
    return PhotoMatch(file, problem="no slab of the list has this name")


def _possible_ids(file: str) -> Iterator[str]:
    """The longest first: with its folder's name, alone, and then its folder's name alone."""
    path = PurePosixPath(normalise_id(file))
    for stem in dict.fromkeys([path.stem, _SUFFIX.sub("", path.stem)]):
        if path.parent.name:
            yield f"{path.parent.name}/{stem}"
        yield stem
    if path.parent.name:
        yield "/".join(path.parent.parts[-2:])
        yield path.parent.name
