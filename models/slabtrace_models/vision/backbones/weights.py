"""Pretrained weights by name and checksum, from the Hugging Face hub or from a folder."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from slabtrace.errors import Unavailable

Weights = dict[str, NDArray[np.float32]]

FOLDER_VARIABLE = "SLABTRACE_BACKBONES"
FILE_NAME = "model.safetensors"


class Source(NamedTuple):
    repository: str
    sha256: str


SOURCES = {
    "resnet18": Source(
        "timm/resnet18.a1_in1k",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Source(
        "timm/resnet50.a1_in1k",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "dinov2-small": Source(
        "facebook/dinov2-small",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
}


def load_weights(name: str) -> Weights:
    source = SOURCES[name]
    path = weights_path(name)
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != source.sha256:
        raise Unavailable(
            f"{path} is not the expected file of {source.repository} (SHA-256 {source.sha256}); "
            "delete it and fetch it again"
        )
    return safetensors.numpy.load(data)


def weights_path(name: str) -> Path:
    """Touches the network only if no folder is named and the weights were never downloaded."""
    repository = SOURCES[name].repository
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder:
        return _from_hub(repository)
    path = Path(folder, repository, FILE_NAME)
    if not path.is_file():
        raise Unavailable(f"{FOLDER_VARIABLE} is set, but there is no {path}")
    return path


def _from_hub(repository: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    downloaded = try_to_load_from_cache(repository, FILE_NAME)
    if isinstance(downloaded, str):
        return Path(downloaded)
    try:
        return Path(hf_hub_download(repository, FILE_NAME))
    except Exception as error:  # The hub's errors and its HTTP client's share no narrower base.
        raise Unavailable(
            f"cannot download {repository} from the Hugging Face hub ({type(error).__name__}). "
            f"Without internet, put its {FILE_NAME} in FOLDER/{repository}/ and set "
            f"{FOLDER_VARIABLE}=FOLDER"
        ) from error
