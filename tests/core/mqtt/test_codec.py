import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace import limits
from slabtrace.errors import BadMessage
from slabtrace.messages import KINDS, Frame, stamp
from slabtrace.mqtt import codec

HEAD = {"id": "m1", "time": "2026-01-05T08:00:00+01:00"}
CURVE = {"slab": "S", "wavelengths_nm": [400, 500, 600], "reflectance": [0.1, 0.2, 1.16]}
GOOD = {
    "spectrum": CURVE | {"finish": "honed", "wet": True, "specular": "SCE"},
    "label": {"slab": "B-1021/07", "colour_code": "red-white", "size_mm": [3000, 1800, 20]},
    "cut": {"slab": "S", "pieces": ["a b#+", "=1+1"], "size_mm": [[1, 2, 3], [4, 5, 6]]},
    "pack": {"container": "C", "slabs": ["<script>"]},
    "unpack": {"container": "C", "slabs": ["S"]},
    "move": {"container": "C", "location": "Bay 3"},
    "ship": {"slab": "S", "order": "17"},
    "return": {"container": "C"},
    "scrap": {"slab": "S"},
    "decide": {"slab": "S", "variety": "Rosa Porriño", "by": "QA"},
    "retract": {"station": "saw", "message": "m0", "by": "QA"},
    "describe": {"slab": "S", "finish": "honed", "attributes": {"grade": "A"}},
    "hold": {"container": "C", "by": "QA", "reason": "cracked"},
    "release": {"slab": "S", "by": "QA"},
    "order": {"order": "17", "customer": "Müller", "thickness_mm": 20.0, "area_m2": 12.5},
    "reserve": {"order": "17", "slabs": ["S"]},
    "unreserve": {"order": "17", "slabs": ["S"]},
    "count": {"location": "Bay 3", "slabs": ["S"], "containers": ["C"]},
    "dismiss": {"slab": "S", "by": "QA", "alert": "oversize_cut"},
    "offcut": {"slab": "S", "is_offcut": True, "by": "QA"},
}


def decode(kind, fields):
    return codec.decode(kind, json.dumps(HEAD | fields).encode())


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"frame"}))
def test_each_kind_comes_back_as_it_was_sent(kind):
    assert json.loads(codec.encode(decode(kind, GOOD[kind]))) == {"kind": kind} | HEAD | GOOD[kind]


def test_a_frame_travels_as_user_properties():
    frame = Frame(**stamp(), slab="true", wet=True, mm_per_pixel=0.25, unlabelled=True)
    assert codec.decode("frame", b"...", dict(codec.frame_properties(frame))) == frame


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("spectrum", {"reflectance": [0.1, float("nan"), 0.3]}, "NaN"),
        ("spectrum", {"reflectance": [0.1, float("inf"), 0.3]}, "Infinity"),
        ("spectrum", {"reflectance": [0.1, 0.2]}, "differ in length: 3 and 2"),
        ("spectrum", {"reflectance": [3.1, 3.2, 3.3]}, "percent"),
        ("spectrum", {"reflectance": [0.1, -0.5, 0.3]}, "negative"),
        ("spectrum", {"wavelengths_nm": [0.4, 0.5, 0.6]}, "nanometres"),
        ("spectrum", {"wavelengths_nm": [400, 400, 600]}, "increasing"),
        ("spectrum", {"specular": "both"}, "SCI or SCE"),
        ("spectrum", {"slab": " "}, "`slab` is empty"),
        ("spectrum", {"slab": "S\r\n"}, "control character"),
        ("spectrum", {"slab": "S" * (limits.MAX_TEXT_LENGTH + 1)}, "longer than 256"),
        ("spectrum", {"time": "2026-01-05T08:00:00"}, "timezone.*time"),
        ("spectrum", {"time": "05/01/2026"}, "RFC3339.*time"),
        ("label", {"colour_code": " "}, "`variety` or `colour_code`"),
        ("label", {"size_mm": [1, 0, 1]}, "size_mm"),
        ("cut", {"pieces": ["a", "a"]}, "twice"),
        ("cut", {"size_mm": [[1, 2, 3]]}, "one for each piece"),
        ("pack", {"slabs": [str(n) for n in range(limits.MAX_IDS_IN_MESSAGE + 1)]}, "10001 IDs"),
        ("move", {"slab": "S"}, "either `slab` or `container`"),
    ],
)
def test_a_bad_message_is_refused_with_its_id_and_the_cause(kind, change, cause):
    with pytest.raises(BadMessage, match=cause) as refusal:
        decode(kind, GOOD[kind] | change)
    assert refusal.value.id == "m1"


@pytest.mark.parametrize(
    ("kind", "payload", "cause"),
    [
        ("move", b'{"id": "m1", "ti', "broken JSON"),
        ("move", b"", "broken JSON"),
        ("move", json.dumps(HEAD | {"slab": "S"}).encode(), "missing required field `location`"),
        ("move", b'{"id": "\xff"}', "UTF-8"),
        ("move", b'{"x":' + b"[" * 100_000, "nested too deeply"),
        ("move", b" " * (limits.MAX_JSON_BYTES + 1), "too large"),
        ("spectra", b"{}", "unknown kind 'spectra'"),
        ("frame", b"...", "user properties.*`id`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_payload_is_refused_with_the_cause(kind, payload, cause):
    with pytest.raises(BadMessage, match=cause):
        codec.decode(kind, payload)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(GOOD)), st.data())
def test_any_value_in_any_field_is_taken_or_refused(kind, data):
    field = data.draw(st.sampled_from(sorted(HEAD | GOOD[kind])))
    try:
        message = decode(kind, GOOD[kind] | {field: data.draw(JSON)})
    except BadMessage as refusal:
        assert str(refusal).encode()
    else:
        assert codec.decode(kind, codec.encode(message)) == message


@pytest.mark.parametrize("odd", ["\ufeff", "\uffff", "\ufdd0", "\U0010fffe", "\0", "\n", "\x85"])
def test_text_on_which_a_broker_may_hang_up_travels_escaped(odd):
    frame = Frame(**stamp() | {"id": f"1{odd}"}, slab="Porriño")
    properties = dict(codec.frame_properties(frame))
    assert odd not in "".join(properties.values())
    assert properties["slab"] == "Porriño"
    assert codec.decode("frame", b"...", properties) == frame
