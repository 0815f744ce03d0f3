"""Interprets a series of scans. It does no input or output.

A scan is a slab's ID, or a command that starts with `@`. A command comes before the slabs that it
is about, so none ever falls on the slab that was scanned last.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace.messages import Describe, Message, Retract, stamp
from slabtrace.names import normalise_id
from slabtrace.records import Record
from slabtrace_edge.measurements import new_slab_id
from slabtrace_edge.operator.arguments import ids_between, parse_range, parse_size
from slabtrace_edge.operator.keyboard_layouts import check_test_text
from slabtrace_edge.operator.scan_decoder import decode_scan
from slabtrace_edge.operator.tasks import COLLECTING, HANDLINGS, LABELS, PACKINGS, Task, id_list
from slabtrace_edge.operator.variety_question import VarietyQuestion

IDLE_S = 120
COUNT_IDLE_S = 900  # a stocktake walks between its scans

_SIZED = (*LABELS, "cut", "size")
_ORDERED = ("pack", "ship", "return", "order")


@dataclass(frozen=True)
class ScanAction:
    """What one scan asks for: words for the operator, messages, and a slab to measure."""

    say: str
    messages: Sequence[Message] = ()
    measure: str | None = None
    unlabelled: bool = False
    warning: str | None = None


class OpenWork(Struct, omit_defaults=True):
    """The open command, and the cuts and counts that lapsed before they were recorded."""

    task: Task | None = None
    suspended: list[Task] = []


class ScanInterpreter:
    """Where the station `measures` nothing, a plain scan records that the slab passed."""

    def __init__(
        self, station: str, id_pattern: str | None = None, *, measures: bool = True
    ) -> None:
        self.work = OpenWork()
        self._station, self._id_pattern, self._measures = station, id_pattern, measures
        self._last: ScanAction | None = None
        self._range_ends: list[str] | None = None
        self._question = VarietyQuestion()
        self._scanned_at = 0.0

    def restore(self, work: OpenWork, now: float) -> str | None:
        """Takes up what an earlier run left open, and says so."""
        self.work, self._scanned_at = work, now
        if work.task is None:
            return None
        return f"still open: {work.task.summary()}. Go on, or scan @done or @cancel"

    def read(self, scan: str, now: float) -> ScanAction:
        """Raises BadInput for a scan that makes no sense here, which then changes nothing."""
        word, text, warning = decode_scan(scan, self._id_pattern)
        self._scanned_at = now
        handlers: dict[str, Callable[[], ScanAction]] = {
            "slab": lambda: self._slab(normalise_id(text)),
            "crate": lambda: self._crate(normalise_id(text)),
            "new": self._new,
            "range": lambda: self._range(text),
            "size": lambda: self._size(text),
            "order": lambda: self._order(text),
            "test": lambda: self._test(text),
            "accept": lambda: self._answer(is_new=False),
            "confirm": lambda: self._answer(is_new=True),
            "done": self._done,
            "cancel": self._cancel,
            "undo": self._undo,
            "resume": self._resume,
        }
        action = handlers.get(word, lambda: self._begin(word, text))()
        if word not in ("slab", "range"):
            self._range_ends = None
        if word not in ("undo", "accept", "confirm") and (action.messages or action.measure):
            self._last = action
        if self.work.task and action.messages:
            self.work.task.has_declared = True
        self._question.note_sent(action.messages)
        return replace(action, warning=warning)

    def question_about(self, record: Record) -> str | None:
        """What the server's answer makes it necessary to ask the operator."""
        return self._question.ask(record)

    def lapse(self, now: float) -> str | None:
        """Ends a task that was left open, which would catch the next operator's scans."""
        task = self.work.task
        idle_s = COUNT_IDLE_S if task and task.word == "count" else IDLE_S
        if task is None or now - self._scanned_at < idle_s:
            return None
        self.work.task = self._range_ends = None
        if task.has_unrecorded:
            self.work.suspended.append(task)
        return f"@{task.word} has lapsed after {idle_s} s without a scan"

    def suspended_warning(self) -> str | None:
        tasks = "; ".join(task.summary() for task in self.work.suspended[-3:])
        return f"NOT recorded: {tasks}. Scan @resume, then @done or @cancel" if tasks else None

    def _check_nothing_is_collected(self) -> None:
        if (task := self.work.task) and task.has_unrecorded:
            raise BadInput(f"a {task.word} is open: scan @done or @cancel first")

    def _begin(self, word: str, text: str) -> ScanAction:
        self._check_nothing_is_collected()
        earlier, task = self.work.task, Task(word, "" if word == "cut" else text)
        if earlier and earlier.word in ("size", "order") and not earlier.has_declared:
            task.size = earlier.size if word in _SIZED else None
            task.order = earlier.order if word in _ORDERED else None
        self.work.task = task
        if word == "cut":
            prompt = ScanAction("cut: scan the slab, its pieces, then @done")
            return self._slabs([normalise_id(text)]) if text else prompt
        return self._prompt(task)

    def _prompt(self, task: Task) -> ScanAction:
        if task.word in LABELS:
            wanted = "the slab"
        elif task.word == "cut":
            wanted = "the pieces of this size"
        elif task.word == "order":
            wanted = "@pack or @ship"
        elif task.word in PACKINGS and not task.text:
            wanted = "the crate's label"
        else:
            wanted = "each slab, then @done"
        return ScanAction(f"{task.title.replace('order for ', '')}: scan {wanted}")

    def _size(self, text: str) -> ScanAction:
        size, task = parse_size(text), self.work.task
        if task is None or task.word not in _SIZED:
            self._check_nothing_is_collected()
            task = self.work.task = Task("size")
        task.size, task.size_is_used, task.has_declared = size, False, False
        return self._prompt(task)

    def _order(self, order: str) -> ScanAction:
        task = self.work.task
        if task is None or task.word not in _ORDERED or task.has_declared:
            # A crate that has been filled for one order must not go on under another.
            self._check_nothing_is_collected()
            task = self.work.task = Task("order")
        task.order, task.text = order, task.text if task.word == "pack" else ""
        return self._prompt(task)

    def _range(self, text: str) -> ScanAction:
        if self.work.task is None:
            raise BadInput("before @range, scan what to do with it, such as @cut, @size or @move")
        if text:
            return self._slabs(parse_range(text))
        self._range_ends = []
        return ScanAction("range: scan its first ID, then its last")

    def _slab(self, slab: str) -> ScanAction:
        if self._range_ends is None:
            return self._slabs([slab])
        if not self._range_ends:
            self._range_ends.append(slab)
            return ScanAction(f"range from {slab}: scan its last ID")
        slabs = ids_between(self._range_ends[0], slab)
        self._range_ends = None
        return self._slabs(slabs)

    def _new(self) -> ScanAction:
        slab = new_slab_id(self._station)
        if self.work.task:
            return self._slabs([slab])
        if not self._measures:
            raise BadInput("@new needs a camera or an instrument, and this station has neither")
        return ScanAction(slab, measure=slab, unlabelled=True)

    def _slabs(self, slabs: list[str]) -> ScanAction:
        task, first = self.work.task, slabs[0]
        if task is None:
            if self._measures:
                return ScanAction(first, measure=first)
            return ScanAction(f"{first}: passed", [Describe(**stamp(), slab=first)])
        if task.word in COLLECTING:
            if not (was_open := bool(task.scanned)) and task.word == "cut" and len(slabs) > 1:
                raise BadInput("scan the block or slab that is cut before the range of its pieces")
            task.collect(slabs)
            if task.word == "cut" and was_open and len(task.scanned) == 1:
                return ScanAction(f"cut {first}: to keep its remnant, scan it again after a piece")
            return ScanAction(task.summary())
        action = ScanAction(f"{id_list(slabs)}: {task.title}", list(map(task.message, slabs)))
        if task.word not in LABELS:
            return action
        self.work.task = None
        return replace(action, measure=first if len(slabs) == 1 else None)

    def _crate(self, crate: str) -> ScanAction:
        task = self.work.task
        if task and task.word in PACKINGS and not task.text:
            task.text = crate
            return self._prompt(task)
        if task and task.word == "count":
            task.collect_crate(crate)
            return ScanAction(task.summary())
        if task is None or task.word not in HANDLINGS:
            raise BadInput("before a crate, scan @pack, @move, @ship, @return, @scrap or @count")
        return ScanAction(f"crate {crate}: {task.title}", [task.handling(None, crate)])

    def _test(self, text: str) -> ScanAction:
        check_test_text(text)
        return ScanAction("the test code arrived as it is printed")

    def _answer(self, *, is_new: bool) -> ScanAction:
        doubted, labels = self._question.answer(is_new=is_new)
        say = f"{id_list([label.slab for label in labels])}: variety {labels[0].variety}"
        self._last = ScanAction(say, labels)
        return ScanAction(say, [*map(self._retraction, doubted), *labels])

    def _done(self) -> ScanAction:
        say, messages = self.work.task.finish() if self.work.task else ("done", [])
        self.work.task = None
        return ScanAction(say, messages)

    def _cancel(self) -> ScanAction:
        self.work.task = None
        return ScanAction("cancelled")

    def _resume(self) -> ScanAction:
        self._check_nothing_is_collected()
        if not self.work.suspended:
            raise BadInput("no cut or count is waiting to be resumed")
        self.work.task = self.work.suspended.pop()
        return ScanAction(self.work.task.summary())

    def _undo(self) -> ScanAction:
        task = self.work.task
        if task and task.has_unrecorded:
            return ScanAction(f"{task.take_back()} is taken out of the {task.word}")
        if task and not task.has_declared:
            # The mistake is the command itself, and not what was declared before it.
            return self._cancel()
        last, self._last = self._last, None
        if last is None or not last.messages:
            raise BadInput("the last scan declared nothing that can be undone")
        return ScanAction(f"taken back: {last.say}", list(map(self._retraction, last.messages)))

    def _retraction(self, message: Message) -> Retract:
        return Retract(**stamp(), station=self._station, message=message.id, by=self._station)


def stone_named(scan: str) -> str | None:
    """The stone that the operator has turned to, if any. `@` is one whose ID is not known."""
    try:
        word, text, _ = decode_scan(scan)
    except BadInput:
        return None if scan.startswith("@") else "@"
    return {"slab": text, "new": "@"}.get(word)
