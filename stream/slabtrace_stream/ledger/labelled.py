"""Keeps the labelled stream in step with the declarations."""

import msgspec

from slabtrace import keys
from slabtrace.dossiers import Dossier
from slabtrace.facts import Fact, Photo, Reading
from slabtrace.records import Labelled
from slabtrace_stream.ledger.heritage import Heritage
from slabtrace_stream.ledger.transaction import Transaction


def teach(transaction: Transaction, dossier: Dossier, heritage: Heritage) -> None:
    """Adds an entry for each of a slab's own measurements whose label is new, changed or gone."""
    declared = heritage.declaration
    label = declared.variety if declared and declared.teaches else None
    for fact in dossier.facts:
        variety = None if fact.retractions and fact.retracted else label
        if variety != fact.taught and isinstance(fact.message, Reading | Photo):
            entry = labelled_of(fact, fact.message, heritage.block, variety)
            entry.corrects, fact.taught = fact.taught, variety
            transaction.write(
                *("XADD", keys.LABELLED, "*", "slab", entry.slab, "variety", variety or ""),
                *("kind", entry.kind, "data", msgspec.json.encode(entry)),
            )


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
