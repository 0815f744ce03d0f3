"""Imports of stock lists."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Form, Query, Response, UploadFile
from msgspec import Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_app.stock_import.columns import Column
from slabtrace_app.stock_import.history import ImportHistory, PastImport
from slabtrace_app.stock_import.importer import ImportSummary, PlannedImport, frame_for
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_app.stock_import.stock_list import ListedSlab
from slabtrace_app.web.api.messages import Sent, publish
from slabtrace_app.web.api.schema import Text, answer, gives
from slabtrace_app.web.routing import PHOTO_UPLOAD_BYTES, body_limit
from slabtrace_app.web.state import Operator, State

router = APIRouter(tags=["Imports"])

_LIST_BYTES = limits.MAX_SPECTRA_FILE_BYTES + 2 * limits.MEGABYTE
_SAMPLE_ROWS = 5


class ImportPreview(Struct, kw_only=True):
    """Either `question` says what the user must settle, or there is a `summary`.

    `cells` are the first rows as written, and `sample` has them as they are understood.
    """

    sheets: list[str]
    columns: list[Column]
    cells: list[list[str]]
    question: str | None = None
    summary: ImportSummary | None = None
    sample: list[ListedSlab] = []


class ImportStarted(Struct):
    """Post the photos under `id`. Unless `stored`, the rows wait on disk for the plant."""

    id: str
    stored: bool
    summary: ImportSummary


class ImportTakenBack(Struct):
    id: str
    stored: bool


class _Request(ListOptions, kw_only=True):
    photos: list[str] = msgspec.field(default_factory=list)


Options = Annotated[
    str, Form(description="JSON with `columns`, `units`, `sheet`, `encoding`, and `photos`' names")
]


@router.get("/imports", **gives(list[PastImport]))
def imports(app_state: State) -> Response:
    """The imports of stock lists, newest first."""
    return answer(ImportHistory(app_state.client.redis).all())


@router.post("/imports/preview", **gives(ImportPreview))
@body_limit(_LIST_BYTES)
def preview(app_state: State, who: Operator, file: UploadFile, options: Options = "{}") -> Response:
    """What importing this stock list would change. Operators only."""
    request = _decoded(options)
    sheets = read_sheets(file.file.read(), request)
    result = ImportPreview(
        sheets=[sheet.name for sheet in sheets if sheet.name],
        columns=sheets[0].columns,
        cells=[row.cells for row in sheets[0].rows[:_SAMPLE_ROWS]],
    )
    try:
        planned = PlannedImport(app_state.client, sheets, request, request.photos, who.name)
        result.summary, result.sample = planned.summary, planned.stock.slabs[:_SAMPLE_ROWS]
    except BadInput as error:
        result.question = str(error)
    return answer(result)


@router.post("/imports", **gives(ImportStarted, later=True))
@body_limit(_LIST_BYTES)
def start(app_state: State, who: Operator, file: UploadFile, options: Options = "{}") -> Response:
    """Imports a stock list's rows. Operators only."""
    request = _decoded(options)
    sheets = read_sheets(file.file.read(), request)
    planned = PlannedImport(app_state.client, sheets, request, request.photos, who.name)
    id_, messages = planned.begin((file.filename or "")[: limits.MAX_TEXT_LENGTH])
    stored = not messages or app_state.publisher.send(messages)
    return answer(ImportStarted(id_, stored, planned.summary), 200 if stored else 202)


@router.post("/imports/{id}/photos", **gives(Sent, later=True))
@body_limit(PHOTO_UPLOAD_BYTES)
def add_photo(
    app_state: State,
    id: str,
    slab: Text,
    file: UploadFile,
    mm_per_pixel: Annotated[float | None, Query(gt=0, lt=1000)] = None,
) -> Response:
    """Adds a slab's photo to an import, unless the slab has that photo. Operators only."""
    image = file.file.read()
    frame = frame_for(app_state.client, id, slab, image, mm_per_pixel)
    return publish(app_state, [(frame, image)] if frame else [])


@router.post("/imports/{id}/undo", **gives(ImportTakenBack, later=True))
def undo(app_state: State, who: Operator, id: str) -> Response:
    """Takes a whole import back. Operators only."""
    stored = ImportHistory(app_state.client.redis).take_back(id, who.name, app_state.publisher.send)
    return answer(ImportTakenBack(id, stored), 200 if stored else 202)


def _decoded(options: str) -> _Request:
    try:
        return msgspec.json.decode(options, type=_Request)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"in `options`: {error}") from None
