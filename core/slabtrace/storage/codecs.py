"""Packs structs for Redis: MessagePack, under Zstandard where that pays."""

import threading
from typing import Generic, TypeVar

import msgspec
import zstandard

from slabtrace.storage.zstd_dictionary import DOSSIER_DICTIONARY

T = TypeVar("T")


class _Zstd(threading.local):
    def __init__(self) -> None:
        dictionary = zstandard.ZstdCompressionDict(
            DOSSIER_DICTIONARY, zstandard.DICT_TYPE_RAWCONTENT
        )
        self.compress = zstandard.ZstdCompressor(level=1, dict_data=dictionary).compress
        self.decompress = zstandard.ZstdDecompressor(dict_data=dictionary).decompress


_zstd = _Zstd()
_encode = msgspec.msgpack.Encoder().encode


class StructCodec(Generic[T]):
    def __init__(self, type_: type[T], *, compressed: bool = True) -> None:
        self._decode = msgspec.msgpack.Decoder(type_).decode
        self._compressed = compressed

    def pack(self, value: T) -> bytes:
        data = _encode(value)
        return _zstd.compress(data) if self._compressed else data

    def unpack(self, data: bytes) -> T:
        return self._decode(_zstd.decompress(data) if self._compressed else data)
