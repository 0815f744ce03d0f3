"""No value in any field stops a batch, or crashes the pipeline."""

import json

import msgspec
import pytest

from slabtrace.messages import KINDS
from slabtrace_stream.ingest import validation
from tests.support.line import labels, message
from tests.support.stone_curves import GRID

SLAB = [3000, 2000, 20]
SOUND = {
    "slab": "S",
    "slabs": ["S"],
    "pieces": ["P"],
    "wavelengths_nm": GRID,
    "reflectance": [0.3] * len(GRID),
    "is_offcut": True,
}
EXTREMES = (
    *("9999-12-31T23:59:59-23:00", "9998-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:00"),
    *("1970-01-01T00:00:00+23:59", "\u200b", "\uffff", "", 10**30, -1, 1e308, 5e-324, None),
    *([5e-324] * 3, [[1e5] * 3], [1e308] * len(GRID), ["\u200b"], [], {"\u200b": "\uffff"}),
)


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"frame"}))
def test_an_extreme_value_is_stored_or_rejected_with_its_cause(empty_line, kind):
    fields = [field for field in msgspec.structs.fields(KINDS[kind]) if field.name != "id"]
    sound = {
        field.name: SOUND.get(field.name, "X")
        for field in fields
        if (field.required and field.name != "time") or field.name in ("slab", "variety")
    }
    batch = [message(kind, 1, **sound | {f.name: value}) for f in fields for value in EXTREMES]
    ack = empty_line.send(*labels("S", size_mm=SLAB), *batch)["saw"]
    assert len(ack.stored) > 1
    assert len(ack.stored) + len(ack.rejected) == len(batch) + 1
    reasons = [entry.reason for entry in empty_line.client.rejected(count=len(batch))]
    assert [each for each in reasons if "crashed" in each or "could not be read" in each] == []


def test_an_unforeseen_failure_rejects_only_its_own_message(empty_line, monkeypatch):
    def clock_offset(_properties):
        raise OverflowError("out of range")

    monkeypatch.setattr(validation.codec, "clock_offset", clock_offset)
    odd, sound = labels("odd", "sound")
    ack = empty_line.send(odd._replace(properties={"a": "b"}), sound)["saw"]
    assert [refusal.id for refusal in ack.rejected] == [json.loads(odd.payload)["id"]]
    assert empty_line["sound"].stock
