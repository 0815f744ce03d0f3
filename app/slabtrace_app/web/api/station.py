"""The routes behind the phone's page. They are no part of the public API."""

import time
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.records import Container, Record
from slabtrace_app.web.api.schema import Text, answer, body
from slabtrace_app.web.rendering import templates
from slabtrace_app.web.routing import body_limit
from slabtrace_app.web.services import red_lines
from slabtrace_app.web.services.red_lines import Work
from slabtrace_app.web.state import AppState, State
from slabtrace_app.web.views import lineage, lookup
from slabtrace_app.web.views.lookup import Target

router = APIRouter(prefix="/station", include_in_schema=False)

_MOST_IN_A_JOB = Meta(max_length=limits.MAX_IDS_IN_MESSAGE)
Scans = Annotated[list[str], _MOST_IN_A_JOB]
Job = Annotated[list[Work], _MOST_IN_A_JOB]


class ScannedStone(Struct, kw_only=True, omit_defaults=True):
    """`card` is its HTML, and `actions` are those that its state allows."""

    kind: str
    id: str
    known: bool
    card: str
    actions: list[str]
    problem: str | None = None
    size_mm: tuple[float, float, float] | None = None
    container: str | None = None
    order: str | None = None
    pieces: list[str] = []


@router.get("/clock")
def clock() -> Response:
    return answer({"now_ms": time.time() * 1000})


@router.get("/stone")
def stone(app_state: State, scan: Text) -> Response:
    target, found = lookup.stone_or_crate(app_state.client, scan)
    if isinstance(found, Record):
        return answer(_slab(app_state, found))
    return answer(_crate(found) if found else _unknown(app_state, target))


@router.post("/ids")
@body_limit(limits.MAX_JSON_BYTES)
def ids(app_state: State, scans: Annotated[Scans, body(Scans)]) -> Response:
    """What each scan names, or null for one that cannot be read."""

    def target_of(scan: str) -> Target | None:
        try:
            return lookup.stone_or_crate(app_state.client, scan)[0]
        except BadInput:
            return None

    return answer([target_of(scan) for scan in scans])


@router.post("/dock-check")
def dock_check(app_state: State, work: Annotated[Work, body(Work)]) -> Response:
    return answer(red_lines.problems(app_state.client, work))


@router.post("/alerts")
@body_limit(limits.MAX_JSON_BYTES)
def alerts(app_state: State, job: Annotated[Job, body(Job)]) -> Response:
    return answer(red_lines.outcome(app_state.client, job))


def _slab(app_state: AppState, slab: Record) -> ScannedStone:
    if slab.stock:
        actions = ["move", "pack", "ship", "cut", "size", "label", "scrap"]
        actions += ["unpack"] * bool(slab.container)
    else:
        actions = {"shipped": ["return"], "in_stock": ["label"], "cut": ["label"]}.get(
            slab.state, []
        )
    return ScannedStone(
        kind="slab",
        id=slab.id,
        known=True,
        card=_card(slab=lineage.pictured(app_state.client, [slab])[0], alerts=slab.alerts),
        actions=[] if slab.renamed_to else actions,
        size_mm=slab.size_mm,
        container=slab.container,
        order=slab.reserved,
        pieces=slab.pieces,
    )


def _crate(crate: Container) -> ScannedStone:
    return ScannedStone(
        kind="crate",
        id=crate.id,
        known=True,
        card=_card(crate=crate, alerts=crate.alerts),
        actions=["move", "ship", "scrap"] if crate.state == "in_stock" else ["return"],
        order=crate.order,
    )


def _unknown(app_state: AppState, target: Target) -> ScannedStone:
    likely = app_state.search.similar(target.id)
    problem = f"No {'crate' if target.kind == 'crate' else 'stone'} has the ID {target.id}."
    problem += f" Is it {likely[0].id}?" if likely else ""
    card = _card(**msgspec.structs.asdict(target), problem=problem, likely=likely)
    actions = ["label"] * (target.kind == "slab")
    return ScannedStone(
        kind=target.kind, id=target.id, known=False, card=card, actions=actions, problem=problem
    )


def _card(**values: Any) -> str:
    defaults: dict[str, Any] = {"slab": None, "crate": None, "alerts": []}
    return templates.get_template("station_card.html").render(defaults | values)
