"""Human error between what is done to the stone and what the stations send."""

from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from slabtrace.messages import Cut, Message, Move, Pack, Retract, Ship, stamp
from slabtrace_edge.simulator.randomness import seeded_rng
from slabtrace_edge.simulator.script import ScriptStep

_WRONG_CLOCK = timedelta(hours=1)


@dataclass
class ScanMistake:
    """`ids` are the stones and containers that it bears on. `sent` is None for a skipped scan."""

    ids: set[str]
    meant: ScriptStep
    sent: ScriptStep | None

    def correction(self, by: str) -> list[ScriptStep]:
        """What a person sends who has found out: the retraction, and the message as meant."""
        station, message, _ = self.meant
        steps = [ScriptStep(station, replace(message, id=f"{message.id} again"))]
        if self.sent:
            retraction = Retract(**stamp(), station=station, message=message.id, by=by)
            steps.insert(0, ScriptStep("office", retraction))
        return steps


@dataclass
class Crew:
    """Skips or mistypes a share of the scans, and has a clock that is wrong on a share of days.

    `uncorrected` has each mistake under every ID that it bears on.
    """

    seed: int
    skipped_scans: float
    mistyped_scans: float
    wrong_clocks: float
    uncorrected: dict[str, list[ScanMistake]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rng = seeded_rng("crew", self.seed)
        self._offsets: dict[tuple[str, object], timedelta] = {}

    def send(self, meant: ScriptStep, concerns: list[str]) -> ScriptStep | None:
        """What reaches the plant. `concerns` are the stones that the message is about."""
        station, message, image = meant
        sent = ScriptStep(station, replace(message, time=message.time + self._offset(meant)), image)
        draw = self._rng.random()
        if not isinstance(message, Cut | Pack | Move | Ship):
            return sent
        if draw >= self.skipped_scans + self.mistyped_scans:
            return sent
        mistake = ScanMistake(
            {*concerns, getattr(message, "container", None) or ""} - {""}, meant, None
        )
        if draw >= self.skipped_scans:
            wrong, wrong_id = self._mistyped(sent.message)
            mistake.sent = ScriptStep(station, wrong)
            mistake.ids.add(wrong_id)
        for id_ in mistake.ids:
            self.uncorrected.setdefault(id_, []).append(mistake)
        return mistake.sent

    def take_mistakes(self, id: str) -> list[ScanMistake]:
        """Those that a person finds who looks into this stone or container."""
        found = self.uncorrected.pop(id, [])
        for mistake in found:
            for other in mistake.ids & self.uncorrected.keys():
                self.uncorrected[other] = [m for m in self.uncorrected[other] if m is not mistake]
        return found

    def _offset(self, step: ScriptStep) -> timedelta:
        key = step.station, step.message.time.date()
        if key not in self._offsets:
            is_wrong = self._rng.random() < self.wrong_clocks
            self._offsets[key] = _WRONG_CLOCK * int(self._rng.choice([-1, 1])) * is_wrong
        return self._offsets[key]

    def _mistyped(self, message: Cut | Pack | Move | Ship | Message) -> tuple[Message, str]:
        if isinstance(message, Pack):
            wrong = self._typo(message.slabs[0])
            return replace(message, slabs=[wrong, *message.slabs[1:]]), wrong
        name = "slab" if getattr(message, "slab", None) else "container"
        wrong = self._typo(getattr(message, name))
        return replace(message, **{name: wrong}), wrong

    def _typo(self, id: str) -> str:
        """Caps Lock, another keyboard layout, or a lost first character."""
        return str(self._rng.choice([id.swapcase(), id.replace("-", "/"), id[1:]]))
