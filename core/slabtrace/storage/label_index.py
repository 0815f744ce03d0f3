"""Measurements under a declared variety, as the ledger keeps and counts them."""

from collections.abc import Iterator

from slabtrace.records import Labelled
from slabtrace.storage import keys
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, Photo, Reading, unretracted, with_finishes


def class_name(kind: str, variety: str) -> str:
    """The name for one variety's labelled measurements of one kind."""
    return f"{kind}:{variety}"


def class_key(name: str) -> str:
    """A sorted set: the slabs with measurements of that class, by the time of their first."""
    return f"{keys.LABEL_CHANGES}:{name}"


def labelled_in(dossier: Dossier) -> Iterator[Labelled]:
    for fact in measurements_of(dossier):
        if fact.taught and isinstance(fact.message, Reading | Photo):
            yield labelled_of(fact, fact.message, block_of(dossier), fact.taught)


def measurements_of(dossier: Dossier) -> list[Fact]:
    """Those that stand, each in the finish that the stone had then."""
    finish = dossier.record.finish if dossier.record else None
    return with_finishes(unretracted(dossier.facts), finish)[0]


def block_of(dossier: Dossier) -> str:
    return (dossier.record and dossier.record.block) or dossier.id


def labelled_of(fact: Fact, message: Reading | Photo, block: str, variety: str | None) -> Labelled:
    entry = Labelled(
        key=fact.digest.hex(),
        slab=message.slab,
        block=block,
        variety=variety,
        kind=message.kind,
        station=fact.station,
        id=message.id,
        time=fact.time,
        finish=message.finish,
        wet=message.wet,
    )
    if isinstance(message, Reading):
        entry.wavelengths_nm, entry.reflectance = message.wavelengths_nm, message.reflectance
        entry.specular = message.specular
    else:
        entry.image, entry.mm_per_pixel = message.image, message.mm_per_pixel
    return entry
