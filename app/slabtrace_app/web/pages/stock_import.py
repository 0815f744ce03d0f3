"""The page that imports a stock list."""

from fastapi import APIRouter, Request, Response

from slabtrace_app.stock_import.columns import CHOICES
from slabtrace_app.stock_import.history import ImportHistory
from slabtrace_app.stock_import.lengths import MM_PER_UNIT
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import Operator, State

router = APIRouter()

_MOST_LISTED = 20


@router.get("/import")
def stock_import(request: Request, app_state: State, _who: Operator) -> Response:
    imports = ImportHistory(app_state.client.redis).all()[:_MOST_LISTED]
    return page(request, "import.html", imports=imports, fields=CHOICES, units=list(MM_PER_UNIT))
