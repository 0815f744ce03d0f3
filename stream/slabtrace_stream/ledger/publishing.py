"""Writes what a transaction changed: records, indexes, events and labelled entries."""

from operator import attrgetter

from msgspec.structs import replace

from slabtrace.records import (
    Alert,
    AlertRaised,
    AnyEvent,
    Container,
    ContainerChanged,
    Corrected,
    OrderRecord,
    Record,
    Shipment,
    SlabChanged,
)
from slabtrace.storage import keys
from slabtrace.storage.dossiers import ContainerDossier, Dossier, Load, OrderDossier
from slabtrace.storage.record_hash import changed_fields
from slabtrace_stream.ledger import slab_history
from slabtrace_stream.ledger.judgement import VERDICT_FIELDS
from slabtrace_stream.ledger.labelled_stream import update_labelled
from slabtrace_stream.ledger.rules.evidence import models_in
from slabtrace_stream.ledger.rules.inheritance import StoneState
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork, append_event

# A new model changes these for all stock. Alone, they are worth no event.
_SCORE_DETAILS = set(VERDICT_FIELDS) - {"variety", "status", "source", "measured"}
_NEWSWORTHY = attrgetter(*(name for name in Record.__struct_fields__ if name not in _SCORE_DETAILS))


class Publisher:
    """Compares each record with what it was when the transaction began.

    A migration turns `announces` and `teaches` off, since what it replays is no news.
    """

    def __init__(self, unit: UnitOfWork) -> None:
        self.announces = self.teaches = True
        self.states: dict[str, StoneState] = {}
        self._unit = unit
        self._slabs: dict[str, Record | None] = {}
        self._containers: dict[str, Container | None] = {}
        self._orders: dict[str, OrderRecord | None] = {}
        self._corrections: dict[str, Corrected] = {}

    def note_slab(self, stone: StoneState, old: Record | None) -> None:
        self._slabs.setdefault(stone.id, old)
        self.states[stone.id] = stone

    def note_container(self, dossier: ContainerDossier) -> None:
        self._containers.setdefault(dossier.id, dossier.record)

    def note_order(self, dossier: OrderDossier) -> None:
        self._orders.setdefault(dossier.id, dossier.record)

    def publish(self) -> None:
        unit = self._unit
        for id_, old in self._slabs.items():
            self._publish_slab(unit.slabs[id_], old)
        for on, correction in self._corrections.items():
            if correction.shipped or on in self._slabs:
                self._announce(correction)
        shipments = self._publish_loads() if unit.has_loads else {}
        for id_, was in self._containers.items():
            self._publish_container(unit.containers[id_], was, shipments.get(id_, []))
        for id_, before in self._orders.items():
            unit.indexes.order(id_, before, unit.orders[id_].record)
        unit.save()

    def _announce(self, event: AnyEvent) -> None:
        if self.announces:
            append_event(self._unit.transaction, event)

    def _publish_slab(self, dossier: Dossier, old: Record | None) -> None:
        unit, id_, new, stone = self._unit, dossier.id, dossier.record, self.states[dossier.id]
        update_labelled(unit, dossier, stone, only_archived=not self.teaches)
        slab_history.write_page(unit, dossier)
        if unit.model and new and new.state == "in_stock" and models_in(stone.line) - {unit.model}:
            unit.transaction.write("ZADD", keys.STALE, 0, id_)
        if new == old:
            return
        unit.indexes.slab(old, new)
        if new is None:
            unit.transaction.write("DEL", keys.slab(id_))
            return
        pairs, gone = changed_fields(old, new)
        if pairs:
            unit.transaction.write("HSET", keys.slab(id_), *pairs)
        if gone:
            unit.transaction.write("HDEL", keys.slab(id_), *gone)
        if old is None or id_ in unit.senders or _NEWSWORTHY(old) != _NEWSWORTHY(new):
            self._announce_slab(dossier, old, new, stone)

    def _announce_slab(
        self, dossier: Dossier, old: Record | None, new: Record, stone: StoneState
    ) -> None:
        """A station that named only the container hears of the pieces with alerts or flags."""
        id_, stations = new.id, self._unit.senders.get(new.id, set())
        if new.alerts or new.flags:
            stations = stations | self._unit.carriers.get(id_, set())
        self._announce(SlabChanged(slab=id_, record=new, stations=sorted(stations)))
        for alert in _raised(old, new):
            if not (new.container and alert in dossier.load_alerts):
                self._announce(AlertRaised(kind=alert.kind, text=alert.text, slab=id_))
        if old and old.variety and old.variety != new.variety and _labelled(old, new):
            on = stone.declaration.on if stone.declaration else id_
            blank = Corrected(slab=on, was=old.variety, variety=new.variety, shipped=[])
            has_left = new.state == "shipped" and new.is_stone
            self._corrections.setdefault(on, blank).shipped += [id_] * has_left

    def _publish_loads(self) -> dict[str, list[Shipment]]:
        """Gives each container's shipments that were looked at again, and drops empty loads."""
        unit = self._unit
        shipments: dict[str, list[Shipment]] = {}
        for name in unit.loads.edited():
            load = unit.loads[name]
            if load.container and load.shipped:
                key = keys.shipments(load.container)
                if load.members:
                    unit.transaction.write("ZADD", key, load.shipped.timestamp(), name)
                    shipments.setdefault(load.container, []).append(load.shipment())
                else:
                    unit.transaction.write("ZREM", key, name)
            if not load.members:
                unit.loads.put(name, Load(name))
        return shipments

    def _publish_container(
        self, dossier: ContainerDossier, old: Container | None, shipments: list[Shipment]
    ) -> None:
        id_, new = dossier.id, dossier.record
        stations = sorted(self._unit.container_senders.get(id_, ()))
        if new != old:
            self._unit.indexes.container(id_, old, new)
        if new and (new != old or (stations and new.alerts)):
            news = replace(new, shipments=sorted(shipments, key=attrgetter("time")))
            self._announce(ContainerChanged(container=id_, record=news, stations=stations))
            for alert in _raised(old, new):
                self._announce(AlertRaised(kind=alert.kind, text=alert.text, container=id_))


def _labelled(*records: Record) -> bool:
    return any(record.source in ("declared", "inherited") for record in records)


def _raised(old: Record | Container | None, new: Record | Container) -> list[Alert]:
    known = set(old.alerts) if old and new.alerts else ()
    return [alert for alert in new.alerts if alert not in known]
