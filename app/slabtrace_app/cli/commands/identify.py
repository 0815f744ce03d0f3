"""`slabtrace identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace.verdicts import Verdict, either, hides_probabilities
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import BadInputs, EncodingOption, ScaleOption, each_readable

if TYPE_CHECKING:
    from slabtrace_models.inference.identification import Scored
    from slabtrace_models.inference.model import Model

app = typer.Typer()


@app.command()
def identify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    model_file: Annotated[Path, typer.Option("--model", metavar="FILE", help="From `train`.")],
    together: Annotated[
        bool, typer.Option("--together", help="All are of one stone: give one verdict.")
    ] = False,
    scale: ScaleOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Name the variety of each spectrum, and of each piece in an image, with no server."""
    from slabtrace_models.inference import identification, modelfile
    from slabtrace_models.readers.datasets import data_files, shown

    model, bad = modelfile.load(model_file), BadInputs()
    paths = [
        path
        for given in files
        for path in (data_files(given, context.note, encoding) if given.is_dir() else [given])
    ]

    def score(path: Path) -> "list[tuple[str, Scored]]":
        named = identification.read_samples(path, scale, encoding, bad.report)
        scores = identification.score_samples(model, [sample for _, sample in named])
        return [(name, (sample, one)) for (name, sample), one in zip(named, scores, strict=True)]

    inputs = (pair for file in each_readable(paths, score, bad) for pair in file)
    if together:
        name = ", ".join(map(shown, files))
        verdict = identification.verdict_on(model, [scored for _, scored in inputs])
        result = {"input": name, **identification.verdict_fields(verdict)}
        context.emit(result, f"{name}: {_in_words(verdict)}")
    else:
        for name, scored in inputs:
            _emit(model, name, scored)


def _emit(model: "Model", name: str, scored: "Scored") -> None:
    from slabtrace_app.cli.piece_lines import piece_lines
    from slabtrace_models.data.samples import Picture
    from slabtrace_models.inference.identification import piece_verdicts, verdict_fields, verdict_on
    from slabtrace_models.segmentation.piece import NO_STONE
    from slabtrace_models.segmentation.polygons import as_points

    sample, score = scored
    verdict = verdict_on(model, [scored])
    result = {"input": name, **verdict_fields(verdict)}
    lines = [f"{name}: {_in_words(verdict)}"]
    if isinstance(sample, Picture):
        pieces = piece_verdicts(model, sample, score)
        result["advice"] = pieces[0].piece.advice if pieces else NO_STONE
        result["pieces"] = [
            {
                "input": name,
                **verdict_fields(one),
                "advice": piece.advice,
                "outline": as_points(piece.outline),
                "holes": list(map(as_points, piece.holes)),
            }
            for piece, one in pieces
        ]
        lines += piece_lines([(piece, _in_words(one)) for piece, one in pieces])
    context.emit(result, "\n".join(lines))


def _in_words(verdict: Verdict) -> str:
    text = verdict.variety or verdict.status
    percent = None if hides_probabilities(verdict) else f"{verdict.confidence or 0:.1%}"
    reasons = verdict.reasons
    if verdict.variety:
        text += f" ({percent})" if percent else ""
    elif len(verdict.shortlist) > 1:
        names = either(verdict.shortlist)
        text += f" ({names})"
        reasons = [reason for reason in reasons if not reason.endswith(names)]
    elif verdict.ranking:
        text += f" (nearest: {', '.join(filter(None, [verdict.best, percent]))})"
    return "; ".join([text, *reasons])
