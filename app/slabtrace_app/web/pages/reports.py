"""The reports page."""

from fastapi import APIRouter, Request, Response

from slabtrace_app.web.api.reports import AskedReport
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.rendering import page
from slabtrace_app.web.views.report_charts import bar_chart

router = APIRouter()

_ROWS = 100


@router.get("/reports")
def reports(request: Request, report: AskedReport, start: Start = 0) -> Response:
    chart = bar_chart(report)
    return page(
        request, "orders/reports.html", report=report, chart=chart, start=start, count=_ROWS
    )
