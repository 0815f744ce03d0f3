"""The ledger's operations. Each is one transaction, and may be repeated at no cost."""

from collections.abc import Callable, Mapping, Sequence

import msgspec

from slabtrace.config.catalogue import Variety
from slabtrace.messages import Measurement
from slabtrace.records import Place
from slabtrace.shades.camera import CameraCalibration
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace.verdicts import Score
from slabtrace_stream.ledger import loads
from slabtrace_stream.ledger.filing import file_facts, note_place, prefetch
from slabtrace_stream.ledger.migration import migrate
from slabtrace_stream.ledger.propagation import Propagation
from slabtrace_stream.ledger.rules.lineage import Lineage
from slabtrace_stream.ledger.store.queues import enqueue, mark_all_stale
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from slabtrace_stream.ledger.store.unit_of_work import CardCache, UnitOfWork, cameras_of

# A step of background work costs little more than one reading, which may have to wait for it.
_SLABS_A_STEP = 5
_QUEUES = keys.PENDING_SLABS, keys.PENDING_ORDERS, keys.PENDING_CONTAINERS


class _NeedsMigration(Exception):
    """The plant's records are in an earlier release's format."""


class Ledger:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self._cards = CardCache(redis)

    def record(self, facts: Sequence[Fact], score: Callable[[str | None], None]) -> None:
        """Takes facts in. When it returns, Redis has them and the records that they name.

        `score` scores the facts with the model of the version given. It is called inside the
        transaction, so that a change of model meanwhile has them scored again.
        """

        def file(unit: UnitOfWork) -> None:
            score(unit.model)
            file_facts(unit, facts)

        self._change(file, facts)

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
                    unit.change_slab(slab)
                    fact.place, fact.rivals = place, tuple(rivals)
                    note_place(unit, slab, fact)

        self._change(amend)

    def use_catalogue(self, varieties: Sequence[Variety]) -> None:
        """If the catalogue differs from the one in force, every record is worked out again."""
        data = msgspec.json.encode(varieties)

        def use(transaction: Transaction) -> None:
            if (transaction.read(keys.PLANT, ["catalogue"])[0] or b"[]") != data:
                transaction.write("HSET", keys.PLANT, "catalogue", data)
                mark_all_stale(transaction)

        transact(self.redis, use)

    def camera(self, station: str) -> CameraCalibration:
        return cameras_of(self.redis.hget(keys.PLANT, "cameras")).get(station, CameraCalibration())

    def use_camera(
        self, station: str, calibration: CameraCalibration, slabs: Sequence[str]
    ) -> None:
        """Sets a fixed camera's calibration, and has the `slabs` that it photographed redone."""

        def use(transaction: Transaction) -> None:
            cameras = {**cameras_of(transaction.read(keys.PLANT, ["cameras"])[0])}
            cameras[station] = calibration
            transaction.write("HSET", keys.PLANT, "cameras", msgspec.json.encode(cameras))
            enqueue(transaction, keys.PENDING_SLABS, slabs)

        transact(self.redis, use)

    def work(self) -> bool:
        """Does one short step of the changes that reach many records. True if any waited."""
        if not self.redis.exists(*_QUEUES):
            return False

        def take(unit: UnitOfWork, queue: str, count: int) -> list[str]:
            if ids := self.redis.zrange(queue, 0, count - 1):
                unit.transaction.write("ZREM", queue, *ids)
            return [id_.decode() for id_ in ids]

        def step(unit: UnitOfWork) -> None:
            if slabs := take(unit, keys.PENDING_SLABS, _SLABS_A_STEP):
                unit.todo.heirs.update(dict.fromkeys(slabs))
            elif orders := take(unit, keys.PENDING_ORDERS, 1):
                unit.todo.orders[orders[0]] = None
                unit.todo.large_orders.add(orders[0])
            for id_ in () if slabs else take(unit, keys.PENDING_CONTAINERS, _SLABS_A_STEP):
                unit.todo.containers[id_] = unit.todo.loads[loads.present_load(id_)] = None

        self._change(step, heirs=_SLABS_A_STEP)
        return True

    def queue(self, slabs: Sequence[str]) -> None:
        """Has these slabs judged again."""
        if slabs:
            self.redis.zadd(keys.STALE, dict.fromkeys(slabs, 0))

    def stale(self, count: int) -> list[str]:
        """Some of the slabs that wait to be judged again."""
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
            and not (fact.retracted or fact.advice)
            and (fact.score is None or fact.score.model != model)
        ]

    def refresh(self, slabs: Sequence[str], scores: Mapping[str, Mapping[bytes, Score]]) -> None:
        """Works stale slabs out again, with new scores by slab and digest."""

        def rescore(unit: UnitOfWork) -> None:
            unit.slabs.load([*slabs, *scores])
            for id_ in slabs:
                unit.transaction.write("ZREM", keys.STALE, id_)
                unit.change_slab(id_)
            for id_, by_digest in scores.items():
                for fact in unit.change_slab(id_).facts:
                    fact.score = by_digest.get(fact.digest, fact.score)

        self._change(rescore)

    def _change(
        self,
        edit: Callable[[UnitOfWork], None],
        facts: Sequence[Fact] = (),
        heirs: int | None = None,
    ) -> None:
        def work(transaction: Transaction) -> None:
            if facts:
                prefetch(transaction, facts)
            unit = UnitOfWork(transaction, self._cards)
            if not unit.is_upgraded:
                raise _NeedsMigration
            edit(unit)
            Propagation(unit, heirs).run()

        try:
            transact(self.redis, work)
        except _NeedsMigration:
            migrate(self.redis)
            transact(self.redis, work)
