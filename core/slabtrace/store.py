"""The file store: frames, models and rejected payloads, each under the SHA-256 of its bytes."""

import hashlib
import re
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from slabtrace.errors import NotFound, SlabtraceError
from slabtrace.files import write_durably

FORMAT_VERSION = 1

_SHA256 = re.compile(r"[0-9a-f]{64}")


class FileStore:
    """A folder, or any fsspec URL such as s3://bucket/plant."""

    def __init__(self, url: str) -> None:
        self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)

    def put(self, data: bytes) -> str:
        """Stores `data` durably, and gives the name to fetch it by."""
        name = hashlib.sha256(data).hexdigest()
        if isinstance(self._fs, LocalFileSystem):
            write_durably(Path(self._path(name)), data)
        else:
            self._fs.pipe_file(self._path(name), data)
        return name

    def get(self, name: str) -> bytes:
        try:
            data: bytes = self._fs.cat_file(self._path(name))
        except FileNotFoundError:
            raise NotFound(f"the file store has no file {name}") from None
        if hashlib.sha256(data).hexdigest() != name:
            raise SlabtraceError(f"the file {name} in the file store is damaged")
        return data

    def delete(self, name: str) -> None:
        if self._fs.exists(self._path(name)):
            self._fs.rm_file(self._path(name))

    def names(self) -> list[str]:
        found = (path.rsplit("/", 1)[-1] for path in self._fs.find(self._root))
        return [name for name in found if _SHA256.fullmatch(name)]

    def _path(self, name: str) -> str:
        if not _SHA256.fullmatch(name):
            raise NotFound(f"{name!r:.80} is not the name of a stored file")
        return f"{self._root}/v{FORMAT_VERSION}/{name[:2]}/{name}"
