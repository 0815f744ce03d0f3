import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from slabtrace_models.backbones.weights import (
    SOURCES,
    WeightsMissing,
    WeightsSource,
    checksum,
    load_weights,
    weights_path,
)


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    genuine = weights_path("resnet18")
    monkeypatch.delenv("SLABTRACE_BACKBONES", raising=False)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    return genuine


def test_without_internet_the_error_says_where_the_file_goes(offline):
    with pytest.raises(WeightsMissing, match=r"FOLDER/timm/resnet18.*SLABTRACE_BACKBONES"):
        load_weights("resnet18")


def test_a_folder_stands_in_for_the_hub_and_is_checked_alike(offline, tmp_path, monkeypatch):
    monkeypatch.setenv("SLABTRACE_BACKBONES", str(tmp_path))
    path = tmp_path / SOURCES["resnet18"].repository / "model.safetensors"
    with pytest.raises(WeightsMissing, match="there is no"):
        load_weights("resnet18")
    path.parent.mkdir(parents=True)
    path.write_bytes(b"cut short")
    with pytest.raises(WeightsMissing, match="not the expected file"):
        load_weights("resnet18")
    path.unlink()
    path.symlink_to(offline)
    assert "conv1.weight" in load_weights("resnet18")


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_one_tower_of_a_large_file_is_fetched_once(honours_ranges, tmp_path, monkeypatch):
    tower = {"a": np.arange(6, dtype="f4"), "b": np.ones((2, 2), "f4")}
    named = {f"visual.{name}": tensor for name, tensor in tower.items()}
    file, sent = safetensors.numpy.save({"text": np.zeros(9000, "f4"), **named}), []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            sent.append(file[first : last + 1] if honours_ranges else file)
            self.send_response(206 if honours_ranges else 200)
            self.end_headers()
            self.wfile.write(sent[-1])

    monkeypatch.setitem(
        SOURCES, "two", WeightsSource("a/b", "0" * 40, checksum(tower), prefix="visual.")
    )
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("SLABTRACE_BACKBONES", raising=False)
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        url = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_, **__: url)
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        np.testing.assert_equal(load_weights("two"), tower)
        hub.shutdown()
    np.testing.assert_equal(load_weights("two"), tower)
    assert (sum(map(len, sent)) < 1000) == honours_ranges
