"""Reads a plant, for dashboards and retraining jobs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import msgspec

from slabtrace import learning
from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.config.plant import Plant
from slabtrace.errors import NotFound, Unavailable
from slabtrace.health import Health, read_health
from slabtrace.learning import DoubtedLabel, ModelInfo, Retraining, StationDrift
from slabtrace.names import name_key, normalise_id, normalise_name
from slabtrace.records import AnyEvent, Container, Labelled, OrderRecord, Record, Rejected
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import check_format, connect, is_upgraded, unavailable_on_error
from slabtrace.storage.consumer_group import ConsumerGroup
from slabtrace.storage.dossiers import (
    CONTAINER_DOSSIER,
    DOSSIER,
    LOAD,
    LOCATION_DOSSIER,
    ORDER_DOSSIER,
    PAGE,
    ContainerDossier,
    Dossier,
    OrderDossier,
    PageOwner,
    page_name,
)
from slabtrace.storage.facts import Fact, unretracted
from slabtrace.storage.label_index import labelled_in
from slabtrace.storage.record_hash import from_hash
from slabtrace.trace import Step, Trace

_PAGE = 500
_EVENT = msgspec.json.Decoder(AnyEvent)
_LABELLED = msgspec.json.Decoder(Labelled)


class Client:
    """A read-only view of one plant's records. Threads may share one."""

    def __init__(self, redis_url: str, timeout_s: float = 10) -> None:
        self.redis = connect(redis_url, timeout_s)

    @classmethod
    def for_plant(cls, folder: str | os.PathLike[str]) -> Self:
        """The client of the plant that runs in `folder`."""
        return cls(Plant(Path(folder)).servers().redis_url)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.redis.close()

    def record(self, id: str) -> Record:
        for record in self.records_of([id]):
            return record
        raise NotFound(f"no slab has the ID {id!r}")

    def records_of(self, ids: Sequence[str]) -> list[Record]:
        """The records of those of `ids` that have one."""
        with unavailable_on_error(), self.redis.pipeline(transaction=False) as pipe:
            pipe.hmget(keys.PLANT, ["format", "upgrade"])
            for id_ in ids:
                pipe.hgetall(keys.slab(_normal(id_)))
            (stored_format, upgrade), *hashes = pipe.execute()
        check_format(stored_format)
        if not is_upgraded(stored_format, upgrade):
            raise Unavailable("the plant's records are being upgraded, which `slabtrace up` does")
        return [from_hash(fields) for fields in hashes if fields]

    def records(self) -> Iterator[Record]:
        """Every record, in the order of their IDs, a page at a time."""
        for ids in self.pages_of_ids():
            yield from self.records_of(ids)

    def pages_of_ids(self) -> Iterator[list[str]]:
        start = b"-"
        while True:
            with unavailable_on_error():
                page = self.redis.zrangebylex(keys.ALL, start, "+", 0, _PAGE)
            if not page:
                return
            yield [id_.decode() for id_ in page]
            start = b"(" + page[-1]

    def dossiers_of(self, ids: Sequence[str]) -> list[Dossier]:
        """All the facts behind the records of those of `ids` that have one."""
        with unavailable_on_error():
            packed = self.redis.hmget(keys.DOSSIERS, list(map(_normal, ids))) if ids else []
        dossiers = [each for data in packed if data and (each := DOSSIER.unpack(data)).record]
        for dossier in dossiers:
            if archive := dossier.archive:
                facts = dossier.facts + archive.unpaged
                dossier.facts = self._with_pages("slab", dossier.id, archive.pages, facts)
        return dossiers

    def container_dossier(self, id: str) -> ContainerDossier:
        """With all of its facts."""
        dossier = self._container_dossier(id)
        if dossier.pages:
            dossier.facts = self._with_pages("container", dossier.id, dossier.pages, dossier.facts)
        return dossier

    def container(self, id: str) -> Container:
        """With its shipments, the oldest first."""
        record = self._container_dossier(id).record
        assert record is not None
        with unavailable_on_error():
            names = self.redis.zrange(keys.shipments(record.id), 0, -1)
            packed = self.redis.hmget(keys.LOADS, names) if names else []
        record.shipments = [LOAD.unpack(data).shipment() for data in packed if data]
        return record

    def containers_of(self, ids: Sequence[str]) -> list[Container]:
        """The records of those of `ids` that have one, without their shipments."""
        with unavailable_on_error():
            packed = self.redis.hmget(keys.CONTAINERS, list(map(_normal, ids))) if ids else []
        return [
            record for data in packed if data and (record := CONTAINER_DOSSIER.unpack(data).record)
        ]

    def _container_dossier(self, id: str) -> ContainerDossier:
        with unavailable_on_error():
            packed = self.redis.hget(keys.CONTAINERS, _normal(id))
        if packed is None or (dossier := CONTAINER_DOSSIER.unpack(packed)).record is None:
            raise NotFound(f"no container has the ID {id!r}")
        return dossier

    def _with_pages(self, owner: PageOwner, id: str, pages: int, facts: list[Fact]) -> list[Fact]:
        names = [page_name(owner, id, number) for number in range(pages)]
        with unavailable_on_error():
            packed = self.redis.hmget(keys.PAGES, names) if names else []
        paged = [fact for data in packed if data for fact in PAGE.unpack(data).facts]
        return sorted({fact.digest: fact for fact in paged + facts}.values(), key=Fact.order)

    def order_dossier(self, id: str) -> OrderDossier:
        with unavailable_on_error():
            packed = self.redis.hget(keys.ORDERS, normalise_name(normalise_id(id)))
        if packed is None:
            raise NotFound(f"no order has the ID {id!r}")
        return ORDER_DOSSIER.unpack(packed)

    def order(self, id: str) -> OrderRecord:
        if (record := self.order_dossier(id).record) is None:
            raise NotFound(f"no order has the ID {id!r}")
        return record

    def orders(self, start: int = 0, count: int | None = None) -> list[OrderRecord]:
        """The orders, the most recently changed first."""
        end = -1 if count is None else start + count - 1
        with unavailable_on_error():
            ids = self.redis.zrevrange(keys.ORDER_IDS, start, end)
            packed = self.redis.hmget(keys.ORDERS, ids) if ids else []
        return [record for data in packed if data and (record := ORDER_DOSSIER.unpack(data).record)]

    def latest_count(self, location: str) -> Fact | None:
        """The latest stocktake of a location that stands. Its `message` is a `Count`."""
        return next(reversed(unretracted(self.counts(location))), None)

    def counts(self, location: str | None = None) -> list[Fact]:
        """Every stocktake of one location or of all, in order, with the retracted ones."""
        with unavailable_on_error():
            if location is None:
                packed = self.redis.hvals(keys.LOCATIONS)
            else:
                packed = [self.redis.hget(keys.LOCATIONS, name_key(location))]
        facts = (fact for data in packed if data for fact in LOCATION_DOSSIER.unpack(data).facts)
        return sorted(facts, key=Fact.order)

    def catalogue(self) -> Catalogue:
        """The catalogue that is in force."""
        with unavailable_on_error():
            stored = self.redis.hget(keys.PLANT, "catalogue")
        return Catalogue(msgspec.json.decode(stored or b"[]", type=list[Variety]))

    def ancestors(self, slab: Record) -> list[Record]:
        """From its origin up to its block."""
        line = {slab.id: slab}
        while (above := slab.origin) and above not in line:
            line[above] = slab = self.record(above)
        return list(line.values())[1:]

    def trace(self, id: str) -> Trace:
        """A slab's history, where it came from and what became of it."""
        record = self.record(id)
        id = record.id
        family = [record]
        for member in family:
            family += self.records_of(member.pieces + _listed(member.renamed_to))
        return Trace(
            id=id,
            record=record,
            history=[Step.of(fact) for fact in self.dossiers_of([id])[0].history()],
            ancestors=self.ancestors(record),
            pieces=family[1:],
        )

    def last_event_id(self) -> str:
        with unavailable_on_error():
            return streams.newest(self.redis, keys.EVENTS)

    def events(self, after: str | None = None, *, follow: bool = True) -> Iterator[AnyEvent]:
        """The events after the ID `after`: by default from now on, and with "0" all that are kept.

        Raises EventsExpired where retention has removed any that the reader has not seen.
        """
        return self._events(after or self.last_event_id(), follow)

    def _events(self, after: str, follow: bool) -> Iterator[AnyEvent]:
        with unavailable_on_error():
            for entry in streams.follow(self.redis, keys.EVENTS, after, forever=follow):
                yield event_of(entry)

    def labelled(
        self,
        after: str = streams.OLDEST,
        *,
        group: str | None = None,
        reader: str = "reader",
        follow: bool = True,
    ) -> Iterator[Labelled]:
        """The labelled stream after the entry ID `after`: by default, all that is kept.

        A `group` keeps its place on the server, so `after` counts only when the group is new. Its
        readers, each under a name of its own, share the entries. An entry is finished once the
        next is asked for; any other comes again. Raises EventsExpired as `events` does.
        """
        with unavailable_on_error():
            if group is None:
                entries = streams.follow(self.redis, keys.LABELLED, after, forever=follow)
            else:
                member = ConsumerGroup(self.redis, keys.LABELLED, group, reader)
                member.join(after)
                entries = member.follow(forever=follow)
            for entry_id, data in entries:
                example = _LABELLED.decode(data)
                example.entry_id = entry_id
                yield example

    def examples(self) -> Iterator[Labelled]:
        """Every labelled measurement since the plant began, once, under its present label."""
        for ids in self.pages_of_ids():
            for dossier in self.dossiers_of(ids):
                yield from labelled_in(dossier)

    def models(self) -> list[ModelInfo]:
        """Every model that the plant keeps, newest first."""
        with unavailable_on_error():
            return learning.read_models(self.redis)

    def last_retraining(self) -> Retraining | None:
        with unavailable_on_error():
            return learning.read_last_retraining(self.redis)

    def doubts(self) -> list[DoubtedLabel]:
        """The labels that the last retraining doubted, less those corrected or decided since."""
        with unavailable_on_error():
            doubts = {doubt.slab: doubt for doubt in learning.read_doubts(self.redis)}
        dossiers = self.dossiers_of(list(doubts))
        return [doubts[d.id] for d in dossiers if _is_open(doubts[d.id], d)]

    def drifts(self) -> list[StationDrift]:
        """The stations that are out of step with the others now."""
        with unavailable_on_error():
            return learning.read_drifts(self.redis)

    def rejected(
        self, start: int = 0, count: int = 100, station: str | None = None
    ) -> list[Rejected]:
        """Messages that were set aside, newest first: one station's, or all."""
        order = keys.REJECTED_ORDER if station is None else keys.rejected_from(station)
        with unavailable_on_error():
            names = self.redis.zrevrange(order, start, start + count - 1)
            found = self.redis.hmget(keys.REJECTED, names) if names else []
        return [msgspec.json.decode(data, type=Rejected) for data in found if data]

    def health(self) -> Health:
        with unavailable_on_error():
            return read_health(self.redis)


def event_of(entry: streams.Entry) -> AnyEvent:
    event: AnyEvent = _EVENT.decode(entry[1])
    event.event_id = entry[0]
    return event


def _is_open(doubt: DoubtedLabel, dossier: Dossier) -> bool:
    taught = (fact.taught for fact in unretracted(dossier.facts))
    return not dossier.is_decided and doubt.variety in taught


def _listed(id: str | None) -> list[str]:
    return [] if id is None else [id]


def _normal(id: str) -> str:
    return normalise_id(id) or id
