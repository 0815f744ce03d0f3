"""Samples each station's latest slabs, and keeps the drift alerts up to date."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct

from slabtrace.learning import StationDrift
from slabtrace.names import name_key
from slabtrace.records import Drift
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import Redis
from slabtrace.storage.dossiers import DOSSIER, Dossier
from slabtrace.storage.facts import Fact, Photo, Reading
from slabtrace.storage.label_index import block_of, measurements_of
from slabtrace_models.calibration import evidence
from slabtrace_models.inference.fusion import fuse
from slabtrace_stream.learning.drift import Observation, drifting
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from slabtrace_stream.ledger.store.unit_of_work import CardCache, append_event

WINDOW_SLABS = 40
# However fast the line runs, one check reads no more events than this.
_EVENTS = 2000
_log = logging.getLogger(__name__)


class _Change(Struct):
    slab: str | None = None
    stations: list[str] = []


class DriftMonitor:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._cards = CardCache(redis)
        self._after = streams.OLDEST
        self._latest: dict[str, list[str]] = {}

    def check(self) -> None:
        if not self._read_events():
            return
        ids = sorted({slab for slabs in self._latest.values() for slab in slabs})
        dossiers = map(DOSSIER.unpack, filter(None, self._redis.hmget(keys.DOSSIERS, ids)))
        observations = [
            observation for dossier in dossiers for observation in self._observations(dossier)
        ]
        alerted = {station.decode() for station in self._redis.hkeys(keys.DRIFTS)}
        found = drifting(observations, alerted)
        for station in sorted(alerted | found.keys()):
            if station not in alerted:
                _log.warning("Station %s has drifted. %s", station, found[station])
            transact(self._redis, partial(_set_alert, station, found.get(station)))

    def _read_events(self) -> bool:
        """Whether any station has sent something since the last time."""
        rows = self._redis.xrevrange(keys.EVENTS, "+", f"({self._after}", _EVENTS)
        heard: dict[str, list[str]] = defaultdict(list)
        for _, row in rows:
            change = msgspec.json.decode(row[b"data"], type=_Change)
            for station in change.stations:
                heard[station] += filter(None, [change.slab])
        for station, slabs in heard.items():
            newest_first = dict.fromkeys([*slabs, *self._latest.get(station, [])])
            self._latest[station] = list(newest_first)[:WINDOW_SLABS]
        self._after = rows[0][0].decode() if rows else self._after
        return bool(heard)

    def _observations(self, dossier: Dossier) -> Iterator[Observation]:
        groups: dict[tuple[str, str, Hashable], list[Fact]] = defaultdict(list)
        for fact in measurements_of(dossier):
            message = fact.message
            recent = dossier.id in self._latest.get(fact.station, ())
            if recent and isinstance(message, Reading | Photo):
                sce = isinstance(message, Reading) and message.specular == "SCE"
                state = name_key(message.finish or ""), message.wet, sce
                groups[fact.station, message.kind, state].append(fact)
        record = dossier.record
        variety = record.variety if record else None
        for (station, kind, key), facts in groups.items():
            labs = [fact.lab for fact in facts if fact.lab]
            lab = tuple(np.mean(labs, axis=0).tolist()) if labs else None
            observation = Observation(
                station, kind, dossier.id, block_of(dossier), variety, key, lab
            )
            yield self._scored(observation, facts[-1])

    def _scored(self, observation: Observation, fact: Fact) -> Observation:
        """By one measurement, so that a station that takes many has no advantage."""
        if fact.score is None or not fact.score.evidence:
            return observation
        card, scores = self._cards[fact.score.model], [fact.score]
        best = (
            fuse(card, scores, []) if observation.kind == Reading.kind else fuse(card, [], scores)
        ).best
        known = fact.taught and name_key(fact.taught) in map(name_key, card.varieties)
        return observation._replace(
            agrees=name_key(best or "") == name_key(fact.taught or "") if known else None,
            novelty=float(evidence.join([fact.score.evidence])[0, -2]) / evidence.STEPS,
        )


def _set_alert(station: str, text: str | None, transaction: Transaction) -> None:
    """Only the start of a drift is announced, and once, however many jobs watch."""
    (stored,) = transaction.read(keys.DRIFTS, [station])
    if text is None:
        transaction.write("HDEL", keys.DRIFTS, station)
        return
    since = msgspec.json.decode(stored, type=StationDrift).since if stored else datetime.now(UTC)
    drift = StationDrift(station=station, text=text, since=since)
    transaction.write("HSET", keys.DRIFTS, station, msgspec.json.encode(drift))
    if stored is None:
        append_event(transaction, Drift(station=station, text=text))
