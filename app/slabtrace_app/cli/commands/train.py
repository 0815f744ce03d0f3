from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import (
    Data,
    EncodingOption,
    Methods,
    ScaleOption,
    check_output,
    progress_bar,
)

if TYPE_CHECKING:
    from slabtrace_models.calibration.card import Card

app = typer.Typer()


@app.command()
def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    methods: Methods = None,
    scale: ScaleOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Learn varieties from spectra, images or both."""
    from slabtrace_models.readers.datasets import load_dataset

    check_output(out, data)
    dataset = load_dataset(data, scale, encoding)
    for note in dataset.notes:
        context.note(f"Note: {note}")

    from slabtrace_models.inference import modelfile
    from slabtrace_models.training import fit

    with progress_bar() as progress:
        model = fit.train(dataset.examples, methods or ["auto"], progress)
    modelfile.save(model, out)
    card = model.card
    result = {"file": str(out), "version": card.version, "varieties": card.varieties}
    kinds = {
        name: {"method": kind.method, "examples": kind.examples, "held_out": kind.held_out}
        for name, kind in card.kinds.items()
    }
    context.emit(result | kinds | {"advice": card.advice}, _describe(card, out))


def _describe(card: "Card", out: Path) -> str:
    lines = [f"Wrote {out}: model {card.version}, {len(card.varieties)} varieties"]
    for name, kind in card.kinds.items():
        line = f"{kind.examples} {name} of {kind.specimens} specimens, method {kind.method}"
        held_out = kind.held_out
        if held_out.accuracy is not None:
            line += f". Held out: accuracy {held_out.accuracy:.1%}"
            line += f", identified {held_out.identified:.1%}"
        if held_out.right is not None:
            line += f", of which right {held_out.right:.1%}"
        lines.append(line)
    return "\n".join(lines + [f"Advice: {advice}" for advice in card.advice])
