"""An evaluation as one HTML page that needs no other file, no script and no network."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_models.evaluation import figures
from slabtrace_models.evaluation.run import Evaluation
from slabtrace_models.evaluation.scores import Trial, calibration, confused_pairs, confusions, score
from slabtrace_models.evaluation.summary import breakdown

_PAIRS = 10
_REASONS = 4
_MISTAKES = 36
# The matrix grows as the square of its varieties, so beyond this it shows the most confused.
_MATRIX_VARIETIES = 80

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"


class Mistake(NamedTuple):
    """`lookalike` shows the variety that the picture was taken for."""

    trial: Trial
    name: str
    picture: str | None
    lookalike: str | None


def render_report(evaluation: Evaluation, title: str, notes: Sequence[str]) -> str:
    trials = evaluation.trials
    by_variety: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.example.variety):
        by_variety[trial.example.variety].append(trial)
    varieties = [(name, score(own)) for name, own in by_variety.items()]
    wrong = [trial for trial in trials if trial.verdict.best and not trial.right]
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        notes=notes,
        evaluation=evaluation,
        whole=score(trials),
        parts=breakdown(evaluation),
        varieties=sorted(varieties, key=lambda pair: pair[1].accuracy),
        totals={name: scores.tested for name, scores in varieties},
        matrix_varieties=_matrix_varieties(list(by_variety), wrong),
        confusions=confusions(trials),
        pairs=confused_pairs(trials)[:_PAIRS],
        calibration=calibration(trials),
        reasons=Counter(why for t in trials for why in t.verdict.reasons).most_common(_REASONS),
        plots={
            name: figures.curve_plot(c) for name, own in by_variety.items() if (c := _curves(own))
        },
        wrong=len(wrong),
        mistakes=_mistakes(wrong, [one for s in evaluation.protocol.splits for one in s.training]),
    )


def _curves(trials: Sequence[Trial]) -> list[Curve]:
    return [t.example.sample for t in trials if isinstance(t.example.sample, Curve)]


def _matrix_varieties(tested: list[str], wrong: Sequence[Trial]) -> list[str]:
    involved = Counter(dict.fromkeys(tested, 0))
    involved.update(name for t in wrong for name in (t.example.variety, str(t.verdict.best)))
    return sorted(name for name, _ in involved.most_common(_MATRIX_VARIETIES))


def _mistakes(wrong: Sequence[Trial], training: Sequence[Example]) -> list[Mistake]:
    """Each specimen's worst, with those that would have shipped the wrong stone first."""
    pictures = {one.variety: one.sample for one in training if isinstance(one.sample, Picture)}
    worst: dict[tuple[Hashable, bool], Trial] = {}
    for trial in sorted(wrong, key=lambda t: (t.identified, t.verdict.confidence), reverse=True):
        worst.setdefault((trial.specimen, isinstance(trial.example.sample, Picture)), trial)
    mistakes = []
    for trial in list(worst.values())[:_MISTAKES]:
        example = trial.example
        if isinstance(example.sample, Picture):
            shown = map(figures.thumbnail, (example.sample, pictures[str(trial.verdict.best)]))
            mistakes.append(Mistake(trial, Path(example.name).name, *shown))
        else:
            mistakes.append(Mistake(trial, example.specimen or example.name, None, None))
    return mistakes
