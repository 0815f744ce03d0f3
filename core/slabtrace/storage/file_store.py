"""The file store: frames, models and rejected payloads, each under the SHA-256 of its bytes."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem
from platformdirs import user_cache_path

from slabtrace.errors import BadInput, NotFound, SlabtraceError, Unavailable
from slabtrace.storage.atomic_write import write_durably

FORMAT_VERSION = 1

_SHA256 = re.compile(r"[0-9a-f]{64}")
# s3fs tries five times itself, and the runners try for ever.
_S3_OPTIONS = {"config_kwargs": {"retries": {"total_max_attempts": 1}}}
_log = logging.getLogger(__name__)


class AccessDenied(Unavailable):
    """A remote store refuses the login. Work waits until its rights are corrected."""


class FileStore:
    """A folder, or any fsspec URL such as s3://bucket/plant. A server's failure is Unavailable.

    `cache_folder` is on this machine, for what can be rebuilt from the store. It may not exist.
    """

    def __init__(self, url: str) -> None:
        options = _S3_OPTIONS if url.startswith("s3://") else {}
        try:
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False, **options)
        except (ValueError, ImportError) as error:
            raise BadInput(f"store_url must be a folder or s3://BUCKET/PATH ({error})") from None
        self._is_folder = isinstance(self._fs, LocalFileSystem)
        self._files = f"{self._root}/v{FORMAT_VERSION}"
        self.cache_folder = (
            Path(self._root, "cache")
            if self._is_folder
            else user_cache_path("slabtrace") / "stores" / _name_of(url.encode())[:16]
        )

    def put(self, data: bytes) -> str:
        """Stores `data` durably, and gives the name to fetch it by."""
        name = _name_of(data)
        if self._is_folder:
            write_durably(Path(self._path(name)), data)
        else:
            with self._needing("s3:PutObject"):
                self._fs.pipe_file(self._path(name), data)
        return name

    def get(self, name: str) -> bytes:
        try:
            with self._needing("s3:GetObject"):
                data: bytes = self._fs.cat_file(self._path(name))
        except FileNotFoundError:
            with suppress(AccessDenied):  # without the right to ask, the 404 must do
                self._require_bucket()
            raise NotFound(f"the file store has no file {name}") from None
        except AccessDenied:
            self._require_read_access()
            reason = (
                f"the file store has no file {name}, or hides it: give the plant's login the "
                "right s3:ListBucket, without which S3 answers 403 for a missing file"
            )
            _log.warning("%s", reason)
            raise NotFound(reason) from None
        if _name_of(data) != name:
            raise SlabtraceError(f"the file {name} in the file store is damaged")
        return data

    def delete(self, name: str) -> None:
        with self._needing("s3:DeleteObject"), suppress(FileNotFoundError):
            self._fs.rm_file(self._path(name))

    def names(self) -> list[str]:
        with self._needing("s3:ListBucket"):
            found = [path.rsplit("/", 1)[-1] for path in self._fs.find(self._files)]
        if not found:
            self._require_bucket()
        return [name for name in found if _SHA256.fullmatch(name)]

    def _require_bucket(self) -> None:
        """A bucket that is missing must not pass for one that is empty."""
        with self._needing("s3:ListBucket"):
            if "s3" in self._fs.protocol:
                self._fs.call_s3("head_bucket", Bucket=self._root.partition("/")[0])

    def _require_read_access(self) -> None:
        """Reads a file that is known to exist, to tell a missing right from a missing file."""
        probe = f"{self._root}/access-probe"
        with self._needing("s3:PutObject"):
            self._fs.pipe_file(probe, b"")
        with self._needing("s3:GetObject"):
            self._fs.cat_file(probe)

    @contextmanager
    def _needing(self, right: str) -> Iterator[None]:
        """Turns a remote store's errors into Unavailable, and names the `right` in a refusal."""
        try:
            yield
        except Exception as error:  # the libraries behind fsspec share no root error
            missing = right == "s3:GetObject" and isinstance(error, FileNotFoundError)
            if self._is_folder or missing or isinstance(error, SlabtraceError):
                raise
            if isinstance(error, PermissionError):
                raise AccessDenied(
                    f"the file store {self._root} refuses the plant's login ({error}): "
                    f"it needs valid keys and the right {right}"
                ) from error
            raise Unavailable(f"cannot use the file store {self._root}: {error}") from error

    def _path(self, name: str) -> str:
        if not _SHA256.fullmatch(name):
            raise NotFound(f"{name!r:.80} is not the name of a stored file")
        return f"{self._files}/{name[:2]}/{name}"


def _name_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
