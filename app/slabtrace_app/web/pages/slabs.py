"""The search page, and the pages of a slab and a crate."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace.client import Client
from slabtrace.learning import DoubtedLabel, read_doubts
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Filter, Stock
from slabtrace.storage.indexes import Facet
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import history, lineage, lookup, samples
from slabtrace_app.web.views.bands import spectra_of
from slabtrace_app.web.views.chart import chart_of

router = APIRouter()

_HITS = 48
_PIECES = 96
_ENTRIES = 200
_SHIPMENTS = 20


@router.get("/search")
def search(request: Request, app_state: State, q: Text = "") -> Response:
    """A whole ID goes straight to its page, so that a scan needs no click."""
    client = app_state.client
    if not q.strip():
        return RedirectResponse("/stock?by=piece", 303)
    if len(exact := lookup.pages_of(client, q)) == 1:
        return RedirectResponse(exact[0], 303)
    _, text = lookup.parsed(q)
    hits = app_state.search.find(text, _HITS)
    facets: tuple[Facet, ...] = ("variety", "location")
    named = {facet: lookup.names_like(client, facet, text) for facet in facets}
    return page(
        request,
        "search.html",
        text=text,
        slabs=lineage.pictured(client, hits.slabs),
        crates=hits.containers,
        orders=hits.orders,
        named=named,
        most=_HITS,
    )


@router.get("/slab")
def slab(request: Request, app_state: State, id: Text, start: Start = 0) -> Response:
    client = app_state.client
    record = client.record(id)
    ancestors = client.ancestors(record)
    line = client.dossiers_of([record.id, *(each.id for each in ancestors)])
    pieces = client.records_of(sorted(record.pieces, key=natural_key)[start : start + _PIECES])
    varieties = dict.fromkeys(filter(None, (record.variety, record.measured)))
    spectra = spectra_of(client, line, list(varieties))
    doubt = _doubt_about(client, record.id)
    rivals = {"mismatch": list(varieties), "uncertain": record.shortlist}.get(record.status, [])
    if doubt:
        rivals = [doubt.variety, doubt.resembles]
    return page(
        request,
        "slab.html",
        slab=record,
        ancestors=lineage.pictured(client, ancestors),
        pieces=lineage.pictured(client, pieces),
        photographed=next((each for each in (record, *ancestors) if each.photo), None),
        layout=lineage.layout_of_pieces(app_state.store, record, pieces),
        found_on=record.place and lineage.layout(app_state.store, {record.id: record.place}),
        doubt=doubt,
        references=samples.references(client, rivals),
        chart=spectra and chart_of(spectra),
        history=history.entries(history.with_siblings(client, record.id, line[0].history())),
        varieties=lookup.known_varieties(client).varieties,
        start=start,
        count=_PIECES,
        most_entries=_ENTRIES,
    )


@router.get("/crate")
def crate(request: Request, app_state: State, id: Text, start: Start = 0) -> Response:
    client = app_state.client
    container = client.container(id)
    stock = Stock(client, Filter(crate=container.id))
    slabs = stock.records(start, _PIECES)
    return page(
        request,
        "crate.html",
        crate=container,
        held=next((slab for slab in slabs if slab.held and slab.held.on == container.id), None),
        most_shipments=_SHIPMENTS,
        amount=stock.amount(),
        slabs=lineage.pictured(client, slabs),
        history=history.entries(client.container_dossier(container.id).facts),
        start=start,
        count=_PIECES,
        most_entries=_ENTRIES,
    )


def _doubt_about(client: Client, id_: str) -> DoubtedLabel | None:
    """Checking which doubts are still open is costly, so only a doubted slab's page does it."""
    if all(doubt.slab != id_ for doubt in read_doubts(client.redis)):
        return None
    return next((doubt for doubt in client.doubts() if doubt.slab == id_), None)
