"""Inputs just past each limit. Run as a script, it tries one under a cap on memory and time."""

import io
import json
import resource
import struct
import sys
import zipfile
import zlib
from pathlib import Path

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.mqtt import codec

MEMORY_BYTES = 1500 * limits.MEGABYTE
PROCESSOR_S = 20


def _decode(kind, **fields):
    stamp = {"id": "1", "time": "2026-01-05T08:00:00Z"}
    codec.decode(kind, json.dumps(stamp | fields).encode())


def _read(path, data):
    from slabtrace_models.readers import read_spectra

    path.write_bytes(data)
    read_spectra(path)


def _check_image(data):
    from slabtrace_models.data.images import check_image

    check_image(data)


def json_bytes(_folder):
    codec.decode("label", b" " * (limits.MAX_JSON_BYTES + 1))


def json_nesting(_folder):
    codec.decode("label", b'{"extra":' + b"[" * (limits.MAX_JSON_BYTES - 10))


def text_length(_folder):
    _decode("label", slab="x" * (limits.MAX_TEXT_LENGTH + 1), variety="Grey")


def ids_in_a_message(_folder):
    _decode("cut", slab="S", pieces=[str(n) for n in range(limits.MAX_IDS_IN_MESSAGE + 1)])


def bands(_folder):
    grid = list(range(300, 301 + limits.MAX_BANDS))
    _decode("spectrum", slab="S", wavelengths_nm=grid, reflectance=[0.5] * len(grid))


def reflectance(_folder):
    _decode("spectrum", slab="S", wavelengths_nm=[400, 700], reflectance=[0.5, 2.001])


def image_bytes(_folder):
    _check_image(bytes(limits.MAX_IMAGE_BYTES + 1))


def image_pixels(_folder):
    """A PNG of black pixels, which packs into a few kilobytes."""
    width, height = 15_000, limits.MAX_IMAGE_PIXELS // 15_000 + 1
    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((width // 8 + 1) * height))
    chunks = (
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in ((b"IHDR", header), (b"IDAT", rows), (b"IEND", b""))
    )
    _check_image(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def spectra_file_bytes(folder):
    _read(folder / "large.csv", b"0" * (limits.MAX_SPECTRA_FILE_BYTES + 1))


def table_cells(folder):
    header = ",".join(map(str, range(400, 500))).encode()
    row = b"\n" + b",".join([b"5"] * 100)
    _read(folder / "long.csv", header + row * (limits.MAX_TABLE_CELLS // 100))


def unpacked_workbook(folder):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(limits.MAX_SPECTRA_FILE_BYTES + 1))
    _read(folder / "packed.xlsx", file.getvalue())


def xml_tags(folder):
    _read(folder / "tags.cxf", b"<a>" * (limits.MAX_XML_TAGS + 1))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_S, PROCESSOR_S))
    if sys.platform == "linux":  # macOS enforces no cap on memory
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        globals()[sys.argv[1]](Path(sys.argv[2]))
    except BadInput as refusal:
        print(refusal)
