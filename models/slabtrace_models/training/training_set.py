"""Training data of one kind, checked and turned into features, ready to fit rankers on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast
from zlib import crc32

import numpy as np

from slabtrace.errors import BadInput
from slabtrace.names import name_key, normalise_name
from slabtrace_models.calibration.conditions import conditions_of
from slabtrace_models.calibration.thresholds import ATYPICAL_FRAMES, ATYPICAL_SPECTRA
from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_models.spectra.grid import common_grid, resample
from slabtrace_models.spectra.methods import spectral_method
from slabtrace_models.spectra.predictors import SpectralRanker, spectral_ranker
from slabtrace_models.vision.method import BlankFrame, photo_advice
from slabtrace_models.vision.methods import image_method, method_to_train
from slabtrace_models.vision.ranker import ImageRanker, fit_image_ranker

# (what is being done, steps done, steps in all)
Progress = Callable[[str, int, int], None]
# Copies show the head how light, focus and scale move the features. Those ways are much the same
# for all stone, so a large training set needs copies of only this many images.
MAX_ALTERED = 100


class TrainingSet:
    """`labels` index `varieties`; `notes` say what was left out."""

    noun: str
    folds: int
    atypical: float
    features: Floats
    specimens: Ints
    # The features of an example's altered copies, by its row.
    copies: dict[int, Floats]

    def __init__(self, examples: Sequence[Example], method: str, notes: list[str]) -> None:
        self.examples, self.method, self.notes = list(examples), method, notes
        self.varieties = sorted({example.variety for example in examples})
        if len(self.varieties) < 2:
            found = f"only {self.varieties[0]!r}" if self.varieties else "none"
            problem = f"training needs {self.noun} of at least two varieties, and there is {found}"
            raise BadInput("; ".join([problem, *notes]))
        numbers = {variety: number for number, variety in enumerate(self.varieties)}
        self.labels: Ints = np.array([numbers[example.variety] for example in examples])
        self.conditions, self.copies = conditions_of(examples), {}

    def copies_of(self, rows: Ints) -> tuple[Floats, Ints]:
        """The features of the rows' altered copies, and for each its position among `rows`."""
        none = self.features[:0]
        found = [self.copies.get(row, none) for row in rows.tolist()]
        return np.concatenate(found), np.repeat(np.arange(len(rows)), list(map(len, found)))

    def _number_specimens(self) -> Ints:
        """Unnamed examples are specimens of their own, except that exact copies are one."""
        names = [
            (example.variety, example.specimen or "", b"" if example.specimen else row.tobytes())
            for example, row in zip(self.examples, self.features, strict=True)
        ]
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        return np.array([numbers[name] for name in names])


class SpectraTrainingSet(TrainingSet):
    noun = "spectra"
    folds = 10
    atypical = ATYPICAL_SPECTRA

    def __init__(self, examples: Sequence[Example], method: str) -> None:
        choose = spectral_method(method)
        self.specular, kept, notes = _one_specular_mode(examples)
        super().__init__(kept, method, notes)
        curves = [cast(Curve, example.sample) for example in kept]
        self.grid = common_grid(curves)
        self.features, refused = resample(self.grid, curves)
        for row in np.flatnonzero(~np.isfinite(self.features).all(axis=1)).tolist():
            refused[row] = "it holds a value that is not a finite number"
        for row, reason in refused.items():
            raise BadInput(f"cannot train on {kept[row].name or f'spectrum {row + 1}'}: {reason}")
        if any(len(curve.wavelengths_nm) != len(self.grid) for curve in curves):
            notes.append(
                f"The spectra are on different grids, so the model uses the {len(self.grid)} "
                f"bands of {self.grid[0]:g}-{self.grid[-1]:g} nm that all of them cover."
            )
        self.specimens = self._number_specimens()
        self.classifier = choose(self.grid, self.features, self.labels, self.specimens)

    def features_of(self, samples: Sequence[Curve | Picture]) -> tuple[Floats, list[int]]:
        """The features, and the rows that have none."""
        curves = cast(Sequence[Curve], samples)
        reflectance, refused = resample(self.grid, curves)
        modes = {None, self.specular} if self.specular else {None, "SCI", "SCE"}
        return reflectance, [
            row for row, curve in enumerate(curves) if row in refused or curve.specular not in modes
        ]

    def fit(self, rows: Ints, labels: Ints) -> SpectralRanker:
        reflectance = self.features[rows]
        predictor = self.classifier.fit(reflectance, labels, self.specimens[rows]).predictor_
        return spectral_ranker(predictor, reflectance, labels)


