"""Features on disk, by the image's content and the extractor's version.

An entry is one file, replaced atomically and ending in a checksum, so racing processes need no
lock and a torn entry is only a miss. Losing any of it costs time and nothing else.
"""

import hashlib
import os
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from slabtrace.errors import BadInput
from slabtrace.limits import MEGABYTE

FORMAT_VERSION = 1
DEFAULT_LIMIT_MB = 2048
# Each shard keeps to its share of the limit, so a write never has to list the whole cache.
SHARDS = 256


def cached(
    extractor: str, data: bytes, extract: Callable[[], NDArray[np.float32]]
) -> NDArray[np.float32]:
    """The vector that `extract` makes of `data`, computed only if the cache lacks it."""
    body = cached_bytes(extractor, data, lambda: extract().astype("<f4").tobytes())
    return np.frombuffer(body, "<f4").astype(np.float32)


def cached_bytes(extractor: str, data: bytes, extract: Callable[[], bytes]) -> bytes:
    shard_limit_bytes = _limit_mb() * MEGABYTE // SHARDS
    if not shard_limit_bytes:
        return extract()
    path = _entry_path(extractor, data)
    body = _read(path)
    if body is None:
        body = extract()
        with suppress(OSError):  # A full or read-only disk must not cost a verdict.
            _write(path, body)
            _trim(path.parent, shard_limit_bytes)
    return body


def _entry_path(extractor: str, data: bytes) -> Path:
    key = hashlib.sha256(extractor.encode() + b"\0" + hashlib.sha256(data).digest()).hexdigest()
    root = os.environ.get("SLABTRACE_FEATURE_CACHE") or user_cache_path("slabtrace") / "features"
    return Path(root, f"features-v{FORMAT_VERSION}", key[:2], key[2:])


def _limit_mb() -> int:
    text = os.environ.get("SLABTRACE_FEATURE_CACHE_MB") or str(DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise BadInput(f"SLABTRACE_FEATURE_CACHE_MB must be a whole number, not {text!r}")
    return int(text)


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body, 1).to_bytes(4)


def _read(path: Path) -> bytes | None:
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    body = entry[:-4]
    if entry[-4:] != _checksum(body):
        return None
    with suppress(OSError):
        os.utime(path)
    return body


def _write(path: Path, body: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.part")
    partial.write_bytes(body + _checksum(body))
    partial.replace(path)


def _trim(shard: Path, limit_bytes: int) -> None:
    """Keeps the most recently used entries that fit."""
    entries = []
    for path in shard.iterdir():
        with suppress(FileNotFoundError):
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    total_bytes = 0
    for _, size_bytes, path in sorted(entries, reverse=True):
        total_bytes += size_bytes
        if total_bytes > limit_bytes:
            path.unlink(missing_ok=True)
