"""What a series of scans means. It does no input or output.

A scan is a slab's ID, or a command that starts with `@`. A command comes before the slabs that it
is about, so none ever falls on the slab that was scanned last.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from slabtrace.errors import BadInput
from slabtrace.messages import (
    Cut,
    Label,
    Message,
    Move,
    Pack,
    Retract,
    Return,
    Scrap,
    Ship,
    Unpack,
    check_text,
    stamp,
)
from slabtrace_edge.measurements import new_slab_id

IDLE_S = 120

_LABELS = ("code", "variety")
_HANDLINGS = ("move", "ship", "return", "scrap")
_NEEDS_TEXT = (*_LABELS, "pack", "unpack", "move", "slab", "crate")
_TASKS = (*_LABELS, *_HANDLINGS, "pack", "unpack", "cut")
_OTHERS = ("slab", "crate", "new", "done", "cancel", "undo")


@dataclass(frozen=True)
class ScanAction:
    """What one scan asks for: words for the operator, a message, a slab to measure."""

    say: str
    message: Message | None = None
    measure: str | None = None
    unlabelled: bool = False


@dataclass
class _Task:
    word: str
    text: str
    slabs: list[str] = field(default_factory=list)
    has_declared: bool = False


class ScanInterpreter:
    def __init__(self, station: str) -> None:
        self._station = station
        self._task: _Task | None = None
        self._last: ScanAction | None = None
        self._scanned_at = 0.0

    def read(self, scan: str, now: float) -> ScanAction:
        """Raises BadInput for a scan that makes no sense here, which then changes nothing."""
        if "\ufffd" in scan:
            raise BadInput(f"garbled scan {scan!r:.80}: scan it again")
        word, text = _split(check_text("the scan", scan.strip()))
        self._scanned_at = now
        if word in _TASKS:
            return self._begin(word, text)
        others: dict[str, Callable[[], ScanAction]] = {
            "slab": lambda: self._slab(text),
            "crate": lambda: self._crate(text),
            "new": lambda: self._slab(new_slab_id(self._station), unlabelled=True),
            "done": self._done,
            "cancel": self._cancel,
            "undo": self._undo,
        }
        step = others[word]()
        if word != "undo" and (step.message or step.measure):
            self._last = step
        if self._task and step.message:
            self._task.has_declared = True
        return step

    def lapse(self, now: float) -> str | None:
        """Ends a task that was left open, which would catch the next operator's scans."""
        if self._task is None or now - self._scanned_at < IDLE_S:
            return None
        return self.abandon(f"has lapsed after {IDLE_S} s without a scan")

    def abandon(self, cause: str) -> str | None:
        """Ends any open task, and says what is lost with it."""
        task, self._task = self._task, None
        if task is None:
            return None
        lost = f" NOT recorded: the cut of {', '.join(task.slabs)}" if task.slabs else ""
        return f"@{task.word} {cause}.{lost}"

    def _begin(self, word: str, text: str) -> ScanAction:
        if self._task and self._task.slabs:
            raise BadInput("a cut is open: scan @done or @cancel first")
        self._task = _Task(word, text)
        if word == "cut":
            return (
                self._slab(text)
                if text
                else ScanAction("cut: scan the slab, its pieces, then @done")
            )
        if word in _LABELS:
            return ScanAction(f"{word} {text}: scan the slab")
        return ScanAction(f"{word} {text}: scan each slab, then @done".replace(" :", ":"))

    def _slab(self, slab: str, *, unlabelled: bool = False) -> ScanAction:
        task = self._task
        if task is None:
            return ScanAction(slab, measure=slab, unlabelled=unlabelled)
        if task.word == "cut":
            if slab not in task.slabs:
                task.slabs.append(slab)
            return ScanAction(f"cut {task.slabs[0]} into: {', '.join(task.slabs[1:])}")
        say = f"{slab}: {task.word} {task.text}"
        if task.word in _LABELS:
            self._task = None
            variety, code = (None, task.text) if task.word == "code" else (task.text, None)
            return ScanAction(
                say, Label(**stamp(), slab=slab, variety=variety, colour_code=code), slab
            )
        if task.word in _HANDLINGS:
            return ScanAction(say, _handling(task, slab, None))
        packing = Pack if task.word == "pack" else Unpack
        return ScanAction(say, packing(**stamp(), container=task.text, slabs=[slab]))

    def _crate(self, crate: str) -> ScanAction:
        task = self._task
        if task is None or task.word not in _HANDLINGS:
            raise BadInput("before a crate, scan @move, @ship, @return or @scrap")
        return ScanAction(f"crate {crate}: {task.word} {task.text}", _handling(task, None, crate))

    def _done(self) -> ScanAction:
        cut = None
        if self._task and self._task.word == "cut":
            if len(self._task.slabs) < 2:
                raise BadInput("the cut has no pieces yet: scan them, or @cancel")
            cut = Cut(**stamp(), slab=self._task.slabs[0], pieces=self._task.slabs[1:])
        self._task = None
        return ScanAction(f"{cut.slab}: cut into {len(cut.pieces)}" if cut else "done", cut)

    def _cancel(self) -> ScanAction:
        self._task = None
        return ScanAction("cancelled")

    def _undo(self) -> ScanAction:
        if self._task and self._task.slabs:
            return ScanAction(f"{self._task.slabs.pop()} is taken out of the cut")
        if self._task and not self._task.has_declared:
            # The mistake is the command itself, and not what was declared before it.
            return self._cancel()
        last, self._last = self._last, None
        if last is None or last.message is None:
            raise BadInput("the last scan declared nothing that can be undone")
        station = self._station
        retract = Retract(**stamp(), station=station, message=last.message.id, by=station)
        return ScanAction(f"taken back: {last.say}", retract)


def names_slab(scan: str) -> bool:
    """Whether the scan shows that the operator has turned to a stone."""
    return not scan.startswith("@") or scan[1:].lower().startswith(("slab", "new"))


def _split(scan: str) -> tuple[str, str]:
    if not scan.startswith("@"):
        return "slab", scan
    word, _, text = scan[1:].partition(" ")
    word, text = word.lower(), text.strip()
    if word not in (*_TASKS, *_OTHERS):
        raise BadInput(f"no command @{word}; there are @{', @'.join((*_TASKS, *_OTHERS))}")
    if word in _NEEDS_TEXT and not text:
        raise BadInput(f"@{word} needs its text after a space")
    return word, text


def _handling(task: _Task, slab: str | None, container: str | None) -> Message:
    if task.word == "move":
        return Move(**stamp(), slab=slab, container=container, location=task.text)
    kind = {"ship": Ship, "return": Return, "scrap": Scrap}[task.word]
    return kind(**stamp(), slab=slab, container=container, order=task.text or None)