class FramesTrainingSet(TrainingSet):
    noun = "images"
    folds = 5
    atypical = ATYPICAL_FRAMES

    def __init__(self, examples: Sequence[Example], method: str, progress: Progress) -> None:
        method = method_to_train(method)
        self.image_method = image_method(method)
        kept, features, poor = [], [], []
        self.views: list[Floats] = []
        for done, example in enumerate(examples):
            progress("Describing images", done, len(examples))
            picture = cast(Picture, example.sample)
            name = example.name or picture.name or f"image {done + 1}"
            try:
                data = picture.read()
                described = self.image_method.describe(data)
                if advice := photo_advice(data):
                    raise BlankFrame(advice)
                features.append(described)
                if self.image_method.training_views:
                    self.views.append(self.image_method.training_rows(data))
                kept.append(example)
            except BlankFrame as reason:
                poor.append(f"{name} ({reason})")
            except BadInput as error:
                raise BadInput(f"cannot train on {name}: {error}") from None
        progress("Describing images", len(examples), len(examples))
        super().__init__(
            kept, method, [f"Blank or poor images are left out: {list_some(poor)}."] * bool(poor)
        )
        self.features = np.stack(features)
        self.specimens = self._number_specimens()
        if self.image_method.altered:
            self._describe_copies(progress)

    def _describe_copies(self, progress: Progress) -> None:
        """Images are chosen by their features, so a retraining mostly finds its copies cached."""
        order = np.argsort([crc32(row.tobytes()) for row in self.features], kind="stable")
        each = len(order) if len(order) <= MAX_ALTERED else MAX_ALTERED // len(self.varieties) or 1
        by_variety = (order[self.labels[order] == label] for label in range(len(self.varieties)))
        rows = [row for own in by_variety for row in own[:each].tolist()]
        for done, row in enumerate(rows):
            progress("Describing copies in other light", done, len(rows))
            picture = cast(Picture, self.examples[row].sample)
            self.copies[row] = self.image_method.altered_rows(picture.read())

    def features_of(self, samples: Sequence[Curve | Picture]) -> tuple[Floats, list[int]]:
        features, blank = np.zeros((len(samples), self.features.shape[1]), np.float32), []
        for row, picture in enumerate(cast(Sequence[Picture], samples)):
            try:
                features[row] = self.image_method.describe(picture.read())
            except BlankFrame:
                blank.append(row)
        return features, blank

    def fit(self, rows: Ints, labels: Ints) -> ImageRanker:
        own = [self.views[row] if self.views else self.features[row, None] for row in rows]
        copies, of_rows = self.copies_of(rows)
        repeated = np.r_[np.repeat(labels, [len(each) for each in own]), labels[of_rows]]
        return fit_image_ranker(self.image_method.head(), np.concatenate([*own, copies]), repeated)


def one_spelling(examples: Sequence[Example]) -> list[Example]:
    """The examples, with each variety under its commonest spelling."""
    counts = Counter(example.variety for example in examples)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, count in counts.items():
        spellings[name_key(name)][normalise_name(name)] += count
    if "" in spellings:
        nameless = next(example for example in examples if not name_key(example.variety))
        raise BadInput(f"{nameless.name or 'an example'} has no variety")
    chosen = {key: max(sorted(names), key=names.__getitem__) for key, names in spellings.items()}
    return [
        example if example.variety == name else replace(example, variety=name)
        for example in examples
        for name in [chosen[name_key(example.variety)]]
    ]


def list_some(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _one_specular_mode(examples: Sequence[Example]) -> tuple[str | None, list[Example], list[str]]:
    """Keeps the commoner of SCI and SCE (SCI on a tie), and readings that state neither."""
    modes = [cast(Curve, example.sample).specular for example in examples]
    counts = Counter(filter(None, modes))
    mode = max(sorted(counts, reverse=True), key=counts.__getitem__, default=None)
    kept = [example for example, own in zip(examples, modes, strict=True) if own in (mode, None)]
    notes = []
    if len(counts) > 1:
        notes.append(
            f"SCI and SCE cannot be mixed, so the model is for {mode}, and "
            f"{len(examples) - len(kept)} readings in the other mode are left out."
        )
    if lost := {example.variety for example in examples} - {example.variety for example in kept}:
        notes.append(f"The model does not know {list_some(sorted(lost))}: measure them in {mode}.")
    if mode and None in modes:
        notes.append(
            f"{modes.count(None)} readings state neither SCI nor SCE, and are taken for {mode} "
            "like the rest. If they are not, say so in a `specular` column."
        )
    return mode, kept, notes
