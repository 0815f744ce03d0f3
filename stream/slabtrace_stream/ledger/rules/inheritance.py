"""What a stone has of its own and from its ancestors: a variety, measurements, a finish."""

from collections.abc import Iterator
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

from slabtrace.messages import Decide, Label
from slabtrace.records import Flag, Lab
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, Reading, unretracted, with_finishes
from slabtrace_stream.ledger.rules.evidence import Line
from slabtrace_stream.ledger.rules.lineage import Claim
from slabtrace_stream.ledger.store.varieties import Varieties

# On grainy stone one or two 8 mm spots say less of a piece's shade than its slab's readings do.
_KEYPOINTS_TO_OUTWEIGH_A_PARENT = 4


class Declaration(NamedTuple):
    """A variety that a person or a code gave to the slab `on`.

    It `teaches` as long as only declared cuts lie between: a fingerprint match makes no label.
    """

    variety: str
    on: str
    decided: datetime | None = None
    decided_by: str | None = None
    teaches: bool = True


class InheritedState(NamedTuple):
    block: str
    declaration: Declaration | None = None
    line: Line = ()
    finish: str | None = None
    lab: Lab | None = None


def inherit(
    dossier: Dossier, link: Claim | None, above: InheritedState | None, varieties: Varieties
) -> InheritedState:
    """A stone's own label outranks its parent's; its measurements add to its parent's."""
    above = above or InheritedState(dossier.id)
    declaration = above.declaration
    if declaration and link and link.by_grain:
        declaration = declaration._replace(teaches=False)
    own = unretracted(dossier.facts)
    measurements, finish = with_finishes(own, above.finish)
    statements = [fact for fact in own if isinstance(fact.message, Label | Decide)]
    # A decision outranks a label made in the same instant.
    for fact in sorted(statements, key=lambda f: (f.time, isinstance(f.message, Decide))):
        declaration = _declare(declaration, fact, dossier.id, varieties)
    return InheritedState(
        block=above.block,
        declaration=declaration,
        line=(*above.line, measurements) if measurements else above.line,
        finish=finish,
        lab=_shade(measurements, finish, above.lab if finish == above.finish else None),
    )


def _declare(
    before: Declaration | None, fact: Fact, slab: str, varieties: Varieties
) -> Declaration | None:
    message = fact.message
    if isinstance(message, Decide):
        return Declaration(varieties.name(message.variety), slab, fact.time, message.by)
    if not isinstance(message, Label) or (variety := _named(message, varieties)) is None:
        return before
    if before and before.variety == variety:
        return before._replace(on=slab, teaches=True)
    return Declaration(variety, slab)


def _named(label: Label, varieties: Varieties) -> str | None:
    if label.variety:
        return varieties.name(label.variety)
    return varieties.by_code(label.colour_code or "")


def label_flags(facts: list[Fact], varieties: Varieties) -> Iterator[Flag]:
    for fact in facts:
        label = fact.message
        if isinstance(label, Label) and (code := label.colour_code):
            coded, named = varieties.by_code(code), _named(label, varieties)
            if named is None:
                yield Flag("unknown_colour_code", f"The catalogue has no colour code {code!r}")
            elif coded not in (None, named):
                yield Flag("conflicting_label", f"Labelled {named}, but its code means {coded}")


def _shade(measurements: list[Fact], finish: str | None, inherited: Lab | None) -> Lab | None:
    """The mean colour of the dry readings in the present finish; of the SCI ones, if any."""
    by_mode: dict[bool, list[tuple[int, int, int]]] = {}
    for fact in measurements:
        reading = fact.message
        if not isinstance(reading, Reading) or fact.lab_100 is None:
            continue
        if not reading.wet and reading.finish in (None, finish):
            by_mode.setdefault(reading.specular == "SCE", []).append(fact.lab_100)
    keypoints = by_mode.get(False) or by_mode.get(True, [])
    if len(keypoints) < (_KEYPOINTS_TO_OUTWEIGH_A_PARENT if inherited else 1):
        return inherited
    lightness, a, b = (round(fmean(axis)) / 100 for axis in zip(*keypoints, strict=True))
    return lightness, a, b
