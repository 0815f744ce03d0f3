"""The ledger's operations. Each is one transaction, and may be repeated at no cost."""

from collections.abc import Callable, Mapping, Sequence

import msgspec

from slabtrace import keys
from slabtrace.catalogue import Variety
from slabtrace.connection import Redis
from slabtrace.facts import Fact
from slabtrace.messages import Measurement
from slabtrace.records import Place
from slabtrace.verdicts import Score
from slabtrace_stream.ledger.books import Books, Cards
from slabtrace_stream.ledger.family import Family
from slabtrace_stream.ledger.filing import file_facts
from slabtrace_stream.ledger.settle import settle
from slabtrace_stream.ledger.transaction import Guesses, Transaction, transact
from slabtrace_stream.ledger.varieties import mark_stale

# For a larger batch, doing it again would cost more than the reads that a guess saves.
_FEW = 4


class Ledger:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self._cards = Cards(redis)
        self._guesses = Guesses(mostly_absent={keys.RECEIPTS})

    def record(self, facts: Sequence[Fact], score: Callable[[str | None], None]) -> None:
        """Takes facts in. When it returns, Redis has them with all that follows from them.

        `score` scores the facts with the model of the version given. It is called inside the
        transaction, so that a change of model meanwhile has them scored again.
        """

        def file(books: Books) -> None:
            score(books.model)
            file_facts(books, facts)
            for fact in facts:
                _note_place(books, getattr(fact.message, "slab", ""), fact.place)

        self._change(file, self._guesses if len(facts) <= _FEW else None)

    def place(
        self,
        slab: str,
        digest: bytes,
        place: Place | None,
        only_if: Callable[[Transaction], bool] | None = None,
    ) -> None:
        """Says where the grain of a slab's recorded photo was found.

        `only_if` is asked inside the transaction, so that it can fence off a racing search.
        """

        def amend(books: Books) -> None:
            if only_if and not only_if(books.transaction):
                return
            for fact in books.slabs[slab].facts:
                if fact.digest == digest:
                    books.slabs.edit(slab)
                    fact.place = place
                    _note_place(books, slab, place)

        self._change(amend)

    def use_catalogue(self, varieties: Sequence[Variety]) -> None:
        """If the catalogue differs from the one in force, every record is worked out again."""
        data = msgspec.json.encode(varieties)

        def use(transaction: Transaction) -> None:
            if (transaction.read(keys.PLANT, ["catalogue"])[0] or b"[]") != data:
                transaction.write("HSET", keys.PLANT, "catalogue", data)
                mark_stale(transaction, keys.ALL)

        transact(self.redis, use)

    def stale(self, count: int) -> list[str]:
        """Some of the slabs that wait to be worked out again."""
        return [id_.decode() for id_ in self.redis.zrandmember(keys.STALE, count)]

    def outdated(self, slabs: Sequence[str], model: str) -> list[Fact]:
        """The measurements behind those of `slabs` in stock that `model` has not scored."""
        books = Books(Transaction(self.redis), self._cards)
        books.slabs.load(slabs)
        records = filter(None, (books.slabs[id_].record for id_ in slabs))
        line = Family(books.slabs).load_ancestors(r.id for r in records if r.state == "in_stock")
        return [
            fact
            for id_ in line
            for fact in books.slabs[id_].facts
            if isinstance(fact.message, Measurement)
            and not fact.retracted
            and (fact.score is None or fact.score.model != model)
        ]

    def refresh(self, slabs: Sequence[str], scores: Mapping[str, Mapping[bytes, Score]]) -> None:
        """Works stale slabs out again, with new scores by slab and digest."""

        def rescore(books: Books) -> None:
            books.slabs.load([*slabs, *scores])
            for id_ in slabs:
                books.transaction.write("ZREM", keys.STALE, id_)
                books.slabs.edit(id_)
            for id_, by_digest in scores.items():
                for fact in books.slabs.edit(id_).facts:
                    if fact.digest in by_digest:
                        books.replaced[fact.digest] = fact.score
                        fact.score = by_digest[fact.digest]

        self._change(rescore)

    def _change(self, edit: Callable[[Books], None], guesses: Guesses | None = None) -> None:
        def work(transaction: Transaction) -> None:
            books = Books(transaction, self._cards)
            edit(books)
            settle(books)

        transact(self.redis, work, guesses)


def _note_place(books: Books, piece: str, place: Place | None) -> None:
    if place is not None and piece not in books.slabs[place.slab].placed:
        books.slabs.edit(place.slab).placed.append(piece)
