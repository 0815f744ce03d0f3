"""Options and helpers that the commands which read files share."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from slabtrace.errors import BadInput
from slabtrace_app.cli import context
from slabtrace_models.readers import Scale
from slabtrace_models.readers.tables.text import ENCODING_VARIABLE

T = TypeVar("T")

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...", help="Tables of labelled spectra, or folders with one for each variety."
    ),
]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method", metavar="NAME", show_default="auto", help="Twice for spectra with images."
    ),
]
ScaleOption = Annotated[
    Scale | None,
    typer.Option("--scale", help="The scale of reflectance in the files, where it is ambiguous."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        envvar=ENCODING_VARIABLE,
        show_default="utf-8",
        help="The encoding of text files, such as cp1252 or cp1254.",
    ),
]


class BadInputs:
    """Names each bad file or record, so that one does not hide the rest."""

    def __init__(self) -> None:
        self._any = False

    def report(self, error: BadInput) -> None:
        context.note(f"slabtrace: {error}")
        self._any = True

    def exit_if_any(self) -> None:
        if self._any:
            raise typer.Exit(2)


def each_readable(
    paths: Iterable[Path], read: Callable[[Path], T], bad: BadInputs | None = None
) -> Iterator[T]:
    """Names each bad file and goes on. At the end it exits with 2 if `bad` was told of any."""
    bad = bad or BadInputs()
    for path in paths:
        try:
            yield read(path)
        except BadInput as error:
            bad.report(error)
    bad.exit_if_any()


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses before the long work what would fail after it, or would overwrite the data."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder; name a file to write")
    if path.resolve() in {given.resolve() for given in inputs}:
        raise BadInput(f"{path} is the data itself; name another file to write")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(f"{path} cannot be written: {folder} is no writable folder")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on standard error, where that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )
