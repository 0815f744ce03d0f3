"""Carries a transaction's edits through to every record that they bear on."""

from itertools import islice
from zlib import crc32

from msgspec.structs import replace

from slabtrace.messages import Dismiss
from slabtrace.records import Container, Record
from slabtrace.storage import keys
from slabtrace.storage.dossiers import Dossier, FoundPiece
from slabtrace_stream.ledger import container_history, identities, loads, slab_history
from slabtrace_stream.ledger.judgement import VerdictJudge
from slabtrace_stream.ledger.projection import RecordProjection, received_alerts
from slabtrace_stream.ledger.publishing import Publisher
from slabtrace_stream.ledger.rules import alerts, identity
from slabtrace_stream.ledger.rules.inheritance import StoneState
from slabtrace_stream.ledger.rules.lineage import own_cuts
from slabtrace_stream.ledger.store.queues import enqueue
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

# A message's own transaction takes on this many pieces: all those of a usual block. It leaves them
# to the queue as soon as there prove to be more.
HEIRS_AT_ONCE = 200
_HEIRS_A_ROUND = 16
_USUAL_ANCESTORS = 32
# A larger order is checked in full in the background, so that the line does not wait for it.
ORDER_PIECES_AT_ONCE = 2000


class Propagation:
    """Works through a transaction's worklist until it is empty. The earliest step with work runs:

    1. What happened to a container goes to the slabs that it held.
    2. Changed slabs find their parents and get their records. They tell their containers when they
       left, and their loads what they are.
    3. The pieces of a stone whose inheritance changed get theirs, or wait in a queue.
    4. Loads, and then orders, are checked.

    Then the changed records, indexes, events and labelled entries are written.
    """

    def __init__(self, unit: UnitOfWork, heirs: float | None = None) -> None:
        self.publisher = Publisher(unit)
        self._unit = unit
        self._heirs = HEIRS_AT_ONCE if heirs is None else heirs
        self._judge = VerdictJudge(unit)
        self._projection = RecordProjection(unit, self._judge)
        self._passed_down: set[str] = set()
        self._own_alerts: dict[str, int] = {}

    def run(self) -> None:
        self.settle()
        self.publisher.publish()

    def settle(self) -> None:
        unit, todo = self._unit, self._unit.todo
        while True:
            if todo.replays:
                self._replay_containers()
            elif todo.slabs:
                self._change_slabs()
            elif 0 < len(todo.heirs) <= self._heirs:
                heirs = list(islice(todo.heirs, _HEIRS_A_ROUND))
                self._heirs -= len(heirs)
                self._project(heirs)
            elif todo.loads:
                loads.check_loads(unit, _taken(todo.loads))
            elif todo.orders:
                self._check_orders(_taken(todo.orders))
            elif unread := [id_ for id_ in todo.alerts if id_ not in self._own_alerts]:
                self._project(unread)
            else:
                break
        enqueue(unit.transaction, keys.PENDING_SLABS, _taken(todo.heirs))
        for id_ in _taken(todo.alerts):
            self._renew_alerts(unit.slabs[id_])
        self._renew_containers(_taken(todo.containers))

    def _replay_containers(self) -> None:
        unit = self._unit
        replays, unit.todo.replays = unit.todo.replays, {}
        present = []
        for id_, since in replays.items():
            dossier, removals = unit.containers[id_], id_ in unit.todo.removals
            container_history.replay(unit, id_, since, removals=removals)
            unit.todo.loads[loads.present_load(id_)] = None
            later = (fact for fact in dossier.facts if fact.order() >= since)
            if removals or any(isinstance(fact.message, Dismiss) for fact in later):
                unit.todo.loads.update(dict.fromkeys(dossier.lasting))
            now = container_history.present_state(unit, id_)
            present.append((dossier, identity.identity_of_container(id_, now)))
        identities.update(unit, present)

    def _change_slabs(self) -> None:
        unit = self._unit
        dossiers = [unit.slabs[id_] for id_ in unit.todo.slabs]
        for dossier in dossiers:
            slab_history.compact(dossier)
        identities.update(unit, [(each, identity.identity_of_slab(each)) for each in dossiers])
        if not unit.todo.replays and len(unit.todo.slabs) == len(dossiers):
            self._projection, self._passed_down = RecordProjection(unit, self._judge), set()
            self._project(_taken(unit.todo.slabs))

    def _project(self, ids: list[str]) -> None:
        unit, projection = self._unit, self._projection
        family = projection.lineage.load_ancestors(ids)
        # Loading a long line of ancestors is worth at least as many pieces.
        self._heirs += max(0, len(family) - len(ids) - _USUAL_ANCESTORS)
        relatives = {parent: None for id_ in ids for parent in self._adopt(id_)}
        if relatives and self._passed_down:
            unit.todo.slabs.update(dict.fromkeys(ids) | relatives)
            return
        due = dict.fromkeys(ids) | relatives
        family += projection.lineage.load_ancestors(relatives)
        states = {id_: projection.states(id_) for id_ in family}
        if left := [each for id_ in due for each in states[id_][0].where.departures]:
            unit.containers.load(left)
        memberships = []
        for id_ in sorted(states, key=lambda id_: states[id_][0].generation):
            if id_ in due:
                stone = states[id_][0]
                record = self._renew(stone)
                members = list(projection.memberships(stone, record)) if record else []
                if members or stone.life.dossier.loads:
                    memberships.append((stone.life.dossier, members))
            if id_ in due or id_ not in self._passed_down:
                self._pass_down(states[id_])
        if memberships:
            loads.update_members(unit, memberships)
            unit.todo.alerts.update({dossier.id: None for dossier, _ in memberships})

    def _adopt(self, id: str) -> list[str]:
        """Enters a slab with its parent. Gives the relatives whose records that changes."""
        slabs, lineage = self._unit.slabs, self._projection.lineage
        dossier, life = slabs[id], lineage.lives(id)[0]
        link, claims = lineage.link(life), lineage.claims(life)
        changed = []
        former = dossier.record and dossier.record.origin
        if former and (link is None or link.parent != former) and id in slabs[former].children:
            del slabs.edit(former).children[id]
            slabs[former].found.pop(id, None)
            slabs[former].restated.pop(id, None)
            changed.append(former)
        if link and slabs[link.parent].children.get(id) != link.same_stone:
            slabs.edit(link.parent).children[id] = link.same_stone
            changed.append(link.parent)
        # Whether a second parent is flagged as such, or as a cycle, rests on this piece's claims.
        others = [claim.parent for claim in claims if link is None or claim.parent != link.parent]
        checksum = crc32(repr((claims[0].parent, others)).encode()) if others else None
        if checksum != dossier.claims:
            slabs.edit(id).claims = checksum
            changed += others
        return changed

    def _renew(self, stone: StoneState) -> Record | None:
        unit = self._unit
        dossier = unit.slabs.edit(stone.id)
        unit.todo.heirs.pop(stone.id, None)
        old, record = dossier.record, self._projection.record(dossier)
        self.publisher.note_slab(stone, old)
        dossier.record = record
        if stone.where.departures != dossier.departures:
            container_history.note_departures(unit, stone.id, stone.where.departures)
        self._tell_parent(stone)
        self._tell_order(stone.id, old, record)
        self._tell_corrector(stone, record)
        self._own_alerts[stone.id] = len(record.alerts) if record else 0
        if record:
            record.alerts += received_alerts(dossier)
        return record

    def _pass_down(self, states: list[StoneState]) -> None:
        """An ancestor is checked too, since one of its pieces may just have read a new state."""
        dossier = states[0].life.dossier
        self._passed_down.add(dossier.id)
        pieces = dossier.children or dossier.placed or (states[0].actions and own_cuts(dossier))
        digest = b"".join(each.digest(dossier.dispute) for each in states) if pieces else None
        if digest != dossier.passed_down:
            self._unit.slabs.edit(dossier.id).passed_down = digest
            self._unit.todo.heirs.update(dict.fromkeys([*own_cuts(dossier), *dossier.placed]))

    def _tell_parent(self, stone: StoneState) -> None:
        if stone.parent and stone.link:
            found = None
            if stone.is_found and stone.separation.has_area and stone.face_m2:
                found = FoundPiece(stone.link.order[0], stone.face_m2)
            if found != stone.parent.life.dossier.found.get(stone.id):
                pieces = self._unit.change_slab(stone.parent.id).found
                pieces.pop(stone.id, None)
                pieces.update({stone.id: found} if found else {})
            if (stated := stone.restated) != stone.parent.life.dossier.restated.get(stone.id):
                sizes = self._unit.change_slab(stone.parent.id).restated
                sizes.pop(stone.id, None)
                sizes.update({stone.id: stated} if stated else {})

    def _tell_order(self, id: str, old: Record | None, new: Record | None) -> None:
        was, now = (record.reserved if record and record.stock else None for record in (old, new))
        if was != now:
            if was:
                del self._unit.change_order(was).reserved[id]
            if now:
                self._unit.change_order(now).reserved[id] = None

    def _tell_corrector(self, stone: StoneState, record: Record | None) -> None:
        """The stone that was corrected lists the orders that its pieces had left for."""
        dossier, entry = stone.life.dossier, None
        if record and (late := alerts.late_correction(stone, record, self._unit.spellings)):
            record.alerts.append(late[1])
            entry = (late[0], record.order or "") if late[0] != stone.id else None
        if entry != dossier.counted_in:
            self._count_correction(dossier.counted_in, -1)
            self._count_correction(entry, 1)
            dossier.counted_in = entry

    def _count_correction(self, entry: tuple[str, str] | None, step: int) -> None:
        if entry:
            counts, order = self._unit.change_alerts(entry[0]).miscorrected, entry[1]
            counts[order] = counts.get(order, 0) + step
            if not counts[order]:
                del counts[order]

    def _renew_alerts(self, dossier: Dossier) -> None:
        if record := dossier.record:
            own = record.alerts[: self._own_alerts[dossier.id]]
            dossier.record = replace(record, alerts=own + received_alerts(dossier))

    def _check_orders(self, ids: list[str]) -> None:
        unit = self._unit
        unit.orders.load(ids)
        large = {id_ for id_ in ids if sum(unit.orders[id_].loads.values()) > ORDER_PIECES_AT_ONCE}
        large -= unit.todo.large_orders
        enqueue(unit.transaction, keys.PENDING_ORDERS, large)
        for id_ in sorted(large):
            loads.check_changed_loads(unit, unit.orders[id_])
        dossiers = [unit.orders.edit(id_) for id_ in ids if id_ not in large]
        unit.loads.load(name for dossier in dossiers for name in dossier.loads)
        for dossier in dossiers:
            self.publisher.note_order(dossier)
            dossier.record = loads.check_order(unit, dossier)

    def _renew_containers(self, ids: list[str]) -> None:
        unit = self._unit
        if ids:
            unit.containers.load(ids)
            unit.loads.load(map(loads.present_load, ids))
        for id_ in ids:
            dossier, load = unit.containers.edit(id_), unit.loads[loads.present_load(id_)]
            now = container_history.present_state(unit, id_)
            record = Container(
                id=id_,
                slabs=sorted(load.members),
                location=unit.spellings.location(now.location),
                state=now.state,
                order=load.order,
                alerts=[alert for _, each in sorted(dossier.lasting.items()) for alert in each],
            )
            record.alerts = [
                *dict.fromkeys(record.alerts),
                *alerts.container_id_alerts(dossier, now),
            ]
            self.publisher.note_container(dossier)
            dossier.record = record if dossier.facts or dossier.pages else None
            container_history.write_pages(unit, dossier)


def _taken(queue: dict[str, None]) -> list[str]:
    ids = list(queue)
    queue.clear()
    return ids
