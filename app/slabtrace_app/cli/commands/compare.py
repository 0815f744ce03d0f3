from pathlib import Path
from typing import Annotated

import typer

from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import check_output, progress_bar

app = typer.Typer()


def _list(asked: bool) -> None:
    if asked:
        from slabtrace_models.vision.gems.classifiers import CLASSIFIERS
        from slabtrace_models.vision.gems.features import FEATURE_SETS

        print("Feature sets:", *FEATURE_SETS, sep="\n  ")
        print("Classifiers:", *CLASSIFIERS, sep="\n  ")
        raise typer.Exit


@app.command()
def compare(
    data: Annotated[list[Path], typer.Argument(help="Folders of images, by variety.")],
    test: Annotated[
        list[Path] | None, typer.Option(metavar="DATA", help="Test on this instead of on folds.")
    ] = None,
    methods: Annotated[
        list[str] | None, typer.Option("--method", metavar="NAME", help="Any image method.")
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A feature set, or all.")
    ] = None,
    classifiers: Annotated[
        list[str] | None, typer.Option("--classifier", metavar="NAME", help="One, or all.")
    ] = None,
    search: Annotated[bool, typer.Option(help="Tune classifiers on the paper's grids.")] = True,
    measures: Annotated[
        bool, typer.Option("--measures", help="Add the rock paper's, by variety and family.")
    ] = False,
    family: Annotated[
        list[str] | None, typer.Option(metavar="VARIETY=FAMILY", help="For --measures.")
    ] = None,
    plot_file: Annotated[
        Path, typer.Option("--plot", metavar="FILE", help="A .png, .svg or .pdf.")
    ] = Path("comparison.png"),
    _: Annotated[
        bool,
        typer.Option(
            "--list", callback=_list, is_eager=True, help="List features and classifiers."
        ),
    ] = False,
) -> None:
    """Compare image methods in a table and a plot. Options that take a name may be repeated."""
    from slabtrace_models.evaluation import protocols
    from slabtrace_models.evaluation.comparison import tables
    from slabtrace_models.evaluation.comparison.choice import chosen_methods
    from slabtrace_models.evaluation.comparison.plot import plot, plot_format
    from slabtrace_models.evaluation.comparison.run import Result, score_method
    from slabtrace_models.readers.datasets import load_dataset
    from slabtrace_models.vision.rocks.families import stated_families

    names = chosen_methods(methods or [], features or [], classifiers or [], search)
    file_format = plot_format(plot_file)
    check_output(plot_file, data + (test or []))
    dataset, test_set = load_dataset(data), load_dataset(test or [])
    if test:
        protocol = protocols.on_test_data(dataset.examples, test_set.examples)
    else:
        protocol = protocols.by_specimen(dataset.examples)
    varieties = {example.variety for example in dataset.examples + test_set.examples}
    families = stated_families(family or [], varieties)
    for note in dataset.notes + test_set.notes + protocol.notes:
        context.note(f"Note: {note}")
    width = max(map(len, names))
    results: list[Result] = []
    for name in names:
        with progress_bar() as progress:
            result = score_method(name, protocol, families, progress)
        lines = [tables.heading(width)] if measures or not results else []
        lines += [tables.row(result, width), *[tables.measures_table(result)] * measures]
        context.emit(result, "\n".join(lines))
        results.append(result)
    write_durably(
        plot_file, plot(results, protocol.description.capitalize(), file_format), mode=0o644
    )
    best = max(results, key=lambda result: result.accuracy)
    context.note(f"Best: {best.method}, {best.accuracy:.1%}. Plot: {plot_file}")
