"""Checks that a bridge or worker sees the plant's file store, and not one of its own.

With another store a worker would find no model and no frame, and still commit their offsets.
"""

import secrets

from slabtrace.errors import BadInput, NotFound
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore


def require_plants_store(redis: Redis, store: FileStore) -> None:
    """The first process leaves a file in the store, and its name in Redis. All others seek it."""
    if not redis.exists(keys.STORE_MARKER):
        marker = f"The marker of a Slabtrace file store: {secrets.token_hex(16)}\n"
        redis.set(keys.STORE_MARKER, store.put(marker.encode()), nx=True)
    try:
        store.get(redis.get(keys.STORE_MARKER).decode())
    except NotFound:
        raise BadInput(
            "this is not the file store that the plant's other bridges and workers use: give all "
            "of them one store_url in plant.toml, with the plant's files in it. If those files "
            f"are lost for good, delete {keys.STORE_MARKER} in Redis"
        ) from None
