"""Answers that a browser saves as a file."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from slabtrace_app.exports.table import CSV_TYPE, XLSX_TYPE, ExportTable, as_csv, as_xlsx
from slabtrace_app.web.api.schema import answer

FileFormat = Annotated[Literal["csv", "xlsx"], Query()]
AnswerFormat = Annotated[Literal["json", "csv", "xlsx"], Query()]
Bom = Annotated[bool, Query(description="Start CSV with a byte order mark, for Excel")]


def download(chunks: Iterable[bytes], media_type: str, name: str, *, bom: bool = False) -> Response:
    """The name may hold an ID, of which only the characters that any file system takes are kept."""
    safe = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII)
    start = ["\ufeff".encode()] if bom and media_type != XLSX_TYPE else []
    headers = {"content-disposition": f'attachment; filename="{safe}"'}
    return StreamingResponse(chain(start, chunks), media_type=media_type, headers=headers)


def table_file(
    table: ExportTable, format: str, subject: str = "", *, bom: bool = False
) -> Response:
    write, media_type = (as_xlsx, XLSX_TYPE) if format == "xlsx" else (as_csv, CSV_TYPE)
    name = "-".join(filter(None, (table.name, subject[:80])))
    return download(write(table), media_type, f"{name}.{format}", bom=bom)


def json_or_file(
    value: object, table: ExportTable, format: str, subject: str = "", *, bom: bool = False
) -> Response:
    return answer(value) if format == "json" else table_file(table, format, subject, bom=bom)
