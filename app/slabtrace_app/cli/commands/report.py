"""The `report` command."""

import sys
from datetime import datetime
from enum import StrEnum
from typing import Annotated, cast

import typer

from slabtrace_app.cli import context

app = typer.Typer()

ReportChoice = StrEnum("ReportChoice", ["stock", "production", "shipments", "yield", "ageing"])


class TableFormat(StrEnum):
    csv = "csv"
    xlsx = "xlsx"


@app.command()
def report(
    name: ReportChoice,
    first: Annotated[
        datetime | None,
        typer.Option("--from", formats=["%Y-%m-%d"], help="By default, a period has 30 days."),
    ] = None,
    last: Annotated[
        datetime | None,
        typer.Option("--to", formats=["%Y-%m-%d"], help="The last day, or the stock's date."),
    ] = None,
    format: Annotated[TableFormat, typer.Option(case_sensitive=False)] = TableFormat.csv,
) -> None:
    """Write a report to standard output."""
    from slabtrace import reports
    from slabtrace_app.exports.documents import report_table
    from slabtrace_app.exports.table import as_csv, as_xlsx

    days = (day.date() if day else None for day in (first, last))
    found = reports.report(context.client(), cast("reports.ReportName", name.value), *days)
    if context.options.json:
        for row in found.rows:
            context.emit(row, "")
    else:
        write = as_xlsx if format == TableFormat.xlsx else as_csv
        sys.stdout.buffer.writelines(write(report_table(found)))
