"""FastAPI's routes with msgspec's types: as bodies, as answers and in the OpenAPI document."""

from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, Query, Request, Response
from fastapi.dependencies.models import Dependant

from slabtrace import limits
from slabtrace.errors import BadInput

T = TypeVar("T")

REFERENCE = "#/components/schemas/{name}"
MOST_A_PAGE = 500

Start = Annotated[int, Query(ge=0, le=10**9, description="How many to skip")]
Count = Annotated[int, Query(ge=1, le=MOST_A_PAGE, description="How many at most")]
Text = Annotated[str, Query(max_length=limits.MAX_TEXT_LENGTH + len("@crate "))]

# Every type that a route names, for the document's components.
types: list[Any] = []


def content(type_: Any, media_type: str = "application/json") -> dict[str, Any]:
    types.append(type_)
    (schema,), _ = msgspec.json.schema_components([type_], ref_template=REFERENCE)
    return {"content": {media_type: {"schema": schema}}}


def gives(type_: Any, *, takes: Any = None, later: bool = False) -> dict[str, Any]:
    """A route's options, which document its answer and its body. `later` adds status 202."""
    extra = takes and {"requestBody": {"required": True, **content(takes)}}
    return {
        "responses": dict.fromkeys([200, *[202] * later], content(type_)),
        "openapi_extra": extra,
    }


def answer(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def no_stray_parameters(request: Request) -> None:
    """A misspelt filter would otherwise give everything, and look like an answer."""
    known = _parameters(request.scope["route"].dependant)
    if stray := next((name for name in request.query_params if name not in known), None):
        raise BadInput(f"there is no parameter {stray!r:.40} here; there are {', '.join(known)}")


def _parameters(dependant: Dependant) -> list[str]:
    nested = (name for each in dependant.dependencies for name in _parameters(each))
    return [*nested, *(parameter.alias for parameter in dependant.query_params)]


def body(type_: type[T]) -> Any:
    async def decoded(request: Request) -> T:
        try:
            return msgspec.json.decode(await request.body(), type=type_)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadInput(f"in the JSON body: {error}") from None

    return Depends(decoded)
