"""The page of printable QR labels."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.messages import check_id
from slabtrace.records import Record
from slabtrace.scans import label_text
from slabtrace.shades.lots import natural_key
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import qr_codes
from slabtrace_app.web.views.lookup import Kind

router = APIRouter()

MOST_LABELS = 500
_VARIETY_ALERTS = ("mismatch", "unknown_stone", "unknown_variety")

Ids = Annotated[list[str], Query(default_factory=list)]


class PrintedLabel(NamedTuple):
    """`record` is None for a crate, and for an ID that no stone has yet."""

    kind: Kind
    id: str
    record: Record | None

    @property
    def qr(self) -> Markup:
        return qr_codes.qr_svg(label_text(self.kind, self.id))

    @property
    def variety(self) -> str | None:
        """A label outlives a doubt, so a doubted variety is not printed."""
        if self.record is None or self.record.status == "mismatch":
            return None
        is_doubted = any(alert.kind in _VARIETY_ALERTS for alert in self.record.alerts)
        return None if is_doubted else self.record.variety


@router.get("/labels")
def labels(
    request: Request, app_state: State, slab: Ids, crate: Ids, pieces_of: Ids, inside: Ids
) -> Response:
    client = app_state.client
    groups = [client.record(id_).pieces for id_ in pieces_of]
    groups += [client.container(id_).slabs for id_ in inside]
    ids = [*slab, *(id_ for group in groups for id_ in sorted(group, key=natural_key))]
    if (count := len(ids) + len(crate)) > MOST_LABELS:
        raise BadInput(f"{count:,} labels are too many for one page: the limit is {MOST_LABELS}")
    records = {record.id: _under_latest_id(client, record) for record in client.records_of(ids)}
    found = [PrintedLabel("crate", check_id("crate", id_), None) for id_ in crate]
    for id_ in (check_id("slab", each) for each in ids):
        record = records.get(id_)
        found.append(PrintedLabel("slab", record.id if record else id_, record))
    return page(request, "labels.html", labels=list({each[:2]: each for each in found}.values()))


def _under_latest_id(client: Client, record: Record) -> Record:
    seen = {record.id}
    while record.renamed_to and record.renamed_to not in seen:
        record = client.record(record.renamed_to)
        seen.add(record.id)
    return record
