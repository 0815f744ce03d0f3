"""The file store: frames, models and rejected payloads, each under the SHA-256 of its bytes."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from slabtrace.errors import BadInput, NotFound, SlabtraceError, Unavailable
from slabtrace.storage.atomic_write import write_durably

FORMAT_VERSION = 1

_SHA256 = re.compile(r"[0-9a-f]{64}")
# s3fs tries five times itself, and the runners try for ever.
_S3_OPTIONS = {"config_kwargs": {"retries": {"total_max_attempts": 1}}}


class FileStore:
    """A folder, or any fsspec URL such as s3://bucket/plant. A server's failure is Unavailable."""

    def __init__(self, url: str) -> None:
        options = _S3_OPTIONS if url.startswith("s3://") else {}
        try:
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False, **options)
        except (ValueError, ImportError) as error:
            raise BadInput(f"store_url must be a folder or s3://BUCKET/PATH ({error})") from None
        self._is_folder = isinstance(self._fs, LocalFileSystem)

    def put(self, data: bytes) -> str:
        """Stores `data` durably, and gives the name to fetch it by."""
        name = hashlib.sha256(data).hexdigest()
        if self._is_folder:
            write_durably(Path(self._path(name)), data)
        else:
            with self._reaching():
                self._fs.pipe_file(self._path(name), data)
        return name

    def get(self, name: str) -> bytes:
        path = self._path(name)
        with self._reaching(), suppress(FileNotFoundError):
            data: bytes = self._fs.cat_file(path)
            if hashlib.sha256(data).hexdigest() != name:
                raise SlabtraceError(f"the file {name} in the file store is damaged")
            return data
        self._require_bucket()
        raise NotFound(f"the file store has no file {name}")

    def delete(self, name: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            self._fs.rm_file(self._path(name))

    def names(self) -> list[str]:
        with self._reaching():
            found = [path.rsplit("/", 1)[-1] for path in self._fs.find(self._root)]
        if not found:
            self._require_bucket()
        return [name for name in found if _SHA256.fullmatch(name)]

    def _require_bucket(self) -> None:
        """A bucket that is missing must not pass for one that is empty."""
        with self._reaching():
            if "s3" in self._fs.protocol:
                self._fs.call_s3("head_bucket", Bucket=self._root.partition("/")[0])

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the libraries behind fsspec share no root error
            if self._is_folder or isinstance(error, SlabtraceError):
                raise
            raise Unavailable(f"cannot use the file store {self._root}: {error}") from error

    def _path(self, name: str) -> str:
        if not _SHA256.fullmatch(name):
            raise NotFound(f"{name!r:.80} is not the name of a stored file")
        return f"{self._root}/v{FORMAT_VERSION}/{name[:2]}/{name}"
