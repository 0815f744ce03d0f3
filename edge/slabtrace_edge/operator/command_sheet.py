"""Renders a printable page of command barcodes that work on any keyboard layout."""

import base64
import re
from collections.abc import Sequence
from html import escape

import zxingcpp

from slabtrace_edge.operator import keyboard_layouts
from slabtrace_edge.operator.scan_decoder import decode_scan

_STANDARD = {
    "@done": "Ends the command, and records a cut or a count",
    "@undo": "Takes back the last scan",
    "@cancel": "Ends the command, and forgets a cut or a count",
    "@cut": "Then the slab, each piece, and @done",
    "@range": "Then the first and the last ID",
    "@pack": "Then the crate's label, each slab, and @done",
    "@unpack": "Then the crate's label, each slab, and @done",
    "@ship": "Then each slab or crate, and @done",
    "@return": "Then each slab or crate, and @done",
    "@scrap": "Then each slab or crate, and @done",
    "@new": "Gives an unmarked piece an ID",
    "@resume": "Opens a cut or a count that has lapsed",
    "@accept": "It is the variety that the station suggests",
    "@confirm": "It is a new variety",
}
_SVG_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)"')
_MODULE_MM = 0.25
# A longer Code 128 would not fit across the page. The QR code is printed in any case.
_LONGEST_LINEAR = 58
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Station commands</title>
<style>
@page {{ margin: 10mm }}
body {{ font: 11pt sans-serif; color: #000; background: #fff }}
section {{ break-inside: avoid; padding: 5mm 0; border-top: 1px solid #888 }}
header {{ display: flex; justify-content: space-between; align-items: center }}
h2, p {{ margin: 0 }} header img {{ width: 22mm }} section > img {{ height: 12mm }}
</style>
<h1>Station commands</h1>
{sections}
</html>
"""


def command_sheet(extra: Sequence[str] = ()) -> str:
    """HTML with the standard commands, the `extra` ones such as `@move Yard 3`, and a test code."""
    sections = []
    for command, hint in (dict.fromkeys(extra, "") | _STANDARD).items():
        word, text, _ = decode_scan("@" + command.removeprefix("@"))
        title = f"{word} {text}".strip()
        sections.append(_section(f"@{title}", hint, keyboard_layouts.encode(title)))
    test_code = f"{keyboard_layouts.encode('test')} {keyboard_layouts.TEST_TEXT}"
    sections.append(_section("Test code", "Shows a wrong keyboard layout or Caps Lock", test_code))
    return _PAGE.format(sections="\n".join(sections))


def _section(title: str, hint: str, code: str) -> str:
    square = f'<img alt="" src="{_svg_url(code, zxingcpp.BarcodeFormat.QRCode)}">'
    bars = ""
    if len(code) <= _LONGEST_LINEAR:
        width_mm = (11 * len(code) + 55) * _MODULE_MM
        url = _svg_url(code, zxingcpp.BarcodeFormat.Code128)
        bars = f'<img alt="" style="width: {width_mm}mm" src="{url}">'
    words = f"<div><h2>{escape(title)}</h2><p>{escape(hint)}</p></div>"
    return f"<section><header>{words}{square}</header>{bars}</section>"


def _svg_url(code: str, symbology: zxingcpp.BarcodeFormat) -> str:
    """An image that stretches to the size that the page gives it."""
    svg = zxingcpp.create_barcode(code, symbology).to_svg()
    scalable = _SVG_SIZE.sub(r'viewBox="0 0 \1 \2" preserveAspectRatio="none" \g<0>', svg, count=1)
    return "data:image/svg+xml;base64," + base64.b64encode(scalable.encode()).decode()
