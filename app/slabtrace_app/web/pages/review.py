"""The review queue."""

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.rendering import last_full_start, page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import history, lineage, lookup, samples
from slabtrace_app.web.views.alerts import DECIDED_ALERTS

router = APIRouter()

_CASES = 24


@router.get("/review")
def review(request: Request, app_state: State, start: Start = 0) -> Response:
    """The queue comes first, then the labels that only a retraining doubted, then other alerts."""
    client, doubts = app_state.client, app_state.backlog.doubts()
    total = floor.review_count(client) + len(doubts)
    start = last_full_start(start, _CASES, total)
    queue = floor.review(client, start, _CASES)
    shown = doubts[max(start - queue.total, 0) :][: _CASES - len(queue.slabs)]
    slabs = queue.slabs + client.records_of([doubt.slab for doubt in shown])
    ids = [slab.id for slab in slabs]
    pictured, queued = lineage.pictured(client, slabs), len(queue.slabs)
    rivals = [name for slab in slabs for name in (slab.variety, slab.measured, *slab.shortlist)]
    rivals += [doubt.resembles for doubt in shown]
    alerts = floor.alerts(client, count=2 * _CASES)
    others = [
        slab
        for slab in alerts.slabs
        if slab.id not in ids and any(alert.kind not in DECIDED_ALERTS for alert in slab.alerts)
    ]
    return page(
        request,
        "review.html",
        families=[
            *lineage.families(pictured[:queued]),
            *(lineage.Family(s, []) for s in pictured[queued:]),
        ],
        doubts={doubt.slab: doubt for doubt in shown},
        suspects={each.id: history.suspects(each.facts) for each in client.dossiers_of(ids)},
        references=samples.references(client, rivals),
        varieties=lookup.known_varieties(client).varieties,
        alerts=alerts,
        others=lineage.pictured(client, others[:_CASES]),
        total=total,
        start=start,
        count=_CASES,
    )
