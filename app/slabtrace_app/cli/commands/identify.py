from pathlib import Path
from typing import Annotated

import typer

from slabtrace.verdicts import Verdict, is_novel
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import ScaleOption, each_readable

app = typer.Typer()


@app.command()
def identify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    model_file: Annotated[Path, typer.Option("--model", metavar="FILE", help="From `train`.")],
    together: Annotated[
        bool, typer.Option("--together", help="All are of one stone: give one verdict.")
    ] = False,
    scale: ScaleOption = None,
) -> None:
    """Name the variety of each spectrum and image, with no server."""
    from slabtrace_models.inference import identification, modelfile
    from slabtrace_models.readers.datasets import data_files, shown

    model = modelfile.load(model_file)
    paths = [path for given in files for path in (data_files(given) if given.is_dir() else [given])]
    scored_files = each_readable(paths, lambda path: identification.score_file(model, path, scale))
    if together:
        everything = [scored for file in scored_files for _, scored in file]
        _emit(", ".join(map(shown, files)), identification.verdict_on(model, everything))
    else:
        for file in scored_files:
            for name, scored in file:
                _emit(name, identification.verdict_on(model, [scored]))


def _emit(name: str, verdict: Verdict) -> None:
    result = {
        "input": name,
        "status": verdict.status,
        "variety": verdict.variety,
        "confidence": verdict.confidence,
        "ranking": verdict.ranking,
        "reasons": verdict.reasons,
    }
    text = f"{name}: {verdict.variety or verdict.status}"
    if verdict.variety:
        text += f" ({verdict.confidence:.1%})"
    elif is_novel(verdict):
        text += f" (nearest: {verdict.best})"
    elif verdict.ranking:
        text += f" (nearest: {verdict.best}, {verdict.confidence:.1%})"
    context.emit(result, "; ".join([text, *verdict.reasons]))
