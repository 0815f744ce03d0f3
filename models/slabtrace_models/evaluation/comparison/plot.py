"""A comparison as a picture: a row for each feature set or method, a mark for each classifier."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from slabtrace.errors import BadInput
from slabtrace_models.evaluation.comparison.run import Result

_MARKERS = "osD^vPX*"


def plot_format(path: Path) -> str:
    if (ending := path.suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise BadInput(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return ending[1:]


def plot(results: Sequence[Result], title: str, file_format: str) -> bytes:
    rows: dict[str, int] = {}
    marks: dict[str, list[tuple[float, int]]] = {}
    for result in sorted(results, key=lambda result: -result.accuracy):
        family, _, rest = result.method.partition(":")
        name, _, classifier = rest.partition(":") if family == "gem" else (result.method, "", "")
        place = rows.setdefault(name, len(rows))
        marks.setdefault(classifier or "its own", []).append((result.accuracy, place))
    figure = Figure(figsize=(9, max(3, 1.4 + 0.28 * len(rows))), layout="constrained")
    axes = figure.subplots()
    for number, (classifier, points) in enumerate(marks.items()):
        accuracies, places = zip(*points, strict=True)
        marker = _MARKERS[number % len(_MARKERS)]
        axes.scatter(accuracies, places, marker=marker, label=classifier, alpha=0.8, zorder=2)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlabel="Accuracy", title=title, xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(color="0.9")
    figure.legend(title="Classifier", loc="outside right upper")
    file = io.BytesIO()
    figure.savefig(file, format=file_format, dpi=120)
    return file.getvalue()
