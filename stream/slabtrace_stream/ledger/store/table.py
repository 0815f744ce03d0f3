"""A Redis hash of packed structs, inside a transaction."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from slabtrace.storage.codecs import StructCodec
from slabtrace_stream.ledger.store.transaction import K, Transaction

T = TypeVar("T")


class HashTable(Generic[K, T]):
    """One hash's values as structs, each read once in a transaction. A blank one is not stored."""

    def __init__(
        self, transaction: Transaction, key: str, codec: StructCodec[T], blank: Callable[[K], T]
    ) -> None:
        self._transaction = transaction
        self._key = key
        self._codec = codec
        self._blank: Callable[[K], T] = blank
        self._stored: dict[K, bytes | None] = {}
        self._values: dict[K, T] = {}
        self._edited: dict[K, T] = {}

    def load(self, names: Iterable[K]) -> None:
        """Reads many in one round trip."""
        missing = list({name for name in names if name not in self._values})
        if missing:
            for name, data in zip(missing, self._transaction.read(self._key, missing), strict=True):
                self._stored[name] = data
                self._values[name] = self._blank(name) if data is None else self._codec.unpack(data)

    def __getitem__(self, name: K) -> T:
        if name not in self._values:
            self.load([name])
        return self._values[name]

    def edit(self, name: K) -> T:
        """The value, which `save` will write."""
        value = self._edited[name] = self[name]
        return value

    def put(self, name: K, value: T) -> None:
        """Sets a value unread. A value that was read must guard it, as a dossier its pages."""
        self._values[name] = self._edited[name] = value

    def pop(self, name: K) -> T:
        value = self[name]
        self.put(name, self._blank(name))
        return value

    def edited(self) -> list[K]:
        return list(self._edited)

    def save(self) -> None:
        for name, value in self._edited.items():
            stored = self._stored.get(name)
            if value == self._blank(name):
                if stored is not None:
                    self._transaction.write("HDEL", self._key, name)
            elif (data := self._codec.pack(value)) != stored:
                self._transaction.write("HSET", self._key, name, data)
