import numpy as np
import pytest
import segno
import zxingcpp

from slabtrace.errors import BadInput
from slabtrace_edge.devices.barcodes import slab_id_in, slab_in
from tests.edge.instruments.emulators import marked


def qr(text, **options):
    modules = np.array(list(segno.make_qr(text, **options).matrix_iter(scale=4)), np.uint8)
    return 255 - 255 * modules


@pytest.mark.parametrize("symbology", ["QRCode", "DataMatrix", "Code128"])
@pytest.mark.parametrize("text", ["AB-1021/07", "(01)09506000134352(10)L7(21)AB-1021/07"])
def test_each_symbology_gives_the_id(symbology, text):
    kind = zxingcpp.barcode_format_from_str(symbology)
    code = zxingcpp.create_barcode(text, kind, gs1=text.startswith("("))
    assert slab_id_in(np.array(code.to_image(scale=4))) == "AB-1021/07"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("御影石", {"mode": "kanji"}),
        ("Muğla-Ş7", {"encoding": "iso-8859-9", "eci": True}),
        ("Muğla-Ş7", {"encoding": "utf-8"}),
        ("Porriño-1", {"encoding": "latin-1"}),
    ],
)
def test_a_qr_code_is_read_in_its_own_encoding(text, options):
    assert slab_id_in(qr(text, **options)) == text


def test_a_code_page_that_the_code_does_not_declare_must_be_set():
    picture = qr("Muğla-Ş7", encoding="iso-8859-9")
    with pytest.raises(BadInput, match="set `encoding`"):
        slab_id_in(picture)
    assert slab_id_in(picture, "cp1254") == "Muğla-Ş7"


def test_a_crates_label_is_no_slabs():
    assert slab_id_in(marked("@crate C-1", "@slab @7")) == "@7"
    assert slab_in(marked("@crate C-1")) == "@crate C-1"
