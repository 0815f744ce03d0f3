"""What comes in for "What is this piece?", and the answer."""

from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, File, Form, UploadFile
from msgspec import Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key
from slabtrace.records import Lab, Place, Record
from slabtrace.verdicts import Rank

MOST_FILES = 12


class Upload(NamedTuple):
    name: str
    data: bytes


class IdentifyRequest(NamedTuple):
    """Looks at one stone, and the state of its face where the files do not give it."""

    uploads: list[Upload]
    finish: str | None
    wet: bool


class ModelVerdict(Struct, kw_only=True):
    """What the model says. `variety` is null unless it is sure; `ranking` is best first."""

    input: str
    status: Literal["identified", "uncertain", "unknown"]
    variety: str | None
    confidence: float | None
    ranking: list[Rank]
    reasons: list[str]


class Identification(Struct, kw_only=True):
    """`parent` is the slab on which a photo's grain was found, at `place`.

    `verdict` is the model's on all inputs together, and `lab` is the spectra's mean colour.
    """

    parent: Record | None
    place: Place | None
    model: str | None
    verdict: ModelVerdict
    inputs: list[ModelVerdict]
    lab: Lab | None


def _question(
    file: Annotated[list[UploadFile], File(description="Photos and spectra files of one stone")],
    finish: Annotated[str, Form(max_length=limits.MAX_TEXT_LENGTH)] = "",
    wet: Annotated[bool, Form()] = False,
) -> IdentifyRequest:
    if len(file) > MOST_FILES:
        raise BadInput(f"{len(file)} files are too many: the limit is {MOST_FILES}")
    uploads = [Upload(each.filename or "the file", each.file.read()) for each in file]
    return IdentifyRequest(uploads, name_key(finish) or None, wet)


Asked = Annotated[IdentifyRequest, Depends(_question)]
