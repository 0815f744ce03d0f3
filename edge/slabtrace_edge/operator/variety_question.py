"""Asks the operator about a variety that the server's catalogue lacks, and labels by the answer."""

from collections.abc import Iterable

from msgspec.structs import replace

from slabtrace.errors import BadInput
from slabtrace.messages import Label, Message, Retract, stamp
from slabtrace.names import variety_key
from slabtrace.records import Record

_REMEMBERED_LABELS = 2000


class VarietyQuestion:
    """Only the latest question can be answered. It covers each slab that was given that name."""

    def __init__(self) -> None:
        self._sent: dict[str, Label] = {}
        self._doubted: list[Label] = []
        self._likely: str | None = None

    def note_sent(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Retract):
                self._doubted = [one for one in self._doubted if one.id != message.message]
                self._sent = {s: one for s, one in self._sent.items() if one.id != message.message}
            elif isinstance(message, Label):
                self._doubted = [one for one in self._doubted if one.slab != message.slab]
                self._sent[message.slab] = message
                if len(self._sent) > _REMEMBERED_LABELS:
                    del self._sent[next(iter(self._sent))]

    def ask(self, record: Record) -> str | None:
        """The question, if the record raises a new one about a label from this station."""
        alert = next((one for one in record.alerts if one.kind == "unknown_variety"), None)
        label = self._sent.get(record.id)
        if not (alert and label and label.variety) or label.new_variety:
            return None
        if variety_key(label.variety) not in variety_key(alert.text):
            return None  # the answer to an earlier label
        del self._sent[record.id]
        if self._doubted and self._doubted[0].variety == label.variety:
            self._doubted.append(label)
        else:
            self._doubted, self._likely = [label], alert.likely
        accept = f"Scan @accept if it is {self._likely}. " if self._likely else ""
        return (
            f"{record.id}: is {label.variety} a new variety? "
            f"{accept}Scan @confirm if it is new, or label the slab again"
        )

    def answer(self, *, is_new: bool) -> tuple[list[Label], list[Label]]:
        """The doubted labels, and those that replace them."""
        if not self._doubted:
            raise BadInput("no question about a variety is open")
        variety = self._doubted[0].variety if is_new else self._likely
        if variety is None:
            raise BadInput("the catalogue has no like name: scan @confirm, or label the slab again")
        doubted, self._doubted = self._doubted, []
        changes = {"variety": variety, "new_variety": is_new}
        return doubted, [replace(label, **stamp(), **changes) for label in doubted]
