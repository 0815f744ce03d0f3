import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace.scans import label_text, parse_scan, scan_text

GTIN = "09506000134352"


@pytest.mark.parametrize(
    "raw",
    [
        "AB-1021/07\r\n",
        "\x02AB-1021/07\x03",
        *(f"{prefix}AB-1021/07" for prefix in ("]C0", "]c0", "]Q1", "]d1", "]A0", "]Q2\\000026")),
        f"]C101{GTIN}21AB-1021/07",
        f"]d201{GTIN}10LOT7\x1d21AB-1021/07",
        f"\x1d01{GTIN}21AB-1021/07\x1d11250102",
        f"01{GTIN}21AB-1021/07",
        f"(01){GTIN}(10)L7(21)AB-1021/07",
        f"https://id.example.com/01/{GTIN}/21/AB-1021%2F07",
    ],
)
def test_a_scan_gives_its_id(raw):
    assert scan_text(raw) == "AB-1021/07"


def test_a_shipping_container_code_is_an_id():
    assert scan_text("]C100376104250021234569") == "376104250021234569"


@pytest.mark.parametrize("text", ["0109506000134353217", "2101", "(A)7", "[B]1", "003001"])
def test_an_id_that_only_resembles_gs1_stays(text):
    assert scan_text(text) == text


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (f"]C101{GTIN}10L7", "no serial number"),
        ("]C1010950600013435321A", "check digit"),
        ("]C0", "empty"),
        ("B\ufffd1", "garbled"),
        ("B\x1b[A", "control character"),
    ],
)
def test_a_scan_that_names_no_stone_is_refused(raw, cause):
    with pytest.raises(BadInput, match=cause):
        scan_text(raw)


PARTS = ["]C1", "]Q1", "@", "01", GTIN, "21", "(21)", "(01)", "\x1d", "A", "http://a/01/", "/"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join))
def test_a_label_reads_back_as_its_id_and_no_scan_crashes(text):
    with contextlib.suppress(BadInput):
        assert parse_scan(text) is not None
    if "\x1d" not in text:
        assert parse_scan(label_text("slab", text)) in [(None, text), ("slab", text)]
        assert parse_scan(label_text("crate", text)) == ("crate", text)
