"""Finding a slab or a crate, and its page."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace import floor
from slabtrace.stock import Filter, Stock
from slabtrace.storage.dossiers import with_retractions
from slabtrace.storage.indexes import Facet
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.rendering import page, url
from slabtrace_app.web.state import State
from slabtrace_app.web.views import history, lineage, lookup, qr_codes, samples
from slabtrace_app.web.views.bands import spectra_of
from slabtrace_app.web.views.chart import chart_of

router = APIRouter()

_HITS = 48
_PIECES = 96
_ENTRIES = 200


@router.get("/search")
def search(request: Request, app_state: State, q: Text = "") -> Response:
    """A whole ID goes straight to its page, so that a scan needs no click."""
    kind, text = qr_codes.meaning(q)
    hits = floor.search(app_state.client, text, _HITS)
    ids = {"slab": [s.id for s in hits.slabs], "crate": [c.id for c in hits.containers]}
    exact = [
        url(f"/{found}", id=id_)
        for found in ([kind] if kind else ids)
        for id_ in ids[found]
        if id_ in (text, text.strip())
    ]
    if len(exact) == 1:
        return RedirectResponse(exact[0], 303)
    facets: tuple[Facet, ...] = ("variety", "location")
    return page(
        request,
        "search.html",
        text=text,
        slabs=lineage.pictured(app_state.client, hits.slabs),
        crates=hits.containers,
        named={facet: lookup.names_like(app_state.client, facet, text) for facet in facets},
        most=_HITS,
    )


@router.get("/slab")
def slab(request: Request, app_state: State, id: Text, start: Start = 0) -> Response:
    client = app_state.client
    record = client.record(id)
    ancestors = client.ancestors(record)
    line = client.dossiers_of([id, *(each.id for each in ancestors)])
    pieces = client.records_of(record.pieces[start : start + _PIECES])
    varieties = dict.fromkeys(filter(None, (record.variety, record.measured)))
    spectra = spectra_of(client, line, list(varieties))
    return page(
        request,
        "slab.html",
        slab=record,
        ancestors=lineage.pictured(client, ancestors),
        pieces=lineage.pictured(client, pieces),
        photographed=next((each for each in (record, *ancestors) if each.photo), None),
        layout=lineage.layout_of_pieces(app_state.store, record, pieces),
        found_on=record.place and lineage.layout(app_state.store, {id: record.place}),
        references=samples.references(client, varieties if record.status == "mismatch" else ()),
        chart=spectra and chart_of(spectra),
        history=history.entries(line[0].history()),
        varieties=lookup.known_varieties(client).varieties,
        start=start,
        count=_PIECES,
        most_entries=_ENTRIES,
    )


@router.get("/crate")
def crate(request: Request, app_state: State, id: Text, start: Start = 0) -> Response:
    client = app_state.client
    stock = Stock(client, Filter(crate=id))
    facts = with_retractions(client.container_dossier(id).facts)
    return page(
        request,
        "crate.html",
        crate=client.container(id),
        amount=stock.amount(),
        slabs=lineage.pictured(client, stock.records(start, _PIECES)),
        history=history.entries(facts),
        start=start,
        count=_PIECES,
        most_entries=_ENTRIES,
    )
