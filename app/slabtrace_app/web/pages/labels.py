"""QR labels to print."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from slabtrace.errors import BadInput
from slabtrace.records import Record
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import qr_codes

router = APIRouter()

MOST_LABELS = 500

Ids = Annotated[list[str], Query(default_factory=list)]


class PrintedLabel(NamedTuple):
    """`record` is None for a crate, and for an ID that no stone has yet."""

    kind: qr_codes.Kind
    id: str
    qr: Markup
    record: Record | None


@router.get("/labels")
def labels(
    request: Request, app_state: State, slab: Ids, crate: Ids, pieces_of: Ids, inside: Ids
) -> Response:
    client = app_state.client
    slabs = [
        *slab,
        *(piece for id_ in pieces_of for piece in client.record(id_).pieces),
        *(piece for id_ in inside for piece in client.container(id_).slabs),
    ]
    if (count := len(slabs) + len(crate)) > MOST_LABELS:
        raise BadInput(f"{count:,} labels are too many for one page: the limit is {MOST_LABELS}")
    records = {record.id: record for record in client.records_of(slabs)}
    found = [
        *(PrintedLabel("crate", id_, qr_codes.qr_svg("crate", id_), None) for id_ in crate),
        *(
            PrintedLabel("slab", id_, qr_codes.qr_svg("slab", id_), records.get(id_))
            for id_ in slabs
        ),
    ]
    return page(request, "labels.html", labels=found)
