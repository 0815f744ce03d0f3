"""Reads a plant, for dashboards and retraining jobs."""

import os
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec

from slabtrace import learning
from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.config.plant import Plant
from slabtrace.errors import NotFound
from slabtrace.health import Health, Heartbeat, StationHealth, is_ready
from slabtrace.learning import DoubtedLabel, ModelInfo, Retraining, StationDrift
from slabtrace.messages import Status
from slabtrace.names import name_key, normalise_id, normalise_name
from slabtrace.records import AnyEvent, Container, Labelled, OrderRecord, Record, Rejected
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import check_format, connect, unavailable_on_error
from slabtrace.storage.consumer_group import ConsumerGroup
from slabtrace.storage.dossiers import (
    CONTAINER_DOSSIER,
    DOSSIER,
    LOCATION_DOSSIER,
    ORDER_DOSSIER,
    ContainerDossier,
    Dossier,
    OrderDossier,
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
            pipe.hget(keys.PLANT, "format")
            for id_ in ids:
                pipe.hgetall(keys.slab(normalise_id(id_) or id_))
            stored_format, *hashes = pipe.execute()
        check_format(stored_format)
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
        """The facts behind the records of those of `ids` that have one."""
        with unavailable_on_error():
            packed = self.redis.hmget(keys.DOSSIERS, ids) if ids else []
        return [DOSSIER.unpack(data) for data in packed if data]

    def container_dossier(self, id: str) -> ContainerDossier:
        with unavailable_on_error():
            packed = self.redis.hget(keys.CONTAINERS, id)
        if packed is None:
            raise NotFound(f"no container has the ID {id!r}")
        return CONTAINER_DOSSIER.unpack(packed)

    def container(self, id: str) -> Container:
        return self.container_dossier(id).record or Container(id=id)

    def order_dossier(self, id: str) -> OrderDossier:
        with unavailable_on_error():
            packed = self.redis.hget(keys.ORDERS, normalise_name(normalise_id(id)))
        if packed is None:
            raise NotFound(f"no order has the ID {id!r}")
        return ORDER_DOSSIER.unpack(packed)

    def order(self, id: str) -> OrderRecord:
        dossier = self.order_dossier(id)
        return dossier.record or OrderRecord(id=dossier.id)

    def orders(self, start: int = 0, count: int | None = None) -> list[OrderRecord]:
        """The orders, the most recently changed first."""
        end = -1 if count is None else start + count - 1
        with unavailable_on_error():
            ids = self.redis.zrevrange(keys.ORDER_IDS, start, end)
            packed = self.redis.hmget(keys.ORDERS, ids) if ids else []
        return [record for data in packed if (record := ORDER_DOSSIER.unpack(data).record)]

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
        with unavailable_on_error(), self.redis.pipeline() as pipe:
            pipe.hget(keys.PLANT, "model").zcard(keys.ALL).hlen(keys.REJECTED).zcard(keys.STALE)
            pipe.zrangebyscore(keys.PROCESSES, time.time(), "+inf")
            pipe.hgetall(keys.STATIONS).hgetall(keys.LAST_HEARD)
            model, slabs, rejected, stale, heartbeats, statuses, heard = pipe.execute()
        processes = [msgspec.json.decode(heartbeat, type=Heartbeat) for heartbeat in heartbeats]
        return Health(
            ready=is_ready(processes),
            model=model.decode() if model else None,
            slabs=slabs,
            rejected=rejected,
            stale=stale,
            processes=sorted(processes, key=lambda heartbeat: heartbeat.name),
            stations=[
                _station(name, statuses.get(name), heard.get(name))
                for name in sorted({*statuses, *heard})
            ],
        )


def event_of(entry: streams.Entry) -> AnyEvent:
    event: AnyEvent = _EVENT.decode(entry[1])
    event.event_id = entry[0]
    return event


def _is_open(doubt: DoubtedLabel, dossier: Dossier) -> bool:
    taught = (fact.taught for fact in unretracted(dossier.facts))
    return not dossier.is_decided and doubt.variety in taught


def _listed(id: str | None) -> list[str]:
    return [] if id is None else [id]


def _station(name: bytes, status: bytes | None, heard: bytes | None) -> StationHealth:
    return StationHealth(
        name=name.decode(),
        status=msgspec.json.decode(status, type=Status) if status else None,
        last_heard=datetime.fromtimestamp(float(heard), UTC) if heard else None,
    )
