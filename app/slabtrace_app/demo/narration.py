"""What the demo tells in the terminal."""

from collections import Counter
from collections.abc import Mapping

from slabtrace.records import Record
from slabtrace_app.demo.scoring import DemoScore
from slabtrace_edge.simulator.script import Slab

_COLOURS = {"confirmed": "green", "identified": "green", "mismatch": "red", "unknown": "magenta"}


def slab_lines(slab: Slab, records: Mapping[str, Record]) -> str:
    """In rich's markup. Only what follows "truly" is the simulator's; the rest is the records'."""
    own = records[slab.id]
    pieces = [records[piece.id] for piece in slab.pieces]
    unmarked = [records[piece.id] for piece in slab.pieces if not piece.marked]
    code = f"edge code says {slab.coded_as}" if slab.coded_as else "no edge code"
    measured = f", measures as {own.measured}" if own.status == "mismatch" else ""
    verdicts = Counter(_verdict(piece) for piece in pieces).most_common()
    where = "shipped" if pieces[0].state == "shipped" else f"in {pieces[0].location}"
    lines = [
        f"[bold]{slab.id}[/]  {code}{measured}  [dim](truly {slab.variety})[/]",
        f"  cut into {len(pieces)} pieces"
        + _tracing(sum(piece.parent == slab.id for piece in unmarked), len(unmarked)),
        f"  crate {slab.crate} {where}: " + ", ".join(f"{n} x {text}" for text, n in verdicts),
    ]
    return "\n".join(lines)


def _tracing(traced: int, unmarked: int) -> str:
    return f"; {unmarked} unmarked, {traced} traced back by the grain" if unmarked else ""


def _verdict(record: Record) -> str:
    colour = _COLOURS.get(record.status, "yellow")
    return f"{record.variety or 'no variety'} ([{colour}]{record.status}[/])"


def closing_lines(total: DemoScore) -> str:
    pieces, unmarked, new = total.pieces, total.unmarked, total.new_variety
    rows = {
        "Pieces": f"{pieces.count} from {total.slabs} slabs; "
        f"{total.in_place} recorded in the right crate and yard, or as shipped",
        "Variety": f"{pieces.right} right, {pieces.wrong} wrong, "
        f"{pieces.held} held as a mismatch, {pieces.unnamed} not named",
        "New variety": f"{new.count} of the pieces are of a variety that the model never saw: "
        f"{new.unnamed} rightly not named",
        "Unmarked": f"{unmarked.right} of {unmarked.count} traced to their slab, "
        f"{unmarked.wrong} to a wrong one",
        "Wrong codes": f"{total.wrong_codes.flagged} of {total.wrong_codes.count} flagged",
        "Right codes": f"{total.right_codes.flagged} of {total.right_codes.count} flagged",
    }
    heading = "\nThe records against the simulator's truth (simulated stone, not real):"
    return "\n".join([heading, *(f"  {name:<12} {text}" for name, text in rows.items())])
