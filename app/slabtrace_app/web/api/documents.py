"""The OpenAPI and AsyncAPI documents, made from the routes and the message types."""

from functools import cache
from typing import Any, get_args

import msgspec
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi

from slabtrace.messages import KINDS, Ack, Frame, Status
from slabtrace.mqtt import topics
from slabtrace.records import AnyEvent, Container, Record
from slabtrace_app.web.api import schema
from slabtrace_app.web.api.schema import REFERENCE, answer

router = APIRouter()

_STATION = "{station}"


class Failure(msgspec.Struct):
    """Why a request failed, in words for a person."""

    error: str


@router.get("/openapi.json")
def _openapi(request: Request) -> Response:
    return answer(openapi(request.app))


@router.get("/asyncapi.json")
def _asyncapi(request: Request) -> Response:
    return answer(asyncapi(request.app.version))


@cache
def openapi(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    failure = {"description": "The request failed", **schema.content(Failure)}
    for path in document["paths"].values():
        for operation in path.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = failure
    _, ours = msgspec.json.schema_components(schema.types, ref_template=REFERENCE)
    theirs = document.get("components", {}).get("schemas", {})
    document["components"] = {
        "schemas": ours | {name: theirs[name] for name in theirs if "ValidationError" not in name},
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return document | {"security": [{"token": []}]}


@cache
def asyncapi(version: str) -> dict[str, Any]:
    """The MQTT contract, with each action as the plant server sees it."""
    received = {**KINDS, "status": Status}
    routes: dict[str, tuple[str, list[Any]]] = {
        **{kind: (topics.station_topic(_STATION, kind), [t]) for kind, t in received.items()},
        "ack": (topics.ack_topic(_STATION), [Ack]),
        "verdicts": (topics.verdicts_topic(_STATION), [list[Record]]),
        "containers": (topics.containers_topic(_STATION), [list[Container]]),
        "events": (topics.EVENTS, list(get_args(AnyEvent))),
    }
    types = [type_ for _, carried in routes.values() for type_ in carried]
    references, schemas = msgspec.json.schema_components(types, ref_template=REFERENCE)
    payloads = dict(zip(types, references, strict=True))
    for type_ in KINDS.values():
        # The topic gives the kind, so a payload need not.
        schemas[type_.__name__]["required"].remove("kind")
    # A frame's fields are MQTT user properties, which are all text.
    for field in schemas[Frame.__name__]["properties"].values():
        if "enum" not in field and field.get("type") != "string":
            field.clear()
            field["type"] = "string"
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Slabtrace over MQTT 5", "version": version},
        "defaultContentType": "application/json",
        "channels": {
            name: _channel(address, {t.__name__: _message(t, payloads[t]) for t in carried})
            for name, (address, carried) in routes.items()
        },
        "operations": {
            name: {
                "action": "receive" if name in received else "send",
                "channel": {"$ref": f"#/channels/{name}"},
                "bindings": {"mqtt": {"qos": 1, "retain": name == "status"}},
            }
            for name in routes
        },
        "components": {"schemas": _as_draft_7(schemas)},
    }


def _as_draft_7(schema_: Any) -> Any:
    """AsyncAPI's schemas are JSON Schema draft 7, which spells tuples otherwise than msgspec."""
    if isinstance(schema_, list):
        return [_as_draft_7(item) for item in schema_]
    if not isinstance(schema_, dict):
        return schema_
    converted = {name: _as_draft_7(value) for name, value in schema_.items()}
    if "prefixItems" in converted:
        converted["additionalItems"] = converted.get("items", True)
        converted["items"] = converted.pop("prefixItems")
    if isinstance(converted.get("discriminator"), dict):
        converted["discriminator"] = converted["discriminator"]["propertyName"]
    return converted


def _channel(address: str, messages: dict[str, Any]) -> dict[str, Any]:
    channel: dict[str, Any] = {"address": address, "messages": messages}
    if _STATION in address:
        channel["parameters"] = {"station": {"description": "The station's name and login"}}
    return channel


def _message(type_: Any, payload: dict[str, Any]) -> dict[str, Any]:
    if type_ is Frame:
        image = {"type": "string", "format": "binary"}
        return {"contentType": "application/octet-stream", "headers": payload, "payload": image}
    return {"payload": payload}
