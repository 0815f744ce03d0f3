"""Each limit of docs/limits.md: a quick refusal just past it, and service right up to it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from slabtrace import limits
from tests.support.line import Line, message, model_file, reading

CAUSES = {
    "json_bytes": "limit is 1,048,576",
    "json_nesting": "nested too deeply",
    "text_length": "longer than 256",
    "ids_in_a_message": "1 to 10000",
    "bands": "2 to 4096",
    "reflectance": "looks like percent",
    "image_bytes": "64 MB",
    "image_pixels": "150",
    "spectra_file_bytes": "limit is 64 MB",
    "table_cells": "10,000,000",
    "unpacked_workbook": "64 MB",
    "xml_tags": "4,000,000 tags",
}


@pytest.mark.parametrize("name", CAUSES)
def test_input_just_past_a_limit_is_refused_in_little_time_and_memory(name, tmp_path):
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("past_the_edge.py"), name, tmp_path],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert CAUSES[name] in done.stdout


def test_the_largest_cut_and_crate_and_a_deep_family_are_recorded(redis_url, tmp_path):
    line = Line(redis_url, tmp_path)
    line.use_model(model_file())
    longest = "x" * limits.MAX_TEXT_LENGTH
    tiles = [f"tile {n}" for n in range(limits.MAX_IDS_IN_MESSAGE)]
    line.send(
        reading(longest, "Red", 0),
        message("cut", 1, slab=longest, pieces=tiles),
        message("pack", 2, container="K", slabs=tiles),
    )
    line.send(*(message("cut", 1, slab=f"r{n}", pieces=[f"r{n + 1}"]) for n in range(2000)))
    line.send(message("label", 0, slab="r0", variety="Grey"))
    assert (line[tiles[-1]].variety, line[tiles[-1]].container) == ("Red", "K")
    assert line["r2000"].variety == "Grey"
    assert line.client.rejected() == []
