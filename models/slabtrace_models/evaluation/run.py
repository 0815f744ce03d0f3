"""Trains and tests on each split, through the same code as the live pipeline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from slabtrace.verdicts import Score
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.evaluation.protocols import Protocol, Split, specimens_of
from slabtrace_models.evaluation.scores import Trial
from slabtrace_models.inference.identification import score_samples, verdict_on
from slabtrace_models.inference.model import Model
from slabtrace_models.training.fit import train
from slabtrace_models.training.training_set import Progress

_BATCH = 32


@dataclass
class Evaluation:
    """`trials` judge one measurement each, and `specimens` all of a specimen's together."""

    method: str
    protocol: Protocol
    trials: list[Trial]
    specimens: list[Trial]
    validation: list[Trial]

    def by_kind(self) -> dict[str, list[Trial]]:
        spectra = [trial for trial in self.trials if isinstance(trial.example.sample, Curve)]
        images = [trial for trial in self.trials if not isinstance(trial.example.sample, Curve)]
        return {kind: own for kind, own in (("spectra", spectra), ("images", images)) if own}


def evaluate(protocol: Protocol, methods: Sequence[str], progress: Progress) -> Evaluation:
    evaluation = Evaluation(", ".join(methods), protocol, [], [], [])
    for number, split in enumerate(protocol.splits, 1):
        title = f"Fold {number} of {len(protocol.splits)}"
        trials, specimens = _run(split, methods, _titled(title, progress))
        evaluation.trials += trials
        evaluation.specimens += specimens
    if protocol.validation:
        titled = _titled("Validation", progress)
        evaluation.validation, _ = _run(protocol.validation, methods, titled)
    return evaluation


def _titled(title: str, progress: Progress) -> Progress:
    return lambda stage, done, total: progress(f"{title}: {stage}", done, total)


def _run(
    split: Split, methods: Sequence[str], progress: Progress
) -> tuple[list[Trial], list[Trial]]:
    model = train(split.training, methods, progress)
    scores = dict(zip(split.test, _scores(model, split.test, progress), strict=True))

    def trial(examples: Sequence[Example]) -> Trial:
        return Trial(examples[0], verdict_on(model, [(e.sample, scores[e]) for e in examples]))

    return [trial([one]) for one in split.test], list(map(trial, specimens_of(split.test)))


def _scores(model: Model, examples: Sequence[Example], progress: Progress) -> Iterator[Score]:
    for start in range(0, len(examples), _BATCH):
        progress("Scoring", start, len(examples))
        yield from score_samples(model, [one.sample for one in examples[start : start + _BATCH]])
