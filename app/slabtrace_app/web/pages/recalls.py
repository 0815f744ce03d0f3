"""The recall page."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from slabtrace import orders
from slabtrace.errors import NotFound
from slabtrace.orders.recalls import RecalledStone, Scope
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Amount
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.api.stock import Word
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State

router = APIRouter()

_STONES = 500
_STATES = ("shipped", "in_stock", "scrapped", "cut")


@router.get("/recall")
def recall(
    request: Request,
    app_state: State,
    id: Word = None,
    scope: Scope | None = None,
    start: Start = 0,
) -> Response:
    client = app_state.client
    if id is None:
        return page(request, "orders/recall.html", id=None, found=None, trouble=None)
    try:
        found = orders.recall(client, id, scope)
    except NotFound as error:
        return page(request, "orders/recall.html", 404, id=id, found=None, trouble=str(error))
    root = client.record(found.id) if found.kind == "stone" else None
    stones = sorted(found.stones, key=lambda s: (_STATES.index(s.state), natural_key(s.id)))
    by_state = {state: [stone for stone in stones if stone.state == state] for state in _STATES}
    by_order: dict[str, list[RecalledStone]] = defaultdict(list)
    for stone in by_state["shipped"]:
        by_order[stone.order or ""].append(stone)
    return page(
        request,
        "orders/recall.html",
        id=id,
        found=found,
        trouble=None,
        root=root,
        wider=[r.id for r in client.ancestors(root) if not r.renamed_to]
        if root
        else sorted({stone.block for stone in stones if stone.block}, key=natural_key),
        amounts={state: Amount.of(state, members) for state, members in by_state.items()},
        unheld=sum(not stone.held for stone in by_state["in_stock"]),
        loads=[(Amount.of(order, members), members) for order, members in by_order.items()],
        stones=stones[start : start + _STONES],
        total=len(stones),
        start=start,
        count=_STONES,
    )
