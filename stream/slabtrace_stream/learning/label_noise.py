"""Labels that are probably wrong: by the other codes of their block, or by their measurements."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from slabtrace.learning import DoubtedLabel, Grounds
from slabtrace_models.inference.model import Model, SuspectLabel
from slabtrace_stream.learning.sample import LabelledStone


def outvoted(stones: Sequence[LabelledStone]) -> Iterator[DoubtedLabel]:
    """A block is one variety, so a code that two thirds of its slabs contradict is left out."""
    slabs: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for stone in stones:
        slabs[stone.block].add((stone.variety, stone.slab))
    majority = {}
    for block, coded in slabs.items():
        ((variety, votes),) = Counter(variety for variety, _ in coded).most_common(1)
        if 3 * votes >= 2 * len(coded):
            majority[block] = variety
    for stone in stones:
        usual = majority.get(stone.block, stone.variety)
        if usual != stone.variety and not stone.decided:
            yield _doubt(stone, usual, _count(stone), left_out=True, by="block")


def contradicted(stones: Sequence[LabelledStone], model: Model) -> Iterator[DoubtedLabel]:
    """The stones of whose measurements at least half, held out, passed for one other variety.

    Where several slabs of a block were each given the same code, the block is just off in shade.
    """
    codes = Counter((stone.block, stone.variety) for stone in stones if stone.own_code)
    found: dict[str, list[SuspectLabel]] = defaultdict(list)
    for doubt in model.doubts:
        found[doubt.example.name].append(doubt)
    for stone in stones:
        if (doubts := found.get(stone.id)) and not stone.decided:
            ((variety, count),) = Counter(doubt.resembles for doubt in doubts).most_common(1)
            left_out = all(doubt.left_out for doubt in doubts)
            backed = codes[stone.block, stone.variety] > 1
            if 2 * count >= _count(stone) and (left_out or not backed):
                yield _doubt(stone, variety, count, left_out=left_out, by="measurements")


def _count(stone: LabelledStone) -> int:
    return len(stone.curves) + len(stone.pictures)


def _doubt(
    stone: LabelledStone, resembles: str, count: int, *, left_out: bool, by: Grounds
) -> DoubtedLabel:
    return DoubtedLabel(
        slab=stone.id,
        variety=stone.variety,
        resembles=resembles,
        doubted=count,
        measurements=_count(stone),
        left_out=left_out,
        grounds=by,
    )
