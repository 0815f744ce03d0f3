"""Lists the pieces of a photo that shows several, for `identify` and `match`."""

from collections.abc import Sequence

from slabtrace_models.segmentation.piece import Piece


def piece_lines(answers: Sequence[tuple[Piece, str]]) -> list[str]:
    """A line for each piece, with its middle in the photo. None for a photo of one piece."""
    lines = []
    for number, (piece, answer) in enumerate(answers, start=1):
        x, y = (piece.outline.min(axis=0) + piece.outline.max(axis=0)) / 2
        lines.append(f"  piece {number} ({x:.0f}, {y:.0f} in the photo): {answer}")
    return lines if len(lines) > 1 else []
