"""The AsyncAPI document, under AsyncAPI's default dialect: JSON Schema draft 7."""

import json

import jsonschema
import pytest

from slabtrace.messages import Frame, stamp
from slabtrace.mqtt import codec
from slabtrace.records import Record
from slabtrace_app.web.api.documents import asyncapi
from tests.core.mqtt.test_codec import GOOD, HEAD


def validate(channel, instance, part="payload"):
    document = asyncapi("1")
    [message] = document["channels"][channel]["messages"].values()
    schema = {"allOf": [message[part]], "components": document["components"]}
    jsonschema.Draft7Validator(schema).validate(instance)


@pytest.mark.parametrize("kind", sorted(GOOD))
def test_each_kind_fits(kind):
    validate(kind, HEAD | GOOD[kind])


def test_frames_and_records_fit():
    frame = Frame(**stamp(), slab="S", wet=True, mm_per_pixel=0.25)
    validate("frame", dict(codec.frame_properties(frame)), "headers")
    record = Record(id="S", lab=(50, 1, 2), size_mm=(1, 2, 3))
    validate("verdicts", json.loads(codec.encode([record])))


@pytest.mark.parametrize("size", [[1, 2], [1, 2, 3, 4], [1, 2, "3"]])
def test_a_wrong_tuple_does_not_fit(size):
    with pytest.raises(jsonschema.ValidationError):
        validate("label", HEAD | GOOD["label"] | {"size_mm": size})


def test_each_schema_is_valid_draft_7():
    for schema in asyncapi("1")["components"]["schemas"].values():
        jsonschema.Draft7Validator.check_schema(schema)
