"""The model file: a header, a checksum, and plain data. Loading it runs no stored code.

docs/verdicts.md describes the format.
"""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import Card
from slabtrace_models.data.arrays import Floats
from slabtrace_models.inference.migration import upgrade_card
from slabtrace_models.inference.model import FramesPart, Model, SpectraPart
from slabtrace_models.vision.ranker import Head

MAGIC = b"slabtrace model "
FORMAT_VERSION = 2
HEADER = MAGIC + b"%d\n" % FORMAT_VERSION
CHECKSUM_BYTES = 32
VERSION_DIGITS = 12
# In nats and standard deviations: more than another BLAS changes, less than a verdict notices.
PROBE_TOLERANCE = 0.02


class _Contents(Struct):
    """The card's version is empty here, because it is the checksum of these very bytes."""

    card: Card
    spectra: SpectraPart | None
    frames: FramesPart | None


class _Body(Struct):
    contents: msgspec.Raw
    outputs: list[Floats] = msgspec.field(name="answers")


def dumps(model: Model) -> bytes:
    body = _encode(_Body(msgspec.Raw(_contents(model)), _probe_outputs(model)))
    return HEADER + hashlib.sha256(body).digest() + body


def loads(data: bytes) -> Model:
    """Raises BadInput for a file that is damaged, or that would not predict as it once did."""
    format_version, checked = _checked_body(data)
    try:
        body = msgspec.msgpack.decode(checked, type=_Body, dec_hook=_from_bytes)
        contents = msgspec.msgpack.decode(body.contents, type=_Contents, dec_hook=_from_bytes)
        card = msgspec.structs.replace(contents.card, version=_version(bytes(body.contents)))
        model = Model(upgrade_card(card, format_version), contents.spectra, contents.frames)
        outputs = _probe_outputs(model)
    except (ValueError, TypeError, LookupError, AttributeError, EOFError) as error:
        raise BadInput(f"this release cannot use the model file ({error}); train again") from None
    _check_unchanged(model, outputs, body.outputs)
    return model


def save(model: Model, path: Path) -> None:
    try:
        write_durably(path, dumps(model), mode=0o644)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def load(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            start = file.read(len(MAGIC))
            return loads(start + file.read() if start == MAGIC else start)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def versioned(model: Model) -> Model:
    """The model under the version that its contents give it."""
    version = _version(_contents(model))
    return replace(model, card=msgspec.structs.replace(model.card, version=version))


def _contents(model: Model) -> bytes:
    card = msgspec.structs.replace(model.card, version="")
    return _encode(_Contents(card, model.spectra, model.frames))


def _version(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:VERSION_DIGITS]


def _checked_body(data: bytes) -> tuple[int, bytes]:
    """The file's format, and its body."""
    if not data.startswith(MAGIC):
        raise BadInput("this is not a Slabtrace model file")
    formats = {MAGIC + b"%d\n" % number: number for number in range(1, FORMAT_VERSION + 1)}
    format_version = formats.get(data[: len(HEADER)])
    if format_version is None and len(data) > len(HEADER):
        found = data[len(MAGIC) : len(HEADER) + 4].split(b"\n")[0].decode("ascii", "replace")
        raise BadInput(
            f"the model file has format {found!r}; this release reads up to {FORMAT_VERSION}"
        )
    start = len(HEADER) + CHECKSUM_BYTES
    if not format_version or hashlib.sha256(data[start:]).digest() != data[len(HEADER) : start]:
        raise BadInput("the model file is damaged or cut short: its checksum does not match")
    return format_version, data[start:]


def _probe_outputs(model: Model) -> list[Floats]:
    parts = [part for part in (model.spectra, model.frames) if part is not None]
    return [
        part.scale.evidence(*part.ranker.scores_and_novelty(part.probes)) / evidence.STEPS
        for part in parts
    ]


def _check_unchanged(model: Model, outputs: list[Floats], recorded: list[Floats]) -> None:
    if model.frames and model.frames.extractor != model.image_method.extractor:
        raise BadInput(
            f"the model was trained on image features {model.frames.extractor!r}, and this "
            f"release computes {model.image_method.extractor!r}; train again"
        )
    if [now.shape for now in outputs] != [then.shape for then in recorded] or not all(
        np.allclose(now, then, rtol=0, atol=PROBE_TOLERANCE)
        for now, then in zip(outputs, recorded, strict=True)
    ):
        raise BadInput(
            "with the libraries installed now, the model no longer predicts as it did; train again"
        )


def _encode(value: Struct) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_to_bytes)


def _to_bytes(value: Any) -> bytes:
    if isinstance(value, Head):
        return value.stored
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"a model file cannot hold {type(value)}")
    file = io.BytesIO()
    np.save(file, value, allow_pickle=False)
    return file.getvalue()


def _from_bytes(type_: type, data: bytes) -> Any:
    return Head.load(data) if type_ is Head else np.load(io.BytesIO(data), allow_pickle=False)
