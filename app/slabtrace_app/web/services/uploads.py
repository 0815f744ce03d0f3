"""The identify service's request and its answer."""

from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, File, Form, UploadFile
from msgspec import Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key
from slabtrace.records import Lab, Place, Point, Record
from slabtrace.verdicts import Measurement, Rank
from slabtrace_models.readers import Scale

MAX_FILES = 12


class Upload(NamedTuple):
    name: str
    data: bytes


class IdentifyRequest(NamedTuple):
    """Photos and spectra files, and what applies where the files themselves do not say."""

    uploads: list[Upload]
    finish: str | None
    wet: bool
    scale: Scale | None


class ModelVerdict(Struct, kw_only=True):
    """What the model says. `variety` is null unless it is sure; `ranking` is best first."""

    input: str
    status: Literal["identified", "uncertain", "unknown"]
    variety: str | None
    confidence: float | None
    ranking: list[Rank]
    reasons: list[str]
    shortlist: list[str]
    settle_with: Measurement | None
    typical: bool


class InputAnswer(ModelVerdict, kw_only=True):
    """The answer for one spectrum, or for the largest piece in one photo.

    `parent` is the slab on which its grain was found, at `place`. `advice` marks a poor photo.
    """

    advice: str | None = None
    parent: Record | None = None
    place: Place | None = None


class PieceAnswer(InputAnswer, kw_only=True):
    """The answer for one piece in the photo that is number `upload` of the files, from 0.

    `outline` and `holes` are in the pixels of the upright photo, which has `photo_size`.
    """

    upload: int
    outline: tuple[Point, ...]
    holes: list[tuple[Point, ...]]
    photo_size: tuple[int, int]


class Identification(Struct, kw_only=True):
    """`verdict`, `parent` and `place` are for all inputs together, taken as one stone.

    They name nothing where the inputs disagree. `lab` is the spectra's mean colour.
    `pieces` has every piece of every photo, and `skipped` the spectra that could not be read.
    """

    parent: Record | None
    place: Place | None
    model: str | None
    verdict: ModelVerdict
    inputs: list[InputAnswer]
    pieces: list[PieceAnswer]
    skipped: list[str]
    lab: Lab | None


def _parse_request(
    file: Annotated[list[UploadFile], File(description="Photos and spectra files")],
    finish: Annotated[str, Form(max_length=limits.MAX_TEXT_LENGTH)] = "",
    wet: Annotated[bool, Form()] = False,
    scale: Annotated[Scale | None, Form(description="Of reflectance, where ambiguous")] = None,
) -> IdentifyRequest:
    if len(file) > MAX_FILES:
        raise BadInput(f"{len(file)} files are too many: the limit is {MAX_FILES}")
    uploads = [Upload(each.filename or "the file", each.file.read()) for each in file]
    return IdentifyRequest(uploads, name_key(finish) or None, wet, scale)


Asked = Annotated[IdentifyRequest, Depends(_parse_request)]
