"""Pretrained weights by revision and checksum, from the Hugging Face hub or from a folder."""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open

from slabtrace.errors import Unavailable
from slabtrace.storage.atomic_write import write_durably

Weights = dict[str, NDArray[np.float32]]

FOLDER_VARIABLE = "SLABTRACE_BACKBONES"
# A safetensors file starts with the length of its JSON header, in this many bytes.
LENGTH_BYTES = 8


class WeightsMissing(Unavailable):
    """A network's weights are absent or damaged. The text gives the remedy."""


class WeightsSource(NamedTuple):
    """Only the tensors whose names start with `prefix` are fetched and loaded.

    `sha256` is of those tensors in name order, so it fits the whole file and an extract alike.
    """

    repository: str
    revision: str
    sha256: str
    file: str = "model.safetensors"
    prefix: str = ""


SOURCES = {
    "resnet18": WeightsSource(
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "bf00d646886a927fe3bf2bb13b7490966dc87c5406b57bc7433968808ecb67da",
    ),
    "resnet50": WeightsSource(
        "timm/resnet50.a1_in1k",
        "767268603ca0cb0bfe326fa87277f19c419566ef",
        "ebc8f1df49e1a2d7b1a5ac8db87d4d20fed7dd788d95b5f8edf319f14bb759fc",
    ),
    "dinov2-small": WeightsSource(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "3a697b872089933d345fd71087af86e85ff31886cf1e2654763dc1884ef2af27",
    ),
    "siglip2-base": WeightsSource(
        "timm/ViT-B-16-SigLIP2",
        "eee10eff6dd8cabae2d7f379d4e8cfcd352030aa",
        "c92cf578167c1b17dd8ca45db835bbd6a750f5556c817b9dfdf689ac274a61a8",
        file="open_clip_model.safetensors",
        prefix="visual.trunk.",
    ),
}


def load_weights(name: str) -> Weights:
    """The tensors by name, without the source's prefix. Raises WeightsMissing."""
    source, path = SOURCES[name], weights_path(name)
    try:
        weights = _read(path, source.prefix)
    except (SafetensorError, OSError):
        weights = {}
    if checksum(weights) != source.sha256:
        raise WeightsMissing(
            f"{path} is damaged, or is not the expected file. Delete it. {_remedy(source)}"
        )
    return weights


@cache
def check_weights(name: str) -> None:
    """Raises WeightsMissing as `load_weights` does. A success is remembered."""
    load_weights(name)


def checksum(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(weights[name].data)
    return digest.hexdigest()


def weights_path(name: str) -> Path:
    """Touches the network only if no folder is named and the weights were never downloaded."""
    source = SOURCES[name]
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder, source.repository, source.file)
        if not path.is_file():
            raise WeightsMissing(
                f"{FOLDER_VARIABLE} is set, but there is no {path}. {_remedy(source)}"
            )
        return path
    try:
        return _from_hub(source)
    except Exception as error:  # The hub's errors and its HTTP client's share no narrower base.
        raise WeightsMissing(
            f"cannot download {source.repository} from the Hugging Face hub "
            f"({type(error).__name__}). {_remedy(source)}"
        ) from error


def _remedy(source: WeightsSource) -> str:
    url = f"https://huggingface.co/{source.repository}/resolve/{source.revision}/{source.file}"
    return (
        f"Without internet, download {url} on another computer, copy it to "
        f"FOLDER/{source.repository}/{source.file}, and set {FOLDER_VARIABLE}=FOLDER"
    )


def _read(path: Path, prefix: str) -> Weights:
    with safe_open(path, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def _from_hub(source: WeightsSource) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    downloaded = try_to_load_from_cache(source.repository, source.file, revision=source.revision)
    if isinstance(downloaded, str):
        return Path(downloaded)
    if not source.prefix:
        return Path(hf_hub_download(source.repository, source.file, revision=source.revision))
    path = user_cache_path("slabtrace") / "backbones" / source.repository / source.file
    if not path.is_file():
        write_durably(path, b"".join(_extract(source)), mode=0o644)
    return path


def _extract(source: WeightsSource) -> Iterator[bytes]:
    """The parts of a safetensors file that holds only the wanted tensors, which are adjacent."""
    header_end = LENGTH_BYTES + int.from_bytes(_fetch(source, 0, LENGTH_BYTES), "little")
    header = json.loads(_fetch(source, LENGTH_BYTES, header_end))
    wanted = {name: entry for name, entry in header.items() if name.startswith(source.prefix)}
    offsets = [offset for entry in wanted.values() for offset in entry["data_offsets"]]
    start, end = min(offsets), max(offsets)
    for entry in wanted.values():
        entry["data_offsets"] = [offset - start for offset in entry["data_offsets"]]
    text = json.dumps(wanted).encode()
    yield len(text).to_bytes(LENGTH_BYTES, "little") + text
    yield _fetch(source, header_end + start, header_end + end)


def _fetch(source: WeightsSource, start: int, end: int) -> bytes:
    """The bytes from `start` up to `end`, by an HTTP range request."""
    from huggingface_hub import constants, get_session, hf_hub_url

    url = hf_hub_url(source.repository, source.file, revision=source.revision)
    headers, timeout_s = {"Range": f"bytes={start}-{end - 1}"}, constants.HF_HUB_DOWNLOAD_TIMEOUT
    response = get_session().get(url, headers=headers, follow_redirects=True, timeout=timeout_s)
    response.raise_for_status()
    # A proxy that ignores the range sends the whole file.
    return response.content if response.status_code == 206 else response.content[start:end]
