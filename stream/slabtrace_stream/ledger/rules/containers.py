"""Rules for crates and bundles: what they carry, and what is amiss with a load."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from statistics import median

from slabtrace.messages import Move, Pack, Packing, Return, Scrap, Ship, Unpack
from slabtrace.records import Alert, Container, Lab, State
from slabtrace.storage.dossiers import ContainerDossier, ContainerMember
from slabtrace.storage.facts import Fact, unretracted
from slabtrace_models.data.colorimetry import delta_e

# A piece's shade is the mean of a few 8 mm spots, which on grainy stone scatter by themselves.
OFF_SHADE_DELTA_E = 6.0
_FEWEST_FOR_SHADE = 3


def _state_after(state: State, fact: Fact) -> State:
    match fact.message:
        case Ship():
            return "shipped"
        case Scrap():
            return "scrapped"
        case Pack() | Return():
            return "in_stock"
    return state


def carried(facts: list[Fact]) -> dict[str, list[Fact]]:
    """For each slab, the container's facts from while it was inside.

    Packing a container that has left starts a new load, and moving one that has left moves no
    stone: either way the crate came back empty.
    """
    by_slab: dict[str, list[Fact]] = defaultdict(list)
    held: set[str] = set()
    state: State = "in_stock"
    for fact in facts:
        message = fact.message
        if isinstance(message, Packing):
            for slab in message.slabs:
                by_slab[slab].append(fact)
        elif state == "in_stock" or not isinstance(message, Move):
            for slab in held:
                by_slab[slab].append(fact)
        if fact.retracted:
            continue
        if isinstance(message, Pack):
            held = {*(held if state == "in_stock" else ()), *message.slabs}
        elif isinstance(message, Unpack):
            held -= {*message.slabs}
        state = _state_after(state, fact)
    return by_slab


def share_of(fact: Fact, slab: str) -> Fact:
    """A container's fact as one slab keeps it."""
    share = copy(fact)
    if isinstance(share.message, Packing):
        share.message = copy(share.message)
        share.message.slabs = [slab]
    return share


def container_record(dossier: ContainerDossier) -> Container:
    record = Container(id=dossier.id)
    for fact in unretracted(dossier.facts):
        record.state = _state_after(record.state, fact)
        if isinstance(fact.message, Move):
            record.location = fact.message.location
    load = dict(sorted(dossier.members.items()))
    record.slabs = list(load)
    record.alerts = [*_mixed(load), *_off_shade(load)]
    return record


def _mixed(load: Mapping[str, ContainerMember]) -> Iterator[Alert]:
    varieties = sorted({member.variety for member in load.values() if member.variety})
    if len(varieties) > 1:
        yield Alert("mixed_crate", f"It holds mixed varieties: {', '.join(varieties)}")


def _off_shade(load: Mapping[str, ContainerMember]) -> Iterator[Alert]:
    """Each piece is set beside the median of the pieces of its variety and finish."""
    groups: dict[object, dict[str, Lab]] = defaultdict(dict)
    for slab, member in load.items():
        if member.shade is not None:
            groups[member.variety, member.finish][slab] = member.shade
    for group in groups.values():
        if len(group) >= _FEWEST_FOR_SHADE:
            lightness, a, b = map(median, zip(*group.values(), strict=True))
            for slab, shade in group.items():
                if delta_e(shade, (lightness, a, b)) > OFF_SHADE_DELTA_E:
                    yield Alert("off_shade", f"{slab} is far in shade from the other pieces")
