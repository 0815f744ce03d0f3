"""Finds the alerts that a phone's work would raise, or has raised."""

from collections.abc import Sequence

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.names import normalise_id
from slabtrace.records import Container
from slabtrace.storage.facts import Fact
from slabtrace_app.web.views import dock_preview

_LOADING = ("pack", "ship")
# What other work can raise. An alert that the stone had already is on its card.
_RAISED_BY_WORK = (
    *("unknown_id", "unknown_variety", "oversize_cut"),
    *("reused_slab_id", "handled_when_gone"),
)


class Work(Struct):
    """The fields of a message that say which stone it is about."""

    kind: str
    id: str | None = None
    slab: str | None = None
    slabs: list[str] = []
    pieces: list[str] = []
    container: str | None = None
    order: str | None = None

    @property
    def stones(self) -> list[str]:
        return [normalise_id(id_) for id_ in (self.slab, *self.slabs, *self.pieces) if id_]


class WorkOutcome(Struct):
    """Until the work is `recorded`, there may be more `problems` to come."""

    recorded: bool
    problems: list[str]


def problems(client: Client, work: Work) -> list[str]:
    """Of a pack or a ship that has not been sent yet."""
    alerts = dock_preview.preview(client, work.stones, work.container, work.order)
    return [alert.text for alert in alerts]


def outcome(client: Client, job: Sequence[Work]) -> WorkOutcome:
    found: list[str] = []
    for work in job:
        crate = _container(client, work.container)
        stones = work.stones or (_last_load(client, crate) if crate and work.kind == "ship" else [])
        is_loading = work.kind in _LOADING
        found += (
            alert.text if record.id in alert.text else f"{record.id}: {alert.text}"
            for record in client.records_of(stones)
            for alert in record.alerts
            if is_loading or alert.kind in _RAISED_BY_WORK
        )
        found += (
            alert.text
            for alert in (crate.alerts if crate else ())
            if alert.slab is None and (is_loading or alert.kind in _RAISED_BY_WORK)
        )
    return WorkOutcome(all(_is_recorded(client, w) for w in job[-1:]), list(dict.fromkeys(found)))


def _container(client: Client, id_: str | None) -> Container | None:
    return next(iter(client.containers_of([id_] if id_ else [])), None)


def _last_load(client: Client, crate: Container) -> list[str]:
    return next((load.slabs for load in reversed(client.container(crate.id).shipments)), [])


def _is_recorded(client: Client, work: Work) -> bool:
    def has_it(facts: list[Fact]) -> bool:
        return any(fact.message.id == work.id for fact in facts)

    if work.kind == "count" or any(
        has_it(d.history()) for d in client.dossiers_of(work.stones[:1])
    ):
        return True
    crate = _container(client, work.container or work.slab)
    return crate is not None and has_it(client.container_dossier(crate.id).facts)
