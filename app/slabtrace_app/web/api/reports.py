"""Reports, as JSON or as files."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from slabtrace import reports
from slabtrace_app.exports.documents import report_table
from slabtrace_app.web.api.downloads import AnswerFormat, Bom, json_or_file
from slabtrace_app.web.api.schema import gives, no_stray_parameters
from slabtrace_app.web.api.stock import BLANK_IS_NONE
from slabtrace_app.web.state import State

router = APIRouter(tags=["Stock"], dependencies=[Depends(no_stray_parameters)])


def _report(
    app_state: State,
    name: reports.ReportName = "stock",
    first: Annotated[date | None, Query(alias="from"), BLANK_IS_NONE] = None,
    last: Annotated[date | None, Query(alias="to"), BLANK_IS_NONE] = None,
) -> reports.Report:
    return reports.report(app_state.client, name, first, last)


AskedReport = Annotated[reports.Report, Depends(_report)]


@router.get("/reports", **gives(reports.Report))
def report(found: AskedReport, format: AnswerFormat = "json", bom: Bom = False) -> Response:
    """The stock on the day `to`, production, shipments or yield in a period, or the stock's age."""
    return json_or_file(found, report_table(found), format, str(found.last), bom=bom)
