"""The ledger's operations. Each is one transaction, and may be repeated at no cost."""

from collections.abc import Callable, Mapping, Sequence

import msgspec

from slabtrace.config.catalogue import Variety
from slabtrace.messages import Measurement
from slabtrace.records import Place
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace.verdicts import Score
from slabtrace_stream.ledger.filing import file_facts
from slabtrace_stream.ledger.propagation import propagate
from slabtrace_stream.ledger.rules.lineage import Lineage
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from slabtrace_stream.ledger.store.unit_of_work import CardCache, UnitOfWork
from slabtrace_stream.ledger.store.varieties import mark_stale


class Ledger:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self._cards = CardCache(redis)

    def record(self, facts: Sequence[Fact], score: Callable[[str | None], None]) -> None:
        """Takes facts in. When it returns, Redis has them with all that follows from them.

        `score` scores the facts with the model of the version given. It is called inside the
        transaction, so that a change of model meanwhile has them scored again.
        """

        def file(unit: UnitOfWork) -> None:
            score(unit.model)
            file_facts(unit, facts)
            for fact in facts:
                _note_place(unit, getattr(fact.message, "slab", ""), fact.place)

        self._change(file)

    def place(
        self,
        slab: str,
        digest: bytes,
        place: Place | None,
        only_if: Callable[[Transaction], bool] | None = None,
        rivals: Sequence[str] = (),
    ) -> None:
        """Says where the grain of a slab's recorded photo was found.

        `only_if` is asked inside the transaction, so that it can fence off a racing search.
        """

        def amend(unit: UnitOfWork) -> None:
            if only_if and not only_if(unit.transaction):
                return
            for fact in unit.slabs[slab].facts:
                if fact.digest == digest:
                    unit.slabs.edit(slab)
                    fact.place, fact.rivals = place, tuple(rivals)
                    _note_place(unit, slab, place)

        self._change(amend)

    def use_catalogue(self, varieties: Sequence[Variety]) -> None:
        """If the catalogue differs from the one in force, every record is worked out again."""
        data = msgspec.json.encode(varieties)

        def use(transaction: Transaction) -> None:
            if (transaction.read(keys.PLANT, ["catalogue"])[0] or b"[]") != data:
                transaction.write("HSET", keys.PLANT, "catalogue", data)
                mark_stale(transaction, keys.ALL)

        transact(self.redis, use)

    def queue(self, slabs: Sequence[str]) -> None:
        """Has these slabs judged again."""
        if slabs:
            self.redis.zadd(keys.STALE, dict.fromkeys(slabs, 0))

    def work(self) -> bool:
        """Does one short step of the work that waits. True if it did any."""
        return False

    def stale(self, count: int) -> list[str]:
        """Some of the slabs that wait to be worked out again."""
        return [id_.decode() for id_ in self.redis.zrandmember(keys.STALE, count)]

    def outdated(self, slabs: Sequence[str], model: str) -> list[Fact]:
        """The measurements behind those of `slabs` in stock that `model` has not scored."""
        unit = UnitOfWork(Transaction(self.redis), self._cards)
        unit.slabs.load(slabs)
        records = filter(None, (unit.slabs[id_].record for id_ in slabs))
        line = Lineage(unit.slabs).load_ancestors(r.id for r in records if r.state == "in_stock")
        return [
            fact
            for id_ in line
            for fact in unit.slabs[id_].facts
            if isinstance(fact.message, Measurement)
            and not fact.retracted
            and (fact.score is None or fact.score.model != model)
        ]

    def refresh(self, slabs: Sequence[str], scores: Mapping[str, Mapping[bytes, Score]]) -> None:
        """Works stale slabs out again, with new scores by slab and digest."""

        def rescore(unit: UnitOfWork) -> None:
            unit.slabs.load([*slabs, *scores])
            for id_ in slabs:
                unit.transaction.write("ZREM", keys.STALE, id_)
                unit.slabs.edit(id_)
            for id_, by_digest in scores.items():
                for fact in unit.slabs.edit(id_).facts:
                    if fact.digest in by_digest:
                        unit.replaced[fact.digest] = fact.score
                        fact.score = by_digest[fact.digest]

        self._change(rescore)

    def _change(self, edit: Callable[[UnitOfWork], None]) -> None:
        def work(transaction: Transaction) -> None:
            unit = UnitOfWork(transaction, self._cards)
            edit(unit)
            propagate(unit)

        transact(self.redis, work)


def _note_place(unit: UnitOfWork, piece: str, place: Place | None) -> None:
    if place is not None and piece not in unit.slabs[place.slab].placed:
        unit.slabs.edit(place.slab).placed.append(piece)
