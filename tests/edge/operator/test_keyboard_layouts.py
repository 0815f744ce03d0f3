import base64
import re
import string

import numpy as np
import pytest
import zxingcpp
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_edge.operator.command_sheet import command_sheet
from slabtrace_edge.operator.keyboard_layouts import TEST_TEXT, check_test_text, encode
from slabtrace_edge.operator.scan_decoder import decode_scan

SIGNS = string.ascii_letters + "фисвуапршолдьтщзйкыегмцчняçğş;,.'"


@settings(derandomize=True, deadline=None)
@given(st.permutations(SIGNS), st.sampled_from(["", "+C0", "]Q1"]))
def test_a_command_code_survives_any_layout(signs, prefix):
    layout = str.maketrans(string.ascii_lowercase, "".join(signs[:26]))
    arrived = prefix + encode("move Yard 3/Ş").translate(layout)
    assert decode_scan(arrived) == ("move", "Yard 3/Ş", None)


def test_a_command_code_that_lost_a_key_is_refused():
    with pytest.raises(BadInput, match="garbled"):
        decode_scan(encode("cancel")[:-1])


@pytest.mark.parametrize(
    ("arrived", "cause"),
    [
        (TEST_TEXT.swapcase(), "Caps Lock is on"),
        ('"-/_.:AQWYZMIaqwyzmi0123456789', r"layout \(UK\)"),
        ('"ß-?.ÖAQWZYMIaqwzymi0123456789', r"layout \(German\)"),
        ('"ß-?.ÖaqwzymiAQWZYMI0123456789', r"Caps Lock is on, and .*\(German\)"),
        ("2)!°:MQAZYW?Iqazyw,ià&é\"'(-è_ç", r"layout \(French\)"),
        ("@[z{vS", "arrived as .* layout is not"),
    ],
)
def test_the_test_code_names_what_is_wrong(arrived, cause):
    with pytest.raises(BadInput, match=cause):
        check_test_text(arrived)


def pixels_of(svg):
    width, height = map(int, re.search(r'viewBox="0 0 (\d+) (\d+)"', svg).groups())
    picture = np.full((height, width), 255, np.uint8)
    for box in re.findall(r"M(\d+) (\d+)h(\d+)v(\d+)", svg):
        x, y, across, down = map(int, box)
        picture[y : y + down, x : x + across] = 0
    return picture.repeat(3, 0).repeat(3, 1)


def test_each_barcode_on_the_sheet_means_its_caption():
    sections = command_sheet(["@move <Yard> 3"]).split("<section>")[1:]
    for section in sections:
        caption = re.search("<h2>(.*?)</h2>", section)[1]
        codes = re.findall('base64,(.*?)"', section)
        assert len(codes) == 2
        for code in codes:
            scan = zxingcpp.read_barcode(pixels_of(base64.b64decode(code).decode())).text
            word, text, _ = decode_scan(scan)
            if caption == "Test code":
                assert (word, text) == ("test", TEST_TEXT)
            else:
                assert f"@{word} {text}".strip() == caption.replace("&lt;", "<").replace(
                    "&gt;", ">"
                )


@pytest.mark.parametrize(
    "scan", ["AB'1021-07", "AB+1021-07", "AB*1021.07", "AB-1021;07", "&àé&", "+C0ABß1021-07"]
)
def test_an_id_from_a_wrong_layout_is_refused_with_no_pattern(scan):
    with pytest.raises(BadInput, match="keyboard layout"):
        decode_scan(scan)
    assert decode_scan(scan, ".+").text == scan


@pytest.mark.parametrize("id", ["AB-1021.07", "B(1)2", "Béton", "Muğla-Ş7", "Б-12/3", "A 12"])
def test_an_unusual_id_that_no_layout_explains_is_taken(id):
    assert decode_scan(id).text == id
