"""The learning loop: its job, and the commands that work it by hand."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from slabtrace_app.cli import context

if TYPE_CHECKING:
    from slabtrace.learning import HoldoutMetrics, ModelInfo
    from slabtrace.storage.file_store import FileStore

app = typer.Typer()
model_app = typer.Typer(help="The plant's models.", no_args_is_help=True)
labels_app = typer.Typer(help="What the plant learns from.", no_args_is_help=True)
app.add_typer(model_app, name="model")
app.add_typer(labels_app, name="labels")


@app.command(rich_help_panel="Single processes")
def learn() -> None:
    """Retrain when enough is new, and watch the stations for drift."""
    from slabtrace_stream.learning.job import Learner

    context.start_logging()
    Learner(context.plant()).run()


@app.command()
def retrain(
    method: Annotated[
        Literal["auto", "fast"] | None,
        typer.Option(show_default="the live model's", help="The method for photos."),
    ] = None,
) -> None:
    """Train on the plant's labels now. The new model goes live if it is no worse."""
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_app.cli.data_options import progress_bar
    from slabtrace_stream.learning import trainer

    redis = context.client().redis
    trainer.lower_priority()

    from slabtrace_stream.learning import retraining

    with unavailable_on_error(), progress_bar() as progress:
        outcome = retraining.retrain(
            redis,
            _store(),
            progress,
            lambda: context.note("Waiting for another trainer to finish"),
            method,
        )
    lines = [outcome.summary]
    for name, metrics in (("Candidate", outcome.marks), ("Running", outcome.running_marks)):
        lines += [f"{name:<10} {_metrics(metrics)}"] if metrics else []
    if outcome.doubted:
        lines.append(f"Labels in doubt: {outcome.doubted}. `slabtrace labels doubted` lists them.")
    context.emit(outcome, "\n".join(lines))
    if outcome.candidate is None:
        raise typer.Exit(1)


@model_app.command("list")
def list_models() -> None:
    """Show the models with their scores, newest first."""
    models = context.client().models()
    for model in models:
        context.emit(model, _model(model))
    if not models:
        context.note("The plant has no model yet. It trains one from the first labelled slabs.")


@model_app.command()
def use(
    version: Annotated[str, typer.Argument(help="As `model list` shows it.")],
    by: Annotated[str | None, typer.Option(show_default="your login", help="Your name.")] = None,
) -> None:
    """Make another model live, and judge all unshipped stock again. A rollback holds."""
    from slabtrace.errors import BadInput
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_stream.pipeline import model_registry

    client = context.client()
    if version not in {model.version for model in client.models()}:
        raise BadInput(f"the plant has no model {version!r:.60}; see `slabtrace model list`")
    with unavailable_on_error():
        rollback = model_registry.use(client.redis, _store(), version, by or getpass.getuser())
    held = ", and stays so until `slabtrace model release`" if rollback else ""
    context.emit({"model": version}, f"Model {version} is live{held}")


@model_app.command()
def release() -> None:
    """End a rollback, so that retraining may replace the live model again."""
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_stream.pipeline import model_registry

    with unavailable_on_error():
        released = model_registry.release(context.client().redis)
    text = "Retraining may replace the live model again" if released else "No rollback is in force"
    context.emit({"released": released}, text)


@labels_app.command()
def doubted() -> None:
    """List the labels that the last retraining took for wrong."""
    for doubt in context.client().doubts():
        grounds = f"{doubt.doubted} of {doubt.measurements} measurements say"
        grounds = "its block is coded" if doubt.grounds == "block" else grounds
        text = f"{doubt.slab}: declared {doubt.variety}, but {grounds} {doubt.resembles}"
        context.emit(doubt, text + " (left out of training)" * doubt.left_out)


@labels_app.command("export")
def export_labels(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write every labelled measurement to a new folder, as `train` reads them."""
    from slabtrace_app.training_data import export_labelled

    exported = export_labelled(context.client(), _store(), folder)
    for note in exported.notes:
        context.note(f"Note: {note}")
    context.emit(exported, f"Wrote {exported.spectra} spectra and {exported.frames} frames")


def _store() -> "FileStore":
    from slabtrace.storage.file_store import FileStore

    return FileStore(context.plant().store_url())


def _metrics(metrics: "HoldoutMetrics") -> str:
    return (
        f"right on {metrics.accuracy:.1%} of {metrics.slabs} held-out slabs; "
        f"sure and right {metrics.identified:.1%}, sure and wrong {metrics.wrong:.1%}"
    )


def _model(model: "ModelInfo") -> str:
    added = f" {model.added.astimezone():%Y-%m-%d %H:%M}" if model.added else ""
    mark = "  LIVE" if model.live else ""
    lines = [f"{model.version}  {model.origin}{added}, {len(model.varieties)} varieties{mark}"]
    for name, kind in (("spectra", model.spectra), ("frames", model.frames)):
        if kind:
            accuracy = kind.held_out.accuracy
            score = "" if accuracy is None else f"; one alone is right on {accuracy:.1%} held out"
            lines.append(f"{kind.examples} {name} of {kind.specimens} specimens{score}")
    if (retraining := model.retraining) and retraining.marks:
        lines.append(f"tested: {_metrics(retraining.marks)}")
    if retraining and not retraining.promoted:
        lines.append(f"refused: {retraining.reason}")
    if model.rollback:
        lines.append(f"{model.rollback.summary}; `slabtrace model release` lets retraining go on")
    return "\n    ".join(lines)
