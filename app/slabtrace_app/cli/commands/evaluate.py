from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import (
    Data,
    EncodingOption,
    Methods,
    ScaleOption,
    check_output,
    progress_bar,
)

app = typer.Typer()


class Splitting(StrEnum):
    SPECIMEN = "specimen"
    PAPER = "paper"


@app.command()
def evaluate(
    data: Data,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Test on this instead of on folds.")
    ] = None,
    methods: Methods = None,
    splitting: Annotated[
        Splitting,
        typer.Option("--protocol", help="Hold out whole specimens, or readings at random."),
    ] = Splitting.SPECIMEN,
    seed: Annotated[int, typer.Option(min=0, help="For the paper's protocol.")] = 0,
    report: Annotated[Path, typer.Option(metavar="FILE")] = Path("evaluation-report.html"),
    scale: ScaleOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Score a method on stone that it has not seen, and write an HTML report."""
    from slabtrace_models.readers.datasets import load_dataset

    if test and splitting is Splitting.PAPER:
        raise BadInput("give either --test or --protocol paper")
    check_output(report, data + (test or []))
    dataset, test_set = (
        load_dataset(data, scale, encoding),
        load_dataset(test or [], scale, encoding),
    )

    # These load scikit-learn, which a refusal of the data need not wait for.
    from slabtrace_models.evaluation import protocols, run
    from slabtrace_models.evaluation.report import render_report
    from slabtrace_models.evaluation.summary import summarise

    if test:
        protocol = protocols.on_test_data(dataset.examples, test_set.examples)
    elif splitting is Splitting.PAPER:
        protocol = protocols.as_in_paper(dataset.examples, seed)
    else:
        protocol = protocols.by_specimen(dataset.examples)
    notes = dataset.notes + test_set.notes + protocol.notes
    for note in notes:
        context.note(f"Note: {note}")

    with progress_bar() as progress:
        evaluation = run.evaluate(protocol, methods or ["auto"], progress)
    title = _names(data) + (f", tested on {_names(test)}" if test else "")
    page = render_report(evaluation, title, notes)
    write_durably(report, page.encode(errors="replace"), mode=0o644)
    result, text = summarise(evaluation)
    context.emit(result | {"report": str(report)}, f"{text}\nReport: {report}")


def _names(paths: list[Path]) -> str:
    return ", ".join(path.resolve().name for path in paths)
